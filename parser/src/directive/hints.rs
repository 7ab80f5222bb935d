//! Optimization hints: Fujitsu's OCL specifiers and the other vendors' directives.

use fortdiff_tree::{Family, Kind, OclArguments, Role, Value};
use nom::branch::alt;
use nom::character::complete::char;
use nom::combinator::{cond, eof, opt, success};
use nom::multi::many_till;
use nom::sequence::{delimited, preceded, terminated};
use nom::{Input as _, Parser};

use super::arguments::value;
use super::input::{Input, NO_MATCH, Parsed, named, node, postfix, remaining_tokens, tokens, valued, word};
use super::names::candidates;
use crate::cursor::{Cursor, Dialect};
use crate::text::{bracketed_length, is_name_byte, run};

pub(super) fn is_hint(word: &[u8]) -> bool {
    candidates(word, Family::Vendor, Role::Clause)
        .any(|(name, _)| name.split(' ').next().map(str::as_bytes) == Some(word))
}

/// A known hint or any other word, then its arguments as tokens.
pub(super) fn vendor_hint(input: Input) -> Parsed {
    let unknown = named(Kind::HintUnknown, terminated(word, remaining_tokens));
    alt((known_hint, unknown, remaining_tokens)).parse(input)
}

fn known_hint<'a>(input: Input<'a>) -> Parsed<'a> {
    let mut known = candidates(input.text, Family::Vendor, Role::Clause);
    let (rest, (_, kind)) = input.with(|cursor| known.find(|(name, _)| cursor.keyword(name)))?;
    // `UNROLL 4`, `UNROLL(4)` and `UNROLL=4` are one hint.
    let integer = || valued(Kind::Integer, |input: Input<'a>| input.with(Cursor::digits));
    let count = alt((delimited(char('('), integer(), char(')')), preceded(opt(char('=')), integer())));
    postfix(input, kind, alt((terminated(count, eof), remaining_tokens)).map(|()| "")).parse(rest)
}

pub(super) fn ocl_specifiers(input: Input) -> Parsed {
    (opt(scope), many_till(terminated(specifier, opt(char(','))), eof)).map(drop).parse(input)
}

/// C, and the older `*VOCL LOOP,NOVREC`, first say what the specifiers apply to.
fn scope(input: Input) -> Parsed {
    let scopes = ["loop", "statement", "stmt", "procedure", "global", "total"];
    let (rest, scope) = input.with(|cursor| cursor.one_of(&scopes))?;
    let mut comma = cond(input.dialect() != Dialect::C, char(',')).map(|_| scope);
    if scope == "loop" {
        Ok((comma.parse(rest)?.0, ()))
    } else {
        postfix(input, Kind::OclScope, comma).parse(rest)
    }
}

/// The length of the specifier that starts a text. In C its arguments need no parentheses.
fn specifier_length(text: &[u8], dialect: Dialect) -> usize {
    let mut at = 0;
    loop {
        at += run(&text[at..], |byte| byte != b'(' && (byte != b',' || dialect == Dialect::C));
        let rest @ [b'(', ..] = &text[at..] else { return at };
        at += bracketed_length(rest).unwrap_or(rest.len());
    }
}

fn specifier<'a>(input: Input<'a>) -> Parsed<'a> {
    let beyond = input.input_len() - specifier_length(input.text, input.dialect());
    let unread = |rest: Input| rest.input_len().saturating_sub(beyond);
    let end = |rest: Input<'a>| if unread(rest) == 0 { Ok((rest, ())) } else { Err(NO_MATCH) };
    let unread_tokens = |rest| tokens(unread(rest)).parse(rest);
    let (_, edition) = input.with(|cursor| Some(cursor.macros.options.edition))?;
    let is_named = |&(name, kind): &(&str, Kind)| {
        input.word().eq_ignore_ascii_case(name.as_bytes()) && edition.knows_specifier(kind)
    };
    let (relation, broken) = (terminated(relation, end), node(Kind::OclError, unread_tokens));
    match candidates(input.text, Family::Ocl, Role::Clause).find(is_named) {
        Some((_, kind)) => {
            let known = |input| known_specifier(input, kind, beyond);
            alt((terminated(known, end), relation, broken)).parse(input)
        }
        None => {
            alt((relation, named(Kind::OclUnknown, terminated(word, unread_tokens)), broken)).parse(input)
        }
    }
}

/// `beyond` is the length of the text that follows the specifier.
fn known_specifier<'a>(input: Input<'a>, kind: Kind, beyond: usize) -> Parsed<'a> {
    let Value::Ocl(shape) = kind.spec().value else { return Err(NO_MATCH) };
    let (rest, _) = word(input)?;
    let is_enclosed = rest.text.starts_with(b"(");
    let beyond_arguments = if is_enclosed {
        rest.input_len() + 1 - bracketed_length(rest.text).ok_or(NO_MATCH)?
    } else if rest.input_len() <= beyond || input.dialect() == Dialect::C {
        beyond
    } else {
        return Err(NO_MATCH);
    };
    let address = cond(shape == OclArguments::Prefetch, (value, opt(char(','))));
    let (rest, _) = (opt(char('(')), address).parse(rest)?;
    let written = &rest.text[..rest.input_len().saturating_sub(beyond_arguments)];
    let spelled = |rest: Input<'a>| rest.with(|cursor| spelled_arguments(cursor, written, shape));
    let (rest, arguments) = terminated(spelled, cond(is_enclosed, char(')'))).parse(rest)?;
    let is_full = [&b"'full'"[..], b"\"full\""].iter().any(|full| arguments.eq_ignore_ascii_case(full));
    if kind == Kind::OclUnroll && is_full {
        return postfix(input, Kind::OclUnrollFull, success("")).parse(rest);
    }
    shape.read(&arguments).ok_or(NO_MATCH)?;
    postfix(input, kind, success(arguments)).parse(rest)
}

/// Takes the arguments, and returns them without blanks and with their names and keys in one spelling.
fn spelled_arguments(cursor: &mut Cursor, written: &[u8], shape: OclArguments) -> Option<Vec<u8>> {
    if !written.is_empty() {
        cursor.advance(written.trim_ascii_end().len());
    }
    let mut spelled = Vec::new();
    for token in crate::tokens::tokens(written, cursor.language()).map(|token| &written[token]) {
        if is_name_byte(token[0]) && spelled.last().is_some_and(|&last| is_name_byte(last)) {
            // Only C separates arguments by blanks as well.
            if cursor.dialect != Dialect::C {
                return None;
            }
            spelled.push(b',');
        }
        if cursor.dialect == Dialect::C && !matches!(shape, OclArguments::Choice(..)) {
            spelled.extend(token);
        } else {
            cursor.macros.spell(token, &mut spelled);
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
fn relation(input: Input) -> Parsed {
    value(input)?.0.with(|Cursor { draft, .. }| {
        let comparison = draft.last();
        let label = draft.label(comparison);
        let sign = if label.value == b"!=" { b"/=".to_vec() } else { label.value.to_vec() };
        if label.kind != Kind::Binary || OclArguments::Relation.read(&sign).is_none() {
            return None;
        }
        draft.set_kind(comparison, Kind::OclRelOp);
        draft.set_value(comparison, &sign);
        Some(())
    })
}
