//! `fortdiff show` and `fortdiff log`: one report for each commit, in memory that does not grow with the history.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;

use anyhow::{Result, ensure};
use fortdiff_results::{Commit, Comparison};
use rayon::prelude::*;

use super::arguments::{Commits, Common, Format, Selection};
use super::output::{Output, Progress};
use super::reporter::{Frame, Reporter};
use super::{Status, compare};
use crate::engine::{Engine, ProcedureHistory, Project};
use crate::inputs::Entry;
use crate::inputs::git::{HistoryOptions, Repository, prefetch};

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

impl Commits {
    fn check_format(&self, reporter: &Reporter) -> Result<()> {
        ensure!(
            reporter.takes_commits(),
            "`log` takes --format text, json, xml or markdown; for one report on a range, use `fortdiff git A..B`"
        );
        ensure!(!self.oneline || reporter.is_text(), "--oneline takes --format text");
        Ok(())
    }

    /// Empty if the commit is not to be shown.
    fn report(&self, reporter: &Reporter, commit: &Commit, comparison: &mut Comparison) -> Result<Vec<u8>> {
        let mut report = Vec::new();
        if reporter.shows_commit(&comparison.files) {
            let frame = if self.oneline { Frame::CommitLine(commit) } else { Frame::Commit(commit) };
            reporter.render(comparison, frame, &mut |bytes| {
                report.extend_from_slice(bytes);
                Ok(())
            })?;
        }
        Ok(report)
    }
}

/// `fortdiff log --procedure`. Every commit is read, since one that the user filters out may rename the procedure.
pub fn of_procedure(
    reporter: &Reporter,
    engine: &Engine,
    (name, commits): (&str, &Commits),
    common: &Common,
) -> Result<Status> {
    commits.check_format(reporter)?;
    ensure!(
        !common.anonymize && common.format() != Format::Xml,
        "--procedure takes --format text, json or markdown, and no --anonymize"
    );
    let Commits { options, selection: Selection { revisions, paths }, .. } = commits;
    let (mut output, repository) = (Output::open(common)?, Repository::discover()?);
    let walk = HistoryOptions {
        first_parent: options.first_parent,
        all_refs: options.all_refs,
        is_in_order: true,
        ..HistoryOptions::default()
    };
    let Some((tip, _)) = repository.history(&walk, revisions, &[])?.next_commit()? else {
        return output.finish().map(|()| Status::Within);
    };
    let mut procedure = ProcedureHistory::new(engine, &repository, name, (&tip.id, paths))?;
    let chosen = repository.commit_ids(&HistoryOptions { max_count: None, ..options.clone() }, revisions)?;
    // A merge repeats the edits of its branch.
    let mut history =
        repository.history(&HistoryOptions { no_merges: !options.first_parent, ..walk }, revisions, &[])?;
    let (mut status, mut held, mut count) = (Status::Within, Vec::new(), 0);
    while !output.is_closed
        && options.max_count.is_none_or(|most| count < most)
        && let Some((commit, entries)) = history.next_commit()?
    {
        let mut comparison =
            Comparison { files: procedure.changes(&commit, &entries), ..Comparison::default() };
        if comparison.files.is_empty()
            || !chosen.contains(&commit.id)
            || !reporter.shows_commit(&comparison.files)
        {
            continue;
        }
        count += 1;
        held.push(commits.report(reporter, &commit, &mut comparison)?);
        status = status.max(reporter.outcome(&comparison.files).conclude());
        if !options.reverse {
            output.write(&std::mem::take(&mut held).concat())?;
            output.flush()?;
        }
    }
    held.iter().rev().try_for_each(|report| output.write(report))?;
    output.finish().map(|()| status)
}

pub fn run(reporter: &Reporter, engine: &Engine, commits: &Commits, common: &Common) -> Result<Status> {
    commits.check_format(reporter)?;
    let Commits { options, selection, .. } = commits;
    let mut output = Output::open(common)?;
    let repository = Repository::discover()?;
    let mut history = repository.history(options, &selection.revisions, &selection.paths)?;
    // On a terminal the reports themselves show progress.
    let progress =
        (common.output.is_some() || !std::io::stdout().is_terminal()).then(|| Progress::new("commits", None));
    let compare = |(commit, entries): (Commit, Vec<Entry>)| {
        let project = Project::Commit { repository: &repository, commit: &commit, paths: &selection.paths };
        let mut comparison = engine.compare_all(entries, project, &|| {});
        let report = commits.report(reporter, &commit, &mut comparison)?;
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
        prefetch(
            batch
                .iter()
                .flat_map(|it| &it.1)
                .flat_map(Entry::versions)
                .filter(|it| !engine.config.excludes(it)),
        );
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
