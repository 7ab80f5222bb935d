//! Describes each loop of one version.

use fortdiff_poly::{Affine, Budget, Set};
use fortdiff_results::{Dependence, LoopSummary, Parallelism};
use fortdiff_semantics::dependence::carried::{LoopFacts, Remedy};
use fortdiff_semantics::dependence::search::Pairing;
use fortdiff_semantics::effects::{FrameId, Trace, primed};

use super::wording;
use crate::framework::Facts;

const VECTOR_BUDGET: u64 = 20_000;

pub fn loops(facts: &Facts) -> Vec<LoopSummary> {
    let trace = facts.trace();
    (0..trace.frames.len())
        .filter(|&id| trace.frames[id].is_loop())
        .filter_map(|id| summary(facts, id))
        .collect()
}

fn summary(facts: &Facts, frame: FrameId) -> Option<LoopSummary> {
    let trace = facts.trace();
    let (own, node) = (LoopFacts::new(trace, frame, true), trace.frames[frame].statement?.node);
    let (mut parallelism, mut obstacle) = wording::parallelism(&own);
    if let (Parallelism::Parallel, Some((written, other))) = (parallelism, own.overlap()) {
        let (written, other) = (trace.name_of(written), trace.name_of(other));
        (parallelism, obstacle) =
            (Parallelism::Unknown, Some(format!("`{written}` and `{other}` may be the same storage")));
    }
    let (mut private, mut reductions, mut dependences) = (Vec::new(), Vec::new(), Vec::new());
    for carried in &own.variables {
        match carried.remedy {
            Remedy::Private => private.push(trace.name_of(carried.variable).into()),
            Remedy::Reduction(operator) => {
                reductions.push((operator, trace.name_of(carried.variable).into()))
            }
            Remedy::None => {
                let found = carried.found.iter().map(|it| {
                    dependence(trace, &it.pairing, it.proof.pairs.as_ref(), it.proof.condition.is_none())
                });
                let doubts = carried
                    .doubts
                    .iter()
                    .map(|(pairing, pairs)| dependence(trace, pairing, pairs.as_ref(), false));
                for dependence in found.chain(doubts) {
                    if !dependences.contains(&dependence) {
                        dependences.push(dependence);
                    }
                }
            }
        }
    }
    Some(LoopSummary {
        unit: facts.unit.as_str().into(),
        node: node.id(),
        line: facts.line(node),
        depth: trace.loops(frame).len(),
        index: trace.frames[frame].counter().map(|counter| trace.name_of(counter.variable())).into(),
        parallelism,
        obstacle: obstacle.into(),
        private,
        reductions,
        dependences,
        expansion: None.into(),
    })
}

fn dependence(trace: &Trace, pairing: &Pairing, pairs: Option<&Set>, is_certain: bool) -> Dependence {
    let Pairing { first, second, terms } = pairing;
    let entry = |id: FrameId| {
        let (frame, budget) = (&trace.frames[id], Budget::new(VECTOR_BUDGET));
        let (iterator, step) = (frame.iterator?, frame.bounds.as_ref().map_or(1, |nest| nest.step));
        if frame.depth <= terms.shared_depth {
            return Some("0".to_owned());
        }
        let distance =
            Affine::var(primed(iterator)).minus(&Affine::var(iterator)).ok()?.times(step.signum()).ok()?;
        let range = pairs.and_then(|pairs| pairs.range_of(&distance, &budget).ok()?);
        Some(
            match range.unwrap_or((terms.apart.contains(&iterator).then_some(1), None)) {
                (Some(least), Some(most)) if least == most && least % step == 0 => {
                    return Some((least / step.abs()).to_string());
                }
                (Some(1..), _) => "<",
                (Some(0), _) => "<=",
                (_, Some(..0)) => ">",
                (_, Some(0)) => ">=",
                _ => "*",
            }
            .to_owned(),
        )
    };
    let common = trace
        .loops(first.frame)
        .into_iter()
        .filter(|&id| trace.lineage(second.frame).any(|other| other == id));
    Dependence {
        kind: wording::kind(pairing),
        variable: trace.name_of(pairing.write().variable).into(),
        source_line: trace.line(first),
        sink_line: trace.line(second),
        vector: common.map(|id| entry(id).unwrap_or_else(|| "*".to_owned())).collect(),
        is_certain,
    }
}
