//! The procedures that a generic name, a binding or an interface body stands for.

use fortdiff_tree::{Kind, Node, Role};

use super::scope::interface_members;
use super::{Found, Resolution, Scope};
use crate::Program;
use crate::index::Wanted;
use crate::ir::Unit;

impl<'t> Program<'t> {
    /// The specific procedures that a name may call; `None` if any is not resolved.
    pub fn specifics(&self, found: Found<'t>) -> Option<Vec<Unit<'t>>> {
        let (blocks, others): (Vec<Unit>, Vec<Unit>) =
            self.definitions(found).partition(|it| it.node.kind() == Kind::Interface);
        if blocks.is_empty() {
            let are_procedures =
                !others.is_empty() && others.iter().all(|it| it.node.kind().role() == Role::Unit);
            return are_procedures.then_some(others);
        }
        let mut specifics = Vec::new();
        for block in blocks {
            for member in interface_members(block.node) {
                if member.kind().role() == Role::Unit {
                    specifics.push(block.at(member));
                    continue;
                }
                for name in member.subtree().filter(|it| matches!(it.kind(), Kind::Name | Kind::Entity)) {
                    specifics.push(self.procedure_named(found.scope, name.value())?);
                }
            }
        }
        Some(specifics)
    }

    fn procedure_named(&self, scope: &'t Scope, name: &'t [u8]) -> Option<Unit<'t>> {
        let Resolution::Found(found) = self.resolve(scope, name) else { return None };
        self.definitions(found).find(|it| it.node.kind().role() == Role::Unit)
    }

    /// The specific bindings that a binding of a type may call: itself, or the members of a generic one.
    pub fn specific_bindings(&self, definition: &'t Scope, name: &'t [u8]) -> Vec<Found<'t>> {
        let namesakes = self.type_ancestry(definition).filter_map(|scope| scope.get(name));
        // An extended type adds to a generic binding.
        let statements = namesakes.flat_map(|found| &found.symbol.declaration).map(|&at| self.node(at));
        let generics = statements.filter(|statement| statement.kind() == Kind::Generic);
        let members =
            generics.flat_map(|generic| generic.children().filter(|it| it.kind() == Kind::Name).skip(1));
        let mut names: Vec<&[u8]> = members.map(Node::value).collect();
        if names.is_empty() {
            names.push(name);
        }
        names.into_iter().filter_map(|name| self.component(definition, name)).collect()
    }

    /// The procedure of a specific binding, or the interface of a deferred one.
    pub fn bound_procedure(&self, binding: Found<'t>) -> Option<Unit<'t>> {
        let entity = binding
            .symbol
            .declaration
            .iter()
            .map(|&at| self.node(at))
            .find(|it| it.kind() == Kind::Entity)?;
        let named =
            entity.statement().child(Kind::ProcedureInterface).or(entity.child(Kind::PointerInitializer));
        let name = named.map_or(Some(entity), |it| it.child(Kind::Name))?;
        self.procedure_named(self.host(binding.scope)?, name.value())
    }

    /// An interface body stands for the external procedure of its name.
    pub fn body_of(&self, unit: Unit<'t>, user: Unit<'t>) -> Option<Unit<'t>> {
        if !unit.is_interface_body() {
            return Some(unit);
        }
        if unit.node.child(Kind::Bind).is_some() || unit.has_prefix(b"module") {
            return None;
        }
        self.find(Wanted::Procedure(unit.node.unit_name()), user)
    }
}
