//! Proves that two versions compute the same, for all sizes.
//!
//! 1. `declarations` compares what is not executable, and `variables` pairs the variables.
//! 2. `lists` pairs off the statements that are equal under that `correspondence`, and leaves *windows*
//!    of changed ones. At the edge of a window, the variables that both versions still need are equal.
//! 3. `footprints` rejects the windows whose sides read or write different data. Most end here.
//! 4. `extraction` turns each side of a window into a dataflow `graph` over `cells` of storage, and
//!    `matching` follows the two graphs back from their outputs. `algebra` and `sums` do so in exact
//!    arithmetic, and `hazard_matching` checks the `hazards`, the operations that can trap.
//! 5. `units` combines the verdicts on procedures into those on modules and files.
//! 6. `confirmation` does all this again on the strict IR, for the `readings` that a compiler has of the text.
//!    It adds the `audit`, and checks a procedure's `dependencies` and a file's `surroundings`.
//! 7. `refactoring` takes the files that are still `changed`, and proves them together.
//! 8. `specialization` proves of what is `changed` even then under which conditions it differs.
//!
//! A hash only proposes a pair or rejects an attempt. Whatever a proof takes as equal is compared
//! or interned. This crate knows no rule and no output format.

mod algebra;
mod array_bounds;
mod assignments;
mod audit;
mod cells;
mod confirmation;
mod context;
mod correspondence;
mod declarations;
mod dependencies;
mod expressions;
mod extraction;
mod footprints;
mod graph;
mod hazard_matching;
mod hazards;
mod lists;
mod matching;
mod narrowing;
mod procedures;
mod readings;
mod refactoring;
mod sides;
mod specialization;
mod sums;
mod surroundings;
mod syntax;
mod templates;
mod units;
mod variables;
mod windows;

pub use confirmation::conclude;
pub use dependencies::is_declared_in_c;
use fortdiff_results::Verdict;
pub use graph::{ArrayReference, Computation};
pub use procedures::{Outcome, prove_procedure};
pub use refactoring::{
    ChangedFile, NearMiss, Surroundings, Unproved, is_from_known_library, prove_refactorings,
};
pub use specialization::prove_extents;
pub use sums::same_instances;
pub use windows::Reordering;

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Failure {
    /// The code differs, and there is no more to say.
    Differs,
    /// What stopped the proof, for the user.
    Obstacle(String),
}

type Proved = Result<Verdict, Failure>;

impl Failure {
    fn into_obstacle(self) -> Option<String> {
        match self {
            Self::Differs => None,
            Self::Obstacle(reason) => Some(reason),
        }
    }
}
