//! Loops that stayed, were fused or were split.

use fortdiff_tree::{Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NEW, OLD, Survey, by_side};
use crate::changes::{ChangeKind, IndexMap, listed};

/// Whether two nodes stand in different arms of one construct, so that only one of them runs.
fn are_alternatives(first: Node, second: Node) -> bool {
    first.ancestors().find(|ancestor| ancestor.contains(second.id())).is_some_and(|common| {
        use Kind::*;
        matches!(common.kind(), If | SelectCase | SelectType | SelectRank | CSwitch | CppConditional)
    })
}

impl Survey<'_, '_> {
    /// Two loops are the same if each holds most of what remains of the other.
    pub(super) fn find_same_loops(&mut self) {
        for &pair in self.links.by_levels.keys() {
            let count = self.links.within(pair).count();
            let [old, new] = [OLD, NEW].map(|side| self.level(side, pair[side]));
            let is_mapped = self.namer.new_of(old.node).is_some_and(|node| node.id() == new.node.id());
            let is_most = |side: usize| {
                2 * count > self.links.kept[side][pair[side]]
                    && (is_mapped || self.is_substantial(pair, side))
            };
            if is_most(OLD) && is_most(NEW) {
                self.same.insert(pair);
            }
        }
    }

    /// Whether what two loops share is a fair part of the one on this side, and more than chance.
    fn is_substantial(&self, pair: [usize; 2], side: usize) -> bool {
        let loops = [OLD, NEW].map(|side| self.level(side, pair[side]));
        // An arm that lives on apart from the other loop shows that only statements moved.
        let keeps_arms = |own: usize| {
            let other = loops[1 - own].node;
            let arms = loops[own].node.ancestors().filter(|node| node.kind().role() == Role::Branch);
            let mut partners = arms.filter_map(|arm| self.namer.partner(arm));
            partners.all(|arm| arm.contains(other.id()) || other.contains(arm.id()))
        };
        3 * self.links.within(pair).count() >= loops[side].members.len()
            && (loops[OLD].name == loops[NEW].name || loops[OLD].range() == loops[NEW].range())
            && self.links.within(pair).any(|link| link.is_convincing(self.nests))
            && (keeps_arms(OLD) || keeps_arms(NEW))
    }

    /// Several loops on the side `from` that are one on the side `to`. Read backward, that is fission.
    pub(super) fn name_fusion(&mut self, from: usize, to: usize) {
        let mut wholes: IndexMap<usize, Vec<usize>> = IndexMap::default();
        for &pair in self.links.by_levels.keys() {
            // A loop that lives on elsewhere has only lost statements.
            let is_absorbed = 5 * self.links.within(pair).count() >= 4 * self.links.kept[from][pair[from]];
            let is_settled = (0..2).any(|side| self.settled[side].contains(&pair[side]));
            if is_absorbed && !is_settled && self.is_substantial(pair, from) {
                wholes.entry(pair[to]).or_default().push(pair[from]);
            }
        }
        wholes.retain(|_, parts| {
            parts.sort_unstable();
            parts.dedup_by(|later, earlier| !self.run_in_turn(from, *earlier, *later));
            parts.len() > 1
        });
        wholes.sort_keys();

        // The inner loops of nests that were fused whole join the sentence on the outer ones.
        let mut outermost: FxHashMap<usize, usize> = FxHashMap::default();
        let mut nests: IndexMap<usize, Vec<usize>> = IndexMap::default();
        for (&whole, parts) in &wholes {
            let is_one_each = |outer: &usize| {
                let holds = |(&outer, &inner): (&usize, &usize)| {
                    let (outer, inner) = (self.level(from, outer).node, self.level(from, inner).node);
                    outer.contains(inner.id()) || inner.contains(outer.id())
                };
                let outers = wholes.get(outer);
                outers
                    .is_some_and(|outers| outers.len() == parts.len() && outers.iter().zip(parts).all(holds))
            };
            let outer = self.nests[to].outward(Some(whole)).skip(1).find(is_one_each);
            let first = outer.map_or(whole, |outer| outermost[&outer]);
            outermost.insert(whole, first);
            nests.entry(first).or_default().push(whole);
            self.account_for(to, whole);
            for &part in parts {
                self.same.insert(by_side(from, part, whole));
                self.account_for(from, part);
            }
        }
        for (whole, levels) in nests {
            let parts: Vec<Node> = wholes[&whole].iter().map(|&part| self.level(from, part).node).collect();
            let lines: Vec<String> = parts.iter().map(|&part| self.namer.line(part).to_string()).collect();
            let noun = if levels.len() > 1 { "nest" } else { "loop" };
            let (indices, count, lines) = (self.indices(to, levels), parts.len(), listed(&lines));
            let (kind, summary) = if from == OLD {
                (ChangeKind::LoopFusion, format!("{count} {indices} {noun}s fused, from lines {lines}"))
            } else {
                (ChangeKind::LoopFission, format!("the {indices} {noun} split in {count}, at lines {lines}"))
            };
            self.say(kind, by_side(from, parts[0], self.level(to, whole).node), summary);
        }
    }

    /// Whether two loops run one after the other and do different work.
    fn run_in_turn(&self, side: usize, earlier: usize, later: usize) -> bool {
        let (nests, partners) = (&self.nests[side], &self.links.partners[side]);
        let (first, second) = (self.level(side, earlier), self.level(side, later));
        // The mapping may deal the statements of one loop out to two copies of it.
        let repeats = |original: &super::Level, copy: &super::Level| {
            let added = copy.members.clone().filter(|&member| partners[member].is_none());
            let added: FxHashSet<u64> = added.map(|member| nests.outline(member).hash).collect();
            let kept = original.members.clone().filter(|&member| partners[member].is_some());
            2 * kept.clone().filter(|&member| added.contains(&nests.outline(member).hash)).count()
                > kept.count()
        };
        !first.node.contains(second.node.id())
            && !are_alternatives(first.node, second.node)
            && !repeats(first, second)
            && !repeats(second, first)
    }
}
