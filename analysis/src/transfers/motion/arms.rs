//! Carries a transfer along a sequence to a later copy or a branch that makes it needless, on some path or all.

use super::{Motion, Removal};
use crate::transfers::conflicts::Conflict;
use crate::transfers::plan::{Arm, ArmEnd, Placed, Step};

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
            } else if let Some((branch, arm)) = self
                .later_arm(&placed, steps, at, depth)
                .or_else(|| self.earlier_arm(&placed, steps, at, depth))
                && let Step::Branch(arms) = &mut steps[branch]
            {
                let end = arms[arm].end;
                arms[arm].steps.push(Step::Copy(Placed { arm: end, ..placed }));
            } else {
                at += 1;
                continue;
            }
            steps.remove(at);
        }
    }

    /// Whether every path through the steps copies its elements again before anything reads them.
    fn is_overwritten(&self, placed: &Placed<'t>, steps: &[Step<'t>], depth: usize) -> bool {
        for step in steps {
            let is_cover = match step {
                Step::Copy(other) => {
                    other.transfer.direction == placed.transfer.direction
                        && self.conflicts.covers(other, placed)
                }
                Step::Branch(arms) => arms.iter().all(|arm| self.is_overwritten(placed, &arm.steps, depth)),
                _ => false,
            };
            if is_cover
                || !(Conflict::WRITES_SOURCE | Conflict::WRITES_TARGET)
                    .contains(self.conflicts.of(placed, step, depth))
            {
                return is_cover;
            }
        }
        false
    }

    /// The next branch in its way, if one arm overwrites it and it can pass the whole of the other.
    fn later_arm(
        &self,
        placed: &Placed<'t>,
        steps: &[Step<'t>],
        at: usize,
        depth: usize,
    ) -> Option<(usize, usize)> {
        let (branch, arms) = self.obstacle(placed, steps, at + 1..steps.len(), depth)?;
        let is_only_need = |arm: usize| {
            self.is_overwritten(placed, &arms[1 - arm].steps, depth)
                && self.conflicts.all(placed, &arms[arm].steps, depth).is_empty()
        };
        (0..2).find(|&arm| has_room(placed, &arms[arm]) && is_only_need(arm)).map(|arm| (branch, arm))
    }

    /// The last branch in its way, if one arm ends with its elements alike on both sides.
    fn earlier_arm(
        &self,
        placed: &Placed<'t>,
        steps: &[Step<'t>],
        at: usize,
        depth: usize,
    ) -> Option<(usize, usize)> {
        let (branch, arms) = self.obstacle(placed, steps, (0..at).rev(), depth)?;
        (0..2)
            .find(|&arm| has_room(placed, &arms[arm]) && self.leaves_alike(&arms[1 - arm].steps, placed))
            .map(|arm| (branch, arm))
    }

    /// The first of these steps that conflicts with it or copies the same array, if that is a two-way branch.
    fn obstacle<'s>(
        &self,
        placed: &Placed<'t>,
        steps: &'s [Step<'t>],
        mut way: impl Iterator<Item = usize>,
        depth: usize,
    ) -> Option<(usize, &'s [Arm<'t>])> {
        let is_kin = |step: &Step<'t>| matches!(step, Step::Copy(other) if other.transfer.is_paired_with(&placed.transfer));
        let at = way
            .find(|&at| !self.conflicts.of(placed, &steps[at], depth).is_empty() || steps[at].any(&is_kin))?;
        match &steps[at] {
            Step::Branch(arms) if arms.len() == 2 => Some((at, arms)),
            _ => None,
        }
    }
}

/// Whether the arm's end can be written to, and sees the same names as the transfer does.
fn has_room(placed: &Placed, arm: &Arm) -> bool {
    let branch = match arm.end {
        Some(ArmEnd::After(last)) => last.ancestors().nth(1),
        Some(ArmEnd::NewElse(branch)) => Some(branch),
        None => None,
    };
    let site = placed.transfer.site;
    let are_siblings =
        branch.is_some_and(|it| it.parent().map(|it| it.id()) == site.node.parent().map(|it| it.id()));
    are_siblings && site.within.is_none() && placed.left.is_empty()
}
