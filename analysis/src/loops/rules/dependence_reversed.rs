use fortdiff_poly::{Affine, Budget, Point, Result, Set, Var};
use fortdiff_proof::{ArrayReference, Computation};
use fortdiff_results::{Picture, Rule, Severity, State};
use fortdiff_semantics::dependence::accumulator;
use fortdiff_semantics::effects::{primed, unprimed};
use fortdiff_semantics::ir::Action;
use fortdiff_tree::Kind;

use crate::dependence::reversed_dependences;
use crate::framework::{Evidence, Facts, Observation, Pair};
use crate::loops::instances::{BUDGET, Links, Pairing};
use crate::loops::transformations::transformations;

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
`!OCL LOOP_INTERCHANGE`, `LOOP_BLOCKING`, `UNROLL_AND_JAM` or `FISSION_POINT`.",
};

pub fn check_directives<'t>(facts: &Facts<'_, 't>, _: &Links, out: &mut Vec<Observation<'t>>) {
    use Kind as K;
    let reorders = |kind| {
        matches!(
            kind,
            K::OmpInterchange
                | K::OmpReverse
                | K::OmpTile
                | K::OmpStripe
                | K::OclLoopInterchange
                | K::OclLoopBlocking
                | K::OclFissionPoint
        ) || matches!(kind, K::OclUnrollAndJam | K::OclUnrollAndJamForce | K::HintUnrollAndJam)
    };
    for asked in transformations(facts, reorders) {
        let (trace, budget) = (facts.trace(), &Budget::new(BUDGET));
        let depth = trace.frames[asked.loops[0]].depth;
        let order = |first: usize, second: usize| {
            let own = asked.times(trace, first, &|_| None)?;
            let other = asked.times(trace, second, &|var| {
                (trace.symbols.level(var) >= depth).then(|| Affine::var(primed(var)))
            })?;
            Set::lex_less(&own[0], &other[0])
                .ok()?
                .intersect(&Set::lex_less(&other[1], &own[1]).ok()?, budget)
                .ok()
        };
        for mut seen in reversed_dependences(&RULE, trace, asked.node, &asked.loops, &order) {
            if asked.is_hint {
                seen.message += ", unless the compiler declines";
                seen.severity = Severity::Warning;
            }
            out.push(seen);
        }
    }
}

fn is_accumulation(step: &Computation) -> bool {
    matches!(step.statement.map(|it| &it.action), Some(Action::Assign { target, value }) if accumulator(value, target, false).is_some())
}

/// One reference of a step, and the step that does the same work in the new version.
type End<'e, 'a, 't> = (&'e ([&'e Computation<'a, 't>; 2], Set), usize);

fn time(step: &Computation, touch: usize) -> Vec<Affine> {
    if touch == 0 { step.instances.schedule.clone() } else { step.read_time.clone() }
}

/// The pairs of instances that touch one element, and whose order the change turned round.
fn reversed(
    ((steps, link), touch): End,
    ((other_steps, other_link), other_touch): End,
    budget: &Budget,
) -> Result<Set> {
    let is_index = |var: Var| other_steps.iter().any(|it| it.instances.iterators.contains(&var));
    let rename = |var| is_index(var).then(|| Affine::var(primed(var)));
    let mut pairs = link.intersect(&other_link.substitute(&rename)?, budget)?;
    for (own, other) in steps[0].references[touch]
        .subscripts
        .iter()
        .flatten()
        .zip(other_steps[0].references[other_touch].subscripts.iter().flatten())
    {
        pairs = pairs.intersect(&own.eq_set(&other.substitute(&rename)?, budget)?, budget)?;
    }
    let times = |side: usize| {
        let mut both = [
            time(steps[side], touch),
            time(other_steps[side], other_touch)
                .iter()
                .map(|it| it.substitute(&rename))
                .collect::<Result<_>>()?,
        ];
        let length = both[0].len().max(both[1].len());
        both.iter_mut().for_each(|it| it.resize(length, Affine::constant(0)));
        Ok(both)
    };
    let ([first, second], [new_first, new_second]) = (times(0)?, times(1)?);
    pairs
        .intersect(&Set::lex_less(&first, &second)?, budget)?
        .intersect(&Set::lex_less(&new_second, &new_first)?, budget)
}

pub fn check<'t>(pair: &Pair<'_, 't>, links: &Links, out: &mut Evidence<'t>) {
    for pairing in &links.pairings(pair) {
        check_window(pair, pairing, out);
    }
}

fn check_window<'t>(pair: &Pair<'_, 't>, pairing: &Pairing<'_, '_, 't>, out: &mut Evidence<'t>) {
    let (budget, procedure, mut reported) = (&Budget::new(BUDGET), pair.old.procedure, Vec::new());
    let ends: Vec<End> = pairing
        .links
        .iter()
        .flat_map(|link| {
            (0..link.0[0].references.len().min(link.0[1].references.len())).map(move |touch| (link, touch))
        })
        .collect();
    let writes: Vec<End> = ends.iter().copied().filter(|it| it.1 == 0).collect();
    let sums: Vec<&Computation> =
        writes.iter().map(|(link, _)| link.0[0]).filter(|it| is_accumulation(it)).collect();
    let is_sum = |step: &Computation| sums.iter().any(|&it| std::ptr::addr_eq(it, step));
    let conflicts = ends.iter().flat_map(|&first| {
        if first.1 == 0 { &ends } else { &writes }.iter().map(move |&second| (first, second))
    });
    for (first, second) in conflicts.take_while(|_| budget.left() > 0) {
        let (steps, touches): ([&Computation; 2], [&ArrayReference; 2]) = (
            [first.0.0[0], second.0.0[0]],
            [first, second].map(|(link, touch)| &link.0[0].references[touch]),
        );
        let variable = &procedure.variables[touches[0].variable];
        let in_loops = [first, second]
            .iter()
            .any(|(link, _)| link.0.iter().any(|it| !it.instances.iterators.is_empty()));
        // Each iteration has its own value of a temporary, and sums may be taken in any order.
        let is_harmless = variable.is_temporary()
            && in_loops
            && touches[0]
                .subscripts
                .iter()
                .flatten()
                .all(|it| it.vars().into_iter().all(|var| pairing.is_size(var)))
            || steps.iter().all(|it| it.references[0].identity == touches[0].identity && is_sum(it));
        let is_known = touches.iter().all(|it| it.subscripts.iter().all(Option::is_some));
        if touches[0].identity != touches[1].identity
            || is_harmless
            || !is_known
            || reported.contains(&touches[0].identity)
        {
            continue;
        }
        let Some((pairs, point)) = reversed(first, second, budget)
            .ok()
            .and_then(|pairs| Some((pairs.clone(), pairing.sample(&pairs, budget)?)))
        else {
            continue;
        };
        let Some(statement) = second.0.0[1].statement else { continue };
        reported.push(touches[0].identity);
        let name = procedure.name_of(touches[0].variable);
        let [early, late] = [(first, false), (second, true)]
            .map(|(end, is_second)| deed(pair, pairing, end, &point, is_second));
        let mut message = format!("the new order reverses a dependence on `{name}`, so results change");
        if steps.iter().any(|it| it.is_guarded) {
            message += " if both statements run";
        } else if in_loops {
            message += " unless the values happen to be equal";
        }
        let sizes = pairing.sizes(&point);
        let witness = format!(
            "{early} used to come before {late}, and now comes after{}",
            if sizes.is_empty() { String::new() } else { format!(" (with {sizes})") }
        );
        let picture = picture(pairing, steps, &pairs, &point, budget).map(|it| Picture { sizes, ..it });
        let seen = Observation::new(
            &RULE,
            if in_loops { Severity::Warning } else { Severity::Note },
            statement.node,
            message,
        )
        .on(name);
        out.has_counterexample = true;
        out.findings.push((State::Introduced, Observation { witness: Some(witness), picture, ..seen }));
    }
}

/// Such as "the write of `g(1, 2)` at line 5 (i=1, j=2)".
fn deed(pair: &Pair, pairing: &Pairing, ((steps, _), touch): End, point: &Point, is_second: bool) -> String {
    let value = |var: Var| {
        point.get(&if is_second && !pairing.is_size(var) { primed(var) } else { var }).copied().unwrap_or(0)
    };
    let (own, symbols) = (&steps[0].references[touch], &pairing.sides.symbols);
    let at: Point =
        own.subscripts.iter().flatten().flat_map(|it| it.vars()).map(|var| (var, value(var))).collect();
    let subscripts: Vec<String> =
        own.subscripts.iter().flatten().filter_map(|it| Some(it.eval(&at)?.to_string())).collect();
    let element = match (&subscripts[..], pair.old.procedure.is_c()) {
        ([], _) => String::new(),
        (_, true) => format!("[{}]", subscripts.join("][")),
        (_, false) => format!("({})", subscripts.join(", ")),
    };
    let named = steps[0].instances.iterators.iter().filter(|&&var| !symbols.name(var).is_empty());
    let indices: Vec<String> = named.map(|&var| format!("{}={}", symbols.name(var), value(var))).collect();
    let iteration =
        if indices.is_empty() { String::new() } else { format!(" in iteration {}", indices.join(", ")) };
    let line = steps[1].statement.map_or(0, |it| pair.new.line(it.node));
    format!(
        "the {} of `{}{element}`{iteration} (line {line})",
        if touch == 0 { "write" } else { "read" },
        pair.old.procedure.name_of(own.variable)
    )
}

fn picture(
    pairing: &Pairing,
    steps: [&Computation; 2],
    pairs: &Set,
    point: &Point,
    budget: &Budget,
) -> Option<Picture> {
    let axes: Vec<Var> = steps[0].instances.iterators.iter().rev().take(2).copied().collect();
    let symbols = &pairing.sides.symbols;
    if axes.is_empty()
        || steps[0].instances.iterators != steps[1].instances.iterators
        || axes.iter().any(|&var| symbols.name(var).is_empty())
    {
        return None;
    }
    let flatten = |set: &Set| {
        let sized = set
            .substitute(&|var| {
                pairing.is_size(var).then(|| Affine::constant(point.get(&var).copied().unwrap_or(0)))
            })
            .ok()?;
        sized
            .project_out(
                &sized.vars().into_iter().filter(|&var| !axes.contains(&unprimed(var))).collect::<Vec<_>>(),
                budget,
            )
            .ok()
    };
    let mut picture =
        crate::pictures::dependences(&axes, &flatten(&steps[0].instances.domain)?, &flatten(pairs)?, point)?;
    picture.axes = axes.iter().map(|&var| symbols.name(var)).collect();
    Some(picture)
}
