//! Whether two real expressions are the same rational function of their parts.
//!
//! Both are evaluated modulo a prime of 61 bits, at two fixed points (Schwartz, 1980). Different
//! functions agree at one point with a chance of their degree in 2^61.

use fortdiff_poly::{Result, Set};
use fortdiff_semantics::ir::{Operator, Type};
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

use super::graph::{Function, Term, TermId};
use super::matching::{At, Matcher};

const PRIME: u64 = (1 << 61) - 1;
const MAX_ATOMS: usize = 80;

fn times(left: u64, right: u64) -> u64 {
    (u128::from(left) * u128::from(right) % u128::from(PRIME)) as u64
}

/// `None` for a negative power of zero.
fn power(base: u64, exponent: i64) -> Option<u64> {
    let bits = exponent.rem_euclid(PRIME as i64 - 1);
    let value = (0..61)
        .rev()
        .fold(1, |value, bit| times(times(value, value), if bits >> bit & 1 == 1 { base } else { 1 }));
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
    let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)].into_iter();
    let value = mixed
        .fold(seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15), |it: u64, (shift, factor)| {
            (it ^ it >> shift).wrapping_mul(factor)
        });
    (value ^ value >> 31) % PRIME
}

impl Matcher<'_, '_, '_> {
    fn constant(&self, side: usize, term: TermId) -> Option<i64> {
        if let Term::Integer(value) = self.term(side, term) { value.as_affine()?.as_constant() } else { None }
    }

    pub fn is_arithmetic(&self, side: usize, term: TermId) -> bool {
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

    fn atoms(&self, side: usize, term: TermId, seen: &mut Vec<TermId>, out: &mut Vec<TermId>) -> Result<()> {
        self.budget.spend(1 + seen.len() as u64 / 16)?;
        match self.term(side, term) {
            _ if seen.contains(&term) || self.constant(side, term).is_some() => return Ok(()),
            Term::Apply(_, operands) if self.is_arithmetic(side, term) => {
                operands.iter().try_for_each(|&it| self.atoms(side, it, seen, out))?
            }
            _ => out.push(term),
        }
        seen.push(term);
        Ok(())
    }

    fn evaluate(&self, side: usize, term: TermId, known: &mut FxHashMap<TermId, u64>) -> Option<u64> {
        if let Some(value) = known
            .get(&term)
            .copied()
            .or(self.constant(side, term).map(|it| it.rem_euclid(PRIME as i64) as u64))
        {
            return Some(value);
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

    pub fn by_algebra(&mut self, pair: [At; 2], relation: &Set) -> Result<bool> {
        let mut atoms = [Vec::new(), Vec::new()];
        (0..2).try_for_each(|side| self.atoms(side, pair[side].term, &mut Vec::new(), &mut atoms[side]))?;
        if atoms.iter().any(|it| it.len() > MAX_ATOMS) {
            return Ok(false);
        }
        // Parts that are proved equal get one number.
        let mut classes =
            [(0..atoms[0].len()).collect::<Vec<_>>(), (MAX_ATOMS..MAX_ATOMS + atoms[1].len()).collect()];
        for (old, new) in (0..atoms[0].len()).flat_map(|old| (0..atoms[1].len()).map(move |new| (old, new))) {
            let (terms, from, to) = ([atoms[0][old], atoms[1][new]], classes[1][new], classes[0][old]);
            let parts = [0, 1].map(|side| At { term: terms[side], ..pair[side] });
            if from != to
                && self.resemblance(terms, 2).is_some()
                && self.attempt(|matcher| matcher.prove(parts, relation))?
            {
                classes.iter_mut().flatten().filter(|it| **it == from).for_each(|it| *it = to);
            }
        }
        Ok((0..2).all(|round: u64| {
            let [old, new] = [0, 1].map(|side| {
                let numbers = classes[side].iter().map(|&class| point(class as u64 * 2 + round));
                self.evaluate(side, pair[side].term, &mut atoms[side].iter().copied().zip(numbers).collect())
            });
            old.is_some() && old == new
        }))
    }
}
