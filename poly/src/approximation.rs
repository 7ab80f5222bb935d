//! Sets that stand in for one that is not known exactly.

use crate::{Budget, Result, Set, Var};

#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum Accuracy {
    Exact,
    /// Holds every true point and perhaps others.
    Over,
    /// Holds only true points, and perhaps not all.
    Under,
}

impl Accuracy {
    fn of_complement(self) -> Accuracy {
        match self {
            Accuracy::Exact => Accuracy::Exact,
            Accuracy::Over => Accuracy::Under,
            Accuracy::Under => Accuracy::Over,
        }
    }

    /// The accuracy of a union or an intersection. `None` if the errors go both ways.
    fn with(self, other: Accuracy) -> Option<Accuracy> {
        match (self, other) {
            (Accuracy::Exact, accuracy) | (accuracy, Accuracy::Exact) => Some(accuracy),
            _ => (self == other).then_some(self),
        }
    }
}

/// A set with the direction of its error.
///
/// Where the errors of two operands go both ways, the result is the one operand that still bounds it.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Approximation {
    pub set: Set,
    pub accuracy: Accuracy,
}

impl Approximation {
    pub fn exact(set: Set) -> Approximation {
        Approximation { set, accuracy: Accuracy::Exact }
    }

    pub fn over(set: Set) -> Approximation {
        Approximation { set, accuracy: Accuracy::Over }
    }

    pub fn under(set: Set) -> Approximation {
        Approximation { set, accuracy: Accuracy::Under }
    }

    pub fn union(&self, other: &Approximation) -> Approximation {
        match self.accuracy.with(other.accuracy) {
            Some(accuracy) => Approximation { set: self.set.union(&other.set), accuracy },
            None => if self.accuracy == Accuracy::Under { self } else { other }.clone(),
        }
    }

    pub fn intersect(&self, other: &Approximation, budget: &Budget) -> Result<Approximation> {
        Ok(match self.accuracy.with(other.accuracy) {
            Some(accuracy) => Approximation { set: self.set.intersect(&other.set, budget)?, accuracy },
            None => if self.accuracy == Accuracy::Over { self } else { other }.clone(),
        })
    }

    /// Taking away too much leaves too little, and the other way round.
    pub fn subtract(&self, other: &Approximation, budget: &Budget) -> Result<Approximation> {
        match self.accuracy.with(other.accuracy.of_complement()) {
            Some(accuracy) => Ok(Approximation { set: self.set.subtract(&other.set, budget)?, accuracy }),
            None if self.accuracy == Accuracy::Over => Ok(self.clone()),
            None => other.complement(budget),
        }
    }

    pub fn complement(&self, budget: &Budget) -> Result<Approximation> {
        Ok(Approximation { set: self.set.complement(budget)?, accuracy: self.accuracy.of_complement() })
    }

    pub fn project_out(&self, vars: &[Var], budget: &Budget) -> Result<Approximation> {
        Ok(Approximation { set: self.set.project_out(vars, budget)?, accuracy: self.accuracy })
    }

    /// Whether the true set is empty. `None` if the error could change the answer.
    pub fn is_empty(&self, budget: &Budget) -> Result<Option<bool>> {
        let is_empty = self.set.is_empty(budget)?;
        let misleading = if is_empty { Accuracy::Under } else { Accuracy::Over };
        Ok((self.accuracy != misleading).then_some(is_empty))
    }
}
