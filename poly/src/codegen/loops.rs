//! The bounds and the stride of one loop that covers several shadows.

use std::cmp::Reverse;

use super::arithmetic::affine;
use super::shadow::Shadow;
use super::syntax::{Expr, Extremum};
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::integer::gcd;
use crate::{Affine, Budget, Result, Set, Var};

pub struct LoopHead {
    pub first: Expr,
    pub last: Expr,
    pub step: i64,
    /// The time as a function of the loop's variable.
    pub time: Affine,
    /// What holds inside the loop.
    pub guarantee: Conjunction,
}

/// One end of a loop. The time is within all of `shared`, and within all of one list of `separate`.
struct End {
    /// 1 for lower bounds and -1 for upper bounds.
    sign: i64,
    shared: Vec<Affine>,
    separate: Vec<Vec<Affine>>,
}

struct Builder<'a> {
    time: Affine,
    /// If the loop runs down, its variable is this minus the time.
    reversal: Option<Affine>,
    context: &'a Set,
    budget: &'a Budget,
}

pub fn loop_head(
    var: Var,
    shadows: &[&Shadow],
    reversal: Option<Affine>,
    context: &Set,
    budget: &Budget,
) -> Result<LoopHead> {
    let time = reversal.as_ref().map_or_else(|| Ok(var.into()), |start| start.minus(&var.into()))?;
    let mut stride = 0;
    for shadow in shadows {
        let distance = shadow.offset.minus(&shadows[0].offset)?;
        stride = [shadow.stride, distance.content(), distance.constant_term()].into_iter().fold(stride, gcd);
    }
    let stride = stride.max(1);
    let mut guarantee =
        Conjunction::from_iter([Constraint::divisible(&time.minus(&shadows[0].offset)?, stride)?]);

    let builder = Builder { time, reversal, context, budget };
    let mut first = builder.end(shadows, 1, &guarantee)?;
    guarantee = guarantee.intersect(&builder.within(&first.shared, 1)?);
    let mut last = builder.end(shadows, -1, &guarantee)?;
    let upper = builder.within(&last.shared, -1)?;
    // A bound that matters only where the loop is empty anyway can go.
    builder.prune(&mut first.shared, 1, &upper)?;
    builder.prune(&mut last.shared, -1, &builder.within(&first.shared, 1)?)?;
    Ok(LoopHead {
        first: builder.expression(&first)?,
        last: builder.expression(&last)?,
        step: if builder.reversal.is_some() { -stride } else { stride },
        guarantee: guarantee.intersect(&upper),
        time: builder.time,
    })
}

impl Builder<'_> {
    fn bound(&self, bound: &Affine, sign: i64) -> Result<Constraint> {
        Constraint::non_negative(self.time.combine(sign, bound, -sign)?)
    }

    fn within(&self, bounds: &[Affine], sign: i64) -> Result<Conjunction> {
        bounds.iter().map(|bound| self.bound(bound, sign)).collect()
    }

    fn follows(&self, known: &Conjunction, bounds: &[Affine], sign: i64) -> Result<bool> {
        self.budget.charge(known.len() + bounds.len())?;
        self.context.restricted(known).is_subset(&Set::of([self.within(bounds, sign)?]), self.budget)
    }

    /// Drops the bounds that follow from the others and from `known`, the most involved first.
    fn prune(&self, bounds: &mut Vec<Affine>, sign: i64, known: &Conjunction) -> Result<()> {
        bounds.sort_by_key(Affine::complexity);
        for index in (0..bounds.len()).rev() {
            let bound = bounds.remove(index);
            let others = known.intersect(&self.within(bounds, sign)?);
            if !self.follows(&others, std::slice::from_ref(&bound), sign)? {
                bounds.insert(index, bound);
            }
        }
        Ok(())
    }

    fn end(&self, shadows: &[&Shadow], sign: i64, known: &Conjunction) -> Result<End> {
        let own = |shadow: &Shadow| if sign > 0 { shadow.firsts.clone() } else { shadow.lasts.clone() };
        let ranges = shadows.iter().map(|shadow| shadow.at(&self.time)).collect::<Result<Vec<_>>>()?;
        let mut candidates: Vec<Affine> = shadows.iter().flat_map(|shadow| own(shadow)).collect();
        candidates.sort();
        candidates.dedup();
        let mut shared = Vec::new();
        for bound in candidates {
            let holds = |all, range| Ok(all && self.follows(range, std::slice::from_ref(&bound), sign)?);
            if ranges.iter().try_fold(true, holds)? {
                shared.push(bound);
            }
        }
        self.prune(&mut shared, sign, known)?;
        let known = known.intersect(&self.within(&shared, sign)?);
        let mut separate: Vec<Vec<Affine>> = Vec::new();
        for shadow in shadows {
            let mut bounds = own(shadow);
            self.prune(&mut bounds, sign, &known)?;
            if bounds.is_empty() {
                return Ok(End { sign, shared, separate: Vec::new() });
            }
            separate.push(bounds);
        }
        for index in (0..separate.len()).rev() {
            let bounds = separate.remove(index);
            let range = known.intersect(&self.within(&bounds, sign)?);
            if !separate.iter().try_fold(false, |any, wider| Ok(any || self.follows(&range, wider, sign)?))? {
                separate.insert(index, bounds);
            }
        }
        Ok(End { sign, shared, separate })
    }

    fn expression(&self, end: &End) -> Result<Expr> {
        let tightest = if (end.sign > 0) == self.reversal.is_none() { Extremum::Max } else { Extremum::Min };
        let operands = |bounds: &[Affine]| -> Result<Vec<Expr>> {
            let mut bounds = bounds.to_vec();
            // People write `min(t + 31, n)` and `max(1, t)`.
            bounds.sort_by_key(|bound| (!bound.is_constant(), Reverse(bound.vars().last().copied())));
            let value =
                |bound: Affine| self.reversal.as_ref().map_or(Ok(bound.clone()), |start| start.minus(&bound));
            bounds.into_iter().map(|bound| affine(&value(bound)?, self.context, self.budget)).collect()
        };
        let mut all = operands(&end.shared)?;
        if !end.separate.is_empty() {
            let each = end.separate.iter().map(|bounds| Ok(Expr::extreme(tightest, operands(bounds)?)));
            all.push(Expr::extreme(tightest.opposite(), each.collect::<Result<_>>()?));
        }
        Ok(Expr::extreme(tightest, all))
    }
}
