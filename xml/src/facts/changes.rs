//! Facts about commits and comparisons: mappings, edits and named changes.

use std::collections::BTreeSet;

use fortdiff_results::{CodeDiff, Commit, Extent, FileDiff, State};
use fortdiff_tree::{Node, NodeId, Tree};

use super::program::{Version, governed_loop};
use super::vocabulary::{CHANGE, COMMIT, COMPARISON, EDIT, FILE_CHANGE, MAPPING, Property, UNIT_CHANGE};
use super::{Fact, Facts};
use crate::digest::identifier;

pub(super) fn commit_id(hash: &str) -> String {
    format!("urn:fortdiff:commit:{hash}")
}

pub(super) fn commit(facts: &mut Facts, commit: &Commit, files: &[FileDiff]) {
    let parent = |index: usize| commit.parents.get(index).map(|hash| commit_id(hash));
    let fact = Fact::new(COMMIT, commit_id(&commit.id)).with(Property::Hash, &commit.id);
    let fact = fact.maybe(Property::Parent, parent(0)).maybe(Property::MergeParent, parent(1));
    let fact = fact
        .with(Property::Author, commit.author.reveal(facts.disclosure()))
        .with(Property::Date, &commit.date)
        .with(Property::Subject, commit.subject.reveal(facts.disclosure()));
    facts.state(fact.with(Property::Verdict, FileDiff::overall(files).name()));
}

pub(super) fn file(facts: &mut Facts, file: &FileDiff, commit: Option<&Commit>) {
    let compared = file.code().map(Compared::new);
    let comparison = compared.as_ref().map(|compared| compared.id.as_str());
    let parts = [
        commit.map(|commit| commit.id.as_str()),
        file.old_path.as_deref(),
        file.new_path.as_deref(),
        comparison,
    ];
    let id =
        format!("urn:fortdiff:change:{}", identifier(&parts.map(|part| part.unwrap_or_default().as_bytes())));
    let fact = Fact::new(FILE_CHANGE, id.clone())
        .maybe(Property::Commit, commit.map(|commit| commit_id(&commit.id)));
    let fact = fact
        .maybe(Property::OldPath, file.old_path.as_ref())
        .maybe(Property::NewPath, file.new_path.as_ref());
    let fact =
        fact.with(Property::Language, file.language_name()).with(Property::Verdict, file.verdict.name());
    let error = file.failure();
    facts.state(fact.maybe(Property::Error, error).maybe(Property::Comparison, comparison));
    if let Some(compared) = compared {
        compared.describe(facts);
        compared.named_changes(facts, &id);
        compared.findings(facts, &id);
        compared.units(facts, &id);
    }
}

struct Compared<'a> {
    code: &'a CodeDiff,
    old: Version<'a>,
    new: Version<'a>,
    id: String,
}

impl<'a> Compared<'a> {
    fn new(code: &'a CodeDiff) -> Self {
        let [old_calls, new_calls] = &code.calls;
        let (old, new) = (Version::new(&code.old, old_calls), Version::new(&code.new, new_calls));
        let id = format!(
            "urn:fortdiff:comparison:{}",
            identifier(&[old.digest.as_bytes(), new.digest.as_bytes()])
        );
        Self { code, old, new, id }
    }

    fn describe(&self, facts: &mut Facts) {
        let (old_tree, new_tree, mapping) =
            (&self.code.old.tree, &self.code.new.tree, &self.code.diff.mapping);
        facts.state(
            Fact::new(COMPARISON, self.id.clone())
                .with(Property::Old, self.old.id())
                .with(Property::New, self.new.id()),
        );
        let (olds, news) = self.subjects(facts.exporter.is_complete);
        self.old.describe(facts, olds.iter().map(|&id| old_tree.node(id)));
        self.new.describe(facts, news.iter().map(|&id| new_tree.node(id)));
        let arrivals = news
            .iter()
            .filter(|&&new| mapping.old_of(new).is_none())
            .map(|&new| (format!("n{new}"), None, Some(new)));
        for (key, old, new) in
            olds.iter().map(|&old| (format!("m{old}"), Some(old), mapping.new_of(old))).chain(arrivals)
        {
            let fact = Fact::new(MAPPING, format!("{}:{key}", self.id)).with(Property::Comparison, &self.id);
            let fact = fact.maybe(Property::Old, old.map(|id| self.old.node_id(old_tree.node(id))));
            facts.state(fact.maybe(Property::New, new.map(|id| self.new.node_id(new_tree.node(id)))));
        }
        for (index, edit) in self.code.diff.listed().enumerate() {
            let (old, new) = (edit.old.map(|id| old_tree.node(id)), edit.new.map(|id| new_tree.node(id)));
            let mut fact =
                Fact::new(EDIT, format!("{}:e{index}", self.id)).with(Property::Comparison, &self.id);
            fact = fact.with(Property::Op, edit.op.name()).with(Property::Nodes, edit.nodes);
            fact = fact.maybe(Property::Tag, new.or(old).map(|node| node.kind().tag()));
            fact = fact.maybe(Property::Unit, new.or(old).and_then(|node| self.unit_id(node)));
            let sides = [
                (&self.old, old, Property::Old, Property::OldLine),
                (&self.new, new, Property::New, Property::NewLine),
            ];
            for (version, node, side, line) in sides {
                fact = fact.maybe(side, node.map(|node| version.node_id(node)));
                fact = fact.maybe(line, node.map(|node| version.document.line_number(node.span())));
            }
            facts.state(fact);
        }
    }

    fn named_changes(&self, facts: &mut Facts, file_change: &str) {
        for (index, (change, place)) in self.code.all_changes(facts.disclosure()).into_iter().enumerate() {
            let fact =
                Fact::new(CHANGE, format!("{file_change}:{index}")).with(Property::FileChange, file_change);
            let fact =
                fact.with(Property::Kind, change.kind.name()).maybe(Property::Unit, self.unit_id(place.node));
            facts.state(
                fact.with(Property::Line, place.document.line_number(place.span))
                    .with(Property::Summary, &change.summary),
            );
        }
    }

    fn units(&self, facts: &mut Facts, file_change: &str) {
        for (index, unit) in self.code.units(facts.disclosure()).into_iter().enumerate() {
            let id = format!("{file_change}:u{index}");
            let fact = Fact::new(UNIT_CHANGE, id.clone())
                .with(Property::FileChange, file_change)
                .maybe(Property::Old, unit.old.map(|it| self.old.node_id(it)))
                .maybe(Property::New, unit.new.map(|it| self.new.node_id(it)))
                .with(Property::Name, unit.path(self.code, facts.exporter.phrasing))
                .with(Property::Verdict, unit.verdict.name());
            facts.state(fact.maybe(Property::Only, unit.extent.and_then(Extent::only)));
            unit.extent.into_iter().for_each(|extent| super::reach::conditions(facts, &id, extent));
        }
    }

    fn findings(&self, facts: &mut Facts, file_change: &str) {
        for (finding, place) in self.code.findings_by_variable() {
            let fact = super::surveys::finding(file_change, finding, facts.disclosure())
                .with(Property::FileChange, file_change);
            facts.state(fact.maybe(Property::Unit, self.unit_id(place.node)));
        }
    }

    /// `None` also for a node of another file.
    fn unit_id(&self, node: Node) -> Option<String> {
        let version = [&self.old, &self.new]
            .into_iter()
            .find(|version| std::ptr::eq(&version.document.tree, node.tree()))?;
        Some(version.node_id(node.units().next()?))
    }

    /// The nodes to describe on each side: those that changed or moved, the loops under changed
    /// directives, the partners of these, and all that holds any of them.
    fn subjects(&self, is_complete: bool) -> (BTreeSet<NodeId>, BTreeSet<NodeId>) {
        let (old_tree, new_tree, mapping) =
            (&self.code.old.tree, &self.code.new.tree, &self.code.diff.mapping);
        let changed = |tree: &Tree, is_whole: &dyn Fn(NodeId) -> bool| -> Vec<NodeId> {
            tree.root().subtree().filter(|node| is_complete || !is_whole(node.id())).map(Node::id).collect()
        };
        let mut pending = (
            changed(old_tree, &|id| mapping.is_whole(id)),
            changed(new_tree, &|id| mapping.old_of(id).is_some_and(|old| mapping.is_whole(old))),
        );
        pending.0.extend(self.code.diff.listed().filter_map(|edit| edit.old));
        // A finding names its unit, which need not have changed.
        for finding in self.code.explanation.findings.iter().flat_map(|it| it.by_variable()) {
            let (tree, pending) = match finding.state {
                Some(State::Fixed) => (old_tree, &mut pending.0),
                _ => (new_tree, &mut pending.1),
            };
            pending.extend(tree.node(finding.node).units().next().map(Node::id));
        }
        let (mut olds, mut news) = (BTreeSet::new(), BTreeSet::new());
        while !pending.0.is_empty() || !pending.1.is_empty() {
            pending.1.extend(
                include(&self.old, std::mem::take(&mut pending.0), &mut olds)
                    .filter_map(|id| mapping.new_of(id)),
            );
            pending.0.extend(
                include(&self.new, std::mem::take(&mut pending.1), &mut news)
                    .filter_map(|id| mapping.old_of(id)),
            );
        }
        (olds, news)
    }
}

/// Adds the described nodes at and around these to `included`, and returns those that are new to it.
fn include(
    version: &Version,
    ids: Vec<NodeId>,
    included: &mut BTreeSet<NodeId>,
) -> impl Iterator<Item = NodeId> + use<> {
    let mut added = Vec::new();
    for node in ids
        .into_iter()
        .map(|id| version.document.tree.node(id))
        .filter(|&node| version.class_of(node).is_some())
    {
        let innermost =
            Some(node).filter(|node| node.kind().is_directive()).and_then(governed_loop).unwrap_or(node);
        let described = innermost.lineage().filter(|&node| version.class_of(node).is_some()).map(Node::id);
        added.extend(described.take_while(|&id| included.insert(id)));
    }
    added.into_iter()
}
