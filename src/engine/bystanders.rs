//! The files beside the changed ones, where callers, modules and included files may be.

use std::ffi::OsString;

use crate::inputs::Version;
use crate::inputs::git::Repository;

#[derive(Clone, Copy)]
pub enum Bystanders<'a> {
    /// One file is compared, and no others are known.
    ThisFile,
    /// The tree of one commit of a history. It is not searched for callers.
    Commit {
        repository: &'a Repository,
        id: &'a str,
    },
    Files(&'a [Version]),
    Git {
        repository: &'a Repository,
        staged: bool,
        revisions: &'a [OsString],
    },
}

impl Bystanders<'_> {
    /// The files of the newer side. If git cannot list them, their names stay unresolved.
    pub(super) fn all_files(self) -> Vec<Version> {
        match self {
            Self::ThisFile => Vec::new(),
            Self::Commit { repository, id } => repository.files_of_commit(id).unwrap_or_default(),
            Self::Files(versions) => versions.to_vec(),
            Self::Git { repository, staged, revisions } => {
                repository.newer_files(staged, revisions).unwrap_or_default()
            }
        }
    }
}
