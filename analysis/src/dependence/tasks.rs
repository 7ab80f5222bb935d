//! Races between an OpenMP task and the code that goes on after it, other tasks included.
//!
//! The statements after the task are *concurrent* with it until something waits for it: a barrier, a `taskwait`,
//! the end of an enclosing construct, or a `depend` clause (OpenMP 5.2, chapter 15).
//!
//! ```fortran
//! !$omp task shared(x)
//! x = 1
//! !$omp end task
//! y = x            ! concurrent: a race
//! !$omp taskwait
//! z = x            ! not concurrent
//! ```

use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

use fortdiff_poly::Set;
use fortdiff_semantics::dependence::{Dependence, Problem, Relation, Tester, written_groups};
use fortdiff_semantics::effects::{Access, FrameId};
use fortdiff_semantics::ir::{
    Action, Attributes, Directive, SideEffects, Statement, Storage, Usage, VarId, items, modifiers,
};
use fortdiff_tree::{Constructs, DataAttributes, Kind};
use rustc_hash::FxHashSet;

use super::constructs::Construct;
use super::exclusion::{Exclusion, is_switched_off};
use super::phases::Phases;

/// An item of a `depend` clause.
#[derive(Clone, Copy)]
struct DependItem {
    /// `None` stands for any variable.
    variable: Option<VarId>,
    is_input: bool,
}

fn depend_items(directive: &Directive) -> Vec<DependItem> {
    let mut all = Vec::new();
    for clause in directive.all_clauses().into_iter().filter(|it| it.is_syntax(Kind::OmpDepend)) {
        let is_input = modifiers(clause).any(|it| it == b"in");
        let is_object = modifiers(clause).any(|it| it == b"depobj");
        for item in items(clause) {
            let is_any = is_object || item.node.value() == b"omp_all_memory";
            let variable = if is_any { None } else { item.reference().map(|it| it.variable) };
            all.push(DependItem { variable, is_input });
        }
    }
    all
}

fn must_follow(earlier: &[DependItem], later: &[DependItem]) -> bool {
    let conflict = |own: &DependItem, other: &DependItem| {
        own.variable.zip(other.variable).is_none_or(|(own, other)| own == other)
            && !(own.is_input && other.is_input)
    };
    earlier.iter().any(|own| later.iter().any(|other| conflict(own, other)))
}

/// Whether the end of a construct waits for all tasks made in it.
fn waits_for_tasks(directive: &Directive) -> bool {
    directive.is(Constructs::PARALLEL | Constructs::TASKGROUP)
        || directive.constructs() == Constructs::TARGET
        || directive.is(Constructs::WORKSHARING) && directive.clause(Kind::OmpNowait).is_none()
}

/// Follows the code after a task until something waits for the task.
#[derive(Clone)]
struct Continuation {
    /// The items of the task, and of the later tasks that must follow it.
    pending: Vec<DependItem>,
    /// The code belongs to the task that made this one. Only there do `taskwait` and `depend` apply to it.
    is_parent: bool,
    /// The numbers of the statements that may run beside the task.
    concurrent: FxHashSet<usize>,
}

impl Continuation {
    fn follow(&mut self, task: &Construct, list: &[Statement]) -> ControlFlow<()> {
        list.iter().try_for_each(|statement| self.follow_statement(task, statement))
    }

    fn follow_statement(&mut self, task: &Construct, statement: &Statement) -> ControlFlow<()> {
        let directive = statement.as_directive().filter(|it| it.family() == task.directive.family());
        if let Some(directive) = directive {
            let own = depend_items(directive);
            let follows = self.is_parent && must_follow(&self.pending, &own);
            let is_undeferred = directive.is(Constructs::TASKWAIT)
                || is_switched_off(directive)
                || directive.is(Constructs::TARGET | Constructs::DATA_MOTION)
                    && directive.clause(Kind::OmpNowait).is_none();
            let waits_for_children = self.is_parent && directive.is(Constructs::TASKWAIT) && own.is_empty();
            if directive.is(Constructs::BARRIER) || waits_for_children || follows && is_undeferred {
                return Break(());
            }
            if follows {
                self.pending.extend(own);
                return Continue(());
            }
            if directive.is(Constructs::TASK | Constructs::TASKLOOP) {
                self.concurrent.extend(statement.id..=statement.last_id());
                return Continue(());
            }
        }
        // A callee may wait for the tasks of its caller.
        if matches!(&statement.action, Action::Evaluate(call) if call.side_effects.contains(SideEffects::WRITES))
        {
            return Break(());
        }
        self.concurrent.insert(statement.id);
        statement.bodies().try_for_each(|body| self.follow(task, body))?;
        // A task group or a nested region waits only for the tasks made within it.
        let ends_with_barrier = directive
            .is_some_and(|it| waits_for_tasks(it) && !it.is(Constructs::TASKGROUP | Constructs::PARALLEL));
        if ends_with_barrier || statement.as_jump().is_some() { Break(()) } else { Continue(()) }
    }
}

fn contains(outer: &Statement, inner: &Statement) -> bool {
    (outer.id..=outer.last_id()).contains(&inner.id)
}

/// The statements that may run beside a task, and the loop in which it may run beside itself.
fn concurrent_code(task: &Construct) -> (FxHashSet<usize>, Option<FrameId>) {
    let (trace, own_items) = (task.trace, depend_items(task.directive));
    let mut rest =
        Continuation { pending: own_items.clone(), is_parent: true, concurrent: FxHashSet::default() };
    let mut repeating_loop = None;
    for id in trace.lineage(task.frame).skip(1) {
        let frame = &trace.frames[id];
        let lists: Vec<&Vec<Statement>> = match frame.statement {
            Some(statement) => statement.bodies().collect(),
            None if id == 0 => vec![&trace.procedure.body],
            None => continue,
        };
        let position = |list: &[Statement]| list.iter().position(|it| contains(it, task.statement));
        let Some((list, at)) = lists.into_iter().find_map(|list| Some((list, position(list)?))) else {
            break;
        };
        if rest.follow(task, &list[at + 1..]).is_break() {
            break;
        }
        let may_repeat = frame.is_loop()
            && rest.is_parent
            && list[at].id == task.statement.id
            && !must_follow(&rest.pending, &own_items);
        if may_repeat && rest.clone().follow(task, &list[..at]).is_continue() {
            repeating_loop.get_or_insert(id);
        }
        match task.active(id) {
            Some(outer) if waits_for_tasks(outer) || outer.is(Constructs::TASKLOOP) => break,
            Some(outer) if outer.is(Constructs::TASK) => {
                rest.is_parent = false;
                rest.pending.clear();
            }
            _ => {}
        }
    }
    (rest.concurrent, repeating_loop)
}

/// The frame whose copy of a variable an access reaches; 0 for the procedure's. `None` if that is not known.
fn owner(task: &Construct, access: &Access) -> Option<FrameId> {
    let trace = task.trace;
    let root = trace.root(access.variable);
    let variable = trace.variable(root);
    if variable.storage == Storage::Unresolved || variable.is(Attributes::THREADPRIVATE) {
        return None;
    }
    // All copies of a pointer reach the same target, unless it is pointed elsewhere.
    if variable.is(Attributes::POINTER) && matches!(access.usage, Usage::Read | Usage::Write) {
        let is_rebound =
            trace.accesses.iter().any(|it| it.usage == Usage::Bind && it.variable == access.variable);
        return (!is_rebound).then_some(0);
    }
    // Without a clause, a task copies what the whole team does not share.
    let mut copying_task = None;
    for id in trace.lineage(access.frame) {
        if trace.frames[id].declared.contains(&root) {
            return copying_task.or(Some(id));
        }
        let Some(directive) = task.active(id) else { continue };
        let environment = task.environment(id);
        if environment.is_unresolved(DataAttributes::SHARED | DataAttributes::PRIVATIZED) {
            return None;
        }
        let attributes = environment.attributes(root);
        if attributes.intersects(DataAttributes::PRIVATIZED)
            || task.governed_indices(id).any(|index| index == root)
        {
            return copying_task.or(Some(id));
        }
        if directive.is(Constructs::PARALLEL) {
            return Some(0);
        }
        if directive.is(Constructs::TASK_GENERATING) && !attributes.contains(DataAttributes::SHARED) {
            copying_task.get_or_insert(id);
        }
    }
    let is_static =
        variable.storage == Storage::Global || variable.is(Attributes::SAVED | Attributes::COMMON);
    Some(if is_static { 0 } else { copying_task.unwrap_or(0) })
}

fn may_be_deferred(task: &Construct) -> bool {
    let serializes = |outer: &Directive| {
        outer.clause(Kind::OmpFinal).is_some() || outer.is(Constructs::PARALLEL) && is_switched_off(outer)
    };
    let procedure = task.trace.procedure;
    let is_main =
        procedure.node.kind() == Kind::Program || procedure.is_c() && procedure.node.unit_name() == b"main";
    // Outside a parallel region, a main program has one thread.
    let has_team = !is_main || task.is_enclosed_by(Constructs::PARALLEL);
    has_team && !is_switched_off(task.directive) && !task.enclosing().any(|(_, outer)| serializes(outer))
}

/// The best race on each variable that a task's own statements share. `region` is the outermost construct around it.
pub fn races<'c, 'a, 't>(
    task: &Construct<'c, 'a, 't>,
    region: &Construct<'c, 'a, 't>,
) -> Vec<Dependence<'c, 'a, 't>> {
    if !may_be_deferred(task) {
        return Vec::new();
    }
    let (trace, exclusion) = (task.trace, Exclusion::new(region, &Phases::default()));
    let (concurrent, repeating_loop) = concurrent_code(task);
    let is_own = |access: &Access| {
        let innermost_task = task.directives_around(access.frame).find(|(_, it)| it.is(Constructs::TASK));
        innermost_task.is_some_and(|(id, _)| id == task.frame) && contains(task.statement, access.statement)
    };
    let indices: Vec<VarId> =
        trace.accesses_in(task.frame).iter().filter(|it| it.is_do_index()).map(|it| it.variable).collect();
    let accesses = trace.accesses.iter().filter(|it| {
        (is_own(it) || concurrent.contains(&it.statement.id)) && !indices.contains(&it.variable)
    });

    let shared_depth = trace.frames[task.frame].depth;
    let same_iteration = Rc::new(Relation { shared_depth, distinct: Vec::new(), order: Set::universe() });
    let later_iteration = repeating_loop.and_then(|id| Some((id, Relation::carried_by(trace, id, None)?)));
    let problems = |write: &'c Access<'a, 't>, other: &'c Access<'a, 't>| {
        let (first, second) = if is_own(write) { (write, other) } else { (other, write) };
        let Some(storage) = owner(task, first).filter(|&it| it < task.frame) else { return Vec::new() };
        if !is_own(first) || owner(task, second) != Some(storage) || exclusion.separates(first, second) {
            return Vec::new();
        }
        match &later_iteration {
            _ if !is_own(second) => vec![Problem { trace, first, second, relation: same_iteration.clone() }],
            Some((frame, relation)) if storage < *frame => {
                Problem::both_orders(trace, first, second, relation).collect()
            }
            _ => Vec::new(),
        }
    };
    let mut tester = Tester::default();
    written_groups(trace, accesses).values().filter_map(|group| tester.best(trace, group, problems)).collect()
}
