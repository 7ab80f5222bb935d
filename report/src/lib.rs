//! Reports for people and programs: the terminal view and JSON.
//!
//! Everything here writes to memory and decides nothing about the code. It is internal to fortdiff
//! and has no stable interface.

pub mod json;
mod tally;
pub mod terminal;
mod view;

pub use tally::Tally;
