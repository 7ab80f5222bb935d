//! The dependence plugin: which accesses can touch one element, and what that means for directives and loops.

mod constructs;
mod directive_words;
mod exclusion;

mod messages;
mod phases;
mod reordering;
mod rules;
mod sharing;
mod summaries;
mod tasks;
mod teams;

use fortdiff_results::Survey;
pub use reordering::reversed_dependences;
pub use rules::false_assertion::listed_names;

use rules::{
    carried_dependence, dead_store, false_assertion, invalid_directive, private_undefined, race,
    stale_directive, unknown_directive, unreachable_code, unscoped_variable, use_before_set,
};

use crate::framework::{Extras, Facts, Plugin, Registration};

pub struct Dependences;

impl Plugin for Dependences {
    type State<'t> = constructs::State;

    const RULES: &'static [Registration<Self>] = &[
        Registration::<Self>::of(&race::RULE).inspects(race::check),
        Registration::<Self>::of(&unscoped_variable::RULE).inspects(unscoped_variable::check),
        Registration::<Self>::of(&private_undefined::RULE).inspects(private_undefined::check),
        Registration::<Self>::of(&false_assertion::RULE).inspects(false_assertion::check),
        Registration::<Self>::of(&stale_directive::RULE).inspects(stale_directive::check),
        Registration::<Self>::of(&unknown_directive::RULE).inspects(unknown_directive::check),
        Registration::<Self>::of(&invalid_directive::RULE).inspects(invalid_directive::check),
        Registration::<Self>::of(&carried_dependence::RULE).compares(carried_dependence::check),
        Registration::<Self>::of(&use_before_set::RULE)
            .inspects(use_before_set::check)
            .compares(use_before_set::check_removed_defaults)
            .only_when_introduced(),
        Registration::<Self>::of(&dead_store::RULE).inspects(dead_store::check).only_when_introduced(),
        Registration::<Self>::of(&unreachable_code::RULE)
            .inspects(unreachable_code::check)
            .only_when_introduced(),
    ];

    fn describe(facts: &Facts, _: &constructs::State, _: Extras, out: &mut Survey) {
        out.loops.extend(summaries::loops(facts));
    }
}
