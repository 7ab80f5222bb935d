//! The names that one Fortran scope declares or imports.

use fortdiff_tree::{Declaration, Heading, Kind, Node, Role, UseStatement};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Found, Name, Resolution};
use crate::Program;
use crate::index::{FileId, NodeRef, SymbolId, UnitId};
use crate::ir::{Attributes, Unit};

const MAX_INCLUDE_DEPTH: usize = 4;

#[derive(Debug)]
pub struct Scope {
    /// A program unit, a BLOCK or a type definition.
    pub unit: UnitId,
    pub kind: Kind,
    /// What holds its procedures and saved variables, and what holds its other symbols.
    pub(super) statics: SymbolId,
    pub(super) automatics: SymbolId,
    symbols: FxHashMap<Name, Symbol>,
    /// By its local name, each entity of an ONLY list or a rename list.
    pub(super) imports: FxHashMap<Name, SmallVec<[Import; 1]>>,
    /// The local names that only some builds import.
    pub(super) conditional_imports: FxHashSet<Name>,
    /// The imports that have another name here, which hides their own.
    pub(super) renamed: Vec<Import>,
    /// The USE statements without ONLY.
    pub(super) whole_modules: Vec<WholeModule>,
    /// The IMPLICIT statements.
    pub(super) implicit: Vec<NodeRef>,
    /// The files that its include lines lead to.
    pub(super) included: Vec<FileId>,
    /// Empty for an alternate return.
    dummies: Vec<Name>,
    result: Option<Name>,
    pub saves_all: bool,
    is_private: bool,
    /// An included file, a macro or a host that is not resolved may declare more.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Import {
    pub module: Name,
    pub name: Name,
}

#[derive(Debug)]
pub(super) struct WholeModule {
    pub module: Name,
    /// Only some builds have the statement.
    pub is_conditional: bool,
}

#[derive(Debug, Default)]
pub struct Symbol {
    pub ty: Option<NodeRef>,
    /// Its children are the dimensions.
    pub shape: Option<NodeRef>,
    pub value: Option<NodeRef>,
    pub attributes: Attributes,
    /// Its position in the argument list.
    pub dummy: Option<usize>,
    /// Some statement that every build compiles declares it.
    pub is_in_all_builds: bool,
    /// Only some builds compile the statement that gives its value.
    pub(super) has_conditional_value: bool,
    /// It has a length of its own, as in `name*8`.
    pub has_length: bool,
    /// Its type, attributes, shape and initial value, as written. For a binding, its entity or GENERIC statement.
    pub declaration: SmallVec<[NodeRef; 4]>,
    /// The procedures or types that it names; for a generic name, its interface blocks.
    pub definitions: SmallVec<[UnitId; 2]>,
}

impl Scope {
    pub(super) fn read<'t>(program: &Program<'t>, unit: Unit<'t>) -> Self {
        let (kind, name) = (unit.node.kind(), unit.node.unit_name());
        let is_module = matches!(kind, Kind::Module | Kind::Submodule);
        let statics = match program.scope_around(unit) {
            _ if is_module => program.symbol(SymbolId::MODULES, name),
            Some(host) => program.symbol(host.statics, name),
            None => program.symbol(SymbolId::GLOBAL, name),
        };
        let scope = Self {
            unit: unit.id(),
            kind,
            statics,
            automatics: if is_module { statics } else { program.symbol(SymbolId::ACTIVATIONS, name) },
            symbols: FxHashMap::default(),
            imports: FxHashMap::default(),
            conditional_imports: FxHashSet::default(),
            renamed: Vec::new(),
            whole_modules: Vec::new(),
            implicit: Vec::new(),
            included: Vec::new(),
            dummies: Vec::new(),
            result: None,
            saves_all: false,
            is_private: false,
            is_incomplete: match kind {
                Kind::SplitUnit | Kind::SeparateProcedure | Kind::Submodule => true,
                Kind::Subroutine | Kind::Function => {
                    unit.document.is_included && unit.node.units().nth(1).is_none()
                }
                _ => false,
            },
        };
        let mut reader = Reader {
            program,
            unit,
            scope,
            common_blocks: FxHashMap::default(),
            include_depth: 0,
            has_executable: false,
            is_conditional: false,
        };
        reader.heading();
        unit.node.body().for_each(|node| reader.statement(unit.at(node)));
        reader.scope
    }

    /// Whatever the scope says of a name, be it only that the name is public.
    pub fn get(&self, name: &[u8]) -> Option<Found<'_>> {
        self.symbols.get_key_value(name).map(|(name, symbol)| Found { scope: self, name, symbol })
    }

    /// A name that the scope itself declares.
    pub fn declared(&self, name: &[u8]) -> Option<Found<'_>> {
        self.get(name).filter(|found| !found.symbol.is_only_access())
    }

    /// Whether every build has a declaration of the name in this scope.
    pub fn declares_itself(&self, name: &[u8]) -> bool {
        self.declared(name).is_some_and(|found| found.symbol.is_in_all_builds)
    }

    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &Symbol> {
        self.symbols.values()
    }

    /// All that [`Self::get`] knows, sorted.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        let mut names: Vec<&[u8]> = self.symbols.keys().map(|it| &it[..]).collect();
        names.sort_unstable();
        names.into_iter()
    }

    pub fn dummy_count(&self) -> usize {
        self.dummies.len()
    }

    pub fn dummy(&self, position: usize) -> Option<Found<'_>> {
        self.get(self.dummies.get(position)?)
    }

    pub fn dummy_position(&self, name: &[u8]) -> Option<usize> {
        self.symbols.get(name)?.dummy
    }

    pub fn result(&self) -> Option<Found<'_>> {
        self.get(self.result.as_ref()?)
    }

    /// Whether a USE of this module may bring in the name.
    pub fn exports(&self, name: &[u8]) -> bool {
        let attributes = self.symbols.get(name).map(|symbol| symbol.attributes).unwrap_or_default();
        attributes.contains(Attributes::PUBLIC)
            || !(self.is_private || attributes.contains(Attributes::PRIVATE))
    }

    /// Whether it has a USE statement without ONLY for a module.
    pub fn uses_whole(&self, module: &[u8]) -> bool {
        self.whole_modules.iter().any(|used| used.module[..] == *module)
    }

    pub(super) fn may_import(&self, name: &[u8]) -> bool {
        !self.whole_modules.is_empty() || self.imports.contains_key(name)
    }

    /// What a name is that the scope neither declares nor imports.
    pub(super) fn otherwise<'t>(&self) -> Resolution<'t> {
        if self.is_incomplete { Resolution::Unknown } else { Resolution::Undeclared }
    }
}

impl Symbol {
    /// PUBLIC, PRIVATE, VOLATILE and NAMELIST also apply to names from other scopes.
    fn is_only_access(&self) -> bool {
        let access = Attributes::PUBLIC | Attributes::PRIVATE | Attributes::EXPOSED | Attributes::VOLATILE;
        self.ty.is_none()
            && self.shape.is_none()
            && self.definitions.is_empty()
            && !self.attributes.is_empty()
            && access.contains(self.attributes)
    }
}

struct Reader<'p, 't> {
    program: &'p Program<'t>,
    unit: Unit<'t>,
    scope: Scope,
    /// The members of each COMMON block.
    common_blocks: FxHashMap<&'t [u8], Vec<&'t [u8]>>,
    include_depth: usize,
    has_executable: bool,
    /// Only some builds compile the statement that is being read.
    is_conditional: bool,
}

impl<'t> Reader<'_, 't> {
    fn symbol(&mut self, name: &[u8]) -> &mut Symbol {
        let symbol = self.scope.symbols.entry(Name::from_slice(name)).or_default();
        symbol.is_in_all_builds |= !self.is_conditional;
        symbol
    }

    fn heading(&mut self) {
        let heading = Heading::of(self.unit.node);
        for (position, dummy) in heading.dummies().enumerate() {
            if dummy.kind() == Kind::Name {
                self.symbol(dummy.value()).dummy.get_or_insert(position);
            }
            self.scope.dummies.push(dummy.value().into());
        }
        if let Some(name) = heading.result() {
            let ty = heading.result_type().map(|ty| self.unit.node_ref(ty));
            let symbol = self.symbol(name);
            symbol.ty = ty;
            symbol.declaration.extend(ty);
            self.scope.result = Some(name.into());
        }
    }

    fn statement(&mut self, place: Unit<'t>) {
        let node = place.node;
        // A substitution may come to any name.
        self.scope.is_incomplete |=
            !node.kind().is_cpp_frame() && place.document.unevaluated_part(node).is_some();
        match node.kind() {
            kind if kind.is_cpp_frame() => {
                let was_conditional = std::mem::replace(&mut self.is_conditional, true);
                node.body().for_each(|inner| self.statement(place.at(inner)));
                self.is_conditional = was_conditional;
            }
            Kind::TypeDeclaration | Kind::AttributeStatement | Kind::Parameter => self.declaration(place),
            Kind::Use => self.import(node),
            Kind::Implicit | Kind::ImplicitNone => self.scope.implicit.push(place.node_ref(node)),
            kind if kind.is_unit() => self.define(node.unit_name(), place),
            Kind::Include | Kind::CppInclude => self.include(node),
            Kind::Unparsed | Kind::MacroStatement => self.scope.is_incomplete |= !self.has_executable,
            Kind::Entry => {
                self.scope.is_incomplete = true;
                self.mark(node, Attributes::TARGET | Attributes::OVERLAID | Attributes::SAVED);
            }
            Kind::ProcedureDeclaration => {
                for entity in node.subtree().filter(|it| it.kind() == Kind::Entity) {
                    self.declare_procedure(entity, place.node_ref(entity));
                }
            }
            Kind::Generic => {
                let specification = node.children().find(|it| it.kind().role() != Role::Attribute);
                if let Some(name) = specification.filter(|it| it.kind() == Kind::Name) {
                    self.declare_procedure(name, place.node_ref(node));
                }
            }
            Kind::Common => node.children().for_each(|group| self.common_block(place.at(group))),
            Kind::Namelist => node.children().for_each(|group| self.namelist(group)),
            Kind::Equivalence => self.mark(node, Attributes::OVERLAID),
            Kind::Data => self.mark(node, Attributes::SAVED),
            Kind::CrayPointer => {
                self.mark(node, Attributes::OVERLAID | Attributes::POINTER | Attributes::AMBIGUOUS)
            }
            Kind::UntypedParameter | Kind::Record => {
                self.mark(node, Attributes::AMBIGUOUS | Attributes::SAVED)
            }
            Kind::Enum | Kind::EnumerationType => {
                self.mark(node, Attributes::CONSTANT | Attributes::AMBIGUOUS)
            }
            Kind::TypeDefinition => {
                let name = node.child(Kind::Entity).map_or(&b""[..], Node::value);
                self.symbol(name).definitions.push(place.id());
            }
            Kind::Interface | Kind::AbstractInterface => {
                if let Some(name) = node.child(Kind::Name) {
                    self.define(name.value(), place);
                }
                for body in interface_members(node).filter(|it| it.kind().is_unit()) {
                    self.define(body.unit_name(), place.at(body));
                }
            }
            Kind::OmpThreadprivate => self.threadprivate(node),
            Kind::Assignment | Kind::Call | Kind::If | Kind::Do => self.has_executable = true,
            _ => {}
        }
    }

    fn define(&mut self, name: &[u8], procedure: Unit<'t>) {
        let symbol = self.symbol(name);
        symbol.attributes |= Attributes::PROCEDURE;
        symbol.definitions.push(procedure.id());
    }

    fn declare_procedure(&mut self, name: Node, declaration: NodeRef) {
        let symbol = self.symbol(name.value());
        symbol.attributes |= Attributes::PROCEDURE;
        symbol.declaration.push(declaration);
    }

    /// Gives attributes to each variable that a statement sets up, but not to those in its subscripts or values.
    fn mark(&mut self, node: Node<'t>, attributes: Attributes) {
        match node.kind() {
            Kind::Name | Kind::Entity => self.symbol(node.value()).attributes |= attributes,
            Kind::Apply | Kind::Member => {
                node.children().take(1).for_each(|base| self.mark(base, attributes))
            }
            Kind::DataValues | Kind::LoopControl => {}
            _ => node.children().for_each(|child| self.mark(child, attributes)),
        }
    }

    fn common_block(&mut self, group: Unit<'t>) {
        let name = group.node.child(Kind::GroupName).map_or(&b""[..], Node::value);
        for entity in group.node.subtree().filter(|node| node.kind() == Kind::Entity) {
            self.common_blocks.entry(name).or_default().push(entity.value());
            let symbol = self.symbol(entity.value());
            symbol.attributes |= Attributes::COMMON;
            symbol.shape = entity.child(Kind::Shape).map(|shape| group.node_ref(shape)).or(symbol.shape);
        }
    }

    fn namelist(&mut self, group: Node<'t>) {
        for entity in group.subtree().filter(|node| node.kind() == Kind::Entity) {
            self.symbol(entity.value()).attributes |= Attributes::EXPOSED;
        }
        let name = group.child(Kind::GroupName).map_or(&b""[..], Node::value);
        self.symbol(name).attributes |= Attributes::AMBIGUOUS | Attributes::SAVED;
    }

    fn threadprivate(&mut self, directive: Node<'t>) {
        for item in directive.subtree() {
            let members = match item.kind() {
                Kind::GroupName => self.common_blocks.get(item.value()).cloned().unwrap_or_default(),
                Kind::Name => vec![item.value()],
                _ => continue,
            };
            for name in members {
                if let Some(symbol) = self.scope.symbols.get_mut(name) {
                    symbol.attributes |= Attributes::THREADPRIVATE;
                }
            }
        }
    }

    fn include(&mut self, line: Node<'t>) {
        let found = self.program.included(line, self.unit);
        let Some(root) = found.filter(|_| self.include_depth < MAX_INCLUDE_DEPTH) else {
            self.scope.is_incomplete |= !self.has_executable;
            return;
        };
        self.scope.included.push(root.file);
        self.include_depth += 1;
        for top in root.node.body() {
            // A fragment reads as a main program.
            if top.kind() == Kind::MainProgram {
                top.body().for_each(|node| self.statement(root.at(node)));
            } else {
                self.statement(root.at(top));
            }
        }
        self.include_depth -= 1;
    }

    fn import(&mut self, statement: Node<'t>) {
        let Some(used) = UseStatement::of(statement) else { return };
        let module = Name::from(used.module.value());
        if !used.has_only() {
            let is_conditional = self.is_conditional;
            self.scope.whole_modules.push(WholeModule { module: module.clone(), is_conditional });
        }
        for imported in used.imports() {
            let import = Import { module: module.clone(), name: imported.remote.value().into() };
            if imported.local.value() != imported.remote.value() {
                self.scope.renamed.push(import.clone());
            }
            let local = Name::from(imported.local.value());
            if !self.is_conditional {
                self.scope.conditional_imports.remove(&local);
            } else if !self.scope.imports.contains_key(&local) {
                self.scope.conditional_imports.insert(local.clone());
            }
            self.scope.imports.entry(local).or_default().push(import);
        }
    }

    fn declaration(&mut self, place: Unit<'t>) {
        let Some(declaration) = Declaration::of(place.node) else { return };
        let (program, is_conditional) = (self.program, self.is_conditional);
        let own_parts = place.node.children().filter(|part| !part.has_kind(|it| it == Kind::Entity));
        let mut common = own_parts.fold(Attributes::empty(), |all, part| all | attribute(part));
        if place.node.kind() == Kind::Parameter {
            common |= Attributes::CONSTANT;
        }
        if declaration.entities().next().is_none() && place.node.children().count() == 1 {
            self.scope.saves_all |= common.contains(Attributes::SAVED);
            self.scope.is_private |= common.contains(Attributes::PRIVATE);
        }
        let rank = |shape: Option<Node>| shape.map(|shape| shape.children().count());
        let refer = |node| place.node_ref(node);
        for entity in declaration.entities() {
            let symbol = self.symbol(entity.name());
            let (shape, value) = (entity.shape(), entity.initializer());
            if let (Some(earlier), Some(ty)) = (symbol.ty, entity.ty())
                && (!program.node(earlier).same_as(ty)
                    || rank(symbol.shape.map(|at| program.node(at))) != rank(shape))
            {
                symbol.attributes |= Attributes::AMBIGUOUS;
            }
            symbol.ty = entity.ty().map(refer).or(symbol.ty);
            symbol.shape = shape.map(refer).or(symbol.shape);
            symbol.value = value.map(refer).or(symbol.value);
            symbol.has_length |= entity.node.child(Kind::Length).is_some();
            symbol.attributes |= entity.node.children().fold(common, |all, part| all | attribute(part));
            if value.is_some() {
                symbol.attributes |= Attributes::SAVED;
                symbol.has_conditional_value |= is_conditional;
            }
            // PARAMETER may as well be a statement of its own.
            let parts = entity.properties().map(|property| property.node);
            symbol.declaration.extend(
                parts
                    .filter(|part| (part.kind(), part.value()) != (Kind::Attribute, b"parameter"))
                    .map(refer),
            );
        }
    }
}

fn attribute(node: Node) -> Attributes {
    use Attributes as A;
    match (node.kind(), node.value()) {
        (Kind::Intent, b"in") => A::IN,
        (Kind::Intent, b"out") => A::OUT,
        (Kind::Intent, _) => A::IN | A::OUT,
        (Kind::Codimension | Kind::Coshape, _) => A::VOLATILE,
        (Kind::MacroAttribute | Kind::MacroSuffix, _) => A::POINTER | A::ALLOCATABLE | A::AMBIGUOUS,
        (Kind::Bind, _) => A::TARGET | A::SAVED,
        (Kind::Attribute, word) => match word {
            b"pointer" => A::POINTER,
            b"target" => A::TARGET,
            b"allocatable" => A::ALLOCATABLE,
            b"save" | b"static" => A::SAVED,
            b"parameter" => A::CONSTANT,
            b"optional" => A::OPTIONAL,
            b"value" => A::VALUE,
            b"volatile" | b"asynchronous" | b"codimension" | b"shared" => A::VOLATILE,
            b"bind" => A::TARGET | A::SAVED,
            b"external" => A::PROCEDURE,
            b"intrinsic" => A::INTRINSIC,
            b"private" => A::PRIVATE,
            b"public" => A::PUBLIC,
            _ => A::empty(),
        },
        (kind, _) if kind.is_inline_frame() => A::POINTER | A::SAVED | A::AMBIGUOUS,
        _ => A::empty(),
    }
}
/// The bodies and PROCEDURE statements of an interface block, in any build.
pub fn interface_members(block: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    block.subtree().skip(1).filter(move |node| {
        node.kind().is_statement()
            && node.ancestors().find(|it| !it.kind().is_cpp_frame()).is_some_and(|it| it.id() == block.id())
    })
}

/// A name, or a generic specification such as `operator(+)`.
pub fn generic_name(node: Node) -> Option<String> {
    let text = String::from_utf8_lossy(node.value());
    match node.kind() {
        Kind::Name | Kind::Entity | Kind::GenericSpec => Some(text.into_owned()),
        Kind::DefinedOperatorSpec => Some(format!("operator(.{text}.)")),
        _ => None,
    }
}

/// The name by which C knows what a heading or a declaration gives BIND(C).
pub fn binding_label<'t>(statement: Node<'t>, own_name: &'t [u8]) -> Option<&'t [u8]> {
    let bind = statement
        .head()
        .find(|it| it.kind() == Kind::Bind || it.kind() == Kind::Attribute && it.value() == b"bind")?;
    Some(bind.subtree().find(|it| it.kind() == Kind::String).map_or(own_name, |it| it.value().trim_ascii()))
}

/// The name that a node declares, if it is the name in a declaration.
pub fn declared_name(node: Node<'_>) -> Option<&[u8]> {
    let is_declared = match node.kind() {
        Kind::Entity | Kind::CppDefine => true,
        Kind::Name => node.statement().kind().role() == Role::Declaration,
        _ => false,
    };
    is_declared.then(|| node.value())
}

/// A unit's first assignments, as far as they have the form of statement functions.
pub fn possible_statement_functions(unit: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_frame = |it: &Node| it.kind().is_cpp_frame();
    let mut next = unit.id() + 1;
    // It goes into cpp conditionals, and over all else.
    let outermost = std::iter::from_fn(move || {
        let node = unit.contains(next).then(|| unit.tree().node(next))?;
        next = if is_frame(&node) { next + 1 } else { node.end() };
        Some(node)
    });
    let is_code = move |it: &Node| {
        it.kind().is_statement()
            && !it.kind().is_specification()
            && !it.kind().is_directive()
            && !is_frame(it)
            && !it.kind().hides_text()
    };
    outermost.filter(is_code).map_while(|statement| {
        let target = statement.child(Kind::Apply).filter(|it| it.id() == statement.id() + 1)?;
        let is_heading =
            statement.kind() == Kind::Assignment && target.children().all(|it| it.kind() == Kind::Name);
        is_heading.then_some(statement)
    })
}
