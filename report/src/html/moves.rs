//! Links between the two notes on procedures that moved to another file.

use fortdiff_results::FileDiff;
use rustc_hash::FxHashMap;

use super::file_id;
use super::source::note_id;
use crate::view::relocations::{Run, runs};

/// For the id of each such note, the id of the note in the other file.
pub(super) type MoveLinks = FxHashMap<String, String>;

pub(super) fn links(files: &[FileDiff]) -> MoveLinks {
    let all: Vec<[Vec<Run>; 2]> =
        files.iter().map(|file| file.code().map(runs).unwrap_or_default()).collect();
    let by_old_path: FxHashMap<Option<&String>, usize> =
        files.iter().enumerate().map(|(index, file)| (file.old_path.as_ref(), index)).collect();
    let note = |index: usize, is_new: bool, unit| {
        let run = all[index][usize::from(is_new)].iter().rfind(|run| run.first <= unit)?;
        Some(note_id(&file_id(index), is_new, run.lines.start as u32))
    };
    let mut links = MoveLinks::default();
    for (target, file) in files.iter().enumerate() {
        for arrival in file.code().iter().flat_map(|code| &code.arrivals) {
            let from =
                by_old_path.get(&Some(&arrival.from)).and_then(|&origin| note(origin, false, arrival.old));
            if let Some((from, to)) = from.zip(note(target, true, arrival.new)) {
                links.entry(from.clone()).or_insert_with(|| to.clone());
                links.entry(to).or_insert(from);
            }
        }
    }
    links
}
