//! Puts the body of a procedure in the place of a call.
//!
//! Variables that both procedures see are matched by their origins. A dummy becomes its actual argument, or
//! a temporary if that is a value. A function's body goes before the statement that needs its result.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fortdiff_tree::Kind;

use super::branches::two_ways;
use super::{Simplifier, each_part, replace_expressions, replace_parts, writes_of};
use crate::ir::{
    Action, Arm, Attributes, Bounds, Choice, Expr, Form, Jump, PerVariable, Procedure, Reference,
};
use crate::ir::{SideEffects, Statement, Storage, Target, Type, Usage, VarId, Variable};

/// The statements that inlining may add to one procedure.
const MAX_ADDED: usize = 5_000;

/// The procedure that a call is to be replaced by, if any.
pub type Callees<'c, 't> = &'c mut dyn FnMut(&Expr<'t>) -> Option<Rc<Procedure<'t>>>;

#[derive(Default)]
struct Inlined {
    statement_count: usize,
    /// The jump targets so far lie below it.
    next_target: Target,
}

/// A callee's statements in the caller's variables.
struct Instance<'t> {
    body: Vec<Statement<'t>>,
    result: Option<Expr<'t>>,
}

/// Whether all that it does stands in its statements, and means the same elsewhere.
fn is_self_contained(callee: &Procedure) -> bool {
    let is_plain_local = |it: &Variable| {
        let lives_on =
            Attributes::SAVED | Attributes::ALLOCATABLE | Attributes::EXPOSED | Attributes::VOLATILE;
        let is_own = matches!(it.storage, Storage::Local | Storage::Result) && !it.is(Attributes::CONSTANT);
        !matches!(it.storage, Storage::Alias(_))
            && !(is_own
                && (it.is(lives_on | Attributes::POINTER | Attributes::TARGET) || !it.ty.is_definite()))
    };
    let mut is_plain =
        !callee.hides_text && !callee.has_labels && callee.variables.iter().all(is_plain_local);
    each_part(&callee.body, &mut |part| {
        is_plain &=
            !matches!(part.node.kind(), Kind::LabelRef | Kind::PinnedLabelRef | Kind::Block | Kind::CReturn)
                && !part.is_syntax(Kind::Return);
    });
    is_plain
}

/// Renumbers the jump targets from after `exit` on, and makes each RETURN leave the block `exit`.
fn retarget(list: &mut [Statement], exit: Target, renumbered: &mut BTreeMap<Target, Target>) {
    for statement in list {
        let mut renumber = |target: &mut Target| {
            let next = exit + 1 + renumbered.len() as Target;
            *target = *renumbered.entry(*target).or_insert(next);
        };
        match &mut statement.action {
            Action::Loop(inner) => renumber(&mut inner.target),
            Action::Block { target, .. } | Action::Jump(Jump::Exit(target) | Jump::Cycle(target)) => {
                renumber(target)
            }
            Action::Jump(jump @ Jump::Return) => *jump = Jump::Exit(exit),
            _ => {}
        }
        statement.bodies_mut().for_each(|body| retarget(body, exit, renumbered));
    }
}

impl<'t> Simplifier<'_, 't> {
    pub fn inline(&mut self, callees: Callees<'_, 't>) {
        let mut inlined =
            Inlined { next_target: self.procedure.document.tree.size() as Target + 64, ..<_>::default() };
        let mut body = std::mem::take(&mut self.procedure.body);
        self.inline_in(&mut body, callees, &mut inlined);
        self.procedure.body = body;
    }

    fn inline_in(&mut self, list: &mut Vec<Statement<'t>>, callees: Callees<'_, 't>, inlined: &mut Inlined) {
        for mut statement in std::mem::take(list) {
            if matches!(statement.node.kind(), Kind::Where | Kind::Forall) {
                list.push(statement);
                continue;
            }
            nest_later_tests(&mut statement, callees);

            let mut is_replaced = false;
            while !is_replaced
                && let Some(body) = self.inline_one(&mut statement, callees, inlined, &mut is_replaced)
            {
                list.push(Statement::new(statement.node, body));
            }
            if !is_replaced {
                statement.bodies_mut().for_each(|body| self.inline_in(body, callees, inlined));
                list.push(statement);
            }
        }
    }

    /// Takes a call out of a statement, and gives the block that does its work.
    fn inline_one(
        &mut self,
        statement: &mut Statement<'t>,
        callees: Callees<'_, 't>,
        inlined: &mut Inlined,
        is_replaced: &mut bool,
    ) -> Option<Action<'t>> {
        let (expr, target) = match &mut statement.action {
            Action::Assign { target, value } => (value, Some(*target)),
            Action::Evaluate(expr) => (expr, None),
            Action::Branch { choice: Choice::If, arms } => (arms.first_mut()?.test.as_mut()?, None),
            _ => return None,
        };
        let mut calls = Vec::new();
        eager_calls(expr, &mut calls);
        for call in calls {
            let Some(callee) =
                callees(&call).filter(|it| inlined.statement_count + it.statement_count <= MAX_ADDED)
            else {
                continue;
            };
            let Some(Instance { mut body, result }) = self.instance(&callee, &call) else { continue };
            let is_call = |part: &Expr| {
                matches!(part.form, Form::Call(_))
                    && std::ptr::eq(part.node.tree(), call.node.tree())
                    && part.node.id() == call.node.id()
            };
            if is_call(expr)
                && matches!(statement.node.kind(), Kind::Call | Kind::CExpression)
                && target.is_none()
            {
                *is_replaced = true;
            } else {
                let Some(result) = result else { continue };
                let rest =
                    replace_parts(self.arena, *expr, &mut |part| if is_call(&part) { result } else { part });
                let subscripts = target.iter().flat_map(|it| it.operands);
                if !subscripts.chain([&rest]).all(|it| self.may_precede(&body, it, result)) {
                    continue;
                }
                *expr = rest;
            }
            let (exit, mut renumbered) = (inlined.next_target, BTreeMap::new());
            retarget(&mut body, exit, &mut renumbered);
            inlined.next_target += 1 + renumbered.len() as Target;
            inlined.statement_count += callee.statement_count + 1;
            return Some(Action::Block { head: None, target: exit, body });
        }
        None
    }

    /// Whether a function's body may run before the rest of the expression that needs its result.
    fn may_precede(&self, body: &[Statement<'t>], rest: &Expr<'t>, result: Expr<'t>) -> bool {
        let mut writes = writes_of(body);
        writes.variables.retain(|it| Some(it.0) != result.variable());
        let has_effects = !writes.side_effects.is_empty();
        let others = writes_of(&[Statement::new(rest.node, Action::Evaluate(*rest))]);
        let mut is_disturbed = has_effects && !others.side_effects.is_empty();
        if !rest.is_pure() {
            each_part(body, &mut |part| {
                is_disturbed |= part.reference().is_some() && self.may_change(&others, part)
            });
        }
        !is_disturbed && !rest.any(&|part| part.reference().is_some() && self.may_change(&writes, part))
    }

    fn instance(&mut self, callee: &Procedure<'t>, call: &Expr<'t>) -> Option<Instance<'t>> {
        let actuals = callee.actual_arguments(call).filter(|_| is_self_contained(callee))?;
        let (arena, variables) = (self.arena, self.import(callee));
        let mut rename = |part: Expr<'t>| match part.form {
            Form::Reference(it) => {
                Expr { form: Form::Reference(Reference { variable: variables[it.variable], ..it }), ..part }
            }
            _ => part,
        };
        let mut body = callee.body.clone();
        replace_expressions(&mut body, &mut |expr| replace_parts(arena, expr, &mut rename));
        drop_declarations(&mut body);
        let (mut copies, mut references) = (Vec::new(), Vec::new());
        for (&dummy, actual) in callee.dummies.iter().zip(actuals) {
            let (dummy, actual) = (dummy?, self.arena.used(*actual?, Usage::Read));
            let id = variables[dummy];
            if self.is_copied(&callee.variables[dummy], &actual)? {
                let target = Expr::leaf(actual.node, callee.variables[dummy].ty, reference_to(id));
                copies.push(Statement::new(call.node.statement(), self.assignment(target, actual)));
            } else if self.has_same_shape(callee, dummy, call, &actual) {
                references.push((id, actual));
            } else {
                return None;
            }
        }
        let impure = call.operands.iter().filter(|it| !it.all_side_effects().is_empty());
        if impure.count() > 0 && call.operands.len() > 1 || !self.associate(&references, &mut body) {
            return None;
        }
        self.size_work_arrays(callee, call, &variables, &body);
        copies.append(&mut body);
        let result = callee.variables.position(|it| it.storage == Storage::Result && it.is_scalar());
        let result =
            result.map(|id| Expr::leaf(call.node, callee.variables[id].ty, reference_to(variables[id])));
        Some(Instance { body: copies, result })
    }

    /// Whether a dummy gets a value, and not storage. `None` if the two do not plainly fit.
    fn is_copied(&self, dummy: &Variable, actual: &Expr) -> Option<bool> {
        use Attributes as A;
        let is_number = dummy.is_scalar() && dummy.ty.is_definite() && actual.rank == Some(0);
        let fits = dummy.ty == actual.ty || self.procedure.is_c() && is_number && actual.ty.is_plain();
        if self.procedure.is_c() && !is_number {
            // A structure that is only read may as well be the caller's.
            return (dummy.ty == Type::Derived && dummy.is_scalar() && fits && !dummy.is(A::TARGET))
                .then_some(false);
        }
        let is_special = dummy.is(A::OPTIONAL | A::POINTER | A::ALLOCATABLE | A::TARGET | A::PROCEDURE)
            || dummy.is(A::AMBIGUOUS | A::VOLATILE | A::EXPOSED)
            || !dummy.ty.is_definite()
                && (dummy.ty != Type::Derived || dummy.is(A::VALUE) || !dummy.is(A::IN) && dummy.is(A::OUT));
        let is_value = dummy.is(A::VALUE) || actual.reference().is_none();
        (fits && !is_special && (is_number || !is_value)).then_some(is_value)
    }

    /// A bound of a callee's array, with the actual arguments for its dummies.
    fn in_caller(
        &self,
        bound: Option<Expr<'t>>,
        callee: &Procedure<'t>,
        call: &Expr<'t>,
    ) -> Option<Expr<'t>> {
        let (actuals, mut is_known) = (callee.actual_arguments(call)?, true);
        let value = replace_parts(self.arena, bound?, &mut |part| {
            let Some(variable) = part.reference().map(|it| &callee.variables[it.variable]) else {
                return part;
            };
            let given = match variable.storage {
                Storage::Dummy(position) if variable.is_scalar() => actuals[position].copied(),
                _ => None,
            };
            is_known &= given.is_some();
            given.map_or(part, |it| self.arena.used(it, Usage::Read))
        });
        is_known.then_some(value)
    }

    /// Gives a callee's local arrays the bounds that keep their values all through its body.
    fn size_work_arrays(
        &mut self,
        callee: &Procedure<'t>,
        call: &Expr<'t>,
        imported: &PerVariable<VarId>,
        body: &[Statement<'t>],
    ) {
        let writes = LazyCell::new(|| writes_of(body));
        for (array, &id) in callee.variables.iter().zip(imported).filter(|it| it.0.is_temporary()) {
            // A later pass may remove the assignment to a temporary that only a bound still reads.
            let is_temporary = |part: &Expr| {
                part.reference().is_some_and(|it| self.procedure.variables[it.variable].is_temporary())
            };
            let is_fixed =
                |it: &Expr| it.is_pure() && !self.may_change(&writes, it) && !it.any(&is_temporary);
            let fixed = |bound| self.in_caller(bound, callee, call).filter(is_fixed);
            let bounds =
                array.bounds.iter().map(|it| Bounds { lower: fixed(it.lower), upper: fixed(it.upper) });
            self.procedure.variables[id].bounds = bounds.collect();
        }
    }

    /// Whether the subscripts of a dummy name the same elements of its actual argument, and its size is that one's.
    fn has_same_shape(
        &self,
        callee: &Procedure<'t>,
        dummy: VarId,
        call: &Expr<'t>,
        actual: &Expr<'t>,
    ) -> bool {
        let (dummy, Some(reference)) = (&callee.variables[dummy], actual.reference()) else { return false };
        if dummy.is_scalar() {
            return actual.rank == Some(0);
        }
        let array = &self.procedure.variables[reference.variable];
        let are_equal = |own: Option<Expr<'t>>, other: Option<Expr<'t>>| {
            self.in_caller(own, callee, call).zip(other).is_some_and(|(own, other)| own.is_like(&other))
        };
        let is_assumed_shape = dummy.shapes().flat_map(|it| it.children()).all(|extent| {
            extent.kind() == Kind::Colon
                || extent.children().nth(1).is_some_and(|it| it.kind() == Kind::Omitted)
        });
        reference.layout & 15 == 0
            && dummy.rank.is_some_and(|rank| array.rank == Some(rank) && actual.rank == Some(rank as u8))
            && [dummy, array].iter().all(|it| Some(it.bounds.len()) == it.rank)
            && dummy.bounds.iter().zip(&array.bounds).all(|(own, other)| {
                are_equal(own.lower, other.lower) && (is_assumed_shape || are_equal(own.upper, other.upper))
            })
    }

    /// Puts the actual arguments in the places of their dummies, and says whether that means the same.
    fn associate(&mut self, arguments: &[(VarId, Expr<'t>)], body: &mut [Statement<'t>]) -> bool {
        if self.are_aliased(arguments, body) {
            return false;
        }
        let original = body.to_vec();
        if !arguments.iter().all(|(dummy, actual)| self.may_substitute(*dummy, actual, &original)) {
            return false;
        }
        arguments.iter().for_each(|(dummy, actual)| self.substitute(*dummy, actual, body));
        let writes = writes_of(body);
        // C's callee has a copy.
        let is_changed = |actual: &Expr| match self.procedure.is_c() {
            true => self.may_change(&writes, actual),
            false => actual.operands.iter().any(|it| self.may_change(&writes, it)),
        };
        !arguments.iter().any(|(_, actual)| is_changed(actual))
    }

    /// Whether a callee may write storage that it also reaches by another name. Its compiler assumes not.
    fn are_aliased(&self, arguments: &[(VarId, Expr<'t>)], body: &[Statement<'t>]) -> bool {
        let procedure = &self.procedure;
        let mut is_written: BTreeMap<VarId, bool> = BTreeMap::new();
        each_part(body, &mut |part| {
            if let Some(reference) = part.reference() {
                *is_written.entry(procedure.root(reference.variable)).or_default() |=
                    reference.usage.may_write();
            }
        });
        let storage = |id: VarId| {
            let actual = arguments.iter().find(|it| it.0 == id).and_then(|it| it.1.reference());
            actual.map_or(id, |it| it.variable)
        };
        arguments.iter().filter_map(|it| is_written.get_key_value(&it.0)).any(|(&dummy, &is_set)| {
            let mut others = is_written
                .iter()
                .filter(|&(&other, &is_other_set)| other != dummy && (is_set || is_other_set));
            others.any(|(&other, _)| procedure.may_overlap(storage(dummy), storage(other)))
        })
    }

    /// Gives each variable of a callee one of the caller. Its locals and dummies get new ones.
    fn import(&mut self, callee: &Procedure<'t>) -> PerVariable<VarId> {
        let mut imported = PerVariable::with_capacity(callee.variables.len());
        for variable in &callee.variables {
            let mut variable = Variable { bounds: Vec::new(), ..variable.clone() };
            let is_own = matches!(variable.storage, Storage::Local | Storage::Dummy(_) | Storage::Result)
                && !variable.is(Attributes::CONSTANT | Attributes::COMMON);
            let id = match variable.parent {
                Some(parent) => self.component(imported[parent], variable),
                None if is_own => {
                    variable.attributes -= Attributes::IN | Attributes::OUT | Attributes::VALUE;
                    let origin = self.unused_origin();
                    self.add_variable(Variable { storage: Storage::Local, origin, ..variable })
                }
                None => {
                    let known = self
                        .procedure
                        .variables
                        .position(|it| it.origin == variable.origin && it.parent.is_none());
                    known.unwrap_or_else(|| self.add_variable(variable))
                }
            };
            imported.push(id);
        }
        imported
    }
}

fn reference_to(variable: VarId) -> Form<'static> {
    Form::Reference(Reference { variable, usage: Usage::Read, layout: 0 })
}

fn drop_declarations(list: &mut Vec<Statement>) {
    list.retain(|it| !matches!(it.action, Action::Declare(_)));
    list.iter_mut().flat_map(Statement::bodies_mut).for_each(drop_declarations);
}

/// The calls that are sure to be evaluated once, the inner ones first.
fn eager_calls<'t>(expr: &Expr<'t>, out: &mut Vec<Expr<'t>>) {
    if !expr.side_effects.contains(SideEffects::HIDDEN) {
        expr.eager_operands().iter().for_each(|operand| eager_calls(operand, out));
        out.extend(matches!(expr.form, Form::Call(_)).then_some(*expr));
    }
}

/// Makes an ELSE IF that has a call to inline an IF of its own, before which statements can stand.
fn nest_later_tests<'t>(statement: &mut Statement<'t>, callees: Callees<'_, 't>) {
    let Action::Branch { choice: Choice::If, arms } = &statement.action else { return };
    let mut calls = Vec::new();
    arms.iter().skip(1).filter_map(|arm| arm.test.as_ref()).for_each(|test| eager_calls(test, &mut calls));
    if calls.iter().any(|call| callees(call).is_some())
        && let Some((test, then, otherwise)) = two_ways(statement)
    {
        let node = statement.node;
        let arms =
            vec![Arm { node, test: Some(test), body: then }, Arm { node, test: None, body: otherwise }];
        statement.action = Action::Branch { choice: Choice::If, arms };
    }
}
