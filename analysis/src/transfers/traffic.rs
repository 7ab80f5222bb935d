//! Lists what a procedure moves, and how a change alters that.

use fortdiff_diff::{Change, ChangeKind};
use fortdiff_results::{TransferSummary, Verdict};
use indexmap::IndexMap;

use super::plan::{FrameKind, Plan, Transfer, TransferKind};
use super::{Direction, State, costs};
use crate::framework::{Facts, Pair};

/// The transfers that the procedure's own text asks for, and any others that are sure to copy.
fn listed<'a, 't>(plans: &'a [Plan<'t>]) -> Vec<(&'a Plan<'t>, &'a Transfer<'t>)> {
    let mut listed = Vec::new();
    for (number, plan) in plans.iter().enumerate() {
        for transfer in &plan.transfers {
            let has_name =
                !transfer.site.is_inlined() || plan.objects[transfer.host.object].is_named_by_root();
            // The plan of each family has every DMA call.
            let is_repeated = number > 0 && transfer.kind == TransferKind::Dma;
            if (transfer.is_explicit() || transfer.is_certain) && has_name && !is_repeated {
                listed.push((plan, &**transfer));
            }
        }
    }
    listed
}

pub fn summaries<'t>(facts: &Facts<'_, 't>, state: &State<'t>) -> Vec<TransferSummary> {
    let summary = |(plan, transfer): (&Plan, &Transfer)| TransferSummary {
        unit: facts.unit.as_str().into(),
        node: transfer.site.node.statement().id(),
        line: facts.line(transfer.site.node),
        direction: transfer.direction.name(),
        variable: plan.name(transfer).into(),
        count: costs::iterations(plan, &transfer.frame, 0).into(),
        bytes: costs::bytes(plan, transfer).into(),
    };
    listed(state.plans(facts)).into_iter().map(summary).collect()
}

/// More kinds of transfer than this are only counted.
const MAX_COSTS: usize = 1;

/// The transfers of one array in one direction.
#[derive(Default)]
struct Traffic {
    name: String,
    /// Each cost, with the number of places that have it.
    costs: IndexMap<String, usize>,
}

impl Traffic {
    fn text(&self) -> String {
        if self.costs.is_empty() {
            return "none".to_owned();
        }
        if self.costs.len() > MAX_COSTS {
            return format!("transfers at {} places", self.costs.values().sum::<usize>());
        }
        let part = |(cost, &places): (&String, &usize)| {
            if places == 1 { cost.clone() } else { format!("{cost} at each of {places} places") }
        };
        self.costs.iter().map(part).collect::<Vec<_>>().join(" and ")
    }

    /// The costs, whatever the letter case of the names in them.
    fn folded(&self) -> IndexMap<String, usize> {
        self.costs.iter().map(|(cost, &places)| (cost.to_lowercase(), places)).collect()
    }
}

/// By direction and array.
fn traffic<'t>(facts: &Facts<'_, 't>, state: &State<'t>) -> IndexMap<(Direction, String), Traffic> {
    let mut all = IndexMap::new();
    for (plan, transfer) in listed(state.plans(facts)) {
        let is_conditional = transfer.frame.lineage().any(|it| matches!(it.kind, FrameKind::Condition));
        let is_sure = !is_conditional && (transfer.is_certain || transfer.is_statement());
        let cost = format!("{}{}", if is_sure { "" } else { "up to " }, costs::phrase(plan, transfer, 0));
        let name = plan.name(transfer);
        let key = if facts.procedure.is_c() { name.clone() } else { name.to_lowercase() };
        let traffic = all.entry((transfer.direction, key)).or_insert(Traffic { name, ..Traffic::default() });
        *traffic.costs.entry(cost).or_default() += 1;
    }
    all
}

/// Names a change for each set of arrays whose traffic changed in the same way.
pub fn compare<'t>(pair: &Pair<'_, 't>, [old_state, new_state]: [&State<'t>; 2], out: &mut Vec<Change>) {
    let (old_node, new_node) = (pair.old.procedure.node, pair.new.procedure.node);
    if pair.verdict() <= Verdict::Equivalent || old_node.hash() == new_node.hash() {
        return;
    }
    let (old, new, none) = (traffic(pair.old, old_state), traffic(pair.new, new_state), Traffic::default());
    let mut names_by_change: IndexMap<String, Vec<String>> = IndexMap::new();
    for (key @ (direction, _), array) in
        new.iter().chain(old.iter().filter(|(key, _)| !new.contains_key(*key)))
    {
        let (before, after) = (old.get(key).unwrap_or(&none), new.get(key).unwrap_or(&none));
        if before.folded() != after.folded() {
            let (now, was) = (after.text(), before.text());
            let difference = if now == was {
                format!("other sizes or counts in the {now}")
            } else {
                format!("now {now}, was {was}")
            };
            let change = format!("{} the device: {difference}", direction.preposition());
            names_by_change.entry(change).or_default().push(format!("`{}`", array.name));
        }
    }
    out.extend(names_by_change.into_iter().map(|(change, names)| Change {
        kind: ChangeKind::Transfer,
        old: Some(old_node.id()),
        new: Some(new_node.id()),
        summary: format!("{} {change}", fortdiff_diff::listed(&names)),
        breaks_calls: false,
    }));
}
