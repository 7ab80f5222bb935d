//! Operations that can trap even if their value is never used, and the tests that protect them.
//!
//! The proof compares only values that are needed. So it would accept a read of an absent argument
//! that was hoisted out of `if (present(y))`. A *hazard* is an integer divisor, or a variable that may
//! be absent or unallocated. For each occurrence of a hazard, the other side must have one under some
//! of the same *guards*, and no others. Expressions are compared by value numbering, bottom-up.

use std::collections::BTreeSet;

use fortdiff_poly::Budget;
use fortdiff_semantics::index::SymbolId;
use fortdiff_semantics::ir::{
    Action, Arm, Attributes, Choice, Expr, Form, Operator, SideEffects, Statement, Type, Usage, VarId,
};
use fortdiff_tree::{Kind, Label, Node};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::correspondence::{Correspondence, is_symmetric};
use crate::extraction::{Extracted, out_of_budget};
use crate::sides::{Both, Side};
use crate::syntax::Interner;
use crate::variables::Identity;

/// In guards that are copied or compared.
const BUDGET: u64 = 2_000_000;

/// Equal numbers are equal expressions, in either version.
type Number = usize;

/// An expression without its operands.
#[derive(PartialEq, Eq, Hash)]
enum Head<'t> {
    Integer(i64),
    Reference { variable: Identity, layout: u64 },
    Operation(Operator<'t>),
    Conversion(Type),
    Call(SymbolId),
    Syntax(Label<'t>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Guard {
    test: Number,
    holds: bool,
    /// Splitting or peeling a loop turns such a test into bounds.
    is_on_index: bool,
}

impl Guard {
    fn negated(self) -> Self {
        Self { holds: !self.holds, ..self }
    }
}

#[derive(Clone, Copy)]
struct Value {
    number: Number,
    /// The expression as a test, with negations taken out and `<=` turned into `<`.
    guard: Guard,
    is_constant: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Hazard {
    Variable(Identity),
    Divisor(Number),
}

struct Occurrence<'t> {
    guards: BTreeSet<Guard>,
    node: Node<'t>,
    /// `None` for a division.
    variable: Option<VarId>,
}

type Hazards<'t> = IndexMap<Hazard, Vec<Occurrence<'t>>, FxBuildHasher>;

struct Collector<'c, 'a, 't> {
    correspondence: &'c Correspondence<'a, 't>,
    side: Side,
    budget: &'c Budget,
    numbers: &'c mut Interner<(Head<'t>, Vec<Number>)>,
    guards: Vec<Guard>,
    indices: Vec<VarId>,
    /// How many jumps and calls that may stop the program have been passed.
    exit_count: usize,
    found: Hazards<'t>,
}

/// Fails if one side does something that can trap under tests that the other side would not do it under.
/// The new side may drop it altogether.
pub fn are_guarded_alike<'t>(
    correspondence: &Correspondence<'_, 't>,
    statements: Both<&[&Statement<'t>]>,
) -> Extracted<()> {
    let (budget, mut numbers) = (&Budget::new(BUDGET), Interner::default());
    let found = Both::from_fn(|side| {
        let (guards, indices, found) = Default::default();
        let mut collector = Collector {
            correspondence,
            side,
            budget,
            numbers: &mut numbers,
            guards,
            indices,
            exit_count: 0,
            found,
        };
        statements[side].iter().for_each(|statement| collector.statement(statement));
        collector.found
    });
    // Occurrences are left out once the budget is spent.
    budget.spend(1).map_err(out_of_budget)?;
    for (side, version) in [(Side::New, "new"), (Side::Old, "old")] {
        for (hazard, occurrences) in &found[side] {
            let others = found[side.other()].get(hazard).map_or(&[][..], Vec::as_slice);
            if side == Side::Old && others.is_empty() {
                continue;
            }
            for own in occurrences {
                budget.spend((others.len() * (1 + own.guards.len())) as u64).map_err(out_of_budget)?;
                if !others.iter().any(|it| it.guards.is_subset(&own.guards)) {
                    let procedure = correspondence.procedures[side];
                    let what = own.variable.map_or("the division".to_owned(), |id| {
                        format!("the use of `{}`", procedure.name_of(id))
                    });
                    let line = procedure.line(own.node);
                    return Err(format!(
                        "{what} at {version} line {line} can fail, and has other tests around it"
                    ));
                }
            }
        }
    }
    Ok(())
}

impl<'t> Collector<'_, '_, 't> {
    fn list(&mut self, list: &[Statement<'t>]) {
        let depth = self.guards.len();
        list.iter().for_each(|statement| self.statement(statement));
        self.guards.truncate(depth);
    }

    fn statement(&mut self, statement: &Statement<'t>) {
        if let Action::Branch { choice, arms } = &statement.action {
            return self.branch(choice, arms);
        }
        self.exit_count += usize::from(statement.as_jump().is_some());
        statement.each_expression(&mut |expr| {
            self.expression(expr);
        });
        let depth = self.indices.len();
        self.indices.extend(statement.as_loop().and_then(|it| it.counter.as_ref()).map(|it| it.variable()));
        statement.bodies().for_each(|body| self.list(body));
        self.indices.truncate(depth);
    }

    fn branch(&mut self, choice: &Choice<'t>, arms: &[Arm<'t>]) {
        let (depth, exit_count) = (self.guards.len(), self.exit_count);
        if let Choice::Select(selector) = choice {
            self.expression(selector);
        }
        for arm in arms {
            let guard = arm.test.as_ref().map(|test| self.expression(test).guard);
            let outer = self.guards.len();
            self.guards.extend(guard);
            self.list(&arm.body);
            self.guards.truncate(outer);
            self.guards.extend(guard.map(Guard::negated));
        }
        // `if (n == 0) call fatal()` protects all that follows it.
        if self.exit_count == exit_count {
            self.guards.truncate(depth);
        }
    }

    fn expression(&mut self, expr: &Expr<'t>) -> Value {
        let procedure = self.correspondence.procedures[self.side];
        if let Some(reference) = expr.reference().filter(|it| matches!(it.usage, Usage::Read | Usage::Bind)) {
            let may_be_missing = Attributes::OPTIONAL | Attributes::POINTER | Attributes::ALLOCATABLE;
            for id in
                procedure.lineage(reference.variable).filter(|&id| procedure.variables[id].is(may_be_missing))
            {
                self.record(
                    Hazard::Variable(self.correspondence.identities[self.side][id]),
                    expr.node,
                    Some(id),
                );
            }
        }
        let operands = self.operands(expr);
        match (expr.form, &operands[..]) {
            (Form::Operation(Operator::Divide | Operator::Remainder), [_, divisor])
                if !expr.ty.is_floating() && !divisor.is_constant =>
            {
                self.record(Hazard::Divisor(divisor.number), expr.node, None);
            }
            (Form::Call(_), _) if expr.side_effects.contains(SideEffects::VISIBLE) => self.exit_count += 1,
            _ => {}
        }
        self.value(expr, &operands)
    }

    /// Where the first operand decides whether another is evaluated, it guards that one.
    fn operands(&mut self, expr: &Expr<'t>) -> Vec<Value> {
        let is_lazy = match expr.operator() {
            Some(Operator::And | Operator::Or) => self.correspondence.procedures[self.side].is_c(),
            _ => matches!(expr.node.kind(), Kind::Conditional | Kind::CConditional),
        };
        let depth = self.guards.len();
        let mut values: Vec<Value> = Vec::with_capacity(expr.operands.len());
        for operand in expr.operands {
            if is_lazy && let Some(first) = values.first() {
                let holds = values.len() == 1 && expr.operator() != Some(Operator::Or);
                self.guards.push(if holds { first.guard } else { first.guard.negated() });
            }
            values.push(self.expression(operand));
            self.guards.truncate(depth);
        }
        values
    }

    fn value(&mut self, expr: &Expr<'t>, operands: &[Value]) -> Value {
        let mut is_constant = operands.iter().all(|it| it.is_constant);
        let mut is_on_index = operands.iter().any(|it| it.guard.is_on_index);
        let head = match expr.form {
            Form::Operation(Operator::Group) => return operands[0],
            Form::Operation(Operator::Convert) => Head::Conversion(expr.ty),
            Form::Operation(operator) => Head::Operation(operator),
            Form::Integer(value) => Head::Integer(value),
            Form::Syntax(label) => Head::Syntax(label),
            Form::Call(callee) => {
                is_constant = false;
                Head::Call(callee.origin)
            }
            Form::Reference(it) => {
                is_constant &=
                    self.correspondence.procedures[self.side].variables[it.variable].is(Attributes::CONSTANT);
                is_on_index |= self.indices.contains(&it.variable);
                Head::Reference {
                    variable: self.correspondence.identities[self.side][it.variable],
                    layout: it.layout,
                }
            }
        };
        let mut numbers: Vec<Number> = operands.iter().map(|it| it.number).collect();
        if expr.operator().is_some_and(is_symmetric) {
            numbers.sort_unstable();
        }
        let number = self.numbers.number((head, numbers));
        let guard = match (expr.operator(), operands) {
            (Some(Operator::Not), [inner]) => inner.guard.negated(),
            (Some(Operator::LessOrEqual), [left, right]) => {
                let test =
                    self.numbers.number((Head::Operation(Operator::Less), vec![right.number, left.number]));
                Guard { test, holds: false, is_on_index }
            }
            _ => Guard { test: number, holds: true, is_on_index },
        };
        Value { number, guard, is_constant }
    }

    fn record(&mut self, hazard: Hazard, node: Node<'t>, variable: Option<VarId>) {
        if self.budget.spend(1 + self.guards.len() as u64).is_err() {
            return;
        }
        // Whether a variable is there does not depend on a loop index, but a divisor may.
        let guards = self.guards.iter().copied().filter(|it| variable.is_none() || !it.is_on_index).collect();
        let occurrences = self.found.entry(hazard).or_default();
        if occurrences.last().is_none_or(|last| last.guards != guards) {
            occurrences.push(Occurrence { guards, node, variable });
        }
    }
}
