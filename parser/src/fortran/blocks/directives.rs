//! Finds the statements that each directive governs.

use fortdiff_tree::{Draft, Governs, Kind};

use super::{Item, Part};
use crate::directive::{closes, governs, with_clauses_of};

/// Folds the optional END of each loop directive into the directive itself.
pub(super) fn drop_optional_ends(draft: &mut Draft, items: &mut [Item]) {
    // The opener of the loop that has just ended, if only directives have come since.
    let mut ended_loop = None;
    for index in 0..items.len() {
        let item = items[index];
        match (item.kind, item.part) {
            (Kind::End, Part::Closer(opener)) if items[opener as usize].kind == Kind::Do => {
                ended_loop = Some(opener as usize);
            }
            (Kind::DirectiveEnd, _) => {
                let before_loop = (0..ended_loop.unwrap_or(0)).rev();
                let mut candidates = before_loop.take(crate::MAX_NESTING).take_while(|&before| {
                    items[before].kind.is_directive() || items[before].part == Part::Dropped(None)
                });
                let opener = candidates.find(|&before| {
                    items[before].kind.spec().governs == Governs::Loop
                        && closes(draft, item.root, items[before].root)
                });
                if let Some(opener) = opener {
                    items[opener].root = with_clauses_of(draft, items[opener].root, item.root);
                    items[index].part = Part::Dropped(Some(opener as u32));
                }
            }
            (kind, _) if kind.is_directive() => {}
            _ => ended_loop = None,
        }
    }
}

/// How far a directive reaches among its siblings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Itself,
    /// It lacks the END or the statement that it needs.
    Unclosed,
    /// The next sibling, with all that this one governs.
    Next,
    /// Up to its END directive, which is this many siblings on.
    End(usize),
}

/// The reach of each sibling. `siblings` are indexes of `items`.
pub(super) fn reaches(draft: &Draft, items: &[Item], siblings: &[usize]) -> Vec<Reach> {
    let item = |position: usize| &items[siblings[position]];
    let mut reaches = vec![Reach::Itself; siblings.len()];
    let mut open: Vec<usize> = Vec::new();
    for position in (0..siblings.len()).filter(|&position| item(position).kind.is_directive()) {
        let root = item(position).root;
        if item(position).kind == Kind::DirectiveEnd {
            let recent = open.len().saturating_sub(crate::MAX_NESTING);
            if let Some(depth) =
                open[recent..].iter().rposition(|&opener| closes(draft, root, item(opener).root))
            {
                reaches[open[recent + depth]] = Reach::End(position - open[recent + depth]);
                open.truncate(recent + depth);
            }
        } else if matches!(governs(draft, root), Governs::Block | Governs::Statement) {
            open.push(position);
        }
    }

    let mut awaits_loop = vec![false; siblings.len()];
    for before in (0..siblings.len() - 1).filter(|&position| item(position).kind.is_directive()) {
        awaits_loop[before + 1] = awaits_loop[before] || governs(draft, item(before).root) == Governs::Loop;
    }

    // Walking backward: the first statement from here on, if each directive before it reaches it.
    let mut target = None;
    for position in (0..siblings.len()).rev() {
        let Item { kind, root, part, .. } = *item(position);
        if !kind.is_directive() {
            target = (part != Part::Loose && !matches!(part, Part::Divider(_))).then_some(kind);
            continue;
        }
        let is_hint = matches!(kind, Kind::OclDirective | Kind::VendorDirective);
        if reaches[position] == Reach::Itself {
            reaches[position] = match (governs(draft, root), target) {
                (Governs::Loop, Some(Kind::Do | Kind::Forall)) | (Governs::Block, Some(Kind::Block)) => {
                    Reach::Next
                }
                (Governs::Loop, Some(Kind::Assignment | Kind::Where)) if is_hint => Reach::Next,
                (Governs::Statement, Some(Kind::Assignment | Kind::Call | Kind::If | Kind::Allocate)) => {
                    Reach::Next
                }
                // It must not part a loop from the directive before it.
                (_, Some(Kind::Do)) if kind == Kind::ToolDirective && awaits_loop[position] => Reach::Next,
                (Governs::Nothing | Governs::Loop, _) => Reach::Itself,
                _ => Reach::Unclosed,
            };
        }
        // Adjacent OCL lines are one directive, which reaches as far as any of them.
        let joins_previous = kind == Kind::OclDirective && position > 0 && item(position - 1).kind == kind;
        if matches!(reaches[position], Reach::Itself | Reach::Unclosed) && !joins_previous {
            target = None;
        }
    }
    reaches
}
