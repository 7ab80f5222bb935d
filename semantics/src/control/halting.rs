//! Finds the statements after which the program has ended, for rules. A proof takes no call for one of them.

use fortdiff_tree::Kind;

use crate::Program;
use crate::ir::{Action, Expr, Form, Jump, Procedure, Statement, Unit};
use crate::names::Resolution;

const MAX_CALL_DEPTH: usize = 4;

impl<'t> Program<'t> {
    /// Whether a statement is a STOP, or a call of a procedure that ends in one on every path.
    pub fn halts(&self, procedure: &Procedure<'t>, statement: &Statement<'t>) -> bool {
        self.halts_within(procedure, statement, MAX_CALL_DEPTH)
    }

    fn halts_within(&self, procedure: &Procedure<'t>, statement: &Statement<'t>, depth: usize) -> bool {
        let callee = match &statement.action {
            Action::Jump(jump) => return *jump == Jump::Halt,
            Action::Branch { arms, .. } => {
                let ends = |body: &[Statement<'t>]| {
                    body.last().is_some_and(|last| self.halts_within(procedure, last, depth))
                };
                return arms.iter().any(|arm| arm.test.is_none()) && arms.iter().all(|arm| ends(&arm.body));
            }
            Action::Evaluate(Expr { form: Form::Call(callee), .. }) => callee.definition,
            Action::Evaluate(_) if statement.node.kind() == Kind::MacroStatement => {
                self.called_by_macro(procedure, statement.node.value())
            }
            _ => None,
        };
        let (Some(callee), Some(depth)) = (callee, depth.checked_sub(1)) else { return false };
        if !ends_in_call_or_stop(callee) {
            return false;
        }
        let callee = self.procedure(callee);
        let may_return = callee.body.iter().any(Statement::is_crossed_by_jump);
        !may_return && callee.body.last().is_some_and(|last| self.halts_within(&callee, last, depth))
    }

    /// The subroutine of a macro that is one CALL statement.
    fn called_by_macro(&self, procedure: &Procedure<'t>, name: &[u8]) -> Option<Unit<'t>> {
        let words = self.macros(procedure.unit()).words_of(name)?;
        let is_call = |word: &&&[u8]| word.eq_ignore_ascii_case(b"call");
        let [first, name, ..] = words[..] else { return None };
        if !is_call(&&first) || words.iter().filter(is_call).count() > 1 {
            return None;
        }
        let name = self.arena.list(&name.to_ascii_lowercase());
        let Resolution::Found(found) = self.resolve(self.scope(procedure.unit()), name) else { return None };
        let [specific] = self.specifics(found)?[..] else { return None };
        self.body_of(specific, procedure.unit())
    }
}

/// Spares the lowering of most callees.
fn ends_in_call_or_stop(unit: Unit) -> bool {
    const MAX_SIZE: u32 = 600;
    let may_halt = |kind| matches!(kind, Kind::Stop | Kind::ErrorStop | Kind::Call | Kind::CExpression);
    let last = unit.node.subtree().rfind(|it| it.kind().is_statement());
    unit.node.size() <= MAX_SIZE && last.is_some_and(|it| may_halt(it.kind()))
}
