//! Lowers a loop nest under a directive to the objects that it reads and writes, without their elements.
//!
//! Most statements of a ported code lie in such nests, and the rules rarely need their subscripts, guards
//! or bounds. So a nest is one pass over its references, with no symbolic values, and one step for each
//! variable and kind of access. [`Detail`] says when that is enough.

use std::rc::Rc;

use fortdiff_poly::Set;
use fortdiff_semantics::ir::{Action, Attributes, Choice, Expr, Form, SideEffects, Statement, Usage, VarId};
use rustc_hash::FxHashSet;

use super::accesses::Mode;
use super::{Activation, Lowering, Processor};
use crate::transfers::places::Place;
use crate::transfers::plan::{Detail, FrameKind, JumpKind, Step};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Seen {
    variable: VarId,
    usage: Usage,
    /// Nothing else shows that an unresolved name is an array.
    has_subscripts: bool,
}

#[derive(Default)]
struct Summary {
    /// The references that have a step since the last one that may have other effects.
    seen: FxHashSet<Seen>,
    /// The indices of the loops around the statement.
    indices: Vec<VarId>,
}

impl<'t> Lowering<'_, 't> {
    /// Lowers the statements that a directive governs.
    pub(super) fn governed(&mut self, call: &mut Activation<'_, 't>, body: &[Statement<'t>]) {
        if self.plan.detail == Detail::Elements || !self.can_summarize(body) {
            return self.list(call, body);
        }
        for statement in body {
            if statement.as_loop().is_some() {
                self.summarize_nest(call, statement);
            } else {
                self.list(call, std::slice::from_ref(statement));
            }
        }
    }

    /// Whether the statements are sure to run on one side and to copy nothing, so that their loops are flattened.
    fn can_summarize(&self, body: &[Statement<'t>]) -> bool {
        if self.processor != Processor::Host {
            return true;
        }
        let is_modelled_call = |expr: &Expr| match expr.form {
            Form::Call(callee) => {
                self.dma.find(callee.name).is_some()
                    || callee.definition.is_some_and(|it| self.callees.includes(it))
            }
            _ => false,
        };
        let may_copy = |statement: &Statement| {
            let mut may_copy = statement.as_directive().is_some();
            statement.each_expression(&mut |expr| {
                expr.walk_impure(&mut |part| may_copy |= is_modelled_call(part))
            });
            may_copy
        };
        self.buffers.is_empty() && !body.iter().any(|it| it.any(&may_copy))
    }

    fn summarize_nest(&mut self, call: &mut Activation<'_, 't>, nest: &Statement<'t>) {
        call.values.depth += 1;
        let steps = self.within(FrameKind::Loop { trips: None }, Set::universe(), |this| {
            this.nested(|this| this.summarize(call, nest, &mut Summary::default()))
        });
        call.values.depth -= 1;
        call.values.havoc(&call.constructs[nest].writes, &mut self.plan.symbols);
        let start = self.steps.len();
        self.flatten(steps);
        // Whatever was lowered in full, such as a callee, saw values that the nest had not updated.
        for step in &mut self.steps[start..] {
            if let Step::Access(access) = step {
                let access = Rc::make_mut(access);
                access.place = Place::somewhere_in(access.place.object);
                access.frame = self.frame.clone();
            }
        }
    }

    fn summarize(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>, summary: &mut Summary) {
        let (outer_targets, outer_indices) = (call.targets.len(), summary.indices.len());
        match &statement.action {
            Action::Directive(directive) => {
                let outer_private = self.private.len();
                let has_private = self.privatizing(call, directive, |this, call| {
                    directive.body.iter().for_each(|inner| this.summarize(call, inner, summary));
                    this.private.len() > outer_private
                });
                // What was private got no step, and may be shared further on.
                if has_private {
                    summary.seen.clear();
                }
                return;
            }
            Action::Loop(inner) => call.targets.push((inner.target, JumpKind::ExitLoop(self.frame.depth))),
            Action::Block { target, .. } => {
                call.targets.push((*target, JumpKind::ExitBlock(self.frame.depth)))
            }
            Action::Assign { .. } | Action::Branch { choice: Choice::If | Choice::Select(_), .. } => {}
            _ => {
                summary.seen.clear();
                return self.list(call, std::slice::from_ref(statement));
            }
        }
        statement.each_expression(&mut |expr| self.summarize_expression(call, expr, summary));
        if let Some(counter) = statement.as_loop().and_then(|it| it.counter.as_ref()) {
            summary.indices.push(counter.variable());
        }
        for inner in statement.bodies().flatten() {
            self.summarize(call, inner, summary);
        }
        call.targets.truncate(outer_targets);
        summary.indices.truncate(outer_indices);
    }

    fn summarize_expression(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        summary: &mut Summary,
    ) {
        let variables = &call.procedure.variables;
        let is_plain = match expr.form {
            Form::Call(_) => false,
            _ if expr.side_effects.contains(SideEffects::HIDDEN) => false,
            Form::Reference(it) => {
                matches!(it.usage, Usage::Read | Usage::Write)
                    && !variables[it.variable].is(Attributes::VOLATILE)
            }
            Form::Operation(_) => true,
            _ => expr.side_effects.is_empty(),
        };
        if !is_plain {
            summary.seen.clear();
            return self.expression(call, expr);
        }
        for operand in expr.operands.iter() {
            self.summarize_expression(call, operand, summary);
        }
        let Some(reference) = expr.reference() else { return };
        let (id, usage) = (reference.variable, reference.usage);
        let variable = &variables[id];
        let is_index = usage == Usage::Read && (summary.indices.contains(&id) || call.values.is_index(id));
        if is_index || variable.is(Attributes::CONSTANT | Attributes::PROCEDURE) {
            return;
        }
        let has_subscripts = !expr.operands.is_empty();
        if summary.seen.insert(Seen { variable: id, usage, has_subscripts }) {
            let Some(place) = self.unknown_elements(call, expr) else { return };
            self.record_access(
                call.site(expr.node),
                place,
                if usage == Usage::Write { Mode::WRITE } else { Mode::READ },
            );
        }
    }
}
