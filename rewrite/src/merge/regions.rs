//! Finds what each side changed, and groups the changes that must be merged together.

use std::ops::Range;

use fortdiff_diff::sequence::{Pair, gaps};

use fortdiff_tree::{Node, Value};
use rustc_hash::FxHashSet;

use super::Versions;
use crate::LogicalLine;
use crate::alignment::corresponding_lines;
use crate::tokens::key_of;

/// A statement that both sides add within this many lines of the base is taken for one addition.
const SAME_ADDITION_DISTANCE: usize = 12;

/// The lines of the base that ours has, and those that theirs has.
pub struct Alignment(pub [Vec<Pair>; 2]);

impl Alignment {
    pub fn new(lines: &Versions<Vec<LogicalLine>>) -> Self {
        Self([&lines.ours, &lines.theirs].map(|side| corresponding_lines(&lines.base, side)))
    }
}

/// A run of the base, and what one side has in its place.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub base: Range<usize>,
    pub own: Range<usize>,
}

pub fn hunks(base: &[LogicalLine], own: &[LogicalLine], pairs: &[Pair]) -> Vec<Hunk> {
    let mut all: Vec<Hunk> = Vec::new();
    // Where the last removal of code ended, if no code was kept since.
    let mut removal: Option<usize> = None;
    for ((lost, gained), anchor) in gaps(pairs, 0..base.len(), 0..own.len()) {
        let removes_code = base[lost.clone()].iter().any(LogicalLine::is_code);
        if let Some(at) = removal.filter(|_| removes_code) {
            // A blank line within a removed block pairs with any other, and is no place to insert at.
            all.truncate(at + 1);
            (all[at].base.end, all[at].own.end) = (lost.end, gained.end);
        } else if !lost.is_empty() || !gained.is_empty() {
            removal = if removes_code { Some(all.len()) } else { removal };
            all.push(Hunk { base: lost, own: gained });
        }
        let Some((i, j)) = anchor else { break };
        if base[i].is_code() {
            removal = None;
        }
        if base[i].key != own[j].key && !base[i].has_same_text(&own[j]) {
            all.push(Hunk { base: i..i + 1, own: j..j + 1 });
        }
    }
    all
}

/// The lines of each version that stand in one place.
pub struct Region {
    pub lines: Versions<Range<usize>>,
    /// Whether ours changed it, and whether theirs did.
    pub is_changed: [bool; 2],
}

fn overlap(left: &Range<usize>, right: &Range<usize>) -> bool {
    left == right || left.start < right.end && right.start < left.end
}

/// The keys of the names in some statements.
pub fn names<'l>(lines: &'l [LogicalLine]) -> impl Iterator<Item = u64> + 'l {
    let nodes = lines.iter().flat_map(LogicalLine::nodes);
    nodes
        .filter(|it| matches!(it.kind().spec().value, Value::Name(_)) && !it.value().is_empty())
        .map(|it| key_of(it.value()))
}

/// Whether two hunks that touch may each rely on what the other changes. That is so if both add or remove
/// executable statements, or if one does and they have a name in common.
fn interact(lines: &Versions<Vec<LogicalLine>>, [ours, theirs]: [&Hunk; 2]) -> bool {
    if ours.base.end != theirs.base.start && theirs.base.end != ours.base.start {
        return false;
    }
    let is_executable = |line: &&LogicalLine| {
        let kind = line.statement.map(Node::kind);
        line.is_code() && kind.is_none_or(|it| !it.is_specification() && !it.is_unit() && !it.is_directive())
    };
    let sides = [(ours, &lines.ours), (theirs, &lines.theirs)]
        .map(|(hunk, own)| [&lines.base[hunk.base.clone()], &own[hunk.own.clone()]]);
    let counts = sides.map(|side| side.map(|it| it.iter().filter(is_executable).count()));
    let share_a_name = || {
        let [own, other] = sides.map(|side| side.into_iter().flat_map(names).collect::<FxHashSet<u64>>());
        !own.is_disjoint(&other)
    };
    // An edit may lie first or last in what the other side wraps.
    let only_wraps = |side: &[&[LogicalLine]; 2]| {
        let has_body_below = |line: &LogicalLine| {
            line.statement.is_none_or(|it| line.layout.last_line_of(it) >= line.lines.end)
        };
        side.iter().copied().flatten().filter(is_executable).all(has_body_below)
    };
    let resized: Vec<usize> = (0..2).filter(|&side| counts[side][0] != counts[side][1]).collect();
    !counts.contains(&[0, 0])
        && match resized[..] {
            [] => false,
            [side] => !only_wraps(&sides[side]) && share_a_name(),
            _ => true,
        }
}

/// Whether two hunks that do not overlap add the same statement.
fn add_the_same(lines: &Versions<Vec<LogicalLine>>, [ours, theirs]: [&Hunk; 2]) -> bool {
    let added = |all: &[LogicalLine], hunk: &Hunk| -> Vec<u64> {
        let is_new = |it: &&LogicalLine| lines.base[hunk.base.clone()].iter().all(|old| old.key != it.key);
        all[hunk.own.clone()]
            .iter()
            .filter(|it| !it.is_commonplace())
            .filter(is_new)
            .map(|it| it.key)
            .collect()
    };
    let is_edit = |hunk: &Hunk| hunk.base.len() == 1 && hunk.own.len() == 1;
    let between = ours.base.end.min(theirs.base.end)..ours.base.start.max(theirs.base.start);
    let passes_unit =
        || lines.base[between.clone()].iter().any(|it| it.statement.is_some_and(|it| it.kind().is_unit()));
    let (own, other) = (added(&lines.ours, ours), added(&lines.theirs, theirs));
    !(is_edit(ours) && is_edit(theirs))
        && own.iter().any(|key| other.contains(key))
        && (between.is_empty() || !passes_unit())
}

/// All of the three versions, in order. What neither side changed is one region for each line.
pub fn regions(
    lines: &Versions<Vec<LogicalLine>>,
    Alignment([our_pairs, their_pairs]): &Alignment,
) -> Vec<Region> {
    let sides = [hunks(&lines.base, &lines.ours, our_pairs), hunks(&lines.base, &lines.theirs, their_pairs)];
    let mut all: Vec<(usize, &Hunk)> =
        (0..2).flat_map(|side| sides[side].iter().map(move |it| (side, it))).collect();
    all.sort_by_key(|&(side, hunk)| (hunk.base.start, hunk.base.end, side));

    // For each hunk, the last one that belongs with it.
    let reach = |at: usize| {
        let (side, hunk) = all[at];
        let near = (at + 1..all.len())
            .take_while(|&next| all[next].1.base.start <= hunk.base.end + SAME_ADDITION_DISTANCE);
        let belongs = |&next: &usize| {
            let (other_side, other) = all[next];
            let pair = if side == 0 { [hunk, other] } else { [other, hunk] };
            other_side != side
                && (overlap(&hunk.base, &other.base) || interact(lines, pair) || add_the_same(lines, pair))
        };
        near.filter(belongs).last().unwrap_or(at)
    };
    let (mut regions, mut next, mut first) = (Vec::new(), Versions::<usize>::default(), 0);
    let mut add = |next: &mut Versions<usize>, lengths: Versions<usize>, is_changed| {
        let from = *next;
        *next = Versions {
            base: from.base + lengths.base,
            ours: from.ours + lengths.ours,
            theirs: from.theirs + lengths.theirs,
        };
        let lines = Versions {
            base: from.base..next.base,
            ours: from.ours..next.ours,
            theirs: from.theirs..next.theirs,
        };
        regions.push(Region { lines, is_changed });
    };
    loop {
        while next.base < all.get(first).map_or(lines.base.len(), |it| it.1.base.start) {
            add(&mut next, Versions { base: 1, ours: 1, theirs: 1 }, [false; 2]);
        }
        if first == all.len() {
            break;
        }
        let (mut last, mut at, mut end) = (first, first, next.base);
        while at <= last || all.get(at).is_some_and(|it| it.1.base.start < end) {
            (last, end) = (last.max(reach(at)), end.max(all[at].1.base.end));
            at += 1;
        }
        let of = |side: usize| all[first..at].iter().filter(move |it| it.0 == side).map(|it| it.1);
        let base = end - next.base;
        let length = |side| {
            base + of(side).map(|it| it.own.len()).sum::<usize>()
                - of(side).map(|it| it.base.len()).sum::<usize>()
        };
        add(
            &mut next,
            Versions { base, ours: length(0), theirs: length(1) },
            [0, 1].map(|side| of(side).next().is_some()),
        );
        first = at;
    }
    regions
}
