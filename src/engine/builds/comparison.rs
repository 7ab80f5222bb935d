//! Compares the changed files again for one build, with the unchanged ones that include them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use fortdiff_parser::{HeadersRead, Suffix, reparse};
use fortdiff_results::{Content, FileDiff, InBuild, Verdict, inactive_changed_lines};
use fortdiff_semantics::index::Version as Side;
use fortdiff_tree::{Document, Form, Preprocessed, Span};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::includers::{COMPUTED, Includers, unresolved_names};
use super::snapshot::SIDES;
use super::{BuiltTree, Membership};
use crate::inputs::{Entry, Version, normalized};
use fortdiff_analysis::Arithmetic;

/// What is known of a compared file until its verdict is settled.
#[derive(Debug, Default)]
pub struct Judged {
    /// The changed files that the build reads as part of it.
    pub(super) headers: BTreeSet<PathBuf>,
    /// Its paths in the tree.
    pub(super) paths: Vec<PathBuf>,
    pub(super) arithmetic: Arithmetic,
    standing: Standing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Changed,
    Includer,
    /// It counts for its headers, but the user has left it out of the report.
    HiddenIncluder,
}

impl Judged {
    pub fn is_reported(&self, file: &FileDiff) -> bool {
        match self.standing {
            Standing::Changed => true,
            Standing::Includer => file.verdict != Verdict::Identical || file.has_alarm(),
            Standing::HiddenIncluder => false,
        }
    }
}

/// One source file, read for the build.
#[derive(Default)]
struct Compiled {
    /// For each side.
    headers: [HeadersRead; 2],
    /// The names that it includes and that no file of the tree was read for.
    unresolved: Vec<OsString>,
    is_read_for_all_builds: bool,
}

/// What the build's source files make of the changed files that they may include.
#[derive(Default)]
struct Inclusions {
    /// The active lines of each side, in any includer.
    active: FxHashMap<PathBuf, [Vec<Span>; 2]>,
    named: FxHashSet<OsString>,
    /// Some file may include these names in a way that was not followed.
    unsettled: FxHashSet<OsString>,
}

fn code_lines(text: &Preprocessed) -> impl Iterator<Item = &[u8]> {
    text.text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
}

fn note_all_builds(file: &mut FileDiff, cause: &str) {
    let note = format!("compared for all builds, since {cause}");
    file.note = Some(file.note.take().map_or(note.clone(), |known| format!("{known}; {note}")));
}

impl BuiltTree<'_> {
    fn versions_of(&self, file: &FileDiff) -> [Option<&Version>; 2] {
        let version =
            |side, path: &Option<String>| self.snapshot.version(side, &normalized(path.as_ref()?.as_ref()));
        [version(Side::Old, &file.old_path), version(Side::New, &file.new_path)]
    }

    fn paths_of(&self, file: &FileDiff) -> Vec<PathBuf> {
        self.versions_of(file).into_iter().flatten().map(|it| normalized(&it.path)).collect()
    }

    /// Whether the build compiles it by itself, or may.
    fn is_compiled(&self, file: &FileDiff) -> bool {
        let is_header = file.code().is_none_or(|code| code.old.is_included || code.new.is_included);
        !is_header && !self.versions_of(file).into_iter().flatten().all(|it| self.leaves_out(it))
    }

    /// Takes the files as they compare for all builds. Gives those of this build, and the number of the others.
    pub fn compare(&self, changed: Vec<FileDiff>, has_path_filter: bool) -> (Vec<(FileDiff, Judged)>, usize) {
        let includers =
            if self.has_project && !changed.is_empty() { self.includers() } else { Includers::default() };
        let reported: FxHashSet<PathBuf> = changed.iter().flat_map(|it| self.paths_of(it)).collect();
        let (sources, others): (Vec<_>, Vec<_>) = changed.into_iter().partition(|it| self.is_compiled(it));
        let unchanged = includers.files.par_iter().filter(|it| !reported.contains(*it.0)).map(|(path, _)| {
            let [old, new] = self.snapshot.versions(path).clone();
            let entry = Entry::pair(old, new);
            let is_hidden = has_path_filter || entry.versions().all(|it| self.engine.config.excludes(it));
            (
                self.engine.compare_loaded(&entry),
                if is_hidden { Standing::HiddenIncluder } else { Standing::Includer },
            )
        });
        let compile = |(mut file, standing): (FileDiff, Standing)| {
            let compiled = self.compile(&mut file);
            let judged = Judged { standing, ..self.judged(&file, &compiled) };
            let is_kept = file.code().is_some() || standing == Standing::Changed;
            (is_kept.then_some(file), judged, compiled)
        };
        let sources: Vec<_> =
            sources.into_par_iter().map(|it| (it, Standing::Changed)).chain(unchanged).map(compile).collect();

        let mut inclusions = Inclusions::default();
        let unparsed = others.iter().filter(|it| it.code().is_none()).flat_map(|it| self.paths_of(it));
        let for_all_builds =
            sources.iter().filter(|it| it.2.is_read_for_all_builds).flat_map(|it| it.1.paths.clone());
        for path in unparsed.chain(for_all_builds) {
            inclusions.unsettled.extend(includers.files.get(&*path).into_iter().flatten().cloned());
        }
        inclusions.named.extend(includers.files.values().flatten().cloned());
        let mut files = Vec::new();
        for (file, judged, compiled) in sources {
            self.note_inclusions(compiled, &mut inclusions);
            files.extend(file.map(|file| (file, judged)));
        }
        let count = others.len();
        let others: Vec<_> = others
            .into_par_iter()
            .filter_map(|file| self.compare_included(file, &includers, &inclusions))
            .collect();
        let left_out = count - others.len();
        files.extend(others);
        files.sort_by(|left, right| left.0.path().cmp(right.0.path()));
        (files, left_out)
    }

    fn judged(&self, file: &FileDiff, compiled: &Compiled) -> Judged {
        let read = compiled.headers.iter().flatten().map(|(header, _)| &header.path);
        let versions = self.versions_of(file).into_iter().flatten();
        Judged {
            headers: read.filter(|it| self.snapshot.is_changed(it)).cloned().collect(),
            paths: self.paths_of(file),
            arithmetic: versions.fold(self.build.command.arithmetic, |all, it| all.or(self.arithmetic(it))),
            standing: Standing::Changed,
        }
    }

    fn note_inclusions(&self, compiled: Compiled, inclusions: &mut Inclusions) {
        inclusions.unsettled.extend(compiled.unresolved);
        for (side, headers) in compiled.headers.into_iter().enumerate() {
            for (header, active) in headers.into_iter().filter(|it| self.snapshot.is_changed(&it.0.path)) {
                inclusions.active.entry(header.path.clone()).or_default()[side].extend(active);
            }
        }
    }

    /// Replaces the comparison of a file by that for the build. If nothing can differ there, it becomes `Same`.
    fn compile(&self, file: &mut FileDiff) -> Compiled {
        self.try_to_compile(file).unwrap_or_else(|cause| {
            match file.code() {
                Some(code) if code.verdict() == Verdict::Identical && file.old_path == file.new_path => {
                    file.content = Content::Same(Some(code.new.tree.language));
                }
                Some(_) => note_all_builds(file, &cause),
                None => {}
            }
            Compiled { is_read_for_all_builds: true, ..Compiled::default() }
        })
    }

    fn try_to_compile(&self, file: &mut FileDiff) -> Result<Compiled, String> {
        let (versions, code) = (self.versions_of(file), file.code().ok_or("it is not code")?);
        if versions.map(|it| it.is_some()) != [file.old_path.is_some(), file.new_path.is_some()] {
            return Err("its path is not UTF-8".to_owned());
        }
        let (originals, mut compiled) = ([&code.old, &code.new], Compiled::default());
        let mut texts = [None, None];
        for side in SIDES {
            let Some(version) = versions[side as usize] else { continue };
            let (text, headers) = self.preprocess(side, version, originals[side as usize])?;
            let untracked = headers.iter().map(|it| &it.0.path).filter(|it| !self.snapshot.has(it));
            compiled.unresolved.extend(untracked.filter_map(|it| it.file_name().map(OsString::from)));
            compiled.unresolved.extend(unresolved_names(&text.text));
            (texts[side as usize], compiled.headers[side as usize]) = (Some((version, text)), headers);
        }
        if let [Some((_, old)), Some((_, new))] = &texts
            && code.verdict() == Verdict::Identical
            && file.old_path == file.new_path
            && code_lines(old).eq(code_lines(new))
        {
            file.content = Content::Same(Some(code.new.tree.language));
            return Ok(compiled);
        }
        let mut documents = originals.map(Arc::clone);
        for (document, (version, text)) in
            documents.iter_mut().zip(texts).filter_map(|(it, text)| Some((it, text?)))
        {
            *document = Arc::new(self.parse(version, document, text)?);
        }
        let through = self
            .judged(file, &compiled)
            .headers
            .iter()
            .map(|it| it.display().to_string())
            .collect::<Vec<_>>();
        self.set_documents(
            file,
            with_one_margin(documents),
            InBuild { through: through.into(), ..InBuild::default() },
        );
        Ok(compiled)
    }

    fn set_documents(&self, file: &mut FileDiff, [old, new]: [Arc<Document>; 2], in_build: InBuild) {
        let texts = [&old, &new].into_iter().filter_map(|it| it.preprocessed.as_ref());
        let missing: BTreeSet<_> = texts
            .flat_map(|it| &it.missing_headers)
            .map(|it| String::from_utf8_lossy(it).into_owned())
            .collect();
        let in_build = InBuild {
            inactive_lines: inactive_changed_lines(&old, &new),
            missing_headers: Vec::from_iter(missing).into(),
            ..in_build
        };
        let mut code = self.engine.diff_code(old, new, (0, 0));
        code.build = Some(in_build);
        code.name_header_changes_once();
        let is_paired = file.old_path.is_some() && file.new_path.is_some();
        file.verdict = match code.diff.edits.is_empty() {
            _ if is_paired => code.verdict(),
            true => Verdict::Cosmetic,
            false => Verdict::Changed,
        };
        file.content = Content::Code(Box::new(code));
    }

    /// For a changed file that the build does not compile by itself. `None` if it is no part of the build.
    fn compare_included(
        &self,
        mut file: FileDiff,
        includers: &Includers,
        inclusions: &Inclusions,
    ) -> Option<(FileDiff, Judged)> {
        let (paths, versions) = (self.paths_of(&file), self.versions_of(&file));
        let is_among = |names: &FxHashSet<OsString>| {
            let readable = paths.iter().filter(|it| self.may_read(it, includers));
            readable.filter_map(|it| it.file_name()).any(|it| names.contains(it))
        };
        let is_read = paths.iter().any(|it| inclusions.active.contains_key(it));
        let has_header_suffix = paths.iter().any(|it| Suffix::of(it).is_included());
        let is_unsettled = is_among(&inclusions.unsettled)
            || has_header_suffix && inclusions.unsettled.contains(&OsString::from(COMPUTED))
            || paths.is_empty();
        let is_outside = |version: &Version| match self.membership(version) {
            _ if has_header_suffix && file.code().is_some() => self.is_closed,
            _ if self.is_source(version) => self.leaves_out(version),
            // Compile commands do not say which makefiles and data the build depends on.
            Membership::Outside => !self.is_in_paths(version),
            _ => false,
        };
        if !is_read && !is_unsettled && versions.into_iter().flatten().all(is_outside) {
            return None;
        }
        if file.code().is_some() {
            if is_unsettled {
                note_all_builds(&mut file, "not all of its includers could be preprocessed");
            } else if is_read || is_among(&inclusions.named) {
                self.keep_active_lines(&mut file, inclusions);
            } else {
                self.compile(&mut file);
            }
        }
        let judged = self.judged(&file, &Compiled::default());
        Some((file, judged))
    }

    /// Compares the lines of a header that are active in any of its includers. They give its verdict later.
    fn keep_active_lines(&self, file: &mut FileDiff, inclusions: &Inclusions) {
        let (versions, Some(code)) = (self.versions_of(file), file.code()) else { return };
        let masked = SIDES.map(|side| {
            let (document, path) =
                ([&code.old, &code.new][side as usize], versions[side as usize].map(|it| &it.path));
            let active = path.and_then(|it| inclusions.active.get(&normalized(it)));
            let text =
                Preprocessed::of_active_lines(&document.source, active.map_or(&[], |it| &it[side as usize]));
            fortdiff_parser::parse_preprocessed(document, text, None).map_or(document.clone(), Arc::new)
        });
        self.set_documents(file, masked, InBuild { is_judged_by_includers: true, ..InBuild::default() });
    }
}

/// One compiler option sets the line length of both versions.
fn with_one_margin(mut documents: [Arc<Document>; 2]) -> [Arc<Document>; 2] {
    let length = |document: &Document| match document.form {
        Some(Form::Fixed { line_length }) => Some(line_length),
        _ => None,
    };
    if let [Some(old), Some(new)] = documents.each_ref().map(|it| length(it))
        && old != new
    {
        let (shorter, form) =
            (&mut documents[usize::from(new < old)], Form::Fixed { line_length: old.max(new) });
        if let Ok(longer) = reparse(shorter, shorter.parsed_text().to_vec(), Some(form), &[])
            && longer.unparsed.len() <= shorter.unparsed.len()
        {
            *shorter = Arc::new(longer);
        }
    }
    documents
}
