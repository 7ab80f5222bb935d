//! Comparisons as XML: verdicts, named changes, and each file's complete edit script.

use fortdiff_diff::{Edit, OwnedLabel, Patch, Phrasing, Placed, Site, Step};
use fortdiff_results::{Affected, CodeDiff, Commit, Disclosure, Extent, FileDiff, Finding};
use fortdiff_tree::{Document, Label, NodeId};

use crate::markup::{Element, Markup};
use crate::{Root, texts, tree_digest};

pub const ROOT: Root = Root { name: "comparisons", version: 2 };
pub const CLOSING: &[u8] = b"</comparison>\n";

/// The start of one comparison. Its files follow, then [`CLOSING`].
pub fn opening(
    files: &[FileDiff],
    commit: Option<&Commit>,
    affected: Option<&[Affected]>,
    disclosure: Disclosure,
) -> Vec<u8> {
    let mut element = Element::new("comparison").text("verdict", FileDiff::overall(files).name());
    if let Some(Commit { id, parents, author, date, subject }) = commit {
        element = element.text("commit", id).text("parents", &parents.join(" "));
        element = element
            .text("author", author.reveal(disclosure))
            .text("date", date)
            .text("subject", subject.reveal(disclosure));
    }
    let mut markup = Markup::default();
    markup.open(element);
    for unit in affected.unwrap_or_default() {
        let element = Element::new("affected")
            .text("unit", &unit.unit.reveal(disclosure))
            .text("path", unit.path.reveal(disclosure));
        markup.empty(
            element.text("kind", unit.kind()).text("through", &unit.through.reveal(disclosure).join(" > ")),
        );
    }
    markup.finish()
}

pub fn file(diff: &FileDiff, phrasing: Phrasing) -> Vec<u8> {
    let mut markup = Markup::default();
    let element = Element::new("file")
        .optional("old-path", diff.old_path.as_ref())
        .optional("new-path", diff.new_path.as_ref());
    let (error, disclosure) = (diff.failure(), phrasing.disclosure);
    let element = element.text("language", diff.language_name()).text("verdict", diff.verdict.name());
    let element = element.optional("obstacle", diff.obstacle(disclosure).as_deref());
    markup.open(element.optional("note", diff.note.as_ref()).optional("error", error));
    if let Some(code) = diff.code() {
        for unit in code.units(disclosure) {
            let element = Element::new("unit").text("name", &unit.path(code, phrasing));
            let element = element.text("verdict", unit.verdict.name()).number("edits", unit.edits);
            let element = element
                .optional("obstacle", unit.obstacle)
                .optional("only", unit.extent.and_then(Extent::only));
            let Some(extent) = unit.extent.filter(|it| !it.differs_when.is_empty()) else {
                markup.empty(element);
                continue;
            };
            markup.open(element);
            for condition in &extent.differs_when {
                let element =
                    Element::new("differs-when").text("condition", condition.text.reveal(disclosure));
                markup.empty(element.number("line", condition.line).text("side", condition.side()));
            }
            markup.close("unit");
        }
        for (change, place) in code.all_changes(disclosure) {
            let element = Element::new("change").text("kind", change.kind.name());
            let element = element
                .text("unit", &phrasing.unit_path(place.document, place.node))
                .text("side", change.side());
            markup.empty(
                element
                    .number("line", place.document.line_number(place.span))
                    .text("summary", &change.summary),
            );
        }
        Script { markup: &mut markup, code, disclosure }.write();
        if disclosure == Disclosure::Full {
            texts::write(&mut markup, &code.old, &code.new);
        }
        for (found, place) in code.findings_by_variable() {
            markup.empty(finding(found, disclosure).optional("path", place.path));
        }
    }
    markup.close("file");
    markup.finish()
}

fn finding(finding: &Finding, disclosure: Disclosure) -> Element<'static> {
    let fix = finding.fix.reveal(disclosure);
    Element::new("finding")
        .text("rule", finding.rule.name)
        .text("severity", finding.severity.name())
        .optional("state", finding.state.map(|state| state.name()))
        .optional("variable", finding.variable.reveal(disclosure))
        .text("unit", &finding.unit.reveal(disclosure))
        .number("line", finding.line)
        .text("message", finding.message(disclosure))
        .optional("witness", finding.witness.reveal(disclosure))
        .lines("listing", finding.listing.reveal(disclosure).map(String::as_str))
        .optional("help", finding.help.reveal(disclosure))
        .optional("mend-line", fix.map(|fix| fix.line.to_string()))
        .lines("mend", fix.map(|fix| fix.text.as_str()))
        .text("fingerprint", &finding.fingerprint(disclosure))
}

struct Script<'a> {
    markup: &'a mut Markup,
    code: &'a CodeDiff,
    disclosure: Disclosure,
}

fn parent_of(element: Element<'_>, site: Site) -> Element<'_> {
    element
        .number("parent", site.parent)
        .optional("parent-partner", site.parent_partner.map(|partner| partner.to_string()))
}

fn node(document: &Document, id: NodeId, label: &OwnedLabel, disclosure: Disclosure) -> Element<'static> {
    let label = Label { kind: label.kind, value: &label.value };
    let element = Element::new(label.kind.tag()).label(disclosure.label(label));
    element.number("node", id).number("line", document.line_number(document.tree.node(id).span()))
}

impl Script<'_> {
    fn write(&mut self) {
        let CodeDiff { old, new, diff, .. } = self.code;
        let is_anonymized = self.disclosure == Disclosure::Anonymized;
        let digest = |document: &Document| (!is_anonymized).then(|| tree_digest(&document.tree));
        let element =
            Element::new("script").optional("old-digest", digest(old)).optional("new-digest", digest(new));
        self.markup.open(element.flag("anonymized", is_anonymized));
        for (edit, step) in diff.edits.iter().zip(Patch::new(diff, &old.tree, &new.tree).steps) {
            self.step(edit, &step);
        }
        self.markup.close("script");
    }

    fn step(&mut self, edit: &Edit, step: &Step) {
        let (name, disclosure) = (edit.op.name(), self.disclosure);
        let element = Element::new(name).number("nodes", edit.nodes).flag("implied", edit.is_implied);
        let (old, new) = (&*self.code.old, &*self.code.new);
        match step {
            Step::Insert(piece) | Step::Delete(piece) => {
                let document = if matches!(step, Step::Insert(_)) { new } else { old };
                self.markup.open(parent_of(element, piece[0].site));
                self.markup.nested(piece.iter().map(|Placed { site, label }| {
                    let element = node(document, site.node, label, disclosure).number("index", site.index);
                    (site.node, site.parent, label.kind.tag(), element)
                }));
            }
            Step::Update { old: before, new: after } => {
                self.markup.open(element);
                self.markup.empty(node(old, before.0, &before.1, disclosure));
                self.markup.empty(node(new, after.0, &after.1, disclosure));
            }
            Step::Move(run) => {
                self.markup.open(element);
                for (name, document, site) in
                    run.iter().flat_map(|&(from, to)| [("from", old, from), ("to", new, to)])
                {
                    let moved = document.tree.node(site.node);
                    let element =
                        Element::new(name).text("tag", moved.kind().tag()).number("node", site.node);
                    let element = element
                        .number("line", document.line_number(moved.span()))
                        .number("index", site.index);
                    self.markup.empty(parent_of(element, site));
                }
            }
        }
        self.markup.close(name);
    }
}
