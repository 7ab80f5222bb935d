//! Every file of both versions by its path, whatever the report leaves out.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use fortdiff_semantics::index::Version as Side;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::Folder;
use crate::engine::Project;
use crate::inputs::{Entry, Origin, Version, normalized};

pub(super) const SIDES: [Side; 2] = [Side::Old, Side::New];

pub(super) struct Snapshot {
    /// By its path, with the old version first.
    files: BTreeMap<PathBuf, [Option<Version>; 2]>,
    by_name: FxHashMap<OsString, Vec<PathBuf>>,
    changed: FxHashSet<PathBuf>,
    /// Where the top of each version is, or would be, on disk.
    roots: [PathBuf; 2],
}

fn differ(old: &Version, new: &Version) -> bool {
    match (&old.origin, &new.origin) {
        (Origin::Blob(_, old), Origin::Blob(_, new)) => old != new,
        _ => old.read() != new.read(),
    }
}

fn root_of(version: &Version) -> Option<PathBuf> {
    let location =
        version.location.as_ref().filter(|it| version.path.is_relative() && it.ends_with(&version.path))?;
    Path::new(".").join(location.ancestors().nth(version.path.components().count())?).canonicalize().ok()
}

impl Snapshot {
    pub fn new(project: Project, entries: &[Entry]) -> Self {
        let both = |version: Version| (normalized(&version.path), [Some(version.clone()), Some(version)]);
        let mut files: BTreeMap<_, _> = project.newer_files().into_iter().map(both).collect();
        let hidden = project.unfiltered_changes();
        let all = || hidden.iter().chain(entries);
        for version in all().flat_map(Entry::versions) {
            files.insert(normalized(&version.path), [None, None]);
        }
        let mut changed = FxHashSet::default();
        for entry in all() {
            let is_changed = match (&entry.old, &entry.new) {
                (Some(old), Some(new)) => old.path != new.path || differ(old, new),
                _ => true,
            };
            for (side, version) in [&entry.old, &entry.new].into_iter().enumerate() {
                let Some(path) = version.as_ref().map(|it| normalized(&it.path)) else { continue };
                files.entry(path.clone()).or_default()[side].clone_from(version);
                changed.extend(is_changed.then_some(path));
            }
        }
        let mut by_name: FxHashMap<OsString, Vec<PathBuf>> = FxHashMap::default();
        for path in files.keys() {
            by_name.entry(path.file_name().unwrap_or_default().into()).or_default().push(path.clone());
        }
        let root = |side: Side| files.values().find_map(|it| root_of(it[side as usize].as_ref()?));
        let roots = SIDES.map(|side| root(side).or_else(|| std::env::current_dir().ok()).unwrap_or_default());
        Self { files, by_name, changed, roots }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    pub fn versions(&self, path: &Path) -> &[Option<Version>; 2] {
        self.files.get(path).unwrap_or(&[None, None])
    }

    pub fn version(&self, side: Side, path: &Path) -> Option<&Version> {
        self.versions(path)[side as usize].as_ref()
    }

    /// Whether either version has a file there.
    pub fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    pub fn named(&self, name: &OsStr) -> &[PathBuf] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_changed(&self, path: &Path) -> bool {
        self.changed.contains(path)
    }

    pub fn root(&self, side: Side) -> &Path {
        &self.roots[side as usize]
    }

    /// From the top of the tree if it lies within, and else absolute.
    pub fn path_of(&self, folder: &Folder) -> PathBuf {
        let written = normalized(&folder.written);
        let Some(absolute) = &folder.absolute else { return written };
        let absolute = absolute.canonicalize().unwrap_or_else(|_| normalized(absolute));
        // One compared directory may lie within the other.
        let within = self.roots.iter().filter_map(|root| absolute.strip_prefix(root).ok());
        let has_files =
            self.files.range(written.clone()..).next().is_some_and(|it| it.0.starts_with(&written));
        match within.min_by_key(|it| it.components().count()) {
            Some(within) => within.into(),
            None if has_files => written,
            None => absolute,
        }
    }
}
