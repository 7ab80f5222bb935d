//! FORMAT statements (R1301). Blanks, letter case and optional commas are dropped.

use fortdiff_tree::Kind;

use crate::cursor::{Cursor, Parsed};

/// Longer descriptors come before their prefixes.
const DESCRIPTORS: &[&str] = &[
    "lzs", "lzp", "lz", "en", "es", "ex", "dt", "dc", "dp", "tl", "tr", "ss", "sp", "bn", "bz", "ru", "rd",
    "rz", "rn", "rc", "rp", "at", "i", "b", "o", "z", "f", "e", "d", "g", "l", "a", "t", "x", "s", "p", "q",
    "r", "/", ":", "$", "\\",
];
/// The descriptors that a width follows.
const SIZED: &[&str] =
    &["en", "es", "ex", "tl", "tr", "i", "b", "o", "z", "f", "e", "d", "g", "l", "a", "t", "r"];

impl Cursor<'_> {
    pub(super) fn format_statement(&mut self) -> Parsed {
        let start = self.start();
        self.label()?;
        self.expect_keyword("format")?;
        self.format_items()?;
        self.finish(start, Kind::Format)
    }

    /// R1302
    fn format_items(&mut self) -> Parsed {
        self.expect(b'(')?;
        while !self.eat(b')') {
            if !self.eat(b',') && !self.attempt(Self::string) && !self.attempt(Self::hollerith) {
                self.format_item()?;
            }
        }
        Some(())
    }

    /// R1304
    fn format_item(&mut self) -> Parsed {
        let start = self.start();
        let mut spelled = Vec::new();
        if matches!(self.peek(), b'+' | b'-' | b'*') {
            spelled.extend(self.advance(1));
        }
        self.format_number(&mut spelled)?;
        if self.peek() == b'(' {
            self.nested(Self::format_items)?;
            return self.finish_as(start, Kind::FormatGroup, spelled);
        }
        let letters = |name: &str| {
            let mut written = self.rest().iter().enumerate().filter(|(_, byte)| **byte != b' ');
            let matches = name
                .bytes()
                .map(|letter| written.next().filter(|(_, byte)| byte.eq_ignore_ascii_case(&letter)));
            matches.collect::<Option<Vec<_>>>()?.last().map(|(index, _)| index + 1)
        };
        let first = self.peek().to_ascii_lowercase();
        let mut candidates = DESCRIPTORS.iter().filter(|name| name.as_bytes()[0] == first);
        let (name, length) = candidates.find_map(|name| Some((name, letters(name)?)))?;
        self.advance(length);
        spelled.extend(name.bytes());
        if SIZED.contains(name) {
            self.format_number(&mut spelled)?;
            if self.eat(b'.') {
                spelled.push(b'.');
                self.format_number(&mut spelled)?;
                if name.starts_with(['e', 'g', 'd']) && (self.eat(b'e') || self.eat(b'E')) {
                    spelled.push(b'e');
                    self.format_number(&mut spelled)?;
                }
            }
        } else if *name == "dt" {
            self.derived_type_descriptor(&mut spelled)?;
        }
        self.finish_as(start, Kind::Descriptor, spelled)
    }

    /// Digits, blanks among them, or DEC's `<expression>`. There may be none.
    fn format_number(&mut self, spelled: &mut Vec<u8>) -> Parsed {
        if self.peek() == b'<' {
            let expression = self.advance(memchr::memchr(b'>', self.rest())? + 1);
            spelled.extend(expression.iter().filter(|&&byte| byte != b' ').map(u8::to_ascii_lowercase));
        }
        while let Some(digits) = self.digits() {
            spelled.extend(digits);
        }
        Some(())
    }

    /// The `'type'(values)` after DT.
    fn derived_type_descriptor(&mut self, spelled: &mut Vec<u8>) -> Parsed {
        if let quote @ (b'\'' | b'"') = self.peek() {
            spelled.extend(self.advance(memchr::memchr(quote, &self.rest()[1..])? + 2));
        }
        if self.peek() == b'(' {
            spelled.extend(self.advance(self.bracketed_length(0)?).iter().filter(|&&byte| byte != b' '));
        }
        Some(())
    }
}
