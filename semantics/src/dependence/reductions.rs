//! Recognizes reductions: `s = s + a(i)`, where nothing else in the loop uses `s`.

use fortdiff_tree::Kind;

use crate::effects::Access;
use crate::ir::{Action, Expr, Form, Operator};

const MAX_ACCESSES: usize = 200;

/// The operator with which all these accesses accumulate, as a reduction clause spells it.
pub(super) fn reduction(group: &[&Access], is_c: bool) -> Option<&'static str> {
    if group.len() > MAX_ACCESSES {
        return None;
    }
    let operator = |access: &Access| {
        let Action::Assign { target, value } = &access.statement.action else { return None };
        let is_target = access.via.is_none() && target.reference()?.variable == access.variable;
        let uses = group.iter().filter(|other| other.statement.id == access.statement.id).count();
        if is_target && uses == 2 { accumulator(value, target, is_c) } else { None }
    };
    let first = operator(group.first()?)?;
    group.iter().all(|access| operator(access) == Some(first)).then_some(first)
}

/// The operator that joins `target` to the rest of a value.
pub fn accumulator(value: &Expr, target: &Expr, is_c: bool) -> Option<&'static str> {
    let value = value.ungrouped();
    let sign: &[u8] = match value.form {
        Form::Operation(Operator::Add) => b"+",
        Form::Operation(Operator::Subtract) => b"-",
        Form::Operation(Operator::Multiply) => b"*",
        Form::Operation(Operator::Maximum) => b"max",
        Form::Operation(Operator::Minimum) => b"min",
        Form::Operation(Operator::And) => b".and.",
        Form::Operation(Operator::Or) => b".or.",
        Form::Operation(Operator::Convert) => return accumulator(&value.operands[0], target, is_c),
        Form::Operation(Operator::Elemental(name)) => name,
        Form::Syntax(label) if label.kind == Kind::Binary => label.value,
        _ => return None,
    };
    let operator = match (sign, is_c) {
        (b"+" | b"-", _) => "+",
        (b"max" | b"fmax" | b"fmaxf", _) => "max",
        (b"min" | b"fmin" | b"fminf", _) => "min",
        (b".and.", true) => "&&",
        (b".or.", true) => "||",
        _ => ["*", ".and.", ".or.", "iand", "ior", "ieor", "&", "|", "^"]
            .into_iter()
            .find(|it| it.as_bytes() == sign)?,
    };
    let mut operands = value.operands.iter().take(if sign == b"-" { 1 } else { usize::MAX });
    operands
        .any(|it| it.ungrouped().is_like(target) || accumulator(it, target, is_c) == Some(operator))
        .then_some(operator)
}
