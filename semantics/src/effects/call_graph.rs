//! Computes summaries bottom-up over the strongly connected components of the call graph.
//!
//! A summary depends only on what its procedure can call, and never on which procedure was asked for
//! first. Procedures that call each other start without each other's summaries. Each round then gives
//! all of them those of the round before, and so carries an effect one call further.

use std::sync::Arc;

use fortdiff_tree::Node;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::Summary;
use crate::Program;
use crate::index::{Memo, UnitId};
use crate::ir::{Form, Procedure, Unit};

/// In tree nodes. A larger callee is known by its intents only.
const MAX_CALLEE_SIZE: u32 = 20_000;
const MAX_ROUNDS: usize = 4;

/// A procedure's summary in the index.
pub(crate) struct Summarized {
    /// `None` for a procedure with text that is not known.
    summary: Option<Arc<Summary>>,
    /// The member of its component that is stored last. Until then the others do not count as stored.
    last_member: UnitId,
}

/// Whether callers see into a procedure, and not only its intents.
pub fn has_summary(procedure: Node) -> bool {
    procedure.size() <= MAX_CALLEE_SIZE
}

fn callees<'t>(procedure: &Procedure<'t>) -> Vec<Unit<'t>> {
    let mut callees = Vec::new();
    if !procedure.hides_text {
        procedure.walk_impure(&mut |part| {
            if let Form::Call(callee) = part.form {
                callees.extend(callee.definition.filter(|it| has_summary(it.node)));
            }
        });
    }
    callees
}

impl<'t> Program<'t> {
    pub fn summary(&self, unit: Unit<'t>) -> Option<Arc<Summary>> {
        if let Some(provisional) = self.provisional_summaries.borrow().get(&unit.id()) {
            return provisional.clone();
        }
        if !has_summary(unit.node) {
            return None;
        }
        if !self.is_summarized(unit) {
            self.summarize_from(unit);
        }
        self.known(self.summary_memo(unit))?.summary.clone()
    }

    fn summary_memo(&self, unit: Unit<'t>) -> &'t Memo<Summarized> {
        &self.index.answers(unit).summaries[usize::from(self.shortcuts.is_some())]
    }

    fn is_summarized(&self, unit: Unit<'t>) -> bool {
        let stored = |unit| Some(self.summary_memo(unit).get(self.version)?.0);
        stored(unit).is_some_and(|it| stored(self.index.unit(it.last_member)).is_some())
    }

    fn summarize_from(&self, root: Unit<'t>) {
        let mut graph = DiGraph::<Unit, ()>::new();
        let mut vertices = FxHashMap::from_iter([(root.id(), graph.add_node(root))]);
        let mut next = 0;
        while next < graph.node_count() {
            let caller = NodeIndex::new(next);
            next += 1;

            for callee in callees(&self.procedure(graph[caller])) {
                if vertices.contains_key(&callee.id()) || !self.is_summarized(callee) {
                    let vertex = *vertices.entry(callee.id()).or_insert_with(|| graph.add_node(callee));
                    graph.add_edge(caller, vertex, ());
                }
            }
        }
        // Callees come first.
        for component in kosaraju_scc(&graph) {
            let members: Vec<Unit> = component.into_iter().map(|vertex| graph[vertex]).collect();
            if !members.iter().all(|&member| self.is_summarized(member)) {
                self.summarize_component(members);
            }
        }
    }

    fn summarize_component(&self, mut members: Vec<Unit<'t>>) {
        members.sort_by_key(|member| member.id());
        let summarize = |&member: &Unit<'t>| {
            let procedure = self.procedure(member);
            (!procedure.hides_text).then(|| Arc::new(Summary::new(self, &procedure)))
        };
        let (summaries, holds_in) = self.tracked(|| {
            let mut summaries = vec![None; members.len()];
            for _ in 0..members.len().min(MAX_ROUNDS) {
                self.provisional_summaries.replace(members.iter().map(|it| it.id()).zip(summaries).collect());
                summaries = members.iter().map(summarize).collect();
            }
            self.provisional_summaries.take();
            summaries
        });
        let Some(last_member) = members.last().map(|it| it.id()) else { return };
        for (member, summary) in members.into_iter().zip(summaries) {
            self.summary_memo(member).insert(holds_in, Summarized { summary, last_member });
        }
    }
}
