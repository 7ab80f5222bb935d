//! Whether two real expressions are the same rational function of their parts.
//!
//! An *atom* is a largest part that is not arithmetic, such as `a(i)` or `sin(x)`. Atoms that are proved
//! equal become one unknown. Both expressions are then evaluated modulo a prime of 61 bits, at two fixed
//! points (Schwartz, 1980). Different functions agree at one point with a chance of their degree in 2^61.
//!
//! So `(a(i) + b)/2.` and `0.5*b + 0.5*a(j)` are equal wherever `i = j`.

use fortdiff_poly::{Result, Set};
use fortdiff_semantics::ir::{Operator, Type};
use fortdiff_tree::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Function, Term, TermId};
use crate::matching::{Matcher, Pair, with_terms};
use crate::sides::{Both, Side};

const PRIME: u64 = (1 << 61) - 1;
const POINTS: u64 = 2;
const MAX_ATOMS: usize = 80;

/// Both factors are below the prime.
fn times(left: u64, right: u64) -> u64 {
    // 2^61 is 1 modulo the prime, so the high bits add to the low ones.
    let product = u128::from(left) * u128::from(right);
    ((product as u64 & PRIME) + (product >> 61) as u64) % PRIME
}

/// `None` for a negative power of zero.
fn power(base: u64, exponent: i64) -> Option<u64> {
    let bits = exponent.rem_euclid(PRIME as i64 - 1);
    let mut value = 1;
    for bit in (0..i64::BITS - bits.leading_zeros()).rev() {
        value = times(value, value);
        if bits >> bit & 1 == 1 {
            value = times(value, base);
        }
    }
    (base != 0 || exponent > 0).then_some(value)
}

/// The exact value of a decimal literal such as `1.5d-3_rp`.
fn literal(text: &[u8]) -> Option<u64> {
    let text = std::str::from_utf8(text).ok()?.split('_').next()?.to_ascii_lowercase();
    let text = text.trim_end_matches(['f', 'l']);
    let (digits, exponent) = text.split_once(['e', 'd', 'q']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let value = whole
        .chars()
        .chain(fraction.chars())
        .try_fold(0, |value, digit| Some((times(value, 10) + u64::from(digit.to_digit(10)?)) % PRIME))?;
    Some(times(value, power(10, i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64)?))
}

/// SplitMix64, so that the points have no pattern that a formula could meet.
fn point(seed: u64) -> u64 {
    let mut value = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (value ^ value >> 31) % PRIME
}

impl Matcher<'_, '_, '_> {
    fn constant(&self, side: Side, term: TermId) -> Option<i64> {
        if let Term::Integer(value) = self.term(side, term) { value.as_affine()?.as_constant() } else { None }
    }

    pub fn is_arithmetic(&self, side: Side, term: TermId) -> bool {
        match self.term(side, term) {
            Term::Apply(Function::Operator(operator, types), operands)
                if types.first().is_some_and(|it| it.is_floating()) =>
            {
                match operator {
                    Operator::Add
                    | Operator::Subtract
                    | Operator::Multiply
                    | Operator::Divide
                    | Operator::Negate
                    | Operator::Group => true,
                    Operator::Power => {
                        self.constant(side, operands[1]).is_some_and(|it| it != 0 && it.abs() < 1000)
                    }
                    // The real part of a complex number is not the number.
                    Operator::Convert => {
                        types[1].is_numeric() && !(types[0].is_real() && matches!(types[1], Type::Complex(_)))
                    }
                    _ => false,
                }
            }
            Term::Apply(Function::Syntax(label, ..), _) => {
                label.kind == Kind::Real && literal(label.value).is_some()
            }
            _ => false,
        }
    }

    fn atoms(&self, side: Side, root: TermId) -> Result<Vec<TermId>> {
        let (mut atoms, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![root]);
        while let Some(term) = pending.pop() {
            self.budget.spend(1)?;
            match self.term(side, term) {
                _ if !seen.insert(term) || self.constant(side, term).is_some() => {}
                Term::Apply(_, operands) if self.is_arithmetic(side, term) => {
                    pending.extend(operands.iter().rev())
                }
                _ => atoms.push(term),
            }
        }
        Ok(atoms)
    }

    /// `known` starts with the values of the atoms. `None` on a division by zero.
    fn evaluate(&self, side: Side, term: TermId, known: &mut FxHashMap<TermId, u64>) -> Option<u64> {
        if let Some(&value) = known.get(&term) {
            return Some(value);
        }
        if let Some(constant) = self.constant(side, term) {
            return Some(constant.rem_euclid(PRIME as i64) as u64);
        }
        let Term::Apply(function, operands) = self.term(side, term) else { return None };
        let values: Vec<u64> =
            operands.iter().map(|&it| self.evaluate(side, it, known)).collect::<Option<_>>()?;
        let value = match (function, &values[..]) {
            (Function::Syntax(label, ..), _) => literal(label.value)?,
            (Function::Operator(Operator::Add, _), &[left, right]) => (left + right) % PRIME,
            (Function::Operator(Operator::Subtract, _), &[left, right]) => (left + PRIME - right) % PRIME,
            (Function::Operator(Operator::Multiply, _), &[left, right]) => times(left, right),
            (Function::Operator(Operator::Divide, _), &[left, right]) => times(left, power(right, -1)?),
            (Function::Operator(Operator::Power, _), &[base, _]) => {
                power(base, self.constant(side, operands[1])?)?
            }
            (Function::Operator(Operator::Negate, _), &[inner]) => (PRIME - inner) % PRIME,
            (_, &[inner]) => inner,
            _ => return None,
        };
        known.insert(term, value);
        Some(value)
    }

    /// Numbers the atoms so that those which are proved equal share a number.
    fn classes(&mut self, pair: Pair, atoms: &Both<Vec<TermId>>, relation: &Set) -> Result<Both<Vec<u64>>> {
        let (old_count, new_count) = (atoms.old.len() as u64, atoms.new.len() as u64);
        let mut classes =
            Both { old: Vec::from_iter(0..old_count), new: Vec::from_iter(old_count..old_count + new_count) };
        for (old_at, &old) in atoms.old.iter().enumerate() {
            for (new_at, &new) in atoms.new.iter().enumerate() {
                let (terms, kept, merged) = (Both { old, new }, classes.old[old_at], classes.new[new_at]);
                if kept != merged
                    && self.resemblance(terms, 2).is_some()
                    && self.guess(|this| this.prove(with_terms(pair, terms), relation))?
                {
                    classes
                        .old
                        .iter_mut()
                        .chain(&mut classes.new)
                        .filter(|it| **it == merged)
                        .for_each(|it| *it = kept);
                }
            }
        }
        Ok(classes)
    }

    pub fn by_algebra(&mut self, pair: Pair, relation: &Set) -> Result<bool> {
        // A whole array has lower bounds, which an expression of the same value lacks.
        let is_variable =
            |side: Side| matches!(self.term(side, pair[side].term), Term::Apply(Function::Location(..), _));
        if Side::BOTH.into_iter().any(is_variable) {
            return Ok(false);
        }
        let atoms =
            Both { old: self.atoms(Side::Old, pair.old.term)?, new: self.atoms(Side::New, pair.new.term)? };
        if atoms.any(|it| it.len() > MAX_ATOMS) {
            return Ok(false);
        }
        let classes = self.classes(pair, &atoms, relation)?;
        Ok((0..POINTS).all(|round| {
            let values = Both::from_fn(|side| {
                let coordinates = classes[side].iter().map(|class| point(class * POINTS + round));
                self.evaluate(
                    side,
                    pair[side].term,
                    &mut atoms[side].iter().copied().zip(coordinates).collect(),
                )
            });
            values.old.is_some() && values.are_equal()
        }))
    }
}
