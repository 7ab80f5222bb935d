use fortdiff_results::{Rule, Severity, State};
use fortdiff_semantics::dependence::{Listing, LoopDependences, early_exit, may_be_sequential};
use fortdiff_semantics::effects::{Access, FrameId, Trace};
use fortdiff_semantics::ir::{Statement, Usage};
use fortdiff_tree::NodeId;
use rustc_hash::FxHashMap;

use crate::dependence::constructs;
use crate::dependence::messages::{self, Connective};
use crate::framework::{Evidence, Facts, Observation, Pair};

pub static RULE: Rule = Rule {
    name: "carried-dependence",
    summary: "A loop stopped or started being parallel.",
    explanation: "\
A compiler can vectorize or thread a loop only if its iterations are independent, apart from temporaries and \
reductions. This note is `introduced` when a change gives such a loop a dependence, and `fixed` when it removes \
the last one.

```fortran
do i = 1, n
  a(i) = a(i-1) + 1
end do
```

Nothing is wrong if the recurrence is meant. Otherwise check the subscripts, or move the statement to a loop of \
its own. `fortdiff analyze` lists the dependences of every loop.",
};

pub fn check<'t>(pair: &Pair<'_, 't>, _: &constructs::State, out: &mut Evidence<'t>) {
    for [before, after] in edited_loops(pair) {
        let Some((state, seen)) = compare_loops(pair, before, after) else { continue };
        // The loops of a nest may all carry one dependence.
        if !out.findings.iter().any(|(_, it)| it.rule.name == RULE.name && it.place.id() == seen.place.id()) {
            out.findings.push((state, seen));
        }
    }
}

/// The counted loops that both versions have, with the same index and an edited body.
fn edited_loops<'a, 't>(Pair { old, new, code, .. }: &Pair<'a, 't>) -> Vec<[&'a Statement<'t>; 2]> {
    let mapping = &code.diff.mapping;
    let index_name = |facts: &Facts<'_, 't>, statement: &Statement| {
        Some(facts.procedure.variables[statement.as_loop()?.counter.as_ref()?.variable()].name)
    };
    let is_kept = |statement: &Statement| mapping.is_whole(statement.node.id());
    let mut by_partner: FxHashMap<(NodeId, &[u8]), &Statement> = FxHashMap::default();
    old.procedure.walk(&mut |before| {
        if let Some(index) = index_name(old, before)
            && let Some(partner) = mapping.new_of(before.node.id())
            && !(is_kept(before) && before.bodies().flatten().all(is_kept))
        {
            by_partner.entry((partner, index)).or_insert(before);
        }
    });
    let mut loops = Vec::new();
    if !by_partner.is_empty() {
        new.procedure.walk(&mut |after| {
            if let Some(index) = index_name(new, after)
                && let Some(&before) = by_partner.get(&(after.node.id(), index))
                && old.may_differ(before)
                && new.may_differ(after)
            {
                loops.push([before, after]);
            }
        });
    }
    loops
}

fn compare_loops<'t>(
    pair: &Pair<'_, 't>,
    before: &Statement,
    after: &Statement,
) -> Option<(State, Observation<'t>)> {
    let (old, new, mapping) = (pair.old.trace(), pair.new.trace(), &pair.code.diff.mapping);
    let (old_frame, new_frame) = (old.frame_of(before, 0)?, new.frame_of(after, 0)?);
    if old.frames[old_frame].unknown_effects.is_some() && new.frames[new_frame].unknown_effects.is_some() {
        return None;
    }
    // Most edits neither add a dependence nor remove one, which the variables in them show at little cost.
    let was_edited = |it: &Access| !mapping.is_whole(it.statement.node.id());
    let is_edited =
        |it: &Access| mapping.old_of(it.statement.node.id()).is_none_or(|id| !mapping.is_whole(id));
    match (may_be_sequential(old, old_frame, was_edited), may_be_sequential(new, new_frame, is_edited)) {
        (false, true) if is_parallel(old, old_frame) => {
            Some((State::Introduced, recurrence(new, new_frame, "is no longer parallel: it has")?))
        }
        (true, false) if is_parallel(new, new_frame) => {
            Some((State::Fixed, recurrence(old, old_frame, "is parallel now; it had")?))
        }
        _ => None,
    }
}

fn is_parallel(trace: &Trace, frame: FrameId) -> bool {
    trace.frames[frame].unknown_effects.is_none()
        && !may_be_sequential(trace, frame, |_| true)
        && early_exit(trace, frame).is_none()
}

fn recurrence<'t>(trace: &Trace<'_, 't>, frame: FrameId, verb: &str) -> Option<Observation<'t>> {
    let dependences = LoopDependences::new(trace, frame, Listing::First);
    let dependence = dependences.recurrence()?;
    // A scalar that is set under a test, or a pointer that is set in each iteration, is seldom a recurrence.
    let write = dependence.problem.write();
    let is_guarded = trace.literals(write.frame).count() > trace.literals(frame).count();
    if write.usage == Usage::Bind || write.subscripts.is_empty() && is_guarded {
        return None;
    }
    let message = format!("{} {verb} {}", trace.loop_name(frame), messages::phrase(&dependence.problem));
    let seen = messages::observation(
        &RULE,
        trace.frames[frame].statement?.node,
        dependence,
        message,
        Connective::Ordered,
    );
    Some(Observation { severity: Severity::Note, ..seen })
}
