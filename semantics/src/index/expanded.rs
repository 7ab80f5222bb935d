//! A file's text once its own macros and those of its headers are expanded.
//!
//! Up to three proofs read a changed file in this way. In C that is most of their work, so they share it.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fortdiff_parser::{Error, Expansion, expand, reparse};
use fortdiff_tree::{Document, Form};
use rustc_hash::FxHashMap;

use super::{FileId, Version, Wanted};
use crate::Program;
use crate::ir::Unit;

/// Enough for an ordinary commit. One expansion lists each use of a macro in its headers, and may take megabytes.
const MAX_SHARED: usize = 32;

pub struct ExpandedFile {
    /// Empty for a file that cpp does not run on.
    pub expansion: Expansion,
    form: Option<Form>,
    document: OnceLock<Result<Arc<Document>, Error>>,
}

pub(super) type ExpandedFiles = Mutex<FxHashMap<(FileId, Version, Option<Form>), Arc<ExpandedFile>>>;

impl<'t> Program<'t> {
    /// `None` if it takes too much work.
    pub fn expanded(&self, file: Unit<'t>, form: Option<Form>) -> Option<Arc<ExpandedFile>> {
        let shared = || self.index.expanded.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (file.file, self.version, form);
        if let Some(known) = shared().get(&key) {
            return Some(known.clone());
        }
        let header = |operand: &[u8]| {
            let path = self.arena.list(operand.get(1..operand.len().checked_sub(1)?)?);
            self.find(Wanted::File(path), file).map(|it| it.document)
        };
        let expansion = if file.document.runs_cpp() {
            expand(file.document, form, &header)?
        } else {
            Expansion::default()
        };
        let expanded = Arc::new(ExpandedFile { expansion, form, document: OnceLock::new() });
        let mut shared = shared();
        Some(if shared.len() < MAX_SHARED { shared.entry(key).or_insert(expanded).clone() } else { expanded })
    }

    /// Parses what [`Self::expanded`] gave for a file.
    pub fn parse_expanded(&self, file: Unit<'t>, expanded: &ExpandedFile) -> Result<Arc<Document>, Error> {
        let ExpandedFile { expansion, form, document } = expanded;
        let text = if expansion.uses.is_empty() { file.document.parsed_text() } else { &expansion.text };
        let macros = self.macros(file).of_headers();
        document.get_or_init(|| reparse(file.document, text.to_vec(), *form, &macros).map(Arc::new)).clone()
    }
}
