//! What a build adds to the verdicts once the files are analysed.

use std::path::Path;

use fortdiff_analysis::Arithmetic;
use fortdiff_results::{CodeDiff, Content, FileDiff, Verdict};
use rustc_hash::FxHashMap;

use super::Judged;
use crate::engine::analyses::{contained, mark_fault};
use crate::engine::indexed::Indexed;

/// The highest verdict among the files that include a header.
#[derive(Clone, Copy)]
struct Includers {
    all: Verdict,
    unchanged: Verdict,
}

impl Indexed<'_> {
    /// `judged` has one item for each file, or none without a build.
    pub fn settle_for_build(&self, files: &mut [FileDiff], judged: &[Judged]) {
        for (file, judged) in files.iter_mut().zip(judged) {
            if judged.arithmetic != Arithmetic::default() {
                self.raise_to_rounding(file, judged.arithmetic);
            }
        }
        let mut by_header: FxHashMap<&Path, Includers> = FxHashMap::default();
        for (file, judged) in files.iter().zip(judged) {
            let unchanged = if file.is_unchanged_includer() { file.verdict } else { Verdict::Identical };
            for header in &judged.headers {
                let known = by_header.entry(header).or_insert(Includers { all: file.verdict, unchanged });
                *known =
                    Includers { all: known.all.max(file.verdict), unchanged: known.unchanged.max(unchanged) };
            }
        }
        for (file, judged) in files.iter_mut().zip(judged) {
            let is_header = file.is_judged_by_includers();
            let Content::Code(code) = &mut file.content else { continue };
            let includers = judged.paths.iter().filter_map(|path| by_header.get(path.as_path()));
            // A header without edits is not to blame for those of an includer.
            let is_edited = !code.diff.edits.is_empty();
            let highest =
                includers.map(|it| if is_edited && is_header { it.all } else { it.unchanged }).max();
            let own = if is_header && is_edited { Verdict::Equivalent } else { file.verdict };
            file.verdict = own.max(highest.unwrap_or(own));
            if is_header {
                code.explanation.across_files = Some(file.verdict);
            }
        }
    }

    fn raise_to_rounding(&self, file: &mut FileDiff, arithmetic: Arithmetic) {
        let Some(compared) = self.of_file(file).filter(|it| !it.code.diff.edits.is_empty()) else { return };
        let all = [compared].into_iter().chain(self.arrivals(file));
        let found =
            contained(|| all.map(|it| self.context().contractions(it, arithmetic)).collect::<Vec<_>>());
        let (Ok(found), Content::Code(code)) = (found, &mut file.content) else { return mark_fault(file) };
        let mut found = found.into_iter();
        let add = |code: &mut CodeDiff, contractions: Option<_>| {
            code.add_contractions(contractions.unwrap_or_default())
        };
        let mut is_raised = add(code, found.next());
        code.arrivals.iter_mut().for_each(|it| is_raised |= add(&mut it.code, found.next()));
        if is_raised {
            file.verdict = file.verdict.max(Verdict::Rounding);
        }
    }
}
