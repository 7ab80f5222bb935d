//! Finds the least point that has no negative value, without any search.
//!
//! All variables start at 0. If only one variable can satisfy a violated constraint by rising, then every
//! such point has it at least that high, so it rises. Once nothing is violated, no point has a smaller
//! value in any variable. This settles most loop nests that have a point: `1 <= i < j <= n` takes the
//! values 1, 2 and 2.

use smallvec::SmallVec;

use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::{Budget, Result, Var};

/// Without a point, the values could rise for ever.
const MAX_SWEEPS: usize = 6;

/// The variables that rose from 0, and their values.
#[derive(Default)]
pub struct Ascent(SmallVec<[(Var, i64); 16]>);

impl Ascent {
    /// `None` says nothing about the conjunction.
    pub fn to_least_point(conjunction: &Conjunction, budget: &Budget) -> Result<Option<Ascent>> {
        let mut ascent = Ascent::default();
        for _ in 0..MAX_SWEEPS {
            budget.charge(conjunction.len() * (1 + ascent.0.len() / 16) / 8)?;
            let mut has_risen = false;
            for constraint in conjunction.constraints() {
                let Some(rose) = ascent.satisfy(constraint) else { return Ok(None) };
                has_risen |= rose;
            }
            if !has_risen {
                return Ok(Some(ascent));
            }
        }
        Ok(None)
    }

    pub fn value(&self, var: Var) -> i64 {
        self.0.iter().find(|entry| entry.0 == var).map_or(0, |entry| entry.1)
    }

    /// Whether a variable had to rise. `None` if the constraint does not tell which one.
    fn satisfy(&mut self, constraint: &Constraint) -> Option<bool> {
        let (form, range) = (constraint.form(), constraint.range());
        let value = form.eval_with(&|var| Some(self.value(var)))?;
        let (end, direction) = match (range.low(), range.high()) {
            (Some(low), _) if value < low => (low, 1),
            (_, Some(high)) if value > high => (high, -1),
            _ => return Some(false),
        };
        let mut helpful = form.terms().filter(|term| term.1.signum() == direction);
        let (var, coefficient) = helpful.next().filter(|_| helpful.next().is_none() && !form.has_floors())?;
        let rise = i64::try_from(end.abs_diff(value).div_ceil(coefficient.unsigned_abs())).ok()?;
        match self.0.iter_mut().find(|entry| entry.0 == var) {
            Some(entry) => entry.1 = entry.1.checked_add(rise)?,
            None => self.0.push((var, rise)),
        }
        Some(true)
    }
}
