//! What a comparison promises about two versions.

use fortdiff_tree::{Kind, Label, Node, NodeId, Role};

/// From the strongest promise to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    Identical,
    Cosmetic,
    Equivalent,
    Directives,
    Rounding,
    Changed,
}

impl Verdict {
    pub const ALL: [Self; 6] =
        [Self::Identical, Self::Cosmetic, Self::Equivalent, Self::Directives, Self::Rounding, Self::Changed];

    pub fn name(self) -> &'static str {
        ["identical", "cosmetic", "equivalent", "directives", "rounding", "changed"][self as usize]
    }

    /// The verdict on two subtrees that are known to differ.
    pub fn of_edited(old: Node, new: Node) -> Self {
        // These two tests are far quicker than that of all the code, and settle most pairs.
        let has_directives = [old, new].iter().any(|it| it.has_kind(Kind::is_directive));
        let may_be_directives = has_directives && actions(old).eq(actions(new));
        if may_be_directives && code(old).eq(code(new)) && !directives(old).eq(directives(new)) {
            Self::Directives
        } else {
            Self::Changed
        }
    }
}

/// The hashes of Fortran's commonest statements, in which no directive can stand.
fn actions(root: Node) -> impl Iterator<Item = u64> {
    root.of_kind(|it| matches!(it, Kind::Assignment | Kind::Call)).map(Node::hash)
}

/// Each directive's hash, its ancestors' labels and the number of statements before it, so that moving
/// a directive counts as a change.
fn directives(root: Node) -> impl Iterator<Item = (u64, Vec<u64>, usize)> {
    let mut statements = 0;
    root.subtree().filter_map(move |node| {
        let is_cpp = matches!(node.kind(), Kind::CppConditional | Kind::CppBranch | Kind::CppElse);
        statements += usize::from(node.kind().is_statement() && !node.kind().is_directive() && !is_cpp);
        let context = || node.ancestors().map(Node::label_hash).collect();
        node.kind().is_directive().then(|| (node.hash(), context(), statements))
    })
}

/// Whether a node's body has any statement other than directives and cpp conditionals.
fn holds_code(node: Node) -> bool {
    let is_directive_or_cpp = |node: Node| {
        matches!(node.kind(), Kind::CppConditional | Kind::CppBranch | Kind::CppElse)
            || node.kind().is_directive()
    };
    node.body().any(|child| !is_directive_or_cpp(child) || holds_code(child))
}

/// The labels of a subtree with their depths, as if it had no directives.
fn code(root: Node<'_>) -> impl Iterator<Item = (Label<'_>, usize)> {
    let mut ends: Vec<NodeId> = Vec::new();
    let mut id = root.id();
    std::iter::from_fn(move || {
        while id < root.end() {
            let node = root.tree().node(id);
            while ends.pop_if(|&mut end| end <= id).is_some() {}
            let is_in_directive = || node.parent().is_some_and(|parent| parent.kind().is_directive());
            let is_skipped = match node.kind() {
                Kind::CppConditional | Kind::CppElse => !holds_code(node),
                kind => !kind.is_statement() && (kind.role() == Role::Clause || is_in_directive()),
            };
            let is_bare_block = node.kind() == Kind::CBlock
                && is_in_directive()
                && node.body().all(|child| child.kind().role() != Role::Declaration);
            id = if is_skipped { node.end() } else { id + 1 };
            if !is_skipped && !is_bare_block && !node.kind().is_directive() {
                ends.push(node.end());
                return Some((node.label(), ends.len()));
            }
        }
        None
    })
}
