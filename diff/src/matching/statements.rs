//! Pairs statements by their place in a flat sequence, so that a change of nesting disturbs nothing.

use std::cell::OnceCell;

use fortdiff_tree::{Kind, Node, Role};

use super::{containers, is_container, recovery, walk};
use crate::sequence::{Pair, align, align_by_score, gaps, in_order, unique_pairs};
use crate::similarity::{are_compatible, subject};
use crate::{Fingerprint, Mapping};

/// The likeness at which two statements in the same place are one statement, edited.
pub(super) const EDITED: f32 = 0.5;
/// The likeness at which two statements in different places are.
const MOVED_AND_EDITED: f32 = 0.8;
/// A statement with fewer nodes than this is too plain to be told from a like one elsewhere.
pub(super) const DISTINCTIVE: u32 = 8;
/// The fewest nodes that count as a move from one unit to another.
const DISTINCTIVE_ACROSS_UNITS: u32 = 16;
/// A larger gap is first cut at the statements that have the same subject.
const SCORED_CELLS: usize = 2500;
/// The most statements of one stretch that count as changed in place against equal ones elsewhere.
const MAX_TOUCHED: usize = 8;

/// A statement, or the header of a container.
pub(super) struct Item<'t> {
    pub node: Node<'t>,
    /// It stands for its header alone, and its statements follow it.
    is_header: bool,
    key: u64,
    features: OnceCell<(Fingerprint, Option<u64>)>,
}

impl<'t> Item<'t> {
    pub fn new(node: Node<'t>, is_header: bool) -> Self {
        Self {
            node,
            is_header,
            key: if is_header { node.head_hash() } else { node.hash() },
            features: OnceCell::new(),
        }
    }

    fn features(&self) -> &(Fingerprint, Option<u64>) {
        self.features.get_or_init(|| {
            let own = (!self.node.value().is_empty()).then_some(self.node);
            (
                Fingerprint::of_words(own.into_iter().chain(self.node.head().flat_map(Node::subtree))),
                subject(self.node),
            )
        })
    }

    fn differs_by_one_token(&self, other: &Self) -> bool {
        let nodes = |item: &Self| [item.node].into_iter().chain(item.node.head().flat_map(Node::subtree));
        let is_alike = self.is_header == other.is_header
            && (self.is_header || !is_container(self.node))
            && self.node.kind() == other.node.kind()
            && nodes(self).skip(1).map(Node::size).eq(nodes(other).skip(1).map(Node::size));
        is_alike
            && nodes(self).zip(nodes(other)).filter(|(old, new)| old.label() != new.label()).count() == 1
            && subject(self.node).is_some_and(|own| Some(own) == subject(other.node))
    }

    /// From 0, for statements that cannot be paired, to 1.
    pub fn likeness(&self, other: &Self) -> f32 {
        let (kind, other_kind) = (self.node.kind(), other.node.kind());
        if !are_compatible(kind, other_kind) {
            return 0.0;
        }
        let ((words, subject), (other_words, other_subject)) = (self.features(), other.features());
        let likeness = words.likeness(other_words);
        let likeness = match (subject, other_subject) {
            (Some(subject), Some(other)) if subject == other => 0.45 + 0.55 * likeness,
            _ if kind.is_directive() && kind == other_kind => 0.3 + 0.7 * likeness,
            _ if self.node.shape() == other.node.shape() => 0.2 + 0.75 * likeness,
            _ => 0.9 * likeness,
        };
        if kind == other_kind { likeness } else { 0.9 * likeness }
    }
}

struct Sequences<'t, 'm> {
    old: Vec<Item<'t>>,
    new: Vec<Item<'t>>,
    mapping: &'m mut Mapping,
    /// Headers that stand in the same place. Their bodies have the last word.
    headers: Vec<(Node<'t>, Node<'t>)>,
    /// Those of them that are equal and stand once on each side.
    landmarks: Vec<(Node<'t>, Node<'t>)>,
    /// The statements and whole constructs paired here.
    linked: Vec<(Node<'t>, Node<'t>)>,
}

fn keys(items: &[Item]) -> Vec<u64> {
    items.iter().map(|item| item.key).collect()
}

/// Pairs the statements of two units, apart from those of the units in them.
pub(super) fn match_within<'t>(old: Node<'t>, new: Node<'t>, mapping: &mut Mapping) {
    link_equal_containers(old, new, mapping);
    let items = |root: Node<'t>, is_taken: &dyn Fn(Node) -> bool| -> Vec<Item<'t>> {
        let is_open = |node: Node| is_container(node) && !node.kind().is_unit() && !is_taken(node);
        let says_something = |item: &Item| {
            !item.is_header || !item.node.value().is_empty() || item.node.head().next().is_some()
        };
        walk(root, is_open).map(|node| Item::new(node, is_open(node))).filter(says_something).collect()
    };
    let mut olds = items(old, &|node| mapping.has_old(node));
    let news = items(new, &|node| mapping.has_new(node));
    for item in olds.iter_mut().filter(|item| item.node.kind().is_unit()) {
        item.key = mapping.new_of(item.node.id()).map_or(item.key, |partner| new.tree().node(partner).hash());
    }
    let mut sequences = Sequences::new(olds, news, mapping);
    sequences.align();
    let Sequences { headers, landmarks, linked, .. } = sequences;
    containers::link_by_content(&linked, &headers, &landmarks, mapping);
    recovery::drop_coincidences(&linked, mapping);
    containers::link_by_place(&headers, mapping);
    recovery::recover(old, new, mapping);
}

/// Pairs the constructs that stand once in each unit and are equal.
fn link_equal_containers(old: Node, new: Node, mapping: &mut Mapping) {
    fn constructs(root: Node<'_>) -> (Vec<Node<'_>>, Vec<u64>) {
        let is_construct =
            |node: &Node| is_container(*node) && !matches!(node.kind().role(), Role::Unit | Role::Branch);
        walk(root, |node| !node.kind().is_unit()).filter(is_construct).map(|node| (node, node.hash())).unzip()
    }
    let ((olds, old_keys), (news, new_keys)) = (constructs(old), constructs(new));
    for (i, j) in unique_pairs(&old_keys, &new_keys) {
        if mapping.are_free(olds[i], news[j]) {
            mapping.link_whole(olds[i], news[j]);
        }
    }
}

/// Pairs the runs of statements that left one unit for another.
pub(super) fn match_across_units<'t>(old: Node<'t>, new: Node<'t>, mapping: &mut Mapping) {
    let is_movable = |node: &Node| !is_container(*node) && node.kind().role() != Role::Declaration;
    let olds = walk(old, |node| !mapping.is_whole(node.id()))
        .filter(|node| is_movable(node) && !mapping.has_old(*node));
    let olds: Vec<Item> = olds.map(|node| Item::new(node, false)).collect();
    if olds.is_empty() {
        return;
    }
    let news = walk(new, |node| !mapping.old_of(node.id()).is_some_and(|old| mapping.is_whole(old)));
    let news = news
        .filter(|node| is_movable(node) && !mapping.has_new(*node))
        .map(|node| Item::new(node, false))
        .collect();
    let mut sequences = Sequences::new(olds, news, mapping);
    let unit = |node: Node| node.units().next().map_or(0, Node::id);
    for (i, j) in unique_pairs(&keys(&sequences.old), &keys(&sequences.new)) {
        let (old_unit, new_unit) = (unit(sequences.old[i].node), unit(sequences.new[j].node));
        if sequences.mapping.new_of(old_unit) == Some(new_unit) || !sequences.is_free((i, j)) {
            continue;
        }
        let is_alike = |&(i, j): &Pair| {
            let (old, new) = (&sequences.old[i], &sequences.new[j]);
            (unit(old.node), unit(new.node)) == (old_unit, new_unit)
                && (old.key == new.key || old.likeness(new) > EDITED)
        };
        let run = sequences.run_around((i, j), is_alike);
        let equal = run.iter().filter(|&&(i, j)| sequences.old[i].key == sequences.new[j].key);
        let weight: u32 = equal.map(|&(i, _)| sequences.old[i].node.size()).sum();
        if weight >= DISTINCTIVE_ACROSS_UNITS * if run.len() == 1 { 2 } else { 1 } {
            run.into_iter().for_each(|pair| sequences.link(pair));
        }
    }
    let linked = sequences.linked;
    for (old_container, new_container) in containers::link_by_content(&linked, &[], &[], mapping) {
        recovery::recover(old_container, new_container, mapping);
    }
}

impl<'t, 'm> Sequences<'t, 'm> {
    fn new(old: Vec<Item<'t>>, new: Vec<Item<'t>>, mapping: &'m mut Mapping) -> Self {
        Self { old, new, mapping, headers: Vec::new(), landmarks: Vec::new(), linked: Vec::new() }
    }

    fn is_free(&self, (i, j): Pair) -> bool {
        self.mapping.are_free(self.old[i].node, self.new[j].node)
    }

    fn link(&mut self, (i, j): Pair) {
        let (old, new) = (&self.old[i], &self.new[j]);
        if old.is_header || new.is_header {
            self.headers.push((old.node, new.node));
        } else if !old.node.kind().is_unit()
            && (self.mapping.link_whole(old.node, new.node) || self.mapping.link(old.node, new.node))
        {
            self.linked.push((old.node, new.node));
        }
    }

    /// The free neighbours on both sides of a pair, as far as they `fit`, and the pair itself.
    fn run_around(&self, (i, j): Pair, fits: impl Fn(&Pair) -> bool) -> Vec<Pair> {
        let goes_on = |pair: &Pair| self.is_free(*pair) && fits(pair);
        let before = (0..i).rev().zip((0..j).rev()).take_while(goes_on);
        let after = (i + 1..self.old.len()).zip(j + 1..self.new.len()).take_while(goes_on);
        before.chain([(i, j)]).chain(after).collect()
    }

    fn align(&mut self) {
        if let Some(first) = self.new.first().map(|item| item.node) {
            let partner = |item: &Item| Some(first.tree().node(self.mapping.new_of(item.node.id())?));
            self.linked = self.old.iter().filter_map(|item| Some((item.node, partner(item)?))).collect();
        }
        let (old_keys, new_keys) = (keys(&self.old), keys(&self.new));
        let unique = unique_pairs(&old_keys, &new_keys);
        let anchors = self.straightened(&self.anchors(&old_keys, &new_keys, &unique));
        anchors.iter().for_each(|&pair| self.link(pair));
        let is_landmark = |pair: &&Pair| self.old[pair.0].is_header && unique.binary_search(pair).is_ok();
        self.landmarks =
            anchors.iter().filter(is_landmark).map(|&(i, j)| (self.old[i].node, self.new[j].node)).collect();
        let mut moved = self.link_moves(unique, 3);
        moved.extend(self.link_moves(self.unique_leftovers(|item| Some(item.key)), DISTINCTIVE));
        for (gap, _) in gaps(&anchors, 0..self.old.len(), 0..self.new.len()) {
            self.link_edited(gap.0, gap.1, MOVED_AND_EDITED);
        }
        // A statement that moved and was edited is known by its neighbours or by its subject.
        for pair in moved {
            let run = self.run_around(pair, |&(i, j)| self.old[i].likeness(&self.new[j]) > EDITED);
            run.into_iter().for_each(|pair| self.link(pair));
        }
        for (i, j) in self.unique_leftovers(|item| item.features().1) {
            let is_declaration = self.old[i].node.kind().role() == Role::Declaration;
            let is_distinctive = is_declaration || self.old[i].node.size() >= DISTINCTIVE;
            if is_distinctive && self.old[i].likeness(&self.new[j]) >= MOVED_AND_EDITED {
                self.link((i, j));
            }
        }
        let settled = self.in_place(&anchors);
        for (gap, _) in gaps(&settled, 0..self.old.len(), 0..self.new.len()) {
            self.link_edited(gap.0, gap.1, EDITED);
        }
    }

    /// Equal items in the same order. Those that stand once on each side come first, by weight.
    fn anchors(&self, old_keys: &[u64], new_keys: &[u64], unique: &[Pair]) -> Vec<Pair> {
        let firm: Vec<Pair> =
            unique.iter().copied().filter(|&(i, _)| self.old[i].node.size() >= DISTINCTIVE).collect();
        let weight = |index: usize| {
            let item = &self.old[firm[index].0];
            if item.is_header { 1 } else { u64::from(item.node.size()) }
        };
        let firm: Vec<Pair> = in_order(&firm, weight).into_iter().map(|index| firm[index]).collect();
        let mut anchors = Vec::with_capacity(old_keys.len());
        for ((olds, news), anchor) in gaps(&firm, 0..old_keys.len(), 0..new_keys.len()) {
            if !olds.is_empty() && !news.is_empty() {
                let pairs = align(&old_keys[olds.clone()], &new_keys[news.clone()]);
                anchors.extend(pairs.into_iter().map(|(i, j)| (olds.start + i, news.start + j)));
            }
            anchors.extend(anchor);
        }
        anchors
    }

    /// Where a few statements changed by one token each, one of them may now equal a neighbour by
    /// chance. Pairs such a stretch line by line if that takes no more edits than the anchors would.
    fn straightened(&self, anchors: &[Pair]) -> Vec<Pair> {
        let end = (self.old.len(), self.new.len());
        let (mut pairs, mut from, mut next) = (Vec::with_capacity(anchors.len()), (0, 0), 0);
        while next <= anchors.len() {
            if anchors.get(next).unwrap_or(&end) != &from {
                let (mut at, mut passed, mut touched) = (from, next, 0);
                while at.0 < end.0
                    && at.1 < end.1
                    && touched <= MAX_TOUCHED
                    && anchors.get(passed) != Some(&at)
                {
                    let (old, new) = (&self.old[at.0], &self.new[at.1]);
                    if old.key != new.key {
                        touched += if old.differs_by_one_token(new) { 1 } else { MAX_TOUCHED + 1 };
                    }
                    at = (at.0 + 1, at.1 + 1);
                    passed += anchors[passed..].iter().take_while(|anchor| anchor.0 < at.0).count();
                }
                let unanchored = at.0 - from.0 - (passed - next);
                if anchors.get(passed).unwrap_or(&end) == &at && touched <= MAX_TOUCHED.min(2 * unanchored) {
                    pairs.extend((from.0..at.0).zip(from.1..at.1));
                    next = passed;
                }
            }
            pairs.extend(anchors.get(next));
            from = anchors.get(next).map_or(end, |&(i, j)| (i + 1, j + 1));
            next += 1;
        }
        pairs
    }

    /// The anchors that are statements. A header alone is too weak to keep like statements apart.
    fn in_place(&self, anchors: &[Pair]) -> Vec<Pair> {
        anchors.iter().copied().filter(|&(i, _)| !self.old[i].is_header).collect()
    }

    fn unique_leftovers(&self, key: impl Fn(&Item) -> Option<u64>) -> Vec<Pair> {
        let leftovers = |items: &[Item], is_taken: &dyn Fn(Node) -> bool| -> (Vec<usize>, Vec<u64>) {
            let free = items.iter().enumerate().filter(|(_, item)| !item.is_header && !is_taken(item.node));
            free.filter_map(|(index, item)| Some((index, key(item)?))).unzip()
        };
        let (olds, old_keys) = leftovers(&self.old, &|node| self.mapping.has_old(node));
        let (news, new_keys) = leftovers(&self.new, &|node| self.mapping.has_new(node));
        unique_pairs(&old_keys, &new_keys).into_iter().map(|(i, j)| (olds[i], news[j])).collect()
    }

    /// Links equal statements that are out of order, with their equal neighbours.
    fn link_moves(&mut self, pairs: Vec<Pair>, least_size: u32) -> Vec<Pair> {
        let mut moved = Vec::new();
        for (i, j) in pairs {
            let item = &self.old[i];
            if self.is_free((i, j))
                && !item.is_header
                && (item.node.size() >= least_size || item.node.kind() == Kind::Use)
            {
                let run = self.run_around((i, j), |&(i, j)| self.old[i].key == self.new[j].key);
                run.iter().for_each(|&pair| self.link(pair));
                moved.extend(run);
            }
        }
        moved
    }

    fn link_edited(&mut self, olds: std::ops::Range<usize>, news: std::ops::Range<usize>, least: f32) {
        if olds.is_empty() || news.is_empty() {
            return;
        }
        let olds: Vec<usize> = olds.filter(|&i| !self.mapping.has_old(self.old[i].node)).collect();
        let news: Vec<usize> = news.filter(|&j| !self.mapping.has_new(self.new[j].node)).collect();
        let mut cuts = Vec::new();
        if olds.len() * news.len() > SCORED_CELLS {
            let subjects = |items: &[Item], places: &[usize]| -> Vec<u64> {
                places.iter().map(|&place| items[place].features().1.unwrap_or(items[place].key)).collect()
            };
            cuts = align(&subjects(&self.old, &olds), &subjects(&self.new, &news));
            cuts.retain(|&(i, j)| {
                !self.old[olds[i]].is_header
                    && self.old[olds[i]].likeness(&self.new[news[j]]) >= least.max(0.6)
            });
        }
        let score = |i: usize, j: usize| {
            let (old, new) = (&self.old[olds[i]], &self.new[news[j]]);
            let likeness = old.likeness(new);
            let weight = if old.is_header { 0.3 } else { 1.0 };
            if likeness >= least { weight * likeness * likeness } else { 0.0 }
        };
        let mut pairs = Vec::new();
        for (gap, cut) in gaps(&cuts, 0..olds.len(), 0..news.len()) {
            pairs.extend(align_by_score(gap.0, gap.1, score).into_iter().chain(cut));
        }
        pairs.into_iter().for_each(|(i, j)| self.link((olds[i], news[j])));
    }
}
