//! Reports for people and programs: the terminal view and JSON.
//!
//! Everything here writes to memory and decides nothing about the code. It is internal to fortdiff
//! and has no stable interface.

mod annotation;
pub mod blame;
pub mod github;
pub mod gitlab;
pub mod html;
pub mod interfaces;
pub mod json;
pub mod markdown;
mod overview;
pub mod quickfix;
mod remarks;
pub mod sarif;
pub mod surveys;
mod tally;
pub mod terminal;
pub mod unified;
mod view;

pub use annotation::{Annotation, Checked};
pub use tally::Tally;
