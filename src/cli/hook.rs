//! `fortdiff hook`: what the pre-commit program runs, in each of its three modes.

use std::env::var_os;
use std::path::PathBuf;

use anyhow::Result;

use super::arguments::{Common, Revisions, Selection};
use super::reporter::Reporter;
use super::{Status, analyze, compare};
use crate::engine::Engine;
use crate::inputs::Entry;
use crate::inputs::git::Repository;

/// `files` are those that pre-commit wants checked, from the top of the repository.
pub fn run(engine: &Engine, files: &[PathBuf], common: &Common) -> Result<Status> {
    let range = var_os("PRE_COMMIT_FROM_REF").zip(var_os("PRE_COMMIT_TO_REF")).map(|(mut range, to)| {
        range.extend(["...".into(), to]);
        range
    });
    if range.is_none() {
        let staged = Repository::discover()?.changes(true, &[], &[])?;
        let is_staged = |file: &PathBuf| staged.iter().flat_map(Entry::versions).any(|it| it.path == *file);
        // With `--all-files` or `--files` there is no change to compare, so every error counts.
        if !files.iter().all(is_staged) {
            return analyze::run(engine, &analyze::Options::of(files.to_vec()), common);
        }
    }
    let revisions = Revisions {
        staged: range.is_none(),
        selection: Selection { revisions: range.into_iter().collect(), paths: Vec::new() },
    };
    compare::revisions(engine, &Reporter::for_comparison(engine, common)?, &revisions, common)
}
