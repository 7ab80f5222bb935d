//! The JSON reports. A field that has been released keeps its name and meaning.

use std::borrow::Cow;

use fortdiff_diff::{Change, CommentEdit, Disclosure, Phrasing};
use fortdiff_results::{
    Affected, CodeDiff, Commit, Condition, EditView, Extent, FileDiff, Finding, Pattern, Place, UnitDiff,
};
use fortdiff_tree::{Document, Node, Span};
use serde::ser::{SerializeMap, SerializeStruct};
use serde::{Serialize, Serializer};

/// The version of every JSON report.
pub(crate) const SCHEMA: u32 = 1;
pub const REPORT_SCHEMA: &str = include_str!("../schemas/report.json");
pub const PARSE_SCHEMA: &str = include_str!("../schemas/parse.json");
/// The most bytes of source that a `text` field quotes.
const QUOTED_BYTES: usize = 400;

#[derive(Serialize)]
struct File<'a> {
    old_path: Option<&'a str>,
    new_path: Option<&'a str>,
    language: &'static str,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<std::borrow::Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    build: Option<Build<'a>>,
    #[serde(flatten)]
    code: Code<'a>,
}

#[derive(Serialize)]
struct Build<'a> {
    inactive_lines: usize,
    missing_headers: &'a [String],
    through: &'a [String],
}

#[derive(Default, Serialize)]
struct Code<'a> {
    edits: Vec<Edit<'a>>,
    changes: Vec<NamedChange<'a>>,
    findings: Vec<FindingFields<'a>>,
    units: Vec<Unit<'a>>,
    comment_edits: Vec<Comment<'a>>,
    old_unparsed: Vec<Excerpt<'a>>,
    new_unparsed: Vec<Excerpt<'a>>,
}

#[derive(Serialize)]
struct Edit<'a> {
    op: &'static str,
    nodes: u32,
    old: Option<Side<'a>>,
    new: Option<Side<'a>>,
}

#[derive(Serialize)]
struct Side<'a> {
    tag: &'static str,
    text: Cow<'a, str>,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
}

#[derive(Serialize)]
struct NamedChange<'a> {
    kind: &'static str,
    unit: String,
    line: usize,
    side: &'static str,
    summary: &'a str,
}

#[derive(Serialize)]
pub(crate) struct FindingFields<'a> {
    rule: &'static str,
    severity: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<&'static str>,
    variable: Option<&'a String>,
    unit: Cow<'a, str>,
    line: usize,
    message: &'a str,
    witness: Option<&'a String>,
    listing: Option<&'a String>,
    help: Option<&'a String>,
    #[serde(rename = "mend")]
    fix: Option<FixFields<'a>>,
    fingerprint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
}

#[derive(Serialize)]
struct FixFields<'a> {
    line: usize,
    text: &'a str,
}

#[derive(Serialize)]
struct Unit<'a> {
    unit: String,
    verdict: &'static str,
    old_line: Option<usize>,
    new_line: Option<usize>,
    edits: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    differs_when: Vec<ConditionFields<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    only: Option<&'static str>,
}

#[derive(Serialize)]
struct ConditionFields<'a> {
    condition: &'a str,
    line: usize,
    side: &'static str,
}

#[derive(Serialize)]
struct Comment<'a> {
    op: &'static str,
    old: Option<Excerpt<'a>>,
    new: Option<Excerpt<'a>>,
}

#[derive(Serialize)]
struct Excerpt<'a> {
    line: usize,
    text: Cow<'a, str>,
}

fn quoted(document: &Document, span: Span) -> Cow<'_, str> {
    let text = document.text(span);
    match text.get(..QUOTED_BYTES).filter(|start| start.len() < text.len()) {
        Some(start) => format!("{}…", String::from_utf8_lossy(start).trim_end_matches('\u{FFFD}')).into(),
        None => String::from_utf8_lossy(text),
    }
}

fn excerpt(document: &Document, span: Span, disclosure: Disclosure) -> Excerpt<'_> {
    Excerpt {
        line: document.line_number(span),
        text: match disclosure {
            Disclosure::Full => quoted(document, span),
            Disclosure::Anonymized => "".into(),
        },
    }
}

fn unparsed(document: &Document, disclosure: Disclosure) -> Vec<Excerpt<'_>> {
    document.unparsed.iter().map(|&span| excerpt(document, span, disclosure)).collect()
}

fn side(place: Place<'_>, phrasing: Phrasing) -> Side<'_> {
    let Place { document, node, span, path } = place;
    let (start, end) = document.extent(span);
    Side {
        tag: node.kind().tag(),
        text: match phrasing.disclosure {
            Disclosure::Full if document.is_verbatim(span) => quoted(document, span),
            _ => phrasing.text(document, node).into(),
        },
        line: start.line,
        column: start.column,
        end_line: end.line,
        end_column: end.column,
        path,
    }
}

pub(crate) fn finding(finding: &Finding, disclosure: Disclosure) -> FindingFields<'_> {
    FindingFields {
        rule: finding.rule.name,
        severity: finding.severity.name(),
        state: finding.state.map(|state| state.name()),
        variable: finding.variable.reveal(disclosure),
        unit: finding.unit.reveal(disclosure),
        line: finding.line,
        message: finding.message(disclosure),
        witness: finding.witness.reveal(disclosure),
        listing: finding.listing.reveal(disclosure),
        help: finding.help.reveal(disclosure),
        fix: finding.fix.reveal(disclosure).map(|fix| FixFields { line: fix.line, text: &fix.text }),
        fingerprint: finding.fingerprint(disclosure),
        path: None,
    }
}

fn code<'a>(code: &'a CodeDiff, phrasing: Phrasing) -> Code<'a> {
    let disclosure = phrasing.disclosure;
    let edit = |EditView { op, nodes, old, new }| Edit {
        op: op.name(),
        nodes,
        old: old.map(|place| side(place, phrasing)),
        new: new.map(|place| side(place, phrasing)),
    };
    fn change<'a>((change, place): (&'a Change, Place), phrasing: Phrasing) -> NamedChange<'a> {
        NamedChange {
            kind: change.kind.name(),
            unit: phrasing.unit_path(place.document, place.node),
            line: place.document.line_number(place.span),
            side: change.side(),
            summary: &change.summary,
        }
    }
    let condition = |it: &'a Condition| ConditionFields {
        condition: it.text.reveal(disclosure),
        line: it.line,
        side: it.side(),
    };
    let unit = |unit: UnitDiff<'a>| Unit {
        unit: unit.path(code, phrasing),
        verdict: unit.verdict.name(),
        old_line: unit.old.map(|node| code.old.line_number(node.span())),
        new_line: unit.new.map(|node| code.new.line_number(node.span())),
        edits: unit.edits,
        obstacle: unit.obstacle,
        differs_when: unit.extent.iter().flat_map(|it| &it.differs_when).map(condition).collect(),
        only: unit.extent.and_then(Extent::only),
    };
    let placed_finding =
        |(found, place): (_, Place<'a>)| FindingFields { path: place.path, ..finding(found, disclosure) };
    let comment = |edit: &CommentEdit| Comment {
        op: edit.op().name(),
        old: edit.old.map(|span| excerpt(&code.old, span, disclosure)),
        new: edit.new.map(|span| excerpt(&code.new, span, disclosure)),
    };
    Code {
        edits: code.edits().into_iter().map(edit).collect(),
        changes: code.all_changes(disclosure).into_iter().map(|placed| change(placed, phrasing)).collect(),
        findings: code.findings_by_variable().into_iter().map(placed_finding).collect(),

        units: code.units(disclosure).into_iter().map(unit).collect(),
        comment_edits: code.comments.reveal(disclosure).iter().map(comment).collect(),
        old_unparsed: unparsed(&code.old, disclosure),
        new_unparsed: unparsed(&code.new, disclosure),
    }
}

pub(crate) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("these types serialize to memory without fail")
}

/// One element of a report's `files`.
pub fn file(diff: &FileDiff, phrasing: Phrasing) -> Vec<u8> {
    to_bytes(&File {
        old_path: diff.old_path.as_deref(),
        new_path: diff.new_path.as_deref(),
        language: diff.language_name(),
        verdict: diff.verdict.name(),
        error: diff.failure(),
        note: diff.note.as_deref(),
        obstacle: diff.obstacle(phrasing.disclosure),
        build: diff.in_build().map(|build| Build {
            inactive_lines: build.inactive_lines,
            missing_headers: build.missing_headers.reveal(phrasing.disclosure),
            through: build.through.reveal(phrasing.disclosure),
        }),
        code: diff.code().map(|diff| code(diff, phrasing)).unwrap_or_default(),
    })
}

/// A comparison's report up to the first element of `files`. [`CLOSING`] ends it.
pub fn opening(
    files: &[FileDiff],
    commit: Option<&Commit>,
    affected: Option<&[Affected]>,
    patterns: &[Pattern],
    disclosure: Disclosure,
) -> Vec<u8> {
    #[derive(Serialize)]
    struct PatternFields<'a> {
        old: &'a str,
        new: &'a str,
        count: usize,
        files: usize,
        verdict: &'static str,
        path: &'a str,
        line: usize,
    }
    #[derive(Serialize)]
    struct AffectedFields<'a> {
        unit: Cow<'a, str>,
        path: &'a str,
        kind: &'static str,
        through: &'a [String],
    }
    #[derive(Serialize)]
    struct Header<'a> {
        schema: u32,
        #[serde(flatten)]
        commit: Option<CommitFields<'a>>,
        verdict: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        affected: Option<Vec<AffectedFields<'a>>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        patterns: Vec<PatternFields<'a>>,
    }
    #[derive(Serialize)]
    struct CommitFields<'a> {
        commit: &'a str,
        parents: &'a [String],
        author: &'a str,
        date: &'a str,
        subject: &'a str,
    }
    let commit = commit.map(|Commit { id, parents, author, date, subject }| CommitFields {
        commit: id,
        parents,
        author: author.reveal(disclosure),
        date,
        subject: subject.reveal(disclosure),
    });
    let affected = affected.map(|units| {
        let fields = units.iter().map(|it| AffectedFields {
            unit: it.unit.reveal(disclosure),
            path: it.path.reveal(disclosure),
            kind: it.kind(),
            through: it.through.reveal(disclosure),
        });
        fields.collect()
    });
    let patterns = patterns.iter().map(|it| PatternFields {
        old: it.old.reveal(disclosure),
        new: it.new.reveal(disclosure),
        count: it.count,
        files: it.files,
        verdict: it.verdict.name(),
        path: &it.example.path,
        line: it.example.line,
    });
    let (verdict, patterns) = (FileDiff::overall(files).name(), patterns.collect());
    let mut header = to_bytes(&Header { schema: SCHEMA, commit, verdict, affected, patterns });
    header.pop();
    header.extend(br#","files":["#);
    header
}

/// The report of `parse` up to the first element of `files`.
pub fn parse_opening() -> Vec<u8> {
    format!(r#"{{"schema":{SCHEMA},"files":["#).into()
}

pub const CLOSING: &[u8] = b"]}\n";

/// One element of the `files` of `parse`.
pub fn parsed(
    path: &str,
    document: Result<&Document, &str>,
    with_tree: bool,
    disclosure: Disclosure,
) -> Vec<u8> {
    #[derive(Serialize)]
    struct Parsed<'a> {
        path: &'a str,
        language: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        form: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a str>,
        unparsed: Vec<Excerpt<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        tree: Option<TreeNode<'a>>,
    }
    let (error, document) = (document.err(), document.ok());
    to_bytes(&Parsed {
        path,
        language: document.map_or("other", |document| document.tree.language.name()),
        form: document.and_then(|document| document.form).map(|form| form.name()),
        error,
        unparsed: document.map(|document| unparsed(document, disclosure)).unwrap_or_default(),
        tree: document.filter(|_| with_tree).map(|document| TreeNode {
            document,
            node: document.tree.root(),
            disclosure,
        }),
    })
}

#[derive(Clone, Copy)]
struct TreeNode<'a> {
    document: &'a Document,
    node: Node<'a>,
    disclosure: Disclosure,
}

struct Attributes<'a>(TreeNode<'a>);
struct Children<'a>(TreeNode<'a>);

impl Serialize for TreeNode<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Node", 4)?;
        fields.serialize_field("tag", self.node.kind().tag())?;
        fields.serialize_field("attributes", &Attributes(*self))?;
        fields.serialize_field("line", &self.document.line_number(self.node.span()))?;
        fields.serialize_field("children", &Children(*self))?;
        fields.end()
    }
}

impl Serialize for Attributes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let label = self.0.node.label();
        let mut map = serializer.serialize_map(None)?;
        for (key, text) in self.0.disclosure.label(label).attributes() {
            map.serialize_entry(&key, &String::from_utf8_lossy(&text))?;
        }
        map.end()
    }
}

impl Serialize for Children<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.node.children().map(|node| TreeNode { node, ..self.0 }))
    }
}
