use fortdiff_results::{Rule, Severity, State};
use fortdiff_semantics::ir::{Expr, Form, Operator, Precision, Procedure, Storage, Type};
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashMap;

use crate::framework::{Evidence, Observation, Pair};
use crate::loops::instances::Links;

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

fn is_narrower(new: Type, old: Type) -> bool {
    let Some((new, old)) =
        new.precision().zip(old.precision()).filter(|_| new.is_floating() && old.is_floating())
    else {
        return false;
    };
    // A named kind is nearly always the working precision.
    new.is_narrower_than(old) || matches!((new, old), (Precision::Default, Precision::Named(_)))
}

fn number(literal: Node) -> Option<f64> {
    let text = String::from_utf8_lossy(literal.value()).to_lowercase();
    text.split('_').next()?.trim_end_matches(['f', 'l']).replace(['d', 'q'], "e").parse().ok()
}

fn literals_and_conversions<'a, 't>(procedure: &'a Procedure<'t>) -> Vec<&'a Expr<'t>> {
    let mut found = Vec::new();
    let is_wanted =
        |part: &Expr| part.is_syntax(Kind::Real) || matches!(part.form, Form::Operation(Operator::Convert));
    procedure
        .body
        .iter()
        .for_each(|it| it.walk_expressions(&mut |part| found.extend(is_wanted(part).then_some(part))));
    found
}

pub fn check<'t>(pair: &Pair<'_, 't>, _: &Links, out: &mut Evidence<'t>) {
    if pair.outcome.is_some() {
        out.findings.extend(losses(pair).into_iter().map(|seen| (State::Introduced, seen)));
    }
}

pub fn losses<'t>(Pair { old, new, code, .. }: &Pair<'_, 't>) -> Vec<Observation<'t>> {
    let mut found = Vec::new();
    let text = |procedure: &Procedure, node: Node| {
        String::from_utf8_lossy(procedure.document.text(node.span())).split_whitespace().collect::<String>()
    };
    let mapping = &code.diff.mapping;
    let edited =
        literals_and_conversions(old.procedure).into_iter().filter(|it| !mapping.is_whole(it.node.id()));
    let before: FxHashMap<u32, &Expr> =
        edited.filter_map(|it| Some((mapping.new_of(it.node.id())?, it))).collect();
    for after in (!before.is_empty()).then(|| literals_and_conversions(new.procedure)).into_iter().flatten() {
        let Some(earlier) = before.get(&after.node.id()).filter(|it| is_narrower(after.ty, it.ty)) else {
            continue;
        };
        let loses = match after.operands.first() {
            Some(operand) => is_narrower(after.ty, operand.ty),
            None => number(after.node)
                .is_some_and(|value| f64::from(value as f32) != value && number(earlier.node) == Some(value)),
        };
        if loses {
            let message = format!(
                "`{}` has fewer digits than `{}` had, unless the build promotes it",
                text(new.procedure, after.node),
                text(old.procedure, earlier.node)
            );
            found.push(
                Observation::new(&RULE, Severity::Warning, after.node, message)
                    .helped("give it its kind again"),
            );
        }
    }
    let is_own = |storage| matches!(storage, Storage::Local | Storage::Dummy(_) | Storage::Result);
    let declared: FxHashMap<&[u8], Type> = old
        .procedure
        .variables
        .iter()
        .filter(|it| it.ty.is_floating() && it.parent.is_none())
        .map(|it| (it.name, it.ty))
        .collect();
    for (id, after) in
        new.procedure.variables.iter_enumerated().filter(|(_, it)| it.parent.is_none() && is_own(it.storage))
    {
        let is_default = after.ty.precision() == Some(Precision::Default);
        if declared.get(after.name).is_some_and(|&ty| is_narrower(after.ty, ty)) {
            let (name, place) = (
                new.procedure.name_of(id),
                after
                    .declaration
                    .first()
                    .filter(|it| std::ptr::eq(it.tree(), after.mention.tree()))
                    .unwrap_or(&after.mention),
            );
            let message = format!(
                "`{name}` has fewer digits than before{}",
                if is_default { ", unless the build promotes it" } else { "" }
            );
            found.push(Observation::new(&RULE, Severity::Note, *place, message).on(name));
        }
    }
    found
}
