//! What keeps two accesses from running at once: atomics, critical and ordered regions, and locks.

use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Action, Directive, Expr, RoutineRole, Statement, items};
use fortdiff_tree::{Constructs, Kind};

use super::sharing::Construct;

/// A call that sets or unsets a lock.
struct LockCall<'a, 't> {
    statement: usize,
    lock: &'a Expr<'t>,
    takes: bool,
}

pub struct Exclusion<'r, 'c, 'a, 't> {
    construct: &'r Construct<'c, 'a, 't>,
    calls: Vec<LockCall<'a, 't>>,
    /// Threads wait for each other by spinning, or by passing locks.
    has_signals: bool,
    /// Iterations wait for each other, as `ordered depend(sink: ...)` makes them.
    has_doacross: bool,
}

/// Whether it has `if(0)` or `if(.false.)`.
pub fn is_switched_off(directive: &Directive) -> bool {
    let condition = directive.clause(Kind::OmpIf).and_then(|clause| items(clause).first().copied());
    condition.is_some_and(|it| it.as_integer() == Some(0) || matches!(it.node.value(), b".false." | b"false"))
}

impl<'r, 'c, 'a, 't> Exclusion<'r, 'c, 'a, 't> {
    pub fn new(construct: &'r Construct<'c, 'a, 't>, barriers: &[usize]) -> Self {
        let (mut calls, mut has_signals, mut has_doacross) = (Vec::new(), false, false);
        let synchronizes = |it: &Statement| {
            it.as_directive().is_some_and(|it| it.is(Constructs::MUTUAL_EXCLUSION | Constructs::FLUSH))
        };
        for statement in &construct.directive.body {
            statement.walk(&mut |it| match &it.action {
                Action::Evaluate(call)
                    if let Some(role @ (RoutineRole::SetsLock | RoutineRole::UnsetsLock)) =
                        call.routine_role() =>
                {
                    let takes = role == RoutineRole::SetsLock;
                    calls.extend(call.operands.first().map(|lock| LockCall {
                        statement: it.id,
                        lock,
                        takes,
                    }));
                }
                Action::Loop(inner) if inner.counter.is_none() => has_signals |= it.any(&synchronizes),
                Action::Directive(directive) => {
                    has_doacross |= directive.node.kind() == Kind::OmpOrdered
                        && [Kind::OmpDepend, Kind::OmpDoacross]
                            .iter()
                            .any(|&it| directive.clause(it).is_some())
                }
                _ => {}
            });
            statement.walk_expressions(&mut |part| {
                has_signals |= part.routine_role() == Some(RoutineRole::TestsLock)
            });
        }
        for (at, call) in calls.iter().enumerate() {
            let is_same = |other: &&LockCall| other.lock.is_like(call.lock);
            let partner = if call.takes {
                calls[at + 1..].iter().find(is_same)
            } else {
                calls[..at].iter().rev().find(is_same)
            };
            let spans_barrier = |other: &LockCall| {
                barriers.iter().any(|&it| (2 * call.statement..2 * other.statement).contains(&it))
            };
            has_signals |= partner.is_none_or(|other| other.takes == call.takes || spans_barrier(other));
        }
        Self { construct, calls, has_signals, has_doacross }
    }

    fn holds(&self, access: &Access, lock: &Expr) -> bool {
        let mut earlier = self.calls.iter().rev().filter(|call| call.statement < access.statement.id);
        earlier.find(|call| call.lock.is_like(lock)).is_some_and(|call| call.takes)
    }

    /// `is_plain` tells that no hand-made signal could order the two, since the same code makes both.
    pub fn parts(&self, first: &Access<'a, 't>, second: &Access<'a, 't>, is_plain: bool) -> bool {
        let construct = self.construct;
        // Teams share no critical region and no lock.
        let is_league = construct.directive.is(Constructs::TEAMS);
        let guards = |access: &Access| construct.kin_around(access.frame).map(|(_, directive)| directive);
        let name = |directive: &Directive| directive.node.child(Kind::DirectiveArguments).map(|it| it.hash());
        let excludes = |own: &Directive, other: &Directive| match own.node.kind() {
            kind if kind != other.node.kind() => false,
            Kind::OmpAtomic | Kind::AccAtomic | Kind::OmpOrdered => true,
            Kind::OmpCritical => !is_league && name(own) == name(other),
            _ => false,
        };
        first.is_protected
            || second.is_protected
            || self.has_doacross
            || self.has_signals
                && !(is_plain
                    && self.calls.is_empty()
                    && guards(first).count() == guards(second).count()
                    && matches!(construct.directive.node.kind(), Kind::OmpParallelDo))
            || guards(first).any(|own| guards(second).any(|other| excludes(own, other)))
            || !is_league
                && self.calls.iter().any(|call| self.holds(first, call.lock) && self.holds(second, call.lock))
    }
}
