use fortdiff_poly::Budget;
use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::dependence::{
    CONSTRUCT_BUDGET, Privatization, Problem, Relation, Tester, privatization, written_groups,
};
use fortdiff_tree::{Kind, Node};

use crate::dependence::constructs::{Construct, State};
use crate::dependence::messages::{self, Connective};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "false-assertion",
    summary: "A directive promises the compiler something that the code contradicts.",
    explanation: "\
`NORECURRENCE`, `NOVREC`, `IVDEP` and `NODEP` tell the compiler that a loop's iterations do not depend on each \
other through an array, and it may then reorder them. An OCL relation such as `m.gt.0` states a value.

```fortran
!OCL NORECURRENCE(a)
do i = 1, n
  a(i) = a(i-1) + 1
end do
```

Remove the directive, or the array from its list. Only a proved dependence counts: where subscripts are not \
known, as in `a(idx(i))`, the directive is trusted. For the directives that are about vectors, only a \
dependence that leads back up the text counts.",
};

/// The specifiers and hints that assert that a loop carries no dependence.
const INDEPENDENCE: [Kind; 5] =
    [Kind::OclNorecurrence, Kind::OclNovrec, Kind::HintIvdep, Kind::HintNodep, Kind::HintNodepchk];

/// The names that a specifier or hint lists.
pub fn listed_names(clause: Node) -> Vec<Vec<u8>> {
    let is_name = |it: &Node| {
        matches!(it.kind(), Kind::Name | Kind::Token)
            && it.value().first().is_some_and(u8::is_ascii_alphabetic)
    };
    let own = clause.label().names().into_iter().map(|it| it.into_owned());
    own.chain(clause.subtree().filter(is_name).map(|it| it.value().to_vec())).collect()
}

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State, out: &mut Vec<Observation<'t>>) {
    for construct in state.constructs(facts) {
        check_relations(&construct, out);
        let mut found = Vec::new();
        for clause in construct.directive.all_clauses() {
            if INDEPENDENCE.contains(&clause.node.kind()) {
                check_independence(&construct, clause.node, &mut found);
            }
        }
        out.append(&mut found);
    }
}

fn text(construct: &Construct, node: Node) -> String {
    String::from_utf8_lossy(construct.facts.document().text(node.span())).into_owned()
}

fn check_relations<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, budget) = (construct.trace, &Budget::new(CONSTRUCT_BUDGET));
    for (relation, asserted) in &trace.frames[construct.frame].assertions {
        let Ok(domain) = trace.domain(construct.innermost_loop().unwrap_or(construct.frame), budget) else {
            continue;
        };
        if domain.is_empty(budget) == Ok(false) && domain.is_disjoint(asserted, budget) == Ok(true) {
            let message = format!("`{}` never holds where the loop runs", text(construct, *relation));
            let seen = Observation::new(&RULE, Severity::Error, construct.directive.node, message);
            out.push(seen.at(*relation).helped("correct the relation, or remove it"));
        }
    }
}

/// `found` has the findings of the directive's other clauses.
fn check_independence<'t>(
    construct: &Construct<'_, '_, 't>,
    clause: Node<'t>,
    found: &mut Vec<Observation<'t>>,
) {
    let trace = construct.trace;
    let Some(frame) = construct.innermost_loop() else { return };
    let Some(relation) = Relation::carried_by(trace, frame, None) else { return };
    // IVDEP's arguments are no variables.
    let names = if clause.kind() == Kind::HintIvdep { Vec::new() } else { listed_names(clause) };
    let is_denied =
        |problem: &Problem| clause.kind() == Kind::OclNorecurrence || problem.is_lexically_backward();
    let arrays = trace
        .accesses_in(frame)
        .iter()
        .filter(|it| !it.subscripts.is_empty() && construct.is_built(it.frame));
    let mut tester = Tester::default();
    for (variable, group) in written_groups(trace, arrays) {
        if !names.is_empty()
            && !names.iter().any(|name| name.eq_ignore_ascii_case(trace.variable(variable).name))
        {
            continue;
        }
        let best = tester.best(trace, &group, |write, other| {
            Problem::both_orders(trace, write, other, &relation).filter(is_denied)
        });
        let Some(dependence) = best else { continue };
        if privatization(trace, frame, &group, &tester.budget) != Privatization::None {
            continue;
        }
        let message = format!(
            "`{}` at line {} is false: {} has {}",
            text(construct, clause),
            trace.procedure.line(clause),
            trace.loop_name(frame),
            messages::phrase(&dependence.problem)
        );
        let seen =
            messages::observation(&RULE, construct.directive.node, &dependence, message, Connective::Ordered);
        if found.iter().all(|other| other.variable != seen.variable) {
            found.push(seen.helped("remove the directive, or the recurrence"));
        }
    }
}
