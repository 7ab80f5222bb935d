//! Recognizes a counted loop in `i = first; loop { if (past last) exit; ...; i = i + step }`.

use crate::ir::{
    Action, Arena, Attributes, Choice, Counter, Expr, Jump, Loop, Operator, Procedure, SideEffects,
    Statement, Type, Usage, VarId,
};

pub(super) fn recognize<'t>(arena: &'t Arena, list: &mut Vec<Statement<'t>>, procedure: &Procedure<'t>) {
    list.iter_mut().flat_map(Statement::bodies_mut).for_each(|body| recognize(arena, body, procedure));
    if list.iter().filter_map(Statement::as_loop).all(|it| it.counter.is_some()) {
        return;
    }
    for mut statement in std::mem::take(list) {
        if let (Action::Loop(inner), Some(Statement { action: Action::Assign { target, value }, .. })) =
            (&mut statement.action, list.last())
            && let Some(counter) = counter(arena, inner, target, value, procedure)
            // A counter keeps neither the direction of the test nor its type.
            && !(procedure.is_strict && counter.retests)
        {
            inner.counter = Some(counter);
            inner.body.pop();
            inner.body.remove(0);
            list.pop();
        }
        list.push(statement);
    }
}

fn counter<'t>(
    arena: &'t Arena,
    inner: &Loop<'t>,
    index: &Expr<'t>,
    first: &Expr<'t>,
    procedure: &Procedure<'t>,
) -> Option<Counter<'t>> {
    let variable = index
        .variable()
        .filter(|_| inner.counter.is_none() && matches!(index.ty, Type::Integer(_) | Type::Wrapping(_)))?;
    let [guard, body @ .., increment] = &inner.body[..] else { return None };
    let Action::Branch { choice: Choice::If, arms } = &guard.action else { return None };
    let [arm] = &arms[..] else { return None };
    let exits = matches!(&arm.body[..], [only] if only.as_jump() == Some(Jump::Exit(inner.target)));
    let test = arena.negated(*arm.test.as_ref().filter(|_| exits)?.ungrouped());
    let step = step(arena, increment, variable)?;

    let is_strict = match test.operator()? {
        Operator::Less => true,
        Operator::LessOrEqual => false,
        _ => return None,
    };
    let ascends = test.operands[0].variable() == Some(variable);
    let (own, bound) = (&test.operands[usize::from(!ascends)], &test.operands[usize::from(ascends)]);
    let goes_that_way = step.as_integer().is_none_or(|step| step != 0 && (step > 0) == ascends);
    if own.variable() != Some(variable)
        || !goes_that_way
        || bound.mentions(variable)
        || bound.ty.is_floating()
        || !bound.is_pure()
    {
        return None;
    }

    let mut watched = vec![variable];
    for limit in [bound, &step] {
        limit.walk(&mut |part| watched.extend(part.reference().map(|it| it.variable)));
    }
    let cannot_wrap = index.ty.is_integer() && bound.ty.is_integer() && first.ty.is_integer()
        || is_strict
            && step.as_integer() == Some(1)
            && index.ty == bound.ty
            && first.as_integer().is_some_and(|it| it >= 0);
    let (mut is_broken, mut retests) =
        (false, !cannot_wrap || step.as_integer().is_none() || !first.is_pure());
    for statement in body {
        is_broken |= statement.any(&|it| {
            it.as_jump() == Some(Jump::Cycle(inner.target)) || matches!(it.action, Action::Label(_))
        });
        statement.walk_expressions(&mut |part| {
            let is_exposed = |&id: &VarId| {
                procedure.variables[id].is_reachable() && part.side_effects.contains(SideEffects::WRITES)
            };
            retests |= part.side_effects.contains(SideEffects::HIDDEN) || watched.iter().any(is_exposed);
            if let Some(written) = part.reference().filter(|it| it.usage.may_write()) {
                is_broken |= written.usage != Usage::Passed && written.variable == variable;
                retests |= watched.iter().any(|&id| procedure.may_overlap(id, written.variable));
            }
        });
    }
    retests |= procedure.variables[variable].is(Attributes::VOLATILE)
        || watched[1..].iter().any(|&id| procedure.may_overlap(id, variable));

    let inward = if ascends { Operator::Subtract } else { Operator::Add };
    let last = match is_strict {
        true => arena.operation(bound.node, Type::INTEGER, inward, &[*bound, Expr::integer(bound.node, 1)]),
        false => *bound,
    };
    (!is_broken).then_some(Counter { index: *index, first: *first, last, step, retests })
}

fn step<'t>(arena: &'t Arena, increment: &Statement<'t>, index: VarId) -> Option<Expr<'t>> {
    let Action::Assign { target, value } = &increment.action else { return None };
    let is_index = |expr: &Expr| expr.variable() == Some(index);
    let step = match (value.operator().filter(|_| is_index(target))?, value.operands) {
        (Operator::Add, [own, step] | [step, own]) if is_index(own) => *step,
        (Operator::Subtract, [own, step]) if is_index(own) => {
            arena.operation(step.node, step.ty, Operator::Negate, &[*step])
        }
        _ => return None,
    };
    (step.is_pure() && !step.mentions(index) && !step.ty.is_floating()).then_some(step)
}
