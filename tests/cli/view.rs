//! The terminal view.

use unicode_width::UnicodeWidthStr;

use crate::support::{BINARY, Folder, Run, read};

fn advection() -> Folder {
    Folder::with(&[
        ("old.F90", &read("samples/advection/old.F90")),
        ("new.F90", &read("samples/advection/new.F90")),
    ])
}

#[test]
fn one_column() {
    insta::assert_snapshot!(advection().run("old.F90 new.F90").out);
}

#[test]
fn two_columns() {
    insta::assert_snapshot!(advection().run("old.F90 new.F90 --width 150 --context 1").out);
}

#[test]
fn a_moved_block_is_shown_once_with_its_edits_and_its_cpp_condition() {
    let block = |factor| format!("do i = 1, n\n  a(i) = {factor} * b(i)\n  c(i) = a(i) + d(i)\nend do\n");
    let rest = "call exchange(a, b, c, d, n)\ncall smooth(a, b, c, d, n)\ncall filter(a, b, c, d, n)\ncall report(a, b, c, d, n)\n";
    let unit = |body: String| format!("subroutine s\n#ifdef SERIAL\n#else\n{body}#endif\nend\n");
    let folder =
        Folder::with(&[("a.F90", &unit(block(2) + rest)), ("b.F90", &unit(rest.to_owned() + &block(3)))]);
    insta::assert_snapshot!(folder.run("a.F90 b.F90 -U1").out);
}

#[test]
fn a_deleted_block_with_cpp_branches_is_one_hunk() {
    let block = "if (bad) then\n#ifdef GPU\nerror = 1\n#else\ncall abort\n#endif\nend if\n";
    let unit = |block| format!("subroutine s\nx = 1\n{block}y = 2\nend\n");
    let view = Folder::with(&[("a.F90", &unit(block)), ("b.F90", &unit(""))]).run("a.F90 b.F90 -U0").out;
    assert_eq!(view.matches("· subroutine s").count(), 1, "{view}");
}

#[test]
fn colour_marks_only_the_changed_token_and_obeys_no_color() {
    let folder = Folder::with(&[("a.f90", "x = a + b\n"), ("b.f90", "x = a - b\n")]);
    assert!(folder.run("a.f90 b.f90 --color always").out.contains("x = a \x1b[1m\x1b[32m-\x1b[0m b"));
    let through_git_pager = |no_color| {
        Run::of(
            folder
                .command(BINARY)
                .args(["a.f90", "b.f90"])
                .env("GIT_PAGER_IN_USE", "true")
                .env("NO_COLOR", no_color),
        )
    };
    assert!(through_git_pager("").out.contains('\x1b'));
    assert!(!through_git_pager("1").out.contains('\x1b'));
}

#[test]
fn comments_can_be_hidden_and_directives_cannot() {
    let folder =
        Folder::with(&[("a.f90", "! first\n\n\nx = 1\n"), ("b.f90", "! second\n\n\nx = 1\n!$omp barrier\n")]);
    assert!(folder.run("a.f90 b.f90 -U0").out.contains("! ! second"));
    let hidden = folder.run("a.f90 b.f90 -U0 --ignore-comments").out;
    assert!(!hidden.contains("second") && hidden.contains("+ !$omp barrier"), "{hidden}");
}

#[test]
fn a_cosmetic_file_says_what_kind_of_change_it_was() {
    let kinds = [
        ("x=a>b ! note", "(layout)"),
        ("X = A > B ! note", "(letter case)"),
        ("x = a .gt. b ! note", "(spelling"),
        ("x = a > b ! other", "(1 comment line)"),
    ];
    for (new, kind) in kinds {
        let out = Folder::with(&[("a.f90", "x = a > b ! note"), ("b.f90", new)]).run("a.f90 b.f90").out;
        assert!(out.contains(kind) && out.lines().count() == 1, "{out}");
    }
}

#[test]
fn long_lines_tabs_and_wide_characters_stay_within_the_width() {
    let line = |word: &str| format!("\tprint *, '{}',\t{word}\n", "気象モデル".repeat(20));
    let folder = Folder::with(&[("a.f90", &line("a")), ("b.f90", &line("b"))]);
    for display in ["inline", "side-by-side"] {
        let out = folder.run(&format!("a.f90 b.f90 --width 61 --display {display}")).out;
        assert!(out.lines().all(|line| line.width() <= 61) && !out.contains('\t'), "{out}");
        assert_eq!(out.matches('気').count(), 40);
    }
}

#[test]
fn source_text_cannot_act_on_the_terminal() {
    let folder = Folder::with(&[
        ("a.f90", "if (s == 'a') x = 1\n"),
        ("b\x1b.f90", "if (s == '\x1b[2J\u{202E}\u{9B}') x = 1\n"),
    ]);
    for line in ["a.f90 b\x1b.f90", "parse b\x1b.f90", "a.f90 c\x1b.f90"] {
        let run = folder.run(line);
        let all = run.out + &run.err;
        assert!(all.contains('␛') && !all.contains(['\x1b', '\u{202E}', '\u{9B}']), "{all}");
    }
}
