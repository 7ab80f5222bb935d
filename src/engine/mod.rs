//! Turns entries into comparisons: reads, parses and diffs them in parallel, then looks across files
//! for renames, moved procedures and calls that a new signature left behind.

mod analyses;
mod blame;
mod builds;
mod cache;
mod callers;
mod indexed;
mod interfaces;
mod loading;
mod merging;
mod pairs;
mod procedure_history;
mod project;
mod refactorings;
mod relocation;
mod renames;
mod vocabulary_cache;

pub use blame::Blame;
use fortdiff_analysis::Context;
use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{STACK_BYTES, Style, print_head};
use fortdiff_results::{Comparison, Content, FileDiff, Verdict};
use fortdiff_semantics::index::Index;
pub use loading::Loaded;
pub use merging::MergeOutcome;
pub use procedure_history::ProcedureHistory;
pub use project::{Project, ProjectTree};
use rayon::prelude::*;

use crate::config::Config;
use crate::inputs::git::prefetch;
use crate::inputs::{Entry, Version};

pub fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(STACK_BYTES).build()
}

/// The procedures that the facts about a comparison describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Described {
    Changed,
    All,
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
    pub lists_affected: bool,
    /// Set where facts are exported, which need to know the function references.
    pub described: Option<Described>,
    blobs: cache::BlobCache,
    vocabularies: std::sync::OnceLock<vocabulary_cache::VocabularyCache>,
}

impl Engine {
    pub fn new(config: Config, anonymize: bool, ignore_comments: bool) -> Self {
        Self { config, anonymize, ignore_comments, ..Self::default() }
    }

    pub fn context<'a>(&'a self, index: &'a Index<'a>) -> Context<'a> {
        Context::new(index, &self.config.analyses, self.phrasing())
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
    pub fn compare_pair(&self, entry: &Entry) -> Comparison {
        // In a build, the headers beside two equal files may differ.
        let is_parsed = self.parses_identical_pair || self.config.build.is_some();
        let mut file = if is_parsed { self.compare_loaded(entry) } else { self.compare_entry(entry, None) };
        if let Content::Opaque(loading::BINARY) = file.content {
            let is_binary = |version: &&Version| version.read().is_ok_and(|bytes| bytes.contains(&0));
            let culprit = entry.versions().find(is_binary).or(entry.versions().next());
            file.content = Content::Failed(self.failure(culprit, &fortdiff_parser::Error::Binary));
        }
        let tree = ProjectTree::around(self, Project::None, std::slice::from_ref(entry));
        self.finish(vec![file], Project::None, &tree)
    }

    /// Compares a set of files, and leaves out those that did not change. `tick` counts the entries.
    pub fn compare_all(
        &self,
        mut entries: Vec<Entry>,
        project: Project,
        tick: &(dyn Fn() + Sync),
    ) -> Comparison {
        prefetch(entries.iter().flat_map(Entry::versions).filter(|it| !self.config.excludes(it)));
        let tree = ProjectTree::around(self, project, &entries);
        entries.retain(|entry| !entry.versions().all(|version| self.config.excludes(version)));
        let (pairs, singles): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|entry| entry.old.is_some() && entry.new.is_some());
        let compare = |entry: &Entry, loaded| {
            let file = self.compare_entry(entry, loaded);
            tick();
            file
        };

        let needs_tree = !self.skips_analyses && pairs.iter().any(|entry| self.options_of(entry).1.is_some());
        let compare_files = || -> (Vec<FileDiff>, Vec<FileDiff>) {
            rayon::join(
                || pairs.par_iter().with_max_len(1).map(|entry| compare(entry, None)).collect(),
                || {
                    self.pair_renames(singles)
                        .into_par_iter()
                        .with_max_len(1)
                        .map(|(entry, loaded)| compare(&entry, Some(loaded)))
                        .collect()
                },
            )
        };
        let (mut files, renamed) = std::thread::scope(|scope| {
            if needs_tree {
                // It mostly waits for git, so it does not take one of the pool's threads.
                scope.spawn(|| tree.files().len());
            }
            compare_files()
        });
        files.extend(renamed);
        files.retain(|file| {
            file.verdict != Verdict::Identical || file.old_path != file.new_path || file.note.is_some()
        });
        files.sort_by(|left, right| left.path().cmp(right.path()));
        self.finish(files, project, &tree)
    }

    fn finish(&self, files: Vec<FileDiff>, project: Project, tree: &ProjectTree) -> Comparison {
        let (mut files, judged, outside_build) = match &tree.built {
            Some(built) => {
                let (files, outside_build) = built.compare(files, project.has_path_filter());
                let (files, judged) = files.into_iter().unzip();
                (files, judged, outside_build)
            }
            None => (files, Vec::new(), 0),
        };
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
        let shown = files.len();
        files.extend(self.filtered_out_partners(&files, project));
        self.relocate_procedures(&mut files);
        files.truncate(shown);
        let indexed = indexed::Indexed::new(self, tree, &files);
        let remarks = analyses::contained(|| indexed.remarks_on_calls(&files, project)).unwrap_or_default();

        let mut affected = Vec::new();
        if self.skips_analyses {
            files
                .par_iter_mut()
                .filter(|it| it.verdict != Verdict::Changed)
                .for_each(|it| indexed.confirm(it));
        } else {
            affected = indexed.analyse(&mut files, project);
        }
        remarks.into_iter().for_each(|remark| remark.add_to(&mut files));
        indexed.settle_for_build(&mut files, &judged);
        let reached = self.lists_affected.then(|| indexed.affected(&files));
        let mut judged = judged.iter();
        files.retain(|file| judged.next().is_none_or(|it| it.is_reported(file)));
        for file in affected {
            if let Err(at) = files.binary_search_by(|known| known.path().cmp(file.path())) {
                files.insert(at, file);
            }
        }
        if let Some(described) = self.described {
            files.par_iter_mut().for_each(|file| indexed.find_calls(file, described));
        }
        Comparison { files, outside_build, affected: reached, versions: None }
    }

    /// A message that names the file, unless nothing may be named.
    pub fn failure(&self, version: Option<&Version>, cause: &dyn std::fmt::Display) -> String {
        match version.filter(|_| !self.anonymize) {
            Some(version) => format!("{}: {cause}", version.source_name()),
            None => cause.to_string(),
        }
    }
}
