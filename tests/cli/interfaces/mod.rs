//! The command `api`.

mod clients;

use crate::support::{Folder, column, trees};

const GAS: &str = "module gas\n private\n public :: mixture, limit\n real, parameter :: limit = 2\n type mixture\n  real :: ratio = 0\n contains\n  procedure :: put => put_gas\n end type\ncontains\n subroutine put_gas(this, x)\n  class(mixture) :: this\n  real, intent(in) :: x\n end subroutine\nend module\n";

/// Each change as `kind name`.
fn changes(folder: &Folder) -> Vec<String> {
    let report = folder.run("api old new --format json").json();
    let of =
        |kind: &'static str| column(&report[kind], "name").into_iter().map(move |it| format!("{kind} {it}"));
    ["breaking", "compatible", "added"].into_iter().flat_map(of).collect()
}

fn edited(old: &str, new: &str) -> Folder {
    trees(&[], &[("gas.f90", GAS, &GAS.replace(old, new))])
}

#[test]
fn names_are_those_that_callers_use() {
    assert_eq!(changes(&edited("put_gas", "put_scalar")), [""; 0]);
    assert_eq!(changes(&edited("intent(in)", "intent(inout)")), ["breaking gas::mixture%put"]);
    assert_eq!(changes(&edited("limit = 2", "limit = 3")), ["compatible gas::limit"]);
    assert_eq!(changes(&edited("mixture, limit", "mixture, limit, put_gas")), ["added gas::put_gas"]);
}

#[test]
fn a_name_may_move_to_a_module_that_the_old_one_passes_on() {
    let (old, new) = ("module a\ninteger :: n\nend\n", "module b\ninteger :: n\nend\nmodule a\nuse b\nend\n");
    assert_eq!(changes(&trees(&[], &[("a.f90", old, new)])), ["added b"]);
    let hidden = new.replace("use b", "use b\nprivate");
    assert_eq!(changes(&trees(&[], &[("a.f90", old, &hidden)])), ["breaking a::n", "added b"]);
}

#[test]
fn a_binding_label_is_part_of_the_interface() {
    let old = "module m\nprivate\ncontains\nsubroutine s() bind(c, name='m_step')\nend\nend\n";
    let found = changes(&trees(&[], &[("m.f90", old, &old.replace("m_step", "m_Step"))]));
    assert!(found.len() == 2 && found[0].starts_with("breaking") && found[0].contains("m_step"), "{found:?}");
}

#[test]
fn an_enumerator_changes_with_those_before_it() {
    let old = "module m\nenum, bind(c)\nenumerator :: a, b, c = 5, d\nend enum\nend\n";
    let folder = trees(&[], &[("m.f90", old, &old.replace("a, b", "a, e, b"))]);
    assert_eq!(changes(&folder), ["compatible m::b", "added m::e"]);
    assert!(folder.run("api old new").out.contains("its value is now `2`, not `1`"));
}

#[test]
fn only_a_break_fails_the_check() {
    assert_eq!(edited("limit = 2", "limit = 3").run("api old new").status, 0);
    let folder = edited("mixture, limit", "mixture");
    for format in ["text", "markdown", "xml", "ntriples"] {
        let run = folder.run(&format!("api old new --format {format}"));
        assert!(run.status == 1 && run.out.contains("gas::limit"), "{format}: {}", run.out);
    }
    assert!(!folder.run("api old new --anonymize").out.contains("limit"));
}

#[test]
fn revisions_are_compared_under_some_paths() {
    let folder = Folder::repository();
    folder.commit("One", &[("src/gas.f90", GAS), ("test/t.f90", "module t\ninteger :: n\nend\n")]);
    folder.commit("Two", &[("test/t.f90", "module t\nend\n")]);
    assert_eq!(folder.run("api HEAD^ HEAD").status, 1);
    assert_eq!(folder.run("api HEAD^ HEAD -- src").status, 0);
    folder.run("api HEAD^ missing").assert_trouble(&["missing"]);
}

#[test]
fn a_folder_may_be_named_api() {
    let folder = Folder::with(&[("api/a.f90", "x = 1\nend\n"), ("new/a.f90", "x = 2\nend\n")]);
    assert_eq!(folder.run("api new --format json").json()["verdict"], "changed");
}
