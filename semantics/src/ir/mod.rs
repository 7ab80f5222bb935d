//! One language-neutral form for each procedure: its variables, expressions and statements.
//!
//! The model never needs another file. Whatever is out of sight is marked as such, and each analysis
//! decides what that means for it.

mod c;
mod counters;
mod data_environment;
mod directives;
mod expressions;
mod fortran;
mod gotos;
mod macros;
mod program;
mod runtime;
mod statements;
mod tails;
mod types;
mod variables;

pub use data_environment::{DataEnvironment, clause_attributes};
pub use directives::{Directive, items, modifiers};
pub use expressions::{Callee, Expr, Form, Operator, Reference, SideEffects, Unit, Usage};
pub use fortran::dummy_positions;
pub use fortran::names::Resolution;
pub use fortran::scope::{Scope, Symbol};
pub use macros::{Expansion, Macros};
pub use program::{Library, NoLibrary, Program, Wanted, declared_name, defines, procedures};
pub use runtime::{Routine, RoutineRole};
pub use statements::{Action, Arm, Choice, Counter, Jump, Loop, Procedure, Statement, Target, sole_loop};
pub use types::{Precision, Type, digest};
pub use variables::{Attributes, Bounds, PerVariable, Storage, VarId, Variable};

/// A procedure as its language's lowering leaves it.
struct Lowered<'t> {
    variables: PerVariable<Variable<'t>>,
    dummies: Vec<Option<VarId>>,
    body: Vec<Statement<'t>>,
}

/// Marks every reference in a clause as neither read nor written.
fn mentioned(expr: &mut Expr) {
    if let Form::Reference(reference) = &mut expr.form {
        reference.usage = Usage::Mention;
    }
    expr.side_effects = SideEffects::empty();
    expr.operands.iter_mut().for_each(mentioned);
}
