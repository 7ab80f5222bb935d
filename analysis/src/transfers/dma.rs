//! The calls that copy between the host's memory and a local buffer.

use fortdiff_tree::Kind;

use super::plan::Side;

/// The calls whose names start with a prefix. Positions count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DmaCall {
    pub prefix: String,
    pub local: usize,
    /// A work call has none.
    pub host: Option<usize>,
    pub count: usize,
    /// Otherwise the count is in elements.
    pub counts_bytes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DmaCalls {
    pub loads: Vec<DmaCall>,
    pub stores: Vec<DmaCall>,
    pub works: Vec<DmaCall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// From the host to the device.
    Load,
    Store,
}

impl Direction {
    /// That of a clause of `update` or `target update`.
    pub(super) fn of_clause(kind: Kind) -> Option<Self> {
        match kind {
            Kind::AccDevice | Kind::OmpTo => Some(Self::Load),
            Kind::AccHost | Kind::AccSelf | Kind::OmpFrom => Some(Self::Store),
            _ => None,
        }
    }
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
        }
    }

    pub(super) fn source(self) -> Side {
        match self {
            Self::Load => Side::Host,
            Self::Store => Side::Device,
        }
    }

    /// As in "to the device".
    pub(super) fn preposition(self) -> &'static str {
        match self {
            Self::Load => "to",
            Self::Store => "from",
        }
    }
}

impl Default for DmaCalls {
    fn default() -> Self {
        let call = |prefix: &str, host, count| {
            vec![DmaCall { prefix: prefix.into(), local: 0, host, count, counts_bytes: false }]
        };
        Self {
            loads: call("dma_load", Some(1), 2),
            stores: call("dma_store", Some(1), 2),
            works: call("dma_work", None, 1),
        }
    }
}

impl DmaCalls {
    /// The longest prefix wins, whatever its letter case. A work call has no direction.
    pub(super) fn find(&self, name: &[u8]) -> Option<(&DmaCall, Option<Direction>)> {
        let mut longest: Option<(&DmaCall, Option<Direction>)> = None;
        let kinds = [
            (&self.loads, Some(Direction::Load)),
            (&self.stores, Some(Direction::Store)),
            (&self.works, None),
        ];
        for (calls, direction) in kinds {
            for call in calls {
                let prefix = call.prefix.as_bytes();
                let matches =
                    name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
                if matches && longest.is_none_or(|(other, _)| other.prefix.len() <= prefix.len()) {
                    longest = Some((call, direction));
                }
            }
        }
        longest
    }
}
