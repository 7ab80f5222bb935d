//! A short branch-and-bound search, for rows that elimination would multiply.
//!
//! This is the simplex with bounded variables of Dutertre and de Moura (2006). Every column and every
//! row is a variable with a range. The tableau gives each *basic* variable in terms of the *resting*
//! ones, which hold integers within their ranges. Branching only narrows a range, so backtracking
//! undoes no pivot. All entries share one denominator and stay determinants (Bareiss, 1968).

use super::rows::{Row, Store};
use crate::integer::{combine, narrow};
use crate::interval::Interval;
use crate::{Budget, Result, Unknown};

/// Branching need not end on an unbounded set, and the Omega test always does.
const MAX_BRANCHES: usize = 60;

struct Tableau<'a> {
    budget: &'a Budget,
    entries: Vec<i64>,
    denominator: i64,
    basic: Vec<usize>,
    resting: Vec<usize>,
    resting_values: Vec<i64>,
    ranges: Vec<Interval>,
    branches_left: usize,
}

/// Whether the rows have an integer solution, which goes to `values`. `None` if undecided.
pub fn search(store: &Store, rows: &[Row], values: &mut [i64], budget: &Budget) -> Result<Option<bool>> {
    let mut columns: Vec<_> = rows.iter().flat_map(|row| store.terms(row)).map(|term| term.0).collect();
    columns.sort_unstable();
    columns.dedup();
    let width = columns.len();
    budget.charge(4 + rows.len() * width / 8)?;
    let entries = rows.iter().flat_map(|row| columns.iter().map(|&column| store.coefficient(row, column)));
    let mut tableau = Tableau {
        budget,
        entries: entries.collect(),
        denominator: 1,
        basic: (width..width + rows.len()).collect(),
        resting: (0..width).collect(),
        resting_values: vec![0; width],
        ranges: std::iter::repeat_n(Interval::ALL, width).chain(rows.iter().map(|row| row.range)).collect(),
        branches_left: MAX_BRANCHES,
    };
    let found = tableau.branch().and_then(|found| {
        if found == Some(true) {
            for (variable, column) in columns.iter().enumerate() {
                values[column.0] = tableau.value(variable)?;
            }
        }
        Ok(found)
    });
    if found == Err(Unknown::Overflow) { Ok(None) } else { found }
}

impl Tableau<'_> {
    fn row(&self, index: usize) -> &[i64] {
        let width = self.resting.len();
        &self.entries[index * width..][..width]
    }

    /// The value of a basic variable times the denominator.
    fn scaled_value(&self, index: usize) -> Result<i128> {
        let mut products = self.row(index).iter().zip(&self.resting_values);
        let sum = products.try_fold(0i128, |sum, (&a, &b)| sum.checked_add(i128::from(a) * i128::from(b)));
        sum.ok_or(Unknown::Overflow)
    }

    /// Rounded down.
    fn value(&self, variable: usize) -> Result<i64> {
        if let Some(index) = self.basic.iter().position(|&basic| basic == variable) {
            return narrow(self.scaled_value(index)?.div_euclid(i128::from(self.denominator)));
        }
        let position = self.resting.iter().position(|&resting| resting == variable);
        Ok(position.map_or(0, |position| self.resting_values[position]))
    }

    fn branch(&mut self) -> Result<Option<bool>> {
        if !self.find_rational_point()? {
            return Ok(Some(false));
        }
        let Some(variable) = self.fractional_column()? else { return Ok(Some(true)) };
        if self.branches_left == 0 {
            return Ok(None);
        }
        self.branches_left -= 1;
        let (below, whole) = (self.value(variable)?, self.ranges[variable]);
        let mut halves = [Interval::at_most(below)?, Interval::at_least(below + 1)?];
        if below < 0 {
            halves.reverse();
        }
        for half in halves {
            let range = whole.intersect(half);
            self.ranges[variable] = range;
            if let Some(position) = self.resting.iter().position(|&resting| resting == variable) {
                let value = &mut self.resting_values[position];
                *value = (*value).max(range.low().unwrap_or(*value)).min(range.high().unwrap_or(i64::MAX));
            }
            let found = self.branch()?;
            if found != Some(false) {
                return Ok(found);
            }
        }
        self.ranges[variable] = whole;
        Ok(Some(false))
    }

    /// The last column with a fractional value. Late columns are quotients, which have few values.
    fn fractional_column(&self) -> Result<Option<usize>> {
        let mut last = None;
        for (index, &variable) in self.basic.iter().enumerate() {
            if variable < self.resting.len() && self.scaled_value(index)? % i128::from(self.denominator) != 0
            {
                last = last.max(Some(variable));
            }
        }
        Ok(last)
    }

    /// Taking the lowest variable at each choice is Bland's rule, which rules out cycles.
    fn find_rational_point(&mut self) -> Result<bool> {
        loop {
            self.budget.charge(self.entries.len() / 10)?;
            let Some((index, target, direction)) = self.lowest_violation()? else { return Ok(true) };
            let can_move = |&position: &usize| {
                let range = self.ranges[self.resting[position]];
                match self.row(index)[position].signum() * direction {
                    1 => range.high() != Some(self.resting_values[position]),
                    -1 => range.low() != Some(self.resting_values[position]),
                    _ => false,
                }
            };
            let movable = (0..self.resting.len()).filter(can_move);
            let Some(position) = movable.min_by_key(|&position| self.resting[position]) else {
                return Ok(false);
            };
            self.pivot(index, position)?;
            self.resting_values[position] = target;
        }
    }

    /// A row outside its range, the end that it passed, and the direction in which it must move.
    fn lowest_violation(&self) -> Result<Option<(usize, i64, i64)>> {
        let mut lowest: Option<(usize, i64, i64)> = None;
        let scaled = |end: i64| i128::from(end) * i128::from(self.denominator);
        for (index, &variable) in self.basic.iter().enumerate() {
            if lowest.is_some_and(|lowest| self.basic[lowest.0] < variable) {
                continue;
            }
            let (value, range) = (self.scaled_value(index)?, self.ranges[variable]);
            if let Some(low) = range.low().filter(|&low| value < scaled(low)) {
                lowest = Some((index, low, 1));
            } else if let Some(high) = range.high().filter(|&high| value > scaled(high)) {
                lowest = Some((index, high, -1));
            }
        }
        Ok(lowest)
    }

    fn pivot(&mut self, index: usize, position: usize) -> Result<()> {
        let pivot_row = self.row(index).to_vec();
        let (pivot, sign) = (pivot_row[position].abs(), pivot_row[position].signum());
        let denominator = self.denominator;
        for (other, row) in self.entries.chunks_exact_mut(pivot_row.len()).enumerate() {
            if other == index {
                row.iter_mut().for_each(|entry| *entry *= -sign);
                row[position] = denominator * sign;
                continue;
            }
            let factor = row[position] * sign;
            for (entry, &above) in row.iter_mut().zip(&pivot_row) {
                *entry = match combine(*entry, pivot, -factor, above) {
                    Ok(cross) => cross / denominator,
                    Err(_) => {
                        let cross =
                            i128::from(*entry) * i128::from(pivot) - i128::from(factor) * i128::from(above);
                        narrow(cross / i128::from(denominator))?
                    }
                };
            }
            row[position] = factor;
        }
        self.denominator = pivot;
        std::mem::swap(&mut self.basic[index], &mut self.resting[position]);
        Ok(())
    }
}
