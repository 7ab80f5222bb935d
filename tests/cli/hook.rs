//! The hook under the real pre-commit program, and the action's download of a release.

use crate::publishing::{racy, sound};
use crate::support::{Folder, Run, project, read};

/// The manifest's own hook, with the binary under test in place of one that pre-commit would build.
fn hooked() -> Option<Folder> {
    let folder = Folder::repository();
    folder.tool("pre-commit")?;
    let hook: String = read(".pre-commit-hooks.yaml")
        .replace("language: rust", "language: system")
        .lines()
        .map(|it| format!("  {it}\n"))
        .collect();
    let config = format!("repos:\n- repo: local\n  hooks:\n{hook}");
    folder.commit("Start", &[(".pre-commit-config.yaml", &config), ("a.f90", &sound(0))]);
    Some(folder)
}

#[test]
fn each_mode_of_pre_commit_finds_a_race() {
    let Some(folder) = hooked() else { return };
    let status = |flags: &[&str]| Run::of(folder.as_user("pre-commit").arg("run").args(flags)).status;
    assert_eq!(status(&["--all-files"]), 0);
    folder.write("a.f90", racy(0));
    folder.git(&["add", "-A"]);
    // With colour, pre-commit gives the hook a terminal.
    let paged = Run::of(
        folder.as_user("pre-commit").env("PAGER", "touch .git/paged").args(["run", "--color=always"]),
    );
    assert!(
        paged.status == 1 && paged.out.contains("race") && !folder.path(".git/paged").exists(),
        "{}",
        paged.out
    );

    folder.commit("Race", &[]);
    assert_eq!([status(&["--all-files"]), status(&["--from-ref", "HEAD~1", "--to-ref", "HEAD"])], [1, 1]);
    folder.write("a.f90", racy(0).replace("+ 1", "+ 2"));
    folder.git(&["add", "-A"]);
    assert_eq!(status(&[]), 0, "an old race stops no commit");
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn the_action_takes_a_release_only_with_its_checksum() {
    let name = "fortdiff-x86_64-unknown-linux-gnu";
    let folder = Folder::with(&[(&format!("{name}/fortdiff"), "the program")]);
    let shell = |line: &str| Run::of(folder.command("bash").args(["-c", line]));
    let install =
        format!("{} \"file://$PWD\" \"$PWD/installed\"", project(".github/install-release").display());
    let missing = shell(&install);
    assert_eq!((missing.status, missing.out.as_str()), (0, ""));
    assert_eq!(
        shell(&format!("tar -czf {name}.tar.gz {name} && sha256sum *.tar.gz > SHA256SUMS && {install}")).out,
        "found=true\n"
    );
    assert_eq!(std::fs::read_to_string(folder.path("installed/bin/fortdiff")).unwrap(), "the program");
    let tampered = shell(&format!("echo >> {name}.tar.gz && {install}"));
    assert!(tampered.status == 1 && tampered.err.contains("checksum"), "{}", tampered.err);
}
