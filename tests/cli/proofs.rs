//! Proved verdicts, as a gate and as a reviewer sees them.

use crate::support::{Folder, column, compare};

fn kernel(body: &str) -> String {
    format!("subroutine s(n, a, b, x)\n  real(8) :: a(n), b(n), x\n{body}\nend\n")
}

#[test]
fn the_gate_passes_only_what_keeps_the_numbers() {
    let folder = Folder::with(&[
        ("old.f90", &kernel("do i = 1, n\na(i) = (a(i) + b(i)) + x\nend do")),
        ("same.f90", &kernel("a = x + (a + b)")),
        ("regrouped.f90", &kernel("a = a + (b + x)")),
    ]);
    let status = |line| folder.run(&format!("old.f90 {line}")).status;
    assert_eq!(status("same.f90"), 1);
    assert_eq!(status("same.f90 --max-verdict equivalent"), 0);
    assert_eq!(status("same.f90 --max-verdict equivalent --no-analysis"), 1);
    assert_eq!(status("regrouped.f90 --max-verdict equivalent"), 1);
    assert_eq!(status("regrouped.f90 --max-verdict rounding"), 0);
}

#[test]
fn a_forgotten_remainder_is_shown_as_code() {
    let folder = Folder::with(&[
        ("old.f90", &kernel("do i = 1, n\na(i) = b(i)\nend do")),
        ("new.f90", &kernel("do i = 1, n - 1, 2\na(i) = b(i)\na(i+1) = b(i+1)\nend do")),
    ]);
    insta::assert_snapshot!(folder.run("old.f90 new.f90").out);
}

#[test]
fn parentheses_that_matter_to_fused_multiply_adds_qualify_the_proof() {
    let old = kernel("x = a(1)*b(1) + a(2)*b(2)");
    let shielded = compare("f90", &old, &kernel("x = (a(1)*b(1)) + (a(2)*b(2))"));
    assert_eq!(shielded["verdict"], "equivalent");
    assert_eq!(column(&shielded["changes"], "kind"), ["contraction"]);
    let whole = compare("f90", &old, &kernel("x = (a(1)*b(1) + a(2)*b(2))"));
    assert!(column(&whole["changes"], "kind").is_empty());
}

#[test]
fn one_edit_to_more_nests_than_a_window_holds_is_proved() {
    let nests = |range: &str| {
        kernel(
            &(1..=220).map(|at| format!("do i = {range}\na(i) = a(i)*b({at})\nend do\n")).collect::<String>(),
        )
    };
    let folder = Folder::with(&[("old.f90", &nests("1, n")), ("new.f90", &nests("n, 1, -1"))]);
    assert_eq!(folder.run("old.f90 new.f90 --max-verdict equivalent").status, 0);
}
