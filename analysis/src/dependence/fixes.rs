//! The fixes that findings suggest.

use fortdiff_results::Fix;
use fortdiff_rewrite::Editor;
use fortdiff_semantics::ir::Directive;
use fortdiff_tree::Document;

/// `opening` is how a new clause begins, such as `private(` or `reduction(+:`.
pub fn add_to_clause(document: &Document, directive: &Directive, opening: &str, name: &str) -> Option<Fix> {
    let mut editor = Editor::new(document);
    editor.add_to_clause(directive.node, directive.family(), opening, name);
    let edited = editor.finish_line()?;
    Some(Fix { line: edited.number + 1, text: String::from_utf8(edited.lines.join(&b'\n')).ok()? })
}
