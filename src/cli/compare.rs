//! `fortdiff OLD NEW` and `fortdiff git`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use fortdiff_parser::Suffix;
use fortdiff_results::Comparison;
use rustc_hash::FxHashSet;

use super::Status;
use super::arguments::{Common, Revisions, Selection};
use super::output::{Output, Progress};
use super::reporter::{Frame, Reporter};
use crate::engine::{Engine, Project};
use crate::inputs::git::{Repository, as_stored_from_external};
use crate::inputs::{Entry, Origin, Version, directories, external};

const STANDARD_INPUT: &str = "-";

pub fn paths(engine: &Engine, reporter: &Reporter, paths: &[PathBuf], common: &Common) -> Result<Status> {
    let external = external::entry(paths);
    if let Some(selection) = as_revisions(paths).filter(|_| external.is_none()) {
        return revisions(engine, reporter, &Revisions { staged: false, selection }, common);
    }
    let output = Output::open(common)?;
    if let Some(mut entry) = external {
        as_stored_from_external(&mut entry);
        // git stops at any status but 0, unless it is told to trust 1.
        let status =
            report(reporter, output, engine.compare_all(vec![entry], Project::None, &|| {}), Frame::OneFile)?;
        return Ok(if common.exit_code { status.min(Status::Above) } else { Status::Within });
    }
    let [old, new] = paths else {
        bail!("needs two files or two directories, and got {}; see `fortdiff --help`", paths.len());
    };
    let (mut comparison, frame) = compare_paths(engine, old, new, common)?;
    comparison.versions = Some([old, new].map(|it| it.display().to_string()));
    report(reporter, output, comparison, frame)
}

/// The words as revisions and paths, if the first names no file and git knows it.
fn as_revisions(words: &[PathBuf]) -> Option<Selection> {
    let is_no_file = |word: &&PathBuf| *word != STANDARD_INPUT && word.symlink_metadata().is_err();
    words.first().filter(is_no_file)?;
    let repository = Repository::discover().ok()?;
    let count = words
        .iter()
        .take_while(is_no_file)
        .take_while(|it| repository.knows_revision(it.as_os_str()))
        .count();
    let mut revisions: Vec<OsString> = words.iter().map(OsString::from).collect();
    let paths = revisions.split_off(count);
    // A misspelt revision would otherwise be a path that matches nothing.
    let has_typo = count < 2 && words[count..].iter().any(|it| is_no_file(&it));
    (count > 0 && !has_typo).then_some(Selection { revisions, paths })
}

/// The name of the file that `git difftool` has written a version of, under a temporary name.
fn name_from_difftool(old: &Path, new: &Path) -> Option<PathBuf> {
    let is_temporary =
        |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"git-blob-"));
    match [old, new].map(is_temporary) {
        [false, false] => None,
        _ if let Some(name) = std::env::var_os("BASE") => Some(name.into()),
        [true, false] if new != "/dev/null" => Some(new.into()),
        [true, _] => old.file_name().map(PathBuf::from),
        [false, true] => new.file_name().map(PathBuf::from),
    }
}

fn compare_paths(
    engine: &Engine,
    old: &Path,
    new: &Path,
    common: &Common,
) -> Result<(Comparison, Frame<'static>)> {
    ensure!(old != STANDARD_INPUT || new != STANDARD_INPUT, "only one version can come from standard input");
    let is_directory = |path: &Path| {
        if path == STANDARD_INPUT {
            return Ok(false);
        }
        let advice = "check the path or the revision; `fortdiff --help` lists the commands";
        path.metadata()
            .map(|it| it.is_dir())
            .map_err(|error| anyhow!("{}: {error}; {advice}", path.display()))
    };
    // As with `diff`, a directory beside a file stands for its file of that name.
    let inside = |directory: &Path, file: &Path| directory.join(file.file_name().unwrap_or_default());
    let (old, new) = match (is_directory(old)?, is_directory(new)?) {
        (true, true) => {
            let entries = directories::entries(old, new, !common.no_ignore);
            let all: Vec<Version> = entries.iter().filter_map(|entry| entry.new.clone()).collect();
            let ignored = if common.no_ignore { 0 } else { count_ignored(engine, [old, new], &entries) };
            return Ok((compare_entries(engine, entries, Project::Files(&all)), Frame::Files { ignored }));
        }
        (true, false) => (inside(old, new), new.into()),
        (false, true) => (old.into(), inside(new, old)),
        (false, false) => (old.into(), new.into()),
    };
    let name = common.path.clone().or_else(|| name_from_difftool(&old, &new));
    let version = |path: PathBuf| {
        let shown = name.clone().unwrap_or(path.clone());
        if path == Path::new(STANDARD_INPUT) {
            return Some(Version::new(shown, Origin::standard_input()));
        }
        let location = Some(shown.clone());
        (path != Path::new("/dev/null")).then_some(Version {
            path: shown,
            location,
            origin: Origin::File(path),
        })
    };
    Ok((engine.compare_pair(&Entry::pair(version(old), version(new))), Frame::OneFile))
}

/// The source files that differ between two directories and are not among the entries.
fn count_ignored(engine: &Engine, [old, new]: [&Path; 2], entries: &[Entry]) -> usize {
    let listed: FxHashSet<&Path> =
        entries.iter().flat_map(Entry::versions).map(|it| it.path.as_path()).collect();
    let is_hidden_source = |version: &Version| {
        !listed.contains(version.path.as_path())
            && engine.config.options(version, Suffix::Unknown).is_some()
            && !engine.config.excludes(version)
    };
    let bytes = |version: &Option<Version>| version.as_ref().and_then(|it| it.read().ok());
    let all = directories::entries(old, new, false);
    all.iter().filter(|it| it.versions().any(is_hidden_source) && bytes(&it.old) != bytes(&it.new)).count()
}

pub fn revisions(
    engine: &Engine,
    reporter: &Reporter,
    revisions: &Revisions,
    common: &Common,
) -> Result<Status> {
    let (output, repository) = (Output::open(common)?, Repository::discover()?);
    let Revisions { staged, selection: Selection { revisions, paths } } = revisions;
    let entries = repository.changes(*staged, revisions, paths)?;
    let project = Project::Git { repository: &repository, staged: *staged, revisions, paths };
    let mut comparison = compare_entries(engine, entries, project);
    comparison.versions = Some(version_names(*staged, revisions));
    report(reporter, output, comparison, Frame::Files { ignored: 0 })
}

/// What `git diff` compares for these revisions, in the user's words.
fn version_names(staged: bool, revisions: &[OsString]) -> [String; 2] {
    let words: Vec<String> = revisions.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let named = |end: &str| if end.is_empty() { "HEAD" } else { end }.to_owned();
    let newest = if staged { "the index" } else { "the working tree" }.to_owned();
    match &words[..] {
        [] => [if staged { "HEAD" } else { "the index" }.to_owned(), newest],
        [range] if let Some((from, to)) = range.split_once("...") => {
            [format!("the merge base with {}", named(from)), named(to)]
        }
        [range] if let Some((from, to)) = range.split_once("..") => [named(from), named(to)],
        [only] => [only.clone(), newest],
        [first, .., last] => [first.clone(), last.clone()],
    }
}

pub fn compare_entries(engine: &Engine, entries: Vec<Entry>, project: Project) -> Comparison {
    let progress = Progress::new("files", Some(entries.len()));
    engine.compare_all(entries, project, &|| progress.tick())
}

pub fn report(
    reporter: &Reporter,
    output: Output,
    mut comparison: Comparison,
    frame: Frame,
) -> Result<Status> {
    reporter.deliver(output, &mut comparison, frame)?;
    let outcome = reporter.outcome(&comparison.files);
    // The process is about to end, which frees the trees faster than dropping them would.
    std::mem::forget(comparison);
    Ok(outcome.conclude())
}
