//! What a plugin provides: its rules, each registered once, and the state that they share.

use fortdiff_diff::Change;
use fortdiff_results::{Rule, Survey};
use fortdiff_semantics::ir::Unit;

use super::procedures::run_rule;
use super::{Context, Evidence, Extras, Facts, Observation, Pair};

/// The callers in which a call of a procedure may lead to a finding, although no directive governs the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    NoCaller,
    /// Those that call it in a loop, or that have such a concern themselves.
    SomeCallers,
    AllCallers,
}

pub trait Plugin: Sync + Sized + 'static {
    /// What its rules share about one version of a procedure. It starts empty and is filled on demand.
    type State<'t>: Default;

    /// In the order in which they are listed and run.
    const RULES: &'static [Registration<Self>];

    fn concern(_context: Context, _procedure: Unit) -> Concern {
        Concern::NoCaller
    }

    /// Names changes that only an analysis can see. The states are the old version's and the new one's.
    fn name_changes<'t>(_pair: &Pair<'_, 't>, _states: [&Self::State<'t>; 2], _out: &mut Vec<Change>) {}

    /// Adds to the description of one version.
    fn describe<'t>(facts: &Facts<'_, 't>, state: &Self::State<'t>, extras: Extras, out: &mut Survey);
}

/// Finds what holds of one version of a procedure, whatever the other version says.
type Inspect<P> = for<'t> fn(&Facts<'_, 't>, &<P as Plugin>::State<'t>, &mut Vec<Observation<'t>>);

/// Finds what only the two versions together show. The state is the new version's.
type Compare<P> = for<'t> fn(&Pair<'_, 't>, &<P as Plugin>::State<'t>, &mut Evidence<'t>);

pub struct Registration<P: Plugin> {
    pub(super) rule: &'static Rule,
    pub(super) inspect: Option<Inspect<P>>,
    pub(super) compare: Option<Compare<P>>,
    pub(super) reports_fixed: bool,
}

impl<P: Plugin> Registration<P> {
    pub const fn of(rule: &'static Rule) -> Self {
        Self { rule, inspect: None, compare: None, reports_fixed: true }
    }

    pub const fn inspects(self, check: Inspect<P>) -> Self {
        Self { inspect: Some(check), ..self }
    }

    pub const fn compares(self, check: Compare<P>) -> Self {
        Self { compare: Some(check), ..self }
    }

    /// A comparison reports its findings when they are introduced, and not when they are fixed.
    pub const fn only_when_introduced(self) -> Self {
        Self { reports_fixed: false, ..self }
    }
}

pub type Plugins<'p> = &'p [&'p dyn AnyPlugin];

/// A [`Plugin`] with its state hidden, so that plugins can share a list. A rule that is switched off does not run.
pub trait AnyPlugin: Sync {
    fn rules(&self) -> Vec<&'static Rule>;

    fn concern(&self, context: Context, procedure: Unit) -> Concern;

    /// Runs the rules on one version, and describes it.
    fn survey<'t>(&self, facts: &Facts<'_, 't>, extras: Extras, survey: &mut Survey) -> Vec<Observation<'t>>;

    /// Runs the rules on a new procedure and, if `pair` has one, on its old version.
    fn compare<'t>(&self, new: &Facts<'_, 't>, pair: Option<&Pair<'_, 't>>, out: &mut Evidence<'t>);
}

fn enabled<P: Plugin>(facts: &Facts) -> impl Iterator<Item = &'static Registration<P>> {
    P::RULES.iter().filter(|entry| facts.settings.enables(entry.rule))
}

impl<P: Plugin> AnyPlugin for P {
    fn rules(&self) -> Vec<&'static Rule> {
        P::RULES.iter().map(|entry| entry.rule).collect()
    }

    fn concern(&self, context: Context, procedure: Unit) -> Concern {
        P::concern(context, procedure)
    }

    fn survey<'t>(&self, facts: &Facts<'_, 't>, extras: Extras, survey: &mut Survey) -> Vec<Observation<'t>> {
        let state = P::State::default();
        let found = enabled::<P>(facts).flat_map(|entry| entry.observations(facts, &state)).collect();
        if !extras.findings_only {
            P::describe(facts, &state, extras, survey);
        }
        found
    }

    fn compare<'t>(&self, new: &Facts<'_, 't>, pair: Option<&Pair<'_, 't>>, out: &mut Evidence<'t>) {
        let states = [&P::State::default(), &P::State::default()];
        for entry in enabled::<P>(new) {
            run_rule(entry, new, pair, states, out);
        }
        if let Some(pair) = pair {
            P::name_changes(pair, states, &mut out.changes);
        }
    }
}

impl<P: Plugin> Registration<P> {
    pub(super) fn observations<'t>(
        &self,
        facts: &Facts<'_, 't>,
        state: &P::State<'t>,
    ) -> Vec<Observation<'t>> {
        let mut found = Vec::new();
        if let Some(inspect) = self.inspect {
            inspect(facts, state, &mut found);
        }
        found
    }
}
