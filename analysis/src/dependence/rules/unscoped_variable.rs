use fortdiff_poly::Budget;
use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::dependence::carried::{Remedy, remedy};
use fortdiff_semantics::dependence::search::CONSTRUCT_BUDGET;
use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Attributes, Storage, VarId};
use fortdiff_tree::{Constructs, DataAttributes, Family, Kind, Node};
use indexmap::IndexMap;

use crate::dependence::fixes::add_to_clause;
use crate::dependence::sharing::{Construct, State, constructs};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "unscoped-variable",
    summary: "A construct with `default(none)` uses a variable that no clause lists.",
    explanation: "\
The code no longer compiles with OpenMP or OpenACC switched on, which a serial build does not show.

```fortran
!$omp parallel do default(none) shared(a, n)
do i = 1, n
  a(i) = b(i)
end do
```

Add the variable to `shared` if the threads only read it or write different elements, and to `private` if it \
is a temporary. For OpenACC, name the array in a data clause. A name whose declaration is out of sight may be \
a constant, and is not reported.",
};

/// Whether cpp may take a name out of its statement, in a build that has the directive.
fn may_vanish<'t>(construct: &Construct<'_, '_, 't>, name: Node<'t>) -> bool {
    let macros = construct.facts.program.macros(construct.facts.procedure.unit());
    name.lineage().take_while(|it| !it.kind().is_statement()).any(|part| {
        let is_discarded = |call: Node| {
            let mut parts = call.children();
            let (callee, position) = (parts.next(), parts.position(|it| it.id() == part.id()));
            callee.zip(position).is_some_and(|(callee, at)| macros.may_discard(callee.value(), at))
        };
        construct.is(Family::OpenMp)
            && part.kind() == Kind::InlineBranch
            && part.value() == b"defined(_OPENACC)"
            || part
                .parent()
                .filter(|it| matches!(it.kind(), Kind::Apply | Kind::Call))
                .is_some_and(is_discarded)
    })
}

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    for construct in &constructs(facts) {
        check_construct(construct, out);
    }
}

fn check_construct<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (trace, directive, is_acc) = (construct.trace, construct.directive, construct.is(Family::OpenAcc));
    let is_strict =
        directive.keyword(Kind::OmpDefault).or(directive.keyword(Kind::AccDefault)) == Some(b"none");
    if !is_strict || directive.is(Constructs::DATA_MOTION) {
        return;
    }
    let around = construct.outer_kin().map(|it| it.1).filter(|_| is_acc).chain([directive]);
    let environments: Vec<_> = around.map(|it| construct.environment(it)).collect();
    let mut scoped = Vec::new();
    scoped.extend(construct.accesses().filter(|it| it.is_do_index()).map(|it| it.variable));
    for frame in trace.within(construct.frame) {
        scoped.extend(&trace.frames[frame].declared);
        scoped.extend(
            construct
                .kin(frame)
                .into_iter()
                .flat_map(|_| construct.governed(frame))
                .filter_map(|id| Some(trace.frames[id].counter()?.variable())),
        );
    }
    let has_declare =
        || construct.facts.document().tree.root().subtree().any(|it| it.kind() == Kind::AccDeclare);
    let mut unscoped: IndexMap<VarId, Vec<&Access>> = IndexMap::new();
    for access in construct.accesses().filter(|it| {
        it.via.is_none()
            || !it.node.kind().is_statement()
                && trace.variable(it.variable).mention.value() != it.via.unwrap_or_default()
    }) {
        let variable = trace.root(access.variable);
        let whole = trace.variable(variable);
        let is_named = access.node.subtree().any(|it| it.kind() == Kind::Name && it.value() == whole.name);
        let is_exempt = trace.is_foreign(variable)
            || !is_named
            || matches!(whole.storage, Storage::Unresolved | Storage::Alias(_))
            || whole.is(Attributes::THREADPRIVATE
                | Attributes::ASSUMED_SIZE
                | Attributes::AMBIGUOUS
                | Attributes::CONSTANT)
            || whole.is(Attributes::SCOPED)
                && (whole.declaration.is_empty() || directive.node.contains(whole.mention.id()))
            || whole.is(Attributes::IMPLICIT) && construct.facts.procedure.hides_text;
        let is_copied = || {
            let mut inner = construct.kin_around(access.frame);
            inner.any(|(_, it)| construct.environment(it).may_have(variable, DataAttributes::PRIVATE))
        };
        let is_declared_elsewhere =
            || is_acc && (whole.is_scalar() || whole.storage == Storage::Global || has_declare());
        if !(is_exempt
            || scoped.contains(&variable)
            || environments.iter().any(|it| it.may_have(variable, DataAttributes::all()))
            || is_copied()
            || is_declared_elsewhere()
            || may_vanish(construct, access.node))
        {
            unscoped.entry(variable).or_default().push(access);
        }
    }
    for (variable, group) in unscoped {
        let (name, line) = (trace.name_of(variable), trace.procedure.line(directive.node));
        let frame = construct.governed(construct.frame).pop().unwrap_or(construct.frame);
        let is_written = group.iter().any(|it| it.is_write());
        let is_sure = group.iter().all(|it| it.is_certain) || !is_written;
        let opening = match is_written.then(|| remedy(trace, frame, &group, &Budget::new(CONSTRUCT_BUDGET))) {
            _ if is_acc || !is_sure => None,
            Some(Remedy::Private) => Some("private(".to_owned()),
            Some(Remedy::Reduction(operator)) => Some(format!("reduction({operator}:")),
            Some(Remedy::None)
                if group.iter().any(|it| {
                    it.is_write()
                        && it
                            .subscripts
                            .iter()
                            .flatten()
                            .all(|it| trace.frames[frame].iterator.is_none_or(|var| !it.mentions(var)))
                }) =>
            {
                None
            }
            _ => Some("shared(".to_owned()),
        };
        let message =
            format!("`{name}` is in no clause of the directive at line {line}, which has `default(none)`");
        let help = match &opening {
            Some(opening) => format!("add `{name}` to {opening}...)"),
            None if is_acc => format!("name `{name}` in a data clause"),
            None => format!("add `{name}` to private(...) or to shared(...)"),
        };
        let fix =
            opening.and_then(|opening| add_to_clause(trace.procedure.document, directive, &opening, &name));
        let seen =
            Observation::new(&RULE, Severity::Error, directive.node, message).on(name).at(group[0].node);
        out.push(Observation { fix, ..seen }.about(construct.aspect()).helped(help));
    }
}
