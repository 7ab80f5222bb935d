//! Groups edits into what a person would say about them.

mod declarations;
mod directives;
mod extraction;
mod jumps;
mod loops;
mod phrasing;
mod renames;
mod signatures;
mod structure;

pub use declarations::unit_word;
use fortdiff_tree::{Document, Node, NodeId};
pub use phrasing::{Disclosure, Phrasing, counted, listed};

use crate::{Diff, Edit, Op};

type IndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
type IndexSet<K> = indexmap::IndexSet<K, rustc_hash::FxBuildHasher>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChangeKind {
    Rename,
    Signature,
    Declaration,
    Contraction,
    Extract,
    Inline,
    Restructure,
    LoopFusion,
    LoopFission,
    LoopInterchange,
    LoopTiling,
    LoopUnrolling,
    LoopPeeling,
    LoopReversal,
    LoopSkewing,
    ArraySyntax,
    DoConcurrent,
    LoopBounds,
    Guard,
    Wrap,
    Unwrap,
    Move,
    Directive,
    Transfer,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        [
            "rename",
            "signature",
            "declaration",
            "contraction",
            "extract",
            "inline",
            "restructure",
            "loop-fusion",
            "loop-fission",
            "loop-interchange",
            "loop-tiling",
            "loop-unrolling",
            "loop-peeling",
            "loop-reversal",
            "loop-skewing",
            "array-syntax",
            "do-concurrent",
            "loop-bounds",
            "guard",
            "wrap",
            "unwrap",
            "move",
            "directive",
            "transfer",
        ][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: ChangeKind,
    /// The node that it is about, in the new tree if it is there.
    pub old: Option<NodeId>,
    pub new: Option<NodeId>,
    pub summary: String,
    /// It is a new argument list that the procedure's callers have to follow.
    pub breaks_calls: bool,
}

impl Change {
    /// The version that its place is in.
    pub fn side(&self) -> &'static str {
        if self.new.is_some() { "new" } else { "old" }
    }
}

/// The named changes between the subtrees that `diff` compared, in the order of their places.
pub fn named_changes(old: &Document, new: &Document, diff: &Diff, phrasing: Phrasing) -> Vec<Change> {
    let (renames, transformed, restructured, changes) = Default::default();
    let mut namer = Namer { old, new, diff, phrasing, renames, transformed, restructured, changes };
    if diff.listed().next().is_some() {
        namer.name_renames();
        namer.name_declarations();
        namer.name_extractions();
        namer.name_loops();
        namer.name_restructuring();
        namer.name_structure();
        namer.name_directives();
    }
    let line = |change: &Change| match (change.new, change.old) {
        (Some(id), _) => id,
        (None, id) => {
            (0..=id.unwrap_or(0)).rev().take(2000).find_map(|id| diff.mapping.new_of(id)).unwrap_or(0)
        }
    };
    namer.changes.sort_by_cached_key(|change| (line(change), change.kind));
    namer.changes
}

struct Namer<'a> {
    old: &'a Document,
    new: &'a Document,
    diff: &'a Diff,
    phrasing: Phrasing,
    renames: renames::Renames<'a>,
    transformed: loops::Transformed,
    /// The old statements among jumps that blocks replaced, in order.
    restructured: Vec<std::ops::Range<NodeId>>,
    changes: Vec<Change>,
}

impl<'a> Namer<'a> {
    fn say(&mut self, kind: ChangeKind, old: Option<Node>, new: Option<Node>, summary: String) {
        self.changes.push(Change {
            kind,
            old: old.map(Node::id),
            new: new.map(Node::id),
            summary,
            breaks_calls: false,
        });
    }

    fn nodes(&self, edit: &Edit) -> (Option<Node<'a>>, Option<Node<'a>>) {
        (edit.old.map(|id| self.old.tree.node(id)), edit.new.map(|id| self.new.tree.node(id)))
    }

    fn new_of(&self, old: Node) -> Option<Node<'a>> {
        self.diff.mapping.new_of(old.id()).map(|id| self.new.tree.node(id))
    }

    fn old_of(&self, new: Node) -> Option<Node<'a>> {
        self.diff.mapping.old_of(new.id()).map(|id| self.old.tree.node(id))
    }

    /// A node's partner, whichever tree it is in.
    fn partner(&self, node: Node) -> Option<Node<'a>> {
        if std::ptr::eq(node.tree(), &self.old.tree) { self.new_of(node) } else { self.old_of(node) }
    }

    /// The roots of the pieces that one operation inserted or deleted.
    fn roots(&self, op: Op) -> Vec<Node<'a>> {
        let nodes = self.diff.listed().filter(|edit| edit.op == op).map(|edit| self.nodes(edit));
        nodes.filter_map(|(old, new)| new.or(old)).collect()
    }

    /// Each pair of partners that `scope` finds around an edit, once, apart from the edits of renames.
    fn edited(&self, scope: impl Fn(Node<'a>) -> Option<Node<'a>>) -> Vec<(Node<'a>, Node<'a>)> {
        let mut pairs = Vec::new();
        for edit in self.diff.listed().filter(|edit| !self.renames.covers(edit)) {
            let (old, new) = self.nodes(edit);
            pairs.extend(old.and_then(&scope).and_then(|old| Some((old, self.new_of(old)?))));
            pairs.extend(new.and_then(&scope).and_then(|new| Some((self.old_of(new)?, new))));
        }
        pairs.sort_by_key(|(old, _)| old.id());
        pairs.dedup_by_key(|(old, _)| old.id());
        pairs
    }

    fn document_of(&self, node: Node) -> &'a Document {
        if std::ptr::eq(node.tree(), &self.old.tree) { self.old } else { self.new }
    }

    /// A piece, or a statement's own line, in backticks.
    fn quoted(&self, node: Node) -> String {
        format!("`{}`", self.text(node))
    }

    fn text(&self, node: Node) -> String {
        self.phrasing.text(self.document_of(node), node)
    }

    /// The name that a node carries, in backticks.
    fn quoted_name(&self, node: Node) -> String {
        format!("`{}`", self.phrasing.name(self.document_of(node), node))
    }

    fn line(&self, node: Node) -> usize {
        self.document_of(node).line_number(node.span())
    }
}
