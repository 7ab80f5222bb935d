//! Second thoughts about statements, once their containers are paired.

use fortdiff_tree::{Kind, Node, Role};

use super::containers::{holds_paired, is_frame};
use super::is_container;
use super::statements::{DISTINCTIVE, Item};
use crate::sequence::{Pair, align_by_score, gaps, in_order, pairs_in_turn};
use crate::similarity::are_compatible;
use crate::{Fingerprint, Mapping};

/// The likeness at which two statements between the same neighbours are one statement, edited.
const REPLACED: f32 = 0.35;

/// Frees each lone plain statement whose like turned up in an unrelated block.
pub(super) fn drop_coincidences(linked: &[(Node, Node)], mapping: &mut Mapping) {
    let follows = |mapping: &Mapping, old: Node, new: Node| {
        let next =
            |node: Node| node.parent().filter(|parent| parent.contains(node.end())).map(|_| node.end());
        next(old).and_then(|next| mapping.new_of(next)).is_some_and(|partner| Some(partner) == next(new))
    };
    let mut pairs = linked.to_vec();
    pairs.sort_by_key(|(old, _)| old.id());
    let mut is_follower = false;
    for (old, new) in pairs {
        let has_follower = follows(mapping, old, new);
        let is_lone = !std::mem::replace(&mut is_follower, has_follower) && !has_follower;
        let (Some(old_parent), Some(new_parent)) = (old.parent(), new.parent()) else { continue };
        if !is_lone || is_container(old) || mapping.are_paired(old_parent, new_parent) {
            continue;
        }
        let is_wrapped = old.kind() != Kind::Contains
            && !mapping.are_free(old_parent, new_parent)
            && mapping.share_context(old, new);
        let is_only_child = old_parent.body().nth(1).is_none() || new_parent.body().nth(1).is_none();
        let is_credible = if mapping.is_whole(old.id()) {
            is_wrapped
                || old.size() >= DISTINCTIVE
                || (old.size() >= 3 && (is_only_child || !mapping.are_free(old_parent, new_parent)))
        } else {
            let least = if mapping.share_context(old, new) { 0.6 } else { 0.8 };
            Item::new(old, false).likeness(&Item::new(new, false)) >= least
        };
        if !is_credible {
            mapping.unlink(old);
        }
    }
}

/// Pairs the free children of paired containers, from these two downward.
pub(super) fn recover(old: Node, new: Node, mapping: &mut Mapping) {
    let (olds, news): (Vec<Node>, Vec<Node>) = (old.body().collect(), new.body().collect());
    if olds.iter().any(|&node| !mapping.has_old(node)) && news.iter().any(|&node| !mapping.has_new(node)) {
        recover_children(&olds, &news, mapping);
    }
    descend(old, new, mapping);
}

fn descend(old: Node, any_new: Node, mapping: &mut Mapping) {
    for child in old.body().filter(|&child| is_container(child) && child.kind().role() != Role::Unit) {
        match mapping.new_of(child.id()) {
            Some(_) if mapping.is_whole(child.id()) => {}
            Some(partner) => recover(child, any_new.tree().node(partner), mapping),
            None => descend(child, any_new, mapping),
        }
    }
}

fn recover_children(olds: &[Node], news: &[Node], mapping: &mut Mapping) {
    let place = |id| news.binary_search_by_key(&id, |node| node.id()).ok();
    let paired = olds.iter().enumerate().filter_map(|(i, old)| Some((i, place(mapping.new_of(old.id())?)?)));
    let paired: Vec<Pair> = paired.collect();
    let anchors: Vec<Pair> = in_order(&paired, |_| 1).into_iter().map(|index| paired[index]).collect();
    let candidates = |mapping: &Mapping, olds: &[Node<'_>], news: &[Node<'_>]| -> (Vec<usize>, Vec<usize>) {
        let is_plain = |node: Node| node.kind().role() != Role::Unit;
        (
            (0..olds.len()).filter(|&i| is_plain(olds[i]) && !mapping.has_old(olds[i])).collect(),
            (0..news.len()).filter(|&j| is_plain(news[j]) && !mapping.has_new(news[j])).collect(),
        )
    };

    let (free_olds, free_news) = candidates(mapping, olds, news);
    let hashes = |nodes: &[Node], places: &[usize]| {
        places.iter().map(|&place| nodes[place].hash()).collect::<Vec<_>>()
    };
    for (i, j) in pairs_in_turn(&hashes(olds, &free_olds), &hashes(news, &free_news)) {
        mapping.link_whole(olds[free_olds[i]], news[free_news[j]]);
    }

    for ((old_gap, new_gap), _) in gaps(&anchors, 0..olds.len(), 0..news.len()) {
        let (olds, news) = (&olds[old_gap], &news[new_gap]);
        let (free_olds, free_news) = candidates(mapping, olds, news);
        if free_olds.is_empty() || free_news.is_empty() {
            continue;
        }
        let is_one_for_one = free_olds.len() == free_news.len();
        let old_items: Vec<Candidate> = free_olds.iter().map(|&i| Candidate::new(olds[i])).collect();
        let new_items: Vec<Candidate> = free_news.iter().map(|&j| Candidate::new(news[j])).collect();
        let score = |i: usize, j: usize| old_items[i].score(&new_items[j], is_one_for_one && i == j);
        for (i, j) in align_by_score(0..old_items.len(), 0..new_items.len(), score) {
            let (old, new) = (old_items[i].item.node, new_items[j].item.node);
            if old.kind().is_directive() || !holds_paired(old, new, mapping) {
                mapping.link(old, new);
            }
        }
    }
}

struct Candidate<'t> {
    item: Item<'t>,
    /// The words of a container's whole subtree.
    content: Option<Fingerprint>,
}

impl<'t> Candidate<'t> {
    fn new(node: Node<'t>) -> Self {
        let is_container = is_container(node);
        Self {
            item: Item::new(node, is_container),
            content: is_container.then(|| Fingerprint::of_words(node.subtree())),
        }
    }

    fn score(&self, other: &Self, is_in_same_place: bool) -> f32 {
        let (old, new) = (self.item.node, other.item.node);
        if !are_compatible(old.kind(), new.kind()) {
            return 0.0;
        }
        let likeness = match (&self.content, &other.content) {
            (Some(content), Some(other_content)) if is_frame(old) => content.likeness(other_content),
            (Some(content), Some(other_content)) => {
                (content.likeness(other_content) + self.item.likeness(&other.item)) / 2.0
            }
            _ => self.item.likeness(&other.item),
        };
        let is_surely_same = is_in_same_place
            && (old.shape() == new.shape() || old.kind().role() == Role::Branch || old.kind().is_directive());
        if likeness >= REPLACED || is_surely_same { likeness.max(0.1) } else { 0.0 }
    }
}
