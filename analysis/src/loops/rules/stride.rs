use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Action, Expr, Statement, VarId};
use fortdiff_tree::Constructs;

use crate::framework::{Facts, Observation};
use crate::loops::instances::Links;

pub static RULE: Rule = Rule {
    name: "stride",
    summary: "The innermost loop jumps through an array, while a loop around it would not.",
    explanation: "\
Fortran stores the first subscript's elements side by side, and C the last one's. A loop over another subscript \
uses one element of each cache line, and vectorizes badly.

```fortran
do i = 1, n
  do j = 1, m
    g(i, j) = 0
  end do
end do
```

Make the loop over the contiguous subscript the innermost, if the dependences allow it. Loops that run on a GPU \
are not reported, since there the outer loop should be the contiguous one. A comparison reports only statements \
that both versions have.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &Links, out: &mut Vec<Observation<'t>>) {
    facts.procedure.body.iter().for_each(|statement| visit(facts, statement, &mut Vec::new(), out));
}

fn visit<'t>(
    facts: &Facts<'_, 't>,
    statement: &Statement<'t>,
    indices: &mut Vec<VarId>,
    out: &mut Vec<Observation<'t>>,
) {
    let is_offloaded = statement.as_directive().is_some_and(|it| {
        it.is(Constructs::TARGET | Constructs::ACC_KERNELS | Constructs::LOOP | Constructs::ACC_LOOP)
    });
    if is_offloaded || statement.as_loop().is_some_and(|it| it.concurrent.is_some()) {
        return;
    }
    let counter = statement.as_loop().and_then(|it| it.counter.as_ref());
    if let Some(counter) =
        counter.filter(|it| !indices.is_empty() && it.last.as_integer().is_none_or(|last| last > 8))
        && !statement.bodies().flatten().any(|it| it.any(&|it| it.as_loop().is_some()))
    {
        // For each reference of two or more dimensions that follows the loop: whether it is contiguous.
        let is_contiguous = |expr: &Expr| {
            let lead = if facts.procedure.is_c() { expr.operands.last()? } else { expr.operands.first()? };
            let is_plain = expr.reference().is_some_and(|it| it.layout as usize == expr.operands.len())
                && expr.operands.len() > 1
                && expr.rank == Some(0);
            let follows = is_plain && expr.operands.iter().any(|it| it.mentions(counter.variable()));
            (follows && (lead.mentions(counter.variable()) || indices.iter().any(|&it| lead.mentions(it))))
                .then(|| lead.mentions(counter.variable()))
        };
        let (mut balance, mut first) = (0, None);
        statement.walk_expressions(&mut |part| {
            balance += is_contiguous(part).map_or(0, |it| if it { 1 } else { -1 })
        });
        statement.walk(&mut |it| {
            if let Action::Assign { target, value } = &it.action
                && !facts.is_unpaired(it.node)
            {
                [target, value].into_iter().for_each(|it| {
                    it.walk(&mut |part| {
                        first = first.or(part.reference().filter(|_| is_contiguous(part) == Some(false)))
                    })
                });
            }
        });
        if let Some(array) = first.filter(|_| balance < 0) {
            let [name, index] = [array.variable, counter.variable()].map(|id| facts.procedure.name_of(id));
            let message = format!(
                "the innermost loop, over `{index}`, does not run through `{name}` in the order of its storage"
            );
            out.push(Observation::new(&RULE, Severity::Note, statement.node, message).on(name));
        }
    }
    indices.extend(counter.map(|it| it.variable()));
    statement.bodies().flatten().for_each(|inner| visit(facts, inner, indices, out));
    indices.truncate(indices.len() - usize::from(counter.is_some()));
}
