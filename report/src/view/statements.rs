//! Finds the lines that belong together because of their statement: those to fold, and those to show whole.

use std::ops::Range;

use fortdiff_results::{CodeDiff, Disclosure};
use fortdiff_tree::{Document, Kind, Node};

use super::rows::{header, lines_of};
use super::{Mark, Row, Side, View, marks};

/// A longer statement is shown whole only if its lines no longer pair up.
const MAX_SHORT_LINES: usize = 8;

fn head_lines(document: &Document, statement: Node) -> Range<usize> {
    lines_of(document, if statement.body().next().is_some() { header(statement) } else { statement.span() })
}

/// The lines of folded statements that have no other change.
pub(super) fn note_folded(view: &mut View, code: &CodeDiff, disclosure: Disclosure) {
    if code.folded.0.iter().all(|it| it.is_empty()) {
        return;
    }
    let others = <[_; 2]>::from(marks::of(code, disclosure, &|edit| !code.is_folded_edit(edit)));
    let sides = [(&mut view.old, &code.old), (&mut view.new, &code.new)];
    for (((side, document), statements), others) in sides.into_iter().zip(&code.folded.0).zip(others) {
        let lines = statements.iter().flat_map(|&id| head_lines(document, document.tree.node(id)));
        side.folded.extend(lines.map(|it| it as u32).filter(|&line| others.of_line(line).is_none()));
    }
}

/// An IF that has become an ELSE IF, or the reverse, has the same tree and other text.
pub(super) fn mark_reordered_arms(view: &mut View, code: &CodeDiff) {
    let is_first =
        |arm: Node| arm.parent().and_then(|it| it.body().next()).is_some_and(|it| it.id() == arm.id());
    let arms = code.diff.listed().filter_map(|edit| {
        let (document, id) = edit.new.map_or((&code.old, edit.old?), |id| (&code.new, id));
        Some(document.tree.node(id)).filter(|it| it.kind() == Kind::Then)
    });
    for arm in arms.filter_map(Node::parent).flat_map(Node::body).filter(|it| it.kind() == Kind::Then) {
        let pair = match std::ptr::eq(arm.tree(), &code.new.tree) {
            true => code.diff.mapping.old_of(arm.id()).map(|id| (code.old.tree.node(id), arm)),
            false => code.diff.mapping.new_of(arm.id()).map(|id| (arm, code.new.tree.node(id))),
        };
        if let Some((old, new)) = pair.filter(|&(old, new)| is_first(old) != is_first(new)) {
            view.old.marks.touch(code.old.lines().line_of(old.span().start), Mark::Changed);
            view.new.marks.touch(code.new.lines().line_of(new.span().start), Mark::Changed);
        }
    }
}

/// The lines of the edited statements that could not be read from their changed lines and their context.
pub(super) fn note_whole(view: &mut View, code: &CodeDiff) {
    let mut partners = [vec![None; view.old.lines.count()], vec![None; view.new.lines.count()]];
    for row in &view.rows {
        if let Row::Lines { old: Some(old), new: Some(new), .. } = *row {
            (partners[0][old as usize], partners[1][new as usize]) = (Some(new), Some(old));
        }
    }
    let mut edited: Vec<_> = code
        .diff
        .listed()
        .filter_map(|edit| match edit.old {
            Some(id) => Some(code.old.tree.node(id).statement().id()),
            None => code.diff.mapping.old_of(code.new.tree.node(edit.new?).statement().id()),
        })
        .collect();
    edited.sort_unstable();
    edited.dedup();
    for old in edited.into_iter().map(|id| code.old.tree.node(id)) {
        let Some(new) = code.diff.mapping.new_of(old.id()).map(|id| code.new.tree.node(id)) else { continue };
        let is_in_one_place = !old.kind().is_directive() && old.kind() != Kind::File;
        if !is_in_one_place || old.head_hash() == new.head_hash() || code.is_folded(new) {
            continue;
        }
        let lines = [head_lines(&code.old, old), head_lines(&code.new, new)];
        let sides = [(&view.old, &view.new), (&view.new, &view.old)];
        let is_unreadable =
            (0..2).any(|side| is_unreadable(sides[side], &partners[side], lines[side].clone()));
        if is_unreadable {
            for (side, lines) in [&mut view.old, &mut view.new].into_iter().zip(lines) {
                side.whole.extend(lines.map(|line| line as u32));
            }
        }
    }
}

/// Whether an unchanged line of a statement has no equal beside it, or a short one changed in several places.
fn is_unreadable((own, other): (&Side, &Side), partners: &[Option<u32>], lines: Range<usize>) -> bool {
    let is_marked = |line: usize| own.marks.of_line(line as u32).is_some();
    let code = |side: &Side, line: usize| -> Vec<u8> {
        side.line(line).iter().filter(|it| !b" \t&,)".contains(it)).map(u8::to_ascii_lowercase).collect()
    };
    let stands_alone = |line: usize| {
        let partner = partners.get(line).copied().flatten();
        let is_shown_as_changed = partner.is_some_and(|it| other.marks.of_line(it).is_some());
        let own_code = code(own, line);
        !is_shown_as_changed
            && !own_code.is_empty()
            && partner.is_none_or(|it| code(other, it as usize) != own_code)
    };
    let runs = lines.clone().filter(|&line| is_marked(line) && (line == lines.start || !is_marked(line - 1)));
    lines.len() > 1
        && (lines.len() <= MAX_SHORT_LINES && runs.count() > 1
            || lines.clone().any(|line| !is_marked(line) && stands_alone(line)))
}
