//! Where one side moved a block that the other edited, moves it in the base and in the other side too.

use std::ops::Range;

use fortdiff_diff::sequence::Pair;

use super::Versions;
use super::regions::{Alignment, Hunk, hunks};
use crate::alignment::moved_blocks;
use crate::{LogicalLine, identities};

/// Each move costs a new alignment. Further ones become conflicts.
const MAX_MOVES: usize = 12;

/// A run of lines, and the place that it goes to.
struct Move {
    lines: Range<usize>,
    target: usize,
}

impl Move {
    fn apply(&self, all: &mut [LogicalLine]) {
        if self.target <= self.lines.start {
            all[self.target..self.lines.end].rotate_right(self.lines.len());
        } else {
            all[self.lines.start..self.target].rotate_left(self.lines.len());
        }
    }
}

pub fn repeat_moves(lines: &mut Versions<Vec<LogicalLine>>, alignment: &mut Alignment) {
    for _ in 0..MAX_MOVES {
        let sides = [&lines.ours, &lines.theirs];
        let found = (0..2).find_map(|mover| {
            let edits = hunks(&lines.base, sides[1 - mover], &alignment.0[1 - mover]);
            let blocks = if edits.is_empty() {
                Vec::new()
            } else {
                moved_blocks(&identities(&lines.base), &identities(sides[mover]), &alignment.0[mover])
            };
            Some((mover, blocks.iter().find_map(|block| repeated(block, &alignment.0[mover], &edits))?))
        });
        let Some((mover, [in_base, in_other])) = found else { return };
        in_base.apply(&mut lines.base);
        in_other.apply(if mover == 0 { &mut lines.theirs } else { &mut lines.ours });
        *alignment = Alignment::new(lines);
    }
}

/// The move in the base and in the other side, if that side has an edit in the block and none across its ends.
fn repeated(block: &[Pair], staying: &[Pair], edits: &[Hunk]) -> Option<[Move; 2]> {
    let (first, last) = (block.first()?, block.last()?);
    let lines = first.0..last.0 + 1;
    let before = staying.partition_point(|it| it.1 < first.1);
    let target = before.checked_sub(1).map_or(0, |at| staying[at].0 + 1);
    let is_within = |it: &Hunk| {
        if it.base.is_empty() {
            lines.start < it.base.start && it.base.start < lines.end
        } else {
            lines.start <= it.base.start && it.base.end <= lines.end
        }
    };
    // A side that removed all of it may have moved it too.
    let is_edit = |it: &Hunk| is_within(it) && (it.base != lines || !it.own.is_empty());
    if (lines.start..=lines.end).contains(&target) || !edits.iter().any(is_edit) {
        return None;
    }
    let in_other = |place: usize| {
        let is_unclear =
            |it: &Hunk| it.base == (place..place) || it.base.start < place && place < it.base.end;
        let earlier = edits.iter().rfind(|it| it.base.end <= place);
        (!edits.iter().any(is_unclear)).then(|| earlier.map_or(place, |it| it.own.end + place - it.base.end))
    };
    let other = Move { lines: in_other(lines.start)?..in_other(lines.end)?, target: in_other(target)? };
    Some([Move { lines, target }, other])
}
