//! Turns entries into comparisons: reads, parses and diffs them in parallel, then looks across files
//! for renames, moved procedures and calls that a new signature left behind.

mod analyses;
mod bystanders;
mod cache;
mod callers;
mod library;
mod loading;
mod pairs;
mod relocation;
mod renames;

pub use bystanders::Bystanders;
use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{STACK_BYTES, Style, print_head};
use fortdiff_results::{Content, FileDiff, Verdict};
pub use library::Shelf;
pub use loading::Loaded;
use rayon::prelude::*;

use crate::config::Config;
use crate::inputs::{Entry, Version};

pub fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(STACK_BYTES).build()
}

/// Its methods must run in a [`thread_pool`].
#[derive(Debug, Default)]
pub struct Engine {
    pub config: Config,
    pub anonymize: bool,
    pub ignore_comments: bool,
    /// Two named files are parsed even if they have the same bytes.
    pub parses_identical_pair: bool,
    pub skips_analyses: bool,
    /// Parsed blobs, for a history.
    cache: Option<cache::Cache>,
    memory: Option<library::Memory>,
}

impl Engine {
    pub fn new(config: Config, anonymize: bool, ignore_comments: bool) -> Self {
        Self { config, anonymize, ignore_comments, ..Self::default() }
    }

    /// Keeps each parsed blob until the commit that made it comes.
    pub fn remembering_blobs(self) -> Self {
        Self { cache: Some(cache::Cache::default()), memory: Some(library::Memory::default()), ..self }
    }

    pub fn phrasing(&self) -> Phrasing {
        if self.anonymize {
            Phrasing {
                print: |node| print_head(node, Style { anonymize: true }),
                disclosure: Disclosure::Anonymized,
            }
        } else {
            Phrasing { print: |node| print_head(node, Style::default()), disclosure: Disclosure::Full }
        }
    }

    /// Compares two files that the user named, whatever they turn out to be.
    pub fn compare_pair(&self, entry: &Entry) -> FileDiff {
        let loaded = self.parses_identical_pair.then(|| self.load_both(entry, self.options_of(entry)));
        let mut file = self.compare_entry(entry, loaded);
        if let Content::Opaque(loading::BINARY) = file.content {
            let is_binary = |version: &&Version| version.read().is_ok_and(|bytes| bytes.contains(&0));
            let culprit = entry.versions().find(is_binary).or(entry.versions().next());
            file.content = Content::Failed(self.failure(culprit, &fortdiff_parser::Error::Binary));
        }
        self.finish(vec![file], Bystanders::ThisFile).remove(0)
    }

    /// Compares a set of files, and leaves out those that did not change. `tick` counts the entries.
    pub fn compare_all(
        &self,
        mut entries: Vec<Entry>,
        bystanders: Bystanders,
        tick: &(dyn Fn() + Sync),
    ) -> Vec<FileDiff> {
        entries.retain(|entry| !entry.versions().all(|version| self.config.excludes(version)));
        let (pairs, singles): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|entry| entry.old.is_some() && entry.new.is_some());
        let compare = |entry: &Entry, loaded| {
            let file = self.compare_entry(entry, loaded);
            tick();
            file
        };
        let (mut files, renamed): (Vec<FileDiff>, Vec<FileDiff>) = rayon::join(
            || pairs.par_iter().with_max_len(1).map(|entry| compare(entry, None)).collect(),
            || {
                self.pair_renames(singles)
                    .into_par_iter()
                    .with_max_len(1)
                    .map(|(entry, loaded)| compare(&entry, Some(loaded)))
                    .collect()
            },
        );
        files.extend(renamed);
        files.retain(|file| {
            file.verdict != Verdict::Identical || file.old_path != file.new_path || file.note.is_some()
        });
        files.sort_by(|left, right| left.path().cmp(right.path()));
        self.finish(files, bystanders)
    }

    fn finish(&self, mut files: Vec<FileDiff>, bystanders: Bystanders) -> Vec<FileDiff> {
        if self.anonymize {
            for (number, file) in (1..).zip(&mut files) {
                let is_renamed = file.old_path != file.new_path;
                file.old_path = file
                    .old_path
                    .take()
                    .map(|_| format!("file{number}{}", if is_renamed { "-old" } else { "" }));
                file.new_path = file.new_path.take().map(|_| format!("file{number}"));
            }
        }
        self.relocate_procedures(&mut files);
        self.report_callers(&mut files, bystanders);
        if !self.skips_analyses {
            self.analyse(&mut files, if self.anonymize { Bystanders::ThisFile } else { bystanders });
        }
        files
    }

    /// A message that names the file, unless nothing may be named.
    pub fn failure(&self, version: Option<&Version>, cause: &dyn std::fmt::Display) -> String {
        match version.filter(|_| !self.anonymize) {
            Some(version) => format!("{}: {cause}", version.source_name()),
            None => cause.to_string(),
        }
    }
}
