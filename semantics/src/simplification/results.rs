//! Gives C the plain assignments that Fortran has: one for a function's result, and one for each
//! assignment within an expression.

use fortdiff_tree::{Kind, Label};

use super::{Simplifier, replace_parts};
use crate::ir::{Action, Expr, Form, Operator, Statement, Storage, Usage};

fn is_assignment(expr: &Expr) -> bool {
    matches!(expr.form, Form::Syntax(Label { kind: Kind::CAssignment, value: b"=" }))
}

impl<'t> Simplifier<'_, 't> {
    /// Turns `return x` into an assignment to a result variable, if the function returns a number.
    pub fn assign_results(&mut self) {
        let unit = self.procedure.unit();
        let Some(ty) = self.program.c_result_type(unit).filter(|it| it.is_definite()) else { return };
        let mut are_numbers = !self.procedure.hides_text;
        self.each_part(|part| {
            are_numbers &= !part.is_syntax(Kind::CReturn) || part.operands[0].ty.is_plain()
        });
        if !are_numbers {
            return;
        }
        let result = self.add_temporary(&Expr::token(unit.node), ty);
        if let Some(id) = result.variable() {
            let variable = &mut self.procedure.variables[id];
            (variable.storage, variable.origin) = (Storage::Result, self.program.name_id(b"return"));
        }
        self.each_list(|this, list| {
            for statement in list {
                if let Action::Evaluate(expr) = statement.action
                    && expr.is_syntax(Kind::CReturn)
                {
                    statement.action = this.assignment(result, expr.operands[0]);
                }
            }
        });
    }

    pub(super) fn assignment(&self, target: Expr<'t>, value: Expr<'t>) -> Action<'t> {
        let is_other_integer =
            target.ty.is_integer() && value.ty.is_integer() && !target.ty.is_same_kind(value.ty);
        let value = match is_other_integer {
            true => self.arena.operation(value.node, target.ty, Operator::Convert, &[value]),
            false => value,
        };
        Action::Assign { target: self.arena.used(target, Usage::Write), value }
    }

    /// Turns `a = 2*(b = c)` into `b = c; a = 2*b`.
    pub fn separate_assignments(&mut self) {
        self.each_list(|this, list| {
            for mut statement in std::mem::take(list) {
                if let Action::Assign { target, value } = &mut statement.action
                    && let Some(inner) = sole_assignment(value)
                    && let [stored, variable] = *inner.operands
                    && let Some(id) =
                        variable.variable().filter(|&id| this.procedure.variables[id].is_temporary())
                    && variable.ty.is_definite()
                    && stored.ty.is_plain()
                    && !target.mentions(id)
                {
                    let read = this.arena.used(variable, Usage::Read);
                    let replace = &mut |part: Expr<'t>| if is_assignment(&part) { read } else { part };
                    *value = replace_parts(this.arena, *value, replace);
                    list.push(Statement::new(statement.node, this.assignment(variable, stored)));
                }
                list.push(statement);
            }
        });
    }
}

/// The assignment that is all that an expression does, if it is sure to run.
fn sole_assignment<'t>(expr: &Expr<'t>) -> Option<Expr<'t>> {
    if is_assignment(expr) {
        return expr.operands.first().is_some_and(Expr::is_pure).then_some(*expr);
    }
    let mut impure = expr.operands.iter().enumerate().filter(|(_, it)| !it.is_pure());
    let (at, only) = impure.next().filter(|_| impure.next().is_none() && expr.side_effects.is_empty())?;
    sole_assignment(only).filter(|_| at < expr.eager_operands().len())
}
