//! Clones and folders as people really have them: partial, converted by git, or littered.

use crate::support::{BINARY, Folder, Run, column, trees};

fn partial_clone() -> Folder {
    let folder = Folder::repository();
    folder.git(&["config", "uploadpack.allowFilter", "true"]);
    for value in 1..3 {
        for file in 0..12 {
            folder.write(
                format!("f{file}.f90"),
                format!("subroutine s{file}(x)\nuse m\nx = {value} + c\nend\n"),
            );
        }
        folder.commit("Edit", &[("m.f90", "module m\nreal :: c\nend\n")]);
    }
    folder.git(&[
        "clone",
        "-q",
        "--bare",
        "--filter=blob:none",
        &format!("file://{}", folder.path("").display()),
        ".git/partial",
    ]);
    folder
}

#[test]
fn a_partial_clone_fetches_in_batches() {
    let folder = partial_clone();
    let run = folder.run_in(".git/partial", "show --format json");
    assert_eq!((run.json()["files"].as_array().unwrap().len(), &*run.err), (12, ""));
    let packs = folder.path(".git/partial/objects/pack").read_dir().unwrap().map(|it| it.unwrap().path());
    // The clone, the changed files, and the rest of the project.
    assert_eq!(packs.filter(|it| it.extension().unwrap() == "promisor").count(), 3);
}

#[test]
fn a_remote_that_is_gone_is_named() {
    let folder = partial_clone();
    folder.git(&[
        "-C",
        ".git/partial",
        "remote",
        "set-url",
        "origin",
        &format!("file://{}", folder.path("gone").display()),
    ]);
    folder.run_in(".git/partial", "show").assert_trouble(&["f3.f90", "cannot be fetched", "gone"]);
}

#[test]
fn git_converts_the_working_tree() {
    let folder = Folder::repository();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    folder.write("wide.f90", utf16("x = 1\nend\n"));
    let attributes = "id.f90 ident\nwide.f90 working-tree-encoding=UTF-16LE\n";
    folder.commit("Start", &[(".gitattributes", attributes), ("id.f90", "print *, '$Id$'\nend\n")]);
    folder.write("id.f90", "PRINT *, '$Id: 0123 $'\nEND\n");
    folder.write("wide.f90", utf16("X = 1\nEND\n"));
    assert_eq!(column(&folder.run("git --format json").json()["files"], "verdict"), ["cosmetic"; 2]);
    let external = folder.git(&["-c", &format!("diff.external={BINARY}"), "diff"]);
    assert_eq!(external.matches("cosmetic").count(), 2, "{external}");
}

#[test]
fn what_only_has_the_name_of_source_is_no_trouble() {
    let pointer = |id: u8| format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 9\n");
    let folder =
        trees(&[], &[("._a.f90", "", "\0\x05\x16\x07\0\x02"), ("table.f90", &pointer(1), &pointer(2))]);
    let run = folder.run("old new");
    assert!(
        run.status == 1 && run.out.contains("Git LFS pointer") && !run.out.contains("._a"),
        "{}{}",
        run.out,
        run.err
    );
}

#[test]
fn the_output_never_replaces_an_input() {
    let folder = trees(&[], &[("a.f90", "x = 1\nend\n", "x = 2\nend\n"), ("notes", "a\n", "b\n")]);
    for line in [
        "old/notes new/notes -o new/../old/notes",
        "old new -o new/a.f90",
        "parse --format source old/a.f90 -o old/a.f90",
    ] {
        folder.run(line).assert_trouble(&["would replace"]);
    }
    assert_eq!(folder.run("old new --format json").json()["files"].as_array().unwrap().len(), 2);
}

#[cfg(unix)]
#[test]
fn an_interruption_leaves_no_file() {
    let folder = Folder::with(&[("a.f90", "end\n"), ("out/kept", "")]);
    assert_eq!(Run::of(folder.command("mkfifo").arg("b.f90")).status, 0);
    let mut child = folder.command(BINARY).args(["a.f90", "b.f90", "-o", "out/report"]).spawn().unwrap();
    // It opens its inputs after its output.
    let _pipe = std::fs::File::create(folder.path("b.f90")).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 1);
}
