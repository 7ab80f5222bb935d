//! The view of files that are not code: a line diff.

use std::hash::BuildHasher;

use fortdiff_diff::sequence::{align, gaps};
use fortdiff_tree::{Lines, Span};
use rustc_hash::FxBuildHasher;

use super::marks::common_ends;
use super::rows::Rows;
use super::{Hunk, Mark, Side, View, hunks};

impl<'a> View<'a> {
    pub fn of_text(old: (&'a [u8], &'a Lines), new: (&'a [u8], &'a Lines), context: usize) -> Self {
        let side = |(source, lines)| Side::new(source, lines);
        let mut view = Self { old: side(old), new: side(new), rows: Vec::new(), hunks: Vec::new() };
        let keys = |side: &Side| {
            (0..side.lines.count()).map(|line| FxBuildHasher.hash_one(side.line(line))).collect::<Vec<_>>()
        };
        let mut equal = align(&keys(&view.old), &keys(&view.new));
        equal.retain(|&(i, j)| view.old.line(i) == view.new.line(j));
        let all_gaps = || gaps(&equal, 0..old.1.count(), 0..new.1.count());

        for ((olds, news), _) in all_gaps() {
            let is_line_for_line = olds.len() == news.len();
            for step in 0..olds.len().max(news.len()) {
                let (i, j) = (olds.start + step, news.start + step);
                let (start, end) =
                    if is_line_for_line { common_ends(view.old.line(i), view.new.line(j)) } else { (0, 0) };
                for (side, line, lines) in [(&mut view.old, i, &olds), (&mut view.new, j, &news)] {
                    let whole = side.lines.span(line).range();
                    if lines.contains(&line) {
                        side.marks.push(line, Span::new(whole.start + start, whole.end - end), Mark::Changed);
                    }
                }
            }
        }
        let mut rows = Vec::new();
        let mut writer = Rows { view: &view, rows: &mut rows, is_moved: false };
        for ((olds, news), anchor) in all_gaps() {
            writer.zip(olds, news);
            anchor.into_iter().for_each(|(i, j)| writer.push(Some(i), Some(j)));
        }
        view.rows = rows;
        let groups = hunks::groups(&view, &[], context, |_, _| false);
        view.hunks = hunks::with_context(&groups, view.rows.len(), context)
            .map(|rows| Hunk { rows, ..Hunk::default() })
            .collect();
        view
    }
}
