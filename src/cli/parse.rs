//! `fortdiff parse`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use fortdiff_parser::{Style, Suffix, print};
use fortdiff_report::{json, terminal};
use fortdiff_tree::Document;
use fortdiff_xml::trees::{self, Tags};
use rayon::prelude::*;

use super::Status;
use super::arguments::{Common, Format, TagSet};
use super::output::Output;
use super::reporter::Outcome;
use crate::engine::{Engine, Loaded};
use crate::inputs::{Version, directories};

/// How many files are parsed before their reports are written.
const BATCH: usize = 64;

pub fn run(
    engine: &Engine,
    paths: &[PathBuf],
    summary: bool,
    tags: TagSet,
    common: &Common,
) -> Result<Status> {
    let (format, color, anonymize) = (common.format(), common.uses_color(), common.anonymize);
    ensure!(
        !(summary && format == Format::Source),
        "--summary leaves out what --format source prints; give one of them"
    );
    ensure!(
        matches!(format, Format::Text | Format::Json | Format::Xml | Format::Source),
        "`parse` takes --format text, json, xml or source"
    );
    ensure!(tags == TagSet::Fortdiff || format == Format::Xml, "--tags names XML elements; add --format xml");
    let tags = if tags == TagSet::Diffast { Tags::DiffAst } else { Tags::Fortdiff };
    let render = |path: &str, document: Result<&Document, &str>| match (format, document) {
        (Format::Json, _) => json::parsed(path, document, !summary, anonymize),
        (Format::Xml, _) => {
            trees::file(path, document, trees::Options { tags, with_tree: !summary, anonymize })
        }
        (_, Err(_)) => Vec::new(),
        (Format::Source, Ok(document)) => print(&document.tree, Style { anonymize }),
        (_, Ok(document)) => {
            let tree = if summary { Vec::new() } else { terminal::tree(document, color, anonymize) };
            [terminal::parse_summary(path, document, color, anonymize), tree].concat()
        }
    };
    let frame = match format {
        Format::Json => [json::parse_opening(), b",".into(), json::CLOSING.into()],
        Format::Xml => [trees::ROOT.opening(), Vec::new(), trees::ROOT.closing()],
        _ => Default::default(),
    };
    Ok(each_file(engine, paths, common, frame, &render)?.conclude())
}

type Render<'a> = dyn Fn(&str, Result<&Document, &str>) -> Vec<u8> + Sync + 'a;

/// Writes what `render` makes of each named file, and of each source file in a named directory.
pub fn each_file(
    engine: &Engine,
    paths: &[PathBuf],
    common: &Common,
    [opening, separator, closing]: [Vec<u8>; 3],
    render: &Render,
) -> Result<Outcome> {
    let mut output = Output::open(common)?;
    output.write(&opening)?;
    let mut files: Vec<(Version, bool)> = Vec::new();
    for path in paths {
        if path.is_dir() {
            let found = directories::files(path, !common.no_ignore).into_values();
            files.extend(
                found.filter(|version| !engine.config.excludes(version)).map(|version| (version, false)),
            );
        } else {
            files.push((Version::on_disk(path.clone(), path.clone()), true));
        }
    }
    let parse = |(number, (version, is_named)): (usize, &(Version, bool))| {
        let document = load(engine, version, *is_named)?;
        let path = if engine.anonymize { format!("file{}", number + 1) } else { version.source_name() };
        let report = render(&path, document.as_deref().map_err(String::as_str));
        Some((report, document.map(|document| !document.unparsed.is_empty())))
    };
    let (mut outcome, mut is_first) = (Outcome::default(), true);
    for batch in files.iter().enumerate().collect::<Vec<_>>().chunks(BATCH) {
        for (report, has_unparsed) in batch.par_iter().copied().filter_map(parse).collect::<Vec<_>>() {
            output.write(if std::mem::take(&mut is_first) { b"" } else { &separator })?;
            output.write(&report)?;
            match has_unparsed {
                Ok(has_unparsed) => outcome.is_above |= has_unparsed,
                Err(failure) => outcome.failures.push(failure),
            }
        }
        if output.is_closed {
            break;
        }
    }
    output.write(&closing)?;
    output.finish().map(|()| outcome)
}

/// `None` for a file that is not source code, unless the user named it.
fn load(engine: &Engine, version: &Version, is_named: bool) -> Option<Result<Arc<Document>, String>> {
    let options = engine.config.options(version, Suffix::Unknown);
    if options.is_none() && !is_named {
        return None;
    }
    match engine.load(version, options) {
        Loaded::Code(document) => Some(Ok(document)),
        Loaded::Failed(reason) => Some(Err(reason)),
        _ if is_named => Some(Err(
            engine.failure(Some(version), &"not known to be Fortran or C; say which with --language")
        )),
        _ => None,
    }
}
