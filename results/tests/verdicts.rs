//! The verdict that the trees alone give, before any proof.

use fortdiff_parser::{Options, parse};
use fortdiff_results::Verdict;

fn verdict(old: &str, new: &str) -> Verdict {
    let [old, new] = [old, new]
        .map(|body| parse(format!("subroutine s\n{body}\nend\n").into(), Options::default()).unwrap());
    Verdict::of_edited(old.tree.root(), new.tree.root())
}

#[test]
fn a_directive_on_a_loop_or_around_a_block_changes_directives_only() {
    let body = "do i = 1, n\na(i) = 0\nend do";
    for new in [
        format!("!$omp parallel do\n{body}"),
        format!("!$acc kernels\n{body}\n!$acc end kernels"),
        format!("#ifdef GPU\n!$acc loop\n#endif\n{body}"),
    ] {
        assert_eq!(verdict(body, &new), Verdict::Directives, "{new}");
    }
}

#[test]
fn a_statement_that_leaves_a_directive_changes_directives_only() {
    let old = "!$omp single\nx = 1\ny = 2\n!$omp end single";
    let new = "!$omp single\nx = 1\n!$omp end single\ny = 2";
    assert_eq!(verdict(old, new), Verdict::Directives);
}

#[test]
fn code_behind_the_openmp_sentinel_is_code() {
    assert_eq!(verdict("n = 1", "n = 1\n!$ n = 4"), Verdict::Changed);
}
