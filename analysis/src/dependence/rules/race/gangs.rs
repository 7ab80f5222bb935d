//! Races between gangs, which have no barrier within an OpenACC `parallel` region (OpenACC 3.3, section 1.2).

use fortdiff_results::Severity;
use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Action, Expr, Form, Usage};
use fortdiff_tree::{Constructs, Kind, Node};

use super::RULE;
use crate::dependence::constructs::Construct;
use crate::framework::Observation;

/// Finds the arrays that a gang routine fills and a later gang loop of the region reads.
pub fn check<'t>(region: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive) = (region.trace, region.directive);
    if directive.constructs() != Constructs::ACC_PARALLEL
        || directive.number(Kind::AccNumGangs, trace.procedure) == Some(1)
    {
        return;
    }
    let gang_clause = |access: &Access| {
        region.directives_around(access.frame).find_map(|(_, it)| it.node.child(Kind::AccGang))
    };
    let shared = region.shared_accesses();
    let by_callees =
        shared.iter().filter(|it| it.is_write() && it.via.is_some() && !it.subscripts.is_empty());
    for write in by_callees.filter(|it| gang_clause(it).is_none()) {
        let name = trace.name_of(write.variable);
        let Some(own) = gang_clause_of_callee(write) else { continue };
        let is_by_other_gang = |read: &&&Access| {
            read.usage == Usage::Read
                && read.variable == write.variable
                && read.statement.id > write.statement.id
                // `gang(static: ...)` fixes which gang gets an iteration.
                && gang_clause(read).is_some_and(|other| own.is_leaf() || other.is_leaf())
        };
        let is_reported = out.iter().any(|it| it.variable.as_ref() == Some(&name));
        let Some(read) = shared.iter().find(is_by_other_gang).filter(|_| !is_reported) else { continue };
        let message = format!(
            "the gangs share out the writing of `{name}` in the call at line {}, and none waits for the others before \
             this read, which is wrong unless both loops give each element to the same gang",
            trace.line(write)
        );
        let seen = Observation::new(&RULE, Severity::Warning, directive.node, message).at(read.node);
        out.push(seen.on(name).helped("end the parallel region after the call, and start another"));
    }
}

fn gang_clause_of_callee<'t>(write: &Access<'_, 't>) -> Option<Node<'t>> {
    let Action::Evaluate(Expr { form: Form::Call(callee), .. }) = &write.statement.action else {
        return None;
    };
    let mut loops = callee.definition?.node.subtree().filter(|it| it.kind() == Kind::AccLoop);
    loops.find_map(|it| it.child(Kind::AccGang))
}
