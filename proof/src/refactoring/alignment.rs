//! Lines up the statements of two versions, and so proposes which names were renamed. Any pairing of names
//! is sound, since the code is then compared under it.

use fortdiff_diff::sequence::{align, gaps};
use fortdiff_tree::{Kind, Node};
use indexmap::IndexMap;

use super::words::{head_nodes, named_kind};
use crate::sides::Both;

pub struct Alignment<'t> {
    /// Statements whose heads are written alike.
    pub unedited: Vec<Both<Node<'t>>>,
    /// Statements that differ only in names and literals.
    pub alike: Vec<Both<Node<'t>>>,
}

impl<'t> Alignment<'t> {
    pub fn new(statements: &Both<Vec<Node<'t>>>) -> Self {
        let pair = |(old, new): (usize, usize)| Both { old: statements.old[old], new: statements.new[new] };
        let hashes = statements.each_ref().map(|all| all.iter().map(|it| it.head_hash()).collect::<Vec<_>>());
        let shape = |node: &Node| {
            node.head().fold(node.kind() as u64, |hash, it| hash.rotate_left(13) ^ u64::from(it.shape()))
        };
        let unedited = align(&hashes.old, &hashes.new);
        let mut alike = Vec::new();
        for ((olds, news), _) in gaps(&unedited, 0..hashes.old.len(), 0..hashes.new.len()) {
            let shapes = [&statements.old[olds.clone()], &statements.new[news.clone()]]
                .map(|all| all.iter().map(shape).collect::<Vec<_>>());
            alike.extend(
                align(&shapes[0], &shapes[1])
                    .into_iter()
                    .map(|(old, new)| pair((olds.start + old, news.start + new))),
            );
        }
        Self { unedited: unedited.into_iter().map(pair).collect(), alike }
    }
}

/// For each old name, how often each new one stands in its place.
#[derive(Default)]
pub struct Votes<'t>(IndexMap<&'t [u8], IndexMap<&'t [u8], usize>>);

impl<'t> Votes<'t> {
    pub fn count(&mut self, statements: &[Both<Node<'t>>]) {
        let name = |node: Node<'t>| match node.kind() {
            Kind::Name | Kind::Member | Kind::KeywordArgument | Kind::CField | Kind::CTypeName => {
                Some(node.value())
            }
            _ => named_kind(node).map(|it| it.1),
        };
        // Lists of names are reordered too often to tell anything.
        for pair in statements.iter().filter(|it| it.old.kind() != Kind::Use) {
            for (old, new) in head_nodes(pair.old)
                .zip(head_nodes(pair.new))
                .filter_map(|(old, new)| name(old).zip(name(new)))
            {
                if old != new {
                    *self.0.entry(old).or_default().entry(new).or_default() += 1;
                }
            }
        }
    }

    pub fn old_names(&self) -> impl Iterator<Item = &'t [u8]> {
        self.0.keys().copied()
    }

    /// The likeliest new name that is free.
    pub fn best(&self, old: &[u8], is_free: impl Fn(&[u8]) -> bool) -> Option<&'t [u8]> {
        let free = self.0.get(old)?.iter().rev().filter(|it| is_free(it.0));
        free.max_by_key(|it| it.1).map(|it| *it.0)
    }
}
