//! Lowers Fortran expressions, and makes a variable of each name that they use.

use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::strict::needs_overloading;
use super::{Lowering, Operands};
use crate::index::SymbolId;
use crate::ir::{
    Attributes, Bounds, Expr, Form, Operator, Precision, Reference, SideEffects, Storage, Type, Usage, VarId,
    Variable,
};
use crate::names::{Expansion, Found, Resolution, Scope};

/// The intrinsics that the bounds of work arrays are commonly written with.
fn is_size_function(name: Node) -> bool {
    matches!(name.value(), b"size" | b"lbound" | b"ubound" | b"max" | b"min")
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn expressions(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Operands<'t> {
        nodes.map(|node| self.expression(node)).collect()
    }

    /// An expression where the language allows only integers, which settles the type of unresolved names.
    pub(super) fn integer(&mut self, node: Node<'t>, rank: Option<usize>) -> Expr<'t> {
        let outer = self.expected_integer.replace(rank);
        let expr = self.expression(node);
        self.expected_integer = outer;
        expr
    }

    pub(super) fn expression(&mut self, node: Node<'t>) -> Expr<'t> {
        if self.macro_uses.any_under(node) {
            return self.arena.verbatim(node).with_side_effects(SideEffects::all());
        }
        if !matches!(
            node.kind(),
            Kind::Name
                | Kind::Member
                | Kind::Binary
                | Kind::Unary
                | Kind::Parentheses
                | Kind::Range
                | Kind::Apply
        ) && self.expected_integer.is_some()
        {
            let outer = self.expected_integer.take();
            let expr = self.expression(node);
            self.expected_integer = outer;
            return expr;
        }
        let typed = |ty| Expr { ty, rank: Some(0), ..Expr::token(node) };
        match node.kind() {
            Kind::Integer => {
                let digits = node.value().split(|&byte| byte == b'_').next().unwrap_or_default();
                let ty = Type::Integer(self.program.literal_kind(self.scope, node.value()));
                String::from_utf8_lossy(digits)
                    .parse()
                    .map_or_else(|_| typed(ty), |value| Expr { ty, ..Expr::integer(node, value) })
            }
            Kind::Real => typed(Type::Real(self.program.literal_kind(self.scope, node.value()))),
            Kind::Logical => typed(Type::Logical),
            Kind::String => typed(Type::Character),
            Kind::Omitted => Expr::omitted(node),
            Kind::Name | Kind::Member | Kind::Apply => self.designator(node),
            Kind::Range | Kind::Colon => {
                let mut parts: Vec<Expr> = node.children().map(|part| self.integer(part, Some(0))).collect();
                parts.resize_with(parts.len().max(3), || Expr::omitted(node));
                Expr { rank: Some(1), ..self.arena.operation(node, Type::INTEGER, Operator::Range, &parts) }
            }
            Kind::Parentheses | Kind::Unary | Kind::Binary => self.operation(node),
            Kind::ImpliedDo => self.implied_do(node, Usage::Read),
            Kind::KeywordArgument => {
                let operands = self.expressions(node.children());
                let ty = operands.first().map_or(Type::Unknown, |value| value.ty);
                self.arena.expr(node, ty, Form::Syntax(node.label()), &operands)
            }
            Kind::ArrayConstructor => {
                let items = self.expressions(node.children());
                Expr {
                    ty: items.first().map_or(Type::Unknown, |item| item.ty),
                    rank: Some(1),
                    ..self.arena.syntax(node, &items)
                }
            }
            kind => {
                let mut operands = self.expressions(node.children());
                let side_effects = match kind {
                    Kind::DefinedBinary | Kind::DefinedUnary | Kind::Coindex => SideEffects::UNKNOWN_CALL,
                    Kind::Token | Kind::InlineCpp | Kind::MacroText | Kind::Splice => SideEffects::all(),
                    _ => SideEffects::empty(),
                };
                if matches!(kind, Kind::PassingMode | Kind::Coindex) {
                    self.expose(&mut operands);
                }
                self.arena.syntax(node, &operands).with_side_effects(side_effects)
            }
        }
    }

    /// Notes that the addresses of these variables get out.
    pub(super) fn expose(&mut self, operands: &mut [Expr<'t>]) {
        for operand in operands {
            if let Some(reference) = operand.argument().reference() {
                self.variables[reference.variable].attributes |= Attributes::TARGET;
                *operand = self.arena.used(*operand, Usage::Passed);
            }
        }
    }

    /// In input and output the index is an ordinary variable; in a constructor it is the loop's own.
    pub(super) fn implied_do(&mut self, node: Node<'t>, usage: Usage) -> Expr<'t> {
        let is_in_constructor = node
            .ancestors()
            .any(|it| matches!(it.kind(), Kind::ArrayConstructor | Kind::TypedArrayConstructor));
        let depth = self.bindings.len();
        let control = node.child(Kind::LoopControl).map(|control| {
            let mut parts = control.children();
            let index = parts.next();
            let mut bounds = self.expressions(parts);
            index.filter(|_| is_in_constructor).inspect(|&index| self.bind_index(index));
            bounds.extend(index.map(|index| self.arena.used(self.expression(index), Usage::Write)));
            self.arena.syntax(control, &bounds)
        });
        let items = node
            .children()
            .filter(|item| item.kind() != Kind::LoopControl)
            .map(|item| self.item(item, usage));
        let operands: Vec<Expr> = control.into_iter().chain(items).collect();
        self.bindings.truncate(depth);
        Expr {
            ty: operands.last().map_or(Type::Unknown, |item| item.ty),
            ..self.arena.syntax(node, &operands)
        }
    }

    /// An item of an input or output list.
    pub(super) fn item(&mut self, node: Node<'t>, usage: Usage) -> Expr<'t> {
        match node.kind() {
            Kind::ImpliedDo => self.implied_do(node, usage),
            kind if kind.is_inline_frame() => self
                .arena
                .syntax(node, &node.children().map(|item| self.item(item, usage)).collect::<Vec<_>>()),
            _ => self.arena.used(self.expression(node), usage),
        }
    }

    fn operation(&mut self, node: Node<'t>) -> Expr<'t> {
        let operands = self.expressions(node.children());
        let is_overloaded = needs_overloading(node.value(), &operands);
        let types: SmallVec<[Type; 2]> =
            operands.iter().map(|operand| if is_overloaded { Type::Unknown } else { operand.ty }).collect();
        let all = |test: fn(Type) -> bool| types.iter().all(|&ty| test(ty));
        let is_logical = all(|ty| ty == Type::Logical);
        let (operator, ty) = match (node.kind(), node.value(), &types[..]) {
            (Kind::Parentheses, _, &[ty]) => (Operator::Group, ty),
            (Kind::Unary, b"-", &[ty]) if ty.is_numeric() => (Operator::Negate, ty),
            (Kind::Unary, b"+", &[ty]) if ty.is_numeric() => (Operator::Group, ty),
            (Kind::Unary, b".not.", _) if is_logical => (Operator::Not, Type::Logical),
            (_, b".and.", _) if is_logical => (Operator::And, Type::Logical),
            (_, b".or.", _) if is_logical => (Operator::Or, Type::Logical),
            (_, sign @ (b".eqv." | b".neqv."), _) if is_logical => (Operator::Elemental(sign), Type::Logical),
            (_, b"//", _) if all(|ty| ty == Type::Character) => (Operator::Elemental(b"//"), Type::Character),
            (_, sign @ (b"<" | b"<=" | b">" | b">=" | b"==" | b"/="), &[_, _])
                if all(Type::is_numeric) || all(|ty| ty == Type::Character) =>
            {
                return self.arena.comparison(node, sign, operands[0], operands[1]);
            }
            (_, sign @ (b"+" | b"-" | b"*" | b"/" | b"**"), &[left, right]) if all(Type::is_numeric) => {
                let operator = match sign {
                    b"+" => Operator::Add,
                    b"-" => Operator::Subtract,
                    b"*" => Operator::Multiply,
                    b"/" => Operator::Divide,
                    _ => Operator::Power,
                };
                (operator, left.arithmetic(right))
            }
            _ => {
                return self
                    .arena
                    .expr(node, Type::Unknown, Form::Syntax(node.label()), &operands)
                    .with_side_effects(SideEffects::UNKNOWN_CALL);
            }
        };
        self.arena.operation(node, ty, operator, &operands)
    }

    /// A name with its components and subscripts, or a call.
    pub(super) fn designator(&mut self, node: Node<'t>) -> Expr<'t> {
        let mut children = node.children();
        let Some(base) = children.next() else { return self.name(node) };
        if node.kind() == Kind::Apply
            && base.kind() == Kind::Name
            && let Some(value) = self.statement_function(node)
        {
            return value;
        }
        if node.kind() == Kind::Apply && base.kind() == Kind::Name && !self.is_data(base, node) {
            return self.call(node, base, children);
        }
        let outer = self.expected_integer.take();
        let mut whole = self.expression(base);
        self.expected_integer = outer;
        let Form::Reference(mut reference) = whole.form else {
            let mut operands = vec![whole];
            operands.extend(self.expressions(children));
            return self.arena.syntax(node, &operands).with_side_effects(SideEffects::UNKNOWN_CALL);
        };
        let mut subscripts = whole.operands;
        if node.kind() == Kind::Member {
            reference.variable = self.member(reference.variable, node);
            reference.layout = reference.layout.rotate_left(4);
        } else if self.variables[reference.variable].is(Attributes::PROCEDURE) {
            return self.bound_call(node, whole, children);
        } else {
            let mut all = Operands::from_slice(whole.operands);
            all.extend(children.map(|subscript| self.integer(subscript, None)));
            subscripts = self.arena.list(&all);
            let own = &subscripts[whole.operands.len()..];
            reference.layout += own.len() as u64;
            let variable = &self.variables[reference.variable];
            let has_section = own.iter().any(Expr::is_range);
            // A component of an unresolved type may be a type-bound function.
            if variable.rank.is_none()
                && variable.is(Attributes::IMPLICIT)
                && !has_section
                && !self.assigned.contains(variable.name)
            {
                whole.side_effects |= SideEffects::UNKNOWN_CALL;
            }
        }
        self.reference(node, reference, subscripts).with_side_effects(whole.side_effects)
    }

    fn reference(&mut self, node: Node<'t>, reference: Reference, subscripts: &'t [Expr<'t>]) -> Expr<'t> {
        let variable = &mut self.variables[reference.variable];
        if let (Type::Unknown, Some(rank)) = (variable.ty, self.expected_integer) {
            variable.ty = Type::Integer(Precision::Named(variable.origin.number()));
            variable.rank = variable.rank.or(rank.filter(|_| node.kind() != Kind::Apply));
        }
        let (ty, is_volatile) = (variable.ty, variable.is(Attributes::VOLATILE));
        let mut rank = subscripts.iter().try_fold(0, |rank, subscript| Some(rank + subscript.rank?.min(1)));
        // A part without subscripts stands for all its elements.
        let (mut part, mut layout) = (Some(reference.variable), reference.layout);
        while let Some(variable) = part.map(|id| &self.variables[id]) {
            match variable.rank {
                _ if layout & 15 != 0 => {}
                None if part != Some(reference.variable) && self.expected_integer == Some(Some(0)) => {}
                own => rank = rank.zip(own).map(|(rank, own)| rank.saturating_add(own as u8)),
            }
            (part, layout) = (variable.parent, layout >> 4);
        }
        let expr =
            Expr { rank, ..Expr::leaf(node, ty, Form::Reference(reference)).with_operands(subscripts) };
        expr.with_side_effects(if is_volatile { SideEffects::UNKNOWN_CALL } else { SideEffects::empty() })
    }

    fn name(&mut self, node: Node<'t>) -> Expr<'t> {
        let side_effects = match self.macros.expansion(node.value()) {
            Some(Expansion::Integer(value)) if !self.is_strict => return Expr::integer(node, value),
            Some(Expansion::Text) => SideEffects::all(),
            // Where it is not defined as a macro, it is the variable of that name in any letter case.
            None if node.value().iter().any(u8::is_ascii_uppercase) => SideEffects::all(),
            _ => SideEffects::empty(),
        };
        if self.macros.expansion(node.value()).is_none()
            && let Some(value) = self.value_of_name(node)
        {
            return value;
        }
        let variable = self.variable(node);
        self.reference(node, Reference { variable, usage: Usage::Read, layout: 0 }, &[])
            .with_side_effects(side_effects)
    }

    /// A variable that has been met is not looked up in the scopes again.
    pub(super) fn resolve(&self, name: &'t [u8]) -> Resolution<'t> {
        let known = self.by_name.get(&(self.scope.unit.0.node, name)).and_then(|&id| self.symbols[id]);
        known.map_or_else(|| self.program.resolve(self.scope, name), Resolution::Found)
    }

    /// Whether `name(...)` is an element, a section or a substring.
    fn is_data(&mut self, name: Node<'t>, apply: Node<'t>) -> bool {
        let has_section = apply.children().any(|it| matches!(it.kind(), Kind::Range | Kind::Colon));
        if has_section || self.bindings.iter().any(|&(bound, _)| bound == name.value()) {
            return true;
        }
        match self.resolve(name.value()) {
            _ if self.macros.expansion(name.value()).is_some() => false,
            Resolution::Found(found) => found.symbol.shape.is_some(),
            Resolution::Undeclared => false,
            Resolution::Unknown if self.statement_functions.contains(name.value()) => false,
            Resolution::Imported { .. } | Resolution::Unknown => self.assigned.contains(name.value()),
        }
    }

    pub(super) fn add(&mut self, variable: Variable<'t>, found: Option<Found<'t>>) -> VarId {
        self.variables.push(variable);
        self.symbols.push(found);
        self.type_definitions.push(Default::default());
        VarId::from(self.variables.len() - 1)
    }

    pub(super) fn variable(&mut self, node: Node<'t>) -> VarId {
        let name = node.value();
        if let Some(&(_, id)) = self.bindings.iter().rev().find(|(bound, _)| *bound == name) {
            return id;
        }
        let key = (self.scope.unit.0.node, name);
        if let Some(&id) = self.by_name.get(&key) {
            return id;
        }
        let is_own = || {
            self.scope.unit == self.own_scope.unit && self.knowledge.is_some_and(|known| (known.is_own)(name))
        };
        let is_doubtful = self.is_strict
            && (self.program.depends_on_build(self.scope, name) && !is_own()
                || self.macros.expansion(name).is_some());
        let resolution =
            if is_doubtful { Resolution::Unknown } else { self.program.resolve(self.scope, name) };
        let identity = match resolution {
            Resolution::Found(found) => (Some(found.scope.unit), self.program.origin(found)),
            Resolution::Imported { module, name } => (None, self.program.imported_origin(module, name)),
            _ => (None, self.program.name_id(name)),
        };
        let id = self.by_identity.get(&identity).copied().unwrap_or_else(|| {
            let id = match resolution {
                Resolution::Found(found) => self.declared(node, found, identity.1),
                Resolution::Undeclared if self.macros.expansion(name).is_none() => {
                    self.undeclared(node, identity.1)
                }
                _ => self.add(Variable::new(node, Storage::Unresolved, identity.1), None),
            };
            self.by_identity.insert(identity, id);
            self.by_name.insert(key, id);
            self.lower_bounds(id);
            id
        });
        self.by_name.insert(key, id);
        id
    }

    fn undeclared(&mut self, node: Node<'t>, origin: SymbolId) -> VarId {
        let (name, mut variable) = (node.value(), Variable::new(node, Storage::Unresolved, origin));
        if let Some(ty) =
            self.program.implicit_type(self.scope, name).filter(|_| !self.may_have_unseen_host())
        {
            let is_hosted = self.host_names().contains(name);
            variable.storage = if is_hosted { Storage::Host } else { Storage::Local };
            (variable.ty, variable.rank) = (ty, Some(0));
            variable.attributes = Attributes::IMPLICIT | self.local_attributes(name);
        }
        self.add(variable, None)
    }

    /// Whether the procedure's file is included in another, whatever its suffix.
    fn may_have_unseen_host(&self) -> bool {
        self.is_strict && self.program.index.includers(self.unit.file, self.program.version).next().is_some()
    }

    /// The names in the host's own statements, which may type them implicitly.
    fn host_names(&mut self) -> &FxHashSet<&'t [u8]> {
        self.host_names.get_or_insert_with(|| {
            let statements = self.unit.node.units().nth(1).into_iter().flat_map(Node::body);
            statements.filter(|it| !it.kind().is_unit()).flat_map(Node::subtree).map(Node::value).collect()
        })
    }

    fn local_attributes(&self, name: &[u8]) -> Attributes {
        let mut attributes = Attributes::empty();
        attributes.set(Attributes::SAVED, self.own_scope.saves_all);
        attributes
            .set(Attributes::EXPOSED, self.contained_names.contains(name) || self.macros.mentions(name));
        attributes
    }

    fn declared(&mut self, node: Node<'t>, found: Found<'t>, origin: SymbolId) -> VarId {
        let (scope, name) = (found.scope, found.name);
        let is_own = scope.unit == self.unit.id();
        let is_block = scope.kind == Kind::Block;
        let storage = match found.symbol.dummy {
            Some(position) if is_own => Storage::Dummy(position),
            _ if is_own && scope.result().is_some_and(|result| result.name == name) => Storage::Result,
            _ if matches!(scope.kind, Kind::Module | Kind::Submodule) => Storage::Global,
            _ if is_own || is_block => Storage::Local,
            _ => Storage::Host,
        };
        let mut variable = Variable::new(node, storage, origin);
        self.describe(&mut variable, found);
        variable.attributes.set(Attributes::SCOPED, is_block);
        if is_block && scope.saves_all {
            variable.attributes |= Attributes::SAVED;
        }
        if is_own || is_block {
            variable.attributes |= self.local_attributes(name)
                & if storage == Storage::Local { Attributes::all() } else { Attributes::EXPOSED };
        } else if variable.is(Attributes::COMMON) {
            variable.attributes |= Attributes::OVERLAID;
        }
        self.add(variable, Some(found))
    }

    fn describe(&self, variable: &mut Variable<'t>, found: Found<'t>) {
        let symbol = found.symbol;
        let shape = symbol.shape.map(|at| self.program.node(at));
        let dimensions = || shape.into_iter().flat_map(Node::children);
        let is_countable =
            dimensions().all(|it| it.kind() != Kind::AssumedRank && !it.kind().is_inline_frame());
        variable.ty = self.program.type_of(found);
        variable.attributes |= symbol.attributes;
        variable.rank = (is_countable && !variable.is(Attributes::AMBIGUOUS)).then(|| dimensions().count());
        variable.constant = self.program.constant_of(found);
        variable.declaration = self.arena.collect(symbol.declaration.iter().map(|&at| self.program.node(at)));
        variable.attributes.set(Attributes::IMPLICIT, symbol.ty.is_none());
        variable.attributes.set(
            Attributes::ASSUMED_SIZE,
            shape.is_some_and(|shape| shape.subtree().any(|it| it.kind() == Kind::Star)),
        );
    }

    /// Bounds are kept where they are constants, or expressions of plain arguments.
    fn lower_bounds(&mut self, id: VarId) {
        let Some(found) = self.symbols[id] else { return };
        let variable = &self.variables[id];
        let is_settled = variable.rank.is_some()
            && !variable.is(Attributes::POINTER | Attributes::ALLOCATABLE)
            && variable.shapes().count() <= 1;
        let Some(shape) = found.symbol.shape.filter(|_| is_settled) else { return };
        let shape = self.program.node(shape);
        let is_own = found.scope.unit == self.scope.unit && self.bindings.is_empty();
        let mut bound = |node: Node<'t>| {
            if let Some(value) = self.program.constant_expression(found.scope, node) {
                return Some(Expr::integer(node, value));
            }
            let is_simple = |part: Node| match part.kind() {
                Kind::Name | Kind::Integer | Kind::Binary | Kind::Unary | Kind::Parentheses => true,
                Kind::Apply => self.is_strict && part.children().next().is_some_and(is_size_function),
                _ => false,
            };
            let expr = (is_own && node.subtree().all(is_simple)).then(|| self.expression(node))?;
            let is_fixed = |it: Reference| {
                let own = &self.variables[it.variable];
                let is_plain =
                    (own.attributes - Attributes::IN - Attributes::OUT - Attributes::IMPLICIT).is_empty();
                // Two arrays must not be sized by each other.
                let is_sized_by_call = own.declaration.iter().any(|it| it.has_kind(|it| it == Kind::Apply));
                own.is(Attributes::CONSTANT)
                    || is_plain
                        && matches!(own.storage, Storage::Dummy(_))
                        && (own.is_scalar() || !is_sized_by_call)
            };
            let has_call = node.has_kind(|it| it == Kind::Apply) && !expr.is_pure();
            (expr.ty.is_integer()
                && !has_call
                && !expr.any(&|part| part.reference().is_some_and(|it| !is_fixed(it))))
            .then_some(expr)
        };
        let dimension = |node: Node<'t>| match (node.kind(), node.children().next(), node.children().nth(1)) {
            (Kind::Range, Some(lower), Some(upper)) => Bounds { lower: bound(lower), upper: bound(upper) },
            // A macro may stand for both bounds.
            (Kind::Apply, Some(name), _) if !is_size_function(name) => Bounds { lower: None, upper: None },
            _ => {
                let upper = bound(node);
                let is_plain = upper.is_some() || matches!(node.kind(), Kind::Colon | Kind::Star);
                Bounds { lower: is_plain.then(|| Expr::integer(node, 1)), upper }
            }
        };
        self.variables[id].bounds = shape.children().map(dimension).collect();
    }

    pub(super) fn type_definition(&self, variable: VarId) -> Option<&'t Scope> {
        *self.type_definitions[variable].get_or_init(|| self.program.derived_type(self.symbols[variable]?))
    }

    fn member(&mut self, parent: VarId, node: Node<'t>) -> VarId {
        if let Some(&id) = self.members.get(&(parent, node.value())) {
            return id;
        }
        let whole = &self.variables[parent];
        let mut variable =
            Variable::new(node, whole.storage, self.program.symbol(whole.origin, node.value()));
        variable.parent = Some(parent);
        let found = self
            .type_definition(parent)
            .and_then(|definition| self.program.component(definition, node.value()));
        match found {
            Some(found) => self.describe(&mut variable, found),
            None => {
                variable.attributes |= Attributes::POINTER | Attributes::ALLOCATABLE | Attributes::IMPLICIT
            }
        }
        variable.attributes -= Attributes::SAVED;
        variable.attributes.set(Attributes::OWN_POINTER, variable.is(Attributes::POINTER));
        variable.attributes |= whole.attributes
            - (Attributes::OWN_POINTER
                | Attributes::ALLOCATABLE
                | Attributes::AMBIGUOUS
                | Attributes::ASSUMED_SIZE
                | Attributes::IMPLICIT);
        let id = self.add(variable, found);
        self.members.insert((parent, node.value()), id);
        id
    }

    /// Makes a name stand for an index of the construct's own.
    pub(super) fn bind_index(&mut self, name: Node<'t>) {
        let origin = self.program.symbol(SymbolId::CONSTRUCTS, name.value());
        let id = self.by_identity.get(&(None, origin)).copied().unwrap_or_else(|| {
            let mut variable = Variable::new(name, Storage::Local, origin);
            variable.ty = match self.program.resolve(self.scope, name.value()) {
                Resolution::Found(found) => {
                    Some(self.program.type_of(found)).filter(|ty| ty.is_integer()).unwrap_or(Type::INTEGER)
                }
                _ => Type::INTEGER,
            };
            (variable.rank, variable.attributes) = (Some(0), Attributes::SCOPED);
            self.add(variable, None)
        });
        self.by_identity.insert((None, origin), id);
        self.bindings.push((name.value(), id));
    }
}
