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

#[test]
fn parentheses_in_a_real_sum_get_a_named_change() {
    let old = kernel("x = (a(1) + a(2)) + (b(1) + b(2))");
    let dropped = compare("f90", &old, &kernel("x = a(1) + a(2) + (b(1) + b(2))"));
    assert_eq!(dropped["verdict"], "equivalent");
    assert!(column(&dropped["changes"], "summary")[0].contains("unless the compiler regroups"));
    let regrouped = compare("f90", &old, &kernel("x = (a(1) + a(2)) + b(1) + b(2)"));
    assert_eq!(regrouped["verdict"], "rounding");
    assert_eq!(column(&regrouped["changes"], "kind"), ["contraction"]);
}

#[test]
fn a_procedure_is_not_equivalent_if_a_constant_that_it_reads_changed() {
    let module = |value: u8, product: &str| {
        let procedure = |name: &str, factor: &str| {
            format!("subroutine {name}(x)\nx = {}\nend subroutine\n", product.replace('#', factor))
        };
        let constants = format!("real, parameter :: base = {value}, scaled = 2*base, other = 5");
        format!(
            "module m\n{constants}\ncontains\n{}{}end module\n",
            procedure("s", "scaled"),
            procedure("t", "other")
        )
    };
    let file = compare("f90", &module(1, "#*x"), &module(2, "x*#"));
    assert_eq!(column(&file["units"], "verdict"), ["changed", "changed", "equivalent"]);
    assert_eq!(file["units"][1]["obstacle"], "the definition of `base` changed");
}

#[test]
fn a_new_path_is_a_change_where_the_compiler_sees_one() {
    let verdict = |files: &[(&str, &str)], flags: &str| {
        Folder::with(files).run(&format!("old new --format json{flags}")).json()["verdict"].take()
    };
    let (plain, chosen) = ("program p\nx = 1\nend\n", "program p\n#ifdef A\nx = 1\n#endif\nend\n");
    assert_eq!(verdict(&[("old/a.f90", plain), ("new/a.F90", plain)], ""), "identical");
    for flags in ["", " --no-analysis"] {
        assert_eq!(verdict(&[("old/a.f90", chosen), ("new/a.F90", chosen)], flags), "changed");
    }
    let user = "program p\ninclude 'n.inc'\nprint *, n\nend\n";
    for (other, expected) in [("parameter (n = 1)\n", "identical"), ("parameter (n = 2)\n", "changed")] {
        let mut files = vec![("old/a/p.f90", user), ("new/b/p.f90", user)];
        files.extend(["old/a/n.inc", "new/a/n.inc"].map(|path| (path, "parameter (n = 1)\n")));
        files.extend(["old/b/n.inc", "new/b/n.inc"].map(|path| (path, other)));
        assert_eq!(verdict(&files, ""), expected);
    }
}

#[test]
fn a_header_is_not_cosmetic_if_an_includer_makes_a_string_of_it() {
    for (user, expected) in [("int n = V;", "cosmetic"), ("char *s = SPELLED(V);", "changed")] {
        let user = format!("#include \"v.h\"\n#define TEXT(v) #v\n#define SPELLED(v) TEXT(v)\n{user}\n");
        let header = |sum: &str| format!("#define V {sum}\nint f(void);\n");
        let (old, new) = (header("1 + 2"), header("1+2"));
        let folder =
            Folder::with(&[("old/v.h", &old), ("new/v.h", &new), ("old/a.c", &user), ("new/a.c", &user)]);
        assert_eq!(folder.run("old new --format json").json()["verdict"], expected);
    }
}

#[test]
fn a_line_that_newly_passes_column_132_gets_a_note() {
    let indented = |columns: usize, comment: &str| kernel(&format!("{:columns$}x = 1{comment}", ""));
    let report =
        |new: &str| Folder::with(&[("a.f90", &indented(0, "")), ("b.f90", new)]).run("a.f90 b.f90").out;
    assert!(report(&indented(128, "")).contains("now passes column 132"));
    assert!(!report(&indented(127, " ! a comment may")).contains("132"));
}

#[test]
fn the_last_line_counts_differing_sources_that_are_ignored() {
    let mut files = vec![("old/build/a.f90", "x = 1\nend\n"), ("new/build/a.f90", "x = 2\nend\n")];
    files.extend([("old/build/a.log", "1"), ("new/build/a.log", "2")]);
    files.extend(["old/build/b.f90", "new/build/b.f90"].map(|path| (path, "end\n")));
    files.extend(["old/.gitignore", "new/.gitignore"].map(|path| (path, "build\n")));
    let report = Folder::with(&files).run("old new").out;
    assert_eq!(report, "no file differs · 1 differing source file ignored; see --no-ignore\n");
}
