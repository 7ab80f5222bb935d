//! The operations of a window that matter even where their values do not, because they can trap.
//!
//! A proof compares only the values that are needed. So it would accept `t = 1/x; if (x /= 0) y = t` for
//! `if (x /= 0) y = 1/x`. Extraction therefore notes each such operation as a *hazard*, with its iterations,
//! its guards and the operands that decide if it traps. [`crate::hazard_matching`] pairs them.

use fortdiff_poly::{Set, Var};
use fortdiff_semantics::ir::{Action, Attributes, Expr, Form, Operator, SideEffects, Statement, Usage};
use fortdiff_semantics::names::Resolution;
use fortdiff_semantics::walk::without_negations;
use fortdiff_tree::{Kind, Language, Node};

use crate::cells::WORLD;
use crate::expressions::common_real;
use crate::extraction::Extractor;
use crate::graph::{Function, Instances, Operands, TermId};
use crate::sides::Side;
use crate::variables::Identity;

/// What can go wrong. Only equal ones pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    /// An integer division, a pure call, an allocation, or a construct that is not looked into.
    Abort,
    /// A loop without a counter may not end.
    Endless,
    /// It may raise a floating-point exception, or set `errno`.
    Exception,
    /// An optional argument may be absent.
    Absent(Identity),
    /// A pointer or an allocatable may have no data.
    Unallocated(Identity),
    OutOfBounds(Identity),
    /// It has only the iterations in which [an array is too small or has another shape](crate::array_bounds).
    WrongSize,
    /// A call may change what it computes, by a rounding mode or an array that is named like an intrinsic.
    /// Or the program tests whether it overflowed.
    Environment,
}

#[derive(Debug)]
pub struct Hazard<'t> {
    pub trap: Trap,
    pub node: Node<'t>,
    pub instances: Instances,
    /// The bounds of each loop around it, without the tests between them.
    pub loops: Vec<(Var, Set)>,
    /// The last one is the state of the world, in a window with calls or output.
    pub operands: Operands,
    pub guards: Vec<(TermId, bool)>,
    /// The comparison of the values covers it, so it only serves as a partner.
    pub is_needed_anyway: bool,
}

/// A hazard but for its node, with its operands in one term. One of each is enough.
pub type HazardKey = (Trap, TermId, Vec<(TermId, bool)>, Set, bool);

/// What the value of an expression is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// A variable that outlives the procedure, or an argument.
    Result,
    /// A temporary or a test, which may be of no consequence.
    Intermediate,
}

/// The elemental intrinsics that no floating operand makes raise an exception.
const HARMLESS: [&[u8]; 14] = [
    b"abs",
    b"dabs",
    b"fabs",
    b"fabsf",
    b"sign",
    b"dsign",
    b"copysign",
    b"merge",
    b"conjg",
    b"dconjg",
    b"aimag",
    b"dimag",
    b"isnan",
    b"cmplx",
];

fn is_nonzero_literal(expr: &Expr) -> bool {
    let digits =
        |text: &[u8]| text.iter().take_while(|it| it.is_ascii_digit() || **it == b'.').any(|it| *it > b'0');
    match expr.ungrouped().form {
        Form::Syntax(label) => label.kind == Kind::Real && digits(label.value),
        _ => expr.as_integer().is_some_and(|it| it != 0),
    }
}

impl<'a, 't> Extractor<'_, 'a, 't> {
    pub fn notes_hazards(&self) -> bool {
        self.values.procedure.is_strict
    }

    pub fn note_statement(&mut self, statement: &'a Statement<'t>, effect: TermId) {
        let is_endless = |it: &Statement| it.as_loop().is_some_and(|it| it.counter.is_none());
        let trap = match statement.action {
            _ if !self.notes_hazards() => return,
            _ if statement.any(&is_endless) => Trap::Endless,
            _ if statement.bodies().next().is_some() => Trap::Abort,
            Action::Evaluate(_) if matches!(statement.node.kind(), Kind::Allocate | Kind::Deallocate) => {
                Trap::Abort
            }
            Action::Evaluate(Expr { form: Form::Call(_), side_effects: SideEffects::READS, .. }) => {
                Trap::Abort
            }
            _ => return,
        };
        self.note(trap, statement.node, Operands::from_slice(&[effect]), false);
    }

    /// Notes the hazards in an expression, before its statement writes.
    pub fn note_expression(&mut self, expr: &'a Expr<'t>, purpose: Use) {
        if !self.notes_hazards() || self.budget.spend(1).is_err() {
            return;
        }
        // The arrays in a scalar part are whole ones.
        let offsets =
            if expr.rank == Some(0) { std::mem::take(&mut self.elements) } else { self.elements.clone() };
        self.note_operands(expr, purpose);
        match expr.form {
            Form::Reference(_) => self.note_reference(expr, purpose),
            Form::Operation(operator) => self.note_operation(expr, operator),
            Form::Call(_) if expr.side_effects == SideEffects::READS && expr.node.kind() != Kind::Call => {
                self.note_value(Trap::Abort, expr);
            }
            _ => {}
        }
        self.elements = offsets;
    }

    fn note_operands(&mut self, expr: &'a Expr<'t>, purpose: Use) {
        let is_c = expr.node.tree().language == Language::C;
        let is_lazy = is_c && matches!(expr.operator(), Some(Operator::And | Operator::Or))
            || expr.is_syntax(Kind::Conditional)
            || expr.is_syntax(Kind::CConditional);
        let depth = self.guards.len();
        for (at, operand) in expr.operands.iter().enumerate() {
            if is_lazy && at > 0 {
                let (test, truth) = without_negations(&expr.operands[0]);
                let holds = at == 1 && expr.operator() != Some(Operator::Or);
                let test = self.value(test);
                self.guards.push((test, truth == holds));
            } else if expr.is_syntax(Kind::ImpliedDo) && at > 0 {
                let control = self.value(&expr.operands[0]);
                self.guards.push((control, true));
            }
            self.note_expression(operand, purpose);
            self.guards.truncate(depth);
        }
    }

    fn note_operation(&mut self, expr: &'a Expr<'t>, operator: Operator) {
        let is_floating = expr.operands.iter().any(|it| it.ty.is_floating());
        let trap = if is_floating { Trap::Exception } else { Trap::Abort };
        match (operator, expr.operands) {
            (
                Operator::Divide | Operator::Remainder | Operator::Elemental(b"modulo" | b"/" | b"%"),
                [_, divisor],
            ) if !is_nonzero_literal(divisor) => {
                let term = match common_real(expr) {
                    Some(ty) => self.promoted(divisor, ty, None),
                    None => self.value(divisor),
                };
                self.note(trap, expr.node, Operands::from_slice(&[term]), false);
            }
            (Operator::Power, [_, exponent]) if exponent.as_integer().is_none_or(|it| it < 0) => {
                self.note_value(trap, expr);
            }
            (Operator::Convert, _) if is_floating && !expr.ty.is_floating() => self.note_value(trap, expr),
            (Operator::Elemental(name), _)
                if (is_floating || expr.ty.is_floating()) && !HARMLESS.contains(&name) =>
            {
                self.note_value(Trap::Exception, expr);
            }
            (Operator::Intrinsic(name), [first, ..])
                if !matches!(name, b"present" | b"allocated" | b"associated") =>
            {
                self.note_presence(first, Attributes::all());
            }
            (Operator::Intrinsic(b"allocated" | b"associated"), [first, ..]) => {
                self.note_presence(first, Attributes::OPTIONAL);
            }
            _ => {}
        }
        if self.depends_on_environment(expr, operator) {
            self.note_value(Trap::Environment, expr);
        }
    }

    /// Whether it matters where an operation stands among the calls and the tests of the window.
    fn depends_on_environment(&self, expr: &Expr<'t>, operator: Operator) -> bool {
        let body = self.window.bodies[self.side];
        let is_inexact = expr.ty.is_floating() && !matches!(operator, Operator::Group | Operator::Negate);
        let may_be_array = || {
            let name = expr
                .node
                .children()
                .next()
                .filter(|_| expr.node.kind() == Kind::Apply && !body.procedure.is_c());
            let scope = || body.program.scope(body.procedure.unit());
            name.is_some_and(|name| {
                matches!(body.program.resolve(scope(), name.value()), Resolution::Unknown)
            })
        };
        let is_movable = self.cells.has_calls() || self.cells.has_branches();
        self.cells.has_calls() && may_be_array()
            || is_inexact && is_movable && body.program.index.uses_floating_environment()
    }

    fn note_reference(&mut self, expr: &'a Expr<'t>, purpose: Use) {
        let Some(reference) = expr.reference() else { return };
        let reaches_data = matches!(reference.usage, Usage::Read | Usage::Write | Usage::Update)
            || reference.layout & 15 != 0;
        let own = match reference.usage {
            _ if reaches_data => Attributes::all(),
            Usage::Bind => Attributes::OPTIONAL,
            _ => Attributes::empty(),
        };
        self.note_presence(expr, own);
        let is_element = !expr.operands.is_empty() || !self.elements.is_empty() && expr.rank != Some(0);
        let is_followed = expr.rank == Some(0) || !self.elements.is_empty();
        let is_temporary = self.values.procedure.variables[reference.variable].is_temporary();
        if !is_element || !is_followed {
            return;
        }
        // The old version's other arrays tell how large a temporary needs to be.
        let is_measured = is_temporary || self.side == Side::Old && self.has_temporary_arrays;
        let has_bounds = is_measured && self.note_overrun(expr, reference.variable).unwrap_or(false);
        if !is_temporary || !has_bounds {
            let (trap, subscripts) =
                (Trap::OutOfBounds(self.identity(reference.variable)), self.subscript_terms(expr));
            self.note(trap, expr.node, subscripts, purpose == Use::Result && !is_temporary);
        }
    }

    /// What a reference is a component of must be there in any case, and the variable itself in the ways in `own`.
    fn note_presence(&mut self, expr: &Expr<'t>, own: Attributes) {
        let (procedure, Some(reference)) = (self.values.procedure, expr.argument().reference()) else {
            return;
        };
        for id in procedure.lineage(reference.variable) {
            let (variable, identity) = (&procedure.variables[id], self.identity(id));
            let attributes =
                variable.attributes & if id == reference.variable { own } else { Attributes::all() };
            let pointer =
                if variable.parent.is_some() { Attributes::OWN_POINTER } else { Attributes::POINTER };
            if attributes.contains(Attributes::OPTIONAL) && variable.parent.is_none() {
                self.note(Trap::Absent(identity), expr.node, Operands::new(), false);
            }
            if attributes.intersects(pointer | Attributes::ALLOCATABLE) {
                self.note(Trap::Unallocated(identity), expr.node, Operands::new(), false);
            }
        }
    }

    fn note_value(&mut self, trap: Trap, operation: &'a Expr<'t>) {
        let term = self.value(operation);
        self.note(trap, operation.node, Operands::from_slice(&[term]), false);
    }

    pub fn note(&mut self, trap: Trap, node: Node<'t>, mut operands: Operands, is_needed_anyway: bool) {
        if self.cells.has_effects() {
            operands.push(self.content(WORLD));
        }
        let all = self.apply(Function::Statement(Default::default()), operands.iter().copied());
        if self.noted.insert((trap, all, self.guards.clone(), self.place.domain.clone(), is_needed_anyway)) {
            let (instances, loops, guards) = (self.place.clone(), self.loops.clone(), self.guards.clone());
            self.graph.hazards.push(Hazard {
                trap,
                node,
                instances,
                loops,
                operands,
                guards,
                is_needed_anyway,
            });
        }
    }
}
