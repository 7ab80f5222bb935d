//! The instances of a statement that the enclosing loops have yet to tell apart.

use super::Statement;
use crate::affine::FreshVars;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::elimination::unit_solution;
use crate::map::renaming;
use crate::{Affine, Budget, Result, Set, Var};

/// One convex part of a statement's domain. Its other variables are parameters and enclosing loops.
#[derive(Clone)]
pub struct Instances {
    pub statement: usize,
    pub constraints: Conjunction,
    /// The iterators that have no value yet.
    pub unknowns: Vec<Var>,
    /// The padded schedule, the statement's position, and its iterators. No two instances tie.
    pub times: Vec<Affine>,
    /// For each time that falls as the iterators rise, the part that does not depend on them.
    pub reversals: Vec<Option<Affine>>,
}

impl Instances {
    /// Splits a statement into disjoint parts.
    pub fn of(
        index: usize,
        statement: &Statement,
        depth: usize,
        mut fresh: FreshVars,
        context: &Set,
        budget: &Budget,
    ) -> Result<Vec<Instances>> {
        let unknowns = fresh.take_many(statement.iterators.len())?;
        let rename = renaming(&statement.iterators, &unknowns);
        let mut times =
            statement.schedule.iter().map(|time| time.substitute(&rename)).collect::<Result<Vec<_>>>()?;
        times.resize(depth, Affine::default());
        times.push(Affine::constant(index as i64));
        times.extend(statement.iterators.iter().filter_map(|&iterator| rename(iterator)));
        let reversals = times.iter().map(|time| reversal(time, &unknowns)).collect::<Result<Vec<_>>>()?;

        let mut domain = statement.domain.substitute(&rename)?;
        if context.disjunct_count() == 1 {
            // More disjuncts join within the context. A union would multiply them instead.
            domain = domain.intersect(context, budget)?;
        }
        let mut parts = Vec::new();
        for part in disjoint_parts(&domain, budget)?.conjunctions() {
            if !context.restricted(part).is_empty(budget)? {
                let (unknowns, times, reversals) = (unknowns.clone(), times.clone(), reversals.clone());
                parts.push(Instances {
                    statement: index,
                    constraints: part.clone(),
                    unknowns,
                    times,
                    reversals,
                });
            }
        }
        Ok(parts)
    }

    /// Keeps the instances whose time at `level` is `value`, which holds no unknown.
    pub fn fix(&mut self, level: usize, value: &Affine) -> Result<()> {
        let zero = std::mem::replace(&mut self.times[level], value.clone()).minus(value)?;
        let Some((var, solution)) = unit_solution(&zero, &self.unknowns)? else {
            self.constraints.add(Constraint::zero(zero)?);
            return Ok(());
        };
        self.constraints.replace(var, &solution)?;
        for time in &mut self.times[level + 1..] {
            *time = time.replace(var, &solution)?;
        }
        self.unknowns.retain(|&unknown| unknown != var);
        Ok(())
    }

    pub fn imply(&self, constraint: Constraint, context: &Set, budget: &Budget) -> Result<bool> {
        context.restricted(&self.constraints).implies(constraint, budget)
    }
}

/// Earlier disjuncts stay whole and cut up the later ones, so the better of two orders saves loops.
fn disjoint_parts(domain: &Set, budget: &Budget) -> Result<Set> {
    let domain = domain.coalesce(budget)?;
    let forward = domain.without_overlaps(budget)?;
    if forward.disjunct_count() <= domain.disjunct_count() {
        return Ok(forward);
    }
    let backward = Set::of(domain.conjunctions().iter().rev().cloned()).without_overlaps(budget)?;
    Ok(if backward.disjunct_count() < forward.disjunct_count() { backward } else { forward })
}

fn reversal(time: &Affine, iterators: &[Var]) -> Result<Option<Affine>> {
    let start = time.substitute(&|var| iterators.contains(&var).then(Affine::default))?;
    let moving = time.minus(&start)?;
    let plain = moving.terms().map(|term| term.1);
    let floors = moving.floors().iter().filter(|term| term.0.numerator.mentions_any(iterators));
    let falls = plain.chain(floors.map(|term| term.1)).max().is_some_and(|largest| largest < 0);
    Ok(falls.then_some(start))
}
