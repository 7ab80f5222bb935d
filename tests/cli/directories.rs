//! Two directories, and `fortdiff.toml`.

use crate::support::{Folder, column, read};

const HELPER: &str =
    "subroutine helper(a, n)\ndo i = 1, n\na(i) = a(i) * 2\nend do\ncall exchange(a, n)\nend subroutine\n";

fn module(name: &str, procedures: &str) -> String {
    format!(
        "module {name}\ncontains\nsubroutine own_{name}\nprint *, '{name}'\nend subroutine\n{procedures}end module\n"
    )
}

#[test]
fn a_file_renamed_with_a_change_of_form_is_one_cosmetic_entry() {
    let folder = Folder::with(&[
        ("a/grid.f", &read("samples/modernize/old.f")),
        ("b/src/mesh.f90", &read("samples/modernize/new.f90")),
    ]);
    let run = folder.run("a b");
    assert!(
        run.status == 0
            && run.out.starts_with("grid.f → src/mesh.f90")
            && run.out.contains("fixed to free form"),
        "{}",
        run.out
    );
}

#[test]
fn a_procedure_moved_to_another_file_is_one_move_with_its_edits() {
    let edited = HELPER.replace("* 2", "* 3");
    let folder = Folder::with(&[
        ("a/x.f90", &module("x", HELPER)),
        ("a/y.f90", &module("y", "")),
        ("b/x.f90", &module("x", "")),
        ("b/y.f90", &module("y", &edited)),
    ]);
    let files = folder.run("a b --format json").json()["files"].take();
    assert_eq!(column(&files[0]["changes"], "summary"), ["subroutine `helper` moved to y.f90"]);
    assert_eq!(column(&files[0]["edits"], "op"), [""; 0]);
    assert_eq!(column(&files[1]["edits"], "op"), ["move", "update"]);
    assert_eq!(files[1]["edits"][1]["old"]["path"], "x.f90");
    insta::assert_snapshot!(folder.run("a b -U1").out);
    insta::assert_snapshot!(folder.run("a b --stat").out);
}

#[test]
fn a_call_in_an_unchanged_file_is_found() {
    let (caller, stranger) = ("use x\ncall helper(a, 1)\nend\n", "use other\ncall helper(a, 1)\nend\n");
    let folder = Folder::with(&[
        ("a/x.f90", &module("x", HELPER)),
        ("b/x.f90", &module("x", &HELPER.replacen("n)", "n, m)", 1))),
    ]);
    for side in ["a", "b"] {
        folder.write(format!("{side}/main.f90"), caller);
        folder.write(format!("{side}/stranger.f90"), stranger);
    }
    let out = folder.run("a b").out;
    assert!(out.contains("argument `m` added; 1 call not updated: main.f90:2\n"), "{out}");
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let folder = Folder::with(&[
        ("a/bad.f90", "x = 1"),
        ("b/bad.f90", "\0"),
        ("a/good.f90", "x = 1"),
        ("b/good.f90", "x = 2"),
    ]);
    let run = folder.run("a b --format json");
    run.assert_trouble(&["b/bad.f90", "binary"]);
    assert_eq!(column(&run.json()["files"], "verdict"), ["changed", "changed"]);
    assert_eq!(column(&run.json()["files"][1]["edits"], "op"), ["update"]);
}

#[test]
fn other_files_get_a_line_diff_or_one_line() {
    let folder = Folder::with(&[
        ("a/notes", "one\ntwo\n"),
        ("b/notes", "one\n2\n"),
        ("a/x.nc", "\0a"),
        ("b/x.nc", "\0b"),
    ]);
    let run = folder.run("a b");
    assert!(
        run.status == 1 && ["- two", "+ 2", "(binary file)"].iter().all(|text| run.out.contains(text)),
        "{}",
        run.out
    );
}

#[test]
fn excludes_and_ignore_files_are_obeyed() {
    let folder = Folder::with(&[("a/.gitignore", "*.mod\n"), ("b/.gitignore", "*.mod\n")]);
    for name in ["m.mod", "build/x.f90", "src/x.f90"] {
        folder.write(format!("a/{name}"), "x = 1");
        folder.write(format!("b/{name}"), "x = 2");
    }
    let paths =
        |flags: &str| column(&folder.run(&format!("a b --format json {flags}")).json()["files"], "new_path");
    assert_eq!(paths("--exclude build"), ["src/x.f90"]);
    assert_eq!(paths("--no-ignore"), ["build/x.f90", "m.mod", "src/x.f90"]);
}

#[cfg(unix)]
#[test]
fn links_to_directories_are_compared_and_not_followed() {
    let folder = Folder::with(&[("a/x.f90", "x = 1"), ("b/x.f90", "x = 1")]);
    std::os::unix::fs::symlink(".", folder.path("a/loop")).unwrap();
    std::os::unix::fs::symlink("..", folder.path("b/loop")).unwrap();
    assert_eq!(column(&folder.run("a b --format json").json()["files"], "new_path"), ["loop"]);
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let folder = Folder::new();
    for number in 0..100 {
        folder.write(format!("a/{number}.f90"), module(&format!("m{number}"), HELPER));
        folder.write(
            format!("b/{}.f90", number + number % 3 * 100),
            module(&format!("m{number}"), &HELPER.replace('2', &number.to_string())),
        );
    }
    assert_eq!(folder.run("a b --jobs 1").out, folder.run("a b --jobs 7").out);
}

#[test]
fn settings_come_from_the_nearest_file_above() {
    let card = |tail| format!("{:72}{tail}\n      END\n", "      X = A");
    let folder = Folder::with(&[
        ("work/a/wide/x.f", &card("+ B")),
        ("work/b/wide/x.f", &card("+B")),
        ("work/b/new.log", ""),
    ]);
    assert_eq!(folder.run_in("work", "a b").status, 1);
    folder.write(
        "fortdiff.toml",
        "exclude = ['*.log']\n[[files]]\npaths = ['wide/']\nform = 'fixed'\nfixed-line-length = 132\n",
    );
    assert_eq!(folder.run_in("work", "a b").status, 0);
    assert_eq!(folder.run_in("work", "a b --fixed-line-length 72").status, 1);
}

#[test]
fn an_unknown_setting_is_named() {
    let folder =
        Folder::with(&[("fortdiff.toml", "[[files]]\npaths = []\nline-lenght = 80\n"), ("a.f90", "")]);
    folder.run("a.f90 a.f90").assert_trouble(&["fortdiff.toml", "line-lenght"]);
}
