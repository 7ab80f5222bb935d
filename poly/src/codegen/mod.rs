//! Loops, conditions and expressions in Fortran or C, written as a person would write them.
//!
//! Each takes a *context*: what is known about the parameters. The text is right wherever the context
//! holds, and leaves out what the context implies. The names that callers give to variables are used
//! as they are, so each must bind as tightly as an identifier.

mod arithmetic;
mod conditions;
mod instances;
mod loops;
mod pieces;
mod scan;
mod shadow;
mod syntax;

use crate::{Affine, Budget, Piecewise, Result, Set, Var};
use syntax::{Node, Printer};

#[derive(Clone, Debug)]
pub struct Statement {
    pub iterators: Vec<Var>,
    pub domain: Set,
    /// Compared lexicographically. A shorter schedule is padded with 0.
    pub schedule: Vec<Affine>,
}

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum Syntax {
    Fortran,
    C,
}

/// Defines the functions that generated C may call.
pub const C_PRELUDE: &str = "\
static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }
static inline int modulo(int a, int d) { return (a % d + d) % d; }
static inline int floord(int a, int d) { return (a - modulo(a, d)) / d; }
";

/// Loops and guards around statements.
#[derive(Clone, Debug)]
pub struct Code {
    nodes: Vec<Node>,
    /// The variable of each schedule dimension.
    loop_vars: Vec<Var>,
}

/// Generates code that runs each point of each domain once, in the order of the schedules.
///
/// Instances with the same time run in the order of the statements and then of their iterators. For
/// that, the iterators count as further dimensions after the longest schedule.
pub fn generate(statements: &[Statement], context: &Set, budget: &Budget) -> Result<Code> {
    scan::generate(statements, context, budget)
}

impl Code {
    /// Whether no statement ever runs.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The lines, with no line break after the last.
    ///
    /// `statement` gets a statement's position and the values of its iterators. It returns the whole
    /// statement, in C with its semicolon.
    pub fn print(
        &self,
        syntax: Syntax,
        name: &dyn Fn(Var) -> String,
        loop_name: &dyn Fn(usize) -> String,
        statement: &dyn Fn(usize, &[String]) -> String,
    ) -> String {
        let name =
            |var| self.loop_vars.iter().position(|&own| own == var).map_or_else(|| name(var), loop_name);
        Printer { syntax, name: &name }.lines(&self.nodes, statement).join("\n")
    }
}

/// The value, wherever it is defined within `context`.
pub fn expression(
    value: &Piecewise,
    context: &Set,
    syntax: Syntax,
    name: &dyn Fn(Var) -> String,
    budget: &Budget,
) -> Result<String> {
    Ok(Printer { syntax, name }.expression(&pieces::piecewise(value, context, budget)?))
}

/// A test that is true for the points of `set`.
pub fn condition(
    set: &Set,
    context: &Set,
    syntax: Syntax,
    name: &dyn Fn(Var) -> String,
    budget: &Budget,
) -> Result<String> {
    Ok(Printer { syntax, name }.all(&conditions::conjuncts(set, context, budget)?))
}
