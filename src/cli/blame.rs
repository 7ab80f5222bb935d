//! `fortdiff blame`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use fortdiff_parser::Suffix;
use fortdiff_report::blame::{self, BlamedLine, CommitDetails, Signature};
use fortdiff_rewrite::Layout;
use indexmap::IndexSet;

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;
use crate::engine::{Blame, Engine, Loaded};
use crate::inputs::git::Repository;

#[derive(Debug, Args)]
pub struct Request {
    /// The file, after a revision or a range unless it is that of the working tree
    #[arg(value_name = "[REV] FILE", num_args = 1..=2, required = true)]
    words: Vec<OsString>,
    /// Only these lines, as `10,20`, `10,+5` or `10,`; may be repeated
    #[arg(short = 'L', value_name = "A,B", value_parser = line_range)]
    ranges: Vec<(usize, usize)>,
    /// For editors, as `git blame --porcelain`
    #[arg(short, long)]
    porcelain: bool,
    /// The same, with the commit's details at every line
    #[arg(long)]
    line_porcelain: bool,
}

/// The first line and the last, from 1.
fn line_range(text: &str) -> Result<(usize, usize)> {
    let (first, last) = text.split_once(',').unwrap_or((text, ""));
    let first: usize = if first.is_empty() { 1 } else { first.parse()? };
    let last = match last.strip_prefix('+') {
        Some(count) => first.saturating_add(count.parse()?).saturating_sub(1),
        None if last.is_empty() => usize::MAX,
        None => last.parse()?,
    };
    ensure!(0 < first && first <= last, "lines count from 1, and the first comes before the last");
    Ok((first, last))
}

/// What git says of a line that is in no commit.
fn uncommitted() -> CommitDetails {
    let time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_secs()).to_string();
    let author = Signature {
        name: "Not Committed Yet".into(),
        mail: "not.committed.yet".into(),
        time,
        date: String::new(),
    };
    CommitDetails { committer: author.clone(), author, summary: "Not committed yet".into() }
}

pub fn run(engine: &Engine, request: &Request, common: &Common) -> Result<Status> {
    ensure!(!common.anonymize, "blame names files and authors, so it cannot take --anonymize");
    ensure!(matches!(common.format(), Format::Text | Format::Json), "`blame` takes --format text or json");
    let (file, revisions) = request.words.split_last().context("`blame` needs a file")?;
    let repository = Repository::discover()?;
    let path = repository.path_from_top(&PathBuf::from(file))?;
    let graph = repository.graph(revisions.first().map_or("HEAD".as_ref(), OsString::as_os_str))?;
    let (tip, _) = graph.first().context("the range has no commit")?;
    let version = match revisions.is_empty().then(|| repository.in_work_tree(&path)).flatten() {
        Some(version) => version,
        None => repository
            .lookup()?
            .file(tip, &path)?
            .with_context(|| format!("{}: commit {tip:.12} has no such file", path.display()))?,
    };
    let (name, options) = (version.name(), engine.config.options(&version, Suffix::Unknown));
    let document = match engine.load(&version, options) {
        Loaded::Code(document) => document,
        Loaded::Failed(reason) => bail!(reason),
        _ => bail!("{name}: it is not Fortran or C; use `git blame`, or give --language"),
    };
    let count = document.lines().count();
    ensure!(
        request.ranges.iter().all(|it| it.0 <= count),
        "{name}: it has only {}",
        fortdiff_diff::counted(count, "line")
    );
    let is_wanted = |at: usize| {
        request.ranges.is_empty() || request.ranges.iter().any(|it| (it.0..=it.1).contains(&(at + 1)))
    };
    let found = Blame::run((engine, &repository), &graph, (version, &document), &is_wanted)?;

    let commits: IndexSet<&str> = found.iter().flatten().filter_map(|it| it.commit.as_deref()).collect();
    let (details, uncommitted, no_commit) =
        (repository.details(&Vec::from_iter(commits))?, uncommitted(), "0".repeat(tip.len()));
    let mut lines = Vec::new();
    for (at, origin) in
        found.iter().enumerate().filter(|it| is_wanted(it.0)).filter_map(|it| Some((it.0, it.1.as_ref()?)))
    {
        let commit = origin.commit.as_deref().unwrap_or(&no_commit);
        lines.push(BlamedLine {
            number: at + 1,
            text: Layout::of(&document).line(at),
            commit,
            details: details.get(commit).unwrap_or(&uncommitted),
            original_path: origin.path.to_string_lossy().into_owned(),
            original_number: origin.line + 1,
        });
    }
    let report = match common.format() {
        _ if request.porcelain || request.line_porcelain => blame::porcelain(&lines, request.line_porcelain),
        Format::Json => blame::json(&lines, &name).into(),
        _ => blame::text(&lines, &name).into(),
    };
    Output::deliver(common, &report).map(|()| Status::Within)
}
