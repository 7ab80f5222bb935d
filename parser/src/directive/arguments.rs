//! What stands in the parentheses of an OpenMP or OpenACC clause or directive.

use std::sync::LazyLock;

use fortdiff_tree::{Arguments, DIRECTIVE_KEYWORDS, Family, Kind};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take;
use nom::character::complete::{char, satisfy};
use nom::combinator::{cond, opt, peek};
use nom::multi::{many_till, many0_count, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use rustc_hash::FxHashSet;

use super::c_expressions::{c_expression, c_type, c_type_before_name};
use super::clauses::nested_directive;
use super::input::{
    Input, NO_MATCH, Parsed, Rule, before, edited, enclosed, list, name, named, nested, node, postfix, valued,
};
use super::order::sort_set;
use crate::cursor::{Cursor, Dialect};
use crate::text::{bracketed_length, run, starts_with_ignoring_case};

const REDUCTION_SIGNS: [&str; 13] =
    [".and.", ".or.", ".eqv.", ".neqv.", ".xor.", "&&", "||", "+", "-", "*", "&", "|", "^"];

pub(super) fn arguments<'a>(shape: Arguments, family: Family) -> impl Rule<'a> {
    let content = move |input| match shape {
        Arguments::None => Err(NO_MATCH),
        Arguments::Values => list(labelled_value).parse(input),
        Arguments::Keywords => preceded(opt(modifiers), keyword_and_values).parse(input),
        Arguments::Set => preceded(opt(modifiers), variables).parse(input),
        Arguments::SetThenModifiers => terminated(variables, trailing(list(modifier))).parse(input),
        Arguments::Typed => delimited(opt(modifiers), list(types), trailing(list(binding))).parse(input),
        Arguments::Mapper => preceded(opt(modifiers), typed_name).parse(input),
        Arguments::Statement => list(binding).parse(input),
        Arguments::Selector => {
            let selected = cond(family == Family::OpenMp, trailing(opt(nested_directive)));
            terminated(list(trait_set), selected).parse(input)
        }
        Arguments::Directives => preceded(opt(modifiers), list(nested_directive)).parse(input),
    };
    nested(delimited(char('('), alt((before(b")"), content)), char(')')))
}

/// An expression of the host language, or `*`.
pub(super) fn value(input: Input) -> Parsed {
    let star = terminated(node(Kind::Star, char('*')), before(b",)"));
    alt((star, expression)).parse(input)
}

fn expression(input: Input) -> Parsed {
    if input.dialect() == Dialect::C { c_expression(input) } else { input.with(Cursor::expression) }
}

/// A value with any labels, as in `gang(num: 4, static: *)` and `wait(devnum: 0: queues: 1)`.
fn labelled_value(input: Input) -> Parsed {
    match many0_count(modifiers).parse(input)? {
        (rest, 0) => value(rest),
        // `doacross(source:)` has no value.
        (rest, _) => alt((before(b")"), value)).parse(rest),
    }
}

/// `modifier, ... :`
fn modifiers(input: Input) -> Parsed {
    if !has_colon(input.text) {
        return Err(NO_MATCH);
    }
    node(Kind::Modifiers, many_till(terminated(modifier, opt(char(','))), char(':'))).parse(input)
}

/// Whether a single colon comes before the closing parenthesis, outside all brackets.
fn has_colon(mut text: &[u8]) -> bool {
    loop {
        text = &text[run(text, |byte| !b"([):?".contains(&byte))..];
        let [b'(' | b'[', ..] = text else { return text.starts_with(b":") && !text.starts_with(b"::") };
        let Some(length) = bracketed_length(text) else { return false };
        text = &text[length..];
    }
}

/// `[: modifiers]`
fn trailing<'a, T>(modifiers: impl Rule<'a, T>) -> impl Rule<'a, Option<()>> {
    opt(node(Kind::TrailingModifiers, (char(':'), modifiers)))
}

/// A reduction operator, a keyword with any arguments, or a value.
fn modifier(input: Input) -> Parsed {
    if input.word().is_empty() {
        return alt((terminated(reduction_operator, before(b":,")), value)).parse(input);
    }
    let no_operator_follows = peek(satisfy(|next| next.is_ascii_alphabetic() || ":,()".contains(next)));
    let Ok((rest, word)) = terminated(keyword, no_operator_follows).parse(input) else { return value(input) };
    let argument = if word == b"iterator" { iterator } else { trait_property };
    cond(rest.text.starts_with(b"("), call(input, argument)).map(drop).parse(rest)
}

/// The arguments after the name at `callee`.
pub(super) fn call<'a>(callee: Input<'a>, argument: fn(Input) -> Parsed) -> impl Rule<'a> {
    postfix(callee, Kind::Apply, enclosed('(', argument, ')').map(|()| ""))
}

/// A word that the specifications define.
fn keyword(input: Input) -> Parsed<&'static [u8]> {
    static KEYWORDS: LazyLock<FxHashSet<&[u8]>> =
        LazyLock::new(|| DIRECTIVE_KEYWORDS.split(' ').map(str::as_bytes).collect());
    input.with(|cursor| {
        let start = cursor.start();
        let written = cursor.word().filter(|word| !cursor.macros.mentions(word))?;
        let word = if cursor.dialect == Dialect::C { written.to_vec() } else { written.to_ascii_lowercase() };
        let keyword = *KEYWORDS.get(word.as_slice())?;
        cursor.finish_as(start, Kind::Keyword, keyword).map(|()| keyword)
    })
}

pub(super) fn reduction_operator<'a>(input: Input<'a>) -> Parsed<'a> {
    if let Some(sign) = REDUCTION_SIGNS.into_iter().find(|sign| starts_with_ignoring_case(input.text, sign)) {
        return valued(Kind::Keyword, take(sign.len()).map(|_| sign)).parse(input);
    }
    let [b'.', defined @ ..] = input.text else { return name(input) };
    let length = memchr::memchr(b'.', defined).ok_or(NO_MATCH)? + 2;
    named(Kind::Token, take(length).map(|operator: Input<'a>| operator.text)).parse(input)
}

/// `[type] name = begin:end[:step]`
fn iterator(input: Input) -> Parsed {
    let variable = alt((terminated(name, before(b"=")), typed_name));
    let range = node(Kind::Range, separated_list1(char(':'), value));
    node(Kind::Binding, (variable, char('='), range)).parse(input)
}

/// As in `schedule(static, 4)`.
fn keyword_and_values(input: Input) -> Parsed {
    terminated(alt((keyword.map(drop), value)), opt((char(','), list(value)))).parse(input)
}

fn variables(input: Input) -> Parsed {
    fn variable(input: Input) -> Parsed {
        if input.text.starts_with(b"/") { input.with(Cursor::group_name) } else { value(input) }
    }
    edited(sort_set, list(variable)).parse(input)
}

fn type_name(input: Input) -> Parsed {
    match input.dialect() {
        Dialect::C => c_type(input),
        _ => input.with(Cursor::declared_type).or_else(|_| input.with(Cursor::designator)),
    }
}

/// A type, or several in parentheses.
fn types(input: Input) -> Parsed {
    alt((node(Kind::Tuple, enclosed('(', type_name, ')')), type_name)).parse(input)
}

/// `type name` in C, and `type :: name` in Fortran.
fn typed_name<'a>(input: Input<'a>) -> Parsed<'a> {
    let colons = |input: Input<'a>| input.with(|cursor| cursor.sign("::").then_some(()));
    match input.dialect() {
        Dialect::C => node(Kind::TypedName, (c_type_before_name, name)).parse(input),
        _ => node(Kind::TypedName, (type_name, colons, name)).parse(input),
    }
}

/// `value [= value]`
fn binding(input: Input) -> Parsed {
    terminated(value, opt(postfix(input, Kind::Binding, (char('='), value).map(|_| "")))).parse(input)
}

/// Part of a context selector, such as `device={kind(gpu)}`.
fn trait_set(input: Input) -> Parsed {
    node(Kind::Trait, (keyword, char('='), enclosed('{', trait_selector, '}'))).parse(input)
}

fn trait_selector(input: Input) -> Parsed {
    terminated(alt((keyword.map(drop), name)), opt(call(input, trait_property))).parse(input)
}

fn trait_property(input: Input) -> Parsed {
    nested(labelled_value).parse(input)
}
