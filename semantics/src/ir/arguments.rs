//! Argument association: which actual argument each dummy gets (Fortran 2018, 15.5.2.1).

use fortdiff_tree::{Kind, Label, Node};

use super::{Expr, Form, Procedure};

/// An actual argument, in the tree or in the IR.
pub trait Argument {
    /// `None` for an expression that the IR models.
    fn syntax(&self) -> Option<Label<'_>>;
}

impl Argument for Node<'_> {
    fn syntax(&self) -> Option<Label<'_>> {
        Some(self.label())
    }
}

impl Argument for Expr<'_> {
    fn syntax(&self) -> Option<Label<'_>> {
        if let Form::Syntax(label) = self.form { Some(label) } else { None }
    }
}

/// The position of the dummy that takes each argument; `None` for an unknown keyword, or where cpp lines leave it open.
pub fn dummy_positions(
    arguments: &[impl Argument],
    dummy_named: impl Fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = Option<usize>> {
    let mut is_counting = true;
    arguments.iter().enumerate().map(move |(index, argument)| match argument.syntax() {
        Some(label) if label.kind == Kind::KeywordArgument => dummy_named(label.value),
        Some(label)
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
