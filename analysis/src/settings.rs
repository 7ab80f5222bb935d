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
    /// The procedures that the project logs with, and the variables that hold the units of its logs.
    pub loggers: Vec<String>,
    /// Patterns for the procedures and modules beyond the compared trees that call nothing in them by name.
    pub libraries: Vec<String>,
}

impl Settings {
    pub(crate) fn enables(&self, rule: &Rule) -> bool {
        !self.disabled.iter().any(|name| name == rule.name)
    }
}
