//! Typed views of the Fortran statements that declare names. They allocate nothing.
//!
//! ```text
//! real, dimension(n), save :: a, b(2) = 0     a: real, dimension(n), save    b: real, save, (2), = 0
//! use m, only: x, y => z                      x is m's x                     y is m's z
//! ```
//!
//! A list may have cpp conditionals between its items. The views then give the items of every
//! branch, and `is_complete` is false.

use crate::{Kind, Node, Role};

/// A type declaration, an attribute statement, PARAMETER or ENUMERATOR.
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'t> {
    pub statement: Node<'t>,
}

/// One name that a [`Declaration`] declares.
#[derive(Clone, Copy, Debug)]
pub struct Entity<'t> {
    pub declaration: Declaration<'t>,
    pub node: Node<'t>,
}

/// One thing that a statement says of an [`Entity`].
#[derive(Clone, Copy, Debug)]
pub struct Property<'t> {
    pub aspect: Aspect,
    pub node: Node<'t>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// The type, or a character length after the name.
    Type,
    /// The node's children are the dimensions.
    Shape,
    Intent,
    /// An initializer.
    Value,
    /// Any other attribute, or a coshape.
    Attribute,
}

impl<'t> Declaration<'t> {
    pub fn of(statement: Node<'t>) -> Option<Self> {
        use Kind as K;
        matches!(statement.kind(), K::TypeDeclaration | K::AttributeStatement | K::Parameter | K::Enumerator)
            .then_some(Self { statement })
    }

    pub fn ty(self) -> Option<Node<'t>> {
        match self.statement.kind() {
            Kind::TypeDeclaration => self.statement.children().next(),
            _ => None,
        }
    }

    /// The attributes before the `::`, as written. Without entities, as in a bare SAVE or PRIVATE,
    /// they apply to the whole scope.
    pub fn attributes(self) -> impl Iterator<Item = Node<'t>> {
        self.after_type().take_while(|node| node.kind().role() == Role::Attribute)
    }

    pub fn entities(self) -> impl Iterator<Item = Entity<'t>> {
        let nodes = self.statement.list_items().filter(|node| node.kind() == Kind::Entity);
        nodes.map(move |node| Entity { declaration: self, node })
    }

    /// Whether the [`Entity::properties`] and [`Entity::is_constant`] hold all that the statement
    /// says. They do not if it has no entity, has cpp lines, names a generic specification or a
    /// COMMON block, or numbers its entities as ENUMERATOR does.
    pub fn is_complete(self) -> bool {
        let mut items = self.after_type().skip_while(|node| node.kind().role() == Role::Attribute).peekable();
        self.statement.kind() != Kind::Enumerator
            && items.peek().is_some()
            && items.all(|node| node.kind() == Kind::Entity)
    }

    fn after_type(self) -> impl Iterator<Item = Node<'t>> {
        self.statement.children().skip(usize::from(self.ty().is_some()))
    }
}

impl<'t> Entity<'t> {
    pub fn name(self) -> &'t [u8] {
        self.node.value()
    }

    pub fn ty(self) -> Option<Node<'t>> {
        self.declaration.ty()
    }

    /// Its own shape, or else the DIMENSION attribute. The node's children are the dimensions.
    pub fn shape(self) -> Option<Node<'t>> {
        let shared = || self.declaration.attributes().find(|node| node.kind() == Kind::Dimension);
        self.node.child(Kind::Shape).or_else(shared)
    }

    /// An `Initializer`, a `PointerInitializer` or DEC's `DataValues`.
    pub fn initializer(self) -> Option<Node<'t>> {
        self.node.children().find(|&node| aspect(node) == Aspect::Value)
    }

    /// Whether this statement makes it a named constant.
    pub fn is_constant(self) -> bool {
        matches!(self.declaration.statement.kind(), Kind::Parameter | Kind::Enumerator)
            || self.declaration.attributes().any(|node| is_attribute(node, b"parameter"))
    }

    /// What the statement says of it, in source order. A DIMENSION that its own shape overrides
    /// is left out, as is the keyword of a DIMENSION statement.
    pub fn properties(self) -> impl Iterator<Item = Property<'t>> {
        let has_own_shape = self.node.child(Kind::Shape).is_some();
        let shared = self.declaration.attributes().filter(move |&node| match node.kind() {
            Kind::Dimension => !has_own_shape,
            _ => !is_attribute(node, b"dimension"),
        });
        let nodes = self.ty().into_iter().chain(shared).chain(self.node.children());
        nodes.map(|node| Property { aspect: aspect(node), node })
    }
}

fn is_attribute(node: Node, keyword: &[u8]) -> bool {
    node.kind() == Kind::Attribute && node.value() == keyword
}

fn aspect(node: Node) -> Aspect {
    match node.kind() {
        Kind::Dimension | Kind::Shape => Aspect::Shape,
        Kind::Intent => Aspect::Intent,
        Kind::Initializer | Kind::PointerInitializer | Kind::DataValues => Aspect::Value,
        kind if kind.role() == Role::Attribute || kind == Kind::Coshape => Aspect::Attribute,
        _ => Aspect::Type,
    }
}

/// A USE statement.
#[derive(Clone, Copy, Debug)]
pub struct UseStatement<'t> {
    pub statement: Node<'t>,
    /// The module's name.
    pub module: Node<'t>,
}

/// One name of an ONLY list or a rename list. Unless it is renamed, both nodes are the same.
#[derive(Clone, Copy, Debug)]
pub struct ImportedName<'t> {
    pub local: Node<'t>,
    /// Its name in the module.
    pub remote: Node<'t>,
}

impl<'t> UseStatement<'t> {
    pub fn of(statement: Node<'t>) -> Option<Self> {
        if statement.kind() != Kind::Use {
            return None;
        }
        Some(Self { statement, module: statement.child(Kind::Name)? })
    }

    /// What stands before the module's name: INTRINSIC, NON_INTRINSIC or a macro.
    pub fn nature(self) -> impl Iterator<Item = Node<'t>> {
        self.statement.children().take_while(move |node| node.id() < self.module.id())
    }

    /// Without ONLY, the statement also imports every public name that it does not rename.
    pub fn has_only(self) -> bool {
        self.only().is_some()
    }

    /// The names that it lists. Operators and other generic specifications are left out.
    pub fn imports(self) -> impl Iterator<Item = ImportedName<'t>> {
        let items = self.only().unwrap_or(self.statement).list_items();
        items.filter(move |item| item.id() > self.module.id()).filter_map(ImportedName::of)
    }

    /// Whether [`Self::imports`] is all that the statement imports, in every build.
    pub fn is_complete(self) -> bool {
        self.only().is_some_and(|list| list.children().all(|item| ImportedName::of(item).is_some()))
    }

    fn only(self) -> Option<Node<'t>> {
        self.statement.child(Kind::Only)
    }
}

impl<'t> ImportedName<'t> {
    fn of(item: Node<'t>) -> Option<Self> {
        let (local, remote) = match item.kind() {
            Kind::Rename => (item.children().next()?, item.children().last()?),
            _ => (item, item),
        };
        (local.kind() == Kind::Name && remote.kind() == Kind::Name).then_some(Self { local, remote })
    }
}

/// The first statement of a Fortran program unit, or an ENTRY.
#[derive(Clone, Copy, Debug)]
pub struct Heading<'t> {
    unit: Node<'t>,
}

impl<'t> Heading<'t> {
    pub fn of(unit: Node<'t>) -> Self {
        Self { unit }
    }

    /// The dummy arguments: each a `Name`, or a `Star` for an alternate return.
    pub fn dummies(self) -> impl Iterator<Item = Node<'t>> {
        let items = self.part(Kind::Dummies).into_iter().flat_map(Node::list_items);
        items.filter(|node| matches!(node.kind(), Kind::Name | Kind::Star))
    }

    /// The name of a function's result variable.
    pub fn result(self) -> Option<&'t [u8]> {
        if self.unit.kind() != Kind::Function {
            return None;
        }
        let clause = self.part(Kind::Result).and_then(|clause| clause.children().next());
        Some(clause.map_or_else(|| self.unit.unit_name(), Node::value))
    }

    /// The type that stands before FUNCTION.
    pub fn result_type(self) -> Option<Node<'t>> {
        self.part(Kind::ResultType)?.children().next()
    }

    /// Whether [`Self::dummies`] is the argument list of every build.
    pub fn is_complete(self) -> bool {
        let mut items = self.part(Kind::Dummies).into_iter().flat_map(Node::children);
        items.all(|node| matches!(node.kind(), Kind::Name | Kind::Star))
    }

    fn part(self, kind: Kind) -> Option<Node<'t>> {
        self.unit.children().take_while(|node| !node.kind().is_statement()).find(|node| node.kind() == kind)
    }
}
