//! Links between the two notes on a procedure that moved to another file.

use fortdiff_results::FileDiff;
use fortdiff_tree::{Document, NodeId};
use rustc_hash::FxHashMap;

use super::file_id;
use super::source::note_id;

/// For the id of each such note, the id of the note in the other file.
pub(super) type MoveLinks = FxHashMap<String, String>;

pub(super) fn links(files: &[FileDiff]) -> MoveLinks {
    let line = |document: &Document, id: NodeId| {
        document.lines().line_of(document.tree.node(id).span().start) as u32
    };
    let by_old_path: FxHashMap<Option<&String>, usize> =
        files.iter().enumerate().map(|(index, file)| (file.old_path.as_ref(), index)).collect();
    let mut links = MoveLinks::default();
    for (target, file) in files.iter().enumerate() {
        for arrival in file.code().iter().flat_map(|code| &code.arrivals) {
            let Some(&origin) = by_old_path.get(&Some(&arrival.from)) else { continue };
            let from = note_id(&file_id(origin), false, line(&arrival.code.old, arrival.old));
            let to = note_id(&file_id(target), true, line(&arrival.code.new, arrival.new));
            links.entry(from.clone()).or_insert_with(|| to.clone());
            links.entry(to).or_insert(from);
        }
    }
    links
}
