//! Removes a transfer that a later one overwrites, and moves one that is needed on one path of a branch into that arm.

use super::{Motion, Removal};
use crate::transfers::conflicts::Conflict;
use crate::transfers::plan::{Arm, ArmEnd, Placed, Step};

/// An arm of a branch in a list of steps.
struct ArmIndex {
    branch: usize,
    arm: usize,
}

impl<'t> Motion<'_, 't> {
    pub(super) fn enter_arms(&mut self, steps: &mut Vec<Step<'t>>, depth: usize) {
        let mut at = 0;
        while at < steps.len() {
            match &mut steps[at] {
                Step::Branch(arms) => arms.iter_mut().for_each(|arm| self.enter_arms(&mut arm.steps, depth)),
                Step::Loop(head, body) => self.enter_arms(body, head.frame.depth),
                _ => {}
            }
            let Some(placed) = self.movable(&steps[at]).cloned() else {
                at += 1;
                continue;
            };
            if self.is_overwritten(&placed, &steps[at + 1..], depth) {
                self.removals.push(Removal { placed, cause: None });
                steps.remove(at);
            } else if let Some(ArmIndex { branch, arm }) = self.only_arm_in_need(&placed, steps, at, depth)
                && let Step::Branch(arms) = &mut steps[branch]
            {
                let arm = &mut arms[arm];
                arm.steps.push(Step::Copy(Placed { arm: arm.end, ..placed }));
                steps.remove(at);
            } else {
                at += 1;
            }
        }
    }

    /// Whether every path through the steps copies its elements again before anything reads them.
    fn is_overwritten(&self, placed: &Placed<'t>, steps: &[Step<'t>], depth: usize) -> bool {
        for step in steps {
            let overwrites = match step {
                Step::Copy(other) => {
                    other.transfer.direction == placed.transfer.direction
                        && self.conflicts.covers(other, placed)
                }
                Step::Branch(arms) => arms.iter().all(|arm| self.is_overwritten(placed, &arm.steps, depth)),
                _ => false,
            };
            if overwrites {
                return true;
            }
            if !self.conflicts.with_step(placed, step, depth).is_only(Conflict::WRITES) {
                return false;
            }
        }
        false
    }

    /// An arm of the next branch or of the previous one, if the other arm does without the transfer at `at`.
    fn only_arm_in_need(
        &self,
        placed: &Placed<'t>,
        steps: &[Step<'t>],
        at: usize,
        depth: usize,
    ) -> Option<ArmIndex> {
        let is_paired =
            |step: &Step<'t>| step.as_copy().is_some_and(|it| it.transfer.is_paired_with(&placed.transfer));
        let is_obstacle = |&index: &usize| {
            !self.conflicts.with_step(placed, &steps[index], depth).is_empty() || steps[index].any(&is_paired)
        };
        let choose = |branch: usize, suits: &dyn Fn(&Arm<'t>, &Arm<'t>) -> bool| {
            let Step::Branch(arms) = &steps[branch] else { return None };
            let [first, second] = &arms[..] else { return None };
            let choices = [(first, second), (second, first)];
            let arm =
                choices.into_iter().position(|(own, other)| can_append(placed, own) && suits(own, other))?;
            Some(ArmIndex { branch, arm })
        };
        let suits_later = |own: &Arm<'t>, other: &Arm<'t>| {
            self.is_overwritten(placed, &other.steps, depth)
                && self.conflicts.with_steps(placed, &own.steps, depth).is_empty()
        };
        let suits_earlier = |_: &Arm<'t>, other: &Arm<'t>| self.makes_redundant(&other.steps, placed);
        let later = (at + 1..steps.len()).find(is_obstacle).and_then(|branch| choose(branch, &suits_later));
        later.or_else(|| choose((0..at).rfind(is_obstacle)?, &suits_earlier))
    }
}

/// Whether a patch can write the transfer at the arm's end, and its names mean the same there.
fn can_append(placed: &Placed, arm: &Arm) -> bool {
    let branch = match arm.end {
        Some(ArmEnd::After(last)) => last.ancestors().nth(1),
        Some(ArmEnd::NewElse(branch)) => Some(branch),
        None => None,
    };
    let site = placed.transfer.site;
    let are_siblings =
        branch.is_some_and(|it| it.parent().map(|it| it.id()) == site.node.parent().map(|it| it.id()));
    are_siblings && !site.is_inlined() && placed.left.is_empty()
}
