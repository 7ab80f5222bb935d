//! Writes a procedure's better placement of transfer statements into its source.

use std::rc::Rc;

use fortdiff_rewrite::{Editor, Layout, Line};
use fortdiff_tree::{Node, NodeId};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Delay;
use super::source::{is_unbraced, loop_text};
use super::statements::{Comments, is_editable, items, remove_items, with_items};
use crate::transfers::motion::{Freedom, delay_fully};
use crate::transfers::plan::{Arm, ArmEnd, Entry, LoopHead, Placed, Plan, Step, Transfer};

/// Whether lines can be put around a loop, under a test that it runs.
pub fn can_surround(layout: Layout, head: &LoopHead) -> bool {
    let has_test = matches!(head.entry, Entry::Always) || head.entry.condition().is_some();
    has_test && !head.site.is_inlined() && loop_text(layout, head.site.node).is_some()
}

/// Moves and removes the procedure's own transfer statements.
pub fn move_statements(editor: &mut Editor, plan: &Plan, delay: &Delay) {
    let layout = editor.layout;
    // The IR repeats a statement for each case that falls through to it, and the copies cannot move apart.
    let identity = |it: &Transfer| (it.site.node.id(), it.item.map(Node::id));
    let mut copies = FxHashMap::default();
    for transfer in &plan.transfers {
        *copies.entry(identity(transfer)).or_insert(0) += 1;
    }
    let freedom = Freedom {
        may_move: &|it| {
            delay.includes(it.direction)
                && !it.site.is_inlined()
                && copies[&identity(it)] == 1
                && is_editable(layout, it)
        },
        may_leave: &|it| can_surround(layout, it),
        may_pass_exits: false,
    };
    let placement = delay_fully(plan, &freedom);
    let mut writer = Writer { editor, layout, moved_whole: Vec::new() };
    writer.write_steps(&placement.steps);
    let moved_whole = writer.moved_whole;

    let mut by_statement: IndexMap<NodeId, Vec<Node>> = IndexMap::new();
    for Placed { transfer, .. } in placement.displaced() {
        by_statement.entry(transfer.site.node.id()).or_default().extend(transfer.item);
    }
    for (id, removed) in by_statement {
        let comments = if moved_whole.contains(&id) { Comments::Moved } else { Comments::Stay };
        remove_items(editor, layout.document.tree.node(id), &removed, comments);
    }
}

/// Writes the transfers that moved at their new places.
struct Writer<'w, 'd> {
    editor: &'w mut Editor<'d>,
    layout: Layout<'d>,
    /// The statements that were written elsewhere with all their text.
    moved_whole: Vec<NodeId>,
}

impl Writer<'_, '_> {
    fn write_steps(&mut self, steps: &[Step]) {
        for (at, step) in steps.iter().enumerate() {
            match step {
                Step::Loop(head, body) => {
                    let came_from_it =
                        |placed: &&Placed| placed.left.last().is_some_and(|it| Rc::ptr_eq(&it.head, head));
                    let mut hoisted: Vec<_> =
                        steps[..at].iter().rev().map_while(Step::as_copy).filter(came_from_it).collect();
                    hoisted.reverse();
                    let sunk: Vec<_> =
                        steps[at + 1..].iter().map_while(Step::as_copy).filter(came_from_it).collect();
                    self.write_loop(head, &hoisted, body, &sunk);
                }
                Step::Branch(arms) => arms.iter().for_each(|arm| self.write_arm(arm)),
                _ => {}
            }
        }
    }

    fn write_loop(&mut self, head: &LoopHead, hoisted: &[&Placed], body: &[Step], sunk: &[&Placed]) {
        let layout = self.layout;
        if hoisted.is_empty() && sunk.is_empty() {
            return self.write_steps(body);
        }
        let Some(text) = loop_text(layout, head.site.node) else { return self.write_steps(body) };
        let margin = layout.margin(layout.first_line_of(head.site.node));
        let mut wrappers = Vec::new();
        if is_unbraced(layout, text.node) {
            wrappers.push(layout.braces(margin));
        }
        // The test of a WHILE loop no longer holds after it, so one IF has to span the loop too.
        let mut tested = 0;
        if let Entry::Tested { condition: Some(condition) } = &head.entry
            && !sunk.is_empty()
        {
            wrappers.push(layout.if_construct(margin, condition));
            tested = 1;
        }
        let (before, after) = (self.guarded(hoisted, margin, tested), self.guarded(sunk, margin, tested));
        self.editor
            .insert_lines(text.lines.start, wrappers.iter().map(|it| it.opening.clone()).chain(before));
        self.write_steps(body);
        self.editor.insert_lines(text.lines.end, after);
        self.editor.insert_lines(text.lines.end, wrappers.into_iter().rev().map(|it| it.closing));
    }

    fn write_arm(&mut self, arm: &Arm) {
        self.write_steps(&arm.steps);
        let layout = self.layout;
        let entered: Vec<_> =
            arm.steps.iter().filter_map(Step::as_copy).filter(|it| it.arm.is_some()).collect();
        let Some(end @ (ArmEnd::After(node) | ArmEnd::NewElse(node))) = arm.end else { return };
        let Some(lines) = layout.own_lines(node) else { return };
        let margin = layout.margin(lines.start);
        match end {
            _ if entered.is_empty() => {}
            ArmEnd::After(_) => {
                let text = self.guarded(&entered, margin, 0);
                self.editor.insert_lines(lines.end, text);
            }
            ArmEnd::NewElse(_) => {
                let text = self.guarded(&entered, &layout.inner_margin(margin), 0);
                self.editor.insert_lines(lines.end - 1, [layout.else_line(margin)].into_iter().chain(text));
            }
        }
    }

    /// The lines of transfers under the tests of the loops that they left, apart from the `tested` outermost.
    fn guarded(&mut self, transfers: &[&Placed], margin: &[u8], tested: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        for group in transfers.chunk_by(|left, right| next_test(left, tested) == next_test(right, tested)) {
            if let Some(condition) = next_test(group[0], tested) {
                let guard = self.layout.if_construct(margin, condition);
                lines.push(guard.opening);
                lines.extend(self.guarded(group, &self.layout.inner_margin(margin), tested + 1));
                lines.push(guard.closing);
                continue;
            }
            for parts in
                group.chunk_by(|left, right| left.transfer.site.node.id() == right.transfer.site.node.id())
            {
                lines.extend(self.statement(parts, margin));
            }
        }
        lines
    }

    /// The lines of some transfers of one statement.
    fn statement(&mut self, parts: &[&Placed], margin: &[u8]) -> Vec<Line> {
        let node = parts[0].transfer.site.node;
        let mut kept: Vec<Node> = parts.iter().filter_map(|it| it.transfer.item).collect();
        kept.sort_by_key(|it| it.span().start);
        if kept.len() == items(node).len() {
            self.moved_whole.push(node.id());
        }
        self.layout.reindented(with_items(self.layout, node, &kept), margin)
    }
}

/// The outermost test that a transfer needs within the `tested` outermost.
fn next_test<'p>(placed: &'p Placed, tested: usize) -> Option<&'p [u8]> {
    placed.guards().rev().nth(tested)?.entry.condition()
}
