//! Analyses both versions of the procedures that a change can have affected, and keeps what differs.

use fortdiff_diff::{Change, Phrasing};
use fortdiff_proof::is_identical;
use fortdiff_results::{CodeDiff, Explanation, Proof, Severity, State};
use fortdiff_semantics::ir::{Library, Program, Unit, procedures};
use fortdiff_tree::{Node, NodeId};

use super::focus::{Focus, Names, changed_names};
use super::observations::Ledger;
use super::{Facts, Observation, Settings};
use crate::PLUGINS;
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

/// Two versions of a procedure.
pub struct Pair<'a, 't> {
    pub old: &'a Facts<'a, 't>,
    pub new: &'a Facts<'a, 't>,
    pub code: &'t CodeDiff,
}

/// Two versions of a file, or of a unit that moved to another file.
pub struct Files<'a, 't> {
    pub code: &'t CodeDiff,
    pub roots: [Node<'t>; 2],
    pub programs: &'a [Program<'t>; 2],
}

#[derive(Default)]
pub struct Evidence<'t> {
    /// Each is in the version that its state is about.
    pub findings: Vec<(State, Observation<'t>)>,
    pub changes: Vec<Change>,
    pub proofs: Vec<Proof>,
}

struct Comparison<'t> {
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
pub fn explain<'t>(code: &'t CodeDiff, roots: (NodeId, NodeId), around: Surroundings<'t>) -> Explanation {
    let (ledger, changes, proofs) = Default::default();
    let programs = [Program::new(around.old), Program::new(around.new)];
    let movers = [&code.old, &code.new].into_iter().flat_map(|it| movers(it, &around.settings.dma)).collect();
    let mut comparison = Comparison { code, around, programs, movers, ledger, changes, proofs };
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
    let files = Files { code, roots: [code.old.tree.node(roots.0), root], programs: &programs };
    let mut evidence = Evidence { findings: Vec::new(), changes, proofs };
    PLUGINS.iter().for_each(|plugin| plugin.conclude(&files, &mut evidence));
    Explanation { findings: ledger.close(), proofs: evidence.proofs.into(), changes: evidence.changes.into() }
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
        let (mut introduced, mut fixed, mut evidence) = (inspect(&after), Vec::new(), Evidence::default());
        let earlier = old.map(|node| self.programs[0].procedure(Unit { document: &code.old, node }));
        let before = earlier
            .as_ref()
            .map(|it| Facts::new(&self.programs[0], it, settings, unit.clone(), Some(&old_focus)));
        if let Some(before) = &before {
            let is_one_way =
                |name| PLUGINS.iter().flat_map(|it| it.one_way_rules()).any(|rule| rule.name == name);
            before.wanted.borrow_mut().retain(|rule| {
                !is_one_way(rule.name) || introduced.iter().any(|it| it.rule.name == rule.name)
            });
            fixed = inspect(before);
            cancel(&mut fixed, &mut introduced, code);
            fixed.retain(|it| !is_one_way(it.rule.name));
            let pair = Pair { old: before, new: &after, code };
            PLUGINS.iter().for_each(|plugin| plugin.compare(&pair, &mut evidence));
        }
        let states = introduced
            .into_iter()
            .map(|it| (State::Introduced, it))
            .chain(fixed.into_iter().map(|it| (State::Fixed, it)));
        for (state, seen) in states.chain(evidence.findings).filter(|(_, it)| after.wants(it.rule)) {
            self.ledger.add(
                seen,
                if state == State::Fixed { &code.old } else { &code.new },
                &unit,
                Some(state),
            );
        }
        self.changes.extend(evidence.changes);
        self.proofs.extend(evidence.proofs);
    }
}

fn inspect<'t>(facts: &Facts<'_, 't>) -> Vec<Observation<'t>> {
    let mut seen = Vec::new();
    PLUGINS.iter().for_each(|plugin| plugin.inspect(facts, &mut seen));
    seen
}

/// Removes what both versions have. The surest pairs go first, so that what is left is the new one.
fn cancel(old: &mut Vec<Observation>, new: &mut Vec<Observation>, code: &CodeDiff) {
    let are_paired = |old: Node, new: Node| code.diff.mapping.new_of(old.id()) == Some(new.id());
    let has_one_name = |old: &Observation, new: &Observation| {
        old.variable.as_deref().map(str::to_lowercase) == new.variable.as_deref().map(str::to_lowercase)
    };
    // A renamed variable is the same one.
    let is_renamed = |old: &Observation, new: &Observation| {
        are_paired(old.place, new.place)
            && old.variable.as_deref().is_some_and(|name| {
                !new.anchor.units().take(1).flat_map(Node::subtree).any(|it| {
                    it.kind() == fortdiff_tree::Kind::Name && it.value().eq_ignore_ascii_case(name.as_bytes())
                })
            })
    };
    type Sameness<'f> = &'f dyn Fn(&Observation, &Observation) -> bool;
    let tests: [Sameness; 4] = [
        &|old, new| has_one_name(old, new) && are_paired(old.anchor, new.anchor),
        &|old, new| has_one_name(old, new) && are_paired(old.place.statement(), new.place.statement()),
        &is_renamed,
        &|old, new| has_one_name(old, new),
    ];
    for is_same in tests {
        new.retain(|after| {
            let is_alike = |before: &Observation| {
                (before.rule.name, &before.aspect) == (after.rule.name, &after.aspect)
                    && is_same(before, after)
            };
            // A note that became an alarm is news.
            let was_milder = old
                .iter()
                .position(is_alike)
                .map(|at| old.remove(at).severity == Severity::Note && after.severity > Severity::Note);
            was_milder.unwrap_or(true)
        });
    }
}
