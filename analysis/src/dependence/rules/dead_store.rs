use std::cell::LazyCell;

use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Action, Expr, Form, VarId};

use super::use_before_set::starts_undefined;
use crate::dependence::constructs::State;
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
    let (in_clauses, mut reported) = (LazyCell::new(|| procedure.clause_values()), Vec::<VarId>::new());
    procedure.walk(&mut |statement| {
        let Action::Assign { target, value } = &statement.action else { return };
        let Some(variable) = target.variable().filter(|&id| starts_undefined(facts, id)) else { return };
        if value.operands.is_empty()
            || facts.body.liveness().is_live_after(statement, variable)
            || !is_computed(value)
            || reported.contains(&variable)
            || in_clauses.contains(&variable)
        {
            return;
        }
        reported.push(variable);
        let name = procedure.name_of(variable);
        let message = format!("nothing reads the value that this gives `{name}`");
        out.push(Observation::new(&RULE, Severity::Note, statement.node, message).on(name));
    });
}

/// Whether a value reads a variable, and has no call that could be its purpose.
fn is_computed(value: &Expr) -> bool {
    value.any(&|part| part.reference().is_some()) && !value.any(&|part| matches!(part.form, Form::Call(_)))
}
