//! What a comparison for one build says beside its edits.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fortdiff_diff::Disclosure;
use fortdiff_diff::sequence::{align, gaps};
use fortdiff_tree::Document;

use crate::{CodeDiff, FileDiff, Sensitive};

#[derive(Debug, Default)]
pub struct InBuild {
    /// The lines that were added or removed where the build does not compile them.
    pub inactive_lines: usize,
    pub missing_headers: Sensitive<Vec<String>>,
    /// The paths of the changed files that it includes.
    pub through: Sensitive<Vec<String>>,
    /// It is a header, which means nothing by itself.
    pub is_judged_by_includers: bool,
}

pub fn inactive_changed_lines(old: &Document, new: &Document) -> usize {
    fn line(document: &Document, number: usize) -> &[u8] {
        document.text(document.lines().span(number)).trim_ascii()
    }
    let keys = |document: &Document| -> Vec<u64> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        (0..document.lines().count()).map(|number| hasher.hash_one(line(document, number))).collect()
    };
    let count = |document: &Document, numbers: std::ops::Range<usize>| {
        let inactive = numbers.filter(|&number| !document.is_active(document.lines().span(number)));
        inactive.filter(|&number| !line(document, number).is_empty()).count()
    };
    let equal = align(&keys(old), &keys(new));
    let unequal = gaps(&equal, 0..old.lines().count(), 0..new.lines().count());
    unequal.map(|((olds, news), _)| count(old, olds) + count(new, news)).sum()
}

impl CodeDiff {
    /// Each procedure of a file may include the same header.
    pub fn name_header_changes_once(&mut self) {
        let mut named = HashSet::new();
        self.changes.retain(|change| {
            let (document, node) = change.new.map_or((&self.old, change.old), |new| (&self.new, Some(new)));
            let is_from_header =
                node.is_some_and(|id| document.is_from_header(document.tree.node(id).span()));
            !is_from_header || change.breaks_calls || named.insert(change.summary.clone())
        });
    }
}

impl FileDiff {
    pub fn in_build(&self) -> Option<&InBuild> {
        self.code()?.build.as_ref()
    }

    pub fn is_judged_by_includers(&self) -> bool {
        self.in_build().is_some_and(|it| it.is_judged_by_includers)
    }

    /// Whether it differs only by what it includes.
    pub fn is_unchanged_includer(&self) -> bool {
        self.code().is_some_and(|code| code.old.source == code.new.source)
            && self.in_build().is_some_and(|it| !it.through.reveal(Disclosure::Full).is_empty())
    }
}
