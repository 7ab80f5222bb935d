//! Builds the mapping, in passes from the largest parts of a program to the smallest.
//!
//! 1. `units` pairs program units by name, then by content.
//! 2. `statements` aligns each pair's statements in one flat sequence, whatever their nesting.
//! 3. `containers` pairs loops, branches and directives by the statements that they hold.
//! 4. `recovery` pairs what is left under paired parents, and drops coincidences.
//! 5. `pieces` pairs the expressions within paired statements.

mod containers;
mod pieces;
mod recovery;
mod statements;
mod units;

use fortdiff_tree::Node;
pub(crate) use pieces::is_unordered;

use crate::Mapping;

pub(crate) fn map(old: Node, new: Node) -> Mapping {
    let mut mapping = Mapping::new(old, new);
    if mapping.link_whole(old, new) {
        return mapping;
    }
    for (old_unit, new_unit) in units::pair(old, new, &mut mapping) {
        statements::match_within(old_unit, new_unit, &mut mapping);
    }
    statements::match_across_units(old, new, &mut mapping);
    let heads = containers::unswap_nests(changed_pairs(old, new, &mapping), &mut mapping);
    for (old_statement, new_statement) in heads {
        pieces::match_heads(old_statement, new_statement, &mut mapping);
    }
    mapping
}

/// The paired statements that are not known to be equal.
fn changed_pairs<'t>(old: Node<'t>, new: Node<'t>, mapping: &Mapping) -> Vec<(Node<'t>, Node<'t>)> {
    let changed = walk(old, |node| !mapping.is_whole(node.id())).filter(|node| !mapping.is_whole(node.id()));
    let paired = changed.filter_map(|node| Some((node, new.tree().node(mapping.new_of(node.id())?))));
    [(old, new)].into_iter().chain(paired).collect()
}

/// The statements under `root` in source order, and those under each one that it `enters`.
pub(crate) fn walk<'t>(
    root: Node<'t>,
    mut enters: impl FnMut(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let mut next = root.id() + 1;
    std::iter::from_fn(move || {
        while next < root.end() {
            let node = root.tree().node(next);
            let is_statement = node.kind().is_statement();
            next = if is_statement && is_container(node) && enters(node) { next + 1 } else { node.end() };
            if is_statement {
                return Some(node);
            }
        }
        None
    })
}

/// Whether other statements stand, or could stand, under this one.
#[inline]
pub(crate) fn is_container(node: Node) -> bool {
    use fortdiff_tree::Role;
    match node.kind().role() {
        Role::File | Role::Unit | Role::Construct | Role::Branch => true,
        Role::Directive => node.body().next().is_some(),
        _ => false,
    }
}
