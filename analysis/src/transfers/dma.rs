//! The calls that copy between the host's memory and a local buffer.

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
    pub fn name(self) -> &'static str {
        ["load", "store"][self as usize]
    }

    /// As in "to the device".
    pub(super) fn preposition(self) -> &'static str {
        ["to", "from"][self as usize]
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
        let (initial, lists) = (name.first()?, [&self.loads, &self.stores, &self.works]);
        // Nearly every array reference and call comes here.
        lists
            .iter()
            .flat_map(|it| it.iter())
            .find(|it| it.prefix.as_bytes().first().is_some_and(|it| it.eq_ignore_ascii_case(initial)))?;
        let kinds = [
            (&self.loads, Some(Direction::Load)),
            (&self.stores, Some(Direction::Store)),
            (&self.works, None),
        ];
        let all =
            kinds.into_iter().flat_map(|(calls, direction)| calls.iter().map(move |it| (it, direction)));
        all.filter(|(call, _)| {
            name.get(..call.prefix.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(call.prefix.as_bytes()))
        })
        .max_by_key(|(call, _)| call.prefix.len())
    }
}
