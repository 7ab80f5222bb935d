//! Whether the iterations of a DO CONCURRENT are as independent as it claims.

use super::carried::{LoopFacts, Remedy};
use crate::Body;
use crate::effects::{Options, trace};
use crate::ir::{Statement, VarId};

/// The temporaries of a loop whose iterations are otherwise independent.
pub fn independent_but_for(body: &Body, statement: &Statement) -> Option<Vec<VarId>> {
    let is_own = |it: &Statement| it.id == statement.id;
    let trace = trace(body.program, body.procedure, &Options { records: &is_own, follows_calls: &is_own });
    let own = LoopFacts::new(&trace, trace.frame_of(statement, 0)?, false);
    let locality = statement.as_loop()?.concurrent.iter().flatten().filter(|it| it.node.value() != b"shared");
    let local: Vec<VarId> = locality.flat_map(|it| it.operands).filter_map(|it| it.variable()).collect();
    let is_private = |id: &VarId| {
        own.variables.iter().any(|it| it.variable == *id && matches!(it.remedy, Remedy::Private))
    };
    let is_unused = |id: &VarId| {
        trace.accesses.iter().all(|it| it.variable != *id || it.is_do_index())
            || trace.accesses.iter().any(|it| it.variable == *id && it.is_do_index())
    };
    let temporaries: Vec<VarId> = own.variables.iter().map(|it| it.variable).collect();
    let is_independent =
        own.obstacle().is_none() && own.overlap().is_none() && temporaries.iter().all(is_private);
    (is_independent && local.iter().all(|it| is_private(it) || is_unused(it)))
        .then(|| [temporaries, local].concat())
}
