//! Looks among the accesses to each variable for two that conflict.

use std::rc::Rc;

use fortdiff_poly::{Budget, Set, Var};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::conflicts::{Conflict, Meeting, Proof};
use crate::effects::{Access, Trace};
use crate::ir::{Action, Usage, VarId};

/// What the tests on one construct may spend together.
pub const CONSTRUCT_BUDGET: u64 = 500_000;
/// For one variable: the pairs that are looked at, and the conflicts among which the best is taken.
const MAX_PAIRS: usize = 40_000;
const MAX_FOUND: usize = 4;

/// How two instances stand to each other. See [`Meeting`].
#[derive(PartialEq, Eq, Hash)]
pub struct Terms {
    pub shared_depth: usize,
    pub apart: Vec<Var>,
    pub order: Set,
}

#[derive(Clone)]
pub struct Pairing<'c, 'a, 't> {
    pub first: &'c Access<'a, 't>,
    pub second: &'c Access<'a, 't>,
    pub terms: Rc<Terms>,
}

#[derive(Clone)]
pub struct Clash<'c, 'a, 't> {
    pub pairing: Pairing<'c, 'a, 't>,
    pub proof: Proof<'t>,
}

impl<'c, 'a, 't> Pairing<'c, 'a, 't> {
    pub fn meeting<'m>(&'m self, trace: &'m Trace<'a, 't>) -> Meeting<'m, 'a, 't> {
        let Terms { shared_depth, apart, order } = &*self.terms;
        Meeting { trace, first: self.first, second: self.second, shared_depth: *shared_depth, apart, order }
    }

    /// The one that writes; the first if both do.
    pub fn write(&self) -> &'c Access<'a, 't> {
        if self.first.is_write() { self.first } else { self.second }
    }
}

/// The accesses to each variable that is written, with its components.
pub fn written_groups<'c, 'a, 't>(
    trace: &Trace,
    accesses: impl IntoIterator<Item = &'c Access<'a, 't>>,
) -> IndexMap<VarId, Vec<&'c Access<'a, 't>>> {
    let mut groups: IndexMap<VarId, Vec<&Access>> = IndexMap::new();
    accesses
        .into_iter()
        .for_each(|access| groups.entry(trace.root(access.variable)).or_default().push(access));
    groups.retain(|_, group| group.iter().any(|access| access.is_write()));
    groups
}

/// Each write with each access that it may disturb, the reads first. `None` past the limit.
pub fn candidates<'g, 'c, 'a, 't>(
    trace: &'g Trace,
    group: &'g [&'c Access<'a, 't>],
) -> impl Iterator<Item = Option<(&'c Access<'a, 't>, &'c Access<'a, 't>)>> + 'g {
    let writes = group.iter().enumerate().filter(|(_, access)| access.is_write());
    let pairs = writes.flat_map(move |(at, &write)| {
        let (earlier, later) = group.split_at(at);
        let reads = later.iter().chain(earlier).filter(|it| !it.is_write());
        reads.chain(later.iter().filter(|it| it.is_write())).map(move |&other| (write, other))
    });
    let may_disturb = |(write, other): &(&Access, &Access)| {
        trace.are_related(write.variable, other.variable)
            && (other.usage != Usage::Inquiry || write.usage == Usage::Bind)
    };
    pairs
        .take(MAX_PAIRS + 1)
        .enumerate()
        .filter(move |(at, pair)| *at == MAX_PAIRS || may_disturb(pair))
        .map(|(at, pair)| (at < MAX_PAIRS).then_some(pair))
}

/// The surest conflict on one variable. `pairings` says how a write and another access may run.
pub fn surest<'c, 'a, 't>(
    trace: &Trace<'a, 't>,
    group: &[&'c Access<'a, 't>],
    allowance: &Budget,
    mut pairings: impl FnMut(&'c Access<'a, 't>, &'c Access<'a, 't>) -> Vec<Pairing<'c, 'a, 't>>,
) -> Option<Clash<'c, 'a, 't>> {
    let certain: Vec<&Access> = group.iter().copied().filter(|it| it.is_certain).collect();
    let all = candidates(trace, &certain).flatten().flat_map(|(write, other)| pairings(write, other));
    let mut asked = FxHashSet::default();
    let is_new = |it: &Pairing<'c, 'a, 't>| {
        let meeting = it.meeting(trace);
        let place = |access: &'c Access<'a, 't>| {
            (access.frame, &access.subscripts, &access.extent, access.is_conditional)
        };
        !meeting.is_plainly_impossible()
            && !meeting.needs_a_coincidence()
            && asked.insert((place(it.first), place(it.second), it.terms.clone()))
    };
    let found = all.filter(is_new).filter_map(|pairing| match pairing.meeting(trace).test(allowance) {
        Conflict::Found(proof) => Some(Clash { pairing, proof }),
        _ => None,
    });
    let mut first = None;
    for clash in found.take(MAX_FOUND) {
        if clash.proof.condition.is_none() {
            return Some(clash);
        }
        first = first.or(Some(clash));
    }
    first
}

/// Whether all these writes store the same constant, as in `if (bad) failed = .true.`.
pub fn is_flag(group: &[&Access]) -> bool {
    let stored = |access: &&Access<'_, '_>| match &access.statement.action {
        Action::Assign { value, .. } if access.via.is_none() => (!value
            .any(&|part| part.reference().is_some() || !part.side_effects.is_empty()))
        .then(|| value.node.hash()),
        _ => None,
    };
    let mut values = group.iter().filter(|it| it.is_write()).map(stored);
    values.next().flatten().is_some_and(|first| values.all(|other| other == Some(first)))
}
