use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Action, Attributes, Statement, Storage, VarId};

use crate::dependence::sharing::State;
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "dead-store",
    summary: "A computed value is stored in a local variable, and never read.",
    explanation: "\
It does no harm by itself, but often means that a later statement uses the wrong name, or that a use was removed \
and its preparation was not.

```fortran
t = b(i)*b(i)
a(i) = b(i)
```

Use the value, or remove the assignment. Storing a constant or a plain copy is taken for a default, and is not \
reported.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let procedure = facts.procedure;
    if procedure.hides_text {
        return;
    }
    let in_clauses = procedure.clause_values();
    let stored = |statement: &Statement| {
        let Action::Assign { target, value } = &statement.action else { return None };
        let is_computed = !value.operands.is_empty()
            && value.any(&|it| it.reference().is_some())
            && !value.any(&|it| matches!(it.form, fortdiff_semantics::ir::Form::Call(_)));
        target.variable().filter(|&id| {
            let own = &procedure.variables[id];
            is_computed
                && own.storage == Storage::Local
                && own.parent.is_none()
                && own.ty.is_plain()
                && !own.is(Attributes::AMBIGUOUS)
                && !in_clauses.contains(&id)
        })
    };
    let mut reported: Vec<VarId> = Vec::new();
    procedure.walk(&mut |statement| {
        let dead = stored(statement)
            .filter(|&id| !reported.contains(&id) && !facts.body.liveness().is_live_after(statement, id));
        reported.extend(dead);
        out.extend(dead.map(|id| procedure.name_of(id)).map(|name| {
            let message = format!("nothing reads the value that this gives `{name}`");
            Observation::new(&RULE, Severity::Note, statement.node, message).on(name)
        }));
    });
}
