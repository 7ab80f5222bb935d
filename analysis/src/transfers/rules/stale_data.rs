use fortdiff_results::{Rule, Severity};
use fortdiff_tree::{Family, Kind};

use super::place;
use crate::framework::{Facts, Observation};
use crate::transfers::coherence::{Doubt, StaleRead, stale_reads};
use crate::transfers::plan::{Plan, Side};
use crate::transfers::{State, plans, remove_repeats};

pub static RULE: Rule = Rule {
    name: "stale-data",
    summary: "One of host and device reads data that the other wrote last, with no transfer between the two.",
    explanation: "\
The read gets an old value, and nothing fails. The transfer may be missing, go the wrong way, cover too few elements \
or not be waited for. A data clause copies nothing while the array is already on the device.

```fortran
!$acc data copy(b)
!$acc kernels
b = 0
!$acc end kernels
print *, b(1)
!$acc end data
```

Copy the elements between the write and the read, here with `!$acc update self(b)`. Both accesses must be in sight: \
nothing is assumed of where an array is current when a procedure starts, or after a call that may copy it.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State<'t>, out: &mut Vec<Observation<'t>>) {
    for plan in state.plans(facts) {
        check_plan(facts, plan, out);
    }
    remove_repeats(out);
}

fn check_plan<'t>(facts: &Facts<'_, 't>, plan: &Plan<'t>, out: &mut Vec<Observation<'t>>) {
    let shares_memory = || {
        plan.family == Family::OpenMp
            && facts.document().tree.root().subtree().any(|it| it.kind() == Kind::OmpUnifiedSharedMemory)
    };
    let found = stale_reads(plan);
    if !found.is_empty() && !shares_memory() {
        out.extend(
            found.iter().filter(|it| !is_callees_own(facts, it)).map(|stale| observation(facts, plan, stale)),
        );
    }
}

/// Whether a callee shows it whoever calls, so that its own analysis reports it.
fn is_callees_own<'t>(facts: &Facts<'_, 't>, stale: &StaleRead<'t>) -> bool {
    let (read, write) = (stale.read.site, stale.write.site);
    let is_same = |own: &StaleRead| own.read.site.own_node().id() == read.own_node().id();
    read.shares_call(write)
        && [read, write].into_iter().filter_map(|it| it.within).flat_map(|it| [it.outermost, it.unit]).any(
            |callee| {
                let own = plans(
                    facts.program,
                    &facts.program.procedure(callee),
                    &facts.settings.dma,
                    facts.is_compared(),
                );
                own.iter().flat_map(stale_reads).any(|it| is_same(&it))
            },
        )
}

fn observation<'t>(facts: &Facts<'_, 't>, plan: &Plan<'t>, stale: &StaleRead<'t>) -> Observation<'t> {
    let StaleRead { read, write, doubt, example } = stale;
    let (name, is_dma) =
        (plan.objects[read.place.object].name(), read.is_through_buffer || write.is_through_buffer);
    let who = |side: Side| if is_dma && side == Side::Device { "local buffer's user" } else { side.name() };
    let cause = match doubt {
        None => "no transfer between the two brings the new value".to_owned(),
        Some(Doubt::Condition) => "no transfer lies between the two, if both run".to_owned(),
        Some(Doubt::Elements) => {
            "no transfer lies between the two, if they reach the same element".to_owned()
        }
        Some(Doubt::Skipped(site)) => format!("what would renew it {} may be skipped", place(facts, *site)),
        Some(Doubt::Unfinished(site)) => {
            format!("nothing waits for the asynchronous work {}", place(facts, *site))
        }
    };
    let message = format!(
        "the {} reads `{name}` {}, which the {} wrote {}, and {cause}",
        who(read.side),
        place(facts, read.site),
        who(write.side),
        place(facts, write.site),
    );
    let fix = match (doubt, plan.family, read.side) {
        (Some(Doubt::Unfinished(_)), ..) => "wait for that work".to_owned(),
        (.., Side::Host) if is_dma => "store the buffer".to_owned(),
        _ if is_dma => "load the buffer".to_owned(),
        (_, Family::OpenAcc, Side::Host) => format!("copy it with `update self({name})` or a data clause"),
        (_, Family::OpenAcc, Side::Device) => {
            format!("copy it with `update device({name})` or a data clause")
        }
        (.., Side::Host) => format!("copy it with `target update from({name})` or a `map` clause"),
        (.., Side::Device) => format!("copy it with `target update to({name})` or a `map` clause"),
    };
    let help = match (facts.line(write.site.node), facts.line(read.site.node)) {
        (first, last) if first < last => format!("{fix} between lines {first} and {last}"),
        _ => format!("{fix} after the write and before the read"),
    };
    // That a buffer stands for the array that it was filled from is an assumption.
    let severity = if doubt.is_none() && !is_dma { Severity::Error } else { Severity::Warning };
    let witness = example.as_ref().map(|example| format!("the {} gets an old {example}", who(read.side)));
    Observation { witness, ..Observation::new(&RULE, severity, read.site.node.statement(), message) }
        .at(read.site.node)
        .on(name)
        .about(read.side.name())
        .helped(help)
}
