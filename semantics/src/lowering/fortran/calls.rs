//! Lowers calls: finds the callee, and what it may do to each argument.

use fortdiff_tree::{Kind, Node};
use smallvec::SmallVec;

use super::Lowering;
use crate::index::{SymbolId, Wanted};
use crate::ir::{
    Attributes, CallSite, CallTarget, Callee, Expr, Form, SideEffects, Type, Unit, Usage, Variable,
    dummy_positions,
};
use crate::names::{Expansion, Found, Resolution, Scope, Symbol};

/// What the declaration of a called name says.
struct Declared<'t> {
    origin: SymbolId,
    ty: Type,
    is_external: bool,
    /// The procedures of its name that fit the arguments.
    specifics: Vec<Unit<'t>>,
}

/// An INTENT(IN) number or array of numbers, or a macro such as `__LINE__`: no Fortran name starts so.
fn is_read_only(variable: &Variable) -> bool {
    use Attributes as A;
    let is_input = variable.attributes & (A::IN | A::OUT | A::POINTER | A::TARGET | A::VOLATILE) == A::IN;
    variable.parent.is_none() && (is_input && variable.ty.is_plain() || variable.name.starts_with(b"__"))
}

fn is_pure(procedure: Unit) -> bool {
    procedure.has_prefix(b"pure") || procedure.has_prefix(b"elemental") && !procedure.has_prefix(b"impure")
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn call(
        &mut self,
        node: Node<'t>,
        name: Node<'t>,
        arguments: impl Iterator<Item = Node<'t>>,
    ) -> Expr<'t> {
        let (name, is_statement) = (name.value(), node.kind() == Kind::Call);
        let is_skipped = is_statement && self.skips(name);

        let resolution =
            if is_skipped { Resolution::Unknown } else { self.program.resolve(self.scope, name) };
        let expansion = self.macros.expansion(name);
        let may_be_intrinsic = expansion.is_none() && self.may_be_intrinsic(name, resolution);
        let expected = self.expected_integer;
        if !(may_be_intrinsic && matches!(name, b"min" | b"max" | b"mod")) {
            self.expected_integer = None;
        }
        let mut arguments = self.expressions(arguments);
        self.expected_integer = expected;
        if may_be_intrinsic
            && (!self.is_strict || self.is_plain_intrinsic(name, resolution, &arguments))
            && let Some(intrinsic) = self.intrinsic(node, name, &mut arguments)
        {
            return intrinsic;
        }

        let Declared { origin, mut ty, is_external, mut specifics } =
            self.declared_callee(node, name, resolution, &arguments);
        let mut callee = Callee { name, origin, definition: None };
        let mut side_effects = match expansion {
            // The parser keeps the letter case of a name only if a cpp line mentions it.
            None if name.iter().any(u8::is_ascii_uppercase) => SideEffects::all(),
            None => SideEffects::UNKNOWN_CALL,
            Some(Expansion::Text) => SideEffects::all(),
            Some(_) => {
                let call =
                    self.arena.expr(node, Type::Unknown, Form::Call(self.arena.value(callee)), &arguments);
                return Expr { rank: None, ..call }.with_side_effects(SideEffects::UNKNOWN_CALL);
            }
        };
        let mut rank = (is_external || is_statement).then_some(0);
        if let [specific] = specifics[..] {
            callee.definition = self.program.body_of(specific, self.unit);
            if let Some(result) = self.program.scope(specific).result() {
                ty = self.program.type_of(result);
                let is_elementwise =
                    specific.has_prefix(b"elemental") && arguments.iter().any(|it| it.rank != Some(0));
                rank = (result.symbol.shape.is_none() && !is_elementwise).then_some(0);
            }
        }
        if expansion.is_none() {
            if !specifics.is_empty() && specifics.iter().copied().all(is_pure) {
                side_effects = SideEffects::READS;
            }
            if is_external && !is_skipped {
                callee.definition = self.program.find(Wanted::Procedure(name), self.unit);
                specifics.extend(callee.definition);
            }
            self.record_call(node, name, resolution, &specifics);
        }

        let is_pure_function = side_effects == SideEffects::READS && !is_statement;
        for (at, usage) in self.declared_usages(&arguments, &specifics).into_iter().enumerate() {
            let argument = arguments[at];
            let is_scalar_variable = argument.argument().variable().is_some() && argument.rank == Some(0);
            let is_only_read = self.cannot_be_set(&argument) || is_pure_function && is_scalar_variable;
            if !is_only_read {
                arguments[at] =
                    usage.map_or_else(|| self.passed_on(argument), |usage| self.arena.used(argument, usage));
            }
        }
        if self.is_strict {
            self.keep_presence(&mut arguments);
            if side_effects == SideEffects::READS {
                side_effects |= self.effects_of_pure(node, &specifics, &arguments);
            }
        }
        if matches!(name, b"loc" | b"c_loc") {
            self.expose(&mut arguments);
        }
        Expr {
            rank,
            side_effects,
            ..self.arena.expr(node, ty, Form::Call(self.arena.value(callee)), &arguments)
        }
    }

    /// Whether a subroutine is one of another file that is not asked for.
    fn skips(&self, name: &[u8]) -> bool {
        let mut scopes = std::iter::successors(Some(self.scope), |scope| self.program.host(scope));
        self.callees.is_some_and(|callees| !callees.contains(name))
            && !scopes.any(|scope| {
                scope
                    .declared(name)
                    .is_some_and(|it| !it.symbol.definitions.is_empty() || it.symbol.dummy.is_some())
            })
            && !self.program.is_defined_beside(name, self.unit)
    }

    fn may_be_intrinsic(&self, name: &[u8], resolution: Resolution) -> bool {
        match resolution {
            Resolution::Found(Found { symbol, .. }) => {
                symbol.attributes.contains(Attributes::INTRINSIC)
                    || symbol.attributes.is_empty() && symbol.dummy.is_none() && !self.assigned.contains(name)
            }
            Resolution::Imported { module, .. } => module == b"omp_lib",
            Resolution::Unknown | Resolution::Undeclared => !self.assigned.contains(name),
        }
    }

    fn declared_callee(
        &self,
        call: Node,
        name: &'t [u8],
        resolution: Resolution<'t>,
        arguments: &[Expr<'t>],
    ) -> Declared<'t> {
        let program = self.program;
        let origin = program.name_id(name);
        let mut declared = Declared { origin, ty: Type::Unknown, is_external: false, specifics: Vec::new() };
        match resolution {
            Resolution::Found(_) if self.is_strict && program.depends_on_build(self.scope, name) => {}
            Resolution::Found(found) => {
                let Symbol { dummy, definitions, attributes, .. } = found.symbol;
                declared.is_external = dummy.is_none()
                    && definitions.is_empty()
                    && !attributes.contains(Attributes::POINTER)
                    && !self.assigned.contains(name);
                if !declared.is_external {
                    declared.origin = program.origin(found);
                }
                if definitions.is_empty() {
                    declared.ty = program.type_of(found);
                } else if dummy.is_none() {
                    declared.specifics = program.specifics(found).unwrap_or_default();
                }
                if declared.specifics.len() > 1 {
                    declared.specifics.retain(|&specific| self.fits(specific, arguments));
                }
            }
            Resolution::Imported { module, name } => declared.origin = program.imported_origin(module, name),
            Resolution::Undeclared => {
                declared.is_external = true;
                declared.ty = program.implicit_type(self.scope, name).unwrap_or(Type::Unknown);
            }
            Resolution::Unknown => declared.is_external = call.kind() == Kind::Call,
        }
        declared
    }

    fn record_call(
        &mut self,
        node: Node<'t>,
        name: &[u8],
        resolution: Resolution<'t>,
        specifics: &[Unit<'t>],
    ) {
        let is_procedure = match resolution {
            _ if node.kind() == Kind::Call => true,
            // A statement function is assigned to, and a type's name is a constructor.
            _ if self.assigned.contains(name) => return,
            Resolution::Found(Found { symbol, .. }) => {
                symbol.definitions.is_empty() || symbol.attributes.contains(Attributes::PROCEDURE)
            }
            Resolution::Undeclared => true,
            Resolution::Imported { .. } | Resolution::Unknown => false,
        };
        let target = match specifics {
            [_, ..] => CallTarget::OneOf(self.arena.list(specifics)),
            [] if is_procedure => CallTarget::Procedure,
            [] => CallTarget::Unknown,
        };
        self.calls.push(CallSite { node, target });
    }

    /// `object%procedure(arguments)`.
    pub(super) fn bound_call(
        &mut self,
        node: Node<'t>,
        binding: Expr<'t>,
        arguments: impl Iterator<Item = Node<'t>>,
    ) -> Expr<'t> {
        let (mut object, mut definition) = (binding, None);
        if let Form::Reference(reference) = &mut object.form
            && let Some(parent) = self.variables[reference.variable].parent
        {
            reference.variable = parent;
            definition = self.type_definition(parent);
        }
        let mut operands = vec![Expr::token(binding.node), object];
        operands.extend(self.expressions(arguments));
        let target = definition.map_or(CallTarget::Procedure, |it| {
            self.bindings_that_fit(it, binding.node.value(), &operands[1..])
        });
        self.calls.push(CallSite { node, target });
        operands.iter_mut().for_each(|it| *it = self.passed_on(*it));
        self.arena.syntax(node, &operands).with_side_effects(SideEffects::UNKNOWN_CALL)
    }

    /// The object is the first of the arguments.
    fn bindings_that_fit(
        &self,
        definition: &'t Scope,
        name: &'t [u8],
        arguments: &[Expr<'t>],
    ) -> CallTarget<'t> {
        let mut bindings = self.program.specific_bindings(definition, name);
        if bindings.len() > 1 {
            let mut arguments = arguments.to_vec();
            (arguments[0].ty, arguments[0].rank) = (Type::Derived, None);
            bindings.retain(|&binding| {
                let Some(procedure) = self.program.bound_procedure(binding) else { return true };
                let statements =
                    binding.symbol.declaration.iter().map(|&at| self.program.node(at).statement());
                let mut attributes =
                    statements.flat_map(Node::subtree).filter(|it| it.kind() == Kind::Attribute);
                match attributes.find(|it| matches!(it.value(), b"pass" | b"nopass")) {
                    Some(attribute) if attribute.value() == b"nopass" => {
                        self.fits(procedure, &arguments[1..])
                    }
                    Some(attribute) if !attribute.is_leaf() => true,
                    _ => self.fits(procedure, &arguments),
                }
            });
        }
        CallTarget::Bindings(self.arena.list(&bindings))
    }

    /// Whether a specific procedure of a generic name may take these arguments.
    fn fits(&self, specific: Unit<'t>, arguments: &[Expr<'t>]) -> bool {
        let scope = self.program.scope(specific);
        let positions: SmallVec<[_; 8]> =
            dummy_positions(arguments, |name| Some(scope.dummy_position(name).unwrap_or(usize::MAX)))
                .collect();
        let takes = |(argument, position): (&Expr, &Option<usize>)| {
            let Some(position) = *position else { return true };
            let Some(dummy) = scope.dummy(position) else { return position < scope.dummy_count() };
            let shape = dummy.symbol.shape.map(|at| self.program.node(at));
            let rank = shape.map_or(0, |shape| shape.children().count());
            let is_other_rank =
                argument.ty != Type::Character && argument.rank.is_some_and(|own| usize::from(own) != rank);
            if is_other_rank
                && !specific.has_prefix(b"elemental")
                && shape.is_none_or(|it| it.child(Kind::AssumedRank).is_none())
            {
                return false;
            }
            let ty = self.program.type_of(dummy);
            !ty.is_plain()
                || !argument.ty.is_plain()
                || std::mem::discriminant(&ty) == std::mem::discriminant(&argument.ty)
        };
        let is_supplied = |position: usize| {
            positions.contains(&Some(position))
                || scope.dummy(position).is_none_or(|it| it.symbol.attributes.contains(Attributes::OPTIONAL))
        };
        (positions.contains(&None) || (0..scope.dummy_count()).all(is_supplied))
            && arguments.iter().zip(&positions).all(takes)
    }

    /// For each argument, the usage that the dummies of all the specifics agree on.
    fn declared_usages(&self, arguments: &[Expr<'t>], specifics: &[Unit<'t>]) -> Vec<Option<Usage>> {
        let usages = |&specific: &Unit<'t>| -> Vec<Option<Usage>> {
            let scope = self.program.scope(specific);
            let positions = dummy_positions(arguments, |name| scope.dummy_position(name));
            arguments
                .iter()
                .zip(positions)
                .map(|(argument, position)| self.declared_usage(argument, scope.dummy(position?)?.symbol))
                .collect()
        };
        let agreed = specifics.iter().map(usages).reduce(|agreed, next| {
            agreed.into_iter().zip(next).map(|(own, other)| if own == other { own } else { None }).collect()
        });
        agreed.unwrap_or_else(|| vec![None; arguments.len()])
    }

    fn declared_usage(&self, argument: &Expr, dummy: &Symbol) -> Option<Usage> {
        use Attributes as A;
        // A pointer's target may change, whatever the intent.
        if dummy.attributes.intersects(A::POINTER | A::TARGET | A::PROCEDURE | A::AMBIGUOUS) {
            return None;
        }
        if dummy.attributes.contains(A::VALUE) {
            return Some(Usage::Read);
        }
        if dummy.ty.is_some_and(|ty| self.program.node(ty).kind() == Kind::DerivedType) {
            return None;
        }
        // An element may stand for the rest of its array.
        let is_exact = dummy.shape.is_none() || argument.rank.is_some_and(|rank| rank > 0);
        match dummy.attributes & (A::IN | A::OUT) {
            A::IN if is_exact => Some(Usage::Read),
            A::OUT if dummy.shape.is_none() && dummy.ty.is_some() => Some(Usage::Write),
            _ => None,
        }
    }

    /// Whether it is a constant, the index of a loop around the call, or an INTENT(IN) scalar.
    fn cannot_be_set(&self, argument: &Expr) -> bool {
        let Some(reference) = argument.argument().reference() else { return false };
        let variable = &self.variables[reference.variable];
        variable.is(Attributes::CONSTANT)
            || self.indices.contains(&reference.variable)
            || variable.attributes == Attributes::IN && variable.is_scalar() && variable.ty.is_plain()
    }

    /// An argument that the callee may read or write, in whichever build has it.
    fn passed_on(&self, argument: Expr<'t>) -> Expr<'t> {
        match argument.form {
            Form::Syntax(label)
                if label.kind.is_inline_frame() || matches!(label.kind, Kind::Conditional | Kind::Splice) =>
            {
                self.arena.map_operands(argument, |it| self.passed_on(it))
            }
            Form::Reference(it) if is_read_only(&self.variables[it.variable]) => argument,
            _ => self.arena.used(argument, Usage::Passed),
        }
    }
}
