//! The tokens of some lines as they are written, with their places. The tree has dropped those that mean nothing.

use std::hash::BuildHasher;
use std::ops::Range;

use fortdiff_tree::{Form, Span};
use rustc_hash::FxBuildHasher;

use crate::Layout;

pub(crate) const MARK_COLUMN: usize = 5;
const PAIRS: [&[u8]; 18] = [
    b"==", b"/=", b"<=", b">=", b"=>", b"::", b"**", b"!=", b"->", b"++", b"--", b"&&", b"||", b"+=", b"-=",
    b"*=", b"<<", b">>",
];
const RELATIONS: [[&[u8]; 2]; 6] = [
    [b".eq.", b"=="],
    [b".ne.", b"/="],
    [b".lt.", b"<"],
    [b".le.", b"<="],
    [b".gt.", b">"],
    [b".ge.", b">="],
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub span: Span,
    /// Equal for two spellings of one token.
    pub key: u64,
}

pub(crate) fn key_of(text: &[u8]) -> u64 {
    FxBuildHasher.hash_one(text)
}

pub(crate) fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// One physical line of Fortran, cut into its fields. Offsets count from the start of the line.
pub(crate) struct Fields {
    /// The end of a sentinel, or of the label field of fixed form.
    pub prefix_end: usize,
    /// Without continuation marks, the comment, and what lies past the last column.
    pub statement: Range<usize>,
    /// Its mark says that it goes on from the line before.
    pub has_leading_mark: bool,
    pub has_trailing_mark: bool,
}

impl Layout<'_> {
    pub(crate) fn is_cpp_line(self, line: usize) -> bool {
        let code = self.code(line);
        code.trim_ascii_start().starts_with(b"#") && !(self.is_fixed_form() && code.starts_with(b"     #"))
    }

    pub(crate) fn fields(self, line: usize) -> Fields {
        let code = self.code(line);
        let indent = code.len() - code.trim_ascii_start().len();
        let sentinel_end = |start: usize| {
            let length =
                code[start + 1..].iter().take_while(|it| it.is_ascii_alphabetic() || **it == b'$').count();
            start + 1 + length
        };
        let has_sentinel =
            code.get(indent) == Some(&b'!') && (indent != MARK_COLUMN || !self.is_fixed_form());
        if let Some(Form::Fixed { line_length }) = self.document.form
            && !(has_sentinel && indent > 0)
        {
            let tab = code.iter().take(MARK_COLUMN + 1).position(|&it| it == b'\t');
            let (prefix_end, has_leading_mark) = match tab {
                Some(tab) => (tab, code.get(tab + 1).is_some_and(|it| (b'1'..=b'9').contains(it))),
                None => {
                    (MARK_COLUMN.min(code.len()), code.get(MARK_COLUMN).is_some_and(|it| !b" 0".contains(it)))
                }
            };
            let start =
                tab.map_or(MARK_COLUMN + 1, |tab| tab + 1 + usize::from(has_leading_mark)).min(code.len());
            let end = code.len().min(start + line_length - MARK_COLUMN - 1);
            return Fields { prefix_end, statement: start..end, has_leading_mark, has_trailing_mark: false };
        }
        let prefix_end = if has_sentinel { sentinel_end(indent) } else { 0 };
        let first = code.len() - code[prefix_end..].trim_ascii_start().len();
        let has_leading_mark = code.get(first) == Some(&b'&') && first + 1 < code.len();
        let has_trailing_mark = code.ends_with(b"&");
        let start = if has_leading_mark { first + 1 } else { prefix_end };
        let statement = start..(code.len() - usize::from(has_trailing_mark)).max(start);
        Fields { prefix_end, statement, has_leading_mark, has_trailing_mark }
    }

    /// The bytes of code in some lines, each with its offset. A line break that parts tokens is a blank.
    fn characters(self, lines: Range<usize>) -> Vec<(u8, u32)> {
        let (mut all, source) = (Vec::new(), &self.document.source);
        for line in lines.clone().filter(|&line| !self.code(line).is_empty()) {
            let start = self.line_start(line);
            let mut take = |part: Range<usize>, is_joined: bool| {
                all.extend((!is_joined).then_some((b' ', (start + part.start) as u32)));
                all.extend(part.map(|at| (source[start + at], (start + at) as u32)));
            };
            if self.is_c() || self.is_cpp_line(line) {
                let mut from = 0;
                for comment in self.comments_in(self.document.lines().span(line)) {
                    take(from..comment.range().start - start, false);
                    from = comment.range().end - start;
                }
                take(from..self.line(line).len(), false);
                continue;
            }
            let Fields { prefix_end, statement, has_leading_mark, .. } = self.fields(line);
            if line == lines.start {
                take(0..prefix_end, false);
            }
            take(statement, has_leading_mark);
        }
        all
    }

    pub(crate) fn tokens(self, lines: Range<usize>) -> Vec<Token> {
        let keeps_case = self.is_c() || self.is_cpp_line(lines.start);
        let (text, offsets): (Vec<u8>, Vec<u32>) = self.characters(lines).into_iter().unzip();
        let (mut tokens, mut start) = (Vec::new(), 0);
        while start < text.len() {
            let length = token_length(&text[start..], self.is_c());
            let written = &text[start..start + length];
            if !written[0].is_ascii_whitespace() {
                let is_exact = keeps_case || matches!(written[0], b'\'' | b'"');
                let folded = if is_exact { written.to_vec() } else { written.to_ascii_lowercase() };
                let plain = RELATIONS.iter().find(|it| it[0] == folded).map_or(&folded[..], |it| it[1]);
                let span = Span { start: offsets[start], end: offsets[start + length - 1] + 1 };
                tokens.push(Token { span, key: key_of(plain) });
            }
            start += length;
        }
        tokens
    }
}

fn token_length(text: &[u8], is_c: bool) -> usize {
    let run =
        |from: usize, test: fn(&u8) -> bool| from + text[from..].iter().take_while(|it| test(it)).count();
    let dotted = |at: usize| {
        let end = run(at + 1, u8::is_ascii_alphabetic);
        (!is_c && end > at + 1 && text.get(end) == Some(&b'.')).then_some(end + 1)
    };
    match text[0] {
        quote @ (b'\'' | b'"') => {
            let mut end = 1;
            while end < text.len() && text[end] != quote {
                end += 1 + usize::from(is_c && text[end] == b'\\');
            }
            (end + 1).min(text.len())
        }
        b'.' if let Some(end) = dotted(0) => end,
        first if first.is_ascii_digit() || first == b'.' && text.get(1).is_some_and(u8::is_ascii_digit) => {
            // A number is one token, so that no merge takes its mantissa from one side and its exponent from the other.
            let mut end = 1;
            while let Some(byte) = text.get(end) {
                let is_sign = b"+-".contains(byte)
                    && b"edqEDQ".contains(&text[end - 1])
                    && !text[..end].contains(&b'_');
                if !(is_word_byte(byte) || is_sign || *byte == b'.' && dotted(end).is_none()) {
                    break;
                }
                end += 1;
            }
            end
        }
        first if is_word_byte(&first) => run(0, is_word_byte),
        _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
        _ => 1,
    }
}
