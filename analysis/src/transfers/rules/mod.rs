//! One file for each rule.

pub mod stale_data;
pub mod transfer_in_loop;
pub mod transfer_redundant;

use super::plan::Site;
use crate::framework::Facts;

/// Such as "at line 4", or "in `step`, called at line 9".
fn place(facts: &Facts, site: Site) -> String {
    let line = facts.line(site.node);
    match site.within {
        Some(callee) => {
            let name = String::from_utf8_lossy(callee.unit.node.unit_name());
            let own_line = callee.unit.document.line_number(site.own_node().span());
            format!("at line {own_line} of `{name}` (called at line {line})")
        }
        None => format!("at line {line}"),
    }
}
