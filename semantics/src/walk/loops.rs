//! Loop bounds and iteration domains.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};

use super::numbering::{OPERATION_BUDGET, as_constant, constant};
use super::{Client, Role, State, Symbols, Values, skip};
use crate::ir::{Counter, Expr, Loop, Statement};

/// The values from `first` to `last`, by a constant step that is not zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopBounds {
    pub first: Piecewise,
    pub last: Piecewise,
    pub step: i64,
}

impl LoopBounds {
    /// `None` if the step is not a constant.
    pub fn of<'t>(counter: &Counter<'t>, values: &Values<'_, 't>, symbols: &mut Symbols<'t>) -> Option<Self> {
        let step = as_constant(&values.value(&counter.step, symbols))?;
        if step == 0 || step == i64::MIN {
            return None;
        }
        Some(Self {
            first: values.value(&counter.first, symbols),
            last: values.value(&counter.last, symbols),
            step,
        })
    }

    /// The points at which `iterator` has one of the values.
    pub fn domain(&self, iterator: Var) -> Result<Set> {
        progression(iterator, &self.first, &self.last, self.step)
    }

    /// The number of iterations, if that is affine. It may be negative where there are none.
    pub fn trip_count(&self, budget: &Budget) -> Option<Piecewise> {
        let distance = self.last.minus(&self.first, budget).ok()?.times(self.step.signum()).ok()?;
        Some(distance.as_affine()?.floor_div(self.step.abs()).ok()?.offset(1).ok()?.into())
    }

    /// The value of the index after a loop that runs to its end.
    pub fn exit_value(&self, budget: &Budget) -> Result<Piecewise> {
        let distance = self.last.minus(&self.first, budget)?.plus(&constant(self.step), budget)?;
        let trips = distance.trunc_div(self.step, budget)?.max(&constant(0), budget)?;
        self.first.plus(&trips.times(self.step)?, budget)
    }
}

/// The points at which `index` lies between `first` and `last`, a multiple of `step` from `first`.
pub fn progression(index: Var, first: &Piecewise, last: &Piecewise, step: i64) -> Result<Set> {
    let (index, budget) = (Piecewise::from(Affine::var(index)), Budget::new(OPERATION_BUDGET));
    let (low, high) = if step > 0 { (first, last) } else { (last, first) };
    let mut set = low.le_set(&index, &budget)?.intersect(&index.le_set(high, &budget)?, &budget)?;
    if step.abs() > 1 {
        let remainder = index.minus(first, &budget)?.floor_rem(step.abs(), &budget)?;
        set = set.intersect(&remainder.eq_set(&constant(0), &budget)?, &budget)?;
    }
    // A bound with `min` or `max` is a conjunction, once its pieces are joined.
    if set.disjunct_count() > 1 { set.coalesce(&budget).or(Ok(set)) } else { Ok(set) }
}

/// A loop, as seen from before its first iteration.
pub struct LoopEntry<'s, 't> {
    pub statement: &'s Statement<'t>,
    pub inner: &'s Loop<'t>,
    /// `None` unless the policy trusts them to describe the iterations.
    pub bounds: Option<LoopBounds>,
}

pub struct LoopDomain {
    /// The value of the index. A loop that has none gets a count of its iterations.
    pub iterator: Var,
    /// `None` if the bounds are not known, or are too complex.
    pub constraint: Option<Set>,
}

impl<'s, 't> LoopEntry<'s, 't> {
    pub(super) fn new(statement: &'s Statement<'t>, inner: &'s Loop<'t>, state: State<'_, '_, 't>) -> Self {
        let State { constructs, values, symbols } = state;
        let Some(counter) = &inner.counter else { return Self { statement, inner, bounds: None } };
        let Counter { index, first, last, step, retests } = counter;
        let bounds = if values.is_pessimistic() {
            let construct = &constructs[statement];
            let has_jump = construct.is_jump_target() || construct.is_crossed_by_jump();
            let is_integral = [index, first, last, step].iter().all(|it| it.ty.is_integer());
            if has_jump || *retests || !is_integral {
                None
            } else {
                let is_exact = |bound: &Piecewise, symbols: &Symbols| values.are_exact(bound.vars(), symbols);
                LoopBounds::of(counter, values, symbols)
                    .filter(|it| is_exact(&it.first, symbols) && is_exact(&it.last, symbols))
            }
        } else {
            let is_invariant = |expr: &Expr| constructs[statement].is_invariant(expr);
            if *retests && !(is_invariant(last) && is_invariant(step)) {
                None
            } else {
                LoopBounds::of(counter, values, symbols)
            }
        };
        Self { statement, inner, bounds }
    }

    /// Calls `body` once, with the values that hold at the start of any iteration.
    pub fn iterate<'a, C: Client<'s, 'a, 't>, T>(
        &self,
        client: &mut C,
        body: impl FnOnce(&mut C, LoopDomain) -> T,
    ) -> T
    where
        't: 'a,
    {
        client.state().values.depth += 1;
        skip(client, self.statement);
        let State { values, symbols, .. } = client.state();
        let outer_indices = values.indices.len();
        let iterator = match &self.inner.counter {
            Some(counter) => {
                let iterator = values.fresh(Role::Iterator, counter.index.node, symbols);
                values.set(counter.variable(), Affine::var(iterator).into());
                values.indices.push(counter.variable());
                iterator
            }
            None => symbols.synthetic(Role::Iterator, values.depth, "pass"),
        };
        values.iterators.push(iterator);
        let constraint = self.bounds.as_ref().and_then(|bounds| bounds.domain(iterator).ok());

        let output = body(client, LoopDomain { iterator, constraint });

        let values = client.state().values;
        values.iterators.pop();
        values.indices.truncate(outer_indices);
        values.depth -= 1;
        skip(client, self.statement);
        output
    }
}

impl Values<'_, '_> {
    /// Whether these are all parameters or iterators of the loops around, so that a set over them is exact.
    pub fn are_exact(&self, vars: impl IntoIterator<Item = Var>, symbols: &Symbols) -> bool {
        vars.into_iter().all(|var| symbols.role(var) == Role::Initial || self.iterators.contains(&var))
    }
}
