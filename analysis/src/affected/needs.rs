//! What the definitions of one file depend on. A name that is not resolved depends on all that has its spelling.

use fortdiff_proof::is_declared_in_c;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{FileId, UnitId, Version, included_path};
use fortdiff_semantics::ir::{Arena, Attributes, Unit};
use fortdiff_semantics::names::{Found, Resolution, Scope, binding_label, called_name};
use fortdiff_tree::{Kind, Language, Node, UseStatement, possible_names};
use rustc_hash::FxHashSet;

use super::{Key, Name, file_key};
use crate::Context;

#[derive(Default)]
pub(super) struct Needs {
    /// Each from a user to what it needs.
    pub edges: Vec<(Key, Key)>,
    pub definitions: Vec<Definition>,
    /// The procedures that are named without being called.
    pub pointed_at: Vec<Key>,
}

/// A procedure or a main program.
pub(super) struct Definition {
    pub unit: UnitId,
    pub is_program: bool,
    /// The variables of modules and the COMMON blocks that it may set.
    pub writes: Vec<Key>,
    pub open_calls: Vec<OpenCall>,
    pub calls_pointer: bool,
}

/// It leads out of the files, unless one of them defines a candidate.
pub(super) struct OpenCall {
    pub candidates: Vec<Key>,
    pub remark: String,
}

/// The generic names that several interface blocks have. A scope may see them merged.
pub(super) fn shared_generic_names(context: Context, files: &[FileId]) -> FxHashSet<Name> {
    context.index.parse_all(files);
    let nodes = files.iter().filter_map(|&it| context.index.root(it)).flat_map(|it| it.node.subtree());
    let names = nodes
        .filter(|it| matches!(it.kind(), Kind::Interface | Kind::Generic))
        .filter_map(|it| it.child(Kind::Name));
    let mut seen = FxHashSet::default();
    names.filter(|it| !seen.insert(it.value())).map(|it| it.value().into()).collect()
}

/// The names that a statement of C outside functions defines. A prototype defines none.
pub(super) fn c_definitions(statement: Node<'_>) -> impl Iterator<Item = &[u8]> {
    statement.subtree().filter(|&it| is_declared_in_c(it)).map(Node::value)
}

/// The nodes of a unit or a statement, without the procedures that it contains.
pub(super) fn own_nodes(unit: Unit<'_>) -> Vec<Node<'_>> {
    let (mut all, mut id) = (Vec::new(), unit.node.id());
    while id < unit.node.end() {
        let node = unit.at_id(id).node;
        let is_inner = id > unit.node.id()
            && node.kind().is_procedure()
            && node.kind() != Kind::MainProgram
            && !unit.at(node).is_interface_body();
        all.extend((!is_inner).then_some(node));
        id = if is_inner { node.end() } else { id + 1 };
    }
    all
}

/// The names that a node may refer to: its own, its kind's, or those in its text.
pub(super) fn words(node: Node<'_>) -> impl Iterator<Item = &[u8]> {
    let text = match node.kind() {
        Kind::Integer | Kind::Real | Kind::Logical => {
            node.value().splitn(2, |&it| it == b'_').nth(1).unwrap_or_default()
        }
        Kind::Name
        | Kind::Entity
        | Kind::GroupName
        | Kind::Token
        | Kind::MacroText
        | Kind::CTypeName
        | Kind::InlineCpp => node.value(),
        Kind::MacroStatement
        | Kind::MacroType
        | Kind::MacroAttribute
        | Kind::MacroClause
        | Kind::CAnnotation => node.value(),
        _ => b"",
    };
    possible_names(text).filter(|it| !it[0].is_ascii_digit())
}

fn operator_of(node: Node) -> Option<String> {
    match node.kind() {
        Kind::Binary | Kind::Unary => Some(format!("operator({})", node.value().escape_ascii())),
        Kind::DefinedBinary | Kind::DefinedUnary => {
            Some(format!("operator(.{}.)", node.value().escape_ascii()))
        }
        Kind::Assignment => Some("assignment(=)".to_owned()),
        _ => None,
    }
}

pub(super) struct Reader<'p, 't> {
    pub context: Context<'t>,
    pub program: &'p Program<'t>,
    pub shared_generics: &'p FxHashSet<Name>,
    pub needs: Needs,
}

impl Needs {
    pub fn of(context: Context, root: Unit, shared_generics: &FxHashSet<Name>) -> Self {
        let arena = Arena::default();
        let program = &Program::new(context.index, Version::New, &arena);
        let mut reader = Reader { context, program, shared_generics, needs: Self::default() };
        reader.file(root);
        reader.needs
    }
}

impl<'t> Reader<'_, 't> {
    pub fn link(&mut self, user: &Key, needed: impl IntoIterator<Item = Key>) {
        let mut needed: Vec<Key> = needed.into_iter().collect();
        needed.sort_unstable();
        needed.dedup();
        self.needs.edges.extend(needed.into_iter().map(|it| (user.clone(), it)));
    }

    fn file(&mut self, root: Unit<'t>) {
        let is_c = root.document.tree.language == Language::C;
        let outside: Vec<Node> = root
            .node
            .subtree()
            .filter(|it| it.kind().is_statement() && it.units().next().is_none())
            .collect();
        let shared: Vec<Key> = outside
            .iter()
            .filter(|&&it| included_path(it).is_some())
            .flat_map(|&it| self.included_files(root.at(it)))
            .collect();
        for statement in outside
            .iter()
            .filter(|it| is_c && matches!(it.kind(), Kind::CDeclaration | Kind::CTypedef | Kind::CppDefine))
        {
            let own = (statement.kind() == Kind::CppDefine).then(|| statement.value());
            let needed: Vec<Key> = statement
                .subtree()
                .flat_map(words)
                .map(|it| Key::Global(it.into()))
                .chain(shared.clone())
                .collect();
            self.needs.pointed_at.extend(
                statement
                    .subtree()
                    .filter(|it| it.kind() == Kind::CInitialized)
                    .flat_map(Node::subtree)
                    .flat_map(words)
                    .map(|it| Key::Global(it.into())),
            );
            c_definitions(*statement)
                .chain(own)
                .for_each(|name| self.link(&Key::Global(name.into()), needed.clone()));
        }
        for node in root.node.subtree().filter(|it| it.kind().is_unit() && !root.at(*it).is_interface_body())
        {
            let unit = root.at(node);
            match node.kind() {
                Kind::Module | Kind::Submodule => self.module(unit, &shared),
                // A fragment is read as part of what includes it.
                Kind::MainProgram if root.document.is_included => {}
                _ => self.procedure(unit, &shared),
            }
        }
    }

    /// Those that the include lines under a node lead to, found or not.
    pub fn included_files(&self, unit: Unit<'t>) -> Vec<Key> {
        let paths = self.program.inclusions(unit).into_iter().filter_map(|it| included_path(it.line));
        paths.map(|path| file_key(String::from_utf8_lossy(path).as_ref().as_ref())).collect()
    }

    /// What stands behind a symbol, if it is a procedure or a type.
    pub fn definitions(&self, found: Found<'t>) -> Vec<Key> {
        let mut keys = Vec::new();
        for definition in self.program.definitions(found) {
            if definition.node.kind().is_procedure() && definition.is_interface_body() {
                keys.push(implementation(definition));
                let scope = self.program.scope(definition);
                let types = definition
                    .node
                    .subtree()
                    .filter(|it| it.kind() == Kind::DerivedType)
                    .flat_map(Node::subtree)
                    .flat_map(words);
                keys.extend(types.filter(|&it| it != found.name).flat_map(|it| self.name(scope, it)));
            } else {
                keys.push(Key::Unit(definition.id()));
            }
        }
        let symbol = found.symbol;
        if symbol.definitions.is_empty()
            && symbol.shape.is_none()
            && symbol.dummy.is_none()
            && symbol.value.is_none()
        {
            keys.push(Key::Global(found.name.into()));
        }
        keys
    }

    pub fn name(&self, scope: &'t Scope, name: &'t [u8]) -> Vec<Key> {
        match self.program.resolve(scope, name) {
            Resolution::Found(found) => {
                let mut keys = Vec::from_iter(
                    is_generic(self.program, found).then(|| Key::AnyGeneric(found.name.into())),
                );
                if matches!(found.scope.kind, Kind::Module | Kind::Submodule) {
                    keys.push(Key::Entity(found.scope.unit, found.name.into()));
                } else if found.symbol.attributes.contains(Attributes::PROCEDURE) {
                    keys.extend(self.definitions(found));
                }
                // Another build may take the name from elsewhere.
                if !found.symbol.is_in_all_builds {
                    keys.extend([Key::AnyEntity(name.into()), Key::Global(name.into())]);
                }
                keys
            }
            Resolution::Imported { name: remote, .. } => {
                vec![Key::AnyEntity(remote.into()), Key::AnyEntity(name.into())]
            }
            Resolution::Unknown => vec![Key::AnyEntity(name.into()), Key::Global(name.into())],
            Resolution::Undeclared => vec![Key::Global(name.into())],
        }
    }

    /// For some nodes of a unit, and for the macros that they name.
    pub fn mentions(&mut self, scope: &'t Scope, unit: Unit<'t>, nodes: &[Node<'t>]) -> Vec<Key> {
        let (program, mut keys) = (self.program, Vec::new());
        let (macros, mut seen) = (program.macros(unit), FxHashSet::default());
        let has_blocks = nodes.iter().any(|it| it.kind() == Kind::Block);
        for &node in nodes {
            let is_own = std::ptr::eq(node.tree(), unit.node.tree());
            let scope = (has_blocks && is_own)
                .then(|| program.scope_around(unit.at(node)))
                .flatten()
                .filter(|it| it.kind == Kind::Block)
                .unwrap_or(scope);
            let is_called =
                node.parent().is_some_and(|it| called_name(it).is_some() && it.id() + 1 == node.id());
            let mut pending: Vec<&[u8]> = words(node).collect();
            while let Some(word) = pending.pop() {
                let is_macro = macros.words_of(word);
                if !seen.insert((scope.unit, word, is_called)) {
                    continue;
                }
                pending.extend(is_macro.into_iter().flatten());
                let word = if word.iter().any(u8::is_ascii_uppercase) {
                    program.arena.text(&word.to_ascii_lowercase())
                } else {
                    word
                };
                let own = self.name(scope, word);
                let is_value = node.kind() == Kind::Name
                    && !is_called
                    && !matches!(
                        node.statement().kind(),
                        Kind::Use | Kind::ModuleProcedure | Kind::Generic | Kind::Final
                    )
                    && !node.statement().kind().is_unit();
                let targets: Vec<Key> =
                    own.iter().filter(|it| is_value && self.is_procedure(it)).cloned().collect();
                self.needs.pointed_at.extend(targets);
                keys.extend(own);
                keys.extend(
                    (is_called || node.kind() == Kind::Token)
                        .then(|| Key::Global(word.into()))
                        .filter(|_| self.may_be_external(scope, word)),
                );
            }
            match node.kind() {
                Kind::Use => {
                    keys.extend(UseStatement::of(node).map(|it| Key::Module(it.module.value().into())))
                }
                Kind::Group if node.parent().is_some_and(|it| it.kind() == Kind::Common) => {
                    keys.push(common_key(node))
                }
                Kind::Subroutine | Kind::Function
                    if is_own
                        && unit.at(node).is_interface_body()
                        && node
                            .ancestors()
                            .any(|it| it.child(Kind::Name).is_some() && it.kind() == Kind::Interface) =>
                {
                    keys.push(implementation(unit.at(node)));
                }
                Kind::Token => keys.push(Key::AnyBinding(node.value().into())),
                _ => keys.extend(operator_of(node).map(|it| Key::AnyGeneric(it.as_bytes().into()))),
            }
        }
        keys
    }

    fn is_procedure(&self, key: &Key) -> bool {
        let Key::Entity(module, name) = key else { return true };
        let found = self.program.scope(self.program.index.unit(*module)).get(name);
        found.is_some_and(|it| it.symbol.attributes.contains(Attributes::PROCEDURE))
    }

    /// A function that is declared by its type alone looks like a scalar.
    fn may_be_external(&self, scope: &'t Scope, name: &'t [u8]) -> bool {
        matches!(self.program.resolve(scope, name), Resolution::Found(found) if found.symbol.shape.is_none() && found.symbol.definitions.is_empty())
    }
}

pub(super) fn common_key(group: Node) -> Key {
    Key::Common(group.child(Kind::GroupName).map_or(&b""[..], Node::value).into())
}

pub(super) fn is_generic<'t>(program: &Program<'t>, found: Found<'t>) -> bool {
    program.definitions(found).any(|it| it.node.kind() == Kind::Interface)
        || found.symbol.declaration.iter().any(|&it| program.node(it).kind() == Kind::Generic)
}

/// What an interface body stands for.
pub(super) fn implementation(body: Unit) -> Key {
    let name = body.node.unit_name();
    if body.has_prefix(b"module") {
        Key::Separate(name.into())
    } else {
        Key::Global(binding_label(body.node, name).unwrap_or(name).into())
    }
}
