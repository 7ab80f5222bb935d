//! What a step means for a transfer that would pass it. What cannot be decided is a conflict.

use std::rc::Rc;

use fortdiff_poly::{Budget, Result};

use super::places::{ObjectId, Place, is_part_of, may_alias};
use super::plan::{Frame, JumpKind, Placed, Plan, Queue, Side, Step, Transfer};

const BUDGET: u64 = 5_000_000;

bitflags::bitflags! {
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
        const LEAVES = 1 << 6;
        const ENDS_LOOP = 1 << 7;
        const ENDS_ITERATION = 1 << 8;
        /// Jumps to the end of a block within that loop.
        const SKIPS = 1 << 9;
        const HALTS = 1 << 10;

        const ENDS_EARLY = Self::LEAVES.bits() | Self::ENDS_LOOP.bits() | Self::HALTS.bits();
        /// After these, the two copies may differ.
        const PARTS = Self::WRITES_SOURCE.bits() | Self::WRITES_TARGET.bits() | Self::BARRIER.bits();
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

    /// `depth` is the number of loops around the steps.
    pub fn all(&self, placed: &Placed<'t>, steps: &[Step<'t>], depth: usize) -> Conflict {
        let mut all = Conflict::empty();
        for step in steps {
            step.walk(&mut |part| {
                if !all.contains(Conflict::BARRIER) {
                    all |= self.own(placed, part, depth);
                }
            });
            if all.contains(Conflict::BARRIER) {
                return Conflict::all();
            }
        }
        all
    }

    pub fn of(&self, placed: &Placed<'t>, step: &Step<'t>, depth: usize) -> Conflict {
        self.all(placed, std::slice::from_ref(step), depth)
    }

    /// Apart from the steps under it.
    fn own(&self, placed: &Placed<'t>, step: &Step<'t>, depth: usize) -> Conflict {
        let transfer = &*placed.transfer;
        let when = |holds: bool, conflict| if holds { conflict } else { Conflict::empty() };
        match step {
            _ if self.budget.spend(1).is_err() => Conflict::BARRIER,
            Step::Access(access) if access.is_through_buffer => Conflict::empty(),
            Step::Access(access) => {
                self.access(placed, (&access.place, access.side), access.is_write, &access.frame)
            }
            Step::Copy(other) => self.copy(placed, other),
            Step::Remap(object) => when(
                transfer.buffer.is_none() && self.may_alias(*object, transfer.host.object),
                Conflict::BARRIER,
            ),
            Step::Rebind(object) => {
                let mut named =
                    transfer.ends().map(|(place, _)| place.object).into_iter().chain(placed.operands());
                when(named.any(|own| is_part_of(&self.plan.objects, own, *object)), Conflict::BARRIER)
            }
            Step::Wait(_) => Conflict::WAITS,
            Step::MotionBarrier | Step::Havoc(_) => Conflict::BARRIER,
            Step::Jump(jump_kind, _) => match *jump_kind {
                JumpKind::Halt => Conflict::HALTS,
                JumpKind::ExitLoop(own) | JumpKind::NextIteration(own) | JumpKind::ExitBlock(own)
                    if own > depth =>
                {
                    Conflict::empty()
                }
                JumpKind::ExitLoop(own) if own == depth => Conflict::ENDS_LOOP,
                JumpKind::NextIteration(own) if own == depth => Conflict::ENDS_ITERATION,
                JumpKind::ExitBlock(own) if own == depth => Conflict::SKIPS,
                _ => Conflict::LEAVES,
            },
            Step::Branch(_) | Step::Loop(..) => Conflict::empty(),
        }
    }

    fn copy(&self, placed: &Placed<'t>, other: &Placed<'t>) -> Conflict {
        let (own, theirs) = (&*placed.transfer, &*other.transfer);
        let [source, target] = theirs.ends();
        if theirs.is_pinned && theirs.buffer.is_some() {
            return Conflict::BARRIER;
        }
        let mut conflict = self.access(placed, source, false, &theirs.frame)
            | self.access(placed, target, true, &theirs.frame);
        if own.is_paired_with(theirs) && !conflict.is_empty() {
            // Two copies one way leave the same values in either order.
            conflict &= Conflict::BARRIER;
            conflict.set(Conflict::INVERSE, own.direction != theirs.direction);
        }
        let (written, side) = own.ends()[1];
        let decides = side == Side::Host && other.operands().any(|it| self.may_alias(it, written.object));
        conflict | if decides { Conflict::READS_TARGET } else { Conflict::empty() }
    }

    fn access(
        &self,
        placed: &Placed<'t>,
        (place, side): (&Place, Side),
        is_write: bool,
        frame: &Frame,
    ) -> Conflict {
        if is_write && side == Side::Host && placed.operands().any(|it| self.may_alias(it, place.object)) {
            return Conflict::BARRIER;
        }
        let [source, target] = placed.transfer.ends();
        // A DMA buffer is taken to be other memory than the array that it is filled from.
        let meets = |(end, own_side): (&Place, Side), (other_end, _): (&Place, Side)| match end.object
            == place.object
        {
            _ if own_side != side => false,
            true => self.overlap(end, place, frame).unwrap_or(true),
            false => place.object != other_end.object && self.may_alias(end.object, place.object),
        };
        let mut conflict = Conflict::empty();
        conflict.set(Conflict::WRITES_SOURCE, is_write && meets(source, target));
        conflict.set(
            if is_write { Conflict::WRITES_TARGET } else { Conflict::READS_TARGET },
            meets(target, source),
        );
        conflict
    }

    pub fn may_alias(&self, left: ObjectId, right: ObjectId) -> bool {
        may_alias(&self.plan.objects, left, right)
    }

    /// In any iteration of the loops around the second place.
    fn overlap(&self, fixed: &Place, other: &Place, frame: &Frame) -> Result<bool> {
        if fixed.is_unbounded() || other.is_unbounded() || fixed.indices == other.indices {
            return Ok(true);
        }
        let reached = other
            .elements(&self.budget)?
            .intersect(&frame.constraints(Frame::is_loop, &self.budget)?, &self.budget)?;
        Ok(!reached.is_disjoint(&fixed.elements(&self.budget)?, &self.budget)?)
    }

    /// Whether `cover` is sure to run if `placed` does, and to leave all its elements alike on both sides.
    pub fn covers(&self, cover: &Placed<'t>, placed: &Placed<'t>) -> bool {
        let (wide, own): (&Transfer, &Transfer) = (&cover.transfer, &placed.transfer);
        let is_spelled_alike = wide.spelling == own.spelling && !own.spelling.is_empty();
        wide.is_paired_with(own)
            && !wide.is_pinned
            && !cover.is_past_exit
            && (wide.is_certain || wide.is_statement())
            && wide.queue == own.queue
            && wide.queue != Some(Queue::Unknown)
            && (wide.condition.is_none() || wide.condition == own.condition)
            && cover.guards().all(|guard| placed.guards().any(|it| Rc::ptr_eq(it, guard)))
            && (is_spelled_alike || wide.host.includes(&own.host, &self.plan.objects, &self.budget))
    }
}
