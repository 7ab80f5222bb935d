//! One file for each rule.

pub mod freed_while_mapped;
pub mod lost_result;
pub mod stale_data;
pub mod transfer_in_loop;
pub mod transfer_redundant;
mod unguarded_updates;

use super::plan::{Callee, Site};
use crate::framework::Facts;

/// Such as "at line 4", or "at line 2 of `step` (called at line 9)".
fn place(facts: &Facts, site: Site) -> String {
    let line = facts.line(site.node);
    match site.within {
        Some(callee) => format!("{} (called at line {line})", place_in_callee(callee)),
        None => format!("at line {line}"),
    }
}

fn place_in_callee(Callee { unit, node, .. }: Callee) -> String {
    format!(
        "at line {} of `{}`",
        unit.document.line_number(node.span()),
        String::from_utf8_lossy(unit.node.unit_name())
    )
}
