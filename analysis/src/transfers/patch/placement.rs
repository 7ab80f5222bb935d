//! Writes a procedure's better placement into its source.

use std::rc::Rc;

use fortdiff_semantics::ir::Attributes;
use fortdiff_tree::{Family, Node};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Delay;
use super::draft::{Draft, Line};
use super::source::{inline_text, is_c, is_fixed, is_unbraced, line_length, loop_anchor, own_lines};
use super::spelling::{is_editable, items, sentinel, with_items, withdraw};
use crate::transfers::Direction;
use crate::transfers::motion::regions::{Region, regions};
use crate::transfers::motion::{Freedom, delay_fully};
use crate::transfers::plan::{ArmEnd, Entry, LoopHead, Placed, Plan, Step, Transfer, TransferKind};

/// Whether lines can be put around a loop, under a test that it runs.
pub fn is_open(draft: &Draft, head: &LoopHead) -> bool {
    let has_test =
        !matches!(head.entry, Entry::Counted { condition: None, .. } | Entry::Tested { condition: None });
    has_test && head.site.within.is_none() && loop_anchor(draft.document, head.site.node).is_some()
}

/// Moves and removes the procedure's own transfer statements.
pub fn move_statements(draft: &mut Draft, plan: &Plan, delay: &Delay) {
    // A case that falls through has a copy of the next one.
    let identity = |it: &Transfer| (it.site.node.id(), it.item.map(Node::id));
    let mut copies = FxHashMap::default();
    plan.transfers.iter().for_each(|it| *copies.entry(identity(it)).or_insert(0) += 1);
    let may_move = |it: &Transfer| {
        delay.includes(it.direction)
            && it.site.within.is_none()
            && copies[&identity(it)] == 1
            && is_editable(draft.document, it)
    };
    let placement = delay_fully(
        plan,
        &Freedom { may_move: &may_move, may_leave: &|it| is_open(draft, it), may_pass_exits: false },
    );
    let moved = placement.moved();
    let mut writer = Writer { draft, whole: Vec::new() };
    writer.list(&placement.steps);
    let whole = writer.whole;
    let mut sources: IndexMap<u32, (Node, Vec<Node>)> = IndexMap::new();
    for placed in moved.into_iter().chain(placement.removals.iter().map(|it| &it.placed)) {
        let node = placed.transfer.site.node;
        sources.entry(node.id()).or_insert((node, Vec::new())).1.extend(placed.transfer.item);
    }
    sources.into_iter().for_each(|(id, (node, gone))| withdraw(draft, node, &gone, whole.contains(&id)));
}

struct Writer<'w, 'd> {
    draft: &'w mut Draft<'d>,
    /// The statements that were written elsewhere with all their text.
    whole: Vec<u32>,
}

impl Writer<'_, '_> {
    fn list(&mut self, steps: &[Step]) {
        for (at, step) in steps.iter().enumerate() {
            match step {
                Step::Loop(head, body) => {
                    let is_own =
                        |placed: &&Placed| placed.left.last().is_some_and(|(last, _)| Rc::ptr_eq(last, head));
                    let mut before: Vec<_> =
                        steps[..at].iter().rev().map_while(Step::as_copy).filter(is_own).collect();
                    before.reverse();
                    let after: Vec<_> =
                        steps[at + 1..].iter().map_while(Step::as_copy).filter(is_own).collect();
                    self.around(head, [&before, &after], body);
                }
                Step::Branch(arms) => {
                    for arm in arms {
                        self.list(&arm.steps);
                        let entered: Vec<_> = arm
                            .steps
                            .iter()
                            .filter_map(Step::as_copy)
                            .filter(|it| it.arm.is_some())
                            .collect();
                        if let Some(end) = arm.end.filter(|_| !entered.is_empty()) {
                            self.end_arm(end, &entered);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn around(&mut self, head: &LoopHead, [before, after]: [&[&Placed]; 2], body: &[Step]) {
        let document = self.draft.document;
        let anchor =
            (before.len() + after.len() > 0).then(|| loop_anchor(document, head.site.node)).flatten();
        let Some((anchor, lines)) = anchor.and_then(|it| Some((it, own_lines(document, it)?))) else {
            return self.list(body);
        };
        let margin = self.draft.margin(document.lines().line_of(head.site.node.span().start));
        let mut frames = Vec::new();
        frames
            .extend(is_unbraced(document, anchor).then(|| [b"{", b"}"].map(|it| [&margin[..], it].concat())));
        // The test of a WHILE loop no longer holds after it, so one IF has to span the loop too.
        let mut is_wrapped = false;
        if let (Entry::Tested { condition: Some(condition) }, [_, ..]) = (&head.entry, after) {
            frames.push(self.draft.guard(&margin, condition));
            is_wrapped = true;
        }
        let [before, after] = [before, after].map(|it| self.guarded(it, &margin, usize::from(is_wrapped)));
        self.draft.add(lines.start, frames.iter().map(|it| it[0].clone()).chain(before));
        self.list(body);
        self.draft.add(lines.end, after.into_iter().chain(frames.iter().rev().map(|it| it[1].clone())));
    }

    /// Writes transfers under the tests of the loops that they left, apart from the `tested` outermost.
    fn guarded(&mut self, run: &[&Placed], margin: &[u8], tested: usize) -> Vec<Line> {
        let test = |placed: &Placed| match &placed.guards().rev().nth(tested)?.entry {
            Entry::Counted { condition, .. } | Entry::Tested { condition } => condition.clone(),
            Entry::Always => None,
        };
        let mut lines = Vec::new();
        for group in run.chunk_by(|left, right| test(left) == test(right)) {
            if let Some(condition) = test(group[0]) {
                let ([opening, closing], deeper) =
                    (self.draft.guard(margin, &condition), self.draft.deeper(margin));
                lines.extend(
                    [vec![opening], self.guarded(group, &deeper, tested + 1), vec![closing]].concat(),
                );
                continue;
            }
            for parts in
                group.chunk_by(|left, right| left.transfer.site.node.id() == right.transfer.site.node.id())
            {
                let node = parts[0].transfer.site.node;
                let mut kept: Vec<Node> = parts.iter().filter_map(|it| it.transfer.item).collect();
                kept.sort_by_key(|it| it.span().start);
                self.whole.extend((kept.len() == items(node).len()).then_some(node.id()));
                lines.extend(self.draft.indented(&with_items(self.draft, node, &kept), margin));
            }
        }
        lines
    }

    fn end_arm(&mut self, end: ArmEnd, entered: &[&Placed]) {
        let (ArmEnd::After(node) | ArmEnd::NewElse(node)) = end;
        let Some(lines) = own_lines(self.draft.document, node) else { return };
        let margin = self.draft.margin(lines.start);
        let word = |text: &[u8]| vec![[&margin, text].concat()];
        let inner = if matches!(end, ArmEnd::After(_)) { margin.clone() } else { self.draft.deeper(&margin) };
        let text = self.guarded(entered, &inner, 0);
        match end {
            ArmEnd::After(_) => self.draft.add(lines.end, text),
            _ if is_c(self.draft.document) => {
                self.draft.add(lines.end - 1, [word(b"} else {"), text].concat())
            }
            _ => self.draft.add(lines.end - 1, [word(b"else"), text].concat()),
        }
    }
}

/// Puts a data region around each loop whose clauses copy in every iteration.
pub fn add_regions(draft: &mut Draft, plan: &Plan, delay: &Delay) {
    let document = draft.document;
    let construct: &[u8] = if plan.family == Family::OpenAcc { b"data" } else { b"target data" };
    let sentinel = sentinel(document, Some(plan.family));
    for region in
        regions(plan).iter().filter(|region| region.transfers.iter().all(|it| delay.includes(it.direction)))
    {
        let lines = loop_anchor(document, region.head.site.node).and_then(|it| own_lines(document, it));
        let Some((lines, clause)) = lines.zip(region_clause(draft, plan, region)) else { continue };
        let margin = if is_fixed(document) { Vec::new() } else { draft.margin(lines.start) };
        let opening = [&margin, sentinel, construct, b" ", &clause].concat();
        if opening.len() <= line_length(document) {
            draft.add(lines.start, [opening]);
            draft.add(lines.end, (!is_c(document)).then(|| [&margin, sentinel, b"end ", construct].concat()));
        }
    }
}

fn region_clause(draft: &Draft, plan: &Plan, region: &Region) -> Option<Line> {
    let first = &region.transfers[0];
    let object = &plan.objects[first.host.object];
    let written =
        region.transfers.iter().find(|it| it.site.within.is_none() && it.form == TransferKind::Clause);
    let item = match written.and_then(|it| it.item) {
        Some(item) => inline_text(draft.document, item)?.to_vec(),
        None if first.is_certain && first.host.is_whole() => object.name().into(),
        None => return None,
    };
    // A loop that never runs must not copy out what was never set.
    let loads = region.has(Direction::Load)
        || !matches!(region.head.entry, Entry::Always)
        || region.transfers.iter().any(|it| !std::ptr::eq(&*it.frame, &*region.head.frame));
    let opening: &[u8] = match (plan.family == Family::OpenAcc, loads, region.has(Direction::Store)) {
        (true, true, true) => b"copy(",
        (true, true, false) => b"copyin(",
        (true, false, _) => b"copyout(",
        (false, true, true) => b"map(tofrom: ",
        (false, true, false) => b"map(to: ",
        (false, false, _) => b"map(from: ",
    };
    let is_paired = region.transfers.iter().all(|it| it.form != TransferKind::Lifetime);
    let is_likely_resident = !first.is_certain && object.is_shared() && !object.procedure.is_c();
    (is_paired && !is_likely_resident && !object.variable().is(Attributes::OPTIONAL))
        .then(|| [opening, &item, b")"].concat())
}
