//! Renders comparisons in the format that the user chose.

use anyhow::{Result, bail};
use fortdiff_diff::{Commit, Content, FileDiff, Verdict};
use fortdiff_report::{json, terminal};
use rayon::prelude::*;

use super::arguments::{Common, Display, Format};
use super::{Status, complain};
use crate::engine::Engine;

/// How many files are rendered before they are written.
const BATCH: usize = 64;

pub struct Reporter {
    format: Format,
    text: terminal::Options,
    max_verdict: Verdict,
}

/// What a set of files is, which decides what surrounds it.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    OneFile,
    Files,
    Commit(&'a Commit),
}

impl Reporter {
    pub fn new(engine: &Engine, common: &Common) -> Result<Self> {
        match common.format() {
            Format::Source => {
                bail!("--format source is for `fortdiff parse`; a comparison takes text or json")
            }
            Format::Text if common.anonymize => {
                bail!("the text view shows your source; use --anonymize with --format json")
            }
            _ => {}
        }
        let width = common.columns();
        let is_wide = width.is_some_and(|width| width >= terminal::SIDE_BY_SIDE_WIDTH);
        let text = terminal::Options {
            width,
            side_by_side: common.display == Display::SideBySide
                || (common.display == Display::Auto && is_wide),
            color: common.uses_color(),
            context: common.context,
            stat: common.stat,
            expand_cosmetic: common.show_comments,
            phrasing: engine.phrasing(),
        };
        Ok(Self { format: common.format(), text, max_verdict: common.max_verdict })
    }

    /// Gives the report to `write` piece by piece.
    pub fn render(
        &self,
        files: &[FileDiff],
        frame: Frame,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let commit = if let Frame::Commit(commit) = frame { Some(commit) } else { None };
        let is_json = self.format == Format::Json;
        match commit {
            _ if is_json => write(&json::opening(files, commit))?,
            Some(commit) => write(&terminal::commit_heading(commit, FileDiff::overall(files), self.text))?,
            None => {}
        }
        let render = |file| {
            if is_json { json::file(file, self.text.phrasing) } else { terminal::file(file, self.text) }
        };
        let mut ends_in_blank_line = true;
        for (batch, files) in files.chunks(BATCH).enumerate() {
            for (index, piece) in
                files.par_iter().with_max_len(1).map(render).collect::<Vec<_>>().iter().enumerate()
            {
                let is_block = piece.ends_with(b"\n\n");
                match is_json {
                    true if batch + index > 0 => write(b",")?,
                    false if is_block && !ends_in_blank_line => write(b"\n")?,
                    _ => {}
                }
                write(piece)?;
                ends_in_blank_line = is_block;
            }
        }
        let blank_line: &[u8] = if ends_in_blank_line { b"" } else { b"\n" };
        match frame {
            _ if is_json => write(json::CLOSING),
            Frame::OneFile => Ok(()),
            Frame::Files => write(&[blank_line, &terminal::totals(files, self.text)].concat()),
            Frame::Commit(_) => write(blank_line),
        }
    }

    /// The exit status for these files, and the message for each that could not be compared.
    pub fn outcome(&self, files: &[FileDiff]) -> Outcome {
        let failure = |file: &FileDiff| {
            if let Content::Failed(reason) = &file.content { Some(reason.clone()) } else { None }
        };
        Outcome {
            is_above: FileDiff::overall(files) > self.max_verdict,
            failures: files.iter().filter_map(failure).collect(),
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    pub is_above: bool,
    pub failures: Vec<String>,
}

impl Outcome {
    /// Prints the failures.
    pub fn conclude(self) -> Status {
        let status = if self.is_above { Status::Above } else { Status::Within };
        self.failures.iter().map(|failure| complain(failure)).fold(status, Status::max)
    }
}
