//! Argument association: which actual argument each dummy gets (Fortran 2018, 15.5.2.1).

use fortdiff_tree::Kind;

use super::{Expr, Form, Procedure};

/// The position of the dummy that takes each argument; `None` where cpp lines leave that open.
pub fn dummy_positions(
    arguments: &[Expr],
    dummy_named: impl Fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = Option<usize>> {
    let mut is_counting = true;
    arguments.iter().enumerate().map(move |(index, argument)| match argument.form {
        Form::Syntax(label) if label.kind == Kind::KeywordArgument => dummy_named(label.value),
        Form::Syntax(label)
            if label.kind.is_inline_frame() || matches!(label.kind, Kind::Comma | Kind::InlineCpp) =>
        {
            is_counting = false;
            None
        }
        _ => is_counting.then_some(index),
    })
}

/// The actual argument of each dummy, without its keyword. `None` unless every argument finds its dummy.
pub fn bind_arguments<'t>(
    call: &Expr<'t>,
    dummy_count: usize,
    dummy_named: impl Fn(&[u8]) -> Option<usize>,
) -> Option<Vec<Option<&'t Expr<'t>>>> {
    let mut actuals = vec![None; dummy_count];
    for (argument, position) in call.operands.iter().zip(dummy_positions(call.operands, dummy_named)) {
        *actuals.get_mut(position?)? = Some(argument.argument());
    }
    Some(actuals)
}

impl Procedure<'_> {
    /// [`bind_arguments`] for a call of this procedure.
    pub fn actual_arguments<'t>(&self, call: &Expr<'t>) -> Option<Vec<Option<&'t Expr<'t>>>> {
        let named = |name: &[u8]| {
            self.dummies.iter().position(|dummy| dummy.is_some_and(|id| self.variables[id].name == name))
        };
        bind_arguments(call, self.dummies.len(), named)
    }
}
