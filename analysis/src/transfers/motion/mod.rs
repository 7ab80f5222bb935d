//! Delays transfers, after Guelton's method in PIPS: loads travel backward and stores forward.
//!
//! A transfer moves only where that saves a copy. Each rewrite leaves both memories as they were at the end of
//! the steps that it spans, so rewrites can follow each other in any order.

mod arms;
mod loops;
mod needless;
pub mod regions;

use std::rc::Rc;

use super::conflicts::Conflicts;
use super::plan::{LoopHead, Placed, Plan, Step, Transfer};

/// What may be rewritten. A patch has less freedom than a finding.
pub struct Freedom<'f> {
    pub may_move: &'f dyn Fn(&Transfer) -> bool,
    pub may_leave: &'f dyn Fn(&LoopHead) -> bool,
    pub may_pass_exits: bool,
}

impl Freedom<'_> {
    pub const FULL: Freedom<'static> =
        Freedom { may_move: &|_| true, may_leave: &|_| true, may_pass_exits: true };
}

pub struct Removal<'t> {
    pub placed: Placed<'t>,
    /// The earlier transfer that left the two sides alike; `None` if a later one overwrites this one.
    pub cause: Option<Rc<Transfer<'t>>>,
}

#[derive(Default)]
pub struct Placement<'t> {
    /// Empty if the plan has nothing that could move.
    pub steps: Vec<Step<'t>>,
    pub removals: Vec<Removal<'t>>,
}

impl<'t> Placement<'t> {
    /// The transfers that stay but not where they were, in their new order.
    pub fn moved(&self) -> Vec<&Placed<'t>> {
        let mut moved = Vec::new();
        for step in &self.steps {
            step.walk(&mut |it| match it {
                Step::Copy(placed) if !placed.left.is_empty() || placed.arm.is_some() => moved.push(placed),
                _ => {}
            });
        }
        moved
    }
}

struct Motion<'a, 't> {
    conflicts: Conflicts<'a, 't>,
    freedom: &'a Freedom<'a>,
    removals: Vec<Removal<'t>>,
}

impl<'t> Motion<'_, 't> {
    fn is_free(&self, transfer: &Transfer) -> bool {
        transfer.is_statement() && !transfer.is_pinned && (self.freedom.may_move)(transfer)
    }

    fn movable<'s>(&self, step: &'s Step<'t>) -> Option<&'s Placed<'t>> {
        let Step::Copy(placed) = step else { return None };
        (self.is_free(&placed.transfer) && !placed.is_stuck()).then_some(placed)
    }
}

/// Takes transfers out of loops, and removes those that copy what both sides already hold.
pub fn delay<'t>(plan: &Plan<'t>, freedom: &Freedom) -> Placement<'t> {
    let mut motion = Motion { conflicts: Conflicts::new(plan), freedom, removals: Vec::new() };
    if !plan.transfers.iter().any(|it| motion.is_free(it)) {
        return Placement::default();
    }
    let mut steps = plan.steps.clone();
    // What comes before a loop waits until the second sweep, so that a transfer is first seen to leave the loop.
    motion.remove_needless(&mut steps, needless::SideEffects::Iteration);
    motion.leave_loops(&mut steps);
    motion.remove_needless(&mut steps, needless::SideEffects::Procedure);
    Placement { steps, removals: motion.removals }
}

/// Also removes what a later transfer overwrites, and moves into the one arm that needs it what the other repeats.
pub fn delay_fully<'t>(plan: &Plan<'t>, freedom: &Freedom) -> Placement<'t> {
    let Placement { mut steps, removals } = delay(plan, freedom);
    let mut motion = Motion { conflicts: Conflicts::new(plan), freedom, removals };
    motion.enter_arms(&mut steps, 0);
    Placement { steps, removals: motion.removals }
}
