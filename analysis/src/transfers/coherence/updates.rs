//! Checks `update` directives as readers: one passes on what its source holds, whether or not that is the newest.

use std::rc::Rc;

use fortdiff_semantics::ir::Storage;

use super::{Coherence, Flow};
use crate::transfers::Direction;
use crate::transfers::plan::{Access, Plan, Side, Step, Transfer, TransferKind, any_step};

/// What gets the old value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Statement,
    /// An update copies it over the new one.
    OverwritingUpdate,
    /// An update may run before the kernel has ended.
    OvertakingUpdate,
    /// A kernel after the procedure, for which an update had copied the array.
    LaterKernel,
}

/// A read, on one side, of the elements that a transfer copies.
fn read_of<'t>(transfer: &Transfer<'t>, side: Side) -> Rc<Access<'t>> {
    Rc::new(Access {
        site: transfer.site,
        place: transfer.host.clone(),
        side,
        is_write: false,
        is_definite: true,
        is_through_buffer: false,
        queue: transfer.queue,
        frame: transfer.frame.clone(),
        scope: transfer.frame.clone(),
        extent: Default::default(),
    })
}

fn is_checked(transfer: &Transfer) -> bool {
    transfer.kind == TransferKind::Update && transfer.is_certain && !transfer.is_pinned
}

/// The updates by which a procedure only hands data to the device, where it stays after the procedure.
fn deliveries<'p, 't>(plan: &'p Plan<'t>) -> impl Iterator<Item = &'p Transfer<'t>> {
    plan.transfers.iter().map(Rc::as_ref).filter(|transfer| {
        let id = transfer.host.object;
        let uses_device_copy = |step: &Step| match step {
            Step::Access(access) => access.place.object == id && access.side == Side::Device,
            Step::Copy(it) => it.transfer.host.object == id && it.transfer.direction == Direction::Store,
            Step::Remap(object) => *object == id,
            _ => false,
        };
        is_checked(transfer)
            && transfer.is_explicit()
            && transfer.frame.depth == 0
            && matches!(plan.objects[id].variable().storage, Storage::Global | Storage::Dummy(_))
            && !any_step(&plan.steps, &uses_device_copy)
    })
}

/// The flows that an update may end. `is_deferred` says whether a kernel writes an object asynchronously.
pub(super) fn flows(plan: &Plan, is_deferred: impl Fn(&Flow) -> bool) -> Vec<Flow> {
    let flow = |transfer: &Transfer, writer| Flow { object: transfer.host.object, writer };
    let mut flows: Vec<Flow> = deliveries(plan).map(|it| flow(it, Side::Host)).collect();
    for transfer in plan.transfers.iter().filter(|it| is_checked(it)) {
        flows.push(flow(transfer, transfer.target().side));
        flows.extend(Some(flow(transfer, transfer.source().side)).filter(&is_deferred));
    }
    flows
}

impl<'t> Coherence<'_, 't> {
    /// After the copy itself has been applied.
    pub(super) fn check_update(&mut self, transfer: &Transfer<'t>) {
        if !is_checked(transfer) || self.pending.is_empty() {
            return;
        }
        self.read(&read_of(transfer, transfer.source().side), Reader::OverwritingUpdate);
        self.read(&read_of(transfer, transfer.target().side), Reader::OvertakingUpdate);
    }

    /// At the end of the procedure.
    pub(super) fn check_deliveries(&mut self) {
        self.wait(None);
        for transfer in deliveries(self.plan) {
            self.read(&read_of(transfer, Side::Device), Reader::LaterKernel);
        }
    }
}
