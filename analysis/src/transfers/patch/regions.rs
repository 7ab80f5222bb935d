//! Puts a data region around each loop whose clauses copy in every iteration.

use std::rc::Rc;

use fortdiff_rewrite::{Editor, Layout};
use fortdiff_semantics::ir::Attributes;
use fortdiff_tree::Family;

use super::Delay;
use super::source::loop_text;
use crate::transfers::Direction;
use crate::transfers::motion::regions::{Region, regions};
use crate::transfers::plan::{Entry, Plan, TransferKind};

pub fn add_regions(editor: &mut Editor, plan: &Plan, delay: &Delay) {
    let layout = editor.layout;
    let construct: &[u8] = if plan.family == Family::OpenAcc { b"data" } else { b"target data" };
    for region in regions(plan) {
        if region.transfers.iter().all(|it| delay.includes(it.direction))
            && let Some(text) = loop_text(layout, region.head.site.node)
            && let Some(clause) = clause(layout, plan, &region)
            && let Some(opening) =
                layout.directive(text.lines.start, Some(plan.family), &[construct, b" ", &clause].concat())
        {
            editor.insert_lines(text.lines.start, [opening]);
            if !layout.is_c() {
                let closing =
                    layout.directive(text.lines.start, Some(plan.family), &[b"end ", construct].concat());
                editor.insert_lines(text.lines.end, closing);
            }
        }
    }
}

/// The region's data clause, unless a region would be unsafe or useless.
fn clause(layout: Layout, plan: &Plan, region: &Region) -> Option<Vec<u8>> {
    let first = &region.transfers[0];
    let object = &plan.objects[first.host.object];
    let is_unstructured = region.transfers.iter().any(|it| it.kind == TransferKind::Lifetime);
    let is_likely_resident = !first.is_certain && object.is_shared() && !object.procedure.is_c();
    if is_unstructured || is_likely_resident || object.variable().is(Attributes::OPTIONAL) {
        return None;
    }
    let item = match region.transfers.iter().find(|it| it.is_explicit()).and_then(|it| it.item) {
        Some(item) => layout.inline_text(item)?.to_vec(),
        None if first.is_certain && first.host.is_whole() => object.name().into(),
        None => return None,
    };
    // If the clauses may never run, the region must not copy out what was never set.
    let may_not_run = !matches!(region.head.entry, Entry::Always)
        || region.transfers.iter().any(|it| !Rc::ptr_eq(&it.frame, &region.head.frame));
    let [openacc, openmp] = if !region.has(Direction::Store) {
        ["copyin(", "map(to: "]
    } else if region.has(Direction::Load) || may_not_run {
        ["copy(", "map(tofrom: "]
    } else {
        ["copyout(", "map(from: "]
    };
    let opening = if plan.family == Family::OpenAcc { openacc } else { openmp };
    Some([opening.as_bytes(), &item, b")"].concat())
}
