//! Keeps the vocabularies of a repository's blobs from one run to the next.
//!
//! To search a tree, git must unpack all its sources, which takes longer than all else for an ordinary commit. A
//! blob never changes, so an entry is never out of date, and no result depends on what is cached.

use std::hash::{BuildHasher, Hash};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etcetera::BaseStrategy;
use fortdiff_semantics::index::Vocabulary;
use fortdiff_tree::Language;
use lru::LruCache;
use rustc_hash::FxBuildHasher;

/// The file is written once so many bytes of source would otherwise be read again.
const WORTH_SAVING: usize = 1 << 20;
/// The entries that are kept, in trees of the repository.
const KEPT_TREES: usize = 3;
const KEPT_REPOSITORIES: usize = 16;

#[derive(Debug)]
pub(super) struct VocabularyCache {
    /// `None` if nothing is kept after the run.
    path: Option<PathBuf>,
    entries: Mutex<Entries>,
}

#[derive(Debug)]
struct Entries {
    by_key: LruCache<Vec<u8>, Arc<Vocabulary>>,
    /// The bytes of source that have been read since the file was written.
    unsaved: usize,
}

fn key(blob: &[u8], language: Option<Language>) -> Vec<u8> {
    [blob, language.map_or("", Language::name).as_bytes()].join(&b' ')
}

fn digest(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Tells a damaged file, and one of another build of the program, which may find other words.
fn checksum(content: &[u8]) -> io::Result<[u8; 8]> {
    let program = std::env::current_exe()?.metadata()?;
    Ok(digest((env!("CARGO_PKG_VERSION"), program.len(), program.modified()?, content)).to_le_bytes())
}

fn file_for(repository: &Path) -> Option<PathBuf> {
    let folder = etcetera::choose_base_strategy().ok()?.cache_dir().join("fortdiff/words");
    let is_wanted = std::env::var_os("FORTDIFF_NO_CACHE").is_none_or(|it| it.is_empty());
    Some(folder.join(format!("{:016x}", digest(repository.canonicalize().ok()?)))).filter(|_| is_wanted)
}

fn write_field(content: &mut Vec<u8>, field: &[u8]) {
    content.extend((field.len() as u32).to_le_bytes());
    content.extend(field);
}

fn read_field<'c>(content: &mut &'c [u8]) -> Option<&'c [u8]> {
    let length = u32::from_le_bytes(content.split_off(..4)?.try_into().ok()?);
    content.split_off(..length as usize)
}

fn read(path: &Path) -> Option<LruCache<Vec<u8>, Arc<Vocabulary>>> {
    let (bytes, mut by_key) = (std::fs::read(path).ok()?, LruCache::unbounded());
    let (mut content, _) =
        bytes.split_last_chunk().filter(|&(content, own)| checksum(content).ok() == Some(*own))?;
    while let Some(key) = read_field(&mut content) {
        by_key.put(key.to_vec(), Arc::new(Vocabulary::from_bytes(read_field(&mut content)?)?));
    }
    Some(by_key)
}

fn write(path: &Path, entries: &Entries) -> io::Result<()> {
    let (folder, mut content) = (path.with_file_name(""), Vec::new());
    std::fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    for (key, vocabulary) in entries.by_key.iter().rev() {
        write_field(&mut content, key);
        write_field(&mut content, &vocabulary.to_bytes());
    }
    content.extend(checksum(&content)?);
    draft.write_all(&content)?;
    draft.persist(path)?;

    let mut files: Vec<_> = std::fs::read_dir(folder)?.flatten().collect();
    files.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|it| it.modified()).ok()));
    files.iter().skip(KEPT_REPOSITORIES).try_for_each(|file| std::fs::remove_file(file.path()))
}

impl VocabularyCache {
    /// `repository` is any folder that tells it from others.
    pub fn open(repository: Option<&Path>) -> Self {
        let path = repository.and_then(file_for);
        let by_key = path.as_deref().and_then(read).unwrap_or_else(LruCache::unbounded);
        Self { path, entries: Mutex::new(Entries { by_key, unsaved: 0 }) }
    }

    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, blob: &[u8], language: Option<Language>) -> Option<Arc<Vocabulary>> {
        self.lock().by_key.get(&key(blob, language)).cloned()
    }

    pub fn insert(&self, blob: &[u8], language: Option<Language>, vocabulary: Arc<Vocabulary>) {
        let mut entries = self.lock();
        entries.unsaved += vocabulary.text_size();
        entries.by_key.put(key(blob, language), vocabulary);
    }

    /// Drops the entries that have not been used for longest, and writes the others if that is worth it.
    pub fn save(&self, files_in_tree: usize) {
        let mut entries = self.lock();
        while entries.by_key.len() > KEPT_TREES * files_in_tree {
            entries.by_key.pop_lru();
        }
        if let Some(path) = self.path.as_ref().filter(|_| entries.unsaved >= WORTH_SAVING) {
            // If it cannot be written, the next run is only slower.
            drop(write(path, &entries));
            entries.unsaved = 0;
        }
    }
}
