//! The words of each family of directives, for the rules on those that do not parse.

use fortdiff_tree::{Family, Kind, Node, Role};

/// The nodes of a unit's body, without the procedures that it contains.
pub fn own_nodes(unit: Node<'_>, test: impl Fn(Kind) -> bool + Copy) -> impl Iterator<Item = Node<'_>> {
    unit.body().filter(|it| it.kind().role() != Role::Unit).flat_map(move |it| it.of_kind(test))
}

pub fn family_of(sentinel: &[u8]) -> Family {
    if sentinel == b"acc" { Family::OpenAcc } else { Family::OpenMp }
}

pub fn words(family: Family) -> impl Iterator<Item = &'static str> {
    let specs = Kind::ALL.iter().map(|kind| kind.spec()).filter(move |spec| spec.family == Some(family));
    // Fixed form runs the words of a name together.
    specs.flat_map(|spec| spec.layout.split(' ').chain([spec.layout])).filter(|word| !word.is_empty())
}

/// Whether a directive of a family can start with a word.
pub fn starts_directive(family: Family, word: &[u8]) -> bool {
    let specs = Kind::ALL.iter().map(|kind| kind.spec());
    let mut directives = specs.filter(|spec| spec.family == Some(family) && spec.role == Role::Directive);
    directives.any(|spec| spec.layout.split(' ').next().is_some_and(|first| first.as_bytes() == word))
}

/// The tokens of a directive that did not parse, without those in parentheses.
pub fn outer_tokens(directive: Node<'_>) -> impl Iterator<Item = &[u8]> {
    let mut depth = 0;
    directive.head().map(Node::value).filter(move |&token| {
        depth += i32::from(token == b"(") - i32::from(token == b")");
        depth == 0
    })
}
