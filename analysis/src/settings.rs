//! What the user can set about the analyses.

use fortdiff_results::Rule;

use crate::DmaCalls;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The names of the rules that are switched off.
    pub disabled: Vec<String>,
    pub dma: DmaCalls,
    /// The compared trees hold every user of their public names.
    pub is_whole_program: bool,
}

impl Settings {
    pub(crate) fn enables(&self, rule: &Rule) -> bool {
        !self.disabled.iter().any(|name| name == rule.name)
    }
}
