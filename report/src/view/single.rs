//! The view of one version: the lines around its findings.

use fortdiff_results::Disclosure;

use super::{Hunk, Row, Side, View, hunks};
use crate::Checked;

impl<'a> View<'a> {
    pub fn of_checked(
        &Checked { document, findings, .. }: &Checked<'a>,
        context: usize,
        disclosure: Disclosure,
    ) -> Self {
        let lines = document.lines();
        let side = |source| Side::new(source, lines);
        let row = |line| Row::Lines { old: None, new: Some(line as u32), is_moved: false };
        let rows: Vec<Row> = (0..lines.count()).map(row).collect();
        let mut view = Self { old: side(b""), new: side(&document.source), rows, hunks: Vec::new() };
        let last = view.rows.len().saturating_sub(1);
        let mut placed: Vec<_> =
            findings.iter().map(|it| (it.line.saturating_sub(1).min(last), it)).collect();
        placed.sort_by_key(|&(row, _)| row);
        let flagged: Vec<usize> = placed.iter().map(|&(row, _)| row).collect();
        let groups = hunks::groups(&view, &flagged, context, |_, _| false);
        let mut placed = placed.into_iter().peekable();
        for rows in hunks::with_context(&groups, view.rows.len(), context) {
            let findings: Vec<_> =
                std::iter::from_fn(|| placed.next_if(|(row, _)| rows.contains(row))).collect();
            let headings = findings
                .iter()
                .take(1)
                .map(|(_, finding)| finding.unit.reveal(disclosure).into_owned())
                .collect();
            view.hunks.push(Hunk { rows, headings, findings, ..Hunk::default() });
        }
        view
    }
}
