//! Checks, apart from the proof, that no edit has escaped it.
//!
//! The proof of the statements justifies the edits to whatever the IR stands for, and the comparison of the
//! declarations those to the heading and the specifications. An edit to any other node is left over.

use fortdiff_semantics::ir::Procedure;

use crate::Failure;
use crate::sides::{Both, Side};

pub fn check(procedures: Both<&Procedure>) -> Result<(), Failure> {
    let omitted = procedures.map(|it| &it.omitted);
    let is_kept = |&at: &usize| match omitted.map(|nodes| nodes.get(at)) {
        Both { old: Some(&old), new: Some(&new) } => old.statement().is_identical(new.statement()),
        _ => false,
    };
    let Some(at) = (0..omitted.old.len().max(omitted.new.len())).find(|at| !is_kept(at)) else {
        return Ok(());
    };
    let side = if at < omitted.new.len() { Side::New } else { Side::Old };
    let line = procedures[side].line(omitted[side][at]);
    Err(Failure::Obstacle(format!(
        "no step of the proof accounts for the edit at {} line {line}",
        side.name()
    )))
}
