//! Pairs the expressions, clauses and other pieces of two paired statements.

use fortdiff_tree::{Arguments, Kind, Node};

use crate::sequence::{Pair, align, align_by_score, gaps, unique_pairs};
use crate::similarity::are_compatible;
use crate::{Fingerprint, Mapping};

/// The nodes that one statement's likenesses may read. Past it, pieces pair by place alone.
const BUDGET: usize = 1_000_000;
/// The likeness below which one expression is said to replace another, and not to be an edit of it.
const EDITED: f32 = 0.35;
/// The fewest nodes that count as a move within a statement.
const MOVABLE: u32 = 3;

pub(super) fn match_heads(old: Node, new: Node, mapping: &mut Mapping) {
    let (olds, news): (Vec<Node>, Vec<Node>) = (old.head().collect(), new.head().collect());
    let mut matcher = Matcher { mapping, budget: BUDGET, is_settled: true };
    matcher.lists(&olds, &news, old.kind().is_directive());
    if !matcher.is_settled {
        matcher.link_moved(&olds, &news);
    }
}

/// Whether the order of a node's pieces is only the canonical one.
pub(crate) fn is_unordered(node: Node) -> bool {
    node.kind().spec().arguments == Arguments::Set || node.kind() == Kind::DirectiveArguments
}

/// An expression, as against a piece that only holds others in place, such as an argument list.
fn is_expression(node: Node) -> bool {
    matches!(
        node.kind(),
        Kind::Binary
            | Kind::Unary
            | Kind::Apply
            | Kind::Parentheses
            | Kind::Member
            | Kind::CMember
            | Kind::CSubscript
            | Kind::CCast
            | Kind::CConditional
    )
}

struct Matcher<'m> {
    mapping: &'m mut Mapping,
    budget: usize,
    /// No piece has been left without a partner.
    is_settled: bool,
}

impl Matcher<'_> {
    fn words(&mut self, node: Node) -> Fingerprint {
        let Some(left) = self.budget.checked_sub(node.size() as usize) else { return Fingerprint::default() };
        self.budget = left;
        Fingerprint::of_words(node.subtree())
    }

    fn lists(&mut self, olds: &[Node], news: &[Node], is_unordered: bool) {
        let differing = olds.iter().zip(news).filter(|(old, new)| old.hash() != new.hash()).count();
        if olds.len() == news.len() && differing <= 1 {
            return olds.iter().zip(news).for_each(|(&old, &new)| self.pair(old, new));
        }
        let hashes = |nodes: &[Node]| nodes.iter().map(|node| node.hash()).collect::<Vec<_>>();
        let (old_hashes, new_hashes) = (hashes(olds), hashes(news));
        let anchors = align(&old_hashes, &new_hashes);
        let (mut is_old_anchor, mut is_new_anchor) = (vec![false; olds.len()], vec![false; news.len()]);
        anchors.iter().for_each(|&(i, j)| (is_old_anchor[i], is_new_anchor[j]) = (true, true));
        let mut moved = unique_pairs(&old_hashes, &new_hashes);
        moved.retain(|&(i, j)| !is_old_anchor[i] && !is_new_anchor[j]);

        // Updates in place are the plainer story unless deleting, inserting and moving takes fewer edits.
        let replaced = olds.len() - anchors.len() - moved.len();
        let is_shifted = anchors.iter().any(|(i, j)| i != j);
        if olds.len() == news.len() && is_shifted && !is_unordered && differing <= moved.len() + replaced {
            return olds.iter().zip(news).for_each(|(&old, &new)| self.pair(old, new));
        }
        anchors.iter().chain(&moved).for_each(|&(i, j)| self.pair(olds[i], news[j]));
        self.link_by_name(olds, news);
        if is_unordered {
            return self.gap(olds, news);
        }
        for ((old_gap, new_gap), _) in gaps(&anchors, 0..olds.len(), 0..news.len()) {
            self.gap(&olds[old_gap], &news[new_gap]);
        }
    }

    /// Pairs the entities, keyword arguments and clauses that kept their name, wherever they stand.
    fn link_by_name(&mut self, olds: &[Node], news: &[Node]) {
        let is_named = |node: &Node| {
            matches!(node.kind(), Kind::Entity | Kind::KeywordArgument | Kind::Specifier)
                || node.kind().spec().family.is_some()
        };
        let olds: Vec<Node> =
            olds.iter().copied().filter(|node| is_named(node) && !self.mapping.has_old(*node)).collect();
        let news: Vec<Node> =
            news.iter().copied().filter(|node| is_named(node) && !self.mapping.has_new(*node)).collect();
        let key = |node: &Node| {
            if node.kind().spec().family.is_some() { node.kind() as u64 } else { node.label_hash() }
        };
        let (old_keys, new_keys): (Vec<u64>, Vec<u64>) =
            (olds.iter().map(key).collect(), news.iter().map(key).collect());
        for (i, j) in unique_pairs(&old_keys, &new_keys) {
            self.link(olds[i], news[j]);
        }
    }

    fn gap(&mut self, olds: &[Node], news: &[Node]) {
        let olds: Vec<Node> = olds.iter().copied().filter(|&node| !self.mapping.has_old(node)).collect();
        let news: Vec<Node> = news.iter().copied().filter(|&node| !self.mapping.has_new(node)).collect();
        self.is_settled &= olds.len() == news.len();
        let pairs: Vec<Pair> = match (olds.len(), news.len()) {
            (0, _) | (_, 0) => return,
            (1, 1) => vec![(0, 0)],
            (old_count, new_count) => {
                let old_words: Vec<Fingerprint> = olds.iter().map(|&node| self.words(node)).collect();
                let new_words: Vec<Fingerprint> = news.iter().map(|&node| self.words(node)).collect();
                align_by_score(0..old_count, 0..new_count, |i, j| {
                    let (old, new) = (olds[i], news[j]);
                    let is_in_place = old_count == new_count && i == j;
                    old_words[i].likeness(&new_words[j])
                        + if old.kind() == new.kind() { 0.1 + spelling_likeness(old, new) / 2.0 } else { 0.0 }
                        + if old.shape() == new.shape() { 0.1 } else { 0.0 }
                        + if is_in_place { 0.1 } else { 0.0 }
                })
            }
        };
        self.is_settled &= pairs.len() == olds.len();
        pairs.into_iter().for_each(|(i, j)| self.pair(olds[i], news[j]));
    }

    /// Pairs two pieces that stand in the same place, or the parts of them that are alike.
    fn pair(&mut self, old: Node, new: Node) {
        if self.mapping.link_whole(old, new) {
            return;
        }
        let (old_kind, new_kind) = (old.kind(), new.kind());
        let is_same_role = old_kind.role() == new_kind.role()
            && (!old_kind.is_statement() || are_compatible(old_kind, new_kind));
        let is_marker = |node: Node| matches!(node.kind(), Kind::Unclosed | Kind::CUnbraced | Kind::Comma);
        if !is_same_role || is_marker(old) || is_marker(new) {
            self.is_settled = false;
            return;
        }
        if (old.is_leaf() && new.is_leaf()) || (old_kind == new_kind && !is_expression(old)) {
            return self.link(old, new);
        }
        // A chain of operators grows at its start, so equal last operands mean the same link of it.
        let last = |node: Node| node.children().last().map(Node::hash);
        let is_same_link = old.label() == new.label()
            && (old_kind == Kind::Parentheses && !self.is_inside(old, new)
                || old_kind == Kind::Binary && last(old) == last(new));
        if is_same_link || (old.shape() == new.shape() && old.size() > 64) {
            return self.link(old, new);
        }
        let (old_words, new_words) = (self.words(old), self.words(new));
        let likeness = old_words.likeness(&new_words);
        // One of them may be the other with something around it.
        let (larger, smaller_words) =
            if new.size() > old.size() { (new, &old_words) } else { (old, &new_words) };
        let mut inner = None;
        let mut best =
            if old_kind == new_kind { (likeness + 0.1).min(0.99) } else { likeness.clamp(0.5, 0.99) - 0.01 };
        let mut level = Some(larger).filter(|_| self.budget > 0 && old.size() != new.size());
        while let Some(node) = level.take() {
            let parts =
                node.children().take(16).map(|child| (self.words(child).likeness(smaller_words), child));
            let Some((score, child)) = parts.reduce(|most, next| if next.0 > most.0 { next } else { most })
            else {
                break;
            };
            if score > best {
                (best, inner) = (score, Some(child));
            }
            level = (score > 0.0 && child.size() > old.size().min(new.size())).then_some(child);
        }
        self.is_settled = false;
        match inner {
            Some(inner) if larger.id() == new.id() && new.size() > old.size() => self.pair(old, inner),
            Some(inner) => self.pair(inner, new),
            None if old_kind == new_kind
                && (likeness >= EDITED || (old.shape() == new.shape() && old.size() <= 4)) =>
            {
                self.link(old, new)
            }
            None if !is_expression(old) && !is_expression(new) && likeness >= 0.5 => self.link(old, new),
            None => {}
        }
    }

    /// Whether one of two pieces stands unchanged within the other.
    fn is_inside(&mut self, old: Node, new: Node) -> bool {
        let (inner, outer) = if old.size() < new.size() { (old, new) } else { (new, old) };
        self.budget = self.budget.saturating_sub(outer.size() as usize);
        self.budget > 0 && outer.subtree().any(|node| node.hash() == inner.hash())
    }

    fn link(&mut self, old: Node, new: Node) {
        if self.mapping.link(old, new) {
            self.lists(
                &old.children().collect::<Vec<_>>(),
                &new.children().collect::<Vec<_>>(),
                is_unordered(old),
            );
        }
    }

    /// Pairs the larger subexpressions that are free on both sides, as when terms are regrouped.
    fn link_moved(&mut self, olds: &[Node], news: &[Node]) {
        let free = |pieces: &[Node<'_>], is_taken: &dyn Fn(Node) -> bool| -> (Vec<u32>, Vec<u64>) {
            let nodes = pieces.iter().flat_map(|piece| piece.subtree());
            nodes
                .filter(|&node| node.size() >= MOVABLE && !is_taken(node))
                .map(|node| (node.id(), node.hash()))
                .unzip()
        };
        let (old_ids, old_hashes) = free(olds, &|node| self.mapping.has_old(node));
        let (new_ids, new_hashes) = free(news, &|node| self.mapping.has_new(node));
        for (i, j) in unique_pairs(&old_hashes, &new_hashes) {
            let (old, new) = (olds[0].tree().node(old_ids[i]), news[0].tree().node(new_ids[j]));
            let is_small_talk = old.size() < 6 && old.kind() != Kind::Apply;
            if self.mapping.are_free(old, new) && !is_small_talk {
                self.mapping.link_whole(old, new);
            }
        }
    }
}

/// The share of two labels' values that is a common start or end.
fn spelling_likeness(old: Node, new: Node) -> f32 {
    let (old, new) = (old.value(), new.value());
    let start = old.iter().zip(new).take_while(|(left, right)| left == right).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(left, right)| left == right)
        .count();
    (start + end) as f32 / old.len().max(new.len()).max(1) as f32
}
