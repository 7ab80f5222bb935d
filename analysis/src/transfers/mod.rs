//! The transfers plugin: what moves between host and device, what need not, and what is missing.
//!
//! `lowering` reduces a procedure and its callees to a [`Plan`]. `motion` rewrites that plan, and `coherence`
//! follows which side holds the newest value. The rules and `patch` only read what those two found.

mod coherence;
mod conflicts;
mod costs;
mod dma;
mod lowering;
mod motion;
mod patch;
mod places;
mod plan;
mod relevance;
mod rules;
mod traffic;

pub use dma::{Direction, DmaCall, DmaCalls};
use fortdiff_results::{Rule, Survey};
use fortdiff_semantics::ir::{Procedure, Program};
use lowering::Allowance;
pub use patch::{Delay, delay_transfers};
pub use plan::Plan;
pub use relevance::{calls_mover, movers};
use rules::{stale_data, transfer_in_loop, transfer_redundant};

use crate::framework::{Evidence, Extras, Facts, Observation, Pair, Plugin};

pub struct Transfers;

static RULES: [&Rule; 3] = [&transfer_in_loop::RULE, &transfer_redundant::RULE, &stale_data::RULE];

/// One plan for each directive family by which a procedure may move data.
pub fn plans<'t>(
    program: &Program<'t>,
    procedure: &Procedure<'t>,
    dma: &DmaCalls,
    is_compared: bool,
) -> Vec<Plan<'t>> {
    let allowance = if is_compared { Allowance::COMPARISON } else { Allowance::SURVEY };
    let families = relevance::families(program, procedure, dma);
    families.into_iter().map(|family| lowering::lower(program, procedure, dma, family, allowance)).collect()
}

impl Plugin for Transfers {
    fn rules(&self) -> &'static [&'static Rule] {
        &RULES
    }

    fn inspect<'t>(&self, facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
        if !RULES.iter().any(|rule| facts.wants(rule)) {
            return;
        }
        let mut seen = Vec::new();
        for plan in facts.plans() {
            let placement = motion::delay(plan, &motion::Freedom::FULL);
            transfer_in_loop::check(facts, plan, &placement, &mut seen);
            transfer_redundant::check(facts, plan, &placement, &mut seen);
            stale_data::check(facts, plan, &mut seen);
        }
        // Both families, and all the transfers under one call, may show the same thing.
        let mut known = rustc_hash::FxHashSet::default();
        seen.retain(|it| {
            known.insert((it.rule.name, it.anchor.id(), it.variable.clone(), it.aspect.clone()))
        });
        out.extend(seen);
    }

    fn compare<'t>(&self, pair: &Pair<'_, 't>, out: &mut Evidence<'t>) {
        traffic::compare(pair, out);
    }

    fn describe(&self, facts: &Facts, _: Extras, out: &mut Survey) {
        out.transfers.extend(traffic::summaries(facts));
    }
}
