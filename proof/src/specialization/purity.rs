//! Whether a piece of a procedure may be left unevaluated, by the strict IR.

use std::collections::BTreeMap;

use fortdiff_semantics::Program;
use fortdiff_semantics::ir::{SideEffects, Type, Unit, Usage};
use fortdiff_tree::{Node, NodeId};

use super::edits::Plan;
use crate::sides::{Both, Side};

#[derive(Clone, Copy)]
struct Facts {
    ty: Type,
    has_effect: bool,
    /// It is a variable that a callee may write.
    is_passed: bool,
}

/// By the node of each expression.
pub(super) struct Expressions(BTreeMap<NodeId, Facts>);

impl Expressions {
    pub fn of<'t>(program: &Program<'t>, unit: Unit<'t>) -> Self {
        let mut all = BTreeMap::new();
        for statement in &program.strict_procedure(unit).body {
            statement.walk_expressions(&mut |expr| {
                if !std::ptr::eq(expr.node.tree(), unit.node.tree()) {
                    return;
                }
                let usage = expr.reference().map(|it| it.usage);
                let facts = all.entry(expr.node.id()).or_insert(Facts {
                    ty: expr.ty,
                    has_effect: false,
                    is_passed: false,
                });
                // What a macro or a statement function stands for has its nodes elsewhere.
                let is_inside = |it: &fortdiff_semantics::ir::Expr| {
                    std::ptr::eq(it.node.tree(), expr.node.tree()) && expr.node.contains(it.node.id())
                };
                let has_foreign_effect = expr.operands.iter().any(|it| !is_inside(it) && !it.is_pure());
                facts.has_effect |= !SideEffects::READS.contains(expr.side_effects)
                    || has_foreign_effect
                    || usage.is_some_and(|it| it.may_write() && it != Usage::Passed);
                facts.is_passed |= usage == Some(Usage::Passed);
            });
        }
        Self(all)
    }

    /// An argument that is a variable counts as read.
    pub fn is_pure(&self, node: Node) -> bool {
        let mut parts = self.0.range(node.id()..node.end()).peekable();
        parts.peek().is_some() && parts.all(|(&id, it)| !it.has_effect && (!it.is_passed || id == node.id()))
    }

    pub fn type_of(&self, node: Node) -> Type {
        self.0.get(&node.id()).map_or(Type::Unknown, |it| it.ty)
    }
}

/// Whether the tests that a plan skips have no effect.
pub(super) fn holds<'t>(plan: &Plan<'t>, units: Both<Unit<'t>>, programs: Both<&Program<'t>>) -> bool {
    Side::BOTH.into_iter().all(|side| {
        let expressions = std::cell::LazyCell::new(|| Expressions::of(programs[side], units[side]));
        plan.skipped_tests.iter().filter(|it| it.0 == side).all(|it| expressions.is_pure(it.1))
    })
}
