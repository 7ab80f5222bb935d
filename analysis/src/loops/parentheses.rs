//! Parentheses that change no operation still keep a compiler from regrouping a sum, or fusing a product
//! with it.

use fortdiff_diff::{Change, ChangeKind, counted};
use fortdiff_results::Verdict;
use fortdiff_semantics::ir::{Procedure, Type};
use fortdiff_tree::{Kind, Node};

use crate::contraction::is_operation;
use crate::framework::Pair;

/// The parentheses between two operations on what may be reals.
fn grouping_parentheses<'t>(procedure: &Procedure<'t>) -> Vec<Node<'t>> {
    let mut found = Vec::new();
    for statement in &procedure.body {
        statement.walk_expressions(&mut |part| {
            if is_operation(part.node) && (part.ty.is_floating() || part.ty == Type::Unknown) {
                let parentheses = part.node.parent().filter(|it| it.kind() == Kind::Parentheses);
                found.extend(parentheses.filter(|it| it.parent().is_some_and(is_operation)));
            }
        });
    }
    found
}

/// Whether parentheses came, went or moved around operands that the other version has too.
fn is_changed<'t>(parentheses: Node, partner: impl Fn(Node) -> Option<Node<'t>>) -> bool {
    let Some(statement) = partner(parentheses.statement()) else { return false };
    let mut operands = parentheses.subtree().filter(|it| it.is_leaf()).map(&partner);
    match partner(parentheses) {
        None => operands.all(|it| it.is_some()),
        Some(other) => operands.flatten().any(|it| statement.contains(it.id()) && !other.contains(it.id())),
    }
}

pub fn change(pair @ Pair { old, new, code, .. }: &Pair) -> Option<Change> {
    let mapping = &code.diff.mapping;
    if pair.outcome.is_none() || mapping.is_whole(old.procedure.node.id()) {
        return None;
    }
    let (mut before, mut after) = (grouping_parentheses(old.procedure), grouping_parentheses(new.procedure));
    before.retain(|&it| is_changed(it, |node| Some(code.new.tree.node(mapping.new_of(node.id())?))));
    after.retain(|&it| is_changed(it, |node| Some(code.old.tree.node(mapping.old_of(node.id())?))));
    let is_product = |it: &Node| it.children().all(|inner| matches!(inner.value(), b"*" | b"**"));
    let is_in_sum = |it: &Node| it.parent().is_some_and(|outer| matches!(outer.value(), b"+" | b"-"));
    let mut statements: Vec<_> = after.iter().map(|it| Some(it.statement().id())).collect();
    statements.extend(before.iter().map(|it| mapping.new_of(it.statement().id())));
    statements.sort_unstable();
    statements.dedup();
    let places = counted(statements.len(), "statement");
    let summary = if pair.verdict() >= Verdict::Rounding {
        format!("parentheses in real arithmetic changed in {places}, which can change the last bits")
    } else if before.iter().chain(&after).all(|it| is_product(it) && is_in_sum(it)) {
        "parentheses around products changed: the same numbers, unless the compiler fuses multiply-adds"
            .to_owned()
    } else {
        format!(
            "parentheses in real arithmetic changed in {places}: the same numbers, unless the compiler regroups"
        )
    };
    let (removed, added) = (before.first().map(|it| it.id()), after.first().map(|it| it.id()));
    added.or(removed).map(|_| Change {
        kind: ChangeKind::Contraction,
        old: removed.filter(|_| added.is_none()),
        new: added,
        summary,
        breaks_calls: false,
    })
}
