//! The changed files as the proof of a refactoring reads them: with their macros expanded and C's renames undone.

use std::sync::Arc;

use fortdiff_semantics::Program;
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Document, Language};

use super::c::{self, Renames};
use super::obstacles::Checked;
use crate::readings::{Reading, forms};
use crate::sides::Both;
use crate::surroundings::check_path;

pub type Documents = Both<Arc<Document>>;

/// In how many source forms a compiler may read a file.
pub fn form_count(roots: Both<Unit>) -> usize {
    forms(roots.map(|it| it.document)).len()
}

/// In one of those forms, or in its own if it has no other. `None` if that is the tree that it has.
pub fn expanded<'t>(
    roots: Both<Unit<'t>>,
    programs: Both<&Program<'t>>,
    form: usize,
) -> Checked<Option<Documents>> {
    if roots.all(|it| !it.document.source.is_empty()) {
        check_path(roots, programs)?;
    }
    let forms = forms(roots.map(|it| it.document));
    let reading = Reading::new(roots, programs, forms[form.min(forms.len() - 1)])?;
    let nodes = roots.map(|it| it.node);
    reading.check_layout(nodes)?;
    reading.check_comments(nodes)?;
    if !reading.is_in_other_form() && !reading.has_expanded_macros() {
        return Ok(None);
    }
    match reading.parse(programs)? {
        None => expanded(roots, programs, 0),
        documents => Ok(documents),
    }
}

/// Gives the old versions of the C files the new names.
pub fn undo_renames(files: &mut [&mut Documents]) -> Renames {
    let mut in_c: Vec<_> = files.iter_mut().filter(|it| it.new.tree.language == Language::C).collect();
    let renames = c::renames(&in_c.iter().map(|it| it.each_ref().map(|it| &**it)).collect::<Vec<_>>());
    for documents in in_c.iter_mut().filter(|_| !renames.is_empty()) {
        documents.old = Arc::new(c::renamed(&documents.old, &renames));
    }
    renames
}
