//! Reads the logical structure of a cpp condition. Whatever else it holds is an atom.

use super::{Builds, Condition};

/// Deeper than this, the rest is one atom.
const MAX_DEPTH: usize = 32;

pub fn parse<'t>(text: &'t [u8], builds: &Builds, atom: &impl Fn(&'t [u8]) -> Condition) -> Condition {
    if text.contains(&b'\'') { atom(text) } else { parse_within(text, builds, atom, MAX_DEPTH) }
}

fn parse_within<'t>(
    text: &'t [u8],
    builds: &Builds,
    atom: &impl Fn(&'t [u8]) -> Condition,
    depth: usize,
) -> Condition {
    let text = text.trim_ascii();
    if depth == 0 || [b"?", b","].iter().any(|sign| split(text, *sign).len() > 1) {
        return atom(text);
    }
    let inner = |part: &'t [u8]| parse_within(part, builds, atom, depth - 1);
    match (split(text, b"||"), split(text, b"&&"), text) {
        (terms, ..) if terms.len() > 1 => builds.any(terms.into_iter().map(inner)),
        (_, factors, _) if factors.len() > 1 => {
            factors.into_iter().fold(Condition::ALWAYS, |all, factor| builds.and(all, inner(factor)))
        }
        (.., b"0") => Condition::NEVER,
        (.., b"1") => Condition::ALWAYS,
        (.., [b'!', operand @ ..]) if is_primary(operand) => builds.not(inner(operand)),
        (.., [b'(', enclosed @ .., b')']) if is_primary(text) => inner(enclosed),
        _ => atom(text),
    }
}

/// Each byte with the number of parentheses that are open after it.
fn depths(text: &[u8]) -> impl Iterator<Item = (u8, isize)> {
    text.iter().scan(0, |depth, &byte| {
        *depth += isize::from(byte == b'(') - isize::from(byte == b')');
        Some((byte, *depth))
    })
}

/// The parts between the signs that stand in no parentheses.
fn split<'t>(text: &'t [u8], sign: &[u8]) -> Vec<&'t [u8]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, (_, depth)) in depths(text).enumerate() {
        if depth == 0 && at >= start && text[at..].starts_with(sign) {
            parts.push(&text[start..at]);
            start = at + sign.len();
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Whether no binary operator stands outside its parentheses.
fn is_primary(text: &[u8]) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_!)".contains(&byte);
    depths(text).all(|(byte, depth)| depth > 0 || depth == 0 && is_plain(byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::refactoring::numbers::Numbers;

    #[test]
    fn only_logical_operators_are_understood() {
        let (builds, numbers) = (Builds::default(), Numbers::default());
        let read =
            |text: &'static str| parse(text.as_bytes(), &builds, &|atom| builds.atom(numbers.text(atom)));
        assert_eq!(read("!(defined(A) || B>1)"), read("!(B>1) && (!defined(A))"));
        assert_eq!(read("0 && A"), Condition::NEVER);
        assert_ne!(read("!A==1"), read("!(A==1)"));
        assert_ne!(read("(A)+(B)"), read("A)+(B"));
        assert_ne!(read("0 && A ? 1 : B"), Condition::NEVER);
    }
}
