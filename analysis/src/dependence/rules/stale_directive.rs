use std::cell::LazyCell;

use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Statement, VarId, clause_attributes, items};
use fortdiff_tree::{DataAttributes, Kind, Node};
use rustc_hash::FxHashSet;

use super::false_assertion::listed_names;
use crate::dependence::constructs::{Construct, State};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "stale-directive",
    summary: "A directive names something that its loop does not use.",
    explanation: "\
The name was usually left behind when the loop was edited, and what replaced it is not covered.

```fortran
!OCL NORECURRENCE(b)
do i = 1, n
  a(idx(i)) = 1
end do
```

Name what the loop uses now, or remove the name. It is a warning where the compiler loses a hint, and a note \
for `private` and `reduction` clauses, where an extra name costs little.",
};

/// The specifiers and hints whose arguments are variables of their loop.
const HINTS: [Kind; 9] = [
    Kind::OclNorecurrence,
    Kind::OclNovrec,
    Kind::OclLoopInterchange,
    Kind::OclTemp,
    Kind::OclTempPrivate,
    Kind::OclFirstPrivate,
    Kind::OclLastPrivate,
    Kind::OclArrayPrivate,
    Kind::HintNodep,
];

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State, out: &mut Vec<Observation<'t>>) {
    for construct in state.constructs(facts) {
        let mut suspects = suspects(&construct);
        if suspects.is_empty() || construct.statement.any(&Statement::is_hidden) {
            continue;
        }
        // The text also has names that no access shows, such as those in inner directives.
        let mut remove_used = |statement: &Statement| {
            let heads = statement.node.head().chain(statement.node.body().flat_map(Node::head));
            for node in heads.flat_map(Node::subtree) {
                suspects.retain(|(name, _)| !name.as_bytes().eq_ignore_ascii_case(node.value()));
            }
        };
        construct.directive.body.iter().for_each(|statement| statement.walk(&mut remove_used));
        for (name, severity) in suspects {
            let mut message = format!("the directive names `{name}`, which its code does not use");
            if severity == Severity::Warning {
                message += ", so it has no effect unless that is another name for the same storage";
            }
            let seen = Observation::new(&RULE, severity, construct.directive.node, message).on(name);
            out.push(
                seen.about(construct.aspect()).helped("name what the code uses now, or remove the name"),
            );
        }
    }
}

/// The names in a directive's hints, and the privatized variables that have no access.
fn suspects(construct: &Construct) -> Vec<(String, Severity)> {
    let (trace, mut suspects) = (construct.trace, Vec::new());
    let accessed = LazyCell::new(|| {
        trace
            .accesses_in(construct.frame)
            .iter()
            .map(|it| trace.root(it.variable))
            .collect::<FxHashSet<VarId>>()
    });
    for clause in construct.directive.all_clauses() {
        if HINTS.contains(&clause.node.kind()) {
            let names = listed_names(clause.node).into_iter();
            suspects
                .extend(names.map(|name| (String::from_utf8_lossy(&name).into_owned(), Severity::Warning)));
        } else if clause_attributes(clause.node).intersects(DataAttributes::PRIVATIZED) {
            for variable in items(clause).into_iter().filter_map(|item| item.variable()) {
                if !accessed.contains(&variable) && !trace.variable(variable).declaration.is_empty() {
                    suspects.push((trace.name_of(variable), Severity::Note));
                }
            }
        }
    }
    suspects
}
