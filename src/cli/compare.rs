//! `fortdiff OLD NEW` and `fortdiff git`.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use fortdiff_parser::Suffix;
use fortdiff_results::Comparison;
use rustc_hash::FxHashSet;

use super::Status;
use super::arguments::{Common, Revisions, Selection};
use super::output::{Output, Progress};
use super::reporter::{Frame, Reporter};
use crate::engine::{Engine, Project};
use crate::inputs::git::Repository;
use crate::inputs::{Entry, Version, directories, external};

pub fn paths(engine: &Engine, reporter: &Reporter, paths: &[PathBuf], common: &Common) -> Result<Status> {
    let output = Output::open(common)?;
    if let Some(entry) = external::entry(paths) {
        // git stops at any status but 0, unless it is told to trust 1.
        let status =
            report(reporter, output, engine.compare_all(vec![entry], Project::None, &|| {}), Frame::OneFile)?;
        return Ok(if common.exit_code { status.min(Status::Above) } else { Status::Within });
    }
    let [old, new] = paths else {
        bail!("needs two files or two directories, and got {}; see `fortdiff --help`", paths.len());
    };
    let (comparison, frame) = compare_paths(engine, old, new, common)?;
    report(reporter, output, comparison, frame)
}

fn compare_paths(
    engine: &Engine,
    old: &Path,
    new: &Path,
    common: &Common,
) -> Result<(Comparison, Frame<'static>)> {
    let is_directory = |path: &Path| {
        let advice =
            "check the path; `fortdiff git` compares revisions, and `fortdiff --help` lists the commands";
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
    let version =
        |path: PathBuf| (path != Path::new("/dev/null")).then(|| Version::on_disk(path.clone(), path));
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
    report(reporter, output, compare_entries(engine, entries, project), Frame::Files { ignored: 0 })
}

pub fn compare_entries(engine: &Engine, entries: Vec<Entry>, project: Project) -> Comparison {
    let progress = Progress::new("files", Some(entries.len()));
    engine.compare_all(entries, project, &|| progress.tick())
}

fn report(reporter: &Reporter, output: Output, mut comparison: Comparison, frame: Frame) -> Result<Status> {
    reporter.deliver(output, &mut comparison, frame)?;
    let outcome = reporter.outcome(&comparison.files);
    // The process is about to end, which frees the trees faster than dropping them would.
    std::mem::forget(comparison);
    Ok(outcome.conclude())
}
