//! A node together with its file.

use fortdiff_tree::{Document, Kind, Node, NodeId};

use crate::index::{FileId, NodeRef, UnitId};

/// A program unit in its file, or any other node from which names are looked up.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'t> {
    pub file: FileId,
    pub document: &'t Document,
    pub node: Node<'t>,
}

impl<'t> Unit<'t> {
    pub fn id(self) -> UnitId {
        UnitId(self.node_ref(self.node))
    }

    /// Another node of the same file.
    pub fn at(self, node: Node<'t>) -> Self {
        Self { node, ..self }
    }

    pub fn at_id(self, node: NodeId) -> Self {
        self.at(self.document.tree.node(node))
    }

    pub fn node_ref(self, node: Node) -> NodeRef {
        NodeRef { file: self.file, node: node.id() }
    }

    /// Such as `pure`.
    pub fn has_prefix(self, prefix: &[u8]) -> bool {
        let mut heading = self.node.children().take_while(|it| !it.kind().is_statement());
        heading.any(|it| it.kind() == Kind::Prefix && it.value() == prefix)
    }

    /// Whether it is contained in another procedure or in a main program.
    pub fn is_internal(self) -> bool {
        self.node.units().nth(1).is_some_and(|host| !matches!(host.kind(), Kind::Module | Kind::Submodule))
    }

    pub fn is_static_function(self) -> bool {
        self.node.child(Kind::CType).is_some_and(|it| it.children().any(|word| word.value() == b"static"))
    }

    pub fn is_interface_body(self) -> bool {
        self.node.ancestors().any(|it| matches!(it.kind(), Kind::Interface | Kind::AbstractInterface))
    }
}
