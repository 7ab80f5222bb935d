use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::control::first_reads;
use fortdiff_semantics::effects::{Access, Frame};
use fortdiff_semantics::ir::{Action, Attributes, Choice, Statement, Storage, Usage, VarId};
use fortdiff_tree::{DataAttributes, Family, Kind};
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
    if directive.keyword(Kind::OmpDefault) == Some(b"private") {
        private.extend(private_by_default(construct));
        private.sort_unstable();
        private.dedup();
    }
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
        let Some(read) = undefined_read(construct, variable, group) else {
            out.extend(read_without_flag(construct, variable, group));
            continue;
        };
        let (name, line) = (trace.name_of(variable), construct.line());
        let mut message =
            format!("`{name}` is private at line {line}, and is read before the copy has a value");
        let mut severity = Severity::Error;
        if read.is_conditional {
            message += ", if the call uses it";
            severity = Severity::Warning;
        }
        let help = if group.iter().any(|it| it.is_write()) {
            "set it first, or make it `firstprivate` or a reduction"
        } else if construct.is(Family::OpenAcc) {
            "make it `firstprivate`, since the construct only reads it"
        } else {
            "make it `shared`, since the construct only reads it"
        };
        let seen = Observation::new(&RULE, severity, directive.node, message).on(name);
        out.push(seen.at(read.node).about(construct.aspect()).helped(help));
    }
}

fn private_by_default(construct: &Construct) -> Vec<VarId> {
    const PREDETERMINED: Attributes =
        Attributes::THREADPRIVATE.union(Attributes::ASSUMED_SIZE).union(Attributes::SCOPED);
    let (trace, environment) = (construct.trace, construct.environment(construct.frame));
    if environment.is_unresolved(DataAttributes::all()) {
        return Vec::new();
    }
    let is_private = |&id: &VarId| {
        matches!(trace.variable(id).storage, Storage::Local | Storage::Dummy(_))
            && !trace.is_foreign(id)
            && !trace.variable(id).is(PREDETERMINED)
            && environment.attributes(id) == DataAttributes::PRIVATE
    };
    construct.accesses().map(|it| trace.root(it.variable)).filter(is_private).collect()
}

/// A scalar that has a value before the construct, and that the construct sets only under a test which it does not change.
fn read_without_flag<'t>(
    construct: &Construct<'_, '_, 't>,
    variable: VarId,
    group: &[&Access<'_, 't>],
) -> Option<Observation<'t>> {
    let (trace, facts, first) = (construct.trace, construct.facts, group.first()?);
    let branch = trace.frames[first.frame].statement?;
    let Action::Branch { choice: Choice::If, arms } = &branch.action else { return None };
    let [arm] = &arms[..] else { return None };
    let is_in_branch = |it: &Access| (branch.id..=branch.last_id()).contains(&it.statement.id);
    let is_set_here = |id| construct.accesses().any(|it| it.is_write() && trace.are_related(it.variable, id));
    let varies = arm
        .test?
        .any(&|it| !it.side_effects.is_empty() || it.reference().is_some_and(|it| is_set_here(it.variable)));
    if varies
        || !trace.variable(variable).is_scalar()
        || group.iter().any(|it| it.is_write() && !is_in_branch(it))
        || construct.statement.any(&Statement::is_hidden)
        || !facts.body.maybe_set().before(construct.statement, variable)
    {
        return None;
    }
    let is_unguarded =
        |it: &Access| trace.up_to(it.frame, construct.frame).all(|id| !is_guard(&trace.frames[id]));
    let read = group.iter().find(|it| it.is_certain && !it.is_conditional && is_unguarded(it))?;
    let (name, line) = (trace.name_of(variable), construct.line());
    let message = format!(
        "`{name}` is private at line {line}, so this read gets no value if the test at line {} fails",
        facts.line(branch.node)
    );
    let seen = Observation::new(&RULE, Severity::Warning, construct.directive.node, message).on(name);
    Some(seen.at(read.node).about(construct.aspect()).helped("make it `firstprivate`"))
}

fn is_guard(frame: &Frame) -> bool {
    !frame.is_loop() && !frame.literals.is_empty()
        || frame.iterator.is_none() && !frame.constraint.is_plainly_universe()
}

/// The first access to a private copy, if it is a read that no earlier iteration can have prepared.
fn undefined_read<'c, 'a, 't>(
    construct: &Construct,
    variable: VarId,
    group: &[&'c Access<'a, 't>],
) -> Option<&'c Access<'a, 't>> {
    let (trace, governed, &read) = (construct.trace, construct.governed(construct.frame), group.first()?);
    if read.usage != Usage::Read
        || !read.is_certain
        || read.is_conditional && group.iter().any(|it| it.is_write())
    {
        return None;
    }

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
    // A known macro names only its arguments and the exposed variables.
    let macros = construct.facts.program.macros(trace.procedure.unit());
    let may_set = |it: &Statement| {
        let is_known = it.node.kind() == Kind::MacroStatement && macros.expansion(it.node.value()).is_some();
        let names_it =
            || it.node.subtree().any(|word| word.value().eq_ignore_ascii_case(trace.variable(variable).name));
        it.is_hidden() && (!is_known || names_it())
    };
    let is_defined = is_set_earlier || is_inner_copy || reads_original || construct.statement.any(&may_set);
    (!is_defined).then_some(read)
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
