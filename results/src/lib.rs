//! Verdicts, findings and comparisons, as plain data for the outputs to read.
//!
//! This crate knows no analysis and no output format, and does no input or output. It is internal to
//! fortdiff and has no stable interface.

mod builds;
mod comparison;
mod cosmetic;
mod extents;
mod findings;
mod interfaces;
mod obstacles;
mod patterns;
mod sensitive;
mod survey;
mod verdict;

pub use builds::{InBuild, inactive_changed_lines};
pub use comparison::{
    Arrival, CodeDiff, Commit, Comparison, Content, Departure, EditView, FileDiff, Place, UnitDiff,
};
pub use cosmetic::{CosmeticDifference, FREE_FORM_COLUMNS, cosmetic_difference, newly_long_line};
pub use extents::{Condition, Extent, ExtentGroup, extent_groups};
pub use findings::{Explanation, Finding, Fix, Picture, Proof, Proofs, Rule, Severity, State};
pub use fortdiff_diff::Disclosure;
pub use interfaces::{Affected, Compatibility, InterfaceChange};
pub use obstacles::{Obstacle, Relevance, quoted};
pub use patterns::{Example, Folded, Pattern, fold_patterns};
pub use sensitive::{DistanceVector, Sensitive, UnitPath};
pub use survey::{CallTarget, Calls, Dependence, LoopSummary, Parallelism, Region, Survey, TransferSummary};
pub use verdict::Verdict;
