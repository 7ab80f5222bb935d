//! OpenMP and OpenACC directives: a name from the label table, its arguments, then clauses.

use fortdiff_tree::{Arguments, Draft, Family, Kind};
use nom::branch::alt;
use nom::character::complete::char;
use nom::combinator::{cond, opt};
use nom::multi::many0_count;
use nom::{Input as _, Parser};

use super::arguments::arguments;
use super::family_word;
use super::input::{Input, NO_MATCH, Parsed, Rule, edited, node, valued};
use super::names::{Position, clause_named, directive_name, word_length};
use super::order::normalize;

/// Drafts the children of a directive, and returns its label.
pub(super) fn directive(input: Input, family: Family) -> Parsed<(Kind, Vec<u8>)> {
    let (input, position) = match word_length(input.text, b"end", input.dialect()) {
        Some(length) => (input.take_from(length), Position::End),
        None => (input, Position::Start),
    };
    let (input, (kind, name)) = directive_name(input, family, position)?;
    let shape = kind.spec().arguments;
    let own_arguments =
        cond(shape != Arguments::None, opt(node(Kind::DirectiveArguments, arguments(shape, family))));
    if position == Position::End {
        // As in `end critical (name)`, they only repeat those of the directive that it closes.
        let (rest, _) =
            (edited(Draft::rewind, own_arguments), |input| clauses(input, family)).parse(input)?;
        let name = format!("{} {}", family_word(family), name.strip_prefix("begin ").unwrap_or(&name));
        return Ok((rest, (Kind::DirectiveEnd, name.into())));
    }
    let (rest, _) = (own_arguments, |input| clauses(input, family)).parse(input)?;
    Ok((rest, (kind, if kind.spec().layout.is_empty() { name.into() } else { Vec::new() })))
}

/// An OpenMP directive in a clause of a metadirective.
pub(super) fn nested_directive(input: Input) -> Parsed {
    let name = |input| directive_name(input, Family::OpenMp, Position::Start);
    let clauses = edited(normalize, many0_count((opt(char(',')), clause(Family::OpenMp))));
    valued(Kind::NestedDirective, (name, clauses).map(|((_, name), ())| name)).parse(input)
}

/// Clauses, macros and cpp conditionals, between optional commas.
fn clauses<'a>(input: Input<'a>, family: Family) -> Parsed<'a> {
    let cpp_part = |input: Input<'a>| {
        input.with(|cursor| {
            cursor.at_cpp_part().then_some(())?;
            cursor.cpp_part(&mut |cursor| cursor.parse(|branch| clauses(branch, family)))
        })
    };
    let macro_use = |input: Input<'a>| input.with(|cursor| cursor.macro_as(Kind::MacroClause));
    let item = (opt(char(',')), alt((clause(family), cpp_part, macro_use)));
    edited(normalize, (many0_count(item), opt(char(',')))).parse(input)
}

fn clause<'a>(family: Family) -> impl Rule<'a> {
    move |input: Input<'a>| {
        let (kind, length) = clause_named(input, family).ok_or(NO_MATCH)?;
        let (input, ()) = input.with(|cursor| (!cursor.macros.defines(input.word())).then_some(()))?;
        node(kind, |input: Input<'a>| clause_arguments(input.take_from(length), kind, family)).parse(input)
    }
}

fn clause_arguments(input: Input, kind: Kind, family: Family) -> Parsed {
    let shape = kind.spec().arguments;
    let are_optional = shape == Arguments::Values || matches!(kind, Kind::AccSelf | Kind::OmpUpdate);
    match kind {
        _ if are_optional && !input.text.starts_with(b"(") => Ok((input, ())),
        // Before 5.2, a metadirective's `otherwise` was called `default`.
        Kind::OmpDefault => {
            alt((arguments(shape, family), arguments(Arguments::Directives, family))).parse(input)
        }
        _ => arguments(shape, family).parse(input),
    }
}
