//! What a procedure depends on, under which names others reach it, and what it sets.

use fortdiff_semantics::index::included_path;
use fortdiff_semantics::ir::{Attributes, Procedure, Storage, Unit};
use fortdiff_semantics::names::{binding_label, called_name};
use fortdiff_tree::{Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Key;
use super::needs::{Definition, OpenCall, Reader, common_key, own_nodes, words};

impl<'t> Reader<'_, 't> {
    pub fn procedure(&mut self, unit: Unit<'t>, shared: &[Key]) {
        let (program, node, key) = (self.program, unit.node, Key::Unit(unit.id()));
        let (is_c, mut nodes) = (node.kind() == Kind::CFunction, own_nodes(unit));
        let lines: Vec<Node> = nodes.iter().copied().filter(|&it| included_path(it).is_some()).collect();
        let inclusions: Vec<_> = lines.iter().flat_map(|&it| program.inclusions(unit.at(it))).collect();
        nodes.extend(inclusions.iter().filter_map(|it| it.file).flat_map(|it| it.node.subtree()));
        let is_program =
            matches!(node.kind(), Kind::Program | Kind::MainProgram) || is_c && node.unit_name() == b"main";
        let mut definition = Definition {
            unit: unit.id(),
            is_program,
            writes: Vec::new(),
            open_calls: Vec::new(),
            calls_pointer: false,
        };
        let mut needed: Vec<Key> = lines
            .iter()
            .flat_map(|&it| self.included_files(unit.at(it)))
            .chain(shared.iter().cloned())
            .collect();
        let procedure = (node.kind() != Kind::BlockData).then(|| program.procedure(unit));
        let resolved: FxHashMap<_, _> =
            procedure.iter().flat_map(|it| &it.calls).map(|call| (call.node.id(), call.target)).collect();
        let target_of =
            |call: Node| resolved.get(&call.id()).copied().filter(|_| std::ptr::eq(call.tree(), node.tree()));
        let mut settled = FxHashSet::default();
        for &call in nodes.iter().filter(|&&it| called_name(it).is_some() || it.kind() == Kind::Apply) {
            let keys = self.call(unit, call, target_of(call), &mut definition);
            settled.extend(keys.is_some().then(|| call.id() + 1));
            needed.extend(keys.into_iter().flatten());
            needed.extend(
                call.child(Kind::Member)
                    .filter(|it| it.id() == call.id() + 1 && !settled.contains(&it.id()))
                    .map(|it| Key::AnyBinding(it.value().into())),
            );
        }
        // An ONLY list, or a name that its call has settled, says no more.
        nodes.retain(|it| {
            let is_settled = settled.contains(&it.id()) && std::ptr::eq(it.tree(), node.tree());
            let is_imported =
                it.parent().is_some_and(|it| it.kind() != Kind::Use) && it.statement().kind() == Kind::Use;
            it.kind() == Kind::Use || !is_settled && !is_imported
        });
        if is_c {
            needed.extend(nodes.iter().flat_map(|&it| words(it)).map(|it| Key::Global(it.into())));
            let values = nodes.iter().filter(|it| {
                it.kind() == Kind::Name
                    && it.parent().is_some_and(|user| {
                        user.id() + 1 != it.id() || !matches!(user.kind(), Kind::Apply | Kind::CSignature)
                    })
            });
            self.needs.pointed_at.extend(values.map(|it| Key::Global(it.value().into())));
        } else {
            needed.extend(self.mentions(program.scope(unit), unit, &nodes));
            let host = node.units().last().filter(|it| matches!(it.kind(), Kind::Module | Kind::Submodule));
            needed.extend(host.map(|it| Key::Module(it.unit_name().into())));
            let inner = nodes.iter().filter(|it| std::ptr::eq(it.tree(), node.tree()));
            for local in inner.filter(|it| matches!(it.kind(), Kind::TypeDefinition | Kind::Interface)) {
                needed.push(Key::Unit(unit.at(*local).id()));
            }
        }
        let is_unread = |it: &&Node| {
            it.kind() == Kind::Unparsed || unit.document.is_template && it.label().is_unevaluated()
        };
        let missing = inclusions.iter().find(|it| {
            it.file.is_none() && !self.is_library(included_path(it.line).unwrap_or_default(), None)
        });
        let remark = nodes.iter().find(is_unread).map(|_| "a statement that is not understood".to_owned());
        let remark = remark.or(missing.map(|it| {
            format!(
                "{}, which is not among the files",
                included_path(it.line).unwrap_or_default().escape_ascii()
            )
        }));
        definition.open_calls.extend(remark.map(|remark| OpenCall { candidates: Vec::new(), remark }));
        self.link(&key, needed);
        self.offer(unit, &nodes);
        if let Some(procedure) = procedure {
            definition.writes = self.writes(unit, &procedure, &nodes);
            self.needs.definitions.push(definition);
        }
    }

    /// The names under which other files reach a unit.
    fn offer(&mut self, unit: Unit<'t>, nodes: &[Node<'t>]) {
        let (node, key) = (unit.node, Key::Unit(unit.id()));
        let entries = nodes
            .iter()
            .filter(|it| it.kind() == Kind::Entry)
            .filter_map(|it| it.child(Kind::Name))
            .map(Node::value);
        let mut names: Vec<&[u8]> = entries.clone().chain(binding_label(node, node.unit_name())).collect();
        names.extend(node.units().nth(1).is_none().then(|| node.unit_name()));
        for name in names.into_iter().filter(|it| !it.is_empty()) {
            // C has an underscore after the name of a Fortran procedure.
            let in_other_language = if node.kind() == Kind::CFunction {
                name.strip_suffix(b"_").unwrap_or(name).to_ascii_lowercase()
            } else {
                [name, b"_"].concat()
            };
            for name in [name.into(), in_other_language.into()] {
                self.link(&Key::Global(name), [key.clone()]);
            }
        }
        if let Some(host) = self.program.scope_around(unit) {
            entries.for_each(|name| self.link(&Key::Entity(host.unit, name.into()), [key.clone()]));
        }
        if unit.has_prefix(b"module") || node.kind() == Kind::SeparateProcedure {
            self.link(&Key::Separate(node.unit_name().into()), [key.clone()]);
        }
        // In a file that is included, or split by cpp, its host is not known.
        if unit.document.is_included || node.kind() == Kind::SplitUnit {
            self.link(&Key::AnyEntity(node.unit_name().into()), [key.clone()]);
        }
        if node.kind() == Kind::BlockData || nodes.iter().any(|it| it.kind() == Kind::Data) {
            let blocks =
                nodes.iter().filter(|it| it.kind() == Kind::Group && it.statement().kind() == Kind::Common);
            let is_set = |block: &&Node| {
                let mut data =
                    nodes.iter().filter(|it| it.kind() == Kind::Name && it.statement().kind() == Kind::Data);
                node.kind() == Kind::BlockData
                    || data.any(|name| block.children().any(|it| it.value() == name.value()))
            };
            blocks.filter(is_set).for_each(|&it| self.link(&common_key(it), [key.clone()]));
        }
    }

    fn writes(&self, unit: Unit<'t>, procedure: &Procedure<'t>, nodes: &[Node<'t>]) -> Vec<Key> {
        let mut written = FxHashSet::default();
        procedure.walk_impure(&mut |part| {
            written.extend(part.reference().filter(|it| it.usage.may_write()).map(|it| it.variable))
        });
        let mut keys = Vec::new();
        for id in written {
            let roots = std::iter::successors(Some(procedure.root(id)), |&id| {
                match procedure.variables[id].storage {
                    Storage::Alias(of) => Some(procedure.root(of?)),
                    _ => None,
                }
            });
            let variable = &procedure.variables[roots.take(procedure.variables.len()).last().unwrap_or(id)];
            match variable.storage {
                _ if variable.is(Attributes::COMMON) && variable.storage != Storage::Global => {
                    let blocks = nodes.iter().filter(|it| {
                        it.kind() == Kind::Group && it.children().any(|it| it.value() == variable.name)
                    });
                    keys.extend(blocks.map(|&it| common_key(it)));
                }
                Storage::Global if procedure.is_c() => keys.push(Key::Global(variable.name.into())),
                Storage::Global | Storage::Unresolved => {
                    keys.extend(self.name(self.program.scope(unit), variable.name))
                }
                _ => {}
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
