//! The steps that specialize two versions of a procedure, and the trees that they give.

use std::collections::BTreeSet;
use std::sync::Arc;

use fortdiff_results::Condition;
use fortdiff_tree::{Builder, Document, Kind, Label, Language, Node, NodeId};
use rustc_hash::FxHashMap;

use super::conditions::Cause;
use crate::sides::Side;

#[derive(Clone, Debug)]
pub(super) enum Edit<'t> {
    /// These nodes under it take its place. With none, it goes.
    Splice(Vec<Node<'t>>),
    /// The same within a block of C, which keeps their declarations to itself.
    Enclose(Vec<Node<'t>>),
    Replace(Label<'static>),
    /// The body of an arm becomes a stop, which a proof must then pair with that in the other version.
    Stop,
}

#[derive(Default)]
pub(super) struct Plan<'t> {
    edits: Vec<(Side, Node<'t>, Edit<'t>)>,
    pub causes: Vec<Cause>,
    /// The tests that are no longer evaluated, and so must have no effect.
    pub skipped_tests: Vec<(Side, Node<'t>)>,
}

/// A state of a [`Plan`] to go back to.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    edits: usize,
    pub causes: usize,
    skipped_tests: usize,
}

impl<'t> Plan<'t> {
    pub fn edit(&mut self, side: Side, node: Node<'t>, edit: Edit<'t>) {
        self.edits.push((side, node, edit));
    }

    pub fn remove(&mut self, side: Side, node: Node<'t>) {
        self.edit(side, node, Edit::Splice(Vec::new()));
    }

    pub fn edit_count(&self) -> usize {
        self.edits.len()
    }

    pub fn edits(&self, side: Side) -> impl Iterator<Item = (NodeId, &Edit<'t>)> {
        self.edits.iter().filter(move |it| it.0 == side).map(|(_, node, edit)| (node.id(), edit))
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            edits: self.edits.len(),
            causes: self.causes.len(),
            skipped_tests: self.skipped_tests.len(),
        }
    }

    pub fn go_back(&mut self, to: Checkpoint) {
        self.edits.truncate(to.edits);
        self.causes.truncate(to.causes);
        self.skipped_tests.truncate(to.skipped_tests);
    }

    /// The nodes under a root that the edits leave, in order.
    pub fn survivors(&self, side: Side, root: Node<'t>) -> Vec<Node<'t>> {
        let (edits, mut all): (FxHashMap<_, _>, _) = (self.edits(side).collect(), Vec::new());
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            let start = pending.len();
            match edits.get(&node.id()) {
                Some(Edit::Splice(nodes) | Edit::Enclose(nodes)) => pending.extend(nodes),
                Some(Edit::Replace(_)) => {}
                Some(Edit::Stop) => pending.extend(node.head()),
                None => {
                    all.push(node);
                    pending.extend(node.children());
                }
            }
            pending[start..].reverse();
        }
        all
    }

    pub fn into_conditions(self) -> Vec<Condition> {
        let mut causes = self.causes;
        causes.sort_by(|left, right| left.key().cmp(&right.key()));
        causes.dedup_by(|later, earlier| later.key() == earlier.key());
        causes.into_iter().map(Cause::into_condition).collect()
    }
}

struct Writer<'e, 't> {
    builder: Builder,
    edits: FxHashMap<NodeId, &'e Edit<'t>>,
    /// The number of nodes so far, which is the id of the next.
    count: NodeId,
    procedures: BTreeSet<NodeId>,
    /// Those and the edited nodes. A subtree without any is copied.
    concerned: BTreeSet<NodeId>,
    new_ids: FxHashMap<NodeId, NodeId>,
    /// Labels are ordinals within their unit, and some may be gone.
    ordinals: Option<FxHashMap<&'t [u8], usize>>,
}

/// The file with some edits, and the new id of each of some procedures.
pub(super) fn apply<'e, 't: 'e>(
    document: &'t Document,
    edits: impl Iterator<Item = (NodeId, &'e Edit<'t>)>,
    procedures: impl Iterator<Item = Node<'t>>,
) -> (Arc<Document>, FxHashMap<NodeId, NodeId>) {
    let (edits, procedures): (FxHashMap<_, _>, BTreeSet<_>) =
        (edits.collect(), procedures.map(Node::id).collect());
    let mut writer = Writer {
        builder: Builder::like(&document.tree),
        concerned: edits.keys().chain(&procedures).copied().collect(),
        edits,
        count: 0,
        procedures,
        new_ids: FxHashMap::default(),
        ordinals: None,
    };
    writer.write(document.tree.root());
    (Arc::new(document.with_tree(writer.builder.finish(document.tree.language))), writer.new_ids)
}

impl<'t> Writer<'_, 't> {
    fn wrap(&mut self, kind: Kind, value: &[u8], place: Node, children: impl FnOnce(&mut Self)) {
        self.builder.open(kind, value, place.span());
        self.count += 1;
        children(self);
        self.builder.close();
    }

    fn write_all(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) {
        nodes.into_iter().for_each(|node| self.write(node));
    }

    fn write(&mut self, node: Node<'t>) {
        match self.edits.get(&node.id()).copied() {
            Some(Edit::Splice(nodes)) => self.write_all(nodes.iter().copied()),
            Some(Edit::Enclose(nodes)) => {
                self.wrap(Kind::CBlock, b"", node, |it| it.write_all(nodes.iter().copied()))
            }
            Some(Edit::Replace(label)) => self.wrap(label.kind, label.value, node, |_| {}),
            Some(Edit::Stop) => self.wrap(node.kind(), node.value(), node, |this| {
                this.write_all(node.head());
                this.stop(node);
            }),
            None if self.concerned.range(node.id()..node.end()).next().is_none()
                && self.ordinals.is_none() =>
            {
                self.builder.copy(node);
                self.count += node.size();
            }
            None if node.kind().is_unit() => {
                let is_specialized = self.procedures.contains(&node.id());
                self.new_ids.extend(is_specialized.then_some((node.id(), self.count)));
                let outer = std::mem::replace(&mut self.ordinals, is_specialized.then(FxHashMap::default));
                self.wrap(node.kind(), node.value(), node, |it| it.write_all(node.children()));
                self.ordinals = outer;
            }
            None => match self.ordinals.as_mut().filter(|_| node.kind().is_renumbered()) {
                Some(ordinals) => {
                    let next = ordinals.len() + 1;
                    let ordinal = ordinals.entry(node.value()).or_insert(next).to_string();
                    self.wrap(node.kind(), ordinal.as_bytes(), node, |_| {});
                }
                None => self.wrap(node.kind(), node.value(), node, |it| it.write_all(node.children())),
            },
        }
    }

    /// No source has a NUL, so this is no stop of the program itself. A cpp branch needs none, since the build decides it.
    fn stop(&mut self, arm: Node) {
        match arm.tree().language {
            _ if arm.kind().is_cpp_frame() => {}
            Language::Fortran => {
                self.wrap(Kind::ErrorStop, b"", arm, |this| this.wrap(Kind::String, b"\0", arm, |_| {}))
            }
            Language::C => self.wrap(Kind::CExpression, b"", arm, |this| {
                this.wrap(Kind::Apply, b"", arm, |this| this.wrap(Kind::Name, b"abort", arm, |_| {}));
            }),
        }
    }
}
