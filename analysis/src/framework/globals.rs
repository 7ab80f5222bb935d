//! Finds the variables of modules and included files whose new declarations can matter to a rule.

use fortdiff_tree::{Declaration, Entity, Kind, Node};
use rustc_hash::FxHashMap;

use super::Compared;

/// What the statements of one version say of a name.
struct Global<'t> {
    node: Node<'t>,
    /// A hash of all that they say.
    declaration: u64,
    is_threadprivate: bool,
    /// It may decide which element is meant. Of any other scalar, a rule asks only whether threads share it.
    bears_on_elements: bool,
}

#[derive(Default)]
struct Globals<'t>(FxHashMap<&'t [u8], Global<'t>>);

/// A node that declares each, in the new version.
pub(super) fn changed_variables(compared: Compared<'_>) -> Vec<Node<'_>> {
    let [old, new] = [compared.old, compared.new].map(|file| {
        let mut globals = Globals::default();
        globals.read(file.node, file.document.is_included);
        globals.0
    });
    let is_changed = |(name, after): &(&[u8], Global)| {
        old.get(name).is_some_and(|before| {
            let bears_on_elements = before.bears_on_elements || after.bears_on_elements;
            before.is_threadprivate != after.is_threadprivate
                || bears_on_elements && before.declaration != after.declaration
        })
    };
    let mut nodes: Vec<Node> = new.into_iter().filter(is_changed).map(|(_, global)| global.node).collect();
    nodes.sort_by_key(|node| node.id());
    nodes
}

fn bears_on_elements(entity: Entity) -> bool {
    let is_discrete = entity.ty().is_none_or(|ty| matches!(ty.value(), b"integer" | b"logical"));
    entity.shape().is_some() || entity.is_constant() && is_discrete
}

impl<'t> Globals<'t> {
    fn add(&mut self, name: Node<'t>, hash: u64) -> &mut Global<'t> {
        let unseen = Global { node: name, declaration: 0, is_threadprivate: false, bears_on_elements: false };
        let global = self.0.entry(name.value()).or_insert(unseen);
        global.declaration = global.declaration.wrapping_add(hash);
        global
    }

    fn read(&mut self, node: Node<'t>, is_included: bool) {
        match node.kind() {
            Kind::File | Kind::Module => node.body().for_each(|it| self.read(it, is_included)),
            // A fragment reads as a main program.
            Kind::MainProgram if is_included => node.body().for_each(|it| self.read(it, is_included)),
            kind if kind.is_cpp_frame() => node.body().for_each(|it| self.read(it, is_included)),
            Kind::TypeDeclaration | Kind::Parameter | Kind::AttributeStatement => {
                for entity in Declaration::of(node).into_iter().flat_map(Declaration::entities) {
                    let properties = entity.properties().map(|it| it.node);
                    for property in properties.filter(|it| !matches!(it.value(), b"public" | b"private")) {
                        self.add(entity.node, property.hash()).bears_on_elements |= bears_on_elements(entity);
                    }
                }
            }
            Kind::Common => {
                for entity in node.subtree().filter(|it| it.kind() == Kind::Entity) {
                    self.add(entity, entity.hash()).bears_on_elements |= !entity.is_leaf();
                }
            }
            Kind::CppDefine => self.add(node, node.hash()).bears_on_elements = true,
            Kind::CDeclaration => {
                for name in node.subtree().filter(|it| matches!(it.kind(), Kind::Entity | Kind::Name)) {
                    self.add(name, node.hash()).bears_on_elements = true;
                }
            }
            kind if kind.is_directive() => {
                for name in node.head().flat_map(Node::subtree).flat_map(variables_named_by) {
                    self.add(name, node.label_hash()).is_threadprivate |= kind == Kind::OmpThreadprivate;
                }
            }
            _ => {}
        }
    }
}

/// A variable in a directive, or the members of a COMMON block there.
fn variables_named_by(item: Node<'_>) -> Vec<Node<'_>> {
    match item.kind() {
        Kind::Name => vec![item],
        Kind::GroupName => {
            let is_named =
                |group: &Node| group.child(Kind::GroupName).is_some_and(|it| it.value() == item.value());
            let groups = item.tree().root().subtree().filter(|it| it.kind() == Kind::Group).filter(is_named);
            groups.flat_map(Node::children).filter(|it| it.kind() == Kind::Entity).collect()
        }
        _ => Vec::new(),
    }
}
