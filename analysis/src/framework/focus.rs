//! Which procedures and constructs a change can have affected. The answer is the same from both sides.

use fortdiff_results::CodeDiff;
use fortdiff_semantics::index::Version;
use fortdiff_semantics::ir::Statement;
use fortdiff_semantics::names::declared_name;
use fortdiff_tree::{Family, Kind, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) type Names<'t> = FxHashSet<&'t [u8]>;

pub(super) struct Focus<'a, 't> {
    pub code: &'t CodeDiff,
    pub version: Version,
    /// The names whose declaration, value or code changed.
    pub names: Vec<&'a Names<'t>>,
    /// Whether this version of the file has a procedure that concerns its callers.
    pub file_concerns_callers: bool,
}

fn edited_nodes(code: &CodeDiff) -> impl Iterator<Item = (Version, Node<'_>)> {
    code.diff.listed().flat_map(|edit| {
        let old = edit.old.into_iter().flat_map(|id| edit.run(code.old.tree.node(id)));
        let new = edit.new.into_iter().flat_map(|id| edit.run(code.new.tree.node(id)));
        old.map(|node| (Version::Old, node)).chain(new.map(|node| (Version::New, node)))
    })
}

/// The names that edits declare or assign anew and those of the edited procedures, by the unit in which that holds. `None` is the whole file.
pub(super) struct ChangedNames<'t>(FxHashMap<Option<(Version, NodeId)>, Names<'t>>);

impl<'t> ChangedNames<'t> {
    /// Those that hold in a procedure.
    pub fn seen_by(&self, old: Option<Node>, new: Node) -> Vec<&Names<'t>> {
        let old_units = old.into_iter().flat_map(Node::units).map(|unit| (Version::Old, unit.id()));
        let units = old_units.chain(new.units().map(|unit| (Version::New, unit.id())));
        units.map(Some).chain([None]).filter_map(|unit| self.0.get(&unit)).collect()
    }

    pub fn is_edited_procedure(&self, name: &[u8]) -> bool {
        self.0.get(&None).is_some_and(|names| names.contains(name))
    }

    pub fn new(code: &'t CodeDiff) -> Self {
        let (mut names, mut visited) = (FxHashMap::<_, Names>::default(), FxHashSet::default());
        for (version, node) in edited_nodes(code).filter(|(_, node)| !node.kind().is_unit()) {
            // A long expression has many edits and a long way up from each, so no node is passed twice.
            let mut way_up = node.lineage().take_while(|it| visited.insert((version, it.id())));
            let Some(edited) = way_up.find(|it| it.kind() == Kind::Entity || it.kind().is_statement()) else {
                continue;
            };
            let unit = edited.units().next();
            if let Some(procedure) = unit.filter(|it| it.kind() != Kind::Module) {
                names.entry(None).or_default().insert(procedure.unit_name());
            }
            let unit = unit.map(|unit| (version, unit.id()));
            let declared = edited.subtree().filter_map(|it| match it.parent().map(Node::kind) {
                Some(Kind::OmpThreadprivate | Kind::DirectiveArguments) => Some(it.value()),
                _ => declared_name(it),
            });
            let assignments =
                edited.subtree().filter(|it| matches!(it.kind(), Kind::Assignment | Kind::CAssignment));
            let assigned =
                assignments.filter_map(|it| it.children().next()).filter(|it| it.kind() == Kind::Name);
            names.entry(unit).or_default().extend(declared.chain(assigned.map(Node::value)));
        }
        Self(names)
    }
}

impl<'t> Focus<'_, 't> {
    fn unchanged_partner(&self, node: Node) -> Option<Node<'t>> {
        let (mapping, code) = (&self.code.diff.mapping, self.code);
        if self.version == Version::Old {
            mapping.new_of(node.id()).filter(|_| mapping.is_whole(node.id())).map(|id| code.new.tree.node(id))
        } else {
            mapping.old_of(node.id()).filter(|&id| mapping.is_whole(id)).map(|id| code.old.tree.node(id))
        }
    }

    pub fn is_edited(&self, node: Node) -> bool {
        self.unchanged_partner(node).is_none()
    }

    pub fn is_changed(&self, name: &[u8]) -> bool {
        self.names.iter().any(|names| names.contains(name))
    }

    pub fn mentions_change(&self, node: Node) -> bool {
        self.names.iter().any(|names| !names.is_empty())
            && node.subtree().any(|it| it.kind() == Kind::Name && self.is_changed(it.value()))
    }

    pub fn partner(&self, node: Node) -> Option<Node<'t>> {
        let (mapping, code) = (&self.code.diff.mapping, self.code);
        match self.version {
            Version::Old => mapping.new_of(node.id()).map(|id| code.new.tree.node(id)),
            Version::New => mapping.old_of(node.id()).map(|id| code.old.tree.node(id)),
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
