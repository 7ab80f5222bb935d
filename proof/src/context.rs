//! What the loops and tests around a window say of the variables that nothing under them changes.
//!
//! Within `do i = 1, n` and `if (n > 2)`, a window need only be proved for `1 <= i <= n` and `n >= 3`.

use std::cell::OnceCell;

use fortdiff_poly::{Budget, Set};
use fortdiff_semantics::ir::{Action, Choice, Counter, Expr, Procedure, SideEffects, Statement, VarId};
use fortdiff_semantics::walk::{LoopBounds, Policy, Symbols, Values, WriteSet};
use fortdiff_tree::Constructs;

use crate::correspondence::Correspondence;
use crate::sides::{Both, Side};

const BUDGET: u64 = 50_000;
/// Only the innermost constructs are assumed, and only the last few of the tests that failed in each.
const MAX_CONSTRUCTS: usize = 16;
const MAX_EARLIER_TESTS: usize = 16;
/// The pairs of a written and a tested variable that are checked for overlap.
const MAX_PAIRS: usize = 1 << 16;

/// Two constructs with equal heads, around a window.
pub struct EnclosingConstruct<'a, 't> {
    statements: Both<&'a Statement<'t>>,
    /// Which of the bodies holds the window.
    pub arm: usize,
    is_invariant: OnceCell<bool>,
}

impl<'a, 't> EnclosingConstruct<'a, 't> {
    pub fn new(statements: Both<&'a Statement<'t>>) -> Self {
        Self { statements, arm: 0, is_invariant: OnceCell::new() }
    }

    /// Whether threads or a device run its body.
    pub fn is_parallel(&self) -> bool {
        match &self.statements.old.action {
            Action::Directive(directive) => !directive.is(Constructs::DATA_MOTION),
            Action::Loop(inner) => inner.concurrent.is_some(),
            _ => false,
        }
    }

    fn is_invariant(&self, procedures: Both<&Procedure>) -> bool {
        *self.is_invariant.get_or_init(|| {
            Side::BOTH.into_iter().all(|side| has_invariant_head(self.statements[side], procedures[side]))
        })
    }

    /// The affine conditions that hold in the arm.
    fn conditions(&self, values: &Values<'_, 't>, symbols: &mut Symbols<'t>, budget: &Budget) -> Vec<Set> {
        let mut conditions = Vec::new();
        match &self.statements.old.action {
            Action::Branch { choice: Choice::If, arms } => {
                for (at, arm) in
                    arms[..=self.arm].iter().enumerate().skip(self.arm.saturating_sub(MAX_EARLIER_TESTS))
                {
                    let Some(holds) =
                        arm.test.as_ref().and_then(|test| values.affine_condition(test, symbols))
                    else {
                        continue;
                    };
                    conditions.extend(if at == self.arm {
                        Some(holds)
                    } else {
                        holds.complement(budget).ok()
                    });
                }
            }
            Action::Loop(inner) => {
                conditions.extend(inner.counter.as_ref().and_then(|it| index_range(it, values, symbols)))
            }
            _ => {}
        }
        conditions
    }
}

/// Whether a construct's tests and bounds read only what nothing under it changes.
fn has_invariant_head(construct: &Statement, procedure: &Procedure) -> bool {
    let (mut read, mut side_effects) = (Vec::new(), SideEffects::empty());
    construct.each_expression(&mut |expr| {
        side_effects |= expr.all_side_effects();
        expr.walk(&mut |part| read.extend(part.reference().map(|it| it.variable)));
    });
    if procedure.has_labels || !side_effects.is_empty() {
        return false;
    }
    let mut writes = WriteSet::default();
    construct.bodies().flatten().for_each(|inner| inner.walk(&mut |it| writes.add(it)));
    let mut written: Vec<_> = writes.variables.iter().map(|it| it.0).collect();
    for variables in [&mut read, &mut written] {
        variables.sort_unstable();
        variables.dedup();
    }
    let may_change = |&id: &VarId| {
        writes.side_effects.contains(SideEffects::WRITES) && procedure.variables[id].is_reachable()
            || written.iter().any(|&target| procedure.may_overlap(target, id))
    };
    !writes.side_effects.contains(SideEffects::HIDDEN)
        && read.len() * written.len() <= MAX_PAIRS
        && !read.iter().any(may_change)
}

fn index_range<'t>(counter: &Counter<'t>, values: &Values<'_, 't>, symbols: &mut Symbols<'t>) -> Option<Set> {
    let is_fixed = |limit: &Expr| limit.ty.is_integer() && !limit.mentions(counter.variable());
    if counter.retests
        || !counter.index.ty.is_integer()
        || ![&counter.first, &counter.last, &counter.step].into_iter().all(is_fixed)
    {
        return None;
    }
    let index = values.value(&counter.index, symbols).as_affine()?.as_var()?;
    LoopBounds::of(counter, values, symbols)?.domain(index).ok()
}

/// One conjunction, so that it does not multiply the disjuncts of every domain.
pub fn context<'t>(
    enclosing: &[EnclosingConstruct<'_, 't>],
    correspondence: &Correspondence<'_, 't>,
    symbols: &mut Symbols<'t>,
) -> Set {
    let policy = Policy::Pessimistic { identities: correspondence.identities.old.clone() };
    let (values, budget) = (Values::new(correspondence.procedures.old, policy), &Budget::new(BUDGET));
    let mut context = Set::universe();
    for construct in &enclosing[enclosing.len().saturating_sub(MAX_CONSTRUCTS)..] {
        if !construct.is_invariant(correspondence.procedures) {
            continue;
        }
        for condition in construct.conditions(&values, symbols, budget) {
            if condition.disjunct_count() == 1 {
                context = context.intersect(&condition, budget).unwrap_or(context);
            }
        }
    }
    context
}
