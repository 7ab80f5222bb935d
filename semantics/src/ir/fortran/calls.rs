//! Lowers calls: finds the callee, and what it may do to each argument.

use std::rc::Rc;

use fortdiff_tree::{Kind, Node};

use super::Lowering;
use super::intrinsics::{self, Function, Yields};
use super::names::Resolution;
use super::scope::Scope;
use crate::ir::{
    Attributes, Callee, Expansion, Expr, Form, Operator, PerVariable, Precision, Routine, SideEffects, Type,
    Unit, Usage, Variable, Wanted, digest,
};

/// The position of the dummy that takes each argument; `None` where cpp lines leave that open.
pub fn dummy_positions(
    arguments: &[Expr],
    dummy_named: impl Fn(&[u8]) -> Option<usize>,
) -> Vec<Option<usize>> {
    let mut is_counting = true;
    let position = |(index, argument): (usize, &Expr)| match argument.form {
        Form::Syntax(label) if label.kind == Kind::KeywordArgument => dummy_named(label.value),
        Form::Syntax(label)
            if label.kind.is_inline_frame() || matches!(label.kind, Kind::Comma | Kind::InlineCpp) =>
        {
            is_counting = false;
            None
        }
        _ => is_counting.then_some(index),
    };
    arguments.iter().enumerate().map(position).collect()
}

fn has_prefix(procedure: Node, prefix: &[u8]) -> bool {
    procedure.head().any(|it| it.kind() == Kind::Prefix && it.value() == prefix)
}

/// An INTENT(IN) number or array of numbers, or a macro such as `__LINE__`.
fn is_read_only(variable: &Variable) -> bool {
    use Attributes as A;
    let is_input = variable.attributes & (A::IN | A::OUT | A::POINTER | A::TARGET | A::VOLATILE) == A::IN;
    variable.parent.is_none() && (is_input && variable.ty.is_plain() || variable.name.starts_with(b"__"))
}

/// Lets an argument be written in whichever build has it.
fn hand_over(argument: &mut Expr, variables: &PerVariable<Variable>) {
    match argument.form {
        Form::Syntax(label)
            if label.kind.is_inline_frame() || matches!(label.kind, Kind::Conditional | Kind::Splice) =>
        {
            argument.operands.iter_mut().for_each(|it| hand_over(it, variables));
        }
        Form::Reference(it) if is_read_only(&variables[it.variable]) => {}
        _ => argument.set_usage(Usage::Unseen),
    }
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn call(&mut self, node: Node<'t>, name: Node<'t>, arguments: Vec<Node<'t>>) -> Expr<'t> {
        let (text, expected) = (name.value(), self.expected_integer);
        let is_statement = node.kind() == Kind::Call;
        let resolution = self.program.resolve(&self.scope, text);
        let expansion = self.macros.expansion(text);
        let is_intrinsic = expansion.is_none()
            && match &resolution {
                Resolution::Found(found) => {
                    let attributes = found.symbol().attributes;
                    attributes.contains(Attributes::INTRINSIC)
                        || attributes.is_empty()
                            && found.scope.dummy_position(text).is_none()
                            && !self.assigned.contains(text)
                }
                Resolution::Imported(module, _) => *module == b"omp_lib",
                Resolution::Unsure | Resolution::Undeclared => !self.assigned.contains(text),
            };
        if !(is_intrinsic && matches!(text, b"min" | b"max" | b"mod")) {
            self.expected_integer = None;
        }
        let mut arguments = self.expressions(arguments.into_iter());
        self.expected_integer = expected;
        if is_intrinsic {
            arguments = match self.intrinsic(node, text, arguments) {
                Ok(expr) => return expr,
                Err(arguments) => arguments,
            };
        }

        let mut callee = Callee { name: text, origin: digest(text), definition: None };
        let (mut ty, mut specifics) = (Type::Unknown, None);
        let mut is_external = matches!(resolution, Resolution::Undeclared)
            || matches!(resolution, Resolution::Unsure) && is_statement;
        match &resolution {
            Resolution::Found(found) => {
                let is_dummy = found.scope.dummy_position(text).is_some();
                specifics = self.program.specifics(found).filter(|_| !is_dummy);
                is_external = !is_dummy
                    && found.symbol().definitions.is_empty()
                    && !found.symbol().attributes.contains(Attributes::POINTER)
                    && !self.assigned.contains(text);
                callee.origin = if is_external { callee.origin } else { found.origin() };
                ty = if found.symbol().definitions.is_empty() { self.program.type_of(found) } else { ty };
            }
            Resolution::Imported(module, name) => callee.origin = digest((module, name)),
            Resolution::Undeclared => ty = self.program.implicit_type(&self.scope, text).unwrap_or(ty),
            Resolution::Unsure => {}
        }
        let mut side_effects = match expansion {
            None if text.iter().any(u8::is_ascii_uppercase) => SideEffects::all(),
            None => SideEffects::UNKNOWN_CALL,
            Some(Expansion::Text) => SideEffects::all(),
            Some(_) => {
                return Expr { rank: None, ..Expr::new(node, Type::Unknown, Form::Call(callee), arguments) }
                    .with_side_effects(SideEffects::UNKNOWN_CALL);
            }
        };
        if is_external && expansion.is_none() {
            callee.definition = self.program.top_unit(Wanted::Procedure(text), self.unit.document);
        }
        let mut candidates: Vec<Rc<Scope>> =
            specifics.into_iter().flatten().map(|unit| self.program.scope(unit)).collect();
        if candidates.len() > 1 {
            candidates.retain(|scope| self.fits(scope, &arguments));
        }
        let mut rank = (is_external || is_statement).then_some(0);
        if let [scope] = &candidates[..] {
            callee.definition = self.body_of(scope.unit);
            if let Some(result) = scope.result.and_then(|name| self.program.declared(scope, name)) {
                ty = self.program.type_of(&result);
                let is_scalar = result.symbol().shape.is_none() && !has_prefix(scope.unit.node, b"elemental");
                rank = is_scalar.then_some(0);
                rank = rank.or(arguments
                    .iter()
                    .all(|it| it.rank == Some(0))
                    .then_some(0)
                    .filter(|_| result.symbol().shape.is_none()));
            }
        }
        let is_pure = |scope: &Rc<Scope>| {
            let node = scope.unit.node;
            has_prefix(node, b"pure") || has_prefix(node, b"elemental") && !has_prefix(node, b"impure")
        };
        if !candidates.is_empty() && candidates.iter().all(is_pure) && expansion.is_none() {
            side_effects = SideEffects::READS;
        }
        candidates.extend(callee.definition.filter(|_| is_external).map(|unit| self.program.scope(unit)));
        self.pass(&mut arguments, &candidates, side_effects == SideEffects::READS && !is_statement);
        if matches!(text, b"loc" | b"c_loc") {
            self.expose(&mut arguments);
        }
        Expr { rank, side_effects, ..Expr::new(node, ty, Form::Call(callee), arguments) }
    }

    /// `object%procedure(arguments)`.
    pub(super) fn bound_call(
        &mut self,
        node: Node<'t>,
        mut binding: Expr<'t>,
        arguments: Vec<Node<'t>>,
    ) -> Expr<'t> {
        if let Form::Reference(reference) = &mut binding.form {
            reference.variable = self.variables[reference.variable].parent.unwrap_or(reference.variable);
        }
        let name = Expr::syntax(binding.node, Vec::new());
        let mut operands = vec![name, binding];
        operands.extend(self.expressions(arguments.into_iter()));
        operands.iter_mut().for_each(|it| hand_over(it, &self.variables));
        Expr::syntax(node, operands).with_side_effects(SideEffects::UNKNOWN_CALL)
    }

    /// An interface body stands for the external procedure of its name.
    fn body_of(&self, unit: Unit<'t>) -> Option<Unit<'t>> {
        let is_interface =
            unit.node.ancestors().any(|it| matches!(it.kind(), Kind::Interface | Kind::AbstractInterface));
        let is_foreign = unit.node.child(Kind::Bind).is_some() || has_prefix(unit.node, b"module");
        match (is_interface, is_foreign) {
            (false, _) => Some(unit),
            (true, false) => {
                self.program.top_unit(Wanted::Procedure(unit.node.unit_name()), self.unit.document)
            }
            (true, true) => None,
        }
    }

    /// Whether a specific procedure of a generic name may take these arguments.
    fn fits(&self, scope: &Rc<Scope<'t>>, arguments: &[Expr<'t>]) -> bool {
        let positions =
            dummy_positions(arguments, |name| Some(scope.dummy_position(name).unwrap_or(usize::MAX)));
        let dummy = |position: usize| {
            scope.dummies.get(position).and_then(|name| self.program.declared(scope, name.value()))
        };
        let takes = |(argument, position): (&Expr, &Option<usize>)| {
            let Some(position) = *position else { return true };
            let Some(dummy) = dummy(position) else { return position < scope.dummies.len() };
            let (ty, shape) = (self.program.type_of(&dummy), dummy.symbol().shape);
            let is_any_rank = has_prefix(scope.unit.node, b"elemental")
                || shape.is_some_and(|it| it.child(Kind::AssumedRank).is_some());
            let rank = shape.map_or(0, |shape| shape.children().count());
            let is_other_class = ty.is_plain()
                && argument.ty.is_plain()
                && std::mem::discriminant(&ty) != std::mem::discriminant(&argument.ty);
            let is_other_rank =
                argument.ty != Type::Character && argument.rank.is_some_and(|own| usize::from(own) != rank);
            !is_other_class && (is_any_rank || !is_other_rank)
        };
        let is_supplied = |position: usize| {
            positions.contains(&Some(position))
                || dummy(position).is_none_or(|it| it.symbol().attributes.contains(Attributes::OPTIONAL))
        };
        arguments.iter().zip(&positions).all(takes)
            && (positions.contains(&None) || (0..scope.dummies.len()).all(is_supplied))
    }

    /// Gives each argument the usage that all the candidates agree on.
    fn pass(&self, arguments: &mut [Expr<'t>], candidates: &[Rc<Scope<'t>>], is_pure_function: bool) {
        let positions: Vec<_> = candidates
            .iter()
            .map(|scope| dummy_positions(arguments, |name| scope.dummy_position(name)))
            .collect();
        for (index, argument) in arguments.iter_mut().enumerate() {
            let usage = |(scope, positions): (&Rc<Scope>, &Vec<Option<usize>>)| {
                let symbol = scope.symbols.get(scope.dummies.get(positions[index]?)?.value())?;
                let attributes = symbol.attributes;
                // An element may stand for the rest of its array, and a pointer's target may change.
                let is_exact = symbol.shape.is_none() || argument.rank.is_some_and(|rank| rank > 0);
                match (attributes.contains(Attributes::IN), attributes.contains(Attributes::OUT)) {
                    _ if attributes.intersects(
                        Attributes::POINTER
                            | Attributes::TARGET
                            | Attributes::PROCEDURE
                            | Attributes::AMBIGUOUS,
                    ) =>
                    {
                        None
                    }
                    _ if attributes.contains(Attributes::VALUE) => Some(Usage::Read),
                    (true, false)
                        if is_exact && symbol.ty.is_none_or(|ty| ty.kind() != Kind::DerivedType) =>
                    {
                        Some(Usage::Read)
                    }
                    (false, true)
                        if symbol.shape.is_none()
                            && symbol.ty.is_some_and(|ty| ty.kind() != Kind::DerivedType) =>
                    {
                        Some(Usage::Write)
                    }
                    _ => None,
                }
            };
            let mut usages = candidates.iter().zip(&positions).map(usage);
            let first = usages.next().flatten().filter(|&first| usages.all(|other| other == Some(first)));
            let is_constant = argument
                .argument()
                .reference()
                .is_some_and(|it| self.variables[it.variable].is(Attributes::CONSTANT));
            let is_input = argument.argument().reference().is_some_and(|it| {
                let variable = &self.variables[it.variable];
                self.indices.contains(&it.variable)
                    || variable.attributes == Attributes::IN && variable.is_scalar() && variable.ty.is_plain()
            });
            let is_scalar = argument.argument().variable().is_some() && argument.rank == Some(0);
            match first {
                _ if is_constant || is_input || is_pure_function && is_scalar => {}
                Some(usage) => argument.set_usage(usage),
                None => hand_over(argument, &self.variables),
            }
        }
    }

    /// Gives the arguments back if the name is no intrinsic that is known here.
    fn intrinsic(
        &mut self,
        node: Node<'t>,
        name: &'t [u8],
        mut arguments: Vec<Expr<'t>>,
    ) -> Result<Expr<'t>, Vec<Expr<'t>>> {
        if let Some(Routine { result: ty, side_effects, .. }) = Routine::read_only(name) {
            let callee = Callee { name, origin: digest(name), definition: None };
            return Ok(Expr::new(node, ty, Form::Call(callee), arguments).with_side_effects(side_effects));
        }
        if node.kind() == Kind::Call {
            let Some(outputs) = intrinsics::subroutine_outputs(name) else { return Err(arguments) };
            arguments.iter_mut().take(outputs.len()).for_each(|argument| argument.set_usage(Usage::Write));
            let callee = Callee { name, origin: digest(name), definition: None };
            return Ok(Expr::new(node, Type::Unknown, Form::Call(callee), arguments)
                .with_side_effects(SideEffects::VISIBLE));
        }
        let first = arguments
            .first()
            .filter(|it| !it.is_syntax(Kind::KeywordArgument))
            .map_or(Type::Unknown, |it| it.ty);
        let is_plain = arguments.iter().all(|it| it.ty.is_numeric() && !it.is_syntax(Kind::KeywordArgument));
        let joint = arguments.iter().fold(first, |ty, argument| ty.arithmetic(argument.ty));
        let kind = arguments.get(1).map(|kind| self.program.kind_of(&self.scope, kind.node));
        let (operator, ty) = match (name, arguments.len()) {
            (b"min" | b"min0", 2..) if is_plain => (Operator::Minimum, joint),
            (b"max" | b"max0", 2..) if is_plain => (Operator::Maximum, joint),
            (b"mod", 2) if is_plain => (Operator::Remainder, joint),
            (b"real" | b"dble" | b"float" | b"int", 1 | 2)
                if first.is_numeric() && kind != Some(Precision::Unsure) =>
            {
                arguments.truncate(1);
                let own = if let Type::Complex(precision) = first { precision } else { Precision::Default };
                let ty = match name {
                    b"int" => Type::Integer(kind.unwrap_or(Precision::Default)),
                    b"dble" => Type::DOUBLE,
                    _ => Type::Real(kind.unwrap_or(own)),
                };
                (Operator::Convert, ty)
            }
            (b"min" | b"max" | b"mod" | b"real" | b"dble" | b"float" | b"int", _) => {
                (Operator::Elemental(name), Type::Unknown)
            }
            _ => {
                let Some(function) = intrinsics::function(name) else { return Err(arguments) };
                return Ok(tabled(node, name, function, first, arguments));
            }
        };
        Ok(guarded(Expr::operation(node, ty, operator, arguments)))
    }
}

/// An intrinsic's name may be extended to types of the user's.
fn guarded(expr: Expr) -> Expr {
    let is_extended = expr.operands.iter().any(|operand| operand.ty.may_be_overloaded());
    expr.with_side_effects(if is_extended { SideEffects::UNKNOWN_CALL } else { SideEffects::empty() })
}

fn tabled<'t>(
    node: Node<'t>,
    name: &'t [u8],
    function: Function,
    first: Type,
    mut arguments: Vec<Expr<'t>>,
) -> Expr<'t> {
    let has_kind =
        arguments.iter().any(|it| it.node.kind() == Kind::KeywordArgument && it.node.value() == b"kind")
            || arguments.len() > if matches!(function, Function::Inquiry(_)) { 2 } else { 1 };
    let yielded = |yields| match (yields, first) {
        (Yields::Integer, _) => {
            if has_kind {
                Type::Integer(Precision::Unsure)
            } else {
                Type::INTEGER
            }
        }
        (Yields::Logical, _) => Type::Logical,
        (Yields::Character, _) => Type::Character,
        (Yields::Part, Type::Complex(precision)) => Type::Real(precision),
        (Yields::Same | Yields::Part, _) => first,
        (Yields::Unknown, _) => Type::Unknown,
    };
    let whole = |ty, rank, arguments| Expr {
        rank,
        ..Expr::operation(node, ty, Operator::Intrinsic(name), arguments)
    };
    match function {
        Function::Elemental => guarded(Expr::operation(node, first, Operator::Elemental(name), arguments)),
        Function::ElementalTo(yields) => {
            guarded(Expr::operation(node, yielded(yields), Operator::Elemental(name), arguments))
        }
        Function::Reduction => guarded(whole(first, (arguments.len() == 1).then_some(0), arguments)),
        Function::Other(yields) => guarded(whole(yielded(yields), (name == b"trim").then_some(0), arguments)),
        Function::Inquiry(yields) => {
            let is_list =
                name == b"shape" || matches!(name, b"lbound" | b"ubound") && arguments.len() != 2 || has_kind;
            let count = if name == b"associated" { 2 } else { 1 };
            arguments.iter_mut().take(count).for_each(|argument| argument.set_usage(Usage::Inquiry));
            whole(yielded(yields), (!is_list).then_some(0), arguments)
        }
    }
}
