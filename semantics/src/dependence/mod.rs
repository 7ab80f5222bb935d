//! Dependence testing: which accesses can touch one element, and which loop carries that.

pub mod carried;
pub mod conflicts;
pub mod coverage;
mod independence;
pub mod search;

pub use coverage::accumulator;
pub use independence::independent_but_for;
