//! The symbolic walk, as the access trace and the proofs see it.

mod support;

use std::path::Path;

use fortdiff_poly::{Affine, Budget};
use fortdiff_results::Verdict;
use fortdiff_semantics::Program;
use fortdiff_semantics::effects::{self, Access, Role, Trace};
use fortdiff_semantics::index::{Index, Presence, Version, procedures};
use fortdiff_semantics::ir::Arena;
use fortdiff_semantics::walk::MAX_TESTS;

fn subroutine(body: &str) -> String {
    format!("subroutine s(a, n, l)\ninteger n, l, i, k, m\nreal a(n)\n{body}\nend\n")
}

/// Calls `check` with the writes to `a`.
fn with_writes(body: &str, check: impl FnOnce(&Trace, &[&Access])) {
    let (no_files, arena) = (Vec::new(), Arena::default());
    let mut index = Index::new(&no_files);
    let file = index.add(
        Default::default(),
        Presence::Both,
        support::parsed(Path::new("s.F90"), &subroutine(body)).into(),
    );
    let (program, file) = (Program::new(&index, Version::New, &arena), index.parsed(file));
    let procedure = program.procedure(file.at(procedures(file.node)[0]));
    let options = effects::Options { records: &|_| true, follows_calls: &|_| false };
    let trace = effects::trace(&program, &procedure, &options);
    let writes = trace.accesses.iter().filter(|it| it.is_write() && trace.name_of(it.variable) == "a");
    check(&trace, &writes.collect::<Vec<_>>());
}

fn subscript(access: &Access) -> Affine {
    access.subscripts[0].as_ref().unwrap().as_affine().unwrap().clone()
}

#[test]
fn an_arm_starts_from_the_values_before_the_branch_and_the_join_havocs_them() {
    let body = "k = 7\nm = 1\nif (l < 3) then\nm = 2\na(m) = 0\nelse\na(m) = 0\nend if\na(m) = 0\na(k) = 0";
    with_writes(body, |trace, writes| {
        let subscripts: Vec<_> = writes.iter().map(|it| subscript(it).as_constant()).collect();
        assert_eq!(subscripts, [Some(2), Some(1), None, Some(7)]);
        let budget = &Budget::new(10_000);
        let [first, second] = [0, 1].map(|at| trace.domain(writes[at].frame, budget).unwrap());
        assert!(first.complement(budget).unwrap().is_equal(&second, budget).unwrap());
    });
}

#[test]
fn a_loop_head_havocs_what_nested_constructs_write() {
    let body = "k = 7\nm = 1\ndo i = 1, n\na(m) = 0\na(k) = 0\na(i) = 0\nif (l > i) m = 2\nend do\na(i) = 0";
    with_writes(body, |trace, writes| {
        let symbol = |at: usize| subscript(writes[at]).as_var().unwrap();
        assert_eq!(trace.symbols.level(symbol(0)), 1);
        assert_eq!(subscript(writes[1]).as_constant(), Some(7));
        assert_eq!(trace.symbols.role(symbol(2)), Role::Iterator);
        assert_eq!(trace.symbols.role(symbol(3)), Role::Opaque);
    });
}

#[test]
fn only_a_jump_out_of_a_loop_makes_its_domain_inexact() {
    let literals = |jump: &str| {
        let body = format!(
            "outer: do k = 1, n\na(k) = 0\ndo i = 1, n\nif (a(i) > 0) {jump}\nm = i\nend do\nm = 0\nend do outer"
        );
        let mut count = 0;
        with_writes(&body, |trace, writes| count = trace.literals(writes[0].frame).count());
        count
    };
    assert_eq!(["exit", "cycle outer", "exit outer", "return"].map(literals), [0, 0, 1, 1]);
}

#[test]
fn the_guards_of_a_long_chain_are_bounded() {
    let arms: String = (1..500).map(|k| format!("#elif K == {k}\na({k}) = 0\n")).collect();
    with_writes(&format!("#if K == 0\n{arms}#endif"), |trace, writes| {
        assert_eq!(writes.len(), 499);
        assert_eq!(trace.frames.iter().map(|it| it.literals.len()).max(), Some(MAX_TESTS + 1));
    });
}

#[test]
fn a_proof_still_compares_the_tests_past_the_limit() {
    let arms: String = (1..=MAX_TESTS).map(|k| format!("else if (i < {k}) then\na(i) = {k}\n")).collect();
    let version = |control: &str, last_test: &str| {
        let chain = format!("if (i < 0) then\na(i) = 0\n{arms}else if ({last_test}) then\na(i) = -1\nend if");
        subroutine(&format!("do i = {control}\n{chain}\nend do"))
    };
    let verdict = |test| {
        let texts = [version("1, n", "i < 99"), version("n, 1, -1", test)];
        support::compare(&[support::File { path: "s.F90".into(), texts }]).verdict
    };
    assert_eq!(verdict("i < 99"), Verdict::Equivalent);
    assert_eq!(verdict("i < 98"), Verdict::Changed);
}
