//! The order of iterations that a loop-transforming directive asks for.
//!
//! A *schedule* gives each iteration a vector, and iterations run in the lexicographic order of their vectors
//! (Feautrier, "Some efficient solutions to the affine scheduling problem", 1992). For loops over `i` and `j` from 1:
//!
//! | Request | Schedule |
//! |---|---|
//! | none | `(i, j)` |
//! | `interchange` | `(j, i)` |
//! | `reverse` | `(-i)` |
//! | `stripe sizes(4)` | `((i-1) mod 4, i)` |
//! | `UNROLL_AND_JAM(2)` | `(floor((i-1)/2), j, i)` |
//! | `STRIPING(2)`, for the `s`-th statement | `(floor((i-1)/2), s, i)` |

use fortdiff_poly::{Affine, Var};
use fortdiff_semantics::effects::{FrameId, LoopBounds, Trace};
use fortdiff_semantics::ir::{Directive, Expr, Procedure, Statement, items, sole_loop};
use fortdiff_tree::{Kind, Node};

use crate::dependence::listed_names;
use crate::framework::Facts;

#[derive(Clone, Debug)]
pub enum Request {
    /// The depths of the loops, from the new outermost on.
    Permute(Vec<usize>),
    Reverse,
    Tile(Vec<i64>),
    /// Takes every n-th iteration of each loop, and then the next ones.
    Stripe(Vec<i64>),
    Unroll(i64),
    UnrollFully,
    /// Unrolls, and runs each statement for all the copies before the next.
    Interleave(i64),
    UnrollAndJam(i64),
    /// Merges this many loops.
    Collapse(usize),
    /// Splits the innermost loops before the statement of this number.
    Fission(usize),
}

pub struct Transformation<'t> {
    /// The directive or specifier.
    pub node: Node<'t>,
    pub request: Request,
    /// The loops that it rearranges, from the outermost. There is at least one.
    pub loops: Vec<FrameId>,
}

pub struct Schedules {
    pub before: Vec<Affine>,
    pub after: Vec<Affine>,
}

/// The transformations that a procedure's directives ask for, where their loops are affine.
pub fn transformations<'t>(facts: &Facts<'_, 't>, is_wanted: fn(Kind) -> bool) -> Vec<Transformation<'t>> {
    let has_wanted = |statement: &Statement| {
        statement.as_directive().is_some_and(|it| {
            is_wanted(it.node.kind()) || it.clauses.iter().any(|clause| is_wanted(clause.node.kind()))
        })
    };
    if !facts.procedure.body.iter().any(|statement| statement.any(&has_wanted)) {
        return Vec::new();
    }
    let (trace, mut found) = (facts.trace(), Vec::new());
    for (id, frame) in trace.frames.iter().enumerate() {
        let (Some(statement), Some(directive)) = (frame.statement, frame.directive()) else { continue };
        for clause in directive.clauses.iter().map(Some).chain([None]) {
            let node = clause.map_or(directive.node, |it| it.node);
            if is_wanted(node.kind())
                && let Some((request, loops)) = read(trace, id, directive, clause)
                && let Some(outermost) = loops.first().and_then(|&id| trace.frames[id].statement)
                && (facts.may_differ(outermost) || facts.may_differ(statement))
            {
                found.push(Transformation { node, request, loops });
            }
        }
    }
    found
}

/// The frames of the affine loops that hold nothing but each other.
fn perfect_nest(trace: &Trace, outermost: FrameId) -> Vec<FrameId> {
    let inner =
        |&frame: &FrameId| trace.frame_of(sole_loop(&trace.frames[frame].statement?.as_loop()?.body)?, frame);
    std::iter::successors(Some(outermost), inner)
        .take_while(|&id| trace.frames[id].bounds.is_some())
        .collect()
}

/// The arguments of a clause or specifier, if all are positive constants.
fn numbers(clause: &Expr, procedure: &Procedure) -> Option<Vec<i64>> {
    let written = clause
        .node
        .label()
        .attributes()
        .into_iter()
        .map(|(_, text)| String::from_utf8_lossy(&text).parse().ok());
    let operands = items(clause).into_iter().filter(|it| it.node.kind() != Kind::Token);
    let listed = operands.map(|it| it.as_integer().or_else(|| procedure.variables[it.variable()?].constant));
    written.chain(listed).map(|number| number.filter(|&it| it > 0)).collect()
}

/// What a clause asks for, or without one the directive itself, and the loops that this applies to.
fn read(
    trace: &Trace,
    frame: FrameId,
    directive: &Directive,
    clause: Option<&Expr>,
) -> Option<(Request, Vec<FrameId>)> {
    let own = || numbers(clause?, trace.procedure);
    let of = |kind| numbers(directive.clause(kind)?, trace.procedure);
    let kind = clause.map_or(directive.node.kind(), |it| it.node.kind());
    if kind == Kind::OclFissionPoint {
        return fission(trace, frame, own().and_then(|it| it.first().copied()).unwrap_or(1) as usize);
    }
    let nest = perfect_nest(trace, *trace.governed(frame, 1).first()?);
    let request = match kind {
        Kind::OmpInterchange if directive.clause(Kind::OmpPermutation).is_none() => {
            Request::Permute(vec![1, 0])
        }
        Kind::OmpInterchange => {
            Request::Permute(of(Kind::OmpPermutation)?.iter().map(|&it| it as usize - 1).collect())
        }
        Kind::OclLoopInterchange => {
            let index_name =
                |&id: &FrameId| Some(trace.variable(trace.frames[id].counter()?.variable()).name);
            let depth_of = |name: &Vec<u8>| {
                nest.iter().position(|id| index_name(id).is_some_and(|it| it.eq_ignore_ascii_case(name)))
            };
            // The list runs from the innermost loop outward.
            Request::Permute(listed_names(clause?.node).iter().rev().map(depth_of).collect::<Option<_>>()?)
        }
        Kind::OmpReverse => Request::Reverse,
        Kind::OmpTile => Request::Tile(of(Kind::OmpSizes)?),
        Kind::OmpStripe => Request::Stripe(of(Kind::OmpSizes)?),
        Kind::AccTile => Request::Tile(own()?.into_iter().rev().collect()),
        Kind::OclLoopBlocking => Request::Tile(vec![*own()?.first()?; nest.len()]),
        Kind::OmpUnroll if directive.clause(Kind::OmpFull).is_some() => Request::UnrollFully,
        Kind::OclUnrollFull => Request::UnrollFully,
        Kind::OmpUnroll => Request::Unroll(*of(Kind::OmpPartial)?.first()?),
        Kind::OclUnroll | Kind::HintUnroll => Request::Unroll(*own()?.first()?),
        // RIKEN-RCCS/A64FX_Tuning_Documents, `calcwait-striping.rst`.
        Kind::OclStriping => Request::Interleave(*own()?.first()?),
        Kind::OclUnrollAndJam | Kind::OclUnrollAndJamForce | Kind::HintUnrollAndJam => {
            Request::UnrollAndJam(*own()?.first()?)
        }
        Kind::OmpCollapse | Kind::AccCollapse => Request::Collapse(*own()?.first()? as usize),
        _ => return None,
    };
    let depth = match &request {
        Request::Permute(order) if !(0..order.len()).all(|depth| order.contains(&depth)) => return None,
        Request::Permute(order) => order.len(),
        Request::Tile(sizes) | Request::Stripe(sizes) => sizes.len(),
        Request::UnrollAndJam(_) => nest.len().max(2),
        Request::Collapse(count) => *count,
        _ => 1,
    };
    Some((request, nest.get(..depth)?.to_vec()))
}

/// A fission point splits the `depth` loops around it, and must stand directly in the innermost.
fn fission(trace: &Trace, point: FrameId, depth: usize) -> Option<(Request, Vec<FrameId>)> {
    let (frame, around) = (&trace.frames[point], trace.loops(point));
    let loops = &around[around.len().checked_sub(depth)?..];
    let is_direct =
        loops.last() == frame.parent.as_ref() && perfect_nest(trace, *loops.first()?).starts_with(loops);
    is_direct.then_some((Request::Fission(frame.statement?.id), loops.to_vec()))
}

/// How many iterations of a loop come before the one with this index.
pub fn iteration_number(index: Var, bounds: &LoopBounds) -> Option<Affine> {
    let offset = Affine::var(index).minus(bounds.first.as_affine()?).ok()?;
    offset.times(bounds.step.signum()).ok()?.floor_div(bounds.step.abs()).ok()
}

impl Transformation<'_> {
    /// Whether the compiler may decline it, where it finds that the numbers would change.
    pub fn is_hint(&self) -> bool {
        !matches!(
            self.node.kind(),
            Kind::OmpInterchange
                | Kind::OmpReverse
                | Kind::OmpTile
                | Kind::OmpStripe
                | Kind::OclUnrollAndJamForce
        )
    }

    /// When an iteration of a statement runs, before and after. `rename` is applied to both.
    pub fn schedules(
        &self,
        trace: &Trace,
        statement: &Statement,
        rename: &dyn Fn(Var) -> Option<Affine>,
    ) -> Option<Schedules> {
        let frames = self.loops.iter().map(|&id| &trace.frames[id]);
        let loops: Vec<(Var, &LoopBounds)> =
            frames.map(|it| it.iterator.zip(it.bounds.as_ref())).collect::<Option<_>>()?;
        let before: Vec<Affine> = loops
            .iter()
            .map(|&(index, bounds)| Affine::var(index).times(bounds.step.signum()).ok())
            .collect::<Option<_>>()?;
        let outside = |sizes: &[i64], entry: fn(Var, &LoopBounds, i64) -> Option<Affine>| {
            let outer = loops.iter().zip(sizes).map(|(&(index, bounds), &size)| entry(index, bounds, size));
            outer.chain(before.iter().cloned().map(Some)).collect::<Option<Vec<Affine>>>()
        };
        let after = match &self.request {
            Request::Permute(order) => order.iter().map(|&depth| before[depth].clone()).collect(),
            Request::Reverse => vec![before[0].times(-1).ok()?],
            Request::Tile(sizes) => outside(sizes, tile_origin)?,
            Request::Stripe(sizes) => {
                outside(sizes, |index, bounds, size| iteration_number(index, bounds)?.modulo(size).ok())?
            }
            Request::UnrollAndJam(factor) => {
                let (index, bounds) = loops[0];
                [&[iteration_number(index, bounds)?.floor_div(*factor).ok()?], &before[1..], &before[..1]]
                    .concat()
            }
            Request::Interleave(factor) => {
                let (index, bounds) = loops[0];
                let body = &trace.frames[self.loops[0]].statement?.as_loop()?.body;
                let position = body.iter().rposition(|it| it.id <= statement.id)?;
                let group = iteration_number(index, bounds)?.floor_div(*factor).ok()?;
                vec![group, Affine::constant(position as i64), before[0].clone()]
            }
            Request::Fission(point) => {
                [&[Affine::constant((statement.id > *point).into())], &before[..]].concat()
            }
            Request::Unroll(_) | Request::UnrollFully | Request::Collapse(_) => before.clone(),
        };
        let renamed = |schedule: Vec<Affine>| {
            schedule.iter().map(|it| it.substitute(rename).ok()).collect::<Option<_>>()
        };
        Some(Schedules { before: renamed(before)?, after: renamed(after)? })
    }
}

/// The first index of an iteration's tile, rather than the tile's number, so that generated loops have a stride.
fn tile_origin(index: Var, bounds: &LoopBounds, size: i64) -> Option<Affine> {
    let tile = iteration_number(index, bounds)?.floor_div(size).ok()?;
    let first = bounds.first.as_affine()?.times(bounds.step.signum()).ok()?;
    tile.times(size.checked_mul(bounds.step.abs())?).ok()?.plus(&first).ok()
}
