//! What a procedure does to its arguments and to global variables, and what that means at a call.

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_tree::Family;
use rustc_hash::{FxHashMap, FxHashSet};

use super::tracer::Tracer;
use super::{Access, Options, Role, Symbols, Trace, trace};
use crate::model::{
    Attributes, Callee, Expr, Procedure, Statement, Storage, Type, Unit, Usage, VarId, Variable, World,
    dummy_positions,
};

const MAX_CALL_DEPTH: usize = 3;
/// Tree nodes. A larger callee is known by its intents only.
const MAX_CALLEE_SIZE: u32 = 20_000;
/// Further regions of one variable are merged into "some of it".
const MAX_REGIONS: usize = 6;
const BUDGET: u64 = 200_000;

#[derive(Debug)]
pub struct Summary<'t> {
    procedure: Rc<Procedure<'t>>,
    symbols: Symbols<'t>,
    effects: Vec<Effect<'t>>,
    /// It may do more than its effects show.
    pub is_partial: bool,
    /// It has OpenMP directives or calls, and so may wait for other threads.
    pub may_synchronize: bool,
}

#[derive(Debug)]
struct Effect<'t> {
    /// An argument's position, or else a variable that outlives the call.
    target: std::result::Result<usize, Variable<'t>>,
    usage: Usage,
    /// `None` where it reaches some elements or components.
    region: Option<(Vec<Option<Piecewise>>, Set)>,
    is_total: bool,
    is_conditional: bool,
    is_protected: bool,
}

impl<'t> World<'t> {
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
        let effects = effects(&trace);
        let is_openmp = |statement: &Statement| {
            statement.as_directive().is_some_and(|it| {
                it.family() == Some(Family::OpenMp) && !it.has("simd") && !it.has("declare")
            })
        };
        let is_partial = trace.frames[0].unseen.is_some();
        let may_synchronize = is_partial
            || procedure.body.iter().any(|statement| statement.any(&is_openmp))
            || trace.accesses.iter().any(|it| it.is_protected);
        let summary = Rc::new(Summary {
            symbols: trace.symbols,
            procedure: procedure.clone(),
            effects,
            is_partial,
            may_synchronize,
        });
        self.summaries.borrow_mut().insert(unit.key(), Some(summary.clone()));
        Some(summary)
    }
}

fn effects<'t>(trace: &Trace<'_, 't>) -> Vec<Effect<'t>> {
    let (mut effects, mut counts, mut seen) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
    let budget = Budget::new(BUDGET);
    let mut takes_locks = false;
    trace.procedure.body.iter().for_each(|statement| statement.walk_expressions(&mut |part| {
        takes_locks |= matches!(part.form, crate::model::Form::Call(callee) if callee.name.starts_with(b"omp_set_") || callee.name.ends_with(b"lock"));
    }));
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
        let is_protected = takes_locks
            || access.is_protected
            || trace.lineage(access.frame).any(|id| {
                trace.frames[id].directive().is_some_and(|it| {
                    !it.has("simd")
                        && (it.family() == Some(Family::OpenMp) && !it.has("parallel") || it.has("atomic"))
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

/// An argument that gives the callee access to a variable: the reference, and whether it is `&x`.
fn passed<'a, 't>(argument: &'a Expr<'t>, is_c: bool) -> Option<(&'a Expr<'t>, bool)> {
    match (argument.reference(), &argument.operands[..]) {
        (Some(_), _) => Some((argument, false)).filter(|_| !is_c || argument.ty == Type::Address),
        (None, [inner]) if argument.ty == Type::Address => inner.reference().map(|_| (inner, true)),
        _ => None,
    }
}

impl<'a, 't> Tracer<'_, 'a, 't> {
    /// Records a call by its callee's summary, if there is one.
    pub(super) fn record_call(
        &mut self,
        call: &'a Expr<'t>,
        callee: Callee<'t>,
        statement: &'a Statement<'t>,
    ) -> bool {
        let Some(summary) =
            callee.definition.and_then(|unit| self.world.summary(unit, self.options.call_depth))
        else {
            return false;
        };
        let inner = &summary.procedure;
        let named = |name: &[u8]| {
            inner.dummies.iter().position(|dummy| dummy.is_some_and(|id| inner.variables[id].name == name))
        };
        let mut actuals: Vec<Option<&'a Expr<'t>>> = vec![None; inner.dummies.len()];
        for (argument, position) in call.operands.iter().zip(dummy_positions(&call.operands, named)) {
            match position.and_then(|position| actuals.get_mut(position)) {
                Some(actual) if !inner.hides_text => *actual = Some(argument.argument()),
                _ => return false,
            }
        }
        if summary.is_partial {
            self.note_unseen(call.node);
        }
        let mut renaming: FxHashMap<Var, Affine> = FxHashMap::default();
        for (actual, dummy) in
            actuals.iter().zip(&inner.dummies).filter_map(|(actual, dummy)| actual.zip(*dummy))
        {
            match passed(actual, inner.is_c()) {
                Some((reference, _)) => self.record_operands(reference, statement),
                None => self.record(actual, statement),
            }
            if let Some(symbol) = summary.symbols.initial_value(dummy as u64) {
                let value = self.values.value(actual, &mut self.trace.symbols);
                renaming.extend(value.as_affine().map(|value| (symbol, value.clone())));
            }
        }
        for effect in &summary.effects {
            let access = match &effect.target {
                Ok(position) => actuals[*position].and_then(|actual| passed(actual, inner.is_c())).and_then(
                    |(reference, is_address)| {
                        let access = self.access(reference, statement)?;
                        Some(self.through_argument(
                            access,
                            (reference, is_address),
                            &inner.variables[inner.dummies[*position]?],
                            effect,
                            &summary,
                            &mut renaming,
                        ))
                    },
                ),
                Err(variable) => {
                    Some(self.on_global(variable, call, statement, effect, &summary, &mut renaming))
                }
            };
            self.trace.accesses.extend(access.map(|access| Access {
                usage: effect.usage,
                is_total: effect.is_total && access.is_certain,
                via: Some(callee.name),
                is_conditional: effect.is_conditional,
                is_protected: effect.is_protected,
                ..access
            }));
        }
        true
    }

    /// An effect's region in the caller's terms.
    fn region(
        &mut self,
        effect: &Effect<'t>,
        summary: &Summary<'t>,
        renaming: &mut FxHashMap<Var, Affine>,
    ) -> Option<(Vec<Option<Piecewise>>, Set)> {
        let (subscripts, extent) = effect.region.as_ref()?;
        for var in subscripts.iter().flatten().flat_map(Piecewise::vars).chain(extent.vars()) {
            renaming.entry(var).or_insert_with(|| {
                let symbols = &mut self.trace.symbols;
                Affine::var(match summary.symbols.role(var) {
                    Role::Iterator | Role::Element => symbols.element(),
                    Role::Initial | Role::Opaque => {
                        symbols.made(Role::Opaque, self.values.depth, summary.symbols.name(var))
                    }
                })
            });
        }
        let rename = |var| renaming.get(&var).cloned();
        let subscripts: Result<Vec<_>> =
            subscripts.iter().map(|it| it.as_ref().map(|it| it.substitute(&rename)).transpose()).collect();
        subscripts.ok().zip(extent.substitute(&rename).ok())
    }

    fn on_global(
        &mut self,
        variable: &Variable<'t>,
        call: &Expr<'t>,
        statement: &'a Statement<'t>,
        effect: &Effect<'t>,
        summary: &Summary<'t>,
        renaming: &mut FxHashMap<Var, Affine>,
    ) -> Access<'a, 't> {
        let own = self.trace.procedure.variables.iter().chain(&self.trace.foreign);
        let count = own.clone().count();
        let id = own.into_iter().position(|known| known.origin == variable.origin).unwrap_or(count);
        if id == count {
            self.trace.foreign.push(variable.clone());
        }
        let region = self.region(effect, summary, renaming);
        let is_certain = region.is_some();
        let (subscripts, extent) = region.unwrap_or((Vec::new(), Set::universe()));
        let (usage, frame) = (effect.usage, self.frame);
        Access {
            variable: id,
            node: call.node,
            statement,
            frame,
            usage,
            is_certain,
            is_total: false,
            subscripts,
            extent,
            via: None,
            is_conditional: false,
            is_protected: false,
        }
    }

    /// Narrows the access to a whole argument to the elements that an effect reaches.
    fn through_argument(
        &mut self,
        mut access: Access<'a, 't>,
        (reference, is_address): (&Expr<'t>, bool),
        dummy: &Variable<'t>,
        effect: &Effect<'t>,
        summary: &Summary<'t>,
        renaming: &mut FxHashMap<Var, Affine>,
    ) -> Access<'a, 't> {
        let budget = &Budget::new(BUDGET);
        let is_c = summary.procedure.is_c();
        let narrowed = self.region(effect, summary, renaming).and_then(|(inner, extent)| {
            let mut subscripts = access.subscripts.clone();
            let own = &self.trace.procedure.variables[access.variable];
            let offset = subscripts.len().checked_sub(own.rank.unwrap_or(subscripts.len()))?;
            let is_section = |it: &Option<Piecewise>| {
                it.as_ref().is_none_or(|it| {
                    it.as_affine()
                        .and_then(Affine::as_var)
                        .is_some_and(|var| self.trace.symbols.role(var) == Role::Element)
                })
            };
            let mut open: Vec<usize> =
                (0..subscripts.len()).filter(|&at| is_section(&subscripts[at])).collect();
            // An element stands for the rest of its row or column.
            if open.is_empty() && inner.len() == 1 && !subscripts.is_empty() {
                open.push(if is_c { subscripts.len() - 1 } else { offset });
            }
            if inner.is_empty() || is_address && subscripts.is_empty() {
                return Some((subscripts, extent));
            }
            if open.len() != inner.len() {
                return None;
            }
            for (dimension, (at, index)) in open.into_iter().zip(inner).enumerate() {
                let Some(index) = index else { continue };
                let given = reference
                    .operands
                    .get((at + reference.operands.len()).checked_sub(subscripts.len()).unwrap_or(usize::MAX))
                    .filter(|_| !is_c);
                let symbols = &mut self.trace.symbols;
                let start =
                    match (given.filter(|it| it.is_range()).map(|it| &it.operands[..]), &subscripts[at]) {
                        (Some([_, _, step]), _) if !step.is_syntax(fortdiff_tree::Kind::Omitted) => {
                            return None;
                        }
                        (Some([first, ..]), _) if !first.is_syntax(fortdiff_tree::Kind::Omitted) => {
                            self.values.value(first, symbols)
                        }
                        (None, Some(element)) => element.clone(),
                        _ => self.values.bound(access.variable, at.checked_sub(offset)?, false, symbols),
                    };
                let lower = dummy.bounds.get(dimension).and_then(|it| it.lower.as_ref()?.as_integer());
                let shift = match lower {
                    Some(lower) => start.minus(&Affine::constant(lower).into(), budget).ok()?,
                    None => {
                        // The same for every call, since the two declarations are.
                        let lower =
                            self.values.bound(access.variable, usize::MAX - 1 - dimension, false, symbols);
                        start.minus(&lower, budget).ok()?
                    }
                };
                subscripts[at] = Some(index.plus(&shift, budget).ok()?);
            }
            Some((subscripts, extent))
        });
        match narrowed.and_then(|(subscripts, extent)| {
            Some((subscripts, access.extent.intersect(&extent, budget).ok()?))
        }) {
            Some((subscripts, extent)) => Access { subscripts, extent, ..access },
            None => {
                // An element may stand for all that follows it.
                if dummy.rank != Some(0) && reference.rank == Some(0) && (is_address || !is_c) {
                    access.subscripts.fill(None);
                }
                Access { is_certain: false, ..access }
            }
        }
    }
}
