use fortdiff_results::{Rule, Severity, State};
use fortdiff_semantics::ir::{items, modifiers};
use fortdiff_tree::Kind;

use crate::framework::{Evidence, Facts, Observation, Pair};
use crate::loops::instances::Links;

pub static RULE: Rule = Rule {
    name: "rounding",
    summary: "The arithmetic is the same on paper, but may round differently.",
    explanation: "\
Floating-point addition and multiplication depend on their grouping, so the last bits can change, and a test \
that compares results bit for bit will fail.

```fortran
x = x + (y + z)      ! was: (x + y) + z
```

This note marks regrouped arithmetic, a sum taken in another order, a parallel reduction of reals, and a \
directive that lets the compiler relax arithmetic. Keep the old grouping if the answers must not change. A loop \
transformation that keeps the order of each element's arithmetic is not reported.",
};

pub fn check<'t>(pair: &Pair<'_, 't>, _: &Links, out: &mut Evidence<'t>) {
    let Some(outcome) = pair.outcome.as_ref().filter(|it| !it.roundings.is_empty()) else { return };
    // A narrower literal is reported as what it is.
    let losses = super::precision_loss::losses(pair);
    for &(node, what) in &outcome.roundings {
        if !losses.iter().any(|it| node.contains(it.place.id())) {
            let seen = Observation::new(
                &RULE,
                Severity::Note,
                node,
                format!("this {what}, so the last bits may change"),
            );
            out.findings.push((State::Introduced, seen));
        }
    }
}

/// Only a comparison reports these, since a program is free to have them.
pub fn check_directives<'t>(facts: &Facts<'_, 't>, _: &Links, out: &mut Vec<Observation<'t>>) {
    facts.procedure.walk(&mut |statement| {
        let Some(directive) = statement.as_directive().filter(|it| facts.is_compared() && !it.is_borrowed) else { return };
        for clause in directive.all_clauses() {
            let note = |message| Observation::new(&RULE, Severity::Note, directive.node, message);
            match clause.node.kind() {
                Kind::OclFpRelaxed | Kind::OclFpContract | Kind::OclEval | Kind::OclEvalConcurrent | Kind::OclMfunc | Kind::OclReduction => {
                    let word = clause.node.kind().spec().layout;
                    out.push(note(format!("`{word}` lets the compiler change the arithmetic, so the last bits may change")).about(word));
                }
                Kind::OmpReduction | Kind::OmpTaskReduction | Kind::AccReduction if modifiers(clause).any(|it| matches!(it, b"+" | b"-" | b"*")) => {
                    let reals = items(clause).into_iter().filter_map(|it| it.reference()).filter(|it| facts.procedure.variables[it.variable].ty.is_floating());
                    for name in reals.map(|it| facts.procedure.name_of(it.variable)) {
                        out.push(note(format!("the reduction of `{name}` takes its terms in an order that depends on the threads")).on(name));
                    }
                }
                _ => {}
            }
        }
    });
}
