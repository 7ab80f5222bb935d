//! `fortdiff api`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fortdiff_report::{interfaces, markdown, terminal};
use fortdiff_results::Compatibility;
use fortdiff_xml::facts::{Exporter, Syntax};

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;
use super::reporter::{Outcome, text_options};
use crate::engine::Engine;
use crate::inputs::git::Repository;
use crate::inputs::{Version, directories, normalized};

#[derive(Debug, clap::Args)]
pub struct Request {
    /// A directory, or else a revision
    old: OsString,
    /// The same for the new version
    new: OsString,
    /// Only the modules and procedures under these paths, from the top of each version
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

fn files(name: &OsString, common: &Common) -> Result<Vec<Version>> {
    let path = Path::new(name);
    if path.is_dir() {
        return Ok(directories::files(path, !common.no_ignore).into_values().collect());
    }
    let listed = Repository::discover().and_then(|it| it.files_of_commit(&name.to_string_lossy()));
    listed.with_context(|| format!("{} is no directory, and no revision", path.display()))
}

pub fn run(engine: &Engine, request: &Request, common: &Common) -> Result<Status> {
    ensure!(!common.anonymize, "an interface consists of names, so `api` cannot take --anonymize");
    let (old, new) = (files(&request.old, common)?, files(&request.new, common)?);
    let paths: Vec<PathBuf> = request.paths.iter().map(|it| normalized(it)).collect();
    if let Some(unknown) =
        paths.iter().find(|path| !old.iter().chain(&new).any(|it| it.path.starts_with(path)))
    {
        bail!("{}: neither version has this path; give it from the top", unknown.display());
    }
    let is_library =
        |version: &Version| paths.is_empty() || paths.iter().any(|it| version.path.starts_with(it));
    let ((changes, failures), phrasing) =
        (engine.compare_interfaces([&old, &new], &is_library), engine.phrasing());
    let facts = |syntax| {
        let exporter = Exporter { syntax, phrasing, is_complete: false };
        [exporter.opening(), exporter.interface_changes(&changes), exporter.closing()].concat()
    };
    let report = match common.format() {
        Format::Text => terminal::interface_changes(&changes, text_options(common, phrasing)),
        Format::Json => interfaces::json(&changes, phrasing.disclosure),
        Format::Markdown => markdown::interface_changes(&changes, &markdown::Options::whole(phrasing)).into(),
        Format::Xml => facts(Syntax::Xml),
        Format::Ntriples => facts(Syntax::NTriples),
        _ => bail!("`api` takes --format text, json, markdown, xml or ntriples"),
    };
    Output::deliver(common, &report)?;
    Ok(Outcome { is_above: changes.iter().any(|it| it.compatibility == Compatibility::Breaking), failures }
        .conclude())
}
