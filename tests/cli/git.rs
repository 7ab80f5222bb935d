//! `fortdiff git`, `fortdiff log`, and fortdiff as git's external diff and difftool.

use serde_json::Value;

use crate::support::{BINARY, Folder, Run, column};

/// A root commit, a cosmetic commit, and one that changes code.
fn history() -> Folder {
    let folder = Folder::repository();
    folder.commit("Start", &[("src/a b.f90", "x = 1\nend\n"), ("doc/é.txt", "one\n")]);
    folder.commit("Restyle", &[("src/a b.f90", "X=1\nEND\n")]);
    folder.commit("Change", &[("src/a b.f90", "X=2\nEND\n"), ("doc/é.txt", "two\n")]);
    folder
}

fn verdicts(log: &Run) -> Vec<String> {
    column(&log.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect(), "verdict")
}

#[test]
fn git_compares_what_git_diff_would() {
    let folder = history();
    let verdict =
        |arguments: &str| folder.run(&format!("git --format json{arguments}")).json()["verdict"].take();
    assert_eq!(verdict(""), "identical");
    assert_eq!(verdict(" HEAD~2 HEAD~1"), "cosmetic");
    assert_eq!(verdict(" HEAD~2..HEAD"), "changed");
    assert_eq!(verdict(" HEAD...HEAD~2"), "identical");
    folder.write("src/a b.f90", "x = 2\nend\n");
    folder.git(&["add", "."]);
    folder.write("src/a b.f90", "x = 3\nend\n");
    assert_eq!(
        [verdict(" --staged"), verdict(""), verdict(" HEAD -- doc")],
        ["cosmetic", "changed", "identical"]
    );
}

#[test]
fn paths_are_relative_to_the_subdirectory_and_shown_from_the_top() {
    let folder = history();
    folder.write("src/a b.f90", "x = 3\nend\n");
    let paths = |line| column(&folder.run_in("src", line).json()["files"], "new_path");
    assert_eq!(paths("git --format json HEAD~1"), ["doc/é.txt", "src/a b.f90"]);
    assert_eq!(paths("git --format json HEAD~1 -- ."), ["src/a b.f90"]);
}

#[test]
fn log_has_one_line_of_json_for_each_commit_in_any_clone() {
    let folder = history();
    folder.git(&["clone", "-q", "--bare", ".", "bare"]);
    folder.git(&["clone", "-q", "--depth=2", "--no-local", ".", "shallow"]);
    assert_eq!(verdicts(&folder.run("log --format json")), ["changed", "cosmetic", "changed"]);
    assert_eq!(verdicts(&folder.run_in("bare", "log --format json HEAD~2..")), ["changed", "cosmetic"]);
    assert_eq!(verdicts(&folder.run_in("shallow", "log --format json")), ["changed", "changed"]);
    assert_eq!(folder.run_in("bare", "git HEAD~2 HEAD~1").status, 0);
    insta::assert_snapshot!(folder.run("log -n 2 --stat").out);
}

#[test]
fn a_merge_is_compared_with_its_first_parent() {
    let folder = history();
    folder.git(&["checkout", "-qb", "topic", "HEAD~1"]);
    folder.commit("Add", &[("new.f90", "y = 1\n")]);
    folder.git(&["checkout", "-q", "main"]);
    folder.git(&["merge", "-q", "--no-edit", "topic"]);
    assert_eq!(column(&folder.run("log -n 1 --format json").json()["files"], "new_path"), ["new.f90"]);
    assert_eq!(verdicts(&folder.run("log --no-merges --format json")).len(), 4);
}

#[test]
fn an_unmerged_file_is_compared_with_ours() {
    let folder = history();
    folder.git(&["checkout", "-qb", "topic", "HEAD~1"]);
    folder.commit("Rival", &[("src/a b.f90", "X=3\nEND\n")]);
    assert_eq!(Run::of(folder.command("git").args(["merge", "main"])).status, 1);
    let files = folder.run("git --format json").json()["files"].take();
    assert_eq!(
        (column(&files, "note"), column(&files, "language")),
        (vec!["unmerged".to_owned()], vec!["fortran".to_owned()])
    );
}

#[test]
fn submodules_and_modes_are_reported() {
    let folder = history();
    folder.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},external", "1".repeat(40))]);
    folder.git(&["update-index", "--chmod=+x", "src/a b.f90"]);
    let out = folder.run("git --staged").out;
    assert!(
        out.contains("changed (submodule added)") && out.contains("identical (mode 100644 to 100755)"),
        "{out}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_utf8() {
    let folder = history();
    folder.write(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xE9.f90"), "x = 1\n");
    folder.git(&["add", "."]);
    assert_eq!(column(&folder.run("git HEAD --format json").json()["files"], "language"), ["fortran"]);
}

#[test]
fn a_caller_that_the_pathspec_hides_is_not_called_stale() {
    let folder = Folder::repository();
    let call = |arguments| format!("call p({arguments})\nend\n");
    folder.commit(
        "Start",
        &[("p.f90", "subroutine p(x)\nend\n"), ("a.f90", &call("1")), ("b.f90", &call("1"))],
    );
    folder.commit("Extend", &[("p.f90", "subroutine p(x, y)\nend\n"), ("a.f90", &call("1, 2"))]);
    let out = folder.run("git HEAD~1 HEAD -- p.f90").out;
    assert!(out.contains("1 call not updated: b.f90:1\n"), "{out}");
}

#[test]
fn trouble_with_git_is_explained() {
    history().run("git nonsense").assert_trouble(&["git:", "nonsense"]);
    history().run("log nonsense").assert_trouble(&["git:", "nonsense"]);
    Folder::new().run("log").assert_trouble(&["not a git repository"]);
}

#[test]
fn as_an_external_diff_it_takes_any_path_and_exits_with_0() {
    let folder = history();
    folder.commit("Odd names", &[("log", "one\n"), ("--stat", "one\n")]);
    folder.git(&["mv", "src/a b.f90", "src/c.f90"]);
    folder.commit("Rename", &[("log", "two\n"), ("--stat", "two\n")]);
    let external = format!("diff.external='{BINARY}'");
    let out = folder.git(&["-c", &external, "diff", "HEAD~1"]);
    assert!(out.contains("src/a b.f90 → src/c.f90") && out.matches("+ two").count() == 2, "{out}");
    assert!(folder.git(&["-c", &external, "show", "--ext-diff", "HEAD~4"]).contains("(added, 2 lines)"));

    let arguments = "a.txt log 1111 100644 doc/é.txt 2222 100644";
    assert_eq!(
        (folder.run(arguments).status, folder.run(&format!("--exit-code {arguments}")).status),
        (0, 0)
    );
    folder.write("log", "three\n");
    assert_eq!(
        (folder.run(arguments).status, folder.run(&format!("--exit-code {arguments}")).status),
        (0, 1)
    );
}

#[test]
fn as_a_difftool_it_takes_files_or_directories() {
    let folder = history();
    for mode in ["--no-prompt", "--dir-diff"] {
        let out = Run::of(folder.command("git").args(["difftool", mode, "--extcmd", BINARY, "HEAD~1"])).out;
        assert!(out.contains("+ X=2"), "{mode}: {out}");
    }
}
