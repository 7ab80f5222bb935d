//! Follows, element by element, the writes that one side has made and the other has not yet received.
//!
//! Conditions are constraints of the sets, so the arms of a branch are walked one after the other. A loop is
//! walked twice: for its first iteration, and for any later one. Whatever is in doubt forgets a write.

mod verdict;

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::effects::{Role, primed};
use rustc_hash::FxHashSet;
pub use verdict::{Doubt, StaleRead};

use super::Direction;
use super::places::{ObjectId, Place, is_part_of, may_alias};
use super::plan::{Access, Count, Frame, FrameKind, LoopHead, Plan, Queue, Side, Site, Step, Transfer};

const BUDGET: u64 = 3_000_000;
/// For each object. The oldest is forgotten first.
const MAX_WRITES: usize = 6;
const MAX_DISJUNCTS: usize = 24;

/// A write that the other side has not received in full.
#[derive(Clone)]
struct Pending<'t> {
    write: Rc<Access<'t>>,
    /// The elements still missing, with the conditions under which they are. `None` stands for all it wrote.
    missing: Option<Set>,
    /// What renews some elements only under a condition, with the symbols of that condition.
    guards: Vec<(Site<'t>, Vec<Var>)>,
    /// The queue on which the kernel may still be running.
    running: Option<Queue>,
    /// The transfers that will deliver it once they are waited for.
    in_flight: Vec<Rc<Transfer<'t>>>,
    /// A transfer ran while the kernel had not been waited for.
    is_overtaken: bool,
    /// It is left from an earlier iteration.
    is_carried: bool,
}

/// Something that gives the stale side new values.
#[derive(Clone)]
enum Renewal<'t> {
    Copy(Rc<Transfer<'t>>),
    Write(Rc<Access<'t>>),
}

impl<'t> Renewal<'t> {
    fn parts(&self) -> (&Place, &Frame, Site<'t>) {
        match self {
            Self::Copy(it) => (&it.host, &it.frame, it.site),
            Self::Write(it) => (&it.place, &it.frame, it.site),
        }
    }

    fn renews(&self, pending: &Pending) -> bool {
        let source = match self {
            Self::Copy(it) if it.direction == Direction::Load => Side::Host,
            Self::Write(it) if it.side == Side::Device => Side::Host,
            _ => Side::Device,
        };
        pending.write.side == source && pending.write.place.object == self.parts().0.object
    }
}

struct Coherence<'a, 't> {
    plan: &'a Plan<'t>,
    budget: Budget,
    /// The data that one side writes and the other reads, by the side that writes.
    watched: FxHashSet<(ObjectId, Side)>,
    pending: Vec<Pending<'t>>,
    /// Which iteration each loop around the step is in.
    iterations: Vec<Set>,
    /// The conditions under which control has jumped away.
    departures: Vec<Rc<Frame>>,
    found: Vec<StaleRead<'t>>,
}

/// At most one for each object and side.
pub fn stale_reads<'t>(plan: &Plan<'t>) -> Vec<StaleRead<'t>> {
    let (mut watched, mut read) = (FxHashSet::default(), FxHashSet::default());
    for step in &plan.steps {
        step.walk(&mut |it| match it {
            Step::Access(access) if access.is_definite && access.is_write => {
                _ = watched.insert((access.place.object, access.side))
            }
            Step::Access(access) if access.is_definite => {
                _ = read.insert((access.place.object, access.side.other()))
            }
            _ => {}
        });
    }
    watched.retain(|it| read.contains(it));
    let (pending, iterations, departures, found) = Default::default();
    let mut coherence =
        Coherence { plan, budget: Budget::new(BUDGET), watched, pending, iterations, departures, found };
    if !coherence.watched.is_empty() {
        coherence.walk(&plan.steps);
    }
    coherence.found
}

fn is_condition(frame: &Frame) -> bool {
    matches!(frame.kind, FrameKind::Condition | FrameKind::Build)
}

/// The symbols in the conditions around one frame and not around another.
fn own_symbols(frame: &Frame, other: &Frame) -> Vec<Var> {
    let own = frame.lineage().filter(|it| is_condition(it) && !other.is_within(it));
    own.flat_map(|it| it.constraint.vars()).collect()
}

impl<'t> Coherence<'_, 't> {
    fn walk(&mut self, steps: &[Step<'t>]) {
        let data = &self.plan.objects;
        for step in steps {
            match step {
                _ if self.budget.spend(1 + self.pending.len() as u64).is_err() => {
                    return self.pending.clear();
                }
                Step::Access(access) if access.is_write => self.write(access),
                Step::Access(access) => self.read(access),
                Step::Copy(placed) => self.copy(&placed.transfer),
                Step::Rebind(object) => {
                    self.pending.retain(|it| !is_part_of(data, it.write.place.object, *object))
                }
                Step::Wait(queue) => self.wait(*queue),
                Step::Havoc(given) => {
                    self.wait(None);
                    self.pending.retain(|it| {
                        let object = it.write.place.object;
                        let is_given = given
                            .as_ref()
                            .is_none_or(|all| all.iter().any(|&it| may_alias(data, it, object)));
                        !is_given && !data[object].is_shared() && !it.write.is_through_buffer
                    });
                }
                Step::Jump(_, frame) => {
                    self.pending.retain(|it| !it.write.frame.is_within(frame));
                    self.departures.push(frame.clone());
                }
                Step::Branch(arms) => arms.iter().for_each(|arm| self.walk(&arm.steps)),
                Step::Loop(head, body) => self.repeat(head, body),
                Step::Remap(_) | Step::MotionBarrier => {}
            }
        }
    }

    /// Forgets the writes to whatever else may be the same storage.
    fn forget_aliases(&mut self, object: ObjectId) {
        let data = &self.plan.objects;
        self.pending
            .retain(|it| it.write.place.object == object || !may_alias(data, it.write.place.object, object));
    }

    fn write(&mut self, access: &Rc<Access<'t>>) {
        let object = access.place.object;
        if !access.is_definite {
            self.forget_aliases(object);
            return self.pending.retain(|it| it.write.place.object != object);
        }
        // Distinct pointers most likely lead to distinct arrays, but a whole holds its parts.
        let data = &self.plan.objects;
        self.pending.retain(|it| {
            let own = it.write.place.object;
            own == object
                || it.write.side == access.side
                || !is_part_of(data, own, object) && data[object].alias_of != Some(own)
        });
        self.renew(&Renewal::Write(access.clone()));
        if self.watched.contains(&(object, access.side)) {
            let is_same = |it: &Pending| it.write.place.object == object;
            if self.pending.iter().filter(|it| is_same(it)).count() >= MAX_WRITES {
                self.pending.iter().position(is_same).map(|oldest| self.pending.remove(oldest));
            }
            let (missing, guards, in_flight, is_overtaken, is_carried) = Default::default();
            self.pending.push(Pending {
                write: access.clone(),
                missing,
                guards,
                running: access.queue,
                in_flight,
                is_overtaken,
                is_carried,
            });
        }
    }

    fn copy(&mut self, transfer: &Rc<Transfer<'t>>) {
        if transfer.buffer.is_none() {
            self.forget_aliases(transfer.host.object);
        }
        let renewal = Renewal::Copy(transfer.clone());
        for mut pending in std::mem::take(&mut self.pending) {
            let follows_kernel =
                pending.running.is_none_or(|own| transfer.queue.is_some_and(|it| it.may_be(own)));
            if !renewal.renews(&pending) {
            } else if !follows_kernel {
                pending.is_overtaken = true;
            } else if transfer.queue.is_some() {
                pending.in_flight.push(transfer.clone());
            } else if !self.reduce(&mut pending, &renewal) {
                continue;
            }
            self.pending.push(pending);
        }
    }

    fn renew(&mut self, renewal: &Renewal<'t>) {
        let mut all = std::mem::take(&mut self.pending);
        all.retain_mut(|pending| !renewal.renews(pending) || self.reduce(pending, renewal));
        self.pending = all;
    }

    fn wait(&mut self, queue: Option<Queue>) {
        let mut all = std::mem::take(&mut self.pending);
        all.retain_mut(|pending| self.land(pending, queue));
        self.pending = all;
    }

    /// Completes the work on one queue, or on all. Tells whether anything is still missing.
    fn land(&self, pending: &mut Pending<'t>, queue: Option<Queue>) -> bool {
        let is_done = |own: Option<Queue>| queue.zip(own).is_none_or(|(queue, own)| queue.may_be(own));
        pending.running.take_if(|own| is_done(Some(*own)));
        let landed: Vec<_> = pending.in_flight.extract_if(.., |it| is_done(it.queue)).collect();
        landed.into_iter().all(|transfer| self.reduce(pending, &Renewal::Copy(transfer)))
    }

    fn read(&mut self, access: &Rc<Access<'t>>) {
        let (object, writer) = (access.place.object, access.side.other());
        if !access.is_definite || !self.watched.contains(&(object, writer)) {
            return;
        }
        let is_rival = |it: &&Pending| (it.write.place.object, it.write.side) == (object, writer);
        let stale = self.pending.iter().rev().filter(is_rival).find_map(|pending| {
            let mut pending = pending.clone();
            // A queue keeps its own work in order.
            let is_missing = access.queue.is_none() || self.land(&mut pending, access.queue);
            is_missing.then(|| self.test_read(&pending, access).ok().flatten()).flatten()
        });
        if stale.is_some() {
            self.watched.remove(&(object, writer));
            self.found.extend(stale);
        }
    }

    /// The elements that a use reaches, with the conditions and loops around it.
    fn reached(&self, access: &Access<'t>) -> Result<Set> {
        let extent = self.plan.extent(access, &self.budget).ok_or(fortdiff_poly::Unknown::Budget)?;
        extent.elements.intersect(&access.scope.constraints(|_| true, &self.budget)?, &self.budget)
    }

    fn missing(&self, pending: &Pending<'t>) -> Result<Set> {
        pending.missing.clone().map_or_else(|| self.reached(&pending.write), Ok)
    }

    /// At least the elements that are renewed. The loops around it are taken to run.
    fn renewed(&self, renewal: &Renewal<'t>) -> Result<Set> {
        let (place, frame, _) = renewal.parts();
        match renewal {
            Renewal::Write(access) if !place.is_unbounded() => {
                let extent = self.plan.extent(access, &self.budget).ok_or(fortdiff_poly::Unknown::Budget)?;
                extent
                    .elements
                    .intersect(&access.scope.constraints(is_condition, &self.budget)?, &self.budget)
            }
            Renewal::Write(access) => access.scope.constraints(is_condition, &self.budget),
            Renewal::Copy(_) => place
                .elements(&self.budget)?
                .intersect(&frame.constraints(is_condition, &self.budget)?, &self.budget),
        }
    }

    /// Tells whether anything is still missing.
    fn reduce(&self, pending: &mut Pending<'t>, renewal: &Renewal<'t>) -> bool {
        let (place, frame, site) = renewal.parts();
        let symbols = own_symbols(frame, &pending.write.frame);
        if frame.lineage().any(|it| it.constraint.is_plainly_empty()) {
            return true;
        } else if place.is_unbounded() && symbols.is_empty() || !place.is_exact {
            return false;
        }
        pending.guards.extend((!symbols.is_empty()).then_some((site, symbols)));
        self.renewed(renewal).is_ok_and(|renewed| self.subtract(pending, &renewed))
    }

    fn subtract(&self, pending: &mut Pending<'t>, renewed: &Set) -> bool {
        let rest = || {
            let rest = self.missing(pending)?.subtract(renewed, &self.budget)?;
            Result::Ok(
                (rest.disjunct_count() <= MAX_DISJUNCTS && !rest.is_empty(&self.budget)?).then_some(rest),
            )
        };
        pending.missing = rest().ok().flatten();
        pending.missing.is_some()
    }

    fn repeat(&mut self, head: &LoopHead<'t>, body: &[Step<'t>]) {
        let position = |count: &Count, is_first: bool| {
            let at_first = Piecewise::from(Affine::var(count.iterator)).eq_set(&count.first, &self.budget)?;
            if is_first { Ok(at_first) } else { at_first.complement(&self.budget) }
        };
        let rounds = [true, false].map(|is_first| {
            let known = head.count.as_ref().and_then(|count| position(count, is_first).ok());
            (known.unwrap_or_else(Set::universe), is_first)
        });
        for (iteration, is_first) in rounds {
            let departures = self.departures.len();
            self.iterations.push(iteration);
            self.walk(&head.header);
            self.walk(body);
            self.iterations.pop();
            self.departures.truncate(departures);
            if self.pending.is_empty() {
                break;
            }
            self.end_iteration(head, body, is_first);
        }
    }

    /// Restates what is pending for a later iteration, or for after the loop.
    fn end_iteration(&mut self, head: &LoopHead<'t>, body: &[Step<'t>], goes_on: bool) {
        let (mut renewals, depth) = (Vec::new(), head.frame.depth - 1);
        for step in body {
            step.walk(&mut |it| match it {
                Step::Copy(placed) => renewals.push(Renewal::Copy(placed.transfer.clone())),
                Step::Access(access) if access.is_write => renewals.push(Renewal::Write(access.clone())),
                _ => {}
            });
        }
        // What differs from one iteration to the next is taken to have happened in all.
        renewals.retain(|renewal| {
            let (place, frame, _) = renewal.parts();
            let scope = if let Renewal::Write(access) = renewal { access.scope.depth } else { frame.depth };
            let subscripts = place.indices.iter().flat_map(|it| it.values()).flat_map(Piecewise::vars);
            let limits = frame.lineage().filter(|it| it.depth > scope).flat_map(|it| it.constraint.vars());
            subscripts
                .chain(limits)
                .chain(own_symbols(frame, &head.frame))
                .any(|var| self.plan.varies(var, depth) && !self.plan.varies(var, scope))
        });
        let mut all = std::mem::take(&mut self.pending);
        all.retain_mut(|pending| {
            pending.is_carried = goes_on;
            let is_inner = pending.write.frame.is_within(&head.frame);
            if is_inner || pending.missing.is_some() {
                pending.missing = self.carried(pending, head, goes_on).ok().flatten();
                if pending.missing.is_none() {
                    return false;
                }
            }
            let own: Vec<_> = renewals.iter().filter(|it| it.renews(pending)).collect();
            own.into_iter().all(|renewal| {
                let in_any = || {
                    let loops =
                        renewal.parts().1.constraints(|it| it.is_loop() && it.depth > depth, &self.budget)?;
                    self.plan.over_iterations(
                        &self.renewed(renewal)?.intersect(&loops, &self.budget)?,
                        depth,
                        &self.budget,
                    )
                };
                in_any().is_ok_and(|renewed| self.subtract(pending, &renewed))
            })
        });
        self.pending = all;
    }

    fn carried(&self, pending: &Pending<'t>, head: &LoopHead<'t>, goes_on: bool) -> Result<Option<Set>> {
        let (missing, depth) = (self.missing(pending)?, head.frame.depth - 1);
        let subscripts = pending.write.place.indices.iter().flat_map(|it| it.values());
        let is_data = |var| self.plan.varies(var, depth) && self.plan.symbols.role(var) != Role::Iterator;
        if subscripts.flat_map(Piecewise::vars).any(is_data) {
            return Ok(None);
        }
        let count = head.count.as_ref().filter(|it| goes_on && missing.mentions(it.iterator));
        let Some(&Count { iterator, ascends, .. }) = count else {
            return self.plan.over_iterations(&missing, depth, &self.budget).map(Some);
        };
        let (now, then) = (Affine::var(iterator), Affine::var(primed(iterator)));
        let order = if ascends { Set::lt(&then, &now) } else { Set::lt(&now, &then) }?;
        let earlier = missing
            .substitute(&|var| (var == iterator).then(|| then.clone()))?
            .intersect(&order, &self.budget)?;
        let past: Vec<Var> = earlier
            .vars()
            .into_iter()
            .filter(|&var| var != iterator && self.plan.varies(var, depth))
            .collect();
        earlier.project_out(&past, &self.budget).map(Some)
    }
}
