//! Lines of the form `file:line:column: kind: text`, which editors can step through.

use fortdiff_diff::Phrasing;
use fortdiff_results::{CodeDiff, Content, FileDiff, Verdict};
use fortdiff_tree::Document;

use crate::github::inert;
use crate::remarks::remarks;
use crate::terminal::printable;
use crate::{Annotation, Checked};

fn line(path: &str, (line, column): (usize, usize), kind: &str, text: &str) -> String {
    format!("{}\n", inert(&printable(&format!("{path}:{line}:{column}: {kind}: {text}"))))
}

/// Where the code of a line starts.
fn position(document: &Document, line: usize) -> (usize, usize) {
    let text = document.text(document.lines().span(line.saturating_sub(1)));
    (line, 1 + text.len() - text.trim_ascii_start().len())
}

fn findings<'d>(annotations: &[Annotation], document_of: impl Fn(&str) -> Option<&'d Document>) -> String {
    let entry = |it: &Annotation| {
        let at =
            document_of(it.path).map_or((it.finding.line, 1), |document| position(document, it.finding.line));
        let text = format!("{} [{}]", it.finding.message(it.disclosure), it.finding.rule.name);
        line(it.path, at, it.finding.severity.name(), &text)
    };
    annotations.iter().map(entry).collect()
}

pub fn analysis(files: &[Checked], phrasing: Phrasing) -> String {
    let document_of = |path: &str| Some(files.iter().find(|it| it.path.ends_with(path))?.document);
    findings(&Annotation::of_analysis(files, phrasing.disclosure), document_of)
}

/// The findings, and then each changed statement of the new version.
pub fn comparison(files: &[FileDiff], phrasing: Phrasing) -> String {
    let document_of = |path: &str| Some(&*files.iter().find(|it| it.path().ends_with(path))?.code()?.new);
    let mut out = findings(&Annotation::of_comparison(files, phrasing.disclosure), document_of);
    for file in files.iter().filter(|it| it.verdict > Verdict::Cosmetic) {
        match &file.content {
            Content::Code(code) if file.old_path.is_some() && file.new_path.is_some() => {
                out += &changes(file.path(), code, phrasing);
            }
            _ => {
                let words =
                    [vec![file.verdict.name().to_owned()], remarks(file, phrasing.disclosure)].concat();
                out += &line(file.path(), (1, 1), "info", &words.join(", "));
            }
        }
    }
    out
}

fn changes(path: &str, code: &CodeDiff, phrasing: Phrasing) -> String {
    let mapping = &code.diff.mapping;
    let (mut out, mut last) = (String::new(), None);
    for edit in code.diff.listed() {
        let old = edit.old.map(|id| code.old.tree.node(id).statement());
        let new = edit.new.or_else(|| mapping.new_of(old?.id())).map(|id| code.new.tree.node(id).statement());
        let (place, text) = match (old, new) {
            (_, Some(new)) => {
                let verb = if mapping.old_of(new.id()).is_some() { "changed" } else { "added" };
                (new, format!("{verb} `{}`", phrasing.text(&code.new, new)))
            }
            (Some(old), None) => {
                // It goes where the last statement before it went.
                let before = (0..old.id()).rev().find_map(|id| mapping.new_of(id)).unwrap_or(0);
                (
                    code.new.tree.node(before).statement(),
                    format!("removed `{}`", phrasing.text(&code.old, old)),
                )
            }
            (None, None) => continue,
        };
        let entry = line(path, position(&code.new, code.new.line_number(place.span())), "info", &text);
        if last.replace(entry.clone()).as_ref() != Some(&entry) {
            out += &entry;
        }
    }
    out
}
