//! Collects the edits to one document.

use std::ops::Range;

use fortdiff_tree::{Document, Span, physical_lines};

use crate::{Edit, Layout, Line, apply};

/// Offsets and line numbers are always those of the unedited document, and count from 0.
pub struct Editor<'d> {
    pub layout: Layout<'d>,
    edits: Vec<Edit>,
}

/// One line of a document, and the lines that replace it.
#[derive(Debug, PartialEq, Eq)]
pub struct EditedLine {
    pub number: usize,
    pub lines: Vec<Line>,
}

impl<'d> Editor<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { layout: Layout::of(document), edits: Vec::new() }
    }

    pub fn replace(&mut self, range: Range<usize>, replacement: Vec<u8>) {
        self.edits.push(Edit { span: Span::new(range.start, range.end), replacement });
    }

    /// Lines that are inserted at one place keep the order of the calls.
    pub fn insert_lines(&mut self, before: usize, lines: impl IntoIterator<Item = Line>) {
        let previous = before.saturating_sub(1);
        let (offset, line_end) = (self.layout.line_start(before), self.layout.line_end(previous));
        let follows_open_line = before > 0 && self.layout.terminator(previous).is_empty();
        for line in lines {
            let parts = if follows_open_line { [line_end, &line] } else { [&line[..], line_end] };
            self.replace(offset..offset, parts.concat());
        }
    }

    pub fn delete_lines(&mut self, lines: Range<usize>) {
        self.replace(self.layout.line_start(lines.start)..self.layout.line_start(lines.end), Vec::new());
    }

    /// Repeats the comments of some lines before them, one to a line, so that they outlive the code.
    pub fn keep_comments(&mut self, lines: Range<usize>) {
        self.keep_comments_except(lines, |_| false);
    }

    pub(crate) fn keep_comments_except(&mut self, lines: Range<usize>, is_dropped: impl Fn(&[u8]) -> bool) {
        let layout = self.layout;
        let span = Span::new(layout.line_start(lines.start), layout.line_start(lines.end));
        for &comment in layout.comments_in(span) {
            let text = layout.document.text(comment);
            if is_dropped(text) {
                continue;
            }
            // In fixed form, `C` and `*` start a comment in the first column only.
            let needs_first_column = layout.is_fixed_form() && !text.starts_with(b"!");
            let margin = if needs_first_column { &[] } else { layout.margin(lines.start) };
            self.insert_lines(lines.start, [[margin, text].concat()]);
        }
    }

    pub(crate) fn edit_count(&self) -> usize {
        self.edits.len()
    }

    pub(crate) fn keep_first_edits(&mut self, count: usize) {
        self.edits.truncate(count);
    }

    /// The new text, or `None` if there is no edit or two overlap.
    pub fn finish(self) -> Option<Vec<u8>> {
        if self.edits.is_empty() {
            return None;
        }
        apply(&self.layout.document.source, self.edits)
    }

    /// What becomes of the one line that holds all the edits, if there is such a line.
    pub fn finish_line(mut self) -> Option<EditedLine> {
        let lines = self.layout.document.lines();
        let number = lines.line_of(self.edits.first()?.span.start);
        let start = lines.span(number).start;
        for Edit { span, .. } in &mut self.edits {
            *span = Span { start: span.start.checked_sub(start)?, end: span.end.checked_sub(start)? };
        }
        let text = apply(self.layout.line(number), self.edits)?;
        let lines = physical_lines(&text).map(|line| text[line.range()].trim_ascii_end().to_vec()).collect();
        Some(EditedLine { number, lines })
    }
}
