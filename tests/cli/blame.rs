//! `fortdiff blame`, and the histories of a procedure and of reformatting.

use crate::support::{Folder, column};

const FIXED: &str = "      SUBROUTINE STEP(A, B)
C     ADVANCE
      A = A +
     &    B
      IF (A .GT. 1) B = 0
      B = B*3
      END
      SUBROUTINE OTHER(C)
      C = 1
      END
";
const STEP: &str = "subroutine step(a, b)\n  ! ADVANCE\n  a = a + b\n  if (a > 1) b = 0\n  b = b*4\nend\n";
const OTHER: &str = "subroutine other(c)\n  c = 1\nend\n";

/// `step` is edited, converted to free form, moved to another file and renamed.
fn history() -> Folder {
    let folder = Folder::repository();
    folder.commit("Add", &[("model.f", FIXED)]);
    folder.commit("Edit", &[("model.f", &FIXED.replace("B*3", "B*4"))]);
    folder.git(&["rm", "-q", "model.f"]);
    folder.commit("Convert", &[("model.f90", &[STEP, OTHER].concat())]);
    folder.commit("Elsewhere", &[("model.f90", &[STEP, &OTHER.replace('1', "2")].concat())]);
    folder.commit("Split", &[("model.f90", &OTHER.replace('1', "2")), ("src/step.f90", STEP)]);
    folder.commit("Rename", &[("src/step.f90", &STEP.replace("step", "advance"))]);
    folder
}

fn subjects(folder: &Folder, line: &str) -> Vec<String> {
    let report = folder.run_in("src", &format!("blame --format json {line}")).json();
    column(&report["lines"], "commit")
        .iter()
        .map(|id| report["commits"][id]["subject"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn blame_follows_conversion_renames_and_moves() {
    let folder = history();
    assert_eq!(subjects(&folder, "step.f90"), ["Rename", "Add", "Add", "Add", "Edit", "Add"]);
    assert_eq!(subjects(&folder, "HEAD~1 step.f90 -L 1,+2 -L 5,5"), ["Add", "Add", "Edit"]);
    folder.write("src/step.f90", STEP.replace("step", "advance").replace("b = 0", "b = -1").to_uppercase());
    assert_eq!(subjects(&folder, "step.f90 -L 3,5"), ["Add", "Not committed yet", "Edit"]);
    assert!(
        folder
            .run("blame src/step.f90 -L 5,5")
            .out
            .contains(" model.f (Test 2020-01-01 00:00:00 +0000 5)   B = B*4")
    );
    folder.run("blame src/step.f90 -L 70").assert_trouble(&["only 6 lines"]);
    folder.run("blame HEAD none.f90").assert_trouble(&["none.f90", "no such file"]);
}

#[test]
fn blame_looks_into_both_parents_and_speaks_porcelain() {
    let folder = Folder::repository();
    let text = |a: u8, b: u8| format!("a = {a}\n\n\n\nb = {b}\nend\n");
    folder.commit("Add", &[("src/a.f90", &text(1, 1))]);
    folder.git(&["checkout", "-qb", "topic"]);
    folder.commit("Topic", &[("src/a.f90", &text(2, 1))]);
    folder.git(&["checkout", "-q", "main"]);
    folder.commit("Main", &[("src/a.f90", &text(1, 2))]);
    folder.git(&["merge", "-q", "--no-edit", "topic"]);
    assert_eq!(subjects(&folder, "a.f90"), ["Topic", "Add", "Add", "Add", "Main", "Add"]);
    let git = folder.git(&["blame", "--root", "--line-porcelain", "src/a.f90"]);
    let expected: Vec<&str> = git.lines().filter(|it| !it.starts_with("previous ")).collect();
    assert_eq!(Vec::from_iter(folder.run("blame --line-porcelain src/a.f90").out.lines()), expected);
}

#[test]
fn a_procedure_has_its_own_history() {
    let folder = history();
    let listed = |flags: &str| -> Vec<String> {
        let out = folder.run(&format!("log --procedure ADVANCE --oneline{flags}")).out;
        out.lines().map(|it| it.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect()
    };
    assert_eq!(
        listed(""),
        ["changed Rename", "identical Split", "cosmetic Convert", "changed Edit", "changed Add"]
    );
    assert_eq!(listed(" --grep Edit --grep Add --reverse"), ["changed Add", "changed Edit"]);
    let whole = folder.run("log --procedure advance").out;
    assert!(whole.contains("B = B*4") && !whole.contains("c = 2"), "{whole}");
    folder.run("log --procedure nothing").assert_trouble(&["no procedure `nothing`"]);
    assert!(folder.run("show HEAD~1 -- src").out.contains("moved from model.f90"));
}

#[test]
fn the_commits_to_ignore_are_the_cosmetic_ones() {
    let folder = history();
    let run = folder.run("log --max-verdict cosmetic --ignore-revs");
    assert_eq!((run.status, run.out), (0, format!("# Convert\n{}", folder.git(&["rev-parse", "HEAD~3"]))));
}

#[test]
fn a_patch_has_only_the_code_changes() {
    let folder = Folder::repository();
    folder.commit("Add", &[("model.f", FIXED), ("gone.f90", "call x\nend\n"), ("Makefile", "a\n")]);
    folder.git(&["rm", "-q", "model.f", "gone.f90"]);
    folder.commit(
        "Fix and convert",
        &[("model.f90", &[STEP, OTHER].concat()), ("new.c", "int a;\n"), ("Makefile", "b\n")],
    );
    folder.run("show --format patch -o .git/fix.patch");
    folder.git(&["checkout", "-q", "HEAD~1"]);
    folder.git(&["apply", "--index", ".git/fix.patch"]);
    assert_eq!(std::fs::read_to_string(folder.path("model.f")).unwrap(), FIXED.replace("B*3", "B*4"));
    assert_eq!(folder.run("git main --format json").json()["verdict"], "cosmetic");
}
