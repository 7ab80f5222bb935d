//! `--format patch`: the changes to code, without those to its layout and comments.

use std::path::Path;

use fortdiff_parser::Options;
use fortdiff_report::unified;
use fortdiff_results::{Content, FileDiff};
use fortdiff_rewrite::transplant;

/// `git apply` skips the lines that say what is left out.
pub fn file(diff: &FileDiff) -> Vec<u8> {
    let remark = |text: &str| format!("# {}: {text}\n", diff.path().escape_debug()).into_bytes();
    let (old_path, new_path) =
        (diff.old_path.as_deref().map(Path::new), diff.new_path.as_deref().map(Path::new));
    // A renamed file keeps its old name, since it keeps its old source form.
    let patch =
        |old: &[u8], new: &[u8]| unified::between([old_path, new_path.and(old_path.or(new_path))], old, new);
    let hunks = match &diff.content {
        Content::Same(_) => Vec::new(),
        Content::Text { old, new } => patch(old, new),
        Content::Opaque(what) => remark(&format!("left out, as a {what}")),
        Content::Failed(_) => remark("left out, since it could not be compared"),
        Content::Code(code) if old_path.is_none() || new_path.is_none() => {
            patch(&code.old.source, &code.new.source)
        }
        Content::Code(code) => {
            match transplant(&code.old, &code.new, Options::like(&code.old, code.old.form)) {
                Some(edited) => patch(&code.old.source, &edited),
                None => [
                    remark("with its new layout, since its edits do not fit the old one"),
                    unified::between([old_path, new_path], &code.old.source, &code.new.source),
                ]
                .concat(),
            }
        }
    };
    match &diff.note {
        Some(note) => [remark(note), hunks].concat(),
        None if hunks.is_empty() && old_path.is_some() != new_path.is_some() => {
            remark("left out, as an empty file")
        }
        None => hunks,
    }
}
