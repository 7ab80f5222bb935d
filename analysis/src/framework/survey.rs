//! Analyses one version of a file.

use fortdiff_diff::Phrasing;
use fortdiff_results::Survey;
use fortdiff_semantics::ir::{Library, Program, Unit, procedures};
use fortdiff_tree::Document;

use super::observations::Ledger;
use super::{Facts, Plugins};
use crate::Settings;
use crate::control_tree::control_tree;

/// What a survey has, beside its findings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub control_trees: bool,
    /// The nests that directives ask for.
    pub expansions: bool,
    /// Leaves out the description of each loop and transfer, which costs most of the time.
    pub findings_only: bool,
}

pub fn survey(
    plugins: Plugins,
    document: &Document,
    library: &dyn Library,
    settings: &Settings,
    phrasing: Phrasing,
    extras: Extras,
) -> Survey {
    let (program, mut survey, mut ledger) = (Program::new(library), Survey::default(), Ledger::default());
    for node in procedures(document.tree.root()) {
        let procedure = program.procedure(Unit { document, node });
        let facts = Facts::new(&program, &procedure, settings, phrasing.unit_path(document, node), None);
        for plugin in plugins {
            for observation in plugin.survey(&facts, extras, &mut survey) {
                ledger.add(observation, document, &facts.unit, None);
            }
        }
        let tree = extras.control_trees.then(|| control_tree(&procedure)).flatten();
        survey.control_trees.extend(tree.map(|tree| (facts.unit.clone(), tree)));
    }
    survey.loops.sort_by_key(|summary| (summary.line, summary.depth));
    Survey { findings: ledger.close(), ..survey }
}
