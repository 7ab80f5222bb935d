//! `fortdiff analyze --delay-transfers`: the better placement of transfers, as a patch.

use std::path::{Component, PathBuf};

use anyhow::{Result, ensure};
use fortdiff_analysis::{Delay, Direction, delay_transfers};
use fortdiff_parser::{Suffix, parse};
use fortdiff_report::unified;
use fortdiff_semantics::index::Index;
use rayon::prelude::*;

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;
use super::reporter::Outcome;
use super::sources::{Source, located_versions, source_files};
use crate::engine::{Engine, Project, ProjectTree};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Mode {
    Loads,
    Stores,
    Both,
}

#[derive(Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Print a patch that moves loads earlier and stores later, where that saves transfers
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "both")]
    #[arg(conflicts_with_all = ["control_tree", "expand"])]
    delay_transfers: Option<Mode>,
    /// With --delay-transfers, move no transfer into a caller
    #[arg(long, requires = "delay_transfers")]
    within_procedures: bool,
}

impl Options {
    pub fn is_chosen(&self) -> bool {
        self.delay_transfers.is_some()
    }
}

pub fn run(engine: &Engine, options: &Options, paths: &[PathBuf], common: &Common) -> Result<Status> {
    ensure!(
        !common.anonymize,
        "a patch shows your source; --delay-transfers cannot be used with --anonymize"
    );
    ensure!(common.format() == Format::Text, "--delay-transfers prints a patch, and has no other --format");
    let files = source_files(engine, paths, common);
    let versions = located_versions(&files);
    let tree = ProjectTree::new(engine, Project::Files(&versions));
    let index = Index::new(&tree);
    let mut seen = rustc_hash::FxHashSet::default();
    let distinct: Vec<(&Source, PathBuf)> =
        files.iter().map(|it| (it, patched_path(it))).filter(|(_, path)| seen.insert(path.clone())).collect();
    let patch = |(source, path): &(&Source, PathBuf)| {
        let document = source.load_in(engine, &index)?;
        Some(document.map(|document| {
            let reading = engine.config.options(&source.version, Suffix::Unknown);

            let delay = Delay {
                direction: match options.delay_transfers {
                    Some(Mode::Loads) => Some(Direction::Load),
                    Some(Mode::Stores) => Some(Direction::Store),
                    _ => None,
                },
                enters_callers: !options.within_procedures,

                parse: &|text| parse(text, reading?).ok(),
            };
            let text = source
                .root_in(&index)
                .and_then(|root| delay_transfers(&index, root, &engine.config.analyses.dma, &delay));
            text.map(|text| unified::patch(path, &document.source, &text)).unwrap_or_default()
        }))
    };
    let (mut outcome, mut text) = (Outcome::default(), Vec::new());
    for result in distinct.par_iter().with_max_len(1).filter_map(patch).collect::<Vec<_>>() {
        match result {
            Ok(patch) => text.extend(patch),
            Err(failure) => outcome.failures.push(failure),
        }
    }
    Output::deliver(common, &text)?;
    Ok(Outcome { is_above: !text.is_empty(), ..outcome }.conclude())
}

/// As `git apply` wants it: from the working directory, with no `.` in it.
fn patched_path(source: &Source) -> PathBuf {
    let path = source.location();
    let working = std::env::current_dir().unwrap_or_default();
    let parts = path.strip_prefix(&working).unwrap_or(path).components();
    parts.filter(|it| matches!(it, Component::Normal(_) | Component::ParentDir)).collect()
}
