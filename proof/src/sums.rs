//! Pairs the iterations of two computations, and shows that two sides add up the same terms in some order.
//!
//! A *contribution* is what one iteration adds to a cell. The subscripts in it suggest which iteration of
//! the other side adds the same: `s = s + a(i, j)` pairs with `s = s + a(l, k)` where `i = l` and `j = k`.
//! The pairing must be one to one, paired terms must be proved equal, and no iteration may be left over.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::effects::primed;

use crate::cells::Cell;
use crate::graph::{Computation, DataflowGraph, Function, Term, TermId};
use crate::matching::{Matcher, Site, TermAt};
use crate::sides::{Both, Side};
use crate::variables::Identity;

/// How many terms of a contribution are searched for subscripts.
const MAX_TERMS: usize = 200;

/// Whether a relation gives at most one value of `outputs` for each value of the other variables.
fn is_function(relation: &Set, outputs: &[Var], budget: &Budget) -> Result<bool> {
    let other = relation.substitute(&|var| outputs.contains(&var).then(|| Affine::var(primed(var))))?;
    let own: Vec<Affine> = outputs.iter().map(|&var| Affine::var(var)).collect();
    let primed_vars: Vec<Affine> = outputs.iter().map(|&var| Affine::var(primed(var))).collect();
    relation
        .intersect(&other, budget)?
        .intersect(&Set::lex_less(&own, &primed_vars)?, budget)?
        .is_empty(budget)
}

/// The iterations of an old and a new computation that have the same values in these lists, one to one.
/// Where the values leave an index open, indices of one name are taken to be equal.
pub fn same_instances(
    [old, new]: [&Computation; 2],
    [old_values, new_values]: [&[Piecewise]; 2],
    budget: &Budget,
) -> Result<Option<Set>> {
    let (own, other) = (&old.instances, &new.instances);
    let mut relation = own.domain.intersect(&other.domain, budget)?;
    for (old, new) in old_values.iter().zip(new_values) {
        relation = relation.intersect(&old.eq_set(new, budget)?, budget)?;
    }
    let is_one_to_one = |relation: &Set| {
        Ok(is_function(relation, &own.iterators, budget)? && is_function(relation, &other.iterators, budget)?)
    };
    if is_one_to_one(&relation)? {
        return Ok(Some(relation));
    }
    for (&var, name) in own.iterators.iter().zip(&own.names) {
        if !old_values.iter().any(|it| it.mentions(var))
            && let Some(at) = other.names.iter().position(|it| it == name)
        {
            relation = relation
                .intersect(&Set::equal(&Affine::var(var), &Affine::var(other.iterators[at]))?, budget)?;
        }
    }
    Ok(is_one_to_one(&relation)?.then_some(relation))
}

/// The computation's own subscripts, and then those in its value.
fn subscripts(graph: &DataflowGraph, computation: &Computation) -> Vec<Piecewise> {
    computation
        .subscripts
        .iter()
        .map(|it| it.clone().into())
        .chain(subscripts_in(graph, computation.value))
        .collect()
}

/// Sorted by the variable that they belong to.
pub fn subscripts_in(graph: &DataflowGraph, root: TermId) -> Vec<Piecewise> {
    let (mut found, mut pending) = (Vec::new(), vec![(root, None)]);
    for _ in 0..MAX_TERMS {
        let Some((term, array)) = pending.pop() else { break };
        match &graph.terms[term] {
            Term::Integer(value) if array.is_none() && value.vars().is_empty() => {}
            Term::Integer(value) => found.push((array.unwrap_or(Identity::MAX), value.clone())),
            Term::Read(read) => {
                let read = &graph.reads[*read];
                found.extend(read.subscripts.iter().map(|it| (read.cell, it.clone().into())));
            }
            Term::Apply(function, operands) => {
                let array =
                    if let Function::Initial(variable, _) = function { Some(*variable) } else { None };
                pending.extend(operands.iter().rev().map(|&operand| (operand, array)));
            }
        }
    }
    found.sort_by_key(|it| it.0);
    found.into_iter().map(|it| it.1).collect()
}

struct Contribution<'g, 'a, 't> {
    computation: &'g Computation<'a, 't>,
    value: TermAt,
    subscripts: Vec<Piecewise>,
    /// The iterations that have no partner yet.
    unpaired: Set,
}

fn contributions<'g, 'a, 't>(graph: &'g DataflowGraph<'a, 't>, cell: Cell) -> Vec<Contribution<'g, 'a, 't>> {
    let writers = graph.computations.iter().enumerate().filter(|(_, it)| it.cell == cell);
    let contribution = |(id, computation): (usize, &'g Computation<'a, 't>)| Contribution {
        computation,
        value: TermAt { site: Site::Computation(id), term: computation.value },
        subscripts: subscripts(graph, computation),
        unpaired: computation.instances.domain.clone(),
    };
    writers.map(contribution).collect()
}

/// Pairs those iterations of two contributions that are proved to add the same.
fn pair_off(matcher: &mut Matcher, mut pair: Both<&mut Contribution>) -> Result<()> {
    let (budget, Both { old, new }) = (matcher.budget, &pair);
    let Some(relation) =
        same_instances([old.computation, new.computation], [&old.subscripts, &new.subscripts], budget)?
    else {
        return Ok(());
    };
    let relation = relation.intersect(&old.unpaired, budget)?.intersect(&new.unpaired, budget)?;
    let values = Both { old: old.value, new: new.value };
    if !relation.is_empty(budget)? && matcher.guess(|this| this.prove(values, &relation))? {
        for side in Side::BOTH {
            let paired = relation.project_out(&pair[side.other()].computation.instances.iterators, budget)?;
            pair[side].unpaired = pair[side].unpaired.subtract(&paired, budget)?;
        }
    }
    Ok(())
}

/// Whether each contribution to a cell on one side is exactly one on the other.
pub fn are_equal(matcher: &mut Matcher, cell: Cell) -> Result<bool> {
    let Both { old: mut olds, new: mut news } = matcher.graphs.map(|graph| contributions(graph, cell));
    for old in &mut olds {
        for new in &mut news {
            if old.subscripts.len() == new.subscripts.len()
                && !old.unpaired.is_plainly_empty()
                && !new.unpaired.is_plainly_empty()
            {
                pair_off(matcher, Both { old, new })?;
            }
        }
        if !old.unpaired.is_empty(matcher.budget)? {
            return Ok(false);
        }
    }
    for new in &news {
        if !new.unpaired.is_empty(matcher.budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}
