//! Where the compared versions come from: files, directories and git.

pub mod directories;
pub mod external;
pub mod git;

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use fortdiff_parser::MAX_SOURCE_BYTES;

/// A file in two versions, of which one may be missing.
#[derive(Clone, Debug)]
pub struct Entry {
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// A change beside the content, such as a new file mode.
    pub note: Option<String>,
}

impl Entry {
    pub fn pair(old: Option<Version>, new: Option<Version>) -> Self {
        Self { old, new, note: None }
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.old.iter().chain(&self.new)
    }
}

#[derive(Clone, Debug)]
pub struct Version {
    /// As reports show it.
    pub path: PathBuf,
    /// Where the file is, or would be, on disk.
    pub location: Option<PathBuf>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    /// A name that `git cat-file` knows.
    Blob(Arc<git::Objects>, Vec<u8>),
    Bytes(Arc<[u8]>),
    /// A link or a submodule, and what identifies its target.
    Opaque(&'static str, String),
    /// It cannot be read, for this reason.
    Unreadable(String),
}

impl Origin {
    /// Reads it now, since it can be read only once.
    pub fn standard_input() -> Self {
        let mut bytes = Vec::new();
        match std::io::stdin().take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes) {
            Ok(length) if length > MAX_SOURCE_BYTES => {
                Self::Unreadable(fortdiff_parser::Error::TooLarge.to_string())
            }
            Ok(_) => Self::Bytes(bytes.into()),
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }
}

/// Why a file's bytes are not at hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadError {
    TooLarge,
    /// A partial clone lacks the blob, with what git said when it was asked to fetch it.
    Missing(Option<String>),
    Other(String),
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::TooLarge => {
                write!(formatter, "{}; split it, or --exclude it", fortdiff_parser::Error::TooLarge)
            }
            Self::Missing(None) => formatter.write_str("its content is missing from this clone; fetch it"),
            Self::Missing(Some(cause)) => {
                write!(formatter, "its content is missing from this clone, and cannot be fetched: {cause}")
            }
            Self::Other(cause) => formatter.write_str(cause),
        }
    }
}

/// What macOS writes as `._NAME` beside a file, where a file system cannot hold the file's attributes.
pub fn is_apple_double(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0, 5, 0x16, 7])
}

/// Why a file cannot be read, and what to do about it.
pub fn unreadable(error: &std::io::Error) -> String {
    format!("{error}; check the path and its permissions")
}

impl From<std::io::Error> for ReadError {
    fn from(error: std::io::Error) -> Self {
        Self::Other(unreadable(&error))
    }
}

impl Version {
    pub fn new(path: PathBuf, origin: Origin) -> Self {
        Self { path, location: None, origin }
    }

    /// A file on disk that is shown as `path`.
    pub fn on_disk(path: PathBuf, location: PathBuf) -> Self {
        Self { path, origin: Origin::File(location.clone()), location: Some(location) }
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// The path that a message about this version should give.
    pub fn source_name(&self) -> String {
        match &self.origin {
            Origin::File(location) if location.ends_with(&self.path) => {
                location.to_string_lossy().into_owned()
            }
            _ => self.name(),
        }
    }

    pub fn read(&self) -> Result<Vec<u8>, ReadError> {
        match &self.origin {
            Origin::File(location) => read_file(location),
            Origin::Blob(objects, name) => objects.read(name),
            Origin::Bytes(bytes) => Ok(bytes.to_vec()),
            Origin::Opaque(_, target) => Ok(target.clone().into()),
            Origin::Unreadable(reason) => Err(ReadError::Other(reason.clone())),
        }
    }
}

/// Without `.`, and without `..` where a name stands before it.
pub fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(component),
        }
    }
    plain
}

fn read_file(location: &Path) -> Result<Vec<u8>, ReadError> {
    let file = std::fs::File::open(location)?;
    let length = file.metadata()?.len();
    if length > MAX_SOURCE_BYTES as u64 {
        return Err(ReadError::TooLarge);
    }
    // A pipe has no length, and may never end.
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_SOURCE_BYTES { Err(ReadError::TooLarge) } else { Ok(bytes) }
}

/// Whether two files on disk have the same bytes, however large they are.
pub fn have_same_bytes(old: &Path, new: &Path) -> std::io::Result<bool> {
    const CHUNK: u64 = 1 << 20;
    let (old, new) = (std::fs::File::open(old)?, std::fs::File::open(new)?);
    let (mut old_chunk, mut new_chunk) = (Vec::new(), Vec::new());
    let mut is_same = old.metadata()?.is_file() && old.metadata()?.len() == new.metadata()?.len();
    while is_same
        && (&old).take(CHUNK).read_to_end(&mut old_chunk)? + (&new).take(CHUNK).read_to_end(&mut new_chunk)?
            > 0
    {
        is_same = old_chunk == new_chunk;
        old_chunk.clear();
        new_chunk.clear();
    }
    Ok(is_same)
}
