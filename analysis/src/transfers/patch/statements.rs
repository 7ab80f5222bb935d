//! The text of a transfer statement, and of an update that keeps only some of its arrays.

use fortdiff_rewrite::{Editor, Layout, Line};
use fortdiff_tree::{Kind, Node};

use super::source::is_removable;
use crate::transfers::Direction;
use crate::transfers::plan::{Transfer, TransferKind};

fn is_motion_clause(clause: Node) -> bool {
    Direction::of_clause(clause.kind()).is_some()
}

/// The arrays that an update names, in the order written. A DMA call has none.
pub fn items(statement: Node<'_>) -> Vec<Node<'_>> {
    let mut items: Vec<Node> =
        statement.head().filter(|&it| is_motion_clause(it)).flat_map(Node::children).collect();
    items.sort_by_key(|it| it.span().start);
    items
}

/// Whether a patch can take the transfer from its place and write it elsewhere.
pub fn is_editable(layout: Layout, transfer: &Transfer) -> bool {
    let node = transfer.site.own_node();
    let depends_on_cpp = node
        .subtree()
        .any(|it| matches!(it.kind(), Kind::InlineConditional | Kind::InlineCpp | Kind::MacroClause));
    if depends_on_cpp || !is_removable(layout.document, node) {
        return false;
    }
    if transfer.kind == TransferKind::Dma {
        return node.kind() == Kind::Call
            || node.kind() == Kind::CExpression && node.children().all(|it| it.kind() == Kind::Apply);
    }
    let all = items(node);
    all.len() == 1 || all.iter().all(|&item| one_line(layout, node, &[item]).is_some())
}

/// An update with only these of its arrays, if that fits on a line.
fn one_line(layout: Layout, directive: Node, kept: &[Node]) -> Option<Line> {
    let spec = directive.kind().spec();
    let mut clauses: Vec<Node> = directive.head().collect();
    clauses.sort_by_key(|it| it.span().start);
    let mut parts = vec![spec.layout.as_bytes().to_vec()];
    for clause in clauses {
        if !is_motion_clause(clause) {
            parts.push(layout.inline_text(clause)?.to_vec());
            continue;
        }
        let own = kept.iter().filter(|it| clause.contains(it.id())).map(|&it| layout.inline_text(it));
        let own: Vec<&[u8]> = own.collect::<Option<_>>()?;
        if !own.is_empty() {
            parts.push([clause.kind().spec().layout.as_bytes(), b"(", &own.join(&b", "[..]), b")"].concat());
        }
    }
    layout.directive(layout.first_line_of(directive), spec.family, &parts.join(&b' '))
}

/// The lines of a transfer statement with only these of its arrays. With all of them, the text is as written.
pub fn with_items(layout: Layout, statement: Node, kept: &[Node]) -> Vec<Line> {
    if kept.len() == items(statement).len() {
        return layout.own_lines(statement).unwrap_or_default().map(|it| layout.line(it).to_vec()).collect();
    }
    let mut lines = Vec::new();
    let mut rest = kept;
    loop {
        let fitting =
            (1..=rest.len()).map_while(|count| Some((count, one_line(layout, statement, &rest[..count])?)));
        let Some((count, line)) = fitting.last() else { return lines };
        lines.push(line);
        rest = &rest[count..];
    }
}

/// What becomes of the comments of a statement that loses arrays.
#[derive(Clone, Copy, PartialEq)]
pub enum Comments {
    Stay,
    /// The whole statement is written elsewhere, with them.
    Moved,
}

/// Takes these arrays out of a transfer statement, or takes the statement away if it then has none.
pub fn remove_items(editor: &mut Editor, statement: Node, removed: &[Node], comments: Comments) {
    let Some(lines) = editor.layout.own_lines(statement) else { return };
    if comments == Comments::Stay {
        editor.keep_comments(lines.clone());
    }
    let mut kept = items(statement);
    kept.retain(|item| removed.iter().all(|it| it.id() != item.id()));
    if !kept.is_empty() {
        editor.insert_lines(lines.start, with_items(editor.layout, statement, &kept));
    }
    editor.delete_lines(lines);
}
