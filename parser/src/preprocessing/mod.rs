//! Runs cpp on a file for one build: decides its conditions, expands its macros and copies in its headers.
//!
//! A header that is missing may define or test any macro. So the conditions that it could decide stay in the
//! text, with all `#define` lines, and are then read as they are without a build.

mod code;
mod conditions;
mod directives;

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fortdiff_tree::{Document, Form, Language, Preprocessed, Span};
use rustc_hash::FxHashSet;

use crate::expansion::replacement::{OutOfBudget, Replacer};
use crate::expansion::{MAX_INCLUDE_DEPTH, rest_of_line};
use crate::text::{is_blank, run};
use crate::{MAX_SOURCE_BYTES, with_line_feeds};

/// What the command line of a compiler tells cpp.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MacroFlag {
    /// `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(String),
    Undefine(String),
    /// It differs between two compilations of the file.
    Varies(String),
    /// A header that is read before the file.
    Include(String),
}

impl MacroFlag {
    pub fn name(&self) -> &str {
        let (Self::Define(text) | Self::Undefine(text) | Self::Varies(text) | Self::Include(text)) = self;
        text.split(['=', '(']).next().unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct Header {
    pub path: PathBuf,
    pub source: Vec<u8>,
}

/// An `#include` line, or Fortran's INCLUDE.
#[derive(Clone, Copy, Debug)]
pub struct Inclusion<'a> {
    pub name: &'a [u8],
    /// The file that has the line, unless angle brackets keep its folder out of the search.
    pub beside: Option<&'a Path>,
}

#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub path: &'a Path,
    /// A later one overrides an earlier.
    pub flags: &'a [MacroFlag],
    /// The compiler may define names that start with `_`, which the flags do not show.
    pub has_predefined_macros: bool,
    pub find_header: &'a dyn Fn(Inclusion) -> Option<Arc<Header>>,
}

/// Why a file cannot be read for one build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotPreprocessed {
    #[error("it is a template")]
    Template,
    #[error("preprocessors disagree on a `#` that does not start its line")]
    MisplacedHash,
    #[error("its `#if` and `#endif` lines do not pair")]
    Unbalanced,
    #[error("it saves and restores macros")]
    MacroStack,
    #[error("its macros or headers take too long to expand")]
    TooMuchWork,
}

impl From<OutOfBudget> for NotPreprocessed {
    fn from(_: OutOfBudget) -> Self {
        Self::TooMuchWork
    }
}

type Step<T = ()> = Result<T, NotPreprocessed>;

/// A header each time that it was read, with its active lines.
pub type HeadersRead = Vec<(Arc<Header>, Vec<Span>)>;

/// `document` is the file as it is read without a build.
pub fn preprocess(document: &Document, compilation: Compilation) -> Step<(Preprocessed, HeadersRead)> {
    if document.is_template {
        return Err(NotPreprocessed::Template);
    }
    let mut preprocessor = Preprocessor {
        compilation,
        form: document.form,
        sentinels: document.sentinels,
        replacer: Replacer::new(document),
        out: Preprocessed::default(),
        headers: Vec::new(),
        include_line: None,
        depth: 0,
        conditionals: Vec::new(),
        known: Knowledge::default(),
        definitions: Vec::new(),
        keeps_definitions: false,
        read_once: FxHashSet::default(),
    };
    let runs_cpp = document.runs_cpp();
    if runs_cpp {
        preprocessor.obey_flags()?;
    }
    if document.is_included {
        // Whatever includes it may define any macro, and use those that it defines.
        preprocessor.note_missing_text();
    }
    let source = with_line_feeds(&document.source);
    preprocessor.out.active =
        preprocessor.file(File { path: compilation.path, source: &source, runs_cpp })?;
    Ok(preprocessor.finish())
}

#[derive(Clone, Copy)]
struct File<'f> {
    path: &'f Path,
    source: &'f [u8],
    runs_cpp: bool,
}

/// Which names the table of macros is right about.
#[derive(Default)]
struct Knowledge {
    /// `Some` once a header is missing: the names that have been defined or undefined since.
    since_missing_header: Option<FxHashSet<Vec<u8>>>,
    has_standard_header: bool,
    varying: FxHashSet<Vec<u8>>,
}

struct Preprocessor<'a> {
    compilation: Compilation<'a>,
    /// `None` for C.
    form: Option<Form>,
    sentinels: &'static [String],
    replacer: Replacer,
    out: Preprocessed,
    headers: HeadersRead,
    /// Within a header: the line of the file itself that leads to it.
    include_line: Option<Span>,
    depth: usize,
    conditionals: Vec<directives::Conditional>,
    known: Knowledge,
    /// The `#define` and `#undef` lines in the output, each with whether a standard header may test its name.
    definitions: Vec<(Range<usize>, bool)>,
    /// Some text is left that they may bear on.
    keeps_definitions: bool,
    /// The headers with `#pragma once`.
    read_once: FxHashSet<PathBuf>,
}

impl Preprocessor<'_> {
    fn language(&self) -> Language {
        self.replacer.language
    }

    fn obey_flags(&mut self) -> Step {
        let mut lines = String::new();
        for flag in self.compilation.flags {
            lines += &match flag {
                MacroFlag::Define(text) => {
                    let (head, body) = text.split_once('=').unwrap_or((text, "1"));
                    format!("#define {head} {}\n", body.lines().next().unwrap_or_default())
                }
                MacroFlag::Undefine(name) => format!("#undef {name}\n"),
                MacroFlag::Include(header) => format!("#include \"{header}\"\n"),
                MacroFlag::Varies(_) => continue,
            };
        }
        self.include_line = Some(Span::default());
        self.file(File { path: Path::new(""), source: lines.as_bytes(), runs_cpp: true })?;
        self.include_line = None;
        let flags = self.compilation.flags;
        let is_last = |flag: &MacroFlag| flags.iter().rfind(|it| it.name() == flag.name()) == Some(flag);
        for flag in flags.iter().filter(|it| matches!(it, MacroFlag::Varies(_)) && is_last(it)) {
            self.keeps_definitions = true;
            self.replacer.table.define(flag.name().as_bytes(), None);
            self.known.varying.insert(flag.name().into());
        }
        Ok(())
    }

    fn note_missing_text(&mut self) {
        self.known.since_missing_header = Some(FxHashSet::default());
        self.keeps_definitions = true;
    }

    /// Gives the file's active lines.
    fn file(&mut self, file: File) -> Step<Vec<Span>> {
        let (source, open) = (file.source, self.conditionals.len());
        let mut active: Vec<Span> = Vec::new();
        let mut at = if source.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
        while at < source.len() {
            let (line, was_active) = (rest_of_line(&source[at..]), self.is_active());
            let indent = run(line, is_blank);
            let is_continuation_mark = indent == 5 && self.form.is_some_and(|it| it != Form::Free);
            let (end, is_obeyed) =
                if file.runs_cpp && line.get(indent) == Some(&b'#') && !is_continuation_mark {
                    if indent > 0 && self.language() == Language::Fortran {
                        return Err(NotPreprocessed::MisplacedHash);
                    }
                    self.directive(file, at + indent, open)?
                } else {
                    (self.code_line(file, at)?, was_active)
                };
            let next = source.len().min(end + 1);
            match active.last_mut() {
                _ if !is_obeyed => {}
                Some(last) if last.end as usize == at => last.end = next as u32,
                _ => active.push(Span::new(at, next)),
            }
            at = next;
        }
        if self.conditionals.len() != open { Err(NotPreprocessed::Unbalanced) } else { Ok(active) }
    }

    /// Copies in a header for a line of the file that is being read.
    fn include(&mut self, header: Arc<Header>, line: Span, runs_cpp: bool) -> Step {
        if self.read_once.contains(&header.path) {
            return Ok(());
        }
        self.replacer.spend(1 + header.source.len())?;
        if self.depth == MAX_INCLUDE_DEPTH || self.out.text.len() > MAX_SOURCE_BYTES {
            return Err(NotPreprocessed::TooMuchWork);
        }
        let outer = self.include_line;
        if outer.is_none() {
            self.out.include_lines.push(line);
        }
        (self.include_line, self.depth) = (outer.or(Some(line)), self.depth + 1);
        let source: Cow<[u8]> = with_line_feeds(&header.source);
        let active = self.file(File { path: &header.path, source: &source, runs_cpp })?;
        (self.include_line, self.depth) = (outer, self.depth - 1);
        self.headers.push((header.clone(), active));
        Ok(())
    }

    fn name_as_missing(&mut self, name: &[u8]) {
        if !self.out.missing_headers.iter().any(|known| known == name) {
            self.out.missing_headers.push(name.to_vec());
        }
    }

    fn copy(&mut self, source: &[u8], range: Range<usize>) {
        match self.include_line {
            Some(line) => self.out.push_replacement(&source[range], line),
            None => self.out.push_verbatim(&source[range.clone()], range.start),
        }
    }

    fn write(&mut self, text: &[u8], origin: Range<usize>) {
        self.out.push_replacement(text, self.include_line.unwrap_or(Span::new(origin.start, origin.end)));
    }

    /// Ends the output's line. `end` is the offset of the line feed, or the end of a file that lacks it.
    fn end_line(&mut self, source: &[u8], end: usize) {
        if end < source.len() { self.copy(source, end..end + 1) } else { self.write(b"\n", end..end) }
    }

    fn finish(mut self) -> (Preprocessed, HeadersRead) {
        for (line, concerns_standard_headers) in self.definitions {
            let is_needed =
                self.keeps_definitions || concerns_standard_headers && self.known.has_standard_header;
            if !is_needed {
                self.out.text[line].fill(b' ');
            }
        }
        (self.out, self.headers)
    }
}
