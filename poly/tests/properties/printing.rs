//! The text of generated code.

use fortdiff_poly::codegen::{Statement, Syntax, condition, expression, generate};
use fortdiff_poly::{Piecewise, Set, Unknown, Var};

use crate::random::{affine, affines, budget, set, vars};

fn letter(var: Var) -> String {
    char::from(b'a' + var.0 as u8).to_string()
}

fn statement(iterators: &str, domain: &str, schedule: &str) -> Statement {
    Statement { iterators: vars(iterators), domain: set(domain), schedule: affines(schedule) }
}

fn print(statements: &[Statement], context: &str, syntax: Syntax) -> String {
    let end = if syntax == Syntax::C { ";" } else { "" };
    let call = |index, iterators: &[String]| format!("s{index}({}){end}", iterators.join(", "));
    let code = generate(statements, &set(context), &budget()).unwrap();
    code.print(syntax, &letter, &|dimension| format!("c{dimension}"), &call)
}

#[track_caller]
fn assert_fortran(statements: &[Statement], context: &str, expected: &[&str]) {
    assert_eq!(print(statements, context, Syntax::Fortran), expected.join("\n"));
}

/// The iterations of `do i = 1, n` that unrolling by `factor` loses without a remainder loop.
fn forgotten(factor: i64) -> Statement {
    let unrolled = set(&format!("k >= 0 and {factor}k < i <= {factor}k + {factor} <= n"));
    let lost = set("1 <= i <= n").subtract(&unrolled.project_out(&vars("k"), &budget()).unwrap(), &budget());
    Statement { domain: lost.unwrap(), ..statement("i", "true", "i") }
}

#[test]
fn forgotten_remainders() {
    assert_fortran(&[forgotten(2)], "n >= 0", &["if (mod(n, 2) == 1) s0(n)"]);
    assert_fortran(&[forgotten(2)], "true", &["if (n >= 1 .and. mod(n, 2) == 1) s0(n)"]);
    assert_fortran(&[forgotten(4)], "n >= 0", &["do c0 = 4*(n/4) + 1, n", "  s0(c0)", "end do"]);
    let unrolled = set("1 <= i < n and i mod 2 = 1 or 2 <= i <= n and i mod 2 = 0");
    let domain = set("1 <= i <= n").subtract(&unrolled, &budget()).unwrap();
    assert_fortran(&[Statement { domain, ..forgotten(2) }], "n >= 0", &["if (mod(n, 2) == 1) s0(n)"]);
}

#[test]
fn nests_need_no_guards() {
    assert_fortran(
        &[statement("ij", "1 <= i <= n and 1 <= j <= i", "j, i")],
        "true",
        &["do c0 = 1, n", "  do c1 = c0, n", "    s0(c1, c0)", "  end do", "end do"],
    );
    assert_fortran(
        &[statement("i", "1 <= i <= n", "32 floor((i - 1)/32) + 1, i")],
        "true",
        &["do c0 = 1, n, 32", "  do c1 = c0, min(c0 + 31, n)", "    s0(c1)", "  end do", "end do"],
    );
    assert_fortran(
        &[statement("ij", "1 <= i <= n and 1 <= j <= m", "i + j, i")],
        "true",
        &[
            "do c0 = 2, m + n",
            "  do c1 = max(1, c0 - m), min(c0 - 1, n)",
            "    s0(c1, c0 - c1)",
            "  end do",
            "end do",
        ],
    );
}

#[test]
fn strides_and_directions() {
    for (domain, schedule, head) in [
        ("1 <= i <= n", "-i", "do c0 = n, 1, -1"),
        ("1 <= i <= n", "n - i", "do c0 = n, 1, -1"),
        ("m <= i <= n and (i - m) mod 3 = 0", "i", "do c0 = m, n, 3"),
        ("1 <= i <= n and (n - i) mod 2 = 0", "-i", "do c0 = n, 1, -2"),
        ("m <= i <= n and i mod 2 = 0", "i", "do c0 = m + modulo(m, 2), n, 2"),
        ("0 <= 2i <= n", "i", "do c0 = 0, (n - modulo(n, 2))/2"),
    ] {
        assert_fortran(&[statement("i", domain, schedule)], "true", &[head, "  s0(c0)", "end do"]);
    }
}

#[test]
fn a_scaled_loop_divides_exactly() {
    let scaled = |schedule| [statement("i", "1 <= i <= n", schedule)];
    assert_fortran(&scaled("2i"), "true", &["do c0 = 2, 2*n, 2", "  s0(c0/2)", "end do"]);
    assert_fortran(&scaled("3i + 1"), "true", &["do c0 = 4, 3*n + 1, 3", "  s0((c0 - 1)/3)", "end do"]);
}

#[test]
fn overlapping_disjuncts_are_cut_into_few_loops() {
    assert_fortran(
        &[statement("i", "1 <= i <= n and m > 0 or -2 <= i <= 5", "i")],
        "true",
        &[
            "do c0 = -2, 5",
            "  s0(c0)",
            "end do",
            "if (m >= 1) then",
            "  do c0 = 6, n",
            "    s0(c0)",
            "  end do",
            "end if",
        ],
    );
}

#[test]
fn the_border_of_a_square() {
    let border =
        set("1 <= i <= n and 1 <= j <= n").subtract(&set("1 < i < n and 1 < j < n"), &budget()).unwrap();
    assert_fortran(
        &[Statement { domain: border, ..statement("ij", "true", "i, j") }],
        "n >= 3",
        &[
            "do c1 = 1, n",
            "  s0(1, c1)",
            "end do",
            "do c0 = 2, n - 1",
            "  s0(c0, 1)",
            "  s0(c0, n)",
            "end do",
            "do c1 = 1, n",
            "  s0(n, c1)",
            "end do",
        ],
    );
}

#[test]
fn fused_statements_in_c() {
    let statements =
        [statement("i", "0 <= i < n and m > 0", "i, 0"), statement("i", "0 < i < n and m > 0", "i, 1")];
    let expected = [
        "if (m >= 1)",
        "  for (int c0 = 0; c0 < n; c0++) {",
        "    s0(c0);",
        "    if (c0 >= 1)",
        "      s1(c0);",
        "  }",
    ];
    assert_eq!(print(&statements, "true", Syntax::C), expected.join("\n"));
}

#[test]
fn a_loop_needs_both_bounds() {
    let code = generate(&[statement("i", "i >= 0", "i")], &Set::universe(), &budget());
    assert_eq!(code.err(), Some(Unknown::Unbounded));
}

#[test]
fn expressions() {
    let of = |text| Piecewise::from(affine(text));
    let budget = &budget();
    let pieces = Piecewise::from_pieces(vec![(set("n >= 5"), affine("m")), (set("n < 5"), affine("1"))]);
    for (value, context, fortran, c) in [
        (of("floor((n - 1)/4)"), "n >= 1", "(n - 1)/4", "(n - 1) / 4"),
        (of("floor((n - 1)/4)"), "n >= 0", "(n + 3)/4 - 1", "(n + 3) / 4 - 1"),
        (of("floor(n/4)"), "n <= 0", "-(3 - n)/4", "-(3 - n) / 4"),
        (of("floor(n/4)"), "true", "(n - modulo(n, 4))/4", "floord(n, 4)"),
        (of("floor((n - m)/2)"), "m <= n", "(n - m)/2", "(n - m) / 2"),
        (of("2 (n mod 3)"), "n >= 0", "2*mod(n, 3)", "2 * (n % 3)"),
        (of("n - 1").trunc_div(2, budget).unwrap(), "true", "(n - 1)/2", "(n - 1) / 2"),
        (of("n").trunc_rem(4, budget).unwrap(), "true", "mod(n, 4)", "n % 4"),
        (of("m").min(&of("n"), budget).unwrap(), "true", "min(m, n)", "min(m, n)"),
        (of("m").min(&of("n"), budget).unwrap(), "n <= m", "n", "n"),
        (
            of("m").min(&of("n"), budget).unwrap().max(&of("1"), budget).unwrap(),
            "true",
            "max(1, min(m, n))",
            "max(1, min(m, n))",
        ),
        (pieces, "true", "merge(m, 1, n >= 5)", "(n >= 5 ? m : 1)"),
    ] {
        let text = |syntax| expression(&value, &set(context), syntax, &letter, budget).unwrap();
        assert_eq!([text(Syntax::Fortran), text(Syntax::C)], [fortran, c]);
    }
}

#[test]
fn conditions() {
    for (text, context, expected) in [
        ("5 - i >= 0", "true", "i <= 5"),
        ("1 <= i < n", "i >= 1", "i < n"),
        ("i < n or i > n", "true", "i /= n"),
        ("n mod 4 = 1", "true", "mod(n - 1, 4) == 0"),
        ("n mod 4 > 0", "true", "mod(n, 4) /= 0"),
        ("n mod 4 >= 2 and n >= 0", "true", "n >= 0 .and. mod(n, 4) >= 2"),
        ("i <= 0 or i >= 1 and j = n", "true", "i <= 0 .or. j == n"),
        ("m > 0 and i = 1 or m > 0 and j = 1", "true", "m >= 1 .and. (i == 1 .or. j == 1)"),
        ("n >= 0", "n >= 1", ".true."),
        ("n < 0", "n >= 1", ".false."),
    ] {
        assert_eq!(
            condition(&set(text), &set(context), Syntax::Fortran, &letter, &budget()).unwrap(),
            expected
        );
    }
}
