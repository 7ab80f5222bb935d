//! Races between the threads of an OpenMP parallel region, or between teams.
//!
//! This is a nonconcurrency analysis (Lin, "Static Nonconcurrency Analysis of OpenMP Programs", 2005). Barriers
//! cut the region into *phases*, and the constructs around an access give its *executor*. Two accesses may run at
//! once if two threads may make them, in one phase or across the back edge of a loop that holds a barrier.
//!
//! ```fortran
//! !$omp do
//! do i = 1, n; a(i) = 0; end do
//! !$omp end do nowait
//! !$omp single
//! x = a(1)
//! !$omp end single
//! ```
//!
//! Both accesses to `a` are in phase 0. One's executor is the thread that gets the iteration, the other's the
//! thread that gets the `single`. So the dependence problem is `thread != thread'` and `i = 1`, which has a solution.

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::dependence::{
    CONSTRUCT_BUDGET, Dependence, Problem, Relation, Tester, differing, written_groups,
};
use fortdiff_semantics::effects::{Access, FrameId, LoopBounds, primed};
use fortdiff_semantics::ir::{Directive, Usage};
use fortdiff_tree::{Constructs, DataAttributes, Kind};
use rustc_hash::FxHashMap;

use super::constructs::Construct;
use super::exclusion::{Exclusion, is_switched_off};
use super::phases::Phases;

/// The threads that make an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Executor {
    All,
    /// The thread that gets this construct, or the section of this number in it.
    Single {
        construct: FrameId,
        section: usize,
    },
    Primary,
    /// The thread that gets the iteration, under this worksharing directive.
    Iteration(FrameId),
    Unknown,
}

/// Where an access stands in the region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site {
    executor: Executor,
    /// The innermost loop around it that holds a barrier.
    barrier_loop: Option<FrameId>,
}

/// How two accesses run at once. Many pairs of accesses share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Concurrency {
    first: Site,
    second: Site,
    /// The loop in whose next iteration the second access is.
    back_edge: Option<FrameId>,
}

pub struct Team<'r, 'c, 'a, 't> {
    region: &'r Construct<'c, 'a, 't>,
    thread: Var,
    phases: Phases,
    /// The numbers of the `section` directives.
    sections: Vec<usize>,
    exclusion: Exclusion<'r, 'c, 'a, 't>,
    /// The write by which each reduction of a worksharing construct updates its variable, at the construct's end.
    combiners: Vec<Access<'a, 't>>,
    shared: Vec<&'c Access<'a, 't>>,
    repeated_writes: Vec<Access<'a, 't>>,
    /// The site of each frame of the region, but for the number of its section.
    sites: Vec<Site>,
}

fn has_one_thread(region: &Construct) -> bool {
    let directive = region.directive;
    let is_one = |kind| directive.number(kind, region.trace.procedure) == Some(1);
    let forks_twice = directive.constructs().contains(Constructs::FORKING);
    is_switched_off(directive) || !forks_twice && (is_one(Kind::OmpNumThreads) || is_one(Kind::OmpNumTeams))
}

fn combiners<'a, 't>(region: &Construct<'_, 'a, 't>) -> Vec<Access<'a, 't>> {
    let (trace, mut combiners) = (region.trace, Vec::new());
    for id in trace.within(region.frame).skip(1) {
        let Some(directive) = region.active(id).filter(|it| it.is(Constructs::WORKSHARING)) else { continue };
        let (Some(statement), Some(frame)) = (trace.frames[id].statement, trace.frames[id].parent) else {
            continue;
        };
        let is_nested = region
            .directives_around(id)
            .any(|(outer, it)| outer != region.frame && it.is(Constructs::PARALLEL));
        if is_nested || !region.is_built(id) {
            continue;
        }
        for variable in directive.listed(DataAttributes::REDUCTION) {
            let inner =
                trace.accesses_in(id).iter().find(|it| it.variable == variable && it.subscripts.is_empty());
            if let Some(inner) = inner
                && !region.environment(region.frame).may_have(variable, DataAttributes::PRIVATIZED)
            {
                combiners.push(Access {
                    usage: Usage::Write,
                    node: directive.node,
                    statement,
                    frame,
                    ..inner.clone()
                });
            }
        }
    }
    combiners
}

pub fn is_combiner(access: &Access) -> bool {
    access.node.kind().is_directive()
}

/// The executor of the code under a directive, where the directives around it leave that to all threads.
fn executor_under(region: &Construct, frame: FrameId, directive: &Directive) -> Option<Executor> {
    let is_league = region.directive.is(Constructs::TEAMS) && !region.directive.is(Constructs::PARALLEL);
    let divides_loop = directive.is(if is_league {
        Constructs::DISTRIBUTE | Constructs::LOOP
    } else {
        Constructs::WORKSHARING_LOOP
    });
    let runs_once =
        Constructs::SECTIONS | Constructs::SINGLE | Constructs::WORKSHARE | Constructs::WORKDISTRIBUTE;
    if frame != region.frame && directive.is(Constructs::PARALLEL) && !(is_league && divides_loop) {
        Some(Executor::All)
    } else if divides_loop {
        Some(if region.governed(frame).is_empty() { Executor::Unknown } else { Executor::Iteration(frame) })
    } else if directive.is(runs_once) {
        Some(Executor::Single { construct: frame, section: 0 })
    } else if directive.is(Constructs::METADIRECTIVE) || directive.clause(Kind::OmpFilter).is_some() {
        Some(Executor::Unknown)
    } else {
        directive.is(Constructs::MASKED).then_some(Executor::Primary)
    }
}

fn sites(region: &Construct, phases: &Phases) -> Vec<Site> {
    #[derive(Clone, Copy, Default)]
    struct Inherited {
        executor: Option<Executor>,
        barrier_loop: Option<FrameId>,
        is_shared_out: bool,
    }
    let mut all: Vec<Inherited> = Vec::new();
    for id in region.trace.within(region.frame) {
        let frame = &region.trace.frames[id];
        let parent = frame.parent.and_then(|parent| parent.checked_sub(region.frame));
        let mut own = parent.map_or_else(Inherited::default, |parent| all[parent]);
        if let Some(directive) = region.active(id) {
            own.executor = own.executor.or_else(|| executor_under(region, id, directive));
            own.is_shared_out |= directive.is(Constructs::WORKSHARING);
        }
        // The barrier of a worksharing construct comes after the loops in it, though they end together.
        if let Some(statement) = frame.statement
            && frame.is_loop()
            && !own.is_shared_out
        {
            let (first, last) = phases.of_body(statement);
            if first != last {
                own.barrier_loop = Some(id);
            }
        }
        all.push(own);
    }
    all.iter()
        .map(|it| Site { executor: it.executor.unwrap_or(Executor::All), barrier_loop: it.barrier_loop })
        .collect()
}

impl<'r, 'c, 'a, 't> Team<'r, 'c, 'a, 't> {
    /// `None` unless the construct forks several threads.
    pub fn new(region: &'r Construct<'c, 'a, 't>) -> Option<Self> {
        let thread = region.trace.frames[region.frame].iterator?;
        if has_one_thread(region) {
            return None;
        }
        let (phases, mut sections) = (Phases::new(region), Vec::new());
        region.statement.walk(&mut |statement| {
            if statement.node.kind() == Kind::OmpSection {
                sections.push(statement.id);
            }
        });
        let (exclusion, sites) = (Exclusion::new(region, &phases), sites(region, &phases));
        let (shared, combiners) = (region.shared_accesses(), combiners(region));
        let repeated_writes = region.repeated_writes(&shared);
        Some(Self { region, thread, phases, sections, exclusion, combiners, shared, repeated_writes, sites })
    }

    fn site(&self, access: &Access) -> Site {
        let mut site = self.sites[access.frame - self.region.frame];
        if let Executor::Single { construct, section } = &mut site.executor
            && self.region.active(*construct).is_some_and(|it| it.is(Constructs::SECTIONS))
        {
            *section = self.sections.partition_point(|&id| id < access.statement.id);
        }
        site
    }

    pub fn executor(&self, access: &Access) -> Executor {
        self.site(access).executor
    }

    /// The loops around a site that hold a barrier, the outermost first.
    fn barrier_loops(&self, site: Site) -> Vec<FrameId> {
        let outer =
            |&id: &FrameId| self.sites[self.region.trace.frames[id].parent? - self.region.frame].barrier_loop;
        let mut loops: Vec<FrameId> = std::iter::successors(site.barrier_loop, outer).collect();
        loops.reverse();
        loops
    }

    /// How two accesses can run at once, with the one that is earlier in its phase first.
    fn concurrency<'x>(
        &self,
        write: &'x Access<'a, 't>,
        other: &'x Access<'a, 't>,
    ) -> Option<([&'x Access<'a, 't>; 2], Concurrency)> {
        let [early, late] =
            if write.statement.id <= other.statement.id { [write, other] } else { [other, write] };
        let (first, second) = (self.site(early), self.site(late));
        let is_excluded = match (first.executor, second.executor) {
            (Executor::Unknown, _) | (_, Executor::Unknown) => true,
            (own @ (Executor::Single { .. } | Executor::Primary), other) if own == other => true,
            _ if is_combiner(early) && is_combiner(late) => true,
            (own @ Executor::Iteration(_), other) if own == other => {
                self.exclusion.separates_iterations(early, late)
            }
            _ if early.statement.id == late.statement.id => self.exclusion.separates_iterations(early, late),
            _ => self.exclusion.separates(early, late),
        };
        if is_excluded {
            return None;
        }
        let phases = (self.phases.of(early.statement), self.phases.of(late.statement));
        if phases.0 == phases.1 {
            return Some(([early, late], Concurrency { first, second, back_edge: None }));
        }
        let late_loops = self.barrier_loops(second);
        let wraps_around = |id: &FrameId| {
            late_loops.contains(id)
                && self.region.trace.frames[*id].statement.is_some_and(|it| self.phases.of_body(it) == phases)
        };
        let back_edge = self.barrier_loops(first).into_iter().find(wraps_around)?;
        Some(([late, early], Concurrency { first: second, second: first, back_edge: Some(back_edge) }))
    }

    fn relation(&self, concurrency: Concurrency) -> Result<Relation> {
        let (trace, budget) = (self.region.trace, &Budget::new(CONSTRUCT_BUDGET));
        let (mut constraints, mut distinct) = (vec![differing(&[self.thread])?], Vec::new());
        let executors = (concurrency.first.executor, concurrency.second.executor);
        for (executor, thread) in [(executors.0, self.thread), (executors.1, primed(self.thread))] {
            if executor == Executor::Primary {
                constraints.push(Set::equal(&Affine::var(thread), &Affine::constant(0))?);
            }
        }
        if let (Executor::Iteration(own), Executor::Iteration(other)) = executors {
            if own == other {
                distinct = self.governed_loops(own).map(|(iterator, _)| iterator).collect();
                constraints.push(differing(&distinct)?);
            } else {
                constraints.push(self.differently_scheduled(own, other, budget)?);
            }
        }
        self.constrain_barrier_loops(concurrency, &mut constraints, budget)?;
        let order = constraints.iter().try_fold(Set::universe(), |all, it| all.intersect(it, budget))?;
        Ok(Relation { shared_depth: trace.frames[self.region.frame].depth - 1, distinct, order })
    }

    /// The threads go through a loop that holds a barrier in step.
    fn constrain_barrier_loops(
        &self,
        concurrency: Concurrency,
        out: &mut Vec<Set>,
        budget: &Budget,
    ) -> Result<()> {
        let trace = self.region.trace;
        let (first_loops, second_loops) =
            (self.barrier_loops(concurrency.first), self.barrier_loops(concurrency.second));
        let is_invariant = |bound: &Piecewise| {
            bound
                .vars()
                .into_iter()
                .all(|var| trace.symbols.level(var) < trace.frames[self.region.frame].depth)
        };
        for &id in first_loops.iter().chain(second_loops.iter().filter(|id| !first_loops.contains(id))) {
            let (Some(iterator), bounds) = (trace.frames[id].iterator, &trace.frames[id].bounds) else {
                continue;
            };
            let (own, other) = (Affine::var(iterator), Affine::var(primed(iterator)));
            let (holds_first, holds_second) = (first_loops.contains(&id), second_loops.contains(&id));
            if holds_first && holds_second && concurrency.back_edge.is_none_or(|outer| id <= outer) {
                let step = bounds.as_ref().map_or(1, |it| it.step);
                let distance = if concurrency.back_edge == Some(id) { step } else { 0 };
                out.push(Set::equal(&own.offset(distance)?, &other)?);
                continue;
            }
            let Some(bounds) = bounds
                .as_ref()
                .filter(|it| it.step.abs() == 1 && is_invariant(&it.first) && is_invariant(&it.last))
            else {
                out.push(Set::empty());
                continue;
            };
            // The first access is in the loop's last iteration, and the second in its first.
            if holds_first {
                out.push(bounds.last.eq_set(&own.into(), budget)?);
            }
            if holds_second {
                out.push(bounds.first.eq_set(&other.into(), budget)?);
            }
        }
        Ok(())
    }

    fn governed_loops(&self, directive: FrameId) -> impl Iterator<Item = (Var, Option<&'c LoopBounds>)> {
        let trace = self.region.trace;
        self.region
            .governed(directive)
            .iter()
            .filter_map(|&id| Some((trace.frames[id].iterator?, trace.frames[id].bounds.as_ref())))
    }

    /// The pairs of iterations of two worksharing loops that may go to different threads. Equal trip counts are
    /// taken to be divided alike, as a static schedule does.
    fn differently_scheduled(&self, first: FrameId, second: FrameId, budget: &Budget) -> Result<Set> {
        let trace = self.region.trace;
        let prime = |var| {
            (trace.symbols.level(var) >= trace.frames[self.region.frame].depth)
                .then(|| Affine::var(primed(var)))
        };
        let span = |bounds: &LoopBounds| bounds.last.minus(&bounds.first, budget);
        let offset = |iterator, bounds: &LoopBounds| {
            Piecewise::from(Affine::var(iterator)).minus(&bounds.first, budget)?.times(bounds.step.signum())
        };
        let mut pairs = Set::empty();
        for ((left, left_bounds), (right, right_bounds)) in
            self.governed_loops(first).zip(self.governed_loops(second))
        {
            let (Some(left_bounds), Some(right_bounds)) = (left_bounds, right_bounds) else {
                return Ok(Set::empty());
            };
            let gap = span(left_bounds)?.minus(&span(right_bounds)?, budget)?;
            if left_bounds.step == right_bounds.step
                && gap.as_affine().and_then(Affine::as_constant).is_some_and(|gap| gap != 0)
            {
                return Ok(Set::universe());
            }
            let same = offset(left, left_bounds)?
                .eq_set(&offset(right, right_bounds)?.substitute(&prime)?, budget)?;
            pairs = pairs.union(&same.complement(budget)?);
        }
        let is_dynamic = |id| {
            matches!(
                self.region.active(id).and_then(|it| it.keyword(Kind::OmpSchedule)),
                Some(b"dynamic" | b"guided")
            )
        };
        let is_alike = self.governed_loops(first).count() == self.governed_loops(second).count()
            && !is_dynamic(first)
            && !is_dynamic(second);
        Ok(if is_alike { pairs } else { Set::universe() })
    }

    /// The best race on each variable, with all the shared accesses to it.
    pub fn races(&self) -> Vec<(Dependence<'_, 'a, 't>, Vec<&Access<'a, 't>>)> {
        let (trace, mut tester) = (self.region.trace, Tester::default());
        let mut relations: FxHashMap<Concurrency, Option<Rc<Relation>>> = FxHashMap::default();
        let mut problem = |write, other| {
            let ([first, second], concurrency) = self.concurrency(write, other)?;
            let relation = relations
                .entry(concurrency)
                .or_insert_with(|| self.relation(concurrency).ok().map(Rc::new))
                .clone()?;
            Some(Problem { trace, first, second, relation })
        };
        let mut races = Vec::new();
        for (root, group) in written_groups(trace, self.shared.iter().copied().chain(&self.combiners)) {
            let mut repeated = self.repeated_writes.iter().filter(|it| trace.root(it.variable) == root);
            let race = tester.best(trace, &group, &mut problem);
            let race = race.or_else(|| repeated.find_map(|write| tester.best(trace, &[write], &mut problem)));
            races.extend(race.map(|race| (race, group)));
        }
        races
    }
}
