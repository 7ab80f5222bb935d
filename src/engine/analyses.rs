//! Runs the analyses on the files of a comparison, and settles their verdicts.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fortdiff_analysis::{Compared, Impact};
use fortdiff_results::{Affected, Arrival, Content, Explanation, Extent, FileDiff, Verdict};
use fortdiff_semantics::index::{FileId, Version};
use fortdiff_tree::NodeId;
use rayon::prelude::*;

use super::indexed::Indexed;
use super::{Described, Project};

const FAULT: &str = "not analysed because of a fault in fortdiff; please report it";

/// Of a file, and of each procedure that came to it from another.
struct Explained {
    own: Explanation,
    arrivals: Vec<Explanation>,
}

/// A fault in an analysis must not cost the user the diff itself.
pub(super) fn contained<T>(analysis: impl FnOnce() -> T) -> std::thread::Result<T> {
    catch_unwind(AssertUnwindSafe(analysis))
}

/// A verdict that was not confirmed does not stand.
pub(super) fn mark_fault(file: &mut FileDiff) {
    (file.note, file.verdict) = (Some(FAULT.to_owned()), Verdict::Changed);
}

impl Indexed<'_> {
    /// Settles the verdict on a file without the analyses.
    pub(super) fn confirm(&self, file: &mut FileDiff) {
        let Some(compared) = self.of_file(file) else { return };
        match (contained(|| self.context().confirm(compared)), &mut file.content) {
            (Ok(explanation), Content::Code(code)) => {
                code.explanation = explanation;
                file.verdict = code.verdict();
            }
            _ => mark_fault(file),
        }
    }

    /// Explains the changed files, and gives the unchanged ones in which the changes lead to findings.
    pub(super) fn analyse(&self, files: &mut [FileDiff], project: Project) -> Vec<FileDiff> {
        let mut changes: Vec<Compared> = files.iter().filter_map(|file| self.of_file(file)).collect();
        changes.extend(files.iter().flat_map(|file| self.arrivals(file)));
        let impact = contained(|| self.context().impact(&changes)).unwrap_or_default();
        let mut unchanged = impact.unchanged_files.clone();
        unchanged.retain(|&file| !project.has_path_filter() && !self.is_excluded(file));
        let explain_unchanged = |file| self.explain_unchanged(file, &impact);
        let find_affected =
            || unchanged.into_par_iter().with_max_len(1).filter_map(explain_unchanged).collect();
        let settle = || {
            self.explain_all(files, &impact);
            self.prove_further(files);
        };
        rayon::join(settle, find_affected).1
    }

    fn explain_all(&self, files: &mut [FileDiff], impact: &Impact) {
        let explained: Vec<_> =
            files.par_iter().with_max_len(1).map(|file| contained(|| self.explain(file, impact))).collect();
        for (file, explained) in files.iter_mut().zip(explained) {
            match (&mut file.content, explained) {
                (_, Err(_)) => mark_fault(file),
                (Content::Code(code), Ok(Some(Explained { own, arrivals }))) => {
                    code.explanation = own;
                    for (arrival, explanation) in code.arrivals.iter_mut().zip(arrivals) {
                        arrival.code.explanation = explanation;
                    }
                    if file.old_path.is_some() {
                        file.verdict = code.verdict();
                    }
                }
                _ => {}
            }
        }
    }

    /// For the files that are still `changed`.
    fn prove_further(&self, files: &mut [FileDiff]) {
        // A proof across files seldom clears one, so the extents do not wait for it.
        let find_extents = || files.par_iter().with_max_len(1).map(|it| self.extents(it)).collect::<Vec<_>>();
        let (conclusions, extents) = rayon::join(|| self.prove_across_files(files), find_extents);
        conclusions.add_to(files);
        for (file, extents) in files.iter_mut().zip(extents) {
            if let (Content::Code(code), Verdict::Changed) = (&mut file.content, file.verdict) {
                code.explanation.extents = extents;
            }
        }
    }

    pub(super) fn affected(&self, files: &[FileDiff]) -> Vec<Affected> {
        let changes: Vec<_> =
            self.changes(files).into_iter().map(|(at, it)| (it, files[at].verdict)).collect();
        let others = files.iter().filter(|it| it.verdict == Verdict::Changed && it.code().is_none());
        self.context()
            .affected(&changes, &Vec::from_iter(others.map(FileDiff::path)), &|file| self.is_excluded(file))
    }

    fn extents(&self, file: &FileDiff) -> BTreeMap<NodeId, Extent> {
        let compared = self.of_file(file).filter(|_| file.verdict == Verdict::Changed);
        // After a fault the units may always differ, which is right in any case.
        compared.and_then(|it| contained(|| self.context().extents(it)).ok()).unwrap_or_default()
    }

    pub(super) fn find_calls(&self, file: &mut FileDiff, described: Described) {
        let Some(Compared { code, old, new }) = self.of_file(file) else { return };
        let is_described = |old: Option<NodeId>| {
            described == Described::All || old.is_none_or(|id| !code.diff.mapping.is_whole(id))
        };
        let find = || {
            let context = self.context();
            [
                context.calls(old, Version::Old, |node| is_described(Some(node.id()))),
                context.calls(new, Version::New, |node| is_described(code.diff.mapping.old_of(node.id()))),
            ]
        };
        match (contained(find), &mut file.content) {
            (Ok(found), Content::Code(code)) => code.calls = found,
            _ => file.note = Some(FAULT.to_owned()),
        }
    }

    pub(super) fn arrivals<'c>(&'c self, file: &'c FileDiff) -> impl Iterator<Item = Compared<'c>> {
        let moved = |arrival: &'c Arrival| {
            let Compared { code, old, new } = self.compared(&arrival.from, file.path(), &arrival.code)?;
            Some(Compared { code, old: old.at_id(arrival.old), new: new.at_id(arrival.new) })
        };
        file.code().into_iter().flat_map(|code| &code.arrivals).filter_map(moved)
    }

    fn explain(&self, file: &FileDiff, impact: &Impact) -> Option<Explained> {
        let (context, compared) = (self.context(), self.of_file(file).filter(|_| file.new_path.is_some())?);
        let arrivals = self.arrivals(file).map(|moved| context.explain(moved, impact)).collect();
        Some(Explained { own: context.explain(compared, impact), arrivals })
    }

    fn explain_unchanged(&self, file: FileId, impact: &Impact) -> Option<FileDiff> {
        let (root, document) = (self.index.root(file)?, self.index.document(file)?);
        let mut code = self.engine.diff_code(document.clone(), document.clone(), (0, 0));
        let explained =
            contained(|| self.context().explain(Compared { code: &code, old: root, new: root }, impact));
        let note = explained.is_err().then(|| FAULT.to_owned());
        code.explanation = explained.unwrap_or_default();
        if code.explanation.findings.is_empty() && note.is_none() {
            return None;
        }
        let path = Some(self.index.path(file).to_string_lossy().into_owned());
        Some(FileDiff {
            old_path: path.clone(),
            new_path: path,
            verdict: Verdict::Identical,
            content: Content::Code(Box::new(code)),
            note,
        })
    }
}
