use fortdiff_results::{Rule, Severity};

use super::place;
use crate::framework::{Facts, Observation};
use crate::transfers::motion::{Placement, Removal};
use crate::transfers::plan::Plan;
use crate::transfers::{State, costs, remove_repeats};

pub static RULE: Rule = Rule {
    name: "transfer-redundant",
    summary: "A transfer copies data that host and device already agree on.",
    explanation: "\
On every path to it, an earlier transfer in either direction has copied the same elements, and nothing has written \
them since. It costs time, and may be a copy in the wrong direction or of the wrong array.

```fortran
!$acc update self(b)
!$acc update device(b)
```

Remove the second transfer. If it stands in a callee, whose other callers may need it, the finding is a note.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State<'t>, out: &mut Vec<Observation<'t>>) {
    for (plan, placement) in state.placements(facts) {
        check_plan(facts, plan, placement, out);
    }
    remove_repeats(out);
}

fn check_plan<'t>(
    facts: &Facts<'_, 't>,
    plan: &Plan<'t>,
    placement: &Placement<'t>,
    out: &mut Vec<Observation<'t>>,
) {
    for Removal { placed, cause } in &placement.removals {
        let transfer = &*placed.transfer;
        let Some(cause) = cause else { continue };
        // The callee's own analysis reports the first case, and `transfer-in-loop` the second.
        if cause.site.shares_call(transfer.site) || placed.left.iter().any(|it| !it.head.site.is_inlined()) {
            continue;
        }
        let (name, cost) = (plan.name(transfer), costs::phrase(plan, transfer, 0));
        let message = format!(
            "`{name}` moves {} the device {}, but has not changed since it moved {} the device {}: {cost}, none needed",
            transfer.direction.preposition(),
            place(facts, transfer.site),
            cause.direction.preposition(),
            place(facts, cause.site),
        );
        let (severity, help) = match transfer.site.within {
            Some(_) => (Severity::Note, "leave the transfer to the callers that need it".to_owned()),
            None => (
                Severity::Warning,
                format!("remove the transfer of `{name}` {}", place(facts, transfer.site)),
            ),
        };
        let observation = Observation::new(&RULE, severity, transfer.site.node, message);
        out.push(observation.on(name).about(transfer.direction.name()).helped(help));
    }
}
