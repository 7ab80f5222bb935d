//! The commits of `git log`, read as they come.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Seek, Split};
use std::iter::Peekable;
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, bail};
use fortdiff_results::Commit;

use super::{NOT_INSTALLED, RAW, Repository, complaint, git, operands};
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
}

pub struct History<'r> {
    repository: &'r Repository,
    child: Child,
    fields: Peekable<Split<BufReader<ChildStdout>>>,
    /// A file, since a pipe that nobody reads would stall git.
    errors: std::fs::File,
}

impl Repository {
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
        command.args(options.max_count.map(|count| format!("--max-count={count}")));
        command
            .args(options.no_merges.then_some("--no-merges"))
            .args(options.first_parent.then_some("--first-parent"));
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
