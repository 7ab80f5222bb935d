//! What the loops plugin asks about dependences.

use std::rc::Rc;

use fortdiff_diff::{Parallelism, Rule};
use fortdiff_poly::{Budget, Set};
use fortdiff_tree::Node;

use super::carried::{LoopFacts, Remedy, remedy};
use super::search::{CONSTRUCT_BUDGET, Pairing, Terms, surest, written_groups};
use super::sharing::is_do_index;
use super::wording;
use crate::effects::{Access, FrameId, Options, Trace, trace};
use crate::framework::{Facts, Observation};
use crate::model::{Statement, VarId};

/// The temporaries of a loop whose iterations are otherwise independent.
pub fn independent_but_for(facts: &Facts, statement: &Statement) -> Option<Vec<VarId>> {
    let is_own = |it: &Statement| it.id == statement.id;
    let trace = trace(
        facts.world,
        facts.procedure,
        &Options { records: &is_own, follows_calls: &is_own, call_depth: 0 },
    );
    let own = LoopFacts::new(&trace, trace.frame_of(statement, 0)?, false);
    let locality = statement.as_loop()?.concurrent.iter().flatten().filter(|it| it.node.value() != b"shared");
    let local: Vec<VarId> = locality.flat_map(|it| &it.operands).filter_map(|it| it.variable()).collect();
    let is_private = |id: &VarId| {
        own.variables.iter().any(|it| it.variable == *id && matches!(it.remedy, Remedy::Private))
    };
    let is_unused = |id: &VarId| {
        trace.accesses.iter().all(|it| it.variable != *id || is_do_index(it))
            || trace.accesses.iter().any(|it| it.variable == *id && is_do_index(it))
    };
    let temporaries: Vec<VarId> = own.variables.iter().map(|it| it.variable).collect();
    let is_independent = own.parallelism().0 == Parallelism::Parallel
        && own.overlap().is_none()
        && temporaries.iter().all(is_private);
    (is_independent && local.iter().all(|it| is_private(it) || is_unused(it)))
        .then(|| [temporaries, local].concat())
}

/// The dependences in a nest that a directive would reverse. `order` gives, for the numbers of two
/// statements, the pairs of their instances that would change places.
pub fn reversed_dependences<'t>(
    rule: &'static Rule,
    trace: &Trace<'_, 't>,
    directive: Node<'t>,
    loops: &[FrameId],
    order: &dyn Fn(usize, usize) -> Option<Set>,
) -> Vec<Observation<'t>> {
    let (allowance, shared_depth) = (Budget::new(CONSTRUCT_BUDGET), trace.frames[loops[0]].depth - 1);
    let (innermost, apart) = (
        loops[loops.len() - 1],
        loops.iter().filter_map(|&id| trace.frames[id].iterator).collect::<Vec<_>>(),
    );
    let mut found = Vec::new();
    for (variable, group) in written_groups(trace, trace.accesses_in(innermost)) {
        if is_do_index(group[0])
            || trace.within(loops[0]).any(|id| trace.frames[id].declared.contains(&variable))
        {
            continue;
        }
        let pairing = |(first, second): (_, _)| {
            let (first, second): (&Access, &Access) = (first, second);
            let order = order(first.statement.id, second.statement.id)?;
            Some(Pairing {
                first,
                second,
                terms: Rc::new(Terms { shared_depth, apart: apart.clone(), order }),
            })
        };
        let clash = surest(trace, &group, &allowance, |write, other| {
            [(write, other), (other, write)].into_iter().filter_map(pairing).collect()
        });
        let Some(clash) =
            clash.filter(|_| matches!(remedy(trace, innermost, &group, &allowance), Remedy::None))
        else {
            continue;
        };
        let message = format!(
            "the directive at line {} reverses {}",
            trace.procedure.line(directive),
            wording::dependence(trace, &clash.pairing)
        );
        let seen = wording::observation(
            rule,
            trace,
            directive.statement(),
            &clash,
            (message, "and would now do so after"),
        );
        found.push(seen.helped("remove the directive, or skew the loops first"));
    }
    found
}
