//! Numbers a call by which dummy gets which argument, and not by their order or their keywords.

use fortdiff_semantics::ir::dummy_positions;
use fortdiff_semantics::names::{actual_arguments, interface_members};
use fortdiff_tree::{Heading, Kind, Node};

use super::meanings::Role;
use super::resolution::{Entity, Route};
use crate::refactoring::numbers::Number;
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};
use crate::sides::Side;

/// Generic names and procedure declarations may lead to each other, in code that does not compile.
const MAX_STEPS: usize = 8;

/// What a reference may call.
#[derive(Default)]
pub struct Targets<'t> {
    /// Procedures, interface bodies and, for a constructor, types.
    pub scopes: Vec<Site<'t>>,
    /// It may be a procedure of a module that is not among the files, or an intrinsic or external one.
    pub is_foreign: bool,
    /// It may be anything.
    pub is_unknown: bool,
    /// It goes through a generic name, a binding or a pointer.
    pub is_indirect: bool,
}

pub enum Arrangement {
    AsWritten,
    /// The arguments that matter, by the place of their dummy and then their own.
    ByDummy(Vec<(usize, usize)>),
    /// The arguments do not fit the dummies, or one that is dropped may do something.
    Unsound,
}

pub fn without_keyword(argument: Node<'_>) -> Node<'_> {
    argument.children().next().filter(|_| argument.kind() == Kind::KeywordArgument).unwrap_or(argument)
}

impl<'t> Versions<'_, 't> {
    pub fn targets(&self, context: &Context<'t>, callee: Node<'t>) -> Targets<'t> {
        let mut targets = Targets::default();
        match callee.kind() {
            Kind::Name => self.add_named(context, callee, Role::of(callee), MAX_STEPS, &mut targets),
            Kind::Member => self.add_bound(context, callee, &mut targets),
            _ => targets.is_unknown = true,
        }
        targets
    }

    pub(super) fn add_named(
        &self,
        context: &Context<'t>,
        name: Node<'t>,
        role: Role,
        steps: usize,
        targets: &mut Targets<'t>,
    ) {
        let word = self.folded(context.site, name.value());
        let Some(scope) = context.scope.as_ref().filter(|_| steps > 0) else {
            return targets.is_unknown = true;
        };
        if context.associations.iter().any(|it| it.name == word) {
            return;
        }
        targets.is_unknown |= self.macro_use(context.site.at(name), word).is_some();
        for (_, route) in self.resolve(scope, word, context.condition) {
            match route {
                Route::Entity(entity) => self.add_entity(&entity, role, steps - 1, targets),
                Route::Included(_) => targets.is_unknown = true,
                _ => targets.is_foreign = true,
            }
        }
    }

    pub(super) fn add_entity(
        &self,
        entity: &Entity<'t>,
        role: Role,
        steps: usize,
        targets: &mut Targets<'t>,
    ) {
        let (site, context) = (entity.scope.site, self.context_of(&entity.scope));
        if entity.is_global(role) {
            let known = targets.scopes.len();
            targets.scopes.extend(self.fortran.pairing.externals(site.side, entity.name));
            targets.is_foreign |= targets.scopes.len() == known;
        }
        targets.is_indirect |= entity.declared().is_some_and(|it| it.is_dummy);
        for part in entity.declared().into_iter().flat_map(|it| &it.parts).map(|it| it.node) {
            let names: Vec<Node> = match part.kind() {
                Kind::Interface => interface_members(part)
                    .flat_map(|it| it.head().filter(|it| it.kind() == Kind::Name))
                    .collect(),
                Kind::ProcedureInterface => part.child(Kind::Name).into_iter().collect(),
                kind => {
                    targets
                        .scopes
                        .extend((kind.is_unit() || kind == Kind::TypeDefinition).then(|| site.at(part)));
                    targets.is_unknown |= matches!(kind, Kind::Entry | Kind::Generic);
                    continue;
                }
            };
            targets.is_indirect = true;
            for name in names.into_iter().filter(|it| !it.value().eq_ignore_ascii_case(entity.name)) {
                self.add_named(&context, name, Role::Subroutine, steps, targets);
            }
        }
    }

    /// The one procedure that a reference calls by its own name.
    pub fn direct_callee(&self, context: &Context<'t>, call: Node<'t>) -> Option<Site<'t>> {
        match self.targets(context, call.children().next()?) {
            Targets { scopes, is_foreign: false, is_unknown: false, is_indirect: false }
                if scopes.len() == 1 =>
            {
                Some(scopes[0]).filter(|it| matches!(it.node().kind(), Kind::Subroutine | Kind::Function))
            }
            _ => None,
        }
    }

    /// The place of a dummy among those that both versions have.
    pub(super) fn kept_position(&self, procedure: Site<'t>, position: usize) -> Option<usize> {
        self.fortran.pairing.positions.get(&procedure.key()).map_or(Some(position), |it| it[position])
    }

    pub fn arrangement(&self, context: &Context<'t>, call: Node<'t>) -> Arrangement {
        let (actuals, callee) = (actual_arguments(call), call.children().next());
        if let Some(bound) = callee.and_then(|it| self.reshaped_callee(context, it)) {
            let arranged = self.arranged(context, bound.procedure, bound.passed, &actuals);
            return arranged.map_or(Arrangement::Unsound, Arrangement::ByDummy);
        }
        let has_keyword = actuals.iter().any(|it| it.kind() == Kind::KeywordArgument);
        let Some(callee) = callee.filter(|it| {
            it.kind() == Kind::Name && (has_keyword || !self.fortran.pairing.positions.is_empty())
        }) else {
            return Arrangement::AsWritten;
        };
        let is_reshaped = self.targets(context, callee).scopes.iter().any(|&it| self.is_reshaped(it));
        let direct = self.direct_callee(context, call).filter(|_| has_keyword || is_reshaped);
        match direct.and_then(|it| self.arranged(context, it, None, &actuals)) {
            Some(arranged) => Arrangement::ByDummy(arranged),
            None if is_reshaped => Arrangement::Unsound,
            None => Arrangement::AsWritten,
        }
    }

    /// `passed` is the place of the dummy that gets the object of a binding.
    fn arranged(
        &self,
        context: &Context<'t>,
        callee: Site<'t>,
        passed: Option<usize>,
        actuals: &[Node<'t>],
    ) -> Option<Vec<(usize, usize)>> {
        let (dummies, scope) = (self.dummies(callee), self.namespace(callee));
        let mut arranged = Vec::new();
        let mut is_given: Vec<bool> = (0..dummies.len()).map(|it| Some(it) == passed).collect();
        let positions =
            dummy_positions(actuals, |name| dummies.iter().position(|it| it.eq_ignore_ascii_case(name)));
        for (at, (&actual, position)) in actuals.iter().zip(positions).enumerate() {
            let position = match actual.kind() {
                Kind::KeywordArgument => position?,
                Kind::Chevrons | Kind::AlternateReturn => return None,
                _ => position? + usize::from(passed.is_some_and(|it| it <= at)),
            };
            let is_macro = |it: Node<'t>| {
                self.word(context.site.at(it))
                    .is_some_and(|word| self.macro_use(context.site.at(it), word).is_some())
            };
            if std::mem::replace(is_given.get_mut(position)?, true)
                || self.is_reshaped(callee) && actual.subtree().any(is_macro)
            {
                return None;
            }
            match self.kept_position(callee, position) {
                Some(kept) => arranged.push((kept, at)),
                None if self.is_inert(context, without_keyword(actual)) => {}
                None => return None,
            }
        }
        let is_optional = |name: &[u8]| scope.names.get(name).is_some_and(|it| it.has(b"optional"));
        let is_complete = Heading::of(callee.node()).is_complete()
            && dummies.iter().zip(is_given).all(|(name, is_given)| is_given || is_optional(name));
        // Compilers evaluate the arguments in the order of the dummies.
        let mut with_calls = arranged.iter().filter(|it| !self.calls_nothing(context, actuals[it.1]));
        let is_order_free =
            !self.is_reshaped(callee) || with_calls.clone().is_sorted() || with_calls.nth(1).is_none();
        arranged.sort_unstable();
        (is_complete && is_order_free).then_some(arranged)
    }

    /// Whether it does not matter if an expression is evaluated. The new version must not gain a way to trap.
    fn is_inert(&self, context: &Context<'t>, expression: Node<'t>) -> bool {
        let is_declared = |name: Node<'t>| {
            let routes = context
                .scope
                .iter()
                .flat_map(|it| self.resolve(it, self.folded(context.site, name.value()), context.condition));
            routes
                .filter_map(|it| it.1.entity().cloned())
                .all(|it| !self.is_undeclared(&it, context.condition))
        };
        match context.site.side {
            Side::Old => self.calls_nothing(context, expression),
            Side::New => expression.is_leaf() && (expression.kind() != Kind::Name || is_declared(expression)),
        }
    }

    fn calls_nothing(&self, context: &Context<'t>, expression: Node<'t>) -> bool {
        expression.subtree().all(|part| match part.kind() {
            Kind::Apply => part.children().next().is_some_and(|base| {
                let targets = self.targets(context, base);
                Role::of(base) == Role::Plain && base.kind() == Kind::Name
                    || targets.scopes.is_empty()
                        && !(targets.is_foreign || targets.is_unknown || targets.is_indirect)
            }),
            Kind::Unary => part.children().all(|it| matches!(it.kind(), Kind::Integer | Kind::Real)),
            // Outside a subscript, an operator may be one of the user's.
            Kind::Binary => part
                .ancestors()
                .take_while(|it| expression.contains(it.id()))
                .any(|it| it.kind() == Kind::Apply),
            kind => matches!(
                kind,
                Kind::Name
                    | Kind::Member
                    | Kind::Integer
                    | Kind::Real
                    | Kind::Logical
                    | Kind::String
                    | Kind::Range
                    | Kind::Colon
                    | Kind::Omitted
                    | Kind::KeywordArgument
            ),
        })
    }

    pub(super) fn spell_call(&self, context: &Context<'t>, call: Node<'t>) -> Option<Number> {
        let (numbers, actuals) = (&self.numbers, actual_arguments(call));
        let callee = self.spell(context, call.children().next()?);
        let arguments = match self.arrangement(context, call) {
            Arrangement::AsWritten => {
                numbers.list("arguments", actuals.iter().map(|&it| self.spell(context, it)))
            }
            Arrangement::Unsound => self.unlike_any(context),
            Arrangement::ByDummy(arranged) => {
                let argument = |(place, (position, at)): (usize, (usize, usize))| {
                    let value = self.spell(context, without_keyword(actuals[at]));
                    if place == position {
                        value
                    } else {
                        numbers.list("keyword", [numbers.count(position), value])
                    }
                };
                numbers.list("arguments", arranged.into_iter().enumerate().map(argument))
            }
        };
        Some(numbers.list("call", [callee, arguments]))
    }

    /// The dummies, or the components of a constructor, that a keyword may name.
    pub(super) fn keyword_number(
        &self,
        context: &Context<'t>,
        targets: &Targets<'t>,
        keyword: &'t [u8],
    ) -> Number {
        let numbers = &self.numbers;
        let named = |&target: &Site<'t>| match target.node().kind() {
            Kind::TypeDefinition => {
                self.canonical_member(context, &self.namespace(target), keyword).map(|it| numbers.text(it))
            }
            _ => {
                let position = self.dummies(target).iter().position(|it| *it == keyword)?;
                let kept = self
                    .kept_position(target, position)
                    .map_or_else(|| self.unlike_any(context), |it| numbers.count(it));
                Some(numbers.list("dummy", [self.scope_number(target), kept]))
            }
        };
        let mut all: Vec<Number> = targets.scopes.iter().filter_map(named).collect();
        if targets.is_foreign || all.is_empty() {
            all.push(numbers.text(keyword));
        }
        if targets.is_unknown { self.unlike_any(context) } else { numbers.set("keyword", all) }
    }
}
