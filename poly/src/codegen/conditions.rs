//! Writes a set as tests.

use super::arithmetic::{affine, terms};
use super::syntax::{Division, Expr, Relation, Test};
use crate::affine::FreshVars;
use crate::conjunction::Conjunction;
use crate::constraint::{Constraint, Remainder};
use crate::integer::{nearest_rem, sub};
use crate::set::gist;
use crate::{Affine, Budget, Result, Set};

/// Tests that all hold for the points of `set`, and for no other point of `context`.
pub fn conjuncts(set: &Set, context: &Set, budget: &Budget) -> Result<Vec<Test>> {
    let set = set.coalesce(budget)?.gist(context, budget)?.coalesce(budget)?;
    let Some((first, others)) = set.conjunctions().split_first() else {
        return Ok(vec![Test::Any(Vec::new())]);
    };
    let shared: Conjunction =
        first.sides().filter(|side| others.iter().all(|other| other.plainly_implies(side))).collect();
    let mut tests = conjunction(&shared, context, budget)?;
    if !others.is_empty() {
        let context = context.restricted(&shared);
        tests.extend(alternatives(&set.gist(&context, budget)?, context, budget)?);
    }
    Ok(tests)
}

/// Simplifies each disjunct by the failure of the earlier ones.
fn alternatives(set: &Set, mut context: Set, budget: &Budget) -> Result<Vec<Test>> {
    if let [gap] = set.complement(budget)?.coalesce(budget)?.conjunctions()
        && let [only] = gap.constraints()
        && let Some(zero) = only.as_equality().filter(|_| only.as_remainder().is_none())
    {
        return Ok(vec![comparison(&zero, Relation::Unequal, &context, budget)?]);
    }
    let mut lists = Vec::new();
    for disjunct in set.conjunctions() {
        let needed = gist(disjunct, context.conjunctions(), budget)?;
        if needed.is_universe() {
            return Ok(Vec::new());
        }
        if !needed.is_plainly_empty() {
            lists.push(conjunction(&needed, &context, budget)?);
            context = context.subtract(&Set::of([needed]), budget)?;
        }
    }
    Ok(if lists.len() == 1 { lists.remove(0) } else { vec![Test::Any(lists)] })
}

/// Simplifies each constraint by the earlier ones. Those with floors come last, as they gain most.
pub fn conjunction(constraints: &Conjunction, context: &Set, budget: &Budget) -> Result<Vec<Test>> {
    let mut ordered: Vec<&Constraint> = constraints.constraints().iter().collect();
    ordered.sort_by_key(|constraint| constraint.form().has_floors());
    let mut context = context.clone();
    let mut tests = Vec::new();
    for constraint in ordered {
        if context.implies(constraint.clone(), budget)? {
            continue;
        }
        if let Some(test) =
            constraint.as_remainder().map(|r| divisibility(&r, &context, budget)).transpose()?.flatten()
        {
            tests.push(test);
        } else if let Some(zero) = constraint.as_equality() {
            tests.push(comparison(&zero, Relation::Equal, &context, budget)?);
        } else {
            for slack in constraint.slacks() {
                if !context.implies(Constraint::non_negative(slack.clone())?, budget)? {
                    tests.push(comparison(&slack, Relation::AtLeast, &context, budget)?);
                }
            }
        }
        context = context.restricted(&Conjunction::from_iter([constraint.clone()]));
    }
    Ok(tests)
}

/// A test for one residue or for all but one. Comparing with 0 is right for either sign.
fn divisibility(remainder: &Remainder, context: &Set, budget: &Budget) -> Result<Option<Test>> {
    let &Remainder { numerator, divisor, low, high } = remainder;
    let (mut relation, residue) = match high - low {
        0 => (Relation::Equal, low),
        width if width == divisor - 2 => (Relation::Unequal, high + 1),
        _ => return Ok(None),
    };
    let mut dividend = numerator.clone().with_constant(0);
    let mut residue = (residue - numerator.constant_term()).rem_euclid(divisor);
    if residue != 0 && !context.implies(Constraint::non_negative(dividend.clone())?, budget)? {
        if divisor == 2 {
            relation = Relation::Unequal;
        } else {
            dividend = dividend.with_constant(-nearest_rem(residue, divisor));
        }
        residue = 0;
    }
    let left = Expr::Divide(Division::Remainder, Box::new(affine(&dividend, context, budget)?), divisor);
    Ok(Some(Test::Compare(left, relation, Expr::constant(residue))))
}

/// Compares `value` with 0, by `Equal`, `Unequal` or `AtLeast`, with no term negative on either side.
fn comparison(value: &Affine, mut relation: Relation, context: &Set, budget: &Budget) -> Result<Test> {
    let (terms, constant) = terms(value, context, budget)?;
    // The left side gets the innermost loop variable, or else the first term.
    let loop_var = |term: &(i64, Expr)| match term.1 {
        Expr::Var(var) if FreshVars::is_fresh(var) => Some(var),
        _ => None,
    };
    let sign = terms.iter().rev().max_by_key(|term| loop_var(term)).map_or(1, |term| term.0.signum());
    let (left, right): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| term.0.signum() == sign);
    let mut limit = if sign > 0 { sub(0, constant)? } else { constant };
    if relation == Relation::AtLeast {
        let is_strict = limit == sign && !right.is_empty();
        relation = match (sign > 0, is_strict) {
            (true, false) => Relation::AtLeast,
            (true, true) => Relation::Greater,
            (false, false) => Relation::AtMost,
            (false, true) => Relation::Less,
        };
        limit = if is_strict { 0 } else { limit };
    }
    let side = |terms: Vec<(i64, Expr)>, constant| {
        Expr::sum(terms.into_iter().map(|(c, e)| (c.abs(), e)).collect(), constant)
    };
    Ok(Test::Compare(side(left, 0), relation, side(right, limit)))
}
