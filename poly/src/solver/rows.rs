//! Sparse rows. Their terms never change and share one store, so a system is cheap to copy.

use smallvec::SmallVec;

use crate::Result;
use crate::affine::merge_terms;
use crate::integer::gcd;
use crate::interval::Interval;

#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column(pub usize);

impl Column {
    fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

/// Sorted by column.
pub type Terms = SmallVec<[(Column, i64); 8]>;

/// A sum of terms lies in `range`. The terms are normalized like the form of a constraint.
#[derive(Copy, Clone)]
pub struct Row {
    start: usize,
    end: usize,
    /// The bits of its columns, which rule out most rows without a look at their terms.
    signature: u64,
    pub range: Interval,
}

pub struct Store {
    terms: Vec<(Column, i64)>,
}

impl Store {
    pub fn new() -> Store {
        Store { terms: Vec::with_capacity(60) }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn truncate(&mut self, len: usize) {
        self.terms.truncate(len);
    }

    #[inline]
    pub fn terms(&self, row: &Row) -> &[(Column, i64)] {
        &self.terms[row.start..row.end]
    }

    #[inline]
    pub fn coefficient(&self, row: &Row, column: Column) -> i64 {
        if row.signature & column.bit() == 0 {
            return 0;
        }
        self.terms(row).iter().find(|term| term.0 == column).map_or(0, |term| term.1)
    }

    /// Stores terms as they are.
    pub fn row(&mut self, terms: &[(Column, i64)], range: Interval) -> Row {
        let start = self.terms.len();
        self.terms.extend_from_slice(terms);
        let signature = terms.iter().fold(0, |bits, term| bits | term.0.bit());
        Row { start, end: self.terms.len(), signature, range }
    }

    /// Normalizes a row and adds it, or narrows a parallel one. Returns false on a contradiction.
    pub fn insert(&mut self, rows: &mut Vec<Row>, terms: &mut [(Column, i64)], range: Interval) -> bool {
        let Some(&(_, leading)) = terms.first() else { return range.contains(0) };
        let factor = terms.iter().fold(leading, |factor, term| gcd(factor, term.1)) * leading.signum();
        match factor {
            1 => {}
            -1 => terms.iter_mut().for_each(|term| term.1 = -term.1),
            _ => terms.iter_mut().for_each(|term| term.1 /= factor),
        }
        let mut range = range.divided(factor);
        let signature = terms.iter().fold(0, |bits, term| bits | term.0.bit());
        match rows.iter_mut().find(|row| row.signature == signature && self.terms(row) == terms) {
            Some(parallel) => {
                range = range.intersect(parallel.range);
                parallel.range = range;
            }
            None => rows.push(self.row(terms, range)),
        }
        !range.is_empty()
    }

    /// Inserts the row whose terms are `a*first + b*second`.
    pub fn insert_sum(
        &mut self,
        rows: &mut Vec<Row>,
        (a, first): (i64, &Row),
        (b, second): (i64, &Row),
        range: Interval,
    ) -> Result<bool> {
        let mut terms = Terms::new();
        merge_terms((a, self.terms(first)), (b, self.terms(second)), |&column, c| terms.push((column, c)))?;
        Ok(self.insert(rows, &mut terms, range))
    }
}
