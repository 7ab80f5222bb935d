//! Whether the operators, assignments and input and output of a scope still call the same procedures.

use std::rc::Rc;

use fortdiff_semantics::ir::{Action, Expr, Form, Procedure, Type};
use fortdiff_tree::Kind;

use super::meanings::Role;
use super::members::Typing;
use super::namespaces::Namespace;
use super::resolution::Route;
use crate::refactoring::obstacles::{Checked, code};
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};
use crate::sides::{Both, Side};

/// The generic specifications that apply without being named.
const IMPLIED: &str = "assignment(=) operator(+) operator(-) operator(*) operator(/) operator(**) operator(//) \
    operator(==) operator(/=) operator(<) operator(<=) operator(>) operator(>=) operator(.not.) operator(.and.) \
    operator(.or.) operator(.eqv.) operator(.neqv.) read(formatted) read(unformatted) write(formatted) write(unformatted)";

impl<'t> Versions<'_, 't> {
    pub fn check_operators(
        &self,
        scopes: &Both<Rc<Namespace<'t>>>,
        is_suspect: impl Fn(&[u8]) -> bool,
    ) -> Checked {
        // Most procedures have the operators of their module, whose meanings are then worked out once.
        let sources =
            scopes.each_ref().map(|scope| self.hosts(scope).into_iter().find(|it| it.may_have_operators()));
        if sources.all(Option::is_none) {
            return Ok(());
        }
        let contexts = Both::from_fn(|side| {
            let source = sources[side].clone().unwrap_or(scopes[side].clone());
            Context { scope: Some(source), ..self.context_of(&scopes[side]) }
        });
        for specification in IMPLIED.split(' ').map(str::as_bytes).filter(|it| is_suspect(it)) {
            if contexts.each_ref().map(|it| self.meaning(it, specification, Role::Plain)).are_equal() {
                continue;
            }
            let only_among_files = Both::from_fn(|side| {
                let mut routes = self.resolve(&scopes[side], specification, contexts[side].condition);
                routes.retain(|it| !matches!(it.1, Route::Perhaps(_)));
                self.meaning_of_routes(routes, specification, contexts[side].condition, Role::Plain)
            });
            if let Some(site) = Side::BOTH.into_iter().rev().find_map(|side| {
                self.overloaded_use(&scopes[side], specification, only_among_files.are_equal())
            }) {
                return self.stop(site, |place| {
                    format!("{} now comes from other modules, and {place} may use it", code(specification))
                });
            }
        }
        Ok(())
    }

    /// A statement whose operands are not all of intrinsic types. A module that is not among the files knows no
    /// type that is.
    fn overloaded_use(
        &self,
        scope: &Rc<Namespace<'t>>,
        specification: &[u8],
        is_foreign: bool,
    ) -> Option<Site<'t>> {
        let unit = scope
            .site
            .node()
            .units()
            .next()
            .filter(|it| !matches!(it.kind(), Kind::Module | Kind::Submodule | Kind::BlockData))?;
        let procedure = self.programs[scope.site.side].procedure(scope.site.unit.at(unit));
        let may_apply = |operands: &[&Expr<'t>]| {
            !is_foreign || operands.iter().any(|it| self.may_be_foreign(&procedure, scope, it))
        };
        let sign = specification.strip_prefix(b"operator(").and_then(|it| it.strip_suffix(b")"));
        let mut found = None;
        procedure.walk(&mut |statement| {
            let mut is_used = !is_foreign && statement.is_hidden() && statement.node.kind() != Kind::CppInclude;
            match (&statement.action, sign) {
                (_, Some(sign)) => statement.each_expression(&mut |expr| {
                    is_used |= expr.any(&|it| matches!(it.form, Form::Syntax(label) if label.value == sign && label.kind != Kind::String));
                }),
                (Action::Assign { target, value }, _) if specification.starts_with(b"assignment") => {
                    is_used |= !target.side_effects.is_empty() && may_apply(&[target]) && (!is_foreign || value.ty.may_be_overloaded());
                }
                (Action::Evaluate(transfer) | Action::Dispatch { statement: transfer, .. }, _)
                    if matches!(statement.node.kind(), Kind::Transfer | Kind::Print) && !specification.starts_with(b"assignment") =>
                {
                    let items = transfer.operands.last().into_iter().flat_map(|it| it.operands);
                    is_used |= items.filter(|it| it.ty == Type::Derived || !is_foreign && it.ty == Type::Unknown).any(|it| may_apply(&[it]));
                }
                _ => {}
            }
            found = found.or(is_used.then(|| scope.site.at(statement.node)));
        });
        found
    }

    fn may_be_foreign(
        &self,
        procedure: &Procedure<'t>,
        scope: &Rc<Namespace<'t>>,
        operand: &Expr<'t>,
    ) -> bool {
        let is_known = |designator| {
            matches!(
                self.type_of(&self.context_at(scope.site.at(designator)), designator),
                Typing::Defined(_)
            )
        };
        operand.ty.may_be_overloaded()
            && !(operand.reference().is_some()
                && procedure.node.contains(operand.node.id())
                && is_known(operand.node))
    }
}
