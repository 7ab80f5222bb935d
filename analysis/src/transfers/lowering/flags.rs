//! Follows the logical constants that a call passes, such as a flag that switches offloading on.

use fortdiff_semantics::ir::{Action, Attributes, Choice, Expr, Operator, Procedure, Statement, VarId};
use fortdiff_semantics::walk::WriteSet;
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

/// What is known at one point of an inlined procedure.
#[derive(Default)]
pub struct Flags {
    truths: FxHashMap<VarId, bool>,
    /// Whether each optional argument is present.
    presence: FxHashMap<VarId, bool>,
    is_followed: bool,
}

impl Flags {
    /// Those of a callee on entry.
    pub fn of_callee(&self, caller: &Procedure, callee: &Procedure, arguments: &[(VarId, &Expr)]) -> Self {
        let mut flags = Self { is_followed: !callee.has_labels, ..Self::default() };
        flags.presence.extend(callee.dummies.iter().flatten().map(|&dummy| (dummy, false)));
        for &(dummy, actual) in arguments {
            const MAY_BE_ABSENT: Attributes =
                Attributes::OPTIONAL.union(Attributes::POINTER).union(Attributes::ALLOCATABLE);
            let passed_on = actual.variable().filter(|&id| caller.variables[id].is(MAY_BE_ABSENT));
            match passed_on.map_or(Some(true), |id| self.presence_of(caller, id)) {
                Some(is_present) => flags.presence.insert(dummy, is_present),
                None => flags.presence.remove(&dummy),
            };
            if let Some(truth) = self.truth(actual).filter(|_| flags.is_followed) {
                flags.truths.insert(dummy, truth);
            }
        }
        flags
    }

    fn presence_of(&self, procedure: &Procedure, id: VarId) -> Option<bool> {
        let may_be_null = procedure.variables[id].is(Attributes::POINTER | Attributes::ALLOCATABLE);
        self.presence.get(&id).copied().filter(|_| !may_be_null)
    }

    pub fn truth(&self, test: &Expr) -> Option<bool> {
        let test = test.ungrouped();
        let decided_by = |left, right, decisive| match [self.truth(left), self.truth(right)] {
            truths if truths.contains(&Some(decisive)) => Some(decisive),
            [left, right] => left.and(right),
        };
        match (test.operator(), test.operands) {
            (Some(Operator::Not), [inner]) => self.truth(inner).map(|truth| !truth),
            (Some(Operator::And), [left, right]) => decided_by(left, right, false),
            (Some(Operator::Or), [left, right]) => decided_by(left, right, true),
            (Some(Operator::Intrinsic(b"present")), [dummy]) => {
                self.presence.get(&dummy.variable()?).copied()
            }
            _ if test.is_syntax(Kind::Logical) => Some(test.node.value().windows(4).any(|it| it == b"true")),
            _ => test.as_integer().map(|it| it != 0).or_else(|| self.truths.get(&test.variable()?).copied()),
        }
    }

    /// The statements that run, if this is an IF whose tests are known.
    pub fn taken_arm<'a, 't>(&self, statement: &'a Statement<'t>) -> Option<&'a [Statement<'t>]> {
        let Action::Branch { choice: Choice::If, arms } = &statement.action else { return None };
        if !self.is_followed {
            return None;
        }
        for arm in arms {
            if arm.test.as_ref().map_or(Some(true), |test| self.truth(test))? {
                return Some(&arm.body);
            }
        }
        Some(&[])
    }

    /// Forgets the flags that a statement, or one under it, may set.
    pub fn forget_set_by(&mut self, statement: &Statement) {
        if !self.truths.is_empty() {
            statement.walk(&mut |inner| {
                WriteSet::of(inner).variables.iter().for_each(|(id, _)| _ = self.truths.remove(id));
            });
        }
    }

    /// Applies a statement that has run.
    pub fn execute(&mut self, procedure: &Procedure, statement: &Statement) {
        let mut assigned = None;
        if let Action::Assign { target, value } = &statement.action
            && self.is_followed
        {
            let own = target.variable().filter(|&id| procedure.variables[id].is_temporary());
            assigned = own.zip(self.truth(value));
        }
        self.forget_set_by(statement);
        self.truths.extend(assigned);
    }
}
