//! Versions from a git repository, through the `git` program.

mod ancestry;
mod conversion;
mod history;
mod merging;
mod objects;
mod partial_clone;
mod request;
mod settings;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

pub use ancestry::Lookup;
use anyhow::{Context, Result, bail};
pub use conversion::as_stored_from_external;
pub use history::HistoryOptions;
pub use merging::{conflict_style, merge_lines};
pub use objects::Objects;
pub use partial_clone::prefetch;
pub use request::Fork;

pub use settings::Scope;

use super::{Entry, Origin, Version};

/// Makes `git diff` and `git log` list each changed path once, whatever the user has configured.
const RAW: [&str; 8] = [
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--no-ext-diff",
    "--no-relative",
    "--no-color",
    "--ignore-submodules=untracked",
];

#[derive(Debug)]
pub struct Repository {
    /// A bare repository has none.
    work_tree: Option<PathBuf>,
    /// The folder of its packs, which all its work trees share.
    pub packs: PathBuf,
    objects: Arc<Objects>,
}

/// The newer side of a `git diff`.
#[derive(Clone, Debug)]
enum Snapshot {
    WorkTree,
    Index,
    Revision(String),
}

fn git<Word: AsRef<OsStr>>(words: impl IntoIterator<Item = Word>) -> Command {
    let mut command = Command::new("git");
    // `complaint` knows git's messages in English.
    command.args(words).env("LANGUAGE", "en").stdin(Stdio::null());
    command
}

const NOT_INSTALLED: &str = "cannot run `git`; is it installed and on PATH?";

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.output().context(NOT_INSTALLED)?;
    if !done.status.success() {
        bail!("git: {}", complaint(&done.stderr));
    }
    Ok(done.stdout)
}

/// The first line of git's error message, and what to do about it.
fn complaint(stderr: &[u8]) -> String {
    const ADVICE: [(&str, &str); 5] = [
        ("not a git repository", "go into a clone, or compare files with `fortdiff OLD NEW`"),
        ("bad revision", "`git fetch` it if it is a remote's, and put paths after `--`"),
        ("no merge base", "if the clone is shallow, run `git fetch --unshallow`"),
        ("work tree", "in a bare clone, name two revisions"),
        ("dubious ownership", "`git status` says how to trust it"),
    ];
    let message = String::from_utf8_lossy(stderr);
    let line = message.lines().next().unwrap_or("failed").trim_start_matches("fatal: ");
    match ADVICE.iter().find(|(symptom, _)| line.contains(symptom)) {
        Some((_, advice)) => format!("{line}; {advice}"),
        None => line.to_owned(),
    }
}

#[cfg(unix)]
fn path_from(bytes: &[u8]) -> PathBuf {
    <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path_from(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Revisions and paths, placed so that git takes none of them for an option.
fn operands<'a>(revisions: &'a [OsString], paths: &'a [OsString]) -> impl Iterator<Item = &'a OsStr> {
    let revisions = revisions.iter().map(OsString::as_os_str);
    [OsStr::new("--end-of-options")]
        .into_iter()
        .chain(revisions)
        .chain([OsStr::new("--")])
        .chain(paths.iter().map(OsString::as_os_str))
}

pub(super) fn mode_change(old: &str, new: &str) -> Option<String> {
    (old != new && old.starts_with("100") && new.starts_with("100")).then(|| format!("mode {old} to {new}"))
}

impl Repository {
    /// The repository around the working directory.
    pub fn discover() -> Result<Self> {
        let answer = output(&mut git([
            "rev-parse",
            "--git-path",
            "objects/pack",
            "--is-inside-work-tree",
            "--show-cdup",
        ]))?;
        let (packs, answer) = answer.split_at(memchr::memchr(b'\n', &answer).map_or(0, |at| at + 1));
        let packs = path_from(packs.trim_ascii_end());
        let objects = Objects::new(None, Box::new(partial_clone::PartialClone::detect(&packs)));
        let work_tree = answer.strip_prefix(b"true\n").map(|up| path_from(up.trim_ascii_end()));
        let work_tree = work_tree.map(|up| std::fs::canonicalize(PathBuf::from(".").join(up))).transpose()?;
        Ok(Self { work_tree, packs, objects: Arc::new(objects) })
    }

    /// Whether git takes a word for a revision or a range.
    pub fn knows_revision(&self, word: &OsStr) -> bool {
        let is_option = word.as_encoded_bytes().starts_with(b"-");
        !is_option && output(git(["rev-parse", "--revs-only"]).arg(word)).is_ok_and(|it| !it.is_empty())
    }

    /// What `git diff` would compare.
    pub fn changes(&self, staged: bool, revisions: &[OsString], paths: &[OsString]) -> Result<Vec<Entry>> {
        let side = if staged { Some("--cached") } else { revisions.is_empty().then_some("--ours") };
        let raw = output(git(["diff"]).args(RAW).args(side).args(operands(revisions, paths)))?;
        let fields: Vec<&[u8]> = raw.split(|&byte| byte == 0).collect();
        let mut entries: Vec<Entry> =
            fields.chunks_exact(2).map(|pair| self.entry(pair[0], pair[1])).collect::<Result<_>>()?;
        // An unmerged path is listed again with its changes, if it has any.
        entries.dedup_by(|later, earlier| {
            let is_repeat =
                later.versions().next().map(|it| &it.path) == earlier.versions().next().map(|it| &it.path);
            if is_repeat {
                *earlier = Entry { note: Some("unmerged".to_owned()), ..later.clone() };
            }
            is_repeat
        });
        conversion::as_stored(entries.iter_mut().flat_map(|it| it.old.iter_mut().chain(&mut it.new)));
        Ok(entries)
    }

    /// One record of `--raw`: `:old-mode new-mode old-hash new-hash status`, and the path.
    fn entry(&self, record: &[u8], path: &[u8]) -> Result<Entry> {
        let record = String::from_utf8_lossy(record);
        let fields: Vec<&str> = record.trim_start_matches(['\n', ':']).split(' ').collect();
        let [old_mode, new_mode, old_hash, new_hash, status] = fields[..] else {
            let path = String::from_utf8_lossy(path);
            bail!("git: cannot compare more than two versions of {path}; name at most two revisions");
        };
        let path = path_from(path);
        let location = self.work_tree.as_ref().map(|top| top.join(&path));
        let version = |mode: &str, hash: &str, side: &str| {
            let origin = match (mode, location.as_ref().filter(|_| hash.bytes().all(|digit| digit == b'0'))) {
                _ if status == "U" => Origin::Opaque("unmerged", side.to_owned()),
                ("000000", _) => return None,
                ("160000", _) => Origin::Opaque("submodule", format!("{hash} {side}")),
                ("120000", _) => Origin::Opaque("symbolic link", hash.to_owned()),
                (_, Some(in_work_tree)) => Origin::File(in_work_tree.clone()),
                (_, None) => Origin::Blob(self.objects.clone(), hash.into()),
            };
            Some(Version { path: path.clone(), location: location.clone(), origin })
        };
        Ok(Entry {
            old: version(old_mode, old_hash, "old"),
            new: version(new_mode, new_hash, "new"),
            note: mode_change(old_mode, new_mode),
        })
    }

    /// The newer side of what `git diff` compares for these revisions.
    fn newer_side(&self, staged: bool, revisions: &[OsString]) -> Result<Snapshot> {
        // Two plain names need no process to tell which is the newer.
        let is_plain = |word: &str| {
            !word.starts_with('^') && ["..", "^!", "^@", "^-", ":"].iter().all(|it| !word.contains(it))
        };
        if let (false, [older, newer]) = (staged, revisions)
            && let Some((older, newer)) = older.to_str().zip(newer.to_str())
            && is_plain(older)
            && is_plain(newer)
        {
            return Ok(Snapshot::Revision(newer.to_owned()));
        }
        let resolved = output(git(["rev-parse", "--revs-only", "--end-of-options"]).args(revisions))?;
        let resolved = String::from_utf8_lossy(&resolved);
        let lines: Vec<&str> = resolved.lines().filter(|line| !line.starts_with('-')).collect();
        Ok(match lines[..] {
            _ if staged => Snapshot::Index,
            [] | [_] => Snapshot::WorkTree,
            [.., newer] if !newer.starts_with('^') => Snapshot::Revision(newer.to_owned()),
            [newer, ..] => Snapshot::Revision(newer.to_owned()),
        })
    }

    /// The regular files on the newer side of what `git diff` compares.
    pub fn newer_files(&self, staged: bool, revisions: &[OsString]) -> Result<Vec<Version>> {
        match self.newer_side(staged, revisions)? {
            Snapshot::Revision(id) => self.files_of_commit(&id),
            side => {
                let listing = output(&mut git(["ls-files", "--stage", "-z", "--full-name", "--", ":/"]))?;
                Ok(self.listed(&listing, 1, matches!(side, Snapshot::WorkTree)))
            }
        }
    }

    pub fn files_of_commit(&self, id: &str) -> Result<Vec<Version>> {
        Ok(self.listed(
            &output(&mut git(["ls-tree", "-r", "-z", "--full-tree", "--end-of-options", id]))?,
            2,
            false,
        ))
    }

    /// Each record has a mode, further fields of which one is the hash, a tab and a path.
    fn listed(&self, listing: &[u8], hash_field: usize, is_on_disk: bool) -> Vec<Version> {
        let version = |record: &[u8]| {
            let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
            let (hash, path) = (fields.split(|&byte| byte == b' ').nth(hash_field)?, path_from(&path[1..]));
            let location = self.work_tree.as_ref().map(|top| top.join(&path));
            let origin = if is_on_disk {
                Origin::File(location.clone()?)
            } else {
                Origin::Blob(self.objects.clone(), hash.into())
            };
            Some(Version { path, location, origin })
        };
        listing
            .split(|&byte| byte == 0)
            .filter(|record| record.starts_with(b"100"))
            .filter_map(version)
            .collect()
    }
}
