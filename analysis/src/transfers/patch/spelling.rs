//! The text of a transfer, and of a directive that keeps only some of its arrays.

use fortdiff_tree::{Document, Family, Kind, Node};

use super::draft::{Draft, Line};
use super::source::{inline_text, is_c, is_fixed, is_removable, line_length, own_lines};
use crate::transfers::plan::{Transfer, TransferKind};

fn is_motion(clause: Node) -> bool {
    matches!(clause.kind(), Kind::AccDevice | Kind::AccHost | Kind::AccSelf | Kind::OmpTo | Kind::OmpFrom)
}

/// The arrays that an update names, in the order written.
pub fn items(directive: Node<'_>) -> Vec<Node<'_>> {
    let mut items: Vec<Node> =
        directive.head().filter(|&it| is_motion(it)).flat_map(Node::children).collect();
    items.sort_by_key(|it| it.span().start);
    items
}

pub fn sentinel(document: &Document, family: Option<Family>) -> &'static [u8] {
    match (is_c(document), family == Some(Family::OpenAcc)) {
        (true, true) => b"#pragma acc ",
        (true, false) => b"#pragma omp ",
        (false, true) => b"!$acc ",
        (false, false) => b"!$omp ",
    }
}

/// Whether a patch can take the transfer from its place and write it elsewhere.
pub fn is_editable(document: &Document, transfer: &Transfer) -> bool {
    let node = transfer.site.own_node();
    let is_one_call = node.kind() == Kind::Call
        || node.kind() == Kind::CExpression && node.children().all(|it| it.kind() == Kind::Apply);
    let can_stand_alone = || {
        let all = items(node);
        all.len() == 1 || all.iter().all(|&item| one_line(document, node, &[item]).is_some())
    };
    is_removable(document, node)
        && !node
            .subtree()
            .any(|it| matches!(it.kind(), Kind::InlineConditional | Kind::InlineCpp | Kind::MacroClause))
        && if transfer.form == TransferKind::Dma { is_one_call } else { can_stand_alone() }
}

/// An update with only these of its arrays, if that fits on a line.
fn one_line(document: &Document, directive: Node, kept: &[Node]) -> Option<Line> {
    let (lines, spec) = (document.lines(), directive.kind().spec());
    let first = document.text(lines.span(lines.line_of(directive.span().start)));
    let margin =
        if is_fixed(document) { &[][..] } else { &first[..first.len() - first.trim_ascii_start().len()] };
    let mut text = [margin, sentinel(document, spec.family), spec.layout.as_bytes()].concat();
    let mut clauses: Vec<Node> = directive.head().collect();
    clauses.sort_by_key(|it| it.span().start);
    for clause in clauses {
        let own = kept.iter().filter(|it| clause.contains(it.id())).map(|&it| inline_text(document, it));
        let own: Vec<&[u8]> = own.collect::<Option<_>>()?;
        if !is_motion(clause) {
            text.extend([b" ", inline_text(document, clause)?].concat());
        } else if !own.is_empty() {
            text.extend(
                [b" ", clause.kind().spec().layout.as_bytes(), b"(", &own.join(&b", "[..]), b")"].concat(),
            );
        }
    }
    Some(text).filter(|it| it.len() <= line_length(document))
}

/// The lines of a transfer statement with only these of its arrays. A DMA call has none.
pub fn with_items(draft: &Draft, statement: Node, kept: &[Node]) -> Vec<Line> {
    if kept.len() == items(statement).len() {
        return own_lines(draft.document, statement)
            .into_iter()
            .flatten()
            .map(|it| draft.line(it).to_vec())
            .collect();
    }
    let (mut lines, mut rest) = (Vec::new(), kept);
    while !rest.is_empty() {
        let fitting = (1..=rest.len())
            .map_while(|count| Some((count, one_line(draft.document, statement, &rest[..count])?)));
        let Some((count, line)) = fitting.last() else { break };
        lines.push(line);
        rest = &rest[count..];
    }
    lines
}

/// Takes these arrays out of a transfer statement, or takes the statement away if it then has none.
pub fn withdraw(draft: &mut Draft, statement: Node, gone: &[Node], is_kept_elsewhere: bool) {
    let Some(lines) = own_lines(draft.document, statement) else { return };
    let mut kept = items(statement);
    kept.retain(|item| gone.iter().all(|it| it.id() != item.id()));
    let (document, margin) = (draft.document, draft.margin(lines.start));
    // A comment outlives the code beside it.
    let comments = document
        .comments
        .iter()
        .filter(|it| !is_kept_elsewhere && lines.contains(&document.lines().line_of(it.start)));
    draft.add(lines.start, comments.map(|&it| [&margin, document.text(it)].concat()).collect::<Vec<_>>());
    if !kept.is_empty() {
        draft.add(lines.start, with_items(draft, statement, &kept));
    }
    draft.remove(lines);
}
