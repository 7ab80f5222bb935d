//! Holds expressions, and builds those that have operands.

use bumpalo::Bump;
use fortdiff_tree::{Kind, Label, Node};

use super::{Expr, Form, Operator, SideEffects, Type, Usage};

/// All that it holds is freed at once.
#[derive(Default)]
pub struct Arena(Bump);

impl Arena {
    pub(crate) fn value<T: Copy>(&self, value: T) -> &T {
        self.0.alloc(value)
    }

    pub fn text(&self, text: &[u8]) -> &[u8] {
        self.list(text)
    }

    pub(crate) fn list<T: Copy>(&self, items: &[T]) -> &[T] {
        self.0.alloc_slice_copy(items)
    }

    pub(crate) fn collect<T: Copy>(&self, items: impl ExactSizeIterator<Item = T>) -> &[T] {
        self.0.alloc_slice_fill_iter(items)
    }

    /// Its rank is the highest of its operands'.
    pub fn expr<'t>(&'t self, node: Node<'t>, ty: Type, form: Form<'t>, operands: &[Expr<'t>]) -> Expr<'t> {
        let rank = operands.iter().try_fold(0, |rank, operand| Some(rank.max(operand.rank?)));
        Expr { rank, ..Expr::leaf(node, ty, form).with_operands(self.list(operands)) }
    }

    pub fn operation<'t>(
        &'t self,
        node: Node<'t>,
        ty: Type,
        operator: Operator<'t>,
        operands: &[Expr<'t>],
    ) -> Expr<'t> {
        self.expr(node, ty, Form::Operation(operator), operands)
    }

    pub fn syntax<'t>(&'t self, node: Node<'t>, operands: &[Expr<'t>]) -> Expr<'t> {
        Expr::token(node).with_operands(self.list(operands))
    }

    pub fn with_operands<'t>(&'t self, expr: Expr<'t>, operands: &[Expr<'t>]) -> Expr<'t> {
        expr.with_operands(self.list(operands))
    }

    /// The same call with another callee and other arguments.
    pub fn call<'t>(&'t self, call: Expr<'t>, callee: super::Callee<'t>, arguments: &[Expr<'t>]) -> Expr<'t> {
        Expr { form: Form::Call(self.value(callee)), ..call }.with_operands(self.list(arguments))
    }

    /// A subtree as it is written, with no name resolved.
    pub(crate) fn verbatim<'t>(&'t self, node: Node<'t>) -> Expr<'t> {
        self.syntax(node, &node.children().map(|child| self.verbatim(child)).collect::<Vec<_>>())
    }

    /// One of the six comparisons, by its Fortran or C sign, in terms of `<`, `<=` and `==`.
    pub fn comparison<'t>(
        &'t self,
        node: Node<'t>,
        sign: &[u8],
        left: Expr<'t>,
        right: Expr<'t>,
    ) -> Expr<'t> {
        let compare =
            |operator, operands: [Expr<'t>; 2]| self.operation(node, Type::Logical, operator, &operands);
        match sign {
            b"<" => compare(Operator::Less, [left, right]),
            b"<=" => compare(Operator::LessOrEqual, [left, right]),
            b">" => compare(Operator::Less, [right, left]),
            b">=" => compare(Operator::LessOrEqual, [right, left]),
            b"==" => compare(Operator::Equal, [left, right]),
            _ => self.negated(compare(Operator::Equal, [left, right])),
        }
    }

    /// The opposite condition. Only between integers is "not less" the same as "at least".
    pub fn negated<'t>(&'t self, test: Expr<'t>) -> Expr<'t> {
        let is_ordered = test.operands.iter().all(|operand| operand.ty.is_integer());
        let opposite = match test.operator() {
            Some(Operator::Not) if test.operands[0].ty == Type::Logical => return test.operands[0],
            Some(Operator::Less) if is_ordered => Operator::LessOrEqual,
            Some(Operator::LessOrEqual) if is_ordered => Operator::Less,
            _ => return self.operation(test.node, Type::Logical, Operator::Not, &[test]),
        };
        Expr { form: Form::Operation(opposite), ..test }
            .with_operands(self.collect(test.operands.iter().rev().copied()))
    }

    /// The same expression with each operand replaced.
    pub(crate) fn map_operands<'t>(
        &'t self,
        expr: Expr<'t>,
        replace: impl FnMut(Expr<'t>) -> Expr<'t>,
    ) -> Expr<'t> {
        expr.with_operands(self.collect(expr.operands.iter().copied().map(replace)))
    }

    /// Gives the usage to the reference that this is, or that a keyword or a specifier wraps.
    pub fn used<'t>(&'t self, mut expr: Expr<'t>, usage: Usage) -> Expr<'t> {
        match (&mut expr.form, expr.operands) {
            (Form::Reference(reference), _) => reference.usage = usage,
            (
                Form::Syntax(Label {
                    kind: Kind::KeywordArgument | Kind::Specifier | Kind::PassingMode | Kind::Coindex,
                    ..
                }),
                [first, rest @ ..],
            ) => {
                return expr.with_operands(self.list(&[&[self.used(*first, usage)], rest].concat()));
            }
            _ => {}
        }
        expr
    }

    /// Marks every reference in a clause as neither read nor written.
    pub(crate) fn mentioned<'t>(&'t self, mut expr: Expr<'t>) -> Expr<'t> {
        if let Form::Reference(reference) = &mut expr.form {
            reference.usage = Usage::Mention;
        }
        expr.side_effects = SideEffects::empty();
        self.map_operands(expr, |operand| self.mentioned(operand))
    }
}
