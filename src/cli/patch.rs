//! `fortdiff patch`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fortdiff_parser::{LONG_LINE_LENGTH, MAX_HEIGHT, Options, Style, Suffix, print};
use fortdiff_tree::{Document, Language};
use fortdiff_xml::reader::{self, Script};
use fortdiff_xml::tree_digest;
use indexmap::IndexMap;

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;
use crate::engine::{Engine, Loaded};
use crate::inputs::{Origin, Version, unreadable};

pub fn run(
    engine: &Engine,
    old: &Path,
    script_path: &Path,
    reverse: bool,
    common: &Common,
) -> Result<Status> {
    ensure!(
        matches!(common.format, None | Some(Format::Source)),
        "`patch` prints source, and takes no other --format"
    );
    let (old_name, script_name) = (old.display(), script_path.display());
    let mut target = Target::new(engine, old)?;
    let (mut fitting, mut count, mut is_applied) = (Vec::new(), 0, false);
    let file = File::open(script_path).map_err(|error| anyhow!("{script_name}: {}", unreadable(&error)))?;
    let read = reader::read(BufReader::new(file), MAX_HEIGHT, |script| {
        let script = if reverse { script.reversed() } else { script };
        count += 1;
        is_applied |= target.with_digest(script.language, &script.new_digest).is_some();
        fitting.extend(
            target.with_digest(script.language, &script.old_digest).map(|document| (script, document)),
        );
    });
    read.with_context(|| script_name.to_string())?;
    if let Some(failure) = target.failure {
        bail!(failure);
    }

    // Of several scripts for equal trees, the one for this path is meant.
    let is_for_path = |(script, _): &(Script, _)| {
        script.old_path.iter().chain(&script.new_path).any(|path| old.ends_with(path))
    };
    if fitting.iter().any(is_for_path) {
        fitting.retain(is_for_path);
    }
    let Some((script, document)) = fitting.first() else {
        ensure!(
            count > 0,
            "{script_name}: it has no edit script, since it compares no Fortran or C files that differ"
        );
        let hint = match (is_applied, reverse) {
            (false, _) => "; give the version that it was made from",
            (true, false) => "; this file is its result, so --reverse would undo it",
            (true, true) => "; it applies to this file without --reverse",
        };
        bail!("{old_name}: {script_name} was made for another tree{hint}");
    };
    let is_unambiguous = fitting.iter().all(|(other, _)| other.new_digest == script.new_digest);
    ensure!(
        is_unambiguous,
        "{old_name}: several scripts in {script_name} fit, with different results; export just one"
    );

    let damaged = || format!("{script_name}: the script is damaged, so export it again");
    let patched = script.patch.apply(&document.tree).with_context(damaged)?;
    let is_promised = patched.height() <= MAX_HEIGHT && tree_digest(&patched) == script.new_digest;
    ensure!(is_promised, "{}: its edits do not give the tree that its digest names", damaged());
    Output::deliver(common, &print(&patched, Style { anonymize: common.anonymize })).map(|()| Status::Within)
}

/// The file to patch, in each way that a comparison may have read it.
struct Target<'a> {
    engine: &'a Engine,
    version: Version,
    readings: IndexMap<Options, Option<(String, Arc<Document>)>>,
    failure: Option<String>,
}

impl<'a> Target<'a> {
    fn new(engine: &'a Engine, path: &Path) -> Result<Self> {
        let mut version = Version::on_disk(path.into(), path.into());
        // A pipe can be read only once.
        match engine.load(&version, None) {
            Loaded::Failed(reason) => bail!(reason),
            loaded => {
                version.origin = loaded.bytes().map_or(version.origin, |bytes| Origin::Bytes(bytes.into()))
            }
        }
        Ok(Self { engine, version, readings: IndexMap::new(), failure: None })
    }

    fn with_digest(&mut self, language: Language, digest: &str) -> Option<Arc<Document>> {
        let configured = self.engine.config.options(&self.version, Suffix::Include).unwrap_or_default();
        let plain = Options { language: Some(language), ..configured };
        [plain, Options { fixed_line_length: plain.fixed_line_length.or(Some(LONG_LINE_LENGTH)), ..plain }]
            .into_iter()
            .find_map(|options| {
                let reading = self.readings.entry(options).or_insert_with(|| {
                    match self.engine.load(&self.version, Some(options)) {
                        Loaded::Code(document) => Some((tree_digest(&document.tree), document)),
                        Loaded::Failed(reason) => {
                            self.failure = Some(reason);
                            None
                        }
                        _ => None,
                    }
                });
                reading.as_ref().filter(|(own, _)| own == digest).map(|(_, document)| document.clone())
            })
    }
}
