//! Equality of pieces of syntax tree, and numbers that stand for them.

use std::hash::{Hash, Hasher};

use fortdiff_tree::{Kind, Node};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Gives equal keys one number, and unequal keys different ones.
pub struct Interner<K>(IndexSet<K, FxBuildHasher>);

impl<K> Default for Interner<K> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<K: Hash + Eq> Interner<K> {
    pub fn with_capacity(count: usize) -> Self {
        Self(IndexSet::with_capacity_and_hasher(count, FxBuildHasher))
    }

    pub fn number(&mut self, key: K) -> usize {
        self.0.insert_full(key).0
    }
}

/// A subtree as a key. The shapes in `a(n)` and `dimension(n) :: a` are equal.
#[derive(Clone, Copy, Debug)]
pub struct Subtree<'t>(pub Node<'t>);

impl Subtree<'_> {
    fn is_shape(self) -> bool {
        matches!(self.0.kind(), Kind::Shape | Kind::Dimension)
    }

    pub fn digest(self) -> u64 {
        if self.is_shape() {
            self.0.children().fold(0, |digest, extent| digest.rotate_left(5) ^ extent.hash())
        } else {
            self.0.hash()
        }
    }
}

impl PartialEq for Subtree<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.is_shape() && other.is_shape() {
            self.0.children().map(Subtree).eq(other.0.children().map(Subtree))
        } else {
            self.0.same_as(other.0)
        }
    }
}

impl Eq for Subtree<'_> {}

impl Hash for Subtree<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest());
    }
}

/// The names under a node that are whole arguments or subscripts.
pub fn named_arguments(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let arguments = node.of_kind(|it| it == Kind::Apply).flat_map(|it| it.children().skip(1));
    let is_positional = |it: Node| it.kind() != Kind::KeywordArgument;
    arguments
        .filter_map(move |it| if is_positional(it) { Some(it) } else { it.children().last() })
        .filter(|it| it.kind() == Kind::Name)
}
