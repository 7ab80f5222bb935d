//! Subtrees under construction, in postorder, so that a grammar can wrap what it has just read
//! and take it back at no cost.

use std::cmp::Ordering;

use crate::{Kind, Label, Span};

/// A node as both arenas store it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub kind: Kind,
    /// The number of nodes in the subtree, this one included.
    pub size: u32,
    pub span: Span,
    /// A range of the pool of values.
    pub value: Span,
}

/// The root of a finished subtree in a [`Draft`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DraftId(pub(crate) u32);

/// A point in a [`Draft`] to wrap from or to go back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(u32);

#[derive(Debug, Default)]
pub struct Draft {
    pub(crate) records: Vec<Record>,
    pub(crate) values: Vec<u8>,
}

impl Draft {
    /// A draft with room for even dense code of this many bytes, since growing would copy it.
    pub fn for_code(bytes: usize) -> Self {
        Self { records: Vec::with_capacity(bytes * 2 / 5), values: Vec::with_capacity(bytes * 3 / 4) }
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark(self.records.len() as u32)
    }

    #[inline]
    pub fn rewind(&mut self, mark: Mark) {
        self.records.truncate(mark.0 as usize);
    }

    /// Adds a node whose children are the subtrees made since `mark`.
    #[inline]
    pub fn wrap(&mut self, mark: Mark, kind: Kind, value: &[u8], span: Span) -> DraftId {
        self.wrap_with(mark, kind, span, |pool| pool.extend_from_slice(value))
    }

    /// As [`Self::wrap`], with a value that `write` appends to the pool.
    #[inline]
    pub fn wrap_with(
        &mut self,
        mark: Mark,
        kind: Kind,
        span: Span,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> DraftId {
        let start = self.values.len();
        write(&mut self.values);
        let id = self.records.len() as u32;
        let value = Span::new(start, self.values.len());
        self.records.push(Record { kind, size: id - mark.0 + 1, span, value });
        DraftId(id)
    }

    pub fn leaf(&mut self, kind: Kind, value: &[u8], span: Span) -> DraftId {
        self.wrap(self.mark(), kind, value, span)
    }

    /// Takes back the node made last, so that it can be wrapped again around more children.
    pub fn reopen(&mut self) -> (Mark, Kind, Vec<u8>, Span) {
        let root = self.last();
        let reopened =
            (Mark(self.first_of(root)), self.kind(root), self.label(root).value.to_vec(), self.span(root));
        self.records.pop();
        reopened
    }

    /// The subtree made last. There must be one.
    #[inline]
    pub fn last(&self) -> DraftId {
        DraftId(self.records.len() as u32 - 1)
    }

    #[inline]
    pub fn kind(&self, id: DraftId) -> Kind {
        self.records[id.0 as usize].kind
    }

    pub fn span(&self, id: DraftId) -> Span {
        self.records[id.0 as usize].span
    }

    pub fn label(&self, id: DraftId) -> Label<'_> {
        let record = &self.records[id.0 as usize];
        Label { kind: record.kind, value: &self.values[record.value.range()] }
    }

    pub fn set_kind(&mut self, id: DraftId, kind: Kind) {
        self.records[id.0 as usize].kind = kind;
    }

    pub fn set_value(&mut self, id: DraftId, value: &[u8]) {
        let start = self.values.len();
        self.values.extend_from_slice(value);
        self.records[id.0 as usize].value = Span::new(start, self.values.len());
    }

    /// The nodes of a subtree, its root last.
    pub fn subtree(&self, id: DraftId) -> impl Iterator<Item = DraftId> + use<> {
        (self.first_of(id)..=id.0).map(DraftId)
    }

    pub fn children(&self, id: DraftId) -> Vec<DraftId> {
        self.roots_between(self.first_of(id), id.0)
    }

    /// The subtrees made since `mark`, in order.
    pub fn roots_since(&self, mark: Mark) -> Vec<DraftId> {
        self.roots_between(mark.0, self.records.len() as u32)
    }

    /// Appends a copy of a subtree.
    pub fn copy(&mut self, id: DraftId) -> DraftId {
        self.records.extend_from_within(self.first_of(id) as usize..=id.0 as usize);
        self.last()
    }

    /// Forgets all that was made from `from` up to `to`, and keeps what came after.
    pub fn discard(&mut self, from: Mark, to: Mark) {
        self.records.drain(from.0 as usize..to.0 as usize);
    }

    /// Puts the subtrees made since `mark` in a canonical order, for lists whose order means nothing.
    pub fn sort_since(&mut self, mark: Mark) {
        let end = self.mark();
        if end == mark || self.first_of(self.last()) == mark.0 {
            return;
        }
        let mut roots = self.roots_since(mark);
        roots.sort_by(|&left, &right| self.compare(left, right));
        for root in roots {
            self.copy(root);
        }
        self.discard(mark, end);
    }

    /// A total order on subtrees that depends on neither spans nor the order of the label table.
    pub fn compare(&self, left: DraftId, right: DraftId) -> Ordering {
        let key = |id: DraftId| {
            let label = self.label(id);
            (label.kind.tag(), label.value, self.records[id.0 as usize].size)
        };
        let ((left_tag, left_value, _), (right_tag, right_value, _)) = (key(left), key(right));
        (left_tag, left_value)
            .cmp(&(right_tag, right_value))
            .then_with(|| self.subtree(left).map(key).cmp(self.subtree(right).map(key)))
    }

    #[inline]
    pub(crate) fn first_of(&self, id: DraftId) -> u32 {
        id.0 + 1 - self.records[id.0 as usize].size
    }

    fn roots_between(&self, start: u32, mut end: u32) -> Vec<DraftId> {
        let mut roots = Vec::new();
        while end > start {
            roots.push(DraftId(end - 1));
            end = self.first_of(DraftId(end - 1));
        }
        roots.reverse();
        roots
    }
}
