//! C expressions in the arguments of a pragma, with OpenMP's array sections.

use fortdiff_tree::{Kind, Language};
use nom::branch::alt;
use nom::character::complete::{char, satisfy};
use nom::combinator::{not, opt, peek, verify};
use nom::multi::{many0_count, many1_count};
use nom::sequence::terminated;
use nom::{Input as _, Parser};

use super::arguments::call;
use super::input::{
    Input, NO_MATCH, Parsed, Rule, before, enclosed, name, named, nested, node, postfix, tokens, valued, word,
};
use crate::text::bracketed_length;

/// The binary operators of C, from the loosest to the tightest.
pub const LEVELS: [&[&str]; 10] = [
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
const PREFIXES: [&str; 8] = ["+", "-", "!", "~", "*", "&", "++", "--"];
const MEMBERS: [&str; 2] = [".", "->"];

fn token(input: Input<'_>) -> Parsed<'_, &[u8]> {
    let token = &input.text[crate::tokens::tokens(input.text, Language::C).next().ok_or(NO_MATCH)?];
    Ok((input.take_from(token.len()), token))
}

fn is_among(signs: &[&str], token: &[u8]) -> bool {
    signs.iter().any(|sign| sign.as_bytes() == token)
}

fn sign<'a>(signs: &[&str]) -> impl Rule<'a, &'a [u8]> {
    verify(token, |token: &[u8]| is_among(signs, token))
}

pub(super) fn c_expression(input: Input) -> Parsed {
    let branches = (char('?'), c_expression, char(':'), c_expression);
    let conditional = postfix(input, Kind::CConditional, branches.map(|_| ""));
    let assignment = postfix(input, Kind::CAssignment, terminated(sign(&ASSIGNMENTS), c_expression));
    let neither = not(alt((before(b"?"), sign(&ASSIGNMENTS).map(drop))));
    nested(terminated(|input| operation(input, 0), alt((neither, conditional, assignment)))).parse(input)
}

/// Binary operators from level `lowest` of [`LEVELS`] on, by precedence climbing.
fn operation(input: Input, lowest: usize) -> Parsed {
    let (mut rest, ()) = operand(input)?;
    while let Ok((_, sign)) = token(rest)
        && let Some(level) = (lowest..LEVELS.len()).find(|&level| is_among(LEVELS[level], sign))
    {
        let right = terminated(token, |input| operation(input, level + 1));
        (rest, ()) = postfix(input, Kind::Binary, right).parse(rest)?;
    }
    Ok((rest, ()))
}

fn operand(input: Input) -> Parsed {
    let unary = valued(Kind::Unary, terminated(sign(&PREFIXES), nested(operand)));
    // OpenMP's array shaping, `([n][m]) pointer`, is a cast too.
    let operand_follows = peek(satisfy(|next| next.is_ascii_alphanumeric() || "(_".contains(next)));
    let cast = node(Kind::CCast, (char('('), c_type, char(')'), operand_follows, nested(operand)));
    alt((unary, cast, designator)).parse(input)
}

/// A primary with any calls, subscripts and members.
fn designator(input: Input) -> Parsed {
    let parentheses = node(Kind::Parentheses, (char('('), c_expression, char(')')));
    let initializers = node(Kind::CInitializers, enclosed('{', c_expression, '}'));
    let subscript = postfix(input, Kind::CSubscript, (char('['), section, char(']')).map(|_| ""));
    let member = postfix(input, Kind::CMember, terminated(sign(&MEMBERS), named(Kind::CField, word)));
    let selectors = many0_count(alt((call(input, argument), subscript, member)));
    let broken_selector = alt((before(b"(["), sign(&MEMBERS).map(drop)));
    terminated(alt((name, parentheses, initializers, literal)), (selectors, not(broken_selector)))
        .parse(input)
}

fn literal(input: Input) -> Parsed {
    let kind = match token(input)?.1 {
        [b'"' | b'\'', ..] => Kind::CText,
        number @ [b'0'..=b'9', ..] if number.contains(&b'.') => Kind::Real,
        [b'0'..=b'9', ..] => Kind::Integer,
        _ => return Err(NO_MATCH),
    };
    valued(kind, token).parse(input)
}

/// An expression, or a type as in `sizeof(int *)`.
fn argument(input: Input) -> Parsed {
    alt((terminated(c_expression, before(b",)")), c_type)).parse(input)
}

/// A subscript, or `[lower] : [length] [: stride]`.
fn section(input: Input) -> Parsed {
    let bound = || alt((node(Kind::Omitted, before(b":]")), c_expression));
    let range = postfix(input, Kind::Range, many1_count((char(':'), bound())).map(|_| ""));
    terminated(bound(), opt(range)).parse(input)
}

pub(super) fn c_type(input: Input) -> Parsed {
    type_of(|input| named(Kind::CTypeName, word).parse(input)).parse(input)
}

/// A type that leaves the last word, which is the name that it declares.
pub(super) fn c_type_before_name(input: Input) -> Parsed {
    let more_follows = || peek(satisfy(|next| next.is_ascii_alphabetic() || "_*".contains(next)));
    type_of(|input| terminated(named(Kind::CTypeName, word), more_follows()).parse(input)).parse(input)
}

/// Words, brackets and, after the first of those, stars.
fn type_of<'a>(type_word: impl Fn(Input<'a>) -> Parsed<'a> + Copy) -> impl Rule<'a> {
    let brackets = |input: Input<'a>| {
        before(b"[").parse(input)?;
        tokens(bracketed_length(input.text).ok_or(NO_MATCH)?).parse(input)
    };
    let star = terminated(before(b"*"), tokens(1));
    node(Kind::CType, (alt((type_word, brackets)), many0_count(alt((type_word, brackets, star)))))
}
