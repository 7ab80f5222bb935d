//! Code motion for transfers: loads move backward and stores forward, as far as their dependences allow.
//!
//! The method follows Serge Guelton's redundant load-store elimination in PIPS. It has three parts:
//!
//! - `loops` is loop-invariant code motion. It *hoists* a transfer before its loop, or *sinks* it after.
//! - `redundancy` is an analysis of available expressions. A transfer is *available* from where it runs
//!   until a step *kills* it by writing its elements on either side. It *covers* a later transfer of
//!   some of those elements, which is then redundant.
//! - `arms` is partial redundancy and dead store elimination, for patches only.
//!
//! ```text
//! do t = 1, steps          load a           hoisted: nothing in the loop writes a
//!   load a                 do t = 1, steps
//!   b = b + a  (device)      b = b + a
//!   store b                end do
//! end do                   store b          sunk: the host does not read b in the loop
//! load b                                    removed: the store is still available
//! ```
//!
//! A transfer moves only where that saves a copy. Each rewrite leaves both memories as they were at the end of
//! the steps that it spans, so rewrites can follow each other in any order.

mod arms;
mod loops;
mod redundancy;
pub mod regions;

use std::rc::Rc;

use redundancy::Scope;
use rustc_hash::FxHashSet;

use super::conflicts::Conflicts;
use super::places::{ObjectId, Place};
use super::plan::{LoopHead, Placed, Plan, Step, Transfer, any_step, walk_steps};

/// What may be rewritten. A patch has less freedom than a finding.
pub struct Freedom<'f> {
    pub may_move: &'f dyn Fn(&Transfer) -> bool,
    pub may_leave: &'f dyn Fn(&LoopHead) -> bool,
    /// Whether a load may be hoisted past a jump out of its loop.
    pub may_pass_exits: bool,
}

impl Freedom<'_> {
    pub const FULL: Freedom<'static> =
        Freedom { may_move: &|_| true, may_leave: &|_| true, may_pass_exits: true };

    fn allows(&self, transfer: &Transfer) -> bool {
        transfer.is_statement() && !transfer.is_pinned && (self.may_move)(transfer)
    }
}

pub struct Removal<'t> {
    pub placed: Placed<'t>,
    /// The earlier transfer that covers it; `None` if a later one overwrites it.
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
        walk_steps(&self.steps, &mut |step| match step {
            Step::Copy(placed) if !placed.left.is_empty() || placed.arm.is_some() => moved.push(placed),
            _ => {}
        });
        moved
    }

    /// The transfers that were moved, then those that were removed.
    pub fn displaced(&self) -> impl Iterator<Item = &Placed<'t>> {
        self.moved().into_iter().chain(self.removals.iter().map(|it| &it.placed))
    }
}

struct Motion<'a, 't> {
    conflicts: Conflicts<'a, 't>,
    freedom: &'a Freedom<'a>,
    /// The objects of the transfers that may move. No transfer of another object can cover one.
    objects: FxHashSet<ObjectId>,
    removals: Vec<Removal<'t>>,
}

impl<'a, 't> Motion<'a, 't> {
    fn new(plan: &'a Plan<'t>, freedom: &'a Freedom) -> Self {
        let objects =
            plan.transfers.iter().filter(|it| freedom.allows(it)).map(|it| it.host.object).collect();
        Self { conflicts: Conflicts::new(plan), freedom, objects, removals: Vec::new() }
    }

    fn movable<'s>(&self, step: &'s Step<'t>) -> Option<&'s Placed<'t>> {
        step.as_copy().filter(|placed| self.freedom.allows(&placed.transfer) && !placed.is_fixed())
    }
}

/// Whether a dependence may turn on which elements a summarized loop accesses. With a transfer of a whole
/// array, it cannot.
pub fn needs_elements(plan: &Plan) -> bool {
    let movable = Motion::new(plan, &Freedom::FULL).objects;
    let transfers = plan.transfers.iter().filter(|it| movable.contains(&it.host.object));
    let places = transfers.flat_map(|it| [it.source().place, it.target().place]);
    let in_sections: FxHashSet<ObjectId> =
        places.filter(|it| !it.is_unbounded()).map(|it| it.object).collect();
    let is_vague = |place: &Place| !place.is_exact && in_sections.contains(&place.object);
    !in_sections.is_empty()
        && any_step(&plan.steps, &|it| matches!(it, Step::Access(access) if is_vague(&access.place)))
}

/// Takes transfers out of loops, and removes those that copy what both sides already hold.
pub fn delay<'t>(plan: &Plan<'t>, freedom: &Freedom) -> Placement<'t> {
    let mut motion = Motion::new(plan, freedom);
    if motion.objects.is_empty() {
        return Placement::default();
    }
    let mut steps = plan.steps.clone();
    if plan.transfers.iter().any(|it| it.frame.depth > 0 && freedom.allows(it)) {
        // A transfer that one before its loop covers is left for later, so that it is reported as leaving the loop.
        motion.remove_redundant(&mut steps, Scope::Iteration);
        motion.leave_loops(&mut steps);
    }
    motion.remove_redundant(&mut steps, Scope::Procedure);
    Placement { steps, removals: motion.removals }
}

/// Also removes what a later transfer overwrites, and moves into one arm what the other arm repeats.
pub fn delay_fully<'t>(plan: &Plan<'t>, freedom: &Freedom) -> Placement<'t> {
    let Placement { mut steps, removals } = delay(plan, freedom);
    let mut motion = Motion { removals, ..Motion::new(plan, freedom) };
    motion.enter_arms(&mut steps, 0);
    Placement { steps, removals: motion.removals }
}
