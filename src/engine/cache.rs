//! Parsed blobs of a history. Newest first, a blob is the old side of one commit and then the new
//! side of an earlier one, so the second use is nearly always the last.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fortdiff_parser::Options;
use indexmap::IndexMap;

use super::Loaded;

/// The source bytes that may wait at once. Their trees take about eight times as much.
const BUDGET_BYTES: usize = 16 << 20;

/// A blob's name, and how it is read.
type Key = (Vec<u8>, Options);

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<Waiting>);

#[derive(Debug, Default)]
struct Waiting {
    /// The oldest first, each with its size once it is known.
    blobs: IndexMap<Key, (Arc<OnceLock<Loaded>>, usize)>,
    bytes: usize,
}

impl Cache {
    pub fn get(&self, name: &[u8], options: Options, load: impl Fn() -> Loaded) -> Loaded {
        let key = (name.to_vec(), options);
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut waiting = lock();
        let (slot, is_first_use) = match waiting.blobs.shift_remove(&key) {
            Some((slot, size)) => {
                waiting.bytes -= size;
                (slot, false)
            }
            None => (waiting.blobs.entry(key.clone()).or_default().0.clone(), true),
        };
        drop(waiting);
        let loaded = slot.get_or_init(&load).clone();
        if is_first_use {
            // Each blob counts for something, so that their number is bounded too.
            lock().admit(&key, loaded.bytes().map_or(0, <[u8]>::len) + 1024);
        }
        // A message names the path, which the key lacks.
        if matches!(loaded, Loaded::Failed(_)) && !is_first_use { load() } else { loaded }
    }
}

impl Waiting {
    fn admit(&mut self, key: &Key, size: usize) {
        if let Some((_, known @ 0)) = self.blobs.get_mut(key) {
            *known = size;
            self.bytes += size;
        }
        while self.bytes > BUDGET_BYTES
            && let Some((_, (_, size))) = self.blobs.shift_remove_index(0)
        {
            self.bytes -= size;
        }
    }
}
