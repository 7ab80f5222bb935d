//! Moves a transfer from the start or the end of a procedure to each of its calls, where a caller can then save it.
//!
//! This step alone saves nothing and changes no result. The next round takes the transfer further.

use fortdiff_rewrite::{Editor, Layout, Line};
use fortdiff_semantics::Program;
use fortdiff_semantics::ir::{Action, Expr, Form, Procedure};
use fortdiff_tree::{Family, Kind, Node};

use super::placement::can_surround;
use super::source::is_unbraced;
use super::statements::{Comments, is_editable, items, remove_items, with_items};
use super::substitution::{CallSite, Substitution};
use super::{Delay, Planned};
use crate::transfers::conflicts::{Conflict, Conflicts};
use crate::transfers::motion::{Freedom, delay};
use crate::transfers::plan::{JumpKind, Placed, Plan, Position, Step, Transfer, any_step};

/// The file with one transfer moved to its callers, if there is one that gains by it.
pub fn export_one<'t>(program: &Program<'t>, file: &[Planned<'t>], options: &Delay) -> Option<Vec<u8>> {
    let document = file.first()?.procedure.document;
    let layout = Layout::of(document);
    let freedom = Freedom {
        may_move: &|it| {
            let is_in_file = it.site.within.is_none_or(|callee| std::ptr::eq(callee.unit.document, document));
            is_in_file && options.includes(it.direction) && is_editable(layout, it)
        },
        may_leave: &|it| can_surround(layout, it),
        may_pass_exits: false,
    };
    for plan in file.iter().flat_map(|it| &it.plans) {
        for placed in delay(plan, &freedom).displaced() {
            if let Some(callee) = placed.transfer.site.within
                && !program.macros(callee.unit).mentions(callee.unit.node.unit_name())
                && let Some(text) = export(file, plan.family, placed)
                && !program.index.is_used_elsewhere(callee.unit)
            {
                return Some(text);
            }
        }
    }
    None
}

/// Whether both come from the same text, in whichever plan or call.
fn is_same(left: &Transfer, right: &Transfer) -> bool {
    let (left_node, right_node) = (left.site.own_node(), right.site.own_node());
    std::ptr::eq(left_node.tree(), right_node.tree())
        && left_node.id() == right_node.id()
        && left.item.map(Node::id) == right.item.map(Node::id)
}

/// `placed` is the transfer in the plan of some caller.
fn export<'t>(file: &[Planned<'t>], family: Family, placed: &Placed<'t>) -> Option<Vec<u8>> {
    let transfer = &*placed.transfer;
    let position = placed.left.first().map_or(Position::Before, |it| it.position);
    let planned = |unit: Node| file.iter().find(|it| it.procedure.node.id() == unit.id());
    let instances = |of: &Planned<'t>| -> Vec<_> {
        of.plans.iter().flat_map(|it| &it.transfers).filter(|it| is_same(it, transfer)).cloned().collect()
    };
    let Planned { procedure: callee, plans } = planned(transfer.site.within?.unit.node)?;
    if transfer.condition.is_some()
        || !reaches_boundary(plans.iter().find(|it| it.family == family)?, transfer, position)
    {
        return None;
    }
    // C can spell any part of an array as a pointer expression, but only in a call.
    let needs_alignment = !callee.is_c() || transfer.buffer.is_none();
    if needs_alignment && !file.iter().flat_map(instances).all(|it| it.is_aligned) {
        return None;
    }

    let mut editor = Editor::new(callee.document);
    let (statement, exported) = (transfer.site.own_node(), Vec::from_iter(transfer.item));
    let [line]: [Line; 1] = with_items(editor.layout, statement, &exported).try_into().ok()?;
    for site in call_sites(file, callee)? {
        let is_inlined =
            instances(planned(site.caller.node)?).iter().any(|it| it.site.node.id() == site.call.node.id());
        if !is_inlined {
            return None;
        }
        let line = Substitution { callee, site: &site, position }.apply(&line, transfer)?;
        insert_beside(&mut editor, site.statement, position, line)?;
    }
    let comments = if items(statement).len() <= 1 { Comments::Moved } else { Comments::Stay };
    remove_items(&mut editor, statement, &exported, comments);
    editor.finish()
}

fn insert_beside(editor: &mut Editor, statement: Node, position: Position, line: Line) -> Option<()> {
    let layout = editor.layout;
    let lines = layout.own_lines(statement)?;
    let margin = layout.margin(lines.start);
    let added = layout.reindented(vec![line], margin);
    if !added.iter().all(|it| layout.fits(it.len())) {
        return None;
    }
    let (mut before, mut after) = match position {
        Position::Before => (added, Vec::new()),
        Position::After => (Vec::new(), added),
    };
    if is_unbraced(layout, statement) {
        let braces = layout.braces(margin);
        before.insert(0, braces.opening);
        after.push(braces.closing);
    }
    editor.insert_lines(lines.start, before);
    editor.insert_lines(lines.end, after);
    Some(())
}

/// Whether the transfer can move to the entry or the exit of its own procedure, and names the same there.
fn reaches_boundary(plan: &Plan, transfer: &Transfer, position: Position) -> bool {
    let mut copies = plan.steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.as_copy()?)));
    let Some((at, placed)) = copies.find(|(_, it)| is_same(&it.transfer, transfer)) else { return false };
    let conflicts = Conflicts::new(plan);
    let (before, after) = (&plan.steps[..at], &plan.steps[at + 1..]);
    if position == Position::Before {
        return conflicts.with_steps(placed, before, 0).is_only(Conflict::EXITS_BLOCK);
    }
    // After the call it always runs, and is written with the values that the arguments had on entry.
    let skips_or_changes_it = |step: &Step| match step {
        Step::Access(access) => {
            access.is_write && placed.operands().any(|it| conflicts.may_alias(it, access.place.object))
        }
        Step::Rebind(object) => {
            placed.transfer.objects().contains(object) || placed.operands().any(|it| it == *object)
        }
        Step::Jump(kind, _) => *kind == JumpKind::Return,
        Step::Havoc(given) => {
            given.as_ref().is_none_or(|given| placed.operands().any(|it| given.contains(&it)))
        }
        _ => false,
    };
    conflicts
        .with_steps(placed, after, 0)
        .is_only(Conflict::EXITS_BLOCK | Conflict::JUMPS_OUT | Conflict::HALTS)
        && !any_step(before, &skips_or_changes_it)
}

/// Each call of the procedure, unless the file names it in any other way or it has another entry point.
fn call_sites<'a, 't>(file: &'a [Planned<'t>], callee: &Procedure<'t>) -> Option<Vec<CallSite<'a, 't>>> {
    if callee.node.child(Kind::Bind).is_some() || callee.node.subtree().any(|it| it.kind() == Kind::Entry) {
        return None;
    }
    let mut sites = Vec::new();
    for caller in file.iter().map(|it| &*it.procedure).filter(|it| it.node.id() != callee.node.id()) {
        caller.walk(&mut |statement| {
            let node = statement.node;
            if let Action::Evaluate(call @ Expr { form: Form::Call(target), .. }) = &statement.action
                && target.definition.is_some_and(|it| it.id() == callee.unit().id())
                && (node.kind() == Kind::Call
                    || node.kind() == Kind::CExpression && call.node.id() == node.id() + 1)
            {
                sites.push(CallSite { caller, statement: node, call });
            }
        });
    }
    sites.sort_by_key(|it| it.statement.id());
    sites.dedup_by_key(|it| it.statement.id());
    let is_declaration = |name: Node| {
        name.parent().is_some_and(|it| it.id() == callee.node.id() || it.kind() == Kind::CSignature)
            || name.statement().kind() == Kind::AttributeStatement
    };
    let is_use = |it: &Node| it.value().eq_ignore_ascii_case(callee.node.unit_name()) && !is_declaration(*it);
    (callee.document.tree.root().subtree().filter(is_use).count() == sites.len()).then_some(sites)
}
