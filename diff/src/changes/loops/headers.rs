//! Transformations that show in the headers of loops that stayed.

use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashSet;

use super::linear::Linear;
use super::links::Link;
use super::nests::{Order, target};
use super::{NEW, OLD, Survey};
use crate::changes::{ChangeKind, IndexMap};

/// How many statements of a loop are looked at for what holds of all.
const SAMPLE: usize = 32;

impl<'s, 'a> Survey<'s, 'a> {
    fn is_settled(&self, pair: [usize; 2]) -> bool {
        (0..2).any(|side| self.settled[side].contains(&pair[side]))
    }

    fn open_pairs(&self) -> Vec<[usize; 2]> {
        self.same.iter().copied().filter(|&pair| !self.is_settled(pair)).collect()
    }

    fn has_new_bounds(&self, pair: [usize; 2]) -> bool {
        let (old, new) = (self.level(OLD, pair[OLD]), self.level(NEW, pair[NEW]));
        (&old.first, &old.last, &old.step) != (&new.first, &new.last, &new.step)
    }

    /// The old and new subscripts, place by place, of statements that differ in nothing else.
    fn subscripts(&self, pair: [usize; 2]) -> impl Iterator<Item = [Linear; 2]> + use<'s, 'a> {
        let [old, new] = self.nests;
        let outlines = |link: &Link| (old.outline(link.members[OLD]), new.outline(link.members[NEW]));
        (self.links.within(pair).take(SAMPLE).map(outlines))
            .filter(|(old, new)| old.hash == new.hash && old.subscripts.len() == new.subscripts.len())
            .flat_map(|(old, new)| old.subscripts.iter().zip(&new.subscripts))
            .map(|(&before, &after)| [old.linear(before), new.linear(after)])
    }

    /// A loop that runs over a piece of its range, in a new loop that steps from piece to piece.
    pub(super) fn name_tiling(&mut self, from: usize, to: usize) {
        for pair in
            self.open_pairs().into_iter().filter(|&pair| self.has_new_bounds(pair)).collect::<Vec<_>>()
        {
            let Some(link) = self.links.within(pair).next() else { continue };
            let mut outers = link.lone[to].iter().copied().filter(|&outer| outer < pair[to]).rev();
            let Some(outer) = outers.find(|&outer| self.is_tile_loop(outer, pair, from, to)) else {
                continue;
            };
            let (index, tiles) = (self.index(NEW, pair[NEW]), self.level(to, outer));
            let step = tiles.written[2].filter(|_| tiles.is_strided());
            // In C the step is written as an assignment.
            let step = step.map(|step| {
                if tiles.node.kind() == Kind::CFor { step.children().last().unwrap_or(step) } else { step }
            });
            let size = step.map_or(String::new(), |step| format!(" by {}", self.namer.quoted(step)));
            let verb = if from == OLD { "tiled" } else { "is no longer tiled" };
            self.say_of(ChangeKind::LoopTiling, pair, format!("the {index} loop {verb}{size}"));
            self.account_for(to, outer);
            self.settled[to].insert(pair[to]);
        }
    }

    fn is_tile_loop(&self, outer: usize, pair: [usize; 2], from: usize, to: usize) -> bool {
        let (nests, tiles, tile) = (&self.nests[to], self.level(to, outer), self.level(to, pair[to]));
        let Some(start) = tile.written[0] else { return false };
        // The start of a tile may be worked out in statements before its loop.
        let setup = nests.members[tiles.members.start..tile.members.start].iter().take(SAMPLE);
        let is_scaled = |node: Node<'a>| {
            let is_product = |part: Node<'a>| part.value() == b"*" && nests.uses(part, tiles.name) > 0;
            nests.uses(node, tiles.name) > 0 && (tiles.is_strided() || node.subtree().any(is_product))
        };
        let feeds_start = |statement: Node<'a>| {
            let variable = target(statement).filter(|variable| variable.is_leaf());
            variable.is_some_and(|variable| nests.uses(start, (nests.spelling)(variable)) > 0)
        };
        let is_offset = || {
            let has_both = |subscript: [Linear; 2]| {
                subscript[to].factor_of(tiles.name) != 0 && subscript[to].factor_of(tile.name) != 0
            };
            tiles.is_strided()
                && tiles.first == self.level(from, pair[from]).first
                && self.subscripts(pair).any(has_both)
        };
        !self.nests[from].is_bounded_by(pair[from], tiles.name)
            && (is_scaled(start)
                || setup.into_iter().any(|member| feeds_start(member.node) && is_scaled(member.node))
                || is_offset())
    }

    /// A loop whose bounds now follow an outer index, which its subscripts take out again.
    pub(super) fn name_skewing(&mut self, from: usize, to: usize) {
        for pair in
            self.open_pairs().into_iter().filter(|&pair| self.has_new_bounds(pair)).collect::<Vec<_>>()
        {
            let (nests, inner) = (&self.nests[to], self.level(to, pair[to]));
            let is_skewed_by = |&outer: &usize| {
                let name = self.level(to, outer).name;
                let combines = |sum: &Linear| sum.factor_of(name) != 0 && sum.factor_of(inner.name) != 0;
                let recovers_index = |link: &Link| {
                    let sets_index = |statement: Node<'a>| {
                        let variable = target(statement).map(nests.spelling);
                        link.lone[from].iter().any(|&lost| variable == Some(self.level(from, lost).name))
                            && nests.uses(statement, name) > 0
                    };
                    nests.statements(pair[to]).take(SAMPLE).any(sets_index)
                };
                inner.written[0].is_some_and(|start| nests.uses(start, name) > 0)
                    && !self.nests[from].is_bounded_by(pair[from], name)
                    && (self.subscripts(pair).any(|sums| combines(&sums[to]) && !combines(&sums[from]))
                        || self.links.within(pair).take(1).any(recovers_index))
            };
            let Some(outer) = nests.outward(inner.parent).find(is_skewed_by) else { continue };
            let verb = if from == OLD { "skewed" } else { "is no longer skewed" };
            let summary =
                format!("the {} loop {verb} by {}", self.index(NEW, pair[NEW]), self.index(to, outer));
            self.say_of(ChangeKind::LoopSkewing, pair, summary);
            self.account_for(to, outer);
            self.settled[to].insert(pair[to]);
        }
    }

    /// Loops that are DO CONCURRENT or FORALL on the side `to`, and were not.
    pub(super) fn name_concurrency(&mut self, from: usize, to: usize) {
        let mut loops: IndexMap<(u32, ChangeKind), Vec<[usize; 2]>> = IndexMap::default();
        for &pair in &self.same {
            let kind = match (self.level(from, pair[from]).order, self.level(to, pair[to]).order) {
                (Order::Sequential | Order::Forall, Order::Concurrent) => ChangeKind::DoConcurrent,
                (Order::Sequential, Order::Forall) => ChangeKind::ArraySyntax,
                _ => continue,
            };
            loops.entry((self.level(NEW, pair[NEW]).node.id(), kind)).or_default().push(pair);
        }
        for ((_, kind), mut pairs) in loops {
            pairs.iter().for_each(|pair| (0..2).for_each(|side| self.account_for(side, pair[side])));
            pairs.dedup_by_key(|pair| pair[NEW]);
            let indices = self.indices(NEW, pairs.iter().map(|pair| pair[NEW]));
            let subject = if pairs.len() > 1 { "loops are" } else { "loop is" };
            let construct = if kind == ChangeKind::DoConcurrent { "DO CONCURRENT" } else { "FORALL" };
            let tense = if from == OLD { "now" } else { "no longer" };
            self.say_of(kind, pairs[0], format!("the {indices} {subject} {tense} {construct}"));
        }
    }

    pub(super) fn name_interchanges(&mut self) {
        let mut said = FxHashSet::default();
        for link in self.links.all.iter().filter(|link| link.copy.is_none()) {
            if link.shared.is_sorted_by_key(|pair| pair[OLD]) {
                continue;
            }
            let shared: Vec<[usize; 2]> =
                link.shared.iter().copied().filter(|pair| self.same.contains(pair)).collect();
            // The indices of one DO CONCURRENT have no order.
            let is_crossed = |one: &[usize; 2], other: &[usize; 2]| {
                let are_apart = |side: usize| {
                    self.level(side, one[side]).node.id() != self.level(side, other[side]).node.id()
                };
                (one[OLD] < other[OLD]) != (one[NEW] < other[NEW]) && are_apart(OLD) && are_apart(NEW)
            };
            let is_involved = |one: &[usize; 2]| shared.iter().any(|other| is_crossed(one, other));
            let mut crossed: Vec<[usize; 2]> = shared.iter().copied().filter(is_involved).collect();
            let Some(&outermost) = crossed.first() else { continue };
            crossed.iter().for_each(|pair| (0..2).for_each(|side| self.account_for(side, pair[side])));
            let after = self.indices(NEW, crossed.iter().map(|pair| pair[NEW]));
            crossed.sort_unstable();
            let before = self.indices(OLD, crossed.iter().map(|pair| pair[OLD]));
            if said.insert((outermost[NEW], after.clone())) {
                let loops = [self.level(OLD, crossed[0][OLD]).node, self.level(NEW, outermost[NEW]).node];
                self.say(ChangeKind::LoopInterchange, loops, format!("loop order {before} is now {after}"));
            }
        }
    }

    /// Reversals, and every other change of a start, a limit or a step.
    pub(super) fn name_bounds(&mut self) {
        for pair in self.open_pairs() {
            let (old, new) = (self.level(OLD, pair[OLD]), self.level(NEW, pair[NEW]));
            let is_rewritten = |link: &Link| {
                !self.namer.diff.mapping.is_whole(self.nests[OLD].members[link.members[OLD]].node.id())
            };
            if !self.has_new_bounds(pair) && !self.links.within(pair).take(SAMPLE).all(is_rewritten) {
                continue;
            }
            let index = self.index(NEW, pair[NEW]);
            let factors = self.subscripts(pair).map(|[before, after]| {
                (before.factor_of(old.name).signum(), after.factor_of(new.name).signum())
            });
            let factors: Vec<(i64, i64)> = factors.filter(|&factors| factors != (0, 0)).collect();
            let is_mirrored = !factors.is_empty() && factors.iter().all(|&(before, after)| before == -after);
            let is_turned = old.step.is_negative() != new.step.is_negative();
            if is_turned != is_mirrored && old.order == Order::Sequential && new.order == Order::Sequential {
                let how = match (is_mirrored, new.step.is_negative()) {
                    (true, _) => "goes through its arrays the other way",
                    (false, true) => "now runs downward",
                    (false, false) => "now runs upward",
                };
                self.say_of(ChangeKind::LoopReversal, pair, format!("the {index} loop {how}"));
            }
            if let Some(difference) = self.difference_of_bounds(pair, is_turned) {
                self.say_of(ChangeKind::LoopBounds, pair, format!("{index} {difference}"));
            }
        }
    }

    fn difference_of_bounds(&self, pair: [usize; 2], is_turned: bool) -> Option<String> {
        let (old, new) = (self.level(OLD, pair[OLD]), self.level(NEW, pair[NEW]));
        let (old_first, old_last) = if is_turned { (&old.last, &old.first) } else { (&old.first, &old.last) };
        if let Some(shift) = new.first.above(old_first).filter(|&shift| shift != 0)
            && new.last.above(old_last) == Some(shift)
            && old.step == new.step
        {
            let offsets = self.subscripts(pair).filter(|sums| sums[OLD].factor_of(old.name) != 0);
            let mut follow = offsets.map(|[before, after]| {
                before.above(&after) == Some(shift.saturating_mul(before.factor_of(old.name)))
            });
            if follow.next() == Some(true) && follow.all(|follows| follows) {
                return Some(format!("shifted by {}, and its subscripts with it", self.number(shift)));
            }
        }
        let ends = if is_turned { [1, 0] } else { [0, 1] };
        let parts = [
            ("starts at", *old_first != new.first, ends[0], 0),
            (
                if new.written[1].is_some_and(is_test) { "runs while" } else { "ends at" },
                *old_last != new.last,
                ends[1],
                1,
            ),
            ("steps by", old.stride() != new.stride(), 2, 2),
        ];
        let quoted = |bound: Option<Node>| bound.map_or("1".to_owned(), |bound| self.namer.quoted(bound));
        let phrases = parts.into_iter().filter(|part| part.1).map(|(verb, _, before, after)| {
            format!("{verb} {}, not {}", quoted(new.written[after]), quoted(old.written[before]))
        });
        phrases.reduce(|all, phrase| format!("{all}, and {phrase}"))
    }
}

fn is_test(limit: Node) -> bool {
    limit.parent().is_some_and(|header| header.kind() == Kind::CForHeader)
}
