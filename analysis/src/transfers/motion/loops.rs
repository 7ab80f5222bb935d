//! Takes transfers out of loops, the innermost loop first.
//!
//! A transfer goes before a loop if it can reach the start of the body, and finds its elements alike on both
//! sides in each iteration but the first. It goes after the loop if it can reach the end of the body, and the
//! loop does not read what it writes. An inverse pair leaves by one rule and then the other.

use std::rc::Rc;

use super::Motion;
use crate::transfers::Direction;
use crate::transfers::conflicts::Conflict;
use crate::transfers::plan::{Entry, LoopHead, Placed, Step};

impl<'t> Motion<'_, 't> {
    pub(super) fn leave_loops(&mut self, steps: &mut Vec<Step<'t>>) {
        for mut step in std::mem::take(steps) {
            let mut after = Vec::new();
            match &mut step {
                Step::Branch(arms) => arms.iter_mut().for_each(|arm| self.leave_loops(&mut arm.steps)),
                Step::Loop(head, body) => {
                    self.leave_loops(body);
                    if (self.freedom.may_leave)(head) && !self.changes_own_limits(head, body) {
                        let before = self.hoist(head, body);
                        after = self.sink(head, body, &before);
                        steps.extend(before.into_iter().map(Step::Copy));
                    }
                }
                _ => {}
            }
            steps.push(step);
            steps.extend(after.into_iter().rev().map(Step::Copy));
        }
    }

    /// Then no test outside the loop tells whether it runs.
    fn changes_own_limits(&self, head: &LoopHead<'t>, body: &[Step<'t>]) -> bool {
        let Entry::Counted { operands, .. } = &head.entry else { return false };
        let is_limit = |object| operands.iter().any(|&it| self.conflicts.may_alias(it, object));
        let changes = |step: &Step| match step {
            Step::Access(access) => access.is_write && is_limit(access.place.object),
            Step::Copy(placed) => is_limit(placed.transfer.ends()[1].0.object),
            _ => false,
        };
        body.iter().any(|step| step.any(&changes))
    }

    fn hoist(&self, head: &Rc<LoopHead<'t>>, body: &mut Vec<Step<'t>>) -> Vec<Placed<'t>> {
        let (mut hoisted, mut at) = (Vec::new(), 0);
        while at < body.len() {
            match self.movable(&body[at]).filter(|placed| self.can_go_before(placed, head, body, at)) {
                Some(placed) => {
                    let is_past_exit = self
                        .conflicts
                        .all(placed, &body[..at], head.frame.depth)
                        .intersects(Conflict::ENDS_EARLY);
                    hoisted.push(Placed { is_past_exit, ..leaving(placed, head, true) });
                    body.remove(at);
                }
                None => at += 1,
            }
        }
        hoisted
    }

    /// The last transfer comes first.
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
                || hoisted.iter().any(|it| are_inverse(it, placed));
            if goes_forward && self.can_go_after(placed, head, body, at) {
                sunk.push(leaving(placed, head, false));
                body.remove(at);
            }
        }
        sunk
    }

    fn can_go_before(&self, placed: &Placed<'t>, head: &LoopHead<'t>, body: &[Step<'t>], at: usize) -> bool {
        let (depth, rest) = (head.frame.depth, &body[at + 1..]);
        let harmless = if self.freedom.may_pass_exits {
            Conflict::SKIPS | Conflict::ENDS_EARLY
        } else {
            Conflict::SKIPS
        };
        let is_undone =
            || rest.iter().any(|it| matches!(it, Step::Copy(other) if are_inverse(placed, other)));
        if placed.transfer.direction == Direction::Store && !is_undone()
            || !self.conflicts.all(placed, &head.header, depth).is_empty()
            || !harmless.contains(self.conflicts.all(placed, &body[..at], depth))
        {
            return false;
        }
        let later = self.conflicts.all(placed, &body[at..], depth);

        !later.intersects(Conflict::PARTS)
            || !later.intersects(Conflict::BARRIER | Conflict::ENDS_ITERATION)
                && self.leaves_alike(rest, placed)
    }

    fn can_go_after(&self, placed: &Placed<'t>, head: &LoopHead<'t>, body: &[Step<'t>], at: usize) -> bool {
        use Conflict as C;
        let depth = head.frame.depth;
        let harmless = C::SKIPS | C::HALTS;
        let earlier = harmless | C::WRITES_SOURCE | C::WRITES_TARGET | C::WAITS;
        self.conflicts.all(placed, &head.header, depth).is_empty()
            && (harmless | C::ENDS_LOOP | C::ENDS_ITERATION).contains(self.conflicts.all(
                placed,
                &body[at + 1..],
                depth,
            ))
            && earlier.contains(self.conflicts.all(placed, &body[..at], depth))
            && !self.conflicts.of(placed, &body[at], depth).contains(C::BARRIER)
    }
}

fn are_inverse<'t>(left: &Placed<'t>, right: &Placed<'t>) -> bool {
    left.transfer.is_paired_with(&right.transfer) && left.transfer.direction != right.transfer.direction
}

fn leaving<'t>(placed: &Placed<'t>, head: &Rc<LoopHead<'t>>, goes_before: bool) -> Placed<'t> {
    let mut moved = placed.clone();
    moved.left.push((head.clone(), goes_before));
    moved
}
