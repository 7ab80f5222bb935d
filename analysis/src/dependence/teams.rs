//! Races between the threads of an OpenMP parallel region, or between teams.
//!
//! Barriers cut the region's text into phases. Two accesses may run at once if they are in one phase,
//! or in the last and the first phase of a loop, and if two threads may make them.

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::dependence::conflicts::differing;
use fortdiff_semantics::dependence::search::{
    CONSTRUCT_BUDGET, Clash, Pairing, Terms, surest, written_groups,
};
use fortdiff_semantics::effects::{Access, FrameId, LoopBounds, primed};
use fortdiff_semantics::ir::{Action, Directive, Form, SideEffects, Statement, Usage};
use fortdiff_tree::{Constructs, DataAttributes, Kind};
use rustc_hash::FxHashMap;

use super::exclusion::Exclusion;
use super::sharing::Construct;

/// Who makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Worker {
    Everyone,
    /// The thread that gets this construct, or this section of it.
    One(FrameId, usize),
    Master,
    /// The thread that gets the iteration.
    Loop(FrameId),
    Unknown,
}

pub struct Team<'r, 'c, 'a, 't> {
    region: &'r Construct<'c, 'a, 't>,
    thread: Var,
    /// In the order of the text: twice a statement's number, and one more for its end.
    barriers: Vec<usize>,
    sections: Vec<usize>,
    exclusion: Exclusion<'r, 'c, 'a, 't>,
    /// The end of each reduction of a worksharing construct, which updates the shared variable.
    merges: Vec<Access<'a, 't>>,
}

/// Two workers, the loops with barriers around each, and the loop whose next pass the second is in.
type Situation = (Worker, Worker, Vec<FrameId>, Vec<FrameId>, Option<FrameId>);

fn shares_work(directive: &Directive) -> bool {
    directive.is(Constructs::WORKSHARING)
}

/// Finds the barriers under a list. A call that is out of sight may hold one.
fn find_barriers<'t>(region: &Construct<'_, '_, 't>, list: &[Statement<'t>], out: &mut Vec<usize>) {
    for statement in list {
        match statement.as_directive().filter(|it| it.family() == region.directive.family()) {
            Some(directive) if directive.is(Constructs::BARRIER) => out.push(2 * statement.id),
            Some(directive)
                if directive.is(Constructs::PARALLEL
                    | Constructs::TASK_GENERATING
                    | Constructs::CRITICAL
                    | Constructs::MASKED) => {}
            Some(directive) if shares_work(directive) || directive.is(Constructs::SCOPE) => {
                let waits = directive.clause(Kind::OmpNowait).is_none() && !directive.body.is_empty();
                out.extend(waits.then(|| 2 * statement.last_id() + 1));
            }
            _ => {
                let may_wait = |call: &fortdiff_semantics::ir::Expr<'t>| match call.form {
                    Form::Call(callee) if call.side_effects.contains(SideEffects::WRITES) => callee
                        .definition
                        .and_then(|unit| region.facts.program.summary(unit))
                        .is_none_or(|it| it.may_synchronize),
                    _ => {
                        call.side_effects.contains(SideEffects::WRITES)
                            && (call.node.kind() == Kind::Call
                                || call.side_effects.contains(SideEffects::HIDDEN))
                    }
                };
                let is_barrier = matches!(&statement.action, Action::Evaluate(call) if may_wait(call))
                    || statement.node.kind() == Kind::DirectiveError
                    || matches!(statement.action, Action::Label(_));
                out.extend(is_barrier.then_some(2 * statement.id));
                statement.bodies().for_each(|body| find_barriers(region, body, out));
            }
        }
    }
}

impl<'r, 'c, 'a, 't> Team<'r, 'c, 'a, 't> {
    pub fn new(region: &'r Construct<'c, 'a, 't>) -> Option<Self> {
        let (trace, directive) = (region.trace, region.directive);
        let is_alone = [Kind::OmpNumThreads, Kind::OmpNumTeams]
            .iter()
            .any(|&it| directive.number(it, trace.procedure) == Some(1))
            && !(directive.is(Constructs::TEAMS) && directive.is(Constructs::PARALLEL));
        let thread = trace.frames[region.frame]
            .iterator
            .filter(|_| !is_alone && !super::exclusion::is_switched_off(directive))?;
        let (mut barriers, mut sections, mut merges) = (Vec::new(), Vec::new(), Vec::new());
        if !shares_work(directive) && !directive.is(Constructs::TEAMS) {
            find_barriers(region, &directive.body, &mut barriers);
        }
        trace.frames[region.frame]
            .statement?
            .walk(&mut |it| sections.extend((it.node.kind() == Kind::OmpSection).then_some(it.id)));
        for frame in trace.within(region.frame).skip(1).filter(|&id| region.is_built(id)) {
            let is_own = |it: &&Directive| {
                shares_work(it)
                    && region
                        .kin_around(frame)
                        .all(|(id, outer)| id == region.frame || !outer.is(Constructs::PARALLEL))
            };
            let Some((inner, statement)) =
                region.kin(frame).filter(is_own).zip(trace.frames[frame].statement)
            else {
                continue;
            };
            for variable in inner.listed(DataAttributes::REDUCTION) {
                let model = trace
                    .accesses_in(frame)
                    .iter()
                    .find(|it| it.variable == variable && it.subscripts.is_empty());
                let parent = trace.frames[frame].parent?;
                merges.extend(model.map(|model| Access {
                    usage: Usage::Write,
                    node: inner.node,
                    statement,
                    frame: parent,
                    ..model.clone()
                }));
            }
        }
        let exclusion = Exclusion::new(region, &barriers);
        Some(Self { region, thread, barriers, sections, exclusion, merges })
    }

    pub fn worker(&self, access: &Access) -> Worker {
        let region = self.region;
        let mut around: Vec<_> = region.kin_around(access.frame).collect();
        around.reverse();
        let is_league = region.directive.is(Constructs::TEAMS) && !region.directive.is(Constructs::PARALLEL);
        for (id, directive) in around {
            let governs_loop = if is_league {
                directive.is(Constructs::DISTRIBUTE | Constructs::LOOP)
            } else {
                directive.is(Constructs::WORKSHARING_LOOP)
            };
            return match () {
                _ if id != region.frame
                    && directive.is(Constructs::PARALLEL)
                    && !(is_league && governs_loop) =>
                {
                    Worker::Everyone
                }
                _ if governs_loop && region.governed(id).is_empty() => Worker::Unknown,
                _ if governs_loop => Worker::Loop(id),
                _ if directive.is(Constructs::SECTIONS) => {
                    Worker::One(id, self.sections.partition_point(|&it| it < access.statement.id))
                }
                _ if directive
                    .is(Constructs::SINGLE | Constructs::WORKSHARE | Constructs::WORKDISTRIBUTE) =>
                {
                    Worker::One(id, 0)
                }
                _ if directive.clause(Kind::OmpFilter).is_some() => Worker::Unknown,
                _ if directive.is(Constructs::MASKED) => Worker::Master,
                _ if directive.is(Constructs::METADIRECTIVE) => Worker::Unknown,
                _ => continue,
            };
        }
        Worker::Everyone
    }

    fn phase(&self, position: usize) -> usize {
        self.barriers.partition_point(|&barrier| barrier < position)
    }

    /// The phases in which a loop's body begins and ends.
    fn phases_of(&self, frame: FrameId) -> (usize, usize) {
        let statement = self.region.trace.frames[frame].statement;
        statement.map_or((0, 0), |it| (self.phase(2 * it.id + 1), self.phase(2 * it.last_id() + 2)))
    }

    fn waiting_loops(&self, access: &Access) -> Vec<FrameId> {
        // The barrier of a worksharing construct comes after the loops in it, though they end together.
        let waits = |&id: &FrameId| {
            id > self.region.frame
                && self.phases_of(id).0 != self.phases_of(id).1
                && !self.region.kin_around(id).any(|(_, it)| shares_work(it))
        };
        self.region.trace.loops(access.frame).into_iter().filter(waits).collect()
    }

    fn nests(&self, directive: FrameId) -> Vec<(Var, Option<&'c LoopBounds>)> {
        let frames = self.region.governed(directive).into_iter().map(|id| &self.region.trace.frames[id]);
        frames.filter_map(|frame| Some((frame.iterator?, frame.bounds.as_ref()))).collect()
    }

    /// The pairs of iterations of two loops that may go to different threads. Equal counts are taken to
    /// be shared out alike, as a static schedule does.
    fn misaligned(&self, first: FrameId, second: FrameId, budget: &Budget) -> Result<Set> {
        let trace = self.region.trace;
        let is_dynamic = |id: FrameId| {
            trace.frames[id]
                .directive()
                .and_then(|it| it.keyword(Kind::OmpSchedule))
                .is_some_and(|it| matches!(it, b"dynamic" | b"guided"))
        };
        let (own, other) = (self.nests(first), self.nests(second));
        let as_second = |var| {
            (trace.symbols.level(var) >= trace.frames[self.region.frame].depth)
                .then(|| Affine::var(primed(var)))
        };
        let mut apart = Set::empty();
        for (&(left, first_nest), &(right, second_nest)) in own.iter().zip(&other) {
            let Some((first_nest, second_nest)) = first_nest.zip(second_nest) else {
                return Ok(Set::empty());
            };
            let span = |nest: &LoopBounds| nest.last.minus(&nest.first, budget);
            let gap = span(first_nest)?.minus(&span(second_nest)?, budget)?;
            if gap.as_affine().and_then(Affine::as_constant).is_some_and(|gap| gap != 0)
                && first_nest.step == second_nest.step
            {
                return Ok(Set::universe());
            }
            let rank = |var, nest: &LoopBounds| {
                Piecewise::from(Affine::var(var)).minus(&nest.first, budget)?.times(nest.step.signum())
            };
            let same =
                rank(left, first_nest)?.eq_set(&rank(right, second_nest)?.substitute(&as_second)?, budget)?;
            apart = apart.union(&same.complement(budget)?);
        }
        Ok(if is_dynamic(first) || is_dynamic(second) || own.len() != other.len() {
            Set::universe()
        } else {
            apart
        })
    }

    fn terms(&self, (first, second, first_loops, second_loops, next_pass): &Situation) -> Result<Terms> {
        let (trace, budget) = (self.region.trace, &Budget::new(CONSTRUCT_BUDGET));
        let (mut order, mut apart) = (differing(&[self.thread])?, Vec::new());
        let mut require = |set: Set| order.intersect(&set, budget).map(|narrower| order = narrower);
        for (worker, thread) in [(first, self.thread), (second, primed(self.thread))] {
            if *worker == Worker::Master {
                require(Set::equal(&Affine::var(thread), &Affine::constant(0))?)?;
            }
        }
        match (*first, *second) {
            (Worker::Loop(own), Worker::Loop(other)) if own == other => {
                apart = self.nests(own).into_iter().map(|it| it.0).collect();
                require(differing(&apart)?)?;
            }
            (Worker::Loop(own), Worker::Loop(other)) => require(self.misaligned(own, other, budget)?)?,
            _ => {}
        }
        for &id in first_loops.iter().chain(second_loops.iter().filter(|id| !first_loops.contains(id))) {
            let (Some(var), nest) = (trace.frames[id].iterator, &trace.frames[id].bounds) else { continue };
            let (own, other) = (Affine::var(var), Affine::var(primed(var)));
            let is_common = first_loops.contains(&id)
                && second_loops.contains(&id)
                && next_pass.is_none_or(|outer| id <= outer);
            match nest {
                _ if is_common => require(Set::equal(
                    &own.offset(if Some(id) == *next_pass {
                        nest.as_ref().map_or(1, |it| it.step)
                    } else {
                        0
                    })?,
                    &other,
                )?)?,
                Some(nest)
                    if nest.step.abs() == 1
                        && nest
                            .first
                            .vars()
                            .iter()
                            .chain(nest.last.vars().iter())
                            .all(|&it| trace.symbols.level(it) < trace.frames[self.region.frame].depth) =>
                {
                    // The first access is the earlier, so it is in the loop's last pass.
                    if first_loops.contains(&id) {
                        require(nest.last.eq_set(&own.into(), budget)?)?;
                    }
                    if second_loops.contains(&id) {
                        require(nest.first.eq_set(&other.into(), budget)?)?;
                    }
                }
                _ => require(Set::empty())?,
            }
        }
        Ok(Terms { shared_depth: trace.frames[self.region.frame].depth - 1, apart, order })
    }

    /// How two accesses can run at once, with the one that is earlier in its phase first.
    fn situations<'x>(
        &self,
        write: &'x Access<'a, 't>,
        other: &'x Access<'a, 't>,
    ) -> Vec<([&'x Access<'a, 't>; 2], Situation)> {
        let [early, late] =
            if write.statement.id <= other.statement.id { [write, other] } else { [other, write] };
        let (first, second) = (self.worker(early), self.worker(late));
        let is_one_thread = first == second && matches!(first, Worker::One(..) | Worker::Master);
        let is_merge = |access: &Access| access.node.kind().is_directive();
        let is_plain =
            early.statement.id == late.statement.id || first == second && matches!(first, Worker::Loop(_));
        if is_one_thread
            || [first, second].contains(&Worker::Unknown)
            || is_merge(early) && is_merge(late)
            || self.exclusion.parts(early, late, is_plain)
        {
            return Vec::new();
        }
        let (early_loops, late_loops) = (self.waiting_loops(early), self.waiting_loops(late));
        let (early_phase, late_phase) =
            (self.phase(2 * early.statement.id), self.phase(2 * late.statement.id));
        if early_phase == late_phase {
            return vec![([early, late], (first, second, early_loops, late_loops, None))];
        }
        let wrapping = early_loops
            .iter()
            .find(|&&id| late_loops.contains(&id) && self.phases_of(id) == (early_phase, late_phase))
            .copied();
        wrapping
            .map(|id| ([late, early], (second, first, late_loops, early_loops, Some(id))))
            .into_iter()
            .collect()
    }

    /// The surest race on each variable, with all the accesses to it.
    pub fn races(&self) -> Vec<(Clash<'_, 'a, 't>, Vec<&Access<'a, 't>>)> {
        let (trace, allowance) = (self.region.trace, Budget::new(CONSTRUCT_BUDGET));
        let mut shared: Vec<&Access> = self.region.shared();
        let copies = self.region.environment(self.region.directive);
        shared.extend(
            self.merges.iter().filter(|it| !copies.may_have(it.variable, DataAttributes::PRIVATIZED)),
        );
        let mut known: FxHashMap<Situation, Option<Rc<Terms>>> = FxHashMap::default();
        let mut pairings = |write, other| {
            let pairing = |([first, second], situation): ([_; 2], Situation)| {
                let terms = known
                    .entry(situation)
                    .or_insert_with_key(|it| self.terms(it).ok().map(Rc::new))
                    .clone()?;
                Some(Pairing { first, second, terms })
            };
            self.situations(write, other).into_iter().filter_map(pairing).collect()
        };
        let groups = written_groups(trace, shared).into_values();
        groups.filter_map(|group| Some((surest(trace, &group, &allowance, &mut pairings)?, group))).collect()
    }
}
