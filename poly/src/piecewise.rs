//! Expressions that are quasi-affine on each of several sets.

use std::sync::LazyLock;

use crate::integer::mul;
use crate::{Affine, Budget, Point, Result, Set, Var, VarSet};

static UNIVERSE: LazyLock<Set> = LazyLock::new(Set::universe);

/// A function whose pieces are disjoint. It has no value outside them, and the result of an
/// operation has a value only where all its operands do.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Piecewise(Shape);

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
enum Shape {
    Everywhere(Affine),
    Pieces(Vec<(Set, Affine)>),
}

impl From<Affine> for Piecewise {
    fn from(value: Affine) -> Piecewise {
        Piecewise(Shape::Everywhere(value))
    }
}

impl Piecewise {
    /// The sets must be disjoint.
    pub fn from_pieces(pieces: Vec<(Set, Affine)>) -> Piecewise {
        let mut merged: Vec<(Set, Affine)> = Vec::with_capacity(pieces.len());
        for (domain, value) in pieces.into_iter().filter(|piece| !piece.0.is_plainly_empty()) {
            match merged.iter_mut().find(|piece| piece.1 == value) {
                Some(piece) => piece.0 = piece.0.union(&domain),
                None => merged.push((domain, value)),
            }
        }
        match merged.as_slice() {
            [(domain, value)] if domain.is_plainly_universe() => value.clone().into(),
            _ => Piecewise(Shape::Pieces(merged)),
        }
    }

    /// The value, if there is one piece and it is the universe.
    pub fn as_affine(&self) -> Option<&Affine> {
        match &self.0 {
            Shape::Everywhere(value) => Some(value),
            Shape::Pieces(_) => None,
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&Set, &Affine)> {
        let listed = match &self.0 {
            Shape::Everywhere(_) => &[][..],
            Shape::Pieces(pieces) => pieces,
        };
        let total = self.as_affine().map(|value| (&*UNIVERSE, value));
        total.into_iter().chain(listed.iter().map(|(domain, value)| (domain, value)))
    }

    /// Where there is a value.
    pub fn domain(&self) -> Set {
        Set::of(self.pieces().flat_map(|(domain, _)| domain.conjunctions()).cloned())
    }

    pub fn vars(&self) -> VarSet {
        let mut vars = VarSet::default();
        for (domain, value) in self.pieces() {
            domain.visit_vars(&mut |var| vars.insert(var));
            value.visit_vars(&mut |var| vars.insert(var));
        }
        vars
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.pieces().any(|(domain, value)| domain.mentions(var) || value.mentions(var))
    }

    pub fn substitute(&self, replacement: &dyn Fn(Var) -> Option<Affine>) -> Result<Piecewise> {
        self.map(|domain| domain.substitute(replacement), |value| value.substitute(replacement))
    }

    /// `None` outside the domain, if a variable has no value, or on overflow.
    pub fn eval(&self, point: &Point) -> Option<i64> {
        for (domain, value) in self.pieces() {
            if domain.vars().iter().any(|var| !point.contains_key(var)) {
                return None;
            }
            if domain.contains(point).ok()? {
                return value.eval(point);
            }
        }
        None
    }

    pub fn plus(&self, other: &Piecewise, budget: &Budget) -> Result<Piecewise> {
        self.add_scaled(other, 1, budget)
    }

    pub fn minus(&self, other: &Piecewise, budget: &Budget) -> Result<Piecewise> {
        self.add_scaled(other, -1, budget)
    }

    pub fn min(&self, other: &Piecewise, budget: &Budget) -> Result<Piecewise> {
        self.combine(other, budget, |a, b| choose(&b.minus(a)?, a.clone(), b.clone()))
    }

    pub fn max(&self, other: &Piecewise, budget: &Budget) -> Result<Piecewise> {
        self.combine(other, budget, |a, b| choose(&a.minus(b)?, a.clone(), b.clone()))
    }

    pub fn times(&self, factor: i64) -> Result<Piecewise> {
        self.map(|domain| Ok(domain.clone()), |value| value.times(factor))
    }

    /// Division that rounds toward zero, as in Fortran and C. A divisor of 0 gives `Overflow`.
    pub fn trunc_div(&self, divisor: i64, budget: &Budget) -> Result<Piecewise> {
        let size = mul(divisor, divisor.signum())?;
        let quotient = self.combine(&Affine::default().into(), budget, |value, _| {
            choose(value, value.floor_div(size)?, value.ceil_div(size)?)
        })?;
        quotient.times(divisor.signum())
    }

    /// The remainder with the sign of the dividend: Fortran's `mod` and C's `%`.
    pub fn trunc_rem(&self, divisor: i64, budget: &Budget) -> Result<Piecewise> {
        let size = mul(divisor, divisor.signum())?;
        self.combine(&Affine::default().into(), budget, |value, _| {
            choose(value, value.modulo(size)?, value.times(-1)?.modulo(size)?.times(-1)?)
        })
    }

    /// The remainder with the sign of the divisor: Fortran's `modulo`.
    pub fn floor_rem(&self, divisor: i64, budget: &Budget) -> Result<Piecewise> {
        budget.charge(4 * self.pieces().count())?;
        let (sign, size) = (divisor.signum(), mul(divisor, divisor.signum())?);
        self.map(|domain| Ok(domain.clone()), |value| value.times(sign)?.modulo(size)?.times(sign))
    }

    pub fn le_set(&self, other: &Piecewise, budget: &Budget) -> Result<Set> {
        self.compare(other, budget, Set::le)
    }

    pub fn lt_set(&self, other: &Piecewise, budget: &Budget) -> Result<Set> {
        self.compare(other, budget, Set::lt)
    }

    pub fn eq_set(&self, other: &Piecewise, budget: &Budget) -> Result<Set> {
        self.compare(other, budget, Set::equal)
    }

    fn map(
        &self,
        domain: impl Fn(&Set) -> Result<Set>,
        value: impl Fn(&Affine) -> Result<Affine>,
    ) -> Result<Piecewise> {
        if let Some(only) = self.as_affine() {
            return Ok(value(only)?.into());
        }
        let pieces = self.pieces().map(|piece| Ok((domain(piece.0)?, value(piece.1)?)));
        Ok(Piecewise::from_pieces(pieces.collect::<Result<_>>()?))
    }

    fn add_scaled(&self, other: &Piecewise, factor: i64, budget: &Budget) -> Result<Piecewise> {
        self.combine(other, budget, |a, b| Ok(a.combine(1, b, factor)?.into()))
    }

    fn combine(
        &self,
        other: &Piecewise,
        budget: &Budget,
        operation: impl Fn(&Affine, &Affine) -> Result<Piecewise>,
    ) -> Result<Piecewise> {
        if let Some((a, b)) = self.as_affine().zip(other.as_affine()) {
            return operation(a, b);
        }
        let mut pieces = Vec::new();
        for (left_domain, a) in self.pieces() {
            for (right_domain, b) in other.pieces() {
                budget.charge(4 + pieces.len() / 8)?;
                let common = left_domain.intersect(right_domain, budget)?;
                for (domain, value) in operation(a, b)?.pieces() {
                    pieces.push((common.intersect(domain, budget)?.pruned(budget)?, value.clone()));
                }
            }
        }
        Piecewise::from_pieces(pieces).with_fewer_pieces(budget)
    }

    /// Gives a piece to another whose value is the same there. Pieces can cancel altogether, as in
    /// `max(n, 0) + min(n, 0)`.
    pub(crate) fn with_fewer_pieces(self, budget: &Budget) -> Result<Piecewise> {
        let Shape::Pieces(mut pieces) = self.0 else { return Ok(self) };
        for index in (0..pieces.len()).rev() {
            for other in (0..pieces.len()).filter(|&other| other != index) {
                budget.charge(2)?;
                let (domain, value) = &pieces[index];
                if domain.is_subset(&Set::equal(value, &pieces[other].1)?, budget)? {
                    pieces[other].0 = pieces[other].0.union(domain).coalesce(budget)?;
                    pieces.remove(index);
                    break;
                }
            }
        }
        match pieces.as_slice() {
            [(domain, value)] if Set::universe().is_subset(domain, budget)? => Ok(value.clone().into()),
            _ => Ok(Piecewise(Shape::Pieces(pieces))),
        }
    }

    fn compare(
        &self,
        other: &Piecewise,
        budget: &Budget,
        relation: fn(&Affine, &Affine) -> Result<Set>,
    ) -> Result<Set> {
        if let Some((a, b)) = self.as_affine().zip(other.as_affine()) {
            return relation(a, b);
        }
        let mut result = Set::empty();
        for (left_domain, a) in self.pieces() {
            for (right_domain, b) in other.pieces() {
                budget.charge(2 + result.disjunct_count() / 4)?;
                let common = left_domain.intersect(right_domain, budget)?;
                result = result.union(&common.intersect(&relation(a, b)?, budget)?);
            }
        }
        // `i <= min(n, m)` comes out in two halves and should be one conjunction.
        result.coalesce(budget)
    }
}

/// `if_non_negative` where `test >= 0`, and `otherwise` elsewhere.
fn choose(test: &Affine, if_non_negative: Affine, otherwise: Affine) -> Result<Piecewise> {
    if if_non_negative == otherwise {
        return Ok(otherwise.into());
    }
    let zero = Affine::default();
    Ok(Piecewise::from_pieces(vec![
        (Set::le(&zero, test)?, if_non_negative),
        (Set::lt(test, &zero)?, otherwise),
    ]))
}
