//! Two trees to a mapping and an edit script; applying a script; named changes.
//!
//! Limits are work budgets, never clocks, so the result is the same on every machine. This crate
//! knows no grammar and does no input or output. It is internal to fortdiff and has no stable interface.

mod changes;
mod comments;
mod mapping;
mod matching;
mod patch;
mod rewrites;
mod script;
pub mod sequence;
mod similarity;

pub use changes::{Change, ChangeKind, Disclosure, Phrasing, counted, listed, named_changes, unit_word};
pub use comments::{CommentEdit, comment_edits};
use fortdiff_tree::Node;
pub use mapping::Mapping;
pub use patch::{OwnedLabel, Patch, PatchError, Placed, Site, Step};
pub use rewrites::{Rewrite, Site as RewriteSite, sites};
pub use script::{Edit, Op};
pub use similarity::{Fingerprint, pair_similar};

/// How one subtree became another.
#[derive(Debug)]
pub struct Diff {
    pub mapping: Mapping,
    /// In the order of the new tree.
    pub edits: Vec<Edit>,
}

impl Diff {
    /// Compares two files' roots, or any two program units.
    pub fn new(old: Node, new: Node) -> Self {
        let mapping = matching::map(old, new);
        Self { edits: script::derive(old, new, &mapping), mapping }
    }

    /// The edits that a reader is told about.
    pub fn listed(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().filter(|edit| !edit.is_implied)
    }
}
