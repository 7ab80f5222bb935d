//! Whether each iteration sets a variable before it reads it, and whether it only accumulates into one.

use fortdiff_poly::flow::{self, SourceKind};
use fortdiff_poly::{Affine, Budget, Piecewise, Set, Var};
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

use crate::effects::{Access, FrameId, Role, Trace};
use crate::ir::{Action, Expr, Form, Operator, Usage};

const FLOW_BUDGET: u64 = 100_000;
const MAX_SOURCES: usize = 24;
/// Names the elements of a whole dimension. No symbol has so high a number.
const WHOLE: u32 = 1 << 26;

/// Whether, within one run of a frame, every read among these accesses gets what one of them wrote.
pub fn is_set_before_use(trace: &Trace, scope: FrameId, group: &[&Access], allowance: &Budget) -> bool {
    let mut settled = Settled::default();
    group.iter().enumerate().all(|(at, access)| {
        settled.note(trace, scope, access);
        let earlier = || group[..at].iter().rev().take(4 * MAX_SOURCES);
        access.usage != Usage::Read
            || trace.up_to(access.frame, scope).any(|frame| settled.frames.get(&frame) == Some(&0))
            || earlier().any(|write| plainly_covers(trace, scope, write, access))
            || !access.subscripts.is_empty()
                && has_sources(trace, scope, group, at, allowance).unwrap_or(false)
    })
}

/// For each frame, how many of its branches have yet to set the whole variable.
#[derive(Default)]
struct Settled {
    frames: FxHashMap<FrameId, usize>,
    arms: FxHashMap<usize, usize>,
}

impl Settled {
    fn note(&mut self, trace: &Trace, scope: FrameId, access: &Access) {
        let is_whole =
            access.subscripts.iter().all(Option::is_none) && access.variable == trace.root(access.variable);
        if !is_whole || !access.is_total && access.usage != Usage::Bind {
            return;
        }
        for id in trace.up_to(access.frame, scope) {
            let frame = &trace.frames[id];
            if self.frames.insert(id, 0).is_some() || frame.is_loop() {
                return;
            }
            if let Some((statement, Action::Branch { arms, .. })) = frame.statement.map(|it| (it, &it.action))
            {
                let ends_here =
                    |arm: &&crate::ir::Arm| arm.body.last().is_none_or(|last| last.as_jump().is_none());
                let needed = arms.iter().filter(ends_here).count()
                    + usize::from(arms.iter().all(|arm| arm.test.is_some()));
                let missing = self.arms.entry(statement.id).or_insert(needed);
                let is_counted = arms.iter().filter(ends_here).any(|arm| {
                    arm.body.iter().any(|it| (it.id..=it.last_id()).contains(&access.statement.id))
                });
                *missing = missing.saturating_sub(usize::from(is_counted));
                if *missing > 0 {
                    return;
                }
            }
        }
    }
}

/// The same elements, in the same iterations, under no further condition.
fn plainly_covers(trace: &Trace, scope: FrameId, write: &Access, read: &Access) -> bool {
    let is_within = |(own, other): (&Option<Piecewise>, &Option<Piecewise>)| own.is_none() || own == other;
    let holds_for_read = |id: FrameId| {
        let frame = &trace.frames[id];
        let mut around = trace.up_to(read.frame, scope).map(|other| (other, &trace.frames[other]));
        let is_alike = |(other, theirs): (FrameId, &crate::effects::Frame)| {
            other == id
                || !frame.is_loop()
                    && theirs.constraint == frame.constraint
                    && frame.literals.iter().all(|it| theirs.literals.contains(it))
        };
        !frame.is_loop() && frame.literals.is_empty() && frame.constraint.is_plainly_universe()
            || around.any(is_alike)
    };
    write.is_total
        && (write.variable == read.variable || write.variable == trace.root(read.variable))
        && write.subscripts.iter().zip(&read.subscripts).all(is_within)
        && trace.up_to(write.frame, scope).all(holds_for_read)
}

fn has_sources(
    trace: &Trace,
    scope: FrameId,
    group: &[&Access],
    read: usize,
    allowance: &Budget,
) -> Option<bool> {
    let budget = Budget::new(FLOW_BUDGET.min(allowance.left()));
    let (before, depth) = (budget.left(), trace.frames[scope].depth);
    let is_data = |var: Var| {
        var.0 < WHOLE && trace.symbols.level(var) > depth && trace.symbols.role(var) == Role::Opaque
    };
    let sink = as_flow_access(trace, scope, group[read], &budget)
        .filter(|it| !it.subscripts.iter().flat_map(Affine::vars).any(is_data))?;
    let is_sure = |write: &&&Access| {
        let own_frames = trace
            .up_to(write.frame, scope)
            .filter(|&id| !trace.lineage(group[read].frame).any(|other| other == id));
        let mut conditions = own_frames
            .map(|id| &trace.frames[id])
            .flat_map(|it| it.literals.iter().map(|it| it.0).chain(it.constraint.vars()));
        write.is_total && write.variable == group[read].variable && !conditions.any(is_data)
    };
    let sources =
        group.iter().filter(is_sure).filter_map(|write| as_flow_access(trace, scope, write, &budget));
    let sources: Vec<flow::Access> = sources
        .filter(|it| !it.subscripts.iter().flat_map(Affine::vars).any(is_data))
        .take(MAX_SOURCES)
        .collect();
    let sources: Vec<_> = sources.iter().map(|source| (SourceKind::Must, source)).collect();
    let answer =
        flow::analyze(&sink, &sources, &budget).and_then(|flow| flow.may_lack_source.is_empty(&budget));
    let _ = allowance.spend(before - budget.left());
    answer.ok()
}

fn as_flow_access(trace: &Trace, scope: FrameId, access: &Access, budget: &Budget) -> Option<flow::Access> {
    let mut domain = trace.domain(access.frame, budget).ok()?.intersect(&access.extent, budget).ok()?;
    for (symbol, truth) in trace.literals(access.frame) {
        let holds = Set::equal(&Affine::var(symbol), &Affine::constant(0)).ok()?;
        domain =
            if truth { domain.subtract(&holds, budget) } else { domain.intersect(&holds, budget) }.ok()?;
    }
    let (mut iterators, mut schedule) = (Vec::new(), Vec::new());
    for frame in trace.loops(access.frame).into_iter().filter(|&id| id > scope).map(|id| &trace.frames[id]) {
        iterators.push(frame.iterator?);
        let sense = frame.bounds.as_ref().map_or(1, |nest| nest.step.signum());
        schedule.extend([
            Affine::constant(frame.accesses.start as i64),
            Affine::var(frame.iterator?).times(sense).ok()?,
        ]);
    }
    schedule.push(Affine::constant(trace.position(access) as i64));
    let mut element_vars: Vec<Var> =
        access.extent.vars().into_iter().filter(|&var| trace.symbols.role(var) == Role::Element).collect();
    let mut subscripts = Vec::new();
    for (dimension, subscript) in access.subscripts.iter().enumerate() {
        let whole = Var(WHOLE + dimension as u32);
        if subscript.is_none() {
            element_vars.push(whole);
            if let Some((lower, upper)) = trace
                .shapes
                .get(&access.variable)
                .and_then(|shape| shape.get(dimension))
                .filter(|_| !access.is_write())
            {
                domain =
                    domain.intersect(&crate::walk::progression(whole, lower, upper, 1).ok()?, budget).ok()?;
            }
        }
        subscripts.push(subscript.as_ref().map_or(Some(Affine::var(whole)), |it| it.as_affine().cloned())?);
    }
    Some(flow::Access { iterators, element_vars, domain, subscripts, schedule })
}

/// The operator with which all these accesses accumulate, as a reduction clause spells it.
pub fn reduction(group: &[&Access], is_c: bool) -> Option<&'static str> {
    let of = |access: &Access| {
        let Action::Assign { target, value } = &access.statement.action else { return None };
        let uses = group.iter().filter(|other| other.statement.id == access.statement.id).count();
        accumulator(value, target, is_c).filter(|_| {
            uses == 2
                && access.via.is_none()
                && target.reference().is_some_and(|it| it.variable == access.variable)
        })
    };
    let first = of(group.first().filter(|_| group.len() <= 200)?)?;
    group.iter().all(|access| of(access) == Some(first)).then_some(first)
}

/// The operator that joins `target` to the rest of a value.
pub fn accumulator(value: &Expr, target: &Expr, is_c: bool) -> Option<&'static str> {
    let value = value.ungrouped();
    let sign: &[u8] = match value.form {
        Form::Operation(Operator::Add) => b"+",
        Form::Operation(Operator::Subtract) => b"-",
        Form::Operation(Operator::Multiply) => b"*",
        Form::Operation(Operator::Maximum) => b"max",
        Form::Operation(Operator::Minimum) => b"min",
        Form::Operation(Operator::And) => b".and.",
        Form::Operation(Operator::Or) => b".or.",
        Form::Operation(Operator::Convert) => return accumulator(&value.operands[0], target, is_c),
        Form::Operation(Operator::Elemental(name)) => name,
        Form::Syntax(label) if label.kind == Kind::Binary => label.value,
        _ => return None,
    };
    let operator = match (sign, is_c) {
        (b"+" | b"-", _) => "+",
        (b"max" | b"fmax" | b"fmaxf", _) => "max",
        (b"min" | b"fmin" | b"fminf", _) => "min",
        (b".and.", true) => "&&",
        (b".or.", true) => "||",
        _ => ["*", ".and.", ".or.", "iand", "ior", "ieor", "&", "|", "^"]
            .into_iter()
            .find(|it| it.as_bytes() == sign)?,
    };
    let mut operands = value.operands.iter().take(if sign == b"-" { 1 } else { usize::MAX });
    operands
        .any(|it| it.ungrouped().is_like(target) || accumulator(it, target, is_c) == Some(operator))
        .then_some(operator)
}
