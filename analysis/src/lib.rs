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
mod settings;
mod transfers;

use fortdiff_diff::Phrasing;
use fortdiff_results::{CodeDiff, Explanation, Rule, Survey};
use fortdiff_semantics::ir::Library;
use fortdiff_tree::{Document, NodeId};
pub use framework::{Extras, Surroundings, changed_procedures};
pub use settings::Settings;
pub use transfers::{Delay, Direction, DmaCall, DmaCalls, delay_transfers};

/// Every plugin, in the order in which its rules are listed.
static PLUGINS: framework::Plugins = &[&dependence::Dependences, &loops::Loops, &transfers::Transfers];

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    PLUGINS.iter().flat_map(|plugin| plugin.rules())
}

/// Explains the change between two files' roots, or between two units. It may name further changes.
pub fn explain<'t>(code: &'t CodeDiff, roots: (NodeId, NodeId), around: Surroundings<'t>) -> Explanation {
    framework::explain(PLUGINS, code, roots, around)
}

/// Analyses one version of a file.
pub fn survey(
    document: &Document,
    library: &dyn Library,
    settings: &Settings,
    phrasing: Phrasing,
    extras: Extras,
) -> Survey {
    framework::survey(PLUGINS, document, library, settings, phrasing, extras)
}
