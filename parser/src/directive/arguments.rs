//! What stands in the parentheses of an OpenMP or OpenACC clause or directive.

use std::sync::LazyLock;

use fortdiff_tree::{Arguments, DIRECTIVE_KEYWORDS, Family, Kind};
use rustc_hash::FxHashSet;

use crate::cursor::{Cursor, Dialect, Parsed, Rule};
use crate::text::run;

const REDUCTION_SIGNS: [&str; 13] =
    [".and.", ".or.", ".eqv.", ".neqv.", ".xor.", "&&", "||", "+", "-", "*", "&", "|", "^"];

impl<'a> Cursor<'a> {
    pub(super) fn arguments(&mut self, shape: Arguments, family: Family) -> Parsed {
        self.nested(|cursor| {
            cursor.expect(b'(')?;
            match shape {
                _ if cursor.peek() == b')' => Some(()),
                Arguments::None => None,
                Arguments::Values => cursor.list(Self::labelled_value),
                Arguments::Keywords => cursor.after_modifiers(Self::keyword_and_value),
                Arguments::Set => cursor.after_modifiers(Self::variables),
                Arguments::SetThenModifiers => {
                    cursor.variables().and_then(|()| cursor.trailing_modifiers(Self::modifier))
                }
                Arguments::Typed => cursor.after_modifiers(Self::types_and_combiner),
                Arguments::Mapper => cursor.after_modifiers(Self::typed_name),
                Arguments::Statement => cursor.list(Self::binding),
                Arguments::Selector => cursor.selector(family),
                Arguments::Directives => cursor.after_modifiers(|cursor| cursor.list(Self::nested_directive)),
            }?;
            cursor.expect(b')')
        })
    }

    pub(super) fn value(&mut self) -> Parsed {
        if self.peek() == b'*' && matches!(self.beyond(1), [b',' | b')', ..]) {
            return self.node(Kind::Star, |cursor| cursor.expect(b'*'));
        }
        if self.dialect == Dialect::C { self.c_expression() } else { self.expression() }
    }

    /// A value with any labels, as in `gang(num: 4, static: *)` and `wait(devnum: 0: queues: 1)`.
    fn labelled_value(&mut self) -> Parsed {
        let start = self.at;
        while self.modifiers() {}
        // `doacross(source:)` has nothing more.
        if self.peek() == b')' && self.at > start { Some(()) } else { self.value() }
    }

    fn after_modifiers(&mut self, rest: Rule<'a>) -> Parsed {
        self.modifiers();
        rest(self)
    }

    /// Reads `modifier, ... :` if it is here.
    fn modifiers(&mut self) -> bool {
        self.colon_is_ahead()
            && self.attempt(|cursor| {
                let start = cursor.start();
                while !cursor.eat(b':') {
                    cursor.modifier()?;
                    cursor.eat(b',');
                }
                cursor.finish(start, Kind::Modifiers)
            })
    }

    /// Whether a single colon comes before the closing parenthesis, outside all brackets.
    fn colon_is_ahead(&self) -> bool {
        let mut at = 0;
        loop {
            at += run(&self.rest()[at..], |byte| !b"([):?".contains(&byte));
            match self.peek_at(at) {
                b'(' | b'[' => match self.bracketed_length(at) {
                    Some(length) => at += length,
                    None => return false,
                },
                sign => return sign == b':' && self.peek_at(at + 1) != b':',
            }
        }
    }

    fn trailing_modifiers(&mut self, item: Rule<'a>) -> Parsed {
        let start = self.start();
        if self.eat(b':') {
            self.list(item)?;
            self.finish(start, Kind::TrailingModifiers);
        }
        Some(())
    }

    fn modifier(&mut self) -> Parsed {
        let start = self.start();
        let word = self.peek_word();
        let stands_alone = |length: usize| matches!(self.beyond(length), [b':' | b',' | b')', ..] | [b'a'..=b'z' | b'A'..=b'Z', ..]);
        if word.is_empty() {
            let is_operator = self.attempt(|cursor| {
                cursor.reduction_operator().filter(|()| matches!(cursor.peek(), b':' | b','))
            });
            return if is_operator { Some(()) } else { self.value() };
        }
        let has_arguments = self.beyond(word.len()).starts_with(b"(");
        if !(stands_alone(word.len()) || has_arguments) || !self.attempt(Self::directive_keyword) {
            return self.value();
        }
        if has_arguments {
            let is_iterator = self.draft.label(self.draft.last()).value == b"iterator";
            self.parenthesized(if is_iterator { Self::iterator } else { Self::trait_property })?;
            self.finish(start, Kind::Apply);
        }
        Some(())
    }

    /// A word that the specifications define.
    fn directive_keyword(&mut self) -> Parsed {
        static KEYWORDS: LazyLock<FxHashSet<&[u8]>> =
            LazyLock::new(|| DIRECTIVE_KEYWORDS.split(' ').map(str::as_bytes).collect());
        let start = self.start();
        let written = self.word().filter(|word| !self.macros.mentions(word))?;
        let word = if self.dialect == Dialect::C { written.to_vec() } else { written.to_ascii_lowercase() };
        KEYWORDS.contains(word.as_slice()).then(|| self.finish_as(start, Kind::Keyword, word))?
    }

    pub(crate) fn reduction_operator(&mut self) -> Parsed {
        let start = self.start();
        let rest = self.rest();
        match REDUCTION_SIGNS.into_iter().find(|sign| crate::text::starts_with_ignoring_case(rest, sign)) {
            Some(sign) => {
                self.advance(sign.len());
                self.finish_as(start, Kind::Keyword, sign)
            }
            None if self.peek() == b'.' => {
                let name = self.advance(memchr::memchr(b'.', &rest[1..])? + 2);
                self.finish_named(start, Kind::Token, name)
            }
            None => self.name(),
        }
    }

    /// `[type] name = begin:end[:step]`
    fn iterator(&mut self) -> Parsed {
        let start = self.start();
        if self.at_keyword_argument() { self.name() } else { self.typed_name() }?;
        self.expect(b'=')?;
        self.node(Kind::Range, |cursor| {
            cursor.value()?;
            while cursor.eat(b':') {
                cursor.value()?;
            }
            Some(())
        })?;
        self.finish(start, Kind::Binding)
    }

    fn keyword_and_value(&mut self) -> Parsed {
        if !self.attempt(Self::directive_keyword) {
            self.value()?;
        }
        if self.eat(b',') { self.list(Self::value) } else { Some(()) }
    }

    fn variables(&mut self) -> Parsed {
        let start = self.draft.mark();
        self.list(|cursor| if cursor.peek() == b'/' { cursor.group_name() } else { cursor.value() })?;
        self.sort_set(start);
        Some(())
    }

    fn type_name(&mut self) -> Parsed {
        if self.dialect == Dialect::C {
            return self.c_type(0);
        }
        if self.attempt(Self::declared_type) { Some(()) } else { self.designator() }
    }

    fn types_and_combiner(&mut self) -> Parsed {
        self.list(|cursor| {
            if cursor.peek() == b'(' {
                return cursor.node(Kind::Tuple, |cursor| cursor.parenthesized(Self::type_name));
            }
            cursor.type_name()
        })?;
        self.trailing_modifiers(Self::binding)
    }

    fn typed_name(&mut self) -> Parsed {
        let start = self.start();
        if self.dialect == Dialect::C {
            self.c_type(1)?;
        } else {
            self.type_name()?;
            self.sign("::").then_some(())?;
        }
        self.name()?;
        self.finish(start, Kind::TypedName)
    }

    /// An assignment, or an expression alone.
    fn binding(&mut self) -> Parsed {
        let start = self.start();
        self.value()?;
        if self.eat(b'=') {
            self.value()?;
            self.finish(start, Kind::Binding);
        }
        Some(())
    }

    /// A context selector, and in `when` the directive that it selects.
    fn selector(&mut self, family: Family) -> Parsed {
        self.list(|cursor| {
            let start = cursor.start();
            cursor.directive_keyword()?;
            cursor.expect(b'=')?;
            cursor.enclosed(b'{', Self::trait_selector, b'}')?;
            cursor.finish(start, Kind::Trait)
        })?;
        let start = self.start();
        if family == Family::OpenMp && self.eat(b':') {
            if self.peek() != b')' {
                self.nested_directive()?;
            }
            self.finish(start, Kind::TrailingModifiers);
        }
        Some(())
    }

    fn trait_selector(&mut self) -> Parsed {
        let start = self.start();
        if !self.attempt(Self::directive_keyword) {
            self.name()?;
        }
        if self.peek() == b'(' {
            self.parenthesized(Self::trait_property)?;
            self.finish(start, Kind::Apply);
        }
        Some(())
    }

    fn trait_property(&mut self) -> Parsed {
        self.nested(Self::labelled_value)
    }

    fn nested_directive(&mut self) -> Parsed {
        let start = self.start();
        let (_, name) = self.directive_name(Family::OpenMp, false)?;
        let clauses = self.draft.mark();
        // A comma may also start the next directive of a list.
        while self.attempt(|cursor| {
            cursor.eat(b',');
            cursor.clause(Family::OpenMp)
        }) {}
        super::clauses::normalize(self.draft, clauses);
        self.finish_as(start, Kind::NestedDirective, name)
    }
}
