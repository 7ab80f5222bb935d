//! Each file in `valid/` and `invalid/` is a test.

use std::path::{Path, PathBuf};

use fortdiff_parser::{Error, MAX_HEIGHT, MAX_NESTING, Options, STACK_BYTES, Style, Suffix, parse, print};
use fortdiff_tree::{Document, Form, Kind, Language, Role};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn fixtures(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).read_dir().unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(paths.len() >= 4, "too few fixtures in {folder}");
    paths.into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

fn try_read(name: impl AsRef<Path>, source: impl Into<Vec<u8>>) -> Result<Document, Error> {
    parse(source.into(), Options { suffix: Suffix::of(name.as_ref()), ..Options::default() })
}

fn read(name: impl AsRef<Path>, source: impl Into<Vec<u8>>) -> Document {
    try_read(name, source).unwrap()
}

fn outline(name: &str, source: &str) -> String {
    read(name, source).tree.root().children().map(|node| format!("{node:?}")).collect()
}

#[test]
fn valid_files_parse_whole() {
    for (path, source) in fixtures("valid") {
        let document = read(&path, source);
        let is_fault = |kind| matches!(kind, Kind::Unparsed | Kind::DirectiveError | Kind::OclError);
        let faults =
            document.tree.root().subtree().filter(|node| is_fault(node.kind())).map(|node| node.span());
        let lines: Vec<usize> =
            faults.chain(document.unparsed.iter().copied()).map(|span| document.line_number(span)).collect();
        assert_eq!(lines, [0; 0], "{path:?}");
    }
}

#[test]
fn printed_source_has_the_same_tree() {
    for (path, source) in fixtures("valid") {
        let tree = read(&path, source).tree;
        let name = if tree.language == Language::C { "a.c" } else { "a.F90" };
        let reread = read(name, print(&tree, Style::default())).tree;
        assert_eq!(format!("{:?}", reread.root()), format!("{:?}", tree.root()), "{path:?}");
    }
}

#[test]
fn spans_nest_within_the_source() {
    for (path, source) in [fixtures("valid"), fixtures("invalid")].concat() {
        let document = read(&path, source);
        for node in document.tree.root().subtree().skip(1) {
            let (span, parent) = (node.span(), node.parent().unwrap());
            assert!(
                span.start <= span.end && span.end as usize <= document.source.len(),
                "{path:?}: {node:?}"
            );
            // A clause that was written twice is joined into one node.
            let is_inside = parent.span().start <= span.start && span.end <= parent.span().end;
            assert!(
                is_inside || span.is_empty() || parent.kind().role() == Role::Clause,
                "{path:?}: {node:?}"
            );
        }
    }
}

#[test]
fn invalid_files_say_where() {
    let lines = |(path, source): (PathBuf, Vec<u8>)| {
        let document = read(&path, source);
        document.unparsed.iter().map(|&span| document.line_number(span)).collect::<Vec<_>>()
    };
    let found: Vec<Vec<usize>> = fixtures("invalid").into_iter().map(lines).collect();
    assert_eq!(found, [vec![2, 4, 6], vec![2, 3, 5], vec![5], vec![3]]);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_no_tree() {
    for (path, source) in fixtures("valid") {
        let text = String::from_utf8(source.clone()).unwrap();
        let tree = read(&path, source).tree;
        let variants =
            [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{FEFF}{}", text.trim_end())];
        for variant in variants {
            assert!(read(&path, variant.clone()).tree == tree, "{path:?}: {:?}", &variant[..40]);
        }
    }
}

#[test]
fn operators_have_their_precedence() {
    assert_eq!(
        outline("a.f90", "x = -a ** b ** c * d + e // f < g .and. .not. h .eqv. i"),
        "(Assignment (Name x) (Binary .eqv. (Binary .and. (Binary < (Binary // (Binary + (Unary - (Binary * \
         (Binary ** (Name a) (Binary ** (Name b) (Name c))) (Name d))) (Name e)) (Name f)) (Name g)) \
         (Unary .not. (Name h))) (Name i)))"
    );
}

#[test]
fn a_directive_owns_what_it_governs() {
    assert_eq!(
        outline(
            "a.f90",
            "!$omp parallel\n!OCL SWP\n!$omp do\ndo\nend do\n!$omp end do nowait\nx = 1\n!$omp end parallel"
        ),
        "(OmpParallel (OclDirective (OclSwp) (OmpDo (OmpNowait) (Do))) (Assignment (Name x) (Integer 1)))"
    );
}

#[test]
fn unknown_and_wrong_directives_keep_their_text() {
    assert_eq!(
        outline("a.f90", "!OCL XIFLL(2), UNROLL(1,2)\n!!OCL SWP\n!$omp paralel\n!$xmp task"),
        "(OclDirective (OclUnknown xifll (Token () (Token 2) (Token ))) \
         (OclError (Token unroll) (Token () (Token 1) (Token ,) (Token 2) (Token ))))\
         (DirectiveError omp (Token paralel))(OtherDirective xmp (Token task))"
    );
}

#[test]
fn letter_case_counts_in_an_unknown_pragma() {
    assert_eq!(outline("a.c", "#pragma STDC FENV_ACCESS"), "(OtherDirective STDC (Token FENV_ACCESS))");
}

#[test]
fn a_label_that_a_macro_may_use_keeps_its_number() {
    let source = |label: u32| format!("#define BAIL go to 99\nsubroutine s\nBAIL\n{label} return\nend");
    assert!(read("a.F90", source(99)).tree != read("a.F90", source(98)).tree);
}

#[test]
fn a_comma_beside_a_cpp_line_is_code() {
    let source = |before, after| format!("call f(a{before} &\n#ifdef B\n{after} b &\n#endif\n, c)");
    assert!(read("a.F90", source(",", "")).tree != read("a.F90", source("", ",")).tree);
}

#[test]
fn the_content_settles_the_form() {
    assert_eq!(read("a.F", "module m\ncontains\nend module\n").form, Some(Form::Free));
    assert_eq!(
        read("a.f90", "C     old\n      X = 1 +\n     $ 2\n      END\n").form,
        Some(Form::Fixed { line_length: 72 })
    );
    let long = format!("      CALL F(A,{}B + C)\n      END\n", " ".repeat(60));
    assert_eq!(read("a.f", long).form, Some(Form::Fixed { line_length: 132 }));
    assert_eq!(read("a.h", "! sizes\ninteger :: n\n").tree.language, Language::Fortran);
    assert_eq!(read("a.h", "/* sizes */\nint n;\n").tree.language, Language::C);
}

#[test]
fn inputs_that_once_hung_or_crashed_are_reported_as_unparsed() {
    let inputs = [("a.f", "#define\n      ) X\n"), ("a.c", "void f(void) { if (a) b; else LTEXT(a)) c; }")];
    for (name, source) in inputs {
        assert!(!read(name, source).unparsed.is_empty(), "{source}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let check = || {
        let nested =
            |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        assert!(
            try_read("a.f90", format!("x = {}", nested("(", ")", MAX_NESTING - 2)))
                .unwrap()
                .unparsed
                .is_empty()
        );
        assert_eq!(
            try_read("a.f90", format!("\nx = {}", nested("(", ")", MAX_NESTING + 1))).err(),
            Some(Error::TooDeep { line: 2 })
        );
        let pragma = |depth| format!("#pragma omp flush(a) if({})\n", nested("a[(", ")]", depth / 2));
        assert!(try_read("a.c", pragma(MAX_NESTING - 4)).is_ok());
        assert!(try_read("a.c", pragma(MAX_NESTING + 2)).is_err());
        let variants =
            format!("!$omp metadirective {}", nested("otherwise(metadirective ", ")", MAX_NESTING + 1));
        assert_eq!(try_read("a.f90", variants).err(), Some(Error::TooDeep { line: 1 }));
        assert!(matches!(try_read("a.f90", "do\n".repeat(MAX_NESTING + 1)), Err(Error::TooDeep { .. })));
        assert!(matches!(
            try_read("a.c", format!("int x = {};", nested("(", ")", MAX_NESTING + 1))),
            Err(Error::TooDeep { .. })
        ));
        assert_eq!(
            try_read("a.f90", format!("x = 1{}", " + 1".repeat(MAX_HEIGHT))).err(),
            Some(Error::TooTall)
        );
        assert_eq!(try_read("a.f90", "x\0").err(), Some(Error::Binary));
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_still_gives_a_tree_that_prints(
        file in any::<prop::sample::Index>(),
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..40usize, "[ -~\n]{0,3}"), 1..6),
    ) {
        let (path, mut source) = file.get(&fixtures("valid")).clone();
        for (place, length, text) in cuts {
            let start = place.index(source.len());
            source.splice(start..(start + length).min(source.len()), text.bytes());
        }
        let document = read(path, source);
        prop_assert!(document.tree.root().subtree().all(|node| node.span().end as usize <= document.source.len()));
        prop_assert!(!print(&document.tree, Style::default()).is_empty());
    }
}
