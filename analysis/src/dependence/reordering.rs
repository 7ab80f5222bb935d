//! The dependences that a reordering of a nest reverses, for the loops plugin.

use std::rc::Rc;

use fortdiff_poly::{Set, Var};
use fortdiff_results::Rule;
use fortdiff_semantics::dependence::{
    Privatization, Problem, Relation, Tester, privatization, written_groups,
};
use fortdiff_semantics::effects::{FrameId, Trace};
use fortdiff_semantics::ir::Statement;
use fortdiff_tree::Node;

use super::messages::{self, Connective};
use crate::framework::Observation;

/// `swapped` gives, for two statements, the pairs of their instances that the directive makes change places.
pub fn reversed_dependences<'t>(
    rule: &'static Rule,
    trace: &Trace<'_, 't>,
    directive: Node<'t>,
    loops: &[FrameId],
    swapped: &dyn Fn(&Statement, &Statement) -> Option<Set>,
) -> Vec<Observation<'t>> {
    let (Some(&outermost), Some(&innermost)) = (loops.first(), loops.last()) else { return Vec::new() };
    let shared_depth = trace.frames[outermost].depth - 1;
    let distinct: Vec<Var> = loops.iter().filter_map(|&id| trace.frames[id].iterator).collect();
    let (mut tester, mut found) = (Tester::default(), Vec::new());
    for (variable, group) in written_groups(trace, trace.accesses_in(innermost)) {
        if group[0].is_do_index()
            || trace.within(outermost).any(|id| trace.frames[id].declared.contains(&variable))
        {
            continue;
        }
        let best = tester.best(trace, &group, |write, other| {
            [(write, other), (other, write)].into_iter().filter_map(|(first, second)| {
                let order = swapped(first.statement, second.statement)?;
                let relation = Rc::new(Relation { shared_depth, distinct: distinct.clone(), order });
                Some(Problem { trace, first, second, relation })
            })
        });
        let Some(dependence) = best else { continue };
        if privatization(trace, innermost, &group, &tester.budget) != Privatization::None {
            continue;
        }
        let line = trace.procedure.line(directive);
        let message =
            format!("the directive at line {line} reverses {}", messages::phrase(&dependence.problem));
        let seen =
            messages::observation(rule, directive.statement(), &dependence, message, Connective::Reversed);
        found.push(seen.helped("remove the directive, or skew the loops first"));
    }
    found
}
