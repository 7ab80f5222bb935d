//! Lowers calls: DMA calls, callees in sight, and the others.

use std::rc::Rc;

use fortdiff_poly::{Affine, Piecewise};
use fortdiff_semantics::ir::{
    Attributes, Callee, Expr, Procedure, SideEffects, Storage, Usage, VarId, Variable,
};
use fortdiff_semantics::walk::{Role, WriteSet};
use fortdiff_tree::{Kind, Node};

use super::accesses::Mode;
use super::callees::MAX_CALL_DEPTH;
use super::references::{View, Window};
use super::{Activation, Lowering, Processor};
use crate::transfers::places::{Index, ObjectId, Place, constant, is_nonlocal, may_alias};
use crate::transfers::plan::{Arm, Buffer, JumpKind, Side, Site, Step, Transfer, TransferKind};
use crate::transfers::{Direction, DmaCall};

/// The part of a host's array that a DMA buffer holds.
#[derive(Clone, PartialEq)]
pub struct BufferMapping {
    pub window: Place,
    /// From the buffer's subscript to the array's.
    pub shift: Piecewise,
    /// The buffer has held nothing else, so its other elements stand for the array's too.
    pub is_sole: bool,
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn call_in_expression(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        callee: &Callee<'t>,
    ) {
        if self.dma.find(callee.name).is_some() {
            return self.unknown_call(call, expr);
        }
        if callee.definition.is_none()
            && !expr.side_effects.contains(SideEffects::WRITES)
            && expr.side_effects.contains(SideEffects::VISIBLE)
        {
            // An intrinsic subroutine or C's output, which may read what a pointer leads to.
            for argument in expr.operands {
                self.expression(call, argument);
                if let Some(place) = self.address(call, argument).filter(|_| call.procedure.is_c()) {
                    self.record_access(
                        call.site(argument.node),
                        Place::somewhere_in(place.object),
                        Mode::MAY_READ,
                    );
                }
            }
            return;
        }
        // C may skip an operand, and Fortran a function, so nothing in one is sure to run.
        let mut is_followed = false;
        let steps = self.nested(|this| is_followed = this.inline(call, expr, callee));
        match is_followed {
            true => self.optional(steps),
            false => self.unknown_call(call, expr),
        }
    }

    /// Steps that may not all run.
    pub(super) fn optional(&mut self, steps: Vec<Step<'t>>) {
        self.steps.push(Step::Branch([steps, Vec::new()].map(|steps| Arm { steps, end: None }).into()));
    }

    pub(super) fn unknown_call(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) {
        let mut given = Vec::new();
        expr.operands.iter().for_each(|argument| self.mentions(call, argument, &mut given));
        // An element that C passes by value is read here.
        for argument in
            expr.operands.iter().filter(|it| call.procedure.is_c() && it.ty.is_numeric() && it.is_pure())
        {
            self.expression(call, argument);
        }
        if expr.side_effects.contains(SideEffects::HIDDEN) {
            return self.hidden_text(call, expr.node);
        } else if self.processor == Processor::Host && expr.side_effects.contains(SideEffects::WRITES) {
            return self.havoc(Some(given));
        }
        // A pure procedure and a device's routine copy nothing, and touch what they are given.
        expr.operands.iter().for_each(|argument| self.expression(call, argument));
        self.steps.push(Step::MotionBarrier);
    }

    /// An include line, or a macro. A macro in sight names only its arguments and the exposed variables.
    pub(super) fn hidden_text(&mut self, call: &mut Activation<'_, 't>, node: Node<'t>) {
        let is_known = node.kind() == Kind::MacroStatement
            && self.program.macros(call.procedure.unit()).expansion(node.value()).is_some();
        if !is_known {
            return self.havoc_all(call);
        }
        let is_named = |it: &Variable| {
            it.is(Attributes::EXPOSED)
                || node.subtree().any(|word| word.value().eq_ignore_ascii_case(it.name))
        };
        let given = self.data_of(call, is_named);
        self.havoc(Some(given));
    }

    /// Anything may happen here to what the procedure can name.
    pub(super) fn havoc_all(&mut self, call: &mut Activation<'_, 't>) {
        let is_hosted = call.procedure.node.units().nth(1).is_some_and(|host| host.kind() != Kind::Module);
        let given = (call.caller.is_some() && !is_hosted).then(|| self.data_of(call, |_| true));
        self.havoc(given);
    }

    fn data_of(
        &mut self,
        call: &mut Activation<'_, 't>,
        is_chosen: impl Fn(&Variable) -> bool,
    ) -> Vec<ObjectId> {
        let variables = &call.procedure.variables;
        variables
            .keys()
            .filter(|&id| is_chosen(&variables[id]))
            .map(|id| self.view(call, id).object)
            .collect()
    }

    /// Lowers the callee's body in the place of the call, if it can.
    pub(super) fn inline(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        callee: &Callee<'t>,
    ) -> bool {
        let Some(unit) = callee.definition else { return false };
        let stack = || std::iter::successors(Some(&*call), |it| it.caller);
        if stack().count() > MAX_CALL_DEPTH
            || stack().any(|it| it.procedure.unit().id() == unit.id())
            || unit.node.size() > self.allowance
            || !self.callees.includes(unit)
        {
            return false;
        }
        self.allowance -= unit.node.size();
        let procedure = self.program.procedure(unit);
        let Some(arguments) = pair_arguments(&procedure, expr) else { return false };
        let start = self.steps.len();
        let given: Vec<_> =
            arguments.iter().map(|&(dummy, actual)| self.argument(call, &procedure, dummy, actual)).collect();

        self.calls += 1;
        let mut inner =
            Activation::new(&procedure, Some(call), self.calls, call.root_call.or(Some(expr.node)));
        self.bind_values(call, &mut inner, &arguments);
        for ((dummy, _), (place, operands)) in arguments.into_iter().zip(given) {
            let view = match place {
                Some(place) => {
                    View { object: place.object, window: self.window(&inner, dummy, &place), operands }
                }
                None => {
                    View { object: self.add_object(&mut inner, dummy, None), window: Window::Whole, operands }
                }
            };
            inner.views[dummy] = Some(Rc::new(view));
        }
        let scalars = std::mem::take(&mut self.mapped_scalars);
        if self.processor != Processor::Host {
            self.mapped_scalars.clone_from(&scalars);
        }
        let steps = self.nested(|this| this.body(&mut inner));
        self.mapped_scalars = scalars;
        let depth = self.frame.depth;
        match steps.iter().any(|step| {
            step.any(&|it| matches!(it, Step::Jump(JumpKind::ExitBlock(own), _) if *own == depth))
        }) {
            true => self.optional(steps),
            false => self.steps.extend(steps),
        }
        self.forget_results(call, start);
        true
    }

    /// Evaluates an argument. Gives the place that it passes by reference, and the data that it depends on.
    fn argument(
        &mut self,
        call: &mut Activation<'_, 't>,
        callee: &Procedure<'t>,
        dummy: VarId,
        actual: &Expr<'t>,
    ) -> (Option<Place>, Vec<ObjectId>) {
        let mut operands = Vec::new();
        let is_value = callee.variables[dummy].is(Attributes::VALUE);
        let place = if is_value { None } else { self.address(call, actual) };
        if place.is_some() {
            self.operands(call, actual, &mut operands);
            self.read_subscripts(call, actual);
        } else {
            self.mentions(call, actual, &mut operands);
            self.expression(call, actual);
        }
        (place, operands)
    }

    fn read_subscripts(&mut self, call: &mut Activation<'_, 't>, address: &Expr<'t>) {
        for operand in address.operands {
            let is_base = address.reference().is_none()
                && operand.reference().is_some_and(|it| it.usage != Usage::Read)
                || operand.ty == fortdiff_semantics::ir::Type::Address;
            if is_base { self.read_subscripts(call, operand) } else { self.expression(call, operand) }
        }
    }

    /// Gives the callee's scalars the values that they have in the caller.
    fn bind_values(
        &mut self,
        call: &Activation<'_, 't>,
        inner: &mut Activation<'_, 't>,
        arguments: &[(VarId, &Expr<'t>)],
    ) {
        let (procedure, symbols) = (inner.procedure, &mut self.plan.symbols);
        inner.values.depth = call.values.depth;
        inner.values.havoc_all(symbols);
        for &(dummy, actual) in arguments.iter().filter(|(dummy, _)| procedure.variables[*dummy].is_scalar())
        {
            if procedure.variables[dummy].ty.is_floating() == actual.ty.is_floating() {
                inner.values.set(dummy, call.values.value(actual, symbols));
            }
        }
        for (id, variable) in procedure.variables.iter_enumerated() {
            let in_caller = || call.procedure.variables.position(|it| it.origin == variable.origin);
            let mut stored = |same: VarId| {
                call.values.stored(same, 0, Vec::new(), call.procedure.variables[same].mention, symbols)
            };
            if self.callees.is_invariant(variable) {
                let value = self.invariant_values.entry(variable.origin).or_insert_with(|| {
                    Affine::var(symbols.synthetic(Role::Initial, 0, procedure.name_of(id))).into()
                });
                inner.values.set_invariant(id, value.clone());
            } else if let Some(same) =
                (is_nonlocal(variable) && variable.is_scalar()).then(in_caller).flatten()
            {
                inner.values.set(id, stored(same));
            }
        }

        inner.entry_values = inner.values.clone();
    }

    /// Gives new values to the caller's variables that the steps from `start` on may write.
    fn forget_results(&mut self, call: &mut Activation<'_, 't>, start: usize) {
        let (mut changed, mut written) = (Vec::new(), WriteSet::default());
        for step in &self.steps[start..] {
            step.walk(&mut |it| match it {
                Step::Access(access) if access.is_write => changed.push(access.place.object),
                Step::Copy(placed) => changed.push(placed.transfer.target().place.object),
                Step::Rebind(object) => changed.push(*object),
                Step::Havoc(given) => {
                    // As the model does, trust an unknown call to leave a global size alone.
                    let is_invariant =
                        |object: &ObjectId| self.callees.is_invariant(self.plan.objects[*object].variable());
                    changed.extend(given.iter().flat_map(|it| it.iter()).filter(|it| !is_invariant(it)));
                    written.side_effects |= SideEffects::WRITES;
                }
                _ => {}
            });
        }
        changed.sort_unstable();
        changed.dedup();
        let data = &self.plan.objects;
        changed.retain(|&object| data[object].call <= call.number || !data[object].is_automatic());
        for (id, variable) in call.procedure.variables.iter_enumerated() {
            let is_changed = changed.iter().any(|&object| match &call.views[id] {
                Some(view) => {
                    view.object == object || variable.is_scalar() && may_alias(data, view.object, object)
                }
                None => data[object].variable().origin == variable.origin,
            });
            written.variables.extend(is_changed.then_some((id, Usage::Write)));
        }
        call.values.havoc(&written, &mut self.plan.symbols);
    }

    /// Lowers a statement that is a DMA call.
    pub(super) fn dma_call(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: Node<'t>,
        expr: &Expr<'t>,
        callee: &Callee<'t>,
    ) -> bool {
        let Some((form, direction)) = self.dma.find(callee.name) else { return false };
        let is_plain = |it: &Expr| {
            it.node.kind() != Kind::KeywordArgument
                && !it.any(&|part| {
                    matches!(part.form, fortdiff_semantics::ir::Form::Call(_))
                        || part.side_effects.contains(SideEffects::HIDDEN)
                        || part
                            .reference()
                            .is_some_and(|it| matches!(it.usage, Usage::Write | Usage::Update | Usage::Bind))
                })
        };
        let is_understood = self.processor == Processor::Host && expr.operands.iter().all(is_plain);
        if is_understood.then(|| self.dma_steps(call, statement, expr, form, direction)).flatten().is_none() {
            self.unknown_call(call, expr);
        }
        true
    }

    fn dma_steps(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: Node<'t>,
        expr: &Expr<'t>,
        form: &DmaCall,
        direction: Option<Direction>,
    ) -> Option<()> {
        let count = expr.operands.get(form.count).map(|it| call.values.value(it, &mut self.plan.symbols));
        let local_start = self.address(call, expr.operands.get(form.local)?)?;
        let host_start = match form.host {
            Some(position) => Some(self.address(call, expr.operands.get(position)?)?),
            None => None,
        };
        let (mut operands, mut spelling, mut is_pinned) = (Vec::new(), Vec::from_iter(count.clone()), false);
        let mut settings = Vec::new();
        spelling.push(constant(form.counts_bytes.into()));
        for (position, argument) in expr.operands.iter().enumerate() {
            if position == form.local || Some(position) == form.host {
                self.operands(call, argument, &mut operands);
                self.section_key(call, argument, &mut spelling);
                self.read_subscripts(call, argument);
            } else {
                // A further variable may be a tag or a reply word, which other calls wait on.
                let is_constant = |id: VarId| call.procedure.variables[id].is(Attributes::CONSTANT);
                let is_settable = |it: &Expr| {
                    it.reference().is_some_and(|own| match call.procedure.is_c() {
                        true => own.usage != Usage::Read,
                        false => !is_constant(own.variable),
                    })
                };
                if position != form.count {
                    is_pinned |= argument.any(&is_settable);
                    settings.push(call.values.value(argument, &mut self.plan.symbols));
                }
                self.mentions(call, argument, &mut operands);
                let is_count = position == form.count;
                self.expression(
                    call,
                    &if is_count {
                        self.program.arena.used(*argument, Usage::Read)
                    } else {
                        argument.clone()
                    },
                );
            }
        }
        let (site, is_c) = (call.site(statement), call.procedure.is_c());
        let local = self.stretch(&local_start, count.as_ref(), form, is_c);
        let (Some(direction), Some(host_start)) = (direction, host_start) else {
            self.record_access(site, local.clone(), Mode::READ);
            self.record_access(site, local, Mode::WRITE);
            return Some(());
        };
        let host = self.stretch(&host_start, count.as_ref(), form, is_c);
        let alignment = match (&local.indices[..], &host.indices[..]) {
            ([Index::Span(near, _)], [Index::Span(far, _)]) => far.minus(near, &self.budget).ok(),
            _ => None,
        };
        self.pair_buffer(local.object, &host, alignment.clone().filter(|_| local.is_exact && host.is_exact));
        let [near, far] = [&local, &host].map(|it| &self.plan.objects[it.object]);
        is_pinned |= near.element_bytes() != far.element_bytes() || local.object == host.object;
        let target = if direction == Direction::Load { local.object } else { host.object };
        let start = self.steps.len();
        let is_aligned = expr.operands.iter().all(|it| self.is_aligned(call, it));
        self.push_transfer(Transfer {
            is_aligned,
            site,
            item: None,
            direction,
            kind: TransferKind::Dma,
            buffer: Some(Buffer {
                place: local,
                alignment: [alignment.map_or_else(|| spelling.clone(), |shift| vec![shift]), settings]
                    .concat(),
            }),
            host,
            section_key: spelling,
            operands,
            condition: None,
            is_certain: true,
            is_pinned,
            queue: None,
            frame: self.frame.clone(),
        });
        if !self.plan.objects[target].variable().ty.is_floating() {
            self.forget_results(call, start);
        }
        Some(())
    }

    /// The elements that follow an address.
    fn stretch(&self, start: &Place, count: Option<&Piecewise>, form: &DmaCall, is_c: bool) -> Place {
        let (object, budget) = (&self.plan.objects[start.object], &self.budget);
        let exact = || {
            let count = match form.counts_bytes {
                true => count?.trunc_div(object.element_bytes()?, budget).ok()?,
                false => count?.clone(),
            };
            let at = if is_c { start.indices.len().checked_sub(1)? } else { 0 };
            let bounds = object.bounds.get(at).cloned().unwrap_or_default();
            let first = start.indices.get(at)?.values().next().cloned().or(bounds.lower.clone())?;
            let last = first.plus(&count, budget).ok()?.minus(&constant(1), budget).ok()?;
            let is_one_row =
                start.indices.iter().enumerate().all(|(own, it)| own == at || matches!(it, Index::At(_)));
            let fits =
                || bounds.upper.as_ref()?.lt_set(&last, budget).and_then(|past| past.is_empty(budget)).ok();
            let mut indices = start.indices.clone();
            indices[at] = Index::Span(first, last.clone());
            (start.indices.len() == 1 || is_one_row && fits()?).then_some(Place { indices, ..start.clone() })
        };
        start.is_exact.then(exact).flatten().unwrap_or(Place::somewhere_in(start.object))
    }

    fn pair_buffer(&mut self, buffer: ObjectId, host: &Place, shift: Option<Piecewise>) {
        let earlier = self.buffers.remove(&buffer);
        let is_same =
            |it: &BufferMapping| it.window.object == host.object && Some(&it.shift) == shift.as_ref();
        let mut transfers = self.plan.transfers.iter();
        let is_sole = !transfers.any(|it| {
            it.buffer.as_ref().is_some_and(|Buffer { place, alignment }| {
                place.object == buffer
                    && (it.host.object != host.object || alignment.first() != shift.as_ref())
            })
        });
        // What the buffer held may have been meant for this other array, so it is missed nowhere.
        if let Some(earlier) = earlier.filter(|it| !is_same(it)) {
            let site = self.plan.transfers.last().map(|it| it.site);
            site.into_iter().for_each(|site| {
                self.push_access(site, Place::whole(earlier.window.object), Side::Device, Mode::MAY_WRITE);
            });
        }
        self.buffers
            .extend(shift.map(|shift| (buffer, BufferMapping { window: host.clone(), shift, is_sole })));
    }

    /// Restates a use of a DMA buffer as one of the host's array on the device.
    pub(super) fn access_through_buffer(&mut self, site: Site<'t>, place: &Place, mode: Mode) {
        let Some(mapping) = self.buffers.get(&place.object) else { return };
        let shifted =
            place.indices.first().and_then(|index| index.shifted(&mapping.shift, &self.budget).ok());
        let indices = shifted.into_iter().filter(|it| *it != Index::All).collect::<Vec<_>>();
        let own = Place { object: mapping.window.object, indices, is_exact: place.is_exact };
        let is_within = || mapping.window.includes(&own, &self.plan.objects, &self.budget);
        let is_definite = mode.is_definite && !own.is_unbounded() && (mapping.is_sole || is_within());
        self.push_access(site, own, Side::Device, Mode { is_definite, ..mode });
    }
}

/// Each dummy with its actual argument; `None` if they cannot be paired for the whole call.
fn pair_arguments<'a, 't>(callee: &Procedure<'t>, call: &'a Expr<'t>) -> Option<Vec<(VarId, &'a Expr<'t>)>> {
    let mut moves_pointer = false;
    for statement in callee.body.iter().filter(|_| callee.is_c()) {
        statement.walk_expressions(&mut |part| {
            moves_pointer |= part.reference().is_some_and(|it| {
                let variable = &callee.variables[it.variable];
                it.usage == Usage::Bind
                    && variable.parent.is_none()
                    && matches!(variable.storage, Storage::Dummy(_))
            });
        });
    }
    let is_opaque_address = |(dummy, actual): &(VarId, &Expr)| {
        callee.is_c()
            && !callee.variables[*dummy].is(Attributes::VALUE)
            && actual.any(&|it| {
                matches!(it.form, fortdiff_semantics::ir::Form::Call(_))
                    || it.node.kind() == Kind::CConditional
            })
    };
    let bound = callee
        .dummies
        .iter()
        .zip(callee.actual_arguments(call)?)
        .filter_map(|(dummy, actual)| Some((*dummy, actual?)));
    let pairs: Vec<_> = bound.map(|(dummy, actual)| Some((dummy?, actual))).collect::<Option<_>>()?;
    (!moves_pointer && !pairs.iter().any(is_opaque_address)).then_some(pairs)
}
