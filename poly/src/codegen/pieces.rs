//! Writes a piecewise expression, with `min`, `max`, `/` or `mod` where one of them describes it.

use super::arithmetic::{affine, terms};
use super::conditions::conjuncts;
use super::syntax::{Division, Expr, Extremum};
use crate::constraint::Constraint;
use crate::{Affine, Budget, Piecewise, Result, Set, Unknown};

/// Each piece can add a level of nesting.
const MAX_PIECES: usize = 200;

type Piece = (Set, Affine);

pub fn piecewise(value: &Piecewise, context: &Set, budget: &Budget) -> Result<Expr> {
    let mut pieces = Vec::new();
    for (domain, value) in value.pieces() {
        pieces.push((domain.intersect(context, budget)?.pruned(budget)?, value.clone()));
    }
    let fewest = Piecewise::from_pieces(pieces).with_fewer_pieces(budget)?;
    let pieces: Vec<Piece> = fewest.pieces().map(|(domain, value)| (domain.clone(), value.clone())).collect();
    if pieces.len() > MAX_PIECES { Err(Unknown::Budget) } else { choice(&pieces, budget) }
}

fn domain(pieces: &[Piece]) -> Set {
    pieces.iter().fold(Set::empty(), |all, piece| all.union(&piece.0))
}

/// An expression that is right on the domains of the pieces.
fn choice(pieces: &[Piece], budget: &Budget) -> Result<Expr> {
    // Where nothing has a value, any expression is right.
    let Some((first, others)) = pieces.split_first() else { return Ok(Expr::constant(0)) };
    if others.is_empty() {
        return affine(&first.1, &first.0, budget);
    }
    let whole = domain(pieces).coalesce(budget)?;
    if let [second] = others
        && let Some(division) = truncation(first, second, &whole, budget)?
    {
        return Ok(division);
    }
    for kind in [Extremum::Min, Extremum::Max] {
        if is_extreme(kind, pieces, budget)? {
            return Ok(Expr::Extreme(kind, operands(pieces, &whole, budget)?));
        }
    }
    if let Some(clamped) = clamp(pieces, &whole, budget)? {
        return Ok(clamped);
    }
    let values = [affine(&first.1, &first.0, budget)?, choice(others, budget)?];
    Ok(Expr::Select(conjuncts(&first.0, &whole, budget)?, Box::new(values)))
}

fn operands(pieces: &[Piece], context: &Set, budget: &Budget) -> Result<Vec<Expr>> {
    pieces.iter().map(|piece| affine(&piece.1, context, budget)).collect()
}

/// Where `value` is at least as extreme as `other`.
fn prevails(kind: Extremum, value: &Affine, other: &Affine) -> Result<Set> {
    if kind == Extremum::Min { Set::le(value, other) } else { Set::le(other, value) }
}

fn prevails_on_domain(kind: Extremum, piece: &Piece, others: &[Piece], budget: &Budget) -> Result<bool> {
    for other in others {
        if !piece.0.is_subset(&prevails(kind, &piece.1, &other.1)?, budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_extreme(kind: Extremum, pieces: &[Piece], budget: &Budget) -> Result<bool> {
    pieces.iter().try_fold(true, |all, piece| Ok(all && prevails_on_domain(kind, piece, pieces, budget)?))
}

/// Finds `max(a, min(b, c))` or `min(a, max(b, c))`.
fn clamp(pieces: &[Piece], context: &Set, budget: &Budget) -> Result<Option<Expr>> {
    for (index, outer) in pieces.iter().enumerate() {
        let inner = [&pieces[..index], &pieces[index + 1..]].concat();
        for kind in [Extremum::Min, Extremum::Max] {
            let mut wins = Set::empty();
            let mut fits = is_extreme(kind.opposite(), &inner, budget)?;
            for piece in &inner {
                fits = fits && prevails_on_domain(kind, piece, std::slice::from_ref(outer), budget)?;
                wins = wins.union(&prevails(kind, &outer.1, &piece.1)?);
            }
            if fits && outer.0.is_subset(&wins, budget)? {
                let inner = Expr::extreme(kind.opposite(), operands(&inner, context, budget)?);
                return Ok(Some(Expr::Extreme(kind, vec![affine(&outer.1, context, budget)?, inner])));
            }
        }
    }
    Ok(None)
}

/// Finds `rest + k*(a/d)` with a quotient that rounds toward zero, which has one piece for each sign of `a`.
fn truncation(first: &Piece, second: &Piece, context: &Set, budget: &Budget) -> Result<Option<Expr>> {
    for (up, down) in [(first, second), (second, first)] {
        let slacks = up.0.conjunctions().iter().flat_map(|c| c.constraints()).flat_map(Constraint::slacks);
        for dividend in slacks {
            for (floor, coefficient) in up.1.floors() {
                let divisor = floor.divisor;
                let (below, above) = (dividend.floor_div(divisor)?, dividend.ceil_div(divisor)?);
                for factor in [*coefficient, -coefficient] {
                    let rest = up.1.combine(1, &below, -factor)?;
                    let fits = rest.floors().len() < up.1.floors().len()
                        && rest.combine(1, &above, factor)? == down.1
                        && up.0.implies(Constraint::non_negative(dividend.clone())?, budget)?
                        && down.0.implies(Constraint::non_negative(dividend.times(-1)?)?, budget)?;
                    if fits {
                        return quotient_or_remainder(rest, factor, &dividend, divisor, context, budget)
                            .map(Some);
                    }
                }
            }
        }
    }
    Ok(None)
}

fn quotient_or_remainder(
    rest: Affine,
    factor: i64,
    dividend: &Affine,
    divisor: i64,
    context: &Set,
    budget: &Budget,
) -> Result<Expr> {
    let other_rest = rest.combine(1, dividend, factor / divisor)?;
    let is_remainder = factor % divisor == 0 && other_rest.term_count() < rest.term_count();
    let (kind, rest, factor) = if is_remainder {
        (Division::Remainder, other_rest, -factor / divisor)
    } else {
        (Division::Quotient, rest, factor)
    };
    let (mut terms, constant) = terms(&rest, context, budget)?;
    terms.push((factor, Expr::Divide(kind, Box::new(affine(dividend, context, budget)?), divisor)));
    Ok(Expr::sum(terms, constant))
}
