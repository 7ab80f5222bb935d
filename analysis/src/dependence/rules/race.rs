use std::rc::Rc;

use fortdiff_poly::Budget;
use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::dependence::carried::{Remedy, both_ways, later, remedy};
use fortdiff_semantics::dependence::conflicts::differing;
use fortdiff_semantics::dependence::search::{
    CONSTRUCT_BUDGET, Clash, Pairing, Terms, is_flag, surest, written_groups,
};
use fortdiff_semantics::effects::{Access, FrameId};
use fortdiff_semantics::ir::{Attributes, Directive, Storage, VarId};
use fortdiff_tree::{Constructs, DataAttributes, Family, Kind};

use crate::dependence::exclusion::Exclusion;
use crate::dependence::sharing::{Construct, State, constructs};
use crate::dependence::teams::{Team, Worker};
use crate::dependence::{fixes, tasks, wording};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "race",
    summary: "Two accesses to shared storage can run at once, and one of them writes.",
    explanation: "\
The result then depends on timing, and often differs only with many threads or on another machine. The \
commonest cause is a new temporary that nobody added to `private`:

```fortran
!$omp parallel do
do i = 1, n
  t = b(i)
  a(i) = t*t
end do
```

Add the variable to `private`, or to `reduction` if the loop accumulates into it. If one iteration needs \
what another wrote, make a different loop parallel. If two constructs meet, put a barrier between them.

It covers OpenMP regions, worksharing, `simd`, teams and tasks, OpenACC loops, `do concurrent` and \
`!OCL PARALLEL`. It is an error if the accesses meet for all large sizes, a warning if that also needs a \
condition on the data, and a note if all threads only store one constant. It is silent on subscripts such as \
`a(idx(i))`, on calls and names that are out of sight, and where threads wait for each other by spinning.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let constructs = &constructs(facts);
    for construct in constructs {
        let mut found = Vec::new();
        match construct.directive.family() {
            Some(Family::OpenMp) => openmp(construct, constructs, &mut found),
            Some(Family::OpenAcc) if is_partitioned(construct) => between_iterations(construct, &mut found),
            Some(Family::Ocl) => {
                let kinds = [Kind::OclParallel, Kind::OclParallelStrong, Kind::OclParallelCyclic];
                let governed = construct
                    .governed(construct.frame)
                    .pop()
                    .filter(|_| kinds.iter().any(|&it| construct.directive.clause(it).is_some()));
                found.extend(
                    governed
                        .into_iter()
                        .flat_map(|frame| recurrences(facts, frame, construct.directive.node, &[])),
                );
            }
            _ => {}
        }
        // An inner construct would only say again what the one around it did.
        let is_news = |new: &Observation| {
            let is_around =
                |old: &&Observation| old.anchor.contains(new.anchor.id()) || old.place.id() == new.place.id();
            !out.iter()
                .filter(is_around)
                .any(|old| old.variable == new.variable && old.aspect == construct.aspect())
        };
        found.retain(is_news);
        out.extend(found.into_iter().map(|it| it.about(construct.aspect())));
    }
    concurrent_loops(facts, out);
}

fn openmp<'a, 't>(
    construct: &Construct<'_, 'a, 't>,
    all: &[Construct<'_, 'a, 't>],
    out: &mut Vec<Observation<'t>>,
) {
    let (directive, trace) = (construct.directive, construct.trace);
    if let Some(team) = Team::new(construct) {
        for (clash, group) in team.races() {
            let scope = match (team.worker(clash.pairing.first), team.worker(clash.pairing.second)) {
                (Worker::Loop(own), Worker::Loop(other))
                    if own == other && !clash.pairing.terms.apart.is_empty() =>
                {
                    Some(own)
                }
                (Worker::Everyone, Worker::Everyone)
                    if group.iter().all(|it| team.worker(it) != Worker::Master)
                        && !clash.pairing.write().node.kind().is_directive() =>
                {
                    Some(construct.frame)
                }
                _ => None,
            };
            out.push(describe(construct, scope, &clash, &group));
        }
    }
    let is_orphan = (directive.is(Constructs::DO | Constructs::DISTRIBUTE))
        && trace.frames[construct.frame].iterator.is_none()
        && !construct.outer_kin().any(|(_, outer)| outer.is(Constructs::FORKING));
    if directive.is(Constructs::TASKLOOP) || is_orphan {
        between_iterations(construct, out);
    } else if directive.is(Constructs::SIMD) && !directive.is(Constructs::DO) {
        between_lanes(construct, out);
    } else if directive.node.kind() == Kind::OmpTask {
        let region = all.iter().find(|outer| {
            outer.is(Family::OpenMp) && trace.lineage(construct.frame).any(|id| id == outer.frame)
        });
        for clash in tasks::races(construct, region.unwrap_or(construct)) {
            let message = format!(
                "`{}` is shared with the task at line {}, and nothing waits for that task",
                trace.name_of(clash.pairing.write().variable),
                trace.procedure.line(directive.node)
            );
            out.push(
                wording::observation(&RULE, trace, directive.node, &clash, (message, "while"))
                    .helped("order them with `depend` clauses, or put a `taskwait` between them"),
            );
        }
    }
}

/// Whether an OpenACC loop is declared to have independent iterations.
fn is_partitioned(construct: &Construct) -> bool {
    let has = |kind| construct.directive.clause(kind).is_some();
    let mut around = [construct.directive].into_iter().chain(construct.outer_kin().map(|it| it.1));
    let compute = around.find(|it| it.is(Constructs::COMPUTE));
    let is_independent = match compute {
        Some(compute) if compute.is(Constructs::ACC_KERNELS | Constructs::ACC_REGION) => {
            has(Kind::AccIndependent)
        }
        Some(compute) => compute.is(Constructs::ACC_PARALLEL),
        None => [Kind::AccGang, Kind::AccWorker, Kind::AccVector].into_iter().any(has),
    };
    construct.directive.is(Constructs::ACC_LOOP)
        && is_independent
        && !has(Kind::AccSeq)
        && !has(Kind::AccAuto)
}

/// For a loop that is not in a parallel region in sight: an OpenACC loop, a taskloop or an orphaned `do`.
fn between_iterations<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, loops) = (construct.trace, construct.governed(construct.frame));
    let apart: Vec<_> = loops.iter().filter_map(|&id| trace.frames[id].iterator).collect();
    let (Some(&outermost), Ok(order)) = (loops.first(), differing(&apart)) else { return };
    let terms = Rc::new(Terms { shared_depth: trace.frames[outermost].depth - 1, apart, order });
    let is_vector =
        [Kind::AccWorker, Kind::AccVector].iter().any(|&it| construct.directive.clause(it).is_some())
            && construct.directive.clause(Kind::AccGang).is_none();
    // Each gang has its own copy, and a bare inner loop is often left to one lane.
    let outer: Vec<_> =
        construct.outer_kin().filter(|_| !is_vector).map(|(_, it)| construct.environment(it)).collect();
    let listed = construct.directive.listed(DataAttributes::SHARED);
    let is_shared = |access: &&Access| {
        let variable = trace.root(access.variable);
        let whole = trace.variable(variable);
        let is_static = whole.storage == Storage::Global || whole.is(Attributes::SAVED | Attributes::COMMON);
        let is_data = whole.is(Attributes::POINTER) && !access.subscripts.is_empty()
            || matches!(whole.storage, Storage::Dummy(_)) && !whole.is_scalar();
        let is_declared_outside =
            trace.lineage(construct.frame).any(|id| id > 0 && trace.frames[id].declared.contains(&variable));
        let is_shared = match () {
            _ if construct.is(Family::OpenAcc) => {
                let is_local_to_outer = is_declared_outside && construct.outer_kin().next().is_some();
                !access.subscripts.is_empty() && !is_local_to_outer
            }
            _ if construct.directive.is(Constructs::TASKLOOP) => {
                is_static
                    || listed.contains(&variable)
                    || is_data && trace.procedure.is_c()
                    || !is_declared_outside
                        && (construct.directive.is(Constructs::PARALLEL)
                            || construct.outer_kin().any(|(_, it)| it.is(Constructs::PARALLEL)))
            }
            // Threads may have passed arguments of their own, but then the loop would leave each array half done.
            _ => is_static || is_data,
        };
        is_shared
            && !outer.iter().any(|it| it.may_have(variable, DataAttributes::PRIVATIZED))
            && trace.lineage(access.frame).any(|id| id == outermost)
    };
    let (exclusion, allowance) = (Exclusion::new(construct, &[]), Budget::new(CONSTRUCT_BUDGET));
    let pairings = |first, second| {
        (!exclusion.parts(first, second, true))
            .then(|| Pairing { first, second, terms: terms.clone() })
            .into_iter()
            .collect()
    };
    for group in written_groups(trace, construct.shared().into_iter().filter(is_shared)).values() {
        out.extend(
            surest(trace, group, &allowance, pairings)
                .map(|clash| describe(construct, Some(construct.frame), &clash, group)),
        );
    }
}

/// Lanes run each statement together, so only a dependence that leads back up the text is broken.
fn between_lanes<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive) = (construct.trace, construct.directive);
    let limit = directive
        .clause(Kind::OmpSafelen)
        .map(|_| directive.number(Kind::OmpSafelen, trace.procedure).unwrap_or(1) - 1);
    let Some(frame) = construct.governed(construct.frame).pop() else { return };
    let Some(terms) = later(trace, frame, limit)
        .filter(|_| !directive.body.iter().any(|it| it.any(&|it| it.node.kind() == Kind::OmpScan)))
    else {
        return;
    };
    let (exclusion, allowance) = (Exclusion::new(construct, &[]), Budget::new(CONSTRUCT_BUDGET));
    let pairings = |write, other| {
        let is_backward = |it: &Pairing| {
            trace.position(it.first) > trace.position(it.second) && !exclusion.parts(write, other, true)
        };
        both_ways(write, other, &terms).into_iter().filter(is_backward).collect()
    };
    let inside = construct.shared().into_iter().filter(|it| trace.lineage(it.frame).any(|id| id == frame));
    for group in written_groups(trace, inside).values() {
        // Compilers give each lane its own temporaries.
        let clash = surest(trace, group, &allowance, pairings)
            .filter(|_| !matches!(remedy(trace, frame, group, &allowance), Remedy::Private));
        out.extend(clash.map(|clash| describe(construct, Some(construct.frame), &clash, group)));
    }
}

fn concurrent_loops<'t>(facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
    let mut loops = Vec::new();
    facts
        .procedure
        .walk(&mut |it| loops.extend(it.as_loop().and_then(|inner| Some((it, inner.concurrent.as_ref()?)))));
    for (statement, locality) in loops.into_iter().filter(|(it, _)| facts.may_differ(it)) {
        let own = locality.iter().filter(|it| it.node.value() != b"shared");
        let copies: Vec<_> = own.flat_map(|it| it.operands).filter_map(|it| it.variable()).collect();
        for seen in facts
            .trace()
            .frame_of(statement, 0)
            .into_iter()
            .flat_map(|frame| recurrences(facts, frame, statement.node, &copies))
        {
            if !out.iter().any(|old| old.anchor.id() == seen.anchor.id() && old.variable == seen.variable) {
                out.push(seen);
            }
        }
    }
}

/// For a loop whose compiler makes temporaries private. It also finds the reductions of an OCL loop.
fn recurrences<'t>(
    facts: &Facts<'_, 't>,
    frame: FrameId,
    anchor: fortdiff_tree::Node<'t>,
    copies: &[VarId],
) -> Vec<Observation<'t>> {
    let (trace, allowance) = (facts.trace(), Budget::new(CONSTRUCT_BUDGET));
    let Some(terms) = later(trace, frame, None) else { return Vec::new() };
    let is_ocl = anchor.kind() == Kind::OclDirective;
    let mentioned: Vec<_> = anchor.head().filter(|_| is_ocl).flat_map(|it| it.label().names()).collect();
    let mut found = Vec::new();
    for (variable, group) in written_groups(trace, trace.accesses_in(frame)) {
        let whole = trace.variable(variable);
        let is_own = copies.contains(&variable)
            || trace.within(frame).any(|id| trace.frames[id].declared.contains(&variable));
        if is_own
            || group[0].is_do_index()
            || whole.storage == Storage::Unresolved
            || matches!(whole.storage, Storage::Alias(_))
            || mentioned.iter().any(|it| **it == *whole.name)
        {
            continue;
        }
        let Some(clash) = surest(trace, &group, &allowance, |write, other| both_ways(write, other, &terms))
        else {
            continue;
        };
        let (name, place) = (trace.name_of(clash.pairing.write().variable), trace.loop_name(frame));
        let help = match remedy(trace, frame, &group, &allowance) {
            Remedy::Reduction(operator) if !is_ocl => format!("add `reduce({operator}:{name})` to the loop"),
            Remedy::None if is_ocl => {
                "remove the specifier, or put it on a loop whose iterations are independent".to_owned()
            }
            Remedy::None => "write it as a plain DO loop".to_owned(),
            _ => continue,
        };
        let message =
            format!("iterations of {place} may run in any order, but depend on each other through `{name}`");
        let mut seen = wording::observation(&RULE, trace, anchor, &clash, (message, "and")).helped(help);
        if is_ocl {
            seen.message += ", unless the compiler declines to run it in parallel";
            seen.severity = Severity::Warning;
        }
        found.push(softened(seen, &clash, &group));
    }
    found
}

fn softened<'t>(seen: Observation<'t>, clash: &Clash, group: &[&Access]) -> Observation<'t> {
    let is_harmless = is_flag(group) && clash.proof.condition.is_some();
    if is_harmless { Observation { severity: Severity::Note, ..seen } } else { seen }
}

/// `scope` is the directive whose threads or iterations both accesses belong to, if there is one.
fn describe<'t>(
    construct: &Construct<'_, '_, 't>,
    scope: Option<FrameId>,
    clash: &Clash<'_, '_, 't>,
    group: &[&Access<'_, 't>],
) -> Observation<'t> {
    let (trace, write) = (construct.trace, clash.pairing.write());
    let (name, whole) = (trace.name_of(write.variable), trace.name_of(trace.root(write.variable)));
    let observe = |message| {
        softened(
            wording::observation(&RULE, trace, construct.directive.node, clash, (message, "while")),
            clash,
            group,
        )
    };
    let Some(scope) = scope else {
        let seen =
            observe(format!("`{name}` is shared, and no barrier comes between two threads' accesses to it"));
        let is_eager = |it: &Directive| it.clause(Kind::OmpNowait).is_some();
        return match construct.kin_around(clash.pairing.first.frame).find(|(_, it)| is_eager(it)) {
            Some((_, eager)) => seen.helped(format!(
                "remove `nowait` from the construct at line {}",
                trace.procedure.line(eager.node)
            )),
            None => seen.helped("put a barrier between them, or protect both with `critical` or `atomic`"),
        };
    };
    let loops = construct.governed(scope);
    let is_indexed = |id: &FrameId| {
        trace.frames[*id]
            .iterator
            .is_some_and(|var| write.subscripts.iter().flatten().any(|it| it.mentions(var)))
    };
    let message = match (loops.iter().find(|id| !is_indexed(id)), loops.first()) {
        (_, None) => format!("`{name}` is shared, and every thread writes it"),
        (Some(&frame), _) => format!(
            "`{name}` is shared, and {} of {} it",
            if clash.proof.condition.is_some() { "several iterations" } else { "every iteration" },
            trace.loop_name(frame) + if clash.proof.condition.is_some() { " write" } else { " writes" }
        ),
        (None, Some(_)) if loops.len() > 1 => format!(
            "iterations of the collapsed loops run at once, but depend on each other through `{name}`"
        ),
        (None, Some(&frame)) => format!(
            "iterations of {} run at once, but depend on each other through `{name}`",
            trace.loop_name(frame)
        ),
    };
    let (seen, frame) = (observe(message), loops.last().copied().unwrap_or(scope));
    let inside: Vec<&Access> =
        group.iter().copied().filter(|it| trace.lineage(it.frame).any(|id| id == frame)).collect();
    let is_per_iteration =
        loops.iter().any(is_indexed) || trace.is_foreign(write.variable) || inside.is_empty();
    let opening = match if is_per_iteration { Remedy::None } else { remedy(trace, frame, &inside, &Budget::new(CONSTRUCT_BUDGET)) } {
        Remedy::Private => "private(".to_owned(),
        Remedy::Reduction(operator) if name == whole => format!("reduction({operator}:"),
        _ if trace.is_foreign(write.variable) => return seen.helped("make it threadprivate, or protect it with `critical`"),
        _ if loops.len() > 1 && is_per_iteration => return seen.helped("collapse only the loops whose iterations are independent"),
        _ if is_per_iteration => return seen.helped("make a loop parallel whose iterations are independent"),
        _ => return seen.helped(format!("if each thread needs its own `{whole}`, make it private; otherwise protect it with `atomic` or `critical`")),
    };
    let directive = construct.kin(scope).unwrap_or(construct.directive);
    let (line, root) = (trace.procedure.line(directive.node), trace.root(write.variable));
    if directive.listed(DataAttributes::SHARED).contains(&root) {
        return seen.helped(format!("move `{whole}` from shared(...) to {opening}...) at line {line}"));
    }
    // A copy would lose what is needed afterwards.
    let is_result = opening == "private("
        && !trace.variable(root).is_temporary()
        && !trace.variable(root).is(Attributes::POINTER | Attributes::EXPOSED);
    let fix =
        fixes::add_to_clause(trace.procedure.document, directive, &opening, &whole).filter(|_| !is_result);
    Observation { fix, ..seen }.helped(format!("add `{whole}` to {opening}...) at line {line}"))
}
