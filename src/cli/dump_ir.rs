//! `fortdiff analyze --dump-ir`: each procedure as the analyses see it.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Index, Version, procedures};
use fortdiff_semantics::ir::Arena;
use fortdiff_tree::Document;

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;
use super::reporter::Outcome;
use super::sources::{Source, each_file, located_versions, source_files};
use crate::engine::{Engine, Project, ProjectTree};

pub fn run(engine: &Engine, paths: &[PathBuf], common: &Common) -> Result<Status> {
    ensure!(!common.anonymize, "the IR shows your source; --dump-ir cannot be used with --anonymize");
    ensure!(common.format() == Format::Text, "--dump-ir prints text, and has no other --format");
    let files = source_files(engine, paths, common);
    let versions = located_versions(&files);
    let tree = ProjectTree::new(engine, Project::Files(&versions));
    let index = Index::new(&tree);
    let render = |source: &Source, path: &str, _: Result<&Arc<Document>, &str>| {
        let (arena, mut text) = (Arena::default(), String::new());
        let program = Program::new(&index, Version::New, &arena);
        let Some(root) = source.root_in(&index) else { return Vec::new() };
        for node in procedures(root.node) {
            let (name, line) =
                (engine.phrasing().unit_path(root.document, node), root.document.line_number(node.span()));
            let _ = write!(
                text,
                "procedure {} ({}:{line})\n{}",
                name.escape_debug(),
                path.escape_debug(),
                program.procedure(root.at(node))
            );
        }
        text.into_bytes()
    };
    let mut output = Output::open(common)?;
    let outcome =
        each_file(engine, &files, &|source| source.load_in(engine, &index), &mut output, b"", &render)?;
    output.finish()?;
    Ok(Outcome { is_above: false, ..outcome }.conclude())
}
