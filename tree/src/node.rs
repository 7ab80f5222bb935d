//! A handle on one node of a frozen tree.

use std::fmt;

use crate::draft::Record;
use crate::tree::{combine, label_hash};
use crate::{Kind, Label, Span, Tree};

/// A node's place in preorder.
pub type NodeId = u32;

#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(crate) tree: &'t Tree,
    pub(crate) id: NodeId,
}

impl<'t> Node<'t> {
    #[inline]
    fn record(self) -> &'t Record {
        &self.tree.records[self.id as usize]
    }

    fn records(self) -> &'t [Record] {
        &self.tree.records[self.id as usize..self.end() as usize]
    }

    #[inline]
    pub fn id(self) -> NodeId {
        self.id
    }

    pub fn tree(self) -> &'t Tree {
        self.tree
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.record().kind
    }

    #[inline]
    pub fn value(self) -> &'t [u8] {
        &self.tree.values[self.record().value.range()]
    }

    #[inline]
    pub fn label(self) -> Label<'t> {
        Label { kind: self.kind(), value: self.value() }
    }

    #[inline]
    pub fn span(self) -> Span {
        self.record().span
    }

    /// The number of nodes in the subtree, this one included.
    #[inline]
    pub fn size(self) -> u32 {
        self.record().size
    }

    /// The first id after the subtree.
    #[inline]
    pub fn end(self) -> NodeId {
        self.id + self.size()
    }

    #[inline]
    pub fn is_leaf(self) -> bool {
        self.size() == 1
    }

    /// Whether `id` lies in the subtree.
    #[inline]
    pub fn contains(self, id: NodeId) -> bool {
        (self.id..self.end()).contains(&id)
    }

    /// A hash of the subtree's labels, apart from the numbers of statement labels.
    #[inline]
    pub fn hash(self) -> u64 {
        self.tree.derived[self.id as usize].hash
    }

    /// A hash of the subtree's anonymized labels.
    #[inline]
    pub fn shape(self) -> u32 {
        self.tree.derived[self.id as usize].shape
    }

    /// A hash of the node's own label.
    #[inline]
    pub fn label_hash(self) -> u64 {
        label_hash(self.label())
    }

    /// A hash of the label and the [`Self::head`].
    pub fn head_hash(self) -> u64 {
        self.head().fold(self.label_hash(), |hash, child| combine(hash, child.hash()))
    }

    /// Confirms what equal hashes suggest.
    pub fn same_as(self, other: Node) -> bool {
        let same = |(left, right): (&Record, &Record)| {
            let (own, theirs) =
                (&self.tree.values[left.value.range()], &other.tree.values[right.value.range()]);
            // Values are short, so a call of `memcmp` would cost more than the comparison.
            let has_same_value = || own.len() == theirs.len() && own.iter().zip(theirs).all(|(a, b)| a == b);
            (left.kind, left.size) == (right.kind, right.size)
                && (has_same_value() || left.kind.is_renumbered())
        };
        self.hash() == other.hash() && self.records().iter().zip(other.records()).all(same)
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        (self.id > 0).then(|| self.tree.node(self.tree.derived[self.id as usize].parent))
    }

    /// From the parent up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// From this node up to the root.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    #[inline]
    pub fn children(self) -> Children<'t> {
        Children { tree: self.tree, next: self.id + 1, end: self.end() }
    }

    pub fn child(self, kind: Kind) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    /// The children, with each inline conditional replaced by the items of all its branches.
    pub fn list_items(self) -> impl Iterator<Item = Self> {
        let mut next = self.id + 1;
        std::iter::from_fn(move || {
            while next < self.end() {
                let node = self.tree.node(next);
                if !node.kind().is_inline_frame() {
                    next = node.end();
                    return Some(node);
                }
                next += 1;
            }
            None
        })
    }

    /// The children that belong to the node's own statement.
    pub fn head(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| !child.kind().is_statement())
    }

    /// The statements directly under the node.
    pub fn body(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind().is_statement())
    }

    /// This node and all below it, in preorder.
    #[inline]
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (self.id..self.end()).map(move |id| self.tree.node(id))
    }

    /// The statement that the node is, or is a piece of.
    pub fn statement(self) -> Self {
        // A chain of operators is one level for each, so climbing from each operand would be quadratic.
        const MAX_CLIMB: usize = 64;
        let is_own = |node: &Self| node.kind().is_statement() && node.contains(self.id);
        let from_afar = || self.tree.last_statement_until(self.id).lineage().find(is_own);
        self.lineage().take(MAX_CLIMB).find(is_own).or_else(from_afar).unwrap_or(self)
    }

    /// The program units around the node, itself included, from the inside out.
    pub fn units(self) -> impl Iterator<Item = Self> {
        self.statement().lineage().filter(|node| node.kind().is_unit())
    }

    /// The name that a program unit defines; empty if it has none.
    pub fn unit_name(self) -> &'t [u8] {
        match self.kind() {
            Kind::SplitUnit => self.value(),
            Kind::CFunction => {
                let mut declarator =
                    self.head().filter(|node| node.kind() != Kind::CType).flat_map(Node::subtree);
                declarator.find(|node| node.kind() == Kind::Name).map_or(b"", Node::value)
            }
            _ => self
                .children()
                .take_while(|node| !node.kind().is_statement())
                .find(|node| node.kind() == Kind::Name)
                .map_or(b"", Node::value),
        }
    }
}

impl fmt::Debug for Node<'_> {
    /// An S-expression of tags and values.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "({}", self.kind().tag())?;
        if !self.value().is_empty() {
            write!(out, " {}", self.value().escape_ascii())?;
        }
        self.children().try_for_each(|child| write!(out, " {child:?}"))?;
        write!(out, ")")
    }
}

#[derive(Clone)]
pub struct Children<'t> {
    tree: &'t Tree,
    next: NodeId,
    end: NodeId,
}

impl<'t> Iterator for Children<'t> {
    type Item = Node<'t>;

    #[inline]
    fn next(&mut self) -> Option<Node<'t>> {
        let node = (self.next < self.end).then(|| self.tree.node(self.next))?;
        self.next = node.end();
        Some(node)
    }
}
