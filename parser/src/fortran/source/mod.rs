//! Stage 1: physical lines to normalized text. This stage owns columns, tabs, continuation marks,
//! `;`, comments, sentinels, Hollerith text and cpp lines.

mod fixed;
mod free;
mod scan;
mod tools;

use fortdiff_tree::{Form, Language, Span, physical_lines};

use crate::Options;
use crate::cpp::{self, Cpp, CppLine, Guard};
use crate::directive::Sentinel;
use crate::format1::Feature;
use crate::template::Engine;
use crate::text::{Excerpt, Text};
use scan::Quoting;

/// How free form writes the text that fixed form dropped, so that printed source keeps it.
pub(crate) const OVERFLOW_SENTINEL: &str = "!@overflow ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Code,
    Directive(Sentinel),
    Overflow,
    Cpp(Cpp),
}

/// A line of code, or the part of one between semicolons.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub class: Class,
    /// A range of [`Code::text`].
    pub text: Span,
    /// The offset in the source of the line's sentinel, `#` or first token.
    pub start: u32,
    /// It ends in free form's `&`.
    pub continues: bool,
    /// It has fixed form's mark in column 6.
    pub continuation: bool,
    /// It starts with free form's `&`.
    pub resumes: bool,
    /// Its columns break the rules of the form.
    pub broken: bool,
    /// Its class is that of cpp, but it is for a template engine.
    pub is_template: bool,
}

#[derive(Debug, Default)]
pub(super) struct Code {
    pub text: Text,
    pub lines: Vec<Line>,
    pub comments: Vec<Span>,
    pub has_doubtful_sequence_numbers: bool,
    pub is_template: bool,
}

impl Code {
    pub fn excerpt(&self, line: &Line) -> Excerpt<'_> {
        self.text.excerpt(line.text.range())
    }

    /// From the line's first mark to its last token.
    pub fn span(&self, line: &Line) -> Span {
        let end = self.excerpt(line).origins.last().map_or(line.start, |last| last + 1);
        Span { start: line.start, end }
    }

    pub fn cpp_line(&self, line: &Line) -> Option<CppLine<'_>> {
        let Class::Cpp(role) = line.class else { return None };
        Some(CppLine { role, text: self.excerpt(line), span: self.span(line), is_template: line.is_template })
    }

    pub fn cpp_lines(&self) -> impl Iterator<Item = CppLine<'_>> {
        self.lines.iter().filter_map(|line| self.cpp_line(line))
    }
}

struct Reader<'a> {
    source: &'a [u8],
    code: Code,
    options: Options,
    /// `None` if nothing is read as a template.
    engine: Option<Engine>,
    sentinel_macros: tools::SentinelMacros,
    /// Whether cpp will take `/* */` for a comment.
    preprocessed: bool,
    /// Where the last cpp line or C comment ended. Each may run over several lines.
    resume_at: usize,
    guard: Option<Guard>,
    quoting: Quoting,
    /// Whether the last line of code ended in `&`.
    code_continues: bool,
}

pub(super) fn read(source: &[u8], form: Form, options: Options) -> Code {
    let line_count = memchr::memchr_iter(b'\n', source).count() + 1;
    let mut reader = Reader {
        source,
        code: Code {
            text: Text::with_capacity(source.len()),
            lines: Vec::with_capacity(line_count),
            ..Code::default()
        },
        options,
        engine: options.edition.reads(Feature::Templates).then(|| Engine::of(source, options.suffix)),
        sentinel_macros: Default::default(),
        preprocessed: options.suffix.is_preprocessed(),
        resume_at: 0,
        guard: None,
        quoting: Quoting::default(),
        code_continues: false,
    };
    for line in physical_lines(source).map(Span::range) {
        if reader.resume_at > line.start {
            if reader.resume_at < line.end {
                reader.after_comment(reader.resume_at..line.end, form);
            }
            continue;
        }
        match form {
            Form::Free => reader.free_line(line),
            Form::Fixed { line_length } => reader.fixed_line(line, line_length),
        }
    }
    reader.set_guard(None, source.len());
    reader.code
}

impl Reader<'_> {
    fn new_line(&self, class: Class, start: usize) -> Line {
        let text = Span::new(self.code.text.len(), self.code.text.len());
        let start = start as u32;
        Line {
            class,
            text,
            start,
            continues: false,
            continuation: false,
            resumes: false,
            broken: false,
            is_template: false,
        }
    }

    /// Ends a line at the end of the text. An empty one counts only for its marks.
    fn push(&mut self, mut line: Line) {
        line.text.end = self.code.text.len() as u32;
        if !line.text.is_empty() || line.class != Class::Code || line.resumes || line.continues {
            self.code.lines.push(line);
        }
    }

    /// The last line of a directive, if nothing but cpp lines has come since.
    fn latest_directive(&self) -> Option<(Sentinel, &Line)> {
        let mut recent = self.code.lines.iter().rev().take(16);
        let line = recent.find(|line| !matches!(line.class, Class::Cpp(_)))?;
        if let Class::Directive(sentinel) = line.class { Some((sentinel, line)) } else { None }
    }

    /// Whether the rest of an OpenMP or OpenACC line is only a comment, which is then noted.
    fn skips_directive_line(&mut self, sentinel: Sentinel, rest: std::ops::Range<usize>) -> bool {
        let start = rest.end - self.source[rest.clone()].trim_ascii_start().len();
        let skips = sentinel.has_fixed_columns()
            && self.source[start..rest.end].starts_with(b"!")
            && self.options.edition.reads(Feature::LooseDirectiveLines);
        if skips {
            self.comment(start, rest.end);
        }
        skips
    }

    fn comment(&mut self, start: usize, end: usize) {
        let length = self.source[start..end].trim_ascii_end().len();
        self.code.comments.push(Span::new(start, start + length));
    }

    /// The rest of a line on which a C comment ends.
    fn after_comment(&mut self, rest: std::ops::Range<usize>, form: Form) {
        match form {
            Form::Free => self.free_code(rest),
            Form::Fixed { .. } => {
                let line = self.new_line(Class::Code, rest.start);
                self.scan_fixed(line, rest, 0);
            }
        }
    }

    fn cpp_line(&mut self, hash: usize) {
        self.set_guard(None, hash);
        self.preprocessed = true;
        let mut line = self.new_line(Class::Code, hash);
        let Code { text, comments, .. } = &mut self.code;
        self.resume_at = cpp::scan_line(self.source, hash, Language::Fortran, text, comments);
        let written = text.excerpt(line.text.start as usize..text.len());
        line.class = Class::Cpp(cpp::role(written));
        if self.options.edition.reads(Feature::MacroSentinels) {
            self.sentinel_macros.note(written);
        }
        if !written.bytes.is_empty() {
            self.push(line);
        }
    }

    fn overflow(&mut self, range: std::ops::Range<usize>) {
        let line = self.new_line(Class::Overflow, range.start);
        self.code.text.copy(self.source, range);
        self.push(line);
    }

    /// Brackets each run of lines behind one sentinel as cpp would a conditional.
    #[inline]
    fn set_guard(&mut self, guard: Option<Guard>, offset: usize) {
        if self.guard == guard {
            return;
        }
        if self.guard.is_some() {
            let end = self.code.text.origins.last().map_or(offset, |&last| last as usize + 1);
            self.push(self.new_line(Class::Cpp(Cpp::Endif), end));
        }
        if let Some(guard) = guard {
            let line = self.new_line(Class::Cpp(Cpp::Guard(guard)), offset);
            // A blank at the sentinel's last byte gives the line its extent.
            let width = if guard == Guard::Debug { 1 } else { guard.sentinel().len() };
            self.code.text.push(b' ', offset + width - 1);
            self.push(line);
        }
        self.guard = guard;
    }
}
