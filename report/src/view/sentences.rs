//! Sums up the named changes of one hunk where there are too many of a kind to read.

use std::borrow::Cow;

use fortdiff_diff::{Change, ChangeKind, counted};
use fortdiff_results::CodeDiff;

use crate::overview::MIN_MOVED_TOGETHER;

/// Up to this many moves keep their own sentences.
const MAX_MOVES: usize = 3;

/// Each with the name of its kind.
pub(super) fn summed_up<'a>(changes: &[&'a Change], code: &CodeDiff) -> Vec<(&'static str, Cow<'a, str>)> {
    let changes_file = |change: &Change| change.old.is_none() || change.new.is_none();
    let is_local_move = |change: &Change| change.kind == ChangeKind::Move && !changes_file(change);
    let local_moves = changes.iter().filter(|it| is_local_move(it)).count();
    // The rows say the same of each run of procedures.
    let has_many_relocations = code.arrivals.len() + code.departures.len() >= MIN_MOVED_TOGETHER;
    let mut sentences: Vec<(&str, Cow<str>)> = Vec::new();
    for change in changes {
        let summary = match change.kind {
            ChangeKind::Move if changes_file(change) && has_many_relocations => continue,
            ChangeKind::Move if is_local_move(change) && local_moves > MAX_MOVES => {
                format!("{} moved; each is marked below", counted(local_moves, "block")).into()
            }
            _ => change.summary.as_str().into(),
        };
        let sentence = (change.kind.name(), summary);
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    sentences
}
