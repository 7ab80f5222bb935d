//! Finds the reads that come first after a point, in the order of the text.

use fortdiff_tree::{DataAttributes, Kind, Node};

use crate::ir::{Directive, Statement, Usage, VarId};

/// How many statements of a list are searched.
const HORIZON: usize = 30;

/// Takes each variable out of `pending` at its first mention, and adds that to `reads` if it is a read.
pub fn first_reads<'t>(list: &[Statement<'t>], pending: &mut Vec<VarId>, reads: &mut Vec<(VarId, Node<'t>)>) {
    let has_default = |directive: &Directive| directive.clause(Kind::OmpDefault).is_some();
    for statement in list.iter().take(HORIZON) {
        if pending.is_empty()
            || statement.as_jump().is_some()
            || statement.is_hidden()
            || statement.as_directive().is_some_and(has_default)
        {
            return pending.clear();
        }
        if let Some(directive) = statement.as_directive() {
            let privatized = directive.listed(DataAttributes::PRIVATIZED);
            pending.retain(|variable| !privatized.contains(variable));
        }
        statement.each_expression(&mut |expr| {
            expr.walk(&mut |part| {
                let Some(reference) = part.reference() else { return };
                let Some(at) = pending.iter().position(|&it| it == reference.variable) else { return };
                pending.swap_remove(at);
                if reference.usage == Usage::Read {
                    reads.push((reference.variable, part.node));
                }
            });
        });
        statement.bodies().for_each(|body| first_reads(body, pending, reads));
    }
}
