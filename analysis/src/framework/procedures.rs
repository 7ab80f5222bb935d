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

/// `None` where only directives changed, or nothing did in a file that is the same.
pub(super) fn attempt_proof<'a, 't>(
    old: &'a Facts<'a, 't>,
    new: &'a Facts<'a, 't>,
) -> Option<Outcome<'a, 't>> {
    let needs_proof = old.procedure.file != new.procedure.file
        && Verdict::of_edited(old.procedure.node, new.procedure.node) != Verdict::Directives;
    needs_proof.then(|| prove_procedure([&old.body, &new.body]))
}

pub(super) fn paired<'t>(plugins: Plugins, pair: Pair<'_, 't>) -> (Evidence<'t>, Proof) {
    let Pair { old, new, .. } = pair;
    let mut evidence = Evidence::default();
    for plugin in plugins {
        plugin.compare(new, Some(&pair), &mut evidence);
    }
    let verdict = pair.verdict();
    let obstacle = match pair.outcome {
        Some(outcome) if !evidence.has_counterexample => outcome.obstacle,
        _ => None,
    };
    (evidence, Proof { old: old.procedure.node.id(), new: new.procedure.node.id(), verdict, obstacle })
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
