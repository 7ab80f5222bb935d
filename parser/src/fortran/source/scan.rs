//! The part of a line that both forms share: strings, Hollerith text, comments and `;`.

use std::ops::Range;

use fortdiff_tree::Language;

use super::{Class, Line, Reader};
use crate::cpp;
use crate::template::{Engine, push_placeholder};
use crate::text::{is_blank, run, starts_with_ignoring_case};

/// The character context, which a continuation line inherits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quoting {
    /// The delimiter of the open string, or 0.
    pub quote: u8,
    /// The characters that the open Hollerith constant still takes.
    pub hollerith: usize,
    /// Where the statement starts in the normalized text.
    pub statement: usize,
}

impl Quoting {
    pub fn is_open(self) -> bool {
        self.quote != 0 || self.hollerith > 0
    }
}

const SIGN: u8 = 1;
const BLANK: u8 = 2;
static STOPS: [u8; 256] = {
    let mut table = [0; 256];
    let (signs, blanks) = (b"'\"!;/\\hH{@", b" \t\r\x0B\x0C\x1A");
    let mut index = 0;
    while index < signs.len() {
        table[signs[index] as usize] = SIGN;
        table[blanks[index % blanks.len()] as usize] = BLANK;
        index += 1;
    }
    table
};

impl Reader<'_> {
    pub(super) fn begin_statement(&mut self) {
        self.quoting = Quoting { statement: self.code.text.len(), ..Quoting::default() };
    }

    /// Copies the code in `range`, without blanks if `squeeze`. `line` becomes the last statement's.
    /// Returns where a `!` comment starts.
    #[inline]
    pub(super) fn scan(&mut self, line: &mut Line, range: Range<usize>, squeeze: bool) -> Option<usize> {
        let source = &self.source[..range.end];
        let stops = if squeeze { SIGN | BLANK } else { SIGN };
        let (mut copied, mut at) = (range.start, range.start);
        loop {
            while let Some(substitution) = self.substitution_in_string(at..range.end) {
                at = self.replace_substitution(copied, substitution);
                copied = at;
            }
            if self.quoting.is_open() {
                at += self.skip_quoted(&source[at..]);
            }
            at += run(&source[at..], |byte| STOPS[byte as usize] & stops == 0);
            let Some(&byte) = source.get(at) else { break };
            let mut resume = at + 1;
            match byte {
                b'\'' | b'"' => self.quoting.quote = byte,
                b'{' | b'@' => {
                    if let Some(substitution) = self.substitution_around(at, copied..range.end) {
                        resume = self.replace_substitution(copied, substitution);
                        copied = resume;
                    }
                }
                b'h' | b'H' if at > copied && !source[at - 1].is_ascii_digit() => {}
                b'/' if !self.preprocessed || source.get(at + 1) != Some(&b'*') => {}
                _ => {
                    self.code.text.copy(source, copied..at);
                    copied = at;
                    match byte {
                        b'!' => return Some(at),
                        b'h' | b'H' if line.class == Class::Code => {
                            self.quoting.hollerith = self.hollerith_length()
                        }
                        b'/' => {
                            if let Some(end) = self.c_comment(at, squeeze) {
                                resume = end.min(range.end);
                                copied = resume;
                            }
                        }
                        b'\\'
                            if !squeeze && self.preprocessed && source[resume..].trim_ascii().is_empty() =>
                        {
                            // cpp joins the next line to this one, as `&` would.
                            self.code.text.push(b'&', at);
                            return None;
                        }
                        b';' if line.class == Class::Code => {
                            resume += run(&source[resume..], is_blank);
                            self.push(*line);
                            *line = self.new_line(Class::Code, resume);
                            self.begin_statement();
                            copied = resume;
                        }
                        _ if is_blank(byte) => {
                            resume += run(&source[resume..], is_blank);
                            copied = resume;
                        }
                        _ => {}
                    }
                }
            }
            at = resume;
        }
        self.code.text.copy(source, copied..at);
        None
    }

    /// The substitution that starts a range.
    pub(super) fn substitution(&self, range: Range<usize>) -> Option<Range<usize>> {
        Some(range.start..range.start + self.engine?.substitution(&self.source[range])?.len())
    }

    /// The substitution within a range that has its first `{` or `@` at an offset.
    fn substitution_around(&self, at: usize, range: Range<usize>) -> Option<Range<usize>> {
        let has_sign = at > range.start && self.source[at] == b'{' && b"$#".contains(&self.source[at - 1]);
        self.substitution(at - usize::from(has_sign)..range.end)
    }

    /// The first substitution in a range before the open string ends. Its own quotes do not count.
    #[inline]
    fn substitution_in_string(&self, range: Range<usize>) -> Option<Range<usize>> {
        let quote = self.quoting.quote;
        if quote == 0 || self.engine? == Engine::Unknown {
            return None;
        }
        let signs =
            memchr::memchr3_iter(quote, b'{', b'@', &self.source[range.clone()]).map(|at| range.start + at);
        signs
            .take_while(|&at| self.source[at] != quote)
            .find_map(|at| self.substitution_around(at, range.clone()))
    }

    /// Copies the text from an offset up to a substitution, and a placeholder for that. Returns where it ends.
    fn replace_substitution(&mut self, from: usize, substitution: Range<usize>) -> usize {
        self.code.text.copy(self.source, from..substitution.start);
        push_placeholder(&mut self.code.text, &self.source[substitution.clone()], substitution.start);
        self.code.is_template = true;
        substitution.end
    }

    /// The number of bytes of `rest` that the open string or Hollerith constant takes.
    fn skip_quoted(&mut self, rest: &[u8]) -> usize {
        if self.quoting.hollerith > 0 {
            let taken = self.quoting.hollerith.min(rest.len());
            self.quoting.hollerith -= taken;
            return taken;
        }
        memchr::memchr(self.quoting.quote, rest).map_or(rest.len(), |close| {
            self.quoting.quote = 0;
            close + 1
        })
    }

    /// Skips the `/* */` comment at `at`, and returns where it ends.
    fn c_comment(&mut self, at: usize, squeeze: bool) -> Option<usize> {
        if self.in_format() {
            return None;
        }
        let Some(length) = cpp::comment_length(&self.source[at..], Language::Fortran) else {
            // No later comment can be closed either.
            self.preprocessed = false;
            return None;
        };
        cpp::note_comment(self.source, at..at + length, &mut self.code.comments);
        if length > 4 && !squeeze && self.code.text.len() > self.quoting.statement {
            self.code.text.push(b' ', at);
        }
        self.resume_at = at + length;
        Some(at + length)
    }

    /// The count before an `H` that the text has reached, or 0 if no Hollerith constant can start there.
    fn hollerith_length(&self) -> usize {
        let statement = &self.code.text.bytes[self.quoting.statement..];
        let digits = statement.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let (before, count) = statement.split_at(statement.len() - digits);
        let can_start = match before.trim_ascii_end() {
            // `REAL*8 H` declares H, while `2*4HNAME` repeats a constant.
            [.., factor, b'*'] => factor.is_ascii_digit(),
            [.., b'(' | b',' | b'/' | b'=' | b'.' | b'+' | b'-'] => true,
            _ => self.in_format(),
        };
        crate::macros::label_number(count).filter(|_| can_start).unwrap_or(0) as usize
    }

    fn in_format(&self) -> bool {
        let statement = &self.code.text.bytes[self.quoting.statement..];
        let label = run(statement, |byte| byte.is_ascii_digit() || is_blank(byte));
        label > 0
            && starts_with_ignoring_case(&statement[label..], "format")
            && statement[label + 6..].trim_ascii_start().starts_with(b"(")
    }
}
