//! Subtraction and inclusion.

use super::Set;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::solver::Solver;
use crate::{Budget, Result};

impl Set {
    /// The result has no empty disjunct, unless `other` is plainly empty.
    pub fn subtract(&self, other: &Set, budget: &Budget) -> Result<Set> {
        if other.is_plainly_empty() {
            return Ok(self.clone());
        }
        let mut result = Set::empty();
        for conjunction in self.conjunctions() {
            visit_difference(conjunction, other.conjunctions(), budget, &mut |part| {
                result.push(part);
                true
            })?;
        }
        Ok(result)
    }

    pub fn complement(&self, budget: &Budget) -> Result<Set> {
        Set::universe().subtract(self, budget)
    }

    pub fn is_subset(&self, other: &Set, budget: &Budget) -> Result<bool> {
        for conjunction in self.conjunctions() {
            if !is_covered(conjunction, other.conjunctions(), budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_equal(&self, other: &Set, budget: &Budget) -> Result<bool> {
        Ok(self == other || (self.is_subset(other, budget)? && other.is_subset(self, budget)?))
    }

    pub fn is_disjoint(&self, other: &Set, budget: &Budget) -> Result<bool> {
        for left in self.conjunctions() {
            for right in other.conjunctions() {
                budget.charge(right.len() / 2)?;
                if !left.is_plainly_disjoint(right) && Solver::new(left, budget)?.meets(right)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The same set with disjuncts that do not overlap.
    pub fn without_overlaps(&self, budget: &Budget) -> Result<Set> {
        let mut result = Set::empty();
        for (index, conjunction) in self.conjunctions().iter().enumerate() {
            visit_difference(conjunction, &self.conjunctions()[..index], budget, &mut |part| {
                result.push(part);
                true
            })?;
        }
        Ok(result)
    }
}

pub(super) fn is_covered(conjunction: &Conjunction, covers: &[Conjunction], budget: &Budget) -> Result<bool> {
    visit_difference(conjunction, covers, budget, &mut |_| false)
}

/// Visits disjoint, non-empty parts that make up `whole` without `holes`, for as long as `visit`
/// returns true. Returns whether it always did.
fn visit_difference(
    whole: &Conjunction,
    holes: &[Conjunction],
    budget: &Budget,
    visit: &mut dyn FnMut(Conjunction) -> bool,
) -> Result<bool> {
    budget.charge(holes.iter().map(Conjunction::len).sum::<usize>() / 2)?;
    if holes.iter().any(|hole| whole.is_plain_subset(hole)) {
        return Ok(true);
    }
    // Each part comes with the holes that it may still meet, and whether it is known to have a point.
    let mut pending = vec![(whole.clone(), holes, false)];
    'parts: while let Some((part, mut holes, has_point)) = pending.pop() {
        if !(holes.is_empty() && has_point) {
            let mut solver = Solver::new(&part, budget)?;
            while let Some((hole, rest)) = holes.split_first() {
                budget.charge(hole.len() / 2)?;
                holes = rest;
                if !part.is_plainly_disjoint(hole) && solver.meets(hole)? {
                    let around = parts_around(part, hole, &mut solver, budget)?;
                    pending.extend(around.into_iter().rev().map(|part| (part, rest, true)));
                    continue 'parts;
                }
            }
            if !has_point && !solver.is_feasible()? {
                continue;
            }
        }
        if !visit(part) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// One part for each side of `hole` that fails while the earlier ones hold.
fn parts_around(
    mut inside: Conjunction,
    hole: &Conjunction,
    solver: &mut Solver,
    budget: &Budget,
) -> Result<Vec<Conjunction>> {
    // Equalities imply the most, and floors would burden every later part.
    let mut constraints: Vec<&Constraint> =
        hole.constraints().iter().filter(|c| !inside.plainly_implies(c)).collect();
    constraints.sort_by_key(|constraint| (constraint.form().has_floors(), !constraint.is_equality()));
    let mut parts = Vec::new();
    for side in constraints.into_iter().flat_map(Constraint::sides) {
        let opposite = side.opposite()?;
        if !inside.plainly_implies(&side) && solver.allows(&opposite)? {
            budget.charge(2 + inside.len() / 2)?;
            parts.push(inside.with(opposite));
            solver.assume(&side)?;
            inside.add(side);
        }
    }
    Ok(parts)
}
