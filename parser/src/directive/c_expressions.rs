//! C expressions in the arguments of a pragma, with OpenMP's array sections.

use fortdiff_tree::{Kind, Language};

use crate::cursor::{Cursor, Parsed};
use crate::tokens::tokens;

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

impl<'a> Cursor<'a> {
    fn peek_token(&self) -> &'a [u8] {
        tokens(self.rest(), Language::C).next().map_or(b"", |token| &self.rest()[token])
    }

    fn token_of(&mut self, signs: &[&str]) -> Option<&'a [u8]> {
        let token = self.peek_token();
        signs.iter().any(|sign| sign.as_bytes() == token).then(|| self.advance(token.len()))
    }

    pub(super) fn c_expression(&mut self) -> Parsed {
        self.nested(|cursor| {
            let start = cursor.start();
            cursor.c_operation(0)?;
            if cursor.eat(b'?') {
                cursor.c_expression()?;
                cursor.expect(b':')?;
                cursor.c_expression()?;
                cursor.finish(start, Kind::CConditional);
            } else if let Some(sign) = cursor.token_of(&ASSIGNMENTS) {
                cursor.c_expression()?;
                cursor.finish_as(start, Kind::CAssignment, sign);
            }
            Some(())
        })
    }

    fn c_operation(&mut self, lowest: usize) -> Parsed {
        let start = self.start();
        self.c_operand()?;
        while let Some((level, sign)) =
            (lowest..LEVELS.len()).find_map(|level| Some((level, self.token_of(LEVELS[level])?)))
        {
            self.c_operation(level + 1)?;
            self.finish_as(start, Kind::Binary, sign);
        }
        Some(())
    }

    fn c_operand(&mut self) -> Parsed {
        let start = self.start();
        if let Some(sign) = self.token_of(&["+", "-", "!", "~", "*", "&", "++", "--"]) {
            self.nested(Self::c_operand)?;
            return self.finish_as(start, Kind::Unary, sign);
        }
        if self.peek() == b'(' && self.attempt(Self::c_cast) {
            return Some(());
        }
        let token = self.peek_token();
        match *token.first()? {
            b'(' => self
                .within_parentheses(Self::c_expression)
                .and_then(|()| self.finish(start, Kind::Parentheses)),
            b'{' => self
                .enclosed(b'{', Self::c_expression, b'}')
                .and_then(|()| self.finish(start, Kind::CInitializers)),
            first @ (b'0'..=b'9' | b'"' | b'\'') => {
                self.advance(token.len());
                let is_real = token.contains(&b'.');
                let kind = if !first.is_ascii_digit() {
                    Kind::CText
                } else if is_real {
                    Kind::Real
                } else {
                    Kind::Integer
                };
                self.finish_as(start, kind, token)
            }
            _ => self.name(),
        }?;
        loop {
            if self.peek() == b'(' {
                self.parenthesized(|cursor| {
                    let is_value = cursor.attempt(|cursor| {
                        cursor.c_expression().filter(|()| matches!(cursor.peek(), b',' | b')'))
                    });
                    if is_value { Some(()) } else { cursor.c_type(0) }
                })?;
                self.finish(start, Kind::Apply);
            } else if self.eat(b'[') {
                self.c_section()?;
                self.expect(b']')?;
                self.finish(start, Kind::CSubscript);
            } else if let Some(sign) = self.token_of(&[".", "->"]) {
                self.name_as(Kind::CField)?;
                self.finish_as(start, Kind::CMember, sign);
            } else {
                return Some(());
            }
        }
    }

    /// `(type) operand`, or OpenMP's array shaping `([n][m]) pointer`.
    fn c_cast(&mut self) -> Parsed {
        let start = self.start();
        self.within_parentheses(|cursor| cursor.c_type(0))?;
        if !matches!(self.peek(), b'(' | b'_') && !self.peek().is_ascii_alphanumeric() {
            return None;
        }
        self.nested(Self::c_operand)?;
        self.finish(start, Kind::CCast)
    }

    /// A subscript, or `[lower] : [length] [: stride]`.
    fn c_section(&mut self) -> Parsed {
        let start = self.start();
        let mut parts = 0;
        loop {
            if matches!(self.peek(), b':' | b']') {
                self.finish(self.start(), Kind::Omitted)
            } else {
                self.c_expression()
            }?;
            parts += 1;
            if !self.eat(b':') {
                return if parts > 1 { self.finish(start, Kind::Range) } else { Some(()) };
            }
        }
    }

    /// The words, stars and brackets of a type, apart from the last `spared` words.
    pub(super) fn c_type(&mut self, spared: usize) -> Parsed {
        let start = self.start();
        loop {
            let word = self.peek_word();
            let is_last_word = !matches!(self.beyond(word.len()), [next, ..] if next.is_ascii_alphabetic() || b"_*".contains(next));
            if !word.is_empty() && (spared == 0 || !is_last_word) {
                self.name_as(Kind::CTypeName)?;
            } else if self.peek() == b'[' {
                self.tokens(self.bracketed_length(0)?);
            } else if self.peek() == b'*' && self.at > start.at {
                self.tokens(1);
            } else {
                return (self.at > start.at).then(|| self.finish(start, Kind::CType))?;
            }
        }
    }
}
