//! Lists what a procedure moves, and how a change alters that.

use fortdiff_diff::{Change, ChangeKind};
use fortdiff_results::{TransferSummary, Verdict};
use indexmap::IndexMap;

use super::plan::{FrameKind, Plan, Transfer, TransferKind};
use super::{Direction, State, costs};
use crate::framework::{Facts, Pair};

/// What its own text asks for, and whatever else is sure to move.
fn listed<'a, 't>(plans: &'a [Plan<'t>]) -> impl Iterator<Item = (&'a Plan<'t>, &'a Transfer<'t>)> {
    plans.iter().enumerate().flat_map(|(number, plan)| {
        let is_listed = move |it: &&Transfer| {
            let is_written = it.site.within.is_none() && it.form != TransferKind::Implicit;
            let is_named_here = it.site.within.is_none() || plan.objects[it.host.object].call == 0;
            (is_written || it.is_certain) && is_named_here && (number == 0 || it.form != TransferKind::Dma)
        };
        plan.transfers.iter().map(|it| &**it).filter(is_listed).map(move |it| (plan, it))
    })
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
    listed(state.plans(facts)).map(summary).collect()
}

/// The transfers of one array in one direction.
struct Flow {
    name: String,
    /// Each cost, with the number of places that have it.
    costs: IndexMap<String, usize>,
}

impl Flow {
    fn text(flow: Option<&Self>) -> String {
        let part = |(cost, &places): (&String, &usize)| {
            if places == 1 { cost.clone() } else { format!("{cost} at each of {places} places") }
        };
        flow.map_or("none".to_owned(), |it| it.costs.iter().map(part).collect::<Vec<_>>().join(" and "))
    }
}

fn flows<'t>(facts: &Facts<'_, 't>, state: &State<'t>) -> IndexMap<(Direction, String), Flow> {
    let mut flows = IndexMap::new();
    for (plan, transfer) in listed(state.plans(facts)) {
        let is_conditional = transfer.frame.lineage().any(|it| matches!(it.kind, FrameKind::Condition));
        let is_definite = !is_conditional && (transfer.is_certain || transfer.is_statement());
        let cost = format!("{}{}", if is_definite { "" } else { "up to " }, costs::phrase(plan, transfer, 0));
        let name = plan.name(transfer);
        let key = if facts.procedure.is_c() { name.clone() } else { name.to_lowercase() };
        let flow = flows.entry((transfer.direction, key)).or_insert(Flow { name, costs: IndexMap::new() });
        *flow.costs.entry(cost).or_default() += 1;
    }
    flows
}

/// Names a change for each set of arrays whose traffic changed in the same way.
pub fn compare<'t>(pair: &Pair<'_, 't>, [old_state, new_state]: [&State<'t>; 2], out: &mut Vec<Change>) {
    let (old_node, new_node) = (pair.old.procedure.node, pair.new.procedure.node);
    if pair.verdict() <= Verdict::Equivalent || old_node.hash() == new_node.hash() {
        return;
    }
    let (old, new) = (flows(pair.old, old_state), flows(pair.new, new_state));
    let mut groups: IndexMap<(Direction, String), Vec<String>> = IndexMap::new();
    for (key, flow) in new.iter().chain(old.iter().filter(|(key, _)| !new.contains_key(*key))) {
        let (before, after) = (old.get(key), new.get(key));
        let plain = |flow: Option<&Flow>| {
            let costs = flow.into_iter().flat_map(|it| &it.costs);
            costs.map(|(cost, places)| (cost.to_lowercase(), *places)).collect::<IndexMap<_, _>>()
        };
        if plain(before) != plain(after) {
            let text = format!("now {}, was {}", Flow::text(after), Flow::text(before));
            groups.entry((key.0, text)).or_default().push(format!("`{}`", flow.name));
        }
    }
    out.extend(groups.into_iter().map(|((direction, text), names)| Change {
        kind: ChangeKind::Transfer,
        old: Some(old_node.id()),
        new: Some(new_node.id()),
        summary: format!("{} {} the device: {text}", names.join(", "), direction.preposition()),
        signature: None,
    }));
}
