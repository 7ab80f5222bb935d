//! Edits in each source form, and what they leave alone.

use fortdiff_parser::{FormChoice, Options, parse};
use fortdiff_rewrite::{EditedLine, Editor, Layout};
use fortdiff_tree::{Document, Language, Node};

fn free(text: &str) -> Document {
    fortran(text, FormChoice::Free)
}

fn fixed(text: &str) -> Document {
    fortran(text, FormChoice::Fixed)
}

fn fortran(text: &str, form: FormChoice) -> Document {
    let options = Options { language: Some(Language::Fortran), form: Some(form), ..Options::default() };
    parse(text.into(), options).unwrap()
}

fn c(text: &str) -> Document {
    parse(text.into(), Options { language: Some(Language::C), ..Options::default() }).unwrap()
}

fn directive(document: &Document) -> Node<'_> {
    document.tree.root().subtree().find(|it| it.kind().is_directive()).unwrap()
}

fn edited(document: &Document, edit: impl FnOnce(&mut Editor)) -> Option<String> {
    let mut editor = Editor::new(document);
    edit(&mut editor);
    editor.finish().map(|text| String::from_utf8(text).unwrap())
}

/// The lines of a PARALLEL directive after `t` is made private. They must parse.
fn privatized(read: fn(&str) -> Document, [start, end]: [&str; 2], lines: &str) -> Option<String> {
    let document = read(&format!("{start}{lines}{end}"));
    let text = edited(&document, |it| it.add_to_clauses(directive(&document), &[("private(", vec!["t"])]))?;
    let again = read(&text);
    assert!(again.unparsed.is_empty(), "{text}");
    assert!(directive(&again).head().flat_map(Node::children).any(|it| it.value() == b"t"), "{text}");
    Some(text.strip_prefix(start).unwrap().strip_suffix(end).unwrap().to_owned())
}

const FORTRAN: [&str; 2] = ["      subroutine s\n", "\n      t = 1\n!$omp end parallel\n      end\n"];
const C: [&str; 2] = ["void s(void) {\n", "\n  t = 1;\n}\n"];

#[test]
fn an_item_joins_its_clause_in_the_style_of_the_line() {
    for (before, after) in [
        ("!$omp parallel private(a) ! why", "!$omp parallel private(a, t) ! why"),
        ("!$OMP PARALLEL PRIVATE(A,B )", "!$OMP PARALLEL PRIVATE(A,B,t)"),
        ("!$omp parallel private(a, &\n!$omp b)", "!$omp parallel private(t, a, &\n!$omp b)"),
        (
            "!$omp parallel firstprivate(a) ! private(b)",
            "!$omp parallel firstprivate(a) private(t) ! private(b)",
        ),
    ] {
        assert_eq!(privatized(free, FORTRAN, before).unwrap(), after);
    }
}

#[test]
fn a_long_line_is_continued_as_its_form_requires() {
    let padded = |length: usize| format!("!$omp parallel{}shared(a)", " ".repeat(length - 23));
    let line = padded(125);
    assert_eq!(
        privatized(free, FORTRAN, &format!("  {line} ! why")).unwrap(),
        format!("  {line} & ! why\n  !$omp private(t)")
    );
    assert_eq!(privatized(free, FORTRAN, &padded(131)), None);
    let line = padded(70);
    assert_eq!(privatized(fixed, FORTRAN, &line).unwrap(), format!("{line}\n!$omp& private(t)"));
    let lines = format!("{line}\nC$OMP+ shared(b)");
    assert_eq!(privatized(fixed, FORTRAN, &lines).unwrap(), format!("{lines} private(t)"));
}

#[test]
fn a_pragma_gets_its_clause_after_all_its_code() {
    for (before, after) in [
        ("#pragma omp parallel // why", "#pragma omp parallel private(t) // why"),
        ("#pragma omp parallel \\\n shared(comp)", "#pragma omp parallel \\\n shared(comp) private(t)"),
        ("#pragma omp /* private(a) */ parallel", "#pragma omp /* private(a) */ parallel private(t)"),
    ] {
        assert_eq!(privatized(c, C, before).unwrap(), after);
    }
    assert_eq!(privatized(c, C, "_Pragma(\"omp parallel\")"), None);
}

#[test]
fn new_lines_end_as_their_neighbours_do() {
    let document = free("\u{feff}x = 1\r\ny = 2\r\nend");
    let text = edited(&document, |editor| {
        editor.insert_lines(0, [b"a = 0".to_vec()]);
        editor.delete_lines(1..2);
        editor.insert_lines(1, [b"b = 0".to_vec(), b"c = 0".to_vec()]);
        editor.insert_lines(3, [b"! last".to_vec()]);
    });
    assert_eq!(text.unwrap(), "\u{feff}a = 0\r\nx = 1\r\nb = 0\r\nc = 0\r\nend\r\n! last");
    assert_eq!(edited(&document, |editor| editor.insert_lines(1, [])), None);
}

#[test]
fn an_edited_line_has_no_line_ends() {
    let line = format!("!$omp parallel{}shared(a)", " ".repeat(45));
    let document = fixed(&format!("      x = 1\r\n{line}  \r\n!$omp end parallel\r\n      end\r\n"));
    let mut editor = Editor::new(&document);
    editor.add_to_clauses(directive(&document), &[("private(", vec!["t"])]);
    let lines = vec![line.into(), b"!$omp& private(t)".to_vec()];
    assert_eq!(editor.finish_line(), Some(EditedLine { number: 1, lines }));
}

#[test]
fn comments_outlive_their_code() {
    let deleted = |document: Document| {
        edited(&document, |editor| {
            editor.keep_comments(0..3);
            editor.delete_lines(0..3);
        })
    };
    let text = deleted(free("  call f(a, & ! one\n! two\n    b)\nend ! three\n"));
    assert_eq!(text.unwrap(), "  ! one\n  ! two\nend ! three\n");
    let text = deleted(fixed("      call f(a, ! one\nC two\n     &  b)\n      end\n"));
    assert_eq!(text.unwrap(), "      ! one\nC two\n      end\n");
}

#[test]
fn a_statement_owns_its_lines_only_if_no_other_code_is_there() {
    let own_lines = |document: Document| {
        let call = document.tree.root().body().flat_map(Node::body).next().unwrap();
        Layout::of(&document).own_lines(call)
    };
    assert_eq!(own_lines(free("program p\ncall f(a, &\n b) ! why\nend\n")), Some(1..3));
    assert_eq!(own_lines(free("program p\ncall f(a); x = 1\nend\n")), None);
    assert_eq!(
        own_lines(fixed(&format!("      program p\n{:72}SEQ00020\n      end\n", "      call f(a)"))),
        Some(1..2)
    );
    assert_eq!(own_lines(c("void p(void) {\n f(a); /* why */\n}\n")), Some(1..2));
    assert_eq!(own_lines(c("void p(void) {\n f(a); /* why\n */\n}\n")), None);
}

#[test]
fn lines_move_to_a_margin_unless_columns_matter() {
    let moved = |document: Document, line: &str| {
        let lines = Layout::of(&document).reindented(vec![line.into()], b"    ");
        String::from_utf8(lines.concat()).unwrap()
    };
    assert_eq!(moved(free("end"), "  call f"), "    call f");
    let long = format!("  call {}", "f".repeat(124));
    assert_eq!(moved(free("end"), &long), long);
    assert_eq!(moved(fixed("      end"), "      call f"), "      call f");
    assert_eq!(moved(c("int x;"), "#pragma acc wait"), "#pragma acc wait");
}
