//! Finds the data clauses that copy in each iteration, where one data region around the loop would do.

use std::rc::Rc;

use fortdiff_semantics::ir::Storage;

use crate::transfers::Direction;
use crate::transfers::conflicts::Conflicts;
use crate::transfers::places::{ObjectId, is_part_of};
use crate::transfers::plan::{JumpKind, LoopHead, Plan, Side, Step, Transfer, TransferKind};

pub struct Region<'t> {
    pub head: Rc<LoopHead<'t>>,
    /// The copies that it replaces, which all name the same elements. There is at least one.
    pub transfers: Vec<Rc<Transfer<'t>>>,
}

impl Region<'_> {
    pub fn has(&self, direction: Direction) -> bool {
        self.transfers.iter().any(|it| it.direction == direction)
    }
}

/// Each is around a loop of the analysed procedure, the outermost that will do.
pub fn regions<'t>(plan: &Plan<'t>) -> Vec<Region<'t>> {
    let mut found = Vec::new();
    search(&Conflicts::new(plan), &plan.steps, &mut Vec::new(), &mut found);
    found
}

fn search<'t>(
    conflicts: &Conflicts<'_, 't>,
    steps: &[Step<'t>],
    held: &mut Vec<ObjectId>,
    out: &mut Vec<Region<'t>>,
) {
    for step in steps {
        match step {
            Step::Branch(arms) => arms.iter().for_each(|arm| search(conflicts, &arm.steps, held, out)),
            Step::Loop(head, body) if head.site.within.is_none() => {
                let outer = held.len();
                let mut data = Vec::new();
                add_candidates(conflicts.plan, body, &mut data);
                data.sort_unstable();
                data.dedup();
                data.retain(|object| !held.contains(object));
                for object in data {
                    if let Some(transfers) = replaceable(conflicts, step, head.frame.depth, object) {
                        out.push(Region { head: head.clone(), transfers });
                        held.push(object);
                    }
                }
                search(conflicts, body, held, out);
                held.truncate(outer);
            }
            _ => {}
        }
    }
}

/// The arrays that a clause copies in every iteration.
fn add_candidates(plan: &Plan, body: &[Step], out: &mut Vec<ObjectId>) {
    for step in body {
        match step {
            Step::Copy(placed) if !placed.transfer.is_statement() => {
                let (transfer, object) = (&placed.transfer, &plan.objects[placed.transfer.host.object]);
                let is_written_here =
                    transfer.site.within.is_none() && transfer.form != TransferKind::Implicit;
                // Most likely some other procedure keeps a global array on the device.
                let is_own = matches!(object.variable().storage, Storage::Local | Storage::Dummy(_))
                    && object.parent.is_none();
                let is_likely = transfer.is_certain || is_written_here || is_own;
                out.extend(
                    (is_likely && object.call == 0 && !object.variable().is_scalar())
                        .then_some(transfer.host.object),
                );
            }
            Step::Loop(_, inner) => add_candidates(plan, inner, out),
            _ => {}
        }
    }
}

/// The loop's copies of an object, if the host does not need them before the loop ends.
fn replaceable<'t>(
    conflicts: &Conflicts<'_, 't>,
    whole: &Step<'t>,
    depth: usize,
    object: ObjectId,
) -> Option<Vec<Rc<Transfer<'t>>>> {
    let (mut transfers, mut host_writes) = (Vec::<Rc<Transfer>>::new(), Vec::new());
    let (mut is_barred, mut is_read_by_host, mut is_written, mut is_unsaved) = (false, false, false, false);
    whole.walk(&mut |step| match step {
        _ if is_barred || conflicts.budget.spend(1).is_err() => is_barred = true,
        Step::Access(access) => {
            let is_own = conflicts.may_alias(access.place.object, object);
            is_barred |= is_own && (access.queue.is_some() || access.place.object != object);
            host_writes.extend((access.side == Side::Host && access.is_write).then_some(access.place.object));
            is_read_by_host |= is_own && access.side == Side::Host;
            is_unsaved |= is_own && access.is_write;
            is_written |= is_unsaved;
        }
        Step::Copy(placed) => {
            let own = &placed.transfer;
            let (target, side) = own.ends()[1];
            if own.host.object == object {
                is_unsaved &= own.direction == Direction::Load;
                transfers.push(own.clone());
            } else {
                is_barred |= own.ends().iter().any(|(place, _)| conflicts.may_alias(place.object, object));
                host_writes.extend((side == Side::Host).then_some(target.object));
            }
        }
        // What the device wrote is dropped here, and the next iteration relies on that.
        Step::Remap(own) => is_barred |= *own == object && is_unsaved,
        Step::Rebind(own) => host_writes.push(*own),
        Step::MotionBarrier | Step::Havoc(_) | Step::Jump(JumpKind::Return, _) => is_barred = true,
        Step::Jump(JumpKind::ExitLoop(own) | JumpKind::NextIteration(own) | JumpKind::ExitBlock(own), _) => {
            is_barred |= *own < depth
        }
        _ => {}
    });
    let first = transfers.first()?;
    let is_plain = |it: &Rc<Transfer>| {
        !it.is_statement()
            && !it.is_pinned
            && it.condition.is_none()
            && it.queue.is_none()
            && it.host == first.host
    };
    let is_changed = |&written: &ObjectId| {
        is_part_of(&conflicts.plan.objects, object, written)
            || transfers.iter().flat_map(|it| &it.operands).any(|&it| conflicts.may_alias(it, written))
    };
    let is_invariant = transfers.iter().all(is_plain) && !host_writes.iter().any(is_changed);
    (is_invariant && !is_barred && !(is_read_by_host && is_written)).then_some(transfers)
}
