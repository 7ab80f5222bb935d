use std::cell::LazyCell;

use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::control::first_reads;
use fortdiff_semantics::ir::{Action, Attributes, Directive, Statement, Storage, VarId};
use fortdiff_tree::{Constructs, Family, Kind, Node};
use rustc_hash::FxHashSet;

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
    check_list(facts, &facts.procedure.body, out);
}

fn copies_scalars(directive: &Directive) -> bool {
    let changes_default =
        |it: Node| matches!(it.kind(), Kind::OmpDefaultmap | Kind::OmpDefault | Kind::MacroClause);
    directive.is(Constructs::TARGET | Constructs::ACC_PARALLEL | Constructs::ACC_SERIAL)
        && !directive.node.head().flat_map(Node::subtree).any(changes_default)
}

/// The words of the directives that may decide where a region's variables live.
fn names_in_clauses<'t>(facts: &Facts<'_, 't>, region: &Directive<'t>) -> FxHashSet<&'t [u8]> {
    let is_deciding = |it: &Node| {
        region.node.contains(it.id())
            || it.label().constructs().intersects(Constructs::DATA_MOTION | Constructs::DECLARE)
    };
    // OpenACC also obeys the data regions and `declare` directives that the region can see.
    let scope = if region.family() == Some(Family::OpenAcc) { facts.procedure.node } else { region.node };
    let declares =
        facts.procedure.node.body().filter(|it| it.label().constructs().contains(Constructs::DECLARE));
    let directives = facts.program.index.directives(facts.procedure.unit().at(scope)).chain(declares);
    directives.filter(is_deciding).flat_map(Node::head).flat_map(Node::subtree).map(Node::value).collect()
}

fn check_list<'t>(facts: &Facts<'_, 't>, list: &[Statement<'t>], out: &mut Vec<Observation<'t>>) {
    for (at, statement) in list.iter().enumerate() {
        let Some(region) = statement.as_directive().filter(|it| copies_scalars(it)) else {
            statement.bodies().for_each(|body| check_list(facts, body, out));
            continue;
        };
        let (mut copied, mut lost): (Vec<VarId>, Vec<(VarId, Node)>) = Default::default();
        let named = LazyCell::new(|| names_in_clauses(facts, region));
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
                || named.contains(variable.name)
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
