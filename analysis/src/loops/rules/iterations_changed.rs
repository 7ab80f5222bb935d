use fortdiff_poly::codegen::{self, Syntax};
use fortdiff_poly::{Affine, Budget, Set, Var};
use fortdiff_proof::Computation;
use fortdiff_results::{Picture, Rule, Severity, State};
use fortdiff_semantics::ir::Procedure;

use crate::framework::{Evidence, Observation, Pair};
use crate::loops::instances::{BUDGET, Links, Pairing};
use crate::loops::transformations::instance_text;

pub static RULE: Rule = Rule {
    name: "iterations-changed",
    summary: "The same statements run for other elements than before.",
    explanation: "\
The finding shows the loops that only the old or only the new version runs. After unrolling, tiling or peeling \
they are usually a forgotten remainder:

```fortran
do i = 1, n - 1, 2      ! was: do i = 1, n
  a(i) = b(i)
  a(i+1) = b(i+1)
end do
```

Add the code that it shows, here `if (mod(n, 2) == 1) a(n) = b(n)`, or correct the bounds. It is a warning \
where the loops were unrolled or tiled, and a note where only a bound or a test changed, which is mostly meant.",
};

const MAX_LISTED_LINES: usize = 16;

/// Each step of one side, with its iterations that the other side lacks.
fn unmatched<'p, 'a, 't>(
    pairing: &Pairing<'p, 'a, 't>,
    side: usize,
    budget: &Budget,
) -> Option<Vec<(&'p Computation<'a, 't>, Set)>> {
    let mut found = Vec::new();
    for step in pairing.sides.programs[side].computations.iter().filter(|it| it.shape.is_some()) {
        let mut left = step.instances.domain.clone();
        for (steps, link) in pairing.links_of(side, step) {
            left = left
                .subtract(&link.project_out(&steps[1 - side].instances.iterators, budget).ok()?, budget)
                .ok()?;
        }
        if !left.is_empty(budget).ok()? {
            found.push((step, left));
        }
    }
    Some(found)
}

fn listing(
    pairing: &Pairing,
    procedure: &Procedure,
    parts: &[(&Computation, Set)],
    budget: &Budget,
) -> Option<String> {
    let symbols = &pairing.sides.symbols;
    let names = |step: &Computation| {
        step.instances.iterators.iter().map(|&var| symbols.name(var)).collect::<Vec<_>>()
    };
    let statement = |(step, domain): &(&Computation, Set)| {
        let is_array_syntax = names(step).contains(&String::new());
        (!is_array_syntax).then(|| codegen::Statement {
            iterators: step.instances.iterators.clone(),
            domain: domain.clone(),
            schedule: step.instances.schedule.clone(),
        })
    };
    let code = codegen::generate(
        &parts.iter().map(statement).collect::<Option<Vec<_>>>()?,
        &pairing.sides.context,
        budget,
    )
    .ok()?;
    let deepest = names(parts.iter().map(|it| it.0).max_by_key(|it| it.instances.iterators.len())?);
    let text = |at: usize, values: &[String]| {
        parts[at]
            .0
            .statement
            .map(|it| instance_text(procedure, it.node, &names(parts[at].0), values))
            .unwrap_or_default()
    };
    let syntax = if procedure.is_c() { Syntax::C } else { Syntax::Fortran };
    let printed = code.print(
        syntax,
        &|var| symbols.name(var),
        &|depth| deepest.get(depth / 2).cloned().unwrap_or_else(|| format!("c{depth}")),
        &text,
    );
    let lines: Vec<&str> = printed.lines().collect();
    Some(if lines.len() > MAX_LISTED_LINES {
        lines[..MAX_LISTED_LINES].join("\n") + "\n..."
    } else {
        printed
    })
}

pub fn check<'t>(pair: &Pair<'_, 't>, links: &Links, out: &mut Evidence<'t>) {
    for pairing in &links.pairings(pair) {
        check_window(pair, pairing, out);
    }
}

fn check_window<'t>(pair: &Pair<'_, 't>, pairing: &Pairing<'_, '_, 't>, out: &mut Evidence<'t>) {
    let (budget, procedures) = (&Budget::new(BUDGET), [pair.old.procedure, pair.new.procedure]);
    let strides = |step: &Computation| step.instances.iterators.len() + step.instances.strided;
    let is_restructured = pairing.links.iter().any(|(steps, _)| {
        steps.iter().any(|it| it.instances.strided > 0) && strides(steps[0]) != strides(steps[1])
    });
    for (side, procedure) in procedures.into_iter().enumerate() {
        let Some(mut parts) = unmatched(pairing, side, budget) else { continue };
        let is_result = |(step, _): &(&Computation, Set)| {
            !step.references[0].subscripts.is_empty()
                || !procedure.variables[step.references[0].variable].is_temporary()
                || step.references[1..].iter().any(|it| it.identity == step.references[0].identity)
        };
        let Some((step, set)) = parts
            .iter()
            .find(|it| is_result(it) && !it.0.instances.iterators.is_empty())
            .or(parts.iter().find(|it| is_result(it)))
            .cloned()
        else {
            continue;
        };
        let is_loop = |steps: &[&Computation; 2]| steps.iter().any(|it| !it.instances.iterators.is_empty());
        let (Some((steps, _)), Some(point)) =
            (pairing.links_of(side, step).find(|it| is_loop(&it.0)), pairing.sample(&set, budget))
        else {
            continue;
        };
        let Some(place) = steps[1].statement else { continue };
        parts.truncate(MAX_LISTED_LINES);
        let (name, symbols) = (procedure.name_of(step.references[0].variable), &pairing.sides.symbols);
        let mut message = format!(
            "only the {} version runs these iterations of the assignment to `{name}`",
            ["old", "new"][side]
        );
        if is_restructured {
            message += ", if such sizes can occur";
        }
        let subscripts: Vec<String> = step.references[0]
            .subscripts
            .iter()
            .flatten()
            .filter_map(|it| {
                Some(
                    it.eval(
                        &it.vars()
                            .into_iter()
                            .map(|var| (var, point.get(&var).copied().unwrap_or(0)))
                            .collect(),
                    )?
                    .to_string(),
                )
            })
            .collect();
        let element = match (subscripts.is_empty(), procedure.is_c()) {
            (true, _) => name.clone(),
            (_, true) => format!("{name}[{}]", subscripts.join("][")),
            (_, false) => format!("{name}({})", subscripts.join(", ")),
        };
        let sizes = pairing.sizes(&point);
        let verb = ["no longer runs", "now also runs"][side];
        let witness = format!(
            "it {verb} for `{element}`{}",
            if sizes.is_empty() { String::new() } else { format!(" with {sizes}") }
        );
        let axes: Vec<Var> = step
            .instances
            .iterators
            .iter()
            .rev()
            .take(2)
            .copied()
            .filter(|&var| !symbols.name(var).is_empty())
            .collect();
        let flatten = |set: &Set| {
            let sized = set
                .substitute(&|var| {
                    pairing.is_size(var).then(|| Affine::constant(point.get(&var).copied().unwrap_or(0)))
                })
                .ok()?;
            sized
                .project_out(
                    &sized.vars().into_iter().filter(|var| !axes.contains(var)).collect::<Vec<_>>(),
                    budget,
                )
                .ok()
        };
        let picture = flatten(&step.instances.domain).zip(flatten(&set)).filter(|_| !axes.is_empty()).map(
            |(domain, marked)| {
                let (points, marked) = (
                    crate::pictures::points(&axes, &domain, &point),
                    crate::pictures::points(&axes, &marked, &point),
                );
                let (lost, gained) = if side == 0 { (marked, Vec::new()) } else { (Vec::new(), marked) };
                Picture {
                    axes: axes.iter().map(|&var| symbols.name(var)).collect(),
                    sizes,
                    points,
                    lost,
                    gained,
                    ..Picture::default()
                }
            },
        );
        let seen = Observation::new(
            &RULE,
            if is_restructured { Severity::Warning } else { Severity::Note },
            place.node,
            message,
        )
        .on(name)
        .about(["lost", "gained"][side]);
        out.has_counterexample = true;
        out.findings.push((
            State::Introduced,
            Observation {
                witness: Some(witness),
                listing: listing(pairing, procedure, &parts, budget),
                picture,
                ..seen
            },
        ));
    }
}
