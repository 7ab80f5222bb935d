//! Proves that two versions compute the same, for all sizes.
//!
//! `units` and `declarations` compare what is not executable. `lists` pairs off the statements that are
//! alike, and leaves *windows* of changed ones. At the edge of a window, the variables that both versions
//! still need are equal. `extraction` turns each side of a window into terms over array reads, and
//! `matching` follows those back through the dataflow (Verdoolaege, Janssens and Bruynooghe, 2009).

mod algebra;
mod cells;
mod correspondence;
mod declarations;
mod expressions;
mod extraction;
mod footprints;
mod graph;
mod hazards;
mod lists;
mod matching;
mod sums;
mod units;
mod windows;

pub use declarations::is_identical;
use fortdiff_results::Verdict;
pub use graph::{ArrayReference, Computation};
pub use lists::{Outcome, prove_procedure};
pub use sums::same_instances;
pub use units::conclude;
pub use windows::Reordering;

/// Why a proof gave up, where that is more than "the code differs".
type Obstacle = Option<String>;
type Proved = Result<Verdict, Obstacle>;
