//! An *overlay* is an index in which other documents take the place of some files, as their expansions do in a proof.
//!
//! Each file keeps its id, so what the *base* has found out about the other files still holds, unless it depends
//! on one that is replaced.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use fortdiff_tree::Document;

use super::outline::{Answers, FileAnswers};
use super::{File, FileId, Index};
use crate::ir::Unit;

pub(super) struct Overlay<'s> {
    pub base: &'s Index<'s>,
    pub replaced: BTreeMap<FileId, File>,
    /// For each file that is not replaced, the answers that may differ from those of the base.
    answers: OnceLock<Box<[FileAnswers]>>,
}

impl Index<'_> {
    pub fn with_documents(&self, documents: impl IntoIterator<Item = (FileId, Arc<Document>)>) -> Index<'_> {
        let replace = |(id, document): (FileId, Arc<Document>)| {
            let original = self.file(id);
            (
                id,
                File {
                    document: Some(document).into(),
                    ..File::new(original.listed.clone(), original.position)
                },
            )
        };
        let replaced = documents.into_iter().map(replace).collect();
        let overlay = Overlay { base: self, replaced, answers: OnceLock::new() };
        Index { overlay: Some(overlay), ..Index::new(self.tree) }
    }

    pub(crate) fn base(&self) -> Option<&Index<'_>> {
        self.overlay.as_ref().map(|it| it.base)
    }

    /// The index under all overlays, which holds the files and searches them.
    pub(super) fn original(&self) -> &Index<'_> {
        self.base().map_or(self, Index::original)
    }

    /// Whether the base has another document for a file.
    pub(crate) fn replaces(&self, file: FileId) -> bool {
        self.overlay.as_ref().is_some_and(|it| it.replaced.contains_key(&file))
    }

    /// The files for which the original has another document. One may be listed twice.
    pub(super) fn replaced_files(&self) -> impl Iterator<Item = FileId> {
        let overlays = std::iter::successors(self.overlay.as_ref(), |it| it.base.overlay.as_ref());
        overlays.flat_map(|it| it.replaced.keys().copied())
    }

    /// Corrects what a search of the original has found, by a test of each replaced file.
    pub(super) fn corrected(&self, mut found: Vec<FileId>, test: impl Fn(FileId) -> bool) -> Vec<FileId> {
        for file in self.replaced_files() {
            match (found.binary_search(&file), test(file)) {
                (Ok(at), false) => _ = found.remove(at),
                (Err(at), true) => found.insert(at, file),
                _ => {}
            }
        }
        found
    }

    /// The answers about one unit, BLOCK or type definition that all tasks share.
    pub(crate) fn answers(&self, scope: Unit) -> &Answers {
        let outline = self.outline(scope);
        let of_file = match &self.overlay {
            Some(overlay) if !self.replaces(scope.file) => {
                let unset = || self.original().all_files().map(|_| OnceLock::new()).collect();
                &overlay.answers.get_or_init(unset)[scope.file.0 as usize]
            }
            _ => &self.file(scope.file).answers,
        };
        let unanswered = || outline.scopes.iter().map(|_| Answers::default()).collect();
        let at =
            outline.scopes.binary_search(&scope.node.id()).expect("a unit, a BLOCK or a type definition");
        &of_file.get_or_init(unanswered)[at]
    }
}
