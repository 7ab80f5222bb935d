//! The loops plugin: whether a change keeps the numbers, and what goes wrong if it does not.

mod contraction;
mod instances;
mod rules;
mod transformations;

use fortdiff_proof::{conclude, prove_procedure};
use fortdiff_results::{Proof, Rule, Survey, Verdict};
use rules::{dependence_reversed, iterations_changed, precision_loss, rounding, stride};

use crate::framework::{Evidence, Extras, Facts, Files, Observation, Pair, Plugin};

pub struct Loops;

static RULES: [&Rule; 5] = [
    &dependence_reversed::RULE,
    &iterations_changed::RULE,
    &rounding::RULE,
    &precision_loss::RULE,
    &stride::RULE,
];

impl Plugin for Loops {
    fn rules(&self) -> &'static [&'static Rule] {
        &RULES
    }

    fn inspect<'t>(&self, facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
        dependence_reversed::check_directives(facts, out);
        rounding::check_directives(facts, out);
        stride::check(facts, out);
    }

    fn compare<'t>(&self, pair: &Pair<'_, 't>, out: &mut Evidence<'t>) {
        let (old, new) = (pair.old.procedure.node, pair.new.procedure.node);
        if Verdict::of_edited(old, new) == Verdict::Directives {
            return out.proofs.push(Proof {
                old: old.id(),
                new: new.id(),
                verdict: Verdict::Directives,
                obstacle: None,
            });
        }
        let mut outcome = prove_procedure([&pair.old.body, &pair.new.body]);
        let count = out.findings.len();
        for pairing in outcome.reorderings.iter().filter_map(instances::Pairing::new) {
            iterations_changed::check(pair, &pairing, out);
            dependence_reversed::check(pair, &pairing, out);
        }
        // A witness says more than what stopped the proof.
        outcome.obstacle = outcome.obstacle.filter(|_| out.findings.len() == count);
        if outcome.verdict < Verdict::Rounding {
            out.changes.extend(contraction::change(pair));
        }
        precision_loss::check(pair, out);
        rounding::check(&outcome, out);
        out.proofs.push(Proof {
            old: old.id(),
            new: new.id(),
            verdict: outcome.verdict,
            obstacle: outcome.obstacle,
        });
    }

    fn conclude<'t>(&self, files: &Files<'_, 't>, out: &mut Evidence<'t>) {
        out.proofs = conclude(files.code, files.roots, files.programs, std::mem::take(&mut out.proofs));
    }

    fn describe(&self, facts: &Facts, extras: Extras, out: &mut Survey) {
        for (node, nest) in
            extras.expansions.then(|| transformations::expansions(facts)).into_iter().flatten()
        {
            if let Some(summary) = out.loops.iter_mut().find(|it| it.node == node) {
                summary.expansion = Some(nest).into();
            }
        }
    }
}
