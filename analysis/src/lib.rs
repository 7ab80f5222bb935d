//! The semantic model, and the plugins that say what code and changes to it mean.
//!
//! An analysis answers proved, refuted with a witness, or unknown. Unknown raises no alarm and proves
//! nothing. This crate reads no file: other files reach it through a [`Library`]. It is internal to
//! fortdiff and has no stable interface.

mod control_tree;
mod dependence;
mod framework;
mod loops;
mod pictures;
mod transfers;

pub use framework::{Extras, Settings, Surroundings, changed_procedures, explain, rules, survey};
pub use transfers::{Delay, Direction, DmaCall, DmaCalls, delay_transfers};

/// Every plugin, in the order in which its rules are listed.
static PLUGINS: &[&dyn framework::Plugin] = &[&dependence::Dependences, &loops::Loops, &transfers::Transfers];
