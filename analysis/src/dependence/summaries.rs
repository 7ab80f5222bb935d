//! Describes each loop of one version.

use fortdiff_poly::{Affine, Budget};
use fortdiff_results::{LoopSummary, Parallelism};
use fortdiff_semantics::dependence::{
    Carried, Dependence, Listing, LoopDependences, Obstacle, Privatization, Problem,
};
use fortdiff_semantics::effects::{FrameId, Trace, primed};

use super::messages;
use crate::framework::Facts;

const VECTOR_BUDGET: u64 = 20_000;

pub fn loops(facts: &Facts) -> Vec<LoopSummary> {
    let frames = &facts.trace().frames;
    (0..frames.len()).filter(|&id| frames[id].is_loop()).filter_map(|id| summary(facts, id)).collect()
}

pub fn is_parallel(trace: &Trace, frame: FrameId) -> bool {
    parallelism(&LoopDependences::new(trace, frame, Listing::All)).is_none()
}

fn summary(facts: &Facts, frame: FrameId) -> Option<LoopSummary> {
    let trace = facts.trace();
    let (own, node) = (LoopDependences::new(trace, frame, Listing::All), trace.frames[frame].statement?.node);
    let (mut private, mut reductions, mut dependences) = (Vec::new(), Vec::new(), Vec::new());
    for carried in &own.variables {
        match carried.privatization {
            Privatization::Private => private.push(trace.name_of(carried.variable).into()),
            Privatization::Reduction(operator) => {
                reductions.push((operator, trace.name_of(carried.variable).into()))
            }
            Privatization::None => list_dependences(carried, &mut dependences),
        }
    }
    let (parallelism, obstacle) = parallelism(&own).unzip();
    Some(LoopSummary {
        unit: facts.unit.as_str().into(),
        node: node.id(),
        line: facts.line(node),
        depth: trace.loops(frame).len(),
        index: trace.frames[frame].counter().map(|counter| trace.name_of(counter.variable())).into(),
        parallelism: parallelism.unwrap_or(Parallelism::Parallel),
        obstacle: obstacle.into(),
        private,
        reductions,
        dependences,
        expansion: None.into(),
    })
}

/// `None` for a parallel loop; otherwise what it is, and why.
fn parallelism(own: &LoopDependences) -> Option<(Parallelism, String)> {
    use Parallelism::{Sequential, Unknown};
    let trace = own.trace;
    let line = |node| trace.procedure.line(node);
    Some(match own.obstacle() {
        Some(Obstacle::UnknownTripCount) => {
            (Sequential, "its number of iterations is not known at its start".to_owned())
        }
        Some(Obstacle::Recurrence(dependence)) => (Sequential, messages::phrase(&dependence.problem)),
        Some(Obstacle::EarlyExit(exit)) => (Sequential, format!("line {} can leave it early", line(exit))),
        Some(Obstacle::UnknownEffects(node)) => {
            (Unknown, format!("line {} has side effects that are not known", line(node)))
        }
        Some(Obstacle::PossibleDependence(variable)) => {
            (Unknown, format!("iterations may touch the same element of `{}`", trace.name_of(variable)))
        }
        None => {
            let (written, other) = own.possible_alias()?;
            (
                Unknown,
                format!(
                    "`{}` and `{}` may be the same storage",
                    trace.name_of(written),
                    trace.name_of(other)
                ),
            )
        }
    })
}

fn list_dependences(carried: &Carried, out: &mut Vec<fortdiff_results::Dependence>) {
    let proved = carried.proved.iter().map(|it| (it, it.condition.is_none()));
    for (dependence, is_certain) in proved.chain(carried.assumed.iter().map(|it| (it, false))) {
        let (problem, trace) = (&dependence.problem, dependence.problem.trace);
        let entry = |id| vector_entry(dependence, id).unwrap_or_else(|| "*".to_owned());
        let listed = fortdiff_results::Dependence {
            kind: messages::kind(problem),
            variable: trace.name_of(problem.write().variable).into(),
            source_line: trace.line(problem.first),
            sink_line: trace.line(problem.second),
            vector: problem.common_loops().into_iter().map(entry).collect(),
            is_certain,
        };
        if !out.contains(&listed) {
            out.push(listed);
        }
    }
}

/// The distance in one loop if it is constant, or else the direction.
fn vector_entry(dependence: &Dependence, frame: FrameId) -> Option<String> {
    let Problem { trace, relation, .. } = &dependence.problem;
    let frame = &trace.frames[frame];
    if frame.depth <= relation.shared_depth {
        return Some("0".to_owned());
    }
    let (iterator, step) = (frame.iterator?, frame.bounds.as_ref().map_or(1, |bounds| bounds.step));
    let distance =
        Affine::var(primed(iterator)).minus(&Affine::var(iterator)).ok()?.times(step.signum()).ok()?;
    let range = dependence
        .pairs
        .as_ref()
        .and_then(|pairs| pairs.range_of(&distance, &Budget::new(VECTOR_BUDGET)).ok()?);
    let direction = match range {
        Some((Some(least), Some(most))) if least == most && least % step == 0 => {
            return Some((least / step.abs()).to_string());
        }
        Some((Some(1..), _)) => "<",
        Some((Some(0), _)) => "<=",
        Some((_, Some(..0))) => ">",
        Some((_, Some(0))) => ">=",
        None if relation.distinct.contains(&iterator) => "<",
        _ => return None,
    };
    Some(direction.to_owned())
}
