//! Quasi-affine expressions: sums of variables and floors with integer coefficients.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use ecow::EcoVec;
use smallvec::SmallVec;

use crate::integer::{add, combine, gcd, mul, nearest_div, nearest_rem, sub};
use crate::{Result, Unknown, VarSet};

/// A variable. Callers number theirs below 2^30; the library takes those it needs from above.
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Var(pub u32);

pub type Point = BTreeMap<Var, i64>;

const LAST_CALLER_VAR: u32 = (1 << 30) - 1;

/// Hands out variables that nothing in a problem mentions.
#[derive(Copy, Clone)]
pub(crate) struct FreshVars {
    last: u32,
}

impl FreshVars {
    pub fn new() -> FreshVars {
        FreshVars { last: LAST_CALLER_VAR }
    }

    pub fn is_fresh(var: Var) -> bool {
        var.0 > LAST_CALLER_VAR
    }

    pub fn avoid(&mut self, var: Var) {
        self.last = self.last.max(var.0);
    }

    pub fn avoid_all(&mut self, expressions: &[Affine]) {
        expressions.iter().for_each(|expression| expression.visit_vars(&mut |var| self.avoid(var)));
    }

    pub fn take(&mut self) -> Result<Var> {
        self.last = self.last.checked_add(1).ok_or(Unknown::Overflow)?;
        Ok(Var(self.last))
    }

    pub fn take_many(&mut self, count: usize) -> Result<Vec<Var>> {
        (0..count).map(|_| self.take()).collect()
    }
}

/// Floors are shared, so without this limit a walk over one could take exponential time.
const MAX_NESTED_FLOORS: u32 = 200;

/// `floor(numerator / divisor)`. The numerator's coefficients are the residues nearest to zero, the
/// first that has a choice of sign is positive, and its constant is in `0..divisor`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Floor {
    /// How many floors this one holds, with itself. Coming first, it sorts a floor after its parts.
    size: u32,
    pub divisor: i64,
    pub numerator: Affine,
}

/// A quasi-affine expression. Terms are sorted and none is zero, so equal sums compare equal.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Affine {
    terms: Terms,
    floors: EcoVec<(Arc<Floor>, i64)>,
    constant: i64,
}

type Terms = SmallVec<[(Var, i64); INLINE_TERMS]>;
const INLINE_TERMS: usize = 3;

impl Clone for Affine {
    #[inline]
    fn clone(&self) -> Affine {
        Affine { terms: copy_terms(&self.terms), floors: self.floors.clone(), constant: self.constant }
    }
}

/// Copies of a fixed length are a few moves, where `SmallVec` would loop or call `memcpy`.
#[inline]
fn copy_terms(terms: &[(Var, i64)]) -> Terms {
    match *terms {
        [] => Terms::new(),
        [a] => Terms::from_buf_and_len([a, a, a], 1),
        [a, b] => Terms::from_buf_and_len([a, b, b], 2),
        [a, b, c] => Terms::from_buf([a, b, c]),
        _ => Terms::from_slice(terms),
    }
}

/// Gives `emit` the terms of `a*left + b*right`, which are sorted lists, in order.
#[inline]
pub(crate) fn merge_terms<Key: Ord>(
    (a, left): (i64, &[(Key, i64)]),
    (b, right): (i64, &[(Key, i64)]),
    mut emit: impl FnMut(&Key, i64),
) -> Result<()> {
    let (mut i, mut j) = (0, 0);
    loop {
        let order = match (left.get(i), right.get(j)) {
            (Some(x), Some(y)) => x.0.cmp(&y.0),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return Ok(()),
        };
        let (key, coefficient) = match order {
            Ordering::Less => (&left[i].0, mul(a, left[i].1)?),
            Ordering::Greater => (&right[j].0, mul(b, right[j].1)?),
            Ordering::Equal => (&left[i].0, combine(a, left[i].1, b, right[j].1)?),
        };
        if coefficient != 0 {
            emit(key, coefficient);
        }
        i += usize::from(order.is_le());
        j += usize::from(order.is_ge());
    }
}

impl From<Var> for Affine {
    fn from(var: Var) -> Affine {
        Affine::var(var)
    }
}

impl Affine {
    pub fn constant(value: i64) -> Affine {
        Affine { constant: value, ..Affine::default() }
    }

    pub fn var(var: Var) -> Affine {
        Affine { terms: copy_terms(&[(var, 1)]), ..Affine::default() }
    }

    pub fn plus(&self, other: &Affine) -> Result<Affine> {
        self.combine(1, other, 1)
    }

    pub fn minus(&self, other: &Affine) -> Result<Affine> {
        self.combine(1, other, -1)
    }

    pub fn times(&self, factor: i64) -> Result<Affine> {
        self.combine(factor, &Affine::default(), 0)
    }

    pub fn offset(&self, amount: i64) -> Result<Affine> {
        Ok(self.clone().with_constant(add(self.constant, amount)?))
    }

    /// Rounds toward minus infinity. `divisor` must be positive.
    pub fn floor_div(&self, divisor: i64) -> Result<Affine> {
        if divisor <= 0 {
            return Err(Unknown::Overflow);
        }
        let whole = self.map_numbers(|c| nearest_div(c, divisor), self.constant.div_euclid(divisor));
        let rest = self.map_numbers(|c| nearest_rem(c, divisor), self.constant.rem_euclid(divisor));
        if rest.is_constant() { Ok(whole) } else { whole.plus(&rest.reduced_floor(divisor)?) }
    }

    /// Rounds toward plus infinity. `divisor` must be positive.
    pub fn ceil_div(&self, divisor: i64) -> Result<Affine> {
        self.offset(sub(divisor, 1)?)?.floor_div(divisor)
    }

    /// The remainder in `0..divisor`.
    pub fn modulo(&self, divisor: i64) -> Result<Affine> {
        let quotient = self.floor_div(divisor)?;
        self.combine(1, &quotient, -divisor)
    }

    /// `floor(self / divisor)` where nothing whole is left to take out.
    fn reduced_floor(self, divisor: i64) -> Result<Affine> {
        let common = gcd(self.content(), divisor);
        if common > 1 {
            return self.map_numbers(|c| c / common, self.constant / common).floor_div(divisor / common);
        }
        if let Some((numerator, inner_divisor)) = self.as_quotient()? {
            return numerator.floor_div(mul(divisor, inner_divisor)?);
        }
        if self.coefficients().find(|&c| c != divisor - c.abs()).is_some_and(|c| c < 0) {
            return self.times(-1)?.ceil_div(divisor)?.times(-1);
        }
        let size = self.floors.iter().fold(1u32, |size, (floor, _)| size.saturating_add(floor.size));
        if size > MAX_NESTED_FLOORS {
            return Err(Unknown::Overflow);
        }
        Ok(Affine::of_floor(&Arc::new(Floor { size, divisor, numerator: self })))
    }

    /// `(a, d)` such that this is `floor(a / d)`, if it has one floor and that has coefficient ±1.
    pub(crate) fn as_quotient(&self) -> Result<Option<(Affine, i64)>> {
        let [(floor, sign @ (1 | -1))] = self.floors.as_slice() else { return Ok(None) };
        let numerator = self.without_floors().combine(floor.divisor, &floor.numerator, *sign)?;
        Ok(Some((numerator.offset(if *sign < 0 { floor.divisor - 1 } else { 0 })?, floor.divisor)))
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.is_constant().then_some(self.constant)
    }

    pub fn as_var(&self) -> Option<Var> {
        match *self.terms {
            [(var, 1)] if self.floors.is_empty() && self.constant == 0 => Some(var),
            _ => None,
        }
    }

    pub fn constant_term(&self) -> i64 {
        self.constant
    }

    /// The coefficient outside floors.
    pub fn coefficient(&self, var: Var) -> i64 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    /// The terms outside floors.
    pub fn terms(&self) -> impl Iterator<Item = (Var, i64)> {
        self.terms.iter().copied()
    }

    pub fn has_floors(&self) -> bool {
        !self.floors.is_empty()
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.coefficient(var) != 0 || self.mentions_in_floor(var)
    }

    pub fn vars(&self) -> VarSet {
        let mut vars = VarSet::default();
        self.visit_vars(&mut |var| vars.insert(var));
        vars
    }

    /// Replaces all variables at once.
    pub fn substitute(&self, replacement: &dyn Fn(Var) -> Option<Affine>) -> Result<Affine> {
        let mut result = Affine::constant(self.constant);
        for &(var, coefficient) in &self.terms {
            match replacement(var) {
                Some(value) => result.add_scaled(&value, coefficient)?,
                None => result.add_term(var, coefficient)?,
            }
        }
        for (floor, coefficient) in &self.floors {
            let numerator = floor.numerator.substitute(replacement)?;
            let is_same = numerator == floor.numerator;
            let value = if is_same { Affine::of_floor(floor) } else { numerator.floor_div(floor.divisor)? };
            result.add_scaled(&value, *coefficient)?;
        }
        Ok(result)
    }

    /// `None` if a variable has no value or the result overflows.
    pub fn eval(&self, point: &Point) -> Option<i64> {
        self.eval_with(&|var| point.get(&var).copied())
    }

    pub(crate) fn eval_with(&self, value: &impl Fn(Var) -> Option<i64>) -> Option<i64> {
        let mut sum = self.constant;
        for &(var, coefficient) in &self.terms {
            sum = sum.checked_add(value(var)?.checked_mul(coefficient)?)?;
        }
        for (floor, coefficient) in &self.floors {
            let quotient = floor.numerator.eval_with(value)?.div_euclid(floor.divisor);
            sum = sum.checked_add(quotient.checked_mul(*coefficient)?)?;
        }
        Some(sum)
    }

    pub(crate) fn of_floor(floor: &Arc<Floor>) -> Affine {
        Affine { floors: EcoVec::from([(Arc::clone(floor), 1)]), ..Affine::default() }
    }

    /// `a*self + b*other`
    pub(crate) fn combine(&self, a: i64, other: &Affine, b: i64) -> Result<Affine> {
        let mut sum = Affine::constant(combine(a, self.constant, b, other.constant)?);
        merge_terms((a, &self.terms), (b, &other.terms), |&var, c| sum.terms.push((var, c)))?;
        if self.has_floors() || other.has_floors() {
            merge_terms((a, &self.floors), (b, &other.floors), |f, c| sum.floors.push((Arc::clone(f), c)))?;
        }
        Ok(sum)
    }

    pub(crate) fn add_term(&mut self, var: Var, coefficient: i64) -> Result<()> {
        let index = self.terms.iter().position(|term| term.0 >= var).unwrap_or(self.terms.len());
        match self.terms.get_mut(index) {
            Some(term) if term.0 == var => {
                term.1 = add(term.1, coefficient)?;
                if term.1 == 0 {
                    self.terms.remove(index);
                }
            }
            _ if coefficient == 0 => {}
            Some(_) => self.terms.insert(index, (var, coefficient)),
            None => self.terms.push((var, coefficient)),
        }
        Ok(())
    }

    /// Adds `factor*other` in place.
    pub(crate) fn add_scaled(&mut self, other: &Affine, factor: i64) -> Result<()> {
        if other.has_floors() {
            *self = self.combine(1, other, factor)?;
            return Ok(());
        }
        self.constant = add(self.constant, mul(other.constant, factor)?)?;
        other.terms().try_for_each(|(var, coefficient)| self.add_term(var, mul(coefficient, factor)?))
    }

    /// Replaces one variable.
    pub(crate) fn replace(&self, var: Var, value: &Affine) -> Result<Affine> {
        if self.mentions_in_floor(var) {
            return self.substitute(&|other| (other == var).then(|| value.clone()));
        }
        let mut result = self.without(var);
        result.add_scaled(value, self.coefficient(var))?;
        Ok(result)
    }

    /// Maps each coefficient, but not to `i64::MIN`, and sets the constant.
    pub(crate) fn map_numbers(&self, change: impl Fn(i64) -> i64, constant: i64) -> Affine {
        let terms = self.terms().map(|(var, c)| (var, change(c))).filter(|term| term.1 != 0).collect();
        if !self.has_floors() {
            return Affine { terms, floors: EcoVec::new(), constant };
        }
        let floors = self.floors.iter().map(|(floor, c)| (Arc::clone(floor), change(*c)));
        Affine { terms, floors: floors.filter(|term| term.1 != 0).collect(), constant }
    }

    /// Divides every number by a factor that they share.
    pub(crate) fn divide_exactly(&mut self, factor: i64) {
        let divide = |c: &mut i64| *c = if factor == -1 { -*c } else { *c / factor };
        self.terms.iter_mut().for_each(|term| divide(&mut term.1));
        if self.has_floors() {
            self.floors.make_mut().iter_mut().for_each(|term| divide(&mut term.1));
        }
        divide(&mut self.constant);
    }

    #[inline]
    pub(crate) fn with_constant(mut self, constant: i64) -> Affine {
        self.constant = constant;
        self
    }

    /// Leaves out the term of `var`.
    pub(crate) fn without(&self, var: Var) -> Affine {
        let mut result = self.clone();
        if let Some(index) = result.terms.iter().position(|term| term.0 == var) {
            result.terms.remove(index);
        }
        result
    }

    pub(crate) fn without_floors(&self) -> Affine {
        Affine { terms: copy_terms(&self.terms), floors: EcoVec::new(), constant: self.constant }
    }

    pub(crate) fn floors(&self) -> &[(Arc<Floor>, i64)] {
        &self.floors
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.terms.is_empty() && self.floors.is_empty()
    }

    pub(crate) fn term_count(&self) -> usize {
        self.terms.len() + self.floors.len()
    }

    /// A measure of the work to handle this, and of the effort to read it.
    pub(crate) fn complexity(&self) -> usize {
        self.terms.len() + self.floors.iter().map(|term| 4 + term.0.numerator.complexity()).sum::<usize>()
    }

    pub(crate) fn coefficients(&self) -> impl Iterator<Item = i64> {
        self.terms.iter().map(|term| term.1).chain(self.floors.iter().map(|term| term.1))
    }

    /// The greatest common divisor of the coefficients, without the constant.
    pub(crate) fn content(&self) -> i64 {
        self.coefficients().fold(0, gcd)
    }

    #[inline]
    pub(crate) fn mentions_in_floor(&self, var: Var) -> bool {
        self.floors.iter().any(|(floor, _)| floor.numerator.mentions(var))
    }

    pub(crate) fn mentions_any(&self, vars: &[Var]) -> bool {
        self.terms.iter().any(|term| vars.contains(&term.0)) || self.mentions_any_in_floor(vars)
    }

    #[inline]
    pub(crate) fn mentions_any_in_floor(&self, vars: &[Var]) -> bool {
        self.floors.iter().any(|(floor, _)| floor.numerator.mentions_any(vars))
    }

    pub(crate) fn visit_vars(&self, visit: &mut impl FnMut(Var)) {
        self.terms.iter().for_each(|term| visit(term.0));
        self.floors.iter().for_each(|(floor, _)| floor.numerator.visit_vars(visit));
    }
}
