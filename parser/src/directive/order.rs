//! The canonical order of a directive's clauses, so that reordering or splitting them is cosmetic.

use fortdiff_tree::{Arguments, Draft, DraftId, Kind, Mark};

fn has_cpp_line(draft: &Draft, nodes: Vec<DraftId>) -> bool {
    nodes.into_iter().any(|id| matches!(draft.kind(id), Kind::InlineConditional | Kind::InlineCpp))
}

/// Sorts the variables drafted since `mark`, unless cpp lines stand among them.
pub(crate) fn sort_set(draft: &mut Draft, mark: Mark) {
    if !has_cpp_line(draft, draft.roots_since(mark)) {
        draft.sort_since(mark);
    }
}

/// Sorts the clauses drafted since `mark`, and joins those that differ only in their variables.
pub(super) fn normalize(draft: &mut Draft, mark: Mark) {
    let (end, mut clauses) = (draft.mark(), draft.roots_since(mark));
    if clauses.len() < 2 {
        return;
    }
    // The clauses after a `device_type` apply to that device alone.
    let ends_group = |id: &DraftId| matches!(draft.kind(*id), Kind::DirectiveArguments | Kind::AccDeviceType);
    let modifiers =
        |id: DraftId| draft.children(id).first().copied().filter(|&it| draft.kind(it) == Kind::Modifiers);
    let by_modifiers = |left: DraftId, right: DraftId| match (modifiers(left), modifiers(right)) {
        (Some(left), Some(right)) => draft.compare(left, right),
        (left, right) => left.is_some().cmp(&right.is_some()),
    };
    for run in clauses.split_mut(ends_group) {
        run.sort_by(|&left, &right| {
            let by_kind = draft.kind(left).tag().cmp(draft.kind(right).tag());
            by_kind.then_with(|| by_modifiers(left, right)).then_with(|| draft.compare(left, right))
        });
    }
    let is_plain_set = |id: DraftId| {
        draft.kind(id).spec().arguments == Arguments::Set && !has_cpp_line(draft, draft.children(id))
    };
    let joins = |&left: &DraftId, &right: &DraftId| {
        draft.kind(left) == draft.kind(right)
            && is_plain_set(left)
            && is_plain_set(right)
            && by_modifiers(left, right).is_eq()
    };
    let groups: Vec<&[DraftId]> = clauses.chunk_by(joins).collect();
    for group in groups {
        match group {
            [clause] => drop(draft.copy(*clause)),
            _ => join(draft, group),
        }
    }
    draft.discard(mark, end);
}

/// Drafts one clause with the variables of all `clauses`, and the span of the first in the source.
fn join(draft: &mut Draft, clauses: &[DraftId]) {
    let (modifiers, variables): (Vec<DraftId>, Vec<DraftId>) = clauses
        .iter()
        .flat_map(|&clause| draft.children(clause))
        .partition(|&id| draft.kind(id) == Kind::Modifiers);
    let start = draft.mark();
    if let Some(first) = modifiers.into_iter().min_by_key(|&id| draft.span(id)) {
        draft.copy(first);
    }
    let set = draft.mark();
    for variable in variables {
        draft.copy(variable);
    }
    draft.sort_since(set);
    let span = clauses.iter().map(|&clause| draft.span(clause)).min().unwrap_or_default();
    draft.wrap(start, draft.kind(clauses[0]), b"", span);
}

/// A copy of a directive that also has the clauses of its END directive, such as `nowait`.
pub(crate) fn with_clauses_of(draft: &mut Draft, directive: DraftId, end: DraftId) -> DraftId {
    let late = draft.children(end);
    if late.is_empty() {
        return directive;
    }
    let start = draft.mark();
    for clause in draft.children(directive).into_iter().chain(late) {
        draft.copy(clause);
    }
    normalize(draft, start);
    let value = draft.label(directive).value.to_vec();
    draft.wrap(start, draft.kind(directive), &value, draft.span(directive))
}
