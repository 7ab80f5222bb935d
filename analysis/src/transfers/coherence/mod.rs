//! Finds reads of stale data, by tracking which elements one side has written and the other has not received.
//!
//! This is reaching definitions on array elements, as in Feautrier's array dataflow analysis (1991), with
//! the two memories as separate variables. A write is *pending* until the other side has all its elements.
//! Those that it lacks are *missing*: an integer set over the subscripts and the program's symbols. A copy
//! to the other side, or a write there, *kills* the elements that it reaches. A read on the other side of a
//! missing element is *stale*.
//!
//! ```text
//! device: b(1:n) = 0            missing { e : 1 <= e <= n }
//! update self(b(1:n-1))         missing { e : e = n and n >= 1 }
//! host:   print *, b(n)         stale, for example with n = 1
//! ```
//!
//! Conditions are constraints of the sets, so the arms of a branch are walked one after the other. `loops`
//! walks a loop, and `reads` decides whether a stale read is worth reporting. The analysis errs toward
//! silence: whatever is in doubt drops the pending write.

mod loops;
mod reads;
mod updates;

use std::rc::Rc;

use fortdiff_poly::{Budget, Result, Set, Unknown, Var};
pub use reads::{Caveat, StaleRead};
use rustc_hash::FxHashSet;
pub use updates::Reader;

use super::places::{ObjectId, Place, is_part_of, may_alias};
use super::plan::{Access, Detail, Extent, Frame, Plan, Queue, Side, Site, Step, Transfer, walk_steps};

const BUDGET: u64 = 3_000_000;
/// Pending writes of one object. Beyond this, the oldest is dropped.
const MAX_WRITES: usize = 6;
const MAX_DISJUNCTS: usize = 24;

/// An object, and the side that writes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flow {
    object: ObjectId,
    writer: Side,
}

impl Flow {
    /// The flow that a write starts, or that a read ends.
    fn of(access: &Access) -> Self {
        Self {
            object: access.place.object,
            writer: if access.is_write { access.side } else { access.side.other() },
        }
    }
}

/// A write that the other side has not received in full.
#[derive(Clone)]
struct Pending<'t> {
    write: Rc<Access<'t>>,
    /// The elements still missing, with the conditions under which they are. `None` stands for all it wrote.
    missing: Option<Set>,
    conditional_kills: Vec<ConditionalKill<'t>>,
    /// The queue on which the kernel may still be running.
    running: Option<Queue>,
    /// The transfers that will deliver it once they are waited for.
    in_flight: Vec<Rc<Transfer<'t>>>,
    /// A transfer ran while the kernel had not been waited for.
    is_overtaken: bool,
    /// It is left from an earlier iteration.
    is_carried: bool,
}

/// A kill under a condition that the pending write is not under.
#[derive(Clone)]
struct ConditionalKill<'t> {
    site: Site<'t>,
    /// Those of the condition.
    symbols: Vec<Var>,
}

/// A step that gives the stale side new values.
#[derive(Clone, Copy)]
enum Kill<'a, 't> {
    Copy(&'a Transfer<'t>),
    Write(&'a Access<'t>),
}

impl<'a, 't> Kill<'a, 't> {
    fn place(self) -> &'a Place {
        match self {
            Self::Copy(transfer) => &transfer.host,
            Self::Write(write) => &write.place,
        }
    }

    fn frame(self) -> &'a Frame {
        match self {
            Self::Copy(transfer) => &transfer.frame,
            Self::Write(write) => &write.frame,
        }
    }

    fn site(self) -> Site<'t> {
        match self {
            Self::Copy(transfer) => transfer.site,
            Self::Write(write) => write.site,
        }
    }

    fn applies_to(self, pending: &Pending) -> bool {
        let writer = match self {
            Self::Copy(transfer) => transfer.direction.source(),
            Self::Write(write) => write.side.other(),
        };
        Flow::of(&pending.write) == Flow { object: self.place().object, writer }
    }
}

struct Coherence<'a, 't> {
    plan: &'a Plan<'t>,
    budget: Budget,
    /// The flows that have both a write and a read, and no finding yet.
    watched: FxHashSet<Flow>,
    /// The oldest first.
    pending: Vec<Pending<'t>>,
    /// Which iteration each loop around the step is in.
    iterations: Vec<Set>,
    /// The frames of the jumps so far. Control reaches the step only if their conditions failed.
    jumps: Vec<Rc<Frame>>,
    found: Vec<StaleRead<'t>>,
    /// The walk stopped early, for want of elements or of budget.
    is_undecided: bool,
}

/// At most one for each object and side.
pub fn stale_reads<'t>(plan: &Plan<'t>) -> Vec<StaleRead<'t>> {
    match plan.detail {
        // No read reaches a pending write, or the plan would have elements.
        Detail::Objects => Vec::new(),
        Detail::Elements => Coherence::run(plan).found,
    }
}

/// Whether a read may reach a pending write, in a plan that does not tell which elements its loops access.
pub fn needs_elements(plan: &Plan) -> bool {
    Coherence::run(plan).is_undecided
}

/// The objects that one side writes and the other reads.
fn flows(plan: &Plan) -> FxHashSet<Flow> {
    let (mut written, mut read, mut deferred) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    walk_steps(&plan.steps, &mut |step| {
        if let Step::Access(access) = step
            && access.is_definite
        {
            let flows = if access.is_write { &mut written } else { &mut read };
            flows.insert(Flow::of(access));
            if access.is_write && access.queue.is_some() {
                deferred.insert(Flow::of(access));
            }
        }
    });
    read.extend(updates::flows(plan, |flow| deferred.contains(flow)));
    written.retain(|flow| read.contains(flow));
    written
}

impl<'p, 't> Coherence<'p, 't> {
    fn run(plan: &'p Plan<'t>) -> Self {
        let mut coherence = Self {
            plan,
            budget: Budget::new(BUDGET),
            watched: flows(plan),
            pending: Vec::new(),
            iterations: Vec::new(),
            jumps: Vec::new(),
            found: Vec::new(),
            is_undecided: false,
        };
        coherence.walk(&plan.steps);
        coherence.check_deliveries();
        coherence
    }

    fn walk(&mut self, steps: &[Step<'t>]) {
        for step in steps {
            self.is_undecided |= self.budget.spend(1 + self.pending.len() as u64).is_err();
            if self.watched.is_empty() || self.is_undecided {
                return self.pending.clear();
            }
            match step {
                Step::Access(access) if access.is_write => self.write(access),
                Step::Access(access) => self.read(access, Reader::Statement),
                Step::Copy(placed) => {
                    self.copy(&placed.transfer);
                    self.check_update(&placed.transfer);
                }
                Step::Rebind(object) => {
                    self.pending.retain(|it| !is_part_of(&self.plan.objects, it.write.place.object, *object));
                }
                Step::Wait(queue) => self.wait(*queue),
                Step::Havoc(given) => self.havoc(given.as_deref()),
                Step::Jump(_, frame) => {
                    self.pending.retain(|it| !it.write.frame.is_within(frame));
                    self.jumps.push(frame.clone());
                }
                Step::Branch(arms) => arms.iter().for_each(|arm| self.walk(&arm.steps)),
                Step::Loop(head, body) => self.walk_loop(head, body),
                Step::Remap(_) | Step::MotionBarrier => {}
            }
        }
    }

    /// Updates each pending write, and drops those for which `is_still_pending` says no.
    fn update(&mut self, is_still_pending: impl Fn(&Self, &mut Pending<'t>) -> bool) {
        let mut all = std::mem::take(&mut self.pending);
        all.retain_mut(|pending| is_still_pending(self, pending));
        self.pending = all;
    }

    fn havoc(&mut self, given: Option<&[ObjectId]>) {
        let Some(given) = given else { return self.pending.clear() };
        let objects = &self.plan.objects;
        self.pending.retain(|it| {
            let object = it.write.place.object;
            !objects[object].is_shared()
                && !it.write.is_through_buffer
                && !given.iter().any(|&it| may_alias(objects, it, object))
        });
        self.wait(None);
    }

    /// Drops the writes to the other objects that may be the same storage.
    fn drop_aliases(&mut self, object: ObjectId) {
        let objects = &self.plan.objects;
        self.pending.retain(|it| {
            it.write.place.object == object || !may_alias(objects, it.write.place.object, object)
        });
    }

    /// Applies a write to the earlier ones.
    fn overwrite(&mut self, write: &Access<'t>) {
        let (objects, object) = (&self.plan.objects, write.place.object);
        if !write.is_definite {
            self.drop_aliases(object);
            return self.pending.retain(|it| it.write.place.object != object);
        }
        // Distinct pointers most likely lead to distinct arrays, but a structure holds its components.
        self.pending.retain(|it| {
            let other = it.write.place.object;
            let is_overwritten =
                is_part_of(objects, other, object) || objects[object].alias_of == Some(other);
            other == object || it.write.side == write.side || !is_overwritten
        });
        let kill = Kill::Write(write);
        self.update(|this, pending| !kill.applies_to(pending) || this.survives(pending, kill));
    }

    /// Without elements, a write cannot be known to kill any, and only copies do.
    fn writes_kill(&self) -> bool {
        self.plan.detail == Detail::Elements
    }

    fn write(&mut self, write: &Rc<Access<'t>>) {
        let is_watched = write.is_definite && self.watched.contains(&Flow::of(write));
        if self.writes_kill() {
            self.overwrite(write);
            let is_same_object = |it: &Pending| it.write.place.object == write.place.object;
            if is_watched
                && self.pending.iter().filter(|it| is_same_object(it)).count() >= MAX_WRITES
                && let Some(oldest) = self.pending.iter().position(is_same_object)
            {
                self.pending.remove(oldest);
            }
        }
        if !is_watched {
            return;
        }
        self.pending.push(Pending {
            write: write.clone(),
            missing: None,
            conditional_kills: Vec::new(),
            running: write.queue,
            in_flight: Vec::new(),
            is_overtaken: false,
            is_carried: false,
        });
    }

    fn copy(&mut self, transfer: &Rc<Transfer<'t>>) {
        if transfer.buffer.is_none() {
            self.drop_aliases(transfer.host.object);
        }
        let kill = Kill::Copy(transfer);
        self.update(|this, pending| {
            if !kill.applies_to(pending) {
                return true;
            }
            let follows_kernel =
                pending.running.is_none_or(|queue| transfer.queue.is_some_and(|it| it.may_be(queue)));
            if !follows_kernel {
                pending.is_overtaken = true;
            } else if transfer.queue.is_some() {
                pending.in_flight.push(transfer.clone());
            } else {
                return this.survives(pending, kill);
            }
            true
        });
    }

    fn wait(&mut self, queue: Option<Queue>) {
        self.update(|this, pending| this.survives_wait(pending, queue));
    }

    /// Completes the work on one queue, or on all. Tells whether anything is still missing.
    fn survives_wait(&self, pending: &mut Pending<'t>, queue: Option<Queue>) -> bool {
        let is_done = |own: Queue| queue.is_none_or(|queue| queue.may_be(own));
        pending.running.take_if(|own| is_done(*own));
        let completed: Vec<_> = pending.in_flight.extract_if(.., |it| it.queue.is_none_or(is_done)).collect();
        completed.iter().all(|transfer| self.survives(pending, Kill::Copy(transfer)))
    }

    fn read(&mut self, read: &Rc<Access<'t>>, reader: Reader) {
        let flow = Flow::of(read);
        if !read.is_definite || !self.watched.contains(&flow) {
            return;
        }
        for pending in self.pending.iter().rev().filter(|it| Flow::of(&it.write) == flow) {
            // An update at the top of a loop is there to undo what the last iteration did.
            let is_reset = reader == Reader::OverwritingUpdate && pending.is_carried;
            if is_reset || reader == Reader::OvertakingUpdate && !pending.is_overtaken {
                continue;
            }
            let mut pending = pending.clone();
            // A queue keeps its own work in order.
            if read.queue.is_some() && !self.survives_wait(&mut pending, read.queue) {
                continue;
            }
            if self.plan.detail == Detail::Objects {
                self.is_undecided = true;
                return;
            }
            if let Ok(Some(stale)) = self.test_read(&pending, read, reader) {
                self.watched.remove(&flow);
                return self.found.push(stale);
            }
        }
    }

    fn extent<'a>(&self, access: &'a Access<'t>) -> Result<&'a Extent> {
        self.plan.extent(access, &self.budget).ok_or(Unknown::Budget)
    }

    /// The elements that an access reaches, with the conditions and loops around it.
    fn reached(&self, access: &Access<'t>) -> Result<Set> {
        self.extent(access)?
            .elements
            .intersect(&access.scope.constraints(|_| true, &self.budget)?, &self.budget)
    }

    fn missing(&self, pending: &Pending<'t>) -> Result<Set> {
        match &pending.missing {
            Some(missing) => Ok(missing.clone()),
            None => self.reached(&pending.write),
        }
    }

    /// At least the elements that are killed. The loops around the kill are taken to run.
    fn killed(&self, kill: Kill<'_, 't>) -> Result<Set> {
        let conditions = |frame: &Frame| frame.constraints(Frame::is_condition, &self.budget);
        match kill {
            Kill::Write(write) if write.place.is_unbounded() => conditions(&write.scope),
            Kill::Write(write) => {
                self.extent(write)?.elements.intersect(&conditions(&write.scope)?, &self.budget)
            }
            Kill::Copy(copy) => {
                copy.host.elements(&self.budget)?.intersect(&conditions(&copy.frame)?, &self.budget)
            }
        }
    }

    /// Applies a kill. Tells whether anything is still missing.
    fn survives(&self, pending: &mut Pending<'t>, kill: Kill<'_, 't>) -> bool {
        if kill.frame().lineage().any(|it| it.constraint.is_plainly_empty()) {
            return true;
        }
        let symbols = kill.frame().symbols_beyond(&pending.write.frame);
        if !kill.place().is_exact || kill.place().is_unbounded() && symbols.is_empty() {
            return false;
        }
        if !symbols.is_empty() {
            pending.conditional_kills.push(ConditionalKill { site: kill.site(), symbols });
        }
        self.killed(kill).and_then(|killed| self.subtract(pending, &killed)).unwrap_or(false)
    }

    /// Tells whether anything is still missing, in a set that is simple enough to keep.
    fn subtract(&self, pending: &mut Pending<'t>, killed: &Set) -> Result<bool> {
        let rest = self.missing(pending)?.subtract(killed, &self.budget)?;
        let is_kept = rest.disjunct_count() <= MAX_DISJUNCTS && !rest.is_empty(&self.budget)?;
        pending.missing = Some(rest);
        Ok(is_kept)
    }
}
