//! Directives that were added, removed or edited.

use fortdiff_tree::{Arguments, Kind, Node, Role, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::phrasing::listed;
use super::{ChangeKind, Namer};
use crate::Op;
use crate::changes::IndexMap;
use crate::matching::walk;

impl<'a> Namer<'a> {
    pub(super) fn name_directives(&mut self) {
        for (op, verb, link) in [(Op::Insert, "added", "to"), (Op::Delete, "removed", "from")] {
            for root in self
                .roots(op)
                .into_iter()
                .filter(|root| root.kind().is_statement() && root.kind().role() != Role::Unit)
            {
                let is_paired = |node: Node| self.partner(node).is_some();
                let nodes = [root]
                    .into_iter()
                    .chain(walk(root, |node| !is_paired(node) && node.kind().role() != Role::Unit));
                let directives: Vec<Node> =
                    nodes.filter(|&node| node.kind().is_directive() && !is_paired(node)).collect();
                // A directive on new code is part of that code; on code that stays, it is the news.
                let governs_kept = |directive: Node| walk(directive, |node| !is_paired(node)).any(is_paired);
                let is_bare = walk(root, |_| true).all(|node| {
                    node.kind().is_directive() || matches!(node.kind(), Kind::CppBranch | Kind::CppElse)
                });
                for directive in directives
                    .into_iter()
                    .filter(|&directive| is_bare || governs_kept(directive))
                    .collect::<Vec<_>>()
                {
                    let target =
                        self.target(directive).map_or(String::new(), |target| format!(" {link} {target}"));
                    let summary = format!("{} {verb}{target}", self.quoted(directive));
                    let (old, new) =
                        if op == Op::Insert { (None, Some(directive)) } else { (Some(directive), None) };
                    self.say(ChangeKind::Directive, old, new, summary);
                }
            }
        }
        for (old, new) in self.edited(|node| Some(node.statement()).filter(|it| it.kind().is_directive())) {
            let parts = self.directive_differences(old, new);
            if !parts.is_empty() {
                self.say(ChangeKind::Directive, Some(old), Some(new), parts.join("; "));
            }
        }
    }

    fn target(&self, directive: Node) -> Option<String> {
        let mut governed =
            walk(directive, |node| node.kind().is_directive()).filter(|node| !node.kind().is_directive());
        let first = governed.next()?;
        let more = governed.count();
        Some(match first.child(Kind::LoopControl).and_then(|control| control.children().next()) {
            _ if more > 0 => format!("{} statements", more + 1),
            Some(variable) => format!("the {} loop", self.quoted_name(variable)),
            None if matches!(first.kind(), Kind::Do | Kind::CFor | Kind::CWhile) => "a loop".to_owned(),
            None if first.body().next().is_some() => "a block".to_owned(),
            None => self.quoted(first),
        })
    }

    fn directive_differences(&self, old: Node<'a>, new: Node<'a>) -> Vec<String> {
        let is_tokens = |node: Node| {
            matches!(node.kind(), Kind::DirectiveError | Kind::OtherDirective | Kind::ToolDirective)
        };
        let whole = || vec![format!("{} to {}", self.quoted(old), self.quoted(new))];
        if old.head_hash() == new.head_hash() {
            return Vec::new();
        }
        if is_tokens(old) || is_tokens(new) || old.value() != new.value() {
            return whole();
        }
        let mut parts = Vec::new();
        if old.kind() != new.kind() {
            parts.push(format!("`{}` to `{}`", old.kind().spec().layout, new.kind().spec().layout));
        }
        parts.extend(self.variable_differences(old, new));
        let is_plain = |clause: &Node| {
            !is_set(*clause) && !matches!(clause.kind(), Kind::Unclosed | Kind::InlineConditional)
        };
        for clause in clauses(old).filter(is_plain) {
            match self.new_of(clause) {
                None => parts.push(format!("{} removed", self.quoted(clause))),
                Some(now) if !self.renames.are_same(clause, now) => {
                    parts.push(self.clause_difference(clause, now))
                }
                Some(_) => {}
            }
        }
        let added = clauses(new).filter(|clause| is_plain(clause) && self.old_of(*clause).is_none_or(is_set));
        parts.extend(added.map(|clause| format!("{} added", self.quoted(clause))));
        let is_renamed = || {
            old.head().count() == new.head().count()
                && old.head().zip(new.head()).all(|(old, new)| self.renames.are_same(old, new))
        };
        if parts.is_empty() && !is_renamed() { whole() } else { parts }
    }

    fn clause_difference(&self, old: Node, new: Node) -> String {
        let noun = match new.kind() {
            Kind::OclUnroll | Kind::HintUnroll | Kind::OmpPartial => "unroll factor",
            Kind::OclLoopBlocking => "block size",
            Kind::OmpCollapse | Kind::AccCollapse => "collapse depth",
            _ => "",
        };
        let number = |clause: Node| match clause.kind().spec().value {
            Value::Ocl(_) => {
                Some(self.phrasing.name(self.document_of(clause), clause)).filter(|text| !text.is_empty())
            }
            _ => (clause.size() == 2).then(|| self.text(clause.tree().node(clause.id() + 1))),
        };
        match (number(old), number(new)) {
            (Some(from), Some(to)) if !noun.is_empty() && old.kind() == new.kind() => {
                format!("{noun} {from} to {to}")
            }
            _ => format!("{} to {}", self.quoted(old), self.quoted(new)),
        }
    }

    /// Variables that joined or left a data clause, or went from one to another.
    fn variable_differences(&self, old: Node<'a>, new: Node<'a>) -> Vec<String> {
        let members = |directive: Node<'a>| -> Vec<(String, Node<'a>)> {
            let variables = |clause: Node<'a>| {
                let name = self.set_name(clause);
                let direct = clause.children().flat_map(|child| match child.kind() {
                    Kind::InlineConditional => child.children().flat_map(Node::children).collect(),
                    _ => vec![child],
                });
                direct
                    .filter(|it| !matches!(it.kind(), Kind::Modifiers | Kind::Comma))
                    .map(move |variable| (name.clone(), variable))
            };
            clauses(directive).filter(|&clause| is_set(clause)).flat_map(variables).collect()
        };
        let labels = |variable: Node<'a>| variable.subtree().map(Node::label).collect::<Vec<_>>();
        let before: IndexMap<_, _> =
            members(old).into_iter().map(|(clause, it)| ((self.renames.labels(it), clause), it)).collect();
        let after: IndexMap<_, _> =
            members(new).into_iter().map(|(clause, it)| ((labels(it), clause), it)).collect();
        let lost = || before.iter().filter(|(key, _)| !after.contains_key(*key));
        let gained = || after.iter().filter(|(key, _)| !before.contains_key(*key));
        let origins: FxHashMap<_, _> = lost().map(|((variable, clause), _)| (variable, clause)).collect();
        let arrivals: FxHashSet<_> = gained().map(|((variable, _), _)| variable).collect();

        let mut groups: IndexMap<String, Vec<String>> = IndexMap::default();
        for ((key, clause), &variable) in gained() {
            let phrase = origins
                .get(key)
                .map_or(format!("added to {clause}"), |origin| format!("moved from {origin} to {clause}"));
            groups.entry(phrase).or_default().push(self.quoted(variable));
        }
        for ((_, clause), &variable) in lost().filter(|((key, _), _)| !arrivals.contains(key)) {
            groups.entry(format!("removed from {clause}")).or_default().push(self.quoted(variable));
        }
        groups.into_iter().map(|(phrase, variables)| format!("{} {phrase}", listed(&variables))).collect()
    }

    /// `private`, or with its modifiers, `reduction(+)`.
    fn set_name(&self, clause: Node) -> String {
        let named = if clause.kind() == Kind::DirectiveArguments {
            clause.parent().unwrap_or(clause)
        } else {
            clause
        };
        let name = named.kind().spec().layout;
        match clause.child(Kind::Modifiers) {
            Some(modifiers) => format!("{name}({})", self.text(modifiers).trim_end_matches([':', ' '])),
            None => name.to_owned(),
        }
    }
}

fn is_set(clause: Node) -> bool {
    let owner =
        if clause.kind() == Kind::DirectiveArguments { clause.parent().unwrap_or(clause) } else { clause };
    owner.kind().spec().arguments == Arguments::Set && !clause.is_leaf()
}

/// The clauses of a directive, those under cpp conditions too.
fn clauses(directive: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    directive.head().flat_map(|piece| match piece.kind() {
        Kind::InlineConditional => {
            piece.subtree().filter(|node| node.kind().role() == Role::Clause).collect()
        }
        _ => vec![piece],
    })
}
