//! Finds the calls of a procedure, under whatever name they reach it.

use fortdiff_tree::{Kind, Language, Node, UseStatement};

use super::scope::interface_members;
use super::{Found, Resolution};
use crate::Program;
use crate::index::Wanted;
use crate::ir::{CallTarget, Unit};

/// A name that a file gives to what has another: by a rename, a generic interface or a binding.
#[derive(Clone, Copy, Debug)]
pub struct Alias<'t> {
    pub name: Node<'t>,
    pub of: &'t [u8],
}

/// The aliases under a node. They go by spelling alone, and so only propose where to look.
pub fn aliases<'t>(root: Node<'t>) -> Vec<Alias<'t>> {
    let mut found = Vec::new();
    let names_in =
        |node: Node<'t>| node.subtree().filter(|it| matches!(it.kind(), Kind::Name | Kind::Entity));
    for node in root.subtree() {
        match node.kind() {
            Kind::Use => {
                let imports = UseStatement::of(node).into_iter().flat_map(UseStatement::imports);
                found.extend(imports.map(|it| Alias { name: it.local, of: it.remote.value() }));
            }
            Kind::Interface if let Some(name) = node.child(Kind::Name) => {
                for member in interface_members(node) {
                    if member.kind().is_unit() {
                        found.push(Alias { name, of: member.unit_name() });
                    } else {
                        found.extend(names_in(member).map(|of| Alias { name, of: of.value() }));
                    }
                }
            }
            Kind::Entity if node.parent().is_some_and(|it| it.kind() == Kind::BoundNames) => {
                found.extend(names_in(node).map(|of| Alias { name: node, of: of.value() }));
            }
            Kind::Generic if let Some(name) = names_in(node).next() => {
                found.extend(names_in(node).map(|of| Alias { name, of: of.value() }))
            }
            _ => {}
        }
    }
    found.retain(|alias| alias.name.value() != alias.of);
    found
}

/// The name by which a CALL statement or a reference with parentheses goes: `f` in `f(x)` and in `a%f(x)`.
pub fn called_name(node: Node<'_>) -> Option<&[u8]> {
    let callee = match node.kind() {
        Kind::Call | Kind::Apply => node.children().next()?,
        _ => return None,
    };
    matches!(callee.kind(), Kind::Name | Kind::Member).then(|| callee.value())
}

/// Of a CALL statement or a reference with parentheses.
pub fn actual_arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.children()
        .skip(1)
        .flat_map(|it| if it.kind() == Kind::Arguments { it.children().collect() } else { vec![it] })
        .collect()
}

impl<'t> Program<'t> {
    /// Whether a call may reach a procedure. `None` if it is known to be a call, but fits no specific procedure.
    pub fn calls(&self, call: Unit<'t>, procedure: Unit<'t>) -> Option<bool> {
        let Some(callee) = call.node.children().next() else { return Some(false) };
        let is_subroutine = procedure.node.kind() == Kind::Subroutine;
        if procedure.node.kind() != Kind::SeparateProcedure
            && is_subroutine != (call.node.kind() == Kind::Call)
        {
            return Some(false);
        }
        if call.document.tree.language == Language::C {
            return Some(callee.value() == procedure.node.unit_name() && self.c_sees(call, procedure));
        }
        let Some(scope) = self.scope_around(call) else { return Some(false) };
        if callee.kind() == Kind::Member {
            return self.lowered_call_reaches(call, procedure);
        }
        let has_its_name = callee.value() == procedure.node.unit_name();
        let host = procedure.node.units().nth(1);
        let is_external = || host.is_none() && has_its_name && self.is_meant_external(procedure, call);
        Some(match self.resolve(scope, callee.value()) {
            Resolution::Found(found) => match self.specifics(found) {
                Some(specifics)
                    if specifics.len() > 1 && specifics.iter().any(|&it| self.is(it, procedure, call)) =>
                {
                    return self.lowered_call_reaches(call, procedure);
                }
                Some(specifics) => specifics.iter().any(|&it| self.is(it, procedure, call)),
                None => {
                    found.symbol.dummy.is_none()
                        && found.symbol.shape.is_none()
                        && found.symbol.definitions.is_empty()
                        && is_external()
                }
            },
            // Several files define the module, so the procedure is one of those that may be meant.
            Resolution::Imported { module, name } => {
                name == procedure.node.unit_name() && host.is_some_and(|host| host.unit_name() == module)
            }
            Resolution::Unknown => {
                let mut scopes = std::iter::successors(Some(scope), |scope| self.host(scope));
                is_external()
                    || has_its_name
                        && host.is_some_and(|host| scopes.any(|it| it.uses_whole(host.unit_name())))
            }
            Resolution::Undeclared => is_external(),
        })
    }

    /// A static function is seen in its own file, and where its header is included.
    fn c_sees(&self, call: Unit<'t>, function: Unit<'t>) -> bool {
        call.file == function.file
            || (!function.is_static_function() || function.document.is_included)
                && self.is_meant_external(function, call)
    }

    /// Whether no other definition of an external procedure's name is the one that a user gets.
    fn is_meant_external(&self, procedure: Unit<'t>, user: Unit<'t>) -> bool {
        let wanted = Wanted::Procedure(procedure.node.unit_name());
        user.file == procedure.file
            || self.find(wanted, user).is_none_or(|found| found.id() == procedure.id())
    }

    /// Whether a specific procedure is the procedure, or an interface body for it.
    fn is(&self, specific: Unit<'t>, procedure: Unit<'t>, user: Unit<'t>) -> bool {
        if specific.id() == procedure.id() {
            return true;
        }
        if specific.node.unit_name() != procedure.node.unit_name() {
            return false;
        }
        let host = |unit: Unit| unit.node.units().nth(1).map(Node::id);
        match (specific.is_interface_body(), specific.has_prefix(b"module")) {
            (true, true) => {
                procedure.has_prefix(b"module") || procedure.node.kind() == Kind::SeparateProcedure
            }
            (true, false) => host(procedure).is_none() && self.is_meant_external(procedure, user),
            // Builds may each have their own definition.
            (false, _) => specific.file == procedure.file && host(specific) == host(procedure),
        }
    }

    /// Generic names and bindings are resolved by the types of the arguments, which takes the caller's IR.
    fn lowered_call_reaches(&self, call: Unit<'t>, procedure: Unit<'t>) -> Option<bool> {
        let caller = call
            .node
            .units()
            .next()
            .filter(|it| !matches!(it.kind(), Kind::Module | Kind::Submodule | Kind::BlockData));
        let Some(caller) = caller.map(|node| self.procedure(call.at(node))) else { return Some(false) };
        match caller.call_at(call.node) {
            Some(CallTarget::OneOf(specifics)) => {
                Some(specifics.iter().any(|&it| self.is(it, procedure, call)))
            }
            Some(CallTarget::Bindings([]) | CallTarget::Procedure) => None,
            Some(CallTarget::Bindings(bindings)) => {
                Some(bindings.iter().any(|&it| self.implements(procedure, it)))
            }
            Some(CallTarget::Unknown) | None => Some(false),
        }
    }

    /// Whether a procedure is that of a binding, or overrides it in a type of the procedure's own module.
    fn implements(&self, procedure: Unit<'t>, binding: Found<'t>) -> bool {
        let is_bound =
            |binding| self.bound_procedure(binding).is_some_and(|it| self.is(it, procedure, procedure));
        let module = procedure.node.units().nth(1).into_iter().flat_map(Node::body);
        let mut types =
            module.filter(|it| it.kind() == Kind::TypeDefinition).map(|it| self.scope(procedure.at(it)));
        is_bound(binding)
            || types.any(|own| {
                own.get(binding.name).is_some_and(is_bound)
                    && self.type_ancestry(own).any(|it| it.unit == binding.scope.unit)
            })
    }
}
