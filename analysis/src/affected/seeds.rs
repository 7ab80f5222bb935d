//! What the edits of a comparison change, as the places from which to search.

use fortdiff_diff::Disclosure;
use fortdiff_results::Verdict;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_tree::{Declaration, Kind, Node, NodeId};
use rustc_hash::FxHashSet;

use super::{Key, file_key};
use crate::{Compared, Context};

impl<'t> Context<'t> {
    pub(super) fn changed_keys(self, changes: &[(Compared<'t>, Verdict)]) -> Vec<Key> {
        let mut seeds = Vec::new();
        for &(compared, _) in changes.iter().filter(|it| it.1 > Verdict::Equivalent) {
            let count = seeds.len();
            if !compared.code.has_edits_outside_units() {
                self.seed_edits(compared, &mut seeds);
            }
            // Its text may also mean something else without an edit to any unit.
            let is_whole = seeds.len() == count
                || compared
                    .code
                    .obstacle(Disclosure::Full)
                    .is_some_and(|_| compared.code.diff.edits.is_empty());
            for root in [compared.old, compared.new] {
                seeds.push(file_key(self.index.path(root.file)));
            }
            if is_whole {
                whole_file(compared.old, Version::Old, &mut seeds);
                whole_file(compared.new, Version::New, &mut seeds);
            }
        }
        for file in self.index.hidden_changes() {
            let version =
                if self.index.presence(file).includes(Version::New) { Version::New } else { Version::Old };
            self.index.root(file).into_iter().for_each(|root| whole_file(root, version, &mut seeds));
            seeds.push(file_key(self.index.path(file)));
        }
        seeds
    }

    fn seed_edits(self, compared: Compared<'t>, seeds: &mut Vec<Key>) {
        let (code, arena) = (compared.code, Arena::default());
        let programs = self.programs(&arena);
        let units = code.units(Disclosure::Anonymized);
        let harmless: FxHashSet<NodeId> = units
            .iter()
            .filter(|it| it.verdict <= Verdict::Equivalent)
            .filter_map(|it| Some(it.new?.id()))
            .collect();
        // A procedure may be `changed` by a definition that it uses, and the search finds those.
        for (root, version, id) in code
            .diff
            .listed()
            .flat_map(|it| [(compared.old, Version::Old, it.old), (compared.new, Version::New, it.new)])
        {
            let Some(node) = id.map(|id| root.at_id(id).node) else { continue };
            let in_new = |unit: Node| {
                if version == Version::New { Some(unit.id()) } else { code.diff.mapping.new_of(unit.id()) }
            };
            let is_lone = |unit: Node| {
                if version == Version::New { code.diff.mapping.old_of(unit.id()) } else { in_new(unit) }
                    .is_none()
            };
            let Some(owner) = node.units().find(|&it| !root.at(it).is_interface_body()) else { continue };
            match in_new(owner) {
                Some(new) if harmless.contains(&new) => {}
                _ if is_lone(owner) => {
                    whole_unit(root.at(owner), version, seeds);
                    let host = owner.units().nth(1).and_then(in_new).map(|id| compared.new.at_id(id));
                    if let Some(host) = host {
                        let was_public = version == Version::Old
                            && programs[0]
                                .scope_around(root.at(owner))
                                .is_some_and(|it| it.exports(owner.unit_name()));
                        by_name(
                            host,
                            owner.unit_name(),
                            was_public && host.node.kind() == Kind::Module,
                            seeds,
                        );
                    }
                }
                Some(new) if owner.kind().is_procedure() || owner.kind() == Kind::BlockData => {
                    let unit = compared.new.at_id(new);
                    // Its internal procedures see its declarations.
                    let inner = if node.statement().kind().is_specification() {
                        procedures(unit.node)
                    } else {
                        Vec::new()
                    };
                    seeds.extend(inner.into_iter().chain([unit.node]).map(|it| Key::Unit(unit.at(it).id())));
                    if version == Version::Old && owner.unit_name() != unit.node.unit_name() {
                        seeds.push(Key::Global(owner.unit_name().into()));
                    }
                }
                Some(new) => specification(
                    &programs[version as usize],
                    root.at(node),
                    version,
                    compared.new.at_id(new),
                    seeds,
                ),
                None => {}
            }
        }
    }
}

fn whole_file(root: Unit, version: Version, seeds: &mut Vec<Key>) {
    for node in root.node.subtree() {
        match node.kind() {
            Kind::CDeclaration | Kind::CTypedef if node.units().next().is_none() => {
                seeds.extend(super::needs::c_definitions(node).map(|it| Key::Global(it.into())));
            }
            kind if kind.is_unit() && node.units().nth(1).is_none() => {
                whole_unit(root.at(node), version, seeds)
            }
            _ => {}
        }
    }
}

fn whole_unit(unit: Unit, version: Version, seeds: &mut Vec<Key>) {
    let node = unit.node;
    if version == Version::New {
        seeds.extend(procedures(node).into_iter().chain([node]).map(|it| Key::Unit(unit.at(it).id())));
    }
    if matches!(node.kind(), Kind::Module | Kind::Submodule) {
        seeds.push(Key::Module(node.unit_name().into()));
    } else if node.units().nth(1).is_none() && version == Version::Old {
        seeds.push(Key::Global(node.unit_name().into()));
        let blocks = node.subtree().filter(|it| it.kind() == Kind::Group && node.kind() == Kind::BlockData);
        seeds.extend(
            blocks.map(|it| Key::Common(it.child(Kind::GroupName).map_or(&b""[..], Node::value).into())),
        );
    }
}

/// A name of a unit means something else now. If it is public, so it does in the users of that module.
fn by_name(unit: Unit, name: &[u8], is_public: bool, seeds: &mut Vec<Key>) {
    let mentions = unit.node.subtree().filter(|it| it.value() == name);
    let (inner, own): (Vec<Node>, Vec<Node>) = mentions
        .partition(|it| it.units().any(|it| it.kind().is_procedure() && !unit.at(it).is_interface_body()));
    seeds.extend(
        inner
            .iter()
            .filter_map(|it| it.units().find(|&it| !unit.at(it).is_interface_body()))
            .map(|it| Key::Unit(unit.at(it).id())),
    );
    for statement in own.iter().map(|it| it.statement()) {
        let outer =
            statement.lineage().find(|it| matches!(it.kind(), Kind::TypeDefinition | Kind::Interface));
        seeds.extend(outer.map(|it| Key::Unit(unit.at(it).id())));
        let entities = Declaration::of(statement)
            .into_iter()
            .flat_map(Declaration::entities)
            .filter(|it| it.name() != name && it.ty().is_some());
        seeds.extend(entities.map(|it| Key::Entity(unit.id(), it.name().into())));
    }
    seeds.extend(is_public.then(|| Key::Module(unit.node.unit_name().into())));
}

/// An edit to the specification part of a module, whose new version is `module`.
fn specification<'t>(
    program: &Program<'t>,
    edited: Unit<'t>,
    version: Version,
    module: Unit,
    seeds: &mut Vec<Key>,
) {
    let (node, own_module) = (edited.node, edited.node.units().last().map(|it| edited.at(it)));
    let Some(scope) = own_module.map(|it| program.scope(it)) else { return };
    let is_outermost = |it: &Node| {
        it.kind().is_statement()
            && it
                .ancestors()
                .find(|it| !it.kind().is_cpp_frame())
                .is_some_and(|it| it.id() == own_module.map_or(0, |it| it.node.id()))
    };
    let statement = node.lineage().find(is_outermost).unwrap_or(node);
    let entity = |name: Node| Key::Entity(module.id(), name.value().into());
    let is_in_module =
        |name: Node| module.node.subtree().any(|it| it.kind() == Kind::Entity && it.value() == name.value());
    let own_entity =
        node.lineage().take_while(|it| it.id() > statement.id()).find(|it| it.kind() == Kind::Entity);
    match statement.kind() {
        Kind::AttributeStatement
            if version == Version::New
                && statement.child(Kind::Entity).is_some()
                && statement.children().next().is_some_and(|it| it.value() == b"public") => {}
        Kind::TypeDeclaration | Kind::Parameter => {
            for name in own_entity.map_or_else(
                || Vec::from_iter(statement.list_items().filter(|it| it.kind() == Kind::Entity)),
                |it| vec![it],
            ) {
                seeds.push(entity(name));
                if version == Version::Old && !is_in_module(name) {
                    by_name(module, name.value(), scope.exports(name.value()), seeds);
                }
            }
        }
        Kind::TypeDefinition
            if let Some(name) = statement.child(Kind::Entity).filter(|&it| is_in_module(it)) =>
        {
            let is_namesake = |it: &Node| {
                it.kind() == Kind::TypeDefinition
                    && it.child(Kind::Entity).is_some_and(|it| it.value() == name.value())
            };
            seeds.extend(module.node.subtree().filter(is_namesake).map(|it| Key::Unit(module.at(it).id())));
        }
        Kind::Interface
            if let Some(name) = statement.child(Kind::Name).filter(|it| {
                it.id() != node.id() && statement.id() != node.id() || version == Version::New
            }) =>
        {
            seeds.extend([entity(name), Key::AnyGeneric(name.value().into())]);
            seeds.extend(
                statement
                    .subtree()
                    .filter(|it| {
                        it.kind() == Kind::Name
                            && it.statement().parent().is_some_and(|it| it.id() == statement.id())
                    })
                    .map(entity),
            );
        }
        Kind::Use
            if let Some(list) = statement.child(Kind::Only).filter(|list| {
                list.subtree().skip(1).all(|it| matches!(it.kind(), Kind::Name | Kind::Rename))
            }) =>
        {
            let names = if list.contains(node.id()) {
                node.lineage().find(|it| it.kind() == Kind::Rename).unwrap_or(node)
            } else {
                list
            };
            names
                .subtree()
                .filter(|it| it.kind() == Kind::Name)
                .for_each(|it| by_name(module, it.value(), scope.exports(it.value()), seeds));
        }
        _ => seeds.push(Key::Module(module.node.unit_name().into())),
    }
}
