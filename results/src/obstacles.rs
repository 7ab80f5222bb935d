//! Why a file is `changed`.

use std::borrow::Cow;

use fortdiff_diff::{Disclosure, Op};
use fortdiff_tree::{Document, Node};

use crate::{CodeDiff, Content, FileDiff, Verdict};

/// In characters.
const MAX_QUOTE: usize = 60;

/// The first difference that could not be shown harmless, with its line.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub text: String,
    pub relevance: Relevance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relevance {
    /// The change looks like one, so a reviewer wants to know.
    Refactoring,
    /// The diff says it all.
    NewBehaviour,
}

/// The start of a statement, in backticks.
pub fn quoted(document: &Document, statement: Node) -> String {
    let text = String::from_utf8_lossy(document.text(statement.span()));
    let line = text.lines().next().unwrap_or_default().replace('`', "'");
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTE) {
        Some((end, _)) => format!("`{}…`", &line[..end]),
        None => format!("`{line}`"),
    }
}

impl CodeDiff {
    /// What stopped the proof for the whole file, if a person would ask.
    pub fn obstacle(&self, disclosure: Disclosure) -> Option<&str> {
        let across_files = self.explanation.obstacle.reveal(disclosure);
        let relevant =
            across_files.filter(|it| it.relevance == Relevance::Refactoring).map(|it| &it.text[..]);
        let own = || self.explanation.proofs.obstacle(0, 0, disclosure);
        relevant.or_else(own).filter(|_| self.explanation.across_files.is_none())
    }

    fn first_edit(&self) -> Option<String> {
        let edits = self.edits();
        let is_executable = |node: Node| !node.statement().kind().is_specification();
        let line = |it: &&crate::EditView| {
            it.new.or(it.old).map(|it| (!is_executable(it.node), it.document.line_number(it.span)))
        };
        let edit = edits.iter().min_by_key(line)?;
        let (place, version) = edit.new.map(|it| (it, "line")).or(edit.old.map(|it| (it, "old line")))?;
        let statement = place.node.statement();
        let fate = match edit.op {
            Op::Insert if statement.id() == place.node.id() => "is new",
            Op::Delete if statement.id() == place.node.id() => "is gone",
            Op::Move if statement.id() == place.node.id() => "moved",
            _ => "was edited",
        };
        Some(format!(
            "{} at {version} {} {fate}",
            quoted(place.document, statement),
            place.document.line_number(place.span)
        ))
    }
}

impl FileDiff {
    /// Every `changed` file has one, unless it is anonymized.
    pub fn obstacle(&self, disclosure: Disclosure) -> Option<Cow<'_, str>> {
        if self.verdict != Verdict::Changed || disclosure == Disclosure::Anonymized {
            return None;
        }
        Some(match &self.content {
            Content::Code(_) if self.is_judged_by_includers() => "a file that includes it is changed".into(),
            Content::Code(code) => {
                let plain = || code.explanation.obstacle.reveal(disclosure).map(|it| &it.text[..]);
                let found = code.obstacle(disclosure).or_else(plain).map(Cow::from);
                found
                    .or_else(|| code.first_edit().map(Cow::from))
                    .or(self.note.as_deref().map(Cow::from))
                    .unwrap_or("the file came or went".into())
            }
            Content::Failed(reason) => reason.into(),
            _ => "it is not Fortran or C, so nothing is proved of it".into(),
        })
    }
}
