//! The commits of `git log`, read as they come.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read, Seek, Split};
use std::iter::Peekable;
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, bail};
use fortdiff_results::Commit;
use rustc_hash::FxHashSet;

use super::{NOT_INSTALLED, RAW, Repository, complaint, git, operands, output};
use crate::inputs::Entry;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct HistoryOptions {
    /// Stop after this many commits
    #[arg(short = 'n', long, value_name = "N")]
    pub max_count: Option<usize>,
    /// Leave out merges, which are otherwise compared with their first parent
    #[arg(long)]
    pub no_merges: bool,
    /// Follow only the first parent of each merge
    #[arg(long)]
    pub first_parent: bool,
    /// Only commits after this date
    #[arg(long, visible_alias = "after", value_name = "DATE")]
    pub since: Option<String>,
    /// Only commits before this date
    #[arg(long, visible_alias = "before", value_name = "DATE")]
    pub until: Option<String>,
    /// Only commits whose author matches; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub author: Vec<String>,
    /// Only commits whose message matches; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub grep: Vec<String>,
    /// The oldest first
    #[arg(long)]
    pub reverse: bool,
    /// `facts log` has an `--all` of its own, so only `log` sets this.
    #[arg(skip)]
    pub all_refs: bool,
    /// No commit comes before one of its children, whatever their dates.
    #[arg(skip)]
    pub is_in_order: bool,
}

pub struct History<'r> {
    repository: &'r Repository,
    child: Child,
    fields: Peekable<Split<BufReader<ChildStdout>>>,
    /// A file, since a pipe that nobody reads would stall git.
    errors: std::fs::File,
}

impl HistoryOptions {
    fn flags(&self) -> Vec<String> {
        let switches = [
            ("--no-merges", self.no_merges),
            ("--first-parent", self.first_parent),
            ("--reverse", self.reverse),
            ("--all", self.all_refs),
            ("--date-order", self.is_in_order),
        ];
        let mut flags: Vec<String> =
            switches.iter().filter(|(_, is_set)| *is_set).map(|it| it.0.to_owned()).collect();
        flags.extend(self.max_count.map(|count| format!("--max-count={count}")));
        let valued = [
            ("since", self.since.as_slice()),
            ("until", self.until.as_slice()),
            ("author", &self.author),
            ("grep", &self.grep),
        ];
        for (name, values) in valued {
            flags.extend(values.iter().map(|value| format!("--{name}={value}")));
        }
        flags
    }
}

impl Repository {
    /// One commit, and those of its changed files that lie in these paths.
    pub fn commit(&self, revision: &OsStr, paths: &[OsString]) -> Result<(Commit, Vec<Entry>)> {
        let options = HistoryOptions { max_count: Some(1), ..HistoryOptions::default() };
        let found = self.history(&options, &[revision.into()], &[])?.next_commit()?;
        let (commit, all) = found.with_context(|| format!("{} names no commit", revision.display()))?;
        if paths.is_empty() {
            return Ok((commit, all));
        }
        // With paths, git goes on to the first commit that changes one of them.
        let filtered = self.history(&options, &[format!("{}^!", commit.id).into()], paths)?.next_commit()?;
        let entries = filtered.filter(|(own, _)| own.id == commit.id).map(|(_, entries)| entries);
        Ok((commit, entries.unwrap_or_default()))
    }
    pub fn commit_ids(&self, options: &HistoryOptions, revisions: &[OsString]) -> Result<FxHashSet<String>> {
        let listing = output(
            git(["log", "--format=%H", "--no-show-signature"])
                .args(options.flags())
                .args(operands(revisions, &[])),
        )?;
        Ok(String::from_utf8_lossy(&listing).lines().map(str::to_owned).collect())
    }

    pub fn history(
        &self,
        options: &HistoryOptions,
        revisions: &[OsString],
        paths: &[OsString],
    ) -> Result<History<'_>> {
        let mut command = git([
            "-c",
            "log.follow=false",
            "log",
            "--root",
            "--diff-merges=first-parent",
            "--no-show-signature",
        ]);
        command.args(RAW).args(["--encoding=UTF-8", "--format=%H%x00%P%x00%aN%x00%aI%x00%s"]);
        command.args(options.flags());
        let errors = tempfile::tempfile().context("cannot make a temporary file")?;
        command.args(operands(revisions, paths)).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut child = command.spawn().context(NOT_INSTALLED)?;
        let stdout = child.stdout.take().context("git log has no output")?;
        Ok(History { repository: self, child, fields: BufReader::new(stdout).split(0).peekable(), errors })
    }
}

impl History<'_> {
    fn field(&mut self) -> Result<Vec<u8>> {
        Ok(self.fields.next().context("git log ended in the middle of a commit")??)
    }

    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.field()?).trim_start_matches('\n').to_owned())
    }

    /// The next commit and the files that it changed.
    pub fn next_commit(&mut self) -> Result<Option<(Commit, Vec<Entry>)>> {
        if self.fields.peek().is_none() {
            if self.child.wait()?.success() {
                return Ok(None);
            }
            let mut message = Vec::new();
            self.errors.rewind()?;
            self.errors.read_to_end(&mut message)?;
            bail!("git: {}", complaint(&message));
        }
        let (id, parents) = (self.text()?, self.text()?.split_whitespace().map(str::to_owned).collect());
        let commit = Commit {
            id,
            parents,
            author: self.text()?.into(),
            date: self.text()?,
            subject: self.text()?.into(),
        };
        let mut entries = Vec::new();
        while let Some(record) = self
            .fields
            .next_if(|field| field.as_ref().is_ok_and(|it| it.trim_ascii_start().starts_with(b":")))
        {
            let path = self.field()?;
            entries.push(self.repository.entry(&record?, &path)?);
        }
        Ok(Some((commit, entries)))
    }
}

impl Drop for History<'_> {
    fn drop(&mut self) {
        // The reader may have stopped early.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
