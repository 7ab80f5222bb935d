//! Chooses the tests to assume, so that what is left of two versions of a procedure is alike.
//!
//! A branch that only one version has is decided there. One that both have, with other statements in it, is cut off
//! in both. Either holds for each time that the test's own line is reached, so nothing need be known of its variables.

use std::cell::OnceCell;

use fortdiff_diff::sequence::{align, gaps};
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Heading, Kind, Node};
use rustc_hash::FxHashSet;

use super::conditions::{Cause, connective, extra_operands, negated};
use super::edits::{Edit, Plan};
use super::headings;
use crate::sides::{Both, Side};

/// In statements that are looked at, for each node of the two versions and beyond.
const BUDGET_PER_NODE: usize = 4;
const BUDGET: usize = 10_000;
/// A reader makes nothing of a longer list.
const MAX_CONDITIONS: usize = 64;

/// What becomes of the statements that only set variables which the other version lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Feeding {
    /// The prover is to show that they are dead.
    Stays,
    IsGuarded,
}

/// The values of a procedure's nodes. They are gathered on first use, since most changes are ruled out before.
pub(super) struct Words<'t> {
    procedure: Node<'t>,
    all: OnceCell<FxHashSet<&'t [u8]>>,
}

impl<'t> Words<'t> {
    pub fn of(procedure: Node<'t>) -> Self {
        Self { procedure, all: OnceCell::new() }
    }

    pub fn contains(&self, word: &[u8]) -> bool {
        self.all.get_or_init(|| self.procedure.subtree().map(Node::value).collect()).contains(word)
    }
}

type Lists<'t> = Both<Vec<Node<'t>>>;

struct Planner<'w, 't> {
    units: Both<Unit<'t>>,
    words: &'w Both<Words<'t>>,
    feeding: Feeding,
    plan: Plan<'t>,
    budget: usize,
}

/// `None` if no conditions explain the change.
pub(super) fn plan<'t>(units: Both<Unit<'t>>, words: &Both<Words<'t>>, feeding: Feeding) -> Option<Plan<'t>> {
    let budget = BUDGET + BUDGET_PER_NODE * (units.old.node.size() + units.new.node.size()) as usize;
    let mut planner = Planner { units, words, feeding, plan: Plan::default(), budget };
    // What is left over outside any branch may still be a refactoring, but seldom is.
    planner.lists(units.map(|it| statements(it.node)))?;
    let mut plan = planner.plan;
    headings::drop_unused_names(&mut plan, units, words);
    let is_vacuous = || plan.causes.iter().any(|it| plan.causes.iter().any(|other| it.is_opposite_of(other)));
    ((1..=MAX_CONDITIONS).contains(&plan.causes.len()) && !is_vacuous()).then_some(plan)
}

/// Those directly under a node that may do something. The prover compares the declarations.
fn statements(parent: Node<'_>) -> Vec<Node<'_>> {
    let is_inert =
        |it: &Node| it.kind().is_unit() || it.kind().is_specification() && it.kind() != Kind::CDeclaration;
    parent.body().filter(|it| !is_inert(it)).collect()
}

fn deep_statements(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.subtree().filter(|it| it.kind().is_statement())
}

fn test_of(arm: Node<'_>) -> Option<Node<'_>> {
    arm.head().next().filter(|_| arm.kind() == Kind::Then)
}

fn is_otherwise(arm: Node) -> bool {
    matches!(arm.kind(), Kind::Else | Kind::CppElse | Kind::Default)
}

/// Whether a statement has no effect on a run that does not reach it, and cannot be entered other than at its start.
fn is_removable(statement: Node) -> bool {
    let is_own_label = |label: Node| {
        let is_outside = |it: &Node| !statement.contains(it.id());
        let unit = statement.units().next().unwrap_or(statement);
        !unit
            .subtree()
            .filter(is_outside)
            .any(|it| it.kind() == Kind::LabelRef && it.value() == label.value())
    };
    let is_in_own_switch =
        |case: Node| case.ancestors().any(|it| it.kind() == Kind::CSwitch && statement.contains(it.id()));
    statement.subtree().all(|node| match node.kind() {
        Kind::Label => is_own_label(node),
        Kind::Format => {
            node.children().next().is_some_and(|it| it.kind() == Kind::LabelRef && is_own_label(it))
        }
        Kind::CCase | Kind::CDefault => is_in_own_switch(node),
        Kind::PinnedLabel | Kind::CLabel | Kind::Entry | Kind::Data | Kind::Namelist => false,
        Kind::Unclosed
        | Kind::End
        | Kind::DirectiveEnd
        | Kind::Overflow
        | Kind::InlineCpp
        | Kind::CStatement => false,
        kind => !kind.hides_text(),
    })
}

impl<'t> Planner<'_, 't> {
    fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(1 + work)?;
        Some(())
    }

    /// `None` if a difference is left.
    fn lists(&mut self, lists: Lists<'t>) -> Option<()> {
        self.spend(lists.old.len() + lists.new.len())?;
        let hashes = lists.each_ref().map(|it| it.iter().map(|it| it.hash()).collect::<Vec<_>>());
        let equal = align(&hashes.old, &hashes.new);
        for ((olds, news), _) in gaps(&equal, 0..lists.old.len(), 0..lists.new.len()) {
            self.gap(Both { old: &lists.old[olds], new: &lists.new[news] })?;
        }
        Some(())
    }

    /// Takes statements of which none is in both versions, and pairs the constructs among them.
    fn gap(&mut self, gap: Both<&[Node<'t>]>) -> Option<()> {
        let mut start = Both { old: 0, new: 0 };
        for (at, &new) in gap.new.iter().enumerate().filter(|it| it.1.body().next().is_some()) {
            self.spend(gap.old.len() - start.old)?;
            let Some(skipped) = gap.old[start.old..].iter().position(|&old| corresponds(Both { old, new }))
            else {
                continue;
            };
            let end = Both { old: start.old + skipped, new: at };
            self.unpaired(Both::from_fn(|side| gap[side][start[side]..end[side]].to_vec()))?;
            self.construct(Both { old: gap.old[end.old], new })?;
            start = end.map(|it| it + 1);
        }
        self.unpaired(Both::from_fn(|side| gap[side][start[side]..].to_vec()))
    }

    /// Decides the branches that only one version has, and aligns the statements again.
    fn unpaired(&mut self, mut lists: Lists<'t>) -> Option<()> {
        for side in [Side::New, Side::Old] {
            let is_open = |it: &Node| self.is_choice(side, *it) && !self.is_feeding(side, *it);
            if !lists[side].iter().any(is_open) {
                continue;
            }
            let others: FxHashSet<u64> =
                lists[side.other()].iter().flat_map(|&it| deep_statements(it)).map(Node::head_hash).collect();
            self.spend(others.len())?;
            let (own, mut decided) = (std::mem::take(&mut lists[side]), Vec::new());
            for (at, &statement) in own.iter().enumerate() {
                if !self.is_choice(side, statement) || self.is_feeding(side, statement) {
                    decided.push(statement);
                    continue;
                }
                let kept = self.decide(side, statement, &others, &own[at + 1..])?;
                decided.extend(&kept);
                if kept.last().is_some_and(|it| is_return(*it))
                    && !kept.iter().any(|it| others.contains(&it.head_hash()))
                {
                    decided.pop();
                    own[at + 1..]
                        .iter()
                        .try_for_each(|&rest| is_removable(rest).then(|| self.plan.remove(side, rest)))?;
                    break;
                }
            }
            lists[side] = decided;
            return self.lists(lists);
        }
        Side::BOTH
            .into_iter()
            .all(|side| lists[side].iter().all(|&it| self.is_feeding(side, it)))
            .then_some(())
    }

    fn is_choice(&self, side: Side, statement: Node) -> bool {
        match statement.kind() {
            Kind::If => statement.head().next().is_none(),
            // Without cpp, gfortran compiles every branch.
            Kind::CppConditional => {
                self.units[side].document.is_preprocessed
                    && statement.children().all(|it| matches!(it.kind(), Kind::CppBranch | Kind::CppElse))
            }
            _ => false,
        }
    }

    /// Whether a statement only sets locals that the other version lacks.
    fn is_feeding(&self, side: Side, statement: Node) -> bool {
        let is_novel =
            |name: Node| name.kind() == Kind::Name && !self.words[side.other()].contains(name.value());
        let sets_novel = |it: Node| it.subtree().find(|it| it.kind() == Kind::Name).is_some_and(is_novel);
        let names_novel_dummy = || {
            let dummies: Vec<_> = Heading::of(self.units[side].node)
                .dummies()
                .filter(|&it| is_novel(it))
                .map(Node::value)
                .collect();
            statement.subtree().any(|it| it.kind() == Kind::Name && dummies.contains(&it.value()))
        };
        let is_harmless = |it: Node| match it.kind() {
            Kind::Assignment => {
                sets_novel(it)
                    && !it.children().take(1).flat_map(Node::subtree).any(|it| it.kind() == Kind::Member)
            }
            Kind::CDeclaration => sets_novel(it),
            Kind::CExpression => it.child(Kind::CAssignment).is_some_and(sets_novel),
            kind => matches!(kind, Kind::If | Kind::Then | Kind::Else | Kind::Do),
        };
        let is_declaration =
            statement.kind() == Kind::CDeclaration && statement.child(Kind::CInitialized).is_none();
        is_declaration
            || self.feeding == Feeding::Stays
                && deep_statements(statement).all(is_harmless)
                && !names_novel_dummy()
    }

    /// Assumes the arm that has most of the `others`, or none, and gives the statements that are left of the choice.
    fn decide(
        &mut self,
        side: Side,
        choice: Node<'t>,
        others: &FxHashSet<u64>,
        rest: &[Node<'t>],
    ) -> Option<Vec<Node<'t>>> {
        self.spend(choice.size() as usize)?;
        let arms: Vec<Node> = choice.body().collect();
        let has_unguarded_rest =
            rest.iter().any(|&it| !self.is_feeding(side, it) && !self.is_choice(side, it));
        let merit = |arm: Node| {
            let all = || deep_statements(arm).skip(1).filter(|&it| !is_return(it));
            let known: FxHashSet<u64> = all().map(Node::head_hash).filter(|it| others.contains(it)).collect();
            let unknown =
                all().filter(|&it| !others.contains(&it.head_hash()) && !self.is_feeding(side, it)).count();
            // An early RETURN that the new code stands behind.
            let hides_rest =
                others.is_empty() && has_unguarded_rest && arm.body().last().is_some_and(is_return);
            (known.len(), std::cmp::Reverse(unknown), hides_rest)
        };
        let none = arms
            .last()
            .is_some_and(|&it| !is_otherwise(it))
            .then_some(((0, std::cmp::Reverse(0), false), arms.len()));
        let (_, taken) = arms.iter().enumerate().map(|(at, &arm)| (merit(arm), at)).chain(none).max()?;
        for (at, &arm) in arms.iter().enumerate() {
            if at != taken && !is_removable(arm) {
                return None;
            }
            if at <= taken && !is_otherwise(arm) {
                self.assume(side, arm, at == taken);
                self.plan.skipped_tests.extend(test_of(arm).map(|test| (side, test)));
            }
        }
        let body: Vec<Node> = arms.get(taken).into_iter().flat_map(|it| it.body()).collect();
        let has_scope = choice.kind() == Kind::If
            && body.iter().any(|it| matches!(it.kind(), Kind::CDeclaration | Kind::CTypedef));
        self.plan.edit(side, choice, if has_scope { Edit::Enclose(body) } else { Edit::Splice(body) });
        Some(arms.get(taken).map(|&it| statements(it)).unwrap_or_default())
    }

    /// Notes that the test of an IF or of cpp is taken to have a value.
    fn assume(&mut self, side: Side, arm: Node, value: bool) {
        match test_of(arm) {
            Some(test) => self.assume_test(side, test, value),
            None => self.plan.causes.push(Cause::of_cpp_branch(side, self.units[side], arm, !value)),
        }
    }

    fn assume_test(&mut self, side: Side, test: Node, value: bool) {
        let is_novel = |it: Node| !self.words[side.other()].contains(it.value());
        self.plan.causes.extend(Cause::of_test(side, self.units[side], test, !value, &is_novel));
    }

    fn construct(&mut self, pair: Both<Node<'t>>) -> Option<()> {
        let is_chain = Side::BOTH.into_iter().all(|side| {
            self.is_choice(side, pair[side]) || matches!(pair[side].kind(), Kind::If | Kind::SelectCase)
        });
        if is_chain {
            self.arms(pair.map(|it| it.body().collect()))
        } else {
            self.lists(pair.map(statements))
        }
    }

    fn arms(&mut self, arms: Lists<'t>) -> Option<()> {
        self.spend(arms.old.len() * arms.new.len())?;
        let start = self.plan.checkpoint();
        let (mut next, mut previous) = (Both { old: 0, new: 0 }, None);
        for (at, &new) in arms.new.iter().enumerate() {
            let Some(skipped) =
                arms.old[next.old..].iter().position(|&old| arms_correspond(Both { old, new }))
            else {
                continue;
            };
            let end = Both { old: next.old + skipped, new: at };
            for side in Side::BOTH {
                arms[side][next[side]..end[side]]
                    .iter()
                    .try_for_each(|&arm| self.lone_arm(side, arm, previous))?;
            }
            let pair = Both { old: arms.old[end.old], new };
            self.paired_arm(pair, previous)?;
            (next, previous) = (end.map(|it| it + 1), Some(pair));
        }
        for side in Side::BOTH {
            arms[side][next[side]..].iter().try_for_each(|&arm| self.lone_arm(side, arm, previous))?;
        }
        // If it differs either way, a branch around it may say more.
        let own = &self.plan.causes[start.causes..];
        (own.len() <= MAX_CONDITIONS
            && !own.iter().any(|it| own.iter().any(|other| it.is_opposite_of(other))))
        .then_some(())
    }

    /// Notes that an arm is not taken. `previous` is the last one before it that both versions have.
    fn exclude(&mut self, side: Side, arm: Node<'t>, previous: Option<Both<Node<'t>>>) -> Option<()> {
        match arm.kind() {
            Kind::Then | Kind::CppBranch => self.assume(side, arm, false),
            Kind::Else | Kind::CppElse => self.assume(side, previous?[side], true),
            Kind::Case => self.plan.causes.extend(Cause::of_case(side, self.units[side], arm)?),
            _ => return None,
        }
        Some(())
    }

    fn lone_arm(&mut self, side: Side, arm: Node<'t>, previous: Option<Both<Node<'t>>>) -> Option<()> {
        let start = self.plan.checkpoint();
        let alone = Both::from_fn(|it| if it == side { statements(arm) } else { Vec::new() });
        if is_otherwise(arm) && self.lists(alone).is_some() {
            return Some(());
        }
        self.plan.go_back(start);
        self.exclude(side, arm, previous).filter(|()| is_removable(arm))?;
        self.plan.skipped_tests.extend(test_of(arm).map(|test| (side, test)));
        self.plan.remove(side, arm);
        Some(())
    }

    fn paired_arm(&mut self, arms: Both<Node<'t>>, previous: Option<Both<Node<'t>>>) -> Option<()> {
        if let Both { old: Some(old), new: Some(new) } = arms.map(test_of) {
            self.narrow_tests(Both { old, new });
        }
        let start = self.plan.checkpoint();
        let is_explained = self.lists(arms.map(statements)).is_some();
        let inner = self.plan.checkpoint();
        if is_explained && self.plan.causes[start.causes..].iter().all(|it| it.is_flag) {
            return Some(());
        }
        let is_excluded =
            arms.all(|&it| is_removable(it)) && self.exclude(Side::New, arms.new, previous).is_some();
        let own = self.plan.causes.split_off(inner.causes);
        if is_explained && !(is_excluded && own.iter().all(|it| it.is_flag)) {
            return Some(());
        }
        self.plan.go_back(start);
        self.plan.causes.extend(own);
        Side::BOTH.into_iter().for_each(|side| self.plan.edit(side, arms[side], Edit::Stop));
        is_excluded.then_some(())
    }

    /// Takes out the operands that only one version of a test has.
    fn narrow_tests(&mut self, tests: Both<Node<'t>>) {
        if tests.old.hash() == tests.new.hash() {
            return;
        }
        let Some(extra) = extra_operands(tests) else { return };
        for side in Side::BOTH {
            for &(operand, value) in &extra[side] {
                self.assume_test(side, operand, value);
                self.plan.skipped_tests.push((side, operand));
            }
            self.prune(side, tests[side], &extra[side]);
        }
    }

    /// Says whether anything is left of a test. Parentheses around logic go too, as the tree has no need of them.
    fn prune(&mut self, side: Side, node: Node<'t>, extra: &[(Node<'t>, bool)]) -> bool {
        if extra.iter().any(|it| it.0.id() == node.id()) {
            return false;
        }
        if node.kind() != Kind::Parentheses && connective(node).is_none() && negated(node).is_none() {
            return true;
        }
        let kept: Vec<Node> = node.children().filter(|&it| self.prune(side, it, extra)).collect();
        let is_left = !kept.is_empty();
        if node.kind() == Kind::Parentheses || kept.len() < node.children().count() {
            self.plan.edit(side, node, Edit::Splice(kept));
        }
        is_left
    }
}

fn is_return(statement: Node) -> bool {
    matches!(statement.kind(), Kind::Return | Kind::CReturn) && statement.is_leaf()
}

fn corresponds(pair: Both<Node>) -> bool {
    let shares_test = || {
        let mut tests = pair.new.body().filter(|&it| !is_otherwise(it));
        tests.any(|new| pair.old.body().any(|old| arms_correspond(Both { old, new })))
    };
    pair.old.head_hash() == pair.new.head_hash()
        && (!matches!(pair.new.kind(), Kind::If | Kind::CppConditional) || shares_test())
}

fn arms_correspond(arms: Both<Node>) -> bool {
    arms.old.head_hash() == arms.new.head_hash()
        || matches!(arms.map(test_of), Both { old: Some(old), new: Some(new) } if extra_operands(Both { old, new }).is_some())
}
