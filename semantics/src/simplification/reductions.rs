//! Writes out `sum`, `dot_product`, `norm2` and `matmul` of reals as loops. A compiler may add the terms
//! in any order, so this keeps the value only in exact arithmetic.

use fortdiff_tree::{Kind, Node};

use super::{Simplifier, Traps, replace_parts};
use crate::ir::{Action, Attributes, Counter, Expr, Form, Loop, Operator, Reference, Statement, Type, Usage};

/// In nodes. The terms of two limits are compared each with each.
const MAX_LIMIT_SIZE: usize = 64;

/// A triplet with a step of 1.
#[derive(Clone, Copy)]
struct Extent<'t> {
    /// Among the subscripts of the reference.
    position: usize,
    first: Expr<'t>,
    last: Expr<'t>,
}

/// A sum of integer expressions, each with its factor, and a constant.
#[derive(Default)]
struct LinearSum<'t> {
    terms: Vec<(Expr<'t>, i64)>,
    constant: i128,
}

impl<'t> LinearSum<'t> {
    fn add(&mut self, expr: &Expr<'t>, sign: i64) {
        let expr = expr.ungrouped();
        match (expr.operator(), expr.operands) {
            _ if let Some(value) = expr.as_integer() => self.constant += i128::from(sign) * i128::from(value),
            (Some(operator @ (Operator::Add | Operator::Subtract)), [left, right]) => {
                self.add(left, sign);
                self.add(right, if operator == Operator::Add { sign } else { -sign });
            }
            _ => match self.terms.iter_mut().find(|it| it.0.is_like(expr)) {
                Some((_, factor)) => *factor += sign,
                None => self.terms.push((*expr, sign)),
            },
        }
    }
}

impl Extent<'_> {
    fn is_as_long_as(&self, other: &Self) -> bool {
        let mut gap = LinearSum::default();
        for (limit, sign) in [(self.last, 1), (self.first, -1), (other.last, -1), (other.first, 1)] {
            if limit.is_larger_than(MAX_LIMIT_SIZE) {
                return false;
            }
            gap.add(&limit, sign);
        }
        gap.constant == 0 && gap.terms.iter().all(|it| it.1 == 0)
    }
}

fn is_reduction(expr: &Expr) -> bool {
    let arity = match expr.operator() {
        Some(Operator::Intrinsic(b"sum" | b"norm2")) => 1,
        Some(Operator::Intrinsic(b"dot_product")) => 2,
        _ => return false,
    };
    expr.operands.len() == arity && expr.is_pure() && expr.operands.iter().all(|it| it.ty.is_real())
}

impl<'t> Simplifier<'_, 't> {
    /// Says whether there was any.
    pub fn expand_reductions(&mut self) -> bool {
        let mut has_expanded = false;
        self.each_list(|this, list| {
            for mut statement in std::mem::take(list) {
                let node = statement.node;
                let is_masked = node.ancestors().any(|it| matches!(it.kind(), Kind::Where | Kind::Forall));
                if let Action::Assign { target, value } = &mut statement.action
                    && !is_masked
                    && value.is_pure()
                {
                    if let Some(loops) = this.product(node, target, value) {
                        has_expanded = true;
                        list.extend(loops);
                        continue;
                    }
                    if !value.any(&|part| part.eager_operands().len() < part.operands.len()) {
                        *value = replace_parts(this.arena, *value, &mut |part| {
                            let expanded =
                                is_reduction(&part).then(|| this.reduction(node, &part, list)).flatten();
                            has_expanded |= expanded.is_some();
                            expanded.unwrap_or(part)
                        });
                    }
                }
                list.push(statement);
            }
        });
        has_expanded
    }

    /// Adds the statements that compute a reduction, and gives its value.
    fn reduction(
        &mut self,
        node: Node<'t>,
        call: &Expr<'t>,
        out: &mut Vec<Statement<'t>>,
    ) -> Option<Expr<'t>> {
        let is_norm = call.operator() == Some(Operator::Intrinsic(b"norm2"));
        let extents = self.extents(&call.operands[0])?;
        let indices: Vec<Expr> = extents.iter().map(|_| self.add_temporary(call, Type::INTEGER)).collect();
        let factors: Option<Vec<Expr>> =
            call.operands.iter().map(|it| self.element(it, &indices, &extents)).collect();
        let term = match factors?[..] {
            [only] if is_norm => self.arithmetic(Operator::Multiply, only, only),
            [left, right] => self.arithmetic(Operator::Multiply, left, right),
            [only, ..] => only,
            [] => return None,
        };
        let sum = self.add_temporary(call, term.ty);
        out.extend(self.accumulation(node, sum, term, &indices, &extents));
        Some(if is_norm {
            self.arena.operation(call.node, sum.ty, Operator::Elemental(b"sqrt"), &[sum])
        } else {
            sum
        })
    }

    /// The loops for `target = matmul(left, right)`.
    fn product(&mut self, node: Node<'t>, target: &Expr<'t>, value: &Expr<'t>) -> Option<Vec<Statement<'t>>> {
        let (Some(Operator::Intrinsic(b"matmul")), [left, right]) = (value.operator(), value.operands) else {
            return None;
        };
        let written = target.reference()?.variable;
        let is_read = value
            .any(&|part| part.reference().is_some_and(|it| self.procedure.may_overlap(it.variable, written)));
        let may_allocate =
            self.procedure.variables[written].is(Attributes::ALLOCATABLE) && target.operands.is_empty();
        if is_read || may_allocate || ![target, left, right].iter().all(|it| it.ty.is_real()) {
            return None;
        }
        let (outer, inner) = (self.extents(target)?, *self.extents(right)?.first()?);
        let indices: Vec<Expr> = outer.iter().map(|_| self.add_temporary(value, Type::INTEGER)).collect();
        let (rows, columns) = indices.split_at_checked(usize::from(left.rank?).checked_sub(1)?)?;
        let (of_rows, of_columns) = outer.split_at(rows.len());
        let along = self.add_temporary(value, Type::INTEGER);
        let left = self.element(left, &[rows, &[along]].concat(), &[of_rows, &[inner]].concat())?;
        let right = self.element(right, &[&[along], columns].concat(), &[&[inner], of_columns].concat())?;
        let sum = self.element(&self.arena.used(*target, Usage::Read), &indices, &outer)?;
        let term = self.arithmetic(Operator::Multiply, left, right);
        Some(self.loops(node, &indices, &outer, self.accumulation(node, sum, term, &[along], &[inner])))
    }

    fn arithmetic(&self, operator: Operator<'t>, left: Expr<'t>, right: Expr<'t>) -> Expr<'t> {
        self.arena.operation(left.node, left.ty.arithmetic(right.ty), operator, &[left, right])
    }

    fn accumulation(
        &self,
        node: Node<'t>,
        sum: Expr<'t>,
        term: Expr<'t>,
        indices: &[Expr<'t>],
        extents: &[Extent<'t>],
    ) -> Vec<Statement<'t>> {
        let add = Statement::new(node, self.assignment(sum, self.arithmetic(Operator::Add, sum, term)));
        let mut statements = vec![Statement::new(node, self.assignment(sum, Expr::integer(node, 0)))];
        statements.extend(self.loops(node, indices, extents, vec![add]));
        statements
    }

    /// Each index counts from 0, and the first is the innermost.
    fn loops(
        &self,
        node: Node<'t>,
        indices: &[Expr<'t>],
        extents: &[Extent<'t>],
        body: Vec<Statement<'t>>,
    ) -> Vec<Statement<'t>> {
        indices.iter().zip(extents).fold(body, |body, (index, extent)| {
            let counter = Counter {
                index: self.arena.used(*index, Usage::Write),
                first: Expr::integer(node, 0),
                last: self.arithmetic(Operator::Subtract, extent.last, extent.first),
                step: Expr::integer(node, 1),
                retests: false,
            };
            let inner = Loop { target: node.id(), counter: Some(counter), concurrent: None, body };
            vec![Statement::new(node, Action::Loop(Box::new(inner)))]
        })
    }

    /// Those of the first array in an expression.
    fn extents(&self, array: &Expr<'t>) -> Option<Vec<Extent<'t>>> {
        let Some(reference) = array.reference() else {
            return self.extents(array.operands.iter().find(|it| it.rank != Some(0))?);
        };
        let variable = &self.procedure.variables[reference.variable];
        let outer = array.operands.len().checked_sub((reference.layout & 15) as usize)?;
        let mut extents = Vec::new();
        for dimension in 0..variable.rank? {
            let triplet = match array.operands.get(outer + dimension) {
                Some(subscript) if subscript.rank == Some(0) => continue,
                Some(range) if range.is_range() && range.operands[2].is_syntax(Kind::Omitted) => {
                    range.operands
                }
                Some(_) => return None,
                None => &[],
            };
            let declared = variable.bounds.get(dimension);
            let limit = |at: usize, bound: Option<Expr<'t>>, inquiry: &'static [u8]| {
                let whole = Reference { usage: Usage::Inquiry, layout: reference.layout & !15, ..reference };
                let whole =
                    Expr { form: Form::Reference(whole), rank: variable.rank.map(|it| it as u8), ..*array };
                let operands = [
                    whole.with_operands(&array.operands[..outer]),
                    Expr::integer(array.node, dimension as i64 + 1),
                ];
                let asked =
                    self.arena.operation(array.node, Type::INTEGER, Operator::Intrinsic(inquiry), &operands);
                let written = triplet.get(at).filter(|it| !it.is_syntax(Kind::Omitted)).copied();
                written.or(bound).unwrap_or(Expr { rank: Some(0), ..asked })
            };
            let first = limit(0, declared.and_then(|it| it.lower), b"lbound");
            let last = limit(1, declared.and_then(|it| it.upper), b"ubound");
            extents.push(Extent { position: outer + dimension, first, last });
        }
        (Some(extents.len()) == array.rank.map(usize::from) && !extents.is_empty()).then_some(extents)
    }

    /// The element of an array expression at some offsets, which run through `shape`.
    fn element(&self, array: &Expr<'t>, offsets: &[Expr<'t>], shape: &[Extent<'t>]) -> Option<Expr<'t>> {
        let (form, operands) = match array.form {
            _ if array.rank == Some(0) => return Some(*array),
            Form::Reference(reference) => {
                let extents = self.extents(array).filter(|it| it.len() == offsets.len())?;
                // Loops would hide that the shapes differ.
                let conforms = extents.iter().zip(shape).all(|(own, wanted)| own.is_as_long_as(wanted));
                if !conforms && self.traps == Traps::MustStay {
                    return None;
                }
                let mut subscripts = array.operands.to_vec();
                for (extent, offset) in extents.iter().zip(offsets) {
                    subscripts.resize(subscripts.len().max(extent.position + 1), *offset);
                    subscripts[extent.position] = self.arithmetic(Operator::Add, extent.first, *offset);
                }
                let layout = reference.layout + (subscripts.len() - array.operands.len()) as u64;
                (Form::Reference(Reference { layout, ..reference }), subscripts)
            }
            Form::Operation(Operator::Intrinsic(_) | Operator::Range) => return None,
            Form::Operation(_) => (
                array.form,
                array.operands.iter().map(|it| self.element(it, offsets, shape)).collect::<Option<_>>()?,
            ),
            _ => return None,
        };
        Some(Expr { form, rank: Some(0), ..*array }.with_operands(self.arena.list(&operands)))
    }
}
