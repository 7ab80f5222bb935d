//! Races between the iterations of one loop, where no enclosing parallel region is known.

use std::rc::Rc;

use fortdiff_results::Severity;
use fortdiff_semantics::dependence::{
    Privatization, Problem, Relation, Tester, differing, privatization, written_groups,
};
use fortdiff_semantics::effects::{Access, FrameId};
use fortdiff_semantics::ir::{Attributes, Storage, VarId};
use fortdiff_tree::{Constructs, DataAttributes, Family, Kind, Node};

use super::severity::demote_if_benign;
use super::{RULE, report};
use crate::dependence::constructs::{Construct, is_within};
use crate::dependence::exclusion::Exclusion;
use crate::dependence::messages::{self, Connective};
use crate::dependence::phases::Phases;
use crate::framework::{Facts, Observation};

/// Checks a loop that is declared to have independent iterations (OpenACC 3.3, section 2.9).
pub fn check_openacc<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let has = |kind| construct.directive.clause(kind).is_some();
    if !construct.directive.is(Constructs::ACC_LOOP) || has(Kind::AccSeq) || has(Kind::AccAuto) {
        return;
    }
    let mut around =
        std::iter::once(construct.directive).chain(construct.enclosing().map(|(_, outer)| outer));
    let is_independent = match around.find(|it| it.is(Constructs::COMPUTE)) {
        Some(compute) if compute.is(Constructs::ACC_KERNELS | Constructs::ACC_REGION) => {
            has(Kind::AccIndependent)
        }
        Some(compute) => compute.is(Constructs::ACC_PARALLEL),
        None => has(Kind::AccGang) || has(Kind::AccWorker) || has(Kind::AccVector),
    };
    if is_independent {
        check_iterations(construct, out);
    }
}

/// For an OpenACC loop, a taskloop or an orphaned `do`.
pub fn check_iterations<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, loops) = (construct.trace, construct.governed(construct.frame));
    let distinct: Vec<_> = loops.iter().filter_map(|&id| trace.frames[id].iterator).collect();
    let (Some(&outermost), Ok(order)) = (loops.first(), differing(&distinct)) else { return };
    let relation = Rc::new(Relation { shared_depth: trace.frames[outermost].depth - 1, distinct, order });

    // Each gang has its own copy of what an outer directive privatizes, and a loop without a level of parallelism
    // is often left to one lane.
    let has = |kind| construct.directive.clause(kind).is_some();
    let shares_outer_copies = (has(Kind::AccWorker) || has(Kind::AccVector)) && !has(Kind::AccGang);
    let is_private_outside = |root| {
        construct
            .enclosing()
            .any(|(id, _)| construct.environment(id).may_have(root, DataAttributes::PRIVATIZED))
    };
    let mut shared = construct.shared_accesses();
    shared.retain(|access| {
        is_within(trace, access, outermost)
            && is_implicitly_shared(construct, access)
            && (shares_outer_copies || !is_private_outside(trace.root(access.variable)))
    });
    if shared.is_empty() {
        return;
    }
    let (exclusion, mut tester) = (Exclusion::new(construct, &Phases::default()), Tester::default());
    let problem = |first, second| {
        (!exclusion.separates_iterations(first, second)).then(|| Problem {
            trace,
            first,
            second,
            relation: relation.clone(),
        })
    };
    for group in written_groups(trace, shared).values() {
        if let Some(race) = tester.best(trace, group, problem) {
            out.push(report::within_directive(construct, construct.frame, &race, group));
        }
    }
}

/// Whether the iterations share what an access reaches, where no clause privatizes it.
fn is_implicitly_shared(construct: &Construct, access: &Access) -> bool {
    let (trace, directive) = (construct.trace, construct.directive);
    let root = trace.root(access.variable);
    let variable = trace.variable(root);
    let is_block_local =
        trace.lineage(construct.frame).any(|id| id > 0 && trace.frames[id].declared.contains(&root));
    if construct.is(Family::OpenAcc) {
        // Compilers privatize scalars.
        let is_gang_local = is_block_local && construct.enclosing().next().is_some();
        return !access.subscripts.is_empty() && !is_gang_local;
    }
    let is_static =
        variable.storage == Storage::Global || variable.is(Attributes::SAVED | Attributes::COMMON);
    let is_callers_array = variable.is(Attributes::POINTER) && !access.subscripts.is_empty()
        || matches!(variable.storage, Storage::Dummy(_)) && !variable.is_scalar();
    if !directive.is(Constructs::TASKLOOP) {
        // Threads may have passed arrays of their own, but then the loop would leave each half done.
        return is_static || is_callers_array;
    }
    let is_in_team = directive.is(Constructs::PARALLEL) || construct.is_enclosed_by(Constructs::PARALLEL);
    is_static
        || is_callers_array && trace.procedure.is_c()
        || is_in_team && !is_block_local
        || construct.environment(construct.frame).attributes(root).contains(DataAttributes::SHARED)
}

/// SIMD lanes run each statement together, so only a lexically backward dependence is broken.
pub fn check_lanes<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive) = (construct.trace, construct.directive);
    let safe_length = directive
        .clause(Kind::OmpSafelen)
        .map(|_| directive.number(Kind::OmpSafelen, trace.procedure).unwrap_or(1));
    let Some(frame) = construct.innermost_loop() else { return };
    let Some(relation) = Relation::carried_by(trace, frame, safe_length.map(|length| length - 1)) else {
        return;
    };
    if construct.statement.any(&|it| it.node.kind() == Kind::OmpScan) {
        return;
    }
    let (exclusion, mut tester) = (Exclusion::new(construct, &Phases::default()), Tester::default());
    let is_broken =
        |it: &Problem| it.is_lexically_backward() && !exclusion.separates_iterations(it.first, it.second);
    let inside = construct.shared_accesses().into_iter().filter(|access| is_within(trace, access, frame));
    for group in written_groups(trace, inside).values() {
        let race = tester.best(trace, group, |write, other| {
            Problem::both_orders(trace, write, other, &relation).filter(is_broken)
        });
        // Compilers give each lane its own temporaries.
        if let Some(race) = race
            && privatization(trace, frame, group, &tester.budget) != Privatization::Private
        {
            out.push(report::within_directive(construct, construct.frame, &race, group));
        }
    }
}

pub fn check_ocl<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive) = (construct.trace, construct.directive);
    let specifiers = [Kind::OclParallel, Kind::OclParallelStrong, Kind::OclParallelCyclic];
    if !specifiers.into_iter().any(|kind| directive.clause(kind).is_some()) {
        return;
    }
    let Some(frame) = construct.innermost_loop() else { return };
    let named: Vec<_> = directive.node.head().flat_map(|it| it.label().names()).collect();
    let is_named = |root| named.iter().any(|name| **name == *trace.variable(root).name);
    for (mut seen, privatization) in recurrences(construct.facts, frame, directive.node, is_named) {
        // The compiler finds reductions itself.
        if privatization == Privatization::None {
            seen.message += ", unless the compiler declines to run it in parallel";
            seen.severity = seen.severity.min(Severity::Warning);
            out.push(
                seen.helped("remove the specifier, or put it on a loop whose iterations are independent"),
            );
        }
    }
}

pub fn check_do_concurrent<'t>(facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
    facts.procedure.walk(&mut |statement| {
        let Some(own) =
            statement.as_loop().filter(|it| it.concurrent.is_some() && facts.may_differ(statement))
        else {
            return;
        };
        let Some(frame) = facts.trace().frame_of(statement, 0) else { return };
        let local = own.localized();
        for (seen, privatization) in recurrences(facts, frame, statement.node, |root| local.contains(&root)) {
            let help = match (privatization, &seen.variable) {
                (Privatization::Reduction(operator), Some(name)) => {
                    format!("add `reduce({operator}:{name})` to the loop")
                }
                _ => "write it as a plain DO loop".to_owned(),
            };
            // Each index of one statement has a loop of its own.
            if !out.iter().any(|old| old.anchor.id() == seen.anchor.id() && old.variable == seen.variable) {
                out.push(seen.helped(help));
            }
        }
    });
}

/// The dependences of a loop whose compiler privatizes temporaries, each with the clause that would remove it.
fn recurrences<'t>(
    facts: &Facts<'_, 't>,
    frame: FrameId,
    anchor: Node<'t>,
    is_exempt: impl Fn(VarId) -> bool,
) -> Vec<(Observation<'t>, Privatization)> {
    let trace = facts.trace();
    let Some(relation) = Relation::carried_by(trace, frame, None) else { return Vec::new() };
    let (mut tester, mut found) = (Tester::default(), Vec::new());
    for (root, group) in written_groups(trace, trace.accesses_in(frame)) {
        if is_exempt(root)
            || group[0].is_do_index()
            || matches!(trace.variable(root).storage, Storage::Unresolved | Storage::Alias(_))
            || trace.within(frame).any(|id| trace.frames[id].declared.contains(&root))
        {
            continue;
        }
        let privatization = privatization(trace, frame, &group, &tester.budget);
        if privatization == Privatization::Private {
            continue;
        }
        let Some(race) =
            tester.best(trace, &group, |write, other| Problem::both_orders(trace, write, other, &relation))
        else {
            continue;
        };
        let (name, place) = (trace.name_of(race.problem.write().variable), trace.loop_name(frame));
        let message =
            format!("iterations of {place} may run in any order, but depend on each other through `{name}`");
        let seen = messages::observation(&RULE, anchor, &race, message, Connective::Unordered);
        found.push((demote_if_benign(facts, seen, &race, &group), privatization));
    }
    found
}
