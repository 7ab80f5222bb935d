//! What must hold of any input. The main test suite replays past failures through this file too.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use fortdiff_analysis::{Extras, alone};
use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{
    Compilation, Header, MAX_HEIGHT, Options, Style, Suffix, parse, parse_preprocessed, preprocess, print,
    print_head,
};
use fortdiff_report::{Annotation, html, json, markdown, sarif, surveys, terminal};
use fortdiff_results::{CodeDiff, Comparison, Content, FileDiff, Verdict, fold_patterns};
use fortdiff_rewrite::merge::{self, ConflictStyle, Markers, Merged, Versions};

use fortdiff_tree::{Document, Tree};
use fortdiff_xml::facts::{Exporter, Syntax};
use fortdiff_xml::{reader, scripts, tree_digest, trees};

const PHRASING: Phrasing =
    Phrasing { print: |node| print_head(node, Style::default()), disclosure: Disclosure::Full };

const TEXT: terminal::Options = terminal::Options {
    width: Some(60),
    side_by_side: false,
    color: false,
    context: 1,
    stat: false,
    expand_cosmetic: true,
    expand_equivalent: false,
    unfold: false,
    phrasing: PHRASING,
};

/// The input is source, read in both forms.
pub fn fortran(input: &[u8]) {
    check_reading("a.F90", input);
    check_reading("a.f", input);
}

/// The input is the text of directives, one on each line, behind the comment mark or `#pragma`.
pub fn directives(input: &[u8]) {
    let lines = || input.split(|&byte| byte == b'\n');
    let comments: Vec<u8> = lines().flat_map(|line| [b"!", line, b"\n"].concat()).collect();
    let pragma = |line: &[u8]| [b"#pragma ", line.strip_prefix(b"$").unwrap_or(line), b"\n"].concat();
    let pragmas: Vec<u8> = lines().flat_map(pragma).collect();
    fortran(&[&comments[..], b"      do i = 1, n\n      end do\n", &comments].concat());
    c(&[b"void f(void) {\n", &pragmas[..], b"for (;;) {}\n}\n"].concat());
}

/// The input is source.
pub fn c(input: &[u8]) {
    check_reading("a.c", input);
}

/// The input is an XML edit script. It is applied whatever its digests say, since those can be forged.
pub fn script(input: &[u8]) {
    static TREES: LazyLock<[Document; 2]> = LazyLock::new(|| {
        let fortran = read("a.F90", include_bytes!("../../tests/data/format-1/old.F90"));
        [fortran, read("a.c", include_bytes!("../../tests/data/format-1/old.c"))].map(Option::unwrap)
    });
    let refusal = reader::read(input, MAX_HEIGHT, |script| {
        for patched in TREES.iter().filter_map(|document| script.patch.apply(&document.tree).ok()) {
            check_printing(&patched);
            drop(script.patch.clone().reversed().apply(&patched));
        }
    });
    assert!(refusal.err().is_none_or(|error| !error.to_string().is_empty()));
}

/// The input is a file name, then lines marked `-` for the old version, `+` for the new, or `=` for both.
pub fn differ(input: &[u8]) {
    compared(input).into_iter().for_each(check_comparison);
}

/// The input is as for [`differ`]. The analyses take most of the time, so they have this target to themselves.
pub fn analyses(input: &[u8]) {
    let Some(code) = compared(input) else { return };
    render_survey(&code.new);
    check_comparison(explained(code));
}

/// The input is source. It is also each header that it includes.
pub fn preprocessor(input: &[u8]) {
    let header = Arc::new(Header { path: "a.h".into(), source: input.to_vec() });
    for name in ["a.F90", "a.F", "a.c"] {
        let Some(document) = read(name, input) else { continue };
        let compilation = Compilation {
            path: Path::new(name),
            flags: &[],
            has_predefined_macros: input.len().is_multiple_of(2),
            find_header: &|it| (it.name == b"a.h").then(|| header.clone()),
        };
        if let Ok((text, _)) = preprocess(&document, compilation)
            && let Ok(built) = parse_preprocessed(&document, text, None)
        {
            assert!(
                built.tree.root().subtree().all(|it| it.span().end as usize <= built.source.len()),
                "a span is outside the file"
            );
            check_printing(&built.tree);
        }
    }
}

/// The input is as for [`differ`]. The runs of changed lines go to ours and to theirs in turn.
pub fn merge(input: &[u8]) {
    let mut lines = input.split_inclusive(|&byte| byte == b'\n');
    let name = String::from_utf8_lossy(lines.next().unwrap_or_default().trim_ascii());
    let (mut texts, mut run, mut last) = ([Vec::new(), Vec::new(), Vec::new()], 0, b'=');
    for line in lines {
        run += usize::from(matches!((last, line[0]), (b'=' | b'+', b'-') | (b'=', b'+')));
        last = line[0];
        for (side, text) in texts.iter_mut().enumerate() {
            let left_out = if side == 1 + run % 2 { b'-' } else { b'+' };
            text.extend(if line[0] == left_out { b"" } else { &line[1..] });
        }
    }
    let [Some(base), Some(ours), Some(theirs)] = texts.map(|it| read(&name, &it)) else { return };
    if [&ours, &theirs].iter().any(|it| it.tree.language != base.tree.language) {
        return;
    }
    let markers =
        Markers { size: 7, style: ConflictStyle::WithBase, labels: Versions::default(), is_swapped: false };
    let merged = |ours: &Document, theirs: &Document| {
        merge::merge(Versions { base: &base, ours, theirs }, Options::like(ours, ours.form), &markers)
    };
    drop([merged(&ours, &theirs), merged(&theirs, &ours)]);
    for [own, other, wanted] in [[&ours, &base, &ours], [&base, &theirs, &theirs], [&ours, &ours, &ours]] {
        if let Ok(Merged::Clean(result)) = merged(own, other) {
            assert!(result.tree == wanted.tree, "the only change is the result");
        }
    }
}

fn compared(input: &[u8]) -> Option<CodeDiff> {
    let mut lines = input.split_inclusive(|&byte| byte == b'\n');
    let name = String::from_utf8_lossy(lines.next().unwrap_or_default().trim_ascii());
    let version = |other: u8| {
        let own = lines.clone().filter(|line| line[0] != other);
        read(&name, &own.flat_map(|line| &line[1..]).copied().collect::<Vec<u8>>()).map(Arc::new)
    };
    let (old, new) = (version(b'+')?, version(b'-')?);
    (old.tree.language == new.tree.language).then(|| CodeDiff::new(old, new, (0, 0), PHRASING))
}

fn check_comparison(code: CodeDiff) {
    let (old, new, verdict) = (code.old.clone(), code.new.clone(), code.verdict());
    assert_eq!(verdict <= Verdict::Cosmetic, old.tree == new.tree, "only equal trees are cosmetic");
    let (path, content) = (Some("a".to_owned()), Content::Code(Box::new(code)));
    let file = FileDiff { old_path: path.clone(), new_path: path, verdict, content, note: None };
    check_script(&file, &old.tree, &new.tree);
    render_comparison(file);
}

fn read(name: &str, source: &[u8]) -> Option<Document> {
    parse(source.to_vec(), Options { suffix: Suffix::of(Path::new(name)), ..Options::default() }).ok()
}

fn check_reading(name: &str, source: &[u8]) {
    let Some(document) = read(name, source) else { return };
    let nodes = document.tree.root().subtree().map(|node| node.span());
    for span in nodes.chain(document.unparsed.iter().chain(&document.comments).copied()) {
        assert!(span.start <= span.end && span.end as usize <= source.len(), "{span:?} is outside the file");
    }
    check_printing(&document.tree);
    let options =
        trees::Options { tags: trees::Tags::Fortdiff, with_tree: true, disclosure: Disclosure::Full };
    assert!(str::from_utf8(&trees::file(name, Ok(&document), options)).is_ok());
    assert!(str::from_utf8(&json::parsed(name, Ok(&document), true, Disclosure::Full)).is_ok());
    terminal::parse_summary(name, &document, false, Disclosure::Full);
}

fn check_printing(tree: &Tree) {
    print(tree, Style { anonymize: false });
    print(tree, Style { anonymize: true });
    tree_digest(tree);
}

fn explained(mut code: CodeDiff) -> CodeDiff {
    code.explanation = alone::explain(&code, PHRASING);
    code
}

/// The exported script, read back, turns each tree into the other.
fn check_script(file: &FileDiff, old: &Tree, new: &Tree) {
    let (opening, body) =
        (scripts::opening(&[], None, None, Disclosure::Full), scripts::file(file, PHRASING));
    let xml = [scripts::ROOT.opening(), opening, body, scripts::CLOSING.into(), scripts::ROOT.closing()];
    let mut found = Vec::new();
    reader::read(&xml.concat()[..], MAX_HEIGHT, |script| found.push(script)).unwrap();
    let patch = found.pop().unwrap().patch;
    assert!(patch.apply(old).unwrap() == *new, "the script gives another tree");
    assert!(patch.reversed().apply(new).unwrap() == *old, "the reversed script gives another tree");
}

fn render_comparison(file: FileDiff) {
    for side_by_side in [false, true] {
        terminal::file(
            &file,
            terminal::Options { side_by_side, color: side_by_side, expand_equivalent: side_by_side, ..TEXT },
        );
    }
    assert!(str::from_utf8(&json::file(&file, PHRASING)).is_ok());
    Exporter { syntax: Syntax::Xml, phrasing: PHRASING, is_complete: false }.file_change(&file, None);
    let mut comparison = Comparison { files: vec![file], ..Comparison::default() };
    let patterns = fold_patterns(&mut comparison.files, PHRASING);
    let files = &comparison.files;
    html::comparison(&comparison, files, &patterns, html::Options { context: 1, phrasing: PHRASING });
    markdown::comparison(files, files[0].verdict, &markdown::Options::whole(PHRASING));
    sarif::log(&Annotation::of_comparison(files, Disclosure::Full), &[]);
}

fn render_survey(document: &Arc<Document>) {
    let extras = Extras { control_trees: true, expansions: true, ..Extras::default() };
    let survey = alone::survey(document.clone(), PHRASING, extras);
    terminal::survey("a", &survey, TEXT);
    assert!(str::from_utf8(&surveys::json("a", Ok((document, &survey)), Disclosure::Full)).is_ok());
}
