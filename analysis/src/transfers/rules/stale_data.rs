use fortdiff_results::{Rule, Severity};
use fortdiff_tree::{Family, Kind};

use super::place;
use crate::framework::{Facts, Observation};
use crate::transfers::coherence::{Caveat, StaleRead, stale_reads};
use crate::transfers::plan::{Plan, Side};
use crate::transfers::{State, allowance, plans, remove_repeats};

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

Copy the elements between the write and the read, here with `!$acc update self(b)`. Both accesses must be in one procedure or its callees: \
nothing is assumed of where an array is current when a procedure starts, or after a call that may copy it.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State<'t>, out: &mut Vec<Observation<'t>>) {
    for plan in state.plans(facts) {
        let mut found = stale_reads(plan);
        if !found.is_empty() && !has_unified_memory(facts, plan) {
            found.retain(|stale| !is_reported_in_callee(facts, stale));
            out.extend(found.iter().map(|stale| observation(facts, plan, stale)));
        }
    }
    remove_repeats(out);
}

fn has_unified_memory(facts: &Facts, plan: &Plan) -> bool {
    plan.family == Family::OpenMp
        && facts
            .document()
            .tree
            .root()
            .subtree()
            .any(|it| matches!(it.kind(), Kind::OmpUnifiedSharedMemory | Kind::OmpSelfMaps))
}

/// Whether the read is stale whoever calls, so that a callee's own analysis reports it.
fn is_reported_in_callee<'t>(facts: &Facts<'_, 't>, stale: &StaleRead<'t>) -> bool {
    let (read, write) = (stale.read.site, stale.write.site);
    if !read.shares_call(write) {
        return false;
    }
    let reports_it = |callee| {
        let procedure = facts.program.procedure(callee);
        let plans = plans(facts.program, &procedure, &facts.settings.dma, allowance(facts));
        plans.iter().flat_map(stale_reads).any(|it| it.read.site.own_node().id() == read.own_node().id())
    };
    [read.within, write.within].into_iter().flatten().flat_map(|it| [it.outermost, it.unit]).any(reports_it)
}

fn observation<'t>(facts: &Facts<'_, 't>, plan: &Plan<'t>, stale: &StaleRead<'t>) -> Observation<'t> {
    let StaleRead { read, write, caveat, example } = stale;
    let name = plan.objects[read.place.object].name();
    let is_dma = read.is_through_buffer || write.is_through_buffer;
    let who = |side: Side| if is_dma && side == Side::Device { "local buffer's user" } else { side.name() };
    let cause = match caveat {
        None => "no transfer between the two brings the new value".to_owned(),
        Some(Caveat::Condition) => "no transfer lies between the two, if both run".to_owned(),
        Some(Caveat::Elements) => {
            "no transfer lies between the two, if they reach the same element".to_owned()
        }
        Some(Caveat::Skipped(site)) => format!("what would renew it {} may be skipped", place(facts, *site)),
        Some(Caveat::Unfinished(site)) => {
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
    let fix = match caveat {
        Some(Caveat::Unfinished(_)) => "wait for that work".to_owned(),
        _ if is_dma && read.side == Side::Host => "store the buffer".to_owned(),
        _ if is_dma => "load the buffer".to_owned(),
        _ => copy_advice(plan.family, read.side, &name),
    };
    let help = match (facts.line(write.site.node), facts.line(read.site.node)) {
        (first, last) if first < last => format!("{fix} between lines {first} and {last}"),
        _ => format!("{fix} after the write and before the read"),
    };
    // That a buffer stands for the array that it was filled from is an assumption.
    let severity = if caveat.is_none() && !is_dma { Severity::Error } else { Severity::Warning };
    let witness = example.as_ref().map(|example| format!("the {} gets an old {example}", who(read.side)));
    Observation { witness, ..Observation::new(&RULE, severity, read.site.node.statement(), message) }
        .at(read.site.node)
        .on(name)
        .about(read.side.name())
        .helped(help)
}

fn copy_advice(family: Family, reader: Side, name: &str) -> String {
    let (update, clause) = match (family, reader) {
        (Family::OpenAcc, Side::Host) => ("update self", "a data clause"),
        (Family::OpenAcc, Side::Device) => ("update device", "a data clause"),
        (_, Side::Host) => ("target update from", "a `map` clause"),
        (_, Side::Device) => ("target update to", "a `map` clause"),
    };
    format!("copy it with `{update}({name})` or {clause}")
}
