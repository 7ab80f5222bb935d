//! Lexicographic optima over a union.

use super::Set;
use crate::conjunction::Conjunction;
use crate::elimination::Elimination;
use crate::{Affine, Budget, Result, Unknown, Var, parametric};

/// Values that can be reached wherever the parameters lie in `domain`.
pub struct Candidate<Tag> {
    pub domain: Set,
    pub values: Vec<Affine>,
    pub tag: Tag,
}

impl Set {
    /// The lexicographically least values of `over`, as disjoint pieces over the other variables.
    /// No piece is empty. Fails with `Unbounded` if somewhere there are values but no least.
    pub fn lexmin(&self, over: &[Var], budget: &Budget) -> Result<Vec<(Set, Vec<Affine>)>> {
        self.optimum(over, 1, budget)
    }

    pub fn lexmax(&self, over: &[Var], budget: &Budget) -> Result<Vec<(Set, Vec<Affine>)>> {
        self.optimum(over, -1, budget)
    }

    fn optimum(&self, over: &[Var], sign: i64, budget: &Budget) -> Result<Vec<(Set, Vec<Affine>)>> {
        let objective = over.iter().map(|&var| Affine::var(var).times(sign)).collect::<Result<Vec<_>>>()?;
        let mut best = Vec::new();
        for conjunction in self.conjunctions() {
            let candidates = least_values(conjunction.clone(), over, objective.clone(), (), budget)?;
            keep_least(&mut best, candidates, over.len(), budget)?;
        }
        let signed = |values: &[Affine]| values.iter().map(|value| value.times(sign)).collect::<Result<_>>();
        best.into_iter().map(|candidate| Ok((candidate.domain, signed(&candidate.values)?))).collect()
    }
}

/// The lexicographic minimum of `objective` as `unknowns` range over a conjunction.
pub fn least_values<Tag: Copy + PartialEq>(
    conjunction: Conjunction,
    unknowns: &[Var],
    objective: Vec<Affine>,
    tag: Tag,
    budget: &Budget,
) -> Result<Vec<Candidate<Tag>>> {
    let mut problem = Elimination::new(conjunction, unknowns, objective, budget)?;
    let mut candidates = Vec::new();
    if problem.constraints.is_empty(budget)? {
        return Ok(candidates);
    }
    if problem.unknowns.is_empty() {
        return Ok(vec![Candidate { domain: Set::of([problem.constraints]), values: problem.tracked, tag }]);
    }
    let aligned = problem.align_with_tracked()?;
    problem.project_exactly(aligned)?;
    for leaf in parametric::minimize(&problem)? {
        budget.charge(problem.tracked.len())?;
        if leaf.values.iter().take(aligned).any(Option::is_none) {
            return Err(Unknown::Unbounded);
        }
        let solution =
            |var| leaf.values[problem.unknowns.iter().position(|&unknown| unknown == var)?].clone();
        let values =
            problem.tracked.iter().map(|value| value.substitute(&solution)).collect::<Result<_>>()?;
        add(&mut candidates, Candidate { domain: Set::of([leaf.domain]), values, tag }, budget)?;
    }
    Ok(candidates)
}

/// Merges two lists of disjoint candidates by their first `compared` values. A tie keeps the old one.
pub fn keep_least<Tag: PartialEq>(
    best: &mut Vec<Candidate<Tag>>,
    mut rivals: Vec<Candidate<Tag>>,
    compared: usize,
    budget: &Budget,
) -> Result<()> {
    for rival in &mut rivals {
        for holder in best.iter_mut() {
            if holder.domain.is_disjoint(&rival.domain, budget)? {
                continue;
            }
            budget.charge(2 * compared)?;
            let holds = Set::lex_less_or_equal(&holder.values[..compared], &rival.values[..compared])?;
            rival.domain = rival.domain.subtract(&holder.domain.intersect(&holds, budget)?, budget)?;
            holder.domain = holder.domain.subtract(&rival.domain, budget)?;
        }
    }
    best.retain(|holder| !holder.domain.is_plainly_empty());
    rivals.retain(|rival| !rival.domain.is_plainly_empty());
    rivals.into_iter().try_for_each(|rival| add(best, rival, budget))
}

fn add<Tag: PartialEq>(
    candidates: &mut Vec<Candidate<Tag>>,
    new: Candidate<Tag>,
    budget: &Budget,
) -> Result<()> {
    budget.charge(candidates.len() / 2)?;
    match candidates.iter_mut().find(|old| old.tag == new.tag && old.values == new.values) {
        Some(old) => old.domain = old.domain.union(&new.domain),
        None => candidates.push(new),
    }
    Ok(())
}
