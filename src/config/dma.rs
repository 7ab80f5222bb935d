//! The `[dma]` table of `fortdiff.toml`: the calls that copy between the host's memory and a local buffer.

use anyhow::{Result, ensure};
use fortdiff_analysis::{DmaCall, DmaCalls};
use serde::Deserialize;

/// A list that is left out keeps its default.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    load: Option<Vec<Call>>,
    store: Option<Vec<Call>>,
    work: Option<Vec<Call>>,
}

/// Positions count from 1.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    prefix: String,
    local: Option<usize>,
    host: Option<usize>,
    count: Option<usize>,
    #[serde(default)]
    unit: Unit,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Unit {
    #[default]
    Elements,
    Bytes,
}

impl Table {
    pub fn calls(self) -> Result<DmaCalls> {
        let list = |key: &str, given: Option<Vec<Call>>, default| {
            given.map_or(Ok(default), |calls| calls.into_iter().map(|call| call.checked(key)).collect())
        };
        let defaults = DmaCalls::default();
        Ok(DmaCalls {
            loads: list("load", self.load, defaults.loads)?,
            stores: list("store", self.store, defaults.stores)?,
            works: list("work", self.work, defaults.works)?,
        })
    }
}

impl Call {
    fn checked(self, key: &str) -> Result<DmaCall> {
        let (prefix, is_work) = (self.prefix, key == "work");
        ensure!(!prefix.is_empty(), "dma.{key} has an empty `prefix`, which every call would match");
        ensure!(
            !is_work || self.host.is_none(),
            "dma.work `{prefix}` has `host`, but a work call uses only its buffer"
        );
        let (local, host) = (self.local.unwrap_or(1), (!is_work).then_some(self.host.unwrap_or(2)));
        let count = self.count.unwrap_or(if is_work { 2 } else { 3 });
        ensure!(
            local > 0 && count > 0 && host != Some(0),
            "dma.{key} `{prefix}` has position 0, but positions count from 1"
        );
        ensure!(
            local != count && host != Some(local) && host != Some(count),
            "dma.{key} `{prefix}` gives two of `local`, `host` and `count` the same position"
        );
        let counts_bytes = self.unit == Unit::Bytes;
        Ok(DmaCall { prefix, local: local - 1, host: host.map(|it| it - 1), count: count - 1, counts_bytes })
    }
}
