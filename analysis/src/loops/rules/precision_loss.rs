use fortdiff_results::{Rule, Severity, State};
use fortdiff_semantics::ir::{Expr, Operator, Precision, Procedure, Statement, Storage, Type};
use fortdiff_tree::{Kind, Node, NodeId};
use rustc_hash::FxHashMap;

use crate::framework::{Evidence, Observation, Pair};
use crate::loops::correspondence::Links;

pub static RULE: Rule = Rule {
    name: "precision-loss",
    summary: "A literal, a conversion or a variable has fewer digits than before.",
    explanation: "\
A literal without a kind is single precision, whatever it is assigned to, so `0.1` is off in the eighth digit.

```fortran
x = 0.1*y      ! was: 0.1d0*y
```

Give the literal its kind again, or the variable its type. A literal that single precision holds exactly, such \
as `0.5`, is not reported. A build that promotes default reals loses nothing.",
};

pub fn check<'t>(pair: &Pair<'_, 't>, _: &Links, out: &mut Evidence<'t>) {
    if pair.outcome.is_some() {
        out.findings.extend(losses(pair).into_iter().map(|seen| (State::Introduced, seen)));
    }
}

pub fn losses<'t>(pair: &Pair<'_, 't>) -> Vec<Observation<'t>> {
    let mut found = Vec::new();
    check_values(pair, &mut found);
    check_variables(pair.old.procedure, pair.new.procedure, &mut found);
    found
}

fn is_narrower(new: Type, old: Type) -> bool {
    let (Some(new_digits), Some(old_digits)) = (new.precision(), old.precision()) else { return false };
    // A named kind is nearly always the working precision.
    let lost_its_kind = matches!((new_digits, old_digits), (Precision::Default, Precision::Named(_)));
    new.is_floating() && old.is_floating() && (new_digits.is_narrower_than(old_digits) || lost_its_kind)
}

fn number(literal: Node) -> Option<f64> {
    let text = String::from_utf8_lossy(literal.value()).to_lowercase();
    text.split('_').next()?.trim_end_matches(['f', 'l']).replace(['d', 'q'], "e").parse().ok()
}

/// Visits the real literals and the conversions of a statement.
fn each_value<'a, 't>(statement: &'a Statement<'t>, visit: &mut impl FnMut(&'a Expr<'t>)) {
    statement.each_expression(&mut |expr| {
        expr.walk(&mut |part| {
            if part.is_syntax(Kind::Real) || part.operator() == Some(Operator::Convert) {
                visit(part);
            }
        });
    });
}

fn check_values<'t>(Pair { old, new, code, .. }: &Pair<'_, 't>, out: &mut Vec<Observation<'t>>) {
    let mapping = &code.diff.mapping;
    let mut by_partner: FxHashMap<NodeId, &Expr> = FxHashMap::default();
    old.procedure.walk(&mut |statement| {
        if !mapping.is_whole(statement.node.id()) {
            each_value(statement, &mut |before| {
                if let Some(partner) = mapping.new_of(before.node.id())
                    && !mapping.is_whole(before.node.id())
                {
                    by_partner.insert(partner, before);
                }
            });
        }
    });
    if by_partner.is_empty() {
        return;
    }
    let text = |procedure: &Procedure, expr: &Expr| {
        String::from_utf8_lossy(procedure.document.text(expr.node.span()))
            .split_whitespace()
            .collect::<String>()
    };
    let mut compare = |after: &Expr<'t>| {
        let Some(before) = by_partner.get(&after.node.id()).filter(|it| is_narrower(after.ty, it.ty)) else {
            return;
        };
        let loses_digits = match after.operands.first() {
            Some(converted) => is_narrower(after.ty, converted.ty),
            None => number(after.node)
                .is_some_and(|value| f64::from(value as f32) != value && number(before.node) == Some(value)),
        };
        if loses_digits {
            let (now, was) = (text(new.procedure, after), text(old.procedure, before));
            let message = format!("`{now}` has fewer digits than `{was}` had, unless the build promotes it");
            out.push(
                Observation::new(&RULE, Severity::Warning, after.node, message)
                    .helped("give it its kind again"),
            );
        }
    };
    new.procedure.walk(&mut |statement| each_value(statement, &mut compare));
}

fn check_variables<'t>(old: &Procedure<'t>, new: &Procedure<'t>, out: &mut Vec<Observation<'t>>) {
    let reals = old.variables.iter().filter(|it| it.ty.is_floating() && it.parent.is_none());
    let old_types: FxHashMap<&[u8], Type> = reals.map(|it| (it.name, it.ty)).collect();
    for (id, variable) in new.variables.iter_enumerated() {
        let is_own = variable.parent.is_none()
            && matches!(variable.storage, Storage::Local | Storage::Dummy(_) | Storage::Result);
        if !is_own || !old_types.get(variable.name).is_some_and(|&ty| is_narrower(variable.ty, ty)) {
            continue;
        }
        // The declaration may be in an included file.
        let declaration =
            variable.declaration.first().filter(|it| std::ptr::eq(it.tree(), variable.mention.tree()));
        let name = new.name_of(id);
        let mut message = format!("`{name}` has fewer digits than before");
        if variable.ty.precision() == Some(Precision::Default) {
            message += ", unless the build promotes it";
        }
        out.push(
            Observation::new(&RULE, Severity::Note, *declaration.unwrap_or(&variable.mention), message)
                .on(name),
        );
    }
}
