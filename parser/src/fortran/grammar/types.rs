//! Type specifiers (R702, R703).

use fortdiff_tree::Kind;

use super::literals::without_leading_zeros;
use crate::cursor::{Cursor, Dialect, Parsed, Rule};
use crate::format1::Feature;

const INTRINSIC: [&str; 8] =
    ["real", "integer", "logical", "character", "complex", "double precision", "double complex", "byte"];

impl<'a> Cursor<'a> {
    /// R703
    pub(crate) fn declared_type(&mut self) -> Parsed {
        let start = self.start();
        let Some(keyword) = self.one_of(&["typeof", "classof", "type", "class"]) else {
            return self.intrinsic_type(true);
        };
        self.expect(b'(')?;
        if !self.attempt(|cursor| cursor.intrinsic_type(true).filter(|()| cursor.peek() == b')')) {
            self.bound()?;
        }
        self.expect(b')')?;
        self.finish_as(start, Kind::DerivedType, keyword)
    }

    /// R704. In IMPLICIT the last parentheses hold letters, so they may not be a `selector`.
    pub(super) fn intrinsic_type(&mut self, selector: bool) -> Parsed {
        let start = self.start();
        let name = self.one_of(&INTRINSIC).or_else(|| self.type_before_continuation())?;
        if self.peek() == b'*' && name == "character" {
            self.node(Kind::LengthSelector, Self::star_length)?;
        } else if self.peek() == b'*' {
            self.star_length()?;
            return self.finish_as(start, Kind::SizedType, name);
        } else if selector && self.eat(b'(') {
            self.type_parameter(if name == "character" { Kind::LengthSelector } else { Kind::KindSelector })?;
            if self.eat(b',') {
                self.type_parameter(Kind::KindSelector)?;
                self.draft.sort_since(start.mark);
            }
            self.expect(b')')?;
        }
        self.finish_as(start, Kind::IntrinsicType, name)
    }

    /// `double precision&`, and then `&x`. Compilers take the type although no blank ends it.
    fn type_before_continuation(&mut self) -> Option<&'static str> {
        if self.dialect != Dialect::Free || !self.macros.reads(Feature::LooseContinuations) {
            return None;
        }
        self.dialect = Dialect::Fixed;
        let found = INTRINSIC.into_iter().find_map(|name| Some((name, self.keyword_length(name)?)));
        self.dialect = Dialect::Free;
        let (name, length) = found.filter(|&(_, length)| self.has_gap_at(length))?;
        self.advance(length);
        Some(name)
    }

    fn type_parameter(&mut self, positional: Kind) -> Parsed {
        let (start, mut kind) = (self.start(), positional);
        if self.at_keyword_argument() {
            kind = if self.one_of(&["kind", "len"])? == "len" {
                Kind::LengthSelector
            } else {
                Kind::KindSelector
            };
            self.expect(b'=')?;
        }
        self.bound_or_range()?;
        self.finish(start, kind)
    }

    /// R723 with its `*`. Only digits are read, since `REAL*8D0` declares D0.
    pub(super) fn star_length(&mut self) -> Parsed {
        self.expect(b'*')?;
        let start = self.start();
        if let Some(digits) = self.digits() {
            self.finish_as(start, Kind::Integer, without_leading_zeros(digits))
        } else if self.peek() == b'(' {
            self.within_parentheses(Self::bound_or_range)
        } else {
            self.macros.preprocessed.then(|| self.name())?
        }
    }

    /// Reads `type-spec ::` (R702) if it is here.
    pub(super) fn type_prefix(&mut self) -> bool {
        let mut after = self.peek_word().len();
        if self.beyond(after).starts_with(b"(") {
            after += self.bracketed_length(after).unwrap_or(0);
        }
        let is_plausible =
            matches!(self.beyond(after), [b':', b':', ..] | [b'*' | b'p' | b'P' | b'c' | b'C', ..]);
        let closed = |cursor: &mut Self| cursor.sign("::").then_some(());
        is_plausible
            && (self.attempt(|cursor| cursor.intrinsic_type(true).and_then(|()| closed(cursor)))
                || self.attempt(|cursor| cursor.designator().and_then(|()| closed(cursor))))
    }

    /// `type-spec :: typed` as a node of this kind, or else `untyped`.
    pub(super) fn maybe_typed(&mut self, kind: Kind, typed: Rule<'a>, untyped: Rule<'a>) -> Parsed {
        let start = self.start();
        if !self.type_prefix() {
            return untyped(self);
        }
        typed(self)?;
        self.finish(start, kind)
    }
}
