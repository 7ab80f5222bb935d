//! `fortdiff log`: one report for each commit, in memory that does not grow with the history.

use std::io::IsTerminal;

use anyhow::Result;
use fortdiff_diff::{Commit, FileDiff};
use rayon::prelude::*;

use super::Status;
use super::arguments::{Common, Selection};
use super::output::{Output, Progress};
use super::reporter::{Frame, Outcome, Reporter};
use crate::engine::{Bystanders, Engine};
use crate::inputs::Entry;
use crate::inputs::git::{HistoryOptions, Repository};

/// Commits are compared together until they have this many files, so that small ones fill the cores.
const BATCH_FILES: usize = 48;

pub fn run(
    engine: &Engine,
    options: &HistoryOptions,
    selection: &Selection,
    common: &Common,
) -> Result<Status> {
    let reporter = Reporter::new(engine, common)?;
    let render = |commit: &Commit, files: &[FileDiff]| {
        let mut report = Vec::new();
        reporter.render(files, Frame::Commit(commit), &mut |bytes| {
            report.extend_from_slice(bytes);
            Ok(())
        })?;
        Ok((report, reporter.outcome(files)))
    };
    let mut output = Output::open(common)?;
    let status = each_commit(engine, (options, selection), common, &mut output, &render)?;
    output.finish()?;
    Ok(status)
}

type Render<'a> = dyn Fn(&Commit, &[FileDiff]) -> Result<(Vec<u8>, Outcome)> + Sync + 'a;

/// Writes what `render` makes of each commit, in git's order.
pub fn each_commit(
    engine: &Engine,
    (options, selection): (&HistoryOptions, &Selection),
    common: &Common,
    output: &mut Output,
    render: &Render,
) -> Result<Status> {
    let repository = Repository::discover()?;
    let mut history = repository.history(options, &selection.revisions, &selection.paths)?;
    // On a terminal the reports themselves show progress.
    let progress =
        (common.output.is_some() || !std::io::stdout().is_terminal()).then(|| Progress::new("commits", None));
    let compare = |(mut commit, entries): (Commit, Vec<Entry>)| {
        if engine.anonymize {
            commit = Commit { author: String::new(), subject: String::new(), ..commit };
        }
        let (report, mut outcome) =
            render(&commit, &engine.compare_all(entries, Bystanders::Unread, &|| {}))?;
        outcome.failures.iter_mut().for_each(|failure| *failure = format!("{}: {failure}", commit.id));
        progress.iter().for_each(Progress::tick);
        Ok((report, outcome))
    };
    let mut status = Status::Within;
    while !output.is_closed {
        let (mut batch, mut files) = (Vec::new(), 0);
        while files < BATCH_FILES
            && let Some(commit) = history.next_commit()?
        {
            files += commit.1.len().max(1);
            batch.push(commit);
        }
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
    Ok(status)
}
