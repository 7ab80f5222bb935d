//! Analyses one version of a file.

use fortdiff_results::{Region, Survey};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_tree::Node;

use super::observations::{Unnumbered, numbered};
use super::tasks::in_tasks;
use super::{Context, Facts};
use crate::control_tree::control_tree;

/// What a survey has, beside its findings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub control_trees: bool,
    /// The nests that directives ask for.
    pub expansions: bool,
    /// Leaves out the description of each loop and transfer, which costs most of the time.
    pub findings_only: bool,
    pub calls: bool,
}

/// The survey of some procedures.
#[derive(Default)]
struct Part {
    described: Survey,
    findings: Vec<Unnumbered>,
    control_trees: Vec<(String, Region)>,
}

impl Context<'_> {
    pub fn survey(self, file: Unit, extras: Extras) -> Survey {
        let (mut survey, mut findings, mut control_trees) = (Survey::default(), Vec::new(), Vec::new());
        for part in in_tasks(&procedures(file.node), |nodes| self.survey_procedures(file, nodes, extras)) {
            findings.extend(part.findings);
            control_trees.extend(part.control_trees);
            survey.loops.extend(part.described.loops);
            survey.transfers.extend(part.described.transfers);
        }
        survey.loops.sort_by_key(|summary| (summary.line, summary.depth));
        Survey { findings: numbered(findings), control_trees: control_trees.into(), ..survey }
    }

    fn survey_procedures(self, file: Unit, nodes: &[Node], extras: Extras) -> Part {
        let arena = Arena::default();
        let program = Program::new(self.index, Version::New, &arena);
        let mut part = Part::default();
        for &node in nodes {
            let procedure = program.procedure(file.at(node));
            let facts = Facts::new(
                &program,
                &procedure,
                self.settings,
                self.phrasing.unit_path(file.document, node),
                None,
            );
            let found =
                self.plugins.iter().flat_map(|it| it.survey(&facts, extras, &mut part.described)).collect();
            let found = self.with_fixes(file.at(node), found).into_iter();
            part.findings.extend(found.filter_map(|it| it.into_finding(file.document, &facts.unit, None)));
            if extras.control_trees
                && let Some(tree) = control_tree(&procedure)
            {
                part.control_trees.push((facts.unit.clone(), tree));
            }
        }
        part
    }
}
