//! The one symbolic walk over a procedure, shared by the access trace, the transfer plan and the proofs.
//!
//! This is symbolic execution (King, 1976) that visits each statement once. It never forks, and never
//! iterates to a fixed point: where control merges, it havocs what may differ, as Barnett and Leino (2005)
//! do at loop heads.
//!
//! - A *guard* is the condition under which an arm runs: its own test holds, and the earlier ones fail.
//! - A loop's *domain* is the set of values that its *iterator* takes.
//! - A construct's *write set* holds the variables that it may write.
//! - To *havoc* a variable is to give it a new, unknown value.
//!
//! ```text
//! k = n - 1          k is n - 1
//! do i = 1, k        havoc i and m; the domain is 1 <= i <= n - 1
//!   if (i < 3) then  the guard is i <= 2
//!     m = i + 1      m is i + 1
//!   else             the guard is i >= 3; m is as it was before the IF
//!     a(m) = 0
//!   end if           havoc m
//! end do             havoc i and m; k is still n - 1
//! ```
//!
//! A [`Client`] says what to make of each statement, and its [`Policy`] what to assume of the unknown.

mod constructs;
mod cpp_conditions;
mod guards;
mod loops;
mod numbering;
pub(crate) mod symbols;
mod values;

pub use constructs::{Construct, ConstructTable, WriteSet};
pub use cpp_conditions::CppCondition;
pub use guards::{Branch, Encoding, Guard, Literal, MAX_TESTS, Path, Test, partition, without_negations};
pub use loops::{LoopBounds, LoopDomain, LoopEntry, progression};
pub use symbols::{Bound, Role, Symbols, cpp_literal};
pub use values::{Aliasing, Policy, Values};

use crate::ir::{Action, Directive, Statement};

/// What the walk reads and updates. The client holds the parts, because it evaluates expressions too.
pub struct State<'c, 'a, 't> {
    pub constructs: &'c ConstructTable,
    pub values: &'c mut Values<'a, 't>,
    pub symbols: &'c mut Symbols<'t>,
}

/// An analysis that follows the walk. Each method is called with the values from before its statement.
pub trait Client<'s, 'a, 't>: Sized {
    type Output;

    fn state(&mut self) -> State<'_, 'a, 't>;

    /// Calls [`visit`] or [`skip`] on each statement in turn.
    fn list(&mut self, list: &'s [Statement<'t>]) -> Self::Output;

    /// A statement without a body.
    fn simple(&mut self, statement: &'s Statement<'t>) -> Self::Output;

    /// Calls [`Path::walk`] on the paths that it cares about.
    fn branch(&mut self, branch: Branch<'s, 't>) -> Self::Output;

    /// Calls [`LoopEntry::iterate`], or else [`skip`].
    fn repeat(&mut self, entry: LoopEntry<'s, 't>) -> Self::Output;

    /// Called after [`Self::simple`] for the block's head, if it has one.
    fn block(&mut self, statement: &'s Statement<'t>, body: &'s [Statement<'t>]) -> Self::Output;

    fn directive(&mut self, statement: &'s Statement<'t>, directive: &'s Directive<'t>) -> Self::Output;
}

/// Shows a statement to the client, and then applies its effect on the values.
pub fn visit<'s, 'a, 't: 'a, C: Client<'s, 'a, 't>>(
    client: &mut C,
    statement: &'s Statement<'t>,
) -> C::Output {
    match &statement.action {
        Action::Branch { choice, arms } => {
            let output = client.branch(Branch { statement, choice, arms });
            skip(client, statement);
            output
        }
        Action::Loop(inner) => {
            let entry = LoopEntry::new(statement, inner, client.state());
            client.repeat(entry)
        }
        Action::Block { head, body, .. } => {
            if head.is_some() {
                execute(client, statement);
            }
            let output = client.block(statement, body);
            if client.state().constructs[statement].is_jump_target() {
                skip(client, statement);
            }
            output
        }
        Action::Directive(directive) => client.directive(statement, directive),
        _ => execute(client, statement),
    }
}

/// Passes over a construct by havocking its write set.
pub fn skip<'s, 'a, 't: 'a>(client: &mut impl Client<'s, 'a, 't>, construct: &Statement<'t>) {
    let State { constructs, values, symbols } = client.state();
    values.havoc(&constructs[construct].writes, symbols);
}

fn execute<'s, 'a, 't: 'a, C: Client<'s, 'a, 't>>(client: &mut C, statement: &'s Statement<'t>) -> C::Output {
    let output = client.simple(statement);
    let State { constructs, values, symbols } = client.state();
    if let Action::Label(_) = statement.action {
        values.havoc_at_label(constructs.procedure_writes(), symbols);
    } else {
        values.execute(statement, symbols);
    }
    output
}
