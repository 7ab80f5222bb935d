//! Parentheses around a product change no operation, but keep a compiler from fusing it with an addition.

use fortdiff_diff::{Change, ChangeKind};
use fortdiff_results::Verdict;
use fortdiff_semantics::ir::{Expr, Operator, Procedure};
use fortdiff_tree::Node;

use crate::framework::Pair;

/// The parentheses that stand between a real product and a sum.
fn protecting_parentheses<'t>(procedure: &Procedure<'t>) -> Vec<Node<'t>> {
    let is_protected = |term: &&Expr| {
        term.operator() == Some(Operator::Group)
            && term.ty.is_floating()
            && matches!(term.ungrouped().operator(), Some(Operator::Multiply | Operator::Power))
    };
    let mut found = Vec::new();
    for statement in &procedure.body {
        statement.walk_expressions(&mut |part| {
            let is_sum = matches!(part.operator(), Some(Operator::Add | Operator::Subtract));
            found.extend(part.operands.iter().filter(|it| is_sum && is_protected(it)).map(|it| it.node));
        });
    }
    found
}

/// Qualifies a proof that the numbers stay the same.
pub fn change(Pair { old, new, code, outcome }: &Pair) -> Option<Change> {
    if outcome.as_ref()?.verdict >= Verdict::Rounding {
        return None;
    }
    let (before, after, mapping) =
        (protecting_parentheses(old.procedure), protecting_parentheses(new.procedure), &code.diff.mapping);
    let added = after.iter().map(|it| it.id()).find(|&id| mapping.old_of(id).is_none());
    let removed = before.iter().map(|it| it.id()).find(|&id| mapping.new_of(id).is_none());
    let summary =
        "parentheses around products changed: the same numbers, unless the compiler fuses multiply-adds";
    added.or(removed).map(|_| Change {
        kind: ChangeKind::Contraction,
        old: removed.filter(|_| added.is_none()),
        new: added,
        summary: summary.to_owned(),
        breaks_calls: false,
    })
}
