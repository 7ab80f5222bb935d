//! Merges two edits to one statement, token by token, in our text.

use std::ops::Range;

use fortdiff_diff::sequence::{Pair, align, gaps};
use fortdiff_tree::Span;

use super::Versions;
use super::style::Style;
use crate::tokens::{Token, key_of};
use crate::{Edit, LogicalLine, apply};

/// A run of the base's tokens, and those that one side has instead.
type Change = (Range<usize>, Range<usize>);

fn keys(tokens: &[Token]) -> Vec<u64> {
    tokens.iter().map(|it| it.key).collect()
}

fn changes(base: &[Token], own: &[Token]) -> Vec<Change> {
    let pairs: Vec<Pair> = align(&keys(base), &keys(own));
    let all = gaps(&pairs, 0..base.len(), 0..own.len()).map(|(change, _)| change);
    all.filter(|(lost, gained)| !lost.is_empty() || !gained.is_empty()).collect()
}

/// The token of one side at a place of the base that none of its changes covers.
fn place_in(changes: &[Change], place: usize) -> usize {
    changes.iter().rfind(|it| it.0.end <= place).map_or(place, |(lost, gained)| gained.end + place - lost.end)
}

fn is_directive(line: &LogicalLine) -> bool {
    line.statement.is_some_and(|it| it.kind().is_directive())
}

pub fn merge_tokens(line: Versions<&LogicalLine>, style: &Style) -> Option<Vec<u8>> {
    let tokens = line.map(LogicalLine::tokens);
    let (ours, theirs) = (changes(&tokens.base, &tokens.ours), changes(&tokens.base, &tokens.theirs));
    let comma = key_of(b",");
    let is_directive = line.into_array().into_iter().all(is_directive);
    let mut edits = Vec::new();
    for (lost, gained) in &theirs {
        let new = &tokens.theirs[gained.clone()];
        let mut near = ours.iter().filter(|(other, _)| other.start <= lost.end && lost.start <= other.end);
        let replaced = match (near.next(), near.next()) {
            (None, _) => place_in(&ours, lost.start)..place_in(&ours, lost.start) + lost.len(),
            (Some((other, own)), None) if other == lost && keys(&tokens.ours[own.clone()]) == keys(new) => {
                // Both may have raised a count by one, each for an item of its own.
                let is_number = |it: &Token| line.theirs.layout.document.text(it.span)[0].is_ascii_digit();
                if new.iter().any(is_number) && ours.len() > 1 && theirs.len() > 1 {
                    return None;
                }
                continue;
            }
            // The order of a directive's clauses, and of the names in one, means nothing.
            (Some((other, own)), None) if is_directive && other.is_empty() && other == lost => {
                let own_tokens = &tokens.ours[own.clone()];
                let is_item =
                    |run: &[Token]| [run.first(), run.last()].map(|it| it.is_some_and(|it| it.key == comma));
                let is_clause = |run: &[Token]| {
                    run.last().is_some_and(|it| it.key == key_of(b")")) && is_item(run) == [false; 2]
                };
                let shares_name = new.iter().any(|it| {
                    it.span.range().len() > 1 && it.key != new[0].key && keys(own_tokens).contains(&it.key)
                });
                let fit = is_item(new) == is_item(own_tokens) && is_item(new) != [false; 2]
                    || is_clause(new) && is_clause(own_tokens);
                (fit && !shares_name).then_some(own.end..own.end)?
            }
            _ => return None,
        };
        edits.push(replacement(line, &tokens, replaced, gained.clone(), style)?);
    }
    if !keeps_brackets(&tokens, &ours, &theirs) || !is_directive && share_a_term(&tokens, &ours, &theirs) {
        return None;
    }
    style.within_margin(edited(line.ours, edits)?, line.ours)
}

/// Whether the sides made different changes to one product or concatenation. Each factor is chosen to fit the
/// others, as a unit conversion is, so together they may be wrong.
fn share_a_term(tokens: &Versions<Vec<Token>>, ours: &[Change], theirs: &[Change]) -> bool {
    let joins = [&b"*"[..], b"/", b"**"].map(key_of);
    let separators = [
        &b"+"[..],
        b"-",
        b",",
        b"=",
        b"==",
        b"/=",
        b"<",
        b">",
        b"<=",
        b">=",
        b".and.",
        b".or.",
        b"&&",
        b"||",
    ]
    .map(key_of);
    let are_factors = |between: &[Token]| {
        let depths = between.iter().scan(0, |depth, it| {
            *depth += i32::from(it.key == key_of(b"(")) - i32::from(it.key == key_of(b")"));
            Some((*depth, it.key))
        });
        let outermost = depths.clone().map(|it| it.0).min().unwrap_or(0).min(0);
        let operators: Vec<u64> = depths.filter(|it| it.0 == outermost).map(|it| it.1).collect();
        operators.iter().any(|it| joins.contains(it)) && !operators.iter().any(|it| separators.contains(it))
    };
    let is_alone = |own: &&Change, others: &[Change]| others.iter().all(|it| it.0 != own.0);
    ours.iter().filter(|it| is_alone(it, theirs)).any(|(own, _)| {
        theirs.iter().filter(|it| is_alone(it, ours)).any(|(other, _)| {
            tokens.base.get(own.end.min(other.end)..own.start.max(other.start)).is_some_and(are_factors)
        })
    })
}

/// Whether no change of one side lies between a bracket that the other added or removed and its partner,
/// which could give it another meaning than either side saw.
fn keeps_brackets(tokens: &Versions<Vec<Token>>, ours: &[Change], theirs: &[Change]) -> bool {
    let depth = |run: &[Token]| {
        run.iter()
            .map(|it| i32::from(it.key == key_of(b"(")) - i32::from(it.key == key_of(b")")))
            .sum::<i32>()
    };
    let is_unbalanced = |own: &[Token], changes: &[Change]| {
        changes.iter().any(|(lost, gained)| depth(&tokens.base[lost.clone()]) != depth(&own[gained.clone()]))
    };
    !(is_unbalanced(&tokens.ours, ours) && is_unbalanced(&tokens.theirs, theirs))
}

/// A logical line's text with some edits, whose spans count from the start of its file.
pub fn edited(line: &LogicalLine, mut edits: Vec<Edit>) -> Option<Vec<u8>> {
    let start = line.span().start;
    for Edit { span, .. } in &mut edits {
        *span = Span { start: span.start - start, end: span.end - start };
    }
    apply(line.text(), edits)
}

/// The text between the tokens before and after a run.
fn between(tokens: &[Token], run: &Range<usize>) -> Option<Span> {
    let first = tokens.get(run.start).filter(|_| !run.is_empty()).map(|it| it.span.start);
    let start = run
        .start
        .checked_sub(1)
        .map(|before| tokens[before].span.end)
        .or(first)
        .or(Some(tokens.first()?.span.start))?;
    Some(Span { start, end: tokens.get(run.end).map_or(tokens.last()?.span.end, |it| it.span.start) })
}

fn replacement(
    line: Versions<&LogicalLine>,
    tokens: &Versions<Vec<Token>>,
    replaced: Range<usize>,
    gained: Range<usize>,
    style: &Style,
) -> Option<Edit> {
    let (ours, theirs) = (line.ours.layout, line.theirs.layout);
    let (mut target, source) = (between(&tokens.ours, &replaced)?, between(&tokens.theirs, &gained)?);
    let is_broken = |text: &[u8]| text.contains(&b'\n') || text.contains(&b'\r');
    let written = theirs.document.text(source);
    if !is_broken(ours.document.text(target))
        && (!is_broken(written) || ours.document.form == theirs.document.form)
    {
        let text =
            if is_broken(written) { style.with_our_line_ends(written) } else { style.recased(written) };
        return Some(Edit { span: target, replacement: text });
    }
    if is_broken(written) && ours.document.form == theirs.document.form && !is_directive(line.ours) {
        // Both sides break lines here, so an item of a list may have been paired with its neighbour.
        return None;
    }
    // Our line breaks stay where they are, so their tokens come on one line.
    let mut text = Vec::new();
    let mut previous_end = source.start;
    for token in &tokens.theirs[gained] {
        let written = theirs.document.text(token.span);
        if is_broken(written) {
            return None;
        }
        text.extend((token.span.start > previous_end).then_some(b' '));
        text.extend(style.recased(written));
        previous_end = token.span.end;
    }
    if let (Some(first), Some(last)) = (tokens.ours[replaced.clone()].first(), tokens.ours[replaced].last()) {
        target = first.span.hull(last.span);
        text = text.trim_ascii_start().to_vec();
    } else {
        target.end = target.start;
    }
    text.extend((previous_end < source.end && target.is_empty()).then_some(b' '));
    ours.comments_in(target).is_empty().then_some(Edit { span: target, replacement: text })
}
