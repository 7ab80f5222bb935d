//! Gives what a name denotes a number that its partner in the other version shares.
//!
//! A variable is its identity and its *description*: its type, shape, attributes and initial value. A constant, a
//! generic name and a statement function are their descriptions alone. A procedure or a type is its identity, since
//! it is compared where it is defined. An external procedure is its name.

use std::rc::Rc;

use fortdiff_semantics::names::{IntrinsicOrigin, interface_members, intrinsic_origin};
use fortdiff_tree::{Heading, Kind, Label, Node};

use super::contexts::Association;
use super::namespaces::{Declared, Namespace, Part};
use super::resolution::{Entity, Route};
use crate::refactoring::cpp::Condition;
use crate::refactoring::numbers::Number;
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};
use crate::sides::Side;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Plain,
    /// It stands before parentheses, and may as well be an array.
    Function,
    Subroutine,
    /// Some builds define it as a macro.
    Macro,
}

impl Role {
    pub fn of(name: Node) -> Self {
        let user = name.parent().filter(|it| it.id() + 1 == name.id() && name.kind() == Kind::Name);
        match user.map(|it| (it, it.kind())) {
            Some((_, Kind::Call)) => Self::Subroutine,
            Some((it, Kind::Apply))
                if !it.children().any(|it| matches!(it.kind(), Kind::Range | Kind::Colon)) =>
            {
                Self::Function
            }
            _ => Self::Plain,
        }
    }
}

fn is_type(part: Node) -> bool {
    matches!(part.kind(), Kind::IntrinsicType | Kind::SizedType | Kind::DerivedType | Kind::MacroType)
        || part.kind().is_inline_frame()
}

impl Entity<'_> {
    /// Whether it is an external or an intrinsic procedure, which its name alone picks.
    pub fn is_global(&self, role: Role) -> bool {
        let is_procedure = |it: &Declared| {
            it.has(b"external") || it.has(b"intrinsic") || it.find(Kind::ProcedureDeclaration).is_some()
        };
        let is_only_typed = |it: &Declared| {
            !it.is_array() && it.parts.iter().all(|it| is_type(it.node) || it.node.kind() == Kind::Length)
        };
        self.declared().map_or(role != Role::Plain, |it| {
            !it.is_dummy
                && !it.is_result
                && !it.has(b"pointer")
                && (is_procedure(it) && !it.is_defined() || role != Role::Plain && is_only_typed(it))
        })
    }

    fn is_intrinsic(&self, role: Role) -> bool {
        let declared = self.declared();
        let is_external =
            declared.is_some_and(|it| it.has(b"external") || it.find(Kind::ProcedureDeclaration).is_some());
        self.is_global(role)
            && !is_external
            && (intrinsic_origin(self.name).is_some() || declared.is_some_and(|it| it.has(b"intrinsic")))
    }
}

/// In their order in the block: each one's mention, its name, and the builds that have it.
pub type CommonMembers<'t> = std::rc::Rc<[(Node<'t>, &'t [u8], Condition)]>;

impl<'t> Versions<'_, 't> {
    /// One number for some things, each of which some of the builds in `context` have.
    pub fn alternatives(
        &self,
        context: Condition,
        all: impl IntoIterator<Item = (Condition, Number)>,
    ) -> Number {
        let mut all: Vec<(Number, Condition)> =
            all.into_iter().map(|(condition, number)| (number, condition)).collect();
        all.sort_unstable();
        let merged = all.chunk_by(|left, right| left.0 == right.0).filter_map(|same| {
            let condition = self.builds.within(self.builds.any(same.iter().map(|it| it.1)), context);
            (condition != Condition::NEVER).then(|| [self.numbers.condition(condition), same[0].0])
        });
        self.numbers.list("alternatives", merged.flatten())
    }

    pub fn meaning(&self, context: &Context<'t>, name: &'t [u8], role: Role) -> Number {
        // No Fortran name starts as `__LINE__` does.
        let Some(scope) = context.scope.as_ref().filter(|_| !name.starts_with(b"_")) else {
            return self.numbers.text(name);
        };
        if let Some(number) = context.associations.iter().rfind(|it| it.name == name).and_then(|it| it.number)
        {
            return number;
        }
        let key = (scope.site.key(), name, context.condition, role);
        // A declaration may ask about its own name, as in `x = huge(x)`.
        self.fortran.meanings.get_cyclic(
            key,
            || self.numbers.list("itself", []),
            || {
                self.meaning_of_routes(
                    self.resolve(scope, name, context.condition),
                    name,
                    context.condition,
                    role,
                )
            },
        )
    }

    pub fn meaning_of_routes(
        &self,
        mut routes: Vec<(Condition, Route<'t>)>,
        name: &[u8],
        context: Condition,
        role: Role,
    ) -> Number {
        let is_basic = intrinsic_origin(name) == Some(IntrinsicOrigin::Fortran95)
            && routes.iter().filter_map(|it| it.1.entity()).any(|it| it.is_intrinsic(role));
        let is_included = routes.iter().any(|it| matches!(it.1, Route::Included(_)));
        // Without an operator that it needs, the new version does not compile.
        if is_basic || is_included || role == Role::Macro || name.starts_with(b"operator(") {
            routes.retain(|it| !matches!(it.1, Route::Perhaps(_)));
        }
        let role = if role == Role::Macro { Role::Plain } else { role };
        // Nor does it unless a module has each name that IMPLICIT NONE leaves without a type.
        if routes.iter().any(|it| matches!(it.1, Route::Perhaps(_))) {
            routes.retain(|(condition, route)| {
                !route.entity().is_some_and(|it| role == Role::Plain && self.ends_undeclared(it, *condition))
            });
        }
        let number = |(condition, route): (Condition, Route<'t>)| {
            let number = match route {
                Route::Entity(entity) => self.denotation(&entity, self.builds.and(condition, context), role),
                Route::Foreign(it) => self.numbers.list("foreign", [it.number]),
                Route::Absent(it) => self.numbers.list("absent", [it.number]),
                Route::Perhaps(it) | Route::Included(it) => it.number,
            };
            (condition, number)
        };
        self.alternatives(context, routes.into_iter().map(number))
    }

    /// For a word that may as well be a callee, a component or a keyword.
    pub fn loose_meaning(&self, context: &Context<'t>, site: Site<'t>, word: &'t [u8]) -> Number {
        let component = word.strip_prefix(b"%");
        let is_suspect =
            context.scope.is_some() && self.fortran.suspect_selectors.contains(component.unwrap_or(word));
        let role = match self.macro_use(site, word) {
            _ if component.is_some() => Role::Plain,
            Some(_) => Role::Macro,
            None if intrinsic_origin(word).is_some() => Role::Function,
            // It may be a keyword, or text that no build compiles.
            None if context.scope.iter().flat_map(|it| self.resolve(it, word, context.condition)).any(
                |(condition, route)| route.entity().is_some_and(|it| self.is_undeclared(it, condition)),
            ) =>
            {
                Role::Macro
            }
            None => Role::Plain,
        };
        let meaning = component.is_none().then(|| self.meaning(context, word, role));
        let doubt = is_suspect.then(|| self.unlike_any(context));
        self.numbers.list("loose", [self.numbers.text(word)].into_iter().chain(meaning).chain(doubt))
    }

    /// A number that nothing in the other version has.
    pub fn unlike_any(&self, context: &Context) -> Number {
        self.numbers.list("unknown", [self.numbers.count(context.site.side as usize)])
    }

    pub fn denotation(&self, entity: &Entity<'t>, condition: Condition, role: Role) -> Number {
        let builds = &self.builds;
        // A description leaves these out, yet a build that lacks one may mean an intrinsic or a variable.
        let in_some_builds = |attribute: &'static [u8]| {
            let parts = entity.declared()?.parts.iter();
            let said = builds.any(parts.filter(|it| it.is(attribute)).map(|it| it.condition));
            let is_partial = said != Condition::NEVER && builds.without(condition, said) != Condition::NEVER;
            is_partial.then(|| {
                [self.numbers.text(attribute), self.numbers.condition(builds.within(said, condition))]
            })
        };
        let number = self.denotation_by_all_parts(entity, condition, role);
        let partial =
            Vec::from_iter([&b"external"[..], b"intrinsic"].into_iter().filter_map(in_some_builds).flatten());
        if partial.is_empty() {
            number
        } else {
            self.numbers.list("in some builds", partial.into_iter().chain([number]))
        }
    }

    fn denotation_by_all_parts(&self, entity: &Entity<'t>, condition: Condition, role: Role) -> Number {
        let (numbers, name) = (&self.numbers, self.numbers.text(entity.name));
        if entity.is_intrinsic(role) {
            return numbers.list("intrinsic", [name]);
        }
        if entity.is_global(role) {
            let description = self.describe(entity, condition, role);
            return numbers.list("external", [self.external(entity, role), description]);
        }
        let Some(declared) = entity.declared() else {
            let own =
                if self.is_undeclared(entity, condition) { name } else { self.variable(entity, condition) };
            // It may be an external procedure that is passed on.
            let is_external =
                self.fortran.pairing.externals(entity.scope.site.side, entity.name).next().is_some();
            return if is_external {
                numbers.list("either", [own, self.external(entity, role)])
            } else {
                own
            };
        };
        match declared.is_constant() || declared.is_defined() && !declared.is_dummy {
            true => self.describe(entity, condition, role),
            false => self.variable(entity, condition),
        }
    }

    /// Whether nothing declares it, under IMPLICIT NONE.
    pub fn is_undeclared(&self, entity: &Entity<'t>, condition: Condition) -> bool {
        let types = || self.implicit_types(&entity.scope, entity.name, condition);
        entity.declared().is_none() && types().iter().all(|it| it.1 == self.numbers.list("no type", []))
    }

    /// Whether nothing declares it, and the new version of its scope has IMPLICIT NONE.
    fn ends_undeclared(&self, entity: &Entity<'t>, condition: Condition) -> bool {
        let site = entity.scope.site;
        let new = if site.side == Side::New { Some(site) } else { self.partner(site) };
        entity.declared().is_none()
            && new.is_some_and(|it| {
                self.is_undeclared(&Entity { scope: self.namespace(it), ..*entity }, condition)
            })
    }

    fn variable(&self, entity: &Entity<'t>, condition: Condition) -> Number {
        // Whatever the declaration of a variable in an unchanged file depends on is checked there.
        let description =
            (!self.is_unchanged(entity.scope.site)).then(|| self.describe(entity, condition, Role::Plain));
        self.numbers.list("variable", [self.identity(entity)].into_iter().chain(description))
    }

    fn external(&self, entity: &Entity<'t>, role: Role) -> Number {
        let definitions = self.fortran.pairing.externals(entity.scope.site.side, entity.name);
        let numbers: Vec<Number> = definitions.map(|it| self.procedure_number(it, role)).collect();
        if numbers.is_empty() {
            self.numbers.text(entity.name)
        } else {
            self.numbers.set("definitions", numbers)
        }
    }

    /// All that the declarations of a name say, but for INTENT and accessibility.
    pub fn describe(&self, entity: &Entity<'t>, condition: Condition, role: Role) -> Number {
        let mut all = self.descriptions(entity, condition, role);
        let groups =
            entity.declared().into_iter().flat_map(|it| &it.parts).filter(|it| it.node.kind() == Kind::Group);
        all.extend(groups.map(|group| {
            (
                group.condition,
                self.common_member(entity, group.node, self.builds.and(group.condition, condition)),
            )
        }));
        self.alternatives(condition, all)
    }

    /// The same without COMMON.
    fn descriptions(
        &self,
        entity: &Entity<'t>,
        condition: Condition,
        role: Role,
    ) -> Vec<(Condition, Number)> {
        let (builds, scope, declared) = (&self.builds, &entity.scope, entity.declared());
        let parts = declared.map_or(&[][..], |it| &it.parts);
        let mut all = Vec::new();
        for part in parts.iter().filter(|it| builds.and(it.condition, condition) != Condition::NEVER) {
            let context =
                Context { condition: builds.and(part.condition, condition), ..self.context_of(scope) };
            self.describe_part(&context, entity, *part, role, &mut all);
        }
        let is_data = !entity.is_global(role)
            && !declared.is_some_and(|it| {
                it.is_defined() || it.find(Kind::ProcedureDeclaration).is_some() || it.has(b"external")
            });
        let is_function = role == Role::Function && entity.is_global(role)
            || declared.is_some_and(|it| it.find(Kind::Assignment).is_some());
        if is_data || is_function {
            let typed = builds.any(
                parts
                    .iter()
                    .filter(|it| is_type(it.node) || it.node.kind() == Kind::ProcedureInterface)
                    .map(|it| it.condition),
            );
            all.extend(self.implicit_types(scope, entity.name, builds.without(condition, typed)));
        }
        let is_argument = declared.is_some_and(|it| it.is_dummy || it.is_result);
        all.extend(is_argument.then(|| (Condition::ALWAYS, self.numbers.list("argument", []))));
        let is_static = scope.is_module()
            || matches!(
                scope.kind(),
                Kind::Program | Kind::MainProgram | Kind::BlockData | Kind::TypeDefinition
            );
        if is_data && !is_static && !is_argument && !declared.is_some_and(Declared::is_constant) {
            let saves = |it: &&Part| {
                it.node.value() == b"save"
                    || matches!(it.node.kind(), Kind::Initializer | Kind::PointerInitializer)
            };
            let saved =
                builds.any(parts.iter().filter(saves).map(|it| it.condition).chain([scope.saves_all]));
            all.push((saved, self.numbers.list("saved", [])));
        }
        all
    }

    fn describe_part(
        &self,
        context: &Context<'t>,
        entity: &Entity<'t>,
        part: Part<'t>,
        role: Role,
        out: &mut Vec<(Condition, Number)>,
    ) {
        let (numbers, node) = (&self.numbers, part.node);
        let site = context.site.at(node);
        let number = match node.kind() {
            Kind::Intent | Kind::Group | Kind::ProcedureDeclaration => return,
            Kind::Attribute if matches!(node.value(), b"save" | b"protected" | b"intrinsic") => return,
            Kind::Attribute
                if node.value() == b"external" && !entity.declared().is_some_and(|it| it.has(b"pointer")) =>
            {
                return;
            }
            Kind::Parameter => numbers.label(Label { kind: Kind::Attribute, value: b"parameter" }),
            Kind::Bind => numbers.list("bound", [self.spell(context, node), numbers.text(entity.name)]),
            Kind::Attribute if node.value() == b"bind" => {
                numbers.list("bound", [self.spell(context, node), numbers.text(entity.name)])
            }
            Kind::TypeDefinition => numbers.list("type", [self.scope_number(site)]),
            Kind::Interface => return out.extend(self.specifics(context, node)),
            Kind::Assignment => self.statement_function(context, node),
            kind if kind.is_unit() && site.unit.is_interface_body() => {
                self.interface_body(entity, &self.namespace(site))
            }
            kind if kind.is_unit() => self.procedure_number(site, role),
            // The sequence has the whole statement.
            kind if kind.is_statement() => {
                numbers.list("statement", [numbers.label(node.label()), numbers.text(entity.name)])
            }
            _ => self.spell(context, node),
        };
        out.push((part.condition, number));
    }

    fn specifics(&self, context: &Context<'t>, block: Node<'t>) -> Vec<(Condition, Number)> {
        let names = interface_members(block).flat_map(|member| {
            let count = if member.kind().is_unit() { 1 } else { usize::MAX };
            member.list_items().filter(|it| it.kind() == Kind::Name).take(count)
        });
        let specific = |name: Node<'t>| {
            let condition = self.builds.and(self.condition(context.site.at(name)), context.condition);
            let own = self.spell_word(
                &Context { condition, ..context.clone() },
                context.site.at(name),
                self.folded(context.site, name.value()),
                Role::Plain,
            );
            (condition, self.numbers.list("specific", [own]))
        };
        names.map(specific).collect()
    }

    fn statement_function(&self, context: &Context<'t>, definition: Node<'t>) -> Number {
        let (numbers, mut parts) = (&self.numbers, definition.children());
        let dummies: Vec<Node> =
            parts.next().into_iter().flat_map(|heading| heading.children().skip(1)).collect();
        let bound = dummies.iter().enumerate().map(|(position, &dummy)| {
            let name = self.folded(context.site, dummy.value());
            let types =
                context.scope.iter().flat_map(|scope| self.resolve(scope, name, context.condition)).map(
                    |(condition, route)| {
                        let number = route.entity().map(|it| self.describe(it, condition, Role::Plain));
                        (
                            condition,
                            number
                                .or(route.unseen().map(|it| it.number))
                                .unwrap_or_else(|| self.unlike_any(context)),
                        )
                    },
                );
            let number =
                numbers.list("dummy", [numbers.count(position), self.alternatives(context.condition, types)]);
            Association { name, number: Some(number), source: dummy }
        });
        let inner = Context { associations: Rc::new(bound.collect()), ..context.clone() };
        let heading = inner.associations.iter().filter_map(|it| it.number);
        numbers.list("statement function", heading.chain(parts.map(|value| self.spell(&inner, value))))
    }

    /// Callers are compiled against all of it.
    fn interface_body(&self, entity: &Entity<'t>, body: &Rc<Namespace<'t>>) -> Number {
        let (numbers, context, unit) = (&self.numbers, self.context_of(body), body.site.node());
        let dummies = Heading::of(unit).dummies().map(|it| numbers.label(it.label()));
        let arguments =
            body.names.iter().filter(|it| it.1.is_dummy || it.1.is_result).map(|(&name, declared)| {
                let intents = declared.parts.iter().filter(|it| it.node.kind() == Kind::Intent);
                let intents = self.alternatives(
                    context.condition,
                    intents.map(|it| (it.condition, numbers.label(it.node.label()))),
                );
                numbers.list(
                    "argument",
                    [
                        self.describe(&Entity { scope: body.clone(), name }, context.condition, Role::Plain),
                        intents,
                    ],
                )
            });
        let prefixes = unit
            .head()
            .filter(|it| !matches!(it.kind(), Kind::Name | Kind::Dummies | Kind::Result | Kind::ResultType));
        let is_named = !entity.declared().is_some_and(|it| it.is_dummy)
            && !unit.ancestors().any(|it| it.kind() == Kind::AbstractInterface);
        let parts = [
            numbers.label(unit.label()),
            numbers.list("dummies", dummies),
            numbers.list("arguments", arguments),
            numbers.set("prefixes", prefixes.map(|it| self.spell(&context, it))),
            self.spell_list(&context, body.sequence.iter().chain(&body.includes).copied()),
        ];
        numbers
            .list("interface", parts.into_iter().chain(is_named.then(|| self.external(entity, Role::Plain))))
    }

    /// Its place in the block, and the types and shapes of all the block's members.
    fn common_member(&self, entity: &Entity<'t>, group: Node<'t>, condition: Condition) -> Number {
        let (numbers, scope) = (&self.numbers, &entity.scope);
        let block = |group: Node<'t>| group.child(Kind::GroupName).map_or(&b""[..], Node::value);
        let key = (scope.site.key(), block(group), condition);
        let members = self.fortran.common_members.get(key, || {
            let mut members: Vec<(Node, &[u8], Condition)> = Vec::new();
            for (&name, declared) in &scope.names {
                let is_in_block = |node: Node<'t>| node.kind() == Kind::Group && block(node) == block(group);
                for part in declared.parts.iter().filter(|it| is_in_block(it.node)) {
                    let mention = part
                        .node
                        .list_items()
                        .find(|it| it.kind() == Kind::Entity && it.value().eq_ignore_ascii_case(name));
                    members.extend(mention.map(|it| (it, name, self.builds.and(part.condition, condition))));
                }
            }
            members.retain(|it| it.2 != Condition::NEVER);
            members.sort_by_key(|it| it.0.id());
            members.into()
        });
        let layout = self.fortran.common_blocks.get_cyclic(
            key,
            || numbers.list("itself", []),
            || {
                let member = |&(_, name, own): &(Node, &'t [u8], Condition)| {
                    self.alternatives(
                        condition,
                        self.descriptions(&Entity { scope: scope.clone(), name }, own, Role::Plain)
                            .into_iter()
                            .map(|it| (self.builds.and(it.0, own), it.1)),
                    )
                };
                numbers.list("layout", members.iter().map(member))
            },
        );
        let positions =
            members.iter().enumerate().filter(|it| it.1.1 == entity.name).map(|it| numbers.count(it.0));
        numbers.list("common", [numbers.text(block(group)), layout].into_iter().chain(positions))
    }

    /// The type that the first letter of a name gives, in each build.
    pub fn implicit_types(
        &self,
        scope: &Rc<Namespace<'t>>,
        name: &'t [u8],
        condition: Condition,
    ) -> Vec<(Condition, Number)> {
        let (builds, numbers, mut open, mut types) = (&self.builds, &self.numbers, condition, Vec::new());
        if condition == Condition::NEVER {
            return types;
        }
        let letter = name.first().copied().unwrap_or_default();
        let covers = |it: Node| {
            it.kind() == Kind::Letters
                && it.value().first() <= Some(&letter)
                && Some(&letter) <= it.value().last()
        };
        for level in self.hosts(scope) {
            for &Part { node, condition } in &level.implicit {
                let own = builds.and(condition, open);
                let ty = match node.list_items().find(|rule| rule.list_items().any(covers)) {
                    _ if own == Condition::NEVER => continue,
                    Some(rule) => rule
                        .children()
                        .next()
                        .map(|ty| self.spell(&Context { condition: own, ..self.context_of(&level) }, ty)),
                    None if node.kind() == Kind::ImplicitNone
                        && (node.is_leaf() || node.children().any(|it| it.value() == b"type")) =>
                    {
                        Some(numbers.list("no type", []))
                    }
                    None => continue,
                };
                types.extend(ty.map(|ty| (own, ty)));
                open = builds.without(open, own);
            }
            let headers = level
                .includes
                .iter()
                .map(|&it| level.site.at(it))
                .filter(|&it| self.header(it).has_implicit || self.is_open(it));
            types.extend(headers.map(|it| {
                (
                    builds.and(self.condition(it), open),
                    numbers.list("typed by", [self.inclusion(it).number, numbers.count(letter.into())]),
                )
            }));
            if level.site.unit.is_interface_body() || level.kind() == Kind::Submodule {
                break;
            }
        }
        let value: &[u8] = if (b'i'..=b'n').contains(&letter) { b"integer" } else { b"real" };
        types.push((open, numbers.label(Label { kind: Kind::IntrinsicType, value })));
        types.retain(|it| it.0 != Condition::NEVER);
        types
    }
}
