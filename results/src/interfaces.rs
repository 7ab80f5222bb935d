//! What a change means for the callers of a library, and which units it can reach.

use crate::{Sensitive, UnitPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Compatibility {
    /// Some caller that compiled against the old version does not against the new.
    Breaking,
    Compatible,
    Added,
}

impl Compatibility {
    pub const ALL: [Self; 3] = [Self::Breaking, Self::Compatible, Self::Added];

    pub fn name(self) -> &'static str {
        ["breaking", "compatible", "added"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct InterfaceChange {
    pub compatibility: Compatibility,
    /// As a caller reaches it, such as `gas::mixture%put`.
    pub name: Sensitive,
    /// It quotes source in backticks.
    pub summary: Sensitive,
    /// The names under which other modules pass it on.
    pub also: Sensitive<Vec<String>>,
}

/// A procedure or a main program whose results a change can reach.
#[derive(Clone, Debug)]
pub struct Affected {
    pub unit: UnitPath,
    pub path: Sensitive,
    pub is_program: bool,
    /// What it calls or uses, then what that does, and so on to what changed. Empty if it changed itself.
    pub through: Sensitive<Vec<String>>,
}

impl Affected {
    pub fn kind(&self) -> &'static str {
        if self.is_program { "program" } else { "procedure" }
    }
}
