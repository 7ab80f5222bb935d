//! Which accesses under a directive reach storage that its threads share.

use fortdiff_semantics::effects::{Access, FrameId};
use fortdiff_semantics::ir::{Attributes, Storage, Usage, VarId};
use fortdiff_tree::{DataAttributes, Family};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constructs::Construct;

impl<'c, 'a, 't> Construct<'c, 'a, 't> {
    /// The accesses to variables that the construct writes and does not privatize. It leaves out names that
    /// cannot be resolved, which may be threadprivate.
    pub fn shared_accesses(&self) -> Vec<&'c Access<'a, 't>> {
        let (trace, all) = (self.trace, self.trace.accesses_in(self.frame));
        let mut written = FxHashSet::default();
        let (mut rebound, mut indices) = (FxHashSet::default(), FxHashSet::default());
        for access in all.iter().filter(|access| access.is_write()) {
            let root = trace.root(access.variable);
            written.insert(root);
            if access.usage == Usage::Bind {
                rebound.insert(root);
            } else if access.is_do_index() {
                indices.insert(access.variable);
            }
        }
        // The index of a sequential loop is private unless a clause says otherwise.
        for index in self.directive.listed(DataAttributes::SHARED) {
            indices.remove(&index);
        }
        written.retain(|root| {
            !indices.contains(root) && !self.is_predetermined_private(*root, rebound.contains(root))
        });

        let mut known: FxHashMap<(FrameId, VarId), Sharing> = FxHashMap::default();
        let is_shared = |access: &&Access| {
            let root = trace.root(access.variable);
            // A callee's guarded counters and first-call flags are its own affair.
            if !written.contains(&root) || trace.is_foreign(root) && access.is_conditional {
                return false;
            }
            let sharing =
                match known.entry((access.frame, root)).or_insert_with(|| self.sharing(access.frame, root)) {
                    Sharing::Shared => true,
                    Sharing::SharedTarget => !rebound.contains(&root) && access.usage != Usage::Inquiry,
                    Sharing::Private => self.reaches_original(access, root),
                };
            sharing && self.is_built(access.frame)
        };
        all.iter().filter(is_shared).collect()
    }

    /// A clause privatizes a name only within the construct's text, so a contained procedure still sees its host's variable.
    fn reaches_original(&self, access: &Access, root: VarId) -> bool {
        let variable = self.trace.variable(root);
        access.via.is_some()
            && self.is(Family::OpenMp)
            && variable.storage == Storage::Local
            && variable.is(Attributes::EXPOSED)
            && self.directive.listed(DataAttributes::PRIVATE).contains(&root)
            && access.statement.node.subtree().all(|it| it.value() != variable.name)
    }

    fn is_predetermined_private(&self, root: VarId, is_rebound: bool) -> bool {
        let variable = self.trace.variable(root);
        variable.is(Attributes::THREADPRIVATE)
            || match variable.storage {
                Storage::Unresolved => true,
                Storage::Alias(_) => is_rebound,
                _ => variable.is(Attributes::SCOPED) && variable.declaration.is_empty(),
            }
    }

    /// What the frames from `frame` out to the construct make of a variable.
    fn sharing(&self, frame: FrameId, root: VarId) -> Sharing {
        let (trace, mut sharing) = (self.trace, Sharing::Shared);
        for id in trace.up_to(frame, self.frame) {
            if trace.frames[id].declared.contains(&root) {
                return Sharing::Private;
            }
            let Some(directive) = self.active(id) else { continue };
            let environment = self.environment(id);
            // A `default` clause does not reach the variables that only a callee names.
            let is_privatized = if trace.is_foreign(root) {
                environment.is_unresolved(DataAttributes::PRIVATIZED)
            } else if trace.variable(root).is(Attributes::ASSUMED_SIZE) {
                // It is shared whatever the default.
                environment.is_unresolved(DataAttributes::PRIVATIZED)
                    || directive.listed(DataAttributes::PRIVATIZED).contains(&root)
            } else {
                environment.may_have(root, DataAttributes::PRIVATIZED)
            };
            if !is_privatized && self.governed_indices(id).all(|index| index != root) {
                continue;
            }
            if !trace.variable(root).is(Attributes::POINTER)
                || !directive.listed(DataAttributes::FIRSTPRIVATE).contains(&root)
            {
                return Sharing::Private;
            }
            sharing = Sharing::SharedTarget;
        }
        sharing
    }
}

enum Sharing {
    Shared,
    /// Each thread has a copy of a pointer, and all copies start with the same target.
    SharedTarget,
    Private,
}
