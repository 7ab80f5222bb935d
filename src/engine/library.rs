//! Finds modules, external procedures and included files among the files of the compared trees.
//!
//! A file is listed, read and parsed only when a name leads to it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fortdiff_parser::Suffix;
use fortdiff_semantics::ir::{Library, Wanted, defines};
use fortdiff_tree::Document;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Engine, Loaded};
use crate::inputs::{Origin, Version};

/// The source bytes whose trees a history keeps from one commit to the next.
const KEPT_BYTES: usize = 24 << 20;
const KEPT_INDEXES: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

struct Book {
    path: PathBuf,
    /// `None` for a file that both sides have.
    side: Option<Side>,
    version: Option<Version>,
    document: OnceLock<Option<Arc<Document>>>,
}

type Index = FxHashMap<Vec<u8>, Vec<usize>>;
type Names = Arc<[Vec<u8>]>;

pub struct Shelf<'s> {
    engine: &'s Engine,
    changed: Vec<(PathBuf, Side, Arc<Document>)>,
    list_unchanged: &'s (dyn Fn() -> Vec<Version> + Sync),
    books: OnceLock<(Vec<Book>, Index)>,
    by_content: OnceLock<Index>,
}

/// What is known of the blobs of a history, most of which stay the same from commit to commit.
#[derive(Debug, Default)]
pub struct Memory {
    documents: Mutex<IndexMap<Vec<u8>, Arc<Document>>>,
    names: Mutex<FxHashMap<Vec<u8>, Names>>,
}

fn stem(path: &Path) -> Vec<u8> {
    path.file_stem().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase()
}

/// The words that may name a module or a procedure of this source. Parsing confirms them.
fn heading_names(source: &[u8]) -> Names {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (text, mut names) = (source.to_ascii_lowercase(), Vec::new());
    let line_around = |at: usize| {
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |it| it + 1);
        (&text[start..at], &text[at..memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |it| at + it)])
    };
    let may_be_heading =
        |line: &[u8]| !line.starts_with(b"end") && line.first().is_none_or(u8::is_ascii_alphabetic);
    for keyword in ["module", "subroutine", "function"] {
        for (before, rest) in memchr::memmem::find_iter(&text, keyword).map(line_around) {
            let mut words = rest.split(|byte| !is_word(byte)).filter(|word| !word.is_empty());
            let is_keyword = words.next() == Some(keyword.as_bytes()) && !before.last().is_some_and(is_word);
            if is_keyword && may_be_heading(before.trim_ascii_start()) {
                names.extend(words.next().map(<[u8]>::to_vec));
            }
        }
    }
    // A C function's name stands before the first parenthesis of a line that is not indented.
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', &text).map(|at| at + 1));
    for (_, line) in starts.filter(|&at| text.get(at).is_some_and(is_word)).map(line_around) {
        let parenthesis = memchr::memchr(b'(', line).filter(|_| !line.trim_ascii_end().ends_with(b";"));
        let name =
            parenthesis.and_then(|at| line[..at].trim_ascii_end().rsplit(|byte| !is_word(byte)).next());
        names.extend(name.map(<[u8]>::to_vec));
    }
    names.into()
}

impl<'s> Shelf<'s> {
    /// `list_unchanged` may list changed files too.
    pub fn new(
        engine: &'s Engine,
        changed: Vec<(PathBuf, Side, Arc<Document>)>,
        list_unchanged: &'s (dyn Fn() -> Vec<Version> + Sync),
    ) -> Self {
        Self { engine, changed, list_unchanged, books: OnceLock::new(), by_content: OnceLock::new() }
    }

    /// The files of one side, for the analysis of the file at `path`.
    pub(super) fn reader<'r>(&'r self, side: Side, path: &'r Path) -> impl Library + use<'r, 's> {
        Reader { shelf: self, side, path }
    }

    fn books(&self) -> &(Vec<Book>, Index) {
        self.books.get_or_init(|| {
            let changed = |(path, side, document): &(PathBuf, Side, Arc<Document>)| Book {
                path: path.clone(),
                side: Some(*side),
                version: None,
                document: Some(document.clone()).into(),
            };
            let mut books: Vec<Book> = self.changed.iter().map(changed).collect();
            let paths: rustc_hash::FxHashSet<&Path> = self.changed.iter().map(|it| it.0.as_path()).collect();
            let is_wanted = |it: &Version| {
                !paths.contains(it.path.as_path())
                    && self.engine.config.options(it, Suffix::Unknown).is_some()
            };
            let unchanged = |it: Version| Book {
                path: it.path.clone(),
                side: None,
                version: Some(it),
                document: OnceLock::new(),
            };
            books.extend((self.list_unchanged)().into_iter().filter(is_wanted).map(unchanged));
            let mut by_stem = Index::default();
            books
                .iter()
                .enumerate()
                .for_each(|(id, book)| by_stem.entry(stem(&book.path)).or_default().push(id));
            (books, by_stem)
        })
    }

    /// The name under which a history remembers a file.
    fn key<'b>(&self, book: &'b Book) -> Option<(&'s Memory, &'b Vec<u8>)> {
        let Origin::Blob(_, name) = &book.version.as_ref()?.origin else { return None };
        Some((self.engine.memory.as_ref()?, name))
    }

    fn open<'b>(&self, book: &'b Book) -> Option<&'b Document> {
        let parse = || {
            let version = book.version.as_ref()?;
            let options = self.engine.config.options(version, Suffix::Unknown);
            if let Loaded::Code(document) = self.engine.interpret(version, version.read(), options) {
                Some(document)
            } else {
                None
            }
        };
        let recall = || {
            let Some((memory, name)) = self.key(book) else { return parse() };
            let lock = || memory.documents.lock().unwrap_or_else(PoisonError::into_inner);
            let key = [name, book.path.as_os_str().as_encoded_bytes()].concat();
            let known = lock().shift_remove(&key);
            let document = known.or_else(parse)?;
            let mut kept = lock();
            kept.insert(key, document.clone());
            while kept.values().map(|it| it.source.len()).sum::<usize>() > KEPT_BYTES {
                kept.shift_remove_index(0);
            }
            Some(document)
        };
        book.document.get_or_init(recall).as_deref()
    }

    fn names_in(&self, book: &Book) -> Names {
        let scan = || match (&book.version, book.document.get()) {
            (_, Some(Some(document))) => heading_names(&document.source),
            (version, _) => {
                heading_names(&version.as_ref().and_then(|it| it.read().ok()).unwrap_or_default())
            }
        };
        let Some((memory, name)) = self.key(book) else { return scan() };
        let lock = || memory.names.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().get(name).cloned();
        known.unwrap_or_else(|| {
            let (names, mut kept) = (scan(), lock());
            if kept.len() >= KEPT_INDEXES {
                kept.clear();
            }
            kept.entry(name.clone()).or_insert(names).clone()
        })
    }

    fn by_content(&self) -> &Index {
        self.by_content.get_or_init(|| {
            let mut index = Index::default();
            for (id, book) in self.books().0.iter().enumerate() {
                for name in self.names_in(book).iter() {
                    let holders = index.entry(name.clone()).or_default();
                    holders.extend((holders.last() != Some(&id)).then_some(id));
                }
            }
            index
        })
    }
}

struct Reader<'r, 's> {
    shelf: &'r Shelf<'s>,
    side: Side,
    path: &'r Path,
}

impl Library for Reader<'_, '_> {
    fn find(&self, wanted: Wanted, from: &Document) -> Option<&Document> {
        /// A name that more files mention is not worth parsing them all for.
        const MAX_CANDIDATES: usize = 12;
        let Self { shelf, side, path } = *self;
        let (books, by_stem) = shelf.books();
        let holders = |index: &Index, key: &[u8]| -> Vec<&Book> {
            let listed = index
                .get(key)
                .into_iter()
                .flatten()
                .map(|&id| &books[id])
                .filter(|it| it.side.is_none_or(|own| own == side));
            listed.collect()
        };
        let mut found = match wanted {
            Wanted::File(name) => {
                let name = PathBuf::from(String::from_utf8_lossy(name).trim_start_matches(['.', '/']));
                holders(by_stem, &stem(&name)).into_iter().filter(|book| book.path.ends_with(&name)).collect()
            }
            Wanted::Module(name) | Wanted::Procedure(name) => {
                let confirmed = |index: &Index| {
                    let mut listed = Some(holders(index, &name.to_ascii_lowercase()))
                        .filter(|it| it.len() <= MAX_CANDIDATES)
                        .unwrap_or_default();
                    listed.retain(|book| {
                        shelf
                            .open(book)
                            .is_some_and(|it| it.tree.language == from.tree.language && defines(it, wanted))
                    });
                    listed
                };
                Some(confirmed(by_stem))
                    .filter(|it| !it.is_empty())
                    .unwrap_or_else(|| confirmed(shelf.by_content()))
            }
        };
        if found.len() > 1 {
            let is_asker = |book: &&Book| {
                book.document.get().and_then(Option::as_deref).is_some_and(|it| std::ptr::eq(it, from))
            };
            let folder = books.iter().find(is_asker).map_or(path, |it| &it.path).parent();
            found.retain(|book| book.path.parent() == folder);
        }
        shelf.open(found.pop().filter(|_| found.is_empty())?)
    }
}
