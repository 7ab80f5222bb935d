//! Lowers references to intrinsic procedures, and to the routines of the OpenMP library.

use fortdiff_tree::{Kind, Node};

use super::intrinsics::{self, Function, Yields};
use super::{Lowering, Operands};
use crate::ir::{Arena, Callee, Expr, Form, Operator, Precision, Routine, SideEffects, Type, Usage};

impl<'t> Lowering<'_, 't> {
    /// `None` if the name is no intrinsic that is known here.
    pub(super) fn intrinsic(
        &mut self,
        node: Node<'t>,
        name: &'t [u8],
        arguments: &mut Operands<'t>,
    ) -> Option<Expr<'t>> {
        if let Some(Routine { result: ty, side_effects, .. }) = Routine::read_only(name) {
            let callee = Callee { name, origin: self.program.name_id(name), definition: None };
            return Some(
                self.arena
                    .expr(node, ty, Form::Call(self.arena.value(callee)), arguments)
                    .with_side_effects(side_effects),
            );
        }
        if node.kind() == Kind::Call {
            let outputs = intrinsics::subroutine_outputs(name)?;
            arguments
                .iter_mut()
                .take(outputs.len())
                .for_each(|argument| *argument = self.arena.used(*argument, Usage::Write));
            let callee = Callee { name, origin: self.program.name_id(name), definition: None };
            return Some(
                self.arena
                    .expr(node, Type::Unknown, Form::Call(self.arena.value(callee)), arguments)
                    .with_side_effects(SideEffects::VISIBLE),
            );
        }
        let first = arguments
            .first()
            .filter(|it| !it.is_syntax(Kind::KeywordArgument))
            .map_or(Type::Unknown, |it| it.ty);
        let is_plain = arguments.iter().all(|it| it.ty.is_numeric() && !it.is_syntax(Kind::KeywordArgument));
        let joint = arguments.iter().fold(first, |ty, argument| ty.arithmetic(argument.ty));
        let is_conversion = matches!(name, b"real" | b"dble" | b"float" | b"int");
        let kind = arguments
            .get(1)
            .filter(|_| is_conversion)
            .map(|kind| self.program.kind_of(self.scope, kind.node));
        let (operator, ty) = match (name, arguments.len()) {
            (b"min" | b"min0", 2..) if is_plain => (Operator::Minimum, joint),
            (b"max" | b"max0", 2..) if is_plain => (Operator::Maximum, joint),
            (b"mod", 2) if is_plain => (Operator::Remainder, joint),
            (b"real" | b"dble" | b"float" | b"int", 1 | 2)
                if first.is_numeric() && kind != Some(Precision::Unsure) =>
            {
                arguments.truncate(1);
                let own = if let Type::Complex(precision) = first { precision } else { Precision::Default };
                let ty = match name {
                    b"int" => Type::Integer(kind.unwrap_or(Precision::Default)),
                    b"dble" => Type::DOUBLE,
                    _ => Type::Real(kind.unwrap_or(own)),
                };
                (Operator::Convert, ty)
            }
            (b"dot_product" | b"matmul", 2) if is_plain => {
                let product = self.arena.operation(node, joint, Operator::Intrinsic(name), arguments);
                return Some(Expr { rank: (name == b"dot_product").then_some(0), ..product });
            }
            (b"min" | b"max" | b"mod" | b"real" | b"dble" | b"float" | b"int", _) => {
                (Operator::Elemental(name), Type::Unknown)
            }
            _ => return Some(tabled(self.arena, node, name, intrinsics::function(name)?, first, arguments)),
        };
        Some(guarded(self.arena.operation(node, ty, operator, arguments)))
    }
}

/// An intrinsic's name may be extended to types of the user's.
fn guarded(expr: Expr) -> Expr {
    let is_extended = expr.operands.iter().any(|operand| operand.ty.may_be_overloaded());
    expr.with_side_effects(if is_extended { SideEffects::UNKNOWN_CALL } else { SideEffects::empty() })
}

fn tabled<'t>(
    arena: &'t Arena,
    node: Node<'t>,
    name: &'t [u8],
    function: Function,
    first: Type,
    arguments: &mut [Expr<'t>],
) -> Expr<'t> {
    let has_kind =
        arguments.iter().any(|it| it.node.kind() == Kind::KeywordArgument && it.node.value() == b"kind")
            || arguments.len() > if matches!(function, Function::Inquiry(_)) { 2 } else { 1 };
    let yielded = |yields| match (yields, first) {
        (Yields::Integer, _) => {
            if has_kind {
                Type::Integer(Precision::Unsure)
            } else {
                Type::INTEGER
            }
        }
        (Yields::Logical, _) => Type::Logical,
        (Yields::Character, _) => Type::Character,
        (Yields::Part, Type::Complex(precision)) => Type::Real(precision),
        (Yields::Same | Yields::Part, _) => first,
        (Yields::Unknown, _) => Type::Unknown,
    };
    let whole = |ty, rank, arguments: &[Expr<'t>]| Expr {
        rank,
        ..arena.operation(node, ty, Operator::Intrinsic(name), arguments)
    };
    match function {
        Function::Elemental => guarded(arena.operation(node, first, Operator::Elemental(name), arguments)),
        Function::ElementalTo(yields) => {
            guarded(arena.operation(node, yielded(yields), Operator::Elemental(name), arguments))
        }
        Function::Reduction => guarded(whole(first, (arguments.len() == 1).then_some(0), arguments)),
        Function::Other(yields) => guarded(whole(yielded(yields), (name == b"trim").then_some(0), arguments)),
        Function::Inquiry(yields) => {
            let is_list =
                name == b"shape" || matches!(name, b"lbound" | b"ubound") && arguments.len() != 2 || has_kind;
            let count = if name == b"associated" { 2 } else { 1 };
            arguments
                .iter_mut()
                .take(count)
                .for_each(|argument| *argument = arena.used(*argument, Usage::Inquiry));
            whole(yielded(yields), (!is_list).then_some(0), arguments)
        }
    }
}
