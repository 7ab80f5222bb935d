//! The macros that are left in a procedure because builds define them differently.

use fortdiff_tree::{Kind, Node, NodeId};

use crate::names::{Expansion, Macros};

/// The names, in preorder, whose text may bind to what stands around them or take their arguments apart.
#[derive(Default)]
pub(super) struct MacroUses(Vec<NodeId>);

impl MacroUses {
    pub fn new(unit: Node, macros: Macros) -> Self {
        let is_text = |name: &Node| {
            let is_called =
                || name.parent().is_some_and(|it| it.kind() == Kind::Apply && it.id() + 1 == name.id());
            macros.expansion(name.value()).is_some_and(|it| it == Expansion::Text || is_called())
        };
        let names = unit.subtree().filter(|it| matches!(it.kind(), Kind::Name | Kind::Member | Kind::CField));
        Self(names.filter(is_text).map(Node::id).collect())
    }

    pub fn any_under(&self, node: Node) -> bool {
        self.0.get(self.0.partition_point(|&id| id < node.id())).is_some_and(|&id| node.contains(id))
    }
}
