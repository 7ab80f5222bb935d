use fortdiff_results::{Rule, Severity};
use fortdiff_tree::Kind;

use crate::dependence::constructs::State;
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "unreachable-code",
    summary: "No path reaches a statement.",
    explanation: "\
It follows a RETURN, STOP, EXIT, CYCLE or GO TO that always runs, and no jump leads to it. Such a jump is often \
left over from debugging, or has lost its IF.

```fortran
a(1) = 1
return
b(1) = 2
```

Remove the jump, or the code after it. After a bare RETURN outside any construct it is only a note, since that is a \
usual way to switch code off.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    if facts.procedure.hides_text {
        return;
    }
    for &node in &facts.procedure.unreachable {
        let message =
            "no path reaches this statement, which is wrong unless it is switched off on purpose".to_owned();
        let previous = facts.procedure.node.body().take_while(|it| it.id() < node.id()).last();
        let is_parked =
            previous.is_some_and(|it| matches!(it.kind(), Kind::Return | Kind::CReturn) && it.is_leaf());
        out.push(
            Observation::new(
                &RULE,
                if is_parked { Severity::Note } else { Severity::Warning },
                node,
                message,
            )
            .helped("remove it, or the jump before it"),
        );
    }
}
