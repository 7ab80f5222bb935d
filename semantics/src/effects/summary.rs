//! What a procedure does to its arguments and to global variables.

use std::rc::Rc;

use fortdiff_poly::{Budget, Piecewise, Set};
use fortdiff_tree::{Constructs, Family};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Options, Symbols, Trace, trace};
use crate::ir::{
    Attributes, Procedure, Program, RoutineRole, Statement, Storage, Unit, Usage, VarId, Variable,
};

const MAX_CALL_DEPTH: usize = 3;
/// Tree nodes. A larger callee is known by its intents only.
const MAX_CALLEE_SIZE: u32 = 20_000;
/// Further regions of one variable are merged into "some of it".
const MAX_REGIONS: usize = 6;
pub(super) const BUDGET: u64 = 200_000;

#[derive(Debug)]
pub struct Summary<'t> {
    pub(super) procedure: Rc<Procedure<'t>>,
    pub(super) symbols: Symbols<'t>,
    pub(super) effects: Vec<Effect<'t>>,
    /// It may do more than its effects show.
    pub is_partial: bool,
    /// It has OpenMP directives or calls, and so may wait for other threads.
    pub may_synchronize: bool,
    /// It or one of its callees sets or unsets a lock.
    pub uses_locks: bool,
}

#[derive(Debug)]
pub(super) struct Effect<'t> {
    /// An argument's position, or else a variable that outlives the call.
    pub target: Result<usize, Variable<'t>>,
    pub usage: Usage,
    /// `None` where it reaches some elements or components.
    pub region: Option<(Vec<Option<Piecewise>>, Set)>,
    pub is_total: bool,
    pub is_conditional: bool,
    pub is_protected: bool,
}

impl<'t> Program<'t> {
    pub fn summary(&self, unit: Unit<'t>, call_depth: usize) -> Option<Rc<Summary<'t>>> {
        if let Some(known) = self.summaries.borrow().get(&unit.key()) {
            return known.clone();
        }
        if call_depth >= MAX_CALL_DEPTH || unit.node.size() > MAX_CALLEE_SIZE {
            return None;
        }
        self.summaries.borrow_mut().insert(unit.key(), None);
        let procedure = self.procedure(unit);
        let options = Options { records: &|_| true, follows_calls: &|_| true, call_depth: call_depth + 1 };
        let trace = trace(self, &procedure, &options);
        let mut uses_locks = false;
        for statement in &procedure.body {
            statement.walk_expressions(&mut |part| {
                let crate::ir::Form::Call(callee) = part.form else { return };
                let summary = callee.definition.and_then(|unit| self.summary(unit, call_depth + 1));
                uses_locks |= part.routine_role().is_some_and(RoutineRole::is_locking)
                    || summary.is_some_and(|it| it.uses_locks);
            });
        }
        let mut effects = effects(&trace);
        effects.iter_mut().for_each(|effect| effect.is_protected |= uses_locks);
        let is_openmp = |statement: &Statement| {
            statement.as_directive().is_some_and(|it| {
                it.family() == Some(Family::OpenMp)
                    && it.constructs() != Constructs::SIMD
                    && !it.is(Constructs::DECLARE)
            })
        };
        let is_partial = trace.frames[0].unknown_effects.is_some();
        let may_synchronize = is_partial
            || procedure.body.iter().any(|statement| statement.any(&is_openmp))
            || trace.accesses.iter().any(|it| it.is_protected);
        let summary = Rc::new(Summary {
            symbols: trace.symbols,
            procedure: procedure.clone(),
            effects,
            is_partial,
            may_synchronize,
            uses_locks,
        });
        self.summaries.borrow_mut().insert(unit.key(), Some(summary.clone()));
        Some(summary)
    }
}

fn effects<'t>(trace: &Trace<'_, 't>) -> Vec<Effect<'t>> {
    let (mut effects, mut counts, mut seen) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
    let budget = Budget::new(BUDGET);

    let rebound: FxHashSet<VarId> = trace
        .accesses
        .iter()
        .filter(|it| it.usage == Usage::Bind)
        .map(|it| trace.root(it.variable))
        .collect();
    for access in trace.accesses.iter().filter(|access| access.usage != Usage::Inquiry) {
        let root = trace.root(access.variable);
        let whole = trace.variable(root);
        let target = match whole.storage {
            Storage::Dummy(_)
                if whole.is(Attributes::VALUE) || trace.procedure.is_c() && access.usage == Usage::Bind =>
            {
                continue;
            }
            Storage::Dummy(position) => Ok(position),
            Storage::Global | Storage::Host | Storage::Unresolved => Err(whole.clone()),
            Storage::Local if whole.is(Attributes::SAVED | Attributes::COMMON) => Err(whole.clone()),
            _ => continue,
        };
        let is_protected = access.is_protected
            || trace.lineage(access.frame).any(|id| {
                trace.frames[id].directive().is_some_and(|it| {
                    let is_orphaned = it.family() == Some(Family::OpenMp) && !it.is(Constructs::PARALLEL);
                    is_orphaned && it.constructs() != Constructs::SIMD || it.is(Constructs::ATOMIC)
                })
            });
        let is_conditional = access.is_conditional || trace.literals(access.frame).next().is_some();
        let count = counts.entry((root, access.is_write())).or_insert(0);
        let is_located = access.is_certain
            && access.variable == root
            && *count < MAX_REGIONS
            && !(trace.procedure.is_c() && rebound.contains(&root));
        let extent = is_located
            .then(|| {
                trace
                    .domain(access.frame, &budget)
                    .and_then(|domain| domain.intersect(&access.extent, &budget))
                    .ok()
            })
            .flatten();
        let region = extent.map(|extent| (access.subscripts.clone(), extent));
        if seen.insert((root, access.usage, region.clone(), is_conditional, is_protected)) {
            *count += 1;
            let is_total = access.is_total && !is_conditional && region.is_some();
            effects.push(Effect {
                target,
                usage: access.usage,
                region,
                is_total,
                is_conditional,
                is_protected,
            });
        }
    }
    effects
}
