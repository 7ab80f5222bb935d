//! Runs plugins on one version or on two, and decides what a change introduced or fixed.
//!
//! It is given the plugins, and knows none of them.

mod affected;
mod callees;
mod cancellation;
mod comparison;
mod facts;
mod fixes;
mod focus;
mod footprints;
mod globals;
mod impact;
mod observations;
mod plugin;
mod prefetching;
mod procedures;
mod survey;
mod tasks;

pub use comparison::Compared;
pub use facts::Facts;
use fortdiff_diff::Phrasing;
use fortdiff_semantics::index::Index;
use fortdiff_semantics::ir::Unit;

use crate::Settings;

pub use fixes::MissingItem;
pub use impact::Impact;
pub use observations::Observation;
pub use plugin::{Concern, Plugin, Plugins, Registration};
pub use procedures::{Evidence, Pair};
pub use survey::Extras;

/// What all analyses of one comparison, or of one version, share.
#[derive(Clone, Copy)]
pub struct Context<'t> {
    pub(crate) plugins: Plugins<'t>,
    pub index: &'t Index<'t>,
    pub settings: &'t Settings,
    pub phrasing: Phrasing,
}

impl Context<'_> {
    fn concern(self, procedure: Unit) -> Concern {
        self.plugins.iter().map(|plugin| plugin.concern(self, procedure)).max().unwrap_or(Concern::NoCaller)
    }

    fn concerns_callers(self, procedure: Unit) -> bool {
        self.concern(procedure) != Concern::NoCaller
    }
}
