use fortdiff_poly::{Affine, Budget, Point, Result, Set, Var};
use fortdiff_proof::{ArrayReference, Computation};
use fortdiff_results::{Picture, Rule, Severity, State};
use fortdiff_semantics::dependence::accumulator;
use fortdiff_semantics::effects::primed;
use fortdiff_semantics::ir::{Action, Statement};
use fortdiff_tree::Kind;

use crate::dependence::reversed_dependences;
use crate::framework::{Evidence, Facts, Observation, Pair};
use crate::loops::correspondence::{BUDGET, Correspondence, Link, Links, Side, element_text};
use crate::loops::transformations::transformations;
use crate::pictures;

pub static RULE: Rule = Rule {
    name: "dependence-reversed",
    summary: "A reordering makes an access run before one that it used to follow.",
    explanation: "\
The same statements run for the same elements, but one of them now sees another value. This is how an \
interchange, a fusion, a reversal or array syntax goes wrong.

```fortran
do j = 1, m      ! was the inner loop
  do i = 1, n
    g(i, j) = g(i-1, j+1) + 1
  end do
end do
```

Go back to the old order, or skew the loops, unless the new order is the correction. It is a warning for loops, \
and a note for statements that merely changed places.

A directive that transforms loops is checked in the same way. It is an error for OpenMP's `interchange`, \
`reverse`, `tile` and `stripe`, which a compiler must obey, and a warning for a hint such as \
`!OCL LOOP_INTERCHANGE`, `LOOP_BLOCKING`, `UNROLL_AND_JAM`, `STRIPING` or `FISSION_POINT`.",
};

/// The directives and specifiers that change the order of iterations.
const REORDERING: [Kind; 11] = [
    Kind::OclStriping,
    Kind::OmpInterchange,
    Kind::OmpReverse,
    Kind::OmpTile,
    Kind::OmpStripe,
    Kind::OclLoopInterchange,
    Kind::OclLoopBlocking,
    Kind::OclFissionPoint,
    Kind::OclUnrollAndJam,
    Kind::OclUnrollAndJamForce,
    Kind::HintUnrollAndJam,
];

pub fn check_directives<'t>(facts: &Facts<'_, 't>, _: &Links, out: &mut Vec<Observation<'t>>) {
    for asked in transformations(facts, |kind| REORDERING.contains(&kind)) {
        let (trace, budget) = (facts.trace(), &Budget::new(BUDGET));
        let depth = trace.frames[asked.loops[0]].depth;
        let prime = |var| (trace.symbols.level(var) >= depth).then(|| Affine::var(primed(var)));
        let swapped = |first: &Statement, second: &Statement| {
            let (first, second) =
                (asked.schedules(trace, first, &|_| None)?, asked.schedules(trace, second, &prime)?);
            let was_first = Set::lex_less(&first.before, &second.before).ok()?;
            was_first.intersect(&Set::lex_less(&second.after, &first.after).ok()?, budget).ok()
        };
        for mut seen in reversed_dependences(&RULE, trace, asked.node, &asked.loops, &swapped) {
            if asked.is_hint() {
                seen.message += ", unless the compiler declines";
                seen.severity = Severity::Warning;
            }
            out.push(seen);
        }
    }
}

/// One reference of an assignment that both versions have.
#[derive(Clone, Copy)]
struct Endpoint<'p, 'a, 't> {
    link: &'p Link,
    old: &'p Computation<'a, 't>,
    new: &'p Computation<'a, 't>,
    /// Among the assignment's references, of which the target is the first.
    position: usize,
}

impl<'p> Endpoint<'p, '_, '_> {
    fn is_write(self) -> bool {
        self.position == 0
    }

    fn reference(self) -> &'p ArrayReference {
        &self.old.references[self.position]
    }

    fn schedule(self, side: Side) -> &'p [Affine] {
        let own = if side == Side::Old { self.old } else { self.new };
        if self.is_write() { &own.instances.schedule } else { &own.read_time }
    }

    /// Whether its assignment accumulates into the variable that it names.
    fn is_reduction(self) -> bool {
        let Some(Action::Assign { target, value }) = self.old.statement.map(|it| &it.action) else {
            return false;
        };
        self.old.references[0].identity == self.reference().identity
            && accumulator(value, target, false).is_some()
    }
}

pub fn check<'t>(pair: &Pair<'_, 't>, links: &Links, out: &mut Evidence<'t>) {
    for correspondence in links.correspondences(pair) {
        check_window(pair, &correspondence, out);
    }
}

fn check_window<'t>(pair: &Pair<'_, 't>, all: &Correspondence<'_, '_, 't>, out: &mut Evidence<'t>) {
    let mut endpoints = Vec::new();
    for link in all.links {
        let [old, new] = Side::BOTH.map(|side| all.end(link, side));
        let positions = 0..old.references.len().min(new.references.len());
        endpoints.extend(positions.map(|position| Endpoint { link, old, new, position }));
    }
    endpoints.retain(|it| it.reference().subscripts.iter().all(Option::is_some));
    let writes: Vec<Endpoint> = endpoints.iter().copied().filter(|it| it.is_write()).collect();
    let (budget, mut reported) = (&Budget::new(BUDGET), Vec::new());
    for &first in &endpoints {
        let reference = first.reference();
        let is_invariant =
            reference.subscripts.iter().flatten().flat_map(|it| it.vars()).all(|var| all.is_size(var));
        let is_temporary = is_invariant && pair.old.procedure.variables[reference.variable].is_temporary();
        for &second in if first.is_write() { &endpoints } else { &writes } {
            if budget.left() == 0
                || second.reference().identity != reference.identity
                || reported.contains(&reference.identity)
            {
                continue;
            }
            // Each iteration has its own value of a temporary, and a reduction may take its terms in any order.
            let is_in_loop = all.is_in_loop(first.link) || all.is_in_loop(second.link);
            if is_temporary && is_in_loop || first.is_reduction() && second.is_reduction() {
                continue;
            }
            if let Some(seen) = observation(pair, all, [first, second], budget) {
                reported.push(reference.identity);
                out.has_counterexample = true;
                out.findings.push((State::Introduced, seen));
            }
        }
    }
}

/// The pairs of instances that touch one element, where the first ran earlier and now runs later.
fn reversed(first: Endpoint, second: Endpoint, budget: &Budget) -> Result<Set> {
    let is_iterator =
        |var: Var| [second.old, second.new].iter().any(|it| it.instances.iterators.contains(&var));
    let prime = |var| is_iterator(var).then(|| Affine::var(primed(var)));
    let mut pairs = first.link.relation.intersect(&second.link.relation.substitute(&prime)?, budget)?;
    for (own, other) in
        first.reference().subscripts.iter().flatten().zip(second.reference().subscripts.iter().flatten())
    {
        pairs = pairs.intersect(&own.eq_set(&other.substitute(&prime)?, budget)?, budget)?;
    }
    let second_schedule =
        |side| second.schedule(side).iter().map(|it| it.substitute(&prime)).collect::<Result<Vec<_>>>();
    let ran_earlier = Set::lex_less(first.schedule(Side::Old), &second_schedule(Side::Old)?)?;
    let runs_later = Set::lex_less(&second_schedule(Side::New)?, first.schedule(Side::New))?;
    pairs.intersect(&ran_earlier, budget)?.intersect(&runs_later, budget)
}

fn observation<'t>(
    pair: &Pair,
    all: &Correspondence,
    [first, second]: [Endpoint<'_, '_, 't>; 2],
    budget: &Budget,
) -> Option<Observation<'t>> {
    let pairs = reversed(first, second, budget).ok()?;
    if pairs.is_empty(budget).ok()? {
        return None;
    }
    let (point, statement) = (all.witness(&pairs, budget)?, second.new.statement?);
    let is_in_loop = all.is_in_loop(first.link) || all.is_in_loop(second.link);
    let name = pair.old.procedure.name_of(first.reference().variable);
    let mut message = format!("the new order reverses a dependence on `{name}`, so results change");
    if first.old.is_guarded || second.old.is_guarded {
        message += " if both statements run";
    } else if is_in_loop {
        message += " unless the values happen to be equal";
    }
    let value = |var| point.get(&var).copied().unwrap_or(0);
    let early = action(pair, all, first, &value);
    let late = action(pair, all, second, &|var| value(if all.is_size(var) { var } else { primed(var) }));
    let (mut witness, sizes) =
        (format!("{early} used to come before {late}, and now comes after"), all.sizes(&point));
    if !sizes.is_empty() {
        witness += &format!(" (with {sizes})");
    }
    let picture =
        picture(all, [first.old, second.old], &pairs, &point, budget).map(|it| Picture { sizes, ..it });
    let severity = if is_in_loop { Severity::Warning } else { Severity::Note };
    Some(Observation {
        witness: Some(witness),
        picture,
        ..Observation::new(&RULE, severity, statement.node, message).on(name)
    })
}

/// Such as "the write of `g(1, 2)` in iteration i=1, j=2 (line 5)".
fn action(pair: &Pair, all: &Correspondence, end: Endpoint, value: &dyn Fn(Var) -> i64) -> String {
    let named = end.old.instances.iterators.iter().map(|&var| (all.window.symbols.name(var), value(var)));
    let indices: Vec<String> =
        named.filter(|(name, _)| !name.is_empty()).map(|(name, value)| format!("{name}={value}")).collect();
    let iteration =
        if indices.is_empty() { String::new() } else { format!(" in iteration {}", indices.join(", ")) };
    let kind = if end.is_write() { "write" } else { "read" };
    let line = end.new.statement.map_or(0, |it| pair.new.line(it.node));
    format!(
        "the {kind} of `{}`{iteration} (line {line})",
        element_text(pair.old.procedure, end.reference(), value)
    )
}

fn picture(
    all: &Correspondence,
    [first, second]: [&Computation; 2],
    pairs: &Set,
    point: &Point,
    budget: &Budget,
) -> Option<Picture> {
    let axes: Vec<Var> = first.instances.iterators.iter().rev().take(2).copied().collect();
    let is_array_syntax = axes.iter().any(|&var| all.window.symbols.name(var).is_empty());
    if is_array_syntax || first.instances.iterators != second.instances.iterators {
        return None;
    }
    all.in_plane(axes, point, budget, |plane| pictures::dependences(plane, &first.instances.domain, pairs))
}
