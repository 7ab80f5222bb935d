//! Runs the plugins on one version or on two, and decides what a change introduced or fixed.

mod comparison;
mod facts;
mod focus;
mod observations;
mod survey;

pub use comparison::{Evidence, Files, Pair, Surroundings, explain};
pub use facts::Facts;
pub use focus::changed_procedures;
use fortdiff_results::{Rule, Survey};
pub use observations::Observation;
pub use survey::{Extras, survey};

use crate::PLUGINS;

pub trait Plugin: Sync {
    fn rules(&self) -> &'static [&'static Rule];

    /// The rules that a comparison reports when they are introduced, and not when they are fixed.
    fn one_way_rules(&self) -> &'static [&'static Rule] {
        &[]
    }

    /// Finds what holds of one version of a procedure, whatever the other version says.
    fn inspect<'t>(&self, facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>);

    /// Finds what only the two versions together show.
    fn compare<'t>(&self, pair: &Pair<'_, 't>, out: &mut Evidence<'t>);

    /// Adds what only the whole of the two files shows, after each procedure has been compared.
    fn conclude<'t>(&self, _files: &Files<'_, 't>, _out: &mut Evidence<'t>) {}

    /// Adds to the description of one version.
    fn describe(&self, facts: &Facts, extras: Extras, out: &mut Survey);
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    PLUGINS.iter().flat_map(|plugin| plugin.rules().iter().copied())
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The names of the rules that are switched off.
    pub disabled: Vec<String>,
    pub dma: crate::DmaCalls,
}

impl Settings {
    fn enabled_rules(&self) -> Vec<&'static Rule> {
        rules().filter(|rule| !self.disabled.iter().any(|name| name == rule.name)).collect()
    }
}
