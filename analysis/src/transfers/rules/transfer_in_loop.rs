use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::Storage;
use fortdiff_tree::Family;

use super::{place, place_in_callee};
use crate::framework::{Facts, Observation};
use crate::transfers::motion::Placement;
use crate::transfers::motion::regions::{Region, regions};
use crate::transfers::plan::{LeftLoop, LoopHead, Placed, Plan, Position, Transfer};
use crate::transfers::{State, costs, remove_repeats};

pub static RULE: Rule = Rule {
    name: "transfer-in-loop",
    summary: "Each iteration of a loop copies data between host and device, where one copy outside the loop would do.",
    explanation: "\
A copy often costs more than the kernel beside it. One to the device can go before the loop if neither side \
changes the data in the loop. One from the device can go after the loop if the host does not read the data in it. \
A copy and its inverse, at the two ends of the body, can leave together. The loop may be a caller's.

```fortran
do t = 1, steps
  !$acc update device(a)
  !$acc kernels
  b = b + a
  !$acc end kernels
end do
```

Move the transfer, or put a data region around the loop if a data clause makes the copy. \
`fortdiff analyze --delay-transfers` prints the patch. A clause copies nothing if a caller already keeps the \
array on the device, so where that is possible the finding is a note.",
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
    let kept = placement.moved().into_iter().map(|placed| (placed, None));
    let removed = placement.removals.iter().map(|it| (&it.placed, it.cause.as_deref()));
    out.extend(kept.chain(removed).filter_map(|(placed, cause)| of_statement(facts, plan, placed, cause)));
    out.extend(regions(plan).iter().map(|region| of_clauses(facts, plan, region)));
}

/// Such as "in each iteration of the t loop: `steps` transfers of `8*n` bytes".
fn cost(plan: &Plan, transfer: &Transfer, head: &LoopHead) -> String {
    format!("in each iteration of {}: {}", head.name, costs::phrase(plan, transfer, head.frame.depth - 1))
}

fn of_statement<'t>(
    facts: &Facts<'_, 't>,
    plan: &Plan<'t>,
    placed: &Placed<'t>,
    cause: Option<&Transfer>,
) -> Option<Observation<'t>> {
    // A callee's own analysis reports on its loops.
    let LeftLoop { head, position } = placed.left.last().filter(|it| !it.head.site.is_inlined())?;
    let transfer = &*placed.transfer;
    let name = plan.name(transfer);
    let needed = if cause.is_some() { "none" } else { "1" };
    let message = format!(
        "`{name}` moves {} the device {}, {needed} needed",
        transfer.direction.preposition(),
        cost(plan, transfer, head)
    );
    let first_line = facts.line(head.site.node);
    let target = match position {
        Position::Before if placed.is_past_exit => {
            format!("before line {first_line}, for the runs in which the loop reaches it")
        }
        Position::Before => format!("before line {first_line}"),
        Position::After => {
            format!("after line {}", facts.document().lines().last_line_of(head.site.node.span()) + 1)
        }
    };
    let subject = match transfer.site.within {
        Some(callee) => format!("the transfer {}", place_in_callee(callee)),
        None => "the transfer".to_owned(),
    };
    let mut help = match cause {
        Some(cause) => {
            format!("remove {subject}, since the one {} leaves both sides alike", place(facts, cause.site))
        }
        None => format!("move {subject} to {target}"),
    };
    let mut objects = transfer.objects().into_iter().map(|id| &plan.objects[id]);
    if let Some(local) = objects.find(|it| !it.is_named_by_root() && it.variable().storage == Storage::Local)
    {
        help += &format!("; the local variable `{}` would have to become global", local.name());
    }
    let observation = Observation::new(&RULE, Severity::Warning, transfer.site.node, message);
    Some(observation.on(name).about(transfer.direction.name()).helped(help))
}

fn of_clauses<'t>(facts: &Facts<'_, 't>, plan: &Plan<'t>, region: &Region<'t>) -> Observation<'t> {
    let first = &*region.transfers[0];
    let is_both = region.transfers.iter().any(|it| it.direction != first.direction);
    let way = if is_both { "to and from" } else { first.direction.preposition() };
    let each = if is_both { " each way" } else { "" };
    let name = plan.name(first);
    let mut message =
        format!("`{name}` moves {way} the device {}{each}, 1 needed", cost(plan, first, &region.head));
    if !first.is_certain {
        message += ", unless it is on the device already";
    }
    let construct = if plan.family == Family::OpenAcc { "data" } else { "target data" };
    let help = format!(
        "put a `{construct}` region for `{name}` around the loop at line {}",
        facts.line(region.head.site.node)
    );
    let severity = if first.is_certain { Severity::Warning } else { Severity::Note };
    Observation::new(&RULE, severity, first.site.node, message).on(name).about("clause").helped(help)
}
