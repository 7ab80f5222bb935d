//! Replaces a jump to the end of its list by a branch: `if (c) cycle; rest` is `if (.not. c) rest`.

use super::gotos::{falls_through, replace_jumps};
use crate::ir::{Action, Arena, Arm, Choice, Jump, Operator, Statement};

/// Each early exit nests the rest of its list, and every analysis recurses on the nesting.
const MAX_DEPTH: usize = 48;

pub(super) fn simplify<'t>(arena: &'t Arena, body: &mut Vec<Statement<'t>>) {
    simplify_list(arena, body, &[Jump::Return], 0);
}

/// `tails` are the jumps that go where the end of the list goes.
fn simplify_list<'t>(arena: &'t Arena, list: &mut Vec<Statement<'t>>, tails: &[Jump<'t>], depth: usize) {
    let may_change_list = |it: &Statement| {
        matches!(it.action, Action::Jump(_) | Action::Block { head: None, .. }) || skips_rest(it, tails)
    };
    // Those before stay where they are, and in most lists that is all.
    let (count, kept) = (list.len(), list.iter().take_while(|it| !may_change_list(it)).count());
    for (at, statement) in list[..kept].iter_mut().enumerate() {
        simplify_within(arena, statement, if at + 1 == count { tails } else { &[] }, depth);
    }
    let mut pending: Vec<Statement> = list.drain(kept..).rev().collect();
    while let Some(mut statement) = pending.pop() {
        if pending.is_empty() && statement.as_jump().is_some_and(|jump| tails.contains(&jump)) {
            break;
        }
        if depth < MAX_DEPTH && !pending.is_empty() {
            absorb_rest(&mut statement, &mut pending, tails);
        }
        let own = if pending.is_empty() { tails } else { &[] };
        simplify_within(arena, &mut statement, own, depth);
        if let Action::Block { head: None, target, body } = &mut statement.action
            && !body.iter().any(|inner| inner.any(&|it| it.as_jump() == Some(Jump::Exit(*target))))
        {
            // Its last branch may now take what follows the block.
            let last =
                body.pop_if(|last| depth < MAX_DEPTH && !pending.is_empty() && skips_rest(last, tails));
            list.append(body);
            pending.extend(last);
        } else {
            list.push(statement);
        }
    }
}

/// `tails` are the jumps that go where the end of the statement goes.
fn simplify_within<'t>(arena: &'t Arena, statement: &mut Statement<'t>, tails: &[Jump<'t>], depth: usize) {
    match &mut statement.action {
        Action::Branch { choice, arms } => {
            arms.iter_mut().for_each(|arm| simplify_list(arena, &mut arm.body, tails, depth + 1));
            if matches!(choice, Choice::If) {
                normalize_arms(arena, arms);
            }
        }
        Action::Loop(inner) => {
            let (exit, cycle) = (Jump::Exit(inner.target), Jump::Cycle(inner.target));
            for &tail in tails.iter().filter(|_| inner.counter.is_none()) {
                for statement in &mut inner.body {
                    replace_jumps(statement, tail, exit);
                }
            }
            simplify_list(arena, &mut inner.body, &[cycle], depth + 1);
        }
        Action::Block { head: None, target, body } => {
            simplify_list(arena, body, &[&[Jump::Exit(*target)], tails].concat(), depth + 1);
        }
        _ => statement.bodies_mut().for_each(|body| simplify_list(arena, body, &[], depth + 1)),
    }
}

/// Whether it is an IF in which only one arm goes on to the next statement, and another jumps to the end.
fn skips_rest(statement: &Statement, tails: &[Jump]) -> bool {
    let Action::Branch { choice: Choice::If, arms } = &statement.action else { return false };
    let has_else = arms.iter().any(|arm| arm.test.is_none());
    let ends_list =
        |arm: &Arm| arm.body.last().and_then(Statement::as_jump).is_some_and(|jump| tails.contains(&jump));
    arms.iter().any(ends_list)
        && arms.iter().filter(|arm| falls_through(&arm.body)).count() + usize::from(!has_else) == 1
}

fn absorb_rest<'t>(
    statement: &mut Statement<'t>,
    reversed_rest: &mut Vec<Statement<'t>>,
    tails: &[Jump<'t>],
) {
    let is_barred = |inner: &Statement| matches!(inner.action, Action::Label(_)) || inner.is_hidden();
    if !skips_rest(statement, tails) || reversed_rest.iter().any(is_barred) {
        return;
    }
    let Action::Branch { arms, .. } = &mut statement.action else { return };
    if arms.iter().all(|arm| arm.test.is_some()) {
        arms.push(Arm { node: statement.node, test: None, body: Vec::new() });
    }
    if let Some(open) = arms.iter_mut().find(|arm| falls_through(&arm.body)) {
        open.body.extend(reversed_rest.drain(..).rev());
    }
}

/// Gives an IF with two ways one form, whichever way its test is written.
fn normalize_arms<'t>(arena: &'t Arena, arms: &mut Vec<Arm<'t>>) {
    if let [first, second] = &mut arms[..]
        && let (Some(test), None) = (&first.test, &second.test)
        && !second.body.is_empty()
    {
        let is_negative = match test.ungrouped().operator() {
            Some(Operator::LessOrEqual) => test.ungrouped().operands.iter().all(|it| it.ty.is_integer()),
            operator => operator == Some(Operator::Not),
        };
        if is_negative || first.body.is_empty() {
            first.test = Some(arena.negated(*test.ungrouped()));
            std::mem::swap(&mut first.body, &mut second.body);
        }
    }
    let Some(mut last) = arms.pop_if(|last| last.test.is_none()) else { return };
    match &mut last.body[..] {
        [] => {}
        [Statement { action: Action::Branch { choice: Choice::If, arms: inner }, .. }] => arms.append(inner),
        _ => arms.push(last),
    }
}
