//! Lowers expressions to accesses on the host or the device.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_semantics::ir::{Attributes, Expr, Form, Procedure, Reference, SideEffects, Statement, Usage};
use fortdiff_tree::Kind;

use super::{Activation, Lowering, Processor};
use crate::transfers::places::Place;
use crate::transfers::plan::{Access, Side, Site, Step};

#[derive(Clone, Copy)]
pub struct Mode {
    pub is_write: bool,
    pub is_definite: bool,
}

impl Mode {
    pub const READ: Self = Self { is_write: false, is_definite: true };
    pub const WRITE: Self = Self { is_write: true, is_definite: true };
    pub const MAY_READ: Self = Self { is_write: false, is_definite: false };
    pub const MAY_WRITE: Self = Self { is_write: true, is_definite: false };
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn expressions(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>) {
        statement.each_expression(&mut |expr| self.expression(call, expr));
    }

    pub(super) fn expression(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) {
        if let Form::Call(callee) = expr.form {
            return self.call_in_expression(call, expr, callee);
        }
        if may_be_bound_function(expr, call.procedure) {
            return self.unknown_call(call, expr);
        }
        if expr.side_effects.contains(SideEffects::HIDDEN) {
            return self.hidden_text(call, expr.node);
        }
        if expr.side_effects.intersects(SideEffects::READS | SideEffects::WRITES)
            && !is_built_in(expr, call.procedure)
        {
            if expr.side_effects.contains(SideEffects::WRITES) {
                return self.unknown_call(call, expr);
            }
            self.steps.push(Step::MotionBarrier);
        }
        expr.operands.iter().for_each(|operand| self.expression(call, operand));
        let Some(reference) = expr.reference() else { return };
        let variable = &call.procedure.variables[reference.variable];
        if variable.is(Attributes::VOLATILE) {
            self.steps.push(Step::MotionBarrier);
        }
        // A loop's header has already written its index.
        if variable.is(Attributes::CONSTANT | Attributes::PROCEDURE)
            || matches!(reference.usage, Usage::Inquiry | Usage::Mention)
            || reference.usage == Usage::Read && call.values.is_index(reference.variable)
        {
            return;
        }
        let Some(place) = self.place(call, expr) else { return };
        let site = call.site(expr.node);
        let (read, write) = match reference.usage {
            Usage::Bind => return self.rebind(place.object),
            Usage::Read => return self.record_access(site, place, Mode::READ),
            Usage::Write => return self.record_access(site, place, Mode::WRITE),
            Usage::Update if call.procedure.is_c() => (Mode::READ, Mode::WRITE),
            // An input statement or a masked assignment does not read what it sets.
            Usage::Update => (Mode::MAY_READ, Mode::WRITE),
            _ => (Mode::MAY_READ, Mode::MAY_WRITE),
        };
        self.record_access(site, place.clone(), read);
        self.record_access(site, place, write);
    }

    /// Adds an access on the side that runs the statement, or on both if that is not known.
    pub(super) fn record_access(&mut self, site: Site<'t>, place: Place, mut mode: Mode) {
        let object = &self.plan.objects[place.object];
        mode.is_definite &= !object.is_device_address;
        // A scalar that no clause names is passed by value or copied (OpenMP 5.8.1). OpenACC is similar.
        let is_mapped = || {
            let is_array = object.variable().rank.map_or(!place.indices.is_empty(), |rank| rank > 0);
            is_array || self.mapped_scalars.contains(&place.object)
        };
        match self.processor {
            Processor::Host => {
                self.access_through_buffer(site, &place, mode);
                self.push_access(site, place, Side::Host, mode);
            }
            Processor::Device(_) if self.private.contains(&place.object) => {}
            Processor::Device(queue) if is_mapped() => {
                let access = Access { queue, ..self.access(site, place, Side::Device, mode) };
                self.steps.push(Step::Access(Rc::new(access)));
            }
            Processor::Device(_) | Processor::Either => {
                mode.is_definite = false;
                self.push_access(site, place.clone(), Side::Host, mode);
                self.push_access(site, place, Side::Device, mode);
            }
        }
    }

    pub(super) fn push_access(&mut self, site: Site<'t>, place: Place, side: Side, mode: Mode) {
        self.steps.push(Step::Access(Rc::new(self.access(site, place, side, mode))));
    }

    fn access(&self, site: Site<'t>, place: Place, side: Side, mode: Mode) -> Access<'t> {
        Access {
            site,
            place,
            side,
            is_write: mode.is_write,
            is_definite: mode.is_definite,
            is_through_buffer: side == Side::Device && self.processor == Processor::Host,
            queue: None,
            frame: self.frame.clone(),
            scope: self.frame.clone(),
            extent: OnceCell::new(),
        }
    }
}

/// Whether `object%name(array)` is read, and no known type has such a component.
pub(super) fn may_be_bound_function(expr: &Expr, procedure: &Procedure) -> bool {
    let is_undeclared = |it: Reference| {
        let component = &procedure.variables[it.variable];
        it.usage != Usage::Write && component.parent.is_some() && component.rank.is_none()
    };
    expr.reference().is_some_and(is_undeclared)
        && expr.operands.iter().any(|it| it.rank > Some(0) && !it.is_range())
}

/// An operator or a print of an unresolved name is most likely the built-in one, and not a call.
fn is_built_in(expr: &Expr, procedure: &Procedure) -> bool {
    match expr.node.kind() {
        Kind::Binary
        | Kind::Allocate
        | Kind::Deallocate
        | Kind::Print
        | Kind::Transfer
        | Kind::FileOperation => true,
        Kind::Unary if !procedure.is_c() => true,
        _ => matches!(expr.form, Form::Reference(_) | Form::Operation(_)),
    }
}
