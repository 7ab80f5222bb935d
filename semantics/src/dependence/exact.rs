//! Solves a dependence problem with integer sets (Pugh, "The Omega Test", 1991).
//!
//! The *instances* are the pairs of iterations that both run and stand in the problem's relation. The *pairs* are
//! those among them whose subscripts are equal. The dependence is proved if every choice of sizes that has
//! instances, in loops with many iterations, also has pairs.
//!
//! For `a(i) = a(i-1)` with `1 <= i <= n`, the instances are `1 <= i < i' <= n`, and the pairs add `i = i' - 1`.
//! Projected on the sizes, the pairs are `n >= 2`, which holds for every large `n`.

use std::collections::BTreeSet;

use fortdiff_poly::{Affine, Budget, Piecewise, Point, Result, Set, Var};

use super::{Dependence, Problem};
use crate::effects::{Access, LoopBounds, Role, is_primed, primed};

pub(super) const PROBLEM_BUDGET: u64 = 60_000;
/// A trip count beyond any distance that is written as a number.
const LARGE_TRIP_COUNT: i64 = 1 << 20;
/// A trip count that a reader can follow.
const SMALL_TRIP_COUNT: i64 = 6;

#[derive(Clone)]
pub(super) enum Solution {
    Independent,
    /// The pairs, unless they were too costly.
    Proved(Option<Set>),
    Assumed(Option<Set>),
}

impl Problem<'_, '_, '_> {
    fn instances(&self, budget: &Budget) -> Result<Set> {
        let domain =
            |access: &Access| self.trace.domain(access.frame, budget)?.intersect(&access.extent, budget);
        let second = domain(self.second)?.substitute(&|var| self.prime(var))?;
        domain(self.first)?.intersect(&second, budget)?.intersect(&self.relation.order, budget)
    }

    fn equal_subscripts(&self, budget: &Budget) -> Result<Set> {
        let mut all = Set::universe();
        for (first, second) in self.subscripts() {
            let second = second.substitute(&|var| self.prime(var))?;
            all = all.intersect(&first.eq_set(&second, budget)?, budget)?;
        }
        Ok(all)
    }

    pub(super) fn has_pairs(&self, budget: &Budget) -> Result<bool> {
        Ok(!self.instances(budget)?.intersect(&self.equal_subscripts(budget)?, budget)?.is_empty(budget)?)
    }

    pub(super) fn solve(&self, budget: &Budget) -> Result<Solution> {
        let (mut instances, equal_subscripts) = (self.instances(budget)?, self.equal_subscripts(budget)?);
        let possible = instances.intersect(&equal_subscripts, budget)?;
        if possible.is_empty(budget)? {
            return Ok(Solution::Independent);
        }
        if !self.is_certain() || self.has_symbolic_distance() {
            return Ok(Solution::Assumed(Some(possible)));
        }
        let (equated, mut pairs) = (self.equated_symbols(&possible), possible.clone());
        if !equated.is_empty() {
            for var in equated {
                instances = instances
                    .intersect(&Set::equal(&Affine::var(var), &Affine::var(primed(var)))?, budget)?;
            }
            pairs = instances.intersect(&equal_subscripts, budget)?;
            if pairs.is_empty(budget)? {
                return Ok(Solution::Assumed(Some(possible)));
            }
        }
        if self.holds_for_all_sizes(&instances, &pairs, budget)? {
            Ok(Solution::Proved(Some(pairs)))
        } else {
            Ok(Solution::Assumed(Some(possible)))
        }
    }

    /// The symbols to equate between the instances, so that a value such as `idx(k)` is the same in both.
    fn equated_symbols(&self, pairs: &Set) -> BTreeSet<Var> {
        let mut all = BTreeSet::new();
        for var in pairs.vars() {
            let is_opaque = !is_primed(var) && self.trace.symbols.role(var) == Role::Opaque;
            let mut equated = Vec::new();
            if is_opaque && pairs.mentions(primed(var)) && self.can_equate(var, &mut equated) {
                all.extend(equated);
            }
        }
        all
    }

    fn holds_for_all_sizes(&self, instances: &Set, pairs: &Set, budget: &Budget) -> Result<bool> {
        let is_one_element = self
            .subscripts()
            .all(|(first, second)| first == second && first.vars().into_iter().all(|var| !self.varies(var)));
        if is_one_element {
            return Ok(true);
        }
        if self.has_derived_guard(pairs) || self.may_interleave() {
            return Ok(false);
        }
        let sizes = |set: &Set| {
            let iterators: Vec<Var> = set.vars().into_iter().filter(|&var| !self.is_size(var)).collect();
            set.project_out(&iterators, budget)
        };
        sizes(&self.with_trip_count(instances, LARGE_TRIP_COUNT, budget)?)?.is_subset(&sizes(pairs)?, budget)
    }

    /// Whether a subscript follows a loop such as `do i = thread, n, threads`, whose values are not known.
    fn may_interleave(&self) -> bool {
        let is_subscript =
            |var| self.subscripts().any(|(first, second)| first.mentions(var) || second.mentions(var));
        self.frames().any(|frame| {
            frame.bounds.is_none()
                && frame.counter().is_some_and(|it| it.first.as_integer().is_none())
                && frame
                    .iterator
                    .is_some_and(|var| !self.relation.distinct.contains(&var) && is_subscript(var))
        })
    }

    /// Whether a guard tests a function of the sizes, such as `n*m`, whose value is then not free.
    fn has_derived_guard(&self, pairs: &Set) -> bool {
        let operands_of = |var: Var| match self.trace.symbols.definition(var) {
            Some(definition) if definition.variable.is_none() => &definition.operands[..],
            _ => &[],
        };
        let guards = self.frames().filter(|frame| frame.iterator.is_none());
        let mut pending: Vec<Var> =
            guards.flat_map(|guard| guard.constraint.vars()).flat_map(operands_of).copied().collect();
        let mut operands = BTreeSet::new();
        while let Some(var) = pending.pop() {
            if operands.insert(var) {
                pending.extend(operands_of(var));
            }
        }
        operands.into_iter().any(|var| pairs.mentions(var))
    }

    /// Narrows a set to the sizes at which each loop has at least `count` iterations, for the loops that can.
    fn with_trip_count(&self, set: &Set, count: i64, budget: &Budget) -> Result<Set> {
        let demand = |bounds: &LoopBounds, rename: &dyn Fn(Var) -> Option<Affine>| {
            let span = bounds.last.minus(&bounds.first, budget)?.times(bounds.step.signum())?;
            let vars = span.vars();
            if vars.is_empty() || !vars.into_iter().all(|var| self.is_size(var)) {
                return Ok(None);
            }
            let least = Affine::constant((count - 1).saturating_mul(bounds.step.abs()));
            Piecewise::from(least).le_set(&span.substitute(rename)?, budget).map(Some)
        };
        let mut demands: Vec<Set> = Vec::new();
        let renamings: [&dyn Fn(Var) -> Option<Affine>; 2] = [&|_| None, &|var| self.prime(var)];
        for (access, rename) in [self.first, self.second].into_iter().zip(renamings) {
            for bounds in self.frames_around(access).filter_map(|frame| frame.bounds.as_ref()) {
                if let Some(demand) = demand(bounds, rename)?
                    && !demands.contains(&demand)
                {
                    demands.push(demand);
                }
            }
        }
        let all =
            demands.iter().try_fold(set.clone(), |narrowed, demand| narrowed.intersect(demand, budget))?;
        if !all.is_empty(budget)? {
            return Ok(all);
        }
        let mut narrowed = set.clone();
        for demand in &demands {
            let narrower = narrowed.intersect(demand, budget)?;
            if !narrower.is_empty(budget)? {
                narrowed = narrower;
            }
        }
        Ok(narrowed)
    }
}

impl Dependence<'_, '_, '_> {
    /// One pair of instances, with small positive sizes and then the earliest iterations.
    pub fn witness(&self) -> Option<Point> {
        let (problem, pairs, budget) =
            (&self.problem, self.pairs.as_ref()?, &Budget::new(4 * PROBLEM_BUDGET));
        let mut set =
            problem.with_trip_count(pairs, SMALL_TRIP_COUNT, budget).unwrap_or_else(|_| pairs.clone());
        let (sizes, iterators): (Vec<Var>, Vec<Var>) =
            set.vars().into_iter().partition(|&var| problem.is_size(var));
        let mut point = Point::new();
        for var in sizes.into_iter().chain(iterators) {
            let (own, floor) = (Affine::var(var), Affine::constant(problem.is_size(var).into()));
            let above_floor = set.intersect(&Set::le(&floor, &own).ok()?, budget).ok()?;
            let value = match above_floor.range_of(&own, budget) {
                Ok(Some((Some(least), _))) => least,
                _ => set.sample(budget).ok()??.get(&var).copied().unwrap_or(0),
            };
            set = set.substitute(&|other| (other == var).then(|| Affine::constant(value))).ok()?;
            point.insert(var, value);
        }
        pairs.contains(&point).ok()?.then_some(point)
    }
}
