//! What the statements of a scope say of each name, and in which builds.
//!
//! The project index merges all builds, which is right for rules. Here each statement is either *absorbed*,
//! so that all it says is found under its names, or is kept in a sequence that both versions must share.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_semantics::index::included_path;
use fortdiff_semantics::names::{interface_members, possible_statement_functions};
use fortdiff_tree::{Declaration, Heading, Kind, Node, Role, UseStatement};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::refactoring::cpp::Condition;
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::{Words, head_nodes};
use crate::syntax::named_arguments;

pub type ByName<'t, T> = IndexMap<&'t [u8], T, FxBuildHasher>;

/// A type, a shape, an attribute or a value; or the unit, type, interface, COMMON group or statement that
/// defines a name.
#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub node: Node<'t>,
    pub condition: Condition,
}

pub struct Declared<'t> {
    /// Its first mention in a declaration.
    pub name: Node<'t>,
    /// The builds that have it.
    pub condition: Condition,
    pub parts: SmallVec<[Part<'t>; 3]>,
    pub is_dummy: bool,
    pub is_result: bool,
}

#[derive(Clone, Copy)]
pub struct Import<'t> {
    pub statement: UseStatement<'t>,
    pub remote: &'t [u8],
    pub condition: Condition,
}

/// The builds in which a name is said to be public, and private.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Access {
    pub public: Condition,
    pub private: Condition,
}

pub struct Namespace<'t> {
    pub site: Site<'t>,
    pub names: ByName<'t, Declared<'t>>,
    /// By the local name.
    pub imports: ByName<'t, Vec<Import<'t>>>,
    /// The USE statements without ONLY. Their `remote` is the module.
    pub whole_modules: Vec<Import<'t>>,
    pub access: ByName<'t, Access>,
    pub is_private: Condition,
    /// For the bindings of a type.
    pub are_bindings_private: Condition,
    pub saves_all: Condition,
    pub implicit: Vec<Part<'t>>,
    /// At any depth.
    pub includes: Vec<Node<'t>>,
    pub sequence: Vec<Node<'t>>,
    /// The sequence has a statement that may declare any name.
    pub has_unread: bool,
    pub(super) words: OnceCell<ByName<'t, Condition>>,
    possible_variables: OnceCell<Words<'t>>,
    indirect_names: OnceCell<Words<'t>>,
}

impl Part<'_> {
    pub fn is(&self, attribute: &[u8]) -> bool {
        self.node.kind() == Kind::Attribute && self.node.value() == attribute
    }
}

impl<'t> Declared<'t> {
    pub fn find(&self, kind: Kind) -> Option<Node<'t>> {
        self.parts.iter().map(|it| it.node).find(|it| it.kind() == kind)
    }

    pub fn has(&self, attribute: &[u8]) -> bool {
        self.parts.iter().any(|it| it.is(attribute))
    }

    pub fn is_constant(&self) -> bool {
        self.has(b"parameter") || self.find(Kind::Parameter).is_some()
    }

    pub fn is_array(&self) -> bool {
        self.find(Kind::Shape).or(self.find(Kind::Dimension)).is_some()
    }

    /// The procedures, interface bodies and types of its name.
    pub fn scopes(&self) -> impl Iterator<Item = Node<'t>> {
        self.parts
            .iter()
            .map(|it| it.node)
            .filter(|it| it.kind().is_unit() || it.kind() == Kind::TypeDefinition)
    }

    /// Whether it is known by what defines it, and not by its name.
    pub fn is_defined(&self) -> bool {
        self.scopes().next().or(self.find(Kind::Interface)).or(self.find(Kind::Assignment)).is_some()
    }
}

impl<'t> Namespace<'t> {
    pub fn kind(&self) -> Kind {
        self.site.node().kind()
    }

    /// The builds in which it declares a name.
    pub fn declares(&self, name: &[u8]) -> Condition {
        self.names.get(name).map_or(Condition::NEVER, |it| it.condition)
    }

    /// What it may name as a variable without declaring it: in DATA and the like, or in an inquiry such as `kind(x)`.
    pub fn possible_variables(&self) -> &Words<'t> {
        self.possible_variables.get_or_init(|| {
            let parts = self.names.values().filter(|it| !it.is_defined()).flat_map(|it| &it.parts);
            let arguments = parts.flat_map(|it| named_arguments(it.node));
            arguments.chain(self.sequence.iter().flat_map(|it| it.subtree())).map(Node::value).collect()
        })
    }

    /// Whether it may define, import or include any.
    pub fn may_have_operators(&self) -> bool {
        self.is_module()
            || !(self.whole_modules.is_empty() && self.includes.is_empty())
            || self.imports.keys().chain(self.names.keys()).any(|it| it.ends_with(b")"))
    }

    pub fn is_module(&self) -> bool {
        matches!(self.kind(), Kind::Module | Kind::Submodule)
    }
}

pub fn is_access(node: Node) -> bool {
    node.kind() == Kind::Attribute && matches!(node.value(), b"public" | b"private")
}

pub fn is_scope(node: Node) -> bool {
    node.kind().role() == Role::Unit || matches!(node.kind(), Kind::TypeDefinition | Kind::Block)
}

/// The name that a unit or a type definition declares.
pub fn scope_name(scope: Node<'_>) -> &[u8] {
    let entity = (scope.kind() == Kind::TypeDefinition).then(|| scope.child(Kind::Entity)).flatten();
    entity.map_or_else(|| scope.unit_name(), Node::value)
}

struct Reader<'v, 'p, 't> {
    versions: &'v Versions<'p, 't>,
    namespace: Namespace<'t>,
    has_passed_contains: bool,
}

impl<'t> Versions<'_, 't> {
    pub fn namespace(&self, scope: Site<'t>) -> Rc<Namespace<'t>> {
        self.fortran.namespaces.get(scope.key(), || {
            let (names, imports, whole_modules, access, implicit, sequence, words) = Default::default();
            let (is_private, are_bindings_private, saves_all, indirect_names) = Default::default();
            let is_own = |line: Node| {
                let mut scopes =
                    line.ancestors().filter(|it| it.kind().is_unit() || it.kind() == Kind::TypeDefinition);
                scopes.next().is_none_or(|innermost| innermost.id() <= scope.node().id())
            };
            let mut includes: Vec<Node> = self.index.include_lines(scope.unit).collect();
            includes.retain(|&it| {
                is_own(it) && included_path(it).is_some() && self.condition(scope.at(it)) != Condition::NEVER
            });
            let namespace = Namespace {
                site: scope,
                names,
                imports,
                whole_modules,
                access,
                is_private,
                are_bindings_private,
                saves_all,
                implicit,
                includes,
                sequence,
                has_unread: false,
                words,
                possible_variables: OnceCell::new(),
                indirect_names,
            };
            let mut reader = Reader { versions: self, namespace, has_passed_contains: false };
            reader.heading(scope.node());
            let functions = FxHashSet::from_iter(possible_statement_functions(scope.node()).map(Node::id));
            for statement in self.statements(scope) {
                let is_absorbed = reader.statement(statement)
                    || functions.contains(&statement.id()) && reader.statement_function(statement);
                reader.namespace.sequence.extend((!is_absorbed).then_some(statement));
                reader.namespace.has_unread |=
                    !is_absorbed && matches!(statement.kind(), Kind::Unparsed | Kind::MacroStatement);
            }
            Rc::new(reader.namespace)
        })
    }

    /// Whether a generic name, a binding or a pointer of a module may lead to a procedure.
    pub fn is_named_indirectly(&self, module: &Namespace<'t>, procedure: &[u8]) -> bool {
        let names = module.indirect_names.get_or_init(|| {
            let statements = self.statements(module.site).into_iter().filter(|it| {
                matches!(
                    it.kind(),
                    Kind::Interface | Kind::TypeDefinition | Kind::Generic | Kind::ProcedureDeclaration
                )
            });
            statements.flat_map(Node::subtree).map(Node::value).collect()
        });
        names.contains(procedure)
    }

    /// The builds in which other scopes may take a name from a module, or a component or a binding from a type.
    pub fn is_public(&self, scope: &Namespace<'t>, name: &[u8]) -> Condition {
        let is_binding = scope.names.get(name).is_some_and(|it| super::members::is_binding(it.name));
        let by_default = if is_binding { scope.are_bindings_private } else { scope.is_private };
        let Access { public, private } = scope.access.get(name).copied().unwrap_or_default();
        self.builds.or(public, self.builds.not(self.builds.or(private, by_default)))
    }
}

impl<'t> Reader<'_, '_, 't> {
    fn condition(&self, node: Node<'t>) -> Condition {
        self.versions.condition(self.namespace.site.at(node))
    }

    fn word(&self, name: Node<'t>) -> &'t [u8] {
        self.versions.word(self.namespace.site.at(name)).unwrap_or_default()
    }

    fn declare(
        &mut self,
        name: Node<'t>,
        parts: impl IntoIterator<Item = Node<'t>>,
    ) -> Option<&mut Declared<'t>> {
        let (word, condition, builds) = (self.word(name), self.condition(name), &self.versions.builds);
        let (access, parts): (SmallVec<[Node; 6]>, SmallVec<_>) =
            parts.into_iter().partition(|&it| is_access(it));
        for attribute in &access {
            let known = self.namespace.access.entry(word).or_default();
            let said = if attribute.value() == b"public" { &mut known.public } else { &mut known.private };
            *said = builds.or(*said, condition);
        }
        if parts.is_empty() && !access.is_empty() && name.statement().kind() == Kind::AttributeStatement
            || condition == Condition::NEVER
        {
            return None;
        }
        let unseen = Declared { name, condition, parts: SmallVec::new(), is_dummy: false, is_result: false };
        let declared = self.namespace.names.entry(word).or_insert(unseen);
        declared.condition = builds.or(declared.condition, condition);
        declared.parts.extend(parts.into_iter().map(|node| Part { node, condition }));
        Some(declared)
    }

    /// Of the scope, or of an ENTRY.
    fn heading(&mut self, unit: Node<'t>) {
        let heading = Heading::of(unit);
        for dummy in heading.dummies().filter(|it| it.kind() == Kind::Name) {
            self.declare(dummy, []).into_iter().for_each(|it| it.is_dummy = true);
        }
        let result = unit.child(Kind::Result).unwrap_or(unit).child(Kind::Name);
        if let Some(result) = result.filter(|_| unit.kind() == Kind::Function) {
            self.declare(result, heading.result_type()).into_iter().for_each(|it| it.is_result = true);
        }
    }

    /// Says whether the statement is absorbed.
    fn statement(&mut self, node: Node<'t>) -> bool {
        let is_absorbed = match node.kind() {
            Kind::TypeDeclaration | Kind::AttributeStatement | Kind::Parameter => self.declaration(node),
            Kind::Use => self.import(node),
            Kind::Implicit | Kind::ImplicitNone => {
                self.namespace.implicit.push(Part { node, condition: self.condition(node) });
                true
            }
            Kind::Contains => {
                self.has_passed_contains = true;
                true
            }
            Kind::CppDefine | Kind::CppUndef | Kind::Import | Kind::ImportOnly => true,
            Kind::Include | Kind::CppInclude => {
                self.versions.header(self.namespace.site.at(node)).is_declarative()
            }
            Kind::Common => self.common(node),
            Kind::ProcedureDeclaration => self.procedures(node),
            Kind::TypeDefinition => {
                let access = node.head().filter(|&it| is_access(it));
                node.child(Kind::Entity).and_then(|name| self.declare(name, access.chain([node]))).is_some()
            }
            Kind::Interface | Kind::AbstractInterface => self.interface(node),
            kind if kind.is_unit() => {
                let all = node.has_kind(|it| it == Kind::Entry).then(|| node.of_kind(|it| it == Kind::Entry));
                let entries = all
                    .into_iter()
                    .flatten()
                    .filter(|it| it.units().next().is_some_and(|it| it.id() == node.id()));
                for definition in entries.chain([node]) {
                    definition.child(Kind::Name).and_then(|name| self.declare(name, [definition]));
                }
                true
            }
            _ => {
                self.other(node);
                false
            }
        };
        // A macro may stand for other names, or for several statements.
        let is_macro = |it: Node<'t>| {
            it.kind() == Kind::Entity
                && self.versions.macro_use(self.namespace.site.at(it), self.word(it)).is_some()
        };
        is_absorbed
            && self.namespace.kind() != Kind::Block
            && (is_scope(node) || !head_nodes(node).any(is_macro))
    }

    fn declaration(&mut self, node: Node<'t>) -> bool {
        let Some(declaration) = Declaration::of(node) else { return false };
        let mut items = node
            .list_items()
            .skip(usize::from(declaration.ty().is_some()))
            .skip_while(|it| it.kind().role() == Role::Attribute)
            .peekable();
        if items.peek().is_none() {
            return self.default_attribute(node);
        }
        for entity in declaration.entities() {
            let keyword = (node.kind() == Kind::Parameter).then_some(node);
            self.declare(entity.node, entity.properties().map(|it| it.node).chain(keyword));
        }
        let has_plain_attributes = node.list_items().filter(|it| it.kind().role() == Role::Attribute).count()
            == declaration.attributes().count();
        let has_plain_type = declaration.ty().is_none_or(|it| !it.kind().is_inline_frame());
        let is_absorbed = |item: Node<'t>| match item.kind() {
            Kind::GenericSpec | Kind::DefinedOperatorSpec => {
                self.declare(item, declaration.attributes()).is_none()
            }
            kind => matches!(kind, Kind::Entity | Kind::Comma),
        };
        items.map(is_absorbed).filter(|&it| !it).count() == 0 && has_plain_attributes && has_plain_type
    }

    /// A bare PRIVATE, PUBLIC or SAVE.
    fn default_attribute(&mut self, node: Node<'t>) -> bool {
        let condition = self.condition(node);
        let said = match node.children().collect::<Vec<_>>()[..] {
            [only] if only.value() == b"public" => return true,
            [only] if only.value() == b"save" => &mut self.namespace.saves_all,
            [only] if only.value() == b"private" && self.has_passed_contains => {
                &mut self.namespace.are_bindings_private
            }
            [only] if only.value() == b"private" => &mut self.namespace.is_private,
            _ => return false,
        };
        *said = self.versions.builds.or(*said, condition);
        true
    }

    fn import(&mut self, node: Node<'t>) -> bool {
        let Some(statement) = UseStatement::of(node) else { return false };
        if !statement.has_only() {
            let import =
                Import { statement, remote: self.word(statement.module), condition: self.condition(node) };
            self.namespace.whole_modules.push(import);
        }
        let site = self.namespace.site;
        let mut is_absorbed = statement.nature().all(|it| it.kind() == Kind::Attribute)
            && self.versions.macro_use(site.at(node), self.word(statement.module)).is_none();
        let items =
            node.child(Kind::Only).unwrap_or(node).list_items().filter(|it| it.id() > statement.module.id());
        for item in items.filter(|it| it.kind() != Kind::Comma) {
            let names = if item.kind() == Kind::Rename {
                item.children().next().zip(item.children().last())
            } else {
                Some((item, item))
            };
            let words = names.and_then(|(local, remote)| {
                self.versions.word(site.at(local)).zip(self.versions.word(site.at(remote)))
            });
            is_absorbed &= words.is_some_and(|(local, remote)| {
                [local, remote].iter().all(|it| self.versions.macro_use(site.at(node), it).is_none())
            });
            if let Some((local, remote)) = words {
                let import = Import { statement, remote, condition: self.condition(item) };
                self.namespace.imports.entry(local).or_default().push(import);
            }
        }
        is_absorbed
    }

    fn common(&mut self, node: Node<'t>) -> bool {
        for group in node.children() {
            for entity in group.list_items().filter(|it| it.kind() == Kind::Entity) {
                self.declare(entity, entity.children().chain([group]));
            }
        }
        node.children().all(|group| {
            group.kind() == Kind::Group
                && group.children().all(|it| matches!(it.kind(), Kind::GroupName | Kind::Entity))
        })
    }

    fn procedures(&mut self, node: Node<'t>) -> bool {
        let Some(list) = node.child(Kind::BoundNames) else { return false };
        let shared: Vec<Node> = node
            .children()
            .filter(|it| it.id() != list.id())
            .chain(list.children().filter(|it| it.kind() != Kind::Entity))
            .collect();
        for entity in list.list_items().filter(|it| it.kind() == Kind::Entity) {
            self.declare(entity, shared.iter().copied().chain(entity.children()).chain([node]));
        }
        !shared.iter().any(|it| it.kind().is_inline_frame())
    }

    fn interface(&mut self, node: Node<'t>) -> bool {
        node.head().next().and_then(|name| self.declare(name, [node]));
        let mut is_absorbed = true;
        for member in interface_members(node) {
            if member.kind().is_unit() {
                member.child(Kind::Name).and_then(|name| self.declare(name, [member]));
            } else {
                is_absorbed &= member.kind().is_cpp_frame() || member.kind() == Kind::ModuleProcedure;
            }
        }
        is_absorbed
    }

    /// Notes the names that a statement of the sequence declares.
    fn other(&mut self, node: Node<'t>) {
        let names: Vec<Node> = match node.kind() {
            Kind::Entry => {
                self.heading(node);
                node.child(Kind::Name)
                    .into_iter()
                    .filter(|_| self.namespace.kind() == Kind::Function)
                    .collect()
            }
            Kind::Namelist => node.subtree().filter(|it| it.kind() == Kind::GroupName).collect(),
            Kind::Generic => {
                node.children().find(|it| it.kind().role() != Role::Attribute).into_iter().collect()
            }
            Kind::CrayPointer
            | Kind::UntypedParameter
            | Kind::Record
            | Kind::Structure
            | Kind::Enum
            | Kind::EnumerationType => node
                .subtree()
                .filter(|it| {
                    it.kind() == Kind::Entity || it.kind() == Kind::Name && node.kind() == Kind::CrayPointer
                })
                .collect(),
            _ => Vec::new(),
        };
        for name in names {
            self.declare(name, node.head().filter(|&it| is_access(it)).chain([node]));
        }
    }

    /// Absorbs an assignment that cannot be one to an element of an array.
    fn statement_function(&mut self, node: Node<'t>) -> bool {
        let (Some(name), site) = (node.subtree().nth(2), self.namespace.site) else { return false };
        let word = self.word(name);
        let is_scalar = match self.namespace.names.get(word) {
            Some(declared) => {
                let is_type = |part: &Part| matches!(part.node.kind(), Kind::IntrinsicType | Kind::SizedType);
                declared.parts.iter().all(is_type) && !declared.is_dummy && !declared.is_result
            }
            None => {
                site.node().units().nth(1).is_none()
                    && self.namespace.imports.is_empty()
                    && self.namespace.whole_modules.is_empty()
            }
        };
        let may_declare = |&line: &Node<'t>| {
            let header = self.versions.header(site.at(line));
            header.may_bring(word) || header.words.contains(word)
        };
        let is_sure = is_scalar
            && self.namespace.kind() != Kind::Block
            && !self.namespace.includes.iter().any(may_declare);
        is_sure && self.declare(name, [node]).is_some()
    }
}
