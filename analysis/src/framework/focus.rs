//! Which procedures and constructs a change can have affected. The answer is the same from both sides.

use fortdiff_results::CodeDiff;
use fortdiff_semantics::ir::{Statement, declared_name};
use fortdiff_tree::{Family, Kind, Node, Role};
use rustc_hash::FxHashSet;

pub(super) type Names<'t> = FxHashSet<&'t [u8]>;

pub(super) struct Focus<'a, 't> {
    pub code: &'t CodeDiff,
    pub is_old: bool,
    /// The names whose declaration, value or code changed.
    pub names: [&'a Names<'t>; 2],
}

fn edited_nodes(code: &CodeDiff) -> impl Iterator<Item = Node<'_>> {
    code.diff.listed().flat_map(|edit| {
        let old = edit.old.into_iter().flat_map(|id| edit.run(code.old.tree.node(id)));
        old.chain(edit.new.into_iter().flat_map(|id| edit.run(code.new.tree.node(id))))
    })
}

/// The names of the procedures that have edits.
pub fn changed_procedures(code: &CodeDiff) -> impl Iterator<Item = &[u8]> {
    let units = edited_nodes(code).filter_map(|node| node.units().next());
    units.filter(|unit| unit.kind() != Kind::Module).map(Node::unit_name)
}

/// Each name that an edit declares or assigns anew, with the unit in which that holds.
pub(super) fn changed_names(code: &CodeDiff) -> Vec<(Option<Node<'_>>, &[u8])> {
    let mut names = Vec::new();
    for node in edited_nodes(code).filter(|node| node.kind().role() != Role::Unit) {
        let (statement, unit) = (node.statement(), node.units().next());
        let entity =
            node.lineage().take_while(|it| it.id() > statement.id()).find(|it| it.kind() == Kind::Entity);
        let edited = entity.unwrap_or(statement);
        let declared = edited.subtree().filter_map(|it| match it.parent().map(Node::kind) {
            Some(Kind::OmpThreadprivate | Kind::DirectiveArguments) => Some(it.value()),
            _ => declared_name(it),
        });
        let assignments =
            edited.subtree().filter(|it| matches!(it.kind(), Kind::Assignment | Kind::CAssignment));
        let assigned = assignments.filter_map(|it| it.children().next()).filter(|it| it.kind() == Kind::Name);
        names.extend(declared.chain(assigned.map(Node::value)).map(|name| (unit, name)));
    }
    names
}

impl<'t> Focus<'_, 't> {
    fn unchanged_partner(&self, node: Node) -> Option<Node<'t>> {
        let (mapping, code) = (&self.code.diff.mapping, self.code);
        if self.is_old {
            mapping.new_of(node.id()).filter(|_| mapping.is_whole(node.id())).map(|id| code.new.tree.node(id))
        } else {
            mapping.old_of(node.id()).filter(|&id| mapping.is_whole(id)).map(|id| code.old.tree.node(id))
        }
    }

    pub fn mentions_change(&self, node: Node) -> bool {
        let is_changed =
            |it: Node| it.kind() == Kind::Name && self.names.iter().any(|names| names.contains(it.value()));
        self.names.iter().any(|names| !names.is_empty()) && node.subtree().any(is_changed)
    }

    pub fn partner(&self, node: Node) -> Option<Node<'t>> {
        let (mapping, code) = (&self.code.diff.mapping, self.code);
        match self.is_old {
            true => mapping.new_of(node.id()).map(|id| code.new.tree.node(id)),
            false => mapping.old_of(node.id()).map(|id| code.old.tree.node(id)),
        }
    }

    /// Whether an OpenMP construct and its partner differ only in OpenACC's directives.
    fn is_kept_for_openmp(&self, node: Node) -> bool {
        let outline = |node: Node| {
            let mut hashes: Vec<u64> =
                setting(node).filter(|&it| !is_openacc(it)).map(Node::head_hash).collect();
            outline_without_openacc(node, &mut hashes);
            hashes
        };
        node.kind().spec().family == Some(Family::OpenMp)
            && self.partner(node).is_some_and(|it| outline(it) == outline(node))
    }

    pub fn includes(&self, statement: &Statement) -> bool {
        let node = statement.node;
        let is_kept = self
            .unchanged_partner(node)
            .is_some_and(|other| setting(node).map(Node::head_hash).eq(setting(other).map(Node::head_hash)))
            || self.is_kept_for_openmp(node);
        // A directive under a cpp condition, or a loop made of jumps, holds statements that its node does not.
        let mut strays = statement.bodies().flatten().filter(|inner| !node.contains(inner.node.id()));
        // What holds of a task depends on the code that follows it.
        !is_kept
            || node.kind() == Kind::OmpTask
            || self.mentions_change(node)
            || strays.any(|inner| self.includes(inner))
    }
}

fn setting(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.ancestors().filter(|&it| it.kind().is_directive() || it.kind().is_cpp_frame())
}

fn is_openacc(node: Node) -> bool {
    node.kind().spec().family == Some(Family::OpenAcc)
}

fn outline_without_openacc(node: Node, out: &mut Vec<u64>) {
    out.extend((!is_openacc(node)).then(|| node.head_hash()));
    node.body().for_each(|inner| outline_without_openacc(inner, out));
    out.extend((!is_openacc(node)).then_some(0));
}
