//! Takes transfers out of loops, the innermost loop first.
//!
//! A transfer is hoisted if it can reach the start of the body, and is redundant in each iteration but the
//! first. It is sunk if it can reach the end of the body, and the loop does not read what it writes. Of a
//! transfer and its inverse, the first is hoisted and then the second is sunk.

use std::rc::Rc;

use super::Motion;
use crate::transfers::Direction;
use crate::transfers::conflicts::Conflict;
use crate::transfers::plan::{LeftLoop, LoopHead, Placed, Position, Step, any_step};

impl<'t> Motion<'_, 't> {
    pub(super) fn leave_loops(&mut self, steps: &mut Vec<Step<'t>>) {
        for mut step in std::mem::take(steps) {
            let mut sunk = Vec::new();
            match &mut step {
                Step::Branch(arms) => arms.iter_mut().for_each(|arm| self.leave_loops(&mut arm.steps)),
                Step::Loop(head, body) => {
                    self.leave_loops(body);
                    if body.iter().any(|it| self.movable(it).is_some())
                        && (self.freedom.may_leave)(head)
                        && !self.changes_own_limits(head, body)
                    {
                        let hoisted = self.hoist(head, body);
                        sunk = self.sink(head, body, &hoisted);
                        steps.extend(hoisted.into_iter().map(Step::Copy));
                    }
                }
                _ => {}
            }
            steps.push(step);
            steps.extend(sunk.into_iter().map(Step::Copy));
        }
    }

    /// If it does, no test after the loop tells whether the loop ran.
    fn changes_own_limits(&self, head: &LoopHead<'t>, body: &[Step<'t>]) -> bool {
        let is_limit = |object| head.entry.operands().iter().any(|&it| self.conflicts.may_alias(it, object));
        any_step(body, &|step| match step {
            Step::Access(access) => access.is_write && is_limit(access.place.object),
            Step::Copy(placed) => is_limit(placed.transfer.target().place.object),
            _ => false,
        })
    }

    fn hoist(&self, head: &Rc<LoopHead<'t>>, body: &mut Vec<Step<'t>>) -> Vec<Placed<'t>> {
        let mut hoisted = Vec::new();
        let mut at = 0;
        while at < body.len() {
            if let Some(placed) = self.movable(&body[at])
                && self.can_hoist(placed, head, body, at)
            {
                let passed = self.conflicts.with_steps(placed, &body[..at], head.frame.depth);
                let is_past_exit = passed.intersects(Conflict::ENDS_LOOP_EARLY);
                hoisted.push(Placed { is_past_exit, ..outside(placed, head, Position::Before) });
                body.remove(at);
            } else {
                at += 1;
            }
        }
        hoisted
    }

    fn sink(
        &self,
        head: &Rc<LoopHead<'t>>,
        body: &mut Vec<Step<'t>>,
        hoisted: &[Placed<'t>],
    ) -> Vec<Placed<'t>> {
        let mut sunk = Vec::new();
        for at in (0..body.len()).rev() {
            let Some(placed) = self.movable(&body[at]) else { continue };
            let goes_forward = placed.transfer.direction == Direction::Store
                || hoisted.iter().any(|it| it.transfer.is_inverse_of(&placed.transfer));
            if goes_forward && self.can_sink(placed, head, body, at) {
                sunk.push(outside(placed, head, Position::After));
                body.remove(at);
            }
        }
        sunk.reverse();
        sunk
    }

    fn can_hoist(&self, placed: &Placed<'t>, head: &LoopHead<'t>, body: &[Step<'t>], at: usize) -> bool {
        let conflict = |steps| self.conflicts.with_steps(placed, steps, head.frame.depth);
        let rest = &body[at + 1..];
        // A store goes backward only as the first of an inverse pair.
        if placed.transfer.direction == Direction::Store
            && !rest.iter().filter_map(Step::as_copy).any(|it| it.transfer.is_inverse_of(&placed.transfer))
        {
            return false;
        }
        let mut passable = Conflict::EXITS_BLOCK;
        passable.set(Conflict::ENDS_LOOP_EARLY, self.freedom.may_pass_exits);
        if !conflict(&head.header).is_empty() || !conflict(&body[..at]).is_only(passable) {
            return false;
        }
        let later = conflict(&body[at..]);
        if !later.intersects(Conflict::KILLS) {
            return true;
        }
        // The rest of the body may still copy the elements again, on every path to the next iteration.
        !later.intersects(Conflict::BARRIER | Conflict::ENDS_ITERATION) && self.makes_redundant(rest, placed)
    }

    fn can_sink(&self, placed: &Placed<'t>, head: &LoopHead<'t>, body: &[Step<'t>], at: usize) -> bool {
        use Conflict as C;
        let conflict = |steps| self.conflicts.with_steps(placed, steps, head.frame.depth);
        let harmless = C::EXITS_BLOCK | C::HALTS;
        conflict(&head.header).is_empty()
            && conflict(&body[at + 1..]).is_only(harmless | C::EXITS_LOOP | C::ENDS_ITERATION)
            && conflict(&body[..at]).is_only(harmless | C::WRITES | C::WAITS)
            && !self.conflicts.has(placed, &body[at], C::BARRIER)
    }
}

fn outside<'t>(placed: &Placed<'t>, head: &Rc<LoopHead<'t>>, position: Position) -> Placed<'t> {
    let mut moved = placed.clone();
    moved.left.push(LeftLoop { head: head.clone(), position });
    moved
}
