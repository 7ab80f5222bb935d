//! Resolves a Fortran name through hosts and modules, and works out kinds and constants.

use std::rc::Rc;

use fortdiff_tree::{Kind, Node, Role};

use super::scope::{Scope, Symbol, interface_members};
use crate::ir::{Attributes, Precision, Program, Type, Unit, Wanted, digest};

/// How many modules or constants a name is followed through.
const DEPTH: usize = 12;
/// Their names are known not to hide a variable of the user's.
const INTRINSIC_MODULES: [&[u8]; 9] = [
    b"iso_c_binding",
    b"iso_fortran_env",
    b"ieee_arithmetic",
    b"ieee_exceptions",
    b"ieee_features",
    b"omp_lib",
    b"omp_lib_kinds",
    b"openacc",
    b"openacc_kinds",
];
const INTRINSIC_PREFIXES: [&[u8]; 12] = [
    b"c_",
    b"ieee_",
    b"omp_",
    b"acc_",
    b"int",
    b"real",
    b"iostat_",
    b"stat_",
    b"compiler_",
    b"output_",
    b"input_",
    b"error_",
];

#[derive(Clone, Debug)]
pub struct Found<'t> {
    pub scope: Rc<Scope<'t>>,
    index: usize,
}

#[derive(Clone, Debug)]
pub enum Resolution<'t> {
    Found(Found<'t>),
    /// It is imported from a module that is out of sight, under this name.
    Imported(&'t [u8], &'t [u8]),
    /// A module or an included file that is out of sight may declare it.
    Unsure,
    Undeclared,
}

impl<'t> Found<'t> {
    pub fn name(&self) -> &'t [u8] {
        self.scope.symbols.get_index(self.index).map_or(b"", |(name, _)| name)
    }

    pub fn symbol(&self) -> &Symbol<'t> {
        &self.scope.symbols[self.index]
    }

    pub fn origin(&self) -> u64 {
        digest((self.scope.unit.node.unit_name(), self.name()))
    }
}

fn own<'t>(scope: &Rc<Scope<'t>>, name: &[u8]) -> Option<Found<'t>> {
    scope.symbols.get_index_of(name).map(|index| Found { scope: scope.clone(), index })
}

impl<'t> Program<'t> {
    pub fn scope(&self, unit: Unit<'t>) -> Rc<Scope<'t>> {
        self.scopes
            .borrow_mut()
            .entry(unit.key())
            .or_insert_with(|| Rc::new(Scope::read(unit, self.library)))
            .clone()
    }

    pub fn host(&self, scope: &Scope<'t>) -> Option<Rc<Scope<'t>>> {
        let is_scope = |node: &Node| node.kind().role() == Role::Unit || node.kind() == Kind::Block;
        scope.unit.node.ancestors().find(is_scope).map(|node| self.scope(Unit { node, ..scope.unit }))
    }

    fn module(&self, name: &'t [u8], user: Unit<'t>) -> Option<Rc<Scope<'t>>> {
        self.top_unit(Wanted::Module(name), user.document).map(|unit| self.scope(unit))
    }

    pub fn resolve(&self, scope: &Rc<Scope<'t>>, name: &'t [u8]) -> Resolution<'t> {
        let (mut level, mut is_unsure, mut implied) = (Some(scope.clone()), false, None);
        while let Some(scope) = level {
            match self.resolve_in(&scope, name, DEPTH) {
                Resolution::Undeclared => {}
                Resolution::Unsure => is_unsure = true,
                resolution => return resolution,
            }
            implied = implied.or(own(&scope, name));
            level = self.host(&scope);
        }
        if is_unsure { Resolution::Unsure } else { implied.map_or(Resolution::Undeclared, Resolution::Found) }
    }

    fn resolve_in(&self, scope: &Rc<Scope<'t>>, name: &'t [u8], depth: usize) -> Resolution<'t> {
        if let Some(found) = own(scope, name).filter(|found| !found.symbol().is_only_access()) {
            return Resolution::Found(found);
        }
        if scope.imports.is_empty() && scope.wildcards.is_empty() || depth == 0 {
            return if scope.is_incomplete || depth == 0 {
                Resolution::Unsure
            } else {
                Resolution::Undeclared
            };
        }
        let key = (scope.unit.key(), name);
        if let Some(known) = self.resolutions.borrow().get(&key) {
            return known.clone();
        }
        // Modules may use each other in a circle, in code that does not compile.
        self.resolutions.borrow_mut().insert(key, Resolution::Unsure);
        let resolution = self.resolve_import(scope, name, depth - 1);
        self.resolutions.borrow_mut().insert(key, resolution.clone());
        resolution
    }

    fn resolve_import(&self, scope: &Scope<'t>, name: &'t [u8], depth: usize) -> Resolution<'t> {
        if let Some([import, others @ ..]) = scope.imports.get(name).map(Vec::as_slice) {
            let is_unique =
                others.iter().all(|other| (other.module, other.name) == (import.module, import.name));
            let module = self.module(import.module, scope.unit).filter(|_| is_unique);
            return match module.map(|module| self.resolve_in(&module, import.name, depth)) {
                Some(known @ (Resolution::Found(_) | Resolution::Imported(..))) => known,
                _ => Resolution::Imported(import.module, import.name),
            };
        }
        let mut is_unsure = scope.is_incomplete;
        for &statement in &scope.wildcards {
            let module = statement.child(Kind::Name).map_or(&b""[..], Node::value);
            if scope.imports.values().flatten().any(|import| (import.module, import.name) == (module, name)) {
                continue;
            }
            if INTRINSIC_MODULES.contains(&module) {
                is_unsure |= INTRINSIC_PREFIXES
                    .iter()
                    .any(|prefix| name.len() > prefix.len() && name.starts_with(prefix));
                continue;
            }
            match self.module(module, scope.unit) {
                None => is_unsure = true,
                Some(module) if module.exports(name) => match self.resolve_in(&module, name, depth) {
                    Resolution::Undeclared => is_unsure |= module.symbols.contains_key(name),
                    Resolution::Unsure => is_unsure = true,
                    // Another build may take it from another module.
                    _ if statement.parent().is_some_and(|it| it.kind().is_cpp_frame()) => is_unsure = true,
                    known => return known,
                },
                Some(_) => {}
            }
        }
        if is_unsure { Resolution::Unsure } else { Resolution::Undeclared }
    }

    /// The type that the first letter gives; `None` under IMPLICIT NONE.
    pub fn implicit_type(&self, scope: &Rc<Scope<'t>>, name: &[u8]) -> Option<Type> {
        let letter = name.first()?.to_ascii_lowercase();
        let mut level = Some(scope.clone());
        while let Some(scope) = level {
            for &statement in &scope.implicit {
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
                    return Some(self.type_named(&scope, rule.children().next()?, DEPTH));
                }
            }
            if scope.is_incomplete {
                return Some(Type::Unknown);
            }
            let is_interface_body = scope.unit.node.parent().is_some_and(|it| it.kind() == Kind::Interface);
            level = self.host(&scope).filter(|_| !is_interface_body);
        }
        Some(if (b'i'..=b'n').contains(&letter) { Type::INTEGER } else { Type::Real(Precision::Default) })
    }

    pub fn type_of(&self, found: &Found<'t>) -> Type {
        let symbol = found.symbol();
        let has_length = symbol.declaration.iter().any(|part| part.kind() == Kind::Length);
        match symbol.ty.map(|ty| self.type_named(&found.scope, ty, DEPTH)) {
            _ if symbol.attributes.contains(Attributes::AMBIGUOUS) && !self.has_one_type(symbol) => {
                Type::Unknown
            }
            Some(ty) if has_length && ty != Type::Character => Type::Unknown,
            Some(ty) => ty,
            None => self.implicit_type(&found.scope, found.name()).unwrap_or(Type::Unknown),
        }
    }

    fn has_one_type(&self, symbol: &Symbol) -> bool {
        let is_type = |node: &&Node| {
            matches!(node.kind(), Kind::IntrinsicType | Kind::SizedType | Kind::DerivedType | Kind::MacroType)
        };
        symbol.ty.is_some_and(|ty| symbol.declaration.iter().filter(is_type).all(|other| other.same_as(ty)))
    }

    fn type_named(&self, scope: &Rc<Scope<'t>>, node: Node<'t>, depth: usize) -> Type {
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
                selector.children().next().map_or(Precision::Unsure, |kind| self.kind(scope, kind, depth))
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

    pub fn kind_of(&self, scope: &Rc<Scope<'t>>, node: Node<'t>) -> Precision {
        self.kind(scope, node, DEPTH)
    }

    /// The precision of a literal such as `1.0d0` or `2_ip`.
    pub fn literal_kind(&self, scope: &Rc<Scope<'t>>, text: &'t [u8]) -> Precision {
        self.suffix_kind(scope, text, DEPTH)
    }

    fn suffix_kind(&self, scope: &Rc<Scope<'t>>, text: &'t [u8], depth: usize) -> Precision {
        match text.iter().position(|&byte| byte == b'_').map(|at| &text[at + 1..]) {
            Some(suffix) => String::from_utf8_lossy(suffix)
                .parse()
                .map_or_else(|_| self.named_kind(scope, suffix, depth), Precision::Bytes),
            None if text.contains(&b'd') => Precision::Bytes(8),
            None if text.contains(&b'q') => Precision::Bytes(16),
            None => Precision::Default,
        }
    }

    fn kind(&self, scope: &Rc<Scope<'t>>, node: Node<'t>, depth: usize) -> Precision {
        let parts: Vec<Node> = node.children().collect();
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
            _ => Precision::Unsure,
        }
    }

    fn named_kind(&self, scope: &Rc<Scope<'t>>, name: &'t [u8], depth: usize) -> Precision {
        let standard = |name: &[u8], origin| match name {
            b"real32" | b"c_float" | b"int32" | b"c_int32_t" => Precision::Bytes(4),
            b"real64" | b"c_double" | b"int64" | b"c_int64_t" => Precision::Bytes(8),
            _ => Precision::Named(origin),
        };
        match self.resolve(scope, name) {
            Resolution::Found(found) => {
                let value = settled_value(found.symbol()).filter(|_| depth > 0);
                match value.map(|value| self.kind(&found.scope, value, depth - 1)) {
                    None | Some(Precision::Unsure) => Precision::Named(found.origin()),
                    Some(precision) => precision,
                }
            }
            Resolution::Imported(module, name) => standard(name, digest((module, name))),
            // Two modules may each see another `wp`.
            _ => standard(name, digest((scope.unit.node.units().last().map(Node::unit_name), name))),
        }
    }

    /// The value of a named integer constant.
    pub fn constant_of(&self, found: &Found<'t>) -> Option<i64> {
        self.constant_named(found, DEPTH)
    }

    fn constant_named(&self, found: &Found<'t>, depth: usize) -> Option<i64> {
        let symbol = found.symbol();
        let is_integer = symbol.ty.map_or_else(
            || self.implicit_type(&found.scope, found.name()) == Some(Type::INTEGER),
            |ty| ty.value() == b"integer",
        );
        let value = settled_value(symbol).filter(|_| is_integer && symbol.shape.is_none())?;
        self.constant(&found.scope, value, depth.checked_sub(1)?)
    }

    pub fn constant_expression(&self, scope: &Rc<Scope<'t>>, node: Node<'t>) -> Option<i64> {
        self.constant(scope, node, DEPTH)
    }

    fn constant(&self, scope: &Rc<Scope<'t>>, node: Node<'t>, depth: usize) -> Option<i64> {
        // Sums of constants that are sums of constants would otherwise take exponential time.
        let depth = depth.checked_sub(usize::from(node.kind() == Kind::Binary))?;
        let mut operands = node.children().map(|operand| self.constant(scope, operand, depth));
        match (node.kind(), node.value()) {
            (Kind::Integer, text) => String::from_utf8_lossy(text).parse().ok(),
            (Kind::Name, name) => match self.resolve(scope, name) {
                Resolution::Found(found) => self.constant_named(&found, depth),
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

    /// A component of the derived type that a symbol has, or of a type that it extends.
    pub fn component(&self, of: &Found<'t>, name: &'t [u8]) -> Option<Found<'t>> {
        let ty =
            of.symbol().ty.filter(|ty| ty.kind() == Kind::DerivedType && self.has_one_type(of.symbol()))?;
        let (mut scope, mut type_name) = (of.scope.clone(), ty.child(Kind::Name)?);
        for _ in 0..DEPTH {
            // Within a type, a component may be named as another type is.
            let outside =
                if scope.unit.node.kind() == Kind::TypeDefinition { self.host(&scope)? } else { scope };
            let Resolution::Found(found) = self.resolve(&outside, type_name.value()) else { return None };
            let mut types =
                found.symbol().definitions.iter().filter(|it| it.node.kind() == Kind::TypeDefinition);
            let definition = *types.next().filter(|_| types.next().is_none())?;
            scope = self.scope(definition);
            if let Some(component) = own(&scope, name) {
                return Some(component);
            }
            type_name = definition.node.head().find(|it| it.value() == b"extends")?.child(Kind::Name)?;
        }
        None
    }

    /// The specific procedures that a name may call; `None` if any is out of sight.
    pub fn specifics(&self, found: &Found<'t>) -> Option<Vec<Unit<'t>>> {
        let definitions = &found.symbol().definitions;
        let blocks: Vec<&Unit> = definitions.iter().filter(|it| it.node.kind() == Kind::Interface).collect();
        if blocks.is_empty() {
            return Some(definitions.clone())
                .filter(|all| !all.is_empty() && all.iter().all(|it| it.node.kind().role() == Role::Unit));
        }
        let mut specifics = Vec::new();
        for (block, node) in
            blocks.iter().flat_map(|block| interface_members(block.node).map(move |node| (block, node)))
        {
            if node.kind().role() == Role::Unit {
                specifics.push(Unit { node, ..**block });
                continue;
            }
            for name in node.subtree().filter(|it| matches!(it.kind(), Kind::Name | Kind::Entity)) {
                let Resolution::Found(member) = self.resolve(&found.scope, name.value()) else { return None };
                specifics.push(
                    *member.symbol().definitions.iter().find(|it| it.node.kind().role() == Role::Unit)?,
                );
            }
        }
        Some(specifics)
    }

    pub fn declared(&self, scope: &Rc<Scope<'t>>, name: &[u8]) -> Option<Found<'t>> {
        own(scope, name)
    }
}

/// The expression that a constant equals in every build.
fn settled_value<'t>(symbol: &Symbol<'t>) -> Option<Node<'t>> {
    let value = symbol.value.filter(|_| symbol.attributes.contains(Attributes::CONSTANT))?;
    let is_conditional = value
        .ancestors()
        .take_while(|it| it.kind().role() != Role::Unit)
        .any(|it| it.kind().is_cpp_frame() || it.kind().is_inline_frame());
    value.children().next().filter(|_| !is_conditional)
}
