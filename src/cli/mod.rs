//! The command line. It is public only so that the binary can call it.

mod analyze;
mod api;
mod arguments;
mod blame;
mod code_patch;
mod compare;
mod delay;
mod dump_ir;
mod explain;
mod facts;
mod hook;
mod log;
mod manuals;
mod merge;
mod output;
mod parse;
mod patch;
mod publication;
mod reporter;
mod review;
mod setup_git;
mod sources;
mod whole_file;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use arguments::{Arguments, Command, Common, Format, SchemaName};
use fortdiff_parser::Suffix;
use fortdiff_report::github::inert;
use fortdiff_report::json;
use fortdiff_xml::schemas;
use output::Output;
use reporter::Reporter;

use crate::config::{BuildFlags, Config, Reading};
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

fn run(arguments: &Arguments) -> Result<Status> {
    arguments.check_output()?;
    let Arguments { command, paths, common } = arguments;
    let Some(command) = command else {
        let engine = common.configured_engine()?;
        return compare::paths(&engine, &Reporter::for_comparison(&engine, common)?, paths, common);
    };
    ensure!(paths.is_empty(), "a command must come before its paths; see `fortdiff --help`");
    let print = |text: &[u8]| Output::deliver(common, text).map(|()| Status::Within);
    match command {
        Command::Git(revisions) => {
            let engine = common.configured_engine()?;
            compare::revisions(&engine, &Reporter::for_comparison(&engine, common)?, revisions, common)
        }
        Command::Blame(request) => blame::run(&common.configured_engine()?, request, common),
        Command::Log { commits, all, ignore_revs, procedure } => {
            let (engine, mut commits) = (common.configured_engine()?, commits.clone());
            commits.options.all_refs = *all;
            let reporter = Reporter::for_comparison(&engine, common)?;
            match procedure {
                Some(name) => log::of_procedure(&reporter, &engine, (name, &commits), common),
                None if *ignore_revs => {
                    log::run(&reporter.listing_revisions_to_ignore()?, &engine, &commits, common)
                }
                None => log::run(&reporter, &engine, &commits, common),
            }
        }
        Command::Show { revision, paths } => {
            let engine = common.configured_engine()?;
            log::show(
                &Reporter::for_comparison(&engine, common)?,
                &engine,
                revision.as_deref(),
                paths,
                common,
            )
        }
        Command::Merge(request) => merge::run(request, common),
        Command::Api(request) => api::run(&common.configured_engine()?, request, common),
        Command::Parse { summary, tags, paths } => {
            parse::run(&common.configured_engine()?, paths, *summary, *tags, common)
        }
        Command::Analyze(options) => analyze::run(&common.configured_engine()?, options, common),
        Command::Patch(_) if common.build.chooses_build() => {
            bail!("`patch` writes the source for all builds, and takes none")
        }
        Command::Patch(request) => patch::run(&common.configured_engine()?, request, common),
        Command::Facts { all, paths, comparison } => {
            facts::run(common.configured_engine()?, paths, comparison.as_ref(), *all, common)
        }
        Command::Review(options) => review::run(options, common),
        Command::Hook { files } => hook::run(&common.configured_engine()?, files, common),
        Command::Explain { rule } => explain::run(rule.as_deref(), common),
        Command::Schema { name } => print(schema(*name).as_bytes()),
        Command::SetupGit(options) => print(setup_git::run(options)?.as_bytes()),
        Command::Completions { shell } => print(&manuals::completions(*shell)),
        Command::ManPage => print(&manuals::man_page()?),
    }
}

fn schema(name: SchemaName) -> String {
    match name {
        SchemaName::Tree => schemas::trees(),
        SchemaName::Script => schemas::scripts(),
        SchemaName::Facts => schemas::facts(),
        SchemaName::Vocabulary => schemas::vocabulary(),
        SchemaName::Report => json::REPORT_SCHEMA.to_owned(),
        SchemaName::Analysis => fortdiff_report::surveys::ANALYSIS_SCHEMA.to_owned(),
        SchemaName::Api => fortdiff_report::interfaces::API_SCHEMA.to_owned(),
        SchemaName::Parse => json::PARSE_SCHEMA.to_owned(),
    }
}

fn complain(message: &str) -> Status {
    remark(message);
    Status::Trouble
}

fn remark(message: &str) {
    // With standard error closed there is nowhere left to say anything.
    let _ = writeln!(std::io::stderr(), "fortdiff: {}", inert(message.trim_end()));
}

impl Arguments {
    /// Only `patch` and `merge` make a new version of a file, and may write it in place.
    fn check_output(&self) -> Result<()> {
        let Some(output) = self.common.output.as_ref().filter(|it| it.is_file()) else { return Ok(()) };
        let is_output = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|it| output.canonicalize().is_ok_and(|own| own == it))
        };
        let is_source = Suffix::of(output) != Suffix::Unknown && self.common.format != Some(Format::Source);
        let is_input = match &self.command {
            Some(Command::Patch(request)) => is_output(&request.script),
            Some(Command::Merge(_)) => false,
            Some(Command::Parse { paths, .. }) => is_source || paths.iter().any(is_output),
            _ => is_source || self.paths.iter().any(is_output),
        };
        ensure!(
            !is_input,
            "{}: --output would replace a source file or an input; give another name",
            output.display()
        );
        Ok(())
    }
}

impl Common {
    fn reading(&self) -> Reading {
        Reading { language: self.language, form: self.form, fixed_line_length: self.fixed_line_length }
    }

    /// With the settings of the working directory.
    fn configured_engine(&self) -> Result<Engine> {
        self.engine(Config::load(self.reading(), &self.exclude)?)
    }

    fn engine(&self, config: Config) -> Result<Engine> {
        self.engine_for(config, &self.build)
    }

    fn engine_for(&self, mut config: Config, build: &BuildFlags) -> Result<Engine> {
        ensure!(
            !(self.affected && self.anonymize),
            "--affected names units in other files, so it cannot take --anonymize"
        );
        config.choose_build(build)?;
        let mut engine = Engine::new(config, self.anonymize, self.ignore_comments);
        // A script needs its digests even if it has no edits.
        engine.parses_identical_pair = self.format() == Format::Xml;
        (engine.skips_analyses, engine.lists_affected) = (self.no_analysis, self.affected);
        engine.config.analyses.is_whole_program |= self.whole_program;
        Ok(engine)
    }

    fn format(&self) -> Format {
        self.format.unwrap_or(if self.anonymize { Format::Json } else { Format::Text })
    }
}
