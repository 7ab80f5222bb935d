//! The plugins that say what code and changes to it mean.
//!
//! An analysis answers proved, refuted with a witness, or unknown. Unknown raises no alarm and proves
//! nothing. This crate reads no file: other files reach it through the project index. It is internal to
//! fortdiff and has no stable interface.

mod affected;
pub mod alone;
mod api;
mod calls;
mod contraction;
mod control_tree;
mod dependence;
mod extents;
mod framework;

mod loops;
mod merges;
mod pictures;
mod refactorings;
mod settings;
mod stale_calls;
mod transfers;

pub use api::{Surface, interface_changes};
pub use contraction::Arithmetic;
use fortdiff_diff::Phrasing;
use fortdiff_results::Rule;
use fortdiff_semantics::index::Index;
pub use framework::{Compared, Context, Extras, Impact};
pub use merges::merge_hazards;
pub use refactorings::Conclusion;
pub use settings::Settings;
pub use stale_calls::{CallOf, Signature};
pub use transfers::{Delay, Direction, DmaCall, DmaCalls, delay_transfers};

/// Every plugin, in the order in which its rules are listed.
static PLUGINS: framework::Plugins = &[&dependence::Dependences, &loops::Loops, &transfers::Transfers];

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    PLUGINS.iter().flat_map(|plugin| plugin.rules()).chain([&refactorings::NEAR_MISS])
}

impl<'t> Context<'t> {
    pub fn new(index: &'t Index<'t>, settings: &'t Settings, phrasing: Phrasing) -> Self {
        Self { plugins: PLUGINS, index, settings, phrasing }
    }
}
