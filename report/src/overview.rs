//! The sentences that open a report of several files, in every format for people.

use fortdiff_diff::{Phrasing, counted};
use fortdiff_results::{Disclosure, FileDiff, Pattern};
use indexmap::IndexMap;

use crate::remarks::quoted;

/// Fewer procedures that move between two files are named one by one.
pub(crate) const MIN_MOVED_TOGETHER: usize = 3;

/// Such as "`abs($1)` → `norm($1)`".
pub(crate) fn rewrite(pattern: &Pattern, disclosure: Disclosure) -> String {
    match [&pattern.old, &pattern.new].map(|it| it.reveal(disclosure)) {
        ["", new] => format!("{} added", quoted(new)),
        [old, ""] => format!("{} removed", quoted(old)),
        [old, new] => format!("{} → {}", quoted(old), quoted(new)),
    }
}

/// Such as "12 places in 3 files".
pub(crate) fn extent(pattern: &Pattern) -> String {
    format!("{} in {}", counted(pattern.count, "place"), counted(pattern.files, "file"))
}

/// Such as "50 procedures moved from a.f90 to b.f90, all unchanged".
pub(crate) fn relocations(files: &[FileDiff], phrasing: Phrasing) -> Vec<String> {
    let mut moves: IndexMap<(&str, &str), (usize, Vec<String>)> = IndexMap::new();
    for file in files {
        for arrival in file.code().iter().flat_map(|it| &it.arrivals) {
            let (count, edited) = moves.entry((&arrival.from, file.path())).or_default();
            *count += 1;
            if arrival.is_edited() {
                edited
                    .push(quoted(&phrasing.name(&arrival.code.new, arrival.code.new.tree.node(arrival.new))));
            }
        }
    }
    let sentence = |((from, to), (count, edited)): ((&str, &str), (usize, Vec<String>))| {
        let fate = match edited.is_empty() {
            true => "all unchanged".to_owned(),
            false => format!("with edits to {}", fortdiff_diff::listed(&edited)),
        };
        format!("{count} procedures moved from {from} to {to}, {fate}")
    };
    moves.into_iter().filter(|(_, (count, _))| *count >= MIN_MOVED_TOGETHER).map(sentence).collect()
}
