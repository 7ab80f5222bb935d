//! Settles the files that only a proof across files can clear.

use std::path::Path;

use fortdiff_analysis::Conclusion;
use fortdiff_results::{Content, FileDiff};

use super::analyses::contained;
use super::indexed::Indexed;

/// Each with the place of its file.
pub(super) struct Conclusions(Vec<(usize, Option<Conclusion>)>);

impl Indexed<'_> {
    pub(super) fn prove_across_files(&self, files: &[FileDiff]) -> Conclusions {
        let (places, changes): (Vec<usize>, Vec<_>) =
            self.changes(files).into_iter().map(|(at, compared)| (at, (compared, files[at].verdict))).unzip();
        let is_excluded = |path: &Path| self.is_excluded_path(path);
        // After a fault the files stay `changed`, which is right in any case.
        let conclusions =
            contained(|| self.context().prove_across_files(&changes, &is_excluded)).unwrap_or_default();
        Conclusions(places.into_iter().zip(conclusions).collect())
    }
}

impl Conclusions {
    pub(super) fn add_to(self, files: &mut [FileDiff]) {
        for (at, conclusion) in self.0 {
            let file = &mut files[at];
            if let (Content::Code(code), Some(conclusion)) = (&mut file.content, conclusion) {
                conclusion.add_to(&mut code.explanation);
                let verdict = code.explanation.across_files;
                code.arrivals.iter_mut().for_each(|it| it.code.explanation.across_files = verdict);
                file.verdict = verdict.unwrap_or(file.verdict);
            }
        }
    }
}
