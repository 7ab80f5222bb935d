//! Writes out the conversions between kinds of integer, for the strict IR.
//!
//! Integers are compared as whole numbers, which is right within one kind even if a value wraps. With
//! `w = n*8` as `w = convert(n*8)`, it is no longer the same as `w = convert(n)*8`.

use crate::ir::{Action, Arena, Counter, Expr, Form, Operator, Precision, Statement, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Value,
    /// A subscript or a loop bound. A kind that is not known there is taken to be wide enough.
    Index,
}

pub(super) fn write_out<'t>(arena: &'t Arena, list: &mut [Statement<'t>]) {
    for statement in list {
        let position = if statement.as_loop().is_some() { Position::Index } else { Position::Value };
        statement.each_expression_mut(&mut |expr| *expr = within(arena, *expr, position));
        if let Action::Assign { target, value } = &mut statement.action {
            *value = converted(arena, *value, target.ty, Position::Value);
        }
        if let Action::Loop(inner) = &mut statement.action
            && let Some(Counter { index, first, last, .. }) = &mut inner.counter
        {
            for limit in [first, last].into_iter().filter(|limit| index.ty.narrows(limit.ty)) {
                *limit = converted(arena, *limit, index.ty, Position::Index);
            }
        }
        statement.bodies_mut().for_each(|body| write_out(arena, body));
    }
}

fn within<'t>(arena: &'t Arena, expr: Expr<'t>, position: Position) -> Expr<'t> {
    use Operator as O;
    match expr.form {
        _ if expr.operands.is_empty() => expr,
        Form::Reference(_) => arena.map_operands(expr, |it| within(arena, it, Position::Index)),
        Form::Operation(
            O::Add | O::Subtract | O::Multiply | O::Divide | O::Remainder | O::Minimum | O::Maximum,
        ) => arena.map_operands(expr, |it| converted(arena, within(arena, it, position), expr.ty, position)),
        _ => arena.map_operands(expr, |it| within(arena, it, position)),
    }
}

fn converted<'t>(arena: &'t Arena, value: Expr<'t>, to: Type, position: Position) -> Expr<'t> {
    let is_known = |ty: Type| matches!(ty.precision(), Some(Precision::Default | Precision::Bytes(_)));
    let is_kept = !to.is_integer()
        || !value.ty.is_integer()
        || to.is_same_kind(value.ty)
        || value.as_integer().is_some_and(|literal| to.holds(literal))
        || position == Position::Index && !(is_known(to) && is_known(value.ty));
    if is_kept { value } else { arena.operation(value.node, to, Operator::Convert, &[value]) }
}
