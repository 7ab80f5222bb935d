//! `analyze`, the files that analyses look up, and the ways to switch a rule off.

use crate::support::{Folder, column};

const RACY: &str = "subroutine s(n, a)
  real :: a(n), t
  !$omp parallel do
  do i = 1, n
    t = a(i)
    a(i) = t*t
  end do
end
";

fn rules(folder: &Folder, line: &str) -> Vec<String> {
    let report = folder.run(&format!("{line} --format json")).json();
    report["files"].as_array().unwrap().iter().flat_map(|file| column(&file["findings"], "rule")).collect()
}

#[test]
fn the_status_is_one_for_an_alarm_and_two_for_a_file_that_cannot_be_read() {
    let fixed = RACY.replace("parallel do", "parallel do private(t)");
    let folder = Folder::with(&[("racy.f90", RACY), ("fixed.f90", &fixed)]);
    assert_eq!(["analyze racy.f90", "analyze fixed.f90"].map(|line| folder.run(line).status), [1, 0]);
    let run = folder.run("analyze missing.f90 racy.f90");
    assert!(run.status == 2 && run.err.contains("missing.f90") && run.out.contains("error[race]"));
}

#[test]
fn a_rule_is_switched_off_for_a_project_or_for_one_place() {
    let waived = RACY.replace("  !$omp", "  ! fortdiff: ignore race\n  !$omp");
    let other = RACY.replace("  !$omp", "  ! fortdiff: ignore stride\n  !$omp");
    let folder = Folder::with(&[("racy.f90", RACY), ("waived.f90", &waived), ("other.f90", &other)]);
    assert!(rules(&folder, "analyze waived.f90").is_empty());
    assert_eq!(rules(&folder, "analyze other.f90"), ["race"]);
    folder.write("fortdiff.toml", "disable = [\"race\"]");
    assert!(rules(&folder, "analyze racy.f90").is_empty());
    folder.write("fortdiff.toml", "disable = [\"rase\"]");
    folder.run("analyze racy.f90").assert_trouble(&["fortdiff.toml", "rase"]);
}

#[test]
fn a_callee_in_an_unchanged_file_of_a_revision_is_seen() {
    let module =
        "module tally\n  real :: total\ncontains\n  subroutine add(x)\n    total = total + x\n  end\nend\n";
    let caller =
        "subroutine s(n, a)\n  use tally\n  real :: a(n)\n  do i = 1, n\n    call add(a(i))\n  end do\nend\n";
    let folder = Folder::repository();
    folder.commit("Start", &[("lib/counting.f90", module), ("s.f90", caller)]);
    folder.commit("Thread", &[("s.f90", &caller.replace("  do i", "  !$omp parallel do\n  do i"))]);
    assert_eq!(rules(&folder, "git HEAD~1 HEAD"), ["race"]);
    assert_eq!(rules(&folder, "analyze ."), ["race"]);
    assert!(rules(&folder, "analyze s.f90").is_empty());
    assert!(rules(&folder, "git HEAD~1 HEAD --no-analysis").is_empty());
}

#[test]
fn the_graph_and_the_control_tree_show_a_loop_of_jumps() {
    let source = "subroutine s(n, a)\n  real :: a(0:n)\n  i = 1\n10 a(i) = a(i - 1)\n  i = i + 1\n  if (a(i) > 0) go to 10\nend\n";
    let folder = Folder::with(&[("a\"b.f90", source)]);
    let graph = folder.run("analyze . --format dot").out;
    assert!(
        graph.starts_with("digraph") && graph.contains("a\\\"b.f90") && graph.contains("flow a"),
        "{graph}"
    );
    assert!(folder.run("analyze . --control-tree").out.contains("natural-loop to line 6"));
}

#[test]
fn each_transforming_directive_is_expanded() {
    let nest = "do j = 1, m\ndo i = 2, n\ng(i, j) = 0\nend do\nend do\n";
    let directives = [
        "!$omp tile sizes(4, 8)",
        "!$omp stripe sizes(2)",
        "!$omp reverse",
        "!$omp parallel do collapse(2)",
        "!ocl loop_interchange(j, i)",
        "!ocl loop_blocking(16)",
        "!ocl unroll_and_jam(2)",
    ];
    let body: String = directives.iter().map(|directive| format!("{directive}\n{nest}")).collect();
    let folder = Folder::with(&[("a.f90", &format!("subroutine s(n, m, g)\nreal :: g(n, m)\n{body}end\n"))]);
    insta::assert_snapshot!(folder.run("analyze a.f90 --expand").out);
}

#[test]
fn an_unknown_rule_is_an_error_that_says_where_to_look() {
    Folder::new().run("explain rase").assert_trouble(&["rase", "fortdiff explain"]);
}
