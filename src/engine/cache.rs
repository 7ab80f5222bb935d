//! What has been made of git's blobs. Most stay the same from one commit of a history to the next.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fortdiff_parser::Options;
use lru::LruCache;

use super::Loaded;

const BUDGET_BYTES: usize = 160 << 20;
/// A document with its tree, over its source.
const TREE_FACTOR: usize = 6;
/// Each entry counts for something, so that their number is bounded too.
const ENTRY_BYTES: usize = 1024;

#[derive(Debug)]
pub(super) struct BlobCache(Mutex<Entries>);

#[derive(Debug)]
struct Entries {
    /// By a blob's name and how it is read, each with the size that it has been counted at.
    blobs: LruCache<(Vec<u8>, Options), (Arc<Blob>, usize)>,
    bytes: usize,
}

#[derive(Debug, Default)]
struct Blob {
    loaded: OnceLock<Loaded>,
    included_names: OnceLock<Arc<[OsString]>>,
}

impl Default for BlobCache {
    fn default() -> Self {
        Self(Mutex::new(Entries { blobs: LruCache::unbounded(), bytes: 0 }))
    }
}

impl Blob {
    fn size(&self) -> usize {
        let loaded = self.loaded.get().and_then(Loaded::bytes).map_or(0, <[u8]>::len);
        ENTRY_BYTES + TREE_FACTOR * loaded
    }
}

impl BlobCache {
    pub fn loaded(&self, name: &[u8], options: Options, load: impl Fn() -> Loaded) -> Loaded {
        match self.with_blob(name, options, |blob| blob.loaded.get_or_init(&load).clone()) {
            // A message names the path, which the key lacks.
            Loaded::Failed(_) => load(),
            loaded => loaded,
        }
    }

    pub fn included_names(&self, name: &[u8], scan: impl Fn() -> Arc<[OsString]>) -> Arc<[OsString]> {
        self.with_blob(name, Options::default(), |blob| blob.included_names.get_or_init(scan).clone())
    }

    fn with_blob<T>(&self, name: &[u8], options: Options, fill: impl FnOnce(&Blob) -> T) -> T {
        let key = (name.to_vec(), options);
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let blob = lock().blobs.get_or_insert(key.clone(), Default::default).0.clone();
        let answer = fill(&blob);
        let entries = &mut *lock();
        if let Some((current, counted)) = entries.blobs.get_mut(&key) {
            let size = current.size();
            entries.bytes += size - std::mem::replace(counted, size);
        }
        while entries.bytes > BUDGET_BYTES
            && let Some((_, (_, counted))) = entries.blobs.pop_lru()
        {
            entries.bytes -= counted;
        }
        answer
    }
}
