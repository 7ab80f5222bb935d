//! The project index: names, types, constants, the IR, control flow, effects and dependences.
//!
//! This crate knows no plugin, no finding and no edit script, and reads no file itself. It is internal to
//! fortdiff and has no stable interface.

mod body;
pub mod control;
pub mod dependence;
pub mod effects;
pub mod index;
pub mod ir;
mod lowering;
pub mod names;
mod program;
pub mod simplification;
pub mod walk;

pub use body::Body;
pub use lowering::Knowledge;
pub use program::{Program, Shortcuts};
