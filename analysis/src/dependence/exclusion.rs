//! What keeps two accesses from running at once: atomics, critical and ordered regions, and locks.

use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Action, Directive, Expr, RoutineRole, Statement, items};
use fortdiff_tree::{Constructs, Kind, Node};

use super::constructs::Construct;
use super::phases::Phases;

/// A call that sets or unsets a lock.
struct LockCall<'a, 't> {
    statement: &'a Statement<'t>,
    lock: &'a Expr<'t>,
    role: RoutineRole,
}

pub struct Exclusion<'r, 'c, 'a, 't> {
    construct: &'r Construct<'c, 'a, 't>,
    lock_calls: Vec<LockCall<'a, 't>>,
    /// It has an atomic, critical or ordered construct.
    has_exclusive_regions: bool,
    /// Threads wait for each other by spinning, or by passing locks.
    has_ad_hoc_synchronization: bool,
    /// The first statement that may run after such a wait. Accesses before it are not ordered by one.
    first_wait: usize,
    /// Iterations wait for each other, as `ordered depend(sink: ...)` makes them.
    has_doacross: bool,
}

/// Whether it has `if(0)` or `if(.false.)`.
pub fn is_switched_off(directive: &Directive) -> bool {
    let condition = directive.clause(Kind::OmpIf).and_then(|clause| items(clause).first().copied());
    condition.is_some_and(|it| it.as_integer() == Some(0) || matches!(it.node.value(), b".false." | b"false"))
}

/// The first lock routine or label in a region, or the first loop that has one of these or polls.
fn first_wait(region: &Statement) -> usize {
    let is_lock =
        |it: &Expr| matches!(it.routine_role(), Some(RoutineRole::SetsLock | RoutineRole::TestsLock));
    let locks = |statement: &Statement| {
        let mut found = matches!(statement.action, Action::Label(_));
        statement.each_expression(&mut |expr| found |= expr.any(&is_lock));
        found
    };
    let spins = |it: &Statement| it.as_loop().is_some_and(|it| it.counter.is_none());
    let mut first = None;
    region.walk(&mut |statement| {
        // Tasks may run in any order.
        let is_repeated_or_deferred = statement.as_loop().is_some()
            || statement.as_directive().is_some_and(|it| it.is(Constructs::TASK));
        if first.is_none()
            && (locks(statement) || is_repeated_or_deferred && statement.any(&|it| locks(it) || spins(it)))
        {
            first = Some(statement.id);
        }
    });
    first.unwrap_or(0)
}

impl<'r, 'c, 'a, 't> Exclusion<'r, 'c, 'a, 't> {
    pub fn new(construct: &'r Construct<'c, 'a, 't>, phases: &Phases) -> Self {
        let mut exclusion = Self {
            construct,
            lock_calls: Vec::new(),
            has_exclusive_regions: false,
            has_ad_hoc_synchronization: false,
            first_wait: 0,
            has_doacross: false,
        };
        construct.statement.walk(&mut |statement| exclusion.note(statement));
        exclusion.has_ad_hoc_synchronization |= exclusion.passes_locks(phases);
        if exclusion.has_ad_hoc_synchronization {
            exclusion.first_wait = first_wait(construct.statement);
        }
        exclusion
    }

    fn note(&mut self, statement: &'a Statement<'t>) {
        let tests_lock = |part: &Expr| part.routine_role() == Some(RoutineRole::TestsLock);
        statement.each_expression(&mut |expr| self.has_ad_hoc_synchronization |= expr.any(&tests_lock));
        match &statement.action {
            Action::Evaluate(call) => {
                if let Some(role @ (RoutineRole::SetsLock | RoutineRole::UnsetsLock)) = call.routine_role()
                    && let Some(lock) = call.operands.first()
                {
                    self.lock_calls.push(LockCall { statement, lock, role });
                }
            }
            Action::Loop(inner) if inner.counter.is_none() => {
                let polls = |it: &Statement| {
                    it.as_directive()
                        .is_some_and(|it| it.is(Constructs::MUTUAL_EXCLUSION | Constructs::FLUSH))
                };
                self.has_ad_hoc_synchronization |= statement.any(&polls);
            }
            Action::Directive(directive) => {
                let is_ordered = directive.node.kind() == Kind::OmpOrdered;
                self.has_exclusive_regions |= is_ordered || directive.is(Constructs::MUTUAL_EXCLUSION);
                self.has_doacross |= is_ordered
                    && directive.clause(Kind::OmpDepend).or(directive.clause(Kind::OmpDoacross)).is_some();
            }
            _ => {}
        }
    }

    /// Whether a lock is used other than by setting it and then unsetting it within one phase.
    fn passes_locks(&self, phases: &Phases) -> bool {
        self.lock_calls.iter().enumerate().any(|(at, call)| {
            let is_same_lock = |other: &&LockCall| other.lock.is_like(call.lock);
            let partner = if call.role == RoutineRole::SetsLock {
                self.lock_calls[at + 1..].iter().find(is_same_lock)
            } else {
                self.lock_calls[..at].iter().rev().find(is_same_lock)
            };
            partner.is_none_or(|other| {
                other.role == call.role || phases.of(call.statement) < phases.of(other.statement)
            })
        })
    }

    fn holds(&self, access: &Access, lock: &Expr) -> bool {
        let mut earlier = self.lock_calls.iter().rev().filter(|call| call.statement.id < access.statement.id);
        earlier.find(|call| call.lock.is_like(lock)).is_some_and(|call| call.role == RoutineRole::SetsLock)
    }

    /// Whether two accesses cannot run at once, or may be ordered in a way that is not analysed.
    pub fn separates(&self, first: &Access, second: &Access) -> bool {
        self.may_wait_between(first, second)
            || self.are_mutually_exclusive(first, second)
            || self.is_published(first, second)
    }

    /// Whether an atomic write is followed by a `flush` that lists its variable, and then by the read. Before
    /// OpenMP 3.1 had `atomic read`, that was the way to read such a variable.
    fn is_published(&self, write: &Access, read: &Access) -> bool {
        let is_flush_between = |it: &Statement| {
            let lists_it = |flush: &Directive| {
                flush.clauses.iter().any(|it| it.any(&|it| it.variable() == Some(write.variable)))
            };
            (write.statement.id..read.statement.id).contains(&it.id)
                && it.as_directive().is_some_and(|it| it.is(Constructs::FLUSH) && lists_it(it))
        };
        self.has_exclusive_regions
            && !read.is_write()
            && self.construct.directives_around(write.frame).any(|(_, it)| it.is(Constructs::ATOMIC))
            && self.construct.statement.any(&is_flush_between)
    }

    fn may_wait_between(&self, first: &Access, second: &Access) -> bool {
        self.has_ad_hoc_synchronization && first.statement.id.max(second.statement.id) >= self.first_wait
    }

    /// The same for two iterations of one loop. Spinning is taken not to order those of a plain `parallel do`.
    pub fn separates_iterations(&self, first: &Access, second: &Access) -> bool {
        let depth = |access: &Access| self.construct.directives_around(access.frame).count();
        let is_plain_loop = || {
            self.construct.directive.node.kind() == Kind::OmpParallelDo
                && self.lock_calls.is_empty()
                && depth(first) == depth(second)
        };
        self.may_wait_between(first, second) && !is_plain_loop() || self.are_mutually_exclusive(first, second)
    }

    fn are_mutually_exclusive(&self, first: &Access, second: &Access) -> bool {
        if first.is_protected || second.is_protected || self.has_doacross {
            return true;
        }
        // Teams share no critical region and no lock.
        let is_league = || self.construct.directive.is(Constructs::TEAMS);
        let around = |access: &Access| self.construct.directives_around(access.frame).map(|(_, it)| it.node);
        let name = |critical: Node| critical.child(Kind::DirectiveArguments).map(|it| it.hash());
        let excludes = |own: Node, other: Node| match own.kind() {
            kind if kind != other.kind() => false,
            Kind::OmpAtomic | Kind::AccAtomic | Kind::OmpOrdered => true,
            Kind::OmpCritical => !is_league() && name(own) == name(other),
            _ => false,
        };
        self.has_exclusive_regions
            && around(first).any(|own| around(second).any(|other| excludes(own, other)))
            || self
                .lock_calls
                .iter()
                .any(|call| !is_league() && self.holds(first, call.lock) && self.holds(second, call.lock))
    }
}
