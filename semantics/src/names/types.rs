//! The types of Fortran's symbols, their kinds, and the values of integer constants.

use fortdiff_tree::{Kind, Node};
use smallvec::SmallVec;

use super::{Found, Resolution, Scope, Symbol};
use crate::Program;
use crate::index::SymbolId;
use crate::ir::{Attributes, Precision, Type, digest};

/// How many constants a value is followed through.
const DEPTH: usize = 12;

impl<'t> Program<'t> {
    /// The type that the first letter gives; `None` under IMPLICIT NONE.
    pub fn implicit_type(&self, scope: &'t Scope, name: &[u8]) -> Option<Type> {
        let letter = name.first()?.to_ascii_lowercase();
        let mut level = Some(scope);
        while let Some(scope) = level {
            for statement in scope.implicit.iter().map(|&at| self.node(at)) {
                if statement.parent().is_some_and(|it| it.kind().is_cpp_frame()) {
                    return Some(Type::Unknown);
                }
                if statement.kind() == Kind::ImplicitNone {
                    return None;
                }
                let covers = |letters: Node| {
                    let ends = (letters.value().first(), letters.value().last());
                    letters.kind() == Kind::Letters
                        && matches!(ends, (Some(&first), Some(&last)) if (first..=last).contains(&letter))
                };
                if let Some(rule) = statement.children().find(|rule| rule.children().any(covers)) {
                    return Some(self.type_named(scope, rule.children().next()?, DEPTH));
                }
            }
            if scope.is_incomplete {
                return Some(Type::Unknown);
            }
            let is_interface_body =
                self.unit_of(scope).node.parent().is_some_and(|it| it.kind() == Kind::Interface);
            level = self.host(scope).filter(|_| !is_interface_body);
        }
        Some(if (b'i'..=b'n').contains(&letter) { Type::INTEGER } else { Type::Real(Precision::Default) })
    }

    pub fn type_of(&self, found: Found<'t>) -> Type {
        let symbol = found.symbol;
        match symbol.ty.map(|ty| self.type_named(found.scope, self.node(ty), DEPTH)) {
            _ if symbol.attributes.contains(Attributes::AMBIGUOUS) && !self.has_one_type(symbol) => {
                Type::Unknown
            }
            Some(ty) if symbol.has_length && ty != Type::Character => Type::Unknown,
            Some(ty) => ty,
            None => self.implicit_type(found.scope, found.name).unwrap_or(Type::Unknown),
        }
    }

    pub(super) fn has_one_type(&self, symbol: &Symbol) -> bool {
        let is_type = |node: &Node| {
            matches!(node.kind(), Kind::IntrinsicType | Kind::SizedType | Kind::DerivedType | Kind::MacroType)
        };
        let mut types = symbol.declaration.iter().map(|&at| self.node(at)).filter(is_type);
        symbol.ty.is_some_and(|ty| types.all(|other| other.same_as(self.node(ty))))
    }

    fn type_named(&self, scope: &'t Scope, node: Node<'t>, depth: usize) -> Type {
        let selector = node.children().next();
        let precision = || match (node.kind(), selector) {
            (_, None) => Precision::Default,
            (Kind::SizedType, Some(size)) => match self.constant(scope, size, depth) {
                Some(bytes @ 1..=32) => {
                    Precision::Bytes(bytes as u8 / if node.value() == b"complex" { 2 } else { 1 })
                }
                _ => Precision::Unsure,
            },
            (_, Some(selector)) => {
                match selector
                    .children()
                    .next()
                    .map_or(Precision::Unsure, |kind| self.kind(scope, kind, depth))
                {
                    // Within one scope, equal texts are one kind.
                    Precision::Unsure => Precision::Named(digest((scope.automatics, selector.hash()))),
                    known => known,
                }
            }
        };
        match (node.kind(), node.value()) {
            (Kind::DerivedType, _) => Type::Derived,
            (Kind::MacroType, _) => Type::Unknown,
            (_, b"integer") => Type::Integer(precision()),
            (_, b"real") => Type::Real(precision()),
            (_, b"complex") => Type::Complex(precision()),
            (_, b"double precision") => Type::DOUBLE,
            (_, b"double complex") => Type::Complex(Precision::Bytes(8)),
            (_, b"logical") if selector.is_none() => Type::Logical,
            (_, b"character") => Type::Character,
            _ => Type::Unknown,
        }
    }

    pub fn kind_of(&self, scope: &'t Scope, node: Node<'t>) -> Precision {
        self.kind(scope, node, DEPTH)
    }

    /// The precision of a literal such as `1.0d0` or `2_ip`.
    pub fn literal_kind(&self, scope: &'t Scope, text: &'t [u8]) -> Precision {
        self.suffix_kind(scope, text, DEPTH)
    }

    fn suffix_kind(&self, scope: &'t Scope, text: &'t [u8], depth: usize) -> Precision {
        match text.iter().position(|&byte| byte == b'_').map(|at| &text[at + 1..]) {
            Some(suffix) => String::from_utf8_lossy(suffix)
                .parse()
                .map_or_else(|_| self.named_kind(scope, suffix, depth), Precision::Bytes),
            None if text.contains(&b'd') => Precision::Bytes(8),
            None if text.contains(&b'q') => Precision::Bytes(16),
            None => Precision::Default,
        }
    }

    fn kind(&self, scope: &'t Scope, node: Node<'t>, depth: usize) -> Precision {
        let parts: SmallVec<[Node; 3]> = node.children().collect();
        match (node.kind(), &parts[..]) {
            (Kind::Integer, _) => {
                String::from_utf8_lossy(node.value()).parse().map_or(Precision::Unsure, Precision::Bytes)
            }
            (Kind::Name, _) => self.named_kind(scope, node.value(), depth),
            (Kind::KeywordArgument, &[value]) => self.kind(scope, value, depth),
            (Kind::Apply, &[name, literal])
                if name.value() == b"kind" && matches!(literal.kind(), Kind::Real | Kind::Integer) =>
            {
                self.suffix_kind(scope, literal.value(), depth)
            }
            (Kind::Apply, &[name, digits, ref range @ ..]) if name.value() == b"selected_real_kind" => {
                let range = range.first().map_or(Some(0), |&range| self.constant(scope, range, depth));
                match (self.constant(scope, digits, depth), range) {
                    (Some(4..=6), Some(..=37)) => Precision::Bytes(4),
                    (Some(7..=15), Some(..=307)) => Precision::Bytes(8),
                    _ => Precision::Unsure,
                }
            }
            (Kind::Apply, &[name, range]) if name.value() == b"selected_int_kind" => {
                match self.constant(scope, range, depth) {
                    Some(..=2) => Precision::Bytes(1),
                    Some(3..=4) => Precision::Bytes(2),
                    Some(5..=9) => Precision::Bytes(4),
                    Some(10..=18) => Precision::Bytes(8),
                    _ => Precision::Unsure,
                }
            }
            _ => self
                .constant(scope, node, depth)
                .and_then(|it| it.try_into().ok())
                .map_or(Precision::Unsure, Precision::Bytes),
        }
    }

    fn named_kind(&self, scope: &'t Scope, name: &'t [u8], depth: usize) -> Precision {
        let evaluate = || self.evaluate_kind(scope, name, depth);
        // An answer with less depth to spend may be less exact, so only whole ones are kept.
        if depth == DEPTH { self.remembered(&self.kinds, (scope.unit, name), evaluate) } else { evaluate() }
    }

    fn evaluate_kind(&self, scope: &'t Scope, name: &'t [u8], depth: usize) -> Precision {
        let standard = |name: &[u8], origin: SymbolId| match name {
            b"int8" | b"c_int8_t" => Precision::Bytes(1),
            b"int16" | b"c_int16_t" => Precision::Bytes(2),
            b"real32" | b"c_float" | b"int32" | b"c_int32_t" | b"c_int" => Precision::Bytes(4),
            b"real64" | b"c_double" | b"int64" | b"c_int64_t" => Precision::Bytes(8),
            _ => Precision::Named(origin.number()),
        };
        match self.resolve(scope, name) {
            Resolution::Found(found) => {
                let value = self.value_in_all_builds(found.symbol).filter(|_| depth > 0);
                match value.map(|value| self.kind(found.scope, value, depth - 1)) {
                    None | Some(Precision::Unsure) => Precision::Named(self.origin(found).number()),
                    Some(precision) => precision,
                }
            }
            Resolution::Imported { module, name } => standard(name, self.imported_origin(module, name)),
            // Two modules may each see another `wp`.
            _ => {
                let outermost = self.unit_of(scope).node.units().last().map(Node::unit_name);
                standard(name, self.imported_origin(outermost.unwrap_or_default(), name))
            }
        }
    }

    /// The value of a named integer constant.
    pub fn constant_of(&self, found: Found<'t>) -> Option<i64> {
        self.constant_named(found, DEPTH)
    }

    fn constant_named(&self, found: Found<'t>, depth: usize) -> Option<i64> {
        let symbol = found.symbol;
        let is_integer = symbol.ty.map_or_else(
            || self.implicit_type(found.scope, found.name) == Some(Type::INTEGER),
            |ty| self.node(ty).value() == b"integer",
        );
        let value = self.value_in_all_builds(symbol).filter(|_| is_integer && symbol.shape.is_none())?;
        self.constant(found.scope, value, depth.checked_sub(1)?)
    }

    pub fn constant_expression(&self, scope: &'t Scope, node: Node<'t>) -> Option<i64> {
        self.constant(scope, node, DEPTH)
    }

    fn constant(&self, scope: &'t Scope, node: Node<'t>, depth: usize) -> Option<i64> {
        // Sums of constants that are sums of constants would otherwise take exponential time.
        let depth = depth.checked_sub(usize::from(node.kind() == Kind::Binary))?;
        let mut operands = node.children().map(|operand| self.constant(scope, operand, depth));
        match (node.kind(), node.value()) {
            (Kind::Integer, text) => String::from_utf8_lossy(text).parse().ok(),
            (Kind::Name, name) => match self.resolve(scope, name) {
                Resolution::Found(found) => self.constant_named(found, depth),
                _ => None,
            },
            (Kind::Parentheses, _) | (Kind::Unary, b"+") => operands.next()?,
            (Kind::Unary, b"-") => operands.next()??.checked_neg(),
            (Kind::Binary, b"+") => operands.next()??.checked_add(operands.next()??),
            (Kind::Binary, b"-") => operands.next()??.checked_sub(operands.next()??),
            (Kind::Binary, b"*") => operands.next()??.checked_mul(operands.next()??),
            (Kind::Binary, b"/") => operands.next()??.checked_div(operands.next()??),
            _ => None,
        }
    }

    /// The expression that a constant equals in every build.
    pub(crate) fn value_in_all_builds(&self, symbol: &Symbol) -> Option<Node<'t>> {
        let value = self.node(symbol.value.filter(|_| symbol.attributes.contains(Attributes::CONSTANT))?);
        let is_conditional =
            symbol.has_conditional_value || value.ancestors().any(|it| it.kind().is_inline_frame());
        value.children().next().filter(|_| !is_conditional)
    }
}
