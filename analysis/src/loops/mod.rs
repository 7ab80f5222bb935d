//! The loops plugin: explains what a change did to iterations, their order and their arithmetic.

mod correspondence;
mod expansion;
mod parentheses;
mod rules;
mod transformations;

use correspondence::Links;
use fortdiff_diff::Change;
use fortdiff_results::Survey;
use rules::{dependence_reversed, iterations_changed, precision_loss, rounding, stride};

use crate::framework::{Extras, Facts, Pair, Plugin, Registration};

pub struct Loops;

impl Plugin for Loops {
    type State<'t> = Links;

    const RULES: &'static [Registration<Self>] = &[
        Registration::<Self>::of(&dependence_reversed::RULE)
            .inspects(dependence_reversed::check_directives)
            .compares(dependence_reversed::check),
        Registration::<Self>::of(&iterations_changed::RULE).compares(iterations_changed::check),
        Registration::<Self>::of(&rounding::RULE)
            .inspects(rounding::check_directives)
            .compares(rounding::check),
        Registration::<Self>::of(&precision_loss::RULE).compares(precision_loss::check),
        Registration::<Self>::of(&stride::RULE).inspects(stride::check),
    ];

    fn name_changes(pair: &Pair, _: [&Links; 2], out: &mut Vec<Change>) {
        out.extend(parentheses::change(pair));
    }

    fn describe(facts: &Facts, _: &Links, extras: Extras, out: &mut Survey) {
        if !extras.expansions {
            return;
        }
        for (node, nest) in expansion::expansions(facts) {
            if let Some(summary) = out.loops.iter_mut().find(|it| it.node == node) {
                summary.expansion = Some(nest).into();
            }
        }
    }
}
