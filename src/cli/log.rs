//! `fortdiff show` and `fortdiff log`: one report for each commit, in memory that does not grow with the history.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;

use anyhow::{Result, ensure};
use fortdiff_results::Commit;
use rayon::prelude::*;

use super::arguments::{Commits, Common};
use super::output::{Output, Progress};
use super::reporter::{Frame, Reporter};
use super::{Status, compare};
use crate::engine::{Engine, Project};
use crate::inputs::Entry;
use crate::inputs::git::Repository;

/// Commits are compared together until they have this many files, so that small ones fill the cores.
const BATCH_FILES: usize = 48;

/// `fortdiff show`, which unlike `log` takes every format.
pub fn show(
    reporter: &Reporter,
    engine: &Engine,
    revision: Option<&OsStr>,
    paths: &[OsString],
    common: &Common,
) -> Result<Status> {
    let (output, repository) = (Output::open(common)?, Repository::discover()?);
    let (commit, entries) = repository.commit(revision.unwrap_or("HEAD".as_ref()), paths)?;
    let project = Project::Commit { repository: &repository, commit: &commit, paths };
    let mut comparison = compare::compare_entries(engine, entries, project);
    let short = |id: &str| id.get(..12).unwrap_or(id).to_owned();
    comparison.versions =
        Some([commit.parents.first().map_or("nothing".to_owned(), |it| short(it)), short(&commit.id)]);
    compare::report(reporter, output, comparison, Frame::Commit(&commit))
}

pub fn run(
    reporter: &Reporter,
    engine: &Engine,
    Commits { options, oneline, selection }: &Commits,
    common: &Common,
) -> Result<Status> {
    ensure!(
        reporter.takes_commits(),
        "`log` takes --format text, json, xml or markdown; for one report on a range, use `fortdiff git A..B`"
    );
    ensure!(!oneline || reporter.is_text(), "--oneline takes --format text");
    let mut output = Output::open(common)?;
    let repository = Repository::discover()?;
    let mut history = repository.history(options, &selection.revisions, &selection.paths)?;
    // On a terminal the reports themselves show progress.
    let progress =
        (common.output.is_some() || !std::io::stdout().is_terminal()).then(|| Progress::new("commits", None));
    let compare = |(commit, entries): (Commit, Vec<Entry>)| {
        let project = Project::Commit { repository: &repository, commit: &commit, paths: &selection.paths };
        let (mut comparison, mut report) = (engine.compare_all(entries, project, &|| {}), Vec::new());
        if reporter.shows_commit(&comparison.files) {
            let frame = if *oneline { Frame::CommitLine(&commit) } else { Frame::Commit(&commit) };
            reporter.render(&mut comparison, frame, &mut |bytes| {
                report.extend_from_slice(bytes);
                Ok(())
            })?;
        }
        let mut outcome = reporter.outcome(&comparison.files);
        outcome.failures.iter_mut().for_each(|failure| *failure = format!("{}: {failure}", commit.id));
        progress.iter().for_each(Progress::tick);
        Ok((report, outcome))
    };
    let (mut status, mut opening) = (Status::Within, reporter.opening());
    while !output.is_closed {
        let (mut batch, mut files) = (Vec::new(), 0);
        while files < BATCH_FILES
            && let Some(commit) = history.next_commit()?
        {
            files += commit.1.len().max(1);
            batch.push(commit);
        }
        // Not before git has accepted the range.
        output.write(&std::mem::take(&mut opening))?;
        if batch.is_empty() {
            break;
        }
        for (report, outcome) in
            batch.into_par_iter().with_max_len(1).map(compare).collect::<Result<Vec<_>>>()?
        {
            output.write(&report)?;
            status = status.max(outcome.conclude());
        }
        output.flush()?;
    }
    output.write(&reporter.closing())?;
    output.finish().map(|()| status)
}
