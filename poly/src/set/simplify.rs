//! Shorter descriptions of a set: redundant constraints, gist and coalescing.

use std::cmp::Reverse;

use super::Set;
use super::difference::is_covered;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::interval::Interval;
use crate::solver::Solver;
use crate::{Budget, Result};

impl Set {
    /// A set with few constraints that has the same points as this one within `context`.
    pub fn gist(&self, context: &Set, budget: &Budget) -> Result<Set> {
        let mut result = Set::empty();
        for conjunction in self.conjunctions() {
            result.push(gist(conjunction, context.conjunctions(), budget)?);
        }
        if result.disjunct_count() > 1 && context.is_subset(&result, budget)? {
            return Ok(Set::universe());
        }
        Ok(result)
    }

    /// The same set, with no empty disjunct and no redundant constraint. Two disjuncts are joined
    /// where their own constraints describe their union.
    pub fn coalesce(&self, budget: &Budget) -> Result<Set> {
        let mut joined: Vec<Conjunction> = Vec::new();
        for conjunction in self.conjunctions() {
            let Some(mut current) = with_equalities(conjunction, budget)? else { continue };
            let (mut index, mut place) = (0, joined.len());
            while index < joined.len() {
                match join(&joined[index], &current, budget)? {
                    Some(union) => {
                        joined.remove(index);
                        (current, place, index) = (union, place.min(index), 0);
                    }
                    None => index += 1,
                }
            }
            joined.insert(place, current);
        }
        let mut result = Set::empty();
        for conjunction in &joined {
            result.push(without_redundancy(conjunction, budget)?);
        }
        Ok(result)
    }
}

pub fn without_redundancy(conjunction: &Conjunction, budget: &Budget) -> Result<Conjunction> {
    gist(conjunction, &[Conjunction::default()], budget)
}

/// Drops each constraint that the others imply within the union of `contexts`.
pub fn gist(conjunction: &Conjunction, contexts: &[Conjunction], budget: &Budget) -> Result<Conjunction> {
    let mut relevant = Vec::new();
    for context in contexts {
        let mut solver = Solver::new(context, budget)?;
        let is_met = solver.meets(conjunction)?;
        relevant.push((context, solver, is_met));
    }
    if !relevant.iter().any(|(_, _, is_met)| *is_met) {
        return Ok(Conjunction::from_iter([Constraint::truth(false)]));
    }
    let mut kept = Vec::new();
    for constraint in conjunction.constraints() {
        budget.charge(contexts.len())?;
        // Half of an equality would say the same and read worse.
        let parts = if constraint.is_equality() {
            [constraint.clone()].into_iter().collect()
        } else {
            constraint.sides()
        };
        kept.extend(parts.into_iter().filter(|part| !contexts.iter().all(|c| c.plainly_implies(part))));
    }
    kept.sort_by_key(|part| {
        (part.is_equality() && !part.form().has_floors(), Reverse(part.form().complexity()))
    });
    let mut index = 0;
    while let Some(candidate) = kept.get(index) {
        let others = kept[..index].iter().chain(&kept[index + 1..]);
        let mut is_needed = false;
        for (context, solver, is_met) in &mut relevant {
            budget.charge((kept.len() + context.len()) / 4)?;
            is_needed = is_needed
                || (*is_met && is_only_limit(candidate, others.clone().chain(context.constraints())));
            for side in candidate.sides() {
                is_needed = is_needed || solver.allows_all(others.clone().chain([&side.opposite()?]))?;
            }
        }
        if is_needed {
            index += 1;
        } else {
            kept.remove(index);
        }
    }
    Ok(kept.into_iter().collect())
}

/// Whether `candidate` alone stops some variable from moving in some direction.
fn is_only_limit<'a>(candidate: &Constraint, others: impl Iterator<Item = &'a Constraint> + Clone) -> bool {
    let stops = |constraint: &Constraint, var, direction: i64| {
        let change = constraint.form().coefficient(var).signum() * direction;
        (change < 0 && constraint.range().low().is_some())
            || (change > 0 && constraint.range().high().is_some())
    };
    let moves = candidate.form().terms().flat_map(|(var, _)| [(var, 1), (var, -1)]);
    moves.filter(|&(var, direction)| stops(candidate, var, direction)).any(|(var, direction)| {
        !candidate.form().mentions_in_floor(var)
            && !others
                .clone()
                .any(|other| stops(other, var, direction) || other.form().mentions_in_floor(var))
    })
}

/// Turns each inequality that every point meets exactly into an equality. `None` if there is no point.
fn with_equalities(conjunction: &Conjunction, budget: &Budget) -> Result<Option<Conjunction>> {
    let mut solver = Solver::new(conjunction, budget)?;
    if !solver.is_feasible()? {
        return Ok(None);
    }
    let mut result = conjunction.clone();
    for constraint in conjunction.constraints().iter().filter(|constraint| !constraint.is_equality()) {
        let value = solver.eval(constraint.form())?;
        let elsewhere = match (constraint.range().low(), constraint.range().high()) {
            (Some(low), _) if low == value => Interval::at_least(low + 1)?,
            (_, Some(high)) if high == value => Interval::at_most(high - 1)?,
            _ => continue,
        };
        if !solver.allows(&Constraint::new(constraint.form().clone(), elsewhere)?)? {
            result.add(Constraint::new(constraint.form().clone(), Interval::between(value, value)?)?);
        }
    }
    Ok(Some(result))
}

/// The union, if the constraints of each that hold on the other admit no further point.
fn join(first: &Conjunction, second: &Conjunction, budget: &Budget) -> Result<Option<Conjunction>> {
    budget.charge(first.len() + second.len())?;
    if first.is_plain_subset(second) {
        return Ok(Some(second.clone()));
    }
    if second.is_plain_subset(first) {
        return Ok(Some(first.clone()));
    }
    if are_far_apart(first, second)? {
        return Ok(None);
    }
    let mut envelope = Conjunction::default();
    for (own, other) in [(first, second), (second, first)] {
        let mut solver = Solver::new(other, budget)?;
        let mut all_hold = true;
        for side in own.sides() {
            if other.plainly_implies(&side) || (!other.plainly_excludes(&side) && solver.implies(&side)?) {
                envelope.add(side);
            } else {
                all_hold = false;
                envelope.extend(joined_remainder(&side, other)?);
            }
        }
        if all_hold {
            return Ok(Some(own.clone()));
        }
    }
    Ok(is_covered(&envelope, &[first.clone(), second.clone()], budget)?.then_some(envelope))
}

/// One range for the residues of `side` and those that `other` allows for the same remainder.
fn joined_remainder(side: &Constraint, other: &Conjunction) -> Result<Option<Constraint>> {
    let (own, stated) = (side.range(), other.stated_range(side.form()));
    if side.as_remainder().is_none() || stated.width().is_none() {
        return Ok(None);
    }
    let range = Interval::new(own.low().min(stated.low()), own.high().max(stated.high()))?;
    Constraint::new(side.form().clone(), range).map(Some)
}

/// Whether a plane of integer points lies between the two, which nearly always keeps them apart.
fn are_far_apart(first: &Conjunction, second: &Conjunction) -> Result<bool> {
    for constraint in first.constraints().iter().filter(|constraint| !constraint.form().has_floors()) {
        let near = constraint.range().plus(Interval::between(-1, 1)?)?;
        if near.intersect(second.stated_range(constraint.form())).is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
