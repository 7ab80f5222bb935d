//! The input of the directive grammar, and the combinators that draft nodes.
//!
//! A rule returns no tree: it writes nodes to the cursor's draft. An [`Input`] records how long the
//! draft was, so when `nom` goes back to an earlier input, the nodes drafted since are dropped too.
//! An input is always at a token: taking from it also skips the blanks that follow.

use std::cell::RefCell;
use std::iter::{Copied, Enumerate};
use std::slice::Iter;

use fortdiff_tree::{Draft, Kind, Mark};
use nom::character::complete::char;
use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::delimited;
use nom::{IResult, Input as _, Needed, Parser};

use crate::cursor::{Cursor, Dialect, Start};
use crate::text::{is_blank, leading_word, run};

pub(super) type Parsed<'a, T = ()> = IResult<Input<'a>, T, ()>;
pub(super) const NO_MATCH: nom::Err<()> = nom::Err::Error(());

pub(super) trait Rule<'a, T = ()>: Parser<Input<'a>, Output = T, Error = ()> {}
impl<'a, T, P: Parser<Input<'a>, Output = T, Error = ()>> Rule<'a, T> for P {}

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub text: &'a [u8],
    start: Start,
    cursor: &'a RefCell<Cursor<'a>>,
}

impl Cursor<'_> {
    /// Continues with a rule of the directive grammar.
    pub(super) fn parse<T>(&mut self, rule: impl FnOnce(Input) -> Parsed<T>) -> Option<T> {
        let (text, start) = (self.rest(), self.start());
        let cursor = &RefCell::new(Cursor { draft: &mut *self.draft, ..*self });
        let parsed = rule(Input { text, start, cursor }).map(|(rest, output)| (rest.start, output));
        (self.fuel, self.too_deep) = (cursor.borrow().fuel, cursor.borrow().too_deep);
        let (end, output) = parsed.ok()?;
        self.rewind(end);
        Some(output)
    }
}

impl<'a> Input<'a> {
    /// Continues with the cursor, for the rules and tokens that Fortran statements have too.
    pub fn with<T>(self, rule: impl FnOnce(&mut Cursor<'a>) -> Option<T>) -> Parsed<'a, T> {
        let mut cursor = self.cursor.borrow_mut();
        cursor.rewind(self.start);
        let output = rule(&mut cursor).ok_or(NO_MATCH)?;
        Ok((Self { text: cursor.rest(), start: cursor.start(), ..self }, output))
    }

    pub fn dialect(self) -> Dialect {
        self.cursor.borrow().dialect
    }

    /// The name that is next; empty if none is.
    pub fn word(self) -> &'a [u8] {
        leading_word(self.text)
    }
}

impl<'a> nom::Input for Input<'a> {
    type Item = u8;
    type Iter = Copied<Iter<'a, u8>>;
    type IterIndices = Enumerate<Self::Iter>;

    fn input_len(&self) -> usize {
        self.text.len()
    }

    fn take(&self, length: usize) -> Self {
        Self { text: &self.text[..length], ..*self }
    }

    fn take_from(&self, length: usize) -> Self {
        let (at, skipped) = (self.start.at, length + run(&self.text[length..], is_blank));
        let start = Start { at: at + skipped, token_end: at + length, ..self.start };
        Self { text: &self.text[skipped..], start, ..*self }
    }

    fn take_split(&self, length: usize) -> (Self, Self) {
        (self.take_from(length), self.take(length))
    }

    fn position<P: Fn(u8) -> bool>(&self, predicate: P) -> Option<usize> {
        self.text.position(predicate)
    }

    fn iter_elements(&self) -> Self::Iter {
        self.text.iter_elements()
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.text.iter_indices()
    }

    fn slice_index(&self, count: usize) -> Result<usize, Needed> {
        self.text.slice_index(count)
    }
}

/// Matches, without taking it, if one of these bytes is next.
pub(super) fn before<'a>(signs: &'static [u8]) -> impl Rule<'a> {
    move |input: Input<'a>| match input.text.first() {
        Some(next) if signs.contains(next) => Ok((input, ())),
        _ => Err(NO_MATCH),
    }
}

/// Drafts a node around what `rule` reads.
pub(super) fn node<'a, T>(kind: Kind, rule: impl Rule<'a, T>) -> impl Rule<'a> {
    valued(kind, rule.map(|_| ""))
}

/// As [`node`], with the rule's output as the node's value.
pub(super) fn valued<'a, T: AsRef<[u8]>>(kind: Kind, mut rule: impl Rule<'a, T>) -> impl Rule<'a> {
    move |input| postfix(input, kind, |input| rule.parse(input)).parse(input)
}

/// As [`valued`], around all that was read since `first`: an operand, and the operator after it.
pub(super) fn postfix<'a, T: AsRef<[u8]>>(
    first: Input<'a>,
    kind: Kind,
    mut rule: impl Rule<'a, T>,
) -> impl Rule<'a> {
    move |input| {
        let (rest, value) = rule.parse(input)?;
        rest.with(|cursor| cursor.finish_as(first.start, kind, value))
    }
}

/// As [`valued`], for a name whose letter case may not matter.
pub(super) fn named<'a>(kind: Kind, mut rule: impl Rule<'a, &'a [u8]>) -> impl Rule<'a> {
    move |input| {
        let (rest, name) = rule.parse(input)?;
        rest.with(|cursor| cursor.finish_named(input.start, kind, name))
    }
}

/// Lets `edit` reorder or drop the nodes that `rule` drafts.
pub(super) fn edited<'a, T>(edit: fn(&mut Draft, Mark), mut rule: impl Rule<'a, T>) -> impl Rule<'a> {
    move |input| {
        rule.parse(input)?.0.with(|cursor| {
            edit(cursor.draft, input.start.mark);
            Some(())
        })
    }
}

/// Keeps a recursive rule within the limits on depth and work.
pub(super) fn nested<'a>(mut rule: impl Rule<'a>) -> impl Rule<'a> {
    move |input: Input<'a>| {
        input.cursor.borrow_mut().descend().ok_or(NO_MATCH)?;
        let parsed = rule.parse(input);
        input.cursor.borrow_mut().depth -= 1;
        parsed
    }
}

/// One or more items between commas, with any cpp lines among them.
pub(super) fn list<'a>(item: impl Fn(Input) -> Parsed + Copy) -> impl Rule<'a> {
    move |input: Input<'a>| {
        if input.cursor.borrow().cpp_lines.is_empty() {
            return separated_list1(char(','), item).map(drop).parse(input);
        }
        input.with(|cursor| cursor.list_with_cpp(&|cursor| cursor.parse(item)))
    }
}

/// A list between brackets, which may be empty.
pub(super) fn enclosed<'a>(open: char, item: fn(Input) -> Parsed, close: char) -> impl Rule<'a> {
    delimited(char(open), opt(list(item)).map(drop), char(close))
}

pub(super) fn word(input: Input<'_>) -> Parsed<'_, &[u8]> {
    input.with(Cursor::word)
}

pub(super) fn name(input: Input) -> Parsed {
    input.with(Cursor::name)
}

/// A leaf for each token in the next `length` bytes.
pub(super) fn tokens<'a>(length: usize) -> impl Rule<'a> {
    move |input: Input<'a>| {
        input.with(|cursor| {
            cursor.tokens(length);
            Some(())
        })
    }
}

pub(super) fn remaining_tokens(input: Input) -> Parsed {
    tokens(input.input_len()).parse(input)
}
