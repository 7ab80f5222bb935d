//! An edit script that stands without its trees, and can be applied in either direction.

use fortdiff_tree::{Builder, Draft, Kind, Node, NodeId, Span, Tree};
use rustc_hash::FxHashMap;

use crate::{Diff, Op};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedLabel {
    pub kind: Kind,
    pub value: Vec<u8>,
}

/// Where a node stands in one of the two trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub node: NodeId,
    pub parent: NodeId,
    /// The parent in the other tree, if it is in both.
    pub parent_partner: Option<NodeId>,
    /// The node's place among its siblings, from 0.
    pub index: u32,
}

/// A node that only one tree has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    pub site: Site,
    pub label: OwnedLabel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A connected piece of the new tree, in preorder.
    Insert(Vec<Placed>),
    Delete(Vec<Placed>),
    Update {
        old: (NodeId, OwnedLabel),
        new: (NodeId, OwnedLabel),
    },
    /// The old and the new site of each of some adjacent siblings.
    Move(Vec<(Site, Site)>),
}

/// One step for each edit of a [`Diff`], in the same order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("an edit names node {0}, which the tree lacks or which has another label")]
    WrongNode(NodeId),
    #[error("the edits do not make one tree")]
    NotATree,
}

fn owned(node: Node) -> OwnedLabel {
    OwnedLabel { kind: node.kind(), value: node.value().to_vec() }
}

/// One tree, with what a [`Site`] in it needs.
struct Side<'t, F> {
    tree: &'t Tree,
    indexes: Vec<u32>,
    partner: F,
}

impl<'t, F: Fn(NodeId) -> Option<NodeId>> Side<'t, F> {
    fn new(tree: &'t Tree, partner: F) -> Self {
        let mut indexes = vec![0; tree.size()];
        for (index, child) in tree.root().subtree().flat_map(|node| (0..).zip(node.children())) {
            indexes[child.id() as usize] = index;
        }
        Self { tree, indexes, partner }
    }

    fn site(&self, node: Node) -> Site {
        let parent = node.parent().map_or(0, Node::id);
        Site {
            node: node.id(),
            parent,
            parent_partner: (self.partner)(parent),
            index: self.indexes[node.id() as usize],
        }
    }

    fn piece(&self, root: NodeId) -> Vec<Placed> {
        let (mut id, end, mut piece) = (root, self.tree.node(root).end(), Vec::new());
        while id < end {
            let node = self.tree.node(id);
            id = if (self.partner)(id).is_some() { node.end() } else { id + 1 };
            if (self.partner)(node.id()).is_none() {
                piece.push(Placed { site: self.site(node), label: owned(node) });
            }
        }
        piece
    }
}

/// A node of the result: one of the tree that is patched, or one that the patch brings.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Handle {
    Kept(NodeId),
    Brought(NodeId),
}

impl Site {
    fn parent_handle(self) -> Handle {
        self.parent_partner.map_or(Handle::Brought(self.parent), Handle::Kept)
    }
}

impl Patch {
    pub fn new(diff: &Diff, old: &Tree, new: &Tree) -> Self {
        let old_side = Side::new(old, |id| diff.mapping.new_of(id));
        let new_side = Side::new(new, |id| diff.mapping.old_of(id));
        let step = |edit: &crate::Edit| {
            let (old_node, new_node) = (old.node(edit.old.unwrap_or(0)), new.node(edit.new.unwrap_or(0)));
            match edit.op {
                Op::Insert => Step::Insert(new_side.piece(new_node.id())),
                Op::Delete => Step::Delete(old_side.piece(old_node.id())),
                Op::Update => Step::Update {
                    old: (old_node.id(), owned(old_node)),
                    new: (new_node.id(), owned(new_node)),
                },
                Op::Move => {
                    let run = edit.run(old_node).zip(edit.run(new_node));
                    Step::Move(run.map(|(old, new)| (old_side.site(old), new_side.site(new))).collect())
                }
            }
        };
        Self { steps: diff.edits.iter().map(step).collect() }
    }

    /// The patch that undoes this one.
    pub fn reversed(self) -> Self {
        let reverse = |step| match step {
            Step::Insert(piece) => Step::Delete(piece),
            Step::Delete(piece) => Step::Insert(piece),
            Step::Update { old, new } => Step::Update { old: new, new: old },
            Step::Move(run) => Step::Move(run.into_iter().map(|(old, new)| (new, old)).collect()),
        };
        Self { steps: self.steps.into_iter().map(reverse).collect() }
    }

    /// The patched tree, which has no spans.
    pub fn apply(&self, tree: &Tree) -> Result<Tree, PatchError> {
        let mut labels: FxHashMap<Handle, &OwnedLabel> = FxHashMap::default();
        let mut arrivals: FxHashMap<Handle, Vec<(u32, Handle)>> = FxHashMap::default();
        let mut has_left = vec![false; tree.size()];
        let mut expected = tree.size();
        let check = |id: NodeId, label: Option<&OwnedLabel>| {
            let fits =
                (id as usize) < tree.size() && label.is_none_or(|label| *label == owned(tree.node(id)));
            if fits { Ok(id as usize) } else { Err(PatchError::WrongNode(id)) }
        };
        for step in &self.steps {
            match step {
                Step::Insert(piece) => {
                    for Placed { site, label } in piece {
                        labels.insert(Handle::Brought(site.node), label);
                        arrivals
                            .entry(site.parent_handle())
                            .or_default()
                            .push((site.index, Handle::Brought(site.node)));
                    }
                    expected += piece.len();
                }
                Step::Delete(piece) => {
                    for Placed { site, label } in piece {
                        has_left[check(site.node, Some(label))?] = true;
                    }
                    expected = expected.checked_sub(piece.len()).ok_or(PatchError::NotATree)?;
                }
                Step::Update { old: (id, label), new: (_, new_label) } => {
                    check(*id, Some(label))?;
                    labels.insert(Handle::Kept(*id), new_label);
                }
                Step::Move(run) => {
                    for (from, to) in run {
                        has_left[check(from.node, None)?] = true;
                        arrivals
                            .entry(to.parent_handle())
                            .or_default()
                            .push((to.index, Handle::Kept(from.node)));
                    }
                }
            }
        }

        let mut builder = Builder::new(Draft::default());
        // `None` closes the node that is open.
        let mut pending = vec![Some(Handle::Kept(0))];
        while let Some(next) = pending.pop() {
            let Some(handle) = next else {
                builder.close();
                continue;
            };
            expected = expected.checked_sub(1).ok_or(PatchError::NotATree)?;
            let kept = if let Handle::Kept(id) = handle { Some(tree.node(id)) } else { None };
            match (labels.get(&handle), kept) {
                (Some(label), _) => builder.open(label.kind, &label.value, Span::default()),
                (None, Some(node)) => builder.open(node.kind(), node.value(), Span::default()),
                (None, None) => return Err(PatchError::NotATree),
            }
            let staying =
                kept.into_iter().flat_map(Node::children).filter(|child| !has_left[child.id() as usize]);
            let children = merged(
                staying.map(|child| Handle::Kept(child.id())),
                arrivals.remove(&handle).unwrap_or_default(),
            );
            pending.push(None);
            pending.extend(children.into_iter().rev().map(Some));
        }
        if expected == 0 { Ok(builder.finish(tree.language)) } else { Err(PatchError::NotATree) }
    }
}

/// Each arrival at its index, and the children that stay in the places between.
fn merged(mut staying: impl Iterator<Item = Handle>, mut arrivals: Vec<(u32, Handle)>) -> Vec<Handle> {
    arrivals.sort_by_key(|&(index, _)| index);
    let mut children = Vec::new();
    for (index, handle) in arrivals {
        children.extend(staying.by_ref().take((index as usize).saturating_sub(children.len())));
        children.push(handle);
    }
    children.extend(staying);
    children
}
