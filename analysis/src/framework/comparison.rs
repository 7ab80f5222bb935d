//! Analyses both versions of the procedures that a change can have affected, and keeps what differs.

use std::rc::Rc;

use fortdiff_diff::Change;
use fortdiff_proof::conclude;
use fortdiff_results::{CodeDiff, Explanation, Proof, State};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_tree::Node;
use rustc_hash::FxHashSet;

use super::callees::{Needs, needs};
use super::focus::{ChangedNames, Focus};
use super::observations::{Unnumbered, numbered};
use super::procedures::{added, attempt_proof, paired};
use super::tasks::in_tasks;
use super::{Context, Evidence, Facts, Impact, Pair};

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

pub(super) struct Comparison<'t> {
    pub context: Context<'t>,
    pub compared: Compared<'t>,
    pub impact: &'t Impact<'t>,
    pub declared: ChangedNames<'t>,
    /// Whether the old file, and the new one, has a procedure that concerns its callers.
    concerns_callers: [bool; 2],
}

/// Each has the old version and the new one.
struct Programs<'t> {
    with_shortcuts: [Program<'t>; 2],
    whole: [Program<'t>; 2],
}

impl<'t> Programs<'t> {
    fn get(&self, takes_shortcuts: bool) -> &[Program<'t>; 2] {
        if takes_shortcuts { &self.with_shortcuts } else { &self.whole }
    }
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
        let concerns_callers = [compared.old, compared.new].map(|it| self.concerns_callers(it.at_id(0)));
        let declared = ChangedNames::new(compared.code);
        let comparison = Comparison { context: self, compared, impact, declared, concerns_callers };
        let mut all = Results::default();
        let affected = comparison.affected_procedures();
        let units = || affected.iter().map(|&it| compared.new.at(it)).collect();
        for part in self.while_prefetching(units, || in_tasks(&affected, |nodes| comparison.analyse(nodes))) {
            all.findings.extend(part.findings);
            all.changes.extend(part.changes);
            all.proofs.extend(part.proofs);
        }
        let arena = Arena::default();
        let proofs = conclude([compared.old, compared.new], &self.programs(&arena), all.proofs);
        Explanation {
            findings: numbered(all.findings),
            proofs: proofs.into(),
            changes: all.changes.into(),
            ..Explanation::default()
        }
    }

    /// Confirms a verdict that the trees alone give, and neither proves nor finds anything.
    pub fn confirm(self, compared: Compared<'t>) -> Explanation {
        let arena = Arena::default();
        let proofs = conclude([compared.old, compared.new], &self.programs(&arena), Vec::new());
        Explanation { proofs: proofs.into(), ..Explanation::default() }
    }

    /// The old version and the new one.
    pub(crate) fn programs(self, arena: &'t Arena) -> [Program<'t>; 2] {
        [Version::Old, Version::New].map(|version| Program::new(self.index, version, arena))
    }
}

impl<'t> Comparison<'t> {
    pub(super) fn focus(&self, version: Version, old: Option<Unit<'t>>, new: Node<'t>) -> Focus<'_, 't> {
        let mut names = self.declared.seen_by(old.map(|it| it.node), new);
        names.push(&self.impact.names);
        let file_concerns_callers = self.concerns_callers[version as usize];
        Focus { code: self.compared.code, version, names, file_concerns_callers }
    }

    pub(super) fn file_concerns_callers(&self) -> bool {
        self.concerns_callers.contains(&true)
    }

    fn analyse(&self, nodes: &[Node<'t>]) -> Results {
        let Self { context, compared, .. } = *self;
        let arena = Arena::default();
        let programs = Programs {
            with_shortcuts: context.programs(&arena).map(|it| it.with_shortcuts(self.impact.shortcuts())),
            whole: context.programs(&arena),
        };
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
                    let new = compared.new.at(node);
                    let is_plain =
                        context.index.directives(new).next().is_none() && !self.file_concerns_callers();
                    let [_, program] = programs.get(is_plain && !context.index.is_small());
                    let (procedure, focus) = (program.procedure(new), self.focus(Version::New, None, node));
                    added(
                        context.plugins,
                        &Facts::new(program, &procedure, context.settings, unit.clone(), Some(&focus)),
                    )
                }
            };
            let (fixed, introduced): (Vec<_>, Vec<_>) =
                evidence.findings.into_iter().partition(|(state, _)| *state == State::Fixed);
            let introduced = introduced.into_iter().map(|(_, seen)| seen).collect();
            let introduced = context.with_fixes(compared.new.at(node), introduced).into_iter();
            for (state, observation) in introduced.map(|seen| (State::Introduced, seen)).chain(fixed) {
                let file = if state == State::Fixed { compared.old } else { compared.new };
                results.findings.extend(observation.into_finding(file.document, &unit, Some(state)));
            }
            results.changes.extend(evidence.changes);
        }
        results
    }

    fn compare<'p>(
        &'p self,
        programs: &Programs<'p>,
        [old, new]: [Unit<'t>; 2],
        name: &str,
    ) -> (Evidence<'p>, Proof) {
        let Self { context, compared, .. } = *self;
        let [old_focus, new_focus] =
            [Version::Old, Version::New].map(|version| self.focus(version, Some(old), new.node));
        // Whatever a procedure calls may move the data that its file's directives move.
        let Needs { callees, allows_shortcuts } = if self.file_concerns_callers() {
            Needs::ALL
        } else {
            needs([(&old_focus, old.node), (&new_focus, new.node)])
        };
        let mut takes_shortcuts = allows_shortcuts && !context.index.is_small();
        loop {
            let programs = programs.get(takes_shortcuts);
            let lower = |program: &Program<'p>, unit| match &callees {
                Some(callees) => Rc::new(program.procedure_calling(unit, callees)),
                None => program.procedure(unit),
            };
            let (old_procedure, new_procedure) = (lower(&programs[0], old), lower(&programs[1], new));
            let before =
                Facts::new(&programs[0], &old_procedure, context.settings, name.to_owned(), Some(&old_focus));
            let after =
                Facts::new(&programs[1], &new_procedure, context.settings, name.to_owned(), Some(&new_focus));
            let outcome = attempt_proof(&before, &after);
            // A verdict must not depend on what was left unread.
            let edited = outcome.as_ref().filter(|_| !old.node.same_as(new.node));
            if takes_shortcuts && edited.is_some_and(|it| it.may_be_provable) {
                takes_shortcuts = false;
            } else {
                return paired(
                    context.plugins,
                    Pair { old: &before, new: &after, code: compared.code, outcome },
                );
            }
        }
    }
}
