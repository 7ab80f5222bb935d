//! Matches the findings of one rule in two versions, so that only those that differ are reported.

use fortdiff_results::{CodeDiff, Severity};
use fortdiff_tree::{Kind, Node};

use super::Observation;

/// A reason to take an old finding and a new one for the same.
#[derive(Clone, Copy)]
enum Match {
    SameAnchor,
    SameStatement,
    RenamedVariable,
    SameVariable,
}

impl Match {
    /// The best first, so that the finding left over is the one that is new.
    const ALL: [Self; 4] = [Self::SameAnchor, Self::SameStatement, Self::RenamedVariable, Self::SameVariable];

    fn holds(self, old: &Observation, new: &Observation, code: &CodeDiff) -> bool {
        let are_paired = |old: Node, new: Node| code.diff.mapping.new_of(old.id()) == Some(new.id());
        let same_variable = match (&old.variable, &new.variable) {
            (Some(old), Some(new)) => old.eq_ignore_ascii_case(new),
            (old, new) => old == new,
        };
        match self {
            _ if old.aspect != new.aspect => false,
            Self::SameAnchor => same_variable && are_paired(old.anchor, new.anchor),
            Self::SameStatement => same_variable && are_paired(old.place.statement(), new.place.statement()),
            Self::RenamedVariable => {
                are_paired(old.place, new.place)
                    && old.variable.as_deref().is_some_and(|name| !unit_mentions(new.anchor, name))
            }
            Self::SameVariable => same_variable,
        }
    }
}

fn unit_mentions(inner: Node, name: &str) -> bool {
    let mut nodes = inner.units().take(1).flat_map(Node::subtree);
    nodes.any(|node| node.kind() == Kind::Name && node.value().eq_ignore_ascii_case(name.as_bytes()))
}

/// Removes what both versions have. A note that became an alarm stays in `new`.
pub(super) fn cancel(old: &mut Vec<Observation>, new: &mut Vec<Observation>, code: &CodeDiff) {
    for reason in Match::ALL {
        new.retain(|after| {
            let Some(at) = old.iter().position(|before| reason.holds(before, after, code)) else {
                return true;
            };
            old.remove(at).severity == Severity::Note && after.severity > Severity::Note
        });
    }
}
