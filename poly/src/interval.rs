//! Ranges of integers that may lack either end.

use crate::integer::{add, ceil_div, mul};
use crate::{Result, Unknown};

const NO_LOW: i64 = i64::MIN;
const NO_HIGH: i64 = i64::MAX;

/// The extreme values stand for a missing end, so a real end lies strictly between `±i64::MAX`.
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Interval {
    low: i64,
    high: i64,
}

#[inline]
fn end(value: Option<i64>, missing: i64) -> Result<i64> {
    match value {
        Some(value) if value <= -NO_HIGH || value == NO_HIGH => Err(Unknown::Overflow),
        _ => Ok(value.unwrap_or(missing)),
    }
}

impl Interval {
    pub const ALL: Interval = Interval { low: NO_LOW, high: NO_HIGH };
    pub const EMPTY: Interval = Interval { low: 1, high: 0 };
    pub const ZERO: Interval = Interval { low: 0, high: 0 };
    pub const NON_NEGATIVE: Interval = Interval { low: 0, high: NO_HIGH };
    pub const POSITIVE: Interval = Interval { low: 1, high: NO_HIGH };
    pub const NEGATIVE: Interval = Interval { low: NO_LOW, high: -1 };

    #[inline]
    pub fn new(low: Option<i64>, high: Option<i64>) -> Result<Interval> {
        Ok(Interval { low: end(low, NO_LOW)?, high: end(high, NO_HIGH)? })
    }

    pub fn between(low: i64, high: i64) -> Result<Interval> {
        Interval::new(Some(low), Some(high))
    }

    pub fn at_least(low: i64) -> Result<Interval> {
        Interval::new(Some(low), None)
    }

    pub fn at_most(high: i64) -> Result<Interval> {
        Interval::new(None, Some(high))
    }

    #[inline]
    pub fn low(self) -> Option<i64> {
        (self.low != NO_LOW).then_some(self.low)
    }

    #[inline]
    pub fn high(self) -> Option<i64> {
        (self.high != NO_HIGH).then_some(self.high)
    }

    pub fn without_high(self) -> Interval {
        Interval { high: NO_HIGH, ..self }
    }

    pub fn without_low(self) -> Interval {
        Interval { low: NO_LOW, ..self }
    }

    /// The distance between the ends, saturated.
    pub fn width(self) -> Option<i64> {
        Some(self.high()?.saturating_sub(self.low()?))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    #[inline]
    pub fn as_point(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    #[inline]
    pub fn contains(self, value: i64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn includes(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    #[inline]
    pub fn intersect(self, other: Interval) -> Interval {
        Interval { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// The member nearest to zero, if the interval is not empty.
    #[inline]
    pub fn smallest_member(self) -> i64 {
        self.low.max(0).min(self.high)
    }

    #[inline]
    pub fn negated(self) -> Interval {
        Interval {
            low: self.high().map_or(NO_LOW, |high| -high),
            high: self.low().map_or(NO_HIGH, |low| -low),
        }
    }

    #[inline]
    fn map(self, change: impl Fn(i64) -> Result<i64>) -> Result<Interval> {
        Interval::new(self.low().map(&change).transpose()?, self.high().map(&change).transpose()?)
    }

    #[inline]
    pub fn offset(self, amount: i64) -> Result<Interval> {
        self.map(|end| add(end, amount))
    }

    /// `factor` is not zero.
    #[inline]
    pub fn times(self, factor: i64) -> Result<Interval> {
        let oriented = if factor < 0 { self.negated() } else { self };
        if factor.abs() == 1 { Ok(oriented) } else { oriented.map(|end| mul(end, factor.abs())) }
    }

    #[inline]
    pub fn plus(self, other: Interval) -> Result<Interval> {
        let sum = |a: Option<i64>, b: Option<i64>| a.zip(b).map(|(a, b)| add(a, b)).transpose();
        Interval::new(sum(self.low(), other.low())?, sum(self.high(), other.high())?)
    }

    /// The integers whose product with `factor`, which is not zero, is a member.
    #[inline]
    pub fn divided(self, factor: i64) -> Interval {
        let oriented = if factor < 0 { self.negated() } else { self };
        if factor.abs() == 1 {
            return oriented;
        }
        Interval {
            low: oriented.low().map_or(NO_LOW, |low| ceil_div(low, factor.abs())),
            high: oriented.high().map_or(NO_HIGH, |high| high.div_euclid(factor.abs())),
        }
    }
}
