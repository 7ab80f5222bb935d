//! Finds the data clauses that copy in each iteration, where one data region around the loop would do.

use std::rc::Rc;

use fortdiff_semantics::ir::Storage;

use crate::transfers::Direction;
use crate::transfers::conflicts::Conflicts;
use crate::transfers::places::{ObjectId, is_part_of};
use crate::transfers::plan::{JumpKind, LoopHead, Plan, Side, Step, Transfer};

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
    let mut search = Search { conflicts: Conflicts::new(plan), enclosed: Vec::new(), found: Vec::new() };
    if plan.transfers.iter().any(|it| it.frame.depth > 0 && is_candidate(plan, it)) {
        search.visit(&plan.steps);
    }
    search.found
}

struct Search<'a, 't> {
    conflicts: Conflicts<'a, 't>,
    /// The objects that have a region around the steps being visited.
    enclosed: Vec<ObjectId>,
    found: Vec<Region<'t>>,
}

impl<'t> Search<'_, 't> {
    fn visit(&mut self, steps: &[Step<'t>]) {
        for step in steps {
            match step {
                Step::Branch(arms) => arms.iter().for_each(|arm| self.visit(&arm.steps)),
                Step::Loop(head, body) if !head.site.is_inlined() => {
                    let mut candidates = Vec::new();
                    add_candidates(self.conflicts.plan, body, &mut candidates);
                    candidates.sort_unstable();
                    candidates.dedup();
                    candidates.retain(|object| !self.enclosed.contains(object));
                    let outer = self.enclosed.len();
                    for object in candidates {
                        let mut usage = LoopUsage { object, depth: head.frame.depth, ..LoopUsage::default() };
                        step.walk(&mut |it| usage.add(&self.conflicts, it));
                        if usage.allows_region(&self.conflicts) {
                            self.found.push(Region { head: head.clone(), transfers: usage.transfers });
                            self.enclosed.push(object);
                        }
                    }
                    self.visit(body);
                    self.enclosed.truncate(outer);
                }
                _ => {}
            }
        }
    }
}

/// Whether it is a clause that is likely to copy an array that the analysed procedure can name.
fn is_candidate(plan: &Plan, transfer: &Transfer) -> bool {
    let object = &plan.objects[transfer.host.object];
    // Most likely some other procedure keeps a global array on the device.
    let is_own =
        matches!(object.variable().storage, Storage::Local | Storage::Dummy(_)) && object.parent.is_none();
    let is_likely = transfer.is_certain || transfer.is_explicit() || is_own;
    !transfer.is_statement() && is_likely && object.is_named_by_root() && !object.variable().is_scalar()
}

/// The arrays that a clause copies in every iteration.
fn add_candidates(plan: &Plan, body: &[Step], out: &mut Vec<ObjectId>) {
    for step in body {
        match step {
            Step::Copy(placed) if is_candidate(plan, &placed.transfer) => {
                out.push(placed.transfer.host.object)
            }
            Step::Loop(_, inner) => add_candidates(plan, inner, out),
            _ => {}
        }
    }
}

/// What one loop does with one object.
#[derive(Default)]
struct LoopUsage<'t> {
    object: ObjectId,
    depth: usize,
    transfers: Vec<Rc<Transfer<'t>>>,
    /// Every object that the host writes or rebinds.
    host_writes: Vec<ObjectId>,
    is_used_by_host: bool,
    is_written: bool,
    /// It has been written since its last store.
    is_dirty: bool,
    has_obstacle: bool,
}

impl<'t> LoopUsage<'t> {
    fn add(&mut self, conflicts: &Conflicts, step: &Step<'t>) {
        if self.has_obstacle || conflicts.budget.spend(1).is_err() {
            self.has_obstacle = true;
            return;
        }
        match step {
            Step::Access(access) => {
                let object = access.place.object;
                if access.side == Side::Host && access.is_write {
                    self.host_writes.push(object);
                }
                if conflicts.may_alias(object, self.object) {
                    self.has_obstacle = access.queue.is_some() || object != self.object;
                    self.is_used_by_host |= access.side == Side::Host;
                    self.is_written |= access.is_write;
                    self.is_dirty |= access.is_write;
                }
            }
            Step::Copy(placed) if placed.transfer.host.object == self.object => {
                self.is_dirty &= placed.transfer.direction == Direction::Load;
                self.transfers.push(placed.transfer.clone());
            }
            Step::Copy(placed) => {
                self.has_obstacle =
                    placed.transfer.objects().iter().any(|&it| conflicts.may_alias(it, self.object));
                let target = placed.transfer.target();
                if target.side == Side::Host {
                    self.host_writes.push(target.place.object);
                }
            }
            // What the device wrote is dropped here, and the next iteration relies on that.
            Step::Remap(object) => self.has_obstacle = *object == self.object && self.is_dirty,
            Step::Rebind(object) => self.host_writes.push(*object),
            Step::MotionBarrier | Step::Havoc(_) | Step::Jump(JumpKind::Return, _) => {
                self.has_obstacle = true
            }
            Step::Jump(
                JumpKind::ExitLoop(target) | JumpKind::NextIteration(target) | JumpKind::ExitBlock(target),
                _,
            ) => {
                self.has_obstacle = *target < self.depth;
            }
            Step::Jump(JumpKind::Halt, _) | Step::Wait(_) | Step::Branch(_) | Step::Loop(..) => {}
        }
    }

    /// Whether the loop's copies all name the same elements, which the host does not need before the loop ends.
    fn allows_region(&self, conflicts: &Conflicts) -> bool {
        let Some(first) = self.transfers.first() else { return false };
        if self.has_obstacle || self.is_used_by_host && self.is_written {
            return false;
        }
        let is_plain_clause = |it: &Rc<Transfer>| {
            !it.is_statement()
                && !it.is_pinned
                && it.condition.is_none()
                && it.queue.is_none()
                && it.host == first.host
        };
        let changes_section = |&written: &ObjectId| {
            let mut operands = self.transfers.iter().flat_map(|it| &it.operands);
            is_part_of(&conflicts.plan.objects, self.object, written)
                || operands.any(|&it| conflicts.may_alias(it, written))
        };
        self.transfers.iter().all(is_plain_clause) && !self.host_writes.iter().any(changes_section)
    }
}
