//! Whether each iteration can have its own copy of a variable (Tu and Padua, "Automatic Array Privatization", 1993).
//!
//! It can if no read is *upward exposed*: a write earlier in the same iteration *covers* each. Four tests are
//! tried, the cheapest first:
//!
//! | Before the read of `w(k)` | Test |
//! |---|---|
//! | `w = 0`, on every path | The variable is *killed* in a frame around the read |
//! | `w(k) = 0`, under no further guard | The subscripts are the same |
//! | `w(k) = 0`, in another loop with the same bounds | The same, with the loops' iterators renamed |
//! | A loop of its own that sets `w(1)` to `w(n)` | Array dataflow leaves no element without a source |

use fortdiff_poly::flow::{self, SourceKind};
use fortdiff_poly::{Affine, Budget, Piecewise, Set, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::reductions::reduction;
use crate::effects::{Access, Frame, FrameId, Role, Trace};
use crate::ir::{Action, Arm, Usage};
use crate::walk::progression;

const FLOW_BUDGET: u64 = 100_000;
const MAX_SOURCES: usize = 24;
/// How many accesses before a read are searched for a write with its subscripts.
const MAX_LOOKBACK: usize = 96;
/// Names the elements of a whole dimension. No symbol has so high a number.
const WHOLE: u32 = 1 << 26;
/// Added to a condition's symbol to name its truth, which is 0 or 1 whatever the symbol's own value.
const TRUTH: u32 = 1 << 27;

/// The clause that would remove the dependences on a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privatization {
    None,
    Private,
    Reduction(&'static str),
}

/// `group` has the accesses to one variable within `scope`, which is a loop or a parallel region.
pub fn privatization(trace: &Trace, scope: FrameId, group: &[&Access], budget: &Budget) -> Privatization {
    if !is_invariant(trace, scope, group) {
        return Privatization::None;
    }
    if let Some(operator) = reduction(group, trace.procedure.is_c()) {
        return Privatization::Reduction(operator);
    }
    // An array that is only written, and that outlives the procedure, is a result.
    let whole = trace.variable(trace.root(group[0].variable));
    let is_scratch = group.iter().any(|it| it.usage == Usage::Read)
        || whole.is_temporary()
        || whole.is_scalar() && whole.ty.is_plain();
    if is_scratch && covers_all_reads(trace, scope, group, budget) {
        Privatization::Private
    } else {
        Privatization::None
    }
}

/// Whether no subscript has the scope's own iterator.
pub(super) fn is_invariant(trace: &Trace, scope: FrameId, group: &[&Access]) -> bool {
    let Some(iterator) = trace.frames[scope].iterator else { return true };
    !group.iter().flat_map(|access| access.subscripts.iter().flatten()).any(|it| it.mentions(iterator))
}

fn covers_all_reads(trace: &Trace, scope: FrameId, group: &[&Access], budget: &Budget) -> bool {
    let (mut kills, mut remaining) = (Kills::default(), Vec::new());
    for (at, &access) in group.iter().enumerate() {
        kills.add(trace, scope, access);
        let earlier = group[..at].iter().rev().take(MAX_LOOKBACK);
        if access.usage != Usage::Read
            || trace.up_to(access.frame, scope).any(|frame| kills.frames.contains(&frame))
            || earlier.filter(|it| it.is_total).any(|write| {
                covers_by_subscripts(trace, scope, write, access)
                    || covers_by_conformable_loops(trace, scope, write, access)
            })
        {
            continue;
        }
        if access.subscripts.is_empty() {
            return false;
        }
        // What covers an earlier read of the same elements in the same frame covers this one.
        let mut recent = remaining.iter().rev().take(MAX_LOOKBACK);
        if !recent.any(|other: &&Access| is_same_region(other, access)) {
            remaining.push(access);
        }
    }
    let mut dataflow = Dataflow {
        trace,
        scope,
        writes: group.iter().filter(|it| it.is_total).map(|&it| (it, None)).collect(),
    };
    remaining.into_iter().all(|read| dataflow.covers(read, budget) == Some(true))
}

fn is_same_region(left: &Access, right: &Access) -> bool {
    (left.variable, left.frame) == (right.variable, right.frame)
        && left.subscripts == right.subscripts
        && left.extent == right.extent
}

#[derive(Default)]
struct Kills {
    /// The frames in which every path so far has set the whole variable.
    frames: FxHashSet<FrameId>,
    /// For each branch statement, how many of its arms have yet to set it.
    missing_arms: FxHashMap<usize, usize>,
}

impl Kills {
    fn add(&mut self, trace: &Trace, scope: FrameId, access: &Access) {
        let is_whole =
            access.subscripts.iter().all(Option::is_none) && access.variable == trace.root(access.variable);
        if !is_whole || !access.is_total && access.usage != Usage::Bind {
            return;
        }
        for id in trace.up_to(access.frame, scope) {
            let frame = &trace.frames[id];
            // A loop may have no iteration.
            if !self.frames.insert(id) || frame.is_loop() {
                return;
            }
            let Some(statement) = frame.statement else { continue };
            let Action::Branch { arms, .. } = &statement.action else { continue };
            let joining =
                || arms.iter().filter(|arm| arm.body.last().is_none_or(|last| last.as_jump().is_none()));
            let missing = self.missing_arms.entry(statement.id).or_insert_with(|| {
                let lacks_else = arms.iter().all(|arm| arm.test.is_some());
                joining().count() + usize::from(lacks_else)
            });
            let holds_access =
                |arm: &Arm| arm.body.iter().any(|it| (it.id..=it.last_id()).contains(&access.statement.id));
            if joining().any(holds_access) {
                *missing = missing.saturating_sub(1);
            }
            if *missing > 0 {
                return;
            }
        }
    }
}

/// Whether a write sets the same elements, in the same iterations, under no further guard.
fn covers_by_subscripts(trace: &Trace, scope: FrameId, write: &Access, read: &Access) -> bool {
    let includes = |(own, other): (&Option<Piecewise>, &Option<Piecewise>)| own.is_none() || own == other;
    let holds_at_read = |id: FrameId| {
        let own = &trace.frames[id];
        let implies_own = |other: &Frame| {
            other.constraint == own.constraint && own.literals.iter().all(|it| other.literals.contains(it))
        };
        let mut around_read = trace.up_to(read.frame, scope);
        if own.is_loop() {
            return around_read.any(|other| other == id);
        }
        own.literals.is_empty() && own.constraint.is_plainly_universe()
            || around_read.any(|other| other == id || implies_own(&trace.frames[other]))
    };
    (write.variable == read.variable || write.variable == trace.root(read.variable))
        && write.subscripts.iter().zip(&read.subscripts).all(includes)
        && trace.up_to(write.frame, scope).all(holds_at_read)
}

/// Whether an earlier nest without guards sets the same elements, each of its loops having the bounds of one around the read.
fn covers_by_conformable_loops(trace: &Trace, scope: FrameId, write: &Access, read: &Access) -> bool {
    if write.variable != read.variable
        || write.subscripts.len() != read.subscripts.len()
        || !write.extent.is_plainly_universe()
    {
        return false;
    }
    let is_around_read = |id: FrameId| trace.up_to(read.frame, scope).any(|other| other == id);
    // The iterator of the read that stands where an iterator of the write is a whole subscript.
    let counterpart = |iterator: Var| {
        let as_var = |subscript: &Option<Piecewise>| subscript.as_ref()?.as_affine()?.as_var();
        as_var(&read.subscripts[write.subscripts.iter().position(|it| as_var(it) == Some(iterator))?])
    };
    let mut renaming = Vec::new();
    for own in
        trace.up_to(write.frame, scope).take_while(|&id| !is_around_read(id)).map(|id| &trace.frames[id])
    {
        if !own.literals.is_empty() || own.iterator.is_none() && !own.constraint.is_plainly_universe() {
            return false;
        }
        let Some(iterator) = own.iterator else { continue };
        let Some(other) = counterpart(iterator).filter(|_| own.bounds.is_some()) else { return false };
        let mut around_read = trace.up_to(read.frame, scope).map(|id| &trace.frames[id]);
        if !around_read.any(|it| it.iterator == Some(other) && it.bounds == own.bounds) {
            return false;
        }
        renaming.push((iterator, other));
    }
    let rename = |var| renaming.iter().find(|(own, _)| *own == var).map(|&(_, other)| Affine::var(other));
    write.subscripts.iter().zip(&read.subscripts).all(|(own, other)| {
        own.as_ref().is_none_or(|own| own.substitute(&rename).ok() == *other && other.is_some())
    })
}

/// Array dataflow within one iteration of a scope.
struct Dataflow<'c, 'a, 't> {
    trace: &'c Trace<'a, 't>,
    scope: FrameId,
    /// Each write, with its polyhedral form once a read has needed it.
    writes: Vec<(&'c Access<'a, 't>, Option<flow::Access>)>,
}

impl Dataflow<'_, '_, '_> {
    fn covers(&mut self, read: &Access, allowance: &Budget) -> Option<bool> {
        let budget = Budget::new(FLOW_BUDGET.min(allowance.left()));
        let before = budget.left();

        let mut usable = Vec::new();
        for at in 0..self.writes.len() {
            let write = self.writes[at].0;
            if usable.len() < MAX_SOURCES && self.is_sure_source(write, read) {
                if self.writes[at].1.is_none() {
                    self.writes[at].1 = self.polyhedral(write, &budget);
                }
                if self.writes[at].1.is_some() {
                    usable.push(at);
                }
            }
        }
        if usable.is_empty() {
            return Some(false);
        }
        let sink = self.polyhedral(read, &budget)?;
        let sources: Vec<_> =
            usable.iter().filter_map(|&at| Some((SourceKind::Must, self.writes[at].1.as_ref()?))).collect();
        let answer =
            flow::analyze(&sink, &sources, &budget).and_then(|flow| flow.may_lack_source.is_empty(&budget));
        let _ = allowance.spend(before - budget.left());
        answer.ok()
    }

    /// Whether a symbol stands for a value that changes within an iteration and is not affine.
    fn is_data(&self, var: Var) -> bool {
        let symbols = &self.trace.symbols;
        var.0 < WHOLE
            && symbols.level(var) > self.trace.frames[self.scope].depth
            && symbols.role(var) == Role::Opaque
    }

    /// Whether a write is under no test on data, but for those that the read is under too.
    fn is_sure_source(&self, write: &Access, read: &Access) -> bool {
        let trace = self.trace;
        let own = trace
            .up_to(write.frame, self.scope)
            .take_while(|&id| !trace.lineage(read.frame).any(|other| other == id));
        let mut tested = own
            .map(|id| &trace.frames[id])
            .flat_map(|it| it.literals.iter().map(|&(symbol, _)| symbol).chain(it.constraint.vars()));
        write.variable == read.variable && !tested.any(|var| self.is_data(var))
    }

    /// `None` where a subscript depends on data.
    fn polyhedral(&self, access: &Access, budget: &Budget) -> Option<flow::Access> {
        let trace = self.trace;
        let mut domain = trace.domain(access.frame, budget).ok()?.intersect(&access.extent, budget).ok()?;
        for (symbol, truth) in trace.literals(access.frame) {
            let holds =
                Set::equal(&Affine::var(Var(TRUTH + symbol.0)), &Affine::constant(truth.into())).ok()?;
            domain = domain.intersect(&holds, budget).ok()?;
        }

        let (mut iterators, mut schedule) = (Vec::new(), Vec::new());
        for id in trace.loops(access.frame).into_iter().filter(|&id| id > self.scope) {
            let frame = &trace.frames[id];
            let direction = frame.bounds.as_ref().map_or(1, |bounds| bounds.step.signum());
            iterators.push(frame.iterator?);
            schedule.push(Affine::constant(frame.accesses.start as i64));
            schedule.push(Affine::var(frame.iterator?).times(direction).ok()?);
        }
        schedule.push(Affine::constant(trace.position(access) as i64));

        let is_element = |var: &Var| trace.symbols.role(*var) == Role::Element;
        let mut element_vars: Vec<Var> = access.extent.vars().into_iter().filter(is_element).collect();
        let mut subscripts = Vec::new();
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            if let Some(subscript) = subscript {
                subscripts.push(subscript.as_affine()?.clone());
                continue;
            }
            let whole = Var(WHOLE + dimension as u32);
            element_vars.push(whole);
            subscripts.push(Affine::var(whole));
            let declared = trace.shapes.get(&access.variable).and_then(|shape| shape.get(dimension));
            if let Some((lower, upper)) = declared
                && !access.is_write()
            {
                domain = domain.intersect(&progression(whole, lower, upper, 1).ok()?, budget).ok()?;
            }
        }
        let depends_on_data = subscripts.iter().flat_map(Affine::vars).any(|var| self.is_data(var));
        (!depends_on_data).then_some(flow::Access { iterators, element_vars, domain, subscripts, schedule })
    }
}
