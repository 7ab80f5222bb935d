//! Prints the loops that a loop-transforming directive stands for.

use fortdiff_poly::codegen::{self, Syntax};
use fortdiff_poly::{Affine, Budget, Piecewise, Set, Var};
use fortdiff_semantics::effects::{LoopBounds, Trace};
use fortdiff_semantics::ir::{Procedure, Statement};
use fortdiff_tree::{Kind, Node, NodeId};

use super::transformations::{Request, Transformation, iteration_number, transformations};
use crate::framework::Facts;

const BUDGET: u64 = 400_000;
const MAX_COPIES: i64 = 32;
/// A statement is cut short after this many characters in a line, and this many lines.
const MAX_LINE_LENGTH: usize = 160;
const MAX_LINES: usize = 12;

/// For each outermost loop that a directive rearranges, the loops that would result.
pub fn expansions(facts: &Facts) -> Vec<(NodeId, String)> {
    let expansion = |asked: Transformation| {
        let outermost = facts.trace().frames[asked.loops[0]].statement?;
        Some((outermost.node.id(), Nest::new(facts.trace(), &asked)?.expand()?))
    };
    transformations(facts, |_| true).into_iter().filter_map(expansion).collect()
}

pub fn syntax(procedure: &Procedure) -> Syntax {
    if procedure.is_c() { Syntax::C } else { Syntax::Fortran }
}

/// The loops that a transformation applies to.
struct Nest<'n, 'a, 't> {
    trace: &'n Trace<'a, 't>,
    asked: &'n Transformation<'t>,
    iterators: Vec<Var>,
    bounds: Vec<&'n LoopBounds>,
    domain: Set,
    body: Vec<&'a Statement<'t>>,
    budget: Budget,
}

/// Some iterations of the statement at a position in the body, and when they run.
struct Piece {
    position: usize,
    domain: Set,
    schedule: Vec<Affine>,
}

impl<'n, 'a, 't> Nest<'n, 'a, 't> {
    fn new(trace: &'n Trace<'a, 't>, asked: &'n Transformation<'t>) -> Option<Self> {
        let (budget, mut domain) = (Budget::new(BUDGET), Set::universe());
        let (mut iterators, mut bounds) = (Vec::new(), Vec::new());
        for frame in asked.loops.iter().map(|&id| &trace.frames[id]) {
            iterators.push(frame.iterator?);
            bounds.push(frame.bounds.as_ref()?);
            domain = domain.intersect(&frame.constraint, &budget).ok()?;
        }
        let innermost = trace.frames[*asked.loops.last()?].statement?.as_loop()?;
        let body = innermost
            .body
            .iter()
            .filter(|it| it.as_directive().is_none_or(|it| !it.body.is_empty()))
            .collect();
        Some(Self { trace, asked, iterators, bounds, domain, body, budget })
    }

    fn expand(&self) -> Option<String> {
        let indices: Vec<String> = self.iterators.iter().map(|&var| self.trace.symbols.name(var)).collect();
        let pieces = match self.asked.request {
            Request::Collapse(_) => return self.collapsed(),
            Request::Unroll(factor) | Request::UnrollAndJam(factor) | Request::Interleave(factor) => {
                self.unrolled(factor)?
            }
            Request::UnrollFully => {
                let span = self.bounds[0].last.minus(&self.bounds[0].first, &self.budget).ok()?;
                self.unrolled(span.as_affine()?.as_constant()? / self.bounds[0].step + 1)?
            }
            _ => self.rescheduled()?,
        };
        // The name of the loop for each entry of the schedule.
        let loop_names: Vec<String> = match &self.asked.request {
            Request::Permute(order) => order.iter().map(|&depth| indices[depth].clone()).collect(),
            Request::Tile(_) | Request::Stripe(_) => {
                indices.iter().map(|name| name.repeat(2)).chain(indices.clone()).collect()
            }
            Request::Reverse => indices.clone(),
            _ => [&[String::new()], &indices[..]].concat(),
        };
        let statement = |it: &Piece| codegen::Statement {
            iterators: self.iterators.clone(),
            domain: it.domain.clone(),
            schedule: it.schedule.clone(),
        };
        let statements: Vec<_> = pieces.iter().map(statement).collect();
        let code = codegen::generate(&statements, &Set::universe(), &self.budget).ok()?;
        let (procedure, symbols) = (self.trace.procedure, &self.trace.symbols);
        let loop_name = |depth: usize| loop_names.get(depth).cloned().unwrap_or_else(|| format!("c{depth}"));
        let text = |at: usize, values: &[String]| {
            instance_text(procedure, self.body[pieces[at].position].node, &indices, values)
        };
        Some(code.print(syntax(procedure), &|var| symbols.name(var), &loop_name, &text))
    }

    fn rescheduled(&self) -> Option<Vec<Piece>> {
        let mut pieces = Vec::new();
        for (position, statement) in self.body.iter().enumerate() {
            let mut schedule = self.asked.schedules(self.trace, statement, &|_| None)?.after;
            schedule.push(Affine::constant(position as i64));
            pieces.push(Piece { position, domain: self.domain.clone(), schedule });
        }
        Some(pieces)
    }

    /// `factor` copies of the body for each full group of iterations of the outermost loop, then the remainder.
    fn unrolled(&self, factor: i64) -> Option<Vec<Piece>> {
        const MAIN: i64 = 0;
        const REMAINDER: i64 = 1;
        if !(1..=MAX_COPIES).contains(&factor) {
            return None;
        }
        let (index, bounds, budget) = (self.iterators[0], self.bounds[0], &self.budget);
        let (number, direction) = (iteration_number(index, bounds)?, bounds.step.signum());
        let group_offset = number.floor_div(factor).ok()?.times(factor * bounds.step).ok()?;
        let group_end =
            group_offset.plus(bounds.first.as_affine()?).ok()?.offset((factor - 1) * bounds.step).ok()?;
        let is_full =
            Set::le(&group_end.times(direction).ok()?, &bounds.last.as_affine()?.times(direction).ok()?)
                .ok()?;
        let mut pieces = Vec::new();
        for (position, statement) in self.body.iter().enumerate() {
            let before = self.asked.schedules(self.trace, statement, &|_| None)?.before;
            let schedule = |part: i64, outer: Affine, copy: i64| {
                let order = match self.asked.request {
                    Request::Interleave(_) => [position as i64, copy],
                    _ => [copy, position as i64],
                };
                [&[Affine::constant(part), outer], &before[1..], &order.map(Affine::constant)].concat()
            };
            for copy in 0..factor {
                let own = Set::divisible(&number.offset(-copy).ok()?, factor)
                    .ok()?
                    .intersect(&is_full, budget)
                    .ok()?;
                let group_start =
                    Affine::var(index).offset(-copy * bounds.step).ok()?.times(direction).ok()?;
                let domain = self.domain.intersect(&own, budget).ok()?;
                pieces.push(Piece { position, domain, schedule: schedule(MAIN, group_start, copy) });
            }
            let domain = self.domain.subtract(&is_full, budget).ok()?;
            pieces.push(Piece { position, domain, schedule: schedule(REMAINDER, before[0].clone(), 0) });
        }
        Some(pieces)
    }

    fn text_of(&self, value: &Piecewise) -> Option<String> {
        let name = |var| self.trace.symbols.name(var);
        codegen::expression(value, &Set::universe(), syntax(self.trace.procedure), &name, &self.budget).ok()
    }

    /// As a factor in a product.
    fn trip_count_text(&self, bounds: &LoopBounds) -> Option<String> {
        let span = bounds.last.minus(&bounds.first, &self.budget).ok()?;
        let span = span.plus(&Affine::constant(bounds.step).into(), &self.budget).ok()?;
        let text = self.text_of(&span.times(bounds.step.signum()).ok()?)?;
        let text = if text.contains(' ') { format!("({text})") } else { text };
        Some(if bounds.step.abs() == 1 { text } else { format!("({text}/{})", bounds.step.abs()) })
    }

    /// One loop over a rectangular nest. No affine schedule gives its index.
    fn collapsed(&self) -> Option<String> {
        let (procedure, is_c) = (self.trace.procedure, self.trace.procedure.is_c());
        let (mut lines, mut trip_counts) = (Vec::new(), Vec::<String>::new());
        for (depth, bounds) in self.bounds.iter().enumerate().rev() {
            if self.iterators.iter().any(|&var| bounds.first.mentions(var) || bounds.last.mentions(var)) {
                return None;
            }
            let trips = self.trip_count_text(bounds)?;
            let quotient =
                trip_counts.iter().fold("pass".to_owned(), |text, count| format!("{text}/{count}"));
            let number = if depth == 0 {
                quotient
            } else if is_c {
                format!("{quotient}%{trips}")
            } else {
                format!(
                    "mod({quotient}, {})",
                    trips.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(&trips)
                )
            };
            let offset = if bounds.step == 1 { number } else { format!("({})*({number})", bounds.step) };
            let (index, first) =
                (self.trace.symbols.name(self.iterators[depth]), self.text_of(&bounds.first)?);
            lines.insert(0, format!("{index} = {first} + {offset}{}", if is_c { ";" } else { "" }));
            trip_counts.push(trips);
        }
        lines.extend(self.body.iter().map(|it| instance_text(procedure, it.node, &[], &[])));
        let (total, body) = (trip_counts.join("*"), lines.join("\n").replace('\n', "\n  "));
        Some(if is_c {
            format!("for (int pass = 0; pass < {total}; pass++) {{\n  {body}\n}}")
        } else {
            format!("do pass = 0, {total} - 1\n  {body}\nend do")
        })
    }
}

/// A statement's source with values in place of indices.
pub fn instance_text(
    procedure: &Procedure,
    statement: Node,
    indices: &[String],
    values: &[String],
) -> String {
    let (source, start) = (&procedure.document.source, statement.span().start as usize);
    let mut names: Vec<Node> = statement.subtree().filter(|it| it.kind() == Kind::Name).collect();
    names.sort_by_key(|name| name.span().start);
    let (mut text, mut copied) = (Vec::new(), start);
    for name in names {
        let is_named = |(index, _): &(&String, &String)| index.as_bytes().eq_ignore_ascii_case(name.value());
        let Some((_, value)) = indices.iter().zip(values).find(is_named) else { continue };
        let Some(between) = source.get(copied..name.span().start as usize) else { continue };
        let is_operand = name.parent().is_none_or(|it| matches!(it.kind(), Kind::Binary | Kind::Unary));
        text.extend(between);
        text.extend(
            if is_operand && value.contains([' ', '-', '*', '/']) {
                format!("({value})")
            } else {
                value.clone()
            }
            .bytes(),
        );
        copied = name.span().end as usize;
    }
    text.extend(source.get(copied..statement.span().end as usize).unwrap_or_default());
    let margin = source[..start].iter().rev().take_while(|&&byte| byte == b' ').count();
    shortened(&String::from_utf8_lossy(&text), margin)
}

/// Takes a margin off each line, and cuts long text short.
fn shortened(text: &str, margin: usize) -> String {
    let mut lines = Vec::new();
    for line in text.lines().take(MAX_LINES) {
        let blanks = line.len() - line.trim_start_matches(' ').len();
        let kept: String = line[blanks.min(margin)..].trim_end().chars().take(MAX_LINE_LENGTH).collect();
        lines.push(if kept.chars().count() == MAX_LINE_LENGTH { kept + " ..." } else { kept });
    }
    if text.lines().nth(MAX_LINES).is_some() {
        lines.push("...".to_owned());
    }
    lines.join("\n")
}
