//! Runs the analyses on the files of a comparison, and settles their verdicts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use fortdiff_analysis::{Delay, Extras, Surroundings, changed_procedures, delay_transfers, explain, survey};
use fortdiff_results::{Content, FileDiff, Survey};
use fortdiff_tree::Document;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::library::{Shelf, Side};
use super::{Bystanders, Engine};
use crate::inputs::Version;

impl Engine {
    pub(super) fn analyse(&self, files: &mut [FileDiff], bystanders: Bystanders) {
        let mut changed = Vec::new();
        for (file, code) in files.iter().filter_map(|file| Some((file, file.code()?))) {
            changed.extend(
                file.old_path.as_ref().map(|path| (PathBuf::from(path), Side::Old, code.old.clone())),
            );
            changed.extend(
                file.new_path.as_ref().map(|path| (PathBuf::from(path), Side::New, code.new.clone())),
            );
        }
        let list = || bystanders.all_files();
        let shelf = Shelf::new(self, changed, &list);
        let changed_procedures: FxHashSet<&[u8]> =
            files.iter().filter_map(FileDiff::code).flat_map(changed_procedures).collect();
        let explain_file = |file: &FileDiff| {
            let code = file.code().filter(|code| file.new_path.is_some() && !code.diff.edits.is_empty())?;
            let (old, new) = (
                shelf.reader(Side::Old, file.path().as_ref()),
                shelf.reader(Side::New, file.path().as_ref()),
            );
            let (settings, phrasing) = (&self.config.analyses, self.phrasing());
            let around = Surroundings {
                old: &old,
                new: &new,
                changed_procedures: &changed_procedures,
                settings,
                phrasing,
            };
            let arrivals = code.arrivals.iter().map(|it| explain(&it.code, (it.old, it.new), around));
            Some((explain(code, (0, 0), around), arrivals.collect::<Vec<_>>()))
        };
        // A fault in an analysis must not cost the user the diff itself.
        let contained = |file| catch_unwind(AssertUnwindSafe(|| explain_file(file)));
        let explained: Vec<_> = files.par_iter().with_max_len(1).map(contained).collect();
        for (file, explained) in files.iter_mut().zip(explained) {
            if explained.is_err() {
                file.note = Some("not analysed because of a fault in fortdiff; please report it".to_owned());
            }
            let (Content::Code(code), Ok(Some((own, arrivals)))) = (&mut file.content, explained) else {
                continue;
            };
            code.explanation = own;
            for (arrival, explanation) in code.arrivals.iter_mut().zip(arrivals) {
                arrival.code.explanation = explanation;
            }
            if file.old_path.is_some() {
                file.verdict = code.verdict();
            }
        }
    }

    /// The analyses of one version.
    pub fn survey(&self, document: &Document, version: &Version, shelf: &Shelf, extras: Extras) -> Survey {
        if self.skips_analyses {
            return Survey::default();
        }
        let library = shelf.reader(Side::New, &version.path);
        survey(document, &library, &self.config.analyses, self.phrasing(), extras)
    }

    /// The text of one version with its transfers in better places, if there are any.
    pub fn delay_transfers(
        &self,
        document: &Document,
        version: &Version,
        shelf: &Shelf,
        delay: &Delay,
    ) -> Option<Vec<u8>> {
        delay_transfers(document, &shelf.reader(Side::New, &version.path), &self.config.analyses.dma, delay)
    }
}
