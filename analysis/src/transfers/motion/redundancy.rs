//! Removes each transfer that an available one covers on every path.

use std::rc::Rc;

use super::{Motion, Removal};
use crate::transfers::conflicts::Conflict;
use crate::transfers::plan::{JumpKind, Placed, Step};

/// Beyond this many available transfers, the oldest is forgotten.
const MAX_AVAILABLE: usize = 96;

/// How far back a covering transfer may lie.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    /// In the same iteration of the innermost loop.
    Iteration,
    Procedure,
}

/// The transfers whose elements nothing has written since, the oldest first.
type Available<'t> = Vec<Placed<'t>>;

impl<'t> Motion<'_, 't> {
    pub(super) fn remove_redundant(&mut self, steps: &mut Vec<Step<'t>>, scope: Scope) {
        self.sweep(steps, &mut Vec::new(), scope);
    }

    fn sweep(&mut self, steps: &mut Vec<Step<'t>>, available: &mut Available<'t>, scope: Scope) {
        steps.retain_mut(|step| {
            if let Some(removal) = self.redundancy(step, available) {
                self.removals.push(removal);
                return false;
            }
            if let Step::Branch(arms) = step {
                let mut outcomes = vec![available.clone(); arms.len()];
                for (arm, outcome) in arms.iter_mut().zip(&mut outcomes) {
                    self.sweep(&mut arm.steps, outcome, scope);
                }
                self.join(step, &outcomes, available);
                return true;
            }
            // For a loop, this leaves what no iteration kills.
            self.advance(step, available);
            if let Step::Loop(_, body) = step {
                let mut on_entry = match scope {
                    Scope::Iteration => Vec::new(),
                    Scope::Procedure => available.clone(),
                };
                self.sweep(body, &mut on_entry, scope);
            }
            true
        });
    }

    fn redundancy(&self, step: &Step<'t>, available: &Available<'t>) -> Option<Removal<'t>> {
        let placed = step.as_copy().filter(|it| self.freedom.allows(&it.transfer))?;
        let cause = available.iter().rev().find(|it| self.conflicts.covers(it, placed))?;
        Some(Removal { placed: placed.clone(), cause: Some(cause.transfer.clone()) })
    }

    /// The transfer function of a step.
    fn advance(&self, step: &Step<'t>, available: &mut Available<'t>) {
        if let Step::Branch(arms) = step {
            let mut outcomes = vec![available.clone(); arms.len()];
            for (arm, outcome) in arms.iter().zip(&mut outcomes) {
                arm.steps.iter().for_each(|step| self.advance(step, outcome));
            }
            return self.join(step, &outcomes, available);
        }
        self.kill(step, available);
        // A transfer that overwrites its own subscripts is a barrier to itself.
        if let Step::Copy(placed) = step
            && self.objects.contains(&placed.transfer.host.object)
            && !self.conflicts.has(placed, step, Conflict::BARRIER)
        {
            if available.len() >= MAX_AVAILABLE {
                available.remove(0);
            }
            available.push(placed.clone());
        }
    }

    /// Whether the steps make available a transfer that covers this one, whatever held before.
    pub(super) fn makes_redundant(&self, steps: &[Step<'t>], placed: &Placed<'t>) -> bool {
        let mut available = Vec::new();
        for step in steps {
            self.advance(step, &mut available);
            available.retain(|it| it.transfer.is_paired_with(&placed.transfer));
        }
        available.iter().any(|it| self.conflicts.covers(it, placed))
    }

    fn kill(&self, step: &Step<'t>, available: &mut Available<'t>) {
        if matches!(step, Step::Access(access) if !access.is_write) {
            return;
        }
        // A wait may end a kernel that was still writing when the transfer ran.
        available.retain(|it| !self.conflicts.has(it, step, Conflict::KILLS | Conflict::WAITS));
    }

    /// Keeps the transfers that are covered at the end of every arm.
    fn join(&self, branch: &Step<'t>, outcomes: &[Available<'t>], available: &mut Available<'t>) {
        if available.is_empty() && outcomes.iter().all(Vec::is_empty) {
            return;
        }
        // The end of an arm says nothing of a path that jumps past it.
        if branch.any(&|it| matches!(it, Step::Jump(JumpKind::ExitBlock(_), _))) {
            return self.kill(branch, available);
        }
        available.clear();
        for candidate in outcomes.iter().flatten() {
            let is_same = |it: &Placed| Rc::ptr_eq(&it.transfer, &candidate.transfer);
            let holds = |outcome: &Available<'t>| {
                outcome.iter().any(is_same) || outcome.iter().any(|it| self.conflicts.covers(it, candidate))
            };
            if !available.iter().any(is_same) && outcomes.iter().all(holds) {
                available.push(candidate.clone());
            }
        }
    }
}
