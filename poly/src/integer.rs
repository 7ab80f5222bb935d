//! Checked arithmetic. No result is `i64::MIN`, so every result can be negated.

use crate::{Result, Unknown};

#[inline]
fn negatable(value: Option<i64>) -> Result<i64> {
    value.filter(|&value| value != i64::MIN).ok_or(Unknown::Overflow)
}

#[inline]
pub fn add(a: i64, b: i64) -> Result<i64> {
    negatable(a.checked_add(b))
}

#[inline]
pub fn sub(a: i64, b: i64) -> Result<i64> {
    negatable(a.checked_sub(b))
}

#[inline]
pub fn mul(a: i64, b: i64) -> Result<i64> {
    negatable(a.checked_mul(b))
}

/// `a*x + b*y`
#[inline]
pub fn combine(a: i64, x: i64, b: i64, y: i64) -> Result<i64> {
    add(mul(a, x)?, mul(b, y)?)
}

pub fn narrow(value: i128) -> Result<i64> {
    negatable(i64::try_from(value).ok())
}

/// Never negative. Neither argument may be `i64::MIN`.
#[inline]
pub fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.abs(), b.abs());
    if a == 1 || b == 1 {
        return 1;
    }
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// `divisor` is positive.
#[inline]
pub fn ceil_div(value: i64, divisor: i64) -> i64 {
    value.div_euclid(divisor) + i64::from(value.rem_euclid(divisor) != 0)
}

/// The quotient whose remainder lies in `(-divisor/2, divisor/2]`. `divisor` is positive.
pub fn nearest_div(value: i64, divisor: i64) -> i64 {
    value.div_euclid(divisor) + i64::from(value.rem_euclid(divisor) > divisor / 2)
}

/// The remainder of `nearest_div`.
pub fn nearest_rem(value: i64, divisor: i64) -> i64 {
    let remainder = value.rem_euclid(divisor);
    if remainder > divisor / 2 { remainder - divisor } else { remainder }
}
