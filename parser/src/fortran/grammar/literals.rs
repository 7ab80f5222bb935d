//! Literal constants (R605), each in one spelling.

use fortdiff_tree::Kind;

use crate::cursor::{CPP_LINE, Cursor, Parsed};
use crate::format1::Feature;
use crate::macros::label_number;
use crate::template::has_placeholder;
use crate::text::{is_name_byte, run};

impl<'a> Cursor<'a> {
    /// R708, R714, and Hollerith constants.
    pub(crate) fn number(&mut self) -> Parsed {
        let (start, text) = (self.start(), self.rest());
        let digits = |from: usize| &text[from..from + run(&text[from..], |byte| byte.is_ascii_digit())];
        let whole = digits(0);
        let mut length = whole.len();
        let is_whole = !is_name_byte(self.peek_at(length)) && self.peek_at(length) != b'.';
        if is_whole && self.spaced_exponent(length).is_none() {
            self.advance(length);
            return self.finish_as(start, Kind::Integer, without_leading_zeros(whole));
        }
        if matches!(self.peek_at(length), b'h' | b'H') {
            return self.hollerith();
        }
        if text[length..].starts_with(b"_'") || text[length..].starts_with(b"_\"") {
            self.advance(length);
            self.finish_as(start, Kind::Integer, without_leading_zeros(whole));
            self.advance(1);
            self.string()?;
            return self.finish(start, Kind::KindString);
        }
        let has_point = self.peek_at(length) == b'.' && dotted_word(&text[length..]).is_none();
        let fraction = if has_point { digits(length + 1) } else { b"" };
        length += usize::from(has_point) + fraction.len();
        let (letter, sign_at) = match self.spaced_exponent(length) {
            Some(sign_at) => (b'd', sign_at),
            None => (self.peek_at(length).to_ascii_lowercase(), length + 1),
        };
        let sign = Some(self.peek_at(sign_at)).filter(|sign| b"+-".contains(sign));
        let exponent_at = sign_at + usize::from(sign.is_some());
        let has_exponent = b"edq".contains(&letter) && self.peek_at(exponent_at).is_ascii_digit();
        let exponent = if has_exponent { digits(exponent_at) } else { b"" };
        if has_exponent {
            length = exponent_at + exponent.len();
        }
        let suffix = self.kind_suffix(length);
        self.advance(length + suffix.len());

        let is_real = has_point || has_exponent;
        let (span, macros) = (self.span_since(start), self.macros);
        self.draft.wrap_with(start.mark, if is_real { Kind::Real } else { Kind::Integer }, span, |out| {
            out.extend_from_slice(without_leading_zeros(whole));
            if is_real {
                let kept = fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
                out.push(b'.');
                out.extend_from_slice(if kept == 0 { b"0" } else { &fraction[..kept] });
            }
            let exponent = without_leading_zeros(exponent);
            if has_exponent && (letter != b'e' || exponent != b"0") {
                out.push(letter);
                out.extend(sign.filter(|&sign| sign == b'-' && exponent != b"0"));
                out.extend_from_slice(exponent);
            }
            if let Some((_, kind)) = suffix.split_first() {
                out.push(b'_');
                macros.spell(kind, out);
            }
        });
        Some(())
    }

    /// MITgcm's build turns `_d` between blanks into `D`. If that is `ahead` bytes on, gives where the exponent starts.
    #[inline]
    fn spaced_exponent(&self, ahead: usize) -> Option<usize> {
        let after = self.beyond(ahead).strip_prefix(b"_d")?;
        let (mark_end, exponent) = (self.rest().len() - after.len(), after.trim_ascii_start());
        let has_blank = |at: usize| self.peek_at(at) == b' ' || self.has_gap_at(at);
        let is_exponent = matches!(exponent, [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..]);
        let is_read = self.macros.preprocessed && self.macros.reads(Feature::SpacedExponents);
        (is_read && is_exponent && has_blank(ahead) && has_blank(mark_end))
            .then(|| self.rest().len() - exponent.len())
    }

    /// `_kind`, if it starts `ahead` bytes on.
    fn kind_suffix(&self, ahead: usize) -> &'a [u8] {
        let rest = &self.rest()[ahead..];
        if rest.starts_with(b"_") { &rest[..run(rest, is_name_byte)] } else { b"" }
    }

    pub(super) fn hollerith(&mut self) -> Parsed {
        let (start, text) = (self.start(), self.rest());
        let digits = run(text, |byte| byte.is_ascii_digit());
        let count = label_number(&text[..digits]).filter(|&count| count > 0)? as usize;
        let content = text.get(digits + 1..digits + 1 + count)?;
        if !text[digits].eq_ignore_ascii_case(&b'h') || content.contains(&CPP_LINE) {
            return None;
        }
        self.advance(digits + 1 + count);
        self.finish_as(start, Kind::Hollerith, content)
    }

    /// R724. The value is the characters, whichever quotes held them.
    pub(crate) fn string(&mut self) -> Parsed {
        let (start, text) = (self.start(), self.rest());
        let quote = *text.first().filter(|quote| b"'\"".contains(quote))?;
        let mut length = 0;
        while text.get(length) == Some(&quote) {
            length += memchr::memchr2(quote, CPP_LINE, &text[length + 1..])? + 2;
        }
        let inside = text[1..length].strip_suffix(&[quote])?;
        self.advance(length);
        if self.macros.is_template && has_placeholder(inside) {
            return self.finish_as(start, Kind::TemplateString, &text[..length]);
        }
        let span = self.span_since(start);
        self.draft.wrap_with(start.mark, Kind::String, span, |out| {
            let mut parts = inside.split(|&byte| byte == quote).step_by(2);
            out.extend_from_slice(parts.next().unwrap_or_default());
            for part in parts {
                out.push(quote);
                out.extend_from_slice(part);
            }
        });
        Some(())
    }

    /// R764, with `X` for `Z` and the letter on either side.
    pub(super) fn boz(&mut self) -> Parsed {
        let (start, text) = (self.start(), self.rest());
        let open = usize::from(text.first()?.is_ascii_alphabetic());
        let quote = *text.get(open).filter(|quote| b"'\"".contains(quote))?;
        let digits = &text[open + 1..][..run(&text[open + 1..], |byte| byte.is_ascii_hexdigit())];
        let length = digits.len() + 3;
        let letter = self.peek_at(if open == 1 { 0 } else { length - 1 }).to_ascii_lowercase();
        let is_closed = self.peek_at(open + 1 + digits.len()) == quote && !is_name_byte(self.peek_at(length));
        if !is_closed || !b"bozx".contains(&letter) {
            return None;
        }
        self.advance(length);
        let letter = if letter == b'x' { b'z' } else { letter };
        self.finish_as(start, Kind::Boz, [&[letter, b'\''], &digits.to_ascii_lowercase()[..], b"'"].concat())
    }

    /// R725, and the `.NIL.` of a conditional argument.
    pub(super) fn logical(&mut self) -> Parsed {
        let (start, word) = (self.start(), dotted_word(self.rest())?);
        let value =
            ["true", "false", "nil"].into_iter().find(|it| it.as_bytes().eq_ignore_ascii_case(word.name))?;
        let mut spelled = format!(".{value}.").into_bytes();
        let suffix = self.kind_suffix(word.length).len();
        if suffix > 0 {
            spelled.push(b'_');
            self.macros.spell(&self.rest()[word.length + 1..word.length + suffix], &mut spelled);
        }
        self.advance(word.length + suffix);
        self.finish_as(start, Kind::Logical, spelled)
    }
}

pub(super) struct DottedWord<'a> {
    pub name: &'a [u8],
    pub length: usize,
}

/// `.name.`, which compilers also accept with blanks inside.
#[inline]
pub(super) fn dotted_word(text: &[u8]) -> Option<DottedWord<'_>> {
    let inside = text.strip_prefix(b".")?;
    let start = run(inside, |byte| byte == b' ');
    let end = start + run(&inside[start..], |byte| byte.is_ascii_alphabetic());
    let close = end + run(&inside[end..], |byte| byte == b' ');
    (end > start && inside.get(close) == Some(&b'.'))
        .then(|| DottedWord { name: &inside[start..end], length: close + 2 })
}

pub(super) fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    let significant = &digits[run(digits, |digit| digit == b'0')..];
    if significant.is_empty() { b"0" } else { significant }
}
