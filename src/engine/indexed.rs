//! The files of one comparison in the project index.

use std::path::Path;

use fortdiff_analysis::{Compared, Context};
use fortdiff_results::{CodeDiff, FileDiff};
use fortdiff_semantics::index::{FileId, Index, Presence, Version};
use rustc_hash::FxHashMap;

use super::Engine;
use super::project::ProjectTree;

pub(super) struct Indexed<'a> {
    pub engine: &'a Engine,
    tree: &'a ProjectTree<'a>,
    pub index: Index<'a>,
    /// By their paths, the changed files of the old version and of the new one.
    old_files: FxHashMap<String, FileId>,
    new_files: FxHashMap<String, FileId>,
}

impl<'a> Indexed<'a> {
    pub fn new(engine: &'a Engine, tree: &'a ProjectTree<'a>, files: &[FileDiff]) -> Self {
        let mut index = Index::new(tree);
        let (mut old_files, mut new_files) = (FxHashMap::default(), FxHashMap::default());
        let own = files.iter().filter(|file| !file.is_judged_by_includers());
        for (file, code) in own.filter_map(|file| Some((file, file.code()?))) {
            let sides = [
                (&file.old_path, &code.old, Version::Old, &mut old_files),
                (&file.new_path, &code.new, Version::New, &mut new_files),
            ];
            for (own_path, document, version, ids) in sides {
                // A side that does not exist is an empty document, which no name can lead to.
                let id = index.add(
                    own_path.clone().unwrap_or_default().into(),
                    Presence::Only(version),
                    document.clone(),
                );
                ids.insert(own_path.as_deref().unwrap_or(file.path()).to_owned(), id);
            }
        }
        Self { engine, tree, index, old_files, new_files }
    }

    pub fn context(&self) -> Context<'_> {
        self.engine.context(&self.index)
    }

    /// A comparison of what was at one path with what is at another.
    pub fn compared<'c>(
        &'c self,
        old_path: &str,
        new_path: &str,
        code: &'c CodeDiff,
    ) -> Option<Compared<'c>> {
        let (old, new) = (self.old_files.get(old_path)?, self.new_files.get(new_path)?);
        Some(Compared { code, old: self.index.root(*old)?, new: self.index.root(*new)? })
    }

    pub fn of_file<'c>(&'c self, file: &'c FileDiff) -> Option<Compared<'c>> {
        self.compared(file.old_path.as_deref().unwrap_or(file.path()), file.path(), file.code()?)
    }

    /// Each file that is code, with its place among the files.
    pub fn changes<'c>(&'c self, files: &'c [FileDiff]) -> Vec<(usize, Compared<'c>)> {
        files.iter().enumerate().filter_map(|(at, file)| Some((at, self.of_file(file)?))).collect()
    }

    pub fn is_excluded_path(&self, path: &Path) -> bool {
        let is_source = self.index.file_at(path).map(|file| self.is_excluded(file));
        is_source.unwrap_or_else(|| {
            self.tree.templates().iter().any(|it| it.path == path && self.engine.config.excludes(it))
        })
    }

    /// An excluded file may hold a module that others need, but nothing in it is reported.
    pub fn is_excluded(&self, file: FileId) -> bool {
        self.index
            .position(file)
            .is_some_and(|position| self.engine.config.excludes(self.tree.version(position)))
    }
}
