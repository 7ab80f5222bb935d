//! `--affected`.

use crate::support::{Folder, column, report, trees};

/// A program that nothing reaches.
const BYSTANDER: (&str, &str) = ("bystander.f90", "program bystander\nprint *, 1\nend\n");

fn programs(folder: &Folder) -> Vec<String> {
    let mut all = report(folder, "--affected")["affected"].take();
    all.as_array_mut().unwrap().retain(|it| it["kind"] == "program");
    column(&all, "unit")
}

/// `EDIT` in the library becomes `1` and then `2`.
fn with_edit(name: &str, library: &str, others: &[(&str, &str)]) -> Folder {
    let [old, new] = ["1", "2"].map(|it| library.replace("EDIT", it));
    trees(&[others, &[BYSTANDER]].concat(), &[(name, &old, &new)])
}

fn program(body: &str) -> String {
    format!("program user\n{body}\nend\n")
}

const FUNCTION: &str =
    "contains\nreal function f(x)\nreal, intent(in) :: x\nf = x + EDIT\nend function\nend module\n";

#[test]
fn a_change_reaches_a_program_by_each_kind_of_reference() {
    let shape = "type base\ncontains\nprocedure, nopass :: area => f\nend type\n";
    let finalized = "module m\ntype t\ninteger :: n\ncontains\nfinal :: drop\nend type\ncontains\nsubroutine drop(x)\ntype(t) :: x\nprint *, EDIT\nend subroutine\nend module\n";
    for (library, body) in [
        (format!("module m\n{FUNCTION}"), "use m, g => f\nprint *, g(1.)"),
        (
            format!("module m\ninterface any\nmodule procedure f\nend interface\n{FUNCTION}"),
            "use m, only: any\nprint *, any(1.)",
        ),
        (
            format!("module m\ninterface operator(.up.)\nmodule procedure f\nend interface\n{FUNCTION}"),
            "use m\nprint *, .up. 1.",
        ),
        (format!("module m\n{shape}{FUNCTION}"), "use m\ntype(base) :: b\nprint *, b%area(1.)"),
        (format!("module m\nprocedure(f), pointer :: p => f\n{FUNCTION}"), "use m, only: p\nprint *, p(1.)"),
        (
            "module m\ninteger, parameter :: n = EDIT, twice = 2*n\nend\n".to_owned(),
            "use m, only: twice\nprint *, twice",
        ),
        (
            "module m\ntype t\ninteger :: n = EDIT\nend type\ntype(t) :: v\nend\n".to_owned(),
            "use m, only: v\nprint *, v",
        ),
        ("block data\ncommon /c/ n\ndata n /EDIT/\nend\n".to_owned(), "common /c/ k\nprint *, k"),
        ("subroutine s\nreturn\nentry e\nprint *, EDIT\nend\n".to_owned(), "call e"),
        (finalized.to_owned(), "use m, only: t\nblock\ntype(t) :: x\nx%n = 1\nend block"),
    ] {
        let folder = with_edit("m.f90", &library, &[("user.f90", &program(body))]);
        assert_eq!(programs(&folder), ["user"], "{library}");
    }
}

#[test]
fn a_change_reaches_through_an_override_a_submodule_an_include_and_c() {
    let parent = "module p\ntype base\ncontains\nprocedure, nopass :: area => g\nend type\ninterface\nmodule subroutine s\nend subroutine\nend interface\ncontains\nreal function g(x)\nreal, intent(in) :: x\ng = x\nend function\nend module\n";
    let child = format!(
        "module m\nuse p\ntype, extends(base) :: child\ncontains\nprocedure, nopass :: area => f\nend type\n{FUNCTION}"
    );
    for (name, library, body) in [
        (
            "m.f90",
            child.as_str(),
            "use m\nclass(base), allocatable :: b\nallocate (child :: b)\nprint *, b%area(1.)",
        ),
        (
            "m.f90",
            "submodule (p) q\ncontains\nmodule procedure s\nprint *, EDIT\nend procedure\nend\n",
            "use p\ncall s",
        ),
        ("n.inc", "integer, parameter :: n = EDIT\n", "include 'n.inc'\nprint *, n"),
        (
            "c.c",
            "int c_count(void) { return EDIT; }\n",
            "interface\ninteger function n() bind(c, name='c_count')\nend\nend interface\nprint *, n()",
        ),
        ("c.c", "int total_(void) { return EDIT; }\n", "integer, external :: total\nprint *, total()"),
    ] {
        let folder = with_edit(name, library, &[("p.f90", parent), ("user.f90", &program(body))]);
        assert_eq!(programs(&folder), ["user"], "{library}");
    }
}

#[test]
fn a_module_variable_carries_a_change_to_its_readers() {
    let library = "module m\ninteger :: n\ncontains\nsubroutine set\nn = EDIT\nend subroutine\nsubroutine show\nprint *, n\nend subroutine\nsubroutine apart\nend subroutine\nend\n";
    let folder = with_edit("m.f90", library, &[("user.f90", &program("use m\ncall show"))]);
    let affected = report(&folder, "--affected")["affected"].take();
    // The program never sets the variable.
    assert_eq!(column(&affected, "unit"), ["m::set", "m::show"]);
    assert_eq!(affected[1]["through"], serde_json::json!(["m::n", "m::set"]));
}

#[test]
fn what_cannot_be_seen_widens_the_list() {
    let library = format!("module m\n{FUNCTION}");
    let folder = with_edit("m.f90", &library, &[("user.f90", &program("call nc_open()"))]);
    assert_eq!(programs(&folder), ["user"]);
    folder.write("fortdiff.toml", "libraries = ['nc_*']\n");
    assert_eq!(programs(&folder), [""; 0]);
    assert_eq!(programs(&with_edit("input.nml", "&run n = EDIT /\n", &[])), ["bystander"]);
}

#[test]
fn a_harmless_change_reaches_nothing() {
    let old = format!("module m\n{}", FUNCTION.replace("EDIT", "1"));
    let user = program("use m\nprint *, f(1.)\ncall unknown");
    let folder = trees(&[("user.f90", &user)], &[("m.f90", &old, &old.replace("x + 1", "1 + x"))]);
    assert_eq!(report(&folder, "--affected")["affected"], serde_json::json!([]));
}

#[test]
fn the_facts_have_the_list_and_the_call_graph() {
    let folder = with_edit(
        "m.f90",
        &format!("module m\n{FUNCTION}"),
        &[("user.f90", &program("use m\nprint *, f(1.)"))],
    );
    assert!(folder.run("facts diff old new --affected --format ntriples").out.contains("through> \"m::f\""));
    let facts = folder.run("facts new --format ntriples").out;
    assert!(facts.contains("CallTarget>") && facts.contains("name> \"m::f\""), "{facts}");
}

#[test]
fn a_removal_reaches_those_whose_names_now_mean_something_else() {
    let functions = "contains\nreal function g(x)\ng = 7\nend function\ninteger function h(i)\nh = 7\nend function\nend\n";
    for (library, line, body) in [
        (
            format!("module m\ninterface abs\nmodule procedure h\nLINE\nend interface\n{functions}"),
            "module procedure g",
            "print *, abs(1.)",
        ),
        (format!("module m\nprivate\nLINE\ninteger :: n = 3\n{functions}"), "public :: n", "print *, n"),
        (
            format!("module m\nenum, bind(c)\nLINE\nenumerator :: b\nend enum\n{functions}"),
            "enumerator :: a",
            "print *, b",
        ),
    ] {
        let [old, new] = [line, ""].map(|it| library.replace("LINE", it));
        let user = program(&format!("use m\n{body}"));
        let folder = trees(&[("user.f90", &user), BYSTANDER], &[("m.f90", &old, &new)]);
        assert_eq!(programs(&folder), ["user"], "{line}");
    }
}
