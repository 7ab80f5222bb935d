//! Tells Fortran's function references from array elements, which are written alike.

use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, CallTarget, Unit};
use fortdiff_tree::{Kind, Node, NodeId};

use crate::Context;

impl Context<'_> {
    /// Those in the procedures of a file that pass a test, in order. Intrinsic functions are left out.
    pub fn function_references(
        self,
        file: Unit,
        version: Version,
        is_wanted: impl Fn(Node) -> bool,
    ) -> Vec<NodeId> {
        let mut found = Vec::new();
        for node in procedures(file.node).into_iter().filter(|&node| is_wanted(node)) {
            let arena = Arena::default();
            let procedure = Program::new(self.index, version, &arena).procedure(file.at(node));
            let functions = procedure.calls.iter().filter(|call| {
                call.node.kind() == Kind::Apply && !matches!(call.target, CallTarget::Unknown)
            });
            found.extend(functions.map(|call| call.node.id()));
        }
        found.sort_unstable();
        found
    }
}
