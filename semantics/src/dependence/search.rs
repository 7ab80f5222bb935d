//! Looks among the accesses to each variable for a dependence, within a budget.

use std::rc::Rc;

use fortdiff_poly::{Budget, Piecewise, Result, Set};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::exact::{PROBLEM_BUDGET, Solution};
use super::{Dependence, Problem, Relation};
use crate::effects::{Access, FrameId, Trace};
use crate::ir::{Usage, VarId};

/// What the tests on one construct may spend together.
pub const CONSTRUCT_BUDGET: u64 = 500_000;
/// How many pairs of accesses to one variable are looked at.
const MAX_PAIRS: usize = 40_000;

/// The accesses to each variable that is written, with those to its components.
pub fn written_groups<'c, 'a, 't>(
    trace: &Trace,
    accesses: impl IntoIterator<Item = &'c Access<'a, 't>>,
) -> IndexMap<VarId, Vec<&'c Access<'a, 't>>, FxBuildHasher> {
    let accesses: Vec<(VarId, &Access)> =
        accesses.into_iter().map(|access| (trace.root(access.variable), access)).collect();
    let mut is_written = vec![false; accesses.iter().map(|(root, _)| root.index() + 1).max().unwrap_or(0)];
    for (root, access) in &accesses {
        is_written[root.index()] |= access.is_write();
    }
    let mut groups: IndexMap<VarId, Vec<&Access>, FxBuildHasher> = IndexMap::default();
    for (root, access) in accesses {
        if is_written[root.index()] {
            groups.entry(root).or_default().push(access);
        }
    }
    groups
}

/// Each write with each access whose order against it matters, the reads first.
pub(super) fn candidates<'c, 'a, 't>(
    trace: &Trace,
    group: &[&'c Access<'a, 't>],
) -> impl Iterator<Item = (&'c Access<'a, 't>, &'c Access<'a, 't>)> {
    let writes = group.iter().enumerate().filter(|(_, access)| access.is_write());
    let pairs = writes.flat_map(move |(at, &write)| {
        let (earlier, later) = group.split_at(at);
        let reads = later.iter().chain(earlier).filter(|it| !it.is_write());
        reads.chain(later.iter().filter(|it| it.is_write())).map(move |&other| (write, other))
    });
    pairs.take(MAX_PAIRS).filter(move |(write, other)| {
        trace.are_related(write.variable, other.variable)
            && (other.usage != Usage::Inquiry || write.usage == Usage::Bind)
    })
}

/// Whether [`candidates`] leaves some pairs out.
pub(super) fn has_too_many_pairs(group: &[&Access]) -> bool {
    let writes = group.iter().filter(|access| access.is_write()).count();
    writes * (group.len() - writes) + writes * (writes + 1) / 2 > MAX_PAIRS
}

/// All that a solution depends on. The variable is no part of it, so arrays that are indexed alike share one.
#[derive(PartialEq, Eq, Hash)]
struct Key<'c> {
    accesses: [(FrameId, &'c [Option<Piecewise>], &'c Set); 2],
    is_certain: bool,
    relation: Rc<Relation>,
}

/// Tests the problems of one construct, and solves equal problems once.
pub struct Tester<'c> {
    /// Problems on scalars are solved even when it is spent.
    pub budget: Budget,
    solved: FxHashMap<Key<'c>, Solution>,
}

impl Default for Tester<'_> {
    fn default() -> Self {
        Self { budget: Budget::new(CONSTRUCT_BUDGET), solved: FxHashMap::default() }
    }
}

impl<'c> Tester<'c> {
    /// The best proved dependence on one variable: the first that needs no condition, or else the first.
    /// `problems` says in which relations a write and another access may run.
    pub fn best<'a, 't, I: IntoIterator<Item = Problem<'c, 'a, 't>>>(
        &mut self,
        trace: &Trace,
        group: &[&'c Access<'a, 't>],
        mut problems: impl FnMut(&'c Access<'a, 't>, &'c Access<'a, 't>) -> I,
    ) -> Option<Dependence<'c, 'a, 't>> {
        let certain: Vec<&Access> = group.iter().copied().filter(|access| access.is_certain).collect();
        let mut conditional = None;
        for problem in candidates(trace, &certain).flat_map(|(write, other)| problems(write, other)) {
            if problem.is_disproved_cheaply()
                || problem.has_symbolic_ziv_subscript()
                || problem.has_symbolic_distance()
                || conditional.is_some() && problem.condition().is_some()
            {
                continue;
            }
            let Solution::Proved(pairs) = self.solve(&problem) else { continue };
            let dependence = Dependence::proved(problem, pairs);
            if dependence.condition.is_none() {
                return Some(dependence);
            }
            conditional.get_or_insert(dependence);
        }
        conditional
    }

    /// Whether a problem has a dependence, proved or assumed.
    pub(super) fn may_depend(&self, problem: &Problem) -> bool {
        !problem.is_disproved_cheaply() && self.charged(problem, Problem::has_pairs).unwrap_or(true)
    }

    pub(super) fn solve(&mut self, problem: &Problem<'c, '_, '_>) -> Solution {
        let accesses = [problem.first, problem.second].map(|it| (it.frame, &it.subscripts[..], &it.extent));
        let key = Key { accesses, is_certain: problem.is_certain(), relation: problem.relation.clone() };
        if let Some(solution) = self.solved.get(&key) {
            return solution.clone();
        }
        let solution = match self.charged(problem, Problem::solve) {
            Some(solution) => solution,
            None if problem.subscripts().next().is_none() && problem.is_certain() => Solution::Proved(None),
            None => Solution::Assumed(None),
        };
        self.solved.insert(key, solution.clone());
        solution
    }

    /// Runs a test under the budget of one problem, and charges the construct. `None` if either runs out.
    fn charged<'p, 'a, 't, T>(
        &self,
        problem: &Problem<'p, 'a, 't>,
        test: impl FnOnce(&Problem<'p, 'a, 't>, &Budget) -> Result<T>,
    ) -> Option<T> {
        if self.budget.left() == 0 && problem.subscripts().next().is_some() {
            return None;
        }
        let own = Budget::new(PROBLEM_BUDGET);
        let answer = test(problem, &own);
        let _ = self.budget.spend((PROBLEM_BUDGET - own.left()).min(self.budget.left()));
        answer.ok()
    }
}

impl<'c, 'a, 't> Dependence<'c, 'a, 't> {
    pub(super) fn proved(problem: Problem<'c, 'a, 't>, pairs: Option<Set>) -> Self {
        // Without the pairs, nothing shows that the guards let both accesses run.
        let condition =
            if pairs.is_some() { problem.condition() } else { Some(problem.first.statement.node) };
        Self { problem, pairs, condition }
    }
}
