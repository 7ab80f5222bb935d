//! Lowers DMA calls, and restates each access to a buffer as one to the host's array on the device.
//!
//! ```text
//! call dma_load(buf, a(k), n)     load a(k:k+n-1), so buf(i) stands for a(i + k - 1)
//! buf(2) = 0                      write buf(2) on the host, and a(k+1) on the device
//! ```

use fortdiff_poly::Piecewise;
use fortdiff_semantics::ir::{Attributes, Callee, Expr, Form, SideEffects, Usage};
use fortdiff_tree::{Kind, Node};

use super::accesses::Mode;
use super::{Activation, Lowering, Processor};
use crate::transfers::places::{Index, ObjectId, Place, constant};
use crate::transfers::plan::{Buffer, Side, Site, Transfer, TransferKind};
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

/// The arguments of a DMA call.
struct Arguments {
    local: Place,
    /// A work call has none.
    host: Option<Place>,
    operands: Vec<ObjectId>,
    section_key: Vec<Piecewise>,
    /// The values of the arguments other than the two addresses and the count.
    options: Vec<Piecewise>,
    /// One of those may be a tag or a reply word, which other calls wait on.
    may_set_option: bool,
}

/// Whether an argument is positional and has no side effect.
fn is_plain(argument: &Expr) -> bool {
    let has_effect = |part: &Expr| {
        matches!(part.form, Form::Call(_))
            || part.side_effects.contains(SideEffects::HIDDEN)
            || part
                .reference()
                .is_some_and(|it| matches!(it.usage, Usage::Write | Usage::Update | Usage::Bind))
    };
    argument.node.kind() != Kind::KeywordArgument && !argument.any(&has_effect)
}

impl<'t> Lowering<'_, 't> {
    /// Lowers a call statement if it is a DMA call, and tells whether it is.
    pub(super) fn dma_call(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: Node<'t>,
        expr: &Expr<'t>,
        callee: &Callee<'t>,
    ) -> bool {
        let Some((form, direction)) = self.dma.find(callee.name) else { return false };
        if self.processor == Processor::Host
            && expr.operands.iter().all(is_plain)
            && let Some(mut arguments) = self.dma_arguments(call, expr, form)
        {
            let site = call.site(statement);
            if let Some((direction, host)) = direction.zip(arguments.host.take()) {
                self.dma_transfer(call, site, expr, direction, host, arguments);
            } else {
                self.record_access(site, arguments.local.clone(), Mode::READ);
                self.record_access(site, arguments.local, Mode::WRITE);
            }
        } else {
            self.unknown_call(call, expr);
        }
        true
    }

    /// Evaluates the arguments. `None`, and no step, if an address is not understood.
    fn dma_arguments(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        form: &DmaCall,
    ) -> Option<Arguments> {
        let procedure = call.procedure;
        let count = expr.operands.get(form.count).map(|it| call.values.value(it, &mut self.plan.symbols));
        let mut block_at = |position: usize| {
            let start = self.address(call, expr.operands.get(position)?)?;
            let block = count.as_ref().and_then(|count| self.block(call, &start, count, form));
            Some(block.unwrap_or(Place::somewhere_in(start.object)))
        };
        let mut arguments = Arguments {
            local: block_at(form.local)?,
            host: match form.host {
                Some(position) => Some(block_at(position)?),
                None => None,
            },
            operands: Vec::new(),
            section_key: count.into_iter().chain([constant(form.counts_bytes.into())]).collect(),
            options: Vec::new(),
            may_set_option: false,
        };
        let is_settable = |part: &Expr| match part.reference() {
            Some(reference) if procedure.is_c() => reference.usage != Usage::Read,
            Some(reference) => !procedure.variables[reference.variable].is(Attributes::CONSTANT),
            None => false,
        };
        for (position, argument) in expr.operands.iter().enumerate() {
            if position == form.local || Some(position) == form.host {
                self.operands(call, argument, &mut arguments.operands);
                self.section_key(call, argument, &mut arguments.section_key);
                self.read_subscripts(call, argument);
            } else if position == form.count {
                self.mentions(call, argument, &mut arguments.operands);
                self.expression(call, &self.program.arena.used(*argument, Usage::Read));
            } else {
                arguments.may_set_option |= argument.any(&is_settable);
                arguments.options.push(call.values.value(argument, &mut self.plan.symbols));
                self.mentions(call, argument, &mut arguments.operands);
                self.expression(call, argument);
            }
        }
        Some(arguments)
    }

    /// The elements that follow an address, if they lie in one row of C or one column of Fortran.
    fn block(&self, call: &Activation, start: &Place, count: &Piecewise, form: &DmaCall) -> Option<Place> {
        if !start.is_exact {
            return None;
        }
        let (object, budget) = (&self.plan.objects[start.object], &self.budget);
        let length = if form.counts_bytes {
            count.trunc_div(object.element_bytes()?, budget).ok()?
        } else {
            count.clone()
        };
        let contiguous = if call.procedure.is_c() { start.indices.len().checked_sub(1)? } else { 0 };
        let bounds = object.bounds.get(contiguous).cloned().unwrap_or_default();
        let first = start.indices.get(contiguous)?.values().next().cloned().or(bounds.lower)?;
        let last = first.plus(&length, budget).ok()?.minus(&constant(1), budget).ok()?;
        if start.indices.len() > 1 {
            let is_one_row = start
                .indices
                .iter()
                .enumerate()
                .all(|(at, index)| at == contiguous || matches!(index, Index::At(_)));
            if !is_one_row || !bounds.upper?.lt_set(&last, budget).ok()?.is_empty(budget).ok()? {
                return None;
            }
        }
        let mut block = start.clone();
        block.indices[contiguous] = Index::Span(first, last);
        Some(block)
    }

    fn dma_transfer(
        &mut self,
        call: &mut Activation<'_, 't>,
        site: Site<'t>,
        expr: &Expr<'t>,
        direction: Direction,
        host: Place,
        arguments: Arguments,
    ) {
        let Arguments { local, operands, section_key, options, may_set_option, .. } = arguments;
        let shift = match (&local.indices[..], &host.indices[..]) {
            ([Index::Span(in_buffer, _)], [Index::Span(in_host, _)]) => {
                in_host.minus(in_buffer, &self.budget).ok()
            }
            _ => None,
        };
        self.map_buffer(local.object, &host, shift.clone());
        let mut alignment = shift.map_or_else(|| section_key.clone(), |shift| vec![shift]);
        alignment.extend(options);
        let element_bytes = |place: &Place| self.plan.objects[place.object].element_bytes();
        let transfer = Transfer {
            site,
            item: None,
            direction,
            kind: TransferKind::Dma,
            is_pinned: may_set_option
                || element_bytes(&local) != element_bytes(&host)
                || local.object == host.object,
            buffer: Some(Buffer { place: local, alignment }),
            host,
            section_key,
            operands,
            condition: None,
            is_certain: true,
            is_aligned: expr.operands.iter().all(|it| self.is_aligned(call, it)),
            queue: None,
            frame: self.frame.clone(),
        };
        let may_copy_integers =
            !self.plan.objects[transfer.target().place.object].variable().ty.is_floating();
        let start = self.steps.len();
        self.push_transfer(transfer);
        if may_copy_integers {
            self.havoc_written(call, start);
        }
    }

    /// From here on the buffer stands for this window of a host's array, or for none if the shift is not known.
    fn map_buffer(&mut self, buffer: ObjectId, window: &Place, shift: Option<Piecewise>) {
        let is_same = |object: ObjectId, other_shift: Option<&Piecewise>| {
            object == window.object && other_shift == shift.as_ref()
        };
        // What the buffer held may have been meant for this other array, so the earlier one does not miss it.
        if let Some(earlier) = self.buffers.remove(&buffer)
            && !is_same(earlier.window.object, Some(&earlier.shift))
            && let Some(site) = self.plan.transfers.last().map(|it| it.site)
        {
            self.push_access(site, Place::whole(earlier.window.object), Side::Device, Mode::MAY_WRITE);
        }
        let is_sole = self.plan.transfers.iter().all(|it| match &it.buffer {
            Some(own) if own.place.object == buffer => is_same(it.host.object, own.alignment.first()),
            _ => true,
        });
        if let Some(shift) = shift {
            self.buffers.insert(buffer, BufferMapping { window: window.clone(), shift, is_sole });
        }
    }

    /// If the place is in a mapped buffer, adds the same access to the host's array on the device.
    pub(super) fn access_through_buffer(&mut self, site: Site<'t>, place: &Place, mode: Mode) {
        let Some(mapping) = self.buffers.get(&place.object) else { return };
        let mut restated = Place { is_exact: place.is_exact, ..Place::whole(mapping.window.object) };
        if let Some(index) = place.indices.first()
            && *index != Index::All
        {
            restated.indices.extend(index.shifted(&mapping.shift, &self.budget));
        }
        let is_definite = mode.is_definite
            && !restated.is_unbounded()
            && (mapping.is_sole || mapping.window.includes(&restated, &self.plan.objects, &self.budget));
        self.push_access(site, restated, Side::Device, Mode { is_definite, ..mode });
    }
}
