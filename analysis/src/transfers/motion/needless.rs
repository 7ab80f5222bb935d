//! Removes each transfer that finds its elements alike on both sides, on every path.

use std::rc::Rc;

use super::{Motion, Removal};
use crate::transfers::conflicts::Conflict;
use crate::transfers::plan::{Arm, JumpKind, Placed, Step};

/// More earlier transfers than this are forgotten, the oldest first.
const MAX_REMEMBERED: usize = 96;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SideEffects {
    /// A loop's body starts with nothing known.
    Iteration,
    Procedure,
}

/// The transfers whose elements nothing has written since.
type Alike<'t> = Vec<Placed<'t>>;

impl<'t> Motion<'_, 't> {
    pub(super) fn remove_needless(&mut self, steps: &mut Vec<Step<'t>>, side_effects: SideEffects) {
        self.sweep(steps, &mut Vec::new(), side_effects);
    }

    fn sweep(&mut self, steps: &mut Vec<Step<'t>>, alike: &mut Alike<'t>, side_effects: SideEffects) {
        steps.retain_mut(|step| {
            match step {
                Step::Copy(placed) if self.is_free(&placed.transfer) => {
                    if let Some(cause) = alike.iter().rev().find(|it| self.conflicts.covers(it, placed)) {
                        let cause = Some(cause.transfer.clone());
                        self.removals.push(Removal { placed: placed.clone(), cause });
                        return false;
                    }
                }
                Step::Branch(arms) => {
                    let outcome = |arm: &mut Arm<'t>| {
                        let mut own = alike.clone();
                        self.sweep(&mut arm.steps, &mut own, side_effects);
                        own
                    };
                    let outcomes = arms.iter_mut().map(outcome).collect();
                    self.join(step, outcomes, alike);
                    return true;
                }
                Step::Loop(..) => {
                    self.forget_parted(step, alike);
                    let mut inner =
                        if side_effects == SideEffects::Procedure { alike.clone() } else { Vec::new() };
                    if let Step::Loop(_, body) = step {
                        self.sweep(body, &mut inner, side_effects);
                    }
                    return true;
                }
                _ => {}
            }
            self.follow(step, alike);
            true
        });
    }

    /// Updates what is alike for a step, which stays as it is.
    fn follow(&self, step: &Step<'t>, alike: &mut Alike<'t>) {
        if let Step::Branch(arms) = step {
            let outcome = |arm: &Arm<'t>| {
                let mut own = alike.clone();
                arm.steps.iter().for_each(|step| self.follow(step, &mut own));
                own
            };
            let outcomes = arms.iter().map(outcome).collect();
            return self.join(step, outcomes, alike);
        }
        self.forget_parted(step, alike);
        if let Step::Copy(placed) = step {
            // It may overwrite its own subscripts.
            if !self.conflicts.of(placed, step, usize::MAX).contains(Conflict::BARRIER) {
                alike.push(placed.clone());
            }
            alike.drain(..alike.len().saturating_sub(MAX_REMEMBERED));
        }
    }

    /// Whether the steps leave the elements of a transfer alike on both sides, whatever held before.
    pub(super) fn leaves_alike(&self, steps: &[Step<'t>], placed: &Placed<'t>) -> bool {
        let mut alike = Vec::new();
        for step in steps {
            self.follow(step, &mut alike);
            alike.retain(|it| it.transfer.is_paired_with(&placed.transfer));
        }
        alike.iter().any(|it| self.conflicts.covers(it, placed))
    }

    /// A wait may end a kernel that was still writing when the transfer ran.
    fn forget_parted(&self, step: &Step<'t>, alike: &mut Alike<'t>) {
        alike.retain(|it| {
            !self.conflicts.of(it, step, usize::MAX).intersects(Conflict::PARTS | Conflict::WAITS)
        });
    }

    fn join(&self, branch: &Step<'t>, outcomes: Vec<Alike<'t>>, alike: &mut Alike<'t>) {
        // The end of an arm says nothing of a path that skips it.
        if branch.any(&|it| matches!(it, Step::Jump(JumpKind::ExitBlock(_), _))) {
            return self.forget_parted(branch, alike);
        }
        alike.clear();
        for candidate in outcomes.iter().flatten() {
            let is_same = |it: &Placed| Rc::ptr_eq(&it.transfer, &candidate.transfer);
            let holds = |own: &Alike<'t>| {
                own.iter().any(is_same) || own.iter().any(|it| self.conflicts.covers(it, candidate))
            };
            if !alike.iter().any(is_same) && outcomes.iter().all(holds) {
                alike.push(candidate.clone());
            }
        }
    }
}
