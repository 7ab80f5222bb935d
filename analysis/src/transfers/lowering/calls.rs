//! Lowers calls: inlines the chosen callees, and havocs what any other code may reach.

use std::rc::Rc;

use fortdiff_poly::Affine;
use fortdiff_semantics::ir::{
    Attributes, Callee, Expr, Form, Procedure, SideEffects, Storage, Usage, VarId, Variable,
};
use fortdiff_semantics::walk::{Role, WriteSet};
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashSet;

use super::accesses::Mode;
use super::callees::MAX_CALL_DEPTH;
use super::views::{View, Window};
use super::{Activation, Lowering, Processor};
use crate::transfers::places::{ObjectId, Place, is_nonlocal, may_alias};
use crate::transfers::plan::{Arm, JumpKind, Step, any_step, walk_steps};

/// An actual argument, as the caller evaluates it.
struct Argument {
    dummy: VarId,
    /// `None` if it is passed by value, or is no variable.
    place: Option<Place>,
    /// The objects that decide the place or the value.
    operands: Vec<ObjectId>,
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn call_in_expression(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        callee: &Callee<'t>,
    ) {
        if self.dma.find(callee.name).is_some() {
            return self.unknown_call(call, expr);
        }
        let only_outputs = expr.side_effects.contains(SideEffects::VISIBLE)
            && !expr.side_effects.contains(SideEffects::WRITES);
        if callee.definition.is_none() && only_outputs {
            return self.library_call(call, expr);
        }
        let mut is_inlined = false;
        let steps = self.nested(|this| is_inlined = this.inline(call, expr, callee));
        // C may skip an operand, and Fortran a function, so nothing in one is sure to run.
        if is_inlined { self.optional(steps) } else { self.unknown_call(call, expr) }
    }

    /// An intrinsic subroutine, or output in C, which may read what a pointer leads to.
    fn library_call(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) {
        for argument in expr.operands {
            self.expression(call, argument);
            if call.procedure.is_c()
                && let Some(place) = self.address(call, argument)
            {
                self.record_access(
                    call.site(argument.node),
                    Place::somewhere_in(place.object),
                    Mode::MAY_READ,
                );
            }
        }
    }

    /// Steps that may not all run.
    pub(super) fn optional(&mut self, steps: Vec<Step<'t>>) {
        self.steps.push(Step::Branch([steps, Vec::new()].map(|steps| Arm { steps, end: None }).into()));
    }

    pub(super) fn unknown_call(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) {
        let mut given = Vec::new();
        for argument in expr.operands {
            self.mentions(call, argument, &mut given);
            // An element that C passes by value is read here.
            if call.procedure.is_c() && argument.ty.is_numeric() && argument.is_pure() {
                self.expression(call, argument);
            }
        }
        if expr.side_effects.contains(SideEffects::HIDDEN) {
            self.hidden_text(call, expr.node);
        } else if self.processor == Processor::Host && expr.side_effects.contains(SideEffects::WRITES) {
            self.havoc(Some(given));
        } else {
            // A pure procedure and a device's routine copy nothing, and access what they are given.
            expr.operands.iter().for_each(|argument| self.expression(call, argument));
            self.steps.push(Step::MotionBarrier);
        }
    }

    /// An include line, or a macro. A resolved macro names only its arguments and the exposed variables.
    pub(super) fn hidden_text(&mut self, call: &mut Activation<'_, 't>, node: Node<'t>) {
        let is_resolved = node.kind() == Kind::MacroStatement
            && self.program.macros(call.procedure.unit()).expansion(node.value()).is_some();
        if !is_resolved {
            return self.havoc_all(call);
        }
        let is_named = |it: &Variable| {
            it.is(Attributes::EXPOSED)
                || node.subtree().any(|word| word.value().eq_ignore_ascii_case(it.name))
        };
        let given = self.objects_of(call, is_named);
        self.havoc(Some(given));
    }

    /// Anything may happen here to what the procedure can name.
    pub(super) fn havoc_all(&mut self, call: &mut Activation<'_, 't>) {
        let is_internal = call.procedure.node.units().nth(1).is_some_and(|host| host.kind() != Kind::Module);
        let can_name_all = call.caller.is_none() || is_internal;
        let given = if can_name_all { None } else { Some(self.objects_of(call, |_| true)) };
        self.havoc(given);
    }

    fn objects_of(
        &mut self,
        call: &mut Activation<'_, 't>,
        is_chosen: impl Fn(&Variable) -> bool,
    ) -> Vec<ObjectId> {
        let chosen = call.procedure.variables.iter_enumerated().filter(|(_, it)| is_chosen(it));
        chosen.map(|(id, _)| self.view(call, id).object).collect()
    }

    /// Lowers the callee's body in the place of the call if it can, and tells whether it did.
    pub(super) fn inline(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        callee: &Callee<'t>,
    ) -> bool {
        let Some(unit) = callee.definition.filter(|&it| self.callees.includes(it)) else { return false };
        let stack = || std::iter::successors(Some(&*call), |it| it.caller);
        let is_recursive = stack().any(|it| it.procedure.unit().id() == unit.id());
        if is_recursive || stack().count() > MAX_CALL_DEPTH || unit.node.size() > self.allowance {
            return false;
        }
        self.allowance -= unit.node.size();
        let procedure = self.program.procedure(unit);
        let Some(pairs) = pair_arguments(&procedure, expr) else { return false };
        let start = self.steps.len();
        let arguments: Vec<_> =
            pairs.iter().map(|&(dummy, actual)| self.argument(call, &procedure, dummy, actual)).collect();

        self.calls += 1;
        let mut inner =
            Activation::new(&procedure, Some(call), self.calls, call.root_call.or(Some(expr.node)));
        self.bind_values(call, &mut inner, &pairs);
        inner.flags = call.flags.of_callee(call.procedure, &procedure, &pairs);
        for argument in arguments {
            self.bind_view(&mut inner, argument);
        }
        // A data clause covers the scalars of the kernels that it encloses in the source, not of a callee's.
        let visible =
            if self.processor == Processor::Host { Vec::new() } else { self.mapped_scalars.clone() };
        let outer_scalars = std::mem::replace(&mut self.mapped_scalars, visible);
        let steps = self.nested(|this| this.body(&mut inner));
        self.mapped_scalars = outer_scalars;

        let early_return = JumpKind::ExitBlock(self.frame.depth);
        if any_step(&steps, &|it| matches!(it, Step::Jump(kind, _) if *kind == early_return)) {
            self.optional(steps);
        } else {
            self.steps.extend(steps);
        }
        self.havoc_written(call, start);
        true
    }

    fn argument(
        &mut self,
        call: &mut Activation<'_, 't>,
        callee: &Procedure<'t>,
        dummy: VarId,
        actual: &Expr<'t>,
    ) -> Argument {
        let mut operands = Vec::new();
        let place =
            if callee.variables[dummy].is(Attributes::VALUE) { None } else { self.address(call, actual) };
        if place.is_some() {
            self.operands(call, actual, &mut operands);
            self.read_subscripts(call, actual);
        } else {
            self.mentions(call, actual, &mut operands);
            self.expression(call, actual);
        }
        Argument { dummy, place, operands }
    }

    fn bind_view(&mut self, inner: &mut Activation<'_, 't>, Argument { dummy, place, operands }: Argument) {
        let (object, window) = match place {
            Some(place) => (place.object, self.window(inner, dummy, &place).unwrap_or(Window::Unknown)),
            None => (self.add_object(inner, dummy, None), Window::Whole),
        };
        inner.views[dummy] = Some(Rc::new(View { object, window, operands }));
    }

    /// Gives the callee's scalars the values that they have in the caller.
    fn bind_values(
        &mut self,
        call: &Activation<'_, 't>,
        inner: &mut Activation<'_, 't>,
        arguments: &[(VarId, &Expr<'t>)],
    ) {
        let (callee, symbols) = (inner.procedure, &mut self.plan.symbols);
        inner.values.depth = call.values.depth;
        inner.values.havoc_all(symbols);
        for &(dummy, actual) in arguments {
            let variable = &callee.variables[dummy];
            if variable.is_scalar() && variable.ty.is_floating() == actual.ty.is_floating() {
                inner.values.set(dummy, call.values.value(actual, symbols));
            }
        }
        let shared = callee.variables.iter_enumerated().filter(|(_, it)| is_nonlocal(it) && it.is_scalar());
        for (id, variable) in shared {
            if self.callees.is_invariant(variable) {
                let initial = || Affine::var(symbols.synthetic(Role::Initial, 0, callee.name_of(id))).into();
                inner.values.set_invariant(
                    id,
                    self.invariant_values.entry(variable.origin).or_insert_with(initial).clone(),
                );
            } else if let Some(same) = call.procedure.variables.position(|it| it.origin == variable.origin) {
                let mention = call.procedure.variables[same].mention;
                inner.values.set(id, call.values.stored(same, 0, Vec::new(), mention, symbols));
            }
        }
        inner.entry_values = inner.values.clone();
    }

    /// Havocs the values of the caller's variables that the steps from `start` on may write.
    pub(super) fn havoc_written(&mut self, call: &mut Activation<'_, 't>, start: usize) {
        let objects = &self.plan.objects;
        let mut writes = WriteSet::default();
        let mut written = FxHashSet::default();
        walk_steps(&self.steps[start..], &mut |step| match step {
            Step::Access(access) if access.is_write => _ = written.insert(access.place.object),
            Step::Copy(placed) => _ = written.insert(placed.transfer.target().place.object),
            Step::Rebind(object) => _ = written.insert(*object),
            Step::Havoc(given) => {
                // As the walk does, trust an unknown call to leave a global size alone.
                let given = given.as_deref().unwrap_or_default().iter();
                written.extend(given.filter(|&&it| !self.callees.is_invariant(objects[it].variable())));
                writes.side_effects |= SideEffects::WRITES;
            }
            _ => {}
        });
        // A callee's automatic variables are gone.
        written.retain(|&it| objects[it].call <= call.number || !objects[it].is_automatic());
        let origins: FxHashSet<_> = written.iter().map(|&it| objects[it].variable().origin).collect();
        for (id, variable) in call.procedure.variables.iter_enumerated() {
            let is_written = match &call.views[id] {
                Some(view) if variable.is_scalar() => {
                    written.iter().any(|&it| may_alias(objects, view.object, it))
                }
                Some(view) => written.contains(&view.object),
                None => origins.contains(&variable.origin),
            };
            if is_written {
                writes.variables.push((id, Usage::Write));
            }
        }
        call.values.havoc(&writes, &mut self.plan.symbols);
    }
}

/// Each dummy with its actual argument; `None` if they cannot be paired for the whole call.
fn pair_arguments<'a, 't>(callee: &Procedure<'t>, call: &'a Expr<'t>) -> Option<Vec<(VarId, &'a Expr<'t>)>> {
    let mut moves_pointer = false;
    for statement in callee.body.iter().filter(|_| callee.is_c()) {
        statement.walk_expressions(&mut |part| {
            moves_pointer |= part.reference().is_some_and(|it| {
                let variable = &callee.variables[it.variable];
                it.usage == Usage::Bind
                    && variable.parent.is_none()
                    && matches!(variable.storage, Storage::Dummy(_))
            });
        });
    }
    let is_opaque_address = |(dummy, actual): &(VarId, &Expr)| {
        callee.is_c()
            && !callee.variables[*dummy].is(Attributes::VALUE)
            && actual.any(&|it| matches!(it.form, Form::Call(_)) || it.node.kind() == Kind::CConditional)
    };
    let bound = callee
        .dummies
        .iter()
        .zip(callee.actual_arguments(call)?)
        .filter_map(|(dummy, actual)| Some((*dummy, actual?)));
    let pairs: Vec<_> = bound.map(|(dummy, actual)| Some((dummy?, actual))).collect::<Option<_>>()?;
    (!moves_pointer && !pairs.iter().any(is_opaque_address)).then_some(pairs)
}
