//! Turns GO TO into loops and blocks with exits, and drops the code that no path reaches.

use fortdiff_tree::{Kind, Label, Node};
use rustc_hash::FxHashMap;

use crate::ir::{Action, Form, Jump, Loop, Procedure, Statement, Target};

/// Labels times statements. Past this the jumps stay, and the flow graph still follows them.
const MAX_WORK: usize = 2_000_000;

struct Restructuring<'t> {
    uses: FxHashMap<Label<'t>, usize>,
    next_target: Target,
}

pub(super) fn restructure<'t>(body: &mut Vec<Statement<'t>>, procedure: &mut Procedure<'t>) {
    let (mut uses, mut size) = (FxHashMap::default(), 0);
    for statement in body.iter() {
        count_uses(statement, &mut uses);
        statement.walk(&mut |inner| {
            size += 1;
            // Hidden text may jump there too.
            if let Action::Label(label) = inner.action
                && (label.kind == Kind::PinnedLabel || procedure.is_c() && procedure.hides_text)
            {
                *uses.entry(label).or_default() += 1;
            }
            if procedure.hides_text && inner.is_hidden() {
                count_mentions(inner, &mut uses);
            }
        });
    }
    prune(body, &uses, &mut procedure.unreachable);
    if !uses.is_empty() && uses.len() * size <= MAX_WORK {
        Restructuring { uses, next_target: Target::MAX }.nested(body);
    }
}

fn count_uses<'t>(statement: &Statement<'t>, uses: &mut FxHashMap<Label<'t>, usize>) {
    statement.walk(&mut |inner| match &inner.action {
        Action::Jump(Jump::GoTo(label)) => *uses.entry(*label).or_default() += 1,
        Action::Dispatch { labels, .. } => {
            labels.iter().for_each(|&label| *uses.entry(label).or_default() += 1)
        }
        _ => {}
    });
}

/// Counts the labels in a statement that is not understood, such as ASSIGN.
fn count_mentions<'t>(statement: &Statement<'t>, uses: &mut FxHashMap<Label<'t>, usize>) {
    statement.each_expression(&mut |expr| {
        expr.walk(&mut |part| {
            if let Form::Syntax(Label { kind: Kind::LabelRef, value }) = part.form {
                *uses.entry(Label { kind: Kind::Label, value }).or_default() += 1;
            }
        })
    });
}

fn is_label(statement: &Statement) -> bool {
    matches!(statement.action, Action::Label(_))
}

/// Whether control may reach the end of a list.
pub(super) fn falls_through(list: &[Statement]) -> bool {
    match list.last().map(|last| &last.action) {
        Some(Action::Jump(_)) => false,
        Some(Action::Dispatch { falls_through, .. }) => *falls_through,
        Some(Action::Branch { arms, .. }) => {
            arms.iter().all(|arm| arm.test.is_some()) || arms.iter().any(|arm| falls_through(&arm.body))
        }
        _ => true,
    }
}

fn prune<'t>(
    list: &mut Vec<Statement<'t>>,
    uses: &FxHashMap<Label<'t>, usize>,
    unreachable: &mut Vec<Node<'t>>,
) {
    let (mut is_reached, mut is_reported) = (true, false);
    list.retain_mut(|statement| {
        if matches!(statement.action, Action::Label(label) if !uses.contains_key(&label)) {
            return false;
        }
        let is_kept = |inner: &Statement| {
            matches!(inner.action, Action::Label(label) if uses.contains_key(&label)) || inner.is_hidden()
        };
        if is_reached || statement.any(&is_kept) {
            statement.bodies_mut().for_each(|body| prune(body, uses, unreachable));
            (is_reached, is_reported) = (falls_through(std::slice::from_ref(statement)), false);
            return true;
        }
        // A RETURN after STOP, or `break` after `return`, is a habit and no mistake.
        let is_habit =
            matches!(statement.node.kind(), Kind::Return | Kind::Stop | Kind::CReturn | Kind::CBreak);
        let is_code =
            !matches!(statement.action, Action::Declare(_) | Action::Directive(_) | Action::Jump(_));
        if is_code && !is_habit && !std::mem::replace(&mut is_reported, true) {
            unreachable.push(statement.node);
        }
        matches!(statement.action, Action::Directive(_))
    });
}

/// Replaces each such jump under a statement, and counts them.
pub(super) fn replace_jumps<'t>(statement: &mut Statement<'t>, from: Jump<'t>, to: Jump<'t>) -> usize {
    if statement.as_jump() == Some(from) {
        statement.action = Action::Jump(to);
        return 1;
    }
    statement.bodies_mut().flatten().map(|inner| replace_jumps(inner, from, to)).sum()
}

impl<'t> Restructuring<'t> {
    fn nested(&mut self, list: &mut Vec<Statement<'t>>) {
        list.iter_mut().flat_map(Statement::bodies_mut).for_each(|body| self.nested(body));
        for at in (0..list.len()).rev() {
            self.close_loop(list, at);
        }
        self.close_blocks(list);
    }

    fn close_loop(&mut self, list: &mut Vec<Statement<'t>>, at: usize) {
        let Action::Label(label) = list[at].action else { return };
        let Some(last) = list[at..].iter().rposition(|statement| jumps_to(statement, label)) else { return };
        if self.is_entered(&list[at + 1..=at + last]) {
            return;
        }
        let (node, target) = (list[at + 1].node, self.target());
        let mut body: Vec<Statement> = list.drain(at + 1..=at + last).collect();
        self.redirect(&mut body, label, Jump::Cycle(target));
        self.close_blocks(&mut body);
        if falls_through(&body) {
            body.push(Statement::jump(node, Jump::Exit(target)));
        }
        let repeated = Loop { target, counter: None, concurrent: None, body };
        list.insert(at + 1, Statement::new(node, Action::Loop(Box::new(repeated))));
    }

    fn close_blocks(&mut self, list: &mut Vec<Statement<'t>>) {
        let mut at = 0;
        while at < list.len() {
            if let Action::Label(label) = list[at].action {
                let first = list[..at].iter().position(|statement| jumps_to(statement, label));
                if let Some(first) = first.filter(|&first| !self.is_entered(&list[first..at])) {
                    let (node, target) = (list[first].node, self.target());
                    let mut body: Vec<Statement> = list.drain(first..at).collect();
                    self.redirect(&mut body, label, Jump::Exit(target));
                    list.insert(first, Statement::new(node, Action::Block { head: None, target, body }));
                    at = first + 1;
                }
                if self.uses.get(&label).is_none_or(|&count| count == 0) {
                    list.remove(at);
                    continue;
                }
            }
            at += 1;
        }
    }

    fn target(&mut self) -> Target {
        self.next_target -= 1;
        self.next_target
    }

    fn redirect(&mut self, body: &mut [Statement<'t>], label: Label<'t>, to: Jump<'t>) {
        let count: usize =
            body.iter_mut().map(|statement| replace_jumps(statement, Jump::GoTo(label), to)).sum();
        self.uses.entry(label).and_modify(|uses| *uses = uses.saturating_sub(count));
    }

    /// Whether a jump from elsewhere lands among these statements.
    fn is_entered(&self, range: &[Statement<'t>]) -> bool {
        if !range.iter().any(|statement| statement.any(&is_label)) {
            return false;
        }
        let mut inside = FxHashMap::default();
        range.iter().for_each(|statement| count_uses(statement, &mut inside));
        let is_door = |inner: &Statement<'t>| matches!(inner.action, Action::Label(label) if inside.get(&label).unwrap_or(&0) != self.uses.get(&label).unwrap_or(&0));
        range.iter().any(|statement| statement.any(&is_door))
    }
}

fn jumps_to<'t>(statement: &Statement<'t>, label: Label<'t>) -> bool {
    statement.any(&|inner| inner.as_jump() == Some(Jump::GoTo(label)))
}
