//! The command line. It is public only so that the binary can call it.

mod arguments;
mod compare;
mod log;
mod output;
mod parse;
mod reporter;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command, Common};
use fortdiff_report::terminal::printable;

use crate::config::{Config, Reading};
use crate::engine::{self, Engine};

/// In the order of the exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Within,
    Above,
    Trouble,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::from_process();
    let pool = engine::thread_pool(arguments.common.jobs.map(usize::from));
    let status = pool.map_err(anyhow::Error::from).and_then(|pool| pool.install(|| run(&arguments)));
    ExitCode::from(status.unwrap_or_else(|error| complain(&format!("{error:#}"))) as u8)
}

fn run(Arguments { command, paths, common }: &Arguments) -> Result<Status> {
    let reading =
        Reading { language: common.language, form: common.form, fixed_line_length: common.fixed_line_length };
    let engine =
        Engine::new(Config::load(reading, &common.exclude)?, common.anonymize, common.ignore_comments);
    match command {
        Some(_) if !paths.is_empty() => {
            anyhow::bail!("a command must come before its paths; see `fortdiff --help`")
        }
        None => compare::paths(&engine, paths, common),
        Some(Command::Git { staged, selection }) => compare::revisions(&engine, *staged, selection, common),
        Some(Command::Log { options, selection }) => {
            log::run(&engine.remembering_blobs(), options, selection, common)
        }
        Some(Command::Parse { summary, paths }) => parse::run(&engine, paths, *summary, common),
    }
}

fn complain(message: &str) -> Status {
    let lines: Vec<_> = message.trim_end().lines().map(printable).collect();
    // With standard error closed there is nowhere left to say anything.
    let _ = writeln!(std::io::stderr(), "fortdiff: {}", lines.join("\n"));
    Status::Trouble
}

impl Common {
    fn format(&self) -> arguments::Format {
        self.format.unwrap_or(if self.anonymize { arguments::Format::Json } else { arguments::Format::Text })
    }
}
