//! The order of iterations that a loop-transforming directive asks for.

use fortdiff_poly::codegen::{self, Syntax};
use fortdiff_poly::{Affine, Budget, Set, Var};
use fortdiff_semantics::effects::{FrameId, Trace};
use fortdiff_semantics::ir::{Directive, Expr, Procedure, Statement, items, sole_loop};
use fortdiff_tree::{Kind, Node, NodeId};

use crate::dependence::listed_names;
use crate::framework::Facts;

const BUDGET: u64 = 400_000;
const MAX_COPIES: i64 = 32;

#[derive(Clone, Debug)]
pub enum Request {
    /// The depths of the loops, from the new outermost on.
    Permute(Vec<usize>),
    Reverse,
    Tile(Vec<i64>),
    /// Takes every n-th iteration of each loop, and then the next ones.
    Stripe(Vec<i64>),
    /// `None` for all iterations.
    Unroll(Option<i64>),
    UnrollAndJam(i64),
    Collapse,
    /// Splits the innermost loops before the statement of this number.
    Fission(usize),
}

pub struct Transformation<'a, 't> {
    /// The directive or specifier.
    pub node: Node<'t>,
    /// The compiler may decline, where it finds that the numbers would change.
    pub is_hint: bool,
    pub request: Request,
    /// The loops that it rearranges, from the outermost.
    pub loops: Vec<FrameId>,
    pub body: &'a [Statement<'t>],
}

/// The frames of the loops that hold nothing but each other.
fn perfect_nest(trace: &Trace, outermost: FrameId) -> Vec<FrameId> {
    let inner = |&frame: &FrameId| {
        let only = sole_loop(&trace.frames[frame].statement?.as_loop()?.body)?;
        trace.frame_of(only, frame).filter(|&it| trace.frames[it].bounds.is_some())
    };
    std::iter::successors(Some(outermost).filter(|&it| trace.frames[it].bounds.is_some()), inner).collect()
}

fn numbers(clause: &Expr, procedure: &Procedure) -> Option<Vec<i64>> {
    let written = clause
        .node
        .label()
        .attributes()
        .into_iter()
        .map(|(_, text)| String::from_utf8_lossy(&text).parse().ok());
    let listed = items(clause)
        .into_iter()
        .filter(|it| it.node.kind() != Kind::Token)
        .map(|it| it.as_integer().or_else(|| procedure.variables[it.variable()?].constant));
    written.chain(listed).map(|number| number.filter(|&it| it > 0)).collect()
}

fn request(
    directive: &Directive,
    clause: Option<&Expr>,
    trace: &Trace,
    nest: &[FrameId],
) -> Option<(Request, usize)> {
    let of = |kind| directive.clause(kind).map_or(Some(Vec::new()), |it| numbers(it, trace.procedure));
    let own = || numbers(clause?, trace.procedure);
    let sized = |make: fn(Vec<i64>) -> Request, sizes: Vec<i64>| {
        Some(sizes.len()).filter(|&it| it > 0).map(|depth| (make(sizes), depth))
    };
    match clause.map_or(directive.node.kind(), |it| it.node.kind()) {
        Kind::OmpInterchange => {
            let order = Some(of(Kind::OmpPermutation)?).filter(|it| !it.is_empty()).unwrap_or(vec![2, 1]);
            let is_permutation = (1..=order.len() as i64).all(|it| order.contains(&it));
            is_permutation
                .then(|| (Request::Permute(order.iter().map(|&it| it as usize - 1).collect()), order.len()))
        }
        // The list runs from the innermost loop outward.
        Kind::OclLoopInterchange => {
            let depth_of = |name: &Vec<u8>| {
                nest.iter().position(|&id| {
                    trace.frames[id]
                        .counter()
                        .is_some_and(|it| trace.variable(it.variable()).name.eq_ignore_ascii_case(name))
                })
            };
            let order: Vec<usize> =
                listed_names(clause?.node).iter().rev().map(depth_of).collect::<Option<_>>()?;
            (0..order.len())
                .all(|it| order.contains(&it))
                .then(|| (Request::Permute(order.clone()), order.len()))
        }
        Kind::OmpReverse => Some((Request::Reverse, 1)),
        Kind::OmpTile => sized(Request::Tile, of(Kind::OmpSizes)?),
        Kind::OmpStripe => sized(Request::Stripe, of(Kind::OmpSizes)?),
        Kind::AccTile => sized(Request::Tile, own()?.into_iter().rev().collect()),
        Kind::OclLoopBlocking => sized(Request::Tile, vec![*own()?.first()?; nest.len()]),
        Kind::OmpUnroll if directive.clause(Kind::OmpFull).is_some() => Some((Request::Unroll(None), 1)),
        Kind::OclUnrollFull => Some((Request::Unroll(None), 1)),
        Kind::OmpUnroll => Some((Request::Unroll(Some(*of(Kind::OmpPartial)?.first()?)), 1)),
        Kind::OclUnroll | Kind::HintUnroll | Kind::OclStriping => {
            Some((Request::Unroll(Some(*own()?.first()?)), 1))
        }
        Kind::OclUnrollAndJam | Kind::OclUnrollAndJamForce | Kind::HintUnrollAndJam => {
            Some((Request::UnrollAndJam(*own()?.first()?), nest.len().max(2)))
        }
        Kind::OmpCollapse | Kind::AccCollapse => Some((Request::Collapse, *own()?.first()? as usize)),
        _ => None,
    }
}

/// The transformations that a procedure's directives ask for, where their loops are affine.
pub fn transformations<'a, 't>(
    facts: &Facts<'a, 't>,
    is_wanted: fn(Kind) -> bool,
) -> Vec<Transformation<'a, 't>> {
    let has_wanted = |it: &Statement| {
        it.as_directive().is_some_and(|it| {
            is_wanted(it.node.kind()) || it.clauses.iter().any(|it| is_wanted(it.node.kind()))
        })
    };
    if !facts.procedure.body.iter().any(|it| it.any(&has_wanted)) {
        return Vec::new();
    }
    let (trace, mut found) = (facts.trace(), Vec::new());
    let body_of = |frame: FrameId| {
        trace.frames[frame].statement.and_then(Statement::as_loop).map_or(&[][..], |it| &it.body)
    };
    for (id, frame) in trace.frames.iter().enumerate() {
        let Some((statement, directive)) = frame.statement.filter(|it| has_wanted(it)).zip(frame.directive())
        else {
            continue;
        };
        let nest = trace
            .governed(id, 1)
            .first()
            .map(|&outermost| perfect_nest(trace, outermost))
            .unwrap_or_default();
        for clause in directive.clauses.iter().map(Some).chain([None]) {
            let node = clause.map_or(directive.node, |it| it.node);
            let is_hint = !matches!(
                node.kind(),
                Kind::OmpInterchange
                    | Kind::OmpReverse
                    | Kind::OmpTile
                    | Kind::OmpStripe
                    | Kind::OclUnrollAndJamForce
            );
            let asked = match node.kind() {
                kind if !is_wanted(kind) => None,
                Kind::OclFissionPoint => {
                    let depth = clause
                        .and_then(|it| numbers(it, trace.procedure)?.first().copied())
                        .unwrap_or(1) as usize;
                    let around = trace.loops(id);
                    let loops = around.len().checked_sub(depth).map(|start| around[start..].to_vec());
                    let is_direct = |loops: &Vec<FrameId>| {
                        perfect_nest(trace, loops[0]).starts_with(loops)
                            && loops.last() == frame.parent.as_ref()
                    };
                    loops.filter(is_direct).map(|loops| (Request::Fission(statement.id), loops))
                }
                _ => request(directive, clause, trace, &nest)
                    .and_then(|(request, depth)| Some((request, nest.get(..depth)?.to_vec()))),
            };
            let asked = asked.filter(|(_, loops)| {
                !loops.is_empty()
                    && trace.frames[loops[0]]
                        .statement
                        .is_some_and(|it| facts.may_differ(it) || facts.may_differ(statement))
            });
            found.extend(asked.map(|(request, loops)| Transformation {
                node,
                is_hint,
                request,
                body: body_of(loops[loops.len() - 1]),
                loops,
            }));
        }
    }
    found
}

impl Transformation<'_, '_> {
    /// When an iteration of a statement runs, before and after. `rename` gives each index its name.
    pub fn times(
        &self,
        trace: &Trace,
        statement: usize,
        rename: &dyn Fn(Var) -> Option<Affine>,
    ) -> Option<[Vec<Affine>; 2]> {
        let (mut before, mut counts) = (Vec::new(), Vec::new());
        for frame in self.loops.iter().map(|&id| &trace.frames[id]) {
            let (index, nest) = (Affine::var(frame.iterator?), frame.bounds.as_ref()?);
            before.push(index.times(nest.step.signum()).ok()?.substitute(rename).ok()?);
            let count = nest.first.as_affine().and_then(|first| {
                index.minus(first).ok()?.times(nest.step.signum()).ok()?.floor_div(nest.step.abs()).ok()
            });
            counts.push(count.and_then(|it| it.substitute(rename).ok()));
        }
        let blocks = |sizes: &[i64], part: fn(&Affine, i64) -> fortdiff_poly::Result<Affine>| {
            counts
                .iter()
                .zip(sizes)
                .map(|(count, &size)| part(count.as_ref()?, size).ok())
                .collect::<Option<Vec<_>>>()
        };
        let after = match &self.request {
            Request::Permute(order) => order.iter().map(|&depth| before[depth].clone()).collect(),
            Request::Reverse => vec![before[0].times(-1).ok()?],
            Request::Tile(sizes) => {
                // The first index of each tile, so that the outer loops have a stride.
                let corner = |((block, size), &id): ((Affine, &i64), &FrameId)| {
                    let nest = trace.frames[id].bounds.as_ref()?;
                    let first =
                        nest.first.as_affine()?.times(nest.step.signum()).ok()?.substitute(rename).ok()?;
                    block.times(size.checked_mul(nest.step.abs())?).ok()?.plus(&first).ok()
                };
                let tiles = blocks(sizes, Affine::floor_div)?.into_iter().zip(sizes).zip(&self.loops);
                [tiles.map(corner).collect::<Option<_>>()?, before.clone()].concat()
            }
            Request::Stripe(sizes) => [blocks(sizes, Affine::modulo)?, before.clone()].concat(),
            Request::UnrollAndJam(factor) => {
                [&blocks(&[*factor], Affine::floor_div)?, &before[1..], &before[..1]].concat()
            }
            Request::Fission(point) => {
                [&[Affine::constant(i64::from(statement > *point))], &before[..]].concat()
            }
            Request::Unroll(_) | Request::Collapse => before.clone(),
        };
        Some([before, after])
    }

    fn expansion(&self, trace: &Trace) -> Option<String> {
        let (budget, is_c) = (&Budget::new(BUDGET), trace.procedure.is_c());
        let iterators: Vec<Var> =
            self.loops.iter().map(|&id| trace.frames[id].iterator).collect::<Option<_>>()?;
        let names: Vec<String> = iterators.iter().map(|&var| trace.symbols.name(var)).collect();
        let domain = self
            .loops
            .iter()
            .try_fold(Set::universe(), |all, &id| all.intersect(&trace.frames[id].constraint, budget))
            .ok()?;
        let body: Vec<&Statement> =
            self.body.iter().filter(|it| it.as_directive().is_none_or(|it| !it.body.is_empty())).collect();
        let nest = trace.frames[self.loops[0]].bounds.as_ref()?;
        let count = || {
            Affine::var(iterators[0])
                .minus(nest.first.as_affine()?)
                .ok()?
                .times(nest.step.signum())
                .ok()?
                .floor_div(nest.step.abs())
                .ok()
        };
        let trips = || {
            nest.last
                .minus(&nest.first, budget)
                .ok()?
                .as_affine()?
                .as_constant()
                .map(|span| span / nest.step + 1)
        };
        let (mut statements, mut sources) = (Vec::new(), Vec::new());
        let mut add = |domain: Set, schedule: Vec<Affine>, source: usize| {
            statements.push(codegen::Statement { iterators: iterators.clone(), domain, schedule });
            sources.push(source);
        };
        let outer = |name: &String| format!("{name}{name}");
        let loop_names: Vec<String> = match &self.request {
            Request::Collapse => return self.collapsed(trace, &body),
            Request::Unroll(_) | Request::UnrollAndJam(_) => {
                let factor = match self.request {
                    Request::Unroll(Some(factor)) | Request::UnrollAndJam(factor) => factor,
                    _ => trips()?,
                };
                let (count, last) =
                    (count().filter(|_| (1..=MAX_COPIES).contains(&factor))?, nest.last.as_affine()?);
                let start = count
                    .floor_div(factor)
                    .ok()?
                    .times(factor * nest.step)
                    .ok()?
                    .plus(nest.first.as_affine()?)
                    .ok()?;
                let is_full = Set::le(
                    &start.offset((factor - 1) * nest.step).ok()?.times(nest.step.signum()).ok()?,
                    &last.times(nest.step.signum()).ok()?,
                )
                .ok()?;
                for (source, statement) in body.iter().enumerate() {
                    let [before, _] = self.times(trace, statement.id, &|_| None)?;
                    let place = |part: i64, first: Affine, copy: i64| {
                        [
                            &[Affine::constant(part), first],
                            &before[1..],
                            &[Affine::constant(copy), Affine::constant(source as i64)],
                        ]
                        .concat()
                    };
                    for copy in 0..factor {
                        let own = Set::divisible(&count.offset(-copy).ok()?, factor)
                            .ok()?
                            .intersect(&is_full, budget)
                            .ok()?;
                        let first = Affine::var(iterators[0])
                            .offset(-copy * nest.step)
                            .ok()?
                            .times(nest.step.signum())
                            .ok()?;
                        add(domain.intersect(&own, budget).ok()?, place(0, first, copy), source);
                    }
                    add(domain.subtract(&is_full, budget).ok()?, place(1, before[0].clone(), 0), source);
                }
                [&[String::new()], &names[..]].concat()
            }
            request => {
                for (source, statement) in body.iter().enumerate() {
                    let [_, after] = self.times(trace, statement.id, &|_| None)?;
                    add(domain.clone(), [after, vec![Affine::constant(source as i64)]].concat(), source);
                }
                match request {
                    Request::Permute(order) => order.iter().map(|&depth| names[depth].clone()).collect(),
                    Request::Tile(_) | Request::Stripe(_) => {
                        names.iter().map(outer).chain(names.clone()).collect()
                    }
                    Request::Fission(_) => [&[String::new()], &names[..]].concat(),
                    _ => names.clone(),
                }
            }
        };
        let code = codegen::generate(&statements, &Set::universe(), budget).ok()?;
        let loop_name = |depth: usize| loop_names.get(depth).cloned().unwrap_or_else(|| format!("c{depth}"));
        let text = |at: usize, values: &[String]| {
            instance_text(trace.procedure, body[sources[at]].node, &names, values)
        };
        Some(code.print(
            if is_c { Syntax::C } else { Syntax::Fortran },
            &|var| trace.symbols.name(var),
            &loop_name,
            &text,
        ))
    }

    /// One loop, whose index has no affine schedule.
    fn collapsed(&self, trace: &Trace, body: &[&Statement]) -> Option<String> {
        let (budget, is_c) = (&Budget::new(BUDGET), trace.procedure.is_c());
        let syntax = if is_c { Syntax::C } else { Syntax::Fortran };
        let show = |value: &fortdiff_poly::Piecewise| {
            codegen::expression(value, &Set::universe(), syntax, &|var| trace.symbols.name(var), budget).ok()
        };
        let grouped = |text: String| if text.contains(' ') { format!("({text})") } else { text };
        let iterators: Vec<Var> = self.loops.iter().filter_map(|&id| trace.frames[id].iterator).collect();
        let (mut lines, mut counts): (Vec<String>, Vec<String>) = Default::default();
        for (at, &id) in self.loops.iter().enumerate().rev() {
            let nest = trace.frames[id]
                .bounds
                .as_ref()
                .filter(|it| !iterators.iter().any(|&var| it.first.mentions(var) || it.last.mentions(var)))?;
            let trips = nest
                .last
                .minus(&nest.first, budget)
                .ok()?
                .plus(&Affine::constant(nest.step).into(), budget)
                .ok()?
                .times(nest.step.signum())
                .ok()?;
            let trips = if nest.step.abs() == 1 {
                grouped(show(&trips)?)
            } else {
                format!("({}/{})", grouped(show(&trips)?), nest.step.abs())
            };
            let pass = counts.iter().fold("pass".to_owned(), |text, count| format!("{text}/{count}"));
            let offset = match (at, is_c) {
                (0, _) => pass,
                (_, true) => format!("{pass}%{trips}"),
                (_, false) => format!(
                    "mod({pass}, {})",
                    trips.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(&trips)
                ),
            };
            let offset = if nest.step == 1 { offset } else { format!("({})*({offset})", nest.step) };
            lines.insert(
                0,
                format!(
                    "{} = {} + {offset}{}",
                    trace.symbols.name(iterators[at]),
                    show(&nest.first)?,
                    if is_c { ";" } else { "" }
                ),
            );
            counts.push(trips);
        }
        lines.extend(body.iter().map(|it| instance_text(trace.procedure, it.node, &[], &[])));
        let (total, lines) = (counts.join("*"), lines.join("\n").replace('\n', "\n  "));
        Some(if is_c {
            format!("for (int pass = 0; pass < {total}; pass++) {{\n  {lines}\n}}")
        } else {
            format!("do pass = 0, {total} - 1\n  {lines}\nend do")
        })
    }
}

/// A statement's source with values in place of indices. A long one is cut short.
pub fn instance_text(
    procedure: &Procedure,
    statement: Node,
    indices: &[String],
    values: &[String],
) -> String {
    const MAX_LENGTH: usize = 160;
    const MAX_LINES: usize = 12;
    let (source, mut text, mut from) =
        (&procedure.document.source, Vec::new(), statement.span().start as usize);
    let mut names: Vec<Node> = statement.subtree().filter(|it| it.kind() == Kind::Name).collect();
    names.sort_by_key(|it| it.span().start);
    for name in names {
        let value =
            indices.iter().zip(values).find(|(index, _)| index.as_bytes().eq_ignore_ascii_case(name.value()));
        if let Some((_, value)) = value.filter(|_| name.span().start as usize >= from) {
            let is_bare = !value.contains([' ', '-', '*', '/'])
                || name.parent().is_some_and(|it| !matches!(it.kind(), Kind::Binary | Kind::Unary));
            text.extend(&source[from..name.span().start as usize]);
            text.extend(if is_bare { value.clone() } else { format!("({value})") }.bytes());
            from = name.span().end as usize;
        }
    }
    text.extend(&source[from..from.max(statement.span().end as usize)]);
    let text = String::from_utf8_lossy(&text);
    let margin = source[..statement.span().start as usize].iter().rev().take_while(|it| **it == b' ').count();
    let shown = |line: &str| {
        let blanks = line.len() - line.trim_start_matches(' ').len();
        let kept: String = line[blanks.min(margin)..].trim_end().chars().take(MAX_LENGTH).collect();
        if kept.chars().count() == MAX_LENGTH { kept + " ..." } else { kept }
    };
    let lines =
        text.lines().take(MAX_LINES).map(shown).chain(text.lines().nth(MAX_LINES).map(|_| "...".to_owned()));
    lines.collect::<Vec<_>>().join("\n")
}

/// For each outermost loop that a directive rearranges, the loops that would result.
pub fn expansions(facts: &Facts) -> Vec<(NodeId, String)> {
    let expansion = |it: Transformation| {
        Some((facts.trace().frames[it.loops[0]].statement?.node.id(), it.expansion(facts.trace())?))
    };
    transformations(facts, |_| true).into_iter().filter_map(expansion).collect()
}
