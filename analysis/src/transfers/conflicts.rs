//! The dependences between a transfer and a step that it would move past. What cannot be decided is a conflict.

use std::rc::Rc;

use fortdiff_poly::{Budget, Result};

use super::places::{ObjectId, Place, is_part_of, may_alias};
use super::plan::{Frame, JumpKind, Location, Placed, Plan, Queue, Side, Step, Transfer};

const BUDGET: u64 = 5_000_000;

bitflags::bitflags! {
    /// What a step does to a transfer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Conflict: u16 {
        const WRITES_SOURCE = 1;
        const READS_TARGET = 1 << 1;
        const WRITES_TARGET = 1 << 2;
        /// Copies some of the same elements back.
        const INVERSE = 1 << 3;
        /// Changes what the transfer names, or is not understood.
        const BARRIER = 1 << 4;
        const WAITS = 1 << 5;
        /// Jumps out of the innermost loop around the transfer, to elsewhere than its end.
        const JUMPS_OUT = 1 << 6;
        const EXITS_LOOP = 1 << 7;
        const ENDS_ITERATION = 1 << 8;
        /// Jumps to the end of a block within that loop.
        const EXITS_BLOCK = 1 << 9;
        const HALTS = 1 << 10;

        const ENDS_LOOP_EARLY = Self::JUMPS_OUT.bits() | Self::EXITS_LOOP.bits() | Self::HALTS.bits();
        const WRITES = Self::WRITES_SOURCE.bits() | Self::WRITES_TARGET.bits();
        /// After these, the two copies may differ.
        const KILLS = Self::WRITES.bits() | Self::BARRIER.bits();
    }
}

impl Conflict {
    fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::empty() }
    }

    /// Whether it is none but these.
    pub fn is_only(self, allowed: Self) -> bool {
        allowed.contains(self)
    }
}

pub struct Conflicts<'a, 't> {
    pub plan: &'a Plan<'t>,
    pub budget: Budget,
}

impl<'a, 't> Conflicts<'a, 't> {
    pub fn new(plan: &'a Plan<'t>) -> Self {
        Self { plan, budget: Budget::new(BUDGET) }
    }

    /// `depth` is the number of loops around the steps. A barrier counts as every conflict.
    pub fn with_steps(&self, placed: &Placed<'t>, steps: &[Step<'t>], depth: usize) -> Conflict {
        let mut all = Conflict::empty();
        for step in steps {
            step.walk(&mut |part| {
                if !all.contains(Conflict::BARRIER) {
                    all |= self.with_single_step(placed, part, depth);
                }
            });
            if all.contains(Conflict::BARRIER) {
                return Conflict::all();
            }
        }
        all
    }

    pub fn with_step(&self, placed: &Placed<'t>, step: &Step<'t>, depth: usize) -> Conflict {
        self.with_steps(placed, std::slice::from_ref(step), depth)
    }

    /// Whether the step has any of these conflicts, none of which is a jump.
    pub fn has(&self, placed: &Placed<'t>, step: &Step<'t>, wanted: Conflict) -> bool {
        self.with_step(placed, step, 0).intersects(wanted)
    }

    /// Apart from the steps under it.
    fn with_single_step(&self, placed: &Placed<'t>, step: &Step<'t>, depth: usize) -> Conflict {
        if self.budget.spend(1).is_err() {
            return Conflict::BARRIER;
        }
        let transfer = &*placed.transfer;
        match step {
            Step::Access(access) if access.is_through_buffer => Conflict::empty(),
            Step::Access(access) => {
                let location = Location { place: &access.place, side: access.side };
                if access.is_write {
                    self.with_write(placed, location, &access.frame)
                } else {
                    self.with_read(placed, location, &access.frame)
                }
            }
            Step::Copy(other) => self.with_copy(placed, other),
            Step::Remap(object) => Conflict::BARRIER
                .when(transfer.buffer.is_none() && self.may_alias(*object, transfer.host.object)),
            Step::Rebind(object) => {
                let mut named = transfer.objects().into_iter().chain(placed.operands());
                Conflict::BARRIER.when(named.any(|own| is_part_of(&self.plan.objects, own, *object)))
            }
            Step::Wait(_) => Conflict::WAITS,
            Step::MotionBarrier | Step::Havoc(_) => Conflict::BARRIER,
            Step::Jump(kind, _) => with_jump(*kind, depth),
            Step::Branch(_) | Step::Loop(..) => Conflict::empty(),
        }
    }

    fn with_copy(&self, placed: &Placed<'t>, other: &Placed<'t>) -> Conflict {
        let (own, theirs) = (&*placed.transfer, &*other.transfer);
        if theirs.is_pinned && theirs.buffer.is_some() {
            return Conflict::BARRIER;
        }
        let mut conflict = self.with_read(placed, theirs.source(), &theirs.frame)
            | self.with_write(placed, theirs.target(), &theirs.frame);
        if own.is_paired_with(theirs) && !conflict.is_empty() {
            // Two copies in one direction leave the same values in either order.
            conflict &= Conflict::BARRIER;
            conflict.set(Conflict::INVERSE, own.direction != theirs.direction);
        }
        conflict | Conflict::READS_TARGET.when(self.is_operand(own.target(), other))
    }

    fn with_read(&self, placed: &Placed<'t>, read: Location, frame: &Frame) -> Conflict {
        let transfer = &*placed.transfer;
        Conflict::READS_TARGET.when(self.reaches(read, frame, transfer, transfer.target()))
    }

    fn with_write(&self, placed: &Placed<'t>, written: Location, frame: &Frame) -> Conflict {
        if self.is_operand(written, placed) {
            return Conflict::BARRIER;
        }
        let transfer = &*placed.transfer;
        Conflict::WRITES_SOURCE.when(self.reaches(written, frame, transfer, transfer.source()))
            | Conflict::WRITES_TARGET.when(self.reaches(written, frame, transfer, transfer.target()))
    }

    /// Whether a location may decide what a transfer copies.
    fn is_operand(&self, location: Location, placed: &Placed) -> bool {
        location.side == Side::Host && placed.operands().any(|it| self.may_alias(it, location.place.object))
    }

    /// Whether an access within a frame may reach `end`, which is the source or the target of the transfer.
    fn reaches(&self, access: Location, frame: &Frame, transfer: &Transfer, end: Location) -> bool {
        let object = access.place.object;
        if access.side != end.side {
            false
        } else if object == end.place.object {
            self.may_overlap(end.place, access.place, frame).unwrap_or(true)
        } else {
            // A DMA buffer is taken to be other memory than the array that it is filled from.
            !transfer.objects().contains(&object) && self.may_alias(end.place.object, object)
        }
    }

    pub fn may_alias(&self, left: ObjectId, right: ObjectId) -> bool {
        may_alias(&self.plan.objects, left, right)
    }

    /// In any iteration of the loops around the second place.
    fn may_overlap(&self, fixed: &Place, other: &Place, frame: &Frame) -> Result<bool> {
        if fixed.is_unbounded() || other.is_unbounded() || fixed.indices == other.indices {
            return Ok(true);
        }
        let budget = &self.budget;
        let reached =
            other.elements(budget)?.intersect(&frame.constraints(Frame::is_loop, budget)?, budget)?;
        Ok(!reached.is_disjoint(&fixed.elements(budget)?, budget)?)
    }

    /// Whether `cover` is sure to run if `placed` does, and to leave all its elements equal on both sides.
    pub fn covers(&self, cover: &Placed<'t>, placed: &Placed<'t>) -> bool {
        let (wide, own): (&Transfer, &Transfer) = (&cover.transfer, &placed.transfer);
        if !wide.is_paired_with(own) || wide.is_pinned {
            return false;
        }
        let is_sure_to_run = !cover.is_past_exit
            && (wide.is_certain || wide.is_statement())
            && (wide.condition.is_none() || wide.condition == own.condition)
            && cover.guards().all(|guard| placed.guards().any(|it| Rc::ptr_eq(it, guard)));
        let is_ordered = wide.queue == own.queue && wide.queue != Some(Queue::Unknown);
        let is_same_section = wide.section_key == own.section_key && !own.section_key.is_empty();
        is_sure_to_run
            && is_ordered
            && (is_same_section || wide.host.includes(&own.host, &self.plan.objects, &self.budget))
    }
}

fn with_jump(kind: JumpKind, depth: usize) -> Conflict {
    use JumpKind::{ExitBlock, ExitLoop, Halt, NextIteration};
    match kind {
        Halt => Conflict::HALTS,
        ExitLoop(target) | NextIteration(target) | ExitBlock(target) if target > depth => Conflict::empty(),
        ExitLoop(target) if target == depth => Conflict::EXITS_LOOP,
        NextIteration(target) if target == depth => Conflict::ENDS_ITERATION,
        ExitBlock(target) if target == depth => Conflict::EXITS_BLOCK,
        _ => Conflict::JUMPS_OUT,
    }
}
