//! Draws the rows of a hunk, in two columns or in one.

use anstyle::Style;
use unicode_width::UnicodeWidthChar;

use super::Options;
use super::canvas::{ADDED, Canvas, MOVED, PLAIN, QUIET, REMOVED, visible};
use crate::view::{Mark, Row, Side, View};

const TAB_STOP: usize = 8;
/// The fewest columns of text that a narrow terminal still gets.
const NARROWEST_TEXT: usize = 16;

/// A source line laid out in screen lines of bounded width.
#[derive(Default)]
struct Cell {
    text: Vec<u8>,
    runs: Vec<Run>,
    /// Some of its code is marked and some is not, so that without colour it needs carets.
    is_partly_marked: bool,
}

#[derive(Clone, Copy)]
struct Run {
    /// Where it ends in [`Cell::text`].
    end: usize,
    width: usize,
    mark: Option<Mark>,
    screen_line: usize,
}

impl Cell {
    fn lay_out(&mut self, side: &Side, line: Option<u32>, indent: usize, width: usize) {
        self.text.clear();
        self.runs.clear();
        self.is_partly_marked = false;
        let Some(line) = line else { return };
        let span = side.lines.span(line as usize);
        let text = side.line(line as usize);
        let marks = if side.marks.of_line(line).is_some() { side.marks.within(span) } else { &[] };
        let mut at = crate::view::indentation(text).min(indent);
        let (mut column, mut has_plain_code) = (at, false);
        let mut pen = (0, 0);
        let is_directive = text.trim_ascii_start().starts_with(b"!");
        let pieces = marks.iter().map(|&(marked, mark)| {
            ((marked.start - span.start) as usize, (marked.end - span.start) as usize, Some(mark))
        });
        for (start, end, mark) in pieces.chain([(text.len(), text.len(), None)]) {
            let (start, end) = (start.clamp(at, text.len()), end.clamp(at, text.len()));
            let plain = &text[at..start];
            let code = plain.iter().take_while(|&&byte| byte != b'!' || is_directive);
            has_plain_code |= code.into_iter().any(|byte| !b" \t&".contains(byte));
            self.append(plain, None, &mut column, &mut pen, width);
            self.append(&text[start..end.max(start)], mark, &mut column, &mut pen, width);
            at = end.max(start);
        }
        self.is_partly_marked =
            has_plain_code && marks.iter().any(|&(span, mark)| mark > Mark::Comment && !span.is_empty());
    }

    /// `pen` is the screen line and the width used on it.
    fn append(
        &mut self,
        bytes: &[u8],
        mark: Option<Mark>,
        column: &mut usize,
        pen: &mut (usize, usize),
        width: usize,
    ) {
        let mut put = |cell: &mut Self, text: &[u8], columns: usize, column: &mut usize| {
            if pen.1 + columns > width {
                *pen = (pen.0 + 1, 0);
            }
            cell.text.extend_from_slice(text);
            (pen.1, *column) = (pen.1 + columns, *column + columns);
            match cell.runs.last_mut().filter(|run| (run.mark, run.screen_line) == (mark, pen.0)) {
                Some(run) => (run.end, run.width) = (cell.text.len(), run.width + columns),
                None => {
                    cell.runs.push(Run { end: cell.text.len(), width: columns, mark, screen_line: pen.0 })
                }
            }
        };
        if bytes.is_empty() {
            return;
        }
        if *column + bytes.len() <= width && bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            return put(self, bytes, bytes.len(), column);
        }
        for character in String::from_utf8_lossy(bytes).chars() {
            if character == '\t' {
                (0..TAB_STOP - *column % TAB_STOP).for_each(|_| put(self, b" ", 1, column));
            } else {
                let shown = visible(character);
                put(self, shown.encode_utf8(&mut [0; 4]).as_bytes(), shown.width().unwrap_or(1), column);
            }
        }
    }

    fn height(&self) -> usize {
        self.runs.last().map_or(1, |run| run.screen_line + 1)
    }

    /// The runs of one screen line, each with its text.
    fn screen_line(&self, index: usize) -> impl Iterator<Item = (Run, &[u8])> {
        let first = self.runs.partition_point(|run| run.screen_line < index);
        let runs = (first..self.runs.len()).take_while(move |&run| self.runs[run].screen_line == index);
        runs.map(|run| {
            (
                self.runs[run],
                &self.text[run.checked_sub(1).map_or(0, |before| self.runs[before].end)..self.runs[run].end],
            )
        })
    }

    fn needs_carets(&self, index: usize) -> bool {
        self.is_partly_marked && self.screen_line(index).any(|(run, _)| run.mark > Some(Mark::Comment))
    }
}

/// What stands left of a line's text.
#[derive(Clone, Copy)]
struct Gutter {
    sign: u8,
    /// The style of the sign and of changed tokens.
    style: Style,
}

pub(super) struct Painter<'a> {
    canvas: &'a mut Canvas,
    view: &'a View<'a>,
    options: Options,
    digits: usize,
    cells: [Cell; 2],
}

impl<'a> Painter<'a> {
    pub fn new(canvas: &'a mut Canvas, view: &'a View<'a>, options: Options) -> Self {
        let digits = (view.old.lines.count().max(view.new.lines.count()).max(1).ilog10() as usize + 1).max(3);
        Self { canvas, view, options, digits, cells: Default::default() }
    }

    pub fn paint(&mut self, rows: &[Row]) {
        let is_one_sided = self.view.old.source.is_empty() || self.view.new.source.is_empty();
        if self.options.side_by_side && !is_one_sided {
            self.two_columns(rows)
        } else {
            self.one_column(rows)
        }
    }

    fn gutter(&self, row: &Row, is_new: bool) -> Gutter {
        let &Row::Lines { old, new, is_moved } = row else { return Gutter { sign: b' ', style: PLAIN } };
        let marks = (
            old.and_then(|line| self.view.old.marks.of_line(line)),
            new.and_then(|line| self.view.new.marks.of_line(line)),
        );
        let (sign, style) = if is_new { (b'+', ADDED) } else { (b'-', REMOVED) };
        let is_whole = !self.options.side_by_side && self.view.is_in_whole_statement(row);
        match marks.0.max(marks.1) {
            _ if is_whole => Gutter { sign, style },
            Some(Mark::Changed) => Gutter { sign, style },
            Some(Mark::Comment) => Gutter { sign: b'!', style: QUIET },
            None if !is_moved => Gutter { sign: b' ', style: PLAIN },
            _ => Gutter { sign: if is_new { b'>' } else { b'<' }, style: MOVED },
        }
    }

    fn note(&mut self, margin: usize, text: &str) {
        self.canvas.blanks(margin);
        self.canvas.text(MOVED, &format!("» {text}"));
        self.canvas.end_line();
    }

    fn line_number(&mut self, line: Option<u32>) {
        match line {
            Some(line) => self.canvas.number(QUIET, line as usize + 1, self.digits + 1),
            None => self.canvas.blanks(self.digits + 1),
        }
    }

    /// Draws one screen line of a cell after its sign, and returns its width.
    fn cell(&mut self, side: usize, index: usize, gutter: Gutter, as_carets: bool) -> usize {
        let cell = &self.cells[side];
        let is_shown = if as_carets { cell.needs_carets(index) } else { index < cell.height() };
        self.canvas.blanks(1);
        self.canvas.raw(gutter.style, &[if is_shown && !as_carets { gutter.sign } else { b' ' }]);
        self.canvas.blanks(1);
        let mut width = 0;
        for (run, text) in cell.screen_line(index).filter(|_| is_shown) {
            match (run.mark, as_carets) {
                (Some(Mark::Changed | Mark::Moved), true) => self.canvas.raw(PLAIN, &b"^".repeat(run.width)),
                (_, true) => self.canvas.blanks(run.width),
                (Some(Mark::Changed), _) => self.canvas.raw(gutter.style, text),
                (Some(Mark::Moved), _) => self.canvas.raw(MOVED, text),
                (Some(Mark::Comment), _) => self.canvas.raw(QUIET, text),
                (None, _) => self.canvas.raw(PLAIN, text),
            }
            width += run.width;
        }
        width
    }

    fn two_columns(&mut self, rows: &[Row]) {
        let half = self.options.width.unwrap_or(super::SIDE_BY_SIDE_WIDTH) / 2;
        let width = half.saturating_sub(self.digits + 5).max(NARROWEST_TEXT);
        let indent = self.view.common_indentation(rows);
        for row in rows {
            let (old, new) = match row {
                Row::Note { new, text, .. } => {
                    self.note(self.digits + 2 + new.map_or(0, |_| width + self.digits + 5), text);
                    continue;
                }
                Row::Lines { old, new, .. } => (*old, *new),
            };
            self.cells[0].lay_out(&self.view.old, old, indent, width);
            self.cells[1].lay_out(&self.view.new, new, indent, width);
            let gutter = |line: Option<u32>, is_new| {
                if line.is_some() { self.gutter(row, is_new) } else { Gutter { sign: b' ', style: PLAIN } }
            };
            let gutters = [gutter(old, false), gutter(new, true)];
            for index in 0..self.cells[0].height().max(self.cells[1].height()) {
                let needs_carets =
                    !self.canvas.color && self.cells.iter().any(|cell| cell.needs_carets(index));
                for as_carets in [false, true].into_iter().take(1 + usize::from(needs_carets)) {
                    let is_first = index == 0 && !as_carets;
                    self.line_number(old.filter(|_| is_first));
                    let used = self.cell(0, index, gutters[0], as_carets);
                    self.canvas.blanks(width + 1 - used.min(width));
                    self.line_number(new.filter(|_| is_first));
                    self.cell(1, index, gutters[1], as_carets);
                    self.canvas.end_line();
                }
            }
        }
    }

    fn one_column(&mut self, rows: &[Row]) {
        let view = self.view;
        let lines = |row: &Row| if let Row::Lines { old, new, .. } = *row { Some((old, new)) } else { None };
        let is_rewritten = |row: &Row| {
            lines(row).is_some_and(|lines| view.is_rewritten(lines) || view.is_in_whole_statement(row))
        };
        for run in rows.chunk_by(|left, right| is_rewritten(left) && is_rewritten(right)) {
            match &run[0] {
                Row::Note { text, .. } => self.note(2 * self.digits + 3, text),
                // An unchanged line is shown as it is now.
                row @ Row::Lines { old, new, .. } if !is_rewritten(row) => {
                    if new.is_some() || view.is_changed(row) {
                        self.one_line(row, *old, *new);
                    }
                }
                _ => {
                    let with_lines = || run.iter().filter_map(|row| Some((row, lines(row)?)));
                    with_lines()
                        .filter(|(_, (old, _))| old.is_some())
                        .for_each(|(row, (old, _))| self.one_line(row, old, None));
                    with_lines()
                        .filter(|(_, (_, new))| new.is_some())
                        .for_each(|(row, (_, new))| self.one_line(row, None, new));
                }
            }
        }
    }

    fn one_line(&mut self, row: &Row, old: Option<u32>, new: Option<u32>) {
        let width = self
            .options
            .width
            .map_or(usize::MAX / 2, |width| width.saturating_sub(2 * self.digits + 5).max(NARROWEST_TEXT));
        let side = if new.is_some() { &self.view.new } else { &self.view.old };
        self.cells[0].lay_out(side, new.or(old), 0, width);
        let gutter = self.gutter(row, new.is_some());
        for index in 0..self.cells[0].height() {
            let needs_carets = !self.canvas.color && self.cells[0].needs_carets(index);
            for as_carets in [false, true].into_iter().take(1 + usize::from(needs_carets)) {
                let is_first = index == 0 && !as_carets;
                self.line_number(old.filter(|_| is_first));
                self.line_number(new.filter(|_| is_first));
                self.cell(0, index, gutter, as_carets);
                self.canvas.end_line();
            }
        }
    }
}
