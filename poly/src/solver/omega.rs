//! The Omega test (Pugh, 1991), on rows that have two ends.
//!
//! Removing `x` from `L <= a*x` and `b*x <= U` leaves the *real shadow* `b*L <= a*U`, which every
//! solution satisfies. It is exact if `a` or `b` is 1. The *dark shadow* asks for a gap of
//! `(a-1)*(b-1)`, which always holds an integer. A solution outside the dark shadow lies close to a
//! lower bound, on one of a few planes called *splinters*.
//!
//! Removed rows go on a trail. Walking it backward gives each column a value.

use smallvec::SmallVec;

use super::rows::{Column, Row, Store, Terms};
use super::simplex;
use crate::integer::{add, combine, mul, nearest_div, sub};
use crate::interval::Interval;
use crate::{Budget, Result, Unknown};

/// An exact elimination that would add more rows than this is put off until the simplex has failed.
const MAX_GROWTH: i64 = 12;
/// Keeps the recursion within any thread's stack.
const MAX_DEPTH: usize = 100;

/// The position of a row, and values that it is to take in turn.
type Planes = (usize, Interval);

#[derive(Copy, Clone, PartialEq)]
enum Shadow {
    Real,
    Dark,
}

/// How the rows bound one column.
#[derive(Copy, Clone, Default)]
struct Usage {
    lower: u32,
    upper: u32,
    both: u32,
    scaled_lower: u32,
    scaled_upper: u32,
    /// Rows with a coefficient above 1 whose range always holds a multiple of it.
    scaled_wide: u32,
}

impl Usage {
    fn is_exact(self) -> bool {
        self.scaled_lower == 0
            || self.scaled_upper == 0
            || (self.scaled_lower, self.scaled_upper, self.scaled_wide) == (1, 1, 1)
    }

    /// The change in the number of rows.
    fn growth(self) -> i64 {
        let (lower, upper, both) = (i64::from(self.lower), i64::from(self.upper), i64::from(self.both));
        lower * upper - both * (both + 1) / 2 - (lower + upper - both)
    }

    fn is_free(self) -> bool {
        self.lower == 0 || self.upper == 0 || (self.lower + self.upper - self.both == 1 && self.is_exact())
    }
}

#[derive(Copy, Clone)]
pub struct Mark {
    terms: usize,
    columns: usize,
    trail: usize,
}

/// A removed row, with the column that it bounds and that column's coefficient.
#[derive(Copy, Clone)]
struct Bound {
    column: Column,
    coefficient: i64,
    row: Row,
}

pub struct Search<'a> {
    pub budget: &'a Budget,
    pub store: Store,
    values: SmallVec<[i64; 24]>,
    trail: Vec<Bound>,
    depth: usize,
}

impl<'a> Search<'a> {
    pub fn new(budget: &'a Budget) -> Search<'a> {
        Search { budget, store: Store::new(), values: SmallVec::new(), trail: Vec::new(), depth: 0 }
    }

    pub fn new_column(&mut self) -> Column {
        self.values.push(0);
        Column(self.values.len() - 1)
    }

    pub fn value(&self, column: Column) -> i64 {
        self.values[column.0]
    }

    pub fn mark(&self) -> Mark {
        Mark { terms: self.store.len(), columns: self.values.len(), trail: self.trail.len() }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.store.truncate(mark.terms);
        self.values.truncate(mark.columns);
        self.trail.truncate(mark.trail);
    }

    /// Whether the rows have an integer solution. If so, `value` gives it.
    pub fn solve(&mut self, rows: Vec<Row>) -> Result<bool> {
        if self.depth == MAX_DEPTH {
            return Err(Unknown::Budget);
        }
        let mark = self.mark();
        self.trail.reserve(rows.len() + 4);
        self.depth += 1;
        let found = self.reduce(rows);
        self.depth -= 1;
        let found = found? && self.assign_from_trail(mark.trail)?;
        self.rewind(mark);
        Ok(found)
    }

    fn reduce(&mut self, mut rows: Vec<Row>) -> Result<bool> {
        let mut usages = SmallVec::<[Usage; 24]>::new();
        while !rows.is_empty() {
            self.budget.charge(rows.len() / 8 + self.values.len() / 32)?;
            if let Some((index, column, coefficient)) = self.easiest_equality(&rows) {
                if !self.use_equality(&mut rows, index, column, coefficient)? {
                    return Ok(false);
                }
                continue;
            }
            self.count_usages(&rows, &mut usages);
            let used = || usages.iter().enumerate().filter(|(_, usage)| usage.lower + usage.upper > 0);
            let count = rows.len();
            for (index, _) in used().filter(|(_, usage)| usage.is_free()) {
                self.budget.spend(rows.len() as u64 / 32)?;
                self.retire(&mut rows, Column(index));
            }
            if rows.len() < count {
                continue;
            }
            let best = used().filter(|(_, usage)| usage.is_exact()).min_by_key(|(_, usage)| usage.growth());
            if best.is_none_or(|(_, usage)| usage.growth() > MAX_GROWTH)
                && let Some(found) = simplex::search(&self.store, &rows, &mut self.values, self.budget)?
            {
                return Ok(found);
            }
            match best {
                Some((index, _)) if self.eliminate(&mut rows, Column(index), Shadow::Real)? => {}
                Some(_) => return Ok(false),
                None => return self.split(&rows, used().map(|(index, _)| Column(index))),
            }
        }
        Ok(true)
    }

    fn count_usages(&self, rows: &[Row], usages: &mut SmallVec<[Usage; 24]>) {
        usages.clear();
        usages.resize(self.values.len(), Usage::default());
        let usages = usages.as_mut_slice();
        for row in rows {
            let (low, high) = (u32::from(row.range.low().is_some()), u32::from(row.range.high().is_some()));
            for &(column, coefficient) in self.store.terms(row) {
                let (lower, upper) = if coefficient > 0 { (low, high) } else { (high, low) };
                let usage = &mut usages[column.0];
                usage.lower += lower;
                usage.upper += upper;
                usage.both += lower & upper;
                if coefficient.abs() > 1 {
                    usage.scaled_lower += lower;
                    usage.scaled_upper += upper;
                    usage.scaled_wide += u32::from(row.range.width() >= Some(coefficient.abs() - 1));
                }
            }
        }
    }

    /// The smallest coefficient in any equality, with its row and column.
    fn easiest_equality(&self, rows: &[Row]) -> Option<(usize, Column, i64)> {
        let mut best: Option<(usize, Column, i64)> = None;
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.range.as_point().is_some()) {
            for &(column, coefficient) in self.store.terms(row) {
                if coefficient.abs() == 1 {
                    return Some((index, column, coefficient));
                }
                if best.is_none_or(|best| coefficient.abs() < best.2.abs()) {
                    best = Some((index, column, coefficient));
                }
            }
        }
        best
    }

    /// Solves the equality for `column`, or else changes variables so that its coefficients shrink
    /// as in Euclid's algorithm.
    fn use_equality(&mut self, rows: &mut Vec<Row>, index: usize, column: Column, a: i64) -> Result<bool> {
        let (definition, sign) = if a.abs() == 1 {
            (rows.swap_remove(index), a)
        } else {
            let quotient = |&(other, c): &(Column, i64)| (other, nearest_div(c * a.signum(), a.abs()));
            let mut terms: Terms = self.store.terms(&rows[index]).iter().map(quotient).collect();
            terms.retain(|term| term.1 != 0);
            terms.push((self.new_column(), -1));
            (self.store.row(&terms, Interval::ZERO), 1)
        };
        let start = self.retire(rows, column);
        self.budget.spend(((self.trail.len() - start) * (1 + rows.len() / 64)) as u64)?;
        for position in start..self.trail.len() {
            let Bound { coefficient, row, .. } = self.trail[position];
            let factor = -coefficient * sign;
            let range = row.range.plus(definition.range.times(factor)?)?;
            if !self.store.insert_sum(rows, (1, &row), (factor, &definition), range)? {
                return Ok(false);
            }
        }
        self.trail.truncate(start);
        self.trail.push(Bound { column, coefficient: sign, row: definition });
        Ok(true)
    }

    /// Moves the rows that hold `column` to the trail, and returns where they start.
    fn retire(&mut self, rows: &mut Vec<Row>, column: Column) -> usize {
        let start = self.trail.len();
        let mut index = 0;
        while let Some(row) = rows.get(index) {
            match self.store.coefficient(row, column) {
                0 => index += 1,
                coefficient => self.trail.push(Bound { column, coefficient, row: rows.swap_remove(index) }),
            }
        }
        start
    }

    /// Returns false on a plain contradiction.
    fn eliminate(&mut self, rows: &mut Vec<Row>, column: Column, shadow: Shadow) -> Result<bool> {
        let start = self.retire(rows, column);
        for i in start..self.trail.len() {
            let Bound { coefficient: a, row: first, .. } = self.trail[i];
            if shadow == Shadow::Dark && first.range.width().is_some_and(|width| width < a.abs() - 1) {
                return Ok(false);
            }
            for j in start..i {
                let Bound { coefficient: b, row: second, .. } = self.trail[j];
                let mut range = first.range.times(b)?.plus(second.range.times(-a)?)?;
                if range == Interval::ALL {
                    continue;
                }
                if shadow == Shadow::Dark {
                    let gap = mul(a.abs() - 1, b.abs() - 1)?;
                    range = range.offset(gap)?.intersect(range.offset(-gap)?);
                }
                self.budget.charge(rows.len() / 64)?;
                if !self.store.insert_sum(rows, (b, &first), (-a, &second), range)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Decides rows from which no column can be removed exactly.
    fn split(&mut self, rows: &[Row], columns: impl Iterator<Item = Column>) -> Result<bool> {
        let mut best: Option<(i64, Column, Vec<Planes>)> = None;
        for column in columns {
            self.budget.charge(rows.len() / 2)?;
            for side in [1, -1] {
                let splinters = self.splinters(rows, column, side)?;
                let count = plane_count(&splinters);
                if best.as_ref().is_none_or(|best| count < best.0) {
                    best = Some((count, column, splinters));
                }
            }
        }
        let Some((count, column, splinters)) = best else { return Ok(true) };
        let ranges = rows.iter().map(|row| row.range).enumerate();
        if let Some(narrowest) = ranges.min_by_key(|&range| plane_count(&[range]))
            && plane_count(&[narrowest]) <= count.saturating_add(2)
        {
            return self.solve_on_planes(rows, &[narrowest]);
        }
        for shadow in [Shadow::Real, Shadow::Dark] {
            let (mark, mut rest) = (self.mark(), rows.to_vec());
            let has_shadow = self.eliminate(&mut rest, column, shadow)? && self.solve(rest)?;
            let found = has_shadow && self.assign_from_trail(mark.trail)?;
            self.rewind(mark);
            if found || (shadow == Shadow::Real && !has_shadow) {
                return Ok(found);
            }
        }
        self.solve_on_planes(rows, &splinters)
    }

    /// For each row that bounds `side * column` from below, the values that the dark shadow may miss.
    fn splinters(&self, rows: &[Row], column: Column, side: i64) -> Result<Vec<Planes>> {
        let bounds = rows.iter().enumerate().filter_map(|(index, row)| {
            let coefficient = self.store.coefficient(row, column) * side;
            (coefficient != 0).then(|| (index, coefficient, row.range.divided(coefficient.signum())))
        });
        let uppers = bounds.clone().filter(|(_, _, range)| range.high().is_some());
        let largest = uppers.map(|(_, coefficient, _)| coefficient.abs()).max().unwrap_or(1);
        let mut splinters = Vec::new();
        for (index, coefficient, range) in bounds {
            let Some(low) = range.low() else { continue };
            let reach = combine(coefficient.abs(), largest - 1, -1, largest)?.div_euclid(largest);
            let near = Interval::between(low, add(low, reach)?)?.intersect(range);
            if !near.is_empty() {
                splinters.push((index, near.divided(coefficient.signum())));
            }
        }
        Ok(splinters)
    }

    /// Tries each of the given rows as an equality, with each value of the given range.
    fn solve_on_planes(&mut self, rows: &[Row], planes: &[Planes]) -> Result<bool> {
        for &(index, range) in planes {
            let (low, high) = range.low().zip(range.high()).ok_or(Unknown::Overflow)?;
            for value in low..=high {
                let mut plane = rows.to_vec();
                plane[index].range = Interval::between(value, value)?;
                if self.solve(plane)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Gives a value to each column on the trail from `start` on. Fails only after an inexact step.
    fn assign_from_trail(&mut self, start: usize) -> Result<bool> {
        self.budget.spend((self.trail.len() - start) as u64 / 4)?;
        let values = self.values.as_mut_slice();
        for bounds in self.trail[start..].chunk_by(|a, b| a.column == b.column).rev() {
            let mut allowed = Interval::ALL;
            for Bound { column, coefficient, row } in bounds {
                let mut rest = 0;
                for &(other, factor) in self.store.terms(row).iter().filter(|term| term.0 != *column) {
                    rest = sub(rest, mul(factor, values[other.0])?)?;
                }
                allowed = allowed.intersect(row.range.offset(rest)?.divided(*coefficient));
            }
            if allowed.is_empty() {
                return Ok(false);
            }
            values[bounds[0].column.0] = allowed.smallest_member();
        }
        Ok(true)
    }
}

fn plane_count(planes: &[Planes]) -> i64 {
    let counts = planes.iter().map(|(_, range)| range.width().unwrap_or(i64::MAX).saturating_add(1));
    counts.fold(0, i64::saturating_add)
}
