//! Keeps the vocabularies of a repository's blobs from one run to the next.
//!
//! To search a tree, git must unpack all its sources, which takes longer than all else for an ordinary commit. A
//! blob never changes, so an entry is never out of date, and no result depends on what is cached.

use std::hash::{BuildHasher, Hash};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use etcetera::BaseStrategy;
use fortdiff_semantics::index::Vocabulary;
use fortdiff_tree::Language;
use lru::LruCache;
use rustc_hash::FxBuildHasher;

/// The file is written once so many bytes of source would otherwise be read again.
const WORTH_SAVING: usize = 512 << 10;
/// How many times the files of its tree a repository keeps entries for, at least.
const KEPT_TREES: usize = 4;
const KEPT_REPOSITORIES: usize = 16;

#[derive(Debug)]
pub(super) struct VocabularyCache {
    /// `None` if nothing is kept after the run.
    path: Option<PathBuf>,
    entries: Mutex<Entries>,
}

/// Most entries are for other trees than that of a run, so they stay encoded until they are asked for.
#[derive(Debug)]
struct Entries {
    /// For each entry, its key and its vocabulary, each after its length.
    content: Vec<u8>,
    /// Where each entry starts.
    offsets: LruCache<Vec<u8>, usize>,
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

/// Takes a key and a vocabulary from the front.
fn split_entry<'c>(content: &mut &'c [u8]) -> Option<[&'c [u8]; 2]> {
    let mut field = || {
        let length = u32::from_le_bytes(content.split_off(..size_of::<u32>())?.try_into().ok()?);
        content.split_off(..length as usize)
    };
    Some([field()?, field()?])
}

fn remove_oldest_files(folder: &Path) -> io::Result<()> {
    let mut files: Vec<_> = std::fs::read_dir(folder)?.flatten().collect();
    files.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|it| it.modified()).ok()));
    files.iter().skip(KEPT_REPOSITORIES).try_for_each(|file| std::fs::remove_file(file.path()))
}

impl Entries {
    fn new(content: Vec<u8>) -> Self {
        let (mut offsets, mut rest, mut offset) = (LruCache::unbounded(), &content[..], 0);
        while let Some([key, _]) = split_entry(&mut rest) {
            offsets.put(key.to_vec(), offset);
            offset = content.len() - rest.len();
        }
        Self { content, offsets, unsaved: 0 }
    }

    fn read(path: &Path) -> Option<Self> {
        let mut bytes = std::fs::read(path).ok()?;
        let (content, &stored) = bytes.split_last_chunk()?;
        let length = (checksum(content).ok()? == stored).then_some(content.len())?;
        bytes.truncate(length);
        Some(Self::new(bytes))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let folder = path.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(&self.content)?;
        draft.write_all(&checksum(&self.content)?)?;
        draft.persist(path)?;
        remove_oldest_files(&folder)
    }

    fn push(&mut self, key: &[u8], vocabulary: &[u8]) {
        self.offsets.put(key.to_vec(), self.content.len());
        for field in [key, vocabulary] {
            self.content.extend((field.len() as u32).to_le_bytes());
            self.content.extend(field);
        }
    }

    /// Those that were used last, in the order of their use.
    fn latest(&self, count: usize) -> Self {
        let mut latest = Self::new(Vec::with_capacity(self.content.len()));
        let offsets = self.offsets.iter().take(count).map(|(_, &offset)| offset).collect::<Vec<_>>();
        for offset in offsets.into_iter().rev() {
            split_entry(&mut &self.content[offset..])
                .inspect(|[key, vocabulary]| latest.push(key, vocabulary));
        }
        latest
    }
}

impl VocabularyCache {
    /// `repository` is any folder that tells it from others.
    pub fn open(repository: Option<&Path>) -> Self {
        let path = repository.and_then(file_for);
        let entries = path.as_deref().and_then(Entries::read).unwrap_or_else(|| Entries::new(Vec::new()));
        Self { path, entries: Mutex::new(entries) }
    }

    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, blob: &[u8], language: Option<Language>) -> Option<Vocabulary> {
        let mut entries = self.lock();
        let offset = *entries.offsets.get(&key(blob, language))?;
        let [_, vocabulary] = split_entry(&mut &entries.content[offset..])?;
        Vocabulary::from_bytes(vocabulary)
    }

    pub fn insert(&self, blob: &[u8], language: Option<Language>, vocabulary: &Vocabulary) {
        let (bytes, mut entries) = (vocabulary.to_bytes(), self.lock());
        entries.unsaved += vocabulary.text_size();
        entries.push(&key(blob, language), &bytes);
    }

    /// If enough is new, drops the entries that have gone unused for longest, and writes the others.
    pub fn save(&self, files_in_tree: usize) {
        let mut entries = self.lock();
        if entries.unsaved < WORTH_SAVING {
            return;
        }
        if entries.offsets.len() > (KEPT_TREES + 1) * files_in_tree {
            *entries = entries.latest(KEPT_TREES * files_in_tree);
        }
        entries.unsaved = 0;
        if let Some(path) = &self.path {
            // If it cannot be written, the next run is only slower.
            drop(entries.write(path));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_that_were_used_last_are_kept() {
        let cache = VocabularyCache::open(None);
        let vocabulary = |blob: u8| Vocabulary::new(format!("word{blob:<60000}").into_bytes(), None);
        (0..10).for_each(|blob| cache.insert(&[blob], None, &vocabulary(blob)));
        assert_eq!(cache.get(&[0], Some(Language::C)), None);
        assert_eq!(cache.get(&[0], None), Some(vocabulary(0)));
        cache.save(1);
        let kept = (0..10).filter(|&blob| cache.get(&[blob], None) == Some(vocabulary(blob)));
        assert_eq!(Vec::from_iter(kept), [0, 7, 8, 9]);
    }
}
