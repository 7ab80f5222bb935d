//! A one-to-one pairing of some old nodes with some new ones.

use fortdiff_tree::{Node, NodeId};

const NONE: NodeId = NodeId::MAX;

#[derive(Debug)]
pub struct Mapping {
    to_new: Vec<NodeId>,
    to_old: Vec<NodeId>,
    /// For each old node, whether its whole subtree is paired, node by node, with an equal one.
    is_whole: Vec<bool>,
}

impl Mapping {
    pub(crate) fn new(old: Node, new: Node) -> Self {
        let (old, new) = (old.tree().size(), new.tree().size());
        Self { to_new: vec![NONE; old], to_old: vec![NONE; new], is_whole: vec![false; old] }
    }

    #[inline]
    pub fn new_of(&self, old: NodeId) -> Option<NodeId> {
        Some(self.to_new[old as usize]).filter(|&new| new != NONE)
    }

    #[inline]
    pub fn old_of(&self, new: NodeId) -> Option<NodeId> {
        Some(self.to_old[new as usize]).filter(|&old| old != NONE)
    }

    /// Whether nothing in this old node's subtree changed.
    #[inline]
    pub fn is_whole(&self, old: NodeId) -> bool {
        self.is_whole[old as usize]
    }

    #[inline]
    pub(crate) fn has_old(&self, old: Node) -> bool {
        self.new_of(old.id()).is_some()
    }

    #[inline]
    pub(crate) fn has_new(&self, new: Node) -> bool {
        self.old_of(new.id()).is_some()
    }

    #[inline]
    pub(crate) fn are_free(&self, old: Node, new: Node) -> bool {
        !self.has_old(old) && !self.has_new(new)
    }

    #[inline]
    pub(crate) fn are_paired(&self, old: Node, new: Node) -> bool {
        self.to_new[old.id() as usize] == new.id()
    }

    /// Pairs two nodes unless either is taken, and says whether it did.
    pub(crate) fn link(&mut self, old: Node, new: Node) -> bool {
        let are_free = self.are_free(old, new);
        if are_free {
            (self.to_new[old.id() as usize], self.to_old[new.id() as usize]) = (new.id(), old.id());
        }
        are_free
    }

    /// Pairs two subtrees if they are equal and wholly free, and says whether it did.
    pub(crate) fn link_whole(&mut self, old: Node, new: Node) -> bool {
        let olds = old.id() as usize..old.end() as usize;
        let news = new.id() as usize..new.end() as usize;
        let is_free = |partners: &[NodeId]| partners.iter().fold(NONE, |all, partner| all & partner) == NONE;
        if !old.same_as(new) || !is_free(&self.to_new[olds.clone()]) || !is_free(&self.to_old[news.clone()]) {
            return false;
        }
        self.to_new[olds.clone()].iter_mut().zip(new.id()..).for_each(|(slot, id)| *slot = id);
        self.to_old[news].iter_mut().zip(old.id()..).for_each(|(slot, id)| *slot = id);
        self.is_whole[olds].fill(true);
        true
    }

    /// Frees an old node and its partner; if it was paired whole, its subtree too.
    pub(crate) fn unlink(&mut self, old: Node) {
        let end = if self.is_whole(old.id()) { old.end() } else { old.id() + 1 };
        for id in old.id()..end {
            if let Some(new) = self.new_of(id) {
                (self.to_new[id as usize], self.to_old[new as usize]) = (NONE, NONE);
                self.is_whole[id as usize] = false;
            }
        }
    }

    /// Whether two nodes' nearest paired ancestors are paired with each other.
    pub(crate) fn share_context(&self, old: Node, new: Node) -> bool {
        let context = old.ancestors().find_map(|ancestor| self.new_of(ancestor.id()));
        context == new.ancestors().find(|&ancestor| self.has_new(ancestor)).map(Node::id)
    }
}
