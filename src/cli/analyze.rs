//! `fortdiff analyze`, and the facts about one version.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use fortdiff_analysis::Extras;
use fortdiff_report::{Checked, Tally, json, surveys, terminal};
use fortdiff_results::Survey;
use fortdiff_tree::Document;
use fortdiff_xml::facts::{Exporter, Syntax};

use super::Status;
use super::arguments::{Common, Format, Threshold};
use super::output::Output;
use super::publication::Publication;
use super::reporter::{Outcome, text_options};
use super::sources::{Source, each_file, in_build, located_versions, source_files};
use crate::engine::{Engine, Project, ProjectTree};
use fortdiff_semantics::index::{Index, Version};

#[derive(Debug, Default, clap::Args)]
pub struct Options {
    /// Show each procedure's control tree, with what is live
    #[arg(long)]
    control_tree: bool,
    /// Show the loops that a directive such as UNROLL or TILE asks for
    #[arg(long)]
    expand: bool,
    /// Print each procedure as the analyses see it, in a form that may change between releases
    #[arg(long, conflicts_with_all = ["control_tree", "expand", "delay_transfers"])]
    dump_ir: bool,
    #[command(flatten)]
    delay: super::delay::Options,
    /// Files, or directories to search for source files; modules are looked up among them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Options {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }
}

/// Services find a file by its path from the top of the checkout, where a job starts.
fn from_working_directory(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let real = Path::new(path).canonicalize().ok().filter(|_| Path::new(path).is_absolute());
    let inside = [Some(Path::new(path)), real.as_deref()]
        .into_iter()
        .flatten()
        .find_map(|it| it.strip_prefix(&here).ok());
    inside.map_or(path.to_owned(), |it| it.to_string_lossy().into_owned())
}

type Surveyed<'a> = Result<(&'a Arc<Document>, &'a Survey), &'a str>;

/// Writes what `render` makes of each file and its survey, and counts the findings.
fn each_survey(
    engine: &Engine,
    (paths, extras): (&[PathBuf], Extras),
    common: &Common,
    (output, separator): (&mut Output, &[u8]),
    render: &(dyn Fn(&str, Surveyed) -> Vec<u8> + Sync),
) -> Result<(Outcome, Tally)> {
    let files = source_files(engine, paths, common);
    let versions = located_versions(&files);
    let tree = ProjectTree::new(engine, Project::Files(&versions));
    let files = in_build(files, &tree);
    let (index, alarms) = (Index::new(&tree), Mutex::new(Tally::default()));
    let render = |source: &Source, path: &str, document: Result<&Arc<Document>, &str>| {
        let (context, mut survey) = (engine.context(&index), Survey::default());
        if let Some(root) = source.root_in(&index) {
            if !engine.skips_analyses {
                survey = context.survey(root, extras);
            }
            if extras.calls {
                survey.calls = context.calls(root, Version::New, |_| true);
            }
        }
        let (own, mut all) =
            (Tally::of(&survey.findings), alarms.lock().unwrap_or_else(PoisonError::into_inner));
        (all.errors, all.warnings) = (all.errors + own.errors, all.warnings + own.warnings);
        drop(all);
        render(path, document.map(|document| (document, &survey)))
    };
    let outcome =
        each_file(engine, &files, &|source| source.load_in(engine, &index), output, separator, &render)?;
    Ok((outcome, alarms.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

pub fn export(
    engine: &Engine,
    exporter: Exporter,
    paths: &[PathBuf],
    common: &Common,
) -> Result<(Outcome, Tally)> {
    let mut output = Output::open(common)?;
    output.write(&exporter.opening())?;
    let render = |path: &str, surveyed: Surveyed| {
        exporter.file(path, surveyed.map(|(document, survey)| (&**document, survey)))
    };
    let result = each_survey(
        engine,
        (paths, Extras { calls: true, ..Extras::default() }),
        common,
        (&mut output, b""),
        &render,
    )?;
    output.write(&exporter.closing())?;
    output.finish().map(|()| result)
}

pub fn run(engine: &Engine, options: &Options, common: &Common) -> Result<Status> {
    ensure!(!common.no_analysis, "--no-analysis leaves `analyze` nothing to do; use `fortdiff parse`");
    if options.dump_ir {
        return super::dump_ir::run(engine, &options.paths, common);
    }
    if options.delay.is_chosen() {
        ensure!(
            engine.config.build.is_none(),
            "--delay-transfers edits the source for all builds, and takes none"
        );
        return super::delay::run(engine, &options.delay, &options.paths, common);
    }
    let exporter = |syntax| Exporter { syntax, phrasing: engine.phrasing(), is_complete: false };
    let (outcome, tally) = match common.format() {
        Format::Xml => export(engine, exporter(Syntax::Xml), &options.paths, common)?,
        Format::Ntriples => export(engine, exporter(Syntax::NTriples), &options.paths, common)?,
        Format::Patch => bail!("--format patch is for a comparison"),
        Format::Source => bail!("--format source is for `fortdiff parse`"),
        format if common.anonymize && format != Format::Json => {
            bail!("this format shows your source; use --anonymize with --format json or xml")
        }
        _ => report(engine, options, common)?,
    };
    let is_above = match common.fail_on[..] {
        [Threshold::Never] => false,
        [Threshold::Error] => tally.errors > 0,
        _ => tally.alarms() > 0,
    };
    Ok(Outcome { is_above, ..outcome }.conclude())
}

fn report(engine: &Engine, options: &Options, common: &Common) -> Result<(Outcome, Tally)> {
    let (format, text_options) = (common.format(), text_options(common, engine.phrasing()));
    let disclosure = engine.phrasing().disclosure;
    let findings_only = !matches!(format, Format::Text | Format::Json | Format::Dot);
    let extras = Extras {
        control_trees: options.control_tree,
        expansions: options.expand,
        findings_only,
        calls: false,
    };
    let [opening, separator, closing]: [Vec<u8>; 3] = match format {
        Format::Json => [json::parse_opening(), b",".into(), json::CLOSING.into()],
        Format::Dot => [surveys::DOT_OPENING.into(), Vec::new(), surveys::DOT_CLOSING.into()],
        _ => Default::default(),
    };
    // The formats for browsers and CI services need all files at once.
    let kept = Mutex::new(Vec::new());
    let render = |path: &str, surveyed: Surveyed| match (format, surveyed) {
        (Format::Json, _) => {
            surveys::json(path, surveyed.map(|(document, survey)| (&**document, survey)), disclosure)
        }
        (_, Err(_)) => Vec::new(),
        (Format::Dot, Ok((document, survey))) => surveys::dot(path, document, survey, disclosure).into(),
        (Format::Text, Ok((_, survey))) => terminal::survey(path, survey, text_options),
        (_, Ok((document, survey))) => {
            kept.lock().unwrap_or_else(PoisonError::into_inner).push((
                from_working_directory(path),
                document.clone(),
                survey.findings.clone(),
            ));
            Vec::new()
        }
    };
    let mut output = Output::open(common)?;
    output.write(&opening)?;
    let (outcome, tally) =
        each_survey(engine, (&options.paths, extras), common, (&mut output, &separator), &render)?;
    if let Some(publication) = Publication::chosen(common, engine.phrasing()) {
        let mut kept = kept.into_inner().unwrap_or_else(PoisonError::into_inner);
        kept.sort_by(|left, right| left.0.cmp(&right.0));
        let checked: Vec<Checked> =
            kept.iter().map(|(path, document, findings)| Checked { path, document, findings }).collect();
        output.write(publication.of_analysis(&checked, &outcome.failures).as_bytes())?;
    }
    output.write(&closing)?;
    output.finish().map(|()| (outcome, tally))
}
