//! The message, help and fix for a race under an OpenMP or OpenACC directive.

use fortdiff_poly::Budget;
use fortdiff_results::Severity;

use fortdiff_semantics::dependence::{CONSTRUCT_BUDGET, Dependence, Privatization, privatization};
use fortdiff_semantics::effects::{Access, FrameId};

use fortdiff_tree::{DataAttributes, Kind};

use super::RULE;
use super::severity::demote_if_benign;
use crate::dependence::constructs::{Construct, is_within};

use crate::dependence::messages::{self, Connective, is_subscripted_by};
use crate::dependence::summaries::is_parallel;
use crate::framework::{MissingItem, Observation};

fn observation<'t>(
    construct: &Construct<'_, '_, 't>,
    race: &Dependence<'_, '_, 't>,
    group: &[&Access<'_, 't>],
    message: String,
) -> Observation<'t> {
    let seen = messages::observation(&RULE, construct.directive.node, race, message, Connective::Concurrent);
    demote_if_benign(construct.facts, seen, race, group)
}

/// For accesses under different directives of a region.
pub fn missing_barrier<'t>(
    region: &Construct<'_, '_, 't>,
    race: &Dependence<'_, '_, 't>,
    group: &[&Access<'_, 't>],
) -> Observation<'t> {
    let name = region.trace.name_of(race.problem.write().variable);
    let message = format!("`{name}` is shared, and no barrier comes between two threads' accesses to it");
    let mut around = region.directives_around(race.problem.first.frame);
    let help = match around.find(|(_, it)| it.clause(Kind::OmpNowait).is_some()) {
        Some((_, it)) => format!("remove `nowait` from the construct at line {}", region.facts.line(it.node)),
        None => "put a barrier between them, or protect both with `critical` or `atomic`".to_owned(),
    };
    observation(region, race, group, message).helped(help)
}

/// For accesses by the threads or iterations of the directive at `scope`.
pub fn within_directive<'t>(
    construct: &Construct<'_, '_, 't>,
    scope: FrameId,
    race: &Dependence<'_, '_, 't>,
    group: &[&Access<'_, 't>],
) -> Observation<'t> {
    let (trace, loops) = (construct.trace, construct.governed(scope));
    let name = trace.name_of(race.problem.write().variable);
    let message = match (loops, loops.iter().find(|&&id| !is_indexed_by(race, id))) {
        ([], _) => format!("`{name}` is shared, and every thread writes it"),
        (_, Some(&id)) if race.condition.is_some() => {
            format!("`{name}` is shared, and several iterations of {} write it", trace.loop_name(id))
        }
        (_, Some(&id)) => {
            format!("`{name}` is shared, and every iteration of {} writes it", trace.loop_name(id))
        }
        (&[id], None) => format!(
            "iterations of {} run at once, but depend on each other through `{name}`",
            trace.loop_name(id)
        ),
        (_, None) => format!(
            "iterations of the collapsed loops run at once, but depend on each other through `{name}`"
        ),
    };
    let (help, missing_item) = advice(construct, scope, race, group);
    let mut seen = Observation { missing_item, ..observation(construct, race, group, message) }.helped(help);
    if loops.len() > 1
        && loops.last().is_some_and(|&inner| !is_within(trace, race.problem.write(), inner))
        && seen.severity == Severity::Error
    {
        seen.message += ", if the compiler repeats the statements between the collapsed loops";
        seen.severity = Severity::Warning;
    }
    seen
}

fn is_indexed_by(race: &Dependence, frame: FrameId) -> bool {
    race.problem.trace.frames[frame].iterator.is_some_and(|var| is_subscripted_by(race.problem.write(), var))
}

fn advice<'t>(
    construct: &Construct<'_, '_, 't>,
    scope: FrameId,
    race: &Dependence,
    group: &[&Access],
) -> (String, Option<MissingItem<'t>>) {
    let (trace, loops, written) = (construct.trace, construct.governed(scope), race.problem.write().variable);
    if trace.is_foreign(written) {
        return ("make it threadprivate, or protect it with `critical`".to_owned(), None);
    }
    let frame = loops.last().copied().unwrap_or(scope);
    let inside: Vec<&Access> =
        group.iter().copied().filter(|access| is_within(trace, access, frame)).collect();
    if inside.is_empty() || loops.iter().any(|&id| is_indexed_by(race, id)) {
        if loops.len() > 1 {
            return ("collapse only the loops whose iterations are independent".to_owned(), None);
        }
        let inner = trace.lineage(race.problem.write().frame).take_while(|&id| id != frame);
        let is_candidate =
            |&id: &FrameId| !inside.is_empty() && trace.frames[id].is_loop() && is_parallel(trace, id);
        let help = match inner.filter(is_candidate).last() {
            Some(id) => format!("make {} parallel instead", trace.loop_name(id)),
            None => "make a loop parallel whose iterations are independent".to_owned(),
        };
        return (help, None);
    }
    let root = trace.root(written);
    let (name, privatization) =
        (trace.name_of(root), privatization(trace, frame, &inside, &Budget::new(CONSTRUCT_BUDGET)));
    let opening = match privatization {
        Privatization::Private => "private(".to_owned(),
        Privatization::Reduction(operator) if written == root => format!("reduction({operator}:"),
        _ => {
            let help = format!(
                "if each thread needs its own `{name}`, make it private; otherwise protect it with `atomic` or `critical`"
            );
            return (help, None);
        }
    };
    let directive = construct.active(scope).unwrap_or(construct.directive);
    let line = construct.facts.line(directive.node);

    if privatization == Privatization::Private && construct.is_read_after(scope, root) {
        let choice = if loops.is_empty() {
            "let one thread write it, under `single` or `masked`"
        } else {
            "add it to lastprivate(...) if the last iteration's value is meant"
        };
        return (format!("`{name}` is read afterwards, so a private copy would lose it; {choice}"), None);
    }
    if directive.listed(DataAttributes::SHARED).contains(&root) {
        return (format!("move `{name}` from shared(...) to {opening}...) at line {line}"), None);
    }
    let loses_value = privatization == Privatization::Private
        && (construct.is_needed_after(scope, root)
            || directive.listed(DataAttributes::MAPPED).contains(&root));
    let help = format!("add `{name}` to {opening}...) at line {line}");
    let opening = if loses_value { None } else { Some(opening) };
    (help, Some(MissingItem { directive: directive.node, name, opening }))
}
