//! What one pass over a file finds: its scopes, global names, cpp lines, directives and calls.

use std::sync::OnceLock;

use fortdiff_tree::{Document, Kind, Language, Node, NodeId, Role};
use rustc_hash::FxHashMap;

use super::{Memo, Wanted};
use crate::effects::Summarized;
use crate::names::{MacroTable, Scope};

/// The shared answers about one unit, BLOCK or type definition.
#[derive(Default)]
pub struct Answers {
    pub scope: Memo<Scope>,
    /// Without [`Shortcuts`](crate::Shortcuts), and with them.
    pub summaries: [Memo<Summarized>; 2],
}

/// One for each scope of a file's outline.
pub type FileAnswers = OnceLock<Box<[Answers]>>;

pub struct Outline {
    /// In preorder.
    pub(super) scopes: Vec<NodeId>,
    /// Modules, submodules and external procedures. Builds may define one name twice.
    globals: FxHashMap<Box<[u8]>, Vec<NodeId>>,
    pub macros: MacroTable,
    /// The `#include` lines and the INCLUDE lines.
    pub includes: Vec<NodeId>,
    pub directives: Vec<NodeId>,
    /// Fortran's CALL statements, or C's calls.
    pub calls: Vec<NodeId>,
}

/// The units under a node that have executable statements, in any build.
pub fn procedures(parent: Node<'_>) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    for node in parent.body() {
        let is_unit = node.kind().role() == Role::Unit;
        if is_unit && !matches!(node.kind(), Kind::Module | Kind::Submodule | Kind::BlockData) {
            found.push(node);
        }
        if is_unit || node.kind().is_cpp_frame() || node.kind() == Kind::CLinkage {
            found.extend(procedures(node));
        }
    }
    found
}

impl Outline {
    pub fn new(document: &Document) -> Self {
        let (mut scopes, mut includes, mut directives, mut calls) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let call = if document.tree.language == Language::C { Kind::Apply } else { Kind::Call };
        let mut globals: FxHashMap<Box<[u8]>, Vec<NodeId>> = FxHashMap::default();
        let mut macros = MacroTable::default();
        let may_matter = |kind: Kind| kind.is_statement() || kind == call || kind == Kind::MacroClause;
        for node in document.tree.root().of_kind(may_matter) {
            match node.kind() {
                Kind::CppDefine | Kind::CppUndef => macros.add(node),
                Kind::MacroClause => macros.add_clause(node),
                Kind::CppInclude | Kind::Include => includes.push(node.id()),
                Kind::File | Kind::Block | Kind::TypeDefinition => scopes.push(node.id()),
                kind if kind == call => calls.push(node.id()),
                kind if kind.is_directive() => directives.push(node.id()),
                kind if kind.is_unit() => {
                    scopes.push(node.id());
                    if node.ancestors().all(|it| it.kind().is_cpp_frame() || it.kind() == Kind::File) {
                        globals.entry(node.unit_name().into()).or_default().push(node.id());
                    }
                }
                _ => {}
            }
        }
        Self { scopes, globals, macros, includes, directives, calls }
    }

    pub fn global_names(&self) -> impl Iterator<Item = &[u8]> {
        self.globals.keys().map(|name| &name[..])
    }

    /// The file's definitions of a global name.
    pub fn definitions<'t>(&self, document: &'t Document, wanted: Wanted) -> impl Iterator<Item = Node<'t>> {
        let named = self.globals.get(wanted.name()).into_iter().flatten().map(|&id| document.tree.node(id));
        named.filter(move |node| match wanted {
            Wanted::Module(_) => node.kind() == Kind::Module,
            Wanted::Submodule(_) => node.kind() == Kind::Submodule,
            Wanted::Procedure(_) => {
                matches!(node.kind(), Kind::Subroutine | Kind::Function | Kind::CFunction)
            }
            Wanted::File(_) => false,
        })
    }
}
