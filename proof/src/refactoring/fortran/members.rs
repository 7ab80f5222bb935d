//! Which component or binding a name after `%` is. Types are worked out only for the names that a change
//! concerns: for any other, equal objects have equal components.

use std::rc::Rc;

use fortdiff_tree::{Kind, Label, Node};

use super::arguments::Targets;
use super::meanings::Role;
use super::namespaces::{Namespace, scope_name};
use super::resolution::{Entity, Route};
use crate::refactoring::cpp::Condition;
use crate::refactoring::numbers::Number;
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::Versions;
use crate::sides::Side;

/// Types may extend each other in a circle, in code that does not compile.
const MAX_ANCESTORS: usize = 64;

pub enum Typing<'t> {
    /// One for each way in which builds define it.
    Defined(Vec<Rc<Namespace<'t>>>),
    /// None of those among the files.
    Foreign,
    Unknown,
}

pub enum Member<'t> {
    Declared(Entity<'t>),
    /// The component that is named after a parent type.
    Parent(Rc<Namespace<'t>>),
    /// A parent type that is not among the files may have it.
    Foreign,
    Unknown,
    Absent,
}

impl<'t> Typing<'t> {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Defined(own), Self::Defined(other)) => Self::Defined([own, other].concat()),
            (Self::Foreign, Self::Foreign) => Self::Foreign,
            _ => Self::Unknown,
        }
    }

    fn of_all(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().reduce(Self::or).unwrap_or(Self::Unknown)
    }
}

/// Whether a name in a type definition stands after its CONTAINS.
pub fn is_binding(name: Node) -> bool {
    let statement = name.statement();
    let is_pointer =
        || statement.subtree().any(|it| it.kind() == Kind::Attribute && it.value() == b"pointer");
    let is_in_type = || {
        statement
            .ancestors()
            .find(|it| !it.kind().is_cpp_frame())
            .is_some_and(|it| it.kind() == Kind::TypeDefinition)
    };
    (statement.kind() == Kind::Generic || statement.kind() == Kind::ProcedureDeclaration && !is_pointer())
        && is_in_type()
}

impl<'t> Versions<'_, 't> {
    /// For the first name under a type specification, a type guard or EXTENDS.
    pub fn named_type(&self, scope: &Rc<Namespace<'t>>, specification: Node<'t>) -> Typing<'t> {
        let name = specification.subtree().find(|it| it.kind() == Kind::Name);
        let Some(name) = name.map(|it| self.folded(scope.site, it.value())) else { return Typing::Unknown };
        let typing = |(_, route): (Condition, Route<'t>)| match route {
            Route::Entity(entity) => {
                let definitions = entity.declared()?.scopes().filter(|it| it.kind() == Kind::TypeDefinition);
                Some(Typing::Defined(
                    definitions.map(|it| self.namespace(entity.scope.site.at(it))).collect(),
                ))
            }
            Route::Foreign(_) | Route::Perhaps(_) => Some(Typing::Foreign),
            Route::Included(_) | Route::Absent(_) => Some(Typing::Unknown),
        };
        match Typing::of_all(
            self.resolve(scope, name, self.condition(scope.site.at(specification)))
                .into_iter()
                .filter_map(typing),
        ) {
            Typing::Defined(none) if none.is_empty() => Typing::Unknown,
            typing => typing,
        }
    }

    pub fn declared_type(&self, entity: &Entity<'t>) -> Typing<'t> {
        let parts = entity.declared().into_iter().flat_map(|it| &it.parts);
        Typing::of_all(parts.filter_map(|it| match it.node.kind() {
            Kind::DerivedType => Some(self.named_type(&entity.scope, it.node)),
            Kind::IntrinsicType | Kind::SizedType => Some(Typing::Foreign),
            _ => None,
        }))
    }

    /// `None` for a type that extends none.
    pub fn parent_type(&self, definition: &Rc<Namespace<'t>>) -> Option<Typing<'t>> {
        let extends = definition
            .site
            .node()
            .head()
            .find(|it| it.kind() == Kind::Attribute && it.value() == b"extends")?;
        Some(self.named_type(definition, extends))
    }

    pub fn type_of(&self, context: &Context<'t>, designator: Node<'t>) -> Typing<'t> {
        let (word, base) = (self.folded(context.site, designator.value()), designator.children().next());
        match (designator.kind(), base, &context.scope) {
            (Kind::Name, _, Some(scope)) => match context.associations.iter().rfind(|it| it.name == word) {
                Some(association) if association.source.kind() == Kind::TypeGuard => {
                    self.named_type(scope, association.source)
                }
                Some(association) => {
                    self.type_of(&self.context_at(context.site.at(association.source)), association.source)
                }
                None => Typing::of_all(self.resolve(scope, word, context.condition).into_iter().map(
                    |(_, route)| match route {
                        Route::Entity(entity)
                            if self.is_undeclared(&entity, context.condition)
                                && !context.site.unit.document.is_included =>
                        {
                            Typing::Foreign
                        }
                        Route::Entity(entity) => self.declared_type(&entity),
                        Route::Foreign(_) => Typing::Foreign,
                        _ => Typing::Unknown,
                    },
                )),
            },
            (Kind::Apply | Kind::Coindex, Some(base), _) => self.type_of(context, base),
            (Kind::Member, Some(base), _) => match self.type_of(context, base) {
                Typing::Defined(types) => {
                    Typing::of_all(types.iter().map(|it| match self.member(it, word) {
                        Member::Declared(component) => self.declared_type(&component),
                        Member::Parent(parent) => Typing::Defined(vec![parent]),
                        Member::Foreign | Member::Absent => Typing::Foreign,
                        Member::Unknown => Typing::Unknown,
                    }))
                }
                other => other,
            },
            _ => Typing::Unknown,
        }
    }

    pub fn member(&self, definition: &Rc<Namespace<'t>>, name: &'t [u8]) -> Member<'t> {
        match definition.names.contains_key(name) {
            true => Member::Declared(Entity { scope: definition.clone(), name }),
            false if !definition.includes.is_empty() => Member::Unknown,
            false => self.inherited(definition, name),
        }
    }

    pub fn inherited(&self, definition: &Rc<Namespace<'t>>, name: &'t [u8]) -> Member<'t> {
        let mut scope = definition.clone();
        for _ in 0..MAX_ANCESTORS {
            scope = match self.parent_type(&scope) {
                None => return Member::Absent,
                Some(Typing::Foreign) => return Member::Foreign,
                Some(Typing::Defined(parents)) if parents.len() == 1 && parents[0].includes.is_empty() => {
                    parents[0].clone()
                }
                Some(_) => break,
            };
            if scope.names.contains_key(name) {
                return Member::Declared(Entity { scope, name });
            } else if scope_name(scope.site.node()) == name {
                return Member::Parent(scope);
            }
        }
        Member::Unknown
    }

    /// The name that a member had in the old version. `None` if only one version has it.
    pub(super) fn canonical_member(
        &self,
        context: &Context<'t>,
        definition: &Rc<Namespace<'t>>,
        name: &'t [u8],
    ) -> Option<&'t [u8]> {
        let is_old = context.site.side == Side::Old;
        match self.member(definition, name) {
            Member::Declared(entity) => {
                let is_public = self.builds.within(self.is_public(&entity.scope, name), context.condition)
                    == Condition::ALWAYS;
                let module = self.host(&entity.scope).map(|it| it.site.key());
                let is_inside = || {
                    context.scope.iter().flat_map(|it| self.hosts(it)).any(|it| Some(it.site.key()) == module)
                };
                if !is_public && !is_inside() {
                    return Some(self.text([b"private ", name].concat()));
                }
                self.partner_of(&entity).map(|partner| if is_old { name } else { partner.name })
            }
            Member::Parent(parent) => {
                self.partner(parent.site).map(|it| if is_old { name } else { scope_name(it.node()) })
            }
            Member::Foreign => Some(name),
            // It is no member of this type in this version.
            Member::Absent => Some(self.text([b"no ", name].concat())),
            Member::Unknown => None,
        }
    }

    /// The same for `object%name`.
    pub fn canonical_selection(&self, context: &Context<'t>, selection: Node<'t>) -> Option<&'t [u8]> {
        let name = self.folded(context.site, selection.value());
        match self.type_of(context, selection.children().next()?) {
            // Builds may differ in whether its arguments are adjusted.
            Typing::Defined(types) if types.len() > 1 && self.fortran.reshaped_bindings.contains(name) => {
                None
            }
            Typing::Defined(types) => {
                let names: Vec<_> = types.iter().map(|it| self.canonical_member(context, it, name)).collect();
                names[0].filter(|_| names.iter().all(|it| *it == names[0]))
            }
            Typing::Foreign => Some(name),
            Typing::Unknown => None,
        }
    }

    /// `None` where the spelling of a component or a keyword says all.
    pub fn selector(&self, context: &Context<'t>, node: Node<'t>) -> Option<Number> {
        let name = self.folded(context.site, node.value());
        if context.scope.is_none() || !self.fortran.suspect_selectors.contains(name) {
            return None;
        }
        if node.kind() == Kind::Member {
            let canonical = self
                .canonical_selection(context, node)
                .map(|value| self.numbers.label(Label { kind: Kind::Member, value }));
            return Some(canonical.unwrap_or_else(|| self.unlike_any(context)));
        }
        let call = node.ancestors().find(|it| !it.kind().is_inline_frame() && it.kind() != Kind::Arguments);
        let callee = call.filter(|it| matches!(it.kind(), Kind::Call | Kind::Apply))?.children().next()?;
        Some(self.keyword_number(context, &self.targets(context, callee), name))
    }

    pub(super) fn add_bound(&self, context: &Context<'t>, callee: Node<'t>, targets: &mut Targets<'t>) {
        match callee.children().next().map(|object| self.type_of(context, object)) {
            Some(Typing::Defined(types)) => types
                .iter()
                .for_each(|it| self.add_binding(it, self.folded(context.site, callee.value()), targets)),
            Some(Typing::Foreign) => targets.is_foreign = true,
            _ => targets.is_unknown = true,
        }
    }

    fn add_binding(&self, definition: &Rc<Namespace<'t>>, name: &'t [u8], targets: &mut Targets<'t>) {
        let mut namesake = self.member(definition, name);
        // An extended type adds to a generic binding.
        for _ in 0..MAX_ANCESTORS {
            let entity = match namesake {
                Member::Declared(entity) => entity,
                Member::Foreign => return targets.is_foreign = true,
                Member::Unknown => return targets.is_unknown = true,
                Member::Parent(_) | Member::Absent => return,
            };
            let generics = entity
                .declared()
                .into_iter()
                .flat_map(|it| &it.parts)
                .filter(|it| it.node.kind() == Kind::Generic);
            let specifics =
                generics.flat_map(|it| it.node.children().filter(|it| it.kind() == Kind::Name).skip(1));
            for specific in
                specifics.map(|it| self.member(definition, self.folded(entity.scope.site, it.value())))
            {
                match specific {
                    Member::Declared(specific) => self.add_specific(&specific, targets),
                    _ => targets.is_unknown = true,
                }
            }
            self.add_specific(&entity, targets);
            namesake = self.inherited(&entity.scope, name);
        }
    }

    fn add_specific(&self, member: &Entity<'t>, targets: &mut Targets<'t>) {
        if let Some(name) = bound_name(member) {
            self.add_named(&self.context_of(&member.scope), name, Role::Subroutine, 4, targets);
        }
        targets.is_indirect |=
            member.declared().is_some_and(|it| it.find(Kind::ProcedureDeclaration).is_some());
    }

    /// A component's description. For a binding, what it calls and what it overrides.
    pub fn describe_member(&self, member: &Entity<'t>) -> Number {
        let (numbers, context) = (&self.numbers, self.context_of(&member.scope));
        let overridden = match self.inherited(&member.scope, member.name) {
            Member::Absent => None,
            Member::Declared(entity) if self.reshaped_binding(&entity).is_some() => {
                Some(self.unlike_any(&context))
            }
            Member::Declared(entity) => Some(self.identity(&entity)),
            _ => Some(numbers.text(member.name)),
        };
        let parts = member
            .declared()
            .into_iter()
            .flat_map(|it| &it.parts)
            .filter(|it| is_binding(it.node) || it.node.kind() == Kind::Attribute);
        let Some(target) = bound_name(member).filter(|&it| is_binding(it)) else {
            return numbers.list(
                "component",
                [self.describe(member, context.condition, Role::Plain)].into_iter().chain(overridden),
            );
        };
        let attribute = |node: Node<'t>| match node.child(Kind::Name) {
            Some(passed) => {
                let mut targets = Targets::default();
                self.add_specific(member, &mut targets);
                self.keyword_number(&context, &targets, self.folded(context.site, passed.value()))
            }
            None => numbers.label(node.label()),
        };
        let attributes =
            parts.filter(|it| it.node.kind() == Kind::Attribute).map(|it| (it.condition, attribute(it.node)));
        let definitions = member
            .declared()
            .into_iter()
            .flat_map(|it| &it.parts)
            .filter(|it| it.node.kind() == Kind::ProcedureDeclaration);
        // Builds may each bind the name to another procedure.
        let as_written = (definitions.clone().count() > 1)
            .then(|| numbers.list("statements", definitions.map(|it| self.spell(&context, it.node))));
        let procedure = match self.reshaped_binding(member) {
            Some(bound) => self.bound_number(bound),
            None => self.spell_word(
                &context,
                context.site.at(target),
                self.folded(context.site, target.value()),
                Role::Plain,
            ),
        };
        numbers.list(
            "binding",
            [procedure, self.alternatives(context.condition, attributes)]
                .into_iter()
                .chain(overridden)
                .chain(as_written),
        )
    }

    /// For a GENERIC statement of a type, whose names are bindings.
    pub(super) fn spell_type_member(&self, context: &Context<'t>, node: Node<'t>) -> Option<Number> {
        let definition = context
            .scope
            .as_ref()
            .filter(|it| node.kind() == Kind::Generic && it.kind() == Kind::TypeDefinition)?;
        let part = |part: Node<'t>| match part.kind() {
            Kind::Name => {
                let word = self.folded(context.site, part.value());
                // Which specific a call gets depends on their dummies.
                let name = self
                    .canonical_member(context, definition, word)
                    .filter(|_| !self.fortran.reshaped_bindings.contains(word));
                name.map_or_else(|| self.unlike_any(context), |it| self.numbers.text(it))
            }
            _ => self.spell(&context.literal(), part),
        };
        Some(
            self.numbers
                .list("generic", node.children().filter(|&it| !super::namespaces::is_access(it)).map(part)),
        )
    }
}

/// The name of the procedure or the interface of a binding or a procedure pointer.
pub(super) fn bound_name<'t>(member: &Entity<'t>) -> Option<Node<'t>> {
    let declared = member.declared().filter(|it| it.find(Kind::ProcedureDeclaration).is_some())?;
    let named = declared.find(Kind::ProcedureInterface).or(declared.find(Kind::PointerInitializer));
    named.map_or(Some(declared.name), |it| it.child(Kind::Name))
}
