//! What the source text around a statement allows a patch to do.

use std::ops::Range;

use fortdiff_semantics::ir::{Counter, Expr, Operator, Procedure};
use fortdiff_tree::{Document, Form, Governs, Kind, Language, Node};

const FREE_LINE_LENGTH: usize = 132;
/// Leaves room for the IF around it, in fixed form too.
const MAX_CONDITION: usize = 54;

pub fn is_c(document: &Document) -> bool {
    document.tree.language == Language::C
}

pub fn is_fixed(document: &Document) -> bool {
    matches!(document.form, Some(Form::Fixed { .. }))
}

pub fn line_length(document: &Document) -> usize {
    match document.form {
        Some(Form::Fixed { line_length }) => line_length,
        _ if is_c(document) => usize::MAX,
        _ => FREE_LINE_LENGTH,
    }
}

fn is_go_to(node: Node) -> bool {
    matches!(node.kind(), Kind::GoTo | Kind::CGoto | Kind::ComputedGoTo | Kind::ArithmeticIf)
}

pub fn is_jump(node: Node) -> bool {
    use Kind as K;
    is_go_to(node)
        || matches!(
            node.kind(),
            K::Return | K::Exit | K::Cycle | K::CReturn | K::CBreak | K::CContinue | K::Stop | K::ErrorStop
        )
}

/// A node's text, if that lies on one line.
pub fn inline_text<'d>(document: &'d Document, node: Node) -> Option<&'d [u8]> {
    Some(document.text(node.span()))
        .filter(|text| !text.is_empty() && !text.contains(&b'\n') && !text.contains(&b'\r'))
}

/// The lines of a statement, counted from 0, if they hold no other code.
pub fn own_lines(document: &Document, node: Node) -> Option<Range<usize>> {
    let (lines, span) = (document.lines(), node.span());
    let (first, last) = (lines.line_of(span.start), lines.last_line_of(span));
    let before = document.source.get(lines.span(first).start as usize..span.start as usize)?.trim_ascii();
    let end = (lines.span(last).end as usize)
        .min((lines.span(last).start as usize).saturating_add(line_length(document)));
    let after = document.source.get(span.end as usize..end).unwrap_or_default().trim_ascii();
    let is_remark = match is_c(document) {
        true => {
            after.starts_with(b"//") && !after.ends_with(b"\\")
                || after.starts_with(b"/*") && memchr::memmem::find(after, b"*/") == Some(after.len() - 2)
        }
        false => after.starts_with(b"!"),
    };
    let is_operator = document.text(span).starts_with(b"_Pragma");
    (before.is_empty() && (after.is_empty() || is_remark) && !is_operator).then_some(first..last + 1)
}

/// Whether C takes it as the one statement of a construct, so that a second would need braces.
pub fn is_unbraced(document: &Document, node: Node) -> bool {
    let Some(parent) = node.parent().filter(|_| is_c(document)) else { return false };
    let mut before = document.source[..node.span().start as usize].trim_ascii_end();
    let comments = &document.comments[..document.comments.partition_point(|it| it.start < node.span().start)];
    for comment in comments.iter().rev() {
        if (comment.end as usize) < before.len() {
            break;
        }
        before = before[..before.len().min(comment.start as usize)].trim_ascii_end();
    }
    parent.kind().is_directive()
        || parent.body().count() == 1 && !parent.kind().is_cpp_frame() && !before.ends_with(b"{")
}

/// Whether its lines can go, or have others put after them, with no other edit.
pub fn is_removable(document: &Document, node: Node) -> bool {
    let is_last_of_case = node
        .parent()
        .is_some_and(|it| matches!(it.kind(), Kind::CCase | Kind::CDefault) && it.end() == node.end());
    own_lines(document, node).is_some()
        && !is_unbraced(document, node)
        && !is_last_of_case
        && previous(node).is_none_or(|it| it.kind() != Kind::CLabel)
}

fn previous(node: Node<'_>) -> Option<Node<'_>> {
    node.parent()?.body().take_while(|it| it.id() < node.id()).last()
}

fn governs_loop(node: Node) -> bool {
    let mut rows = std::iter::once(node).chain(node.head());
    node.kind().is_directive() && rows.any(|it| it.kind().spec().governs == Governs::Loop)
}

/// A loop with its directives, if lines can be put before and after it.
pub fn loop_anchor<'t>(document: &Document, node: Node<'t>) -> Option<Node<'t>> {
    let is_loop = matches!(node.kind(), Kind::Do | Kind::CFor | Kind::CWhile | Kind::CDoWhile);
    let whole = node.ancestors().take_while(|&it| governs_loop(it)).last().unwrap_or(node);
    let end = |it: Node| document.lines().last_line_of(it.span());
    let shares_end = whole.parent().is_some_and(|it| it.kind() == Kind::Do && end(it) == end(whole));
    let has_loose_directive = previous(whole)
        .is_some_and(|it| it.subtree().any(|it| governs_loop(it) && it.body().next().is_none()));
    // A jump to a label just after the loop would pass what is put there.
    let is_plain = is_loop && !shares_end && !has_loose_directive && !node.subtree().any(is_go_to);
    own_lines(document, whole).filter(|_| is_plain).map(|_| whole)
}

/// Whether the last line of an IF holds only its end.
pub fn has_bare_end(document: &Document, node: Node) -> bool {
    own_lines(document, node).is_some_and(|lines| {
        let last = document.text(document.lines().span(lines.end - 1)).trim_ascii().to_ascii_lowercase();
        let is_end = last == b"}" || last.starts_with(b"end if") || last.starts_with(b"endif");
        is_end
            && lines.len() > 1
            && !last.contains(&b';')
            && node
                .body()
                .all(|arm| arm.body().all(|it| document.lines().last_line_of(it.span()) < lines.end - 1))
    })
}

/// Whether the body of a counted loop runs, as source text.
pub fn entry_condition(procedure: &Procedure, counter: &Counter, step: i64) -> Option<Vec<u8>> {
    let operand = |expr: &Expr| {
        let text = inline_text(procedure.document, expr.node)?;
        let is_primary =
            expr.node.is_leaf() || matches!(expr.node.kind(), Kind::Apply | Kind::Member | Kind::CMember);
        Some(if is_primary { text.to_vec() } else { [b"(", text, b")"].concat() })
    };
    // For a strict test, the model has put a step inward around the limit.
    let is_shifted = matches!(counter.last.operator(), Some(Operator::Add | Operator::Subtract));
    let strict =
        counter.last.operands.first().filter(|it| is_shifted && it.node.id() == counter.last.node.id());
    let limit = strict.unwrap_or(&counter.last);
    let is_signed = |expr: &Expr| expr.ty.is_integer() || !procedure.is_c();
    if !(is_signed(&counter.index) && is_signed(&counter.first) && is_signed(limit)
        || counter.index.ty == limit.ty && counter.first.as_integer().is_some())
    {
        return None;
    }
    let sign: &[u8] = match (step > 0, strict.is_some()) {
        (true, true) => b" > ",
        (true, false) => b" >= ",
        (false, true) => b" < ",
        (false, false) => b" <= ",
    };
    Some([&operand(limit)?, sign, &operand(&counter.first)?].concat())
        .filter(|it| fits(procedure.document, it))
}

pub fn while_condition(document: &Document, node: Node) -> Option<Vec<u8>> {
    let test = if is_c(document) { node.head().next() } else { node.child(Kind::While)?.children().next() };
    inline_text(document, test?).filter(|it| fits(document, it)).map(<[u8]>::to_vec)
}

fn fits(document: &Document, condition: &[u8]) -> bool {
    is_c(document) || condition.len() <= MAX_CONDITION
}
