//! The files around the compared ones, as the project index reads them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use fortdiff_parser::{Options, STACK_BYTES, Suffix};
use fortdiff_results::Commit;
use fortdiff_semantics::index::{self, ListedFile, Presence, SourceTree, Vocabulary, Words};
use fortdiff_tree::{Document, Language};
use rustc_hash::FxHashSet;

use super::builds::BuiltTree;
use super::vocabulary_cache::VocabularyCache;
use super::{Engine, Loaded};
use crate::inputs::git::{Repository, prefetch};
use crate::inputs::{Entry, Origin, Version, directories};

/// Where modules, included files and callers may be.
#[derive(Clone, Copy)]
pub enum Project<'a> {
    /// No file is known but those that are compared.
    None,
    /// The newer side, of which all that changed is compared.
    Files(&'a [Version]),
    /// What `git diff` compares. With `paths`, only the changes under them are reported.
    Git { repository: &'a Repository, staged: bool, revisions: &'a [OsString], paths: &'a [OsString] },
    /// One commit of a history.
    Commit { repository: &'a Repository, commit: &'a Commit, paths: &'a [OsString] },
}

impl Project<'_> {
    pub(super) fn has_path_filter(self) -> bool {
        matches!(self, Self::Git { paths: [_, ..], .. } | Self::Commit { paths: [_, ..], .. })
    }

    fn repository(&self) -> Option<&Repository> {
        match self {
            Self::Git { repository, .. } | Self::Commit { repository, .. } => Some(repository),
            Self::None | Self::Files(_) => None,
        }
    }

    /// The files of the newer side. If git cannot list them, their names stay unresolved.
    pub(super) fn newer_files(self) -> Vec<Version> {
        let files = match self {
            Self::None => Vec::new(),
            Self::Files(versions) => versions.to_vec(),
            Self::Git { repository, staged, revisions, .. } => {
                repository.newer_files(staged, revisions).unwrap_or_default()
            }
            Self::Commit { repository, commit, .. } => {
                repository.files_of_commit(&commit.id).unwrap_or_default()
            }
        };
        prefetch_sources(&files);
        files
    }

    /// A path filter narrows the report and not the program, so the changes that it hides count too.
    pub(super) fn unfiltered_changes(self) -> Vec<Entry> {
        let changes = match self {
            _ if !self.has_path_filter() => return Vec::new(),
            Self::Git { repository, staged, revisions, .. } => repository.changes(staged, revisions, &[]),
            Self::Commit { repository, commit, .. } if let Some(parent) = commit.parents.first() => {
                repository.changes(false, &[parent.into(), (&commit.id).into()], &[])
            }
            _ => return Vec::new(),
        };
        let changes = changes.unwrap_or_default();
        prefetch_sources(changes.iter().flat_map(Entry::versions));
        changes
    }
}

pub(super) struct SourceFile {
    version: Version,
    options: Options,
    presence: Presence,
}

impl SourceFile {
    fn side(&self) -> index::Version {
        if let Presence::Only(side) = self.presence { side } else { index::Version::New }
    }
}

pub struct ProjectTree<'a> {
    engine: &'a Engine,
    project: Project<'a>,
    pub(super) built: Option<BuiltTree<'a>>,
    /// The source files, and those of [`UNPARSED_SUFFIXES`].
    files: OnceLock<(Vec<SourceFile>, Vec<Version>)>,
    of_templates: OnceLock<Vec<Option<Vocabulary>>>,
}

impl<'a> ProjectTree<'a> {
    pub fn new(engine: &'a Engine, project: Project<'a>) -> Self {
        let built = BuiltTree::new(engine, project, &[]);
        Self { engine, project, built, files: OnceLock::new(), of_templates: OnceLock::new() }
    }

    pub(super) fn around(engine: &'a Engine, project: Project<'a>, entries: &[Entry]) -> Self {
        let built = BuiltTree::new(engine, project, entries);
        // When anonymizing, no other file may be named.
        let project = if engine.anonymize { Project::None } else { project };
        Self { engine, project, built, files: OnceLock::new(), of_templates: OnceLock::new() }
    }

    /// Whether the chosen build is sure not to compile a source file.
    pub fn leaves_out(&self, version: &Version) -> bool {
        self.built.as_ref().is_some_and(|built| built.leaves_out(version))
    }

    /// The headers of the folders that the user has named, unless the tree has one of that name.
    fn outside_headers(&self, in_tree: &FxHashSet<PathBuf>) -> Vec<Version> {
        let folders = self.engine.config.header_folders.iter().filter(|_| !self.engine.anonymize);
        let mut found: Vec<Version> =
            folders.flat_map(|it| directories::files(it, false).into_values()).collect();
        if !found.is_empty() {
            let mut names: FxHashSet<OsString> =
                in_tree.iter().filter_map(|it| Some(it.file_name()?.into())).collect();
            found.retain(|it| {
                Suffix::of(&it.path).is_included()
                    && names.insert(it.path.file_name().unwrap_or_default().into())
            });
        }
        found
    }

    /// The file at a place in the list.
    pub(super) fn version(&self, position: usize) -> &Version {
        &self.files()[position].version
    }

    pub(super) fn files(&self) -> &[SourceFile] {
        &self.listing().0
    }

    pub(super) fn templates(&self) -> &[Version] {
        &self.listing().1
    }

    fn listing(&self) -> &(Vec<SourceFile>, Vec<Version>) {
        self.files.get_or_init(|| {
            let mut all = Vec::new();
            for Entry { old, new, .. } in self.project.unfiltered_changes() {
                all.extend(old.map(|version| (version, Presence::Only(index::Version::Old))));
                all.extend(new.map(|version| (version, Presence::Only(index::Version::New))));
            }
            let mut paths: FxHashSet<PathBuf> = all.iter().map(|(version, _)| version.path.clone()).collect();
            let unchanged =
                self.project.newer_files().into_iter().filter(|version| paths.insert(version.path.clone()));
            all.extend(unchanged.map(|version| (version, Presence::Both)));
            all.extend(self.outside_headers(&paths).into_iter().map(|version| (version, Presence::Both)));
            all.retain(|(version, _)| !self.leaves_out(version));
            let source_file = |(version, presence)| {
                let options = self.engine.config.options(&version, Suffix::Unknown)?;
                Some(SourceFile { version, options, presence })
            };
            let is_unparsed = |it: &&Version| {
                self.engine.config.options(it, Suffix::Unknown).is_none() && may_use_names(&it.path)
            };
            let templates = all.iter().map(|it| &it.0).filter(is_unparsed).cloned().collect();
            (all.into_iter().filter_map(source_file).collect(), templates)
        })
    }

    fn cache(&self) -> &VocabularyCache {
        let open = || VocabularyCache::open(self.project.repository().map(|it| it.packs.as_path()));
        self.engine.vocabularies.get_or_init(open)
    }

    fn vocabulary_in_build(&self, file: &SourceFile) -> Option<Vocabulary> {
        let built = self.built.as_ref()?;
        let Loaded::Code(document) = self.engine.load(&file.version, Some(file.options)) else { return None };
        Some(Vocabulary::new(built.text(file.side(), &file.version, &document), language(file.options)))
    }

    fn vocabulary(&self, version: &Version, language: Option<Language>) -> Option<Vocabulary> {
        let read = || Some(Vocabulary::new(version.read().ok()?, language));
        let Origin::Blob(_, blob) = &version.origin else { return read() };
        let cache = self.cache();
        cache.get(blob, language).or_else(|| read().inspect(|it| cache.insert(blob, language, it)))
    }

    fn save_vocabularies(&self) {
        if let Some(cache) = self.engine.vocabularies.get() {
            cache.save(self.files().len() + self.templates().len());
        }
    }
}

/// Templates of Fortran and C, and the languages that call them.
const UNPARSED_SUFFIXES: [&str; 14] =
    ["fypp", "fy", "m4", "pyf", "cpp", "cc", "cxx", "hpp", "hh", "hxx", "cu", "cuh", "hip", "C"];

/// The suffixes that a template has after that of its language, as in `io.F90.in`.
const TEMPLATE_SUFFIXES: [&str; 5] = ["in", "template", "tmpl", "erb", "j2"];

fn may_use_names(path: &Path) -> bool {
    let suffix = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
    UNPARSED_SUFFIXES.contains(&suffix)
        || TEMPLATE_SUFFIXES.contains(&suffix) && Suffix::of(&path.with_extension("")) != Suffix::Unknown
}

/// Of a partial clone, the files that the index may read.
fn prefetch_sources<'v>(versions: impl IntoIterator<Item = &'v Version>) {
    prefetch(
        versions.into_iter().filter(|it| Suffix::of(&it.path) != Suffix::Unknown || may_use_names(&it.path)),
    );
}

/// `None` if only the content tells.
fn language(options: Options) -> Option<Language> {
    match options.suffix {
        Suffix::Include | Suffix::Unknown => options.language,
        suffix => options.language.or(Some(suffix.language(b""))),
    }
}

impl SourceTree for ProjectTree<'_> {
    fn list(&self) -> Vec<ListedFile> {
        let listed = |file: &SourceFile| ListedFile {
            path: file.version.path.clone(),
            presence: file.presence,
            language: language(file.options),
        };
        self.files().iter().map(listed).collect()
    }

    fn unparsed_users(&self, words: &Words) -> Vec<PathBuf> {
        let vocabularies = self.of_templates.get_or_init(|| {
            let all = self.templates().iter().map(|it| self.vocabulary(it, None)).collect();
            self.save_vocabularies();
            all
        });
        let all = self.templates().iter().zip(vocabularies);
        all.filter(|(_, it)| it.as_ref().is_none_or(|it| it.has_any(words)))
            .map(|it| it.0.path.clone())
            .collect()
    }

    fn parse(&self, file: usize) -> Option<Arc<Document>> {
        let file = &self.files()[file];
        let Loaded::Code(document) = self.engine.load(&file.version, Some(file.options)) else { return None };
        Some(match &self.built {
            Some(built) => built.document(file.side(), &file.version, document),
            None => document,
        })
    }

    /// The pool's other threads may be waiting for this answer, so it takes threads of its own.
    fn vocabularies(&self, files: &[usize]) -> Vec<Option<Vocabulary>> {
        let read = |file: &SourceFile| {
            self.vocabulary_in_build(file).or_else(|| self.vocabulary(&file.version, language(file.options)))
        };
        let (found, next) = (Vec::from_iter(files.iter().map(|_| OnceLock::new())), AtomicUsize::new(0));
        let read_some = || {
            while let at = next.fetch_add(1, Ordering::Relaxed)
                && let Some(&file) = files.get(at)
            {
                found[at].get_or_init(|| read(&self.files()[file]));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..rayon::current_num_threads().min(files.len()) {
                // With a build they parse. If one cannot start, the others do its share.
                drop(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read_some));
            }
            read_some();
        });
        self.save_vocabularies();
        found.into_iter().map(|it| it.into_inner().flatten()).collect()
    }
}
