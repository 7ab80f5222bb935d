//! The dependences that a loop carries, and what would remove them.

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Set};
use fortdiff_tree::Node;

use super::conflicts::Conflict;
use super::coverage::{is_set_before_use, reduction};
use super::search::{CONSTRUCT_BUDGET, Clash, Pairing, Terms, candidates, written_groups};
use crate::effects::{Access, FrameId, Trace, primed};
use crate::ir::{Attributes, Jump, Storage, Usage, VarId};

/// For one variable of one loop, when all are asked for.
const MAX_LISTED: usize = 12;
const QUICK_BUDGET: u64 = 20_000;

#[derive(Clone)]
pub enum Remedy {
    None,
    Private,
    Reduction(&'static str),
}

/// What a loop does to one variable, if iterations may meet on it. The earlier instance is the first.
pub struct Carried<'c, 'a, 't> {
    pub variable: VarId,
    pub remedy: Remedy,
    pub found: Vec<Clash<'c, 'a, 't>>,
    pub doubts: Vec<(Pairing<'c, 'a, 't>, Option<Set>)>,
}

/// What keeps a loop from being parallel, or from being known to be.
pub enum Obstacle<'l, 'c, 'a, 't> {
    UnknownTripCount,
    Recurrence(&'l Clash<'c, 'a, 't>),
    EarlyExit(Node<'t>),
    UnknownEffects(Node<'t>),
    PossibleDependence(VarId),
}

pub struct LoopFacts<'c, 'a, 't> {
    pub trace: &'c Trace<'a, 't>,
    pub frame: FrameId,
    pub variables: Vec<Carried<'c, 'a, 't>>,
}

/// The pairs of instances of which the second is in a later iteration of a loop, by at most `reach`.
pub fn later(trace: &Trace, frame: FrameId, reach: Option<i64>) -> Option<Rc<Terms>> {
    let (own, budget) = (&trace.frames[frame], &Budget::new(CONSTRUCT_BUDGET));
    let (iterator, step) = (own.iterator?, own.bounds.as_ref().map_or(1, |nest| nest.step));
    let distance =
        Affine::var(primed(iterator)).minus(&Affine::var(iterator)).ok()?.times(step.signum()).ok()?;
    let mut order = Set::lt(&Affine::constant(0), &distance).ok()?;
    if let Some(reach) = reach {
        order = order
            .intersect(&Set::le(&distance, &Affine::constant(reach.checked_mul(step.abs())?)).ok()?, budget)
            .ok()?;
    }
    // What a directive around it states is taken as true.
    for (_, claim) in trace.lineage(frame).flat_map(|id| &trace.frames[id].assertions) {
        order = order.intersect(claim, budget).ok()?;
    }
    Some(Rc::new(Terms { shared_depth: own.depth - 1, apart: vec![iterator], order }))
}

/// A write and another access, in both orders.
pub fn both_ways<'c, 'a, 't>(
    write: &'c Access<'a, 't>,
    other: &'c Access<'a, 't>,
    terms: &Rc<Terms>,
) -> Vec<Pairing<'c, 'a, 't>> {
    let pairing = |first, second| Pairing { first, second, terms: terms.clone() };
    if std::ptr::eq(write, other) {
        vec![pairing(write, other)]
    } else {
        vec![pairing(write, other), pairing(other, write)]
    }
}

/// What would keep the runs of a frame from meeting on a variable.
pub fn remedy(trace: &Trace, frame: FrameId, group: &[&Access], allowance: &Budget) -> Remedy {
    let depth = trace.frames[frame].depth;
    let is_fixed_in_iteration = |access: &&Access| {
        let own = trace.frames[frame].iterator;
        !access
            .subscripts
            .iter()
            .flatten()
            .flat_map(|it| it.vars())
            .any(|var| Some(var) == own && trace.symbols.level(var) == depth)
    };
    let whole = trace.variable(trace.root(group[0].variable));
    let is_used = group.iter().any(|it| it.usage == Usage::Read)
        || whole.is_temporary()
        || whole.is_scalar() && whole.ty.is_plain();
    match reduction(group, trace.procedure.is_c()) {
        _ if !group.iter().all(is_fixed_in_iteration) => Remedy::None,
        Some(operator) => Remedy::Reduction(operator),
        None if is_used && is_set_before_use(trace, frame, group, allowance) => Remedy::Private,
        None => Remedy::None,
    }
}

impl<'c, 'a, 't> LoopFacts<'c, 'a, 't> {
    /// With `lists_all`, it goes on past the first dependence on each variable.
    pub fn new(trace: &'c Trace<'a, 't>, frame: FrameId, lists_all: bool) -> Self {
        Self::within(trace, frame, lists_all, &|_| true, Budget::new(CONSTRUCT_BUDGET))
    }

    /// Whether a quick look finds a recurrence, among the variables that have an access which passes a test.
    pub fn recurs_through(
        trace: &'c Trace<'a, 't>,
        frame: FrameId,
        is_wanted: &dyn Fn(&Access) -> bool,
    ) -> bool {
        Self::within(trace, frame, false, is_wanted, Budget::new(QUICK_BUDGET)).recurrence().is_some()
    }

    fn within(
        trace: &'c Trace<'a, 't>,
        frame: FrameId,
        lists_all: bool,
        is_wanted: &dyn Fn(&Access) -> bool,
        allowance: Budget,
    ) -> Self {
        let terms = later(trace, frame, None);
        let declared: Vec<VarId> =
            trace.within(frame).flat_map(|id| trace.frames[id].declared.iter().copied()).collect();
        let mut variables = Vec::new();
        for (variable, group) in written_groups(trace, trace.accesses_in(frame)) {
            let is_alias = matches!(trace.variable(variable).storage, Storage::Alias(_))
                && group[0].usage == Usage::Bind;
            if declared.contains(&variable)
                || group[0].is_do_index()
                || is_alias
                || !group.iter().any(|it| is_wanted(it))
            {
                continue;
            }
            let mut carried =
                Carried { variable, remedy: Remedy::None, found: Vec::new(), doubts: Vec::new() };
            let is_scalar = group.iter().all(|it| it.subscripts.is_empty());
            if is_scalar {
                carried.remedy = remedy(trace, frame, &group, &allowance);
            }
            if let (Remedy::None | Remedy::Reduction(_), Some(terms)) = (&carried.remedy, &terms) {
                carried.search(trace, &group, terms, if lists_all { MAX_LISTED } else { 1 }, &allowance);
                if carried.found.is_empty() && carried.doubts.is_empty() {
                    continue;
                }
            }
            if !is_scalar {
                carried.remedy = remedy(trace, frame, &group, &allowance);
            }
            variables.push(carried);
        }
        Self { trace, frame, variables }
    }

    fn stubborn(&self) -> impl Iterator<Item = &Carried<'c, 'a, 't>> {
        self.variables.iter().filter(|it| matches!(it.remedy, Remedy::None))
    }

    /// The surest dependence that no clause removes.
    pub fn recurrence(&self) -> Option<&Clash<'c, 'a, 't>> {
        self.stubborn().flat_map(|it| &it.found).min_by_key(|clash| clash.proof.condition.is_some())
    }

    /// `None` if it is parallel, provided that no two names are one storage.
    pub fn obstacle(&self) -> Option<Obstacle<'_, 'c, 'a, 't>> {
        let own = &self.trace.frames[self.frame];
        let inner = own.statement.and_then(|it| it.as_loop());
        let mut exit = None;
        for statement in inner.iter().flat_map(|it| &it.body).filter(|it| it.is_crossed_by_jump()) {
            statement.walk(&mut |it| match (it.as_jump(), inner) {
                (Some(Jump::Exit(target)), Some(inner)) if target <= inner.target => {
                    exit = exit.or(Some(it.node))
                }
                (Some(Jump::Return | Jump::GoTo(_)), _) => exit = exit.or(Some(it.node)),
                _ => {}
            });
        }
        if own.counter().is_none() {
            return Some(Obstacle::UnknownTripCount);
        }
        self.recurrence()
            .map(Obstacle::Recurrence)
            .or(exit.map(Obstacle::EarlyExit))
            .or(own.unknown_effects.map(Obstacle::UnknownEffects))
            .or_else(|| Some(Obstacle::PossibleDependence(self.stubborn().next()?.variable)))
    }

    /// Two variables, one of them written, that may be the same storage.
    pub fn overlap(&self) -> Option<(VarId, VarId)> {
        let trace = self.trace;
        let is_data = |it: &&Access| {
            !trace.is_foreign(it.variable)
                && it.usage != Usage::Inquiry
                && trace.variable(it.variable).storage != Storage::Unresolved
        };
        let mut all: Vec<(VarId, bool)> = trace
            .accesses_in(self.frame)
            .iter()
            .filter(is_data)
            .map(|it| (it.variable, it.is_write()))
            .collect();
        all.sort_unstable();
        all.dedup();
        let may_share = |left: VarId, right: VarId| {
            let is_known = |id: VarId| {
                !trace.variable(id).attributes.contains(Attributes::IMPLICIT | Attributes::POINTER)
            };
            is_known(left)
                && is_known(right)
                && !trace.are_related(left, right)
                && trace.procedure.may_overlap(left, right)
        };
        let mut pairs =
            all.iter().filter(|it| it.1).flat_map(|written| all.iter().map(|other| (written.0, other.0)));
        pairs.find(|&(written, other)| may_share(written, other))
    }
}

impl<'c, 'a, 't> Carried<'c, 'a, 't> {
    fn search(
        &mut self,
        trace: &Trace<'a, 't>,
        group: &[&'c Access<'a, 't>],
        terms: &Rc<Terms>,
        limit: usize,
        allowance: &Budget,
    ) {
        for candidate in candidates(trace, group) {
            let Some((write, other)) = candidate else {
                return self
                    .doubts
                    .push((Pairing { first: group[0], second: group[0], terms: terms.clone() }, None));
            };
            for pairing in both_ways(write, other, terms) {
                let is_certain = write.is_certain && other.is_certain;
                let is_hopeless = !is_certain && !self.doubts.is_empty();
                match if is_hopeless { Conflict::None } else { pairing.meeting(trace).test(allowance) } {
                    Conflict::None => {}
                    Conflict::Found(proof) => self.found.push(Clash { pairing, proof }),
                    Conflict::Doubt(pairs) => self.doubts.push((pairing, pairs)),
                }
            }
            if self.found.len() >= limit || self.doubts.len() >= MAX_LISTED {
                return;
            }
        }
    }
}
