//! The IR: one language-neutral form for each procedure, with its variables, expressions and statements.
//!
//! What is not resolved is marked as such, and each analysis decides what that means for it.

mod arena;
mod arguments;
mod data_environment;
mod directives;
mod expressions;
mod overlaps;
mod printer;
mod runtime;
mod statements;
mod types;
mod unit;
mod variables;

pub use arena::Arena;
pub use arguments::{bind_arguments, dummy_positions};
pub use data_environment::{DataEnvironment, clause_attributes};
pub(crate) use directives::attach_loose;
pub use directives::{Directive, directive_name, items, modifiers};
pub use expressions::{Callee, Expr, Form, Operator, Reference, SideEffects, Usage};
pub(crate) use overlaps::separate_families;
pub use runtime::{Routine, RoutineRole};
pub use statements::{
    Action, Arm, CallSite, CallTarget, Choice, Counter, Jump, Loop, Procedure, Statement, Target, sole_loop,
};
pub use types::{Precision, Type, digest};
pub use unit::Unit;
pub use variables::{Attributes, Bounds, PerVariable, Storage, VarId, Variable};
