//! The clauses of a directive, and their canonical order.

use fortdiff_tree::{Arguments, Draft, DraftId, Family, Kind, Mark, Role};

use super::parallel::rows;
use crate::cursor::{CPP_LINE, Cursor, Dialect, Parsed};

/// Older and shorter names of OpenACC clauses. Since 2.5 `present_or_copy` means `copy`.
const ACC_ALIASES: [(&str, Kind); 10] = [
    ("present_or_copyout", Kind::AccCopyout),
    ("present_or_copyin", Kind::AccCopyin),
    ("present_or_create", Kind::AccCreate),
    ("present_or_copy", Kind::AccCopy),
    ("pcopyout", Kind::AccCopyout),
    ("pcopyin", Kind::AccCopyin),
    ("pcreate", Kind::AccCreate),
    ("pcopy", Kind::AccCopy),
    ("dtype", Kind::AccDeviceType),
    ("local", Kind::AccCreate),
];

impl Cursor<'_> {
    /// Clauses between optional commas, up to the end, a closing parenthesis or the end of a cpp branch.
    pub(super) fn clauses(&mut self, family: Family) -> Parsed {
        loop {
            self.eat(b',');
            if self.at_cpp_part() {
                self.cpp_part(&mut |cursor| {
                    let start = cursor.draft.mark();
                    cursor.clauses(family)?;
                    normalize(cursor.draft, start);
                    Some(())
                })?;
            } else if matches!(self.peek(), 0 | b')' | CPP_LINE) {
                return Some(());
            } else if !self.attempt(|cursor| cursor.clause(family)) {
                self.macro_as(Kind::MacroClause)?;
            }
        }
    }

    /// The clause that is named here, and the length of its name.
    pub(super) fn clause_name(&self, family: Family) -> Option<(Kind, usize)> {
        let word = self.peek_word();
        let is_here = |name: &str| match self.dialect {
            Dialect::Fixed => word.get(..name.len()).is_some_and(|start| self.spells(start, name)),
            Dialect::C if name == "do" => word == b"for",
            _ => self.spells(word, name),
        };
        let aliases = ACC_ALIASES.into_iter().filter(|_| family == Family::OpenAcc);
        let named = rows(family, Role::Clause).iter().map(|&kind| (kind.spec().layout, kind));
        let (name, kind) = aliases.chain(named).find(|(name, _)| is_here(name))?;
        Some((kind, if self.dialect == Dialect::Fixed { name.len() } else { word.len() }))
    }

    pub(super) fn clause(&mut self, family: Family) -> Parsed {
        let start = self.start();
        let (kind, length) = self.clause_name(family).filter(|_| !self.macros.defines(self.peek_word()))?;
        self.advance(length);
        let arguments = kind.spec().arguments;
        if self.peek() == b'(' {
            // Before 5.2, a metadirective's `otherwise` was called `default`.
            let parsed = self.attempt(|cursor| cursor.arguments(arguments, family))
                || (kind == Kind::OmpDefault
                    && self.attempt(|cursor| cursor.arguments(Arguments::Directives, family)));
            parsed.then_some(())?;
        } else if arguments != Arguments::Values && !matches!(kind, Kind::AccSelf | Kind::OmpUpdate) {
            return None;
        }
        self.finish(start, kind)
    }

    /// Sorts the variables read since `mark`, unless cpp lines stand among them.
    pub(crate) fn sort_set(&mut self, mark: Mark) {
        let is_cpp = |id| matches!(self.draft.kind(id), Kind::InlineConditional | Kind::InlineCpp);
        if self.cpp_lines.is_empty() || !self.draft.roots_since(mark).into_iter().any(is_cpp) {
            self.draft.sort_since(mark);
        }
    }
}

/// Sorts the clauses drafted since `mark`, and joins those that differ only in their variables.
pub(super) fn normalize(draft: &mut Draft, mark: Mark) {
    let (end, mut clauses) = (draft.mark(), draft.roots_since(mark));
    if clauses.len() < 2 {
        return;
    }
    // The clauses after a `device_type` apply to that device alone.
    let is_fence = |id: &DraftId| matches!(draft.kind(*id), Kind::DirectiveArguments | Kind::AccDeviceType);
    let modifiers =
        |id: DraftId| draft.children(id).first().copied().filter(|&it| draft.kind(it) == Kind::Modifiers);
    let by_modifiers = |left: DraftId, right: DraftId| match (modifiers(left), modifiers(right)) {
        (Some(left), Some(right)) => draft.compare(left, right),
        (left, right) => left.is_some().cmp(&right.is_some()),
    };
    for run in clauses.split_mut(is_fence) {
        run.sort_by(|&left, &right| {
            let by_kind = draft.kind(left).tag().cmp(draft.kind(right).tag());
            by_kind.then_with(|| by_modifiers(left, right)).then_with(|| draft.compare(left, right))
        });
    }
    let is_plain_set = |id: DraftId| {
        let is_cpp = |child| matches!(draft.kind(child), Kind::InlineConditional | Kind::InlineCpp);
        draft.kind(id).spec().arguments == Arguments::Set && !draft.children(id).into_iter().any(is_cpp)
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

/// Drafts one clause with the variables of all these. Its span is that of the first one written.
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

/// The directive with the clauses of its END directive, such as `nowait`, among its own.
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
