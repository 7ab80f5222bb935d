//! Analyses one version of a file.

use fortdiff_diff::Phrasing;
use fortdiff_results::Survey;
use fortdiff_semantics::ir::{Library, Program, Unit, procedures};
use fortdiff_tree::Document;

use super::observations::Ledger;
use super::{Facts, Settings};
use crate::PLUGINS;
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
        let mut seen = Vec::new();
        for plugin in PLUGINS {
            plugin.inspect(&facts, &mut seen);
            if !extras.findings_only {
                plugin.describe(&facts, extras, &mut survey);
            }
        }
        for observation in seen.into_iter().filter(|it| facts.wants(it.rule)) {
            ledger.add(observation, document, &facts.unit, None);
        }
        let tree = extras.control_trees.then(|| control_tree(&procedure)).flatten();
        survey.control_trees.extend(tree.map(|tree| (facts.unit.clone(), tree)));
    }
    survey.loops.sort_by_key(|summary| (summary.line, summary.depth));
    Survey { findings: ledger.close(), ..survey }
}
