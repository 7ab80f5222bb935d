//! Reference counts, which decide whether a data clause moves anything (OpenACC 2.7.2, OpenMP 5.8.3).
//!
//! What a caller may have put on the device is taken to be absent. Its clauses then copy, so nothing
//! is called stale that the copy would mend, and the transfer is marked as not certain.

use std::rc::Rc;

use fortdiff_semantics::ir::Storage;
use fortdiff_tree::{Family, Kind, Node};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::transfers::Direction;
use crate::transfers::places::{ObjectId, Place};
use crate::transfers::plan::{Step, Transfer, TransferKind};

#[derive(Clone, Default, PartialEq)]
pub struct Presence {
    structured: u32,
    dynamic: u32,
    /// A `present` clause or an update has shown that other code holds it.
    is_asserted: bool,
    /// The counts may be higher.
    is_doubtful: bool,
    /// The section that was mapped first.
    held: Option<Rc<Place>>,
}

/// Shared until it changes, since few branches hold a directive.
pub type Counts = Rc<FxHashMap<ObjectId, Presence>>;

impl Presence {
    fn is_present(&self) -> bool {
        self.structured + self.dynamic > 0 || self.is_asserted
    }
}

/// One variable of a data clause.
pub struct Mapping<'t> {
    /// The load that it makes if it copies in.
    pub transfer: Transfer<'t>,
    pub copies_in: bool,
    pub copies_out: bool,
    /// OpenMP's `always`, and the like modifiers of OpenACC.
    pub is_forced: bool,
    pub asserts_presence: bool,
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn is_present(&self, object: ObjectId) -> bool {
        self.presence.get(&object).is_some_and(Presence::is_present) || self.is_resident(object)
    }

    /// Whether its module keeps it on the device for the whole run (OpenACC 2.13).
    fn is_resident(&self, object: ObjectId) -> bool {
        let own = &self.plan.objects[object];
        *own.is_resident.get_or_init(|| {
            let variable = own.variable();
            let home = variable
                .declaration
                .first()
                .and_then(|it| it.statement().parent())
                .filter(|_| variable.storage == Storage::Global && own.parent.is_none());
            let keeps = |list: &Node| match (self.family, list.parent().map(Node::kind)) {
                (Family::OpenAcc, Some(Kind::AccDeclare)) => {
                    matches!(list.kind(), Kind::AccCreate | Kind::AccCopyin)
                }
                (Family::OpenMp, Some(Kind::OmpDeclareTarget)) => list.kind() != Kind::OmpLink,
                _ => false,
            };
            let lists = home
                .into_iter()
                .flat_map(Node::body)
                .filter(|it| it.kind().is_directive())
                .flat_map(Node::head);
            lists
                .filter(keeps)
                .flat_map(Node::children)
                .any(|it| it.kind() == Kind::Name && it.value() == variable.name)
        })
    }

    pub(super) fn assert_presence(&mut self, object: ObjectId) {
        let presence = Rc::make_mut(&mut self.presence).entry(object).or_default();
        presence.is_asserted |= !presence.is_present();
    }

    /// Whether this may be another section than the one on the device, with a count of its own.
    fn is_other_section(&self, transfer: &Transfer) -> bool {
        let held = self.presence.get(&transfer.host.object).and_then(|it| it.held.as_ref());
        held.is_some_and(|held| {
            !transfer.host.is_unbounded() && !held.includes(&transfer.host, &self.plan.objects, &self.budget)
        })
    }

    fn copy(&mut self, mapping: &Mapping<'t>, direction: Direction, is_certain: bool) {
        self.push_transfer(Transfer { direction, is_certain, ..mapping.transfer.clone() });
    }

    fn is_counted_in_full(&self, object: ObjectId) -> bool {
        let own = &self.plan.objects[object];
        own.is_automatic()
            && own.parent.is_none()
            && !self.presence.get(&object).is_some_and(|it| it.is_doubtful)
    }

    pub(super) fn enter(&mut self, mapping: &Mapping<'t>) {
        let (object, is_other) = (mapping.transfer.host.object, self.is_other_section(&mapping.transfer));
        if mapping.asserts_presence {
            self.assert_presence(object);
        }
        let is_new = !self.is_present(object) || is_other;
        if is_new {
            self.steps.push(Step::Remap(object));
        }
        if mapping.copies_in && (is_new || mapping.is_forced) {
            self.copy(
                mapping,
                Direction::Load,
                mapping.is_forced || !is_other && self.is_counted_in_full(object),
            );
        }
        let presence = Rc::make_mut(&mut self.presence).entry(object).or_default();
        if !presence.is_present() {
            presence.held = Some(Rc::new(mapping.transfer.host.clone()));
        }
        presence.is_doubtful |= is_other;
        // A conditional clause is taken not to have held.
        match mapping.transfer.kind {
            _ if mapping.transfer.condition.is_some() => presence.is_doubtful = true,
            TransferKind::Lifetime => presence.dynamic += 1,
            _ => presence.structured += 1,
        }
    }

    pub(super) fn exit(&mut self, mapping: &Mapping<'t>, finalizes: bool) {
        let (object, is_other) = (mapping.transfer.host.object, self.is_other_section(&mapping.transfer));
        let is_counted = self.is_counted_in_full(object) && self.is_present(object) && !is_other;
        let presence = Rc::make_mut(&mut self.presence).entry(object).or_default();
        if mapping.transfer.kind == TransferKind::Lifetime {
            presence.is_asserted &= presence.dynamic > 0 && !finalizes;
            presence.dynamic = if finalizes { 0 } else { presence.dynamic.saturating_sub(1) };
            presence.is_doubtful |= mapping.transfer.condition.is_some();
        } else if mapping.transfer.condition.is_none() {
            presence.structured = presence.structured.saturating_sub(1);
        }
        let is_last = !self.is_present(object) || is_other;
        if mapping.copies_out && (is_last || mapping.is_forced) {
            self.copy(mapping, Direction::Store, mapping.is_forced || is_counted);
        }
        if is_last {
            self.steps.push(Step::Remap(object));
        }
    }

    pub(super) fn end_region(&mut self, mappings: Vec<Mapping<'t>>) {
        mappings.iter().rev().for_each(|mapping| self.exit(mapping, false));
    }

    /// Code out of sight may have entered or removed these data and the shared ones.
    pub(super) fn doubt_presence(&mut self, given: Option<&[ObjectId]>) {
        let is_exposed = |object: ObjectId| given.is_none() || self.plan.objects[object].is_shared();
        let is_settled = |it: &Presence| it.is_doubtful && it.dynamic == 0 && !it.is_asserted;
        let exposed = self
            .presence
            .iter()
            .filter(|&(&object, it)| !is_settled(it) && is_exposed(object))
            .map(|it| *it.0);
        // Only the counts of an automatic array are ever known in full.
        let is_new = |object: &ObjectId| {
            self.presence.get(object).map_or(
                self.plan.objects[*object].is_automatic()
                    && !self.plan.objects[*object].variable().is_scalar(),
                |it| !is_settled(it),
            )
        };
        for object in given.into_iter().flatten().copied().filter(is_new).chain(exposed).collect::<Vec<_>>() {
            let presence = Rc::make_mut(&mut self.presence).entry(object).or_default();
            (presence.dynamic, presence.is_asserted, presence.is_doubtful) = (0, false, true);
        }
    }

    /// Keeps the lowest counts of several ways.
    pub(super) fn join_presence(&mut self, outcomes: Vec<Counts>) {
        let changed = outcomes.iter().filter(|it| !Rc::ptr_eq(it, &self.presence));
        let differs = |own: &Counts, object: &ObjectId| own.get(object) != self.presence.get(object);
        let data: Vec<ObjectId> = changed
            .flat_map(|own| own.keys().chain(self.presence.keys()).filter(move |it| differs(own, it)))
            .copied()
            .collect();
        for object in data {
            let all = outcomes.iter().map(|it| it.get(&object).cloned().unwrap_or_default());
            let least = all.reduce(|left, right| Presence {
                is_doubtful: left.is_doubtful || right.is_doubtful || left.dynamic != right.dynamic,
                structured: left.structured.min(right.structured),
                dynamic: left.dynamic.min(right.dynamic),
                is_asserted: left.is_asserted && right.is_asserted,
                held: left.held,
            });
            Rc::make_mut(&mut self.presence).extend(least.map(|it| (object, it)));
        }
    }

    /// After a loop's body: a clause whose count the body changes moves data in some iterations only.
    pub(super) fn settle_presence(&mut self, before: Counts, first: usize, body: &mut Vec<Step<'t>>) {
        let count = |all: &Counts, object| all.get(&object).map_or(0, |it| it.dynamic);
        let is_uneven = |transfer: &Rc<Transfer>| {
            !transfer.is_statement()
                && count(&before, transfer.host.object) != count(&self.presence, transfer.host.object)
        };
        if self.plan.transfers[first..].iter().any(is_uneven) {
            body.insert(0, Step::MotionBarrier);
        }
    }
}
