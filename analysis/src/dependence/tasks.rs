//! Races between an OpenMP task and the code that goes on after it, other tasks included.

use std::rc::Rc;

use fortdiff_poly::{Budget, Set};
use fortdiff_semantics::dependence::carried::later;
use fortdiff_semantics::dependence::search::{
    CONSTRUCT_BUDGET, Clash, Pairing, Terms, surest, written_groups,
};
use fortdiff_semantics::effects::{Access, FrameId};
use fortdiff_semantics::ir::{
    Action, Attributes, Directive, SideEffects, Statement, Storage, Usage, VarId, items, modifiers,
};
use fortdiff_tree::{Constructs, DataAttributes, Kind};

use super::exclusion::{Exclusion, is_switched_off};
use super::sharing::Construct;

/// Each variable in a depend clause, and whether the task only reads it. `None` stands for any variable.
fn dependences(directive: &Directive) -> Vec<(Option<VarId>, bool)> {
    let clauses = directive.all_clauses().into_iter().filter(|it| it.is_syntax(Kind::OmpDepend));
    let listed = |clause| {
        let (is_input, is_object) =
            (modifiers(clause).any(|it| it == b"in"), modifiers(clause).any(|it| it == b"depobj"));
        items(clause).into_iter().map(move |item| {
            let variable = item.reference().filter(|_| !is_object && item.node.value() != b"omp_all_memory");
            (variable.map(|it| it.variable), is_input)
        })
    };
    clauses.flat_map(listed).collect()
}

fn must_follow(earlier: &[(Option<VarId>, bool)], later: &[(Option<VarId>, bool)]) -> bool {
    let clash = |&(own, reads): &(Option<VarId>, bool)| {
        later
            .iter()
            .any(|&(other, also_reads)| (own == other || own.zip(other).is_none()) && !(reads && also_reads))
    };
    earlier.iter().any(clash)
}

struct Task<'r, 'c, 'a, 't> {
    task: &'r Construct<'c, 'a, 't>,
    statement: &'a Statement<'t>,
}

impl<'c, 'a, 't> Task<'_, 'c, 'a, 't> {
    /// The frame whose copy of a variable is meant at a frame; 0 for the procedure's.
    fn owner(&self, frame: FrameId, access: &Access) -> Option<FrameId> {
        let (task, trace) = (self.task, self.task.trace);
        let variable = trace.root(access.variable);
        let whole = trace.variable(variable);
        let mut copying_task = None;
        for id in trace.lineage(frame) {
            if trace.frames[id].declared.contains(&variable) {
                return copying_task.or(Some(id));
            }
            let Some(directive) = task.kin(id) else { continue };
            let environment = task.environment(directive);
            if environment.is_unresolved(DataAttributes::SHARED | DataAttributes::PRIVATIZED) {
                return None;
            }
            let attributes = environment.attributes(variable);
            let is_shared = attributes.contains(DataAttributes::SHARED);
            let is_index = task
                .governed(id)
                .iter()
                .any(|&it| trace.frames[it].counter().is_some_and(|it| it.variable() == variable));
            if attributes.intersects(DataAttributes::PRIVATIZED) || is_index {
                return copying_task.or(Some(id));
            }
            if directive.is(Constructs::PARALLEL) {
                return Some(0);
            }
            // Without a clause a task shares only what the whole team does.
            if directive.is(Constructs::TASK_GENERATING) && !is_shared {
                copying_task = copying_task.or(Some(id));
            }
        }
        let is_static =
            matches!(whole.storage, Storage::Global) || whole.is(Attributes::SAVED | Attributes::COMMON);
        copying_task.filter(|_| !is_static).or(Some(0))
    }

    /// The storage that an access reaches. All copies of a pointer reach the same.
    fn storage(&self, access: &Access) -> Option<FrameId> {
        let trace = self.task.trace;
        let whole = trace.variable(trace.root(access.variable));
        let is_pointee = whole.is(Attributes::POINTER) && matches!(access.usage, Usage::Read | Usage::Write);
        let is_rebound =
            || trace.accesses.iter().any(|it| it.usage == Usage::Bind && it.variable == access.variable);
        match () {
            _ if whole.storage == Storage::Unresolved || whole.is(Attributes::THREADPRIVATE) => None,
            _ if is_pointee => (!is_rebound()).then_some(0),
            _ => self.owner(access.frame, access),
        }
    }

    /// Follows the code after the task until something waits for it, and gives the statements that may
    /// run beside it. Returns whether the end of the list is reached.
    fn follow(
        &self,
        list: &'a [Statement<'t>],
        waited: &mut Vec<(Option<VarId>, bool)>,
        is_child: bool,
        out: &mut Vec<usize>,
    ) -> bool {
        for statement in list {
            let directive = statement.as_directive().filter(|it| it.family() == self.task.directive.family());
            let own = directive.map(dependences).unwrap_or_default();
            let follows = must_follow(waited, &own);
            match directive {
                Some(it) if it.is(Constructs::BARRIER) => return false,
                Some(it) if it.is(Constructs::TASKWAIT) && is_child && (own.is_empty() || follows) => {
                    return false;
                }
                Some(it)
                    if follows
                        && is_child
                        && (is_switched_off(it)
                            || it.is(Constructs::TARGET | Constructs::DATA_MOTION)
                                && it.clause(Kind::OmpNowait).is_none()) =>
                {
                    return false;
                }
                Some(_) if follows && is_child => waited.extend(own),
                Some(it) if it.is(Constructs::TASK | Constructs::TASKLOOP) => {
                    out.extend(statement.id..=statement.last_id())
                }
                // A callee may wait for the tasks of its caller.
                _ if matches!(&statement.action, Action::Evaluate(call) if call.side_effects.contains(SideEffects::WRITES)) =>
                {
                    return false;
                }
                _ => {
                    out.push(statement.id);
                    let goes_on = statement.bodies().all(|body| self.follow(body, waited, is_child, out));
                    if !goes_on
                        || statement.as_jump().is_some()
                        || directive.is_some_and(ends_tasks)
                            && !directive
                                .is_some_and(|it| it.is(Constructs::TASKGROUP | Constructs::PARALLEL))
                    {
                        return false;
                    }
                }
            }
        }
        true
    }

    /// The statements that may run beside the task, and the loop in which it may run beside itself.
    fn companions(&self) -> (Vec<usize>, Option<FrameId>) {
        let (task, trace) = (self.task, self.task.trace);
        let (mut out, mut waited, mut is_child, mut repeated) =
            (Vec::new(), dependences(task.directive), true, None);
        for id in trace.lineage(task.frame).skip(1) {
            let frame = &trace.frames[id];
            let lists: Vec<&'a Vec<Statement<'t>>> = match frame.statement {
                Some(statement) => statement.bodies().collect(),
                None if id == 0 => vec![&trace.procedure.body],
                None => continue,
            };
            let holds_task = |it: &Statement| (it.id..=it.last_id()).contains(&self.statement.id);
            let Some((list, at)) =
                lists.into_iter().find_map(|list| Some((list, list.iter().position(holds_task)?)))
            else {
                break;
            };
            if !self.follow(&list[at + 1..], &mut waited, is_child, &mut out) {
                break;
            }
            let is_ordered = must_follow(&waited, &dependences(task.directive));
            if frame.is_loop()
                && repeated.is_none()
                && is_child
                && !is_ordered
                && list[at].id == self.statement.id
            {
                repeated =
                    self.follow(&list[..at], &mut waited.clone(), is_child, &mut Vec::new()).then_some(id);
            }
            match task.kin(id) {
                Some(directive) if ends_tasks(directive) || directive.is(Constructs::TASKLOOP) => break,
                Some(directive) if directive.is(Constructs::TASK) => (is_child, waited) = (false, Vec::new()),
                _ => {}
            }
        }
        (out, repeated)
    }
}

/// Whether the end of a construct waits for all tasks made in it.
fn ends_tasks(directive: &Directive) -> bool {
    let shares_work = directive.is(Constructs::WORKSHARING);
    directive.is(Constructs::PARALLEL)
        || directive.node.kind() == Kind::OmpTarget
        || directive.is(Constructs::TASKGROUP)
        || shares_work && directive.clause(Kind::OmpNowait).is_none()
}

/// The surest race on each variable that a task's own statements share.
pub fn races<'c, 'a, 't>(
    task: &Construct<'c, 'a, 't>,
    region: &Construct<'c, 'a, 't>,
) -> Vec<Clash<'c, 'a, 't>> {
    let trace = task.trace;
    let is_undeferred = is_switched_off(task.directive)
        || task.outer_kin().any(|(_, it)| {
            it.clause(Kind::OmpFinal).is_some() || it.is(Constructs::PARALLEL) && is_switched_off(it)
        });
    // Outside a parallel region, a main program has one thread.
    let is_alone = (trace.procedure.node.kind() == Kind::Program
        || trace.procedure.is_c() && trace.procedure.node.unit_name() == b"main")
        && !task.outer_kin().any(|(_, it)| it.is(Constructs::PARALLEL));
    let Some(statement) = trace.frames[task.frame].statement.filter(|_| !is_undeferred && !is_alone) else {
        return Vec::new();
    };
    let own = Task { task, statement };
    let ((beside, repeated), exclusion) = (own.companions(), Exclusion::new(region, &[]));
    let is_own = |access: &Access| {
        task.kin_around(access.frame)
            .find(|(_, it)| it.is(Constructs::TASK))
            .is_some_and(|(id, _)| id == task.frame)
            && (statement.id..=statement.last_id()).contains(&access.statement.id)
    };
    let indices: Vec<VarId> =
        trace.accesses_in(task.frame).iter().filter(|it| it.is_do_index()).map(|it| it.variable).collect();
    let candidates = trace
        .accesses
        .iter()
        .filter(|it| (is_own(it) || beside.contains(&it.statement.id)) && !indices.contains(&it.variable));
    let same_pass = Rc::new(Terms {
        shared_depth: trace.frames[task.frame].depth,
        apart: Vec::new(),
        order: Set::universe(),
    });
    let next_pass = repeated.and_then(|id| Some((id, later(trace, id, None)?)));
    let pairings = |write: &'c Access<'a, 't>, other: &'c Access<'a, 't>| {
        let (first, second) = if is_own(write) { (write, other) } else { (other, write) };
        let storage = own
            .storage(first)
            .filter(|&owner| is_own(first) && owner < task.frame && own.storage(second) == Some(owner));
        let Some(owner) = storage.filter(|_| !exclusion.parts(first, second, false)) else {
            return Vec::new();
        };
        match (&next_pass, is_own(second)) {
            (_, false) => vec![Pairing { first, second, terms: same_pass.clone() }],
            (Some((frame, terms)), true) if owner < *frame => {
                fortdiff_semantics::dependence::carried::both_ways(first, second, terms)
            }
            _ => Vec::new(),
        }
    };
    let allowance = Budget::new(CONSTRUCT_BUDGET);
    written_groups(trace, candidates)
        .values()
        .filter_map(|group| surest(trace, group, &allowance, pairings))
        .collect()
}
