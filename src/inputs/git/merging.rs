//! What a merge needs of git: its own line merge, its settings, and the files that it left unmerged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fortdiff_rewrite::merge::{ConflictStyle, Markers, Versions};

use super::{NOT_INSTALLED, Repository, complaint, git, output, path_from};
use crate::inputs::{Origin, Version};

pub fn conflict_style() -> ConflictStyle {
    match output(&mut git(["config", "merge.conflictStyle"])).unwrap_or_default().trim_ascii() {
        b"diff3" | b"zdiff3" => ConflictStyle::WithBase,
        _ => ConflictStyle::Merge,
    }
}

/// git's result, and whether it has conflicts.
pub fn merge_lines(texts: Versions<&[u8]>, markers: &Markers) -> Result<(Vec<u8>, bool)> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (ours, theirs) =
        if markers.is_swapped { (texts.theirs, texts.ours) } else { (texts.ours, texts.theirs) };
    let mut command = git(["merge-file", "--stdout", &format!("--marker-size={}", markers.size)]);
    command.args((markers.style == ConflictStyle::WithBase).then_some("--diff3"));
    let Versions { base: base_label, ours: our_label, theirs: their_label } = &markers.labels;
    command.args(["-L", our_label, "-L", base_label, "-L", their_label]);
    for (name, text) in [("ours", ours), ("base", texts.base), ("theirs", theirs)] {
        std::fs::write(folder.path().join(name), text).context("cannot write a temporary file")?;
        command.arg(folder.path().join(name));
    }
    let done = command.output().context(NOT_INSTALLED)?;
    match done.status.code() {
        Some(conflicts @ 0..=127) => Ok((done.stdout, conflicts > 0)),
        _ => bail!("git: {}", complaint(&done.stderr)),
    }
}

/// A file that one side edited, and that the other replaced by one of the same stem.
pub struct ReplacedFile {
    /// The replacement stands for ours.
    pub versions: Versions<Version>,
    pub is_replaced_by_theirs: bool,
    pub location: PathBuf,
}

impl Repository {
    pub fn replaced_files(&self) -> Result<Vec<ReplacedFile>> {
        let top = self.work_tree.as_ref().context("this needs a working tree")?;
        let listing = output(&mut git(["ls-files", "--stage", "-z", "--full-name", "--", ":/"]))?;
        // Stage 0 is a merged file, and 1 to 3 are the base, ours and theirs.
        let mut stages: BTreeMap<PathBuf, [Option<Version>; 4]> = BTreeMap::new();
        for record in listing.split(|&byte| byte == 0) {
            let Some(tab) = memchr::memchr(b'\t', record) else { continue };
            let fields: Vec<&[u8]> = record[..tab].split(|&byte| byte == b' ').collect();
            let [_, hash, &[stage @ b'0'..=b'3']] = fields[..] else { continue };
            let path = path_from(&record[tab + 1..]);
            let version = Version {
                location: Some(top.join(&path)),
                ..Version::new(path.clone(), Origin::Blob(self.objects.clone(), hash.into()))
            };
            stages.entry(path).or_default()[usize::from(stage - b'0')] = Some(version);
        }
        let mut found = Vec::new();
        for (path, own) in &stages {
            let (base, edited, is_replaced_by_theirs) = match own {
                [None, Some(base), Some(edited), None] => (base, edited, true),
                [None, Some(base), None, Some(edited)] => (base, edited, false),
                _ => continue,
            };
            let is_fortran = |it: &Path| {
                matches!(
                    fortdiff_parser::Suffix::of(it),
                    fortdiff_parser::Suffix::Free { .. } | fortdiff_parser::Suffix::Fixed { .. }
                )
            };
            let namesakes = stages
                .values()
                .filter_map(|it| it[0].as_ref())
                .filter(|it| it.path.file_stem() == path.file_stem() && is_fortran(&it.path));
            let (beside, elsewhere): (Vec<_>, Vec<_>) =
                namesakes.partition(|it| it.path.parent() == path.parent());
            if let ([only], _) | ([], [only]) = (&beside[..], &elsewhere[..]) {
                // The working file, so that no edit of the user's is overwritten.
                let location = top.join(&only.path);
                let versions = Versions {
                    base: base.clone(),
                    ours: Version::on_disk(only.path.clone(), location.clone()),
                    theirs: edited.clone(),
                };
                found.push(ReplacedFile { versions, is_replaced_by_theirs, location });
            }
        }
        Ok(found)
    }

    pub fn stage_replacement(&self, old: &Path, new: &Path) -> Result<()> {
        let top = self.work_tree.as_ref().context("this needs a working tree")?;
        output(git(["--literal-pathspecs", "add", "--"]).arg(new).current_dir(top))?;
        output(git(["--literal-pathspecs", "rm", "--quiet", "--force", "--"]).arg(old).current_dir(top))
            .map(drop)
    }
}
