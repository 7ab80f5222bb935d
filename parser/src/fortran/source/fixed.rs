//! Fixed form (section 6.3.3), with DEC's tab format and debug lines.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Class, Line, Reader};
use crate::cpp::Guard;
use crate::directive::Sentinel;
use crate::format1::Feature;
use crate::text::{is_blank, run};

const MARK_COLUMN: usize = 5;
const SEQUENCE_COLUMNS: usize = 8;

/// How a line's first six columns divide it.
struct Fields {
    label: Range<usize>,
    continuation: bool,
    /// Where column 7 is.
    code: usize,
}

impl Fields {
    /// `skipped` columns hold a sentinel.
    fn of(text: &[u8], skipped: usize) -> Self {
        let head = &text[..text.len().min(MARK_COLUMN + 1)];
        if let Some(tab) = head.iter().position(|&byte| byte == b'\t') {
            let continuation = matches!(text.get(tab + 1), Some(b'1'..=b'9'));
            return Self {
                label: skipped.min(tab)..tab,
                continuation,
                code: tab + 1 + usize::from(continuation),
            };
        }
        let continuation = head.get(MARK_COLUMN).is_some_and(|&mark| !is_blank(mark) && mark != b'0');
        Self { label: skipped.min(head.len())..head.len().min(MARK_COLUMN), continuation, code: head.len() }
    }

    fn has_plain_label(&self, text: &[u8]) -> bool {
        text[self.label.clone()].iter().all(|&byte| byte.is_ascii_digit() || is_blank(byte))
    }
}

impl Reader<'_> {
    pub(super) fn fixed_line(&mut self, line: Range<usize>, line_length: usize) {
        let text = &self.source[line.clone()];
        let indent = run(text, is_blank);
        let Some(&first) = text.get(indent) else { return };
        let is_mark = indent == MARK_COLUMN && !text[..indent].contains(&b'\t');
        let start = line.start + indent;
        if !is_mark && self.template_line(start..line.end) {
            return;
        }
        if first == b'#' && !is_mark && self.substitution(start..line.end).is_none() {
            return self.cpp_line(start);
        }
        if (indent == 0 || first == b'!' && !is_mark) && self.tool_directive(start..line.end) {
            return;
        }
        if indent == 0 {
            if let Some((sentinel, length)) = self.sentinel_macros.find(text) {
                return self.macro_directive(
                    sentinel,
                    line.start..line.start + length,
                    line.end,
                    line_length,
                );
            }
            if let Some((sentinel, length)) =
                self.lettered_continuation(text).or_else(|| Sentinel::find(text))
            {
                return self.fixed_directive(sentinel, length, line, line_length);
            }
            let guard = match text {
                [b'!' | b'c' | b'C' | b'*', b'$', ..] => Some((Guard::OpenMp, 2)),
                [b'd' | b'D', ..] => Some((Guard::Debug, 1)),
                _ => None,
            };
            if let Some((guard, width)) = guard {
                let fields = Fields::of(text, width);
                if fields.has_plain_label(text)
                    && !matches!(text[width..].trim_ascii_start(), [] | [b'!', ..])
                {
                    self.set_guard(Some(guard), line.start);
                    return self.fixed_code(line, fields, line_length);
                }
            }
        }
        if (indent == 0 && matches!(first, b'c' | b'C' | b'*')) || (first == b'!' && !is_mark) {
            return self.comment(line.start + indent, line.end);
        }
        self.set_guard(None, line.start);
        let fields = Fields::of(text, 0);
        if fields.has_plain_label(text) {
            return self.fixed_code(line, fields, line_length);
        }
        self.begin_statement();
        let mut stray = self.new_line(Class::Code, line.start + indent);
        stray.broken = !self.preprocessed || !text[indent..].starts_with(b"/*");
        self.scan_fixed(stray, line, 0);
    }

    fn fixed_code(&mut self, line: Range<usize>, fields: Fields, line_length: usize) {
        if !fields.continuation {
            self.begin_statement();
        }
        let start = line.start + fields.label.start;
        let mut code = self.new_line(Class::Code, start + run(&self.source[start..line.end], is_blank));
        code.continuation = fields.continuation;
        for at in start..line.start + fields.label.end {
            if !is_blank(self.source[at]) {
                self.code.text.push(self.source[at], at);
            }
        }
        if self.code.text.len() > code.text.start as usize {
            code.broken = fields.continuation;
            self.code.text.push(b' ', line.start + fields.label.end);
        }
        self.scan_fixed(
            code,
            line.start + fields.code..line.end,
            line_length.saturating_sub(MARK_COLUMN + 1),
        );
    }

    /// `!$ompa` goes on with a directive before it, and is otherwise a sentinel of its own, as `!$ompx` always is.
    fn lettered_continuation(&self, text: &[u8]) -> Option<(Sentinel, usize)> {
        let found = Sentinel::find(text.get(..MARK_COLUMN)?).filter(|found| found.0.has_fixed_columns())?;
        let is_continuation = self.latest_directive()?.0 == found.0
            && !text.get(MARK_COLUMN)?.eq_ignore_ascii_case(&b'x')
            && self.options.edition.reads(Feature::LooseDirectiveLines);
        is_continuation.then_some(found)
    }

    /// A directive whose columns count from the end of the macro that stands for its sentinel.
    fn macro_directive(&mut self, sentinel: Sentinel, name: Range<usize>, end: usize, line_length: usize) {
        self.set_guard(None, name.start);
        let code_quoting = std::mem::take(&mut self.quoting);
        let mut directive = self.new_line(Class::Directive(sentinel), name.start);
        directive.continuation = self.source[name.end..end].first().is_some_and(|&mark| !is_blank(mark));
        self.scan_fixed(directive, end.min(name.end + 1)..end, line_length.saturating_sub(MARK_COLUMN + 1));
        self.quoting = code_quoting;
    }

    fn fixed_directive(&mut self, sentinel: Sentinel, length: usize, line: Range<usize>, line_length: usize) {
        let has_mark = self.source[line.clone()].get(length).is_some_and(|&mark| !is_blank(mark));
        if !has_mark && self.skips_directive_line(sentinel, line.start + length..line.end) {
            return;
        }
        self.set_guard(None, line.start);
        let code_quoting = std::mem::take(&mut self.quoting);
        let mut directive = self.new_line(Class::Directive(sentinel), line.start);
        if sentinel.has_fixed_columns() {
            let fields = Fields::of(&self.source[line.clone()], length);
            directive.continuation = fields.continuation;
            let columns = line_length.saturating_sub(MARK_COLUMN + 1);
            self.scan_fixed(directive, line.start + fields.code..line.end, columns);
        } else {
            if let Some(comment) = self.scan(&mut directive, line.start + length..line.end, false) {
                self.comment(comment, line.end);
            }
            self.push(directive);
        }
        self.quoting = code_quoting;
    }

    /// Scans the first `columns` of `range`, or all of it for 0.
    pub(super) fn scan_fixed(&mut self, mut line: Line, range: Range<usize>, columns: usize) {
        let limit = if columns == 0 { range.end } else { range.start + columns };
        let end = range.end.min(limit);
        let comment = self.scan(&mut line, range.start..end, true);
        if self.quoting.is_open() {
            for _ in end..limit {
                if self.quoting.is_open() {
                    self.code.text.push(b' ', end.saturating_sub(1));
                    self.quoting.hollerith = self.quoting.hollerith.saturating_sub(1);
                }
            }
        }
        self.push(line);
        match comment {
            Some(start) => self.comment(start, range.end),
            None if self.resume_at <= end => self.dropped_columns(end..range.end),
            None => {}
        }
    }

    /// Keeps what lies past the last column, since a compiler set to longer lines would read it.
    fn dropped_columns(&mut self, range: Range<usize>) {
        let dropped = &self.source[range.clone()];
        let length = run(dropped, |byte| byte != b'!');
        let indent = run(dropped, is_blank);
        let text = dropped[indent..length].trim_ascii_end();
        let is_text = !text.is_empty() && text != b"&";
        let may_be_code = may_continue_code(&self.source[..range.start], indent);
        if is_text && is_sequence_number(may_be_code, indent, text) {
            self.code.has_doubtful_sequence_numbers |= may_be_code;
        } else if is_text {
            self.overflow(range.start + indent..range.start + indent + text.len());
        }
        if length < dropped.len() {
            self.comment(range.start + length, range.end);
        }
    }
}

/// Whether text `indent` blanks past the last column could be the rest of a token, or an operand.
fn may_continue_code(before: &[u8], indent: usize) -> bool {
    let touches_code = indent == 0 && before.last().is_some_and(|&last| !is_blank(last));
    touches_code || before.trim_ascii_end().last().is_some_and(|last| b"+-*/,(=.".contains(last))
}

/// Whether `text`, `indent` blanks past the last column, is likelier to number a card than to be code.
fn is_sequence_number(may_be_code: bool, indent: usize, text: &[u8]) -> bool {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || b" ._".contains(byte))
        && match (indent + text.len()).cmp(&SEQUENCE_COLUMNS) {
            Ordering::Equal => !may_be_code || digits >= 3 || (digits > 0 && text.contains(&b' ')),
            Ordering::Less => !may_be_code && digits > 0,
            Ordering::Greater => false,
        }
}
