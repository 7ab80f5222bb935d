//! Where the syntax around a statement lets a patch add or remove lines, and the source text of loop tests.

use std::ops::Range;

use fortdiff_rewrite::Layout;
use fortdiff_semantics::ir::{Counter, Expr, Operator, Procedure};
use fortdiff_tree::{Document, Governs, Kind, Node};

/// Leaves room for the IF around it, in fixed form too.
const MAX_CONDITION: usize = 54;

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

/// Whether C takes it as the one statement of a construct, so that a second would need braces.
pub fn is_unbraced(layout: Layout, node: Node) -> bool {
    let Some(parent) = node.parent() else { return false };
    if !layout.is_c() {
        return false;
    }
    let is_only_statement = parent.body().count() == 1 && !parent.kind().is_cpp_frame();
    parent.kind().is_directive() || is_only_statement && !layout.code_before(node).ends_with(b"{")
}

/// Whether its lines can go, or have others put after them, with no other edit.
pub fn is_removable(document: &Document, node: Node) -> bool {
    let layout = Layout::of(document);
    // A label of C needs a statement after it.
    let is_last_of_case = node
        .parent()
        .is_some_and(|it| matches!(it.kind(), Kind::CCase | Kind::CDefault) && it.end() == node.end());
    layout.own_lines(node).is_some()
        && !is_unbraced(layout, node)
        && !is_last_of_case
        && previous(node).is_none_or(|it| it.kind() != Kind::CLabel)
}

fn previous(node: Node<'_>) -> Option<Node<'_>> {
    node.parent()?.body().take_while(|it| it.id() < node.id()).last()
}

fn governs_loop(node: Node) -> bool {
    node.kind().is_directive()
        && std::iter::once(node).chain(node.head()).any(|it| it.kind().spec().governs == Governs::Loop)
}

/// A loop with its directives.
pub struct LoopText<'t> {
    /// The outermost directive, or else the loop.
    pub node: Node<'t>,
    pub lines: Range<usize>,
}

/// `None` unless lines can be put before and after the loop.
pub fn loop_text<'t>(layout: Layout, node: Node<'t>) -> Option<LoopText<'t>> {
    let is_loop = matches!(node.kind(), Kind::Do | Kind::CFor | Kind::CWhile | Kind::CDoWhile);
    let whole = node.ancestors().take_while(|&it| governs_loop(it)).last().unwrap_or(node);
    let shares_end = whole
        .parent()
        .is_some_and(|it| it.kind() == Kind::Do && layout.last_line_of(it) == layout.last_line_of(whole));
    let has_detached_directive = previous(whole)
        .is_some_and(|it| it.subtree().any(|it| governs_loop(it) && it.body().next().is_none()));
    // A jump to a label just after the loop would pass what is put there.
    if !is_loop || shares_end || has_detached_directive || node.subtree().any(is_go_to) {
        return None;
    }
    Some(LoopText { node: whole, lines: layout.own_lines(whole)? })
}

/// Whether the last line of an IF holds only its end.
pub fn has_bare_end(document: &Document, node: Node) -> bool {
    let layout = Layout::of(document);
    let Some(lines) = layout.own_lines(node) else { return false };
    let last = lines.end - 1;
    let text = layout.line(last).trim_ascii().to_ascii_lowercase();
    let is_end = text == b"}" || text.starts_with(b"end if") || text.starts_with(b"endif");
    is_end
        && lines.len() > 1
        && !text.contains(&b';')
        && node.body().flat_map(Node::body).all(|it| layout.last_line_of(it) < last)
}

/// Whether the body of a counted loop runs, as source text.
pub fn entry_condition(procedure: &Procedure, counter: &Counter, step: i64) -> Option<Vec<u8>> {
    let layout = Layout::of(procedure.document);
    let operand = |expr: &Expr| {
        let text = layout.inline_text(expr.node)?;
        let is_primary =
            expr.node.is_leaf() || matches!(expr.node.kind(), Kind::Apply | Kind::Member | Kind::CMember);
        Some(if is_primary { text.to_vec() } else { [b"(", text, b")"].concat() })
    };
    // The IR writes the limit of `i < n` as `n - 1`, on the node of `n`.
    let is_shifted = matches!(counter.last.operator(), Some(Operator::Add | Operator::Subtract));
    let strict =
        counter.last.operands.first().filter(|it| is_shifted && it.node.id() == counter.last.node.id());
    let limit = strict.unwrap_or(&counter.last);
    // C must convert the operands as it does in the loop's own test.
    let are_signed = [&counter.index, &counter.first, limit].iter().all(|it| it.ty.is_integer());
    let starts_at_literal = counter.index.ty == limit.ty && counter.first.as_integer().is_some();
    if procedure.is_c() && !are_signed && !starts_at_literal {
        return None;
    }
    let comparison: &[u8] = match strict {
        Some(_) if step > 0 => b" > ",
        Some(_) => b" < ",
        None if step > 0 => b" >= ",
        None => b" <= ",
    };
    if_short(layout, [&operand(limit)?, comparison, &operand(&counter.first)?].concat())
}

pub fn while_condition(document: &Document, node: Node) -> Option<Vec<u8>> {
    let layout = Layout::of(document);
    let test = if layout.is_c() { node.head().next() } else { node.child(Kind::While)?.children().next() };
    if_short(layout, layout.inline_text(test?)?.to_vec())
}

fn if_short(layout: Layout, condition: Vec<u8>) -> Option<Vec<u8>> {
    (layout.is_c() || condition.len() <= MAX_CONDITION).then_some(condition)
}
