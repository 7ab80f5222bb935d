//! Adds to each new argument list the calls that followed it, and those that did not.

use fortdiff_analysis::{CallOf, Signature};
use fortdiff_diff::{counted, listed};
use fortdiff_results::{Content, FileDiff, Finding};

use super::Project;
use super::indexed::Indexed;

/// What to add to a named change, which is known by its file and its place there.
pub(super) struct Remark {
    file: usize,
    change: usize,
    text: String,
    warning: Option<Finding>,
}

impl Indexed<'_> {
    pub(super) fn remarks_on_calls(&self, files: &[FileDiff], project: Project) -> Vec<Remark> {
        let changes = self.changes(files);
        let (mut signatures, mut places) = (Vec::new(), Vec::new());
        for &(file, compared) in &changes {
            for (at, change) in compared.code.changes.iter().enumerate() {
                if let (true, Some(old), Some(new)) = (change.breaks_calls, change.old, change.new) {
                    signatures.push(Signature { old: compared.old.at_id(old), new: compared.new.at_id(new) });
                    places.push((file, at));
                }
            }
        }
        if signatures.is_empty() {
            return Vec::new();
        }
        let changes: Vec<_> = changes.into_iter().map(|(_, compared)| compared).collect();
        let mut calls = self.context().calls_of(&signatures, &changes);
        calls.retain(|it| !self.is_excluded(it.call.file));
        calls.sort_by_key(|it| it.signature);
        let scope = if matches!(project, Project::None) { " in this file" } else { "" };
        let remark = |calls: &[CallOf]| {
            let place = |it: &CallOf| {
                format!(
                    "{}:{}",
                    self.index.path(it.call.file).display(),
                    it.call.document.line_number(it.call.node.span())
                )
            };
            let stale: Vec<String> = calls.iter().filter(|it| !it.is_updated).map(place).collect();
            let text = match calls.len() - stale.len() {
                _ if stale.is_empty() => format!("; {}{scope} updated", counted(calls.len(), "call")),
                0 => format!("; {}{scope} not updated: {}", counted(stale.len(), "call"), listed(&stale)),
                updated => format!(
                    "; {}{scope} updated, {} not: {}",
                    counted(updated, "call"),
                    stale.len(),
                    listed(&stale)
                ),
            };
            let (file, change) = places[calls[0].signature];
            let warning = (!self.engine.skips_analyses)
                .then(|| self.context().left_behind(signatures[calls[0].signature], calls));
            Remark { file, change, text, warning: warning.flatten() }
        };
        calls.chunk_by(|left, right| left.signature == right.signature).map(remark).collect()
    }
}

impl Remark {
    pub(super) fn add_to(self, files: &mut [FileDiff]) {
        if let Content::Code(code) = &mut files[self.file].content {
            code.changes[self.change].summary += &self.text;
            self.warning.into_iter().for_each(|it| code.explanation.add_finding(it));
        }
    }
}
