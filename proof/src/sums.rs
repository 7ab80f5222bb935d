//! Pairs the iterations of two steps, and shows that two sides add up the same terms in some order.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::effects::primed;

use super::cells::Cell;
use super::graph::{Computation, DataflowGraph, Term, TermId};
use super::matching::{At, Matcher};

const MAX_LEAVES: usize = 200;

/// Whether a relation gives at most one value of `outputs` for each value of the other variables.
fn is_function(relation: &Set, outputs: &[Var], budget: &Budget) -> Result<bool> {
    let other = relation.substitute(&|var| outputs.contains(&var).then(|| Affine::var(primed(var))))?;
    let [own, primed_vars] = [|var| var, primed]
        .map(|name: fn(Var) -> Var| outputs.iter().map(|&var| Affine::var(name(var))).collect::<Vec<_>>());
    relation
        .intersect(&other, budget)?
        .intersect(&Set::lex_less(&own, &primed_vars)?, budget)?
        .is_empty(budget)
}

/// The iterations of two steps that have the same values in these lists, one to one.
/// Where the values leave an index open, indices of one name are taken to be equal.
pub fn same_instances(
    [old, new]: [&Computation; 2],
    values: [&[Piecewise]; 2],
    budget: &Budget,
) -> Result<Option<Set>> {
    let (own, other) = (&old.instances, &new.instances);
    let mut relation = own.domain.intersect(&other.domain, budget)?;
    for (old, new) in values[0].iter().zip(values[1]) {
        relation = relation.intersect(&old.eq_set(new, budget)?, budget)?;
    }
    let is_one_to_one = |relation: &Set| {
        Ok(is_function(relation, &own.iterators, budget)? && is_function(relation, &other.iterators, budget)?)
    };
    if is_one_to_one(&relation)? {
        return Ok(Some(relation));
    }
    for (&var, name) in
        own.iterators.iter().zip(&own.names).filter(|&(&var, _)| !values[0].iter().any(|it| it.mentions(var)))
    {
        if let Some(at) = other.names.iter().position(|it| it == name) {
            relation = relation
                .intersect(&Set::equal(&Affine::var(var), &Affine::var(other.iterators[at]))?, budget)?;
        }
    }
    Ok(is_one_to_one(&relation)?.then_some(relation))
}

/// The subscripts in a term, by the variable that they belong to.
fn leaves(program: &DataflowGraph, term: TermId, out: &mut Vec<(u64, Piecewise)>, steps: &mut usize) {
    *steps += 1;
    match &program.terms[term] {
        _ if *steps > MAX_LEAVES => {}
        Term::Integer(value) => out.extend((!value.vars().is_empty()).then(|| (u64::MAX, value.clone()))),
        Term::Read(read) => out.extend(
            program.reads[*read].subscripts.iter().map(|it| (program.reads[*read].cell, it.clone().into())),
        ),
        Term::Apply(function, operands) => {
            for &operand in operands {
                match (function, &program.terms[operand]) {
                    (super::graph::Function::Initial(variable, _), Term::Integer(value)) => {
                        out.push((*variable, value.clone()))
                    }
                    _ => leaves(program, operand, out, steps),
                }
            }
        }
    }
}

/// Whether each contribution to a cell on one side is exactly one on the other.
pub fn are_equal(matcher: &mut Matcher, cell: Cell) -> Result<bool> {
    let (programs, budget) = (matcher.programs, matcher.budget);
    let [olds, news] = programs.each_ref().map(|program| {
        let described = |(id, step): (usize, &Computation)| {
            let mut found = Vec::new();
            leaves(program, step.value, &mut found, &mut 0);
            found.sort_by_key(|it| it.0);
            let values: Vec<Piecewise> = step
                .subscripts
                .iter()
                .map(|it| it.clone().into())
                .chain(found.into_iter().map(|it| it.1))
                .collect();
            (id, values)
        };
        program
            .computations
            .iter()
            .enumerate()
            .filter(|(_, step)| step.cell == cell)
            .map(described)
            .collect::<Vec<_>>()
    });
    let mut left = [&olds, &news]
        .into_iter()
        .zip(programs)
        .map(|(steps, program)| {
            steps.iter().map(|it| program.computations[it.0].instances.domain.clone()).collect::<Vec<_>>()
        })
        .collect::<Vec<_>>();
    for (old_at, (old, own)) in olds.iter().enumerate() {
        for (new_at, (new, other)) in news.iter().enumerate().filter(|(_, it)| it.1.len() == own.len()) {
            let steps = [&programs[0].computations[*old], &programs[1].computations[*new]];
            let Some(relation) = same_instances(steps, [own, other], budget)? else { continue };
            let relation =
                relation.intersect(&left[0][old_at], budget)?.intersect(&left[1][new_at], budget)?;
            let pair =
                [At { step: Ok(*old), term: steps[0].value }, At { step: Ok(*new), term: steps[1].value }];
            if !relation.is_empty(budget)? && matcher.attempt(|matcher| matcher.prove(pair, &relation))? {
                left[0][old_at] = left[0][old_at]
                    .subtract(&relation.project_out(&steps[1].instances.iterators, budget)?, budget)?;
                left[1][new_at] = left[1][new_at]
                    .subtract(&relation.project_out(&steps[0].instances.iterators, budget)?, budget)?;
            }
        }
    }
    left.iter().flatten().try_fold(true, |so_far, set| Ok(so_far && set.is_empty(budget)?))
}
