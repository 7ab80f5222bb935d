//! Finds the C functions that only compute a value from their arguments, so that a call of one may move.

use fortdiff_semantics::index::Wanted;
use fortdiff_semantics::ir::{Attributes, Form, Storage, Type};
use fortdiff_tree::Kind;

use crate::refactoring::versions::{Site, Versions};

impl<'t> Versions<'_, 't> {
    /// Whether the file of a site defines such a function in every build. It may still trap, or never return.
    pub fn is_pure_in_c(&self, user: Site<'t>, name: &'t [u8]) -> bool {
        let [unit] = self.index.definitions(user.root().unit, Wanted::Procedure(name))[..] else {
            return false;
        };
        let function = Site { unit, ..user };
        let query = || {
            let procedure = self.programs[user.side].strict_procedure(unit);
            let is_shared =
                Attributes::POINTER | Attributes::SAVED | Attributes::VOLATILE | Attributes::AMBIGUOUS;
            let mut is_pure = !super::has_effect(unit.node)
                && self.condition(function) == self.condition(user.root())
                && procedure
                    .variables
                    .iter()
                    .all(|it| matches!(it.storage, Storage::Local | Storage::Dummy(_)) && !it.is(is_shared));
            procedure.walk_impure(&mut |part| {
                is_pure = is_pure
                    && match part.form {
                        Form::Call(callee) => {
                            self.is_pure_in_c(user, callee.name)
                                && part.operands.iter().all(|it| it.ty != Type::Address)
                        }
                        _ => part.side_effects.is_empty() || part.is_syntax(Kind::CReturn),
                    };
            });
            is_pure
        };
        self.c.pure.get_cyclic(function.key(), || false, query)
    }
}
