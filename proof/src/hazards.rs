//! Operations that can crash even if their value is never used, and the tests that protect them.
//!
//! The proof compares only values that are needed. So it would accept a read of an absent argument
//! that was hoisted out of `if (present(y))`.

use std::collections::{BTreeMap, BTreeSet};

use fortdiff_semantics::ir::{
    Action, Attributes, Choice, Expr, Form, Operator, SideEffects, Statement, Usage, VarId, digest,
};
use fortdiff_tree::Kind;

use super::correspondence::Correspondence;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Guard {
    test: u64,
    holds: bool,
    /// Splitting or peeling a loop turns such a test into bounds.
    is_on_index: bool,
}

struct Occurrence {
    guards: BTreeSet<Guard>,
    line: usize,
    what: String,
}

struct Collector<'c, 'a, 't> {
    correspondence: &'c Correspondence<'a, 't>,
    side: usize,
    guards: Vec<Guard>,
    indices: Vec<VarId>,
    /// By the variable that may be missing, or by the divisor.
    found: BTreeMap<u64, Vec<Occurrence>>,
}

/// Fails if one side does something risky under tests that the other side would not do it under.
/// The new side may drop it altogether.
pub fn are_guarded_alike(
    correspondence: &Correspondence,
    statements: [&[&Statement]; 2],
) -> Result<(), String> {
    let found = [0, 1].map(|side| {
        let (guards, indices, found) = Default::default();
        let mut collector = Collector { correspondence, side, guards, indices, found };
        collector.list(statements[side].iter().copied());
        collector.found
    });
    for (side, version) in [(1, "new"), (0, "old")] {
        for (hazard, occurrences) in &found[side] {
            let others = found[1 - side].get(hazard).map_or(&[][..], Vec::as_slice);
            let is_matched = |own: &&Occurrence| others.iter().any(|it| it.guards.is_subset(&own.guards));
            if let Some(Occurrence { line, what, .. }) = occurrences.iter().find(|it| !is_matched(it))
                && (side == 1 || !others.is_empty())
            {
                return Err(format!(
                    "{what} at {version} line {line} can fail, and has other tests around it"
                ));
            }
        }
    }
    Ok(())
}

impl Collector<'_, '_, '_> {
    fn guard(&self, test: &Expr, holds: bool) -> Guard {
        let test = test.ungrouped();
        let hash = |part: &Expr| self.correspondence.expression_hash(self.side, part);
        let is_on_index = self.indices.iter().any(|&index| test.mentions(index));
        match (test.operator(), &test.operands[..]) {
            (Some(Operator::Not), [inner]) => self.guard(inner, !holds),
            (Some(Operator::Less), [left, right]) => {
                Guard { test: digest((hash(left), hash(right))), holds, is_on_index }
            }
            (Some(Operator::LessOrEqual), [left, right]) => {
                Guard { test: digest((hash(right), hash(left))), holds: !holds, is_on_index }
            }
            _ => Guard { test: hash(test), holds, is_on_index },
        }
    }

    fn list<'s, 't: 's>(&mut self, list: impl IntoIterator<Item = &'s Statement<'t>>) {
        let depth = self.guards.len();
        list.into_iter().for_each(|statement| self.statement(statement));
        self.guards.truncate(depth);
    }

    fn statement(&mut self, statement: &Statement) {
        let Action::Branch { choice, arms } = &statement.action else {
            statement.each_expression(&mut |expr| self.expression(expr));
            let depth = self.indices.len();
            self.indices
                .extend(statement.as_loop().and_then(|it| it.counter.as_ref()).map(|it| it.variable()));
            statement.bodies().for_each(|body| self.list(body));
            return self.indices.truncate(depth);
        };
        if let Choice::Select(selector) = choice {
            self.expression(selector);
        }
        let depth = self.guards.len();
        for arm in arms {
            arm.test.iter().for_each(|test| self.expression(test));
            let guard = arm.test.as_ref().map(|test| self.guard(test, true));
            self.guards.extend(guard);
            self.list(&arm.body);
            self.guards
                .last_mut()
                .filter(|_| guard.is_some())
                .into_iter()
                .for_each(|it| it.holds = !it.holds);
        }
        // `if (n == 0) call fatal()` protects all that follows it.
        let mut may_leave = statement.any(&|it| it.as_jump().is_some());
        statement.walk_expressions(&mut |part| {
            may_leave |=
                matches!(part.form, Form::Call(_)) && part.side_effects.contains(SideEffects::VISIBLE)
        });
        if !may_leave {
            self.guards.truncate(depth);
        }
    }

    fn expression(&mut self, expr: &Expr) {
        let procedure = self.correspondence.procedures[self.side];
        let line = || procedure.line(expr.node);
        match (expr.form, &expr.operands[..]) {
            (Form::Reference(it), _) if matches!(it.usage, Usage::Read | Usage::Bind) => {
                let risky = Attributes::OPTIONAL | Attributes::POINTER | Attributes::ALLOCATABLE;
                for id in procedure.lineage(it.variable).filter(|&id| procedure.variables[id].is(risky)) {
                    let guards = self.guards.iter().copied().filter(|it| !it.is_on_index).collect();
                    let what = format!("the use of `{}`", procedure.name_of(id));
                    let hazard = self.correspondence.identities[self.side][id];
                    self.found.entry(hazard).or_default().push(Occurrence { guards, line: line(), what });
                }
            }
            (Form::Operation(Operator::Divide | Operator::Remainder), [_, divisor])
                if !expr.ty.is_floating() && !self.is_constant(divisor) =>
            {
                let (guards, what) = (self.guards.iter().copied().collect(), "the division".to_owned());
                let hazard = self.correspondence.expression_hash(self.side, divisor.ungrouped());
                self.found.entry(hazard).or_default().push(Occurrence { guards, line: line(), what });
            }
            _ => {}
        }
        let is_lazy = match expr.operator() {
            Some(Operator::And | Operator::Or) => procedure.is_c(),
            _ => matches!(expr.node.kind(), Kind::Conditional | Kind::CConditional),
        };
        let depth = self.guards.len();
        for (at, operand) in expr.operands.iter().enumerate() {
            if is_lazy && at > 0 {
                self.guards.truncate(depth);
                self.guards
                    .push(self.guard(&expr.operands[0], at == 1 && expr.operator() != Some(Operator::Or)));
            }
            self.expression(operand);
        }
        self.guards.truncate(depth);
    }

    fn is_constant(&self, expr: &Expr) -> bool {
        let variables = &self.correspondence.procedures[self.side].variables;
        !expr.any(&|part| {
            matches!(part.form, Form::Call(_))
                || part.reference().is_some_and(|it| !variables[it.variable].is(Attributes::CONSTANT))
        })
    }
}
