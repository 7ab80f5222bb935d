//! Reads the public interface of two versions of a library.

use fortdiff_analysis::{Surface, interface_changes};
use fortdiff_results::InterfaceChange;
use fortdiff_semantics::index::{self, Index};

use super::{Engine, Loaded, Project, ProjectTree};
use crate::inputs::Version;

impl Engine {
    /// Takes all files of each version, of which those that pass a test are the library. Also gives a message
    /// for each of these that cannot be read.
    pub fn compare_interfaces(
        &self,
        [old, new]: [&[Version]; 2],
        is_library: &(dyn Fn(&Version) -> bool + Sync),
    ) -> (Vec<InterfaceChange>, Vec<String>) {
        let (old, new) = rayon::join(|| self.surface(old, is_library), || self.surface(new, is_library));
        (interface_changes(&old.0, &new.0), [old.1, new.1].concat())
    }

    fn surface(&self, versions: &[Version], is_library: &dyn Fn(&Version) -> bool) -> (Surface, Vec<String>) {
        let tree = ProjectTree::new(self, Project::Files(versions));
        let index = Index::new(&tree);
        let version_of = |file| index.position(file).map(|it| tree.version(it));
        let is_own = |version: &Version| is_library(version) && !self.config.excludes(version);
        let files: Vec<_> =
            index.files_of(index::Version::New).filter(|&it| version_of(it).is_some_and(is_own)).collect();
        let surface = self.context(&index).surface(&files);
        let unread = files.into_iter().filter(|&it| index.document(it).is_none()).filter_map(version_of);
        let failure =
            |version: &Version| match self.load(version, self.config.options(version, Default::default())) {
                Loaded::Failed(reason) => Some(reason),
                _ => None,
            };
        (surface, unread.filter_map(failure).collect())
    }
}
