//! Writes a FORALL as loops, where no element that it sets is read for another.

use fortdiff_tree::Kind;

use super::Simplifier;
use crate::ir::{Action, Counter, Expr, Loop, Statement, Type, Usage};

impl<'t> Simplifier<'_, 't> {
    pub fn replace_foralls(&mut self) {
        self.each_list(|this, list| {
            for statement in list {
                let is_masked =
                    statement.node.ancestors().any(|it| matches!(it.kind(), Kind::Where | Kind::Forall));
                if !is_masked && let Some(nest) = this.loop_nest(statement) {
                    *statement = nest;
                }
            }
        });
    }

    fn loop_nest(&self, forall: &Statement<'t>) -> Option<Statement<'t>> {
        let Action::Block { head: Some(head), target: exit, body } = &forall.action else { return None };
        let [Statement { node, action: Action::Assign { target, value }, .. }] = &body[..] else {
            return None;
        };
        if !head.is_syntax(Kind::Forall) || !target.side_effects.is_empty() || target.ty == Type::Character {
            return None;
        }
        let (triplets, mask) = head.operands.as_chunks::<4>();
        let (written, element) = (target.reference()?.variable, self.arena.used(*target, Usage::Read));
        let is_unaffected = |expr: &Expr<'t>, may_read: Option<&Expr<'t>>| {
            let is_affected = |part: &Expr<'t>| {
                part.reference().is_some_and(|it| self.procedure.may_overlap(it.variable, written))
                    && may_read.is_none_or(|it| !part.is_like(it))
            };
            expr.is_pure() && !expr.any(&is_affected)
        };
        // Each iteration then has elements of its own.
        let is_subscript = |index: &Expr| {
            index.variable().is_some_and(|id| target.operands.iter().any(|it| it.variable() == Some(id)))
        };
        let is_independent = !triplets.is_empty()
            && triplets.iter().all(|[bounds @ .., index]| {
                is_subscript(index) && bounds.iter().all(|it| is_unaffected(it, None))
            })
            && mask.len() <= 1
            && mask.iter().all(|it| it.ty == Type::Logical && is_unaffected(it, Some(&element)))
            && target.operands.iter().all(|it| is_unaffected(it, None))
            && is_unaffected(value, Some(&element));
        if !is_independent {
            return None;
        }
        let mut nest = Statement::new(
            *node,
            Action::Assign { target: self.arena.used(*target, Usage::Write), value: *value },
        );
        if let [mask] = mask {
            nest = Statement::when(forall.node, *mask, vec![nest]);
        }
        for (depth, &[first, last, step, index]) in (0..).zip(triplets) {
            let counter = Some(Counter { index, first, last, step, retests: false });
            let inner = Loop { target: exit + depth, counter, concurrent: None, body: vec![nest] };
            nest = Statement::new(forall.node, Action::Loop(Box::new(inner)));
        }
        Some(nest)
    }
}
