use fortdiff_results::{Parallelism, Rule, Severity};
use fortdiff_semantics::dependence::carried::LoopFacts;
use fortdiff_semantics::dependence::search::Clash;
use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Statement, Usage};

use crate::dependence::sharing::State;
use crate::dependence::wording;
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

fn counted_loops<'a, 't>(facts: &Facts<'a, 't>) -> Vec<&'a Statement<'t>> {
    let mut loops = Vec::new();
    facts.procedure.walk(&mut |it| {
        loops.extend(it.as_loop().is_some_and(|inner| inner.counter.is_some()).then_some(it))
    });
    loops
}

pub fn check<'t>(Pair { old, new, code, .. }: &Pair<'_, 't>, _: &State, out: &mut Evidence<'t>) {
    let (old_loops, mapping) = (counted_loops(old), &code.diff.mapping);
    let index_name = |facts: &Facts<'_, 't>, it: &Statement| {
        it.as_loop()?.counter.as_ref().map(|it| facts.procedure.variables[it.variable()].name)
    };
    for after in counted_loops(new) {
        let is_partner = |it: &&&Statement| {
            mapping.new_of(it.node.id()) == Some(after.node.id())
                && index_name(old, it) == index_name(new, after)
        };
        let Some(before) = old_loops.iter().find(is_partner) else { continue };
        let is_kept = |it: &Statement| mapping.is_whole(it.node.id());
        if is_kept(before) && before.bodies().flatten().all(is_kept)
            || !old.may_differ(before)
            || !new.may_differ(after)
        {
            continue;
        }
        let Some((old_frame, new_frame)) =
            old.trace().frame_of(before, 0).zip(new.trace().frame_of(after, 0))
        else {
            continue;
        };
        // Neither side is parallel or has a recurrence to gain if both have effects out of sight.
        if old.trace().frames[old_frame].unknown_effects.is_some()
            && new.trace().frames[new_frame].unknown_effects.is_some()
        {
            continue;
        }
        // Most edits bring no recurrence and remove none, which their own variables show at little cost.
        let was_edited = |it: &Access| !mapping.is_whole(it.statement.node.id());
        let is_edited =
            |it: &Access| mapping.old_of(it.statement.node.id()).is_none_or(|id| !mapping.is_whole(id));
        if LoopFacts::recurs_through(old.trace(), old_frame, &was_edited)
            == LoopFacts::recurs_through(new.trace(), new_frame, &is_edited)
        {
            continue;
        }
        let (was, is) =
            (LoopFacts::new(old.trace(), old_frame, false), LoopFacts::new(new.trace(), new_frame, false));
        let (state, held, node, verb) = match (wording::parallelism(&was).0, wording::parallelism(&is).0) {
            (Parallelism::Parallel, Parallelism::Sequential) => {
                (fortdiff_results::State::Introduced, &is, after.node, "is no longer parallel: it has")
            }
            (Parallelism::Sequential, Parallelism::Parallel) => {
                (fortdiff_results::State::Fixed, &was, before.node, "is parallel now; it had")
            }
            _ => continue,
        };
        // A variable that is set under a test, or a pointer that is set in each iteration, is seldom a recurrence.
        let tests = |frame| held.trace.literals(frame).count();
        let is_plain = |it: &&Clash| {
            let write = it.pairing.write();
            write.usage != Usage::Bind
                && (!write.subscripts.is_empty() || tests(write.frame) == tests(held.frame))
        };
        let Some(clash) = held.recurrence().filter(is_plain) else { continue };
        let message = format!(
            "{} {verb} {}",
            held.trace.loop_name(held.frame),
            wording::dependence(held.trace, &clash.pairing)
        );
        let seen = wording::observation(&RULE, held.trace, node, clash, (message, "before"));
        if !out
            .findings
            .iter()
            .any(|(_, other)| other.rule.name == RULE.name && other.place.id() == seen.place.id())
        {
            out.findings.push((state, Observation { severity: Severity::Note, ..seen }));
        }
    }
}
