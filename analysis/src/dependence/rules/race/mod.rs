mod gangs;
mod loops;
mod orphans;
mod report;
mod severity;

use fortdiff_results::Rule;
use fortdiff_semantics::dependence::Dependence;
use fortdiff_semantics::effects::{Access, FrameId};

use fortdiff_tree::{Constructs, Family};

use super::unscoped_variable;
use crate::dependence::constructs::{Construct, State};
use crate::dependence::messages::{self, Connective};
use crate::dependence::tasks;
use crate::dependence::teams::{Executor, Team, is_combiner};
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

It covers OpenMP regions, worksharing, orphaned constructs, `simd`, teams and tasks, OpenACC loops and gang routines, `do concurrent` and \
`!OCL PARALLEL`. It is an error if the accesses meet for all large sizes, a warning if that also needs a \
condition on the data, and a note if it changes no result: all threads store one constant, the team's size or a failure's code, or \
the program stops next. It is also a note where a metadirective, a variant, `groupprivate`, or a \
detached or transparent task may keep the accesses apart. It is silent on subscripts such as \
`a(idx(i))`, on calls and names that are not among the compared files, and where threads wait for each other by spinning.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State, out: &mut Vec<Observation<'t>>) {
    let constructs: Vec<Construct> = state.constructs(facts).collect();
    for construct in &constructs {
        let mut found = Vec::new();
        match construct.directive.family() {
            Some(Family::OpenMp) => check_openmp(construct, &constructs, &mut found),
            Some(Family::OpenAcc) => {
                loops::check_openacc(construct, &mut found);
                gangs::check(construct, &mut found);
            }
            Some(Family::Ocl) => loops::check_ocl(construct, &mut found),
            _ => {}
        }
        // A variable that `default(none)` leaves without a clause is not shared: the code does not compile.
        if !found.is_empty() && construct.facts.settings.enables(&unscoped_variable::RULE) {
            let unscoped = unscoped_variable::names(construct);
            found.retain(|it| it.variable.as_ref().is_none_or(|name| !unscoped.contains(name)));
        }
        // An inner construct would only say again what the one around it did.
        found.retain(|new| {
            !out.iter().any(|old| {
                (old.anchor.contains(new.anchor.id()) || old.place.id() == new.place.id())
                    && old.variable == new.variable
                    && old.aspect == construct.aspect()
            })
        });
        let judged = found.into_iter().map(|seen| severity::demote_if_unmodelled(seen, construct));
        out.extend(judged.map(|seen| seen.about(construct.aspect())));
    }
    loops::check_do_concurrent(facts, out);
    orphans::check(facts, out);
}

fn check_team<'t>(region: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let Some(team) = Team::new(region) else { return };
    for (race, group) in team.races() {
        out.push(match common_directive(region, &team, &race, &group) {
            Some(scope) => report::within_directive(region, scope, &race, &group),
            None => report::missing_barrier(region, &race, &group),
        });
    }
}

fn check_openmp<'a, 't>(
    construct: &Construct<'_, 'a, 't>,
    all: &[Construct<'_, 'a, 't>],
    out: &mut Vec<Observation<'t>>,
) {
    let directive = construct.directive;
    check_team(construct, out);
    let is_orphaned = directive.is(Constructs::DO | Constructs::DISTRIBUTE)
        && !directive.is(Constructs::FORKING)
        && !construct.is_enclosed_by(Constructs::FORKING);
    if directive.is(Constructs::TASKLOOP) || is_orphaned {
        loops::check_iterations(construct, out);
    } else if directive.is(Constructs::SIMD) && !directive.is(Constructs::DO) {
        loops::check_lanes(construct, out);
    } else if directive.constructs() == Constructs::TASK {
        check_task(construct, all, out);
    }
}

/// The directive whose iterations or threads both accesses of a race belong to, if there is one.
fn common_directive(
    region: &Construct,
    team: &Team,
    race: &Dependence,
    group: &[&Access],
) -> Option<FrameId> {
    match (team.executor(race.problem.first), team.executor(race.problem.second)) {
        (Executor::Iteration(own), Executor::Iteration(other)) if own == other => Some(own),
        (Executor::All, Executor::All) => {
            let is_unsynchronized = is_combiner(race.problem.write())
                || group.iter().any(|it| team.executor(it) == Executor::Primary);
            (!is_unsynchronized).then_some(region.frame)
        }
        _ => None,
    }
}

fn check_task<'a, 't>(
    task: &Construct<'_, 'a, 't>,
    all: &[Construct<'_, 'a, 't>],
    out: &mut Vec<Observation<'t>>,
) {
    let encloses = |outer: &&Construct| {
        outer.is(Family::OpenMp) && task.trace.lineage(task.frame).any(|id| id == outer.frame)
    };
    for race in tasks::races(task, all.iter().find(encloses).unwrap_or(task)) {
        let (name, line) = (task.trace.name_of(race.problem.write().variable), task.line());
        let message =
            format!("`{name}` is shared with the task at line {line}, and nothing waits for that task");
        let seen = messages::observation(&RULE, task.directive.node, &race, message, Connective::Concurrent);
        out.push(seen.helped("order them with `depend` clauses, or put a `taskwait` between them"));
    }
}
