//! What the strict IR assumes of Fortran where the rules hope for the best.

use fortdiff_tree::{Kind, Node};

use super::Lowering;
use crate::Program;
use crate::ir::{Action, Attributes, Expr, Form, Jump, SideEffects, Type, Unit, Usage};
use crate::names::Resolution;

/// How many calls deep a pure procedure is searched for a way to stop.
const MAX_CALL_DEPTH: usize = 6;

/// The intrinsics that a module which is not among the files is assumed not to redefine.
const BASIC_INTRINSICS: &str = "abs acos allocated asin associated atan atan2 cos dble exp float int lbound log \
    log10 max min mod nint present real sign sin size sqrt tan tanh trim ubound";

impl<'t> Program<'t> {
    /// Whether every call of a pure procedure returns. One that recurses, or is not among the files, may not.
    fn always_returns(&self, procedure: Unit<'t>, depth: usize) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        self.remembered(&self.returning, (procedure.id(), depth), || {
            let procedure = self.procedure(procedure);
            let mut returns = !procedure.has_labels;
            procedure.walk(&mut |statement| {
                returns &= match &statement.action {
                    Action::Loop(inner) => inner.counter.as_ref().is_some_and(|it| !it.retests),
                    _ => statement.as_jump() != Some(Jump::Halt),
                };
            });
            procedure.walk_impure(&mut |part| {
                returns &= match part.form {
                    Form::Call(callee) if part.side_effects == SideEffects::READS => {
                        callee.definition.is_some_and(|it| self.always_returns(it, depth))
                    }
                    _ => part.side_effects.is_empty(),
                };
            });
            returns
        })
    }
}

/// Whether no intrinsic operation takes these operands, so that it must be one of the user's.
pub(super) fn needs_overloading(sign: &[u8], operands: &[Expr]) -> bool {
    let is_ordering = matches!(sign, b"<" | b"<=" | b">" | b">=");
    match operands {
        [left, right] => {
            is_ordering && operands.iter().any(|it| matches!(it.ty, Type::Complex(_)))
                || matches!((left.rank, right.rank), (Some(left @ 1..), Some(right @ 1..)) if left != right)
        }
        _ => false,
    }
}

impl<'t> Lowering<'_, 't> {
    /// What a call of pure procedures may do besides reading.
    pub(super) fn effects_of_pure(
        &self,
        call: Node,
        specifics: &[Unit<'t>],
        arguments: &[Expr],
    ) -> SideEffects {
        let returns = |&specific: &Unit<'t>| {
            let body = self.program.body_of(specific, self.unit);
            body.is_some_and(|body| self.program.always_returns(body, MAX_CALL_DEPTH))
        };
        let mut effects = SideEffects::empty();
        effects.set(SideEffects::VISIBLE, !specifics.iter().all(returns));
        // It may follow a pointer component.
        let has_object = arguments.iter().any(|it| it.ty.may_be_overloaded());
        effects.set(SideEffects::WRITES, call.kind() == Kind::Call && has_object);
        effects
    }

    /// Whether it is a whole variable that an optional dummy would take for absent.
    fn may_be_absent(&self, argument: &Expr) -> bool {
        let missing = Attributes::OPTIONAL | Attributes::POINTER | Attributes::ALLOCATABLE;
        let reference = argument.argument().reference().filter(|it| it.usage == Usage::Read);
        reference.is_some_and(|it| it.layout & 15 == 0 && self.variables[it.variable].is(missing))
    }

    /// A callee that is given such a variable gets more than its value.
    pub(super) fn keep_presence(&self, arguments: &mut [Expr<'t>]) {
        for argument in arguments.iter_mut().filter(|it| self.may_be_absent(it)) {
            *argument = self.arena.used(*argument, Usage::Inquiry);
        }
    }

    /// Whether a reference is sure enough to be one to the intrinsic of its name, with all its arguments.
    pub(super) fn is_plain_intrinsic(&self, name: &[u8], resolution: Resolution, arguments: &[Expr]) -> bool {
        let required = match name {
            b"min" | b"max" => 0,
            b"mod" | b"sign" | b"atan2" => 2,
            _ => 1,
        };
        let is_optional = |argument: &Expr| {
            argument.argument().variable().is_some_and(|id| self.variables[id].is(Attributes::OPTIONAL))
        };
        let is_basic = || BASIC_INTRINSICS.split(' ').any(|it| it.as_bytes() == name);
        !arguments.iter().skip(required).any(is_optional)
            && (!matches!(resolution, Resolution::Unknown) || is_basic())
    }

    /// Whether the declarations of a BLOCK read a variable when it begins.
    pub(super) fn reads_on_entry(&self, declarations: &[Expr<'t>]) -> bool {
        let mut names =
            declarations.iter().flat_map(|it| it.node.subtree()).filter(|it| it.kind() == Kind::Name);
        names.any(|name| match self.program.resolve(self.scope, name.value()) {
            Resolution::Found(found) => !found.symbol.attributes.contains(Attributes::CONSTANT),
            _ => true,
        })
    }
}
