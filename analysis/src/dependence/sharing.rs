//! Which accesses under a directive reach storage that its threads share.

use fortdiff_poly::{Budget, Set};
use fortdiff_semantics::dependence::CONSTRUCT_BUDGET;
use fortdiff_semantics::effects::{Access, FrameId};
use fortdiff_semantics::ir::{Action, Attributes, Expr, Form, Storage, Usage, VarId};
use fortdiff_tree::{Constructs, DataAttributes, Family, Kind};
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

    /// The callees' writes whose elements are not known, but are the same for all threads. Each is given as a
    /// certain write that data may prevent, to be tested against itself alone.
    pub fn repeated_writes(&self, shared: &[&Access<'a, 't>]) -> Vec<Access<'a, 't>> {
        // One call may write hundreds of arguments.
        let (mut repeated, mut same_calls) = (Vec::new(), FxHashMap::default());
        for &write in shared.iter().filter(|it| it.is_write() && it.via.is_some() && !it.is_conditional) {
            if write.is_fixed_component {
                repeated.push(Access { is_certain: true, ..write.clone() });
            } else if *same_calls.entry(write.statement.id).or_insert_with(|| self.is_same_call(write))
                && write.extent.is_empty(&Budget::new(CONSTRUCT_BUDGET)) == Ok(false)
            {
                let (subscripts, extent) = (vec![None; write.subscripts.len()], Set::universe());
                repeated.push(Access {
                    is_certain: true,
                    is_conditional: true,
                    subscripts,
                    extent,
                    ..write.clone()
                });
            }
        }
        repeated
    }

    /// Whether all threads make a call with the same arguments, to a procedure that cannot tell them apart.
    fn is_same_call(&self, write: &Access<'a, 't>) -> bool {
        let (trace, program) = (self.trace, self.facts.program);
        let Action::Evaluate(call @ Expr { form: Form::Call(callee), .. }) = &write.statement.action else {
            return false;
        };
        let indices = trace.accesses_in(self.frame).iter().filter(|it| it.is_do_index());
        let indices: FxHashSet<VarId> = indices.map(|it| it.variable).collect();
        let may_differ = |part: &Expr| match part.form {
            Form::Reference(reference) => {
                let root = trace.root(reference.variable);
                self.is_predetermined_private(root, true)
                    || indices.contains(&root)
                    || !matches!(self.sharing(write.frame, root), Sharing::Shared)
            }
            _ => !part.side_effects.is_empty(),
        };
        let uses_own_data = |it: &Access| {
            it.statement.id == write.statement.id && trace.variable(it.variable).is(Attributes::THREADPRIVATE)
        };
        !call.operands.iter().any(|it| it.any(&may_differ))
            && !trace.accesses_in(write.frame).iter().any(uses_own_data)
            && callee.definition.and_then(|it| program.summary(it)).is_some_and(|it| !it.may_synchronize)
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

    /// A `target` construct within the region gives each thread that meets it a copy of the scalars that it does not map.
    fn is_copied_to_target(&self, frame: FrameId, root: VarId) -> bool {
        let variable = self.trace.variable(root);
        frame != self.frame
            && self
                .active(frame)
                .is_some_and(|it| it.is(Constructs::TARGET) && it.clause(Kind::OmpDefaultmap).is_none())
            && variable.is_scalar()
            && variable.ty.is_plain()
            && !variable.is(Attributes::POINTER | Attributes::ALLOCATABLE)
            && !self.environment(frame).may_have(root, DataAttributes::all())
    }

    fn is_saved_in_block(&self, root: VarId) -> bool {
        self.trace.variable(root).attributes.contains(Attributes::SCOPED | Attributes::SAVED)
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
            if trace.frames[id].declared.contains(&root) && !self.is_saved_in_block(root) {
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
            if !is_privatized
                && !self.is_copied_to_target(id, root)
                && self.governed_indices(id).all(|index| index != root)
            {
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
