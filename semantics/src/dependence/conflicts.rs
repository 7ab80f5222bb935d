//! Whether two accesses can touch one element in two given iterations.
//!
//! A conflict counts as found only if it exists for all large sizes and for all values that are not
//! affine. So `a(i) = a(i+m)` and `a(idx(i))` are doubts, which raise no alarm.

use std::collections::BTreeSet;

use fortdiff_poly::{Affine, Budget, Piecewise, Point, Result, Set, Var};
use fortdiff_tree::Node;

use crate::effects::{Access, FrameId, Role, Trace, is_primed, primed, unprimed};

const PAIR_BUDGET: u64 = 60_000;
/// A trip count beyond any distance that is written as a number.
const LARGE: i64 = 1 << 20;

/// The second access's instance is named by twins.
#[derive(Clone, Copy)]
pub struct Meeting<'m, 'a, 't> {
    pub trace: &'m Trace<'a, 't>,
    pub first: &'m Access<'a, 't>,
    pub second: &'m Access<'a, 't>,
    /// The two instances agree on all loops down to this depth.
    pub shared_depth: usize,
    /// They differ in at least one of these iterators.
    pub apart: &'m [Var],
    /// What else holds between them.
    pub order: &'m Set,
}

pub enum Conflict<'t> {
    None,
    Found(Proof<'t>),
    /// The instances that may meet, if they could be worked out.
    Doubt(Option<Set>),
}

#[derive(Clone)]
pub struct Proof<'t> {
    /// The pairs of instances that meet; `None` for a scalar whose loops were too costly.
    pub pairs: Option<Set>,
    /// A condition on data that must let both accesses happen.
    pub condition: Option<Node<'t>>,
}

fn gcd(left: i64, right: i64) -> i64 {
    if right == 0 { left.abs() } else { gcd(right, left % right) }
}

/// The pairs of instances that differ in one of these iterators.
pub fn differing(iterators: &[Var]) -> Result<Set> {
    let own: Vec<Affine> = iterators.iter().map(|&var| Affine::var(var)).collect();
    let primed_vars: Vec<Affine> = iterators.iter().map(|&var| Affine::var(primed(var))).collect();
    Ok(Set::lex_less(&own, &primed_vars)?.union(&Set::lex_less(&primed_vars, &own)?))
}

impl<'t> Meeting<'_, '_, 't> {
    fn varies(&self, var: Var) -> bool {
        self.trace.symbols.level(var) > self.shared_depth
    }

    fn second_name(&self, var: Var) -> Option<Affine> {
        self.varies(var).then(|| Affine::var(primed(var)))
    }

    fn subscripts(&self) -> impl Iterator<Item = (&Piecewise, &Piecewise)> {
        let pairs = self.first.subscripts.iter().zip(&self.second.subscripts);
        pairs.filter_map(|(first, second)| first.as_ref().zip(second.as_ref()))
    }

    /// The tests on one subscript at a time, which settle nearly every pair.
    pub fn is_plainly_impossible(&self) -> bool {
        let mut fixed: Vec<Var> = Vec::new();
        for (first, second) in self.subscripts() {
            let Some((first, second)) = first.as_affine().zip(second.as_affine()) else { continue };
            let gap = second.substitute(&|var| self.second_name(var)).and_then(|second| first.minus(&second));
            let Some(gap) = gap.ok().filter(|gap| !gap.has_floors()) else { continue };
            let divisor = gap.terms().fold(0, |divisor, (_, factor)| gcd(divisor, factor));
            if gap.constant_term().checked_rem(divisor).unwrap_or(gap.constant_term()) != 0 {
                return true;
            }
            let is_own_twin =
                |var: Var| gap.coefficient(var) != 0 && gap.coefficient(var) == -gap.coefficient(primed(var));
            if gap.constant_term() == 0 && gap.terms().count() == 2 {
                fixed.extend(self.apart.iter().filter(|&&var| is_own_twin(var)));
            }
        }
        let is_excluded = |(symbol, truth): (Var, bool)| {
            !self.varies(symbol)
                && self.trace.literals(self.second.frame).any(|other| other == (symbol, !truth))
        };
        !self.apart.is_empty() && self.apart.iter().all(|var| fixed.contains(var))
            || self.trace.literals(self.first.frame).any(is_excluded)
    }

    /// Whether two subscripts are equal only for some sizes, as `ks` and `ke` are.
    pub fn needs_a_coincidence(&self) -> bool {
        self.subscripts().any(|(first, second)| {
            let is_size =
                |it: &Piecewise| it.vars().into_iter().all(|var| !self.varies(var) && !self.is_free(var));
            first != second && is_size(first) && is_size(second)
        })
    }

    /// `allowance` is what the whole construct may still spend. Scalars are tested without it.
    pub fn test(&self, allowance: &Budget) -> Conflict<'t> {
        if self.is_plainly_impossible() {
            return Conflict::None;
        }
        let is_scalar = self.subscripts().next().is_none();
        let is_certain = self.first.is_certain && self.second.is_certain;
        if !is_scalar && allowance.left() == 0 {
            return Conflict::Doubt(None);
        }
        let budget = Budget::new(PAIR_BUDGET);
        let answer = self.solve(is_certain, &budget);
        let _ = allowance.spend((PAIR_BUDGET - budget.left()).min(allowance.left()));
        answer.unwrap_or_else(|_| match is_scalar && is_certain {
            true => Conflict::Found(Proof { pairs: None, condition: Some(self.first.statement.node) }),
            false => Conflict::Doubt(None),
        })
    }

    /// The pairs of instances that both run, whatever they touch.
    fn instances(&self, budget: &Budget) -> Result<Set> {
        let domain =
            |access: &Access| self.trace.domain(access.frame, budget)?.intersect(&access.extent, budget);
        let second = domain(self.second)?.substitute(&|var| self.second_name(var))?;
        domain(self.first)?.intersect(&second, budget)?.intersect(self.order, budget)
    }

    fn solve(&self, is_certain: bool, budget: &Budget) -> Result<Conflict<'t>> {
        let mut instances = self.instances(budget)?;
        let mut touching = Set::universe();
        for (first, second) in self.subscripts() {
            touching = touching.intersect(
                &first.eq_set(&second.substitute(&|var| self.second_name(var))?, budget)?,
                budget,
            )?;
        }
        let possible = instances.intersect(&touching, budget)?;
        if possible.is_empty(budget)? {
            return Ok(Conflict::None);
        }
        if !is_certain {
            return Ok(Conflict::Doubt(Some(possible)));
        }
        // `idx(k)` is the same in both instances if `k` is.
        let mut alike = BTreeSet::new();
        for var in possible
            .vars()
            .into_iter()
            .filter(|&var| !is_primed(var) && self.trace.symbols.role(var) == Role::Opaque)
        {
            let mut needed = Vec::new();
            if possible.mentions(primed(var)) && self.can_agree(var, &mut needed) {
                alike.extend(needed);
            }
        }
        for &var in &alike {
            instances =
                instances.intersect(&Set::equal(&Affine::var(var), &Affine::var(primed(var)))?, budget)?;
        }
        let pairs =
            if alike.is_empty() { possible.clone() } else { instances.intersect(&touching, budget)? };
        let is_for_all_sizes =
            !pairs.is_empty(budget)? && self.holds_for_all_sizes(&instances, &pairs, budget)?;
        Ok(match is_for_all_sizes {
            true => Conflict::Found(Proof { pairs: Some(pairs), condition: self.condition() }),
            false => Conflict::Doubt(Some(possible)),
        })
    }

    /// Whether a symbol has one value in both instances once the symbols in `needed` have.
    fn can_agree(&self, var: Var, needed: &mut Vec<Var>) -> bool {
        if !self.varies(var) || needed.contains(&var) {
            return true;
        }
        needed.push(var);
        match self.trace.symbols.definition(var) {
            Some(definition) => {
                definition.write_level <= self.shared_depth
                    && definition.operands.iter().all(|&it| self.can_agree(it, needed))
            }
            None => {
                let is_loop = |frame: FrameId| {
                    self.trace.frames[frame].iterator == Some(var) && self.trace.frames[frame].is_loop()
                };
                !self.apart.contains(&var) && self.trace.lineage(self.first.frame).any(is_loop)
            }
        }
    }

    fn is_free(&self, var: Var) -> bool {
        matches!(self.trace.symbols.role(var), Role::Iterator | Role::Element)
    }

    /// The sizes at which each loop around the accesses has at least this many iterations, if it can.
    fn with_trips(&self, set: &Set, trips: i64, budget: &Budget) -> Result<Set> {
        let mut demands: Vec<Set> = Vec::new();
        for (access, is_second) in [(self.first, false), (self.second, true)] {
            for nest in
                self.trace.lineage(access.frame).filter_map(|id| self.trace.frames[id].bounds.as_ref())
            {
                let mut span = nest.last.minus(&nest.first, budget)?.times(nest.step.signum())?;
                if span.vars().is_empty() || span.vars().into_iter().any(|var| self.is_free(var)) {
                    continue;
                }
                if is_second {
                    span = span.substitute(&|var| self.second_name(var))?;
                }
                let least = Affine::constant((trips - 1).saturating_mul(nest.step.abs()));
                let demand = Piecewise::from(least).le_set(&span, budget)?;
                demands.extend(Some(demand).filter(|it| !demands.contains(it)));
            }
        }
        let all = demands.iter().try_fold(set.clone(), |sized, it| sized.intersect(it, budget))?;
        if !all.is_empty(budget)? {
            return Ok(all);
        }
        demands.iter().try_fold(set.clone(), |sized, demand| {
            let narrower = sized.intersect(demand, budget)?;
            Ok(if narrower.is_empty(budget)? { sized } else { narrower })
        })
    }

    /// Whether a test around the accesses is on a function of the sizes, whose value is then not free.
    fn has_derived_guard(&self, pairs: &Set) -> bool {
        let computed_from = |var: Var| {
            self.trace
                .symbols
                .definition(var)
                .filter(|it| it.variable.is_none())
                .map_or(&[][..], |it| &it.operands)
        };
        let frames = [self.first, self.second].into_iter().flat_map(|it| self.trace.lineage(it.frame));
        let guards = frames.map(|id| &self.trace.frames[id]).filter(|it| it.iterator.is_none());
        let mut pending: Vec<Var> =
            guards.flat_map(|it| it.constraint.vars()).flat_map(computed_from).copied().collect();
        let mut operands = BTreeSet::new();
        while let Some(var) = pending.pop() {
            if operands.insert(var) {
                pending.extend(computed_from(var));
            }
        }
        operands.into_iter().any(|var| pairs.mentions(var))
    }

    fn holds_for_all_sizes(&self, instances: &Set, pairs: &Set, budget: &Budget) -> Result<bool> {
        let is_constant = |(first, second): (&Piecewise, &Piecewise)| {
            first == second && first.vars().into_iter().all(|var| !self.varies(var))
        };
        if self.subscripts().all(is_constant) {
            return Ok(true);
        }
        if self.has_derived_guard(pairs) {
            return Ok(false);
        }
        let sizes = |set: &Set| {
            let free: Vec<Var> = set.vars().into_iter().filter(|&var| self.is_free(var)).collect();
            set.project_out(&free, budget)
        };
        sizes(&self.with_trips(instances, LARGE, budget)?)?.is_subset(&sizes(pairs)?, budget)
    }

    fn condition(&self) -> Option<Node<'t>> {
        let is_data = |var: Var| self.varies(unprimed(var)) && !self.is_free(var);
        [self.first, self.second].into_iter().find_map(|access| {
            let guard = self.trace.lineage(access.frame).map(|id| &self.trace.frames[id]).find(|frame| {
                frame.literals.iter().any(|&(symbol, _)| is_data(symbol))
                    || frame.iterator.is_none() && frame.constraint.vars().into_iter().any(is_data)
            });
            let own = access.statement.node;
            guard
                .map(|frame| frame.statement.map_or(own, |it| it.node))
                .or((access.is_conditional && access.via.is_some()).then_some(own))
        })
    }

    /// A pair of instances, at small sizes that a reader can follow.
    pub fn sample(&self, pairs: &Set) -> Option<Point> {
        let budget = &Budget::new(4 * PAIR_BUDGET);
        let mut set = self.with_trips(pairs, 6, budget).unwrap_or_else(|_| pairs.clone());
        let (free, sizes): (Vec<Var>, Vec<Var>) = set.vars().into_iter().partition(|&var| self.is_free(var));
        let mut point = Point::new();
        for var in sizes.into_iter().chain(free) {
            let own = Affine::var(var);
            let floor = i64::from(!self.is_free(var));
            let positive = set.intersect(&Set::le(&Affine::constant(floor), &own).ok()?, budget).ok()?;
            let least = positive.range_of(&own, budget).ok().flatten().and_then(|(least, _)| least);
            let value = least.or_else(|| Some(set.sample(budget).ok()??.get(&var).copied().unwrap_or(0)))?;
            set = set.substitute(&|other| (other == var).then(|| Affine::constant(value))).ok()?;
            point.insert(var, value);
        }
        pairs.contains(&point).ok()?.then_some(point)
    }
}
