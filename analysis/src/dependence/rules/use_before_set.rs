use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Attributes, Expr, Storage, Usage, VarId};
use fortdiff_tree::{Kind, Node};

use crate::dependence::sharing::State;
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "use-before-set",
    summary: "A local variable is read, and no path to the read has given it a value.",
    explanation: "\
The read gets whatever was in memory. This often follows when an assignment is removed, moved down or renamed.

```fortran
real :: t
a(1) = t
t = 2
```

Set the variable first. A variable that some path or some cpp build may set is not reported, and neither is one \
that a macro, an included file or a contained procedure can reach.",
};

/// Whether only the procedure's statements can give a variable a value.
pub fn starts_undefined(facts: &Facts, variable: VarId) -> bool {
    let own = &facts.procedure.variables[variable];
    own.storage == Storage::Local
        && own.parent.is_none()
        && own.is_temporary()
        && own.ty.is_plain()
        && !own.is(Attributes::AMBIGUOUS)
}

/// A read of the whole variable or of an element, whose value is needed.
fn reads<'t>(expr: &Expr<'t>, out: &mut Vec<(VarId, Node<'t>)>) {
    let is_argument = matches!(expr.form, fortdiff_semantics::ir::Form::Call(_))
        || expr.operator() == Some(fortdiff_semantics::ir::Operator::Intrinsic(b"transfer"));
    out.extend(expr.reference().filter(|it| it.usage == Usage::Read).map(|it| (it.variable, expr.node)));
    // A callee may ignore an argument, and an implied DO sets its index before its items read it.
    if expr.node.kind() != Kind::ImpliedDo
        && !expr.node.subtree().take(2).any(|it| it.kind() == Kind::ConcurrentHeader)
    {
        let needed = expr.operands.iter().filter(|it| !is_argument || it.argument().reference().is_none());
        needed.for_each(|operand| reads(operand, out));
    }
}

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let procedure = facts.procedure;
    if procedure.hides_text {
        return;
    }
    let mut reported: Vec<VarId> = Vec::new();
    procedure.walk(&mut |statement| {
        let mut found = Vec::new();
        statement.each_expression(&mut |expr| reads(expr, &mut found));
        found.retain(|&(variable, _)| starts_undefined(facts, variable) && !reported.contains(&variable));
        for (variable, node) in
            found.into_iter().filter(|&(variable, _)| !facts.body.maybe_set().before(statement, variable))
        {
            let mut is_set_here = false;
            let is_assignment = matches!(
                statement.action,
                fortdiff_semantics::ir::Action::Assign { .. } | fortdiff_semantics::ir::Action::Loop(_)
            );
            statement.each_expression(&mut |expr| {
                let sets = |part: &Expr| {
                    part.reference().is_some_and(|it| it.variable == variable && it.usage.may_write())
                };
                is_set_here |= if is_assignment {
                    expr.operands.iter().any(|it| it.any(&sets))
                } else {
                    expr.any(&sets)
                };
            });
            if is_set_here
                || reported.contains(&variable)
                || procedure.variables[variable].is(Attributes::SCOPED)
                    && procedure.variables[variable].declaration.is_empty()
            {
                continue;
            }
            reported.push(variable);
            let name = procedure.name_of(variable);
            let message =
                format!("`{name}` has no value if this statement runs: no path to it sets `{name}`");
            out.push(
                Observation::new(&RULE, Severity::Warning, statement.node, message)
                    .on(name)
                    .at(node)
                    .helped("set it before this statement"),
            );
        }
    });
}
