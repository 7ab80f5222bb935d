use std::collections::BTreeSet;

use fortdiff_poly::{Budget, Point, Result, Set, Var, codegen};
use fortdiff_proof::Computation;
use fortdiff_results::{Picture, Rule, Severity, State};
use fortdiff_semantics::ir::Procedure;

use crate::framework::{Evidence, Observation, Pair};
use crate::loops::correspondence::{BUDGET, Correspondence, Link, Links, Side, element_text};
use crate::loops::expansion::{instance_text, syntax};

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
where the loops were unrolled or tiled, and a note where a bound or a test changed but has the same variables, as when it is off by one.",
};

const MAX_LISTED_LINES: usize = 16;

/// The iterations of an assignment that the other version lacks.
struct Unmatched<'p, 'a, 't> {
    computation: &'p Computation<'a, 't>,
    iterations: Set,
}

pub fn check<'t>(pair: &Pair<'_, 't>, links: &Links, out: &mut Evidence<'t>) {
    for correspondence in links.correspondences(pair) {
        let budget = &Budget::new(BUDGET);
        for (side, procedure) in [(Side::Old, pair.old.procedure), (Side::New, pair.new.procedure)] {
            if let Some(seen) = observation(&correspondence, side, procedure, budget) {
                out.has_counterexample = true;
                out.findings.push((State::Introduced, seen));
            }
        }
    }
}

fn unmatched<'p, 'a, 't>(
    all: &Correspondence<'p, 'a, 't>,
    side: Side,
    budget: &Budget,
) -> Result<Vec<Unmatched<'p, 'a, 't>>> {
    let mut found = Vec::new();
    for computation in all.assignments(side) {
        let mut iterations = computation.instances.domain.clone();
        for link in all.links_of(side, computation) {
            iterations = iterations.subtract(&all.image(link, side, budget)?, budget)?;
        }
        if !iterations.is_empty(budget)? {
            found.push(Unmatched { computation, iterations });
        }
    }
    Ok(found)
}

/// Whether an assignment does more than set a scalar temporary.
fn gives_result(procedure: &Procedure, computation: &Computation) -> bool {
    let [target, reads @ ..] = &computation.references[..] else { return false };
    !target.subscripts.is_empty()
        || !procedure.variables[target.variable].is_temporary()
        || reads.iter().any(|it| it.identity == target.identity)
}

fn is_unrolled_or_tiled(all: &Correspondence, link: &Link) -> bool {
    let [old, new] = Side::BOTH.map(|side| &all.end(link, side).instances);
    old.strided + new.strided > 0 && old.iterators.len() + old.strided != new.iterators.len() + new.strided
}

/// Whether the bounds and the tests of both versions mention the same variables.
fn has_same_sizes(all: &Correspondence) -> bool {
    let [old, new] = Side::BOTH.map(|side| {
        let symbols = all.assignments(side).flat_map(|it| it.instances.domain.vars());
        symbols.filter(|&var| all.is_size(var)).collect::<BTreeSet<Var>>()
    });
    old == new
}

fn observation<'t>(
    all: &Correspondence<'_, '_, 't>,
    side: Side,
    procedure: &Procedure,
    budget: &Budget,
) -> Option<Observation<'t>> {
    let parts = unmatched(all, side, budget).ok()?;
    let results = parts.iter().filter(|it| gives_result(procedure, it.computation));
    let shown = results.min_by_key(|it| it.computation.instances.iterators.is_empty())?;
    let link = all.links_of(side, shown.computation).find(|link| all.is_in_loop(link))?;
    let (place, point) = (all.end(link, Side::New).statement?, all.witness(&shown.iterations, budget)?);

    let (version, verb, aspect) = match side {
        Side::Old => ("old", "no longer runs", "lost"),
        Side::New => ("new", "now also runs", "gained"),
    };
    let target = &shown.computation.references[0];
    let name = procedure.name_of(target.variable);
    let mut message =
        format!("only the {version} version runs these iterations of the assignment to `{name}`");
    let mut severity = Severity::Note;
    if all.links.iter().any(|link| is_unrolled_or_tiled(all, link)) {
        message += ", if such sizes can occur";
        severity = Severity::Warning;
    } else if !has_same_sizes(all) {
        // The edit plainly tests something else, and the program may tie that to what was tested before.
        return None;
    }
    let element = element_text(procedure, target, |var| point.get(&var).copied().unwrap_or(0));
    let (mut witness, sizes) = (format!("it {verb} for `{element}`"), all.sizes(&point));
    if !sizes.is_empty() {
        witness += &format!(" with {sizes}");
    }
    Some(Observation {
        witness: Some(witness),
        picture: picture(all, side, shown, &point, budget).map(|it| Picture { sizes, ..it }),
        listing: listing(all, procedure, &parts[..parts.len().min(MAX_LISTED_LINES)], budget),
        ..Observation::new(&RULE, severity, place.node, message).on(name).about(aspect)
    })
}

fn picture(
    all: &Correspondence,
    side: Side,
    part: &Unmatched,
    point: &Point,
    budget: &Budget,
) -> Option<Picture> {
    let instances = &part.computation.instances;
    let mut axes: Vec<Var> = instances.iterators.iter().rev().take(2).copied().collect();
    axes.retain(|&var| !all.window.symbols.name(var).is_empty());
    all.in_plane(axes, point, budget, |plane| {
        let (plain, marked) =
            (plane.picture(plane.points(&instances.domain)?), plane.points(&part.iterations)?);
        Some(match side {
            Side::Old => Picture { lost: marked, ..plain },
            Side::New => Picture { gained: marked, ..plain },
        })
    })
}

/// Loops that run the unmatched iterations. `None` for array syntax, whose iterators have no names.
fn listing(
    all: &Correspondence,
    procedure: &Procedure,
    parts: &[Unmatched],
    budget: &Budget,
) -> Option<String> {
    let symbols = &all.window.symbols;
    let (mut statements, mut indices) = (Vec::new(), Vec::<Vec<String>>::new());
    for Unmatched { computation, iterations } in parts {
        let instances = &computation.instances;
        indices.push(instances.iterators.iter().map(|&var| symbols.name(var)).collect());
        statements.push(codegen::Statement {
            iterators: instances.iterators.clone(),
            domain: iterations.clone(),
            schedule: instances.schedule.clone(),
        });
    }
    if indices.iter().flatten().any(String::is_empty) {
        return None;
    }
    let code = codegen::generate(&statements, &all.window.context, budget).ok()?;
    let deepest = indices.iter().max_by_key(|it| it.len())?;
    // A schedule has a constant between every two loops.
    let loop_name = |depth: usize| deepest.get(depth / 2).cloned().unwrap_or_else(|| format!("c{depth}"));
    let text = |at: usize, values: &[String]| {
        parts[at]
            .computation
            .statement
            .map(|it| instance_text(procedure, it.node, &indices[at], values))
            .unwrap_or_default()
    };
    let printed = code.print(syntax(procedure), &|var| symbols.name(var), &loop_name, &text);
    let lines: Vec<&str> = printed.lines().collect();
    Some(if lines.len() > MAX_LISTED_LINES {
        lines[..MAX_LISTED_LINES].join("\n") + "\n..."
    } else {
        printed
    })
}
