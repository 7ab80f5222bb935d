//! One condition on integers, in a normal form.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::affine::Floor;
use crate::integer::{add, mul, sub};
use crate::interval::Interval;
use crate::{Affine, Result, Var};

/// `form` lies in `range`.
///
/// The form has no constant and no common factor, and its first coefficient is positive. So parallel
/// constraints have equal forms, and an equality is a range of one value. True and false have the
/// form 0.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint {
    form: Affine,
    range: Interval,
}

/// A constraint read as `low <= numerator mod divisor <= high`.
pub struct Remainder<'a> {
    pub numerator: &'a Affine,
    pub divisor: i64,
    pub low: i64,
    pub high: i64,
}

impl Constraint {
    pub fn new(expression: Affine, range: Interval) -> Result<Constraint> {
        let constant = expression.constant_term();
        let Some(leading) = expression.coefficients().next() else {
            return Ok(Constraint::truth(range.contains(constant)));
        };
        let mut range = if constant == 0 { range } else { range.offset(sub(0, constant)?)? };
        let mut form = expression.with_constant(0);
        let factor = if leading.abs() == 1 { leading } else { form.content() * leading.signum() };
        if factor != 1 {
            form.divide_exactly(factor);
            range = range.divided(factor);
        }
        if range.is_empty() || range == Interval::ALL {
            return Ok(Constraint::truth(!range.is_empty()));
        }
        let constraint = Constraint { form, range };
        if constraint.form.has_floors() { constraint.simplify_floors() } else { Ok(constraint) }
    }

    pub fn truth(holds: bool) -> Constraint {
        Constraint { form: Affine::default(), range: if holds { Interval::ALL } else { Interval::EMPTY } }
    }

    pub fn non_negative(expression: Affine) -> Result<Constraint> {
        Constraint::new(expression, Interval::NON_NEGATIVE)
    }

    pub fn positive(expression: Affine) -> Result<Constraint> {
        Constraint::new(expression, Interval::POSITIVE)
    }

    pub fn negative(expression: Affine) -> Result<Constraint> {
        Constraint::new(expression, Interval::NEGATIVE)
    }

    pub fn zero(expression: Affine) -> Result<Constraint> {
        Constraint::new(expression, Interval::ZERO)
    }

    pub fn divisible(expression: &Affine, divisor: i64) -> Result<Constraint> {
        Constraint::zero(expression.modulo(divisor)?)
    }

    fn simplify_floors(self) -> Result<Constraint> {
        if let Some((numerator, divisor)) = self.form.as_quotient()? {
            let low = self.range.low().map(|low| mul(low, divisor)).transpose()?;
            let high = self.range.high().map(|high| add(mul(high, divisor)?, divisor - 1)).transpose()?;
            return Constraint::new(numerator, Interval::new(low, high)?);
        }
        let Some((floor, sign)) = self.remainder_floor() else { return Ok(self) };
        let (shift, divisor) = (floor.numerator.constant_term(), floor.divisor);
        let possible = Interval::between(-shift, divisor - 1 - shift)?;
        let range = self.range.times(sign)?.intersect(possible);
        if range.is_empty() || range == possible {
            return Ok(Constraint::truth(!range.is_empty()));
        }
        // Unless the residues wrap around, the numerator needs no constant, and all of them share a form.
        if shift != 0 && !(range.contains(-1) && range.contains(0)) {
            let residues = if range.smallest_member() < 0 { range.offset(divisor)? } else { range };
            return Constraint::new(floor.numerator.clone().with_constant(0).modulo(divisor)?, residues);
        }
        Ok(Constraint { range: range.times(sign)?, form: self.form })
    }

    /// The floor and sign for which the form is `sign * (a - d*floor(a/d))`, but for a constant.
    fn remainder_floor(&self) -> Option<(&Arc<Floor>, i64)> {
        let ((floor, coefficient), inner) = self.form.floors().split_last()?;
        let sign = -coefficient.signum();
        let numerator = &floor.numerator;
        let is_remainder = coefficient.abs() == floor.divisor
            && self.form.terms().eq(numerator.terms().map(|(var, c)| (var, sign * c)))
            && inner.iter().map(|(f, c)| (f, *c)).eq(numerator.floors().iter().map(|(f, c)| (f, sign * c)));
        is_remainder.then_some((floor, sign))
    }

    pub fn as_remainder(&self) -> Option<Remainder<'_>> {
        let (floor, sign) = self.remainder_floor()?;
        let range = self.range.times(sign).ok()?.offset(floor.numerator.constant_term()).ok()?;
        let (low, high) = range.low().zip(range.high())?;
        Some(Remainder { numerator: &floor.numerator, divisor: floor.divisor, low, high })
    }

    pub fn form(&self) -> &Affine {
        &self.form
    }

    pub fn range(&self) -> Interval {
        self.range
    }

    /// Intersects the range with that of a parallel constraint.
    pub fn narrow(&mut self, range: Interval) {
        self.range = self.range.intersect(range);
    }

    pub fn as_truth(&self) -> Option<bool> {
        self.form.is_constant().then(|| !self.range.is_empty())
    }

    pub fn is_equality(&self) -> bool {
        self.range.as_point().is_some()
    }

    /// The expression that an equality sets to zero.
    pub fn as_equality(&self) -> Option<Affine> {
        self.range.as_point().map(|value| self.form.clone().with_constant(-value))
    }

    /// The expressions that this keeps from being negative.
    pub fn slacks(&self) -> impl Iterator<Item = Affine> {
        let above = self.range.low().map(|low| self.form.clone().with_constant(-low));
        let below = self.range.high().map(|high| self.form.map_numbers(|c| -c, high));
        above.into_iter().chain(below)
    }

    /// Splits a range with two ends, so that each part has one opposite. A remainder needs no split.
    pub fn sides(&self) -> SmallVec<[Constraint; 2]> {
        if self.range.width().is_none() || self.remainder_floor().is_some() {
            return smallvec![self.clone()];
        }
        let side = |range| Constraint { form: self.form.clone(), range };
        SmallVec::from_buf([side(self.range.without_high()), side(self.range.without_low())])
    }

    /// The negation of one of the `sides`.
    pub fn opposite(&self) -> Result<Constraint> {
        if let Some(holds) = self.as_truth() {
            return Ok(Constraint::truth(!holds));
        }
        if let Some(Remainder { numerator, divisor, low, high }) = self.as_remainder() {
            let others = Interval::between(0, divisor - 2 - (high - low))?;
            return Constraint::new(numerator.offset(-high - 1)?.modulo(divisor)?, others);
        }
        let (low, high) = (self.range.high().map(|high| high + 1), self.range.low().map(|low| low - 1));
        Ok(Constraint { form: self.form.clone(), range: Interval::new(low, high)? })
    }

    pub fn substitute(&self, replacement: &dyn Fn(Var) -> Option<Affine>) -> Result<Constraint> {
        Constraint::new(self.form.substitute(replacement)?, self.range)
    }

    pub fn holds_at(&self, value: &impl Fn(Var) -> Option<i64>) -> Option<bool> {
        self.form.eval_with(value).map(|value| self.range.contains(value))
    }
}
