//! Nests OpenMP and OpenACC constructs that overlap in the text.
//!
//! A build obeys one family, so only each family's own constructs have to nest. The tree has one nesting for both.

use fortdiff_tree::{Governs, Kind};

use super::directives::closes;
use super::{Action, Directive, Statement};

/// How far the END of a region is looked for.
const HORIZON: usize = 500;

pub(crate) fn separate_families(list: &mut Vec<Statement>) {
    let mut at = 0;
    while at < list.len() {
        list[at].bodies_mut().for_each(separate_families);
        sink_loop_directive(&mut list[at]);
        reunite_with_end(list, at);
        at += 1;
    }
}

fn directive_mut<'a, 't>(statement: &'a mut Statement<'t>) -> Option<&'a mut Directive<'t>> {
    if let Action::Directive(directive) = &mut statement.action { Some(directive) } else { None }
}

/// A loop directive before a region of the other family governs only that region's first loop.
fn sink_loop_directive(statement: &mut Statement) {
    let Some(outer) = directive_mut(statement) else { return };
    let family = outer.family();
    let governs_loop = outer.node.kind().spec().governs == Governs::Loop;
    let [inner] = &mut outer.body[..] else { return };
    let is_longer_region = |it: &&mut Directive| it.family() != family && it.body.len() > 1;
    let Some(region) = directive_mut(inner).filter(is_longer_region).filter(|_| governs_loop) else { return };
    let first = region.body.remove(0);
    let region = std::mem::replace(inner, first);
    let sunk = std::mem::replace(statement, region);
    if let Some(region) = directive_mut(statement) {
        region.body.insert(0, sunk);
    }
}

/// For a region that starts within the one at `at` and ends after it, puts its two directives in one list.
fn reunite_with_end(list: &mut Vec<Statement>, at: usize) {
    let (before, later) = list.split_at_mut(at + 1);
    let Some(outer) = directive_mut(&mut before[at]) else { return };
    let crossing = outer.body.iter().enumerate().rev().find_map(|(start, statement)| {
        let opener = statement.as_directive()?;
        if opener.family() == outer.family() || opener.node.child(Kind::Unclosed).is_none() {
            return None;
        }
        let is_end = |it: &Statement| it.as_directive().is_some_and(|end| closes(end, opener));
        Some((start, later.iter().take(HORIZON).position(is_end)?))
    });
    match crossing {
        Some((_, 0)) => {
            let end = list.remove(at + 1);
            list[at].bodies_mut().take(1).for_each(|body| body.push(end.clone()));
        }
        Some((0, _)) => {
            let opener = outer.body.remove(0);
            list.insert(at, opener);
        }
        _ => {}
    }
}
