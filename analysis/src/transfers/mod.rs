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

use std::cell::OnceCell;

use fortdiff_diff::Change;
use fortdiff_results::Survey;
use fortdiff_semantics::Program;
use fortdiff_semantics::ir::{Procedure, Unit};

use lowering::Allowance;
use motion::Placement;
use plan::{Detail, Plan};
use rules::{freed_while_mapped, lost_result, stale_data, transfer_in_loop, transfer_redundant};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::framework::{Concern, Extras, Facts, Observation, Pair, Plugin, Registration};

pub use dma::{Direction, DmaCall, DmaCalls};
pub use patch::{Delay, delay_transfers};

pub struct Transfers;

/// What the rules share about one version of a procedure.
#[derive(Default)]
pub struct State<'t> {
    plans: OnceCell<Vec<Plan<'t>>>,
    placements: OnceCell<Vec<Placement<'t>>>,
}

impl<'t> State<'t> {
    /// One plan for each directive family by which the procedure may move data.
    fn plans(&self, facts: &Facts<'_, 't>) -> &[Plan<'t>] {
        self.plans
            .get_or_init(|| plans(facts.program, facts.procedure, &facts.settings.dma, allowance(facts)))
    }

    /// Each plan, with its transfers delayed as far as they can be.
    fn placements(&self, facts: &Facts<'_, 't>) -> impl Iterator<Item = (&Plan<'t>, &Placement<'t>)> {
        let plans = self.plans(facts);
        let delay = |plan| motion::delay(plan, &motion::Freedom::FULL);
        plans.iter().zip(self.placements.get_or_init(|| plans.iter().map(delay).collect()))
    }
}

fn allowance(facts: &Facts) -> Allowance {
    let allowance = if facts.is_compared() { Allowance::COMPARISON } else { Allowance::SURVEY };
    if facts.file_concerns_callers() { allowance } else { Allowance { search_depth: 1, ..allowance } }
}

fn plans<'t>(
    program: &Program<'t>,
    procedure: &Procedure<'t>,
    dma: &DmaCalls,
    allowance: Allowance,
) -> Vec<Plan<'t>> {
    let plan = |family| {
        let lower = |detail| lowering::lower(program, procedure, dma, family, allowance, detail);
        let coarse = lower(Detail::Objects);
        if motion::needs_elements(&coarse) || coherence::needs_elements(&coarse) {
            lower(Detail::Elements)
        } else {
            coarse
        }
    };
    relevance::families(program, procedure, dma, allowance.search_depth).into_iter().map(plan).collect()
}

/// Both families, and all the transfers under one call, may show the same thing.
fn remove_repeats(found: &mut Vec<Observation>) {
    let mut known = FxHashSet::default();
    found.retain(|it| known.insert((it.anchor.id(), it.variable.clone(), it.aspect.clone())));
}

impl Plugin for Transfers {
    type State<'t> = State<'t>;

    const RULES: &'static [Registration<Self>] = &[
        Registration::<Self>::of(&transfer_in_loop::RULE).inspects(transfer_in_loop::check),
        Registration::<Self>::of(&transfer_redundant::RULE).inspects(transfer_redundant::check),
        Registration::<Self>::of(&stale_data::RULE).inspects(stale_data::check),
        Registration::<Self>::of(&freed_while_mapped::RULE).inspects(freed_while_mapped::check),
        Registration::<Self>::of(&lost_result::RULE).inspects(lost_result::check),
    ];

    fn concern(context: Context, procedure: Unit) -> Concern {
        relevance::concern(context.index, procedure, &context.settings.dma)
    }

    fn name_changes<'t>(pair: &Pair<'_, 't>, states: [&State<'t>; 2], out: &mut Vec<Change>) {
        traffic::compare(pair, states, out);
    }

    fn describe<'t>(facts: &Facts<'_, 't>, state: &State<'t>, _: Extras, out: &mut Survey) {
        out.transfers.extend(traffic::summaries(facts, state));
    }
}
