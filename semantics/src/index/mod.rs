//! The project index: the files of both versions, and the answers that all threads share.
//!
//! It is lazy. The files are listed when a name is first missing, a file is parsed when a name leads to
//! it, and all files are read only to find a name that no file is named after, or the users of a name.

mod expanded;
mod memo;
mod mentions;
mod outline;
mod overlays;
mod search;
mod symbols;
mod vocabulary;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use fortdiff_tree::{Document, Language, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Unit;

pub use expanded::ExpandedFile;
pub(crate) use memo::Memo;
pub use mentions::{ENVIRONMENT_ROUTINES, included_path};
pub(crate) use outline::Outline;
pub use outline::procedures;
use overlays::Overlay;
pub use search::{Lookup, Wanted};
pub use symbols::SymbolId;
pub(crate) use symbols::Symbols;
use vocabulary::Word;
pub use vocabulary::{Vocabulary, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Old,
    New,
}

/// The versions of the program that have a file with this content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Both,
    Only(Version),
}

impl Presence {
    pub fn includes(self, version: Version) -> bool {
        self == Self::Both || self == Self::Only(version)
    }
}

/// A file with one content, read in one way. A file that changed has an id in each version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A program unit, or another node that has a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub(crate) NodeRef);

/// A node of any file, for answers that own their data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeRef {
    pub file: FileId,
    pub node: NodeId,
}

impl From<NodeRef> for UnitId {
    fn from(node: NodeRef) -> Self {
        Self(node)
    }
}

/// A source file that the index may open.
#[derive(Clone, Debug)]
pub struct ListedFile {
    pub path: PathBuf,
    pub presence: Presence,
    /// `None` if only its content tells, as for a header.
    pub language: Option<Language>,
}

/// The source files around the compared ones. Each is named by its place in the list.
pub trait SourceTree: Sync {
    fn list(&self) -> Vec<ListedFile>;

    /// `None` for a file that cannot be read, or is no source code.
    fn parse(&self, file: usize) -> Option<Arc<Document>>;

    /// One for each file; `None` if it cannot be read.
    fn vocabularies(&self, files: &[usize]) -> Vec<Option<Vocabulary>>;

    /// The templates and the files in other languages that have any of these words. They are not listed.
    fn unparsed_users(&self, _words: &Words) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A tree whose files are parsed already. It may be empty.
impl SourceTree for Vec<(PathBuf, Arc<Document>)> {
    fn list(&self) -> Vec<ListedFile> {
        let listed = |(path, document): &(PathBuf, Arc<Document>)| ListedFile {
            path: path.clone(),
            presence: Presence::Both,
            language: Some(document.tree.language),
        };
        self.iter().map(listed).collect()
    }

    fn parse(&self, file: usize) -> Option<Arc<Document>> {
        Some(self[file].1.clone())
    }

    fn vocabularies(&self, files: &[usize]) -> Vec<Option<Vocabulary>> {
        files.iter().map(|&file| Some(Vocabulary::new(self[file].1.source.clone(), None))).collect()
    }
}

struct File {
    listed: ListedFile,
    /// Its place in the tree's list; `None` for a file that was added.
    position: Option<usize>,
    document: OnceLock<Option<Arc<Document>>>,
    outline: OnceLock<Outline>,
    answers: outline::FileAnswers,
    vocabulary: OnceLock<Option<Vocabulary>>,
    includers: OnceLock<Vec<FileId>>,
}

type FilesByWord = FxHashMap<Word, Vec<FileId>>;

struct Listing {
    files: Vec<File>,
    /// By the file's name in lower case, without its suffix. The added files are here too.
    by_stem: FxHashMap<Box<[u8]>, Vec<FileId>>,
}

pub struct Index<'s> {
    tree: &'s dyn SourceTree,
    /// With one, the other fields serve only for what it changes.
    overlay: Option<Overlay<'s>>,
    added: Vec<File>,
    listing: OnceLock<Listing>,
    /// The added files that define each name.
    added_by_name: OnceLock<FilesByWord>,
    /// For Fortran and for C, the files that may define each name.
    by_heading: [OnceLock<FilesByWord>; 2],
    /// Held while vocabularies are read, so that no two threads read the same.
    reading: Mutex<()>,
    uses_environment: OnceLock<bool>,
    uses_errno: OnceLock<bool>,
    expanded: expanded::ExpandedFiles,
    symbols: Symbols,
}

fn stem(path: &Path) -> Box<[u8]> {
    path.file_stem().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase().into()
}

fn nodes_under<'t>(root: Node<'t>, sorted: &'t [NodeId]) -> impl Iterator<Item = Node<'t>> {
    let from_root = sorted[sorted.partition_point(|&id| id < root.id())..].iter();
    from_root.take_while(move |&&id| root.contains(id)).map(move |&id| root.tree().node(id))
}

impl File {
    fn new(listed: ListedFile, position: Option<usize>) -> Self {
        let (document, outline, answers, vocabulary, includers) = Default::default();
        Self { listed, position, document, outline, answers, vocabulary, includers }
    }
}

impl<'s> Index<'s> {
    pub fn new(tree: &'s dyn SourceTree) -> Self {
        Self {
            tree,
            overlay: None,
            added: Vec::new(),
            listing: OnceLock::new(),
            added_by_name: OnceLock::new(),
            by_heading: Default::default(),
            reading: Mutex::new(()),
            uses_environment: OnceLock::new(),
            uses_errno: OnceLock::new(),
            expanded: Mutex::default(),
            symbols: Symbols::default(),
        }
    }

    /// Adds a file that is parsed already, before any query. It hides the tree's files of the same path.
    pub fn add(&mut self, path: PathBuf, presence: Presence, document: Arc<Document>) -> FileId {
        let listed = ListedFile { path, presence, language: Some(document.tree.language) };
        self.added.push(File { document: Some(document).into(), ..File::new(listed, None) });
        FileId(self.added.len() as u32 - 1)
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        &self.original().symbols
    }

    fn listing(&self) -> &Listing {
        if let Some(base) = self.base() {
            return base.listing();
        }
        self.listing.get_or_init(|| {
            let hidden: FxHashSet<&Path> = self.added.iter().map(|file| file.listed.path.as_path()).collect();
            let listed = self.tree.list().into_iter().enumerate();
            let files: Vec<File> = listed
                .filter(|(_, file)| !hidden.contains(file.path.as_path()))
                .map(|(position, file)| File::new(file, Some(position)))
                .collect();
            let mut by_stem = FxHashMap::<_, Vec<_>>::default();
            for (id, file) in (0..).zip(self.added.iter().chain(&files)) {
                by_stem.entry(stem(&file.listed.path)).or_default().push(FileId(id));
            }
            Listing { files, by_stem }
        })
    }

    fn file(&self, id: FileId) -> &File {
        if let Some(Overlay { base, replaced, .. }) = &self.overlay {
            return replaced.get(&id).unwrap_or_else(|| base.file(id));
        }
        let at = id.0 as usize;
        self.added.get(at).unwrap_or_else(|| &self.listing().files[at - self.added.len()])
    }

    fn added_files(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.original().added.len() as u32).map(FileId)
    }

    /// Those of the tree, as the original has them.
    fn listed_files(&self) -> impl Iterator<Item = (FileId, &File)> {
        (self.original().added.len() as u32..).map(FileId).zip(&self.listing().files)
    }

    fn all_files(&self) -> impl Iterator<Item = FileId> {
        self.added_files().chain(self.listed_files().map(|(id, _)| id))
    }

    /// The file that both versions have at a path.
    pub fn file_at(&self, path: &Path) -> Option<FileId> {
        let mut namesakes = self.listing().by_stem.get(&stem(path))?.iter().copied();
        namesakes.find(|&id| self.path(id) == path && self.presence(id) == Presence::Both)
    }

    /// The files of the tree that only one version has, and that were not added: those that a path filter hides.
    pub fn hidden_changes(&self) -> impl Iterator<Item = FileId> {
        self.listed_files().filter(|(_, file)| file.listed.presence != Presence::Both).map(|(id, _)| id)
    }

    /// A side of a comparison that does not exist is left out.
    pub fn files_of(&self, version: Version) -> impl Iterator<Item = FileId> {
        self.all_files()
            .filter(move |&file| self.presence(file).includes(version) && self.path(file) != Path::new(""))
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.file(file).listed.path
    }

    pub fn presence(&self, file: FileId) -> Presence {
        self.file(file).listed.presence
    }

    /// Its place in the tree's list; `None` for a file that was added.
    pub fn position(&self, file: FileId) -> Option<usize> {
        self.file(file).position
    }

    pub fn document(&self, id: FileId) -> Option<&Arc<Document>> {
        let file = self.file(id);
        file.document.get_or_init(|| self.tree.parse(file.position?)).as_ref()
    }

    /// The root of a file's tree.
    pub fn root(&self, file: FileId) -> Option<Unit<'_>> {
        self.document(file).map(|document| Unit { file, document, node: document.tree.root() })
    }

    /// The root of a file that [`Self::add`] gave the id of, or that has been parsed since.
    pub fn parsed(&self, file: FileId) -> Unit<'_> {
        self.root(file).expect("a file that is parsed")
    }

    pub fn unit(&self, UnitId(at): UnitId) -> Unit<'_> {
        self.parsed(at.file).at_id(at.node)
    }

    pub fn node(&self, at: NodeRef) -> Node<'_> {
        self.unit(UnitId(at)).node
    }

    /// The directives under a node.
    pub fn directives<'t>(&'t self, unit: Unit<'t>) -> impl Iterator<Item = Node<'t>> {
        nodes_under(unit.node, &self.outline(unit).directives)
    }

    /// The `#include` lines and the INCLUDE lines under a node.
    pub fn include_lines<'t>(&'t self, unit: Unit<'t>) -> impl Iterator<Item = Node<'t>> {
        nodes_under(unit.node, &self.outline(unit).includes)
    }

    /// The CALL statements under a Fortran node, or the calls under a C node.
    pub fn call_statements<'t>(&'t self, unit: Unit<'t>) -> impl Iterator<Item = Node<'t>> {
        nodes_under(unit.node, &self.outline(unit).calls)
    }

    pub(crate) fn outline(&self, unit: Unit) -> &Outline {
        self.file(unit.file).outline.get_or_init(|| Outline::new(unit.document))
    }
}
