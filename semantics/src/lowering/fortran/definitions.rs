//! For the proof of a refactoring, writes out statement functions and the constants that are literals.

use fortdiff_tree::{Kind, Node};

use super::Lowering;
use crate::ir::{Attributes, Expr, Form, Operator, SideEffects, Type};
use crate::names::Resolution;

/// Statement functions that call each other may grow beyond any bound. In nodes, and in references.
const MAX_SIZE: usize = 4_000;
const MAX_EXPANSIONS: usize = 4_000;

/// The statement functions that are written out.
#[derive(Default)]
pub(super) struct StatementFunctions<'t> {
    definitions: Vec<Node<'t>>,
    /// Those that are being written out, which must not call themselves.
    active: Vec<Node<'t>>,
    /// The actual arguments of the innermost of those, by the names of its dummies.
    arguments: Vec<(&'t [u8], Expr<'t>)>,
    expansions: usize,
}

impl<'t> StatementFunctions<'t> {
    pub fn new(definitions: impl Iterator<Item = Node<'t>>) -> Self {
        Self { definitions: definitions.collect(), ..Self::default() }
    }
}

impl<'t> Lowering<'_, 't> {
    /// What a name stands for, if it is a dummy of a statement function or a real constant.
    pub(super) fn value_of_name(&mut self, name: Node<'t>) -> Option<Expr<'t>> {
        self.knowledge?;
        if let Some(&(_, actual)) = self.functions.arguments.iter().find(|it| it.0 == name.value()) {
            return Some(actual);
        }
        let is_bound = self.bindings.iter().any(|it| it.0 == name.value());
        let Resolution::Found(found) = self.resolve(name.value()) else { return None };
        let value = self.program.value_in_all_builds(found.symbol)?;
        let is_doubtful = found.symbol.shape.is_some()
            || found.symbol.attributes.contains(Attributes::AMBIGUOUS)
            || self.program.depends_on_build(self.scope, name.value());
        let ty = Some(self.program.type_of(found)).filter(|it| it.is_real() && it.is_definite())?;
        let is_negative = (value.kind(), value.value()) == (Kind::Unary, b"-");
        let literal = if is_negative { value.children().next()? } else { value };
        let is_exact = literal.kind() == Kind::Real
            && Type::Real(self.program.literal_kind(found.scope, literal.value())) == ty;
        if is_bound || is_doubtful || !is_exact {
            return None;
        }
        let literal = Expr::leaf(name, ty, Form::Syntax(literal.label()));
        Some(if is_negative { self.arena.operation(name, ty, Operator::Negate, &[literal]) } else { literal })
    }

    /// The value of a reference to a statement function; `None` for any other.
    pub(super) fn statement_function(&mut self, reference: Node<'t>) -> Option<Expr<'t>> {
        self.functions.definitions.first()?;
        let name = reference.children().next()?.value();
        let is_named = |it: &&Node| it.subtree().nth(2).is_some_and(|own| own.value() == name);
        let definitions: Vec<Node> = self.functions.definitions.iter().filter(is_named).copied().collect();
        let is_hidden = self.bindings.iter().any(|it| it.0 == name)
            || self.scope.unit != self.own_scope.unit && self.scope.get(name).is_some();
        let value = match definitions[..] {
            _ if is_hidden => return None,
            [] => return None,
            [only] if !only.parent()?.kind().is_cpp_frame() => self.expand(only, reference),
            _ => None,
        };
        Some(value.unwrap_or_else(|| self.arena.verbatim(reference).with_side_effects(SideEffects::all())))
    }

    fn expand(&mut self, definition: Node<'t>, reference: Node<'t>) -> Option<Expr<'t>> {
        self.functions.expansions += 1;
        let is_recursive = self.functions.active.iter().any(|it| it.id() == definition.id());
        let (heading, value) = (definition.children().next()?, definition.children().nth(1)?);
        if is_recursive
            || self.functions.expansions > MAX_EXPANSIONS
            || heading.children().count() != reference.children().count()
        {
            return None;
        }
        let expected = self.expected_integer.take();
        let actuals = self.expressions(reference.children().skip(1));
        let mut arguments = Vec::new();
        for (dummy, actual) in heading.children().skip(1).zip(actuals) {
            let fits = actual.is_pure()
                && actual.rank == Some(0)
                && self.declared_type(dummy.value()) == Some(actual.ty);
            arguments.extend(fits.then(|| {
                (dummy.value(), self.arena.operation(actual.node, actual.ty, Operator::Group, &[actual]))
            }));
        }
        let are_plain = arguments.len() + 1 == heading.children().count();
        let outer = (
            std::mem::replace(&mut self.functions.arguments, arguments),
            std::mem::take(&mut self.bindings),
            std::mem::replace(&mut self.scope, self.own_scope),
        );
        self.functions.active.push(definition);
        let value = self.expression(value);
        self.functions.active.pop();
        (self.functions.arguments, self.bindings, self.scope) = outer;
        self.expected_integer = expected;
        let ty = self.declared_type(heading.children().next()?.value())?;
        let converted = if ty == value.ty {
            value
        } else {
            self.arena.operation(value.node, ty, Operator::Convert, &[value])
        };
        (are_plain && value.ty.is_definite() && !value.is_larger_than(MAX_SIZE))
            .then(|| self.arena.operation(reference, ty, Operator::Group, &[converted]))
    }

    fn declared_type(&self, name: &[u8]) -> Option<Type> {
        let ty = match self.own_scope.declared(name) {
            Some(found) => self.program.type_of(found),
            None => self.program.implicit_type(self.own_scope, name)?,
        };
        ty.is_definite().then_some(ty)
    }
}
