//! Pairs deleted files with added ones, by their trees where they have trees.

use std::hash::BuildHasher;

use fortdiff_diff::sequence::{Pair, pairs_in_turn, unique_pairs};
use fortdiff_diff::{Fingerprint, pair_similar};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::pairs::Sides;
use super::{Engine, Loaded};
use crate::inputs::{Entry, Version};

const RENAMED: f32 = 0.6;
/// The likeness that is enough when only the folder or the suffix changed.
const MOVED: f32 = 0.3;

type File = (Version, Loaded);

fn stem((version, _): &File) -> u64 {
    FxBuildHasher.hash_one(version.path.file_stem())
}

/// Equal for equal trees, or for equal bytes. Empty files say nothing about each other.
fn content((_, loaded): &File) -> Option<u64> {
    match loaded {
        Loaded::Code(document) if !document.tree.root().is_leaf() => Some(document.tree.root().hash()),
        _ => loaded.bytes().filter(|bytes| !bytes.is_empty()).map(|bytes| FxBuildHasher.hash_one(bytes)),
    }
}

fn fingerprint((_, loaded): &File) -> Fingerprint {
    match loaded {
        Loaded::Code(document) => Fingerprint::of_statements(document.tree.root()),
        Loaded::Text(bytes) => Fingerprint::of_lines(bytes),
        _ => Fingerprint::default(),
    }
}

#[derive(Default)]
struct Pool {
    deleted: Vec<File>,
    added: Vec<File>,
    paired: Vec<(Entry, Sides)>,
}

impl Pool {
    fn take(&mut self, pairs: Vec<Pair>) {
        let mut deleted: Vec<Option<File>> = self.deleted.drain(..).map(Some).collect();
        let mut added: Vec<Option<File>> = self.added.drain(..).map(Some).collect();
        self.paired.extend(pairs.into_iter().map(|(i, j)| sides(deleted[i].take(), added[j].take())));
        self.deleted.extend(deleted.into_iter().flatten());
        self.added.extend(added.into_iter().flatten());
    }

    fn take_equal(&mut self, key: impl Fn(&File) -> Option<u64>) {
        let keys = |files: &[File]| -> (Vec<usize>, Vec<u64>) {
            files.iter().enumerate().filter_map(|(index, file)| Some((index, key(file)?))).unzip()
        };
        let ((olds, old_keys), (news, new_keys)) = (keys(&self.deleted), keys(&self.added));
        self.take(pairs_in_turn(&old_keys, &new_keys).into_iter().map(|(i, j)| (olds[i], news[j])).collect());
    }

    fn take_similar(&mut self) {
        let fingerprints = |files: &[File]| files.par_iter().map(fingerprint).collect::<Vec<_>>();
        let (olds, news) = (fingerprints(&self.deleted), fingerprints(&self.added));
        let stems = |files: &[File]| files.iter().map(stem).collect::<Vec<_>>();
        let mut pairs = unique_pairs(&stems(&self.deleted), &stems(&self.added));
        pairs.retain(|&(i, j)| !olds[i].is_empty() && olds[i].likeness(&news[j]) >= MOVED);
        let (mut olds, mut news) = (olds, news);
        for &(i, j) in &pairs {
            (olds[i], news[j]) = <_>::default();
        }
        pairs.extend(pair_similar(&olds, &news, |_, likeness| likeness >= RENAMED));
        self.take(pairs);
    }
}

fn sides(old: Option<File>, new: Option<File>) -> (Entry, Sides) {
    let ((old, old_loaded), (new, new_loaded)) = (old.unzip(), new.unzip());
    (Entry::pair(old, new), (old_loaded, new_loaded))
}

impl Engine {
    /// Loads entries that have one side, and joins those that are one file under two names.
    pub(super) fn pair_renames(&self, singles: Vec<Entry>) -> Vec<(Entry, Sides)> {
        let load = |entry: Entry| {
            let options = self.options_of(&entry);
            let is_added = entry.new.is_some();
            let version = entry.new.or(entry.old)?;
            let loaded = self.load(&version, options.0.or(options.1));
            Some((is_added, (version, loaded)))
        };
        let mut pool = Pool::default();
        for (is_added, file) in singles.into_par_iter().filter_map(load).collect::<Vec<_>>() {
            if is_added { &mut pool.added } else { &mut pool.deleted }.push(file);
        }
        if !pool.deleted.is_empty() && !pool.added.is_empty() {
            pool.take_equal(|file| Some(content(file)? ^ stem(file)));
            pool.take_equal(content);
            pool.take_similar();
        }
        let Pool { deleted, added, mut paired } = pool;
        paired.extend(deleted.into_iter().map(|file| sides(Some(file), None)));
        paired.extend(added.into_iter().map(|file| sides(None, Some(file))));
        paired
    }
}
