//! Changes to what a procedure takes and returns, and the calls that follow them or do not.

use fortdiff_tree::{Heading, Kind, Node, Role};

use super::declarations::{Table, dummies};
use super::phrasing::listed;
use super::{ChangeKind, IndexSet, Namer};

impl<'a> Namer<'a> {
    /// Returns the names of the procedure's arguments, old and new.
    pub(super) fn name_signature(
        &mut self,
        (old, new): (Node<'a>, Node<'a>),
        before: &Table<'a>,
        after: &Table<'a>,
    ) -> IndexSet<&'a [u8]> {
        if !matches!(new.kind(), Kind::Subroutine | Kind::Function | Kind::CFunction) {
            return IndexSet::default();
        }
        let (olds, news) = (dummies(old), dummies(new));
        let old_names: IndexSet<&[u8]> = olds.iter().map(|&dummy| self.renames.current(dummy)).collect();
        let new_names: IndexSet<&[u8]> = news.iter().map(|dummy| dummy.value()).collect();
        let added: Vec<Node> =
            news.iter().copied().filter(|dummy| !old_names.contains(&dummy.value())).collect();
        let removed: Vec<Node> =
            olds.iter().copied().filter(|&dummy| !new_names.contains(&self.renames.current(dummy))).collect();
        let is_reordered = !old_names
            .iter()
            .filter(|name| new_names.contains(*name))
            .eq(new_names.iter().filter(|name| old_names.contains(*name)));
        let is_optional =
            |dummy: &Node| after.get(dummy.value()).is_some_and(|declared| declared.is_optional());

        let mut parts = Vec::new();
        let (optional, required): (Vec<Node>, Vec<Node>) = added.iter().copied().partition(is_optional);
        for (dummies, noun, verb) in [
            (&required, "argument", "added"),
            (&optional, "optional argument", "added"),
            (&removed, "argument", "removed"),
        ] {
            let names: Vec<String> = dummies.iter().map(|&dummy| self.quoted_name(dummy)).collect();
            if !names.is_empty() {
                parts.push(format!(
                    "{noun}{} {} {verb}",
                    if names.len() == 1 { "" } else { "s" },
                    listed(&names)
                ));
            }
        }
        parts.extend(is_reordered.then(|| "arguments reordered".to_owned()));
        let mut interface = new_names.clone();
        interface.extend(Heading::of(new).result());
        parts.extend(
            self.redeclarations(
                before,
                after,
                interface
                    .iter()
                    .copied()
                    .filter(|name| old_names.contains(name) || !new_names.contains(name)),
            )
            .into_iter()
            .map(|(_, _, sentence)| sentence),
        );
        parts.extend(self.prefix_difference(old, new));
        if !parts.is_empty() {
            self.say(ChangeKind::Signature, Some(old), Some(new), parts.join("; "));

            let is_interface = new
                .parent()
                .is_some_and(|parent| matches!(parent.kind(), Kind::Interface | Kind::AbstractInterface));
            let breaks_calls = !required.is_empty() || !removed.is_empty() || is_reordered;
            if let Some(change) = self.changes.last_mut() {
                change.breaks_calls = breaks_calls && !is_interface;
            }
        }
        old_names.into_iter().chain(interface).collect()
    }

    /// A change to the result type, or to a prefix such as `pure`.
    fn prefix_difference(&self, old: Node<'a>, new: Node<'a>) -> Option<String> {
        let prefixes = |unit: Node<'a>| -> Vec<Node<'a>> {
            unit.head()
                .filter(|node| {
                    node.kind().role() == Role::Attribute || matches!(node.kind(), Kind::CType | Kind::Bind)
                })
                .collect()
        };
        let (olds, news) = (prefixes(old), prefixes(new));
        let quote = |nodes: &[Node]| nodes.iter().map(|&node| self.text(node)).collect::<Vec<_>>().join(" ");
        match (olds.is_empty(), news.is_empty()) {
            _ if olds.len() == news.len()
                && olds.iter().zip(&news).all(|(&old, &new)| self.renames.are_same(old, new)) =>
            {
                None
            }
            (true, _) => Some(format!("now `{}`", quote(&news))),
            (_, true) => Some(format!("no longer `{}`", quote(&olds))),
            _ => {
                let is_type = |it: &Node| {
                    it.subtree()
                        .any(|it| matches!(it.kind(), Kind::IntrinsicType | Kind::DerivedType | Kind::CType))
                };
                let subject = if news.iter().any(is_type) { "result" } else { "prefix" };
                Some(format!("{subject}: `{}` to `{}`", quote(&olds), quote(&news)))
            }
        }
    }
}
