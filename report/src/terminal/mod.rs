//! Reports as text for a terminal or a pipe.

mod canvas;
mod files;
mod findings;
mod hunks;
mod interfaces;
mod overview;
mod surveys;
mod trees;

pub use canvas::printable;
pub(crate) use canvas::visible;
pub use files::{commit_heading, commit_line, file, left_out, totals};
pub use findings::finding;
use fortdiff_diff::Phrasing;
pub use interfaces::{affected, interface_changes};
pub use overview::{files_to_show, overview};
pub use surveys::survey;
pub use trees::{parse_summary, tree};

/// The narrowest terminal that gets two columns unasked.
pub const SIDE_BY_SIDE_WIDTH: usize = 150;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Lines wrap at this column. Without it they are as long as they are.
    pub width: Option<usize>,
    pub side_by_side: bool,
    pub color: bool,
    pub context: usize,
    /// One line for each file and unit, and no hunks.
    pub stat: bool,
    /// Show the comment changes of a cosmetic file too.
    pub expand_cosmetic: bool,
    /// Show every changed line of what was proved equivalent.
    pub expand_equivalent: bool,
    /// Show every file, and every line of those that are not code.
    pub unfold: bool,
    pub phrasing: Phrasing,
}
