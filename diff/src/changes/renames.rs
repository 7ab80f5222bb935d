//! A name that became another throughout its scope.

use fortdiff_tree::{Kind, Label, Node, NodeId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::phrasing::counted;
use super::{ChangeKind, Namer};
use crate::changes::IndexMap;
use crate::{Edit, Op};

#[derive(Default)]
pub(super) struct Renames<'a> {
    /// The old nodes whose update is part of a rename.
    covered: FxHashSet<NodeId>,
    /// The new name, by old scope and old name.
    names: FxHashMap<(NodeId, &'a [u8]), &'a [u8]>,
}

impl<'a> Renames<'a> {
    pub fn covers(&self, edit: &Edit) -> bool {
        edit.op == Op::Update && edit.old.is_some_and(|old| self.covered.contains(&old))
    }

    /// What the name in an old node is called now.
    pub fn current(&self, old: Node<'a>) -> &'a [u8] {
        if self.names.is_empty() || !is_name(old) {
            return old.value();
        }
        let scopes = old.units().map(Node::id).chain([0]);
        scopes
            .into_iter()
            .find_map(|scope| self.names.get(&(scope, old.value())))
            .copied()
            .unwrap_or(old.value())
    }

    /// The labels of an old subtree once the renames are made.
    pub fn labels(&self, old: Node<'a>) -> Vec<Label<'a>> {
        old.subtree().map(|node| Label { kind: node.kind(), value: self.current(node) }).collect()
    }

    /// Whether two subtrees are equal once the renames are made.
    pub fn are_same(&self, old: Node<'a>, new: Node) -> bool {
        let same = |(old, new): (Node<'a>, Node)| {
            old.kind() == new.kind() && old.size() == new.size() && self.current(old) == new.value()
        };
        old.hash() == new.hash() || old.subtree().zip(new.subtree()).all(same)
    }
}

fn is_name(node: Node) -> bool {
    matches!(node.kind().spec().value, Value::Name(_)) && !node.value().is_empty()
}

/// Components, argument keywords and types have names of their own, which a variable may share.
fn is_variable_like(node: Node) -> bool {
    !matches!(node.kind(), Kind::Member | Kind::KeywordArgument | Kind::CField)
        && node.parent().is_none_or(|parent| parent.kind() != Kind::DerivedType)
}

fn declares(node: Node) -> bool {
    let parent = node.parent().map_or(Kind::File, Node::kind);
    matches!(node.kind(), Kind::Entity | Kind::CppDefine | Kind::SplitUnit)
        || parent.is_unit()
        || matches!(
            parent,
            Kind::Dummies | Kind::Interface | Kind::CSignature | Kind::CParameter | Kind::CDeclaration
        )
}

/// The names that each scope mentions, found on demand.
#[derive(Default)]
struct Mentions<'a>(FxHashMap<NodeId, FxHashSet<(bool, &'a [u8])>>);

impl<'a> Mentions<'a> {
    fn has(&mut self, scope: Node<'a>, like: Node<'a>) -> bool {
        let names = || {
            scope
                .subtree()
                .filter(|&node| is_name(node))
                .map(|node| (is_variable_like(node), node.value()))
                .collect()
        };
        self.0.entry(scope.id()).or_insert_with(names).contains(&(is_variable_like(like), like.value()))
    }
}

type Uses<'a> = Vec<(Node<'a>, Node<'a>)>;

impl<'a> Namer<'a> {
    pub(super) fn name_renames(&mut self) {
        let mut groups: IndexMap<(&[u8], &[u8]), Uses<'a>> = IndexMap::default();
        for edit in self.diff.listed().filter(|edit| edit.op == Op::Update) {
            if let (Some(old), Some(new)) = self.nodes(edit)
                && old.kind() == new.kind()
                && is_name(old)
                && is_name(new)
            {
                groups.entry((old.value(), new.value())).or_default().push((old, new));
            }
        }
        // A name that became two within one unit was split, not renamed.
        let unit = |(_, new): &(Node, Node)| new.units().next().map(Node::id);
        let mut successors: FxHashMap<_, FxHashSet<&[u8]>> = FxHashMap::default();
        for pair in groups.values().flatten() {
            successors.entry((unit(pair), pair.0.value())).or_default().insert(pair.1.value());
        }
        let mut mentions = (Mentions::default(), Mentions::default());
        for mut uses in groups.into_values() {
            uses.retain(|pair| successors[&(unit(pair), pair.0.value())].len() == 1);
            if !uses.is_empty() && !self.name_rename(&uses, &mut mentions) {
                for local in uses
                    .chunk_by(|left, right| unit(left) == unit(right))
                    .filter(|local| local.len() < uses.len())
                {
                    self.name_rename(local, &mut mentions);
                }
            }
        }
    }

    /// Says that these updates are a rename, if the one name is gone from their scope and the other is new to it.
    fn name_rename(
        &mut self,
        uses: &[(Node<'a>, Node<'a>)],
        mentions: &mut (Mentions<'a>, Mentions<'a>),
    ) -> bool {
        let declaration = uses.iter().copied().find(|&(_, new)| declares(new));
        let ((old, new), last) = (declaration.unwrap_or(uses[0]), uses[uses.len() - 1]);
        let holds_all = |unit: &Node| unit.contains(uses[0].1.id()) && unit.contains(last.1.id());
        let new_scope = new.units().find(holds_all).unwrap_or(self.new.tree.root());
        let Some(old_scope) = self.old_of(new_scope) else { return false };
        if (declaration.is_none() && uses.len() < 2)
            || mentions.1.has(new_scope, old)
            || mentions.0.has(old_scope, new)
        {
            return false;
        }
        let is_unit_name = new.parent().is_some_and(|parent| parent.kind().is_unit());
        let count = uses.iter().filter(|&&(_, new)| !declares(new)).count();
        if declaration.is_some() && !is_unit_name && count == 0 && !self.is_declared_alike(old, new) {
            return false;
        }
        self.renames.covered.extend(uses.iter().map(|(old, _)| old.id()));
        self.renames.names.insert((old_scope.id(), old.value()), new.value());
        let counted = if count == 0 { String::new() } else { format!(" ({})", counted(count, "use")) };
        let verb = if declaration.is_some() { "renamed to" } else { "replaced throughout by" };
        let summary = format!("{} {verb} {}{counted}", self.quoted_name(old), self.quoted_name(new));
        self.say(ChangeKind::Rename, Some(old), Some(new), summary);
        true
    }

    /// With no use to go by, only an otherwise equal declaration makes a rename.
    fn is_declared_alike(&self, old: Node, new: Node) -> bool {
        old.statement().shape() == new.statement().shape()
            && old.children().map(Node::hash).eq(new.children().map(Node::hash))
    }
}
