//! The dependence plugin: which accesses can meet, and what that means for directives and loops.

mod exclusion;
mod fixes;
mod queries;
mod rules;
mod sharing;
mod summaries;
mod tasks;
mod teams;
mod wording;

use fortdiff_results::{Rule, Survey};
pub use queries::reversed_dependences;
pub use rules::false_assertion::listed_names;
use rules::{
    carried_dependence, dead_store, false_assertion, private_undefined, race, stale_directive,
    unknown_directive, unreachable_code, unscoped_variable, use_before_set,
};

use crate::framework::{Evidence, Extras, Facts, Observation, Pair, Plugin};

pub struct Dependences;

static RULES: [&Rule; 10] = [
    &race::RULE,
    &unscoped_variable::RULE,
    &private_undefined::RULE,
    &false_assertion::RULE,
    &stale_directive::RULE,
    &unknown_directive::RULE,
    &carried_dependence::RULE,
    &use_before_set::RULE,
    &dead_store::RULE,
    &unreachable_code::RULE,
];

impl Plugin for Dependences {
    fn rules(&self) -> &'static [&'static Rule] {
        &RULES
    }

    fn one_way_rules(&self) -> &'static [&'static Rule] {
        &RULES[7..]
    }

    fn inspect<'t>(&self, facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
        let constructs = sharing::constructs(facts);
        race::check(facts, &constructs, out);
        for construct in &constructs {
            unscoped_variable::check(construct, out);
            private_undefined::check(construct, out);
            false_assertion::check(construct, out);
            stale_directive::check(construct, out);
        }
        private_undefined::check_afterwards(facts, out);
        unknown_directive::check(facts, out);
        use_before_set::check(facts, out);
        dead_store::check(facts, out);
        unreachable_code::check(facts, out);
    }

    fn compare<'t>(&self, pair: &Pair<'_, 't>, out: &mut Evidence<'t>) {
        carried_dependence::check(pair, out);
    }

    fn describe(&self, facts: &Facts, _: Extras, out: &mut Survey) {
        out.loops.extend(summaries::loops(facts));
    }
}
