//! Runs plugins on one version or on two, and decides what a change introduced or fixed.
//!
//! It is given the plugins, and knows none of them.

mod cancellation;
mod comparison;
mod facts;
mod focus;
mod observations;
mod plugin;
mod procedures;
mod survey;

pub use comparison::{Surroundings, explain};
pub use facts::Facts;
pub use focus::changed_procedures;
pub use observations::Observation;
pub use plugin::{Plugin, Plugins, Registration};
pub use procedures::{Evidence, Pair};
pub use survey::{Extras, survey};
