//! The names that one Fortran scope declares or imports.

use fortdiff_tree::{Kind, Node, Role};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::macros::included_path;
use crate::ir::{Attributes, Library, Unit, Wanted};

const INCLUDE_DEPTH: usize = 4;

#[derive(Debug)]
pub struct Scope<'t> {
    /// A program unit, a BLOCK or a type definition.
    pub unit: Unit<'t>,
    pub symbols: IndexMap<&'t [u8], Symbol<'t>, FxBuildHasher>,
    /// Each name from an ONLY list or a rename, with its modules and its names there.
    pub imports: FxHashMap<&'t [u8], Vec<Import<'t>>>,
    /// The USE statements without ONLY.
    pub wildcards: Vec<Node<'t>>,
    /// The IMPLICIT statements.
    pub implicit: Vec<Node<'t>>,
    pub dummies: Vec<Node<'t>>,
    pub result: Option<&'t [u8]>,
    pub saves_all: bool,
    pub is_private: bool,
    /// An included file, a macro or a host that is out of sight may declare more.
    pub is_incomplete: bool,
    /// The statements that say more than [`Symbol::declaration`] and `imports` hold.
    pub others: Vec<Node<'t>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Import<'t> {
    pub module: &'t [u8],
    pub name: &'t [u8],
    pub statement: Node<'t>,
}

#[derive(Debug, Default)]
pub struct Symbol<'t> {
    pub ty: Option<Node<'t>>,
    /// Its children are the dimensions.
    pub shape: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
    pub attributes: Attributes,
    /// Its type, attributes, shape and initial value, as written.
    pub declaration: Vec<Node<'t>>,
    /// The procedures or types that it names; for a generic name, its interface blocks.
    pub definitions: Vec<Unit<'t>>,
    /// The COMMON block that it is in.
    pub common: Option<&'t [u8]>,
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

struct Reader<'t> {
    scope: Scope<'t>,
    library: &'t dyn Library,
    include_depth: usize,
    has_executable: bool,
}

impl<'t> Scope<'t> {
    pub fn read(unit: Unit<'t>, library: &'t dyn Library) -> Self {
        let scope = Self {
            unit,
            symbols: IndexMap::default(),
            imports: FxHashMap::default(),
            wildcards: Vec::new(),
            implicit: Vec::new(),
            dummies: Vec::new(),
            result: None,
            saves_all: false,
            is_private: false,
            is_incomplete: match unit.node.kind() {
                Kind::SplitUnit | Kind::SeparateProcedure | Kind::Submodule => true,
                Kind::Subroutine | Kind::Function => {
                    unit.document.is_included && unit.node.units().nth(1).is_none()
                }
                _ => false,
            },
            others: Vec::new(),
        };
        let mut reader = Reader { scope, library, include_depth: 0, has_executable: false };
        reader.header(unit.node);
        unit.node.body().for_each(|node| reader.statement(Unit { node, ..unit }));
        reader.scope
    }

    pub fn dummy_position(&self, name: &[u8]) -> Option<usize> {
        self.dummies.iter().position(|dummy| dummy.value() == name)
    }

    /// Whether a USE of this module may bring in the name.
    pub fn exports(&self, name: &[u8]) -> bool {
        let attributes = self.symbols.get(name).map(|symbol| symbol.attributes).unwrap_or_default();
        attributes.contains(Attributes::PUBLIC)
            || !(self.is_private || attributes.contains(Attributes::PRIVATE))
    }
}

impl Symbol<'_> {
    /// PUBLIC and PRIVATE also apply to names from other modules.
    pub fn is_only_access(&self) -> bool {
        self.definitions.is_empty()
            && self.ty.is_none()
            && self.shape.is_none()
            && self.attributes.intersects(
                Attributes::PUBLIC | Attributes::PRIVATE | Attributes::EXPOSED | Attributes::VOLATILE,
            )
            && (Attributes::PUBLIC | Attributes::PRIVATE | Attributes::EXPOSED | Attributes::VOLATILE)
                .contains(self.attributes)
    }
}

impl<'t> Reader<'t> {
    fn symbol(&mut self, name: &'t [u8]) -> &mut Symbol<'t> {
        self.scope.symbols.entry(name).or_default()
    }

    fn header(&mut self, unit: Node<'t>) {
        let list = unit.child(Kind::Dummies).into_iter().flat_map(Node::subtree);
        let dummies: Vec<Node> = list.filter(|node| matches!(node.kind(), Kind::Name | Kind::Star)).collect();
        for dummy in dummies.iter().filter(|dummy| dummy.kind() == Kind::Name) {
            self.symbol(dummy.value());
        }
        self.scope.dummies.extend(dummies);
        if unit.kind() == Kind::Function {
            let name = unit
                .child(Kind::Result)
                .and_then(|it| it.children().next())
                .map_or(unit.unit_name(), Node::value);
            let ty = unit.child(Kind::ResultType).and_then(|it| it.children().next());
            let symbol = self.symbol(name);
            symbol.ty = ty;
            symbol.declaration.extend(ty);
            self.scope.result = Some(name);
        }
    }

    fn statement(&mut self, place: Unit<'t>) {
        let node = place.node;
        match node.kind() {
            _ if node.kind().is_cpp_frame() => {
                return node.body().for_each(|node| self.statement(Unit { node, ..place }));
            }
            Kind::TypeDeclaration | Kind::AttributeStatement | Kind::Parameter if self.declaration(node) => {
                return;
            }
            Kind::Use => return self.import(node),
            Kind::Implicit | Kind::ImplicitNone => return self.scope.implicit.push(node),
            Kind::Contains => return,
            kind if kind.role() == Role::Unit => return self.define(place),
            Kind::Include | Kind::CppInclude => self.include(node),
            Kind::Unparsed | Kind::MacroStatement => self.scope.is_incomplete |= !self.has_executable,
            Kind::Entry => {
                self.scope.is_incomplete = true;
                self.mark(node, Attributes::TARGET | Attributes::OVERLAID | Attributes::SAVED);
            }
            Kind::ProcedureDeclaration | Kind::Generic => {
                let names =
                    node.subtree().filter(|it| it.kind() == Kind::Entity).chain(node.child(Kind::Name));
                names.for_each(|name| self.symbol(name.value()).attributes |= Attributes::PROCEDURE);
            }
            Kind::Common | Kind::Namelist => node.children().for_each(|group| self.group(group, node.kind())),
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
                self.symbol(name).definitions.push(place);
            }
            Kind::Interface | Kind::AbstractInterface => self.interface(place),
            Kind::OmpThreadprivate => self.threadprivate(node),
            Kind::Assignment | Kind::Call | Kind::If | Kind::Do => self.has_executable = true,
            _ => {}
        }
        if node.kind().is_specification() && self.include_depth == 0 {
            self.scope.others.push(node);
        }
    }

    fn define(&mut self, procedure: Unit<'t>) {
        let symbol = self.symbol(procedure.node.unit_name());
        symbol.attributes |= Attributes::PROCEDURE;
        symbol.definitions.push(procedure);
    }

    fn interface(&mut self, place: Unit<'t>) {
        if let Some(name) = place.node.child(Kind::Name) {
            let symbol = self.symbol(name.value());
            symbol.attributes |= Attributes::PROCEDURE;
            symbol.definitions.push(place);
        }
        interface_members(place.node)
            .filter(|node| node.kind().role() == Role::Unit)
            .for_each(|node| self.define(Unit { node, ..place }));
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

    fn group(&mut self, group: Node<'t>, statement: Kind) {
        let name = group.child(Kind::GroupName).map_or(&b""[..], Node::value);
        for entity in group.subtree().filter(|node| node.kind() == Kind::Entity) {
            let symbol = self.symbol(entity.value());
            if statement == Kind::Common {
                symbol.attributes |= Attributes::COMMON;
                symbol.common = Some(name);
                symbol.shape = entity.child(Kind::Shape).or(symbol.shape);
            } else {
                symbol.attributes |= Attributes::EXPOSED;
            }
        }
        if statement == Kind::Namelist {
            self.symbol(name).attributes |= Attributes::AMBIGUOUS | Attributes::SAVED;
        }
    }

    fn threadprivate(&mut self, directive: Node<'t>) {
        for item in directive.subtree() {
            let members = self.scope.symbols.iter_mut().filter(|(name, symbol)| match item.kind() {
                Kind::GroupName => symbol.common == Some(item.value()),
                kind => kind == Kind::Name && **name == item.value(),
            });
            members.for_each(|(_, symbol)| symbol.attributes |= Attributes::THREADPRIVATE);
        }
    }

    fn include(&mut self, node: Node<'t>) {
        let found = self.library.find(Wanted::File(included_path(node)), self.scope.unit.document);
        let Some(document) = found.filter(|_| self.include_depth < INCLUDE_DEPTH) else {
            self.scope.is_incomplete |= !self.has_executable;
            return;
        };
        self.include_depth += 1;
        for top in document.tree.root().body() {
            // A fragment reads as a main program.
            let statements: Vec<Node> =
                if top.kind() == Kind::MainProgram { top.body().collect() } else { vec![top] };
            statements.into_iter().for_each(|node| self.statement(Unit { document, node }));
        }
        self.include_depth -= 1;
    }

    fn import(&mut self, statement: Node<'t>) {
        let module = statement.child(Kind::Name).map_or(&b""[..], Node::value);
        let list = statement.child(Kind::Only);
        if list.is_none() {
            self.scope.wildcards.push(statement);
        }
        let mut is_plain = list.is_some();
        let mut pending: Vec<Node> = list.map_or_else(
            || statement.children().filter(|it| it.kind() == Kind::Rename).collect(),
            |list| list.children().collect(),
        );
        while let Some(item) = pending.pop() {
            let (local, name) = match (item.kind(), item.children().next(), item.children().last()) {
                (Kind::Name, ..) => (item, item),
                (Kind::Rename, Some(local), Some(name)) if local.kind() == Kind::Name => (local, name),
                _ => {
                    is_plain = false;
                    pending.extend(item.children());
                    continue;
                }
            };
            self.scope.imports.entry(local.value()).or_default().push(Import {
                module,
                name: name.value(),
                statement,
            });
        }
        if !is_plain && self.include_depth == 0 {
            self.scope.others.push(statement);
        }
    }

    /// Whether the symbols now hold all that the statement says.
    fn declaration(&mut self, statement: Node<'t>) -> bool {
        let is_entity = |node: &Node| node.kind() == Kind::Entity;
        let is_shared = |node: &Node| !node.subtree().any(|it| is_entity(&it));
        let shared: Vec<Node> = statement.children().filter(is_shared).collect();
        let ty = statement.children().next().filter(|_| statement.kind() == Kind::TypeDeclaration);
        let mut common = shared.iter().fold(Attributes::empty(), |all, &node| all | attribute(node));
        common.set(
            Attributes::CONSTANT,
            common.contains(Attributes::CONSTANT) || statement.kind() == Kind::Parameter,
        );
        let entities: Vec<Node> = statement.subtree().filter(is_entity).collect();
        if entities.is_empty() && shared.len() == 1 {
            self.scope.saves_all |= common.contains(Attributes::SAVED);
            self.scope.is_private |= common.contains(Attributes::PRIVATE);
        }
        for &entity in &entities {
            let symbol = self.symbol(entity.value());
            let shape = entity.child(Kind::Shape).or(statement.child(Kind::Dimension));
            let value = entity.children().find(|it| {
                matches!(it.kind(), Kind::Initializer | Kind::PointerInitializer | Kind::DataValues)
            });
            let rank = |shape: Option<Node>| shape.map(|shape| shape.children().count());
            if let (Some(earlier), Some(ty)) = (symbol.ty, ty) {
                symbol.attributes.set(
                    Attributes::AMBIGUOUS,
                    symbol.attributes.contains(Attributes::AMBIGUOUS)
                        || !earlier.same_as(ty)
                        || rank(symbol.shape) != rank(shape),
                );
            }
            (symbol.ty, symbol.shape, symbol.value) =
                (ty.or(symbol.ty), shape.or(symbol.shape), value.or(symbol.value));
            symbol.attributes |= entity.children().fold(common, |all, part| all | attribute(part));
            if value.is_some() {
                symbol.attributes |= Attributes::SAVED;
            }
            let is_said = |node: &Node| match node.kind() {
                Kind::Dimension => entity.child(Kind::Shape).is_none(),
                kind => !(kind == Kind::Attribute && matches!(node.value(), b"dimension" | b"parameter")),
            };
            symbol.declaration.extend(shared.iter().copied().filter(is_said).chain(entity.children()));
        }
        let is_simple = |node: Node| {
            is_entity(&node) || node.kind().role() == Role::Attribute || Some(node.id()) == ty.map(Node::id)
        };
        !entities.is_empty() && statement.children().all(is_simple)
    }
}

/// The bodies and PROCEDURE statements of an interface block, in any build.
pub fn interface_members(block: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    block.subtree().skip(1).filter(move |node| {
        node.kind().is_statement()
            && node.ancestors().find(|it| !it.kind().is_cpp_frame()).is_some_and(|it| it.id() == block.id())
    })
}
