use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::effects::{Access, Frame};
use fortdiff_semantics::ir::{Action, Attributes, Directive, Statement, Usage, VarId};
use fortdiff_tree::{DataAttributes, Family, Kind, Node};
use rustc_hash::FxHashMap;

use super::use_before_set::starts_undefined;
use crate::dependence::constructs::{Construct, State, is_within};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "private-undefined",
    summary: "A private or reduction variable is read before it has a value, or a private one is needed afterwards.",
    explanation: "\
A private copy starts without a value, and what it holds is lost when the construct ends. A serial build still \
gives the right answer.

```fortran
t = 2
!$omp parallel do private(t)
do i = 1, n
  a(i) = t*b(i)
end do
```

Use `firstprivate` to bring a value in, and `lastprivate` or `reduction` to bring one out. Set a reduction \
variable before its loop: the clause adds to what is there.",
};

/// Reads that are more statements after a construct than this are left to `use-before-set`.
const HORIZON: usize = 30;

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State, out: &mut Vec<Observation<'t>>) {
    for construct in state.constructs(facts) {
        check_private_copies(&construct, out);
        check_reductions(&construct, out);
    }
    // The code after a construct may change while the construct does not, so this looks at all of them.
    if !facts.procedure.hides_text {
        check_lost_values(facts, &facts.procedure.body, out);
    }
}

fn check_private_copies<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive) = (construct.trace, construct.directive);
    let mut private = directive.listed(DataAttributes::PRIVATE | DataAttributes::LASTPRIVATE);
    // A derived type may have default values, and a contained procedure may set a variable.
    private.retain(|&id| {
        trace.variable(id).ty.is_plain()
            && !trace.variable(id).is(Attributes::EXPOSED | Attributes::TARGET | Attributes::OVERLAID)
            && !construct.environment(construct.frame).attributes(id).contains(DataAttributes::FIRSTPRIVATE)
    });
    if private.is_empty() {
        return;
    }
    let mut groups: FxHashMap<VarId, Vec<&Access>> = private.iter().map(|&id| (id, Vec::new())).collect();
    for access in construct.accesses().filter(|it| it.usage != Usage::Inquiry) {
        if let Some(group) = groups.get_mut(&trace.root(access.variable)) {
            group.push(access);
        }
    }
    for variable in private {
        let group = &groups[&variable];
        let Some(read) = undefined_read(construct, variable, group) else { continue };
        let (name, line) = (trace.name_of(variable), construct.line());
        let message = format!("`{name}` is private at line {line}, and is read before the copy has a value");
        let help = if group.iter().any(|it| it.is_write()) {
            "set it first, or make it `firstprivate` or a reduction"
        } else if construct.is(Family::OpenAcc) {
            "make it `firstprivate`, since the construct only reads it"
        } else {
            "make it `shared`, since the construct only reads it"
        };
        let seen = Observation::new(&RULE, Severity::Error, directive.node, message).on(name);
        out.push(seen.at(read).about(construct.aspect()).helped(help));
    }
}

/// The first access to a private copy, if it is a read that no earlier iteration can have prepared.
fn undefined_read<'t>(construct: &Construct, variable: VarId, group: &[&Access<'_, 't>]) -> Option<Node<'t>> {
    let (trace, governed, &read) = (construct.trace, construct.governed(construct.frame), group.first()?);
    if read.usage != Usage::Read || !read.is_certain || read.is_conditional {
        return None;
    }
    let is_guard = |frame: &Frame| {
        !frame.is_loop() && !frame.literals.is_empty()
            || frame.iterator.is_none() && !frame.constraint.is_plainly_universe()
    };
    let is_guarded = trace.up_to(read.frame, construct.frame).any(|id| is_guard(&trace.frames[id]));
    let inner_loop =
        trace.loops(read.frame).into_iter().find(|id| *id > construct.frame && !governed.contains(id));
    let may_come_first = |write: &&Access| {
        is_guarded || !read.subscripts.is_empty() && inner_loop.is_some_and(|id| is_within(trace, write, id))
    };
    let is_set_earlier = group.iter().filter(|it| it.is_write()).any(may_come_first);

    let is_inner_copy = construct.directives_around(read.frame).any(|(id, inner)| {
        id != construct.frame && inner.listed(DataAttributes::PRIVATIZED).contains(&variable)
    });
    // The bounds of a worksharing loop read the original.
    let reads_original = trace.frames[construct.frame].iterator.is_none()
        && governed.first().is_some_and(|&id| !is_within(trace, read, id));
    let is_defined =
        is_set_earlier || is_inner_copy || reads_original || construct.statement.any(&Statement::is_hidden);
    (!is_defined).then_some(read.node)
}

fn check_reductions<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (facts, statement) = (construct.facts, construct.statement);
    for variable in construct.directive.listed(DataAttributes::REDUCTION) {
        if facts.procedure.hides_text
            || !starts_undefined(facts, variable)
            || facts.body.maybe_set().before(statement, variable)
        {
            continue;
        }
        let (_, after) = facts.body.graph().ends[statement.id];
        if facts.body.liveness().is_read_from(after, variable) {
            let (name, line) = (facts.procedure.name_of(variable), construct.line());
            let message = format!("`{name}` has no value before the reduction at line {line} adds to it");
            let seen = Observation::new(&RULE, Severity::Error, construct.directive.node, message).on(name);
            out.push(seen.about(construct.aspect()).helped("set it before the construct"));
        }
    }
}

/// Finds the reads, after an OpenMP construct, of a private scalar that it sets.
fn check_lost_values<'t>(facts: &Facts<'_, 't>, list: &[Statement<'t>], out: &mut Vec<Observation<'t>>) {
    for (at, statement) in list.iter().enumerate() {
        statement.bodies().for_each(|body| check_lost_values(facts, body, out));
        let Some(directive) = statement.as_directive().filter(|it| it.family() == Some(Family::OpenMp))
        else {
            continue;
        };
        let mut private = directive.listed(DataAttributes::PRIVATE);
        private.retain(|&id| {
            let variable = &facts.procedure.variables[id];
            variable.is_scalar() && variable.ty.is_plain() && variable.is_temporary()
        });
        let mut reads = Vec::new();
        first_reads(&list[at + 1..], &mut private, &mut reads);
        for (variable, read) in reads {
            let sets = |it: &Statement| matches!(&it.action, Action::Assign { target, .. } if target.variable() == Some(variable));
            if !statement.any(&sets) {
                continue;
            }
            let (severity, outcome) = if facts.body.maybe_set().before(statement, variable) {
                (
                    Severity::Warning,
                    "the value from before the construct, which is wrong if the last iteration's is meant",
                )
            } else {
                (Severity::Error, "no value")
            };
            let (name, line) = (facts.procedure.name_of(variable), facts.line(directive.node));
            let message = format!("`{name}` is private at line {line}, so this read gets {outcome}");
            let seen = Observation::new(&RULE, severity, directive.node, message).on(name);
            out.push(seen.at(read).about("afterwards").helped("make it `lastprivate`, or a reduction"));
        }
    }
}

/// Takes each variable out of `pending` at its first mention, and adds that to `reads` if it is a read.
pub fn first_reads<'t>(list: &[Statement<'t>], pending: &mut Vec<VarId>, reads: &mut Vec<(VarId, Node<'t>)>) {
    let has_default = |directive: &Directive| directive.clause(Kind::OmpDefault).is_some();
    for statement in list.iter().take(HORIZON) {
        if pending.is_empty()
            || statement.as_jump().is_some()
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
