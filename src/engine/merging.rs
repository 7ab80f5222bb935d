//! Merges three versions of a file by their structure, or else as git would.

use std::sync::Arc;

use anyhow::{Context, Result};
use fortdiff_analysis::merge_hazards;
use fortdiff_parser::{Options, Suffix, parse};
use fortdiff_rewrite::merge::{Markers, Merged, Refusal, Versions, merge};
use fortdiff_tree::Document;

use super::{Engine, Loaded, analyses};
use crate::inputs::Version;
use crate::inputs::git::merge_lines;

pub struct MergeOutcome {
    pub text: Vec<u8>,
    pub has_conflicts: bool,
    /// Why the result is git's, or what is wrong with a clean one.
    pub remarks: Vec<String>,
}

impl Engine {
    /// With `has_one_name`, all versions bear the result's name, which may not fit the source form of each.
    pub fn merge(
        &self,
        versions: &Versions<Version>,
        markers: &Markers,
        has_one_name: bool,
    ) -> Result<MergeOutcome> {
        let read = |version: &Version| self.bytes_of(version);
        let texts = Versions {
            base: read(&versions.base)?,
            ours: read(&versions.ours)?,
            theirs: read(&versions.theirs)?,
        };
        let by_git = |remarks: Vec<String>| {
            let (text, has_conflicts) = merge_lines(texts.each_ref().map(Vec::as_slice), markers)
                .with_context(|| versions.ours.name())?;
            anyhow::Ok(MergeOutcome { text, has_conflicts, remarks })
        };
        let instead = |reason: &dyn std::fmt::Display| {
            by_git(vec![format!("merged by lines, as git does, because {reason}")])
        };
        let suffix = Suffix::of(&versions.ours.path);
        let load = |version: &Version, text: &Vec<u8>| {
            let options = self.config.options(version, suffix)?;
            let Loaded::Code(document) = self.interpret(version, Ok(text.clone()), Some(options)) else {
                return None;
            };
            Some(if has_one_name { in_likelier_form(document, options) } else { document })
        };
        let (base, (ours, theirs)) = rayon::join(
            || load(&versions.base, &texts.base),
            || rayon::join(|| load(&versions.ours, &texts.ours), || load(&versions.theirs, &texts.theirs)),
        );
        let (Some(base), Some(mut ours), Some(mut theirs)) = (base, ours, theirs) else {
            return instead(&"a version cannot be read as Fortran or C");
        };
        if ours.tree.language != theirs.tree.language {
            return instead(&"the versions are in different languages");
        }
        // The result takes the name that the side which converted the file gave it, and so must take its form.
        let form = |it: &Document| it.form.map(|it| it.name());
        let mut markers = markers.clone();
        if has_one_name && form(&ours) == form(&base) && form(&theirs) != form(&base) {
            std::mem::swap(&mut ours, &mut theirs);
            markers.is_swapped = true;
        }
        let documents = Versions { base: &*base, ours: &*ours, theirs: &*theirs };
        let options = Options::like(&ours, ours.form);
        let has_one_form = form(&ours) == form(&base) && form(&theirs) == form(&base);
        let merged =
            analyses::contained(|| merge(documents, options, &markers)).unwrap_or(Err(Refusal::NotAsPlanned));
        // What git merges, users expect to merge.
        let as_clean = |plain: &MergeOutcome| {
            if !has_one_form || plain.has_conflicts {
                return None;
            }
            let merged = parse(plain.text.clone(), options).ok()?;
            (merged.unparsed.len() <= ours.unparsed.len().max(theirs.unparsed.len()))
                .then(|| self.clean(merged.into(), [ours.clone(), theirs.clone()]))
        };
        match merged {
            Ok(Merged::Clean(merged)) => Ok(self.clean((*merged).into(), [ours.clone(), theirs.clone()])),
            Ok(Merged::Conflicted(text)) => {
                let clean = by_git(Vec::new()).ok().as_ref().and_then(as_clean);
                Ok(clean.unwrap_or(MergeOutcome { text, has_conflicts: true, remarks: Vec::new() }))
            }
            Err(refusal) => {
                let mut outcome = instead(&refusal)?;
                outcome.remarks.extend(as_clean(&outcome).into_iter().flat_map(|it| it.remarks));
                Ok(outcome)
            }
        }
    }

    fn clean(&self, merged: Arc<Document>, sides: [Arc<Document>; 2]) -> MergeOutcome {
        let hazards =
            || if self.skips_analyses { Vec::new() } else { merge_hazards(&merged, &sides, self.phrasing()) };
        let remarks = analyses::contained(hazards).unwrap_or_default();
        MergeOutcome { text: merged.source.clone(), has_conflicts: false, remarks }
    }
}

/// The reading with the fewer statements that do not parse.
fn in_likelier_form(document: Arc<Document>, options: Options) -> Arc<Document> {
    use fortdiff_parser::FormChoice::{Fixed, Free};
    if document.unparsed.is_empty() || document.form.is_none() || options.form.is_some() {
        return document;
    }
    let readings = [Free, Fixed]
        .into_iter()
        .filter_map(|form| parse(document.source.clone(), Options { form: Some(form), ..options }).ok());
    readings
        .filter(|it| it.unparsed.len() < document.unparsed.len())
        .min_by_key(|it| it.unparsed.len())
        .map_or(document.clone(), Arc::new)
}
