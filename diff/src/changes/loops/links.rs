//! Which statement became which, and so which loop became which.
//!
//! The mapping pairs loops by their headers, which is what a transformation rewrites. Here a loop
//! is known by the statements that it holds.

use fortdiff_tree::Node;
use rustc_hash::FxHashMap;

use super::nests::{Nests, target_name};
use super::{NEW, OLD};
use crate::changes::IndexMap;
use crate::{Fingerprint, Mapping};

/// How many statements from its expected place a like statement is still taken for the same.
const REACH: usize = 48;
/// A statement of no more nodes, such as `x = 0`, is found in many places by chance.
const TRIVIAL: u32 = 3;
/// The share of words from which two statements are the same one, wherever they stand.
const CONVINCING: f32 = 0.7;

/// An old statement and a new one. Arrays of two are indexed by [`OLD`] and [`NEW`].
pub(super) struct Link {
    pub members: [usize; 2],
    /// The side whose statement is a further copy of the other's.
    pub copy: Option<usize>,
    /// The levels around both, from the outside in as the new version has them.
    pub shared: Vec<[usize; 2]>,
    /// The levels around only one, from the outside in.
    pub lone: [Vec<usize>; 2],
}

impl Link {
    /// Whether the statements are too much alike for chance.
    pub fn is_convincing(&self, nests: &[Nests; 2]) -> bool {
        let [old, new] = [OLD, NEW].map(|side| nests[side].members[self.members[side]].node);
        let outline = |side: usize| nests[side].outline(self.members[side]).hash;
        let words = |statement: Node| Fingerprint::of_words(statement.subtree());
        old.size().max(new.size()) > TRIVIAL
            && (old.hash() == new.hash()
                || outline(OLD) == outline(NEW)
                || words(old).likeness(&words(new)) >= CONVINCING)
    }
}

pub(super) struct Links {
    pub all: Vec<Link>,
    /// The links that each pair of levels holds, in the order of the new version.
    pub by_levels: IndexMap<[usize; 2], Vec<usize>>,
    /// For each level, how many of its statements are in a like level on the other side.
    pub kept: [Vec<usize>; 2],
    pub partners: [Vec<Option<usize>>; 2],
}

impl Links {
    pub fn new(nests: &[Nests; 2], mapping: &Mapping) -> Self {
        let mut partners = mapped(nests, mapping);
        let copies = pair_by_outline(nests, &mut partners);
        let pairs = partners[NEW].iter().enumerate().filter_map(|(new, old)| Some(([(*old)?, new], None)));
        let all: Vec<Link> = pairs.chain(copies).map(|(members, copy)| link(nests, members, copy)).collect();
        let mut by_levels: IndexMap<[usize; 2], Vec<usize>> = IndexMap::default();
        let mut kept = nests.each_ref().map(|nests| vec![0; nests.levels.len()]);
        for (number, link) in all.iter().enumerate() {
            for &pair in &link.shared {
                by_levels.entry(pair).or_default().push(number);
                (0..2).for_each(|side| kept[side][pair[side]] += usize::from(link.copy.is_none()));
            }
        }
        by_levels.sort_by_cached_key(|pair, _| (pair[NEW], pair[OLD]));
        Self { all, by_levels, kept, partners }
    }

    /// The links in a pair of levels that are no copies.
    pub fn within(&self, pair: [usize; 2]) -> impl Iterator<Item = &Link> {
        let links = self.by_levels.get(&pair).into_iter().flatten().map(|&number| &self.all[number]);
        links.filter(|link| link.copy.is_none())
    }
}

/// The mapping's pairs, apart from those of unlike statements in different places.
fn mapped([old, new]: &[Nests; 2], mapping: &Mapping) -> [Vec<Option<usize>>; 2] {
    let mut partners = [vec![None; old.members.len()], vec![None; new.members.len()]];
    for (i, member) in old.members.iter().enumerate() {
        let Some(id) = mapping.new_of(member.node.id()) else { continue };
        let Ok(j) = new.members.binary_search_by_key(&id, |member| member.node.id()) else { continue };
        let (before, after) = (member.node, new.members[j].node);
        let is_in_place = before.parent().and_then(|parent| mapping.new_of(parent.id()))
            == after.parent().map(|parent| parent.id());
        let has_same_target = || {
            let names = target_name(before).zip(target_name(after));
            names.is_some_and(|(before, after)| (old.spelling)(before) == after.value())
        };
        if mapping.is_whole(before.id())
            || is_in_place
            || has_same_target()
            || old.outline(i).hash == new.outline(j).hash
        {
            (partners[OLD][i], partners[NEW][j]) = (Some(j), Some(i));
        }
    }
    partners
}

/// Pairs leftovers that differ only in subscripts, and returns the rest as copies of their like.
fn pair_by_outline(
    nests: &[Nests; 2],
    partners: &mut [Vec<Option<usize>>; 2],
) -> Vec<([usize; 2], Option<usize>)> {
    let mut copies = Vec::new();
    for (side, other) in [(NEW, OLD), (OLD, NEW)] {
        let mut place = 0;
        for member in 0..nests[side].members.len() {
            if let Some(partner) = partners[side][member] {
                place = partner;
                continue;
            }
            let near = place.saturating_sub(REACH)..(place + REACH).min(nests[other].members.len());
            let outline = nests[side].outline(member).hash;
            let like = near.filter(|&candidate| nests[other].outline(candidate).hash == outline);
            let rank = |&it: &usize| (partners[other][it].is_some(), it < place, it.abs_diff(place));
            let Some(best) = like.min_by_key(rank) else { continue };
            if partners[other][best].is_none() {
                (partners[side][member], partners[other][best], place) = (Some(best), Some(member), best);
            } else {
                copies.push((if side == NEW { [best, member] } else { [member, best] }, Some(side)));
            }
        }
    }
    copies
}

fn link(nests: &[Nests; 2], members: [usize; 2], copy: Option<usize>) -> Link {
    let mut lone = [OLD, NEW].map(|side| {
        let mut levels: Vec<usize> = nests[side].outward(nests[side].members[members[side]].level).collect();
        levels.reverse();
        levels
    });
    let [old, new] = nests;
    let has_same_name = |i: usize, j: usize| old.levels[i].name == new.levels[j].name;
    let has_same_range = |i: usize, j: usize| old.levels[i].range() == new.levels[j].range();
    // An index that took over another's subscripts is that index, renamed.
    let has_same_uses = |i: usize, j: usize| {
        let (before, after) = (old.outline(members[OLD]), new.outline(members[NEW]));
        let mut uses = before.subscripts.iter().zip(&after.subscripts).map(|(&before, &after)| {
            (old.uses(before, old.levels[i].name) > 0, new.uses(after, new.levels[j].name) > 0)
        });
        before.subscripts.len() == after.subscripts.len()
            && uses.clone().any(|(is_used, _)| is_used)
            && uses.all(|(before, after)| before == after)
    };
    let tests: [&dyn Fn(usize, usize) -> bool; 5] = [
        &|i, j| has_same_name(i, j) && has_same_range(i, j),
        &|i, j| has_same_range(i, j) && has_same_uses(i, j),
        &has_same_name,
        &has_same_uses,
        &|i, j| has_same_range(i, j) && old.levels[i].step == new.levels[j].step,
    ];
    let mut shared = Vec::new();
    for test in tests {
        let [olds, news] = &mut lone;
        olds.retain(|&i| {
            let found = news.iter().position(|&j| test(i, j));
            shared.extend(found.map(|place| [i, news.remove(place)]));
            found.is_none()
        });
    }
    shared.sort_unstable_by_key(|pair| pair[NEW]);
    Link { members, copy, shared, lone }
}

/// The links grouped by their statement on one side.
pub(super) fn by_member(links: &[Link], side: usize) -> FxHashMap<usize, Vec<&Link>> {
    let mut groups: FxHashMap<usize, Vec<&Link>> = FxHashMap::default();
    links.iter().for_each(|link| groups.entry(link.members[side]).or_default().push(link));
    groups
}
