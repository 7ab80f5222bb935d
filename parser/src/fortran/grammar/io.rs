//! Input and output statements (section 12), with DEC's.

use fortdiff_tree::Kind;

use crate::cursor::{Cursor, Parsed};
use crate::text::run;

const KEYWORDS: &[&str] = &[
    "write",
    "read",
    "print",
    "open",
    "close",
    "inquire",
    "rewind",
    "backspace",
    "end file",
    "flush",
    "wait",
    "encode",
    "decode",
    "rewrite",
    "accept",
    "type",
    "punch",
    "find",
    "delete",
];
const SPECIFIERS: &[&str] = &[
    "access",
    "acquired_lock",
    "action",
    "advance",
    "asynchronous",
    "blank",
    "convert",
    "decimal",
    "delim",
    "direct",
    "encoding",
    "end",
    "eor",
    "err",
    "errmsg",
    "exist",
    "file",
    "fmt",
    "form",
    "formatted",
    "id",
    "iolength",
    "iomsg",
    "iostat",
    "leading_zero",
    "mold",
    "name",
    "named",
    "new_index",
    "newunit",
    "nextrec",
    "nml",
    "number",
    "opened",
    "pad",
    "pending",
    "pos",
    "position",
    "read",
    "readwrite",
    "rec",
    "recl",
    "round",
    "sequential",
    "sign",
    "size",
    "source",
    "stat",
    "status",
    "stream",
    "unformatted",
    "unit",
    "until_count",
    "write",
];

impl<'a> Cursor<'a> {
    pub(super) fn input_output(&mut self) -> Parsed {
        let start = self.start();
        let keyword = self.one_of(KEYWORDS)?;
        let kind = match keyword {
            "read" if self.peek() != b'(' => self.format_and_items().map(|()| Kind::Print),
            "print" | "accept" | "punch" => self.format_and_items().map(|()| Kind::Print),
            // Any other TYPE statement declares or defines a type.
            "type" if matches!(self.peek(), b'*' | b'0'..=b'9' | b'\'' | b'"') => {
                self.format_and_items().map(|()| Kind::Print)
            }
            "type" => None,
            "write" | "read" | "rewrite" | "encode" | "decode" | "inquire" => {
                self.node(Kind::Controls, Self::controls)?;
                self.eat(b',');
                self.optional(|cursor| cursor.list(Self::expression)).map(|()| Kind::Transfer)
            }
            _ if self.attempt(|cursor| cursor.controls().and(cursor.end())) => Some(Kind::FileOperation),
            "rewind" | "backspace" | "end file" | "flush" => self.expression().map(|()| Kind::FileOperation),
            _ => None,
        }?;
        self.finish_as(start, kind, keyword)
    }

    /// R1212
    fn format_and_items(&mut self) -> Parsed {
        self.format()?;
        if self.at_end() {
            return Some(());
        }
        self.expect(b',')?;
        self.list(Self::expression)
    }

    /// R1215
    fn format(&mut self) -> Parsed {
        let digits = run(self.rest(), |byte| byte.is_ascii_digit());
        if digits > 0 && matches!(self.beyond(digits), [] | [b',' | b')' | b'\n', ..]) {
            self.label()
        } else {
            self.bound()
        }
    }

    /// R1213. `unit=` and `fmt=` are left out where they may be.
    fn controls(&mut self) -> Parsed {
        self.expect(b'(')?;
        let mut more = true;
        for (keyword, value) in [("unit", Self::bound as fn(&mut Self) -> Parsed), ("fmt", Self::format)] {
            if self.at_keyword_argument() {
                if !self.peek_word().eq_ignore_ascii_case(keyword.as_bytes()) {
                    break;
                }
                self.word();
                self.advance(1);
            }
            value(self)?;
            more = self.eat(b',');
            if !more {
                break;
            }
        }
        if more {
            self.list(Self::specifier)?;
        }
        self.expect(b')')
    }

    /// `keyword = value`, or a value alone.
    pub(super) fn specifier(&mut self) -> Parsed {
        let (start, word) = (self.start(), self.peek_word());
        let known = || SPECIFIERS.iter().find(|keyword| keyword.as_bytes().eq_ignore_ascii_case(word));
        let Some(&keyword) =
            self.at_keyword_argument().then(known).flatten().filter(|_| !self.macros.defines(word))
        else {
            return self.argument();
        };
        self.word();
        self.advance(1);
        if matches!(keyword, "fmt" | "err" | "end" | "eor") { self.format() } else { self.bound() }?;
        self.finish_as(start, Kind::Specifier, keyword)
    }
}
