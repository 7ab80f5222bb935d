//! Writes a tree from the top down, taking finished subtrees from a draft.

use crate::draft::Record;
use crate::{Draft, DraftId, Kind, Language, Node, Span, Tree};

#[derive(Debug)]
pub struct Builder {
    pub draft: Draft,
    /// In preorder.
    records: Vec<Record>,
    open: Vec<usize>,
    /// Scratch for [`Self::graft`]: where each enclosing subtree starts in the draft.
    enclosing: Vec<u32>,
}

impl Builder {
    pub fn new(draft: Draft) -> Self {
        let records = Vec::with_capacity(draft.records.len() + draft.records.len() / 16 + 1);
        Self { draft, records, open: Vec::new(), enclosing: Vec::new() }
    }

    /// With room for a copy of a tree.
    pub fn like(tree: &Tree) -> Self {
        let draft = Draft { records: Vec::new(), values: Vec::with_capacity(tree.values.len()) };
        Self { records: Vec::with_capacity(tree.size()), ..Self::new(draft) }
    }

    /// The number of nodes that are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Starts a node. All that is added until [`Self::close`] becomes its children.
    pub fn open(&mut self, kind: Kind, value: &[u8], span: Span) {
        let start = self.draft.values.len();
        self.draft.values.extend_from_slice(value);
        let value = Span::new(start, self.draft.values.len());
        self.open.push(self.records.len());
        self.records.push(Record { kind, size: 1, span, value });
    }

    /// Ends the innermost open node, and widens its span to cover its last child.
    pub fn close(&mut self) {
        let index = self.open.pop().expect("a node is open");
        self.records[index].size = (self.records.len() - index) as u32;
        self.cover(self.records[index].span);
    }

    /// Widens the span of the innermost open node.
    pub fn cover(&mut self, span: Span) {
        if let Some(&index) = self.open.last() {
            self.records[index].span = self.records[index].span.hull(span);
        }
    }

    pub fn leaf(&mut self, kind: Kind, value: &[u8], span: Span) {
        self.open(kind, value, span);
        self.close();
    }

    /// Copies a subtree of another tree.
    pub fn copy(&mut self, root: Node) {
        for node in root.subtree() {
            let start = self.draft.values.len();
            self.draft.values.extend_from_slice(node.value());
            let value = Span::new(start, self.draft.values.len());
            self.records.push(Record { kind: node.kind(), size: node.size(), span: node.span(), value });
        }
        self.cover(root.span());
    }

    /// Copies a subtree of the draft.
    pub fn graft(&mut self, root: DraftId) {
        self.graft_open(root);
        self.close();
    }

    /// Copies a subtree of the draft, and leaves its root open for more children.
    pub fn graft_open(&mut self, root: DraftId) {
        let first = self.draft.first_of(root);
        let subtree = &self.draft.records[first as usize..=root.0 as usize];
        let base = self.records.len();
        self.open.push(base);
        self.records.extend_from_slice(subtree);
        // A node's place in preorder is its subtree's start in postorder plus its depth.
        self.enclosing.clear();
        for (index, record) in subtree.iter().enumerate().rev() {
            while self.enclosing.last().is_some_and(|&start| start > index as u32) {
                self.enclosing.pop();
            }
            let start = index as u32 + 1 - record.size;
            self.records[base + start as usize + self.enclosing.len()] = *record;
            self.enclosing.push(start);
        }
    }

    /// Freezes the tree. Exactly one root must have been opened and closed.
    pub fn finish(self, language: Language) -> Tree {
        let Draft { records: drafted, values } = self.draft;
        drop(drafted);
        Tree::freeze(language, &self.records, &values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grafted_draft_reads_in_preorder() {
        let (mut draft, span) = (Draft::default(), Span::default());
        let start = draft.mark();
        draft.leaf(Kind::Name, b"a", span);
        let product = draft.mark();
        draft.leaf(Kind::Name, b"b", span);
        draft.leaf(Kind::Name, b"c", span);
        draft.wrap(product, Kind::Binary, b"*", span);
        let sum = draft.wrap(start, Kind::Binary, b"+", span);
        let mut builder = Builder::new(draft);
        builder.graft(sum);
        let tree = builder.finish(Language::Fortran);
        let values: Vec<u8> = tree.root().subtree().map(|node| node.value()[0]).collect();
        assert_eq!(values, b"+a*bc");
        assert_eq!(tree.node(4).parent().map(|node| node.id()), Some(2));
    }
}
