//! Applying a script to the old tree gives the new one, and scripts are what a reviewer expects.

use std::path::Path;

use fortdiff_diff::{Diff, Op, Patch};
use fortdiff_parser::{Options, Suffix, parse};
use fortdiff_tree::Tree;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn tree(source: &str) -> Tree {
    parse(source.into(), Options { suffix: Suffix::of(Path::new("a.F90")), ..Options::default() })
        .unwrap()
        .tree
}

fn expression() -> impl Strategy<Value = String> {
    select(vec!["a", "b", "i", "1", "2", "a(i)", "b(i + 1)"]).prop_map(str::to_owned).prop_recursive(
        3,
        8,
        2,
        |inner| {
            let forms = select(vec!["@ + #", "@ * #", "(@ - #)", "f(@, #)"]);
            (forms, inner.clone(), inner)
                .prop_map(|(form, left, right)| form.replace('@', &left).replace('#', &right))
        },
    )
}

fn statements() -> impl Strategy<Value = String> {
    let simple = select(vec![
        "a = @",
        "b(i) = @",
        "call g(a, @)",
        "if (@ > 0) go to 10",
        "go to 20",
        "10 continue",
        "20 a = @",
        "!$omp barrier",
    ]);
    let simple = (simple, expression()).prop_map(|(form, value)| format!("{}\n", form.replace('@', &value)));
    simple.prop_recursive(4, 40, 5, |inner| {
        let forms = select(vec![
            "%",
            "do i = 1, @\n%end do\n",
            "do j = 1, n\ndo i = 1, n\n%end do\nend do\n",
            "if (@ > 1) then\n%else\na = 0\nend if\n",
            "#ifdef A\n%#endif\n",
            "!$omp parallel private(a, i)\n%!$omp end parallel\n",
            "!OCL UNROLL(4)\n!$omp do\ndo j = 1, @\n%end do\n",
        ]);
        (forms, expression(), prop::collection::vec(inner, 1..5))
            .prop_map(|(form, value, body)| form.replace('@', &value).replace('%', &body.concat()))
    })
}

fn program() -> impl Strategy<Value = String> {
    let unit = (select(vec!["p", "q", "r"]), statements())
        .prop_map(|(name, body)| format!("subroutine {name}(a, b)\n{body}end\n"));
    prop::collection::vec(unit, 1..4).prop_map(|units| units.concat())
}

/// Deletes, copies, moves and alters lines, with no care for whether the result is valid.
fn edited(source: &str, edits: &[(u8, Index, Index)]) -> String {
    let mut lines: Vec<String> = source.lines().map(|line| format!("{line}\n")).collect();
    for (choice, from, to) in edits {
        let (from, to) = (from.index(lines.len()), to.index(lines.len()));
        match choice {
            0 if lines.len() > 1 => drop(lines.remove(from)),
            1 => lines.insert(to, lines[from].clone()),
            2 => lines.swap(from, to),
            3 => lines[from.min(to)..=from.max(to)].rotate_left(1),
            _ => lines[from] = lines[from].replacen(['a', '1', 'i'], "k", 1),
        }
    }
    lines.concat()
}

fn check_both_ways(old: &Tree, new: &Tree) -> Result<(), TestCaseError> {
    let diff = Diff::new(old.root(), new.root());
    prop_assert_eq!(diff.listed().next().is_none(), old == new, "a change must be listed");
    let patch = Patch::new(&diff, old, new);
    prop_assert!(patch.apply(old).is_ok_and(|patched| patched == *new));
    prop_assert!(patch.reversed().apply(new).is_ok_and(|restored| restored == *old));
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_script_turns_a_program_into_its_edited_version(source in program(), edits in prop::collection::vec((0..5u8, any::<Index>(), any::<Index>()), 0..6)) {
        check_both_ways(&tree(&source), &tree(&edited(&source, &edits)))?;
    }

    #[test]
    fn a_script_turns_any_program_into_any_other(old in program(), new in program()) {
        check_both_ways(&tree(&old), &tree(&new))?;
    }
}

fn compare(old: &str, new: &str) -> Vec<Op> {
    let unit = |body| tree(&format!("subroutine s\n{body}\nend\n"));
    let (old, new) = (unit(old), unit(new));
    Diff::new(old.root(), new.root()).listed().map(|edit| edit.op).collect()
}

#[test]
fn a_directive_on_a_loop_or_around_a_block_is_one_insertion() {
    let body = "do i = 1, n\na(i) = 0\nend do";
    for new in [
        format!("!$omp parallel do\n{body}"),
        format!("!$acc kernels\n{body}\n!$acc end kernels"),
        format!("#ifdef GPU\n!$acc loop\n#endif\n{body}"),
    ] {
        assert_eq!(compare(body, &new), [Op::Insert], "{new}");
    }
}

#[test]
fn a_new_label_does_not_disturb_the_later_ones() {
    let tail = "if (x > 0) go to 20\nx = 1\n20 return";
    assert_eq!(compare(tail, &format!("10 y = y / 2\nif (y > 1) go to 10\n{tail}")), [Op::Insert; 3]);
}

#[test]
fn a_jump_to_another_label_is_an_update() {
    let source = |first, second| format!("if (a) go to {first}\nif (b) go to {second}\n10 x = 1\n20 y = 2");
    assert_eq!(compare(&source(10, 20), &source(20, 10)), [Op::Update; 2]);
}

#[test]
fn an_interchange_swaps_the_controls_and_leaves_the_body() {
    let nest = |outer, inner| format!("do {outer}\ndo {inner}\na(i, j) = b(i, j) + 1\nend do\nend do");
    assert_eq!(compare(&nest("j = 1, m", "i = 1, n"), &nest("i = 1, n", "j = 1, m")), [Op::Move; 2]);
}

#[test]
fn statements_that_come_to_equal_their_neighbours_are_still_updates() {
    let arms = |first, second| format!("if (c) then\nk = j {first} 1\nelse\nk = j {second} 1\nend if");
    assert_eq!(compare(&arms('+', '-'), &arms('-', '+')), [Op::Update; 2]);
}

#[test]
fn a_term_added_inside_a_chain_leaves_the_later_terms_alone() {
    let test = |extra| format!("if (d .and. (f(k) == 1 .or. {extra} f(k) == 3 .or. f(k) == 4)) return");
    assert_eq!(compare(&test(""), &test("f(k) == 2 .or.")), [Op::Insert, Op::Move]);
}

#[test]
fn a_patch_for_another_tree_is_refused() {
    let (old, new) = (tree("x = 1\n"), tree("x = 2\n"));
    let patch = Patch::new(&Diff::new(old.root(), new.root()), &old, &new);
    assert!(patch.apply(&tree("x = 3\n")).is_err());
}

#[test]
fn an_operand_of_a_long_chain_knows_its_statement_and_unit() {
    let tree = tree(&format!("subroutine s\ny = 0\nif (y > 0) x = a{}\nend\n", " + a".repeat(200)));
    let operands: Vec<_> = tree.root().subtree().filter(|node| node.value() == b"a").collect();
    assert_eq!(operands.len(), 201);
    for operand in operands {
        assert_eq!(operand.statement().kind(), fortdiff_tree::Kind::Assignment);
        assert_eq!(operand.units().map(|unit| unit.unit_name()).collect::<Vec<_>>(), [b"s"]);
    }
}
