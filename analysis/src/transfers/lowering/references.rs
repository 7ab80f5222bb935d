//! Finds the elements that a reference names, and the objects that it depends on.

use fortdiff_poly::Piecewise;
use fortdiff_semantics::ir::{Expr, Form, Operator, Reference, Type, Usage, VarId};
use fortdiff_semantics::walk::Bound;
use fortdiff_tree::Kind;

use super::accesses::may_be_bound_function;
use super::{Activation, Lowering};
use crate::transfers::places::{Index, ObjectId, Place, constant};

/// The number of subscripts on each part of a reference, from the last part to the first.
fn subscript_counts(reference: Reference) -> impl Iterator<Item = usize> {
    (0..16).map(move |digit| (reference.layout >> (4 * digit)) as usize & 15)
}

impl<'t> Lowering<'_, 't> {
    /// `None` unless the expression is a reference.
    pub(super) fn place(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) -> Option<Place> {
        let reference = expr.reference()?;
        let view = self.view(call, reference.variable);
        let own = self.own_place(call, view.object, reference, expr.operands);
        Some(self.through(&view, own))
    }

    /// Like [`Self::place`], without evaluating the subscripts.
    pub(super) fn unknown_elements(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
    ) -> Option<Place> {
        let (procedure, id) = (call.procedure, expr.reference()?.variable);
        let view = self.view(call, id);
        let mut own = Place::somewhere_in(view.object);
        // Nothing but its subscripts shows that an unresolved name is an array.
        if !expr.operands.is_empty() || procedure.lineage(id).any(|it| procedure.variables[it].rank > Some(0))
        {
            own.indices.push(Index::All);
        }
        Some(self.through(&view, own))
    }

    /// A reference's elements in the terms of its own variable. The dimensions of all its parts are in one list.
    fn own_place(
        &mut self,
        call: &Activation<'_, 't>,
        object: ObjectId,
        reference: Reference,
        subscripts: &[Expr<'t>],
    ) -> Place {
        let mut place = Place::whole(object);
        let parts: Vec<(VarId, usize)> =
            call.procedure.lineage(reference.variable).zip(subscript_counts(reference)).collect();
        let mut subscripts = subscripts.iter();
        for (part, count) in parts.into_iter().rev() {
            for (dimension, subscript) in subscripts.by_ref().take(count).enumerate() {
                self.add_index(call, part, dimension, subscript, &mut place);
            }
            let rank = call.procedure.variables[part].rank.unwrap_or(count);
            place.indices.extend((count..rank).map(|_| Index::All));
        }
        place
    }

    fn add_index(
        &mut self,
        call: &Activation<'_, 't>,
        array: VarId,
        dimension: usize,
        subscript: &Expr<'t>,
        place: &mut Place,
    ) {
        let symbols = &mut self.plan.symbols;
        let is_given = |part: &Expr| !part.is_syntax(Kind::Omitted);
        let index = match subscript.operands {
            [first, last, step] if subscript.is_range() => {
                let step = if is_given(step) { step.as_integer() } else { Some(1) };
                place.is_exact &= step == Some(1);
                let mut limit = |limit, bound| {
                    if is_given(limit) {
                        call.values.value(limit, symbols)
                    } else {
                        call.entry_values.bound(array, dimension, bound, symbols)
                    }
                };
                if step > Some(0) && (is_given(first) || is_given(last)) {
                    Index::Span(limit(first, Bound::Lower), limit(last, Bound::Upper))
                } else {
                    Index::All
                }
            }
            // A vector subscript.
            _ if subscript.rank > Some(0) => {
                place.is_exact = false;
                Index::All
            }
            _ => Index::At(call.values.value(subscript, symbols)),
        };
        place.indices.push(index);
    }

    /// The array or the element whose address an argument gives: `a`, `a(i)`, `&a[i]` or `a + i`.
    pub(super) fn address(&mut self, call: &mut Activation<'_, 't>, argument: &Expr<'t>) -> Option<Place> {
        if may_be_bound_function(argument, call.procedure) {
            return None;
        }
        if !call.procedure.is_c() {
            return self.place(call, argument);
        }
        match (argument.form, argument.operands) {
            (Form::Reference(reference), subscripts)
                if matches!(argument.ty, Type::Address | Type::Unknown) =>
            {
                Some(self.decayed(call, reference, subscripts))
            }
            (Form::Syntax(label), [inner]) if label.kind == Kind::Unary && label.value == b"&" => {
                self.place(call, inner)
            }
            (Form::Syntax(label), [_, inner]) if label.kind == Kind::CCast => self.address(call, inner),
            (
                Form::Operation(Operator::Add | Operator::Subtract | Operator::Elemental(b"+" | b"-")),
                [base, offset],
            ) => {
                let mut place = self.address(call, base)?;
                let sign = if argument.node.value() == b"-" { -1 } else { 1 };
                let offset = call.values.value(offset, &mut self.plan.symbols).times(sign).ok()?;
                match place.indices.iter_mut().rfind(|it| **it != Index::All) {
                    // After a cast, the offset counts elements of another size.
                    Some(last) if !base.is_syntax(Kind::CCast) => {
                        *last = last.shifted(&offset, &self.budget).ok()?
                    }
                    _ => place = Place::somewhere_in(place.object),
                }
                Some(place)
            }
            _ => None,
        }
    }

    /// C converts an array to the address of its first element or row.
    fn decayed(
        &mut self,
        call: &mut Activation<'_, 't>,
        reference: Reference,
        subscripts: &[Expr<'t>],
    ) -> Place {
        let view = self.view(call, reference.variable);
        let mut indices = self.own_place(call, view.object, reference, subscripts).indices;
        let rank = call.procedure.variables[reference.variable].rank.unwrap_or(1);
        let unsubscripted = rank.saturating_sub(subscript_counts(reference).next().unwrap_or(0)).max(1);
        indices.resize(indices.len().max(subscripts.len() + 1), Index::All);
        let first = indices.len().saturating_sub(unsubscripted);
        indices[first] = Index::At(constant(0));
        self.through(&view, Place { indices, ..Place::whole(view.object) })
    }

    /// Lowers the reads that computing an address takes, which are not those of the array itself.
    pub(super) fn read_subscripts(&mut self, call: &mut Activation<'_, 't>, address: &Expr<'t>) {
        for operand in address.operands {
            let is_base = operand.ty == Type::Address
                || address.reference().is_none()
                    && operand.reference().is_some_and(|it| it.usage != Usage::Read);
            if is_base { self.read_subscripts(call, operand) } else { self.expression(call, operand) }
        }
    }

    /// The objects that decide which elements an expression names, apart from the array itself.
    pub(super) fn operands(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        out: &mut Vec<ObjectId>,
    ) {
        if let Some(reference) = expr.reference() {
            out.extend(&self.view(call, reference.variable).operands);
        }
        let is_pointer_arithmetic = call.procedure.is_c() && expr.reference().is_none();
        for (at, operand) in expr.operands.iter().enumerate() {
            let is_base = operand.ty == Type::Address || expr.node.value() == b"&" && at == 0;
            if is_pointer_arithmetic && is_base {
                self.operands(call, operand, out)
            } else {
                self.mentions(call, operand, out)
            }
        }
    }

    /// All the objects that an expression reads.
    pub(super) fn mentions(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        out: &mut Vec<ObjectId>,
    ) {
        // The shape of an array does not change with its values.
        let is_shape_inquiry =
            matches!(expr.operator(), Some(Operator::Intrinsic(b"size" | b"lbound" | b"ubound")));
        expr.walk(&mut |part| {
            let Some(reference) = part.reference() else { return };
            let view = self.view(call, reference.variable);
            out.extend(&view.operands);
            if !is_shape_inquiry || part.rank == Some(0) {
                out.push(view.object);
            }
        });
    }

    /// Adds numbers that are equal for two references of one call with the same form and equal subscripts.
    pub(super) fn section_key(
        &mut self,
        call: &Activation<'_, 't>,
        expr: &Expr<'t>,
        out: &mut Vec<Piecewise>,
    ) {
        out.push(constant(i64::from(expr.node.shape()) << 24 | call.number as i64));
        for operand in expr.operands {
            if operand.ty == Type::Address || expr.is_syntax(Kind::Unary) || operand.is_range() {
                self.section_key(call, operand, out);
            } else {
                out.push(call.values.value(operand, &mut self.plan.symbols));
            }
        }
    }
}
