//! The part of `stale-data` on an update that lacks the `if` clause which all of its procedure's kernels have.

use fortdiff_results::Severity;
use fortdiff_semantics::ir::{Directive, Expr, items};
use fortdiff_tree::{Constructs, Kind, Node};

use super::stale_data::RULE;
use crate::framework::{Facts, Observation};
use crate::transfers::Direction;
use crate::transfers::lowering::if_clause;

pub fn check<'t>(facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
    let mut directives: Vec<&Directive> = Vec::new();
    facts.procedure.walk(&mut |statement| directives.extend(statement.as_directive()));
    let is_unguarded = |it: &&&Directive| {
        it.is(Constructs::UPDATE) && if_clause(it).is_none() && it.clause(Kind::AccIfPresent).is_none()
    };
    for update in directives.iter().filter(is_unguarded) {
        let kernels =
            || directives.iter().filter(|it| it.family() == update.family() && it.is(Constructs::COMPUTE));
        let Some(flag) = kernels().next().and_then(|it| if_clause(it)).filter(|it| it.variable().is_some())
        else {
            continue;
        };
        let has_flag = |kernel: &&Directive| if_clause(kernel).is_some_and(|it| it.is_like(flag));
        if !kernels().all(has_flag) || is_under_test_of(update.node, flag) {
            continue;
        }
        let stores = update.all_clauses().into_iter();
        let stores = stores.filter(|it| Direction::of_clause(it.node.kind()) == Some(Direction::Store));
        for variable in stores.flat_map(items).filter_map(|it| Some(it.reference()?.variable)) {
            if !kernels().any(|kernel| kernel.mentions_in_body(variable)) {
                continue;
            }
            let name = facts.procedure.name_of(variable);
            let flag = String::from_utf8_lossy(facts.document().text(flag.node.span()));
            let message = format!(
                "the kernels run on the device only when `{flag}` is true, but this update always runs; when it is \
                 false, the host gets an old `{name}`, or the run stops because the device has none"
            );
            let seen = Observation::new(&RULE, Severity::Warning, update.node, message).on(name);
            out.push(seen.about("flag").helped(format!("add `if({flag})` to the update")));
        }
    }
}

fn is_under_test_of(directive: Node, flag: &Expr) -> bool {
    let mut branches = directive.ancestors().filter(|it| it.kind() == Kind::If).flat_map(Node::body);
    branches.any(|arm| arm.head().flat_map(Node::subtree).any(|it| it.same_as(flag.node)))
}
