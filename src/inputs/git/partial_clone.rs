//! Fetches the blobs that a partial clone lacks in one request, where git would make one for each.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{git, output};
use crate::inputs::{Origin, Version};

#[derive(Debug)]
pub struct PartialClone {
    /// Those that promise the missing objects.
    remotes: Vec<String>,
    known: Mutex<Known>,
}

#[derive(Debug, Default)]
struct Known {
    /// The objects that are here, or that have been asked for.
    settled: FxHashSet<Vec<u8>>,
    /// Why each of some could not be fetched.
    failures: FxHashMap<Vec<u8>, String>,
}

impl PartialClone {
    /// Asks git at once, and gives what waits for the answer. Other commands can run meanwhile.
    pub fn detect(packs: &Path) -> impl FnOnce() -> Option<Self> + use<> {
        // git marks each pack that came from a remote with a filter.
        let mut files = std::fs::read_dir(packs).into_iter().flatten().flatten();
        let is_marked = files.any(|it| it.path().extension().is_some_and(|it| it == "promisor"));
        let promisors = ["config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"];
        let asked = is_marked.then(|| git(promisors).stdout(Stdio::piped()).stderr(Stdio::null()).spawn());
        || {
            let answer = asked?.and_then(Child::wait_with_output).ok()?;
            answer.status.success().then(|| Self::of_settings(&answer.stdout))
        }
    }

    fn of_settings(settings: &[u8]) -> Self {
        let remote = |line: &str| {
            let (key, value) = line.split_once(' ')?;
            Some(
                key.strip_prefix("remote.")
                    .and_then(|it| it.strip_suffix(".promisor"))
                    .unwrap_or(value)
                    .to_owned(),
            )
        };
        Self {
            remotes: String::from_utf8_lossy(settings).lines().filter_map(remote).collect(),
            known: Mutex::default(),
        }
    }

    pub fn failure(&self, id: &[u8]) -> Option<String> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).failures.get(id).cloned()
    }

    fn fetch(&self, mut ids: Vec<&[u8]>) {
        let known = &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        ids.retain(|id| known.settled.insert(id.to_vec()));
        if ids.is_empty() {
            return;
        }
        // With `--missing`, git fetches nothing by itself.
        let mut list = git([
            "rev-list",
            "--objects",
            "--no-object-names",
            "--missing=allow-any",
            "--ignore-missing",
            "--stdin",
        ]);
        let Ok(present) = with_ids(&mut list, &ids) else { return };
        let present: FxHashSet<&[u8]> = present.split(|&byte| byte == b'\n').collect();
        ids.retain(|id| !present.contains(id));
        if ids.is_empty() {
            return;
        }
        // Each remote is tried until one has them, as git does it.
        let causes: Option<Vec<_>> = self.remotes.iter().map(|remote| request(remote, &ids).err()).collect();
        if let Some(cause) = causes.iter().flatten().next() {
            known.failures.extend(ids.iter().map(|id| (id.to_vec(), cause.to_string())));
        }
    }
}

fn with_ids(command: &mut Command, ids: &[&[u8]]) -> Result<Vec<u8>> {
    let mut list = tempfile::tempfile()?;
    list.write_all(&[&ids.join(&b'\n')[..], b"\n"].concat())?;
    list.rewind()?;
    output(command.stdin(list))
}

fn request(remote: &str, ids: &[&[u8]]) -> Result<Vec<u8>> {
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
    with_ids(&mut command, ids)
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
