//! The library's public types. Each hides the internal one, so that the internals can change.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fortdiff_report::json;
use fortdiff_results::{self as results, Disclosure, FileDiff, State};

use crate::config::{BuildFlags, Config, Reading};
use crate::engine::{self, Engine, Project};
use crate::inputs::{Entry, Origin, Version, directories, unreadable};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// Why a comparison could not be made. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A problem that the change introduces or fixes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// As `fortdiff explain` names it.
    pub rule: String,
    pub severity: Severity,
    pub is_fixed: bool,
    /// From 1, in the old version if the finding is fixed.
    pub line: usize,
    pub message: String,
}

/// One compared file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// `None` if the file was added.
    pub old_path: Option<PathBuf>,
    /// `None` if it was deleted.
    pub new_path: Option<PathBuf>,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Why it could not be compared. Its verdict is then `Changed`.
    pub failure: Option<String>,
}

#[derive(Debug)]
pub struct Comparison {
    verdict: Verdict,
    files: Vec<File>,
    json: String,
}

impl Comparison {
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Of two directories, those that differ or that the change gives a finding.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The report that `fortdiff OLD NEW --format json --unfold` prints.
    pub fn json(&self) -> &str {
        &self.json
    }
}

/// How to compare. No `fortdiff.toml` is read from the disk.
#[derive(Clone, Debug, Default)]
pub struct Options {
    settings: String,
    build: Option<String>,
    skips_analyses: bool,
}

impl Options {
    /// The text of a `fortdiff.toml`. Its paths count from the top of the compared directories.
    pub fn settings(self, toml: impl Into<String>) -> Self {
        Self { settings: toml.into(), ..self }
    }

    /// Compares only what this `[build.NAME]` of the settings compiles.
    pub fn build(self, name: impl Into<String>) -> Self {
        Self { build: Some(name.into()), ..self }
    }

    /// Stops after the edit script and the named changes.
    pub fn without_analyses(self) -> Self {
        Self { skips_analyses: true, ..self }
    }

    /// Compares two versions of a file.
    pub fn compare(&self, old: Source, new: Source) -> Result<Comparison, Error> {
        let version = |source: Source| Some(Version::new(source.path, Origin::Bytes(source.bytes.into())));
        let entry = Entry::pair(version(old), version(new));
        let comparison = self.run(|engine| engine.compare_pair(&entry).files)?;
        match comparison.files.iter().find_map(|it| it.failure.clone()) {
            Some(reason) => Err(Error(reason)),
            None => Ok(comparison),
        }
    }

    /// A file that cannot be compared does not stop the others; see [`File::failure`].
    pub fn compare_directories(
        &self,
        old: impl AsRef<Path>,
        new: impl AsRef<Path>,
    ) -> Result<Comparison, Error> {
        let (old, new) = (old.as_ref(), new.as_ref());
        for root in [old, new] {
            root.read_dir().map_err(|error| Error(format!("{}: {}", root.display(), unreadable(&error))))?;
        }
        self.run(|engine| {
            let entries = directories::entries(old, new, true);
            let all: Vec<Version> = entries.iter().filter_map(|entry| entry.new.clone()).collect();
            engine.compare_all(entries, Project::Files(&all), &|| {}).files
        })
    }

    fn engine(&self) -> anyhow::Result<Engine> {
        let mut config = Config::of_commit(&self.settings, Reading::default(), &[])?;
        config.choose_build(&BuildFlags::named(self.build.clone()))?;
        let mut engine = Engine::new(config, false, false);
        engine.skips_analyses = self.skips_analyses;
        Ok(engine)
    }

    fn run(&self, compare: impl FnOnce(&Engine) -> Vec<FileDiff> + Send) -> Result<Comparison, Error> {
        static POOL: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
            LazyLock::new(|| engine::thread_pool(None));
        let engine = self.engine().map_err(|error| Error(format!("the settings: {error:#}")))?;
        Ok(POOL.as_ref().map_err(|error| Error(error.to_string()))?.install(|| {
            let files = compare(&engine);
            let entries: Vec<Vec<u8>> =
                files.iter().map(|file| json::file(file, engine.phrasing())).collect();
            let report = [
                json::opening(&files, None, None, &[], Disclosure::Full),
                entries.join(&b','),
                json::CLOSING.into(),
            ];
            Comparison {
                verdict: verdict(FileDiff::overall(&files)),
                files: files.iter().map(file).collect(),
                json: String::from_utf8_lossy(&report.concat()).into_owned(),
            }
        }))
    }
}

/// Compares two versions of a file, with the default [`Options`].
pub fn compare(old: Source, new: Source) -> Result<Comparison, Error> {
    Options::default().compare(old, new)
}

fn verdict(inner: results::Verdict) -> Verdict {
    match inner {
        results::Verdict::Identical => Verdict::Identical,
        results::Verdict::Cosmetic => Verdict::Cosmetic,
        results::Verdict::Equivalent => Verdict::Equivalent,
        results::Verdict::Directives => Verdict::Directives,
        results::Verdict::Rounding => Verdict::Rounding,
        results::Verdict::Changed => Verdict::Changed,
    }
}

fn file(inner: &FileDiff) -> File {
    let findings = inner.code().into_iter().flat_map(|code| code.all_findings());
    File {
        old_path: inner.old_path.as_ref().map(PathBuf::from),
        new_path: inner.new_path.as_ref().map(PathBuf::from),
        verdict: verdict(inner.verdict),
        findings: findings.map(|(it, _)| finding(it)).collect(),
        failure: inner.failure().map(str::to_owned),
    }
}

fn finding(inner: &results::Finding) -> Finding {
    Finding {
        rule: inner.rule.name.to_owned(),
        severity: match inner.severity {
            results::Severity::Note => Severity::Note,
            results::Severity::Warning => Severity::Warning,
            results::Severity::Error => Severity::Error,
        },
        is_fixed: inner.state == Some(State::Fixed),
        line: inner.line,
        message: inner.message(Disclosure::Full).to_owned(),
    }
}
