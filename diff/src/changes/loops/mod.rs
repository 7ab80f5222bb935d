//! Loop transformations, named from the syntax alone. Whether they keep the results is not asked here.

mod copies;
mod grouping;
mod headers;
mod linear;
mod links;
mod nests;

use fortdiff_tree::{Node, NodeId};
use links::Links;
pub(super) use nests::is_loop;
use nests::{Level, Nests};
use rustc_hash::FxHashSet;

use super::{Change, ChangeKind, Disclosure, Namer};
use crate::changes::IndexSet;

const OLD: usize = 0;
const NEW: usize = 1;
/// Each transformation has an inverse, which is found by exchanging the sides.
const DIRECTIONS: [(usize, usize); 2] = [(OLD, NEW), (NEW, OLD)];

/// The old and the new loops that a transformation accounts for.
pub(super) type Transformed = [FxHashSet<NodeId>; 2];

/// One procedure's loops in both versions, and what has been said about them.
struct Survey<'s, 'a> {
    namer: &'s Namer<'a>,
    nests: &'s [Nests<'s, 'a>; 2],
    links: &'s Links,
    /// The pairs of levels that are one loop, before and after.
    same: IndexSet<[usize; 2]>,
    /// The levels whose new bounds follow from something that has been said.
    settled: [FxHashSet<usize>; 2],
    changes: Vec<Change>,
    transformed: Transformed,
}

impl<'a> Namer<'a> {
    pub(super) fn name_loops(&mut self) {
        for (old, new) in self.edited(|node| node.units().next()) {
            let (before, after) = (|node| self.renames.current(node), Node::value);
            let nests = [Nests::new(old, &before), Nests::new(new, &after)];
            let has_section = |unit: Node| unit.subtree().any(nests::is_section);
            if nests.iter().all(|nests| nests.levels.is_empty()) && !has_section(old) && !has_section(new) {
                continue;
            }
            let links = Links::new(&nests, &self.diff.mapping);
            let (same, settled, changes, transformed) = Default::default();
            let mut survey =
                Survey { namer: self, nests: &nests, links: &links, same, settled, changes, transformed };
            survey.name_all();
            let Survey { changes, transformed: [old, new], .. } = survey;
            self.changes.extend(changes);
            self.transformed[OLD].extend(old);
            self.transformed[NEW].extend(new);
        }
    }
}

impl<'s, 'a> Survey<'s, 'a> {
    fn name_all(&mut self) {
        for (from, to) in DIRECTIONS {
            self.name_unrolling(from, to);
            self.name_rewritten_statements(from, to);
        }
        self.find_same_loops();
        for (from, to) in DIRECTIONS {
            self.name_peeling(from, to);
        }
        for (from, to) in DIRECTIONS {
            self.name_fusion(from, to);
        }
        self.same.sort_by_cached_key(|pair| (pair[NEW], pair[OLD]));
        for (from, to) in DIRECTIONS {
            self.name_tiling(from, to);
            self.name_skewing(from, to);
            self.name_concurrency(from, to);
        }
        self.name_interchanges();
        self.name_bounds();
    }

    fn level(&self, side: usize, level: usize) -> &'s Level<'a> {
        &self.nests[side].levels[level]
    }

    fn index(&self, side: usize, level: usize) -> String {
        self.namer.quoted_name(self.level(side, level).index)
    }

    /// Such as "`j`, `i`".
    fn indices(&self, side: usize, levels: impl IntoIterator<Item = usize>) -> String {
        levels.into_iter().map(|level| self.index(side, level)).collect::<Vec<_>>().join(", ")
    }

    /// A number that was worked out from literals gives them away.
    fn number(&self, number: i64) -> String {
        match self.namer.phrasing.disclosure {
            Disclosure::Full => number.to_string(),
            Disclosure::Anonymized => "_".to_owned(),
        }
    }

    fn account_for(&mut self, side: usize, level: usize) {
        let id = self.level(side, level).node.id();
        self.transformed[side].insert(id);
    }

    fn say(&mut self, kind: ChangeKind, [old, new]: [Node; 2], summary: String) {
        self.changes.push(Change {
            kind,
            old: Some(old.id()),
            new: Some(new.id()),
            summary,
            breaks_calls: false,
        });
    }

    /// Says something about a pair of levels. What is said of one tight nest becomes one sentence.
    fn say_of(&mut self, kind: ChangeKind, pair: [usize; 2], summary: String) {
        let loops = [OLD, NEW].map(|side| self.level(side, pair[side]).node);
        if kind != ChangeKind::LoopBounds {
            (0..2).for_each(|side| self.account_for(side, pair[side]));
        }
        let members = &self.level(NEW, pair[NEW]).members;
        let nest = self.nests[NEW].outward(Some(pair[NEW])).map(|level| self.level(NEW, level));
        let nest: Vec<NodeId> =
            nest.take_while(|level| level.members == *members).map(|level| level.node.id()).collect();
        let is_same_nest =
            |last: &&mut Change| last.kind == kind && last.new.is_some_and(|id| nest.contains(&id));
        match self.changes.iter_mut().rev().take(4).find(is_same_nest) {
            Some(last) if last.summary.contains(&summary) => {}
            Some(last) => last.summary += &format!("; {summary}"),
            None => self.say(kind, loops, summary),
        }
    }
}

/// An array indexed by side, from its two elements.
fn by_side<T>(from: usize, own: T, other: T) -> [T; 2] {
    if from == OLD { [own, other] } else { [other, own] }
}
