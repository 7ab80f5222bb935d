//! A three-way merge of [logical lines](crate::LogicalLine), which copies source text and never prints a tree.
//!
//! It is diff3 (Khanna, Kunal and Pierce, "A Formal Investigation of Diff3", 2007) on keys that reformatting
//! leaves alone. A *hunk* is a run of the base that one side replaced. Hunks that only touch are independent,
//! and those that overlap form a *region*.
//!
//! ```text
//! base       ours          theirs       merged
//! x = 1      X = 2         x = 1        X = 2          a hunk of ours
//! y = f(a)   Y = G(A)      y = f(b)     Y = G(B)       a region, which merges token by token
//! ```
//!
//! 1. `moves` repeats each side's moves in the other two versions, so that an edit follows its code.
//! 2. `regions` finds the hunks and groups them.
//! 3. `resolution` merges each region: `statements` one statement's tokens, and `declarations` sets of names.
//! 4. `style` writes what comes from theirs in our source form, indentation and letter case.
//! 5. `checks` parses the result again, and refuses it unless it is what was planned.

mod checks;
mod comments;
mod continuations;
mod declarations;
mod markers;
mod moves;
mod regions;
mod resolution;
mod statements;
mod style;

use fortdiff_parser::Options;
use fortdiff_tree::Document;
pub use markers::{ConflictStyle, Markers};

use crate::{LogicalLine, logical_lines};

/// One value for each version.
#[derive(Clone, Copy, Debug, Default)]
pub struct Versions<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> Versions<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Versions<U> {
        Versions { base: change(self.base), ours: change(self.ours), theirs: change(self.theirs) }
    }

    pub fn each_ref(&self) -> Versions<&T> {
        Versions { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    pub fn into_array(self) -> [T; 3] {
        [self.base, self.ours, self.theirs]
    }
}

pub enum Merged {
    Clean(Box<Document>),
    /// With conflict markers.
    Conflicted(Vec<u8>),
}

/// Why the structural merge gives no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unparsed,
    Labels,
    Nesting,
    Duplicate,
    Replaced,
    NotAsPlanned,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Unparsed => "a statement that both sides changed does not parse",
            Self::Labels => "one side changed a statement label that the other uses",
            Self::Nesting => "the two sides' constructs would not nest",
            Self::Duplicate => "both sides declare or define one name, in different places",
            Self::Replaced => "one side makes new use of a name that the other has replaced or removed",
            Self::NotAsPlanned => "the merged text would not read as the two sides' edits",
        })
    }
}

/// Part of the result.
enum Piece {
    Text(Text),
    Conflict(Versions<Vec<u8>>),
}

/// Whole lines.
struct Text {
    bytes: Vec<u8>,
    /// The logical lines of ours and of theirs that it is a version of.
    origins: [Option<usize>; 2],
    /// The statement must have one of these keys when it is read again. Empty if it was rewritten.
    keys: Vec<u64>,
}

/// `options` read a text as ours was read.
pub fn merge(documents: Versions<&Document>, options: Options, markers: &Markers) -> Result<Merged, Refusal> {
    let originals: Versions<Vec<LogicalLine>> = documents.map(logical_lines);
    let mut lines = originals.clone();
    let mut pairs = regions::Alignment::new(&lines);
    moves::repeat_moves(&mut lines, &mut pairs);
    checks::check_labels(&lines, &pairs)?;
    if documents.ours.form == documents.theirs.form {
        checks::check_replaced_names(&lines, &pairs)?;
    }
    let style = style::Style::new(documents, &lines, &pairs);
    let pieces = resolution::resolve(&lines, &regions::regions(&lines, &pairs), &style)?;
    let text = markers.write(&pieces, &style);
    if pieces.iter().any(|it| matches!(it, Piece::Conflict(_))) {
        return Ok(Merged::Conflicted(text));
    }
    checks::confirm(text, &pieces, documents, &originals, options).map(|it| Merged::Clean(Box::new(it)))
}
