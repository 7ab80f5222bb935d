//! Generated code of a size at which a quadratic proof would not end, or would run out of its budget.

use fortdiff_results::Verdict;

use crate::support::{File, compare};

/// `source` gives the old version for 0 and the new one for 1.
fn verdict(source: impl Fn(usize) -> String) -> Verdict {
    let texts = [0, 1].map(source);
    let judge = move || compare(&[File { path: "a.F90".into(), texts }]).verdict;
    rayon::ThreadPoolBuilder::new().stack_size(fortdiff_parser::STACK_BYTES).build().unwrap().install(judge)
}

fn joined(count: usize, joint: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(joint)
}

fn kernel(body: &str) -> String {
    format!("subroutine s(a, x, n)\nreal a(*), x\n{body}\nend\n")
}

#[test]
fn long_chains_are_compared_to_their_first_operands() {
    for (operator, item) in [(" + &\n", "a"), (" * &\n", "a"), (" .or. &\n", "x > a")] {
        let target = if item == "a" { "real y\ncommon y" } else { "logical y\ncommon y" };
        let chain = |first: [usize; 2]| {
            let operands =
                joined(2000, operator, |at| format!("{item}({})", first.get(at - 1).unwrap_or(&at)));
            kernel(&format!("{target}\ny = {operands}"))
        };
        assert_eq!(verdict(|new| chain([[1, 2], [2, 1]][new])), Verdict::Equivalent);
        assert_eq!(verdict(|new| chain([[1, 2], [1, 3]][new])), Verdict::Changed);
    }
}

#[test]
fn many_renamed_locals_are_paired() {
    let source = |name: &str, last: usize| {
        let declarations = joined(2000, "\n", |at| format!("real {name}{at}"));
        let statements = joined(2000, "\n", |at| format!("{name}{at} = x*{at}\na({at}) = {name}{at}"));
        kernel(&format!("{declarations}\n{statements}\nx = {name}{last}"))
    };
    assert_eq!(verdict(|new| source(["u", "v"][new], 1)), Verdict::Equivalent);
    assert_eq!(verdict(|new| source(["u", "v"][new], 1 + new)), Verdict::Changed);
}

#[test]
fn many_unused_imports_may_go() {
    let source = |new: usize, used: &str| {
        let names = joined([3000, 1][new], ", &\n", |at| format!("v{at}"));
        format!("subroutine s(x)\nuse m, only: {names}\nx = {used}\nend\n")
    };
    assert_eq!(verdict(|new| source(new, "v1")), Verdict::Equivalent);
    assert_eq!(verdict(|new| source(new, "1.0_v3000")), Verdict::Changed);
}

#[test]
fn each_of_many_procedures_counts() {
    let source = |new: usize, broken: usize| {
        let procedure = |at| {
            let value = if new == 0 {
                "a*b"
            } else if at == broken {
                "b*b"
            } else {
                "b*a"
            };
            format!("subroutine p{at}(a, b)\na = {value}\nend subroutine")
        };
        format!("module m\ncontains\n{}\nend module\n", joined(1000, "\n", procedure))
    };
    assert_eq!(verdict(|new| source(new, 0)), Verdict::Equivalent);
    assert_eq!(verdict(|new| source(new, 999)), Verdict::Changed);
}

#[test]
fn a_late_cpp_branch_depends_on_all_earlier_conditions() {
    let source = |first: usize, value: &str| {
        let branches = joined(1000, "\n", |at| format!("#elif K == {at}\nreal y{at}"));
        kernel(&format!("#if K == -{first}\n{branches}\n#else\nreal(8) z\n#endif\nz = {value}\nx = z"))
    };
    assert_eq!(verdict(|new| source(1, ["a(1)*x", "x*a(1)"][new])), Verdict::Equivalent);
    assert_eq!(verdict(|new| source(1 + new, "x")), Verdict::Changed);
}

#[test]
fn a_window_deep_in_a_nest_is_proved() {
    let source = |body: &str| {
        let tests = joined(100, "\n", |at| format!("if (n > {at}) then"));
        kernel(&format!("{tests}\n{body}\n{}", "end if\n".repeat(100)))
    };
    assert_eq!(verdict(|new| source(["x = 1\na(1) = 2", "a(1) = 2\nx = 1"][new])), Verdict::Equivalent);
    assert_eq!(verdict(|new| source(["x = 1\na(1) = x", "a(1) = x\nx = 1"][new])), Verdict::Changed);
}
