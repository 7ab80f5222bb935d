//! What a callee's summary means at a call.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use rustc_hash::FxHashMap;

use super::summary::{BUDGET, Effect};
use super::tracer::Tracer;
use super::{Access, Role, Summary};
use crate::ir::{Callee, Expr, Statement, Storage, Type, Usage, VarId, Variable, digest, dummy_positions};
use crate::walk::symbols::{Key, Name};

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
            callee.definition.and_then(|unit| self.program.summary(unit, self.options.call_depth))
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
            self.note_unknown_effects(call.node);
        }
        let (mut renaming, mut outputs) = (FxHashMap::<Var, Affine>::default(), Vec::new());
        for (actual, dummy) in
            actuals.iter().zip(&inner.dummies).filter_map(|(actual, dummy)| actual.zip(*dummy))
        {
            match passed(actual, inner.is_c()) {
                // INTENT(OUT) says more than a body that passes the argument on.
                Some((reference, _)) if reference.reference().is_some_and(|it| it.usage == Usage::Write) => {
                    self.record_operands(reference, statement);
                    outputs.extend(
                        self.access(reference, statement).map(|it| Access { via: Some(callee.name), ..it }),
                    );
                }
                Some((reference, _)) => self.record_operands(reference, statement),
                None => self.record(actual, statement),
            }
            if let Some(symbol) = summary.symbols.initial_value(dummy.index() as u64) {
                let value = self.values.value(actual, &mut self.trace.symbols);
                renaming.extend(value.as_affine().map(|value| (symbol, value.clone())));
            }
        }
        self.bind_initial_values(&summary, &actuals, &mut renaming);
        for effect in &summary.effects {
            let is_output = |actual: &Expr| actual.reference().is_some_and(|it| it.usage == Usage::Write);
            let access = match &effect.target {
                Ok(position) if actuals[*position].is_some_and(is_output) => None,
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
        self.trace.accesses.extend(outputs);
        true
    }

    /// Names, in the caller, the values that the callee finds in global variables and within its arguments.
    fn bind_initial_values(
        &mut self,
        summary: &Summary<'t>,
        actuals: &[Option<&Expr<'t>>],
        renaming: &mut FxHashMap<Var, Affine>,
    ) {
        let regions = summary.effects.iter().filter_map(|effect| effect.region.as_ref());
        let used = regions.flat_map(|(subscripts, extent)| {
            subscripts.iter().flatten().flat_map(Piecewise::vars).chain(extent.vars())
        });
        for var in used.filter(|&var| summary.symbols.role(var) == Role::Initial) {
            self.bind_initial_value(var, summary, actuals, renaming);
        }
    }

    fn bind_initial_value(
        &mut self,
        var: Var,
        summary: &Summary<'t>,
        actuals: &[Option<&Expr<'t>>],
        renaming: &mut FxHashMap<Var, Affine>,
    ) -> Option<Affine> {
        if let Some(known) = renaming.get(&var) {
            return Some(known.clone());
        }
        let (definition, inner) = (summary.symbols.definition(var)?, &summary.procedure);
        let mut operands = Vec::new();
        for &operand in &definition.operands {
            operands.push(self.bind_initial_value(operand, summary, actuals, renaming)?.into());
        }
        let variable = definition
            .variable
            .map(|id| (VarId::from(id as usize), &inner.variables[inner.root(VarId::from(id as usize))]));
        let own = &self.trace.procedure.variables;
        let is_plain =
            |id: VarId| operands.is_empty() && summary.symbols.initial_value(id.index() as u64) == Some(var);
        let value = match variable.map(|(id, whole)| (id, whole.storage)) {
            Some((id, Storage::Global | Storage::Host | Storage::Unresolved))
                if is_plain(id)
                    && let Some(same) = own.position(|it| it.origin == inner.variables[id].origin) =>
            {
                self.values.stored(same, 0, Vec::new(), own[same].mention, &mut self.trace.symbols)
            }
            other => {
                if let Some((_, Storage::Dummy(position))) = other {
                    let actual = (*actuals.get(position)?)?;
                    // The shape of an array does not change with the section's place, or with its values.
                    let is_array = actual.rank != Some(0)
                        && actual.reference().is_some()
                        && definition.operands.is_empty();
                    operands.extend((!is_array).then(|| self.values.value(actual, &mut self.trace.symbols)));
                }
                let key = Key::Stored {
                    variable: digest((inner.unit().key(), var)),
                    version: 0,
                    layout: 0,
                    subscripts: operands,
                };
                self.trace.symbols.keyed(key, Some(0), || Name::Synthetic(summary.symbols.name(var)))
            }
        };
        let value = value.as_affine()?;
        renaming.insert(var, value.clone());
        Some(value.clone())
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
                        symbols.synthetic(Role::Opaque, self.values.depth, summary.symbols.name(var))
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
            variable: id.into(),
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
            if open.is_empty() && inner.len() == 1 && offset < subscripts.len() {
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
