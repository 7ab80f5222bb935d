//! Optimization hints: Fujitsu's OCL specifiers and the other vendors' directives.

use fortdiff_tree::{Family, Kind, OclArguments, Role, Value};

use super::parallel::rows;
use crate::cursor::{Cursor, Dialect, Parsed};
use crate::text::{is_name_byte, run};
use crate::tokens::tokens;

pub(super) fn is_hint(word: &[u8]) -> bool {
    let first_word = |kind: &Kind| kind.spec().layout.split(' ').next().unwrap_or_default().as_bytes();
    rows(Family::Vendor, Role::Clause).iter().any(|kind| first_word(kind) == word) || word == b"loop_count"
}

impl Cursor<'_> {
    /// A known hint or any other word, then its arguments as tokens.
    pub(super) fn vendor_hint(&mut self) {
        let start = self.start();
        let mut known = rows(Family::Vendor, Role::Clause).iter().copied();
        let kind = if self.keyword("loop_count") {
            Some(Kind::HintLoopCount)
        } else {
            known.find(|kind| self.keyword(kind.spec().layout))
        };
        let name = if kind.is_none() { self.word() } else { None };
        // `UNROLL 4`, `UNROLL(4)` and `UNROLL=4` are one hint.
        let is_count = |cursor: &mut Self| {
            let opens = cursor.eat(b'(');
            if !opens {
                cursor.eat(b'=');
            }
            let count = cursor.start();
            let digits = cursor.digits()?;
            cursor.finish_as(count, Kind::Integer, digits);
            (!opens || cursor.eat(b')')).then(|| cursor.end())?
        };
        if kind.is_none() || !self.attempt(is_count) {
            self.remaining_tokens();
        }
        match (kind, name) {
            (Some(kind), _) => self.finish(start, kind),
            (None, Some(name)) => self.finish_named(start, Kind::HintUnknown, name),
            (None, None) => None,
        };
    }

    pub(super) fn ocl_specifiers(&mut self) {
        // C, and the older `*VOCL LOOP,NOVREC`, first say what the specifiers apply to.
        let scope = self.start();
        if let Some(word) = self.one_of(&["loop", "statement", "stmt", "procedure", "global", "total"]) {
            if self.dialect != Dialect::C && !self.eat(b',') {
                self.rewind(scope);
            } else if word != "loop" {
                self.finish_as(scope, Kind::OclScope, word);
            }
        }
        while !self.at_end() {
            self.ocl_specifier();
            self.eat(b',');
        }
    }

    /// The length of the specifier that starts here. In C its arguments need no parentheses.
    fn specifier_length(&self) -> usize {
        let mut at = 0;
        loop {
            at +=
                run(&self.rest()[at..], |byte| byte != b'(' && (byte != b',' || self.dialect == Dialect::C));
            match self.peek_at(at) {
                b'(' => at += self.bracketed_length(at).unwrap_or(self.rest().len() - at),
                _ => return at,
            }
        }
    }

    fn ocl_specifier(&mut self) {
        let (start, length) = (self.start(), self.specifier_length());
        let (end, word) = (self.at + length, self.peek_word());
        let known = rows(Family::Ocl, Role::Clause)
            .iter()
            .find(|kind| word.eq_ignore_ascii_case(kind.spec().layout.as_bytes()));
        let is_whole = |cursor: &Self| cursor.at >= end;
        if known.is_some_and(|&kind| {
            self.attempt(|cursor| cursor.known_specifier(kind, end).filter(|()| is_whole(cursor)))
        }) || self.attempt(|cursor| cursor.relation().filter(|()| is_whole(cursor)))
        {
            return;
        }
        if known.is_some() || word.is_empty() {
            self.tokens(length);
            self.finish(start, Kind::OclError);
        } else {
            self.word();
            self.tokens(end.saturating_sub(self.at));
            self.finish_named(start, Kind::OclUnknown, word);
        }
    }

    fn known_specifier(&mut self, kind: Kind, end: usize) -> Parsed {
        let start = self.start();
        let Value::Ocl(shape) = kind.spec().value else { return None };
        self.word()?;
        let close = if self.peek() == b'(' { Some(self.at + self.bracketed_length(0)? - 1) } else { None };
        if close.is_none() && self.at < end && self.dialect != Dialect::C {
            return None;
        }
        self.eat(b'(');
        if shape == OclArguments::Prefetch {
            self.value()?;
            self.eat(b',');
        }
        let written = self.rest().get(..close.unwrap_or(end).saturating_sub(self.at))?;
        let arguments = self.spelled_arguments(written, shape)?;
        if !written.is_empty() {
            self.advance(written.trim_ascii_end().len());
        }
        if close.is_some() {
            self.expect(b')')?;
        }
        if kind == Kind::OclUnroll
            && [&b"'full'"[..], b"\"full\""].iter().any(|full| arguments.eq_ignore_ascii_case(full))
        {
            return self.finish(start, Kind::OclUnrollFull);
        }
        shape.read(&arguments)?;
        self.finish_as(start, kind, arguments)
    }

    /// The arguments without blanks, and with their names and keys in one spelling.
    fn spelled_arguments(&self, written: &[u8], shape: OclArguments) -> Option<Vec<u8>> {
        let mut spelled = Vec::new();
        for token in tokens(written, self.language()).map(|token| &written[token]) {
            if is_name_byte(token[0]) && spelled.last().is_some_and(|&last| is_name_byte(last)) {
                // C separates arguments by blanks as well.
                (self.dialect == Dialect::C).then(|| spelled.push(b','))?;
            }
            if self.dialect == Dialect::C && !matches!(shape, OclArguments::Choice(..)) {
                spelled.extend(token);
            } else {
                self.macros.spell(token, &mut spelled);
            }
        }
        if matches!(shape, OclArguments::Keyed(_) | OclArguments::Prefetch) {
            let mut pairs: Vec<&[u8]> = spelled.split(|&byte| byte == b',').collect();
            pairs.sort_by_key(|pair| std::cmp::Reverse(pair.starts_with(b"l2")));
            return Some(pairs.join(&b','));
        }
        Some(spelled)
    }

    /// `left .op. right`, which the programmer asserts.
    fn relation(&mut self) -> Parsed {
        self.value()?;
        let comparison = self.draft.last();
        let label = self.draft.label(comparison);
        let sign = if label.value == b"!=" { b"/=".to_vec() } else { label.value.to_vec() };
        if label.kind != Kind::Binary || OclArguments::Relation.read(&sign).is_none() {
            return None;
        }
        self.draft.set_kind(comparison, Kind::OclRelOp);
        self.draft.set_value(comparison, &sign);
        Some(())
    }
}
