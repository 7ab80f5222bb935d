//! Translates a callee's summary into accesses of the caller.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

use super::summary::{BUDGET, Dummy, Effect, Nonlocal, Region, Source, Target};
use super::tracer::Tracer;
use super::{Access, Role, Summary};
use crate::ir::{Callee, Expr, Statement, Type, Usage, VarId, bind_arguments};
use crate::walk::Bound;
use crate::walk::symbols::{Key, Name};

/// One call of a summarized procedure.
struct Call<'s, 'a, 't> {
    expr: &'a Expr<'t>,
    statement: &'a Statement<'t>,
    summary: &'s Summary,
    actuals: Vec<Option<&'a Expr<'t>>>,
    /// What each symbol of the summary is in the caller.
    renaming: FxHashMap<Var, Affine>,
}

/// An argument that gives the callee access to a variable.
#[derive(Clone, Copy)]
struct Passed<'a, 't> {
    reference: &'a Expr<'t>,
    /// It is written `&x`.
    is_address: bool,
}

impl<'a, 't> Passed<'a, 't> {
    fn by(argument: &'a Expr<'t>, callee: &Summary) -> Option<Self> {
        let is_pointer = argument.ty == Type::Address;
        match (argument.reference(), argument.operands) {
            (Some(_), _) if is_pointer || !callee.is_c => {
                Some(Self { reference: argument, is_address: false })
            }
            (None, [reference]) if is_pointer && reference.reference().is_some() => {
                Some(Self { reference, is_address: true })
            }
            _ => None,
        }
    }

    /// INTENT(OUT) says more than a body that passes the argument on.
    fn is_output(self) -> bool {
        self.reference.reference().is_some_and(|it| it.usage == Usage::Write)
    }
}

impl<'a, 't> Tracer<'_, 'a, 't> {
    /// Records a call by its callee's summary, and says whether there is one.
    pub(super) fn record_call(
        &mut self,
        expr: &'a Expr<'t>,
        callee: &Callee<'t>,
        statement: &'a Statement<'t>,
    ) -> bool {
        let Some(summary) = callee.definition.and_then(|unit| self.program.summary(unit)) else {
            return false;
        };
        let named = |name: &[u8]| {
            summary.dummies.iter().position(|it| it.as_ref().is_some_and(|it| *it.name == *name))
        };
        let Some(actuals) = bind_arguments(expr, summary.dummies.len(), named) else { return false };
        if summary.is_partial {
            self.note_unknown_effects(expr.node);
        }
        let mut call = Call { expr, statement, summary: &summary, actuals, renaming: FxHashMap::default() };
        let outputs = self.evaluate_arguments(&mut call);
        for effect in &summary.effects {
            let access = match &effect.target {
                Target::Argument(position) => self.access_to_argument(&mut call, *position, effect),
                Target::Nonlocal(variable) => Some(self.access_to_nonlocal(&mut call, variable, effect)),
            };
            self.trace.accesses.extend(access.map(|access| Access {
                usage: effect.usage,
                is_total: effect.is_total && access.is_certain,
                via: Some(callee.name),
                is_conditional: effect.is_conditional,
                is_protected: effect.is_protected,
                is_fixed_component: effect.is_fixed_component,
                ..access
            }));
        }
        self.trace.accesses.extend(outputs.into_iter().map(|it| Access { via: Some(callee.name), ..it }));
        true
    }

    /// Records what the caller itself reads, and gives the writes of the outputs, which come last.
    fn evaluate_arguments(&mut self, call: &mut Call<'_, 'a, 't>) -> Vec<Access<'a, 't>> {
        let mut outputs = Vec::new();
        for (actual, dummy) in call.actuals.iter().zip(&call.summary.dummies) {
            let (Some(actual), Some(dummy)) = (*actual, dummy) else { continue };
            match Passed::by(actual, call.summary) {
                Some(passed) => {
                    self.record_operands(passed.reference, call.statement);
                    if passed.is_output() {
                        outputs.extend(self.access(passed.reference, call.statement));
                    }
                }
                None => self.record(actual, call.statement),
            }
            if let Some(symbol) = dummy.entry_value
                && let Some(value) = self.values.value(actual, &mut self.trace.symbols).as_affine()
            {
                call.renaming.insert(symbol, value.clone());
            }
        }
        outputs
    }

    /// What a parameter of a region is in the caller, if the caller can tell.
    fn parameter(&mut self, call: &mut Call<'_, 'a, 't>, var: Var) -> Option<Affine> {
        if let Some(known) = call.renaming.get(&var) {
            return Some(known.clone());
        }
        let symbol = &call.summary.symbols[&var];
        let (source, own_operands) = symbol.definition.as_ref()?;
        let mut operands = own_operands
            .iter()
            .map(|&it| self.parameter(call, it).map(Piecewise::from))
            .collect::<Option<Vec<_>>>()?;
        let variables = &self.trace.procedure.variables;
        let value = if let Source::Scalar(origin) = *source
            && let Some(same) = variables.position(|it| it.origin == origin)
        {
            self.values.stored(same, 0, Vec::new(), variables[same].mention, &mut self.trace.symbols)
        } else {
            if let Source::Argument(position) = *source {
                let actual = (*call.actuals.get(position)?)?;
                // The shape of an array does not change with the section's place, or with its values.
                let is_shape =
                    actual.rank != Some(0) && actual.reference().is_some() && own_operands.is_empty();
                if !is_shape {
                    operands.push(self.values.value(actual, &mut self.trace.symbols));
                }
            }
            let key = Key::Callee(call.summary.unit, var, operands);
            self.trace.symbols.keyed(key, Some(0), || Name::Synthetic(symbol.name.clone()))
        };
        let value = value.as_affine()?;
        call.renaming.insert(var, value.clone());
        Some(value.clone())
    }

    /// An effect's region in the caller's terms.
    fn region(&mut self, call: &mut Call<'_, 'a, 't>, effect: &Effect) -> Option<Region> {
        let region = effect.region.as_ref()?;
        for var in region.vars() {
            if self.parameter(call, var).is_none() {
                let (symbol, symbols) = (&call.summary.symbols[&var], &mut self.trace.symbols);
                let fresh = match symbol.role {
                    Role::Iterator | Role::Element => symbols.element(),
                    Role::Initial | Role::Opaque => {
                        symbols.synthetic(Role::Opaque, self.values.depth, symbol.name.clone())
                    }
                };
                call.renaming.insert(var, Affine::var(fresh));
            }
        }
        let rename = |var| call.renaming.get(&var).cloned();
        let subscripts: Result<_> = region
            .subscripts
            .iter()
            .map(|it| it.as_ref().map(|it| it.substitute(&rename)).transpose())
            .collect();
        Some(Region { subscripts: subscripts.ok()?, extent: region.extent.substitute(&rename).ok()? })
    }

    fn access_to_nonlocal(
        &mut self,
        call: &mut Call<'_, 'a, 't>,
        variable: &Nonlocal,
        effect: &Effect,
    ) -> Access<'a, 't> {
        let (own, foreign) = (&self.trace.procedure.variables, &mut self.trace.foreign);
        let id =
            own.iter().chain(&*foreign).position(|known| known.origin == variable.origin).unwrap_or_else(
                || {
                    foreign.push(variable.at_call(self.program, call.expr.node));
                    own.len() + foreign.len() - 1
                },
            );
        let region = self.region(call, effect);
        let is_certain = region.is_some();
        let Region { subscripts, extent } =
            region.unwrap_or(Region { subscripts: Vec::new(), extent: Set::universe() });
        Access {
            variable: VarId::from(id),
            node: call.expr.node,
            statement: call.statement,
            frame: self.frame,
            usage: effect.usage,
            is_certain,
            is_total: false,
            subscripts,
            extent,
            via: None,
            is_conditional: false,
            is_protected: false,
            is_fixed_component: false,
        }
    }

    /// The access to a whole argument, narrowed to the elements that an effect reaches.
    fn access_to_argument(
        &mut self,
        call: &mut Call<'_, 'a, 't>,
        position: usize,
        effect: &Effect,
    ) -> Option<Access<'a, 't>> {
        let summary = call.summary;
        let passed = Passed::by(call.actuals[position]?, summary).filter(|it| !it.is_output())?;
        let dummy = summary.dummies[position].as_ref()?;
        let mut access = self.access(passed.reference, call.statement)?;
        if let Some(region) = self.region(call, effect)
            && let Some(subscripts) = self.composed(&access, passed, dummy, region.subscripts)
            && let Ok(extent) = access.extent.intersect(&region.extent, &Budget::new(BUDGET))
        {
            return Some(Access { subscripts, extent, ..access });
        }
        // An element may stand for all that follows it.
        if !dummy.is_scalar && passed.reference.rank == Some(0) && (passed.is_address || !summary.is_c) {
            access.subscripts.fill(None);
        }
        Some(Access { is_certain: false, ..access })
    }

    /// The subscripts in the caller's array of a dummy's element: `b(i)` of the argument `a(3:, j)` is `a(i + 2, j)`.
    fn composed(
        &mut self,
        whole: &Access,
        passed: Passed<'a, 't>,
        dummy: &Dummy,
        inner: Vec<Option<Piecewise>>,
    ) -> Option<Vec<Option<Piecewise>>> {
        let (mut subscripts, is_c) = (whole.subscripts.clone(), self.trace.procedure.is_c());
        let rank = self.trace.procedure.variables[whole.variable].rank.unwrap_or(subscripts.len());
        // The subscripts before these belong to the objects that it is a component of.
        let first_own = subscripts.len().checked_sub(rank)?;
        if inner.is_empty() || passed.is_address && subscripts.is_empty() {
            return Some(subscripts);
        }
        let symbols = &mut self.trace.symbols;
        let is_section = |subscript: &Piecewise| {
            subscript
                .as_affine()
                .and_then(Affine::as_var)
                .is_some_and(|var| symbols.role(var) == Role::Element)
        };
        let mut spanned: Vec<usize> =
            (0..subscripts.len()).filter(|&at| subscripts[at].as_ref().is_none_or(is_section)).collect();
        // An element stands for the rest of its row or column.
        if spanned.is_empty() && inner.len() == 1 && rank > 0 {
            spanned.push(if is_c { subscripts.len() - 1 } else { first_own });
        }
        if spanned.len() != inner.len() {
            return None;
        }
        let (written, budget) = (passed.reference.operands, &Budget::new(BUDGET));
        for (dimension, (at, index)) in spanned.into_iter().zip(inner).enumerate() {
            let Some(index) = index else { continue };
            let given = (at + written.len()).checked_sub(subscripts.len()).and_then(|at| written.get(at));
            let range = given.filter(|it| it.is_range() && !is_c).map(|it| it.operands);
            let start = match (range, &subscripts[at]) {
                (Some([_, _, step]), _) if !step.is_syntax(Kind::Omitted) => return None,
                (Some([first, ..]), _) if !first.is_syntax(Kind::Omitted) => {
                    self.values.value(first, symbols)
                }
                (None, Some(element)) => element.clone(),
                _ => self.values.bound(whole.variable, at.checked_sub(first_own)?, Bound::Lower, symbols),
            };
            let lower = match dummy.lower_bounds.get(dimension) {
                Some(&Some(lower)) => Affine::constant(lower).into(),
                // Some value that is the same for every call, since the two declarations are.
                _ => self.values.bound(whole.variable, usize::MAX - 1 - dimension, Bound::Lower, symbols),
            };
            subscripts[at] = Some(index.plus(&start.minus(&lower, budget).ok()?, budget).ok()?);
        }
        Some(subscripts)
    }
}
