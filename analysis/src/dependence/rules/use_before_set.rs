use fortdiff_results::{Rule, Severity, State as Change};
use fortdiff_semantics::ir::{
    Action, Attributes, Expr, Form, Operator, PerVariable, Statement, Storage, Usage, VarId,
};
use fortdiff_tree::{Kind, Node};

use crate::dependence::constructs::State;
use crate::framework::{Evidence, Facts, Observation, Pair};

pub static RULE: Rule = Rule {
    name: "use-before-set",
    summary: "A local variable is read, and no path to the read has given it a value, or its default was removed.",
    explanation: "\
The read gets whatever was in memory. This often follows when an assignment is removed, moved down or renamed.

```fortran
real :: t
a(1) = t
t = 2
```

Set the variable first. A variable that some path or some cpp build may set is reported only if the change removed \
the assignment that covered the other paths. One that a macro, an included file or a contained procedure can reach \
is not reported.",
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

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let procedure = facts.procedure;
    if procedure.hides_text {
        return;
    }
    // The index of an implied DO or a FORALL has no statement that sets it.
    let is_construct_index = |id: VarId| {
        procedure.variables[id].is(Attributes::SCOPED) && procedure.variables[id].declaration.is_empty()
    };
    let mut is_watched: PerVariable<bool> =
        procedure.variables.keys().map(|id| starts_undefined(facts, id) && !is_construct_index(id)).collect();
    procedure.walk(&mut |statement| {
        let mut check_read = |variable: VarId, read: Node<'t>| {
            if !is_watched[variable]
                || facts.body.maybe_set().before(statement, variable)
                || may_set_first(statement, variable)
            {
                return;
            }
            is_watched[variable] = false;
            let name = procedure.name_of(variable);
            let message =
                format!("`{name}` has no value if this statement runs: no path to it sets `{name}`");
            let seen = Observation::new(&RULE, Severity::Warning, statement.node, message);
            out.push(seen.on(name).at(read).helped("set it before this statement"));
        };
        statement.each_expression(&mut |expr| each_read(expr, &mut check_read));
    });
}

/// Finds a removed assignment that gave a variable its value on the paths that skip its other assignments.
pub fn check_removed_defaults<'t>(pair: &Pair<'_, 't>, _: &State, out: &mut Evidence<'t>) {
    let (old, new) = (pair.old.procedure, pair.new.procedure);
    if new.hides_text {
        return;
    }
    let mut removed = Vec::new();
    old.walk(&mut |it| {
        if is_unguarded(it) && pair.code.diff.mapping.new_of(it.node.id()).is_none() {
            removed.push(it);
        }
    });
    for assignment in removed {
        let Some(name) = assigned(assignment).map(|it| old.variables[it].name) else { continue };
        let is_it = |&id: &VarId| new.variables[id].name == name && starts_undefined(pair.new, id);
        let Some(variable) = new.variables.keys().find(is_it) else { continue };
        let Some(user) = first_unguarded_use(pair.new, variable) else { continue };
        if pair.new.body.maybe_set().before(user, variable)
            && pair.new.body.graph().reaches_unset(user, variable)
        {
            let (name, line) = (new.name_of(variable), old.line(assignment.node));
            let message = format!(
                "`{name}` has no value on some paths to this statement: its assignment at old line {line} is gone"
            );
            let seen = Observation::new(&RULE, Severity::Warning, user.node, message);
            out.findings.push((Change::Introduced, seen.on(name).helped("restore the assignment")));
        }
    }
}

/// By its source, since the IR nests what follows an early RETURN.
fn is_unguarded(statement: &Statement) -> bool {
    statement.node.parent().is_some_and(|it| it.kind().is_unit())
}

fn assigned(statement: &Statement) -> Option<VarId> {
    match &statement.action {
        Action::Assign { target, .. } => target.variable(),
        _ => None,
    }
}

/// The first statement outside all constructs that needs a variable, if only assignments may set it before.
/// A use under a test is left alone, since the test may be that of an assignment.
fn first_unguarded_use<'a, 't>(facts: &Facts<'a, 't>, variable: VarId) -> Option<&'a Statement<'t>> {
    let has = |statement: &Statement, is_wanted: &dyn Fn(Usage) -> bool| {
        let is_it =
            |part: &Expr| part.reference().is_some_and(|it| it.variable == variable && is_wanted(it.usage));
        let mut is_found = false;
        statement.each_expression(&mut |expr| is_found |= expr.any(&is_it));
        is_found
    };
    let is_use =
        |it: &Statement| is_unguarded(it) && has(it, &|usage| matches!(usage, Usage::Read | Usage::Passed));
    let is_set_otherwise = |it: &Statement| assigned(it) != Some(variable) && has(it, &Usage::may_write);
    let mut first = None;
    facts.procedure.walk(&mut |it| {
        if first.is_none() && (is_use(it) || is_set_otherwise(it)) {
            first = Some(it);
        }
    });
    first.filter(|it| is_use(it))
}

/// Visits the reads whose value is needed.
fn each_read<'t>(expr: &Expr<'t>, visit: &mut impl FnMut(VarId, Node<'t>)) {
    match expr.form {
        Form::Reference(reference) if reference.usage == Usage::Read => visit(reference.variable, expr.node),
        // An implied DO sets its index before its items read it.
        Form::Syntax(_)
            if expr.node.kind() == Kind::ImpliedDo
                || expr.node.subtree().take(2).any(|it| it.kind() == Kind::ConcurrentHeader) =>
        {
            return;
        }
        _ => {}
    }
    let may_ignore_arguments =
        matches!(expr.form, Form::Call(_) | Form::Operation(Operator::Intrinsic(b"transfer")));
    for operand in expr.operands.iter() {
        if !may_ignore_arguments || operand.argument().reference().is_none() {
            each_read(operand, visit);
        }
    }
}

/// Whether a statement may set a variable before it reads it, as `read *, n, a(n)` does.
fn may_set_first(statement: &Statement, variable: VarId) -> bool {
    let sets =
        |part: &Expr| part.reference().is_some_and(|it| it.variable == variable && it.usage.may_write());
    // An assignment sets its target last, and a loop its index.
    let sets_last = matches!(statement.action, Action::Assign { .. } | Action::Loop(_));
    let mut is_set = false;
    statement.each_expression(&mut |expr| {
        is_set |= !sets_last && sets(expr) || expr.operands.iter().any(|it| it.any(&sets))
    });
    is_set
}
