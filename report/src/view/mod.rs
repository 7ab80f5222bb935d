//! What a person is shown of two versions, short of how it is drawn: the user's own lines, paired
//! in rows, with the changed tokens marked and the rows cut into hunks.

mod hunks;
mod marks;
pub mod relocations;
mod rows;
mod sentences;
mod single;
mod statements;
mod text;

use std::borrow::Cow;

use fortdiff_diff::Phrasing;
use fortdiff_results::{CodeDiff, Finding, Verdict};
use fortdiff_tree::{Lines, NodeId};
pub use marks::{Mark, Marks};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug)]
pub struct ViewOptions {
    /// Unchanged lines around each change.
    pub context: usize,
    pub phrasing: Phrasing,
}

/// One version's text.
pub struct Side<'a> {
    pub source: &'a [u8],
    pub lines: &'a Lines,
    pub marks: Marks,
    /// The lines whose changes a pattern stands for.
    folded: FxHashSet<u32>,
    /// The lines of the statements that are shown whole in each version.
    whole: FxHashSet<u32>,
}

impl<'a> Side<'a> {
    fn new(source: &'a [u8], lines: &'a Lines) -> Self {
        Self {
            source,
            lines,
            marks: Marks::new(lines),
            folded: FxHashSet::default(),
            whole: FxHashSet::default(),
        }
    }
    pub fn line(&self, line: usize) -> &'a [u8] {
        &self.source[self.lines.span(line).range()]
    }
}

/// Lines are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Row {
    Lines {
        old: Option<u32>,
        new: Option<u32>,
        is_moved: bool,
    },
    /// It stands for lines that are shown elsewhere, or introduces lines that came from elsewhere.
    Note {
        old: Option<u32>,
        new: Option<u32>,
        text: Box<str>,
        /// The line of the other version that has the matching note, for a move within the file.
        other_end: Option<u32>,
    },
}

#[derive(Debug, Default)]
pub struct Hunk<'a> {
    pub rows: std::ops::Range<usize>,
    /// The units around it, then its cpp conditions.
    pub headings: Vec<String>,
    /// The verdict on its unit, if that has edits.
    pub verdict: Option<Verdict>,
    /// What stopped the proof for its unit.
    pub obstacle: Option<&'a str>,
    /// When its unit differs, if not always.
    pub extent: Option<String>,
    pub is_only_comments: bool,
    /// The named changes, each with the name of its kind.
    pub changes: Vec<(&'static str, Cow<'a, str>)>,
    /// Each with the row that it is about, which for a fixed one may lie outside the hunk.
    pub findings: Vec<(usize, &'a Finding)>,
}

pub struct View<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
    pub rows: Vec<Row>,
    pub hunks: Vec<Hunk<'a>>,
}

impl<'a> View<'a> {
    /// The view of the two subtrees that `code` compares.
    pub fn of_code(code: &'a CodeDiff, roots: (NodeId, NodeId), options: ViewOptions) -> Self {
        let (old_marks, new_marks) = marks::of(code, options.phrasing.disclosure, &|_| true);
        let mut view = Self {
            old: Side { marks: old_marks, ..Side::new(&code.old.source, code.old.lines()) },
            new: Side { marks: new_marks, ..Side::new(&code.new.source, code.new.lines()) },
            rows: Vec::new(),
            hunks: Vec::new(),
        };
        statements::mark_reordered_arms(&mut view, code);
        rows::pair(&mut view, code, roots);
        statements::note_folded(&mut view, code, options.phrasing.disclosure);
        statements::note_whole(&mut view, code);
        view.hunks = hunks::of_code(&view, code, roots, options);
        view
    }

    /// The loudest mark in a row.
    pub fn mark(&self, row: &Row) -> Option<Mark> {
        match *row {
            Row::Note { .. } => Some(Mark::Moved),
            Row::Lines { old, new, .. } => old
                .and_then(|line| self.old.marks.of_line(line))
                .max(new.and_then(|line| self.new.marks.of_line(line))),
        }
    }

    /// Whether a row is worth showing for its own sake.
    pub fn is_changed(&self, row: &Row) -> bool {
        self.mark(row).is_some()
    }

    /// Whether a pattern stands for all that changed in a row.
    fn is_folded(&self, row: &Row) -> bool {
        let Row::Lines { old, new, is_moved: false } = *row else { return false };
        let is_quiet =
            |side: &Side, line: u32| side.marks.of_line(line).is_none() || side.folded.contains(&line);
        old.is_none_or(|line| is_quiet(&self.old, line)) && new.is_none_or(|line| is_quiet(&self.new, line))
    }

    pub fn is_in_whole_statement(&self, row: &Row) -> bool {
        let Row::Lines { old, new, .. } = *row else { return false };
        old.is_some_and(|it| self.old.whole.contains(&it))
            || new.is_some_and(|it| self.new.whole.contains(&it))
    }

    /// Whether the text of a pair of lines differs in something that is marked.
    pub fn is_rewritten(&self, (old, new): (Option<u32>, Option<u32>)) -> bool {
        let is_marked = |side: &Side, line: Option<u32>| {
            line.is_some_and(|line| match side.marks.of_line(line) {
                Some(Mark::Moved) => !side.marks.within(side.lines.span(line as usize)).is_empty(),
                mark => mark.is_some(),
            })
        };
        is_marked(&self.old, old) || is_marked(&self.new, new)
    }

    /// The blanks that every line of these rows starts with.
    pub fn common_indentation(&self, rows: &[Row]) -> usize {
        let lines = rows.iter().flat_map(|row| match *row {
            Row::Lines { old, new, .. } => {
                [old.map(|it| self.old.line(it as usize)), new.map(|it| self.new.line(it as usize))]
            }
            Row::Note { .. } => [None, None],
        });
        lines.flatten().filter(|line| indentation(line) < line.len()).map(indentation).min().unwrap_or(0)
    }

    pub fn has_code_change(&self, row: &Row) -> bool {
        self.mark(row) > Some(Mark::Comment)
    }
}

pub fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|&&byte| byte == b' ').count()
}
