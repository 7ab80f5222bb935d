use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Action, Attributes, Directive, Statement, Storage, VarId};
use fortdiff_tree::{Constructs, Family, Kind, Node};

use crate::dependence::first_reads;
use crate::framework::{Facts, Observation};
use crate::transfers::State;

pub static RULE: Rule = Rule {
    name: "lost-result",
    summary: "An offloaded region sets a scalar that it has only a copy of, and the host needs the value.",
    explanation: "\
A scalar that no clause names is `firstprivate` in an OpenMP `target` region, and in an OpenACC `parallel` or `serial` one. \
What the region stores in it never comes back, although a build without offloading gives the right answer.

```fortran
!$omp target
do i = 1, n
  t = t + a(i)
end do
!$omp end target
print *, t
```

Name the scalar in a `reduction` clause, or map it. Some OpenACC compilers infer a reduction, so this is a warning.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State<'t>, out: &mut Vec<Observation<'t>>) {
    if !facts.procedure.hides_text {
        check_list(facts, &facts.procedure.body, out);
    }
}

fn copies_scalars(directive: &Directive) -> bool {
    let changes_default =
        |it: Node| matches!(it.kind(), Kind::OmpDefaultmap | Kind::OmpDefault | Kind::MacroClause);
    directive.is(Constructs::TARGET | Constructs::ACC_PARALLEL | Constructs::ACC_SERIAL)
        && !directive.node.head().flat_map(Node::subtree).any(changes_default)
}

/// Whether a directive that may decide where a variable lives names it.
fn is_in_clause(facts: &Facts, region: &Directive, name: &[u8]) -> bool {
    let names = |directive: Node| directive.head().flat_map(Node::subtree).any(|it| it.value() == name);
    // OpenACC also obeys the data regions and `declare` directives that the region can see.
    let scope = if region.family() == Some(Family::OpenAcc) { facts.procedure.node } else { region.node };
    let declares =
        facts.procedure.node.body().filter(|it| it.label().constructs().contains(Constructs::DECLARE));
    scope.subtree().chain(declares).any(|it| it.kind().is_directive() && names(it))
}

fn check_list<'t>(facts: &Facts<'_, 't>, list: &[Statement<'t>], out: &mut Vec<Observation<'t>>) {
    for (at, statement) in list.iter().enumerate() {
        let Some(region) = statement.as_directive().filter(|it| copies_scalars(it)) else {
            statement.bodies().for_each(|body| check_list(facts, body, out));
            continue;
        };
        let (mut copied, mut lost): (Vec<VarId>, Vec<(VarId, Node)>) = Default::default();
        statement.walk(&mut |inner| {
            let Action::Assign { target, value } = &inner.action else { return };
            let Some(id) = target.variable().filter(|id| !copied.contains(id)) else { return };
            let variable = &facts.procedure.variables[id];
            let is_own = matches!(variable.storage, Storage::Local | Storage::Dummy(_) | Storage::Result);
            let is_indirect = variable.is(Attributes::POINTER
                | Attributes::ALLOCATABLE
                | Attributes::TARGET
                | Attributes::SCOPED
                | Attributes::COMMON);
            if !is_own
                || is_indirect
                || variable.parent.is_some()
                || !variable.is_scalar()
                || !variable.ty.is_plain()
                || is_in_clause(facts, region, variable.name)
            {
                return;
            }
            let is_for_caller = variable.storage != Storage::Local && !variable.is_temporary();
            if is_for_caller && value.any(&|it| it.variable() == Some(id)) {
                lost.push((id, inner.node));
            }
            copied.push(id);
        });
        copied.retain(|id| lost.iter().all(|it| it.0 != *id));
        first_reads(&list[at + 1..], &mut copied, &mut lost);
        for (variable, place) in lost {
            let (name, line) = (facts.procedure.name_of(variable), facts.line(region.node));
            let proviso = if region.family() == Some(Family::OpenAcc) {
                "unless the compiler infers a reduction"
            } else {
                "which is wrong if the host is to see the value"
            };
            let message = format!("the region at line {line} sets only its own copy of `{name}`, {proviso}");
            let seen = Observation::new(&RULE, Severity::Warning, region.node, message);
            out.push(
                seen.at(place).helped(format!("name `{name}` in a reduction or a data clause")).on(name),
            );
        }
    }
}
