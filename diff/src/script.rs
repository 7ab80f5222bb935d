//! Derives the edit script from a mapping.

use fortdiff_tree::{Family, Kind, Node, NodeId, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Mapping;
use crate::matching::is_unordered;
use crate::sequence::{Pair, in_order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Op {
    Delete,
    Insert,
    Move,
    Update,
}

impl Op {
    pub fn name(self) -> &'static str {
        ["delete", "insert", "move", "update"][self as usize]
    }
}

/// One connected piece of tree that was inserted, deleted, relabelled or moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    pub op: Op,
    pub old: Option<NodeId>,
    pub new: Option<NodeId>,
    /// How many nodes it covers.
    pub nodes: u32,
    /// How many adjacent siblings moved together, from `old` and `new` on.
    pub siblings: u32,
    /// It is a move that keeps its place and only gains or loses a parent.
    pub is_rewrap: bool,
    /// It only follows from other edits: a new ordinal for a label, a new place in a sorted set, or
    /// a loop under its new directive. Applying the script needs it, and a reader does not.
    pub is_implied: bool,
}

impl Edit {
    fn new(op: Op, old: Option<Node>, new: Option<Node>, nodes: u32) -> Self {
        Self {
            op,
            old: old.map(Node::id),
            new: new.map(Node::id),
            nodes,
            siblings: 1,
            is_rewrap: false,
            is_implied: false,
        }
    }

    /// The siblings that the edit covers, given the first.
    pub fn run<'t>(&self, first: Node<'t>) -> impl Iterator<Item = Node<'t>> + use<'t> {
        let next = |node: &Node<'t>| Some(node.tree().node(node.end()));
        std::iter::successors(Some(first), next).take(self.siblings as usize)
    }
}

pub(crate) fn derive(old: Node, new: Node, mapping: &Mapping) -> Vec<Edit> {
    let mut script = Script { mapping, edits: Vec::new() };
    let mut id = old.id();
    while id < old.end() {
        let node = old.tree().node(id);
        id = if mapping.is_whole(id) { node.end() } else { id + 1 };
        if let Some(partner) = mapping.new_of(node.id()).filter(|_| !mapping.is_whole(node.id())) {
            script.pair(node, new.tree().node(partner));
        }
    }
    script.labels(old, new);
    let mut edits = script.edits;
    // A deletion goes where the last paired node before it went.
    let mut deletions: Vec<NodeId> =
        edits.iter().filter(|edit| edit.new.is_none()).filter_map(|edit| edit.old).collect();
    deletions.sort_unstable();
    let (mut places, mut place, mut from) = (FxHashMap::default(), new.id(), old.id());
    for deleted in deletions {
        place = (from..deleted).rev().find_map(|before| mapping.new_of(before)).unwrap_or(place);
        from = deleted;
        places.insert(deleted, place);
    }
    edits.sort_by_cached_key(|edit| match (edit.new, edit.old) {
        (Some(new), _) => (new, false, edit.op, edit.old),
        (None, old) => (old.map_or(0, |old| places[&old]), true, edit.op, old),
    });
    edits
}

struct Script<'m> {
    mapping: &'m Mapping,
    edits: Vec<Edit>,
}

/// Collects the nearest paired nodes under `parent`, and returns how many nodes lie between.
fn paired_below<'t>(parent: Node<'t>, is_paired: impl Fn(Node) -> bool, found: &mut Vec<Node<'t>>) -> u32 {
    let (mut id, mut between) = (parent.id() + 1, 0);
    while id < parent.end() {
        let node = parent.tree().node(id);
        if is_paired(node) {
            found.push(node);
            id = node.end();
        } else {
            (id, between) = (id + 1, between + 1);
        }
    }
    between
}

impl Script<'_> {
    fn pair(&mut self, old: Node, new: Node) {
        if old.kind() != new.kind() || (old.value() != new.value() && !old.kind().is_renumbered()) {
            self.edits.push(Edit::new(Op::Update, Some(old), Some(new), 1));
        }
        let mapping = self.mapping;
        let (mut olds, mut news) = (Vec::new(), Vec::new());
        for child in old.children() {
            if mapping.has_old(child) {
                olds.push(child);
            } else {
                let nodes = 1 + paired_below(child, |node| mapping.has_old(node), &mut olds);
                self.edits.push(Edit::new(Op::Delete, Some(child), None, nodes));
            }
        }
        for child in new.children() {
            if mapping.has_new(child) {
                news.push(child);
            } else {
                let nodes = 1 + paired_below(child, |node| mapping.has_new(node), &mut news);
                self.edits.push(Edit::new(Op::Insert, None, Some(child), nodes));
            }
        }
        self.moves((old, new), &olds, &news);
    }

    /// Of the nearest paired nodes under two partners, the heaviest run in order stays; the rest moved.
    fn moves(&mut self, parents: (Node, Node), olds: &[Node], news: &[Node]) {
        let partner = |new: Node| parents.0.tree().node(self.mapping.old_of(new.id()).unwrap_or_default());
        let place = |new: Node| olds.binary_search_by_key(&partner(new).id(), |node| node.id()).ok();
        let kept: Vec<Pair> =
            news.iter().enumerate().filter_map(|(j, &new)| Some((j, place(new)?))).collect();
        let mut stays = vec![false; news.len()];
        in_order(&kept, |index| u64::from(news[kept[index].0].size()) + 16)
            .into_iter()
            .for_each(|index| stays[kept[index].0] = true);

        let mut previous: Option<(Node, Node)> = None;
        for (&new, stays) in news.iter().zip(stays) {
            let old = partner(new);
            let parent_id = |node: Node| node.parent().map(Node::id);
            let has_same_parent =
                (parent_id(old), parent_id(new)) == (Some(parents.0.id()), Some(parents.1.id()));
            if stays && has_same_parent {
                previous = None;
                continue;
            }
            let is_directive_up_to = |node: Node, top: Node| {
                node.ancestors()
                    .take_while(|ancestor| ancestor.id() != top.id())
                    .all(|ancestor| ancestor.kind().is_directive())
            };
            let is_implied = if stays {
                new.kind().is_statement()
                    && is_directive_up_to(old, parents.0)
                    && is_directive_up_to(new, parents.1)
            } else {
                has_same_parent && is_only_resorted(old, new)
            };
            let follows = previous.is_some_and(|(last_old, last_new)| {
                (last_old.end(), last_new.end()) == (old.id(), new.id())
                    && (parent_id(last_old), parent_id(last_new)) == (parent_id(old), parent_id(new))
            });
            match self
                .edits
                .last_mut()
                .filter(|run| follows && (run.is_rewrap, run.is_implied) == (stays, is_implied))
            {
                Some(run) => (run.siblings, run.nodes) = (run.siblings + 1, run.nodes + new.size()),
                None => {
                    let edit = Edit::new(Op::Move, Some(old), Some(new), new.size());
                    self.edits.push(Edit { is_rewrap: stays, is_implied, ..edit });
                }
            }
            previous = Some((old, new));
        }
    }

    /// A reference is updated when its target is no longer the same label, whatever the ordinals.
    fn labels(&mut self, old: Node, new: Node) {
        let pairs = old.subtree().filter(|node| node.kind().is_renumbered());
        let pairs = pairs.filter_map(|node| Some((node, new.tree().node(self.mapping.new_of(node.id())?))));
        let pairs: Vec<(Node, Node)> = pairs.filter(|(old, new)| old.kind() == new.kind()).collect();
        if pairs.is_empty() {
            return;
        }
        let scope = |node: Node| node.units().next().map(Node::id);
        let defines = |node: Node| {
            node.kind() == Kind::Label || node.parent().is_some_and(|it| it.kind() == Kind::Format)
        };
        let labels =
            old.subtree().chain(new.subtree()).filter(|&it| it.kind().is_renumbered() && defines(it));
        let defined: FxHashSet<_> =
            labels.map(|it| (std::ptr::from_ref(it.tree()), scope(it), it.value())).collect();
        // A label that cpp branches define more than once follows its first definition.
        let mut ordinals = FxHashMap::default();
        let mut sources = FxHashMap::default();
        for &(old, new) in pairs.iter().filter(|(old, new)| defines(*old) && defines(*new)) {
            ordinals.entry((scope(old), old.value())).or_insert(new.value());
            sources.entry((scope(new), new.value())).or_insert(old.value());
        }
        for &(old, new) in &pairs {
            let targets = (ordinals.get(&(scope(old), old.value())), sources.get(&(scope(new), new.value())));
            // In broken code, a label may stand outside the unit that refers to it.
            let is_outside =
                |node: Node| !defined.contains(&(std::ptr::from_ref(node.tree()), scope(node), node.value()));
            let keeps_target = targets == (Some(&new.value()), Some(&old.value()))
                || old.value() == new.value() && is_outside(old) && is_outside(new);
            if !keeps_target || old.value() != new.value() {
                self.edits.push(Edit {
                    is_implied: keeps_target,
                    ..Edit::new(Op::Update, Some(old), Some(new), 1)
                });
            }
        }
    }
}

/// Whether a node changed places only because its siblings are sorted.
fn is_only_resorted(old: Node, new: Node) -> bool {
    let Some(parent) = new.parent() else { return false };
    let is_clause = matches!(new.kind().spec().family, Some(Family::OpenMp | Family::OpenAcc))
        && new.kind().role() == Role::Clause;
    let is_sorted = is_unordered(parent) || is_clause || new.kind().role() == Role::Attribute;
    // Equal nodes swap only where the order does count, as around `device_type`.
    is_sorted && old.hash() != new.hash()
}
