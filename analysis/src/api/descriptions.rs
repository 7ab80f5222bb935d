//! The characteristics of data and procedures (Fortran 2018, 15.3), as plain values that two versions can compare.

use fortdiff_parser::{Style, print_head};
use fortdiff_semantics::Program;
use fortdiff_semantics::ir::{Attributes, Precision, Type, Unit};
use fortdiff_semantics::names::{Found, Resolution, Scope};
use fortdiff_tree::{Kind, Node};

use super::exports::has_attribute;

/// How many constants a value is followed through, and how many dummy procedures an interface.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar,
    /// Explicit shape or assumed size: as a dummy, it takes any array or element of the type.
    Sequence(usize),
    /// Assumed or deferred shape.
    Descriptor(usize),
    AssumedRank,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Data {
    pub name: String,
    /// With its kind, such as `real(8)`, or the name of a derived type, or `procedure`.
    pub ty: String,
    pub is_polymorphic: bool,
    /// The types that its own extends.
    pub ancestors: Vec<String>,
    pub shape: Shape,
    /// Its bounds and length, as written.
    pub extents: String,
    pub attributes: Attributes,
    pub is_protected: bool,
    /// As written, and with the values of the constants in it.
    pub value: Option<(String, String)>,
    pub interface: Option<Box<Signature>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    pub name: String,
    pub dummies: Vec<Data>,
    /// `None` for a subroutine.
    pub result: Option<Data>,
    pub is_pure: bool,
    pub is_elemental: bool,
    /// Of a binding's passed object, which is not among the dummies.
    pub passed: Option<Attributes>,
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(super) fn printed(node: Node) -> String {
    text(&print_head(node, Style::default())).trim().to_owned()
}

fn shape_of(dimensions: Option<Node>) -> Shape {
    let Some(dimensions) = dimensions else { return Shape::Scalar };
    let is_open = |it: Node| {
        it.kind() == Kind::Colon || it.children().last().is_some_and(|it| it.kind() == Kind::Omitted)
    };
    match dimensions.children().count() {
        _ if dimensions.child(Kind::AssumedRank).is_some() => Shape::AssumedRank,
        rank if dimensions.children().any(is_open) => Shape::Descriptor(rank),
        rank => Shape::Sequence(rank),
    }
}

impl Shape {
    pub fn rank(self) -> Option<usize> {
        match self {
            Self::Scalar => Some(0),
            Self::Sequence(rank) | Self::Descriptor(rank) => Some(rank),
            Self::AssumedRank => None,
        }
    }
}

impl Data {
    pub fn is(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }

    pub fn type_text(&self) -> String {
        if self.is_polymorphic { format!("class({})", self.ty) } else { self.ty.clone() }
    }
}

impl Signature {
    pub fn argument_list(&self) -> String {
        let shown =
            |it: &Data| if it.is(Attributes::OPTIONAL) { format!("[{}]", it.name) } else { it.name.clone() };
        format!("({})", self.dummies.iter().map(shown).collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Describer<'p, 't>(pub &'p Program<'t>);

impl<'t> Describer<'_, 't> {
    /// The name that an entity has where it is declared, whatever a USE renames it to.
    fn original_name(self, scope: &'t Scope, name: &'t [u8]) -> String {
        let scope =
            if scope.kind == Kind::TypeDefinition { self.0.host(scope).unwrap_or(scope) } else { scope };
        match self.0.resolve(scope, name) {
            Resolution::Found(Found { name, .. }) | Resolution::Imported { name, .. } => text(name),
            _ => text(name),
        }
    }

    fn type_text(self, found: Found<'t>, written: Option<Node<'t>>) -> String {
        let (word, precision) = match self.0.type_of(found) {
            Type::Integer(precision) => ("integer", precision),
            Type::Real(precision) => ("real", precision),
            Type::Complex(precision) => ("complex", precision),
            Type::Character => return "character".to_owned(),
            _ => ("", Precision::Unsure),
        };
        let name = written.and_then(|it| it.subtree().find(|it| it.kind() == Kind::Name));
        match (precision, written, name) {
            (Precision::Default, ..) => format!("{word}(4)"),
            (Precision::Bytes(bytes), ..) => format!("{word}({bytes})"),
            (_, Some(ty), Some(name)) if ty.kind() == Kind::DerivedType => {
                self.original_name(found.scope, name.value())
            }
            (_, Some(ty), None) if ty.child(Kind::Star).is_some() => "*".to_owned(),
            (_, Some(ty), Some(name)) if ty.size() == 3 => {
                format!("{}({})", text(ty.value()), self.original_name(found.scope, name.value()))
            }
            (_, None, _) if self.enumerators_up_to(found).is_some() => "integer(4)".to_owned(),
            _ => written.map_or("an undeclared type".to_owned(), printed),
        }
    }

    /// Those of its enumeration, ending with itself. `None` if it is no enumerator.
    fn enumerators_up_to(self, found: Found<'t>) -> Option<Vec<Node<'t>>> {
        let statements = self.0.unit_of(found.scope).node.body();
        statements.filter(|it| it.kind() == Kind::Enum).find_map(|enumeration| {
            let mut all: Vec<Node> = enumeration.subtree().filter(|it| it.kind() == Kind::Entity).collect();
            all.truncate(all.iter().position(|it| it.value() == found.name)? + 1);
            Some(all)
        })
    }

    /// An enumerator counts on from the last one that has a value.
    fn enumerator_value(self, found: Found<'t>) -> Option<String> {
        let all = self.enumerators_up_to(found)?;
        let given = |(steps, entity): (usize, &Node<'t>)| {
            Some((steps, entity.child(Kind::Initializer)?.children().next()?))
        };
        let Some((steps, start)) = all.iter().rev().enumerate().find_map(given) else {
            return Some((all.len() - 1).to_string());
        };
        Some(match self.0.constant_expression(found.scope, start) {
            Some(number) => number.saturating_add(steps as i64).to_string(),
            None => format!("{} + {steps}", printed(start)),
        })
    }

    fn value_text(self, found: Found<'t>, depth: usize) -> Option<(String, String)> {
        if found.symbol.attributes.contains(Attributes::CONSTANT | Attributes::AMBIGUOUS)
            && let Some(value) = self.enumerator_value(found)
        {
            return Some((value, String::new()));
        }
        let initializer = self.0.node(found.symbol.value?);
        let written = initializer.children().map(printed).collect::<Vec<_>>().join(", ");
        if let Some(number) = self.0.constant_of(found) {
            return Some((number.to_string(), String::new()));
        }
        let scope =
            if found.scope.kind == Kind::TypeDefinition { self.0.host(found.scope)? } else { found.scope };
        let names = initializer.subtree().filter(|it| it.kind() == Kind::Name && depth > 0).take(16);
        let inner = names.filter_map(|name| match self.0.resolve(scope, name.value()) {
            Resolution::Found(constant) => self.value_text(constant, depth - 1),
            _ => None,
        });
        Some((written, inner.map(|(own, deeper)| format!("{own} {deeper};")).collect()))
    }

    pub fn data(self, found: Found<'t>) -> Data {
        self.data_within(found, MAX_DEPTH)
    }

    fn data_within(self, found: Found<'t>, depth: usize) -> Data {
        use Attributes as A;
        let (program, symbol) = (self.0, found.symbol);
        let (written, dimensions) =
            (symbol.ty.map(|it| program.node(it)), symbol.shape.map(|it| program.node(it)));
        let parts: Vec<Node> = symbol.declaration.iter().map(|&it| program.node(it)).collect();
        let length = parts
            .iter()
            .flat_map(|it| it.subtree())
            .filter(|it| matches!(it.kind(), Kind::Length | Kind::LengthSelector));
        let extents = dimensions.into_iter().flat_map(Node::children).chain(length).map(printed);
        let is_procedure = symbol.attributes.contains(A::PROCEDURE);
        let mut attributes = symbol.attributes
            & (A::POINTER
                | A::TARGET
                | A::ALLOCATABLE
                | A::CONSTANT
                | A::IN
                | A::OUT
                | A::OPTIONAL
                | A::VALUE);
        for list in parts.iter().filter_map(|it| it.parent()).filter(|it| it.kind() == Kind::BoundNames) {
            attributes.set(A::POINTER, has_attribute(list, b"pointer"));
            attributes.set(A::OPTIONAL, attributes.contains(A::OPTIONAL) || has_attribute(list, b"optional"));
        }
        let interface = || {
            let named =
                parts.iter().find_map(|it| it.statement().child(Kind::ProcedureInterface)?.child(Kind::Name));
            let scope = if found.scope.kind == Kind::TypeDefinition {
                program.host(found.scope)?
            } else {
                found.scope
            };
            let model = match named.map(|it| program.resolve(scope, it.value())) {
                Some(Resolution::Found(model)) => model,
                _ => found,
            };
            Some(Box::new(self.signature_within(
                program.definitions(model).find(|it| it.node.kind().is_procedure())?,
                depth.checked_sub(1)?,
            )))
        };
        let ancestry =
            program.derived_type(found).into_iter().flat_map(|it| program.type_ancestry(it)).skip(1);
        Data {
            name: text(found.name),
            ty: if is_procedure { "procedure".to_owned() } else { self.type_text(found, written) },
            is_polymorphic: written
                .is_some_and(|it| it.kind() == Kind::DerivedType && it.value() == b"class"),
            ancestors: ancestry.map(|it| type_name(program.unit_of(it).node)).collect(),
            shape: shape_of(dimensions),
            extents: extents.collect::<Vec<_>>().join(", "),
            attributes,
            is_protected: parts.iter().any(|it| it.kind() == Kind::Attribute && it.value() == b"protected"),
            value: self.value_text(found, MAX_DEPTH),
            interface: is_procedure.then(interface).flatten(),
        }
    }

    pub fn signature(self, procedure: Unit<'t>) -> Signature {
        self.signature_within(procedure, MAX_DEPTH)
    }

    fn signature_within(self, procedure: Unit<'t>, depth: usize) -> Signature {
        let (scope, is_elemental) = (self.0.scope(procedure), procedure.has_prefix(b"elemental"));
        Signature {
            name: text(procedure.node.unit_name()),
            dummies: (0..scope.dummy_count())
                .filter_map(|at| scope.dummy(at))
                .map(|it| self.data_within(it, depth))
                .collect(),
            result: scope.result().map(|it| self.data_within(it, depth)),
            is_pure: procedure.has_prefix(b"pure") || is_elemental && !procedure.has_prefix(b"impure"),
            is_elemental,
            passed: None,
        }
    }
}

pub(super) fn type_name(definition: Node) -> String {
    text(definition.child(Kind::Entity).map_or(b"", Node::value))
}
