//! What the entities of a module depend on, with its types and its generic interfaces.

use fortdiff_semantics::index::included_path;
use fortdiff_semantics::ir::Unit;
use fortdiff_semantics::names::{Resolution, Scope, binding_label, generic_name, interface_members};
use fortdiff_tree::{Kind, Node, UseStatement};

use super::Key;
use super::needs::{Reader, is_generic, own_nodes, words};

impl<'t> Reader<'_, 't> {
    pub fn module(&mut self, module: Unit<'t>, shared: &[Key]) {
        let (program, node) = (self.program, module.node);
        let (scope, whole) = (program.scope(module), Key::Module(node.unit_name().into()));
        let own = own_nodes(module);
        let mut needed: Vec<Key> = own
            .iter()
            .filter(|&&it| included_path(it).is_some())
            .flat_map(|&it| self.included_files(module.at(it)))
            .collect();
        needed.extend(
            node.child(Kind::ParentModule)
                .into_iter()
                .flat_map(Node::children)
                .map(|it| Key::Module(it.value().into())),
        );
        needed.extend(
            own.iter().filter_map(|&it| UseStatement::of(it)).map(|it| Key::Module(it.module.value().into())),
        );
        self.link(&whole, needed.into_iter().chain(shared.iter().cloned()));
        for found in scope.names().filter_map(|it| scope.declared(it)) {
            let entity = Key::Entity(scope.unit, found.name.into());
            let mut needed = vec![whole.clone()];
            for part in found.symbol.declaration.iter().map(|&it| program.index.unit(it.into())) {
                let part =
                    if part.node.kind() == Kind::Entity { part.at(part.node.statement()) } else { part };
                needed.extend(self.mentions(scope, part, &own_nodes(part)));
            }
            needed.extend(self.definitions(found));
            let labels = found
                .symbol
                .declaration
                .iter()
                .filter_map(|&it| binding_label(program.node(it).statement(), found.name));
            needed.extend(labels.map(|it| Key::Global(it.into())));
            self.link(&entity, needed);
            self.link(&Key::AnyEntity(found.name.into()), [entity.clone()]);
            if is_generic(program, found) {
                self.link(&Key::AnyGeneric(found.name.into()), [entity]);
            }
        }
        for statement in own.into_iter().map(|it| module.at(it)) {
            match statement.node.kind() {
                Kind::TypeDefinition => self.derived_type(statement, scope),
                Kind::Interface | Kind::Generic
                    if statement.node.parent().is_some_and(|it| it.kind() != Kind::TypeDefinition) =>
                {
                    self.interface(statement, scope)
                }
                Kind::Data | Kind::Equivalence | Kind::Namelist | Kind::Common | Kind::Enum => {
                    let (key, nodes) = (Key::Unit(statement.id()), own_nodes(statement));
                    let needed = self.mentions(scope, statement, &nodes);
                    self.link(&key, needed);
                    let names = nodes
                        .into_iter()
                        .flat_map(words)
                        .filter(|it| scope.declared(it).is_some_and(|it| it.symbol.value.is_none()));
                    names.for_each(|name| self.link(&Key::Entity(scope.unit, name.into()), [key.clone()]));
                }
                _ => {}
            }
        }
    }

    fn interface(&mut self, block: Unit<'t>, scope: &'t Scope) {
        let (key, name) = (Key::Unit(block.id()), block.node.head().find_map(generic_name));
        let needed = self.mentions(scope, block, &own_nodes(block));
        self.link(&key, needed);
        let Some(name) = name.filter(|it| it.ends_with(')')) else { return };
        // An operator on a derived type is used where that type is. Any other is found by its spelling.
        let mut specifics: Vec<Unit> =
            interface_members(block.node).filter(|it| it.kind().is_unit()).map(|it| block.at(it)).collect();
        for name in block
            .node
            .subtree()
            .filter(|it| it.units().next().is_some_and(|it| !it.kind().is_procedure()))
            .flat_map(words)
        {
            if let Resolution::Found(found) = self.program.resolve(scope, name) {
                specifics.extend(self.program.definitions(found).filter(|it| it.node.kind().is_procedure()));
            }
        }
        let types = |specific: &Unit<'t>| {
            let scope = self.program.scope(*specific);
            (0..scope.dummy_count())
                .find_map(|at| self.program.derived_type(scope.dummy(at)?))
                .map(|it| Key::Unit(it.unit))
        };
        let users: Vec<Option<Key>> =
            specifics.iter().map(types).chain(specifics.is_empty().then_some(None)).collect();
        for user in users {
            self.link(&user.unwrap_or(Key::AnyGeneric(name.as_bytes().into())), [key.clone()]);
        }
    }

    fn derived_type(&mut self, definition: Unit<'t>, host: &'t Scope) {
        let (program, key) = (self.program, Key::Unit(definition.id()));
        let contains = definition.node.child(Kind::Contains).map_or(definition.node.end(), Node::id);
        let (parts, bindings): (Vec<Node>, Vec<Node>) = definition
            .node
            .subtree()
            .partition(|it| it.id() < contains || it.statement().kind() == Kind::Final);
        let parts: Vec<Node> = parts.into_iter().filter(|it| it.kind() != Kind::Entity).collect();
        let mut needed = self.mentions(host, definition, &parts);
        let scope = program.scope(definition);
        for &node in &bindings {
            let own = Key::Binding(definition.id(), node.value().into());
            match node.kind() {
                Kind::Entity => {
                    let target = node
                        .child(Kind::PointerInitializer)
                        .and_then(|it| it.child(Kind::Name))
                        .unwrap_or(node);
                    let procedures = self.name(host, target.value());
                    self.link(&own, procedures);
                    self.link(&Key::AnyBinding(node.value().into()), [own.clone()]);
                    for ancestor in program.type_ancestry(scope).skip(1) {
                        self.link(&Key::Binding(ancestor.unit, node.value().into()), [own.clone()]);
                    }
                    // An ancestor that is not resolved is called by name.
                    let overridden = program
                        .type_ancestry(scope)
                        .last()
                        .filter(|it| program.unit_of(it).node.head().any(|it| it.value() == b"extends"));
                    self.link(&key, overridden.map(|_| own));
                }
                Kind::Generic => {
                    let specifics = || {
                        node.head()
                            .filter(|&it| generic_name(it).is_some())
                            .skip(1)
                            .map(|it| Key::AnyBinding(it.value().into()))
                    };
                    match node.head().find(|&it| generic_name(it).is_some()) {
                        Some(name) if name.kind() == Kind::Name => {
                            self.link(&Key::AnyBinding(name.value().into()), specifics())
                        }
                        _ => needed.extend(
                            node.head()
                                .filter(|it| it.kind() == Kind::Name)
                                .filter_map(|it| program.component(scope, it.value()))
                                .map(|it| Key::Binding(it.scope.unit, it.name.into())),
                        ),
                    }
                }
                _ => {}
            }
        }
        self.link(&key, needed);
    }
}
