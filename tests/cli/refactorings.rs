//! Proofs across files, and what is said when one fails.

use serde_json::Value;

use crate::support::{Folder, column, report, trees};

fn amplifier(procedures: &str) -> String {
    format!("module amplifier\nimplicit none\nreal :: gain = 3\ncontains\n{procedures}end module\n")
}

fn scaling(name: &str) -> String {
    format!("subroutine {name}(x)\nreal :: x\nx = gain*x\nend subroutine\n")
}

fn main_program(module: &str, name: &str) -> String {
    format!("program p\nuse {module}\nimplicit none\nreal :: x\nread *, x\ncall {name}(x)\nprint *, x\nend\n")
}

/// The last commit renames a public procedure and its one call.
fn renamed(other_files: &[(&str, &str)]) -> Folder {
    let repository = Folder::repository();
    other_files.iter().for_each(|(name, text)| repository.write(name, text));
    for name in ["amp", "amplify"] {
        let (module, main) = (amplifier(&scaling(name)), main_program("amplifier", name));
        repository.commit(name, &[("amplifier.f90", &module), ("main.f90", &main)]);
    }
    repository
}

fn last_commit(repository: &Folder, flags: &str) -> Value {
    repository.run(format!("git HEAD^ HEAD --format json {flags}").trim_end()).json()
}

fn obstacle(report: &Value, file: usize) -> &str {
    report["files"][file]["obstacle"].as_str().unwrap()
}

#[test]
fn a_public_rename_needs_the_whole_program_and_says_so() {
    let repository = renamed(&[]);
    let report = last_commit(&repository, "");
    assert_eq!(report["verdict"], "changed");
    assert!(obstacle(&report, 0).contains("--whole-program"), "{report}");
    assert_eq!(last_commit(&repository, "--whole-program")["verdict"], "equivalent");
    repository.write("fortdiff.toml", "whole-program = true\n");
    assert_eq!(last_commit(&repository, "")["verdict"], "equivalent");
}

#[test]
fn a_caller_that_a_rename_missed_is_named() {
    let repository = renamed(&[("other.f90", &main_program("amplifier", "amp"))]);
    let report = last_commit(&repository, "--whole-program");
    assert_eq!(report["verdict"], "changed");
    assert!(obstacle(&report, 0).contains("other.f90:6"), "{report}");
    assert_eq!(column(&report["files"][0]["findings"], "rule"), ["near-miss"]);
}

#[test]
fn a_user_that_cannot_be_read_stops_the_proof() {
    for (name, text) in
        [("other.fypp", "use amplifier\ncall amp(${X}$)\n"), ("other.f90", "use amplifier\namp ? 1\nend\n")]
    {
        let report = last_commit(&renamed(&[(name, text)]), "--whole-program");
        assert_eq!(report["verdict"], "changed", "{name}");
        assert!(obstacle(&report, 0).contains(name), "{report}");
    }
}

#[test]
fn a_path_filter_hides_no_user() {
    let repository = renamed(&[("other.f90", &main_program("amplifier", "amp"))]);
    let report = last_commit(&repository, "--whole-program -- amplifier.f90 main.f90");
    assert_eq!(report["verdict"], "changed");
}

#[test]
fn added_and_deleted_files_can_be_equivalent() {
    let unused = "module unused\ncontains\nsubroutine nothing\nprint *, 1\nend subroutine\nend module\n";
    let split = "module scaling\nuse amplifier\nimplicit none\ncontains\n".to_owned()
        + &scaling("amp")
        + "end module\n";
    let folder = Folder::with(&[
        ("old/amplifier.f90", &amplifier(&scaling("amp"))),
        ("old/main.f90", &main_program("amplifier", "amp")),
        ("old/unused.f90", unused),
        ("new/amplifier.f90", &amplifier("")),
        ("new/main.f90", &main_program("scaling", "amp")),
        ("new/scaling.f90", &split),
    ]);
    let report = folder.run("old new --whole-program --format json").json();
    assert_eq!(column(&report["files"], "verdict"), ["equivalent"; 4], "{report}");
    assert_eq!(folder.run("old new --format json").json()["verdict"], "changed");
}

#[test]
fn a_call_that_was_left_behind_gets_a_warning() {
    let repository = Folder::repository();
    let step = |dummies: &str| format!("subroutine step({dummies})\nx = 2*x\nend\n");
    repository.commit("first", &[("step.f90", &step("n, x")), ("main.f90", "call step(1, x)\nend\n")]);
    repository.commit("second", &[("step.f90", &step("x"))]);
    let report = last_commit(&repository, "");
    assert_eq!(column(&report["files"][0]["findings"], "rule"), ["near-miss"]);
    assert!(column(&report["files"][0]["findings"], "message")[0].contains("main.f90:1"), "{report}");
}

#[test]
fn the_view_gives_the_obstacle_of_a_refactoring_only() {
    let procedure = |attributes: &str, value: &str| {
        format!(
            "subroutine s(a)\nreal, allocatable{attributes} :: a(:)\nif (allocated(a)) a = {value}\nend\n"
        )
    };
    let folder = Folder::with(&[
        ("old.f90", &procedure("", "1")),
        ("intent.f90", &procedure(", intent(out)", "1")),
        ("value.f90", &procedure("", "2")),
    ]);
    assert!(folder.run("old.f90 intent.f90").out.contains("not proved: "));
    assert!(!folder.run("old.f90 value.f90").out.contains("not proved"));
    assert!(obstacle(&folder.run("old.f90 value.f90 --format json").json(), 0).contains("line 3"));
}

/// Each two lines decide differently, in some build, whether `width` is a variable of the unit that has them.
const IMPLICIT_DECLARATIONS: [[&str; 2]; 7] = [
    ["", "public :: width"],
    ["#ifdef FLAG\npublic :: width\n#endif", "public :: width"],
    ["#ifdef FLAG\nreal :: width\n#endif", "save width"],
    ["#ifdef FLAG\nimplicit none\n#endif", "#ifdef FLAG\nimplicit none\n#else\npublic :: width\n#endif"],
    ["", "integer, parameter :: k = kind(width)"],
    ["!$omp threadprivate(width)", "real :: width"],
    ["common /width/ z", "common /width/ z\nreal :: width"],
];

fn assert_changed_both_ways(programs: [String; 2]) {
    for (old, new) in [(&programs[0], &programs[1]), (&programs[1], &programs[0])] {
        let folder = trees(&[], &[("a.F90", old, new)]);
        assert_eq!(report(&folder, "--whole-program")["verdict"], "changed", "{old}\n{new}");
    }
}

#[test]
fn a_variable_that_only_its_mention_declares_is_shared_with_inner_procedures() {
    let inner =
        "contains\nsubroutine put\nwidth = 5\nend subroutine\nsubroutine get\nprint *, width\nend subroutine";
    for lines in IMPLICIT_DECLARATIONS {
        assert_changed_both_ways(lines.map(|it| format!("module base\n{it}\n{inner}\nend\n")));
        if !lines.concat().contains("public") {
            assert_changed_both_ways(lines.map(|it| format!("{it}\ncall put\ncall get\n{inner}\nend\n")));
        }
    }
}

#[test]
fn a_variable_that_only_its_mention_declares_hides_that_of_a_users_host() {
    let user = "program p\nreal :: width = 1\ncall s\ncontains\nsubroutine s\nuse base\nprint *, width\nend subroutine\nend";
    for lines in IMPLICIT_DECLARATIONS {
        assert_changed_both_ways(lines.map(|it| format!("module base\n{it}\nend\n{user}\n")));
    }
}

#[test]
fn a_build_without_external_calls_the_intrinsic() {
    for declaration in ["", "real erf\n"] {
        let versions = ["external erf", "#ifdef FLAG\nexternal erf\n#endif"];
        assert_changed_both_ways(versions.map(|it| format!("{declaration}{it}\nprint *, erf(0.5)\nend\n")));
    }
}

#[test]
fn the_work_array_of_an_extracted_procedure_must_be_large_enough() {
    let doubling = |name: &str, body: &str| {
        format!("subroutine {name}(a, n)\ninteger, intent(in) :: n\nreal :: a(n)\n{body}\nend subroutine\n")
    };
    for (size, verdict) in [("n", "equivalent"), ("n - 1", "changed")] {
        let helper = doubling("double", &format!("real :: t({size})\nt(1:n) = 2*a\na = t(1:n)"));
        let (old, new) = (doubling("s", "a = 2*a"), doubling("s", "call double(a, n)") + &helper);
        let folder = trees(&[], &[("a.f90", &amplifier(&old), &amplifier(&new))]);
        assert_eq!(report(&folder, "--whole-program")["verdict"], verdict, "{new}");
    }
}

#[test]
fn a_new_store_of_an_elements_own_value_may_be_out_of_bounds() {
    let [old, new] = ["", "a(n + 1) = a(n + 1)\n"]
        .map(|store| format!("subroutine s(a, n)\ninteger :: n\nreal :: a(n)\n{store}a = 2*a\nend\n"));
    assert_eq!(report(&trees(&[], &[("a.f90", &old, &new)]), "")["verdict"], "changed");
}
