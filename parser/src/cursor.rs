//! The state that the statement and directive grammars share: a place in one statement's text, and
//! the draft that they write nodes to.
//!
//! A rule that fails may leave the cursor anywhere; [`Cursor::attempt`] goes back.

use std::ops::Range;

use fortdiff_tree::{Draft, Kind, Language, Mark, Span};

use crate::MAX_NESTING;
use crate::cpp::CppLine;
use crate::macros::Macros;
use crate::template::has_placeholder;
use crate::text::{Excerpt, bracketed_length, is_blank, is_name_byte, leading_word, run};
use crate::tokens::tokens;

/// Whether a rule matched. `?` passes a failure up.
pub(crate) type Parsed = Option<()>;
pub(crate) type Rule<'a> = fn(&mut Cursor<'a>) -> Parsed;

/// The byte that stands for a cpp line in the middle of a statement.
pub(crate) const CPP_LINE: u8 = b'\n';
/// How many times over backtracking may read a statement before it counts as unparsed.
const REREADINGS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Free,
    /// Blanks are gone, so a keyword may run into the next word.
    Fixed,
    C,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub at: usize,
    pub token_end: usize,
    pub mark: Mark,
}

pub(crate) struct Cursor<'a> {
    pub text: Excerpt<'a>,
    /// Always on a token or at the end.
    pub at: usize,
    pub token_end: usize,
    pub draft: &'a mut Draft,
    pub macros: &'a Macros,
    pub dialect: Dialect,
    /// The line behind each [`CPP_LINE`] of the text, by offset.
    pub cpp_lines: &'a [(usize, CppLine<'a>)],
    pub depth: usize,
    /// How many more times a recursive rule may start.
    pub fuel: usize,
    pub too_deep: bool,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: Excerpt<'a>, dialect: Dialect, macros: &'a Macros, draft: &'a mut Draft) -> Self {
        let (at, fuel) = (run(text.bytes, is_blank), (text.bytes.len() + 64) * REREADINGS);
        Self {
            text,
            at,
            token_end: at,
            draft,
            macros,
            dialect,
            cpp_lines: &[],
            depth: 0,
            fuel,
            too_deep: false,
        }
    }

    pub fn language(&self) -> Language {
        if self.dialect == Dialect::C { Language::C } else { Language::Fortran }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.bytes[self.at..]
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.bytes.get(self.at + ahead).copied().unwrap_or(0)
    }

    /// The text that follows the next `length` bytes and any blanks.
    #[inline]
    pub fn beyond(&self, length: usize) -> &'a [u8] {
        let rest = &self.rest()[length..];
        &rest[run(rest, is_blank)..]
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.at == self.text.bytes.len()
    }

    #[inline]
    pub fn end(&self) -> Parsed {
        self.at_end().then_some(())
    }

    /// Takes a token of this length, and returns it.
    #[inline]
    pub fn advance(&mut self, length: usize) -> &'a [u8] {
        let token = &self.rest()[..length];
        self.token_end = self.at + length;
        self.at = self.token_end + run(&self.text.bytes[self.token_end..], is_blank);
        token
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parsed {
        self.eat(byte).then_some(())
    }

    #[inline]
    pub fn sign(&mut self, sign: &str) -> bool {
        let found = self.rest().starts_with(sign.as_bytes());
        if found {
            self.advance(sign.len());
        }
        found
    }

    /// The length of a lower-case keyword here. A blank in it stands for any number, or none.
    #[inline]
    pub fn keyword_length(&self, keyword: &str) -> Option<usize> {
        let rest = self.rest();
        let mut length = 0;
        for letter in keyword.bytes() {
            if letter == b' ' {
                length += run(&rest[length..], is_blank);
            } else if rest.get(length)?.to_ascii_lowercase() == letter {
                length += 1;
            } else {
                return None;
            }
        }
        self.ends_word(length).then_some(length).filter(|_| !self.macros.defines(&rest[..length]))
    }

    /// Whether a word may end after `length` bytes.
    #[inline]
    pub fn ends_word(&self, length: usize) -> bool {
        self.dialect == Dialect::Fixed || !is_name_byte(self.peek_at(length))
    }

    #[inline]
    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.keyword_length(keyword).map(|length| self.advance(length)).is_some()
    }

    pub fn expect_keyword(&mut self, keyword: &str) -> Parsed {
        self.keyword(keyword).then_some(())
    }

    /// Takes the first of these keywords that is here.
    #[inline]
    pub fn one_of(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        let first = self.peek().to_ascii_lowercase();
        keywords.iter().copied().find(|keyword| keyword.as_bytes()[0] == first && self.keyword(keyword))
    }

    /// The name that starts here; empty if none does.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        leading_word(self.rest())
    }

    #[inline]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let length = self.peek_word().len();
        (length > 0).then(|| self.advance(length))
    }

    pub fn digits(&mut self) -> Option<&'a [u8]> {
        let length = run(self.rest(), |byte| byte.is_ascii_digit());
        (length > 0).then(|| self.advance(length))
    }

    /// Whether `name =` is next, and not `name ==` or `name =>`.
    #[inline]
    pub fn at_keyword_argument(&self) -> bool {
        let length = self.peek_word().len();
        length > 0 && matches!(self.beyond(length), [b'=', rest @ ..] if !matches!(rest, [b'=' | b'>', ..]))
    }

    /// Whether the source has a gap before the next token, which fixed form otherwise hides.
    pub fn follows_gap(&self) -> bool {
        self.has_gap_at(0)
    }

    /// The same for the byte that is `ahead` bytes on.
    pub fn has_gap_at(&self, ahead: usize) -> bool {
        let (origins, at) = (self.text.origins, self.at + ahead);
        at > 0 && origins.get(at).is_some_and(|&origin| origin != origins[at - 1] + 1)
    }

    #[inline]
    pub fn start(&self) -> Start {
        Start { at: self.at, token_end: self.token_end, mark: self.draft.mark() }
    }

    #[inline]
    pub fn rewind(&mut self, start: Start) {
        (self.at, self.token_end) = (start.at, start.token_end);
        self.draft.rewind(start.mark);
    }

    /// Tries a rule, and goes back if it fails.
    #[inline]
    pub fn attempt(&mut self, rule: impl FnOnce(&mut Self) -> Parsed) -> bool {
        let start = self.start();
        let matched = rule(self).is_some();
        if !matched {
            self.rewind(start);
        }
        matched
    }

    /// Runs a rule that can recur, within the limits on depth and work.
    #[inline]
    pub fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.descend()?;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    /// Goes one level deeper, if the limits allow.
    #[inline]
    pub fn descend(&mut self) -> Parsed {
        self.fuel = self.fuel.checked_sub(1)?;
        if self.depth == MAX_NESTING {
            (self.too_deep, self.fuel) = (true, 0);
            return None;
        }
        self.depth += 1;
        Some(())
    }

    #[inline]
    pub fn span_since(&self, start: Start) -> Span {
        self.text.span(start.at.min(self.token_end)..self.token_end)
    }

    /// Makes a node of all that was read since `start`.
    #[inline]
    pub fn finish(&mut self, start: Start, kind: Kind) -> Parsed {
        self.finish_as(start, kind, "")
    }

    #[inline]
    pub fn finish_as(&mut self, start: Start, kind: Kind, value: impl AsRef<[u8]>) -> Parsed {
        self.draft.wrap(start.mark, kind, value.as_ref(), self.span_since(start));
        Some(())
    }

    /// As [`Self::finish_as`], for a name whose letter case may not matter.
    #[inline]
    pub fn finish_named(&mut self, start: Start, kind: Kind, name: &[u8]) -> Parsed {
        if self.dialect == Dialect::C {
            return self.finish_as(start, kind, name);
        }
        let (span, macros) = (self.span_since(start), self.macros);
        self.draft.wrap_with(start.mark, kind, span, |pool| macros.spell(name, pool));
        Some(())
    }

    /// Makes a node of what a rule reads.
    #[inline]
    pub fn node(&mut self, kind: Kind, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let start = self.start();
        rule(self)?;
        self.finish(start, kind)
    }

    #[inline]
    pub fn name_as(&mut self, kind: Kind) -> Parsed {
        let start = self.start();
        let name = self.word()?;
        self.finish_named(start, kind, name)
    }

    #[inline]
    pub fn name(&mut self) -> Parsed {
        self.name_as(Kind::Name)
    }

    /// One or more items between commas. A comma that no item follows is left unread.
    #[inline]
    pub fn list(&mut self, item: Rule<'a>) -> Parsed {
        if !self.cpp_lines.is_empty() {
            return self.list_with_cpp(&item);
        }
        item(self)?;
        while self.peek() == b',' && self.attempt(|cursor| cursor.expect(b',').and_then(|()| item(cursor))) {}
        Some(())
    }

    /// A list between brackets, which may be empty.
    #[inline]
    pub fn enclosed(&mut self, open: u8, item: Rule<'a>, close: u8) -> Parsed {
        self.expect(open)?;
        let inside = self.start();
        let is_list = self.peek() == close || self.list(item).is_some();
        if is_list && self.eat(close) { Some(()) } else { self.template_text(inside) }
    }

    /// Whether some of this statement's text is for a template engine.
    pub fn is_templated(&self, range: Range<usize>) -> bool {
        let has_line = || self.cpp_lines.iter().any(|(at, line)| line.is_template && range.contains(at));
        self.macros.is_template && (has_line() || has_placeholder(&self.text.bytes[range.clone()]))
    }

    /// Reads from just `inside` a bracket to its end as tokens, if substitutions may explain why it did not parse.
    fn template_text(&mut self, inside: Start) -> Parsed {
        if !self.macros.is_template {
            return None;
        }
        let open = inside.token_end - 1;
        let close = open + bracketed_length(&self.text.bytes[open..])? - 1;
        if !self.is_templated(open..close) {
            return None;
        }
        self.rewind(inside);
        self.tokens(close - self.at);
        self.finish(inside, Kind::TemplateText);
        self.advance(1);
        Some(())
    }

    #[inline]
    pub fn parenthesized(&mut self, item: Rule<'a>) -> Parsed {
        self.enclosed(b'(', item, b')')
    }

    /// A list in parentheses, if one is here.
    pub fn maybe_parenthesized(&mut self, item: Rule<'a>) -> Parsed {
        if self.peek() == b'(' { self.parenthesized(item) } else { Some(()) }
    }

    /// One item in parentheses.
    pub fn within_parentheses(&mut self, item: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.expect(b'(')?;
        let inside = self.start();
        if item(self).is_some() && self.eat(b')') { Some(()) } else { self.template_text(inside) }
    }

    /// The length of the bracketed text that starts `from` bytes ahead, brackets included.
    pub fn bracketed_length(&self, from: usize) -> Option<usize> {
        bracketed_length(&self.rest()[from..])
    }

    /// Makes a leaf of each token in the next `length` bytes.
    pub fn tokens(&mut self, length: usize) {
        let (end, mut line_end) = (self.at + length, self.at);
        while self.at < end {
            let start = self.start();
            if let Some(line) = self.cpp_line() {
                self.advance(1);
                line.draft_inline(self.draft);
                continue;
            }
            if line_end <= self.at {
                let rest = &self.text.bytes[self.at..end];
                line_end =
                    if self.cpp_lines.is_empty() { end } else { self.at + run(rest, |it| it != CPP_LINE) };
            }
            let line = &self.text.bytes[self.at..line_end];
            let token = self.advance(tokens(line, self.language()).next().map_or(1, |token| token.end));
            if token.iter().any(|byte| b"'\"".contains(byte))
                || token[0].is_ascii_digit() && token.contains(&b'H')
            {
                self.finish_as(start, Kind::Token, token);
            } else {
                self.finish_named(start, Kind::Token, token);
            }
        }
    }

    pub fn remaining_tokens(&mut self) {
        self.tokens(self.rest().len());
    }
}
