//! A handle on one node of a frozen tree.

use std::fmt;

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
    /// The places of the subtree in the tree's arrays.
    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.id as usize..self.end() as usize
    }

    #[inline]
    pub fn id(self) -> NodeId {
        self.id
    }

    #[inline]
    pub fn tree(self) -> &'t Tree {
        self.tree
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.tree.kinds[self.id as usize]
    }

    #[inline]
    pub fn value(self) -> &'t [u8] {
        &self.tree.values[self.tree.value_ranges[self.id as usize].range()]
    }

    #[inline]
    pub fn label(self) -> Label<'t> {
        Label { kind: self.kind(), value: self.value() }
    }

    #[inline]
    pub fn span(self) -> Span {
        self.tree.spans[self.id as usize]
    }

    /// The number of nodes in the subtree, this one included.
    #[inline]
    pub fn size(self) -> u32 {
        self.tree.sizes[self.id as usize]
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
        self.tree.hashes[self.id as usize]
    }

    /// A hash of the subtree's anonymized labels.
    #[inline]
    pub fn shape(self) -> u32 {
        self.tree.shapes[self.id as usize]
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
        self.is_alike(other, Kind::is_renumbered)
    }

    /// Unlike [`Self::same_as`], this minds which label a statement refers to.
    pub fn is_identical(self, other: Node) -> bool {
        self.is_alike(other, |_| false)
    }

    fn is_alike(self, other: Node, ignores_value: impl Fn(Kind) -> bool) -> bool {
        let has_same_value = |(left, right): (Node, Node)| {
            let (own, theirs) = (left.value(), right.value());
            // Values are short, so a call of `memcmp` would cost more than the comparison.
            own.len() == theirs.len() && own.iter().zip(theirs).all(|(a, b)| a == b)
                || ignores_value(left.kind())
        };
        let is_itself = std::ptr::eq(self.tree, other.tree) && self.id == other.id;
        is_itself
            || self.hash() == other.hash()
                && self.tree.sizes[self.range()] == other.tree.sizes[other.range()]
                && self.tree.kinds[self.range()] == other.tree.kinds[other.range()]
                && self.subtree().zip(other.subtree()).all(has_same_value)
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        (self.id > 0).then(|| self.tree.node(self.tree.parents[self.id as usize]))
    }

    /// From the parent up to the root.
    #[inline]
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// From this node up to the root.
    #[inline]
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    #[inline]
    pub fn children(self) -> Children<'t> {
        Children { tree: self.tree, next: self.id + 1, end: self.end() }
    }

    #[inline]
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
    #[inline]
    pub fn head(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| !child.kind().is_statement())
    }

    /// The statements directly under the node.
    #[inline]
    pub fn body(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind().is_statement())
    }

    /// This node and all below it, in preorder.
    #[inline]
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (self.id..self.end()).map(move |id| self.tree.node(id))
    }

    /// The nodes of the subtree whose kind passes a test, in preorder.
    #[inline]
    pub fn of_kind(self, test: impl Fn(Kind) -> bool) -> impl Iterator<Item = Self> {
        let kinds = (self.id..).zip(&self.tree.kinds[self.range()]);
        kinds.filter(move |&(_, &kind)| test(kind)).map(move |(id, _)| self.tree.node(id))
    }

    #[inline]
    pub fn has_kind(self, test: impl Fn(Kind) -> bool) -> bool {
        // Without a branch for each node, the compiler tests many at once.
        let has_any = |kinds: &[Kind]| kinds.iter().fold(false, |found, &kind| found | test(kind));
        self.tree.kinds[self.range()].chunks(256).any(has_any)
    }

    /// The statement that the node is, or is a piece of.
    #[inline]
    pub fn statement(self) -> Self {
        // A chain of operators is one level for each, so climbing from each operand would be quadratic.
        const MAX_CLIMB: usize = 64;
        let mut node = self;
        for _ in 0..MAX_CLIMB {
            match node.parent() {
                Some(parent) if !node.kind().is_statement() => node = parent,
                _ => break,
            }
        }
        if node.kind().is_statement() { node } else { self.distant_statement() }
    }

    #[cold]
    fn distant_statement(self) -> Self {
        let is_own = |node: &Self| node.kind().is_statement() && node.contains(self.id);
        self.tree.last_statement_until(self.id).lineage().find(is_own).unwrap_or(self)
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
