//! Proves when a changed procedure still behaves as before, and that only its messages differ.
//!
//! Both versions are *specialized*: `branches` takes out what runs only under some `conditions`, or `messages` takes
//! out what is only printed. Each step is right by itself, whatever it leaves. The prover then has to show that the
//! two remainders are equivalent, with its audit, so a poor choice of steps only loses a result.
//!
//! ```text
//! t = x*dt                          t = x*dt
//!                                   if (limited) t = min(t, 1.0)      goes: differs only when `limited`
//! x = x + t                         x = x + t
//! ```

mod branches;
mod conditions;
mod edits;
mod headings;
mod messages;
mod purity;

use std::sync::Arc;

use branches::{Feeding, Words};
use edits::Plan;
use fortdiff_results::{Extent, Verdict};
use fortdiff_semantics::Program;
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Document, Kind, Node, NodeId};

use crate::confirmation::{Files, units_by_place};
use crate::dependencies::Dependencies;
use crate::readings::{Reading, forms};
use crate::sides::{Both, Side};
use crate::templates;

/// In nodes. A larger procedure is not tried.
const MAX_SIZE: u32 = 200_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    Branches(Feeding),
    Messages,
}

const ATTEMPTS: [Attempt; 3] =
    [Attempt::Branches(Feeding::Stays), Attempt::Branches(Feeding::IsGuarded), Attempt::Messages];

/// Takes two versions of a file and of some procedures in it, and says of each procedure how far its change extends.
/// `loggers` are the lower-case names of the project's logging procedures and units.
pub fn prove_extents<'t>(
    roots: [Unit<'t>; 2],
    programs: &[Program<'t>; 2],
    procedures: &[[Node<'t>; 2]],
    loggers: &[String],
) -> Vec<Extent> {
    let files = Files { roots: roots.into(), programs: programs.each_ref().into() };
    let mut extents = vec![Extent::default(); procedures.len()];
    let is_promising = |&at: &usize| {
        let units = Both::from_fn(|side| files.roots[side].at(Both::from(procedures[at])[side]));
        let words = units.map(|it| Words::of(it.node));
        let may_hold = |attempt| match attempt {
            Attempt::Branches(feeding) => branches::plan(units, &words, feeding).is_some(),
            Attempt::Messages => messages::may_be_all(units.map(|it| it.node), loggers),
        };
        units.all(|it| it.node.size() <= MAX_SIZE && !shares_implicit_names(it.node))
            && ATTEMPTS.into_iter().any(may_hold)
            && templates::check(units).is_ok()
    };
    let places: Vec<usize> = (0..procedures.len()).filter(is_promising).collect();
    let candidates: Vec<Both<Node>> = places.iter().map(|&at| procedures[at].into()).collect();
    if candidates.is_empty() {
        return extents;
    }
    let in_form = |forms| {
        let reading = Reading::new(files.roots, files.programs, forms).ok();
        let found = reading.map(|it| in_reading(files, &it, &candidates, loggers));
        found.unwrap_or_else(|| Some(vec![Extent::default(); candidates.len()]))
    };
    let mut readings = forms(files.roots.map(|it| it.document)).into_iter().filter_map(in_form);
    let first = readings.next().unwrap_or_default();
    let agreed = readings
        .fold(first, |known, other| known.into_iter().zip(other).map(|(it, other)| it.and(other)).collect());
    places.into_iter().zip(agreed).for_each(|(at, extent)| extents[at] = extent);
    extents
}

/// A mention in a host decides whether a name of its internal procedures is the host's, even if it never runs.
fn shares_implicit_names(procedure: Node) -> bool {
    procedure.body().any(|it| it.kind().is_unit())
        && !procedure.units().any(|unit| unit.body().any(|it| it.kind() == Kind::ImplicitNone))
}

/// `None` if no compiler would get through the files in this form.
fn in_reading<'t>(
    files: Files<'_, 't>,
    reading: &Reading<'t>,
    procedures: &[Both<Node<'t>>],
    loggers: &[String],
) -> Option<Vec<Extent>> {
    let is_faithful = |nodes| reading.check_comments(nodes).and(reading.check_remainder(nodes)).is_ok();
    let faithful = procedures.iter().map(|&nodes| Some(nodes.map(Node::id)).filter(|_| is_faithful(nodes)));
    if !reading.is_in_other_form() && !procedures.iter().any(|&nodes| reading.has_macros(nodes)) {
        return Some(in_files(files, faithful.collect(), loggers));
    }
    let Ok(documents) = reading.parse(files.programs) else {
        return Some(vec![Extent::default(); procedures.len()]);
    };
    files.with_documents(documents?, |read| {
        let places = Both::from_fn(|side| units_by_place(files.roots[side], read.roots[side]));
        let find = |ids: Option<Both<NodeId>>| {
            Some(Both { old: *places.old.get(&ids?.old)?, new: *places.new.get(&ids?.new)? })
        };
        Some(in_files(read, faithful.map(find).collect(), loggers))
    })
}

fn in_files(files: Files, procedures: Vec<Option<Both<NodeId>>>, loggers: &[String]) -> Vec<Extent> {
    let mut extents = vec![Extent::default(); procedures.len()];
    let mut tried: Vec<Option<usize>> = vec![None; procedures.len()];
    let prepare = |(at, ids): (usize, Option<Both<NodeId>>)| {
        let units = ids.map(|ids| Both::from_fn(|side| files.roots[side].at_id(ids[side])))?;
        Some((at, units, units.map(|it| Words::of(it.node))))
    };
    let procedures: Vec<_> = procedures.into_iter().enumerate().filter_map(prepare).collect();
    for attempt in ATTEMPTS {
        let mut plans = Vec::new();
        for &(at, units, ref words) in &procedures {
            let plan = match attempt {
                Attempt::Branches(_) if !extents[at].differs_when.is_empty() => None,
                // The same number of edits is the same plan again.
                Attempt::Branches(feeding) => branches::plan(units, words, feeding)
                    .filter(|plan| tried[at].replace(plan.edit_count()) != Some(plan.edit_count()))
                    .filter(|plan| purity::holds(plan, units, files.programs)),
                Attempt::Messages => messages::plan(units, files.programs, loggers),
            };
            plans.extend(plan.map(|plan| (at, units.map(|it| it.node), plan)));
        }
        let are_equivalent = prove_remainders(files, &plans);
        for ((at, _, plan), _) in plans.into_iter().zip(are_equivalent).filter(|it| it.1) {
            match attempt {
                Attempt::Branches(_) => extents[at].differs_when = plan.into_conditions(),
                Attempt::Messages => extents[at].is_only_messages = true,
            }
        }
    }
    extents
}

fn prove_remainders<'t>(files: Files<'_, 't>, plans: &[(usize, Both<Node<'t>>, Plan<'t>)]) -> Vec<bool> {
    if plans.is_empty() {
        return Vec::new();
    }
    let specialized = Both::from_fn(|side: Side| {
        edits::apply(
            files.roots[side].document,
            plans.iter().flat_map(|it| it.2.edits(side)),
            plans.iter().map(|it| it.1[side]),
        )
    });
    let documents: Both<Arc<Document>> = specialized.each_ref().map(|it| it.0.clone());
    files.with_documents(documents, |read| {
        let dependencies = Dependencies::new(read.roots, read.programs);
        let is_equivalent = |(_, nodes, _): &(usize, Both<Node>, Plan)| {
            let nodes =
                Both::from_fn(|side| read.roots[side].at_id(specialized[side].1[&nodes[side].id()]).node);
            read.procedure(nodes, &dependencies).is_ok_and(|verdict| verdict <= Verdict::Equivalent)
        };
        plans.iter().map(is_equivalent).collect()
    })
}
