//! Decides whether a conjunction has an integer point, and finds one.
//!
//! Each variable and each floor becomes a *column*, and each constraint a sparse *row*. A floor
//! `q = floor(a/d)` adds the row `0 <= a - d*q < d`. `omega` eliminates columns while that is exact and
//! cheap, which settles nearly all problems from loops. `simplex` searches what remains. `ascent` is a
//! shortcut that needs no rows.

mod ascent;
mod omega;
mod rows;
mod simplex;

use std::sync::Arc;

use smallvec::SmallVec;

use crate::affine::Floor;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::interval::Interval;
use crate::{Affine, Budget, Result, Var};
pub use ascent::Ascent;
use omega::Search;
use rows::{Column, Row, Terms};

/// Answers many questions about one conjunction.
pub struct Solver<'a> {
    search: Search<'a>,
    vars: SmallVec<[(Var, Column); 16]>,
    floors: Vec<(Arc<Floor>, Column)>,
    rows: Vec<Row>,
    is_contradictory: bool,
    /// The last point found, which often answers the next question too. Other variables are 0.
    witness: Option<SmallVec<[(Var, i64); 16]>>,
}

impl<'a> Solver<'a> {
    pub fn new(conjunction: &Conjunction, budget: &'a Budget) -> Result<Solver<'a>> {
        budget.charge(2)?;
        let mut solver = Solver {
            search: Search::new(budget),
            vars: SmallVec::new(),
            floors: Vec::new(),
            rows: Vec::with_capacity(conjunction.len() + 8),
            is_contradictory: false,
            witness: None,
        };
        solver.assume_all(conjunction)?;
        Ok(solver)
    }

    /// Adds a constraint for good.
    pub fn assume(&mut self, constraint: &Constraint) -> Result<()> {
        if !self.witness_satisfies(constraint) {
            self.witness = None;
        }
        let mut rows = std::mem::take(&mut self.rows);
        let loaded = self.load(constraint, &mut rows);
        self.rows = rows;
        self.is_contradictory |= !loaded?;
        Ok(())
    }

    fn assume_all(&mut self, conjunction: &Conjunction) -> Result<()> {
        conjunction.constraints().iter().try_for_each(|constraint| self.assume(constraint))
    }

    pub fn is_feasible(&mut self) -> Result<bool> {
        self.allows_all([])
    }

    pub fn allows(&mut self, constraint: &Constraint) -> Result<bool> {
        self.allows_all([constraint])
    }

    pub fn meets(&mut self, other: &Conjunction) -> Result<bool> {
        self.allows_all(other.constraints())
    }

    pub fn implies(&mut self, constraint: &Constraint) -> Result<bool> {
        if self.witness.is_some() && constraint.holds_at(&|var| Some(self.value(var))) == Some(false) {
            return Ok(false);
        }
        for side in constraint.sides() {
            if self.allows(&side.opposite()?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether some point also satisfies `extra`. If so, `value` and `eval` describe that point.
    pub fn allows_all<'c>(
        &mut self,
        extra: impl IntoIterator<Item = &'c Constraint> + Clone,
    ) -> Result<bool> {
        self.search.budget.charge(0)?;
        if self.is_contradictory {
            return Ok(false);
        }
        if self.witness.is_some() && extra.clone().into_iter().all(|c| self.witness_satisfies(c)) {
            return Ok(true);
        }
        let (mark, vars, floors) = (self.search.mark(), self.vars.len(), self.floors.len());
        let found = self.solve_with(extra);
        if found == Ok(true) {
            self.witness =
                Some(self.vars.iter().map(|&(var, column)| (var, self.search.value(column))).collect());
        }
        self.search.rewind(mark);
        self.vars.truncate(vars);
        self.floors.truncate(floors);
        found
    }

    pub fn value(&self, var: Var) -> i64 {
        self.witness.iter().flatten().find(|entry| entry.0 == var).map_or(0, |entry| entry.1)
    }

    pub fn eval(&self, expression: &Affine) -> Result<i64> {
        let value = expression.eval_with(&|var| Some(self.value(var)));
        value.filter(|&value| value != i64::MIN).ok_or(crate::Unknown::Overflow)
    }

    fn witness_satisfies(&self, constraint: &Constraint) -> bool {
        self.witness.is_some() && constraint.holds_at(&|var| Some(self.value(var))) == Some(true)
    }

    fn solve_with<'c>(&mut self, extra: impl IntoIterator<Item = &'c Constraint>) -> Result<bool> {
        let mut rows = Vec::with_capacity(self.rows.len() + 8);
        rows.extend_from_slice(&self.rows);
        for constraint in extra {
            if !self.load(constraint, &mut rows)? {
                return Ok(false);
            }
        }
        self.search.solve(rows)
    }

    /// Returns false on a plain contradiction.
    fn load(&mut self, constraint: &Constraint, rows: &mut Vec<Row>) -> Result<bool> {
        self.search.budget.charge(rows.len() / 64)?;
        let mut terms = Terms::new();
        Ok(self.gather(constraint.form(), &mut terms, rows)?
            && self.search.store.insert(rows, &mut terms, constraint.range()))
    }

    /// Appends the terms of `expression` in the order of their columns, and defines its new floors.
    fn gather(&mut self, expression: &Affine, terms: &mut Terms, rows: &mut Vec<Row>) -> Result<bool> {
        for (var, coefficient) in expression.terms() {
            let known = self.vars.iter().find(|entry| entry.0 == var).map(|entry| entry.1);
            let column = known.unwrap_or_else(|| {
                let column = self.search.new_column();
                self.vars.push((var, column));
                column
            });
            terms.push((column, coefficient));
        }
        for (floor, coefficient) in expression.floors() {
            let Some(column) = self.floor_column(floor, rows)? else { return Ok(false) };
            terms.push((column, *coefficient));
        }
        terms.sort_unstable_by_key(|term| term.0);
        Ok(true)
    }

    fn floor_column(&mut self, floor: &Arc<Floor>, rows: &mut Vec<Row>) -> Result<Option<Column>> {
        self.search.budget.charge(self.floors.len() / 8)?;
        if let Some(entry) = self.floors.iter().find(|entry| entry.0 == *floor) {
            return Ok(Some(entry.1));
        }
        let mut terms = Terms::new();
        if !self.gather(&floor.numerator, &mut terms, rows)? {
            return Ok(None);
        }
        let column = self.search.new_column();
        self.floors.push((Arc::clone(floor), column));
        terms.push((column, -floor.divisor));
        let constant = floor.numerator.constant_term();
        let range = Interval::between(-constant, floor.divisor - 1 - constant)?;
        Ok(self.search.store.insert(rows, &mut terms, range).then_some(column))
    }
}
