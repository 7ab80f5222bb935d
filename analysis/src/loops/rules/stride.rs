use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Action, Expr, Statement, VarId};
use fortdiff_tree::Constructs;

use crate::framework::{Facts, Observation};
use crate::loops::correspondence::Links;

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

/// A loop that ends at or below this index is too short for its stride to matter.
const SHORT_LOOP: i64 = 8;
/// Under these, a device or the compiler chooses which loop runs innermost.
const OFFLOADED: Constructs =
    Constructs::TARGET.union(Constructs::ACC_KERNELS).union(Constructs::LOOP).union(Constructs::ACC_LOOP);

#[derive(PartialEq)]
enum Stride {
    Unit,
    /// An outer loop's index is in the contiguous subscript.
    Large,
}

pub fn check<'t>(facts: &Facts<'_, 't>, _: &Links, out: &mut Vec<Observation<'t>>) {
    for statement in &facts.procedure.body {
        visit(facts, statement, &mut Vec::new(), out);
    }
}

/// `outer` has the indices of the loops around the statement. Returns whether it is or holds a loop.
fn visit<'t>(
    facts: &Facts<'_, 't>,
    statement: &Statement<'t>,
    outer: &mut Vec<VarId>,
    out: &mut Vec<Observation<'t>>,
) -> bool {
    let own = statement.as_loop();
    if statement.as_directive().is_some_and(|it| it.is(OFFLOADED))
        || own.is_some_and(|it| it.concurrent.is_some())
    {
        return statement.any(&|it| it.as_loop().is_some());
    }
    let (counter, depth) = (own.and_then(|it| it.counter.as_ref()), outer.len());
    outer.extend(counter.map(|it| it.variable()));
    let mut holds_loop = false;
    for inner in statement.bodies().flatten() {
        holds_loop |= visit(facts, inner, outer, out);
    }
    outer.truncate(depth);
    if let Some(counter) = counter
        && !holds_loop
        && !outer.is_empty()
        && counter.last.as_integer().is_none_or(|last| last > SHORT_LOOP)
    {
        out.extend(check_innermost(facts, statement, counter.variable(), outer));
    }
    holds_loop || own.is_some()
}

/// Reports a loop in which more references have a large stride than a unit one.
fn check_innermost<'t>(
    facts: &Facts<'_, 't>,
    statement: &Statement<'t>,
    index: VarId,
    outer: &[VarId],
) -> Option<Observation<'t>> {
    let is_c = facts.procedure.is_c();
    let stride = |element: &Expr| {
        let subscripts = &element.operands;
        if subscripts.len() < 2
            || element.rank != Some(0)
            || element.reference()?.layout as usize != subscripts.len()
        {
            return None;
        }
        let contiguous = if is_c { subscripts.last()? } else { subscripts.first()? };
        if contiguous.mentions(index) {
            return Some(Stride::Unit);
        }
        (element.mentions(index) && outer.iter().any(|&it| contiguous.mentions(it))).then_some(Stride::Large)
    };
    let (mut unit, mut large, mut first) = (0, 0, None);
    statement.walk(&mut |inner| {
        inner.each_expression(&mut |expr| {
            expr.walk(&mut |part| match stride(part) {
                Some(Stride::Unit) => unit += 1,
                Some(Stride::Large) => large += 1,
                None => {}
            });
        });
    });
    if large <= unit {
        return None;
    }
    statement.walk(&mut |inner| {
        let Action::Assign { target, value } = &inner.action else { return };
        for expr in [target, value] {
            expr.walk(&mut |part| {
                if first.is_none() && stride(part) == Some(Stride::Large) && !facts.is_unpaired(inner.node) {
                    first = part.reference();
                }
            });
        }
    });
    let (name, index) = (facts.procedure.name_of(first?.variable), facts.procedure.name_of(index));
    let message = format!(
        "the innermost loop, over `{index}`, does not run through `{name}` in the order of its storage"
    );
    Some(Observation::new(&RULE, Severity::Note, statement.node, message).on(name))
}
