//! Repeated edits, the overview, and git's habits on the command line.

use std::io::Write;
use std::process::Stdio;

use crate::publishing::{racy, sound};
use crate::support::{BINARY, Folder, trees};

/// Six files with one rewrite, and a seventh that almost has it.
fn linted() -> Folder {
    let folder = Folder::new();
    for file in 0..7 {
        let text = |value: &str| {
            format!("subroutine s{file}(v{file}, w, r)\nreal :: v{file}(3), w(3), r\nr = {value}\nend\n")
        };
        let other = if file == 6 { "w".to_owned() } else { format!("v{file}") };
        folder.write(format!("old/f{file}.f90"), text(&format!("sqrt(dot_product(v{file}, {other}))")));
        folder.write(format!("new/f{file}.f90"), text(&format!("norm2(v{file})")));
    }
    folder
}

#[test]
fn a_rewrite_shows_once_and_a_near_miss_on_its_own() {
    let folder = linted();
    let out = folder.run("old new").out;
    assert!(
        out.contains("6 places in 6 files")
            && out.contains("dot_product(v6, w)")
            && !out.contains("norm2(v3)"),
        "{out}"
    );
    assert!(folder.run("old new --unfold").out.contains("norm2(v3)"));
    assert!(folder.run("old new --format markdown").out.contains("6 places in 6 files"));
    let report = folder.run("old new --format json").json();
    assert_eq!(
        [report["patterns"][0]["count"].as_u64(), report["files"].as_array().map(|it| it.len() as u64)],
        [Some(6), Some(7)]
    );
}

#[test]
fn long_text_is_cut_to_a_count() {
    let text = |word: &str| (0..900).map(|it| format!("{word} {it}\n")).collect::<String>();
    let folder =
        trees(&[], &[("output.txt", &text("old"), &text("new")), ("a.f90", "x = 1\nend\n", "x = 2\nend\n")]);
    assert!(folder.run("old new").out.lines().count() < 30);
    assert!(folder.run("old new --unfold").out.contains("new 899"));
}

#[test]
fn revisions_need_no_command_and_a_version_may_be_piped() {
    let folder = Folder::repository();
    folder.commit("Start", &[("a.f90", &sound(0))]);
    folder.commit("Race", &[("a.f90", &racy(0))]);
    assert_eq!(folder.run("HEAD~1 HEAD").out, folder.run("git HEAD~1 HEAD").out);
    assert!(
        folder
            .run("show --format quickfix")
            .out
            .lines()
            .any(|it| it.starts_with("a.f90:6:") && it.contains(": error: "))
    );

    let mut child = folder
        .command(BINARY)
        .args(["-", "a.f90"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(racy(0).to_uppercase().as_bytes()).unwrap();
    assert!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().contains("cosmetic"));
}
