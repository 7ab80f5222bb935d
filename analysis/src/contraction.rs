//! Edits that keep every operation, and yet change what a compiler may fuse or regroup.
//!
//! Which operations it picks depends on how they are written. So a proof stands for such a compiler only if the
//! procedure has the same real expressions as before.

use fortdiff_diff::{Change, ChangeKind};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::procedures;
use fortdiff_semantics::ir::{Arena, Type, Unit};
use fortdiff_tree::{Kind, Label, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Compared, Context};

/// What a compiler may do beyond the source's own order of operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arithmetic {
    pub fuses: bool,
    pub regroups: bool,
}

/// The labels of an expression in preorder, each with its number of children.
type Outline<'t> = Vec<(Label<'t>, usize)>;

impl Arithmetic {
    pub fn or(self, other: Self) -> Self {
        Self { fuses: self.fuses || other.fuses, regroups: self.regroups || other.regroups }
    }
}

pub(crate) fn is_operation(node: Node) -> bool {
    node.kind() == Kind::Binary && matches!(node.value(), b"+" | b"-" | b"*" | b"/" | b"**")
}

/// Whether a value may come straight from a multiplication.
fn is_product(node: Node) -> bool {
    match node.kind() {
        Kind::Unary | Kind::Parentheses => node.children().any(is_product),
        _ => is_operation(node) && matches!(node.value(), b"*" | b"**"),
    }
}

/// The largest expressions of operations on what may be reals.
fn real_expressions<'t>(program: &Program<'t>, unit: Unit<'t>) -> Vec<Node<'t>> {
    let mut found: Vec<Node> = Vec::new();
    for statement in &program.procedure(unit).body {
        statement.walk_expressions(&mut |part| {
            let is_own =
                std::ptr::eq(part.node.tree(), unit.node.tree()) && unit.node.contains(part.node.id());
            if is_own && is_operation(part.node) && (part.ty.is_floating() || part.ty == Type::Unknown) {
                found.push(part.node);
            }
        });
    }
    found.sort_unstable_by_key(|it| it.id());
    found.dedup_by(|inner, outer| outer.contains(inner.id()));
    found
}

/// A name that the other version lacks has been renamed, and is left blank.
fn outline<'t>(expression: Node<'t>, other_names: &FxHashSet<&[u8]>, arithmetic: Arithmetic) -> Outline<'t> {
    let matters = |node: &Node| arithmetic.regroups || node.kind() != Kind::Parentheses || is_product(*node);
    let entry = |node: Node<'t>| {
        let is_renamed = node.is_leaf() && !other_names.contains(node.value());
        (
            Label { value: if is_renamed { b"" } else { node.value() }, ..node.label() },
            node.children().count(),
        )
    };
    expression.subtree().filter(matters).map(entry).collect()
}

impl<'t> Context<'t> {
    /// The procedures of the new version that are at least `rounding` with this arithmetic.
    pub fn contractions(self, compared: Compared<'t>, arithmetic: Arithmetic) -> Vec<(NodeId, Change)> {
        let arena = Arena::default();
        let (programs, mapping) = (self.programs(&arena), &compared.code.diff.mapping);
        let edited = |node: Node<'t>| {
            let old = compared.old_of(node).filter(|old| !mapping.is_whole(old.node.id()))?;
            let units = [old, compared.new.at(node)];
            let mut balance: FxHashMap<Outline, (isize, [Option<NodeId>; 2])> = FxHashMap::default();
            for side in 0..2 {
                let other_names = units[1 - side].node.subtree().map(Node::value).collect();
                let mut expressions = real_expressions(&programs[side], units[side]);
                expressions.retain(|it| arithmetic.regroups || it.subtree().any(is_product));
                for expression in expressions {
                    let (count, places) =
                        balance.entry(outline(expression, &other_names, arithmetic)).or_default();
                    *count += if side == 0 { -1 } else { 1 };
                    places[side] = Some(expression.id());
                }
            }
            let unbalanced = |side: usize, sign: isize| {
                balance.values().filter(|it| it.0.signum() == sign).filter_map(|it| it.1[side]).min()
            };
            let (removed, added) = (unbalanced(0, -1), unbalanced(1, 1));
            let liberty = if arithmetic.regroups { "regroups sums" } else { "fuses multiply-adds" };
            let change = Change {
                kind: ChangeKind::Contraction,
                old: removed.filter(|_| added.is_none()),
                new: added,
                summary: format!(
                    "real arithmetic is written differently, and this build's compiler {liberty}"
                ),
                breaks_calls: false,
            };
            added.or(removed).map(|_| (node.id(), change))
        };
        let own = compared.new.node.kind().is_unit().then_some(compared.new.node);
        own.into_iter().chain(procedures(compared.new.node)).filter_map(edited).collect()
    }
}
