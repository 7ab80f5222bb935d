//! The library's public types. Each hides the internal one, so that the internals can change.

use std::path::PathBuf;

use fortdiff_report::json;
use fortdiff_results::{Content, FileDiff};

use crate::engine::{self, Engine};
use crate::inputs::{Entry, Origin, Version};

/// One version of a file. Its path gives the language and suggests the source form.
#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes: bytes.into() }
    }
}

/// What a comparison promises, from the most to the least. The manual defines each verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Verdict {
    Identical,
    Cosmetic,
    Equivalent,
    Directives,
    Rounding,
    Changed,
}

/// Why two files could not be compared. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

#[derive(Debug)]
pub struct Comparison {
    verdict: Verdict,
    json: String,
}

impl Comparison {
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The report that `fortdiff OLD NEW --format json` prints.
    pub fn json(&self) -> &str {
        &self.json
    }
}

/// Compares two versions of a file.
pub fn compare(old: Source, new: Source) -> Result<Comparison, Error> {
    let version = |source: Source| Some(Version::new(source.path, Origin::Bytes(source.bytes.into())));
    let entry = Entry::pair(version(old), version(new));
    let engine = Engine::default();
    let pool = engine::thread_pool(Some(2)).map_err(|error| Error(error.to_string()))?;
    pool.install(|| {
        let file = engine.compare_pair(&entry).files.remove(0);
        if let Content::Failed(reason) = file.content {
            return Err(Error(reason));
        }
        let files = std::slice::from_ref(&file);
        let report = [
            json::opening(files, None, None, &[], engine.phrasing().disclosure),
            json::file(&file, engine.phrasing()),
            json::CLOSING.into(),
        ]
        .concat();
        let verdict = match FileDiff::overall(files) {
            fortdiff_results::Verdict::Identical => Verdict::Identical,
            fortdiff_results::Verdict::Cosmetic => Verdict::Cosmetic,
            fortdiff_results::Verdict::Equivalent => Verdict::Equivalent,
            fortdiff_results::Verdict::Directives => Verdict::Directives,
            fortdiff_results::Verdict::Rounding => Verdict::Rounding,
            fortdiff_results::Verdict::Changed => Verdict::Changed,
        };
        Ok(Comparison { verdict, json: String::from_utf8_lossy(&report).into_owned() })
    })
}
