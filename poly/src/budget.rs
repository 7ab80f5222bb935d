//! The ways in which a question goes unanswered, and the count of work that bounds every search.

use std::cell::Cell;
use std::fmt;

/// Why there is no answer.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum Unknown {
    /// A number does not fit in 64 bits, a divisor is not allowed, or floors nest too deeply.
    Overflow,
    Budget,
    /// An optimum or a loop has no bound.
    Unbounded,
}

impl fmt::Display for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Unknown::Overflow => "a number is too large",
            Unknown::Budget => "the work budget ran out",
            Unknown::Unbounded => "a range has no bound",
        })
    }
}

impl std::error::Error for Unknown {}

pub type Result<T> = std::result::Result<T, Unknown>;

/// The work that may still be done. A unit is about the cost of deriving one constraint.
#[derive(Debug)]
pub struct Budget {
    left: Cell<u64>,
}

impl Budget {
    pub fn new(units: u64) -> Budget {
        Budget { left: Cell::new(units) }
    }

    /// Fails if fewer than `units` are left, and then leaves none.
    pub fn spend(&self, units: u64) -> Result<()> {
        let left = self.left.get().checked_sub(units);
        self.left.set(left.unwrap_or(0));
        left.map(drop).ok_or(Unknown::Budget)
    }

    pub fn left(&self) -> u64 {
        self.left.get()
    }

    /// Pays for one step that handles `items` things.
    pub(crate) fn charge(&self, items: usize) -> Result<()> {
        self.spend(1 + items as u64)
    }
}
