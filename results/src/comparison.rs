//! The result of comparing files, as every report and export reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fortdiff_diff::{
    Change, ChangeKind, CommentEdit, Diff, Disclosure, Edit, Op, Phrasing, comment_edits, named_changes,
};
use fortdiff_tree::{Document, Language, Node, NodeId, Role, Span, Value, possible_names};
use indexmap::IndexMap;

use crate::{Affected, Calls, Explanation, Extent, Finding, Folded, InBuild, Sensitive, State, Verdict};

/// One file in two versions. A side that does not exist has no path.
#[derive(Debug)]
pub struct FileDiff {
    pub old_path: Option<String>,
    pub new_path: Option<String>,
    pub verdict: Verdict,
    pub content: Content,
    /// A change to something other than the content, such as a new file mode.
    pub note: Option<String>,
}

#[derive(Debug)]
pub enum Content {
    /// The same bytes, which were not parsed.
    Same(Option<Language>),
    Code(Box<CodeDiff>),
    Text {
        old: Arc<[u8]>,
        new: Arc<[u8]>,
    },
    /// Something without lines that differs: a binary file, a link, a submodule.
    Opaque(&'static str),
    /// It could not be compared, for this reason.
    Failed(String),
}

/// The files that differ between two versions.
#[derive(Debug, Default)]
pub struct Comparison {
    pub files: Vec<FileDiff>,
    /// How many more differ that are no part of the chosen build.
    pub outside_build: usize,
    /// If the user has asked for them.
    pub affected: Option<Vec<Affected>>,
    /// What the user calls the old version and the new one, where their paths do not say.
    pub versions: Option<[String; 2]>,
}

/// The commit that some files were compared for.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub author: Sensitive,
    /// ISO 8601.
    pub date: String,
    pub subject: Sensitive,
}

/// Two parsed versions. A side that does not exist is an empty document.
#[derive(Debug)]
pub struct CodeDiff {
    pub old: Arc<Document>,
    pub new: Arc<Document>,
    pub diff: Diff,
    pub comments: Sensitive<Vec<CommentEdit>>,
    /// The differ's named changes, already worded by the user's [`Phrasing`].
    pub changes: Vec<Change>,
    /// Empty until the analyses have run.
    pub explanation: Explanation,
    pub arrivals: Vec<Arrival>,
    pub departures: Vec<Departure>,
    /// For facts: those of the old tree and of the new.
    pub calls: [Calls; 2],
    /// `None` if all builds were compared.
    pub build: Option<InBuild>,
    /// Empty until a report has looked for patterns.
    pub folded: Folded,
}

/// A procedure that came from another file. This file's own script shows it as inserted.
#[derive(Debug)]
pub struct Arrival {
    pub from: String,
    pub old: NodeId,
    pub new: NodeId,
    /// Compares just that procedure.
    pub code: CodeDiff,
    /// How many lines of comment above it came along.
    pub comment_lines: usize,
}

impl Arrival {
    pub fn is_edited(&self) -> bool {
        self.code.diff.listed().next().is_some()
    }
}

/// A procedure that went to another file. This file's own script shows it as deleted.
#[derive(Debug)]
pub struct Departure {
    pub to: String,
    pub old: NodeId,
    /// How many lines of comment above it went along.
    pub comment_lines: usize,
    pub is_edited: bool,
}

/// Where an edit, a named change or a finding is in the source.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub document: &'a Document,
    pub node: Node<'a>,
    pub span: Span,
    /// Set when the node is in another file.
    pub path: Option<&'a str>,
}

/// An edit as reports list it: a move between files is one move, not a deletion and an insertion.
#[derive(Clone, Copy, Debug)]
pub struct EditView<'a> {
    pub op: Op,
    pub nodes: u32,
    pub old: Option<Place<'a>>,
    pub new: Option<Place<'a>>,
}

/// A program unit that has edits of its own.
#[derive(Clone, Copy, Debug)]
pub struct UnitDiff<'a> {
    pub old: Option<Node<'a>>,
    pub new: Option<Node<'a>>,
    pub verdict: Verdict,
    pub edits: usize,
    /// What stopped the proof.
    pub obstacle: Option<&'a str>,
    pub extent: Option<&'a Extent>,
}

impl FileDiff {
    pub fn code(&self) -> Option<&CodeDiff> {
        if let Content::Code(code) = &self.content { Some(code) } else { None }
    }

    /// Why it could not be compared.
    pub fn failure(&self) -> Option<&str> {
        if let Content::Failed(reason) = &self.content { Some(reason) } else { None }
    }

    pub fn language_name(&self) -> &'static str {
        match &self.content {
            Content::Same(Some(language)) => language.name(),
            Content::Code(code) => code.new.tree.language.name(),
            Content::Text { .. } => "text",
            _ => "other",
        }
    }

    /// The new path, or the old one of a deleted file.
    pub fn path(&self) -> &str {
        self.new_path.as_deref().or(self.old_path.as_deref()).unwrap_or_default()
    }

    /// Whether a report that leaves out the files below a verdict shows it. An alarm is never left out.
    pub fn reaches(&self, min_verdict: Verdict) -> bool {
        self.verdict >= min_verdict || self.has_alarm()
    }

    pub fn has_alarm(&self) -> bool {
        self.code().is_some_and(|code| code.all_findings().iter().any(|(finding, _)| finding.is_alarm()))
    }

    /// The highest verdict among some files.
    pub fn overall<'a>(files: impl IntoIterator<Item = &'a Self>) -> Verdict {
        files.into_iter().map(|file| file.verdict).max().unwrap_or(Verdict::Identical)
    }
}

impl CodeDiff {
    /// Compares the subtrees at `roots`, which are 0 for whole files.
    pub fn new(old: Arc<Document>, new: Arc<Document>, roots: (NodeId, NodeId), phrasing: Phrasing) -> Self {
        let (old_root, new_root) = (old.tree.node(roots.0), new.tree.node(roots.1));
        let mut diff = Diff::new(old_root, new_root);
        imply_respellings(&old, &new, &mut diff);
        let comments = comment_edits((&old, old_root.span()), (&new, new_root.span())).into();
        let changes = named_changes(&old, &new, &diff, phrasing);
        let (explanation, arrivals, departures, calls, build, folded) = Default::default();
        Self { old, new, diff, comments, changes, explanation, arrivals, departures, calls, build, folded }
    }

    /// The verdict on the two whole files.
    pub fn verdict(&self) -> Verdict {
        if !self.diff.edits.is_empty() {
            self.verdict_on(self.old.tree.root(), self.new.tree.root())
        } else if let Some(verdict) =
            self.explanation.proofs.verdict(0, 0).filter(|&it| it > Verdict::Cosmetic)
        {
            // Equal trees may still be compiled differently.
            verdict
        } else if self.old.source == self.new.source && self.old.form == self.new.form {
            Verdict::Identical
        } else {
            Verdict::Cosmetic
        }
    }

    /// The comparison of two paired procedures alone, with what the analyses found in them.
    pub fn narrowed(mut self, roots: (NodeId, NodeId), phrasing: Phrasing) -> (Self, Verdict) {
        let (old, new) = (self.old.tree.node(roots.0), self.new.tree.node(roots.1));
        let verdict = if old.same_as(new) { Verdict::Cosmetic } else { self.verdict_on(old, new) };
        self.explanation
            .findings
            .retain(|it| if it.state == Some(State::Fixed) { old } else { new }.contains(it.node));
        let mut changes = self.explanation.changes.reveal(phrasing.disclosure).to_vec();
        changes.retain(|it| it.new.map_or(it.old.is_some_and(|id| old.contains(id)), |id| new.contains(id)));
        let explanation = Explanation { changes: changes.into(), obstacle: None.into(), ..self.explanation };
        (Self { explanation, ..Self::new(self.old, self.new, roots, phrasing) }, verdict)
    }

    /// The verdict on two subtrees that differ.
    fn verdict_on(&self, old: Node, new: Node) -> Verdict {
        let proved = self.explanation.proofs.verdict(old.id(), new.id());
        let alone = proved.unwrap_or_else(|| Verdict::of_edited(old, new));
        let verdict = self.explanation.across_files.filter(|_| alone == Verdict::Changed).unwrap_or(alone);
        let is_contracted = self.explanation.contracted.iter().any(|&procedure| new.contains(procedure));
        if is_contracted { verdict.max(Verdict::Rounding) } else { verdict }
    }

    /// Takes new procedures, each with the change that makes it `rounding`. Says whether any was below that.
    pub fn add_contractions(&mut self, mut contractions: Vec<(NodeId, Change)>) -> bool {
        contractions.retain(|&(new, _)| {
            let old = self.diff.mapping.old_of(new).map(|id| self.old.tree.node(id));
            old.is_some_and(|old| self.verdict_on(old, self.new.tree.node(new)) < Verdict::Rounding)
        });
        let (procedures, changes): (Vec<_>, Vec<_>) = contractions.into_iter().unzip();
        self.explanation.changes.extend(changes);
        self.explanation.contracted = procedures;
        !self.explanation.contracted.is_empty()
    }

    pub fn edits(&self) -> Vec<EditView<'_>> {
        let departed: BTreeSet<NodeId> = self.departures.iter().map(|it| it.old).collect();
        let arrived: BTreeSet<NodeId> = self.arrivals.iter().map(|it| it.new).collect();
        let mut views = Vec::new();
        for edit in self.diff.listed() {
            let place = |document, id| {
                let mut place = Place::of(document, id, None);
                place.span = edit.run(place.node).fold(place.span, |span, sibling| span.hull(sibling.span()));
                place
            };
            let (old, new) =
                (edit.old.map(|id| place(&self.old, id)), edit.new.map(|id| place(&self.new, id)));
            let elsewhere = match (edit.op, old, new) {
                (Op::Delete, Some(old), _) => nodes_within(old.node, &departed),
                (Op::Insert, _, Some(new)) => nodes_within(new.node, &arrived),
                _ => 0,
            };
            if elsewhere < edit.nodes {
                views.push(EditView { op: edit.op, nodes: edit.nodes - elsewhere, old, new });
            }
        }
        for Arrival { from, old, new, code, .. } in &self.arrivals {
            let (old, new) = (Place::of(&code.old, *old, Some(from)), Place::of(&code.new, *new, None));
            views.push(EditView { op: Op::Move, nodes: new.node.size(), old: Some(old), new: Some(new) });
            let inner = code.edits().into_iter();
            views.extend(
                inner.map(|edit| EditView {
                    old: edit.old.map(|old| Place { path: Some(from), ..old }),
                    ..edit
                }),
            );
        }
        views
    }

    /// The named changes of the differ, then those of the analyses.
    pub fn own_changes(&self, disclosure: Disclosure) -> impl Iterator<Item = &Change> {
        self.changes.iter().chain(self.explanation.changes.reveal(disclosure))
    }

    /// Each named change with its place: in the new version, unless only the old one has its node.
    pub fn all_changes(&self, disclosure: Disclosure) -> Vec<(&Change, Place<'_>)> {
        let own = self.own_changes(disclosure).map(|change| match change.new {
            Some(id) => (change, Place::of(&self.new, id, None)),
            None => (change, Place::of(&self.old, change.old.unwrap_or(0), None)),
        });
        let arrived = self.arrivals.iter().flat_map(|arrival| {
            let inner = arrival.code.all_changes(disclosure).into_iter();
            inner.map(|(change, place)| {
                (change, Place { path: change.new.is_none().then_some(&arrival.from), ..place })
            })
        });
        own.chain(arrived).collect()
    }

    /// Each finding with its statement, those of the procedures that came from other files included.
    pub fn all_findings(&self) -> Vec<(&Finding, Place<'_>)> {
        let arrived = self.arrivals.iter().map(|arrival| (&arrival.code, Some(arrival.from.as_str())));
        let findings = [(self, None)].into_iter().chain(arrived).flat_map(|(code, origin)| {
            code.explanation.findings.iter().map(move |finding| match finding.state {
                Some(State::Fixed) => (finding, Place::of(&code.old, finding.node, origin)),
                _ => (finding, Place::of(&code.new, finding.node, None)),
            })
        });
        findings.collect()
    }

    /// The same, with an entry for each variable of a finding.
    pub fn findings_by_variable(&self) -> Vec<(&Finding, Place<'_>)> {
        let mut entries = Vec::new();
        for (finding, place) in self.all_findings() {
            let own_place = |it: &Finding| Place::of(place.document, it.node, place.path);
            entries.extend(finding.by_variable().map(|it| (it, own_place(it))));
        }
        entries
    }

    /// Adds the named changes for procedures that moved between files. Each takes the place of the
    /// change that calls its procedure added or removed.
    pub fn name_relocations(&mut self, relocations: Vec<Change>) {
        let mut declarations = BTreeMap::new();
        for (index, change) in self.changes.iter().enumerate() {
            if change.kind == ChangeKind::Declaration {
                declarations.entry((change.old, change.new)).or_insert(index);
            }
        }
        for relocation in relocations {
            match declarations.remove(&(relocation.old, relocation.new)) {
                Some(index) => self.changes[index] = relocation,
                None => self.changes.push(relocation),
            }
        }
    }

    /// Such as those to a macro at the top of the file, or to a global variable of C.
    pub fn has_edits_outside_units(&self) -> bool {
        let is_outside = |document: &Document, id: Option<NodeId>| {
            id.is_some_and(|id| document.tree.node(id).units().next().is_none())
        };
        self.diff.listed().any(|edit| is_outside(&self.old, edit.old) || is_outside(&self.new, edit.new))
    }

    /// The units with edits of their own, in the order of the script.
    pub fn units(&self, disclosure: Disclosure) -> Vec<UnitDiff<'_>> {
        let (old_tree, new_tree, mapping) = (&self.old.tree, &self.new.tree, &self.diff.mapping);
        let mut counts: IndexMap<(Option<NodeId>, Option<NodeId>), usize> = IndexMap::new();
        for edit in self.diff.listed() {
            // A unit that moved is an edit of its host.
            let unit = |node: Node| {
                let is_moved_unit = edit.op == Op::Move && node.kind().role() == Role::Unit;
                node.units().nth(usize::from(is_moved_unit)).map(Node::id)
            };
            let old =
                edit.old.and_then(|id| unit(old_tree.node(id))).map(|id| (Some(id), mapping.new_of(id)));
            let new =
                edit.new.and_then(|id| unit(new_tree.node(id))).map(|id| (mapping.old_of(id), Some(id)));
            for key in new.into_iter().chain(old.filter(|&old| Some(old) != new)) {
                *counts.entry(key).or_default() += 1;
            }
        }
        let unit = |((old, new), edits): ((Option<NodeId>, Option<NodeId>), usize)| {
            let (old, new) = (old.map(|id| old_tree.node(id)), new.map(|id| new_tree.node(id)));
            let of_file = self.explanation.across_files.unwrap_or(Verdict::Changed);
            let verdict = old.zip(new).map_or(of_file, |(old, new)| self.verdict_on(old, new));
            let obstacle = old
                .zip(new)
                .and_then(|(old, new)| self.explanation.proofs.obstacle(old.id(), new.id(), disclosure));
            let extent = new.and_then(|it| self.explanation.extents.get(&it.id()));
            UnitDiff {
                old,
                new,
                verdict,
                edits,
                obstacle: obstacle.filter(|_| verdict == Verdict::Changed),
                extent,
            }
        };
        counts.into_iter().map(unit).collect()
    }
}

impl UnitDiff<'_> {
    /// Such as `m::step`. A removed unit has its old path, and any other its new one.
    pub fn path(self, code: &CodeDiff, phrasing: Phrasing) -> String {
        let unit = self.new.map(|new| (&code.new, new)).or(self.old.map(|old| (&code.old, old)));
        unit.map(|(document, unit)| phrasing.unit_path(document, unit)).unwrap_or_default()
    }
}

impl<'a> Place<'a> {
    fn of(document: &'a Document, id: NodeId, path: Option<&'a str>) -> Self {
        let node = document.tree.node(id);
        Self { document, node, span: node.span(), path }
    }
}

/// A name keeps its letter case in the tree only while a cpp line mentions it, so an edit to that
/// line relabels names whose text is unchanged. Those edits become implied, unless there are no others.
fn imply_respellings(old: &Document, new: &Document, diff: &mut Diff) {
    fn written<'a>(document: &'a Document, node: Node) -> Vec<&'a [u8]> {
        let words = possible_names(document.text(node.span()));
        words.filter(|word| word.eq_ignore_ascii_case(node.value())).collect()
    }
    let is_respelling = |edit: &Edit| {
        let (Op::Update, Some(old_id), Some(new_id)) = (edit.op, edit.old, edit.new) else { return false };
        let (before, after) = (old.tree.node(old_id), new.tree.node(new_id));
        matches!(before.kind().spec().value, Value::Name(_))
            && before.kind() == after.kind()
            && before.value().eq_ignore_ascii_case(after.value())
            && written(old, before).first().is_some_and(|first| written(new, after).first() == Some(first))
    };
    if diff.listed().any(|edit| !is_respelling(edit)) {
        diff.edits.iter_mut().for_each(|edit| edit.is_implied |= is_respelling(edit));
    }
}

/// The total size of the `subtrees` that lie under `root`.
fn nodes_within(root: Node, subtrees: &BTreeSet<NodeId>) -> u32 {
    subtrees.range(root.id()..root.end()).map(|&id| root.tree().node(id).size()).sum()
}
