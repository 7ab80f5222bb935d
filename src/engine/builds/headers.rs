//! Finds the file that an include line names, in one version of the tree or on disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use fortdiff_parser::{Header, Inclusion};
use fortdiff_semantics::index::Version as Side;

use super::{BuiltTree, Cache};
use crate::config::Folder;
use crate::inputs::{Origin, Version, normalized};

fn cached<Key: Eq + std::hash::Hash, Value: Clone>(
    cache: &Cache<Key, Value>,
    key: Key,
    make: impl FnOnce() -> Value,
) -> Value {
    let lock = || cache.lock().unwrap_or_else(PoisonError::into_inner);
    let known = lock().get(&key).cloned();
    known.unwrap_or_else(|| {
        let value = make();
        lock().entry(key).or_insert(value).clone()
    })
}

impl BuiltTree<'_> {
    /// A folder of another checkout stands for that of the tree first, and then for what was generated there.
    pub(super) fn places_of(&self, folder: &Folder) -> Vec<PathBuf> {
        cached(&self.folders, folder.clone(), || {
            let in_checkout =
                self.compiled_root.as_ref().and_then(|root| folder.written.strip_prefix(root).ok());
            let mut places = Vec::from_iter(in_checkout.map(PathBuf::from));
            places.push(self.snapshot.path_of(folder));
            places.dedup();
            places
        })
    }

    pub(super) fn find_header(
        &self,
        side: Side,
        inclusion: Inclusion,
        folders: &[PathBuf],
    ) -> Option<Arc<Header>> {
        let name = String::from_utf8_lossy(inclusion.name);
        if self.build.empty_headers.iter().any(|it| *it == name) {
            return Some(Arc::new(Header { path: PathBuf::new(), source: Vec::new() }));
        }
        let name = Path::new(&*name);
        let beside = inclusion.beside.and_then(Path::parent);
        let mut searched = self
            .overrides
            .iter()
            .map(PathBuf::as_path)
            .chain(beside)
            .chain(folders.iter().map(PathBuf::as_path));
        searched.find_map(|folder| self.header_at(side, &normalized(&folder.join(name)))).or_else(|| {
            // Where the build names its folders, a namesake elsewhere may be a stub that it never reads.
            let may_be_anywhere =
                self.build.compile_commands.is_none() && (folders.is_empty() || self.build.has_paths());
            self.header_at(side, self.only_namesake(side, name).filter(|_| may_be_anywhere)?)
        })
    }

    fn only_namesake(&self, side: Side, name: &Path) -> Option<&Path> {
        let is_candidate = |path: &&PathBuf| {
            path.ends_with(name) && self.snapshot.version(side, path).is_some_and(|it| self.is_in_paths(it))
        };
        let mut candidates = self.snapshot.named(name.file_name()?).iter().filter(is_candidate);
        candidates.next().filter(|_| candidates.next().is_none()).map(PathBuf::as_path)
    }

    /// Its path is that in the tree if it is there, and else absolute.
    pub(super) fn header_at(&self, side: Side, path: &Path) -> Option<Arc<Header>> {
        let read = |version: &Version, path: &Path| {
            Some(Arc::new(Header { path: path.into(), source: version.read().ok()? }))
        };
        let in_tree = |path: &Path| {
            read(
                self.snapshot.version(side, path).filter(|it| !matches!(it.origin, Origin::Opaque(..)))?,
                path,
            )
        };
        cached(&self.headers, (side, path.into()), || {
            if self.snapshot.has(path) || self.engine.config.stays_in_tree {
                return in_tree(path);
            }
            let root = self.snapshot.root(side);
            let location = root.join(path).canonicalize().ok().filter(|it| it.is_file())?;
            match location.strip_prefix(root) {
                // A build folder may hold links to the sources.
                Ok(tracked) if self.snapshot.has(tracked) => in_tree(tracked),
                _ => read(&Version::on_disk(location.clone(), location.clone()), &location),
            }
        })
    }
}
