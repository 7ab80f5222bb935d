//! Named loop transformations, their inverses, and changes that only look like them.

use crate::changes::{check, check_in};
use crate::support::{Folder, column, compare};

/// Fortran with `{` after a loop's control and `}` for its end.
fn loops(text: &str) -> String {
    text.replace(" { ", "\n").replace(" }", "\nend do").replace("; ", "\n")
}

/// The sentences on a change, and the kinds for the change back.
#[track_caller]
fn both_ways(old: &str, new: &str, expected: &[&str], back: &[&str]) {
    check(&loops(old), &loops(new), expected);
    let unit = |body| format!("subroutine s(x)\n{}\nend\n", loops(body));
    assert_eq!(column(&compare("f90", &unit(new), &unit(old))["changes"], "kind"), back);
}

#[track_caller]
fn names_no_loop_change(old: &str, new: &str) {
    for (old, new) in [(old, new), (new, old)] {
        let unit = |body| format!("subroutine s(x)\n{}\nend\n", loops(body));
        let kinds = column(&compare("f90", &unit(old), &unit(new))["changes"], "kind");
        let is_plain = |kind: &String| ["rename", "move", "wrap", "unwrap", "guard"].contains(&kind.as_str());
        assert!(kinds.iter().all(is_plain), "{kinds:?}");
    }
}

const COPY: &str = "do i = 1, n { a(i) = 2*b(i) }";
const NEST: &str = "do j = 1, m { do i = 1, n { a(i,j) = b(i,j-1); c(i,j) = 2*a(i,j) } }";

#[test]
fn interchange() {
    let swapped = "do i = 1, n { do j = 1, m { a(i,j) = b(i,j-1); c(i,j) = 2*a(i,j) } }";
    let expected = ["loop-interchange: loop order `j`, `i` is now `i`, `j`"];
    both_ways(NEST, swapped, &expected, &["loop-interchange"]);
}

#[test]
fn the_moves_that_an_interchange_implies_go_unsaid() {
    let old = "do k = 1, n { do p = 1, m { if (on(p)) a(k,p) = b(k,p) } }";
    let new = "do p = 1, m { if (on(p)) then; do k = 1, n { a(k,p) = b(k,p) }; end if }";
    both_ways(old, new, &["loop-interchange: loop order `k`, `p` is now `p`, `k`"], &["loop-interchange"]);
}

#[test]
fn exchanged_index_names_and_transposed_arrays_are_no_interchange() {
    names_no_loop_change(NEST, "do i = 1, m { do j = 1, n { a(j,i) = b(j,i-1); c(j,i) = 2*a(j,i) } }");
    names_no_loop_change(NEST, "do j = 1, m { do i = 1, n { a(j,i) = b(j-1,i); c(j,i) = 2*a(j,i) } }");
    let concurrent = |header| format!("do concurrent ({header}) {{ a(i,j) = b(i,j) }}");
    names_no_loop_change(&concurrent("j=1:m, i=1:n"), &concurrent("i=1:n, j=1:m"));
}

#[test]
fn fission_and_fusion() {
    let split = "do j = 1, m { do i = 1, n { a(i,j) = b(i,j-1) } }; do j = 1, m { do i = 1, n { c(i,j) = 2*a(i,j) } }";
    both_ways(
        NEST,
        split,
        &["loop-fission: the `j`, `i` nest split in 2, at lines 2 and 7"],
        &["loop-fusion"],
    );
    let inner = "do j = 1, m { do i = 1, n { a(i,j) = b(i,j-1) }; do k = 1, n { c(k,j) = 2*a(k,j) } }";
    both_ways(inner, NEST, &["loop-fusion: 2 `i` loops fused, from lines 3 and 6"], &["loop-fission"]);
}

#[test]
fn a_moved_statement_or_an_unswitched_loop_is_no_fusion() {
    names_no_loop_change(
        "do i = 1, n { a(i) = 2*b(i); c(i) = d(i) + 1 }; do i = 1, n { e(i) = f(i) - 3 }",
        "do i = 1, n { a(i) = 2*b(i) }; do i = 1, n { c(i) = d(i) + 1; e(i) = f(i) - 3 }",
    );
    names_no_loop_change(
        "do i = 1, n { if (p) then; a(i) = 2*b(i); else; c(i) = d(i) + 1; end if }",
        "if (p) then; do i = 1, n { a(i) = 2*b(i) }; else; do i = 1, n { c(i) = d(i) + 1 }; end if",
    );
}

#[test]
fn tiling() {
    let tiled = "do jj = 1, m, 4 { do ii = 1, n, nb { last = min(ii + nb - 1, n); \
                 do j = jj, min(jj + 3, m) { do i = ii, last { a(i,j) = b(i,j-1); c(i,j) = 2*a(i,j) } } } }";
    let expected = ["loop-tiling: the `j` loop tiled by `4`; the `i` loop tiled by `nb`"];
    both_ways(NEST, tiled, &expected, &["loop-tiling"]);
    let numbered = "do t = 0, nt { lo = t*nb + 1; do i = lo, min(lo + nb - 1, n) { a(i) = 2*b(i) } }";
    both_ways(COPY, numbered, &["loop-tiling: the `i` loop tiled"], &["loop-tiling"]);
}

#[test]
fn unrolling() {
    let unrolled = "do i = 1, n - 1, 2 { a(i) = 2*b(i); a(i+1) = 2*b(i+1) }";
    both_ways(COPY, unrolled, &["loop-unrolling: the `i` loop unrolled by 2"], &["loop-unrolling"]);
    let whole = format!("{unrolled}; do i = n - mod(n, 2) + 1, n {{ a(i) = 2*b(i) }}");
    let expected = ["loop-unrolling: the `i` loop unrolled by 2, with a remainder loop"];
    both_ways(COPY, &whole, &expected, &["loop-unrolling"]);
    let expected = ["loop-unrolling: the `i` loop written out as 2 copies of its body"];
    both_ways(
        "do i = 1, 2 { a(i) = 2*b(i) }",
        "a(1) = 2*b(1); a(2) = 2*b(2)",
        &expected,
        &["loop-unrolling"],
    );
    let expected = ["loop-unrolling: `a(:)` written out as 2 assignments"];
    both_ways("a(:) = 2*b(:)", "a(1) = 2*b(1); a(2) = 2*b(2)", &expected, &["array-syntax"]);
}

#[test]
fn peeling() {
    let peeled = "a(1) = 2*b(1); do i = 2, n { a(i) = 2*b(i) }";
    both_ways(
        COPY,
        peeled,
        &["loop-peeling: the first iteration peeled off the `i` loop"],
        &["loop-peeling"],
    );
    let elsewhere = "a(m) = 2*b(m); do i = 2, n { a(i) = 2*b(i) }";
    both_ways(COPY, elsewhere, &["loop-bounds: `i` starts at `2`, not `1`"], &["loop-bounds"]);
}

#[test]
fn reversal_and_skewing() {
    let expected = ["loop-reversal: the `i` loop now runs downward"];
    both_ways(COPY, "do i = n, 1, -1 { a(i) = 2*b(i) }", &expected, &["loop-reversal"]);
    let skewed = "do j = 1, m { do i = 1 + j, n + j { a(i-j,j) = b(i-j,j-1); c(i-j,j) = 2*a(i-j,j) } }";
    both_ways(NEST, skewed, &["loop-skewing: the `i` loop skewed by `j`"], &["loop-skewing"]);
}

#[test]
fn other_changes_of_a_header_are_bounds() {
    for (new, expected) in [
        ("do i = 1, n - 1 { a(i) = 2*b(i) }", "`i` ends at `n - 1`, not `n`"),
        ("do i = 1, n, 2 { a(i) = 2*b(i) }", "`i` steps by `2`, not 1"),
        ("do i = 0, n - 1 { a(i+1) = 2*b(i+1) }", "`i` shifted by -1, and its subscripts with it"),
    ] {
        both_ways(COPY, new, &[&format!("loop-bounds: {expected}")], &["loop-bounds"]);
    }
    let triangle = NEST.replace("i = 1, n", "i = j, n");
    both_ways(NEST, &triangle, &["loop-bounds: `i` starts at `j`, not `1`"], &["loop-bounds"]);
    names_no_loop_change(COPY, "do i = 1, (n + 1) - 1, 1 { a(i) = 2*b(i) }");
}

#[test]
fn array_syntax() {
    let expected = ["array-syntax: 1 statement now in array syntax, not in a loop over `i`"];
    both_ways(COPY, "a(1:n) = 2*b(1:n)", &expected, &["array-syntax"]);
    both_ways(COPY, "a = 2*b", &expected, &["array-syntax"]);
    both_ways("do i = 1, n { s = s + a(i)*b(i) }", "s = s + sum(a*b)", &expected, &["array-syntax"]);
    names_no_loop_change(
        "do i = 1, n { t(i) = 2*x + y; a(i) = t(i) }",
        "t = 2*x + y; do i = 1, n { a(i) = t }",
    );
}

#[test]
fn a_scalar_that_becomes_an_array_was_no_array_syntax() {
    let (old, new) = ("real :: t\nt = 2*x + y", loops("real :: t(n); do i = 1, n { t(i) = 2*x + y }"));
    let unit = |body| format!("subroutine s\n{body}\nend\n");
    let kinds = column(&compare("f90", &unit(old), &unit(&new))["changes"], "kind");
    assert_eq!(kinds, ["declaration", "wrap"]);
}

#[test]
fn do_concurrent() {
    let concurrent = "do concurrent (j = 1:m, i = 1:n) { a(i,j) = b(i,j-1); c(i,j) = 2*a(i,j) }";
    let expected = ["do-concurrent: the `j`, `i` loops are now DO CONCURRENT"];
    both_ways(NEST, concurrent, &expected, &["do-concurrent"]);
}

#[test]
fn jumps_that_become_blocks() {
    let old = "if (k > 0) goto 10\nx = 1\ngoto 20\n10 x = 2\n20 continue\ny = x";
    check(
        old,
        "if (k > 0) then\nx = 2\nelse\nx = 1\nend if\ny = x",
        &["restructure: 2 jumps replaced by IF"],
    );
    let old = "10 if (k >= n) goto 20\nk = 2*k + 1\ngoto 10\n20 continue";
    check(old, "do while (k < n)\nk = 2*k + 1\nend do", &["restructure: 2 jumps replaced by DO WHILE"]);
    let leaving = |jump| format!("do i = 1, n\nif (a(i) > 0) {jump}\nend do");
    let old = leaving("goto 10") + "\n10 continue";
    check(&old, &leaving("exit"), &["restructure: 1 jump replaced by EXIT"]);
    check("if (k > 0) goto 10\nx = 2*y\n10 y = x", "x = 2*y\ny = x", &[]);
}

#[test]
fn c_has_the_same_transformations() {
    let check = |old: &str, new: &str, expected: &[&str]| {
        let function = |body| format!("void f(void) {{\n{body}\n}}\n");
        check_in("c", &function(old), &function(new), expected);
    };
    let (i, j, copy) =
        ("for (int i = 0; i < n; i++)", "for (int j = 0; j < m; ++j)", "a[i][j] = 2 * b[i][j];");
    let nest = format!("{i} {j} {copy}");
    for (inner, expected) in [
        ("for (int j = m - 1; j >= 0; j--)", "loop-reversal: the `j` loop now runs downward"),
        ("for (int j = 0; j <= m; ++j)", "loop-bounds: `j` runs while `j <= m`, not `j < m`"),
        (
            "for (int t = 0; t < m; t += 8) for (int j = t; j < MIN(t + 8, m); ++j)",
            "loop-tiling: the `j` loop tiled by `8`",
        ),
    ] {
        check(&nest, &format!("{i} {inner} {copy}"), &[expected]);
    }
    check(&nest, &format!("{i} for (int j = 0; m - 1 >= j; j = j + 1) {copy}"), &[]);
    check(&nest, &format!("{j} {i} {copy}"), &["loop-interchange: loop order `i`, `j` is now `j`, `i`"]);
    let (apart, fused) =
        (format!("{i} a[i] = x;\n{i} b[i] = a[i];"), format!("{i} {{ a[i] = x; b[i] = a[i]; }}"));
    check(&apart, &fused, &["loop-fusion: 2 `i` loops fused, from lines 2 and 3"]);
    let jumping = "again: k = 2 * k + 1; if (k < n) goto again;";
    check(jumping, "do { k = 2 * k + 1; } while (k < n);", &["restructure: 1 jump replaced by `while`"]);
}

#[test]
fn anonymized_sentences_give_away_no_name_or_factor() {
    let unit = |body| format!("subroutine s\n{}\nend\n", loops(body));
    let (old, new) = (unit(COPY), unit("do i = 1, n, 2 { a(i) = 2*b(i); a(i+1) = 2*b(i+1) }"));
    let report = Folder::with(&[("a.f90", &old), ("b.f90", &new)]).run("a.f90 b.f90 --anonymize").json();
    assert_eq!(column(&report["files"][0]["changes"], "summary"), ["the `_` loop unrolled by _"]);
}
