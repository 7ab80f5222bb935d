//! What following code back through history needs of git: the commit graph, and files by name.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fortdiff_report::blame::{CommitDetails, Signature};
use rustc_hash::FxHashMap;

use super::objects::Batch;
use super::{Repository, git, operands, output, path_from};
use crate::inputs::{Origin, Version, normalized};

const COMMITS_PER_CALL: usize = 500;

/// Finds the blob that a commit has under a path.
pub struct Lookup<'r> {
    repository: &'r Repository,
    batch: Batch,
}

impl Lookup<'_> {
    pub fn file(&mut self, commit: &str, path: &Path) -> Result<Option<Version>> {
        let parts: Vec<&[u8]> = path.iter().map(OsStr::as_encoded_bytes).collect();
        let name = [commit.as_bytes(), &parts.join(&b'/')].join(&b':');
        ensure!(!name.contains(&b'\n'), "cannot follow a file with a line break in its name");
        let found = self
            .batch
            .header(&name)
            .with_context(|| format!("git cannot read {} of {commit}", path.display()))?;
        Ok(found.map(|(id, _)| Version {
            path: path.into(),
            location: self.repository.work_tree.as_ref().map(|top| top.join(path)),
            origin: Origin::Blob(self.repository.objects.clone(), id.into()),
        }))
    }
}

impl Repository {
    pub fn lookup(&self) -> Result<Lookup<'_>> {
        Ok(Lookup { repository: self, batch: Batch::start("--batch-check", None)? })
    }

    /// Each commit of a revision or a range with its parents, and before them.
    pub fn graph(&self, revision: &OsStr) -> Result<Vec<(String, Vec<String>)>> {
        let listing =
            output(git(["rev-list", "--topo-order", "--parents"]).args(operands(&[revision.into()], &[])))?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').map(str::to_owned);
            Some((ids.next()?, ids.collect()))
        };
        Ok(String::from_utf8_lossy(&listing).lines().filter_map(commit).collect())
    }

    /// A path that the user gave, from the top of the repository.
    pub fn path_from_top(&self, path: &Path) -> Result<PathBuf> {
        let Some(top) = &self.work_tree else { return Ok(normalized(path)) };
        let absolute = normalized(&std::env::current_dir()?.canonicalize()?.join(path));
        let inside = absolute
            .strip_prefix(top)
            .ok()
            .with_context(|| format!("{} is outside this repository", path.display()))?;
        Ok(inside.into())
    }

    pub fn in_work_tree(&self, path: &Path) -> Option<Version> {
        let mut version = Version::on_disk(path.into(), self.work_tree.as_ref()?.join(path));
        super::conversion::as_stored([&mut version].into_iter());
        Some(version)
    }

    /// The files of a commit that have some text, in any letter case.
    pub fn files_with(&self, commit: &str, text: &str, paths: &[OsString]) -> Vec<PathBuf> {
        let mut command = git(["grep", "-zliIF", "--full-name", "--no-color", "-e", text, commit, "--"]);
        // It fails if nothing matches.
        let listing = output(command.args(paths).args(paths.is_empty().then_some(":/"))).unwrap_or_default();
        listing.split(|&byte| byte == 0).filter_map(|it| it.get(commit.len() + 1..)).map(path_from).collect()
    }

    pub fn details(&self, commits: &[&str]) -> Result<FxHashMap<String, CommitDetails>> {
        let mut all = FxHashMap::default();
        for chunk in commits.chunks(COMMITS_PER_CALL) {
            let format = "--format=%H%x00%aN%x00%aE%x00%at%x00%ai%x00%cN%x00%cE%x00%ct%x00%ci%x00%s";
            let listing = output(
                git(["log", "--no-walk", "-z", "--no-show-signature", "--encoding=UTF-8", format])
                    .args(chunk)
                    .arg("--"),
            )?;
            let fields: Vec<String> =
                listing.split(|&byte| byte == 0).map(|it| String::from_utf8_lossy(it).into_owned()).collect();
            for own in fields.chunks_exact(10) {
                let signature = |at: usize| Signature {
                    name: own[at].clone(),
                    mail: own[at + 1].clone(),
                    time: own[at + 2].clone(),
                    date: own[at + 3].clone(),
                };
                all.insert(
                    own[0].clone(),
                    CommitDetails { author: signature(1), committer: signature(5), summary: own[9].clone() },
                );
            }
        }
        Ok(all)
    }
}
