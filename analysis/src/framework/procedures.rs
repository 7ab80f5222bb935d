//! Compares two versions of one procedure: tries to prove them equivalent, and runs the rules on both.

use fortdiff_diff::Change;
use fortdiff_proof::{Outcome, prove_procedure};
use fortdiff_results::{CodeDiff, Proof, State, Verdict};

use super::cancellation::cancel;
use super::{Facts, Observation, Plugin, Plugins, Registration};

/// Two versions of a procedure.
pub struct Pair<'a, 't> {
    pub old: &'a Facts<'a, 't>,
    pub new: &'a Facts<'a, 't>,
    pub code: &'t CodeDiff,
    /// What the proof found. `None` where only directives changed, which needs no proof.
    pub outcome: Option<Outcome<'a, 't>>,
}

impl Pair<'_, '_> {
    pub fn verdict(&self) -> Verdict {
        self.outcome.as_ref().map_or(Verdict::Directives, |outcome| outcome.verdict)
    }
}

/// What the comparison of one procedure found.
#[derive(Default)]
pub struct Evidence<'t> {
    /// Each is in the version that its state is about.
    pub findings: Vec<(State, Observation<'t>)>,
    pub changes: Vec<Change>,
    /// A finding shows where the versions differ, which says more than what stopped the proof.
    pub has_counterexample: bool,
}

/// For a procedure that the old version lacks.
pub(super) fn added<'t>(plugins: Plugins, new: &Facts<'_, 't>) -> Evidence<'t> {
    let mut evidence = Evidence::default();
    for plugin in plugins {
        plugin.compare(new, None, &mut evidence);
    }
    evidence
}

/// `None` if a proof holds that did not see every callee. It has to be made again with all of them.
pub(super) fn paired<'a, 't>(
    plugins: Plugins,
    old: &'a Facts<'a, 't>,
    new: &'a Facts<'a, 't>,
    code: &'t CodeDiff,
) -> Option<(Evidence<'t>, Proof)> {
    let (old_node, new_node) = (old.procedure.node, new.procedure.node);
    let needs_proof = Verdict::of_edited(old_node, new_node) != Verdict::Directives;
    let outcome = needs_proof.then(|| prove_procedure([&old.body, &new.body]));
    let is_proved = outcome.as_ref().is_some_and(|it| it.verdict != Verdict::Changed);
    if is_proved
        && !old_node.same_as(new_node)
        && (old.procedure.has_skipped_callees || new.procedure.has_skipped_callees)
    {
        return None;
    }
    let pair = Pair { old, new, code, outcome };
    let mut evidence = Evidence::default();
    for plugin in plugins {
        plugin.compare(new, Some(&pair), &mut evidence);
    }
    let verdict = pair.verdict();
    let obstacle = match pair.outcome {
        Some(outcome) if !evidence.has_counterexample => outcome.obstacle,
        _ => None,
    };
    Some((evidence, Proof { old: old_node.id(), new: new_node.id(), verdict, obstacle }))
}

/// Adds the findings of one rule that only one version has, and those of its comparison.
pub(super) fn run_rule<'t, P: Plugin>(
    entry: &Registration<P>,
    new: &Facts<'_, 't>,
    pair: Option<&Pair<'_, 't>>,
    [old_state, new_state]: [&P::State<'t>; 2],
    out: &mut Evidence<'t>,
) {
    let (mut introduced, mut fixed) = (entry.observations(new, new_state), Vec::new());
    if let Some(pair) = pair
        && (entry.reports_fixed || !introduced.is_empty())
    {
        fixed = entry.observations(pair.old, old_state);
        cancel(&mut fixed, &mut introduced, pair.code);
    }
    out.findings.extend(introduced.into_iter().map(|seen| (State::Introduced, seen)));
    if entry.reports_fixed {
        out.findings.extend(fixed.into_iter().map(|seen| (State::Fixed, seen)));
    }
    if let (Some(pair), Some(compare)) = (pair, entry.compare) {
        compare(pair, new_state, out);
    }
}
