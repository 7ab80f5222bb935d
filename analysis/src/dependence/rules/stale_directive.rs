use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Statement, clause_attributes, items};
use fortdiff_tree::{DataAttributes, Kind, Node};
use rustc_hash::FxHashSet;

use super::false_assertion::listed_names;
use crate::dependence::sharing::{Construct, State, constructs};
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

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    for construct in &constructs(facts) {
        check_construct(construct, out);
    }
}

fn check_construct<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (facts, directive) = (construct.facts, construct.directive);
    if directive.body.iter().any(|it| it.any(&Statement::is_hidden)) {
        return;
    }
    let mut used: Option<FxHashSet<Vec<u8>>> = None;
    let mut is_used = |name: &[u8]| {
        let collect = || {
            let mut names = FxHashSet::default();
            let mut add = |it: &Statement| {
                names.extend(
                    it.node
                        .head()
                        .flat_map(Node::subtree)
                        .chain(it.node.body().flat_map(Node::head).flat_map(Node::subtree))
                        .map(|it| it.value().to_ascii_lowercase()),
                )
            };
            directive.body.iter().for_each(|statement| statement.walk(&mut add));
            names
        };
        used.get_or_insert_with(collect).contains(&name.to_ascii_lowercase())
    };
    let accessed: FxHashSet<_> = construct
        .trace
        .accesses_in(construct.frame)
        .iter()
        .map(|it| construct.trace.root(it.variable))
        .collect();
    for clause in directive.all_clauses() {
        let (names, severity) = match clause.node.kind() {
            kind if HINTS.contains(&kind) => (listed_names(clause.node), Severity::Warning),
            _ if clause_attributes(clause.node).intersects(DataAttributes::PRIVATIZED) => {
                let variables = items(clause)
                    .into_iter()
                    .filter_map(|it| it.variable())
                    .filter(|id| !accessed.contains(id));
                let known = variables.filter(|&id| !facts.procedure.variables[id].declaration.is_empty());
                (known.map(|id| facts.procedure.name_of(id).into_bytes()).collect(), Severity::Note)
            }
            _ => continue,
        };
        for name in
            names.iter().filter(|name| !is_used(name)).map(|name| String::from_utf8_lossy(name).into_owned())
        {
            let mut message = format!("the directive names `{name}`, which its code does not use");
            if severity == Severity::Warning {
                message += ", so it has no effect unless that is another name for the same storage";
            }
            let seen = Observation::new(&RULE, severity, directive.node, message);
            out.push(
                seen.on(name)
                    .about(construct.aspect())
                    .helped("name what the code uses now, or remove the name"),
            );
        }
    }
}
