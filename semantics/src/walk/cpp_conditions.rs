//! The logical structure of a cpp condition. What is not `||`, `&&` or `!` is an *atom*, known only by its text.

use fortdiff_poly::{Budget, Set};

use super::guards::as_constraint;
use super::{Symbols, cpp_literal};

/// A longer condition is one atom, so that splitting takes no more than linear time for a file.
const MAX_LENGTH: usize = 400;

pub enum CppCondition<'t> {
    Atom(&'t [u8]),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// The parts between the occurrences of an operator outside parentheses.
fn operands<'t>(text: &'t [u8], operator: &[u8]) -> Vec<&'t [u8]> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, &byte) in text.iter().enumerate() {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth == 0 && at >= start && text[at..].starts_with(operator) {
            parts.push(&text[start..at]);
            start = at + operator.len();
        }
    }
    parts.push(&text[start..]);
    parts
}

fn parenthesized(text: &[u8]) -> Option<&[u8]> {
    let inner = text.strip_prefix(b"(")?.strip_suffix(b")")?;
    let mut depth = 0;
    let stays_open = inner.iter().all(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth >= 0
    });
    stays_open.then_some(inner)
}

impl<'t> CppCondition<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let text = text.trim_ascii();
        if text.len() > MAX_LENGTH || text.contains(&b'?') {
            return Self::Atom(text);
        }
        if let parts @ [_, _, ..] = &operands(text, b"||")[..] {
            return Self::Any(parts.iter().map(|part| Self::new(part)).collect());
        }
        if let parts @ [_, _, ..] = &operands(text, b"&&")[..] {
            return Self::All(parts.iter().map(|part| Self::new(part)).collect());
        }
        if let Some(inner) = parenthesized(text) {
            return Self::new(inner);
        }
        if let Some(inner) = text.strip_prefix(b"!").and_then(parenthesized) {
            return Self::Not(Box::new(Self::new(inner)));
        }
        match cpp_literal(text) {
            (atom, true) => Self::Atom(atom),
            (atom, false) => Self::Not(Box::new(Self::new(atom))),
        }
    }

    /// Its value in three-valued logic, given those of the atoms that are known.
    pub fn truth(&self, known: &impl Fn(&[u8]) -> Option<bool>) -> Option<bool> {
        let decided_by = |parts: &[Self], decisive: bool| {
            let truths: Vec<_> = parts.iter().map(|part| part.truth(known)).collect();
            if truths.contains(&Some(decisive)) {
                return Some(decisive);
            }
            truths.iter().all(Option::is_some).then_some(!decisive)
        };
        match self {
            Self::Atom(text) => known(text),
            Self::Not(inner) => inner.truth(known).map(|truth| !truth),
            Self::All(parts) => decided_by(parts, false),
            Self::Any(parts) => decided_by(parts, true),
        }
    }

    /// Where it holds, with one predicate for each atom.
    pub(super) fn set(&self, symbols: &mut Symbols<'t>, budget: &Budget) -> Option<Set> {
        match self {
            Self::Atom(text) => as_constraint(symbols.build_condition(text)).ok(),
            Self::Not(inner) => inner.set(symbols, budget)?.complement(budget).ok(),
            Self::All(parts) => parts.iter().try_fold(Set::universe(), |all, part| {
                all.intersect(&part.set(symbols, budget)?, budget).ok()
            }),
            Self::Any(parts) => {
                parts.iter().try_fold(Set::empty(), |any, part| Some(any.union(&part.set(symbols, budget)?)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_known_atom_decides_only_what_it_can() {
        let truth = |text: &str| {
            CppCondition::new(text.as_bytes()).truth(&|it| (it == b"defined(A)").then_some(true))
        };
        assert_eq!(truth("defined(B)||defined(A)"), Some(true));
        assert_eq!(truth("!(defined(A)||B>1)"), Some(false));
        assert_eq!(truth("!defined(A)&&(B||C)"), Some(false));
        assert_eq!(truth("(defined(A))&&(B)"), None);
        assert_eq!(truth("!defined(A)==B"), None);
        assert_eq!(truth("defined(A)||B?0:1"), None);
    }
}
