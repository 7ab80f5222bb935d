//! Rewrites the strict IR of a procedure into one that does the same, so that two ways to write a
//! computation come to one form. Each pass leaves alone what it is not sure of.

mod associations;
mod branches;
mod dead_stores;
mod folding;
mod foralls;
mod inlining;
mod propagation;
mod reductions;
mod references;
mod results;

use crate::Program;
use crate::ir::{Action, Arena, Attributes, Expr, Form, Procedure, Reference, SideEffects, Statement};
use crate::ir::{Storage, Type, Usage, VarId, Variable};
use crate::lowering;
use crate::walk::WriteSet;

/// A procedure that is being rewritten.
#[derive(Clone)]
pub struct Simplifier<'s, 't> {
    pub program: &'s Program<'t>,
    arena: &'t Arena,
    /// Its statements are numbered again only by [`Self::finish`].
    pub procedure: Procedure<'t>,
    /// Whether the result may trap where the procedure did not, or may trap less.
    traps: Traps,
}

/// A proof holds the old version not to trap, and must show that the new one does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traps {
    MayGo,
    MustStay,
}

/// Replaces each expression in and under some statements, those of directives too.
fn replace_expressions<'t>(list: &mut [Statement<'t>], replace: &mut impl FnMut(Expr<'t>) -> Expr<'t>) {
    for statement in list {
        statement.each_expression_mut(&mut |expr| *expr = replace(*expr));
        let clauses = match &mut statement.action {
            Action::Directive(directive) => &mut directive.clauses[..],
            Action::Loop(inner) => inner.concurrent.as_deref_mut().unwrap_or_default(),
            _ => &mut [],
        };
        clauses.iter_mut().for_each(|clause| *clause = replace(*clause));
        statement.bodies_mut().for_each(|body| replace_expressions(body, replace));
    }
}

/// Replaces each part of an expression, the operands first.
fn replace_parts<'t>(
    arena: &'t Arena,
    expr: Expr<'t>,
    replace: &mut impl FnMut(Expr<'t>) -> Expr<'t>,
) -> Expr<'t> {
    let inner = match expr.operands {
        [] => expr,
        _ => arena.map_operands(expr, |operand| replace_parts(arena, operand, replace)),
    };
    replace(inner)
}

/// Visits each part of each expression in and under some statements, those of directives too.
fn each_part<'a, 't>(list: &'a [Statement<'t>], visit: &mut impl FnMut(&'a Expr<'t>)) {
    for statement in list {
        statement.walk(&mut |inner| {
            inner.each_expression(&mut |expr| expr.walk(visit));
            let locality = inner.as_loop().and_then(|it| it.concurrent.as_ref());
            let clauses = inner.as_directive().map(|it| &it.clauses).or(locality);
            clauses.into_iter().flatten().for_each(|clause| clause.walk(visit));
        });
    }
}

fn writes_of(list: &[Statement]) -> WriteSet {
    let mut writes = WriteSet::default();
    list.iter().for_each(|statement| statement.walk(&mut |inner| writes.add(inner)));
    writes.variables.sort_by_key(|&(variable, usage)| (variable, usage as u8));
    writes.variables.dedup();
    writes
}

impl<'s, 't> Simplifier<'s, 't> {
    pub fn new(program: &'s Program<'t>, procedure: Procedure<'t>, traps: Traps) -> Self {
        Self { program, arena: program.arena, procedure, traps }
    }

    /// The procedure as it is now.
    pub fn finish(&mut self) -> &Procedure<'t> {
        lowering::refresh(self.arena, &mut self.procedure);
        &self.procedure
    }

    /// Replaces each part of each expression, the operands first.
    pub fn replace(&mut self, mut replace: impl FnMut(Expr<'t>) -> Expr<'t>) {
        let arena = self.arena;
        replace_expressions(&mut self.procedure.body, &mut |expr| replace_parts(arena, expr, &mut replace));
    }

    pub fn each_part<'a>(&'a self, mut visit: impl FnMut(&'a Expr<'t>)) {
        each_part(&self.procedure.body, &mut visit);
    }

    /// Runs a pass on each list of statements, the inner ones first.
    pub fn each_list(&mut self, mut pass: impl FnMut(&mut Self, &mut Vec<Statement<'t>>)) {
        let mut body = std::mem::take(&mut self.procedure.body);
        self.each_list_under(&mut body, &mut pass);
        self.procedure.body = body;
    }

    fn each_list_under(
        &mut self,
        list: &mut Vec<Statement<'t>>,
        pass: &mut impl FnMut(&mut Self, &mut Vec<Statement<'t>>),
    ) {
        list.iter_mut().flat_map(Statement::bodies_mut).for_each(|body| self.each_list_under(body, pass));
        pass(self, list);
    }

    fn add_variable(&mut self, variable: Variable<'t>) -> VarId {
        self.procedure.overlaps.push(Default::default());
        self.procedure.variables.push_and_get_key(variable)
    }

    /// A new scalar that nothing else can name, as an expression that reads it.
    fn add_temporary(&mut self, like: &Expr<'t>, ty: Type) -> Expr<'t> {
        let variable = Variable::new(like.node, Storage::Local, self.unused_origin());
        let variable = self.add_variable(Variable { ty, rank: Some(0), name: b"", ..variable });
        Expr::leaf(like.node, ty, Form::Reference(Reference { variable, usage: Usage::Read, layout: 0 }))
    }

    /// One that no variable of either version has.
    fn unused_origin(&self) -> crate::index::SymbolId {
        let place = (self.program.version, self.procedure.unit().id(), self.procedure.variables.len());
        self.program.name_id(format!("{place:?}").as_bytes())
    }

    /// Whether some writes may change the value of an expression.
    fn may_change(&self, writes: &WriteSet, expr: &Expr) -> bool {
        let procedure = &self.procedure;
        let is_written = |id: VarId| {
            writes.side_effects.contains(SideEffects::WRITES) && procedure.variables[id].is_reachable()
                || writes.variables.iter().any(|written| procedure.may_overlap(written.0, id))
        };
        // A call may set the rounding mode.
        let is_inexact = |part: &Expr| part.ty.is_floating() && part.operator().is_some();
        writes.side_effects.contains(SideEffects::HIDDEN)
            || expr.any(&|part| part.reference().is_some_and(|it| is_written(it.variable)))
            || writes.side_effects.contains(SideEffects::VISIBLE)
                && expr.any(&is_inexact)
                && self.program.index.uses_floating_environment()
    }

    /// Whether it depends only on what it names, and changes nothing. In C, so does any call that only reads and
    /// has a definition.
    fn is_value(&self, expr: &Expr) -> bool {
        let is_closed = |part: &Expr| {
            matches!(part.form, Form::Call(callee) if callee.definition.is_some())
                && part.side_effects == SideEffects::READS
        };
        expr.is_pure()
            || self.procedure.is_c()
                && !expr.writes_variable()
                && !expr.any(&|it| !it.side_effects.is_empty() && !is_closed(it))
    }

    /// Whether an expression is pure, and is sure not to trap.
    fn cannot_trap(&self, expr: &Expr) -> bool {
        use crate::ir::Operator as O;
        let may_be_missing = Attributes::OPTIONAL | Attributes::POINTER | Attributes::ALLOCATABLE;
        let may_trap = |part: &Expr| match part.form {
            Form::Reference(it) => {
                let mut lineage = self.procedure.lineage(it.variable);
                !part.operands.is_empty() || lineage.any(|id| self.procedure.variables[id].is(may_be_missing))
            }
            Form::Operation(O::Add | O::Subtract | O::Multiply) => {
                part.ty.is_floating() && self.program.index.uses_floating_environment()
            }
            Form::Operation(O::Convert) => !part.ty.is_floating() && part.operands[0].ty.is_floating(),
            Form::Operation(O::Elemental(b"sqrt")) => {
                part.operands.iter().any(|it| it.as_integer().is_none_or(|it| it < 0))
            }
            Form::Operation(O::Elemental(name)) => !matches!(name, b"abs" | b"fabs"),
            Form::Operation(O::Divide | O::Remainder | O::Power | O::Intrinsic(_)) | Form::Call(_) => true,
            _ => false,
        };
        expr.is_pure() && !expr.any(&may_trap)
    }

    /// Whether nothing is lost if an expression is not evaluated.
    fn may_skip(&self, expr: &Expr) -> bool {
        if self.traps == Traps::MayGo { self.is_value(expr) } else { self.cannot_trap(expr) }
    }
}
