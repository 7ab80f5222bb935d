//! Pairs program units: by name under paired hosts, then by name anywhere, then by content.

use std::hash::BuildHasher;

use fortdiff_tree::Node;
use rustc_hash::FxBuildHasher;

use super::walk;
use crate::sequence::{pairs_in_turn, unique_pairs};
use crate::similarity::are_compatible;
use crate::{Fingerprint, Mapping, pair_similar};

const MIN_LIKENESS: f32 = 0.5;

type Pairs<'t> = Vec<(Node<'t>, Node<'t>)>;

/// Links the roots and the units under them, and returns the pairs that differ.
pub(super) fn pair<'t>(old: Node<'t>, new: Node<'t>, mapping: &mut Mapping) -> Pairs<'t> {
    let mut changed = Vec::new();
    link(old, new, mapping, &mut changed);
    let (olds, news) = leftovers(old, new, mapping);
    for (i, j) in unique_pairs(&keys(&olds, name_hash), &keys(&news, name_hash)) {
        link(olds[i], news[j], mapping, &mut changed);
    }
    let (olds, news) = leftovers(old, new, mapping);
    if !olds.is_empty() && !news.is_empty() {
        let fingerprints =
            |units: &[Node]| units.iter().copied().map(Fingerprint::of_statements).collect::<Vec<_>>();
        // Equal shapes alone give one half, so a pair needs some equal text as well.
        let accept = |(i, j): (usize, usize), likeness: f32| {
            let is_only_choice = olds.len() == 1 && news.len() == 1;
            let least = if is_only_choice { MIN_LIKENESS - 0.1 } else { MIN_LIKENESS + 0.01 };
            are_compatible(olds[i].kind(), news[j].kind()) && likeness >= least
        };
        for (i, j) in pair_similar(&fingerprints(&olds), &fingerprints(&news), accept) {
            link(olds[i], news[j], mapping, &mut changed);
        }
    }
    // A host follows the units that it holds, as when a module is renamed.
    for (old_unit, new_unit) in changed.clone() {
        if let (Some(old_host), Some(new_host)) = (old_unit.units().nth(1), new_unit.units().nth(1))
            && old.contains(old_host.id())
            && new.contains(new_host.id())
        {
            link(old_host, new_host, mapping, &mut changed);
        }
    }
    changed
}

fn link<'t>(old: Node<'t>, new: Node<'t>, mapping: &mut Mapping, changed: &mut Pairs<'t>) {
    let is_root = changed.is_empty();
    if !(is_root || are_compatible(old.kind(), new.kind()))
        || mapping.link_whole(old, new)
        || !mapping.link(old, new)
    {
        return;
    }
    changed.push((old, new));
    let (mut olds, mut news): (Vec<Node>, Vec<Node>) = (hosted(old).collect(), hosted(new).collect());
    // Of several units with one name, as in cpp branches, the equal ones pair first.
    let keyings: [fn(Node) -> u64; 2] = [|unit| unit.hash(), name_hash];
    for key in keyings {
        olds.retain(|&unit| !mapping.has_old(unit));
        news.retain(|&unit| !mapping.has_new(unit));
        let (old_names, new_names) = (keys(&olds, key), keys(&news, key));
        for (i, j) in pairs_in_turn(&old_names, &new_names) {
            link(olds[i], news[j], mapping, changed);
        }
    }
}

fn hosted(host: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    walk(host, |node| !node.kind().is_unit()).filter(|node| node.kind().is_unit())
}

fn leftovers<'t>(old: Node<'t>, new: Node<'t>, mapping: &Mapping) -> (Vec<Node<'t>>, Vec<Node<'t>>) {
    let is_settled = |node: Node| mapping.old_of(node.id()).is_some_and(|old| mapping.is_whole(old));
    (
        walk(old, |node| !mapping.is_whole(node.id()))
            .filter(|&node| node.kind().is_unit() && !mapping.has_old(node))
            .collect(),
        walk(new, |node| !is_settled(node))
            .filter(|&node| node.kind().is_unit() && !mapping.has_new(node))
            .collect(),
    )
}

fn name_hash(unit: Node) -> u64 {
    FxBuildHasher.hash_one(unit.unit_name())
}

fn keys(units: &[Node], key: fn(Node) -> u64) -> Vec<u64> {
    units.iter().copied().map(key).collect()
}
