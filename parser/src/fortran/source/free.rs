//! Free form (section 6.3.2).

use std::ops::Range;

use super::{Class, Line, OVERFLOW_SENTINEL, Reader};
use crate::cpp::Guard;
use crate::directive::Sentinel;
use crate::format1::Feature;
use crate::text::{is_blank, run, starts_with_ignoring_case};

impl Reader<'_> {
    #[inline]
    pub(super) fn free_line(&mut self, line: Range<usize>) {
        let start = line.start + run(&self.source[line.clone()], is_blank);
        let text = &self.source[start..line.end];
        if self.template_line(start..line.end) {
            return;
        }
        if let Some((sentinel, length)) = self.sentinel_macros.find(text) {
            return self.free_directive(sentinel, start, start + length..line.end);
        }
        match text.first() {
            None => {}
            Some(b'#') if self.substitution(start..line.end).is_none() => self.cpp_line(start),
            Some(b'!') if self.tool_directive(start..line.end) => {}
            Some(b'!' | b'@') => {
                if let Some(sentinel) = self.continued_sentinel(text) {
                    self.free_directive(sentinel, start, start + "!$omp".len()..line.end);
                } else if self.continues_conditional_code(text) {
                    self.free_code(start + "!$".len()..line.end);
                } else if let Some((sentinel, length)) = Sentinel::find(text) {
                    self.free_directive(sentinel, start, start + length..line.end);
                } else if let Some(guard) = guard_of(text) {
                    self.set_guard(Some(guard), start);
                    self.free_code(start + guard.sentinel().len()..line.end);
                } else if text.starts_with(OVERFLOW_SENTINEL.as_bytes()) {
                    self.overflow(start + OVERFLOW_SENTINEL.len()..line.end);
                } else if text[0] == b'!' {
                    self.comment(start, line.end);
                } else {
                    self.code.is_template |= self.engine.is_some() && !self.code_continues;
                    self.free_code(start..line.end);
                }
            }
            Some(_) => {
                self.set_guard(None, start);
                self.free_code(start..line.end);
            }
        }
    }

    /// A line that goes on with a directive needs no blank after its sentinel.
    fn continued_sentinel(&self, text: &[u8]) -> Option<Sentinel> {
        let (sentinel, _) = Sentinel::find(text.get(.."!$omp".len())?)?;
        let (latest, line) = self.latest_directive()?;
        let is_continued = sentinel.has_fixed_columns() && latest == sentinel && line.continues;
        (is_continued && self.options.edition.reads(Feature::LooseDirectiveLines)).then_some(sentinel)
    }

    /// Nor does one that goes on with a statement behind `!$`.
    fn continues_conditional_code(&self, text: &[u8]) -> bool {
        let is_directive = || Sentinel::find(text).is_some_and(|(sentinel, _)| sentinel != Sentinel::Other);
        self.code_continues
            && self.guard == Some(Guard::OpenMp)
            && matches!(text, [b'!', b'$', next, ..] if !is_blank(*next) && *next != b'!')
            && !is_directive()
            && self.options.edition.reads(Feature::LooseDirectiveLines)
    }

    #[inline]
    pub(super) fn free_code(&mut self, range: Range<usize>) {
        if !self.code_continues {
            self.begin_statement();
        }
        let start = range.start + run(&self.source[range.clone()], is_blank);
        let line = self.new_line(Class::Code, start);
        if let Some(continues) = self.scan_free(line, start..range.end, self.code_continues) {
            self.code_continues = continues;
        }
    }

    fn free_directive(&mut self, sentinel: Sentinel, start: usize, range: Range<usize>) {
        if self.skips_directive_line(sentinel, range.clone()) {
            return;
        }
        self.set_guard(None, start);
        let code_quoting = std::mem::take(&mut self.quoting);
        let line = self.new_line(Class::Directive(sentinel), start);
        let first = range.start + run(&self.source[range.clone()], is_blank);
        self.scan_free(line, first..range.end, true);
        self.quoting = code_quoting;
    }

    /// Returns whether the line continues, unless it held nothing but comments.
    #[inline]
    fn scan_free(
        &mut self,
        mut line: Line,
        mut range: Range<usize>,
        may_be_continuation: bool,
    ) -> Option<bool> {
        let (first_line, text_start) = (self.code.lines.len(), self.code.text.len());
        line.resumes = self.source[range.clone()].starts_with(b"&");
        if line.resumes {
            range.start += 1;
        } else if may_be_continuation && !self.quoting.is_open() {
            // Only a leading `&` lets a token run on from the line before.
            self.code.text.push(b' ', range.start.saturating_sub(1));
        }
        let comment = self.scan(&mut line, range.clone(), false);
        let text = &mut self.code.text;
        let written = &text.bytes[line.text.start as usize..];
        let trimmed = written.len() - written.iter().rev().take_while(|&&byte| is_blank(byte)).count();
        line.continues = written[..trimmed].ends_with(b"&");
        // Trailing blanks stay, since a Hollerith constant may end in them.
        let kept = if line.continues {
            trimmed - 1
        } else if trimmed == 0 {
            0
        } else {
            written.len()
        };
        if self.quoting.hollerith > 0 {
            self.quoting.hollerith += written.len() - kept;
        }
        text.truncate(line.text.start as usize + kept);
        self.push(line);
        let has_code = self.code.lines.len() > first_line || self.code.text.len() > text_start;
        if let Some(comment) = comment {
            self.trailing_comment(comment..range.end);
        }
        has_code.then_some(line.continues)
    }
}

/// The sentinel of a conditional line that holds code.
fn guard_of(text: &[u8]) -> Option<Guard> {
    Guard::ALL.into_iter().find(|guard| {
        let sentinel = guard.sentinel();
        starts_with_ignoring_case(text, sentinel)
            && matches!(text.get(sentinel.len()), Some(b' ' | b'\t' | b'&'))
            && !matches!(text[sentinel.len()..].trim_ascii_start(), [] | [b'!', ..])
    })
}
