//! Fetches the blobs that a partial clone lacks in one request, where git would make one for each.

use std::io::{Seek, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{git, output};
use crate::inputs::{Origin, Version};

#[derive(Debug, Default)]
pub struct PartialClone(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    /// The objects that are here, or that have been asked for. Empty until it is first needed.
    settled: FxHashSet<Vec<u8>>,
    /// Why each of some could not be fetched.
    failures: FxHashMap<Vec<u8>, String>,
}

impl PartialClone {
    /// git marks each pack that came from a remote with a filter.
    pub fn detect(packs: &Path) -> Option<Self> {
        let mut files = std::fs::read_dir(packs).ok()?.flatten();
        files.any(|it| it.path().extension().is_some_and(|it| it == "promisor")).then(Self::default)
    }

    pub fn failure(&self, id: &[u8]) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).failures.get(id).cloned()
    }

    fn fetch(&self, mut ids: Vec<&[u8]>) {
        let known = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.settled.is_empty() {
            let list = ["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"];
            let Ok(present) = output(&mut git(list)) else { return };
            known.settled = present.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        }
        ids.retain(|id| known.settled.insert(id.to_vec()));
        if !ids.is_empty()
            && let Err(cause) = request(&ids)
        {
            known.failures.extend(ids.iter().map(|id| (id.to_vec(), cause.to_string())));
        }
    }
}

/// As git's own fetch on demand does it, from each remote that promises objects until one has them.
fn request(ids: &[&[u8]]) -> Result<()> {
    let promisors = ["config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"];
    let settings = output(&mut git(promisors)).ok().context("no remote is set to fetch it from")?;
    let mut list = tempfile::tempfile()?;
    list.write_all(&[&ids.join(&b'\n')[..], b"\n"].concat())?;
    let mut outcome = Ok(());
    for (key, value) in String::from_utf8_lossy(&settings).lines().filter_map(|it| it.split_once(' ')) {
        let remote = key.strip_prefix("remote.").and_then(|it| it.strip_suffix(".promisor")).unwrap_or(value);
        let mut command =
            git(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-auto-gc"]);
        command.args([
            "--no-write-fetch-head",
            "--recurse-submodules=no",
            "--filter=blob:none",
            "--stdin",
            "--",
            remote,
        ]);
        list.rewind()?;
        outcome = output(command.stdin(list.try_clone()?)).map(drop);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// A failure shows when a version is read.
pub fn prefetch<'v>(versions: impl IntoIterator<Item = &'v Version>) {
    let wanted = |version: &'v Version| match &version.origin {
        Origin::Blob(objects, id) => Some((objects.partial.as_ref()?, &id[..])),
        _ => None,
    };
    let (clones, ids): (Vec<_>, Vec<_>) = versions.into_iter().filter_map(wanted).unzip();
    if let Some(clone) = clones.first() {
        clone.fetch(ids);
    }
}
