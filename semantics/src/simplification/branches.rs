//! Brings branches to one form: IF for SELECT CASE, one IF for two with the same test, and nested IFs for
//! a compound test.

use fortdiff_tree::{Kind, Node};

use super::folding::truth;
use super::{Simplifier, writes_of};
use crate::ir::{Action, Arm, Choice, Expr, Operator, Statement, Type};

/// How many statements may be copied to take one compound test apart.
const MAX_COPIED: usize = 4;

/// A compound test with more operands stays whole, since each copies statements.
const MAX_SPLITS: usize = 6;

fn size(list: &[Statement]) -> usize {
    let mut count = 0;
    list.iter().for_each(|statement| statement.walk(&mut |_| count += 1));
    count
}

fn branch<'t>(test: Expr<'t>, then: Vec<Statement<'t>>, otherwise: Vec<Statement<'t>>) -> Statement<'t> {
    let arms = vec![
        Arm { node: test.node, test: Some(test), body: then },
        Arm { node: test.node, test: None, body: otherwise },
    ];
    Statement::new(test.node.statement(), Action::Branch { choice: Choice::If, arms })
}

/// The first test of an IF, what runs if it holds, and what runs if not.
pub(super) fn two_ways<'t>(
    statement: &Statement<'t>,
) -> Option<(Expr<'t>, Vec<Statement<'t>>, Vec<Statement<'t>>)> {
    let Action::Branch { choice: Choice::If, arms } = &statement.action else { return None };
    let otherwise = match &arms[1..] {
        [] => Vec::new(),
        [Arm { test: None, body, .. }] => body.clone(),
        rest => {
            vec![Statement::new(statement.node, Action::Branch { choice: Choice::If, arms: rest.to_vec() })]
        }
    };
    Some((arms[0].test?, arms[0].body.clone(), otherwise))
}

fn first_test<'a, 't>(statement: &'a Statement<'t>) -> Option<&'a Expr<'t>> {
    let Action::Branch { choice: Choice::If, arms } = &statement.action else { return None };
    arms.first()?.test.as_ref()
}

impl<'t> Simplifier<'_, 't> {
    pub fn replace_selections(&mut self) {
        self.each_list(|this, list| {
            for statement in list {
                if let Action::Branch { choice, arms } = &mut statement.action
                    && let Choice::Select(head) = choice
                    && matches!(head.node.kind(), Kind::SelectCase | Kind::CSwitch)
                    && let [selector] = head.operands
                    && selector.is_pure()
                    && arms.first().is_some_and(|arm| arm.test.is_some())
                    && let Some(tests) = this.tests(selector, arms)
                {
                    *choice = Choice::If;
                    arms.iter_mut().zip(tests).for_each(|(arm, test)| arm.test = Some(test));
                }
            }
        });
    }

    /// One for each arm but the default.
    fn tests(&self, selector: &Expr<'t>, arms: &[Arm<'t>]) -> Option<Vec<Expr<'t>>> {
        let arena = self.arena;
        let joined = |operator, left: Expr<'t>, right| {
            arena.operation(left.node, Type::Logical, operator, &[left, right])
        };
        let compared = |sign: &[u8], value: &Expr<'t>| {
            let are_alike = value.ty.is_integer() && selector.ty.is_integer()
                || value.ty == Type::Character && selector.ty == Type::Character;
            (are_alike && value.is_pure()).then(|| arena.comparison(value.node, sign, *selector, *value))
        };
        let matches = |case: &Expr<'t>| match case.operands {
            [lower, upper, _] if case.is_range() => {
                let limits =
                    [(b">=", lower), (b"<=", upper)].into_iter().filter(|it| !it.1.is_syntax(Kind::Omitted));
                let tests: Option<Vec<Expr>> = limits.map(|(sign, limit)| compared(sign, limit)).collect();
                tests?.into_iter().reduce(|left, right| joined(Operator::And, left, right))
            }
            _ => compared(b"==", case),
        };
        let test = |cases: Expr<'t>| {
            let tests: Option<Vec<Expr>> = cases.operands.iter().map(matches).collect();
            tests?.into_iter().reduce(|left, right| joined(Operator::Or, left, right))
        };
        arms.iter().filter_map(|arm| arm.test).map(test).collect()
    }

    /// Takes apart only the tests of the arms that are asked for.
    pub fn simplify_branches(&mut self, is_wanted: &dyn Fn(Node) -> bool) {
        if self.procedure.has_labels {
            return;
        }
        self.each_list(|this, list| {
            for statement in std::mem::take(list) {
                this.append(list, statement);
            }
        });
        self.each_list(|this, list| {
            for statement in list {
                if let Action::Branch { choice: Choice::If, arms } = &statement.action
                    && arms.len() <= MAX_SPLITS
                    && (this.procedure.is_c()
                        || arms.iter().any(|arm| arm.test.is_some() && is_wanted(arm.node)))
                {
                    *statement = this.split(statement.clone());
                }
            }
        });
    }

    /// Drops the arms that cannot run, and joins an IF to one before it that has the same test.
    fn append(&self, list: &mut Vec<Statement<'t>>, mut statement: Statement<'t>) {
        if let Action::Branch { choice: Choice::If, arms } = &mut statement.action {
            arms.retain(|arm| arm.test.as_ref().and_then(truth) != Some(false));
            let is_taken = |arm: &Arm| arm.test.as_ref().is_none_or(|test| truth(test) == Some(true));
            if arms.first().is_none_or(is_taken) {
                return list.extend(arms.drain(..).take(1).flat_map(|arm| arm.body));
            }
        }
        if let (Some(earlier), Some(test)) = (list.last().and_then(first_test), first_test(&statement))
            && earlier.ungrouped().is_like(test.ungrouped())
            && test.is_pure()
            && !self.may_change(&writes_of(&list[list.len() - 1..]), test)
            && let Some((test, mut then, mut otherwise)) = list.last().and_then(two_ways)
            && let Some((_, more, more_otherwise)) = two_ways(&statement)
        {
            more.into_iter().for_each(|it| self.append(&mut then, it));
            more_otherwise.into_iter().for_each(|it| self.append(&mut otherwise, it));
            list.pop();
            statement = branch(test, then, otherwise);
        }
        list.push(statement);
    }

    fn split(&self, statement: Statement<'t>) -> Statement<'t> {
        let Some((test, then, mut otherwise)) = two_ways(&statement) else { return statement };
        if let Action::Branch { arms, .. } = &statement.action
            && arms.get(1).is_some_and(|arm| arm.test.is_some())
        {
            otherwise = otherwise.into_iter().map(|rest| self.split(rest)).collect();
        }
        self.split_test(test, then, otherwise, MAX_SPLITS)
    }

    fn split_test(
        &self,
        test: Expr<'t>,
        then: Vec<Statement<'t>>,
        otherwise: Vec<Statement<'t>>,
        splits: usize,
    ) -> Statement<'t> {
        // Fortran may evaluate the second operand whatever the first is.
        let is_lazy = |second: &Expr| self.procedure.is_c() || test.is_pure() && self.may_skip(second);
        let test = *test.ungrouped();
        match (test.operator(), test.operands) {
            _ if splits == 0 => branch(test, then, otherwise),
            (Some(Operator::Not), [inner]) => self.split_test(*inner, otherwise, then, splits - 1),
            (Some(Operator::And), [first, second]) if is_lazy(second) && size(&otherwise) <= MAX_COPIED => {
                let inner = self.split_test(*second, then, otherwise.clone(), splits - 1);
                self.split_test(*first, vec![inner], otherwise, splits - 1)
            }
            (Some(Operator::Or), [first, second]) if is_lazy(second) && size(&then) <= MAX_COPIED => {
                let inner = self.split_test(*second, then.clone(), otherwise, splits - 1);
                self.split_test(*first, then, vec![inner], splits - 1)
            }
            _ => branch(test, then, otherwise),
        }
    }
}
