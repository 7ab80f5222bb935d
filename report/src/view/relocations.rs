//! The lines of the procedures that left for another file, or came from one.

use std::ops::Range;

use fortdiff_diff::counted;
use fortdiff_results::CodeDiff;
use fortdiff_tree::{Document, NodeId};

use super::rows::{lines_of, numbered};

/// Procedures in a row that have the same other file.
pub struct Run<'a> {
    pub lines: Range<usize>,
    pub path: &'a str,
    /// The first of them, in this file.
    pub first: NodeId,
    count: usize,
    edited: usize,
}

impl Run<'_> {
    /// `verb` is "to" or "here from".
    pub fn note(&self, verb: &str) -> String {
        let fate = match (self.count, self.edited) {
            (1, 0) => String::new(),
            (1, _) => ", with edits".to_owned(),
            (count, 0) => format!(": {}, all unchanged", counted(count, "procedure")),
            (count, edited) => format!(": {}, {edited} with edits", counted(count, "procedure")),
        };
        format!("{} moved {verb} {}{fate}", numbered(&self.lines), self.path)
    }
}

/// Those of the old version, and those of the new.
pub fn runs(code: &CodeDiff) -> [Vec<Run<'_>>; 2] {
    let run = |document: &Document, first, path, comment_lines: usize, is_edited: bool| {
        let lines = lines_of(document, document.tree.node(first).span());
        Run {
            lines: lines.start - comment_lines..lines.end,
            path,
            first,
            count: 1,
            edited: usize::from(is_edited),
        }
    };
    let departed = code
        .departures
        .iter()
        .map(|it| run(&code.old, it.old, it.to.as_str(), it.comment_lines, it.is_edited));
    let arrived = code
        .arrivals
        .iter()
        .map(|it| run(&code.new, it.new, it.from.as_str(), it.comment_lines, it.is_edited()));
    [joined(&code.old, departed.collect()), joined(&code.new, arrived.collect())]
}

fn joined<'a>(document: &Document, mut all: Vec<Run<'a>>) -> Vec<Run<'a>> {
    all.sort_by_key(|it| it.lines.start);
    let is_blank = |line| document.text(document.lines().span(line)).trim_ascii().is_empty();
    all.dedup_by(|next, run| {
        let follows = run.path == next.path && (run.lines.end..next.lines.start).all(is_blank);
        if follows {
            (run.lines.end, run.count, run.edited) =
                (next.lines.end, run.count + 1, run.edited + next.edited);
        }
        follows
    });
    all
}
