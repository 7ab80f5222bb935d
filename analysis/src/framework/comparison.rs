//! Analyses both versions of the procedures that a change can have affected, and keeps what differs.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_diff::Change;
use fortdiff_proof::{conclude, is_identical};
use fortdiff_results::{CodeDiff, Explanation, Proof, State};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_semantics::names::called_name;
use fortdiff_tree::Node;
use rustc_hash::FxHashSet;

use super::callees::needed_callees;
use super::focus::{ChangedNames, Focus, Names};
use super::observations::{Unnumbered, numbered};
use super::procedures::{added, paired};
use super::tasks::in_tasks;
use super::{Context, Evidence, Facts, Impact};

/// Two versions of a file, or of a unit that moved to another file.
#[derive(Clone, Copy)]
pub struct Compared<'t> {
    pub code: &'t CodeDiff,
    pub old: Unit<'t>,
    pub new: Unit<'t>,
}

impl<'t> Compared<'t> {
    /// The old version of a node of the new one.
    pub(crate) fn old_of(self, new: Node) -> Option<Unit<'t>> {
        self.code.diff.mapping.old_of(new.id()).map(|id| self.old.at(self.old.document.tree.node(id)))
    }

    /// The new version's procedures, but for those that came from another file and are compared with that.
    pub(super) fn procedures(self) -> Vec<Node<'t>> {
        let arrived: FxHashSet<_> = self.code.arrivals.iter().map(|it| it.new).collect();
        let mut all = procedures(self.new.node);
        all.retain(|node| arrived.is_empty() || !node.units().any(|unit| arrived.contains(&unit.id())));
        if self.new.node.kind().is_unit() {
            all.insert(0, self.new.node);
        }
        all
    }
}

struct Comparison<'t> {
    context: Context<'t>,
    compared: Compared<'t>,
    impact: &'t Impact<'t>,
    declared: ChangedNames<'t>,
}

#[derive(Default)]
struct Results {
    findings: Vec<Unnumbered>,
    changes: Vec<Change>,
    proofs: Vec<Proof>,
}

impl<'t> Context<'t> {
    /// Explains a change. It may name further changes.
    pub fn explain(self, compared: Compared<'t>, impact: &'t Impact<'t>) -> Explanation {
        let comparison =
            Comparison { context: self, compared, impact, declared: ChangedNames::new(compared.code) };
        let mut all = Results::default();
        for part in in_tasks(&comparison.affected_procedures(), |nodes| comparison.analyse(nodes)) {
            all.findings.extend(part.findings);
            all.changes.extend(part.changes);
            all.proofs.extend(part.proofs);
        }
        let arena = Arena::default();
        let proofs = conclude([compared.old, compared.new], &self.programs(&arena), all.proofs);
        Explanation { findings: numbered(all.findings), proofs: proofs.into(), changes: all.changes.into() }
    }

    /// The old version and the new one.
    pub(crate) fn programs(self, arena: &'t Arena) -> [Program<'t>; 2] {
        [Version::Old, Version::New].map(|version| Program::new(self.index, version, arena))
    }
}

impl<'t> Comparison<'t> {
    fn focus(&self, version: Version, old: Option<Unit<'t>>, new: Node<'t>) -> Focus<'_, 't> {
        let mut names = self.declared.seen_by(old.map(|it| it.node), new);
        names.push(&self.impact.names);
        Focus { code: self.compared.code, version, names }
    }

    /// Those that changed, and those in which a rule may find something because of a change elsewhere.
    fn affected_procedures(&self) -> Vec<Node<'t>> {
        let Self { context, compared, impact, .. } = *self;
        let own_relevant_callees = OnceCell::new();
        let is_relevant_callee = |name: &[u8]| {
            let own: &Names = own_relevant_callees.get_or_init(|| {
                let all = [compared.old, compared.new].into_iter().flat_map(|file| {
                    procedures(file.document.tree.root()).into_iter().map(move |node| file.at(node))
                });
                all.filter(|&it| context.concerns_callers(it)).map(|it| it.node.unit_name()).collect()
            });
            own.contains(name) || impact.relevant_callees.contains(name)
        };
        let mut affected = compared.procedures();
        affected.retain(|&new| {
            let old = compared.old_of(new);
            if !old.is_some_and(|old| is_identical(old.node, new)) {
                return true;
            }
            let unit = compared.new.at(new);
            let is_judged = context.index.directives(unit).next().is_some()
                || context.index.call_statements(unit).filter_map(called_name).any(is_relevant_callee);
            is_judged && self.focus(Version::New, old, new).mentions_change(new)
        });
        affected
    }

    fn analyse(&self, nodes: &[Node<'t>]) -> Results {
        let Self { context, compared, .. } = *self;
        let arena = Arena::default();
        let programs = context.programs(&arena);
        let mut results = Results::default();
        for &node in nodes {
            let unit = context.phrasing.unit_path(compared.new.document, node);
            let evidence = match compared.old_of(node) {
                Some(old) => {
                    let (evidence, proof) = self.compare(&programs, [old, compared.new.at(node)], &unit);
                    results.proofs.push(proof);
                    evidence
                }
                None => {
                    let (procedure, focus) =
                        (programs[1].procedure(compared.new.at(node)), self.focus(Version::New, None, node));
                    added(
                        context.plugins,
                        &Facts::new(&programs[1], &procedure, context.settings, unit.clone(), Some(&focus)),
                    )
                }
            };
            for (state, observation) in evidence.findings {
                let file = if state == State::Fixed { compared.old } else { compared.new };
                results.findings.extend(observation.into_finding(file.document, &unit, Some(state)));
            }
            results.changes.extend(evidence.changes);
        }
        results
    }

    fn compare<'p>(
        &'p self,
        programs: &[Program<'p>; 2],
        [old, new]: [Unit<'t>; 2],
        name: &str,
    ) -> (Evidence<'p>, Proof) {
        let Self { context, compared, .. } = *self;
        let [old_focus, new_focus] =
            [Version::Old, Version::New].map(|version| self.focus(version, Some(old), new.node));
        // Whatever a procedure calls may move the data that its file's directives move.
        let needs_all = [old, new].into_iter().any(|it| context.concerns_callers(it.at_id(0)));
        let mut callees =
            if needs_all { None } else { needed_callees([(&old_focus, old.node), (&new_focus, new.node)]) };
        loop {
            let lower = |program: &Program<'p>, unit| match &callees {
                Some(callees) => Rc::new(program.procedure_calling(unit, callees)),
                None => program.procedure(unit),
            };
            let (old_procedure, new_procedure) = (lower(&programs[0], old), lower(&programs[1], new));
            let before =
                Facts::new(&programs[0], &old_procedure, context.settings, name.to_owned(), Some(&old_focus));
            let after =
                Facts::new(&programs[1], &new_procedure, context.settings, name.to_owned(), Some(&new_focus));
            match paired(context.plugins, &before, &after, compared.code) {
                Some(result) => return result,
                None => callees = None,
            }
        }
    }
}
