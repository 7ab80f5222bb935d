//! Integer expressions as sums, so that `n - 1 + 1` and `n` compare equal.

use std::hash::BuildHasher;

use fortdiff_tree::{Kind, Node};
use rustc_hash::FxBuildHasher;

/// A larger expression is one opaque term, which bounds the recursion.
const MAX_NODES: u32 = 48;

/// What the name in a node is called in the new version.
pub(super) type Spelling<'s, 'a> = &'s dyn Fn(Node<'a>) -> &'a [u8];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Linear {
    /// The hash of each name or opaque piece with its factor, sorted.
    terms: Vec<(u64, i64)>,
    pub constant: i64,
}

fn hash_of_name(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Linear {
    pub fn number(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn of<'a>(node: Node<'a>, spelling: Spelling<'_, 'a>) -> Self {
        let term = |hash| Self { terms: vec![(hash, 1)], constant: 0 };
        let opaque = || {
            let mix = |hash, part: Node<'a>| FxBuildHasher.hash_one((hash, part.kind(), spelling(part)));
            term(node.subtree().fold(0, mix))
        };
        let mut operands = node.children().map(|child| Self::of(child, spelling));
        let mut operand = || operands.next().unwrap_or_default();
        match (node.kind(), node.value()) {
            _ if node.size() > MAX_NODES => opaque(),
            (Kind::Name, _) => term(hash_of_name(spelling(node))),
            (Kind::Integer, digits) => {
                let number = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                number.map_or_else(opaque, Self::number)
            }
            (Kind::Parentheses, _) | (Kind::Unary, b"+") => operand(),
            (Kind::Unary, b"-") => operand().times(-1),
            (Kind::Binary, b"+") => operand().plus(1, &operand()),
            (Kind::Binary, b"-") => operand().plus(-1, &operand()),
            (Kind::Binary, b"*") => match (operand(), operand()) {
                (factor, other) | (other, factor) if factor.terms.is_empty() => other.times(factor.constant),
                _ => opaque(),
            },
            _ => opaque(),
        }
    }

    pub fn times(&self, factor: i64) -> Self {
        Self::default().plus(factor, self)
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i64, other: &Self) -> Self {
        self.constant = self.constant.saturating_add(factor.saturating_mul(other.constant));
        for &(hash, own) in &other.terms {
            let added = factor.saturating_mul(own);
            match self.terms.binary_search_by_key(&hash, |term| term.0) {
                Ok(place) => self.terms[place].1 = self.terms[place].1.saturating_add(added),
                Err(place) => self.terms.insert(place, (hash, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// By how much it exceeds the other, if that is a number.
    pub fn above(&self, other: &Self) -> Option<i64> {
        (self.terms == other.terms).then(|| self.constant.saturating_sub(other.constant))
    }

    pub fn factor_of(&self, name: &[u8]) -> i64 {
        let hash = hash_of_name(name);
        self.terms.iter().find(|term| term.0 == hash).map_or(0, |term| term.1)
    }

    /// Whether it is written as negative, such as `-1` or `-stride`.
    pub fn is_negative(&self) -> bool {
        self.terms.first().map_or(self.constant, |term| term.1) < 0
    }
}
