//! Named changes.

use crate::support::{column, compare, read};

#[test]
fn the_worked_examples_have_their_edits_and_changes() {
    let document: serde_json::Value = toml::from_str(&read("tests/data/edits.toml")).unwrap();
    for (name, case) in document["case"].as_object().unwrap() {
        let base = case["base"].as_str().unwrap();
        let version = |side: &str| {
            document["base"][base].as_str().unwrap().replace("...\n", case[side].as_str().unwrap())
        };
        let report =
            compare(if base.ends_with("_c") { "c" } else { "f90" }, &version("old"), &version("new"));
        let mut ops = column(&report["edits"], "op");
        ops.sort();
        assert!(
            case.get("ops").is_none_or(|expected| *expected == serde_json::json!(ops)),
            "{name}: {ops:?}"
        );
        let kinds = column(&report["changes"], "kind");
        let expected = case.get("changes").and_then(|changes| changes.as_array()).into_iter().flatten();
        assert!(
            expected.into_iter().all(|kind| kinds.iter().any(|found| kind == found)),
            "{name}: {kinds:?}"
        );
    }
}

#[track_caller]
pub fn check_in(suffix: &str, old: &str, new: &str, expected: &[&str]) {
    let changes = compare(suffix, old, new)["changes"].take();
    let sentences = column(&changes, "kind").into_iter().zip(column(&changes, "summary"));
    assert_eq!(sentences.map(|(kind, summary)| format!("{kind}: {summary}")).collect::<Vec<_>>(), expected);
}

#[track_caller]
pub fn check(old: &str, new: &str, expected: &[&str]) {
    let unit = |body| format!("subroutine s(x)\n{body}\nend\n");
    check_in("F90", &unit(old), &unit(new), expected);
}

#[test]
fn a_rename_is_said_once() {
    let body = |name| format!("real :: {name}\n{name} = x\nif ({name} > 0) x = {name}");
    check(&body("t"), &body("Total"), &["rename: `t` renamed to `Total` (3 uses)"]);
}

#[test]
fn a_name_that_is_still_there_or_became_two_was_not_renamed() {
    check("x = a + a + a", "x = b + b + a", &[]);
    check("x = a + a\ny = a * a", "x = b + b\ny = c * c", &[]);
}

#[test]
fn a_signature_names_the_calls_that_were_left_behind() {
    let source = |dummies, first| {
        format!("subroutine p({dummies})\nend\nsubroutine q\ncall p({first})\ncall p(2)\nend\n")
    };
    let expected = ["signature: argument `dt` added; 1 call in this file updated, 1 not: new.f90:5"];
    check_in("f90", &source("x", "1"), &source("x, dt", "1, 0.5"), &expected);
}

#[test]
fn a_signature_covers_type_rank_and_intent() {
    let expected = [
        "signature: `x`: `real` to `real(8)`, rank 1 to 2, shape `(:)` to `(:,:)`, `intent(in)` to `intent(inout)`",
    ];
    check("real, intent(in) :: x(:)", "real(8), intent(inout), dimension(:,:) :: x", &expected);
}

#[test]
fn regrouped_declarations_say_only_what_is_new() {
    let expected = ["declaration: `c` declared", "declaration: `n`: value `2` to `3`"];
    check(
        "real :: a, b\ninteger, parameter :: n = 2",
        "real :: a\nreal :: b, c\ninteger, parameter :: n = 3",
        &expected,
    );
    check("use m, only: a", "use m, only: a, b", &["declaration: now uses `b` from `m`"]);
}

#[test]
fn a_guard_says_when_the_statements_run_now() {
    let body = |test| format!("if (x < 0) then\nx = 0\nelse if ({test}) then\nx = 1\ny = 2\nend if");
    let expected =
        ["guard: 2 statements now run when `x < 0` is false and `x >= 1`; before, the test was `x > 1`"];
    check(&body("x > 1"), &body("x >= 1"), &expected);
}

#[test]
fn wraps_and_unwraps() {
    let (bare, guarded) = ("x = x + 1\ncall f(x)", "if (x > 0) then\nx = x + 1\ncall f(x)\nend if");
    check(bare, guarded, &["wrap: 2 statements now run only when `x > 0`"]);
    check(guarded, bare, &["unwrap: 2 statements now run always, not only when `x > 0`"]);
    check(
        bare,
        &format!("#ifndef LEAN\n{bare}\n#endif"),
        &["wrap: 2 statements are now compiled only when `!defined(LEAN)`"],
    );
}

#[test]
fn a_move_says_which_loop_it_left() {
    let (old, new) =
        ("do i = 1, n\nt = sqrt(x + 1)\na(i) = t\nend do", "t = sqrt(x + 1)\ndo i = 1, n\na(i) = t\nend do");
    check(old, new, &["move: `t = sqrt(x + 1)` moved from line 3; no longer in `do i = 1, n`"]);
}

#[test]
fn a_procedure_is_extracted_and_inlined() {
    let work = "a = b * c + d\ncall exchange(a, n)\nx = sum(a) / n\n";
    let inline = format!("subroutine s\ny = 0\n{work}end\n");
    let split = format!("subroutine s\ny = 0\ncall mean\nend\nsubroutine mean\n{work}end\n");
    check_in("f90", &inline, &split, &["extract: 3 statements of `s` extracted into `mean`"]);
    check_in("f90", &split, &inline, &["inline: `mean` inlined into `s` (3 statements)"]);
}

#[test]
fn an_expression_is_extracted_into_a_variable() {
    check("x = f(a + b, 1)", "t = a + b\nx = f(t, 1)", &["extract: `a + b` extracted into `t`"]);
}

#[test]
fn directives_are_named_precisely() {
    let body = |clauses| format!("{clauses}\ndo i = 1, n\nend do");
    let old = body("!$omp parallel do shared(t, s) schedule(static)");
    let expected =
        ["directive: `t` moved from shared to private; `u` added to private; `schedule(static)` removed"];
    check(&old, &body("!$omp parallel do shared(s) private(t, u)"), &expected);
    check(&body(""), &body("!OCL XFILL"), &["directive: `!OCL XFILL` added to the `i` loop"]);
}

#[test]
fn c_has_the_same_changes() {
    let old = "static int f(int a) { if (a > 0) return a; return 0; }";
    let expected = [
        "signature: argument `b` added",
        "guard: 1 statement now runs when `a > b`; before, the test was `a > 0`",
    ];
    check_in("c", old, "static int f(int a, int b) { if (a > b) { return a; } return 0; }", &expected);
}

#[test]
fn c_behind_annotation_and_loop_macros_has_small_edits() {
    let source = |step| {
        format!(
            "__isl_give isl_set *f(__isl_take isl_set *s) {{ FOREACH(x, s) {{ n += {step}; }} return s; }}"
        )
    };
    let report = compare("c", &source(1), &source(2));
    assert_eq!(
        (column(&report["edits"], "op"), &report["new_unparsed"]),
        (vec!["update".to_owned()], &serde_json::json!([]))
    );
}
