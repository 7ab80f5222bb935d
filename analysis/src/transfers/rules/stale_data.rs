use fortdiff_results::{Rule, Severity};
use fortdiff_tree::{Family, Kind};

use super::place;
use crate::framework::{Facts, Observation};
use crate::transfers::coherence::{Caveat, Reader, StaleRead, stale_reads};
use crate::transfers::plan::{Plan, Side};
use crate::transfers::{State, allowance, plans, remove_repeats};

pub static RULE: Rule = Rule {
    name: "stale-data",
    summary: "One of host and device reads data that the other wrote last, with no transfer between the two.",
    explanation: "\
The read gets an old value, and nothing fails. The transfer may be missing, go the wrong way, cover too few elements \
or not be waited for. An update may also overwrite newer data, overtake an asynchronous kernel, or lack the `if` clause of its kernels. A data clause copies nothing while the array is already on the device.

```fortran
!$acc data copy(b)
!$acc kernels
b = 0
!$acc end kernels
print *, b(1)
!$acc end data
```

Copy the elements between the write and the read, here with `!$acc update self(b)`. Both accesses must be in one procedure or its callees: \
nothing is assumed of where an array is current when a procedure starts, or after a call that may copy it. It is a note if it rests on a test in a callee.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State<'t>, out: &mut Vec<Observation<'t>>) {
    for plan in state.plans(facts) {
        let mut found = stale_reads(plan);
        if !found.is_empty() && !has_unified_memory(facts, plan) {
            found.retain(|stale| !is_reported_in_callee(facts, stale));
            out.extend(found.iter().map(|stale| observation(facts, plan, stale)));
        }
    }
    if !state.plans(facts).iter().all(|plan| plan.transfers.is_empty() || has_unified_memory(facts, plan)) {
        super::unguarded_updates::check(facts, out);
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
    let StaleRead { read, write, caveat, example, reader } = stale;
    let name = plan.objects[read.place.object].name();
    if *reader != Reader::Statement {
        return of_update(facts, plan, stale, name);
    }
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
    let severity = if caveat.is_none() && !is_dma { Severity::Error } else { doubtful_severity(stale) };
    let witness = example.as_ref().map(|example| format!("the {} gets an old {example}", who(read.side)));
    Observation { witness, ..Observation::new(&RULE, severity, read.site.node.statement(), message) }
        .at(read.site.node)
        .on(name)
        .about(read.side.name())
        .helped(help)
}

/// What a callee tests is mostly set by code that the plan does not show, such as a flag for offloading.
fn doubtful_severity(stale: &StaleRead) -> Severity {
    let rests_on_callee = match stale.caveat {
        Some(Caveat::Condition) => stale.write.site.is_inlined() || stale.read.site.is_inlined(),
        Some(Caveat::Skipped(site)) => site.is_inlined(),
        _ => false,
    };
    if rests_on_callee { Severity::Note } else { Severity::Warning }
}

fn of_update<'t>(
    facts: &Facts<'_, 't>,
    plan: &Plan<'t>,
    stale: &StaleRead<'t>,
    name: String,
) -> Observation<'t> {
    let StaleRead { read, write, reader, .. } = stale;
    let (update, written, writer) = (place(facts, read.site), place(facts, write.site), write.side.name());
    let copy = copy_advice(plan.family, read.side, &name);
    let (site, message, help) = match reader {
        Reader::OvertakingUpdate => (
            read.site,
            format!(
                "the update {update} may copy `{name}` before the asynchronous kernel has written it {written}"
            ),
            "put the update on the kernel's queue, or wait before it".to_owned(),
        ),
        Reader::LaterKernel => (
            write.site,
            format!(
                "the host writes `{name}` {written}, after the update {update}, so the device keeps the old value unless a caller copies it"
            ),
            format!("{copy} after the write"),
        ),
        _ => (
            read.site,
            format!(
                "the update {update} overwrites what the {writer} wrote to `{name}` {written}, which is wrong unless that value is to be dropped"
            ),
            format!("{copy} after the write, or remove the update"),
        ),
    };
    let seen =
        Observation::new(&RULE, doubtful_severity(stale), site.node.statement(), message).at(site.node);
    seen.on(name).about(read.side.name()).helped(help)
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
