//! Resolves the calls of a file, and tells Fortran's function references from array elements, which are written alike.

use fortdiff_results::{CallTarget as Target, Calls};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, CallTarget, Unit};
use fortdiff_tree::{Kind, Node};

use crate::Context;

impl Context<'_> {
    /// Those in the procedures of a file that pass a test. Intrinsic functions are left out.
    pub fn calls(self, file: Unit, version: Version, is_wanted: impl Fn(Node) -> bool) -> Calls {
        let mut found = Calls::default();
        for node in procedures(file.node).into_iter().filter(|&node| is_wanted(node)) {
            let arena = Arena::default();
            let (program, caller) = (Program::new(self.index, version, &arena), file.at(node));
            for call in &program.procedure(caller).calls {
                let specifics = match call.target {
                    CallTarget::Unknown => continue,
                    CallTarget::Procedure => Vec::new(),
                    CallTarget::OneOf(specifics) => specifics.to_vec(),
                    CallTarget::Bindings(all) => {
                        all.iter().filter_map(|&it| program.bound_procedure(it)).collect()
                    }
                };
                found.function_references.extend((call.node.kind() == Kind::Apply).then(|| call.node.id()));
                let target = |callee: Unit| {
                    let document = self.index.document(callee.file)?.clone();
                    Some(Target { call: call.node.id(), document, unit: callee.node.id() })
                };
                let bodies = specifics.into_iter().map(|it| program.body_of(it, caller).unwrap_or(it));
                found.targets.extend(bodies.filter_map(target));
            }
        }
        found.function_references.sort_unstable();
        found.targets.sort_by_key(|it| it.call);
        found
    }
}
