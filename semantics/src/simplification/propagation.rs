//! Forward substitution: puts the value of a scalar temporary where it is read, for as long as nothing
//! changes that value. The assignment is then often dead.

use fortdiff_tree::Kind;

use super::{Simplifier, replace_parts, writes_of};
use crate::ir::{Action, Attributes, Choice, Expr, Operator, Statement, Type, Usage, VarId};
use crate::walk::WriteSet;

/// In nodes. Each substitution may double an expression.
const MAX_VALUE_SIZE: usize = 160;

/// The oldest value is forgotten to make room.
const MAX_VALUES: usize = 96;

/// The temporaries whose values are known at some point.
type Values<'t> = Vec<(VarId, Expr<'t>)>;

impl<'t> Simplifier<'_, 't> {
    /// Does so for literals, and for any value of the temporaries that are asked for. Directives are ignored.
    pub fn propagate(&mut self, is_wanted: &dyn Fn(VarId) -> bool) {
        if self.procedure.has_labels || self.procedure.hides_text {
            return;
        }
        let mut body = std::mem::take(&mut self.procedure.body);
        self.propagate_in(&mut body, &mut Values::new(), is_wanted);
        self.procedure.body = body;
    }

    fn propagate_in(
        &self,
        list: &mut [Statement<'t>],
        values: &mut Values<'t>,
        is_wanted: &dyn Fn(VarId) -> bool,
    ) {
        for statement in list {
            let writes = writes_of(std::slice::from_ref(statement));
            let is_plain = match &statement.action {
                Action::Block { head, .. } => head.is_none_or(|it| it.is_syntax(Kind::Associate)),
                Action::Branch { choice: Choice::Select(head), .. } => !head.writes_variable(),
                Action::Loop(inner) => inner.concurrent.is_none(),

                _ => true,
            };
            if is_plain {
                let mut own = WriteSet::of(statement);
                // An assignment stores last of all.
                if let Action::Assign { target, .. } = &statement.action
                    && target.reference().is_some()
                {
                    own.variables.pop();
                }
                self.forget(values, if statement.as_loop().is_some() { &writes } else { &own });
                statement.each_expression_mut(&mut |expr| *expr = self.with_values(*expr, values));
                statement
                    .bodies_mut()
                    .for_each(|body| self.propagate_in(body, &mut values.clone(), is_wanted));
            }
            self.forget(values, &writes);
            let definition = self.definition(statement).filter(|(variable, value)| {
                is_wanted(*variable) || !value.any(&|part| part.reference().is_some())
            });
            values.extend(definition);
            values.drain(..values.len().saturating_sub(MAX_VALUES));
        }
    }

    fn forget(&self, values: &mut Values<'t>, writes: &WriteSet) {
        let is_written = |id: VarId| writes.variables.iter().any(|it| self.procedure.root(it.0) == id);
        values.retain(|(variable, value)| !is_written(*variable) && !self.may_change(writes, value));
    }

    fn with_values(&self, expr: Expr<'t>, values: &Values<'t>) -> Expr<'t> {
        if values.is_empty() {
            return expr;
        }
        replace_parts(self.arena, expr, &mut |part| {
            let read = part.variable().filter(|_| part.reference().is_some_and(|it| it.usage == Usage::Read));
            values.iter().find(|it| Some(it.0) == read).map_or(part, |it| it.1)
        })
    }

    /// The temporary that a statement sets, and an expression for what it then holds.
    fn definition(&self, statement: &Statement<'t>) -> Option<(VarId, Expr<'t>)> {
        let Action::Assign { target, value } = &statement.action else { return None };
        let id = target.variable()?;
        let variable = &self.procedure.variables[id];
        let is_plain = variable.is_temporary()
            && variable.parent.is_none()
            && !variable.is(Attributes::ESCAPED | Attributes::ALLOCATABLE)
            && [target, value].iter().all(|it| it.rank == Some(0) && it.ty.is_definite())
            && target.side_effects.is_empty()
            && self.is_value(value)
            && !value.mentions(id)
            && !value.is_larger_than(MAX_VALUE_SIZE);
        let wrapped = |operator| self.arena.operation(value.node, target.ty, operator, &[*value]);
        is_plain.then(|| match target.ty {
            ty if ty != value.ty => (id, wrapped(Operator::Convert)),
            // A Fortran callee would get the variable itself.
            Type::Integer(_) | Type::Real(_) | Type::Complex(_) | Type::Logical
                if value.reference().is_some() && !self.procedure.is_c() =>
            {
                (id, wrapped(Operator::Group))
            }
            _ => (id, *value),
        })
    }
}
