//! Has it proved when the units that are still `changed` differ.

use std::collections::BTreeMap;

use fortdiff_diff::{Disclosure, Op};
use fortdiff_proof::prove_extents;
use fortdiff_results::{Extent, UnitDiff, Verdict};
use fortdiff_semantics::index::procedures;
use fortdiff_semantics::ir::Arena;
use fortdiff_tree::{Kind, Node, NodeId};
use rustc_hash::FxHashSet;

use crate::{Compared, Context};

impl<'t> Context<'t> {
    /// By the new version of each unit of which something is known.
    pub fn extents(self, compared: Compared<'t>) -> BTreeMap<NodeId, Extent> {
        let mut units = compared.code.units(Disclosure::Anonymized);
        units.retain(|it| it.verdict == Verdict::Changed);
        let pair = |unit: &UnitDiff| {
            let (old, new) =
                (compared.old.at_id(unit.old?.id()).node, compared.new.at_id(unit.new?.id()).node);
            let is_plain = |it: Node| it.kind().is_procedure() && !compared.new.at(it).is_interface_body();
            (is_plain(new) && old.kind() == new.kind()).then_some([old, new])
        };
        let (pairs, arena): (Vec<_>, _) = (units.iter().filter_map(pair).collect(), Arena::default());
        let found = prove_extents(
            [compared.old, compared.new],
            &self.programs(&arena),
            &pairs,
            &self.settings.loggers,
        );
        let mut extents: BTreeMap<_, _> = pairs.iter().map(|it| it[1].id()).zip(found).collect();
        extents.retain(|_, it| it.is_only_messages || !it.differs_when.is_empty());
        for module in units.iter().filter(|it| it.new.is_some_and(|it| it.kind() == Kind::Module)) {
            let own = of_module(compared, module, &units, &extents);
            extents.extend(own.zip(module.new).map(|(extent, node)| (node.id(), extent)));
        }
        extents
    }
}

/// A module that only gains variables and constants, such as the flag itself, differs when its procedures do.
fn of_module(
    compared: Compared,
    module: &UnitDiff,
    changed: &[UnitDiff],
    extents: &BTreeMap<NodeId, Extent>,
) -> Option<Extent> {
    let (old, new, code) = (module.old?, module.new?, compared.code);
    let known: FxHashSet<&[u8]> = old.subtree().map(Node::value).collect();
    let is_harmless = |part: Node| match part.kind() {
        Kind::Entity => !known.contains(part.value()),
        kind => !kind.hides_text() && !kind.is_inline_frame() && !matches!(kind, Kind::Bind | Kind::Keyword),
    };
    let is_new_data = |node: Node| {
        let statement = node.statement();
        let is_whole =
            node.kind() == Kind::Entity || node.id() == statement.id() && node.child(Kind::Entity).is_some();
        matches!(statement.kind(), Kind::TypeDeclaration | Kind::AttributeStatement)
            && statement.parent().is_some_and(|it| it.id() == new.id())
            && is_whole
            && node.subtree().all(is_harmless)
    };
    let is_own = |node: &Node, unit: Node| node.units().next().is_some_and(|it| it.id() == unit.id());
    for edit in code.diff.listed() {
        let before = edit.old.map(|id| code.old.tree.node(id)).filter(|it| is_own(it, old));
        let after = edit.new.map(|id| code.new.tree.node(id)).filter(|it| is_own(it, new));
        if before.is_some() || after.is_some_and(|it| edit.op != Op::Insert || !is_new_data(it)) {
            return None;
        }
    }
    let is_inner = |unit: &&UnitDiff| {
        unit.new.map_or_else(
            || unit.old.is_some_and(|it| old.contains(it.id())),
            |it| it.id() != new.id() && new.contains(it.id()),
        )
    };
    let mut differs_when = Vec::new();
    for unit in changed.iter().filter(is_inner) {
        let own = extents.get(&unit.new?.id()).filter(|it| !it.differs_when.is_empty())?;
        differs_when.extend(own.differs_when.iter().cloned());
    }
    // The others must be as they were, and not only the same in exact arithmetic.
    let is_same = |it: &Node| {
        extents.contains_key(&it.id())
            || code.diff.mapping.old_of(it.id()).is_some_and(|old| {
                code.diff.mapping.is_whole(old)
                    || code
                        .explanation
                        .proofs
                        .verdict(old, it.id())
                        .is_some_and(|it| it <= Verdict::Equivalent)
            })
    };
    (!differs_when.is_empty() && procedures(new).iter().all(is_same))
        .then_some(Extent { differs_when, is_only_messages: false })
}
