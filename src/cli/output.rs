//! Where a report goes: a pager, standard output, or a file that appears only when it is whole.

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anstream::AutoStream;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::arguments::Common;
use super::whole_file::WholeFile;

/// How long work goes on before a progress bar appears.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Output {
    sink: Option<Sink>,
    may_page: bool,
    /// The reader has gone, which is no error.
    pub is_closed: bool,
}

enum Sink {
    Stdout(BufWriter<io::Stdout>),
    Pager(Child),
    File(WholeFile),
}

fn is_paged_by_git() -> bool {
    env::var_os("GIT_PAGER_IN_USE").is_some()
}

impl Common {
    pub fn uses_color(&self) -> bool {
        match self.color {
            clap::ColorChoice::Always => true,
            clap::ColorChoice::Never => false,
            clap::ColorChoice::Auto => {
                let is_forbidden = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
                let is_wanted =
                    AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never || is_paged_by_git();
                self.output.is_none() && is_wanted && !is_forbidden
            }
        }
    }

    /// The columns to fill; `None` for a pipe or a file.
    pub fn columns(&self) -> Option<usize> {
        let is_on_screen = self.output.is_none() && (io::stdout().is_terminal() || is_paged_by_git());
        let of_terminal = || terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        let of_git =
            || env::var("COLUMNS").ok()?.parse().ok().filter(|&columns| columns <= usize::from(u16::MAX));
        self.width.or_else(|| is_on_screen.then(|| of_terminal().or_else(of_git)).flatten())
    }
}

impl Output {
    pub fn open(common: &Common) -> Result<Self> {
        let sink = common.output.as_deref().map(WholeFile::create).transpose()?.map(Sink::File);
        let is_called_by_git = env::var_os("GIT_DIFF_PATH_COUNTER").is_some();
        // pre-commit gives a hook a terminal of its own, on which nobody sees a pager.
        let is_hook = env::var_os("PRE_COMMIT").is_some();
        let may_page = !common.no_pager && !is_called_by_git && !is_hook && io::stdout().is_terminal();
        Ok(Self { sink, may_page, is_closed: false })
    }

    /// Writes a whole report that is already at hand.
    pub fn deliver(common: &Common, report: &[u8]) -> Result<()> {
        let mut output = Self::open(common)?;
        output.write(report)?;
        output.finish()
    }

    /// The pager starts at the first write, so that it hides neither progress nor early errors.
    fn writer(&mut self) -> Option<&mut dyn Write> {
        let may_page = self.may_page;
        let start = || {
            may_page
                .then(pager)
                .flatten()
                .map_or_else(|| Sink::Stdout(BufWriter::with_capacity(1 << 16, io::stdout())), Sink::Pager)
        };
        match self.sink.get_or_insert_with(start) {
            Sink::Stdout(stdout) => Some(stdout),
            Sink::Pager(child) => Some(child.stdin.as_mut()?),
            Sink::File(file) => Some(&mut file.writer),
        }
    }

    fn check(&mut self, result: Option<io::Result<()>>) -> Result<()> {
        match result {
            Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(error).context("cannot write the report; make room, or give another --output")
            }
            result => {
                self.is_closed |= !matches!(result, Some(Ok(())));
                Ok(())
            }
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let result = if self.is_closed { None } else { self.writer().map(|writer| writer.write_all(bytes)) };
        self.check(result)
    }

    pub fn flush(&mut self) -> Result<()> {
        let result = self.writer().map(Write::flush);
        self.check(result)
    }

    /// Completes the file, or waits for the reader to leave the pager.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        match self.sink.take_if(|sink| matches!(sink, Sink::File(_))) {
            Some(Sink::File(file)) => file.finish(),
            _ => Ok(()),
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Some(Sink::Pager(pager)) = &mut self.sink {
            // How the pager ends says nothing about the comparison.
            let _ = pager.wait();
        }
    }
}

fn pager() -> Option<Child> {
    let mut command = match env::var("FORTDIFF_PAGER").or_else(|_| env::var("PAGER")) {
        Ok(line) if line.trim().is_empty() => return None,
        Ok(line) => {
            let mut shell = Command::new("sh");
            shell.args(["-c", &line]);
            shell
        }
        Err(_) => Command::new("less"),
    };
    if env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    command.stdin(Stdio::piped()).spawn().ok()
}

/// A count on standard error, if that is a terminal and the work takes a while.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(noun: &'static str, total: Option<usize>) -> Self {
        let template = if total.is_some() { "{bar:30} {pos}/{len} {msg}" } else { "{pos} {msg}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar =
            ProgressBar::with_draw_target(total.map(|total| total as u64), ProgressDrawTarget::hidden());
        Self(bar.with_style(style).with_message(noun))
    }

    pub fn tick(&self) {
        self.0.inc(1);
        if self.0.is_hidden() && self.0.elapsed() > PATIENCE && io::stderr().is_terminal() {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
