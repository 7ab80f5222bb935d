//! The files under a directory, and the pairs under two.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::{Entry, Origin, Version, is_apple_double};

/// Every file under `root`, by its path from there. No link to a directory is followed.
pub fn files(root: &Path, obeys_ignore_files: bool) -> BTreeMap<PathBuf, Version> {
    let mut walk = WalkBuilder::new(root);
    // Only the tree's own ignore files count, so that the result is the same wherever the tree is.
    walk.standard_filters(false).git_ignore(obeys_ignore_files).ignore(obeys_ignore_files).require_git(false);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_path_buf();
    let mut files = BTreeMap::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) => {
                let path = relative(entry.path());
                let version = match entry.file_type() {
                    Some(kind) if kind.is_dir() || entry.depth() == 0 => None,
                    Some(kind) if kind.is_file() => Some(Version::on_disk(path.clone(), entry.into_path())),
                    _ => version_at(root, &path),
                };
                let is_metadata = |version: &Version| {
                    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"._"))
                        && version.read().is_ok_and(|it| is_apple_double(&it))
                };
                files.extend(version.filter(|it| !is_metadata(it)).map(|version| (path, version)));
            }
            Err(ignore::Error::WithPath { path, err }) if err.is_io() => {
                let reason = err.io_error().map_or(err.to_string(), super::unreadable);
                files.insert(relative(&path), Version::new(path, Origin::Unreadable(reason)));
            }
            // A bad line in an ignore file ignores nothing.
            Err(_) => {}
        }
    }
    files
}

fn version_at(root: &Path, path: &Path) -> Option<Version> {
    let location = root.join(path);
    let kind = location.symlink_metadata().ok().filter(|metadata| !metadata.is_dir())?.file_type();
    // `git difftool --dir-diff` links to the files of the working tree.
    if location.is_file() {
        return Some(Version::on_disk(path.into(), location));
    }
    let origin = match std::fs::read_link(&location) {
        Ok(target) if kind.is_symlink() => {
            Origin::Opaque("symbolic link", target.to_string_lossy().into_owned())
        }
        _ => Origin::Opaque("special file", String::new()),
    };
    Some(Version { path: path.into(), location: Some(location), origin })
}

/// The files of two directories, paired by path and in order of it.
pub fn entries(old: &Path, new: &Path, obeys_ignore_files: bool) -> Vec<Entry> {
    let (olds, mut news) = rayon::join(|| files(old, obeys_ignore_files), || files(new, obeys_ignore_files));
    // A file that only one side ignores is still there.
    let mut entries: BTreeMap<PathBuf, Entry> = BTreeMap::new();
    for (path, version) in olds {
        let partner = news.remove(&path).or_else(|| version_at(new, &path));
        entries.insert(path, Entry::pair(Some(version), partner));
    }
    for (path, version) in news {
        let partner = version_at(old, &path);
        entries.insert(path, Entry::pair(partner, Some(version)));
    }
    // What lies under a directory that one side cannot list is unknown, and neither added nor deleted.
    let is_unreadable = |entry: &Entry| entry.versions().any(|it| matches!(it.origin, Origin::Unreadable(_)));
    let unlisted: Vec<PathBuf> =
        entries.iter().filter(|it| is_unreadable(it.1)).map(|it| it.0.clone()).collect();
    entries.retain(|path, _| !unlisted.iter().any(|folder| path != folder && path.starts_with(folder)));
    entries.into_values().collect()
}
