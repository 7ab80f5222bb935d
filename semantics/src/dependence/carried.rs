//! The dependences that a loop carries, and whether they keep it from being parallel.

use std::rc::Rc;

use fortdiff_tree::Node;

use super::exact::Solution;
use super::privatization::is_invariant;
use super::search::{candidates, has_too_many_pairs};
use super::{Dependence, Privatization, Problem, Relation, Tester, privatization, written_groups};
use crate::effects::{Access, FrameId, Trace};
use crate::ir::{Attributes, Jump, Storage, Usage, VarId};

/// How many proved dependences are listed for one variable, and how many assumed ones.
const MAX_LISTED: usize = 12;

/// How many proved dependences to look for on each variable.
#[derive(Clone, Copy)]
pub enum Listing {
    First,
    All,
}

/// The dependences that a loop carries on one variable. The first access of each is in the earlier iteration.
pub struct Carried<'c, 'a, 't> {
    pub variable: VarId,
    pub privatization: Privatization,
    pub proved: Vec<Dependence<'c, 'a, 't>>,
    pub assumed: Vec<Dependence<'c, 'a, 't>>,
}

/// What keeps a loop from being parallel, or from being known to be.
pub enum Obstacle<'l, 'c, 'a, 't> {
    UnknownTripCount,
    Recurrence(&'l Dependence<'c, 'a, 't>),
    EarlyExit(Node<'t>),
    UnknownEffects(Node<'t>),
    PossibleDependence(VarId),
}

pub struct LoopDependences<'c, 'a, 't> {
    pub trace: &'c Trace<'a, 't>,
    pub frame: FrameId,
    pub variables: Vec<Carried<'c, 'a, 't>>,
}

/// The accesses to each variable that a loop writes and that outlives an iteration.
fn outer_groups<'c, 'a, 't>(
    trace: &'c Trace<'a, 't>,
    frame: FrameId,
) -> impl Iterator<Item = (VarId, Vec<&'c Access<'a, 't>>)> {
    let declared: Vec<VarId> =
        trace.within(frame).flat_map(|id| &trace.frames[id].declared).copied().collect();
    written_groups(trace, trace.accesses_in(frame)).into_iter().filter(move |(variable, group)| {
        let is_alias =
            matches!(trace.variable(*variable).storage, Storage::Alias(_)) && group[0].usage == Usage::Bind;
        !is_alias && !group[0].is_do_index() && !declared.contains(variable)
    })
}

fn is_scalar(group: &[&Access]) -> bool {
    group.iter().all(|access| access.subscripts.is_empty())
}

/// Whether a loop may carry a dependence that privatization does not remove, on a variable that has a wanted
/// access. It proves no dependence and stops at the first, so it costs far less than [`LoopDependences`].
pub fn may_be_sequential(trace: &Trace, frame: FrameId, is_wanted: impl Fn(&Access) -> bool) -> bool {
    let Some(relation) = Relation::carried_by(trace, frame, None) else { return true };
    let tester = Tester::default();
    let mut groups: Vec<Vec<&Access>> = outer_groups(trace, frame).map(|(_, group)| group).collect();
    groups.retain(|group| group.iter().any(|access| is_wanted(access)));
    // Work arrays go last, since only array dataflow can show them private.
    groups.sort_by_cached_key(|group| !is_scalar(group) && is_invariant(trace, frame, group));
    groups.iter().any(|group| {
        let is_shared = || privatization(trace, frame, group, &tester.budget) == Privatization::None;
        let may_depend = || {
            let mut problems = candidates(trace, group)
                .flat_map(|(write, other)| Problem::both_orders(trace, write, other, &relation));
            has_too_many_pairs(group) || problems.any(|problem| tester.may_depend(&problem))
        };
        // The cheaper test goes first.
        if is_scalar(group) {
            return is_shared() && may_depend();
        }
        may_depend() && is_shared()
    })
}

/// The first jump out of a loop.
pub fn early_exit<'t>(trace: &Trace<'_, 't>, frame: FrameId) -> Option<Node<'t>> {
    let own = trace.frames[frame].statement?.as_loop()?;
    let mut exit = None;
    for statement in own.body.iter().filter(|statement| statement.is_crossed_by_jump()) {
        statement.walk(&mut |inner| {
            let leaves = match inner.as_jump() {
                Some(Jump::Exit(target)) => target <= own.target,
                Some(Jump::Return | Jump::GoTo(_)) => true,
                _ => false,
            };
            if leaves {
                exit.get_or_insert(inner.node);
            }
        });
    }
    exit
}

impl<'c, 'a, 't> LoopDependences<'c, 'a, 't> {
    pub fn new(trace: &'c Trace<'a, 't>, frame: FrameId, listing: Listing) -> Self {
        let (relation, mut tester) = (Relation::carried_by(trace, frame, None), Tester::default());
        let mut variables = Vec::new();
        for (variable, group) in outer_groups(trace, frame) {
            let mut carried = Carried {
                variable,
                privatization: Privatization::None,
                proved: Vec::new(),
                assumed: Vec::new(),
            };
            // A scalar's privatization costs less than the search, and an array's more.
            if is_scalar(&group) {
                carried.privatization = privatization(trace, frame, &group, &tester.budget);
            }
            if let Some(relation) = &relation
                && carried.privatization != Privatization::Private
            {
                carried.search(trace, &group, relation, listing, &mut tester);
                if carried.proved.is_empty() && carried.assumed.is_empty() {
                    continue;
                }
            }
            if !is_scalar(&group) {
                carried.privatization = privatization(trace, frame, &group, &tester.budget);
            }
            variables.push(carried);
        }
        Self { trace, frame, variables }
    }

    fn unprivatizable(&self) -> impl Iterator<Item = &Carried<'c, 'a, 't>> {
        self.variables.iter().filter(|carried| carried.privatization == Privatization::None)
    }

    /// The best proved dependence that no clause removes.
    pub fn recurrence(&self) -> Option<&Dependence<'c, 'a, 't>> {
        self.unprivatizable().flat_map(|carried| &carried.proved).min_by_key(|it| it.condition.is_some())
    }

    /// `None` if it is parallel, provided that no two names are one storage.
    pub fn obstacle(&self) -> Option<Obstacle<'_, 'c, 'a, 't>> {
        let own = &self.trace.frames[self.frame];
        if own.counter().is_none() {
            return Some(Obstacle::UnknownTripCount);
        }
        self.recurrence()
            .map(Obstacle::Recurrence)
            .or_else(|| early_exit(self.trace, self.frame).map(Obstacle::EarlyExit))
            .or(own.unknown_effects.map(Obstacle::UnknownEffects))
            .or_else(|| Some(Obstacle::PossibleDependence(self.unprivatizable().next()?.variable)))
    }

    /// A variable that the loop writes, and another that it uses and that may be the same storage.
    pub fn possible_alias(&self) -> Option<(VarId, VarId)> {
        let trace = self.trace;
        let (mut used, mut written) = (Vec::new(), Vec::new());
        for access in trace.accesses_in(self.frame) {
            let variable = trace.variable(access.variable);
            let is_unresolved = variable.storage == Storage::Unresolved
                || variable.attributes.contains(Attributes::IMPLICIT | Attributes::POINTER);
            if is_unresolved || trace.is_foreign(access.variable) || access.usage == Usage::Inquiry {
                continue;
            }
            used.push(access.variable);
            if access.is_write() {
                written.push(access.variable);
            }
        }
        for variables in [&mut used, &mut written] {
            variables.sort_unstable();
            variables.dedup();
        }
        let mut pairs = written.iter().flat_map(|&written| used.iter().map(move |&other| (written, other)));
        pairs.find(|&(written, other)| {
            !trace.are_related(written, other) && trace.procedure.may_overlap(written, other)
        })
    }
}

impl<'c, 'a, 't> Carried<'c, 'a, 't> {
    fn search(
        &mut self,
        trace: &'c Trace<'a, 't>,
        group: &[&'c Access<'a, 't>],
        relation: &Rc<Relation>,
        listing: Listing,
        tester: &mut Tester<'c>,
    ) {
        let limit = match listing {
            Listing::First => 1,
            Listing::All => MAX_LISTED,
        };
        for (write, other) in candidates(trace, group) {
            for problem in Problem::both_orders(trace, write, other, relation) {
                // An uncertain access can only give one more assumed dependence.
                if !problem.is_certain() && !self.assumed.is_empty() || problem.is_disproved_cheaply() {
                    continue;
                }
                match tester.solve(&problem) {
                    Solution::Independent => {}
                    Solution::Proved(pairs) => self.proved.push(Dependence::proved(problem, pairs)),
                    Solution::Assumed(pairs) => {
                        self.assumed.push(Dependence { problem, pairs, condition: None })
                    }
                }
            }
            if self.proved.len() >= limit || self.assumed.len() >= MAX_LISTED {
                return;
            }
        }
        if has_too_many_pairs(group) {
            let problem = Problem { trace, first: group[0], second: group[0], relation: relation.clone() };
            self.assumed.push(Dependence { problem, pairs: None, condition: None });
        }
    }
}
