//! `fortdiff merge`: a three-way merge of one file, on the command line or as git's merge driver.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use fortdiff_report::github::inert;
use fortdiff_rewrite::merge::{Markers, Versions};

use super::Status;
use super::arguments::Common;
use super::output::Output;
use super::whole_file::WholeFile;
use crate::config::{Config, LanguageName, Reading};
use crate::engine::{Engine, MergeOutcome};
use crate::inputs::git::{Repository, conflict_style};
use crate::inputs::{Origin, Version};

#[derive(Debug, Args)]
pub struct Request {
    /// The common ancestor, our version and their version
    #[arg(value_names = ["BASE", "OURS", "THEIRS"], num_args = 3, required_unless_present = "finish")]
    files: Vec<PathBuf>,
    /// The length of conflict markers
    #[arg(long, default_value_t = 7, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    marker_size: u8,
    /// After git has stopped, merge each file that one side edited and the other replaced under another suffix
    #[arg(long, conflicts_with = "files")]
    finish: bool,
}

impl Request {
    fn markers(&self) -> Markers {
        let labels = Versions { base: "base", ours: "ours", theirs: "theirs" }.map(str::to_owned);
        Markers { size: self.marker_size.into(), style: conflict_style(), labels, is_swapped: false }
    }
}

pub fn run(request: &Request, common: &Common) -> Result<Status> {
    let [base, ours, theirs] = &request.files[..] else {
        return finish(&common.configured_engine()?, request);
    };
    // A driver that fails leaves only our side in the file, and the settings may be in conflict themselves.
    let engine = common.configured_engine().or_else(|error| {
        super::remark(&format!("{error:#}"));
        common.engine(Config::of_commit(
            "",
            Reading { language: Some(LanguageName::Text), ..Reading::default() },
            &[],
        )?)
    })?;
    let version = |file: &PathBuf| {
        let path = common.path.as_ref().unwrap_or(file).clone();
        Version { location: Some(path.clone()), path, origin: Origin::File(file.clone()) }
    };
    let versions = Versions { base, ours, theirs }.map(version);
    let outcome = engine.merge(&versions, &request.markers(), common.path.is_some())?;
    Output::deliver(common, &outcome.text)?;
    Ok(conclude(&versions.ours.path, &outcome))
}

fn conclude(path: &Path, outcome: &MergeOutcome) -> Status {
    for remark in &outcome.remarks {
        super::remark(&format!("{}: {remark}", path.display()));
    }
    if outcome.has_conflicts { Status::Above } else { Status::Within }
}

/// git takes a conversion to free form for a deletion and an addition, since hardly a line stays.
fn finish(engine: &Engine, request: &Request) -> Result<Status> {
    let repository = Repository::discover()?;
    let replaced = repository.replaced_files()?;
    ensure!(
        !replaced.is_empty(),
        "no unmerged file was edited on one side and replaced under another suffix on the other"
    );
    let mut status = Status::Within;
    for file in replaced {
        let markers = Markers { is_swapped: file.is_replaced_by_theirs, ..request.markers() };
        let outcome = engine.merge(&file.versions, &markers, false)?;
        let (old, new) = (&file.versions.base.path, &file.versions.ours.path);
        let mut whole = WholeFile::create(&file.location)?;
        whole.writer.write_all(&outcome.text)?;
        whole.finish()?;
        let fate = if outcome.has_conflicts {
            format!("has conflicts; resolve them, then `git add` it and `git rm {}`", old.display())
        } else {
            repository.stage_replacement(old, new)?;
            format!("has the edits to {}, and is staged", old.display())
        };
        writeln!(std::io::stdout(), "{}", inert(&format!("{} {fate}", new.display())))?;
        status = status.max(conclude(new, &outcome));
    }
    Ok(status)
}
