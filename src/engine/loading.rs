//! Reads one version and parses it if it is code.

use std::sync::Arc;

use fortdiff_parser::{Error, Options, Suffix, looks_like_fortran, parse};
use fortdiff_tree::{Document, Kind, Node};

use super::Engine;
use crate::inputs::{Origin, ReadError, Version, is_apple_double};

pub(super) const BINARY: &str = "binary file";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
const TOO_LARGE: &str = "file too large to compare by lines";

#[derive(Clone, Debug)]
pub enum Loaded {
    Code(Arc<Document>),
    Text(Arc<[u8]>),
    /// What it is, and bytes that differ when it does.
    Opaque(&'static str, Option<Arc<[u8]>>),
    /// A message that names the file and the cause.
    Failed(String),
}

impl Loaded {
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Code(document) => Some(&document.source),
            Self::Text(bytes) => Some(bytes),
            Self::Opaque(_, bytes) => bytes.as_deref(),
            Self::Failed(_) => None,
        }
    }
}

impl Engine {
    pub fn load(&self, version: &Version, options: Option<Options>) -> Loaded {
        let load = || self.interpret(version, version.read(), options);
        match (&version.origin, options) {
            (Origin::Blob(_, name), Some(options)) => self.blobs.loaded(name, options, load),
            _ => load(),
        }
    }

    /// With an error that names the file.
    pub(super) fn bytes_of(&self, version: &Version) -> anyhow::Result<Vec<u8>> {
        version.read().map_err(|error| anyhow::anyhow!(self.failure(Some(version), &error)))
    }

    pub(super) fn interpret(
        &self,
        version: &Version,
        bytes: Result<Vec<u8>, ReadError>,
        options: Option<Options>,
    ) -> Loaded {
        let failed = |cause: &dyn std::fmt::Display| Loaded::Failed(self.failure(Some(version), cause));
        let past_limit =
            |limit: Error| failed(&format!("{limit}; compare it with `--language text`, or --exclude it"));
        match (bytes, options, &version.origin) {
            (Ok(target), _, Origin::Opaque(what, _)) => Loaded::Opaque(what, Some(target.into())),
            (Err(ReadError::Other(cause)), ..) => failed(&cause),
            (Err(error), Some(options), _) if is_ambiguous(options) => {
                self.interpret(version, Err(error), None)
            }
            (Err(error), Some(_), _) => failed(&error),
            // git has said that it differs, and there is no code in it to miss.
            (Err(ReadError::Missing(_)), None, _) => Loaded::Opaque("file that this clone lacks", None),
            (Err(ReadError::TooLarge), None, _) => Loaded::Opaque(TOO_LARGE, None),
            (Ok(bytes), ..) if bytes.starts_with(LFS_POINTER) => {
                Loaded::Opaque("Git LFS pointer", Some(bytes.into()))
            }
            (Ok(bytes), ..) if is_apple_double(&bytes) => {
                Loaded::Opaque("macOS metadata file", Some(bytes.into()))
            }
            (Ok(bytes), Some(options), _) if is_ambiguous(options) => match parse(bytes.clone(), options) {
                Ok(document) if looks_like_fortran(&document) => Loaded::Code(Arc::new(document)),
                _ => self.interpret(version, Ok(bytes), None),
            },
            (Ok(bytes), None, _) if memchr::memchr(0, &bytes).is_some() => {
                Loaded::Opaque(BINARY, Some(bytes.into()))
            }
            (Ok(bytes), None, _) => Loaded::Text(bytes.into()),
            (Ok(bytes), Some(options), _) => match parse(bytes, options) {
                Ok(document) if is_only_named_like_code(&document, options) => {
                    Loaded::Text(document.source.into())
                }
                Ok(document) => Loaded::Code(Arc::new(document)),
                Err(error @ Error::Binary) => failed(&error),
                Err(limit) => past_limit(limit),
            },
        }
    }
}

fn is_ambiguous(options: Options) -> bool {
    matches!(options.suffix, Suffix::Ambiguous { .. }) && options.language.is_none()
}

/// `make.inc` is no Fortran, and read as such would lose changes of letter case. Its comments give it away.
fn is_only_named_like_code(document: &Document, options: Options) -> bool {
    const CPP_WORDS: [&[u8]; 10] = [
        b"error",
        b"warning",
        b"pragma",
        b"line",
        b"if",
        b"el",
        b"endif",
        b"ident",
        b"include_next",
        b"embed",
    ];
    let is_comment = |node: Node| {
        node.kind() == Kind::CppOther && !CPP_WORDS.iter().any(|word| node.value().starts_with(word))
    };
    options.suffix == Suffix::Include
        && options.language.is_none()
        && (document.unparsed.len() * 2
            > document.tree.root().subtree().filter(|node| node.kind().is_statement()).count()
            || document.tree.root().subtree().any(is_comment))
}
