//! Finds the data clauses that copy in each iteration, where one data region around the loop would do.

use std::rc::Rc;

use fortdiff_semantics::ir::Storage;

use crate::transfers::Direction;
use crate::transfers::conflicts::Judge;
use crate::transfers::places::{DatumId, hangs_on};
use crate::transfers::plan::{Cycle, Form, Leap, Plan, Side, Step, Transfer};

pub struct Region<'t> {
    pub cycle: Rc<Cycle<'t>>,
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
    search(&Judge::new(plan), &plan.steps, &mut Vec::new(), &mut found);
    found
}

fn search<'t>(judge: &Judge<'_, 't>, steps: &[Step<'t>], held: &mut Vec<DatumId>, out: &mut Vec<Region<'t>>) {
    for step in steps {
        match step {
            Step::Branch(arms) => arms.iter().for_each(|arm| search(judge, &arm.steps, held, out)),
            Step::Loop(cycle, body) if cycle.site.within.is_none() => {
                let outer = held.len();
                let mut data = Vec::new();
                add_candidates(judge.plan, body, &mut data);
                data.sort_unstable();
                data.dedup();
                data.retain(|datum| !held.contains(datum));
                for datum in data {
                    if let Some(transfers) = replaceable(judge, step, cycle.frame.depth, datum) {
                        out.push(Region { cycle: cycle.clone(), transfers });
                        held.push(datum);
                    }
                }
                search(judge, body, held, out);
                held.truncate(outer);
            }
            _ => {}
        }
    }
}

/// The arrays that a clause copies in every iteration.
fn add_candidates(plan: &Plan, body: &[Step], out: &mut Vec<DatumId>) {
    for step in body {
        match step {
            Step::Copy(placed) if !placed.transfer.is_statement() => {
                let (transfer, datum) = (&placed.transfer, &plan.data[placed.transfer.host.datum]);
                let is_written_here = transfer.site.within.is_none() && transfer.form != Form::Implicit;
                // Most likely some other procedure keeps a global array on the device.
                let is_own = matches!(datum.variable().storage, Storage::Local | Storage::Dummy(_))
                    && datum.parent.is_none();
                let is_likely = transfer.is_certain || is_written_here || is_own;
                out.extend(
                    (is_likely && datum.call == 0 && !datum.variable().is_scalar())
                        .then_some(transfer.host.datum),
                );
            }
            Step::Loop(_, inner) => add_candidates(plan, inner, out),
            _ => {}
        }
    }
}

/// The loop's copies of a datum, if the host does not need them before the loop ends.
fn replaceable<'t>(
    judge: &Judge<'_, 't>,
    whole: &Step<'t>,
    depth: usize,
    datum: DatumId,
) -> Option<Vec<Rc<Transfer<'t>>>> {
    let (mut transfers, mut host_writes) = (Vec::<Rc<Transfer>>::new(), Vec::new());
    let (mut is_barred, mut is_read_by_host, mut is_written, mut is_unsaved) = (false, false, false, false);
    whole.walk(&mut |step| match step {
        _ if is_barred || judge.budget.spend(1).is_err() => is_barred = true,
        Step::Use(used) => {
            let is_own = judge.may_alias(used.place.datum, datum);
            is_barred |= is_own && (used.queue.is_some() || used.place.datum != datum);
            host_writes.extend((used.side == Side::Host && used.is_write).then_some(used.place.datum));
            is_read_by_host |= is_own && used.side == Side::Host;
            is_unsaved |= is_own && used.is_write;
            is_written |= is_unsaved;
        }
        Step::Copy(placed) => {
            let own = &placed.transfer;
            let (target, side) = own.ends()[1];
            if own.host.datum == datum {
                is_unsaved &= own.direction == Direction::Load;
                transfers.push(own.clone());
            } else {
                is_barred |= own.ends().iter().any(|(place, _)| judge.may_alias(place.datum, datum));
                host_writes.extend((side == Side::Host).then_some(target.datum));
            }
        }
        // What the device wrote is dropped here, and the next iteration relies on that.
        Step::Remap(own) => is_barred |= *own == datum && is_unsaved,
        Step::Rebind(own) => host_writes.push(*own),
        Step::Fence | Step::Unknown(_) | Step::Jump(Leap::Return, _) => is_barred = true,
        Step::Jump(Leap::Exit(own) | Leap::Next(own) | Leap::Skip(own), _) => is_barred |= *own < depth,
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
    let is_changed = |&written: &DatumId| {
        hangs_on(&judge.plan.data, datum, written)
            || transfers.iter().flat_map(|it| &it.operands).any(|&it| judge.may_alias(it, written))
    };
    let is_steady = transfers.iter().all(is_plain) && !host_writes.iter().any(is_changed);
    (is_steady && !is_barred && !(is_read_by_host && is_written)).then_some(transfers)
}
