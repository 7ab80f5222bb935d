//! The command line. It is public only so that the binary can call it.

mod analyze;
mod arguments;
mod compare;
mod explain;
mod facts;
mod log;
mod output;
mod parse;
mod patch;
mod publication;
mod reporter;
mod review;
mod sources;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};
use arguments::{Arguments, Command, Common, Format, SchemaName};
use fortdiff_report::github::inert;
use fortdiff_report::json;
use fortdiff_xml::schemas;
use output::Output;
use reporter::Reporter;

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
    let config = match command {
        // A review takes its settings from a commit, and never from the working tree.
        Some(Command::Review(_)) => Config::default(),
        _ => Config::load(common.reading(), &common.exclude)?,
    };
    let engine = common.engine(config);
    let reporter = |engine: &Engine| Reporter::for_comparison(engine, common);
    match command {
        None => compare::paths(&engine, &reporter(&engine)?, paths, common),
        Some(_) if !paths.is_empty() => bail!("a command must come before its paths; see `fortdiff --help`"),
        Some(Command::Git(revisions)) => compare::revisions(&engine, &reporter(&engine)?, revisions, common),
        Some(Command::Log(commits)) => {
            log::run(&reporter(&engine)?, &engine.remembering_blobs(), commits, common)
        }
        Some(Command::Parse { summary, tags, paths }) => parse::run(&engine, paths, *summary, *tags, common),
        Some(Command::Analyze(options)) => analyze::run(&engine, options, common),
        Some(Command::Explain { rule }) => explain::run(rule.as_deref(), common),
        Some(Command::Patch { reverse, old, script }) => patch::run(&engine, old, script, *reverse, common),
        Some(Command::Facts { all, paths, comparison }) => {
            facts::run(engine, paths, comparison.as_ref(), *all, common)
        }
        Some(Command::Review(options)) => review::run(options, common),
        Some(Command::Schema { name }) => {
            let text = match name {
                SchemaName::Tree => schemas::trees(),
                SchemaName::Script => schemas::scripts(),
                SchemaName::Facts => schemas::facts(),
                SchemaName::Vocabulary => schemas::vocabulary(),
                SchemaName::Report => json::REPORT_SCHEMA.to_owned(),
                SchemaName::Analysis => fortdiff_report::surveys::ANALYSIS_SCHEMA.to_owned(),
                SchemaName::Parse => json::PARSE_SCHEMA.to_owned(),
            };
            Output::deliver(common, text.as_bytes()).map(|()| Status::Within)
        }
    }
}

fn complain(message: &str) -> Status {
    // With standard error closed there is nowhere left to say anything.
    let _ = writeln!(std::io::stderr(), "fortdiff: {}", inert(message.trim_end()));
    Status::Trouble
}

impl Common {
    fn reading(&self) -> Reading {
        Reading { language: self.language, form: self.form, fixed_line_length: self.fixed_line_length }
    }

    fn engine(&self, config: Config) -> Engine {
        let mut engine = Engine::new(config, self.anonymize, self.ignore_comments);
        // A script needs its digests even if it has no edits.
        engine.parses_identical_pair = self.format() == Format::Xml;
        engine.skips_analyses = self.no_analysis;
        engine
    }

    fn format(&self) -> Format {
        self.format.unwrap_or(if self.anonymize { Format::Json } else { Format::Text })
    }
}
