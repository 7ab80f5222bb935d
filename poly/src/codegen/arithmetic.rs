//! Writes a quasi-affine expression with the division that the languages have, where that is right.

use super::syntax::{Division, Expr};
use crate::affine::FreshVars;
use crate::constraint::Constraint;
use crate::integer::{ceil_div, mul};
use crate::{Affine, Budget, Result, Set};

pub fn affine(value: &Affine, context: &Set, budget: &Budget) -> Result<Expr> {
    let (terms, constant) = terms(value, context, budget)?;
    Ok(Expr::sum(terms, constant))
}

/// The terms of `value`, with loop variables first and divisions last, and its constant.
pub fn terms(value: &Affine, context: &Set, budget: &Budget) -> Result<(Vec<(i64, Expr)>, i64)> {
    let mut rest = value.clone();
    let mut divisions = Vec::new();
    // The last floor is inside no other, so each turn brings in only simpler ones.
    while let Some((floor, coefficient)) = rest.floors().last().cloned() {
        let whole = Affine::of_floor(&floor);
        rest.add_scaled(&whole, -coefficient)?;
        let term = Term { rest, coefficient, numerator: floor.numerator.clone(), divisor: floor.divisor };
        if let Some(known) = term.without_floor(&whole, context, budget)? {
            rest = known;
            continue;
        }
        let (kind, best) = term.best_spelling(context, budget)?;
        let dividend = Box::new(affine(&best.numerator, context, budget)?);
        divisions.push((best.coefficient, Expr::Divide(kind, dividend, best.divisor)));
        rest = best.rest;
    }
    let mut plain: Vec<_> = rest.terms().collect();
    plain.sort_by_key(|term| !FreshVars::is_fresh(term.0));
    let plain = plain.into_iter().map(|(var, coefficient)| (coefficient, Expr::Var(var)));
    Ok((plain.chain(divisions.into_iter().rev()).collect(), rest.constant_term()))
}

/// `rest + coefficient * floor(numerator / divisor)`, or the same with `mod` for `floor`.
#[derive(Clone)]
struct Term {
    rest: Affine,
    coefficient: i64,
    numerator: Affine,
    divisor: i64,
}

fn only_value(value: &Affine, context: &Set, budget: &Budget) -> Result<Option<i64>> {
    Ok(context.range_of(value, budget)?.and_then(|(low, high)| low.filter(|_| low == high)))
}

impl Term {
    /// The same value with no division, if the context fixes the quotient or the remainder.
    fn without_floor(&self, floor: &Affine, context: &Set, budget: &Budget) -> Result<Option<Affine>> {
        if let Some(quotient) = only_value(floor, context, budget)? {
            return self.rest.offset(mul(self.coefficient, quotient)?).map(Some);
        }
        let Some(term) = self.as_remainder()? else { return Ok(None) };
        let remainder = only_value(&self.numerator.modulo(self.divisor)?, context, budget)?;
        remainder.map(|remainder| term.rest.offset(mul(term.coefficient, remainder)?)).transpose()
    }

    /// Uses `d*floor(a/d) = a - mod(a, d)`.
    fn as_remainder(&self) -> Result<Option<Term>> {
        if self.coefficient % self.divisor != 0 {
            return Ok(None);
        }
        let multiple = self.coefficient / self.divisor;
        Ok(Some(Term {
            rest: self.rest.combine(1, &self.numerator, multiple)?,
            coefficient: -multiple,
            ..self.clone()
        }))
    }

    /// Uses `floor(a/d) = -floor((d - 1 - a)/d)`.
    fn negated(&self) -> Result<Term> {
        let numerator = self.numerator.times(-1)?.offset(self.divisor - 1)?;
        Ok(Term { coefficient: -self.coefficient, numerator, ..self.clone() })
    }

    /// The same value as an exact quotient, if the context fixes the remainder.
    fn without_remainder(&self, context: &Set, budget: &Budget) -> Result<Option<Term>> {
        let remainder = only_value(&self.numerator.modulo(self.divisor)?, context, budget)?;
        let numerator = remainder.map(|remainder| self.numerator.offset(-remainder)).transpose()?;
        Ok(numerator.map(|numerator| Term { numerator, ..self.clone() }))
    }

    /// Uses `floor(a/d) = floor((a + d*s)/d) - s`.
    fn shifted(&self, shift: &Affine) -> Result<Term> {
        let rest = self.rest.combine(1, shift, -self.coefficient)?;
        Ok(Term { rest, numerator: self.numerator.combine(1, shift, self.divisor)?, ..self.clone() })
    }

    /// Shifts that empty the rest, shorten the numerator, or borrow enough to keep it from being negative.
    fn shifts(&self, context: &Set, budget: &Budget) -> Result<Vec<Affine>> {
        let share = |c: i64| {
            c.checked_rem(self.coefficient).filter(|&left| left == 0).map_or(0, |_| c / self.coefficient)
        };
        let constant = Affine::constant(share(self.rest.constant_term()));
        let mut shared = constant.clone();
        for (var, coefficient) in self.rest.terms().filter(|term| self.numerator.coefficient(term.0) != 0) {
            shared.add_term(var, share(coefficient))?;
        }
        let mut shifts = vec![Affine::default(), Affine::constant(-1), constant, shared];
        if self.divisor == 2 {
            // The parity does not depend on the signs.
            shifts.push(self.numerator.times(-1)?.with_constant(0));
        }
        if let Some((Some(low @ ..0), _)) = context.range_of(&self.numerator, budget)? {
            shifts.push(Affine::constant(ceil_div(-low, self.divisor)));
        }
        Ok(shifts)
    }

    fn best_spelling(&self, context: &Set, budget: &Budget) -> Result<(Division, Term)> {
        let mut spellings = Vec::new();
        // Coming first, an exact quotient wins a tie.
        let mut orientations = Vec::new();
        if let Some(exact) = self.without_remainder(context, budget)? {
            let numerator = exact.numerator.times(-1)?;
            orientations
                .extend([Term { coefficient: -exact.coefficient, numerator, ..exact.clone() }, exact]);
        }
        orientations.extend([self.clone(), self.negated()?]);
        for oriented in orientations {
            for shift in oriented.shifts(context, budget)? {
                let term = oriented.shifted(&shift)?;
                let is_plain = context.implies(Constraint::non_negative(term.numerator.clone())?, budget)?
                    || context.implies(Constraint::divisible(&term.numerator, term.divisor)?, budget)?;
                let remainder = term.as_remainder()?;
                spellings.push((if is_plain { Division::Quotient } else { Division::Floor }, term));
                spellings.extend(
                    remainder
                        .map(|term| (if is_plain { Division::Remainder } else { Division::Modulo }, term)),
                );
            }
        }
        let best = spellings.into_iter().min_by_key(|(kind, term)| term.effort(*kind));
        Ok(best.unwrap_or((Division::Floor, self.clone())))
    }

    /// How hard this is to read.
    fn effort(&self, kind: Division) -> usize {
        let length = |sum: &Affine| {
            let products = sum.coefficients().filter(|c| c.abs() > 1).count();
            4 * sum.complexity() + 2 * products + 3 * usize::from(sum.constant_term() != 0)
        };
        let awkwardness = match kind {
            Division::Quotient | Division::Remainder => 0,
            Division::Modulo => 12,
            Division::Floor => 18,
        };
        let minus_signs =
            usize::from(self.coefficient < 0) + usize::from(self.numerator.coefficients().all(|c| c < 0));
        length(&self.rest) + length(&self.numerator) + awkwardness + minus_signs
    }
}
