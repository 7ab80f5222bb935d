use fortdiff_poly::Budget;
use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::dependence::carried::{Remedy, both_ways, later, remedy};
use fortdiff_semantics::dependence::search::{CONSTRUCT_BUDGET, Pairing, surest, written_groups};
use fortdiff_tree::{Kind, Node};

use crate::dependence::sharing::{Construct, State, constructs};
use crate::dependence::wording;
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

/// The names that a specifier or hint lists.
pub fn listed_names(clause: Node) -> Vec<Vec<u8>> {
    let is_name = |it: &Node| {
        matches!(it.kind(), Kind::Name | Kind::Token)
            && it.value().first().is_some_and(u8::is_ascii_alphabetic)
    };
    let own = clause.label().names().into_iter().map(|it| it.into_owned());
    own.chain(clause.subtree().filter(is_name).map(|it| it.value().to_vec())).collect()
}

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    for construct in &constructs(facts) {
        check_construct(construct, out);
    }
}

fn check_construct<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive, allowance) = (construct.trace, construct.directive, Budget::new(CONSTRUCT_BUDGET));
    let text = |node: Node| String::from_utf8_lossy(trace.procedure.document.text(node.span())).into_owned();
    let governed = trace.governed(construct.frame, 1).pop();
    for (relation, claim) in &trace.frames[construct.frame].assertions {
        let reached = trace.domain(governed.unwrap_or(construct.frame), &allowance);
        if reached.is_ok_and(|it| {
            it.is_empty(&allowance) == Ok(false) && it.is_disjoint(claim, &allowance) == Ok(true)
        }) {
            let message = format!("`{}` never holds where the loop runs", text(*relation));
            out.push(
                Observation::new(&RULE, Severity::Error, directive.node, message)
                    .at(*relation)
                    .helped("correct the relation, or remove it"),
            );
        }
    }
    let promises =
        [Kind::OclNorecurrence, Kind::OclNovrec, Kind::HintIvdep, Kind::HintNodep, Kind::HintNodepchk];
    let start = out.len();
    for clause in
        directive.all_clauses().into_iter().map(|it| it.node).filter(|it| promises.contains(&it.kind()))
    {
        let Some((frame, terms)) = governed.and_then(|frame| Some((frame, later(trace, frame, None)?)))
        else {
            continue;
        };
        let names = if clause.kind() == Kind::HintIvdep { Vec::new() } else { listed_names(clause) };
        let is_broken = |it: &Pairing| {
            clause.kind() == Kind::OclNorecurrence || trace.position(it.first) > trace.position(it.second)
        };
        let arrays = trace
            .accesses_in(frame)
            .iter()
            .filter(|it| !it.subscripts.is_empty() && construct.is_built(it.frame));
        for (variable, group) in written_groups(trace, arrays) {
            if !names.is_empty()
                && !names.iter().any(|name| name.eq_ignore_ascii_case(trace.variable(variable).name))
            {
                continue;
            }
            let clash = surest(trace, &group, &allowance, |write, other| {
                both_ways(write, other, &terms).into_iter().filter(is_broken).collect()
            });
            let Some(clash) =
                clash.filter(|_| matches!(remedy(trace, frame, &group, &allowance), Remedy::None))
            else {
                continue;
            };
            let message = format!(
                "`{}` at line {} is false: {} has {}",
                text(clause),
                trace.procedure.line(clause),
                trace.loop_name(frame),
                wording::dependence(trace, &clash.pairing)
            );
            let seen = wording::observation(&RULE, trace, directive.node, &clash, (message, "before"))
                .helped("remove the directive, or the recurrence");
            if !out[start..].iter().any(|other| other.variable == seen.variable) {
                out.push(seen);
            }
        }
    }
}
