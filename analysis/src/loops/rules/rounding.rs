use fortdiff_results::{Rule, Severity, State};
use fortdiff_semantics::ir::{Directive, Expr, items, modifiers};
use fortdiff_tree::{Kind, Node};

use super::precision_loss::losses;
use crate::framework::{Evidence, Facts, Observation, Pair};
use crate::loops::correspondence::Links;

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

/// The specifiers that let the compiler change arithmetic.
const RELAXING: [Kind; 6] = [
    Kind::OclFpRelaxed,
    Kind::OclFpContract,
    Kind::OclEval,
    Kind::OclEvalConcurrent,
    Kind::OclMfunc,
    Kind::OclReduction,
];

pub fn check<'t>(pair: &Pair<'_, 't>, _: &Links, out: &mut Evidence<'t>) {
    let Some(outcome) = pair.outcome.as_ref().filter(|it| !it.roundings.is_empty()) else { return };
    // A narrower literal is reported as what it is.
    let losses = losses(pair);
    for &(node, what) in &outcome.roundings {
        if !losses.iter().any(|loss| node.contains(loss.place.id())) {
            let message = format!("this {what}, so the last bits may change");
            let seen = Observation::new(&RULE, Severity::Note, node, message).at(first_edited(pair, node));
            out.findings.push((State::Introduced, seen));
        }
    }
}

/// A proof names the start of the statements that it compared, which may be as it was.
fn first_edited<'t>(pair: &Pair<'_, 't>, start: Node<'t>) -> Node<'t> {
    let later = start.id()..pair.new.procedure.node.end();
    let first = pair.code.diff.listed().filter_map(|edit| edit.new).filter(|id| later.contains(id)).min();
    let is_own_tree = std::ptr::eq(start.tree(), &pair.code.new.tree);
    first.filter(|_| is_own_tree).map_or(start, |id| start.tree().node(id).statement())
}

/// Only a comparison reports these, since a program is free to have them.
pub fn check_directives<'t>(facts: &Facts<'_, 't>, _: &Links, out: &mut Vec<Observation<'t>>) {
    if !facts.is_compared() {
        return;
    }
    facts.procedure.walk(&mut |statement| {
        if let Some(directive) = statement.as_directive().filter(|it| !it.is_borrowed) {
            for clause in directive.all_clauses() {
                check_clause(facts, directive, clause, out);
            }
        }
    });
}

fn check_clause<'t>(facts: &Facts, directive: &Directive<'t>, clause: &Expr, out: &mut Vec<Observation<'t>>) {
    let note = |message| Observation::new(&RULE, Severity::Note, directive.node, message);
    let kind = clause.node.kind();
    if RELAXING.contains(&kind) {
        let word = kind.spec().layout;
        let message =
            format!("`{word}` lets the compiler change the arithmetic, so the last bits may change");
        out.push(note(message).about(word));
    }
    let is_reduction = matches!(kind, Kind::OmpReduction | Kind::OmpTaskReduction | Kind::AccReduction);
    if !is_reduction || !modifiers(clause).any(|operator| matches!(operator, b"+" | b"-" | b"*")) {
        return;
    }
    for item in items(clause).into_iter().filter_map(|it| it.reference()) {
        if facts.procedure.variables[item.variable].ty.is_floating() {
            let name = facts.procedure.name_of(item.variable);
            let message =
                format!("the reduction of `{name}` takes its terms in an order that depends on the threads");
            out.push(note(message).on(name));
        }
    }
}
