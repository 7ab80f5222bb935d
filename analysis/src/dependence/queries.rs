//! What the loops plugin asks about dependences.

use std::rc::Rc;

use fortdiff_poly::{Budget, Set};
use fortdiff_results::Rule;
use fortdiff_semantics::dependence::carried::{Remedy, remedy};
use fortdiff_semantics::dependence::search::{CONSTRUCT_BUDGET, Pairing, Terms, surest, written_groups};
use fortdiff_semantics::effects::{Access, FrameId, Trace};
use fortdiff_tree::Node;

use super::wording;
use crate::framework::Observation;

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
        if group[0].is_do_index()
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
