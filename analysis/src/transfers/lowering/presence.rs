//! Reference counts, which decide whether a data clause copies anything (OpenACC 2.7.2, OpenMP 5.8.3).
//!
//! Each count is a lower bound: what a caller may have put on the device is taken to be absent. Its clauses
//! then copy, so no read is called stale that such a copy would refresh, but the transfer is not certain.

use std::rc::Rc;

use fortdiff_semantics::ir::Storage;
use fortdiff_tree::{DataAttributes, Family, Kind, Node};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::accesses::Mode;
use crate::transfers::Direction;
use crate::transfers::places::{Object, ObjectId, Place};
use crate::transfers::plan::{Side, Step, Transfer, TransferKind};

/// An entry of the runtime's present table.
#[derive(Clone, Default, PartialEq)]
pub struct Presence {
    structured: u32,
    dynamic: u32,
    /// A `present` clause or an update has shown that other code holds it.
    is_asserted: bool,
    may_be_higher: bool,
    /// The section that was mapped first.
    section: Option<Rc<Place>>,
}

/// Shared until it changes, since few branches hold a directive.
pub type Counts = Rc<FxHashMap<ObjectId, Presence>>;

impl Presence {
    fn is_present(&self) -> bool {
        self.structured + self.dynamic > 0 || self.is_asserted
    }

    /// What is left after code that may run `enter data` or `exit data`.
    fn havocked(self) -> Self {
        Self { dynamic: 0, is_asserted: false, may_be_higher: true, ..self }
    }

    fn is_havocked(&self) -> bool {
        self.may_be_higher && self.dynamic == 0 && !self.is_asserted
    }

    /// What holds after either of two paths.
    fn join(self, other: Self) -> Self {
        Self {
            structured: self.structured.min(other.structured),
            dynamic: self.dynamic.min(other.dynamic),
            is_asserted: self.is_asserted && other.is_asserted,
            may_be_higher: self.may_be_higher || other.may_be_higher || self.dynamic != other.dynamic,
            section: self.section,
        }
    }
}

/// One item of a data clause.
pub struct Mapping<'t> {
    /// What it copies, if it does.
    pub transfer: Transfer<'t>,
    pub actions: DataAttributes,
    /// The copies that `always` or a like modifier makes whatever the counts.
    pub forced: DataAttributes,
    /// It drops the dynamic count to zero.
    pub finalizes: bool,
    /// New device memory starts as zeros.
    pub zeroes: bool,
}

impl<'t> Mapping<'t> {
    pub fn new(transfer: Transfer<'t>, actions: DataAttributes) -> Self {
        Self { transfer, actions, forced: DataAttributes::empty(), finalizes: false, zeroes: false }
    }

    pub fn object(&self) -> ObjectId {
        self.transfer.host.object
    }
}

/// Whether a directive in its module keeps it on the device for the whole run (OpenACC 2.13).
fn is_resident(object: &Object, family: Family) -> bool {
    let variable = object.variable();
    if variable.storage != Storage::Global || object.parent.is_some() {
        return false;
    }
    let Some(module) = variable.declaration.first().and_then(|it| it.statement().parent()) else {
        return false;
    };
    let keeps = |directive: Node, clause: Node| match (family, directive.kind()) {
        (Family::OpenAcc, Kind::AccDeclare) => matches!(clause.kind(), Kind::AccCreate | Kind::AccCopyin),
        (Family::OpenMp, Kind::OmpDeclareTarget) => clause.kind() != Kind::OmpLink,
        _ => false,
    };
    let lists_it =
        |clause: Node| clause.children().any(|it| it.kind() == Kind::Name && it.value() == variable.name);
    let mut directives = module.body().filter(|it| it.kind().is_directive());
    directives.any(|directive| directive.head().any(|clause| keeps(directive, clause) && lists_it(clause)))
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn is_present(&self, id: ObjectId) -> bool {
        let object = &self.plan.objects[id];
        self.presence.get(&id).is_some_and(Presence::is_present)
            || *object.is_resident.get_or_init(|| is_resident(object, self.family))
    }

    fn presence_mut(&mut self, object: ObjectId) -> &mut Presence {
        Rc::make_mut(&mut self.presence).entry(object).or_default()
    }

    pub(super) fn assert_presence(&mut self, object: ObjectId) {
        if !self.presence.get(&object).is_some_and(Presence::is_present) {
            self.presence_mut(object).is_asserted = true;
        }
    }

    /// Whether this may be another section than the one on the device, with a count of its own.
    fn is_other_section(&self, place: &Place) -> bool {
        let Some(mapped) = self.presence.get(&place.object).and_then(|it| it.section.as_ref()) else {
            return false;
        };
        !place.is_unbounded() && !mapped.includes(place, &self.plan.objects, &self.budget)
    }

    /// Only the counts of an automatic variable can be known exactly, since no caller can have mapped it.
    fn are_counts_exact(&self, id: ObjectId) -> bool {
        let object = &self.plan.objects[id];
        object.is_automatic()
            && object.parent.is_none()
            && !self.presence.get(&id).is_some_and(|it| it.may_be_higher)
    }

    /// The actions of a clause at the start of a region, or in `enter data`.
    pub(super) fn enter(&mut self, mapping: &Mapping<'t>) {
        let (object, transfer) = (mapping.object(), &mapping.transfer);
        let is_other_section = self.is_other_section(&transfer.host);
        if mapping.actions.contains(DataAttributes::PRESENT) {
            // The run stops here, or the host runs the region, so there is no device copy to be stale.
            if self.are_counts_exact(object) && !self.is_present(object) {
                self.steps.push(Step::Havoc(Some([object].into())));
            }
            self.assert_presence(object);
        }
        let is_first = !self.is_present(object) || is_other_section;
        if is_first {
            self.steps.push(Step::Remap(object));
            if mapping.zeroes {
                self.push_access(transfer.site, transfer.host.clone(), Side::Device, Mode::MAY_WRITE);
            }
        }
        let is_forced = mapping.forced.contains(DataAttributes::COPY_IN);
        if mapping.actions.contains(DataAttributes::COPY_IN) && (is_first || is_forced) {
            let is_certain = is_forced || !is_other_section && self.are_counts_exact(object);
            self.push_transfer(Transfer { direction: Direction::Load, is_certain, ..transfer.clone() });
        }
        let presence = self.presence_mut(object);
        if !presence.is_present() {
            presence.section = Some(Rc::new(transfer.host.clone()));
        }
        presence.may_be_higher |= is_other_section;
        if transfer.condition.is_some() {
            presence.may_be_higher = true;
        } else if transfer.kind == TransferKind::Lifetime {
            presence.dynamic += 1;
        } else {
            presence.structured += 1;
        }
    }

    /// The actions of a clause at the end of a region, or in `exit data`.
    pub(super) fn exit(&mut self, mapping: &Mapping<'t>) {
        let (object, transfer) = (mapping.object(), &mapping.transfer);
        let is_other_section = self.is_other_section(&transfer.host);
        let (is_forced, family) = (mapping.forced.contains(DataAttributes::COPY_OUT), self.family);
        let is_certain =
            is_forced || self.are_counts_exact(object) && self.is_present(object) && !is_other_section;
        let presence = self.presence_mut(object);
        if transfer.kind == TransferKind::Lifetime {
            // OpenMP has one count for regions and for `enter data`.
            if family == Family::OpenMp && (mapping.finalizes || presence.dynamic == 0) {
                presence.structured =
                    if mapping.finalizes { 0 } else { presence.structured.saturating_sub(1) };
            }
            presence.is_asserted &= presence.dynamic > 0 && !mapping.finalizes;
            presence.dynamic = if mapping.finalizes { 0 } else { presence.dynamic.saturating_sub(1) };
            presence.may_be_higher |= transfer.condition.is_some();
        } else if transfer.condition.is_none() {
            presence.structured = presence.structured.saturating_sub(1);
        }
        let is_last = !self.is_present(object) || is_other_section;
        if mapping.actions.contains(DataAttributes::COPY_OUT) && (is_last || is_forced) {
            self.push_transfer(Transfer { direction: Direction::Store, is_certain, ..transfer.clone() });
        }
        if is_last {
            self.steps.push(Step::Remap(object));
        }
    }

    pub(super) fn end_region(&mut self, mappings: Vec<Mapping<'t>>) {
        mappings.iter().rev().for_each(|mapping| self.exit(mapping));
    }

    /// Unresolved code may have mapped or unmapped these objects and the shared ones; `None` for any object.
    pub(super) fn doubt_presence(&mut self, given: Option<&[ObjectId]>) {
        let objects = &self.plan.objects;
        let mut changed = Vec::new();
        for &id in given.unwrap_or_default() {
            let has_changed = match self.presence.get(&id) {
                Some(presence) => !presence.is_havocked(),
                // Its counts of zero were exact.
                None => objects[id].is_automatic() && !objects[id].variable().is_scalar(),
            };
            if has_changed {
                changed.push(id);
            }
        }
        for (&id, presence) in self.presence.iter() {
            if !presence.is_havocked() && (given.is_none() || objects[id].is_shared()) {
                changed.push(id);
            }
        }
        for id in changed {
            let presence = self.presence_mut(id);
            *presence = std::mem::take(presence).havocked();
        }
    }

    /// Sets the counts after a branch, from those at the end of each arm.
    pub(super) fn join_presence(&mut self, outcomes: Vec<Counts>) {
        let before = &self.presence;
        let mut changed = Vec::new();
        for after in outcomes.iter().filter(|it| !Rc::ptr_eq(it, before)) {
            changed.extend(
                after.keys().chain(before.keys()).filter(|id| after.get(id) != before.get(id)).copied(),
            );
        }
        changed.sort_unstable();
        changed.dedup();
        for id in changed {
            let all = outcomes.iter().map(|it| it.get(&id).cloned().unwrap_or_default());
            *self.presence_mut(id) = all.reduce(Presence::join).unwrap_or_default();
        }
    }

    /// Keeps all transfers within a loop whose body changes a count, since a clause then copies in some
    /// iterations only. `first` is the number of transfers before the loop.
    pub(super) fn settle_presence(&mut self, before: Counts, first: usize, body: &mut Vec<Step<'t>>) {
        let count =
            |all: &Counts, transfer: &Transfer| all.get(&transfer.host.object).map_or(0, |it| it.dynamic);
        let mut clauses = self.plan.transfers[first..].iter().filter(|it| !it.is_statement());
        if clauses.any(|it| count(&before, it) != count(&self.presence, it)) {
            body.insert(0, Step::MotionBarrier);
        }
    }
}
