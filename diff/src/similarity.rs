//! How alike two subtrees are. Likeness only proposes a pair; it proves nothing.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use fortdiff_tree::{Kind, Node, Role};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::sequence::Pair;

/// A feature that more candidates than this share proposes none of them.
const COMMON_FEATURE: usize = 12;

/// A sorted multiset of hashes.
#[derive(Clone, Debug, Default)]
pub struct Fingerprint(Vec<u64>);

impl Fingerprint {
    fn new(features: impl Iterator<Item = u64>) -> Self {
        let mut features: Vec<u64> = features.collect();
        features.sort_unstable();
        Self(features)
    }

    /// The names, constants and operators among some nodes.
    pub(crate) fn of_words<'t>(nodes: impl Iterator<Item = Node<'t>>) -> Self {
        let is_word =
            |node: &Node| node.is_leaf() || !node.value().is_empty() || node.kind().role() == Role::Clause;
        Self::new(nodes.filter(is_word).map(Node::label_hash))
    }

    /// The statements of a file or a unit, each by its text and by its shape, so that renames count half.
    pub fn of_statements(root: Node) -> Self {
        let features = |node: Node| {
            let shape = node
                .head()
                .fold(node.kind() as u64, |hash, piece| hash.rotate_left(13) ^ u64::from(piece.shape()));
            [node.head_hash(), shape]
        };
        let is_telling = |node: &Node| node.kind().is_statement() && node.head().next().is_some();
        Self::new(root.subtree().filter(is_telling).flat_map(features))
    }

    /// The lines of a text that are not blank.
    pub fn of_lines(text: &[u8]) -> Self {
        let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        Self::new(lines.map(|line| FxBuildHasher.hash_one(line)))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn shared(&self, other: &Self) -> usize {
        let (mut i, mut j, mut shared) = (0, 0, 0);
        while i < self.0.len() && j < other.0.len() {
            let order = self.0[i].cmp(&other.0[j]);
            shared += usize::from(order == Ordering::Equal);
            i += usize::from(order != Ordering::Greater);
            j += usize::from(order != Ordering::Less);
        }
        shared
    }

    /// Dice's coefficient, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f32 {
        match self.len() + other.len() {
            0 => 1.0,
            total => 2.0 * self.shared(other) as f32 / total as f32,
        }
    }
}

/// Pairs each old item with the most alike new one, if they `accept` each other at that likeness.
pub fn pair_similar(
    old: &[Fingerprint],
    new: &[Fingerprint],
    accept: impl Fn(Pair, f32) -> bool,
) -> Vec<Pair> {
    const CANDIDATES: usize = 4;
    let mut owners: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    for (index, fingerprint) in new.iter().enumerate() {
        for run in fingerprint.0.chunk_by(u64::eq) {
            owners.entry(run[0]).or_default().push(index);
        }
    }
    let mut scored = Vec::new();
    for (index, fingerprint) in old.iter().enumerate() {
        let rare = fingerprint
            .0
            .iter()
            .filter_map(|feature| owners.get(feature))
            .filter(|owners| owners.len() <= COMMON_FEATURE);
        let mut votes: Vec<usize> = rare.flatten().copied().collect();
        votes.sort_unstable();
        let mut candidates: Vec<&[usize]> = votes.chunk_by(usize::eq).collect();
        candidates.sort_by_key(|votes| std::cmp::Reverse(votes.len()));
        for votes in candidates.into_iter().take(CANDIDATES) {
            scored.push((fingerprint.likeness(&new[votes[0]]), (index, votes[0])));
        }
    }
    scored.retain(|&(likeness, pair)| accept(pair, likeness));
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    let (mut old_taken, mut new_taken) = (vec![false; old.len()], vec![false; new.len()]);
    let is_first = |&(i, j): &Pair| {
        let are_free = !old_taken[i] && !new_taken[j];
        if are_free {
            (old_taken[i], new_taken[j]) = (true, true);
        }
        are_free
    };
    scored.into_iter().map(|(_, pair)| pair).filter(is_first).collect()
}

/// Whether an update may turn a statement of one kind into the other.
pub(crate) fn are_compatible(old: Kind, new: Kind) -> bool {
    let class = |kind: Kind| match kind {
        Kind::Function | Kind::SplitUnit | Kind::SeparateProcedure => Kind::Subroutine,
        Kind::MainProgram => Kind::Program,
        Kind::PointerAssignment => Kind::Assignment,
        Kind::PinnedLabel => Kind::Label,
        Kind::Print => Kind::Transfer,
        Kind::ErrorStop => Kind::Stop,
        Kind::Exit => Kind::Cycle,
        Kind::AbstractInterface => Kind::Interface,
        Kind::SentinelBranch => Kind::CppBranch,
        _ => kind,
    };
    let (old_spec, new_spec) = (old.spec(), new.spec());
    class(old) == class(new)
        || (old.is_directive()
            && new.is_directive()
            && old_spec.family == new_spec.family
            && old_spec.family.is_some())
}

/// What a statement is about: the variable that it sets, the procedure that it calls, and so on.
pub(crate) fn subject(statement: Node) -> Option<u64> {
    let first = statement.children().next();
    let node = match statement.kind() {
        Kind::Assignment | Kind::PointerAssignment | Kind::Call | Kind::Allocate | Kind::Deallocate => first?,
        Kind::Do => first.filter(|control| control.kind() == Kind::LoopControl)?.children().next()?,
        Kind::CExpression => {
            first.filter(|it| matches!(it.kind(), Kind::CAssignment | Kind::Apply))?.children().next()?
        }
        Kind::Use => statement.child(Kind::Name)?,
        Kind::TypeDeclaration | Kind::TypeDefinition => {
            return Some(statement.child(Kind::Entity)?.label_hash());
        }
        Kind::CppDefine => return Some(statement.label_hash()),
        _ => return None,
    };
    let base = if node.kind() == Kind::Apply { node.children().next()? } else { node };
    Some(base.hash())
}
