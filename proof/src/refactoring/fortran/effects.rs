//! The declarations that do something even if no statement names them.

use std::rc::Rc;

use fortdiff_semantics::index::Wanted;
use fortdiff_semantics::names::intrinsic_origin;
use fortdiff_tree::{Kind, Node};

use super::members::{Member, Typing, is_binding};
use super::namespaces::Namespace;
use super::resolution::Entity;
use crate::refactoring::versions::Versions;
use crate::refactoring::words::is_macro_name;

/// How many components deep a finalizer is looked for, before one is assumed.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocations {
    /// Nothing names the object, so its allocatable parts stay unallocated.
    None,
    Any,
}

impl<'t> Versions<'_, 't> {
    /// What it does, to follow "it".
    pub fn effect(&self, entity: &Entity<'t>) -> Option<&'static str> {
        let (declared, scope) = (entity.declared()?, &entity.scope);
        let has = |test: &dyn Fn(Node<'t>) -> bool| {
            declared.parts.iter().any(|it| !it.node.kind().is_statement() && test(it.node))
        };
        let is_call = |it: Node<'t>| {
            let name = it.children().next().filter(|_| it.kind() == Kind::Apply);
            name.is_some_and(|name| {
                let targets = self.targets(&self.context_of(scope), name);
                let is_macro =
                    self.macro_use(scope.site.at(name), self.folded(scope.site, name.value())).is_some();
                !targets.scopes.is_empty()
                    || targets.is_foreign && !is_macro && intrinsic_origin(name.value()).is_none()
            })
        };
        let is_out = has(&|it| it.kind() == Kind::Intent && it.value() == b"out");
        let is_typed =
            has(&|it| matches!(it.kind(), Kind::IntrinsicType | Kind::SizedType | Kind::MacroType));
        let is_defined =
            || self.programs[scope.site.side].find(Wanted::Procedure(entity.name), scope.site.unit).is_some();
        let is_automatic = !scope.is_module() && !declared.is_dummy && !declared.is_constant();
        Some(match () {
            _ if has(&|it| it.kind() == Kind::Bind || it.value() == b"bind") => {
                "has a name that other languages see"
            }
            _ if has(&|it| it.kind() != Kind::MacroType && is_macro_name(it)) => "is declared by a macro",
            _ if has(&|it| matches!(it.kind(), Kind::Coshape | Kind::Codimension)) => "is a coarray",
            _ if has(&|it| it.kind() == Kind::Group)
                && has(&|it| matches!(it.kind(), Kind::Initializer | Kind::DataValues)) =>
            {
                "sets a COMMON block"
            }
            _ if is_out
                && (declared.has(b"allocatable")
                    || declared.has(b"pointer")
                    || declared.find(Kind::DerivedType).is_some()) =>
            {
                "is reset on entry"
            }
            _ if is_binding(declared.name) => match self.inherited(scope, entity.name) {
                Member::Absent if !declared.has(b"deferred") => return None,
                _ => "may override a binding, or be overridden",
            },
            _ if is_automatic && self.may_finalize(entity, Allocations::None) => "may have a finalizer",
            _ if is_automatic
                && has(&|it| {
                    it.kind() != Kind::Initializer
                        && it.kind() != Kind::PointerInitializer
                        && it.subtree().any(is_call)
                }) =>
            {
                "calls a function in its declaration"
            }
            _ if declared.has(b"external")
                && !is_typed
                && !declared.is_dummy
                && !self.is_called(entity)
                && !is_defined() =>
            {
                "may link a BLOCK DATA"
            }
            _ => return None,
        })
    }

    /// Whether the scope of an entity has a CALL of it.
    fn is_called(&self, entity: &Entity<'t>) -> bool {
        let mut calls = self.index.call_statements(entity.scope.site.unit);
        calls.any(|call| call.children().next().is_some_and(|it| it.value() == entity.name))
    }

    pub fn may_finalize(&self, entity: &Entity<'t>, allocations: Allocations) -> bool {
        self.finalizes_within(entity, allocations, MAX_DEPTH)
    }

    fn finalizes_within(&self, entity: &Entity<'t>, allocations: Allocations, depth: usize) -> bool {
        let Some((declared, ty)) = entity.declared().and_then(|it| Some((it, it.find(Kind::DerivedType)?)))
        else {
            return false;
        };
        let is_apart = declared.has(b"pointer") || declared.has(b"allocatable");
        match allocations {
            Allocations::None if is_apart => false,
            Allocations::Any if declared.has(b"pointer") && depth < MAX_DEPTH => false,
            _ => ty.value() == b"class" || self.has_finalizer(self.declared_type(entity), allocations, depth),
        }
    }

    fn has_finalizer(&self, typing: Typing<'t>, allocations: Allocations, depth: usize) -> bool {
        let (Typing::Defined(types), Some(depth)) = (typing, depth.checked_sub(1)) else { return true };
        types.iter().any(|definition: &Rc<Namespace<'t>>| {
            let finalizes = |&name: &&'t [u8]| {
                self.finalizes_within(&Entity { scope: definition.clone(), name }, allocations, depth)
            };
            definition
                .sequence
                .iter()
                .any(|it| !matches!(it.kind(), Kind::Generic | Kind::AttributeStatement))
                || self
                    .parent_type(definition)
                    .is_some_and(|parent| self.has_finalizer(parent, allocations, depth))
                || definition.names.keys().any(finalizes)
        })
    }
}
