//! `fortdiff patch`.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fortdiff_parser::{Edition, LONG_LINE_LENGTH, MAX_HEIGHT, Options, Style, Suffix, parse, print};
use fortdiff_rewrite::transplant;
use fortdiff_tree::{Document, Form, Tree};
use fortdiff_xml::reader::{self, Script, ScriptVersion};
use fortdiff_xml::tree_digest;
use indexmap::IndexMap;

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;
use crate::engine::{Engine, Loaded};
use crate::inputs::{Version, unreadable};

#[derive(Debug, clap::Args)]
pub struct Request {
    /// Undo the script: take the new version and print the old one
    #[arg(short = 'R', long)]
    reverse: bool,
    /// Keep the file's comments, layout and source form
    #[arg(long)]
    keep_layout: bool,
    /// The file that the script was made from, or any cosmetic variant of it
    old: PathBuf,
    /// The XML report of a comparison
    pub(super) script: PathBuf,
}

/// The target in the reading that gives a script's tree.
#[derive(Clone)]
struct Reading {
    document: Arc<Document>,
    options: Options,
    digest: String,
}

pub fn run(engine: &Engine, request: &Request, common: &Common) -> Result<Status> {
    ensure!(
        matches!(common.format, None | Some(Format::Source)),
        "`patch` prints source, and takes no other --format"
    );
    ensure!(
        !(request.keep_layout && common.anonymize),
        "--keep-layout keeps what --anonymize leaves out; give one of them"
    );
    let mut target = Target::new(engine, &request.old)?;
    let (script, reading) = fitting_script(&mut target, request)?;
    let damaged = || format!("{}: the script is damaged, so export it again", request.script.display());
    let wanted = match target.carried(&script, &script.new) {
        Some(wanted) => {
            let wanted = wanted.with_context(damaged)?;
            // Under another parser the edits name other nodes, and only the text counts.
            if reading.digest == script.old.digest && tree_digest(&wanted.tree) == script.new.digest {
                edited(&script, &reading.document.tree).with_context(damaged)?;
            }
            wanted
        }
        None => {
            let printed = |style| edited(&script, &reading.document.tree).map(|tree| print(&tree, style));
            let text = printed(Style { anonymize: common.anonymize }).with_context(damaged)?;
            if !request.keep_layout {
                return Output::deliver(common, &text).map(|()| Status::Within);
            }
            parse(text, reading.options.in_form(reading.document.form.map(|_| Form::Free)))?
        }
    };
    let is_original = script.old.text.as_ref().is_some_and(|it| it.bytes == reading.document.source);
    let text = if !request.keep_layout {
        print(&wanted.tree, Style { anonymize: common.anonymize })
    } else if is_original && reading.document.form == wanted.form {
        wanted.source
    } else {
        let advice = "the edits cannot be written in its layout; leave out --keep-layout";
        transplant(&reading.document, &wanted, reading.options)
            .with_context(|| format!("{}: {advice}", request.old.display()))?
    };
    Output::deliver(common, &text).map(|()| Status::Within)
}

fn edited(script: &Script, tree: &Tree) -> Result<Tree> {
    let patched = script.patch.apply(tree)?;
    let is_promised = patched.height() <= MAX_HEIGHT && tree_digest(&patched) == script.new.digest;
    ensure!(is_promised, "its edits do not give the tree that its digest names");
    Ok(patched)
}

fn fitting_script(target: &mut Target, request: &Request) -> Result<(Script, Reading)> {
    let (old_name, script_name) = (request.old.display(), request.script.display());
    let (mut fitting, mut count, mut is_applied) = (Vec::new(), 0, false);
    let file =
        File::open(&request.script).map_err(|error| anyhow!("{script_name}: {}", unreadable(&error)))?;
    let read = reader::read(BufReader::new(file), MAX_HEIGHT, |script| {
        let script = if request.reverse { script.reversed() } else { script };
        count += 1;
        is_applied |= target.reading_as(&script, &script.new).is_some();
        fitting.extend(target.reading_as(&script, &script.old).map(|reading| (script, reading)));
    });
    read.with_context(|| script_name.to_string())?;
    if let Some(failure) = target.failure.take() {
        bail!("{old_name}: {failure}");
    }

    // Of several scripts for equal trees, the one for this path is meant.
    let is_for_path = |(script, _): &(Script, _)| {
        script.old.path.iter().chain(&script.new.path).any(|path| request.old.ends_with(path))
    };
    if fitting.iter().any(is_for_path) {
        fitting.retain(is_for_path);
    }
    let Some((script, reading)) = fitting.pop() else {
        ensure!(
            count > 0,
            "{script_name}: it has no edit script, since it compares no Fortran or C files that differ"
        );
        let hint = match (is_applied, request.reverse) {
            (false, _) => "; give the version that it was made from",
            (true, false) => "; this file is its result, so --reverse would undo it",
            (true, true) => "; it applies to this file without --reverse",
        };
        bail!("{old_name}: {script_name} was made for another tree{hint}");
    };
    ensure!(
        fitting.iter().all(|(other, _)| other.new.digest == script.new.digest),
        "{old_name}: several scripts in {script_name} fit, with different results; export just one"
    );
    Ok((script, reading))
}

/// The file to patch, in each way that a comparison may have read it.
struct Target {
    path: PathBuf,
    source: Vec<u8>,
    configured: Options,
    readings: IndexMap<Options, Option<Reading>>,
    failure: Option<fortdiff_parser::Error>,
}

impl Target {
    fn new(engine: &Engine, path: &Path) -> Result<Self> {
        let version = Version::on_disk(path.into(), path.into());
        let source = match engine.load(&version, None) {
            Loaded::Failed(reason) => bail!(reason),
            loaded => loaded
                .bytes()
                .with_context(|| engine.failure(Some(&version), &fortdiff_parser::Error::TooLarge))?
                .to_vec(),
        };
        let configured = engine.config.options(&version, Suffix::Include).unwrap_or_default();
        Ok(Self { path: path.into(), source, configured, readings: IndexMap::new(), failure: None })
    }

    /// How to read the text that a script has of one version.
    fn options_of(&self, script: &Script, version: &ScriptVersion) -> Option<Options> {
        let suffix = version.path.as_ref().map_or(Suffix::Unknown, |path| Suffix::of(Path::new(path)));
        Some(
            Options { suffix, language: Some(script.language), ..self.configured }
                .in_form(version.text.as_ref()?.form),
        )
    }

    /// One version of a script as today's parser reads it; `None` in format 1.
    fn carried(
        &self,
        script: &Script,
        version: &ScriptVersion,
    ) -> Option<Result<Document, fortdiff_parser::Error>> {
        Some(parse(version.text.as_ref()?.bytes.clone(), self.options_of(script, version)?))
    }

    /// The reading in which the target has the tree of one version of a script.
    fn reading_as(&mut self, script: &Script, version: &ScriptVersion) -> Option<Reading> {
        let mut plain = Options { language: Some(script.language), ..self.configured };
        let digest = match &version.text {
            Some(text) if text.bytes == self.source => {
                return self.reading(self.options_of(script, version)?);
            }
            Some(_) => tree_digest(&self.carried(script, version)?.ok()?.tree),
            None => {
                (plain.edition, plain.suffix) = (Edition::Format1, Edition::Format1.suffix_of(&self.path));
                version.digest.clone()
            }
        };
        [plain, Options { fixed_line_length: plain.fixed_line_length.or(Some(LONG_LINE_LENGTH)), ..plain }]
            .into_iter()
            .find_map(|options| self.reading(options).filter(|it| it.digest == digest))
    }

    fn reading(&mut self, options: Options) -> Option<Reading> {
        let read = || {
            let document =
                parse(self.source.clone(), options).map_err(|error| self.failure = Some(error)).ok()?;
            Some(Reading { digest: tree_digest(&document.tree), document: Arc::new(document), options })
        };
        self.readings.entry(options).or_insert_with(read).clone()
    }
}
