//! Reads the files of a comparison as one build compiles them.

mod comparison;
mod headers;
mod includers;
mod snapshot;
mod verdicts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use comparison::Judged;
use fortdiff_parser::{Compilation, Header, HeadersRead, Inclusion, Suffix, parse_preprocessed, preprocess};
use fortdiff_semantics::index::Version as Side;
use fortdiff_tree::{Document, Preprocessed};
use rustc_hash::FxHashMap;
use snapshot::Snapshot;

use super::{Engine, Project};
use crate::config::{Build, Command, Folder};
use crate::inputs::{Entry, Version, normalized};
use fortdiff_analysis::Arithmetic;

type Cache<Key, Value> = Mutex<FxHashMap<Key, Value>>;

/// Both versions of a project, for one build.
pub(super) struct BuiltTree<'a> {
    engine: &'a Engine,
    build: &'a Build,
    snapshot: Snapshot,
    /// More than the compared files is known.
    has_project: bool,
    /// The build lists its files, and some of them are in the tree.
    is_closed: bool,
    overrides: Vec<PathBuf>,
    /// Where the tree was when the compile commands were written.
    compiled_root: Option<PathBuf>,
    folders: Cache<Folder, Vec<PathBuf>>,
    headers: Cache<(Side, PathBuf), Option<Arc<Header>>>,
}

#[derive(Clone, Copy, Debug)]
enum Membership<'a> {
    /// With its own compile command, if the build has one for each file.
    Inside(Option<&'a Command>),
    Outside,
    /// The build's list of files is not about this one, which is then read for all builds.
    Unknown,
}

impl<'a> BuiltTree<'a> {
    /// `None` if all builds are compared.
    pub fn new(engine: &'a Engine, project: Project, entries: &[Entry]) -> Option<Self> {
        let (build, snapshot) = (engine.config.build.as_ref()?, Snapshot::new(project, entries));
        let mut tree = Self {
            engine,
            build,
            has_project: !matches!(project, Project::None),
            is_closed: false,
            overrides: build.overrides.iter().map(|it| snapshot.path_of(it)).collect(),
            compiled_root: compiled_root(build, &snapshot),
            snapshot,
            folders: Cache::default(),
            headers: Cache::default(),
        };
        let is_listed = |version: &Version| {
            tree.is_source(version) && matches!(tree.membership(version), Membership::Inside(_))
        };
        let has_listed_source =
            tree.snapshot.paths().flat_map(|it| tree.snapshot.versions(it)).flatten().any(is_listed);
        tree.is_closed =
            tree.has_project && (build.has_paths() || build.compile_commands.is_some()) && has_listed_source;
        Some(tree)
    }

    /// Whether its name says that it is compiled by itself.
    fn is_source(&self, version: &Version) -> bool {
        self.engine.config.options(version, Suffix::Unknown).is_some_and(|it| !it.suffix.is_included())
    }

    fn is_in_paths(&self, version: &Version) -> bool {
        !self.has_project
            || self.overrides.iter().any(|folder| version.path.starts_with(folder))
            || self.engine.config.is_in_build_paths(version)
    }

    fn membership(&self, version: &Version) -> Membership<'a> {
        let path = normalized(&version.path);
        let mut replacements =
            self.overrides.iter().map(|folder| folder.join(path.file_name().unwrap_or_default()));
        let is_everywhere = |it: &PathBuf| self.snapshot.versions(it).iter().all(Option::is_some);
        if self.has_project
            && replacements.find(|it| *it == path || is_everywhere(it)).is_some_and(|it| it != path)
        {
            return Membership::Outside;
        }
        let unlisted = if self.is_closed { Membership::Outside } else { Membership::Unknown };
        let Some(commands) = &self.build.compile_commands else {
            return if self.is_in_paths(version) { Membership::Inside(None) } else { unlisted };
        };
        let (namesakes, compiled) =
            (commands.namesakes(&path), self.compiled_root.as_ref().map(|it| it.join(&path)));
        let location =
            version.location.as_ref().and_then(|it| std::path::absolute(it).ok()).map(|it| normalized(&it));
        let own = namesakes
            .iter()
            .find(|(file, _)| [&location, &compiled].iter().any(|it| it.as_ref() == Some(file)));
        match (own, namesakes) {
            _ if !self.is_in_paths(version) => unlisted,
            (Some((_, command)), _) => Membership::Inside(Some(command)),
            (None, [(_, command)]) if !self.has_project => Membership::Inside(Some(command)),
            // The commands may be older or newer than a file that came or went.
            _ if is_everywhere(&path) && compiled.or(location).is_some_and(|it| it.exists()) => unlisted,
            _ => Membership::Unknown,
        }
    }

    /// Whether the build is sure not to compile a source file.
    pub fn leaves_out(&self, version: &Version) -> bool {
        self.is_source(version) && matches!(self.membership(version), Membership::Outside)
    }

    fn arithmetic(&self, version: &Version) -> Arithmetic {
        match self.membership(version) {
            Membership::Inside(Some(own)) => own.arithmetic.or(self.build.command.arithmetic),
            _ => self.build.command.arithmetic,
        }
    }

    /// `document` is the file as it is read for all builds. An error is the reason why it must stay so.
    fn preprocess(
        &self,
        side: Side,
        version: &Version,
        document: &Document,
    ) -> Result<(Preprocessed, HeadersRead), String> {
        let Membership::Inside(own) = self.membership(version) else {
            return Err("the build does not list it".to_owned());
        };
        let commands = || own.into_iter().chain([&self.build.command]);
        let flags: Vec<_> = commands().flat_map(|it| &it.macros).cloned().collect();
        let folders: Vec<_> =
            commands().flat_map(|it| &it.include).flat_map(|it| self.places_of(it)).collect();
        let compilation = Compilation {
            path: &version.path,
            flags: &flags,
            has_predefined_macros: own.is_some(),
            find_header: &|inclusion: Inclusion| self.find_header(side, inclusion, &folders),
        };
        preprocess(document, compilation).map_err(|cause| cause.to_string())
    }

    fn parse(&self, version: &Version, document: &Document, text: Preprocessed) -> Result<Document, String> {
        let line_length = self.engine.config.options(version, Suffix::C).and_then(|it| it.fixed_line_length);
        parse_preprocessed(document, text, line_length).map_err(|error| format!("once preprocessed, {error}"))
    }

    /// The file as the build compiles it, or else as it is.
    pub fn document(&self, side: Side, version: &Version, document: Arc<Document>) -> Arc<Document> {
        let text = self.preprocess(side, version, &document);
        text.and_then(|(text, _)| self.parse(version, &document, text)).map_or(document, Arc::new)
    }

    /// The text of that document.
    pub fn text(&self, side: Side, version: &Version, document: &Document) -> Vec<u8> {
        self.preprocess(side, version, document).map_or_else(|_| document.source.clone(), |(it, _)| it.text)
    }
}

/// The folder under which the compile commands name most of the tree's files.
fn compiled_root(build: &Build, snapshot: &Snapshot) -> Option<PathBuf> {
    let (commands, mut votes) = (build.compile_commands.as_ref()?, BTreeMap::<&Path, usize>::new());
    for path in snapshot.paths() {
        for (file, _) in commands.namesakes(path).iter().filter(|it| it.0.ends_with(path)) {
            *votes.entry(file.ancestors().nth(path.components().count())?).or_default() += 1;
        }
    }
    votes.into_iter().max_by_key(|&(_, count)| count).map(|(root, _)| root.into())
}
