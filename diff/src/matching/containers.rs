//! Pairs loops, branches and directives by their headers and their bodies together.

use fortdiff_tree::{Kind, Node, NodeId, Role};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::statements::Item;
use super::walk;
use crate::Mapping;
use crate::similarity::are_compatible;

/// How many levels of free containers a paired statement votes for, on each side.
const VOTING_LEVELS: usize = 12;

/// The fewest nodes of a header that make its container the same one even with another body.
const LANDMARK_NODES: u32 = 4;

type Pairs<'t> = Vec<(Node<'t>, Node<'t>)>;

/// A node that only gathers arms, and so follows them.
pub(super) fn is_frame(node: Node) -> bool {
    matches!(node.kind(), Kind::If | Kind::Where | Kind::CppConditional | Kind::TemplateBlock)
}

/// The number of plain statements in a subtree.
fn weight(node: Node) -> u32 {
    (walk(node, |_| true).filter(|&statement| !super::is_container(statement)).count() as u32).max(1)
}

/// Pairs the containers that hold the same `linked` statements, best first, and returns them.
pub(super) fn link_by_content<'t>(
    linked: &[(Node<'t>, Node<'t>)],
    headers: &[(Node, Node)],
    landmarks: &[(Node<'t>, Node<'t>)],
    mapping: &mut Mapping,
) -> Pairs<'t> {
    let mut by_parents: IndexMap<(NodeId, NodeId), (Node, Node, u32), FxBuildHasher> = IndexMap::default();
    for &(old, new) in linked {
        if let (Some(old_parent), Some(new_parent)) = (old.parent(), new.parent())
            && mapping.are_free(old_parent, new_parent)
        {
            by_parents.entry((old_parent.id(), new_parent.id())).or_insert((old_parent, new_parent, 0)).2 +=
                weight(old);
        }
    }
    let mut votes: IndexMap<(NodeId, NodeId), (Node, Node, u32), FxBuildHasher> = IndexMap::default();
    for &(old_parent, new_parent, shared) in by_parents.values() {
        let free = |parent: Node<'t>| {
            parent
                .lineage()
                .take_while(|node| !matches!(node.kind().role(), Role::Unit | Role::File))
                .filter(|&node| !is_frame(node))
                .take(VOTING_LEVELS)
        };
        for old in free(old_parent) {
            for new in free(new_parent).filter(|new| are_compatible(old.kind(), new.kind())) {
                votes.entry((old.id(), new.id())).or_insert((old, new, 0)).2 += shared;
            }
        }
    }

    for &(old, new) in
        landmarks.iter().filter(|(old, _)| old.head().map(Node::size).sum::<u32>() >= LANDMARK_NODES)
    {
        votes.entry((old.id(), new.id())).or_insert((old, new, 0));
    }

    let in_place: FxHashSet<(NodeId, NodeId)> =
        headers.iter().map(|(old, new)| (old.id(), new.id())).collect();
    let (mut olds, mut news) = (FxHashMap::default(), FxHashMap::default());
    let mut scored = Vec::new();
    for (ids, &(old, new, shared)) in &votes {
        let (old_header, old_weight) =
            olds.entry(ids.0).or_insert_with(|| (Item::new(old, true), weight(old)));
        let (new_header, new_weight) =
            news.entry(ids.1).or_insert_with(|| (Item::new(new, true), weight(new)));
        let content = 2.0 * shared as f32 / (*old_weight + *new_weight) as f32;
        let is_bare = old.head().next().is_none() && old.value().is_empty();
        let header = if old.head_hash() == new.head_hash() { 1.0 } else { old_header.likeness(new_header) };
        let is_kept = shared * 2 > (*old_weight).min(*new_weight);
        if content >= 0.5
            || (header >= 0.5 && (content >= 0.25 || (is_kept && !is_bare)))
            || in_place.contains(ids)
        {
            scored.push((content + header + if in_place.contains(ids) { 0.2 } else { 0.0 }, old, new));
        }
    }
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut paired = Vec::new();
    for (_, old, new) in scored {
        if link_with_frames(old, new, mapping) {
            paired.extend(
                old.parent()
                    .zip(new.parent())
                    .filter(|&(old, new)| is_frame(old) && mapping.are_paired(old, new)),
            );
            paired.push((old, new));
        }
    }
    paired
}

fn link_with_frames(old: Node, new: Node, mapping: &mut Mapping) -> bool {
    let is_linked = mapping.link(old, new);
    if let (Some(old_frame), Some(new_frame)) = (old.parent(), new.parent())
        && is_linked
        && is_frame(old_frame)
        && old_frame.kind() == new_frame.kind()
    {
        mapping.link(old_frame, new_frame);
    }
    is_linked
}

/// Pairs the like headers that stand in the same place although no statement under them is shared.
pub(super) fn link_by_place(headers: &[(Node, Node)], mapping: &mut Mapping) {
    let mut headers = headers.to_vec();
    headers.sort_by_key(|(old, _)| old.id());
    for (old, new) in headers {
        if mapping.are_free(old, new)
            && mapping.share_context(old, new)
            && (old.kind().is_directive()
                || old.head_hash() == new.head_hash()
                || !holds_paired(old, new, mapping))
        {
            link_with_frames(old, new, mapping);
        }
    }
}

/// Whether either container holds statements that belong elsewhere on the other side.
pub(super) fn holds_paired(old: Node, new: Node, mapping: &Mapping) -> bool {
    let leaves = |node: Node| mapping.new_of(node.id()).is_some_and(|partner| !new.contains(partner));
    let arrives = |node: Node| mapping.old_of(node.id()).is_some_and(|partner| !old.contains(partner));
    walk(old, |node| !mapping.has_old(node)).any(leaves)
        || walk(new, |node| !mapping.has_new(node)).any(arrives)
}

/// Makes an interchange read as loop controls that swap places in a nest that stays.
/// Returns the pairs whose heads belong together, which are those given.
pub(super) fn unswap_nests<'t>(pairs: Pairs<'t>, mapping: &mut Mapping) -> Pairs<'t> {
    let only_loop_in = |node: &Node<'t>| {
        let mut body = node.body();
        body.next().filter(|inner| inner.kind() == node.kind() && body.next().is_none())
    };
    let mut next = 0;
    for &(outer, new) in pairs.iter().filter(|(old, _)| matches!(old.kind(), Kind::Do | Kind::CFor)) {
        if outer.id() < next {
            continue;
        }
        let nest: Vec<Node> = std::iter::successors(Some(outer), only_loop_in)
            .take_while(|node| mapping.has_old(*node) && !mapping.is_whole(node.id()))
            .collect();
        next = nest.last().map_or(next, |inner| inner.id() + 1);
        let mut partners: Vec<Node> =
            nest.iter().filter_map(|node| mapping.new_of(node.id())).map(|id| new.tree().node(id)).collect();
        if partners.is_sorted_by_key(|node| node.id()) {
            continue;
        }
        partners.sort_by_key(|node| node.id());
        if partners
            .windows(2)
            .all(|pair| only_loop_in(&pair[0]).is_some_and(|inner| inner.id() == pair[1].id()))
        {
            nest.iter().for_each(|&node| mapping.unlink(node));
            for (&old, new) in nest.iter().zip(partners) {
                mapping.link(old, new);
            }
        }
    }
    pairs
}
