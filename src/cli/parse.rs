//! `fortdiff parse`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use fortdiff_parser::{Style, print};
use fortdiff_report::{json, terminal};
use fortdiff_tree::Document;
use fortdiff_xml::trees::{self, Tags};

use super::Status;
use super::arguments::{Common, Format, TagSet};
use super::output::Output;
use super::sources::{each_file, in_build, load, located_versions, source_files};
use crate::engine::{Engine, Project, ProjectTree};
use fortdiff_semantics::index::Index;

pub fn run(
    engine: &Engine,
    paths: &[PathBuf],
    summary: bool,
    tags: TagSet,
    common: &Common,
) -> Result<Status> {
    let (format, color, disclosure) = (common.format(), common.uses_color(), engine.phrasing().disclosure);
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
        (Format::Json, _) => json::parsed(path, document, !summary, disclosure),
        (Format::Xml, _) => {
            trees::file(path, document, trees::Options { tags, with_tree: !summary, disclosure })
        }
        (_, Err(_)) => Vec::new(),
        (Format::Source, Ok(document)) => {
            if let Some(&first) = document.unparsed.first() {
                super::remark(&format!(
                    "{path}: line {} does not parse, and is printed as its tokens",
                    document.line_number(first)
                ));
            }
            print(&document.tree, Style { anonymize: common.anonymize })
        }
        (_, Ok(document)) => {
            let tree = if summary { Vec::new() } else { terminal::tree(document, color, disclosure) };
            [terminal::parse_summary(path, document, color, disclosure), tree].concat()
        }
    };
    let [opening, separator, closing]: [Vec<u8>; 3] = match format {
        Format::Json => [json::parse_opening(), b",".into(), json::CLOSING.into()],
        Format::Xml => [trees::ROOT.opening(), Vec::new(), trees::ROOT.closing()],
        _ => Default::default(),
    };
    let mut output = Output::open(common)?;
    output.write(&opening)?;
    let files = source_files(engine, paths, common);
    let versions = located_versions(&files);
    let tree = ProjectTree::new(engine, Project::Files(&versions));
    let (files, index) = (in_build(files, &tree), Index::new(&tree));
    let outcome = each_file(
        engine,
        &files,
        // The index keeps every tree, so it is used only where a build needs the other files.
        &|source| {
            if engine.config.build.is_some() { source.load_in(engine, &index) } else { load(engine, source) }
        },
        &mut output,
        &separator,
        &|_, path, document| render(path, document.map(|it| &**it)),
    )?;
    output.write(&closing)?;
    output.finish().map(|()| outcome.conclude())
}
