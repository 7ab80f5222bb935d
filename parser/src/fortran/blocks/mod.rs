//! Stage 3: statements nest into constructs and program units.

mod assemble;
mod directives;
mod labels;
mod nesting;

use fortdiff_tree::{Draft, DraftId, Kind, Span, Tree};

use super::statements::Statement;
use crate::TooDeep;
use crate::macros::Macros;

/// A statement and its part in the nesting.
#[derive(Clone, Copy, Debug)]
struct Item {
    root: DraftId,
    kind: Kind,
    part: Part,
    /// Identifies the cpp branch that the statement stands in.
    branch: u32,
    /// Identifies the scope of its labels.
    scope: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Whole,
    /// It opens a construct or a conditional, whose items stop before `end`.
    Opener {
        end: u32,
        closed: bool,
    },
    /// It starts another arm of the construct that this item opens.
    Divider(u32),
    Closer(u32),
    /// An opener, divider or closer whose fellows stand in another cpp branch, or nowhere.
    Loose,
    /// It leaves no node, but its text belongs to the construct that this item opens.
    Dropped(Option<u32>),
}

/// Items that form a program unit although no one statement opens it.
#[derive(Clone, Debug)]
struct Group {
    first: usize,
    last: usize,
    kind: Kind,
    name: Vec<u8>,
}

/// Returns the tree and the statements that do not nest.
pub(super) fn nest(
    mut draft: Draft,
    statements: Vec<Statement>,
    macros: &Macros,
    source_length: usize,
) -> Result<(Tree, Vec<Span>), TooDeep> {
    let nesting::Nesting { mut items, groups, misplaced, .. } =
        nesting::Nesting::of(&mut draft, statements, macros)?;
    labels::resolve(&mut draft, &mut items, macros);
    directives::drop_optional_ends(&mut draft, &mut items);
    Ok((assemble::tree(draft, &items, groups, source_length)?, misplaced))
}
