//! Whether the iterations of a DO CONCURRENT are as independent as it claims.

use super::{Listing, LoopDependences, Privatization};
use crate::Body;
use crate::effects::{Options, trace};
use crate::ir::{Statement, VarId};

/// The temporaries of a loop whose iterations are otherwise independent.
pub fn independent_but_for(body: &Body, statement: &Statement) -> Option<Vec<VarId>> {
    let is_own = |it: &Statement| it.id == statement.id;
    let trace = trace(body.program, body.procedure, &Options { records: &is_own, follows_calls: &is_own });
    let own = LoopDependences::new(&trace, trace.frame_of(statement, 0)?, Listing::First);
    let are_all_private = own.variables.iter().all(|it| it.privatization == Privatization::Private);
    if !are_all_private || own.obstacle().is_some() || own.possible_alias().is_some() {
        return None;
    }
    let temporaries: Vec<VarId> = own.variables.iter().map(|it| it.variable).collect();
    let is_unused_or_index = |variable: VarId| {
        let mut accesses = trace.accesses.iter().filter(|it| it.variable == variable).peekable();
        accesses.peek().is_none() || accesses.any(|it| it.is_do_index())
    };
    // A locality specifier on any other variable changes what the loop computes.
    let local = statement.as_loop()?.localized();
    let keeps_meaning = local.iter().all(|&it| temporaries.contains(&it) || is_unused_or_index(it));
    keeps_meaning.then(|| [temporaries, local].concat())
}
