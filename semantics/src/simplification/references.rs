//! Puts a designator in the place of a name that stands for it: an associate name or a dummy argument.

use super::{Simplifier, each_part, replace_expressions, replace_parts, writes_of};
use crate::ir::{Attributes, Expr, Form, Reference, SideEffects, Statement, Storage, Unit, Usage};
use crate::ir::{VarId, Variable};

/// How many calls deep a procedure is searched for what it allocates and points elsewhere.
const MAX_CALL_DEPTH: usize = 4;

/// A layout has four bits for each part of a designator.
const MAX_PARTS: usize = 14;

impl<'t> Simplifier<'_, 't> {
    /// Whether `name` may become `designator` in some statements. It must keep its bounds, and name the same
    /// storage all through them.
    pub(super) fn may_substitute(&self, name: VarId, designator: &Expr<'t>, list: &[Statement<'t>]) -> bool {
        let (procedure, Some(target)) = (&self.procedure, designator.reference()) else { return false };
        let is_section = designator.operands.iter().any(|it| it.rank != Some(0));
        let has_array_parent = || {
            let parts = procedure.lineage(target.variable).zip(0..).skip(1);
            parts.take(MAX_PARTS).any(|(id, depth)| {
                target.layout >> (4 * depth) & 15 == 0
                    && procedure.variables[id].rank.is_some_and(|it| it > 0)
            })
        };
        let (mut is_used_in_parts, mut is_written_whole, mut depth) = (false, false, 0);
        each_part(list, &mut |part| {
            if let Some(reference) = part.reference().filter(|it| procedure.root(it.variable) == name) {
                is_used_in_parts |= !part.operands.is_empty() || reference.variable != name;
                is_written_whole |= reference.usage == Usage::Write && part.variable() == Some(name);
                depth = depth.max(procedure.lineage(reference.variable).count());
            }
        });
        // Assignment to an allocatable may allocate it, and one to another name for it does not.
        let would_allocate = is_written_whole
            && target.layout & 15 == 0
            && procedure.variables[target.variable].is(Attributes::ALLOCATABLE);
        let writes = writes_of(list);
        designator.side_effects.is_empty()
            && !writes.side_effects.contains(SideEffects::HIDDEN)
            && !would_allocate
            && !(is_used_in_parts && (is_section || has_array_parent()))
            && depth + procedure.lineage(target.variable).count() <= MAX_PARTS
            && designator.operands.iter().all(|it| it.is_pure() && !self.may_change(&writes, it))
            && self.keeps_storage(target.variable, name, list)
    }

    /// Whether some statements leave the pointers and allocatables on the way to a variable as they are.
    fn keeps_storage(&self, variable: VarId, name: VarId, list: &[Statement<'t>]) -> bool {
        let procedure = &self.procedure;
        let is_indirect = |it: &Variable| {
            it.is(Attributes::POINTER | Attributes::ALLOCATABLE) || it.storage == Storage::Unresolved
        };
        let mut is_kept = true;
        if procedure.lineage(variable).any(|id| is_indirect(&procedure.variables[id])) {
            // What a name's own components point to is reached anew either way.
            let is_below = |it: Reference| it.variable != name && procedure.root(it.variable) == name;
            each_part(list, &mut |part| {
                is_kept = is_kept
                    && (part.reference().is_some_and(is_below) || !self.may_rebind(part, MAX_CALL_DEPTH));
            });
        }
        is_kept
    }

    fn may_rebind(&self, part: &Expr<'t>, depth: usize) -> bool {
        let rebinds_within = |callee: Unit<'t>| {
            let mut found = false;
            each_part(&self.program.procedure(callee).body, &mut |inner| {
                found = found || self.may_rebind(inner, depth - 1);
            });
            found
        };
        match part.form {
            Form::Call(callee) if part.side_effects.contains(SideEffects::WRITES) => {
                depth == 0 || callee.definition.is_none_or(rebinds_within)
            }
            Form::Reference(it) if it.usage == Usage::Bind => true,
            _ => part.side_effects.contains(SideEffects::WRITES),
        }
    }

    /// Follows [`Self::may_substitute`].
    pub(super) fn substitute(&mut self, name: VarId, designator: &Expr<'t>, list: &mut [Statement<'t>]) {
        let (arena, Some(target)) = (self.arena, designator.reference()) else { return };
        let mut replace = |part: Expr<'t>| {
            let Some(reference) = part.reference().filter(|it| self.procedure.root(it.variable) == name)
            else {
                return part;
            };
            let depth = self.procedure.lineage(reference.variable).count() - 1;
            let variable = self.moved_under(reference.variable, target.variable);
            let layout = (target.layout << (4 * depth)) + reference.layout;
            let form = Form::Reference(Reference { variable, layout, ..reference });
            Expr { form, ..part }.with_operands(arena.list(&[designator.operands, part.operands].concat()))
        };
        replace_expressions(list, &mut |expr| replace_parts(arena, expr, &mut replace));
    }

    /// The same component of another variable.
    fn moved_under(&mut self, variable: VarId, whole: VarId) -> VarId {
        let component = self.procedure.variables[variable].clone();
        let Some(parent) = component.parent else { return whole };
        let parent = self.moved_under(parent, whole);
        self.component(parent, component)
    }

    /// The component of a variable that has the name of `like`, and is made after it if there is none yet.
    pub(super) fn component(&mut self, parent: VarId, like: Variable<'t>) -> VarId {
        use Attributes as A;
        let is_it = |it: &Variable| it.parent == Some(parent) && it.name == like.name;
        if let Some(known) = self.procedure.variables.position(is_it) {
            return known;
        }
        let not_inherited = A::OWN_POINTER | A::ALLOCATABLE | A::AMBIGUOUS | A::ASSUMED_SIZE | A::IMPLICIT;
        let kept = not_inherited | A::PROCEDURE | A::VOLATILE | A::OVERLAID | A::JAGGED | A::TARGET;
        let whole = &self.procedure.variables[parent];
        let mut attributes = like.attributes & kept | (whole.attributes - not_inherited);
        if like.is(A::OWN_POINTER) {
            attributes = (attributes | A::POINTER) - A::RESTRICT - A::CONSTANT;
        }
        let origin = self.program.symbol(whole.origin, like.name);
        self.add_variable(Variable {
            parent: Some(parent),
            storage: whole.storage,
            origin,
            attributes,
            ..like
        })
    }
}
