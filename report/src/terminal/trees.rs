//! What `parse` prints for a person.

use fortdiff_diff::{Disclosure, counted};
use fortdiff_tree::Document;

use super::canvas::{BOLD, Canvas, NAMED, PLAIN, QUIET, WARNING};

/// Deeper nodes are not indented further, and say their depth instead.
const DEEPEST_INDENT: usize = 60;

/// One line for the file, and one for each statement that did not parse.
pub fn parse_summary(path: &str, document: &Document, color: bool, disclosure: Disclosure) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color };
    let form = document.form.map_or(String::new(), |form| format!(", {} form", form.name()));
    canvas.text(BOLD, path);
    let (language, nodes) = (document.tree.language.name(), counted(document.tree.size(), "node"));
    canvas.text(PLAIN, &format!(": {language}{form}, {nodes}, {} unparsed", document.unparsed.len()));
    canvas.end_line();
    for &span in &document.unparsed {
        canvas.text(WARNING, &format!("{path}:{}: did not parse", document.line_number(span)));
        if disclosure == Disclosure::Full {
            let text = String::from_utf8_lossy(document.text(span));
            canvas.text(PLAIN, &format!(": {}", text.lines().next().unwrap_or_default()));
        }
        canvas.end_line();
    }
    canvas.out
}

/// One node a line, indented by depth.
pub fn tree(document: &Document, color: bool, disclosure: Disclosure) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color };
    let mut ends = Vec::new();
    for node in document.tree.root().subtree() {
        while ends.pop_if(|end| *end <= node.id()).is_some() {}
        canvas.number(QUIET, document.line_number(node.span()), 5);
        canvas.blanks(2 + 2 * ends.len().min(DEEPEST_INDENT));
        if ends.len() > DEEPEST_INDENT {
            canvas.text(QUIET, &format!("[{}] ", ends.len()));
        }
        canvas.text(if node.kind().is_statement() { NAMED } else { PLAIN }, node.kind().tag());
        for (key, text) in disclosure.label(node.label()).attributes() {
            canvas.text(QUIET, &format!(" {key}="));
            canvas.text(PLAIN, &String::from_utf8_lossy(&text));
        }
        canvas.end_line();
        ends.push(node.end());
    }
    canvas.out
}
