//! The races that are only notes: those that change no result, and those that rest on what is not modelled.

use fortdiff_results::Severity;
use fortdiff_semantics::dependence::Dependence;
use fortdiff_semantics::effects::{Access, Trace};
use fortdiff_semantics::ir::{Action, Expr, RoutineRole};
use fortdiff_tree::{Kind, Node};

use crate::dependence::constructs::Construct;
use crate::framework::{Facts, Observation};

fn as_note<'t>(mut seen: Observation<'t>, reason: Option<&str>) -> Observation<'t> {
    if let Some(reason) = reason {
        seen.severity = Severity::Note;
        seen.message += &format!(", but {reason}");
    }
    seen
}

/// What a write stores, if it is an assignment of the procedure itself.
fn stored<'a, 't>(write: &Access<'a, 't>) -> Option<&'a Expr<'t>> {
    let Action::Assign { value, .. } = &write.statement.action else { return None };
    write.via.is_none().then_some(value)
}

fn is_constant(value: &Expr) -> bool {
    !value.any(&|part| part.reference().is_some() || !part.side_effects.is_empty())
}

/// The branch of an IF that a statement stands in directly.
fn branch_of(statement: Node<'_>) -> Option<Node<'_>> {
    let parent = statement.ancestors().find(|it| it.kind() != Kind::CBlock);
    parent.filter(|it| matches!(it.kind(), Kind::Then | Kind::Else))
}

/// As in `if (code /= 0) status = code`, after which the status is not 0 whichever thread was the last.
fn passes_on_failure(write: &Access) -> bool {
    let test = branch_of(write.statement.node).and_then(|it| it.head().next());
    let test = test.filter(|it| it.kind() == Kind::Binary && matches!(it.value(), b"/=" | b"!="));
    stored(write).zip(test).is_some_and(|(value, test)| {
        test.children().any(|it| it.hash() == value.node.hash())
            && test.children().any(|it| it.kind() == Kind::Integer && it.value() == b"0")
    })
}

fn precedes_stop<'t>(facts: &Facts<'_, 't>, write: &Access<'_, 't>, trace: &Trace<'_, 't>) -> bool {
    let Some(Action::Branch { arms, .. }) = trace.frames[write.frame].statement.map(|it| &it.action) else {
        return false;
    };
    let arm = arms.iter().find(|arm| arm.body.iter().any(|it| it.id == write.statement.id));
    arm.and_then(|it| it.body.last()).is_some_and(|last| facts.program.halts(facts.procedure, last))
}

pub fn demote_if_benign<'t>(
    facts: &Facts<'_, 't>,
    seen: Observation<'t>,
    race: &Dependence<'_, '_, 't>,
    group: &[&Access<'_, 't>],
) -> Observation<'t> {
    let writes = || group.iter().filter(|it| it.is_write());
    let first = writes().next().and_then(|it| stored(it));
    let same = first
        .filter(|first| writes().all(|it| stored(it).is_some_and(|it| it.node.hash() == first.node.hash())));
    let reason = match same {
        Some(value) if is_constant(value) && race.condition.is_some() => Some("all store the same constant"),
        Some(value)
            if value.routine_role() == Some(RoutineRole::TeamSize) && writes().count() == group.len() =>
        {
            Some("all store the same size")
        }
        _ if group.iter().all(|it| it.is_write() && passes_on_failure(it)) => {
            Some("each only stores a code that is not 0")
        }
        _ if writes().all(|it| precedes_stop(facts, it, race.problem.trace)) => {
            Some("the program stops after each write")
        }
        _ => None,
    };
    as_note(seen, reason)
}

/// Each of these can keep two accesses apart in a way that the analysis does not follow.
pub fn demote_if_unmodelled<'t>(seen: Observation<'t>, construct: &Construct<'_, '_, 't>) -> Observation<'t> {
    let (procedure, file) = (construct.facts.procedure.node, construct.facts.document().tree.root());
    let has = |root: Node, kinds: &[Kind]| root.subtree().any(|it| kinds.contains(&it.kind()));
    let is_named = |name: Node| {
        seen.variable.as_ref().is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(name.value()))
    };
    let declarations = || procedure.lineage().flat_map(Node::body).filter(|it| it.kind().is_directive());
    let is_in_callee =
        || construct.accesses().any(|it| it.via.is_some() && it.statement.node.contains(seen.place.id()));
    let variants = [Kind::OmpDeclareVariant, Kind::OmpBeginDeclareVariant];
    let reason = if seen.severity == Severity::Note {
        None
    } else if has(construct.directive.node, &[Kind::OmpMetadirective, Kind::OmpBeginMetadirective]) {
        Some("a metadirective may keep them apart")
    } else if has(procedure, &[Kind::OmpDetach, Kind::OmpTransparent]) {
        Some("a detached or transparent task may order them")
    } else if declarations().any(|it| it.kind() == Kind::OmpGroupprivate && it.subtree().any(is_named)) {
        Some("each team has its own copy")
    } else if is_in_callee() && has(file, &variants) {
        Some("a variant may be called instead")
    } else {
        None
    };
    as_note(seen, reason)
}
