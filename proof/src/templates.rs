//! What a proof may say of a template, whose lines and substitutions are not evaluated.
//!
//! A substitution may be any text: half an expression, a declaration, a use of any name. A `#:set` reaches all that
//! follows it. So only procedures without any are proved, and everything around them must stay as it is.

use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Kind, Node};

use crate::Failure;
use crate::sides::{Both, Side};
use crate::units::only_directives_differ;

fn first_unevaluated(root: Node<'_>) -> Option<Node<'_>> {
    root.subtree().find(|it| it.label().is_unevaluated())
}

/// A body of `#:def`, `#:call` or `#:block` is a string, which Python may do anything with.
fn is_passed_as_text(node: Node) -> bool {
    let is_control = |line: &[u8]| ["#:if", "#:el", "#:for"].iter().any(|it| line.starts_with(it.as_bytes()));
    node.ancestors().any(|it| it.kind() == Kind::TemplateBranch && !is_control(it.value()))
}

fn is_plain_procedure(node: Node) -> bool {
    node.kind().is_procedure() && first_unevaluated(node).is_none() && !is_passed_as_text(node)
}

fn differ_only_in_plain_procedures(nodes: Both<Node>) -> bool {
    if nodes.all(|&it| is_plain_procedure(it)) {
        return nodes.map(Node::unit_name).are_equal();
    }
    let children = nodes.map(|it| it.children().collect::<Vec<_>>());
    nodes.map(Node::label).are_equal()
        && children.each_ref().map(Vec::len).are_equal()
        && children
            .old
            .iter()
            .zip(&children.new)
            .all(|(&old, &new)| differ_only_in_plain_procedures(Both { old, new }))
}

/// Whether a template's text has a name in lower case, or may build it around a substitution, as `put_${kind}$` does.
pub fn may_spell(text: &[u8], name: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    let is_sign = |byte: &u8| b"$#@{}".contains(byte);
    let prefix = text.split(is_sign).next().unwrap_or_default();
    let suffix = text.rsplit(is_sign).next().unwrap_or_default();
    let is_pasted =
        !(prefix.is_empty() && suffix.is_empty()) && name.starts_with(prefix) && name.ends_with(suffix);
    is_pasted || text.windows(name.len().max(1)).any(|it| it == name)
}

/// Takes two units that a proof has cleared.
pub fn check(units: Both<Unit>) -> Result<(), Failure> {
    let nodes = units.map(|it| it.node);

    if !units.any(|it| it.document.is_template)
        || differ_only_in_plain_procedures(nodes)
        || only_directives_differ(nodes).is_ok()
    {
        return Ok(());
    }
    let place = [Side::New, Side::Old].into_iter().find_map(|side| {
        let line = units[side].document.line_number(first_unevaluated(nodes[side])?.span());
        Some(format!(" at {} line {line}", side.name()))
    });
    Err(Failure::Obstacle(format!("the template{} is not evaluated", place.unwrap_or_default())))
}
