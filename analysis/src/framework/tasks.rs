//! Shares the procedures of a file out among threads.

use fortdiff_tree::Node;
use rayon::prelude::*;

/// In tree nodes. Smaller tasks repeat more lookups, and larger ones keep more IR alive.
const TASK_SIZE: u32 = 10_000;

/// Runs `task` on groups of neighbouring procedures, and gives its results in their order.
pub(super) fn in_tasks<'t, T: Send>(
    procedures: &[Node<'t>],
    task: impl Fn(&[Node<'t>]) -> T + Sync,
) -> Vec<T> {
    let (mut groups, mut start, mut size) = (Vec::new(), 0, 0);
    for (at, procedure) in procedures.iter().enumerate() {
        size += procedure.size();
        if size >= TASK_SIZE || at + 1 == procedures.len() {
            groups.push(&procedures[start..=at]);
            (start, size) = (at + 1, 0);
        }
    }
    groups.into_par_iter().with_max_len(1).map(&task).collect()
}
