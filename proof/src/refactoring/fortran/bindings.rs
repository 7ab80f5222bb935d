//! The type-bound procedures whose dummies came, went or moved. A call through such a binding is adjusted like a
//! direct one, as long as it can run no other procedure.

use fortdiff_tree::{Kind, Node};

use super::members::{Member, Typing, bound_name, is_binding};
use super::resolution::{Entity, Route};
use crate::refactoring::numbers::Number;
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};

#[derive(Clone, Copy)]
pub struct Bound<'t> {
    pub procedure: Site<'t>,
    /// The place of the passed-object dummy.
    pub passed: Option<usize>,
}

impl<'t> Versions<'_, 't> {
    /// The names that the types of its module bind to a procedure.
    pub(super) fn bindings_of(&self, procedure: Site<'t>) -> Vec<&'t [u8]> {
        let module = self
            .host(&self.namespace(procedure))
            .filter(|it| it.is_module() && self.is_named_indirectly(it, procedure.node().unit_name()));
        let scopes = module.into_iter().flat_map(|it| self.inner_scopes(it.site));
        let mut bindings = Vec::new();
        for scope in scopes.filter(|it| it.node().kind() == Kind::TypeDefinition).map(|it| self.namespace(it))
        {
            let is_bound = |&name: &&'t [u8]| {
                let target = bound_name(&Entity { scope: scope.clone(), name });
                target.is_some_and(|it| it.value() == procedure.node().unit_name())
            };
            bindings.extend(scope.names.keys().copied().filter(is_bound));
        }
        bindings
    }

    /// `None` unless it is a plain binding that overrides none. One that overrides it fails where it is declared.
    pub(super) fn reshaped_binding(&self, member: &Entity<'t>) -> Option<Bound<'t>> {
        let declared = member.declared().filter(|_| self.fortran.reshaped_bindings.contains(member.name))?;
        let (scope, condition) = (&member.scope, self.condition(member.scope.site));
        let statements = declared.parts.iter().filter(|it| it.node.kind().is_statement());
        let is_plain = is_binding(declared.name)
            && statements.count() == 1
            && declared.find(Kind::ProcedureInterface).is_none()
            && declared.parts.iter().all(|it| it.condition == condition)
            && matches!(self.inherited(scope, member.name), Member::Absent);
        let target = bound_name(member).filter(|_| is_plain)?;
        let routes = self.resolve(scope, target.value(), condition);
        let [(_, Route::Entity(entity))] = &routes[..] else { return None };
        let [definition] = entity.declared()?.scopes().collect::<Vec<_>>()[..] else { return None };
        let procedure = Some(entity.scope.site.at(definition)).filter(|&it| self.is_reshaped(it))?;
        let pass = declared.parts.iter().find(|it| it.node.value() == b"pass");
        let passed = match pass.and_then(|it| it.node.child(Kind::Name)) {
            Some(name) => Some(self.dummies(procedure).iter().position(|it| *it == name.value())?),
            None => (!declared.has(b"nopass")).then_some(0),
        };
        let is_kept =
            |at: usize| at < self.dummies(procedure).len() && self.kept_position(procedure, at).is_some();
        (passed.is_none_or(is_kept) && self.macro_use(scope.site.at(target), target.value()).is_none())
            .then_some(Bound { procedure, passed })
    }

    /// The same for the `object%name` of a call.
    pub(super) fn reshaped_callee(&self, context: &Context<'t>, callee: Node<'t>) -> Option<Bound<'t>> {
        let name = self.folded(context.site, callee.value());
        if callee.kind() != Kind::Member || !self.fortran.reshaped_bindings.contains(name) {
            return None;
        }
        let Typing::Defined(types) = self.type_of(context, callee.children().next()?) else { return None };
        let [only] = &types[..] else { return None };
        let Member::Declared(member) = self.member(only, name) else { return None };
        self.reshaped_binding(&member)
    }

    /// Equal where both versions bind partners, and pass the object to partners.
    pub(super) fn bound_number(&self, bound: Bound<'t>) -> Number {
        let passed = bound.passed.and_then(|it| self.kept_position(bound.procedure, it));
        let parts =
            [self.scope_number(bound.procedure)].into_iter().chain(passed.map(|it| self.numbers.count(it)));
        self.numbers.list("bound procedure", parts)
    }
}
