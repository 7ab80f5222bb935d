//! A dependence problem, and the dependence that solves it.

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_tree::Node;

use super::CONSTRUCT_BUDGET;
use crate::effects::{Access, Frame, FrameId, Role, Trace, primed, unprimed};

/// Which pairs of instances a problem asks about.
#[derive(PartialEq, Eq, Hash)]
pub struct Relation {
    /// The two instances agree on all loops down to this depth.
    pub shared_depth: usize,
    /// They differ in at least one of these iterators.
    pub distinct: Vec<Var>,
    /// All that holds between their iterators, including that they differ.
    pub order: Set,
}

impl Relation {
    /// The second instance is in a later iteration of a loop, at most `max_distance` iterations later.
    pub fn carried_by(trace: &Trace, frame: FrameId, max_distance: Option<i64>) -> Option<Rc<Self>> {
        let (own, budget) = (&trace.frames[frame], &Budget::new(CONSTRUCT_BUDGET));
        let iterator = own.iterator?;
        let step = own.bounds.as_ref().map_or(1, |bounds| bounds.step);
        let distance =
            Affine::var(primed(iterator)).minus(&Affine::var(iterator)).ok()?.times(step.signum()).ok()?;
        let mut order = Set::lt(&Affine::constant(0), &distance).ok()?;
        if let Some(iterations) = max_distance {
            let limit = Affine::constant(iterations.checked_mul(step.abs())?);
            order = order.intersect(&Set::le(&distance, &limit).ok()?, budget).ok()?;
        }
        // What a directive around the loop asserts is taken as true.
        for (_, assertion) in trace.lineage(frame).flat_map(|id| &trace.frames[id].assertions) {
            order = order.intersect(assertion, budget).ok()?;
        }
        Some(Rc::new(Self { shared_depth: own.depth - 1, distinct: vec![iterator], order }))
    }
}

/// The pairs of instances that differ in one of these iterators.
pub fn differing(iterators: &[Var]) -> Result<Set> {
    let first: Vec<Affine> = iterators.iter().map(|&var| Affine::var(var)).collect();
    let second: Vec<Affine> = iterators.iter().map(|&var| Affine::var(primed(var))).collect();
    Ok(Set::lex_less(&first, &second)?.union(&Set::lex_less(&second, &first)?))
}

/// Whether an instance of `first` and one of `second` touch the same element.
#[derive(Clone)]
pub struct Problem<'c, 'a, 't> {
    pub trace: &'c Trace<'a, 't>,
    pub first: &'c Access<'a, 't>,
    pub second: &'c Access<'a, 't>,
    pub relation: Rc<Relation>,
}

#[derive(Clone)]
pub struct Dependence<'c, 'a, 't> {
    pub problem: Problem<'c, 'a, 't>,
    /// The pairs of instances that touch one element; `None` where they were too costly to compute.
    pub pairs: Option<Set>,
    /// A condition on data that must let both accesses happen.
    pub condition: Option<Node<'t>>,
}

impl<'c, 'a, 't> Problem<'c, 'a, 't> {
    /// One problem for each order of two accesses.
    pub fn both_orders(
        trace: &'c Trace<'a, 't>,
        write: &'c Access<'a, 't>,
        other: &'c Access<'a, 't>,
        relation: &Rc<Relation>,
    ) -> impl Iterator<Item = Self> {
        let orders = if std::ptr::eq(write, other) { 1 } else { 2 };
        let problem = move |(first, second)| Self { trace, first, second, relation: relation.clone() };
        [(write, other), (other, write)].into_iter().take(orders).map(problem)
    }

    /// The access that writes; the first if both do.
    pub fn write(&self) -> &'c Access<'a, 't> {
        if self.first.is_write() { self.first } else { self.second }
    }

    /// Whether the second access comes before the first in the text.
    pub fn is_lexically_backward(&self) -> bool {
        self.trace.position(self.first) > self.trace.position(self.second)
    }

    /// The loops around both accesses, the outermost first.
    pub fn common_loops(&self) -> Vec<FrameId> {
        let mut loops = self.trace.loops(self.first.frame);
        loops.retain(|&outer| self.trace.lineage(self.second.frame).any(|id| id == outer));
        loops
    }

    /// Whether a symbol may have different values in the two instances.
    pub fn varies(&self, var: Var) -> bool {
        self.trace.symbols.level(var) > self.relation.shared_depth
    }

    pub(super) fn is_certain(&self) -> bool {
        self.first.is_certain && self.second.is_certain
    }

    pub(super) fn is_size(&self, var: Var) -> bool {
        !matches!(self.trace.symbols.role(var), Role::Iterator | Role::Element)
    }

    /// The substitution that turns an expression of the second access into one of its instance.
    pub(super) fn prime(&self, var: Var) -> Option<Affine> {
        self.varies(var).then(|| Affine::var(primed(var)))
    }

    /// The subscripts of each dimension in which both accesses have one.
    pub(super) fn subscripts(&self) -> impl Iterator<Item = (&'c Piecewise, &'c Piecewise)> {
        let pairs = self.first.subscripts.iter().zip(&self.second.subscripts);
        pairs.filter_map(|(first, second)| first.as_ref().zip(second.as_ref()))
    }

    pub(super) fn frames_around(&self, access: &Access) -> impl Iterator<Item = &'c Frame<'a, 't>> {
        let trace = self.trace;
        trace.lineage(access.frame).map(move |id| &trace.frames[id])
    }

    /// The frames around the first access, then those around the second.
    pub(super) fn frames(&self) -> impl Iterator<Item = &'c Frame<'a, 't>> {
        self.frames_around(self.first).chain(self.frames_around(self.second))
    }

    /// Whether a symbol has one value in both instances once the symbols in `equated` have: `idx(k)` if `k` has.
    pub(super) fn can_equate(&self, var: Var, equated: &mut Vec<Var>) -> bool {
        if !self.varies(var) || equated.contains(&var) {
            return true;
        }
        equated.push(var);
        let Some(definition) = self.trace.symbols.definition(var) else {
            let own = self.frames_around(self.first).find(|it| it.iterator == Some(var) && it.is_loop());
            let Some(own) = own.filter(|_| !self.relation.distinct.contains(&var)) else { return false };
            // Bounds that come from a table, as those of a row's blocks do, may give ranges that never meet.
            let limits = own.bounds.iter().flat_map(|it| it.first.vars());
            return limits.filter(|&it| self.is_size(it)).all(|it| self.can_equate(it, &mut equated.clone()));
        };
        definition.write_level <= self.relation.shared_depth
            && definition.operands.iter().all(|&operand| self.can_equate(operand, equated))
    }

    /// The first test on data that one of the accesses is under.
    pub(super) fn condition(&self) -> Option<Node<'t>> {
        let is_data = |var: Var| self.varies(unprimed(var)) && self.is_size(var);
        let tests_data = |frame: &&Frame| {
            frame.literals.iter().any(|&(symbol, _)| is_data(symbol))
                || frame.iterator.is_none() && frame.constraint.vars().into_iter().any(is_data)
        };
        for access in [self.first, self.second] {
            if let Some(guard) = self.frames_around(access).find(tests_data) {
                return Some(guard.statement.unwrap_or(access.statement).node);
            }
            if access.is_conditional && access.via.is_some() {
                return Some(access.statement.node);
            }
        }
        None
    }
}
