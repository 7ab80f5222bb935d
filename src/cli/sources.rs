//! The source files that some paths name, for the commands that read one version.

use fortdiff_semantics::index::Index;
use fortdiff_semantics::ir::Unit;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use fortdiff_parser::Suffix;
use fortdiff_tree::Document;
use rayon::prelude::*;

use super::arguments::Common;
use super::output::Output;
use super::reporter::Outcome;
use crate::engine::{Engine, Loaded, ProjectTree};
use crate::inputs::{Version, directories};

/// How many files are parsed before their reports are written.
const BATCH: usize = 64;

pub struct Source {
    pub version: Version,
    /// The user named it, so it is an error if it is not source code.
    is_named: bool,
}

type Render<'a> = dyn Fn(&Source, &str, Result<&Arc<Document>, &str>) -> Vec<u8> + Sync + 'a;

/// Each named file, and each file in a named directory.
pub fn source_files(engine: &Engine, paths: &[PathBuf], common: &Common) -> Vec<Source> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let found = directories::files(path, !common.no_ignore).into_values();
            let kept = found.filter(|version| !engine.config.excludes(version));
            files.extend(kept.map(|version| Source { version, is_named: false }));
        } else {
            files.push(Source { version: Version::on_disk(path.clone(), path.clone()), is_named: true });
        }
    }
    files
}

/// Without the files of directories that the chosen build does not compile.
pub fn in_build(mut files: Vec<Source>, tree: &ProjectTree) -> Vec<Source> {
    files.retain(|file| file.is_named || !tree.leaves_out(&file.located_version()));
    files
}

/// Writes what `render` makes of each source file. The outcome is above if a statement did not parse.
pub fn each_file(
    engine: &Engine,
    files: &[Source],
    load: &(dyn Fn(&Source) -> Loading + Sync),
    output: &mut Output,
    separator: &[u8],
    render: &Render,
) -> Result<Outcome> {
    let parse = |(number, source): (usize, &Source)| {
        let document = load(source)?;
        let path =
            if engine.anonymize { format!("file{}", number + 1) } else { source.version.source_name() };
        let report = render(source, &path, document.as_ref().map_err(String::as_str));
        Some((report, document.map(|document| !document.unparsed.is_empty())))
    };
    let (mut outcome, mut is_first) = (Outcome::default(), true);
    for batch in files.iter().enumerate().collect::<Vec<_>>().chunks(BATCH) {
        for (report, has_unparsed) in
            batch.par_iter().with_max_len(1).copied().filter_map(parse).collect::<Vec<_>>()
        {
            output.write(if std::mem::take(&mut is_first) { b"" } else { separator })?;
            output.write(&report)?;
            match has_unparsed {
                Ok(has_unparsed) => outcome.is_above |= has_unparsed,
                Err(failure) => outcome.failures.push(failure),
            }
        }
        if output.is_closed {
            break;
        }
    }
    Ok(outcome)
}

/// `None` for a file that is not source code, unless the user named it.
type Loading = Option<Result<Arc<Document>, String>>;

/// The files under their whole paths, since two of the named directories may each have a `main.f90`.
pub fn located_versions(files: &[Source]) -> Vec<Version> {
    files.iter().map(Source::located_version).collect()
}

impl Source {
    fn located_version(&self) -> Version {
        Version { path: self.location().into(), ..self.version.clone() }
    }

    pub fn location(&self) -> &Path {
        self.version.location.as_ref().unwrap_or(&self.version.path)
    }

    pub fn root_in<'t>(&self, index: &'t Index) -> Option<Unit<'t>> {
        index.root(index.file_at(self.location())?)
    }

    /// The index's document, or else the reason why it has none.
    pub fn load_in(&self, engine: &Engine, index: &Index) -> Loading {
        match index.file_at(self.location()).and_then(|file| index.document(file)) {
            Some(document) => Some(Ok(document.clone())),
            None => load(engine, self),
        }
    }
}

pub fn load(engine: &Engine, Source { version, is_named }: &Source) -> Loading {
    let options = engine.config.options(version, Suffix::Unknown);
    if options.is_none() && !is_named {
        return None;
    }
    match engine.load(version, options) {
        Loaded::Code(document) => Some(Ok(document)),
        Loaded::Failed(reason) => Some(Err(reason)),
        _ if *is_named => Some(Err(
            engine.failure(Some(version), &"not known to be Fortran or C; say which with --language")
        )),
        _ => None,
    }
}
