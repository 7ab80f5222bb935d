//! Fortran, C and compiler directives to a tree, and a tree back to source.
//!
//! Parsing fails only past a stated limit: what does not parse becomes a node of its tokens.
//! This crate compares nothing and does no input or output. It is internal to fortdiff and has no
//! stable interface.

mod c;
mod cpp;
mod cursor;
mod directive;
mod expansion;
mod format1;
mod fortran;
mod inline;
mod macros;
mod preprocessing;
mod print;
mod standard_headers;
mod suffix;
mod template;
mod text;
mod tokens;

use std::borrow::Cow;
use std::sync::Arc;

pub use expansion::{Expansion, FragileText, Fragility, MacroUse, expand};
pub use format1::Edition;
use fortdiff_tree::{Document, Form, Language, Lines, Preprocessed, Span};
pub use preprocessing::{
    Compilation, Header, HeadersRead, Inclusion, MacroFlag, NotPreprocessed, preprocess,
};
pub use print::{Style, print, print_head, print_statement};
pub use standard_headers::{configures_standard_headers, is_standard_header};
pub use suffix::{Suffix, looks_like_fortran};

/// The largest source file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;
/// How deep parentheses, blocks or cpp conditionals may nest.
pub const MAX_NESTING: usize = 1000;
/// The tallest tree. A chain of operators is one level per operator.
pub const MAX_HEIGHT: usize = 10_000;
/// The line length of fixed-form files that do not parse at 72 columns.
pub const LONG_LINE_LENGTH: usize = 132;
/// The stack that a thread needs to walk any tree within these limits.
pub const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("larger than the limit of {} MiB for one source file", MAX_SOURCE_BYTES >> 20)]
    TooLarge,
    #[error("binary or UTF-16 data, not source text: it has a NUL byte; save source as UTF-8")]
    Binary,
    #[error("line {line}: nested deeper than the limit of {MAX_NESTING} levels")]
    TooDeep { line: usize },
    #[error("a chain of operators or statements is longer than the limit of {MAX_HEIGHT}")]
    TooTall,
}

/// What is known about a file before it is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub suffix: Suffix,
    /// Overrides the suffix and the content, as `form` does.
    pub language: Option<Language>,
    pub form: Option<FormChoice>,
    /// The last column of fixed form. Without it, 72 unless the file needs 132.
    pub fixed_line_length: Option<usize>,
    /// What makes a comment a directive besides the known sentinels, in lower case and without the comment's mark.
    pub sentinels: &'static [String],
    pub edition: Edition,
}

impl Options {
    /// Those that read a text as a document was read, but in a given form.
    pub fn like(document: &Document, form: Option<Form>) -> Self {
        let suffix = Suffix::Free { preprocessed: document.is_preprocessed };
        let (language, sentinels) = (Some(document.tree.language), document.sentinels);
        Self { suffix, language, sentinels, ..Self::default() }.in_form(form)
    }

    pub fn in_form(self, form: Option<Form>) -> Self {
        let (form, fixed_line_length) = match form {
            Some(Form::Free) => (Some(FormChoice::Free), None),
            Some(Form::Fixed { line_length }) => (Some(FormChoice::Fixed), Some(line_length)),
            None => (None, None),
        };
        Self { form, fixed_line_length, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FormChoice {
    Free,
    Fixed,
}

/// The offset at which input passed [`MAX_NESTING`].
#[derive(Clone, Copy, Debug)]
struct TooDeep(u32);

impl TooDeep {
    fn located(self, source: &[u8]) -> Error {
        Error::TooDeep { line: Lines::new(source).line_of(self.0) + 1 }
    }
}

/// A tree and what goes with it, short of the source.
struct Reading {
    tree: fortdiff_tree::Tree,
    form: Option<Form>,
    other_form: Option<Form>,
    comments: Vec<Span>,
    misplaced: Vec<Span>,
    is_template: bool,
}

/// Parses one file, on a thread that has [`STACK_BYTES`] of stack.
pub fn parse(source: Vec<u8>, options: Options) -> Result<Document, Error> {
    parse_with_macros(source, options, &[])
}

/// Parses another text of a document, such as its expansion. `macros` are names that its headers define.
pub fn reparse(
    original: &Document,
    text: Vec<u8>,
    form: Option<Form>,
    macros: &[&[u8]],
) -> Result<Document, Error> {
    let mut document = parse_with_macros(text, Options::like(original, form), macros)?;
    document.is_included = original.is_included;
    Ok(match &original.preprocessed {
        Some(preprocessed) => with_spans_in_source(document, original, preprocessed.clone()),
        None => document,
    })
}

/// Parses what cpp made of a document. `fixed_line_length` is what the user has set.
pub fn parse_preprocessed(
    original: &Document,
    preprocessed: Preprocessed,
    fixed_line_length: Option<usize>,
) -> Result<Document, Error> {
    let mut options = Options::like(original, original.form);
    // Macros may make its lines too long for the standard margin.
    if fixed_line_length.is_none() && original.form != Some(Form::Fixed { line_length: LONG_LINE_LENGTH }) {
        options.fixed_line_length = None;
    }
    // Where its own lines fit both forms, those of its headers may not.
    if original.form == Some(Form::Free) && original.other_form.is_some() {
        (options.suffix, options.form) = (Suffix::Fixed { preprocessed: true }, None);
    }
    let mut document = parse(preprocessed.text.clone(), options)?;
    document.is_included = original.is_included;
    if document.form == original.form {
        document.other_form = document.other_form.or(original.other_form);
    }
    Ok(with_spans_in_source(document, original, Arc::new(preprocessed)))
}

/// `document` was parsed from the preprocessed text, or from an expansion of it that has the same lines.
fn with_spans_in_source(
    mut document: Document,
    original: &Document,
    preprocessed: Arc<Preprocessed>,
) -> Document {
    let lines = [&document.source, &preprocessed.text].map(|it| Lines::new(it));
    let is_expanded = document.source != preprocessed.text;
    let origin = |span: Span| {
        let line = |number: usize| lines[1].span(number.min(lines[1].count().saturating_sub(1)));
        let whole_lines = || line(lines[0].line_of(span.start)).hull(line(lines[0].last_line_of(span)));
        preprocessed.origin(if is_expanded { whole_lines() } else { span })
    };
    document.tree.map_spans(origin);
    let unparsed = document.unparsed.iter().map(|&span| origin(span)).collect();
    let comments = original.comments.iter().copied().filter(|it| preprocessed.is_active(it.start)).collect();
    let mut mapped = Document::new(original.source.clone(), document.tree, document.form, comments, unparsed);
    (mapped.is_included, mapped.is_preprocessed) = (document.is_included, document.is_preprocessed);
    (mapped.is_template, mapped.sentinels) = (document.is_template, document.sentinels);
    (mapped.other_form, mapped.preprocessed) = (document.other_form, Some(preprocessed));
    mapped
}

/// Replaces the classic Mac OS line end. Offsets stay the same.
fn with_line_feeds(source: &[u8]) -> Cow<'_, [u8]> {
    if source.contains(&b'\n') {
        return source.into();
    }
    source.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect()
}

fn parse_with_macros(source: Vec<u8>, options: Options, macros: &[&[u8]]) -> Result<Document, Error> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(Error::TooLarge);
    }
    if memchr::memchr(0, &source).is_some() {
        return Err(Error::Binary);
    }
    let text = &with_line_feeds(&source)[..];
    let reading = match options.language.unwrap_or_else(|| options.suffix.language(&source)) {
        Language::Fortran => fortran::read(text, options, macros).map_err(|too_deep| too_deep.located(text)),
        Language::C => c::read(text, options, macros),
    }?;
    if reading.tree.size() > MAX_HEIGHT && reading.tree.height() > MAX_HEIGHT {
        return Err(Error::TooTall);
    }
    let mut document = Document::new(source, reading.tree, reading.form, reading.comments, reading.misplaced);
    document.is_included = options.suffix.is_included();
    document.is_template = reading.is_template;
    document.sentinels = options.sentinels;
    document.is_preprocessed = options.suffix.is_preprocessed();
    document.other_form = reading.other_form;
    Ok(document)
}
