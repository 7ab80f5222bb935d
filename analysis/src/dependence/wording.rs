//! Sentences and pictures that show a conflict.

use fortdiff_poly::{Affine, Budget, Point, Set, Var};
use fortdiff_results::{Parallelism, Picture, Severity};
use fortdiff_semantics::dependence::carried::{LoopFacts, Obstacle};
use fortdiff_semantics::dependence::search::{Clash, Pairing};
use fortdiff_semantics::effects::{Access, Role, Trace, is_primed, primed, unprimed};
use fortdiff_semantics::ir::Usage;
use fortdiff_tree::Node;

use crate::framework::Observation;

const PICTURE_BUDGET: u64 = 100_000;
const MAX_QUOTE: usize = 60;

pub fn kind(pairing: &Pairing) -> &'static str {
    match (pairing.first.is_write(), pairing.second.is_write()) {
        (true, false) => "flow",
        (false, _) => "anti",
        (true, true) => "output",
    }
}

/// Such as "a flow dependence on `a`, from line 3 to line 4".
pub fn dependence(trace: &Trace, pairing: &Pairing) -> String {
    let (kind, name) = (kind(pairing), trace.name_of(pairing.write().variable));
    let place = match (trace.line(pairing.first), trace.line(pairing.second)) {
        (source, sink) if source == sink => format!("at line {source}"),
        (source, sink) => format!("from line {source} to line {sink}"),
    };
    format!("{} {kind} dependence on `{name}` {place}", if kind == "flow" { "a" } else { "an" })
}

/// Such as "writes `a(i)` at line 4".
fn deed(trace: &Trace, access: &Access) -> String {
    let verb = match access.usage {
        Usage::Bind if trace.procedure.is_c() => "sets",
        Usage::Bind => "allocates or associates",
        _ if access.is_write() => "writes",
        _ => "reads",
    };
    let text: String = String::from_utf8_lossy(trace.procedure.document.text(access.node.span()))
        .split_whitespace()
        .collect();
    let is_quotable = text.len() <= MAX_QUOTE
        && !text.contains(['&', '!'])
        && access.via.is_none()
        && !access.node.kind().is_statement();
    let callee =
        access.via.map(|name| format!(" in `{}`", String::from_utf8_lossy(name))).unwrap_or_default();
    format!(
        "{verb} `{}`{callee} at line {}",
        if is_quotable { text } else { trace.name_of(access.variable) },
        trace.line(access)
    )
}

/// Such as "iteration j=1, i=2", or "thread 0".
fn instance(trace: &Trace, clash: &Clash, point: &Point, is_second: bool) -> Option<String> {
    let Pairing { first, second, terms } = &clash.pairing;
    let access = if is_second { second } else { first };
    let value = |var: Var| {
        point.get(&if is_second && trace.symbols.level(var) > terms.shared_depth { primed(var) } else { var })
    };
    let matters = |var: &Var| {
        terms.apart.contains(var)
            || access.subscripts.iter().flatten().any(|it| it.mentions(*var))
                && trace.symbols.level(*var) > terms.shared_depth
    };
    let counted = trace.loops(access.frame).into_iter().filter(|&id| trace.frames[id].counter().is_some());
    let iterators = counted.filter_map(|id| trace.frames[id].iterator).filter(matters);
    let values: Vec<String> =
        iterators.filter_map(|var| Some(format!("{}={}", trace.symbols.name(var), value(var)?))).collect();
    if !values.is_empty() {
        return Some(format!("iteration {}", values.join(", ")));
    }
    let mut threads = trace
        .lineage(access.frame)
        .map(|id| &trace.frames[id])
        .filter(|it| !it.is_loop() && it.depth > terms.shared_depth);
    Some(format!("thread {}", value(threads.find_map(|it| it.iterator)?)?))
}

fn sizes(trace: &Trace, point: &Point, pairing: &Pairing) -> String {
    let subscripts =
        [pairing.first, pairing.second].into_iter().flat_map(|it| it.subscripts.iter().flatten());
    let nests = trace.lineage(pairing.first.frame).filter_map(|id| {
        trace.frames[id]
            .bounds
            .as_ref()
            .filter(|_| trace.frames[id].iterator.is_some_and(|it| pairing.terms.apart.contains(&it)))
    });
    let mut shown: Vec<Var> =
        subscripts.chain(nests.flat_map(|nest| [&nest.first, &nest.last])).flat_map(|it| it.vars()).collect();
    shown.sort_unstable();
    shown.dedup();
    let is_size = |var: &Var| {
        trace.symbols.level(*var) <= pairing.terms.shared_depth && trace.symbols.role(*var) != Role::Element
    };
    let values = shown
        .into_iter()
        .filter(|var| is_size(var) && trace.symbols.name(*var).len() <= MAX_QUOTE)
        .filter_map(|var| Some(format!("{}={}", trace.symbols.name(var), point.get(&var)?)));
    values.take(6).collect::<Vec<_>>().join(", ")
}

/// A finding about a conflict. `link` joins the two accesses in its witness.
pub fn observation<'t>(
    rule: &'static fortdiff_results::Rule,
    trace: &Trace<'_, 't>,
    anchor: Node<'t>,
    clash: &Clash<'_, '_, 't>,
    (mut message, link): (String, &str),
) -> Observation<'t> {
    let Clash { pairing, proof } = clash;
    let point = proof.pairs.as_ref().and_then(|pairs| pairing.meeting(trace).sample(pairs));
    let who = |is_second| point.as_ref().and_then(|point| instance(trace, clash, point, is_second));
    let (first, second) = who(false)
        .zip(who(true))
        .filter(|(first, second)| first != second)
        .unwrap_or(("one thread".to_owned(), "another".to_owned()));
    let sizes = point.as_ref().map(|point| sizes(trace, point, pairing)).unwrap_or_default();
    let mut witness =
        format!("{first} {} {link} {second} {}", deed(trace, pairing.first), deed(trace, pairing.second));
    if !sizes.is_empty() {
        witness += &format!(" (with {sizes})");
    }
    if let Some(condition) = proof.condition {
        message += &format!(", if the data lets both accesses past line {}", trace.procedure.line(condition));
    }
    let severity = if proof.condition.is_some() { Severity::Warning } else { Severity::Error };
    let picture = point.as_ref().and_then(|point| picture(trace, clash, point, sizes));
    let write = pairing.write();
    Observation { witness: Some(witness), picture, ..Observation::new(rule, severity, anchor, message) }
        .on(trace.name_of(write.variable))
        .at(write.node)
}

fn picture(trace: &Trace, Clash { pairing, proof }: &Clash, point: &Point, sizes: String) -> Option<Picture> {
    let (budget, write) = (&Budget::new(PICTURE_BUDGET), pairing.write());
    let is_subscript = |var: Var| write.subscripts.iter().flatten().any(|it| it.mentions(var));
    let common = trace
        .loops(pairing.first.frame)
        .into_iter()
        .filter(|&id| trace.lineage(pairing.second.frame).any(|other| other == id));
    let inner: Vec<Var> = common
        .filter_map(|id| trace.frames[id].iterator)
        .filter(|&var| trace.symbols.level(var) > pairing.terms.shared_depth)
        .collect();
    let apart = inner.iter().filter(|var| pairing.terms.apart.contains(var));
    let axes: Vec<Var> = apart
        .chain(inner.iter().filter(|&&var| !pairing.terms.apart.contains(&var) && is_subscript(var)))
        .copied()
        .take(2)
        .collect();
    if !axes.iter().any(|&var| is_subscript(var)) {
        return None;
    }
    let flatten = |set: &Set| {
        let is_hidden = |var: &Var| {
            !axes.contains(&unprimed(*var))
                && (is_primed(*var) || trace.symbols.level(*var) > pairing.terms.shared_depth)
        };
        let fixed = set
            .substitute(&|var| {
                (!is_hidden(&var) && !axes.contains(&unprimed(var)))
                    .then(|| Affine::constant(point.get(&var).copied().unwrap_or(0)))
            })
            .ok()?;
        fixed.project_out(&fixed.vars().into_iter().filter(is_hidden).collect::<Vec<_>>(), budget).ok()
    };
    let (pairs, domain) =
        (flatten(proof.pairs.as_ref()?)?, flatten(&trace.domain(write.frame, budget).ok()?)?);
    let mut picture = crate::pictures::dependences(&axes, &domain, &pairs, point)?;
    picture.arrows.iter_mut().for_each(|arrow| arrow.sort_unstable());
    Some(Picture { axes: axes.iter().map(|&var| trace.symbols.name(var)).collect(), sizes, ..picture })
}

/// Whether a loop is parallel if no two names are one storage, and otherwise why not.
pub fn parallelism(facts: &LoopFacts) -> (Parallelism, Option<String>) {
    let trace = facts.trace;
    let line = |node| trace.procedure.line(node);
    let (parallelism, reason) = match facts.obstacle() {
        None => return (Parallelism::Parallel, None),
        Some(Obstacle::UnknownTripCount) => {
            (Parallelism::Sequential, "its number of iterations is not known at its start".to_owned())
        }
        Some(Obstacle::Recurrence(clash)) => (Parallelism::Sequential, dependence(trace, &clash.pairing)),
        Some(Obstacle::EarlyExit(exit)) => {
            (Parallelism::Sequential, format!("line {} can leave it early", line(exit)))
        }
        Some(Obstacle::UnknownEffects(node)) => {
            (Parallelism::Unknown, format!("line {} has effects that are not in sight", line(node)))
        }
        Some(Obstacle::PossibleDependence(variable)) => (
            Parallelism::Unknown,
            format!("iterations may touch the same element of `{}`", trace.name_of(variable)),
        ),
    };
    (parallelism, Some(reason))
}
