//! Analyses both versions of the procedures that a change can have affected, and keeps what differs.

use fortdiff_diff::{Change, Phrasing};
use fortdiff_proof::{conclude, is_identical};
use fortdiff_results::{CodeDiff, Explanation, Proof, State};
use fortdiff_semantics::ir::{Library, Program, Unit, procedures};
use fortdiff_tree::{Node, NodeId};

use super::focus::{Focus, Names, changed_names};
use super::observations::Ledger;
use super::procedures::{added, paired};
use super::{Facts, Plugins};
use crate::Settings;
use crate::transfers::{calls_mover, movers};

/// What a comparison of one file knows of the others.
#[derive(Clone, Copy)]
pub struct Surroundings<'t> {
    pub old: &'t dyn Library,
    pub new: &'t dyn Library,
    /// The procedures that changed, in any file.
    pub changed_procedures: &'t Names<'t>,
    pub settings: &'t Settings,
    pub phrasing: Phrasing,
}

struct Comparison<'t> {
    plugins: Plugins<'t>,
    code: &'t CodeDiff,
    around: Surroundings<'t>,
    programs: [Program<'t>; 2],
    /// The file's procedures that move data, in either version.
    movers: Names<'t>,
    ledger: Ledger,
    changes: Vec<Change>,
    proofs: Vec<Proof>,
}

/// Explains the change between two files' roots, or between two units. It may name further changes.
pub fn explain<'t>(
    plugins: Plugins<'t>,
    code: &'t CodeDiff,
    roots: (NodeId, NodeId),
    around: Surroundings<'t>,
) -> Explanation {
    let (ledger, changes, proofs) = Default::default();
    let programs = [Program::new(around.old), Program::new(around.new)];
    let movers = [&code.old, &code.new].into_iter().flat_map(|it| movers(it, &around.settings.dma)).collect();
    let mut comparison = Comparison { plugins, code, around, programs, movers, ledger, changes, proofs };
    let (root, names) = (code.new.tree.node(roots.1), changed_names(code));
    let has_arrived =
        |node: &Node| code.arrivals.iter().any(|it| code.new.tree.node(it.new).contains(node.id()));
    let own = (roots.1 != 0).then_some(root).into_iter().chain(procedures(root));
    for new in own.filter(|node| !has_arrived(node)) {
        let old = code.diff.mapping.old_of(new.id()).map(|id| code.old.tree.node(id));
        let holds_here = |unit: &Option<Node>| {
            unit.is_none_or(|unit| {
                [Some(new), old]
                    .into_iter()
                    .flatten()
                    .any(|it| std::ptr::eq(unit.tree(), it.tree()) && unit.contains(it.id()))
            })
        };
        let names: Names = names.iter().filter(|(unit, _)| holds_here(unit)).map(|&(_, name)| name).collect();
        comparison.procedure(old, new, &names);
    }
    let Comparison { programs, ledger, changes, proofs, .. } = comparison;
    let proofs = conclude(code, [code.old.tree.node(roots.0), root], &programs, proofs);
    Explanation { findings: ledger.close(), proofs: proofs.into(), changes: changes.into() }
}

impl<'t> Comparison<'t> {
    fn procedure(&mut self, old: Option<Node<'t>>, new: Node<'t>, names: &Names<'t>) {
        let (code, Surroundings { settings, phrasing, changed_procedures, .. }) = (self.code, self.around);
        let focus = |is_old| Focus { code, is_old, names: [names, changed_procedures] };
        let (old_focus, new_focus) = (focus(true), focus(false));
        if old.is_some_and(|old| is_identical(old, new))
            && !((new.subtree().any(|it| it.kind().is_directive()) || calls_mover(new, &self.movers))
                && new_focus.mentions_change(new))
        {
            return;
        }
        let unit = phrasing.unit_path(&code.new, new);
        let procedure = self.programs[1].procedure(Unit { document: &code.new, node: new });
        let after = Facts::new(&self.programs[1], &procedure, settings, unit.clone(), Some(&new_focus));

        let earlier = old.map(|node| self.programs[0].procedure(Unit { document: &code.old, node }));
        let before = earlier
            .as_ref()
            .map(|it| Facts::new(&self.programs[0], it, settings, unit.clone(), Some(&old_focus)));
        let evidence = match &before {
            Some(before) => {
                let (evidence, proof) = paired(self.plugins, before, &after, code);
                self.proofs.push(proof);
                evidence
            }
            None => added(self.plugins, &after),
        };
        for (state, seen) in evidence.findings {
            self.ledger.add(
                seen,
                if state == State::Fixed { &code.old } else { &code.new },
                &unit,
                Some(state),
            );
        }
        self.changes.extend(evidence.changes);
    }
}
