//! How a document is laid out in lines, and how new lines must look to fit in.

use std::ops::Range;

use fortdiff_tree::{Document, Family, Form, Language, Node, Span};

const FREE_LINE_LENGTH: usize = 132;
/// The label field and the continuation column.
const FIXED_MARGIN: &[u8] = b"      ";
const INDENT: &[u8] = b"  ";

/// A line's text, without its line end.
pub type Line = Vec<u8>;

/// The first and the last line of a construct.
pub struct Delimiters {
    pub opening: Line,
    pub closing: Line,
}

/// Lines are numbered from 0.
#[derive(Clone, Copy)]
pub struct Layout<'d> {
    pub document: &'d Document,
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.trim_ascii_start().len()]
}

/// Such as `acc` in `!$acc`.
pub(crate) fn family_word(family: Option<Family>) -> &'static [u8] {
    if family == Some(Family::OpenAcc) { b"acc" } else { b"omp" }
}

impl<'d> Layout<'d> {
    pub fn of(document: &'d Document) -> Self {
        Self { document }
    }

    pub fn is_c(self) -> bool {
        self.document.tree.language == Language::C
    }

    pub(crate) fn is_fixed_form(self) -> bool {
        matches!(self.document.form, Some(Form::Fixed { .. }))
    }

    fn line_length(self) -> usize {
        match self.document.form {
            Some(Form::Fixed { line_length }) => line_length,
            _ if self.is_c() => usize::MAX,
            _ => FREE_LINE_LENGTH,
        }
    }

    /// Whether a compiler reads a line of this many bytes in full.
    pub fn fits(self, length: usize) -> bool {
        length <= self.line_length()
    }

    pub fn line(self, number: usize) -> &'d [u8] {
        self.document.text(self.document.lines().span(number))
    }

    pub fn first_line_of(self, node: Node) -> usize {
        self.document.lines().line_of(node.span().start)
    }

    pub fn last_line_of(self, node: Node) -> usize {
        self.document.lines().last_line_of(node.span())
    }

    /// The offset of a line, or the end of the source for a line past the last.
    pub(crate) fn line_start(self, number: usize) -> usize {
        let lines = self.document.lines();
        if number < lines.count() { lines.span(number).start as usize } else { self.document.source.len() }
    }

    /// The bytes that end a line. The last line may have none.
    pub(crate) fn terminator(self, number: usize) -> &'d [u8] {
        &self.document.source[self.document.lines().span(number).end as usize..self.line_start(number + 1)]
    }

    /// The line end for a new line that follows this one.
    pub(crate) fn line_end(self, number: usize) -> &'d [u8] {
        let nearest = [number, number.saturating_sub(1)].map(|line| self.terminator(line));
        nearest.into_iter().find(|end| !end.is_empty()).unwrap_or(b"\n")
    }

    /// The comments that start in a span.
    pub(crate) fn comments_in(self, span: Span) -> &'d [Span] {
        let all = &self.document.comments;
        &all[all.partition_point(|it| it.start < span.start)..all.partition_point(|it| it.start < span.end)]
    }

    /// A line without the blanks and comments at its end.
    pub fn code(self, number: usize) -> &'d [u8] {
        let line = self.document.lines().span(number);
        self.without_trailing_comments(line)
    }

    /// The source before a node, without the blanks and comments at its end.
    pub fn code_before(self, node: Node) -> &'d [u8] {
        self.without_trailing_comments(Span { start: 0, end: node.span().start })
    }

    fn without_trailing_comments(self, span: Span) -> &'d [u8] {
        let mut code = self.document.text(span).trim_ascii_end();
        for comment in self.comments_in(span).iter().rev() {
            if ((comment.end - span.start) as usize) < code.len() {
                break;
            }
            code = code[..code.len().min((comment.start - span.start) as usize)].trim_ascii_end();
        }
        code
    }

    /// A node's text, if that lies on one line.
    pub fn inline_text(self, node: Node) -> Option<&'d [u8]> {
        let text = self.document.text(node.span());
        let is_inline = !text.is_empty() && memchr::memchr2(b'\n', b'\r', text).is_none();
        is_inline.then_some(text)
    }

    /// The lines of a statement, if they hold no other code.
    pub fn own_lines(self, node: Node) -> Option<Range<usize>> {
        let (source, span) = (&self.document.source, node.span().range());
        let (first, last) = (self.first_line_of(node), self.last_line_of(node));
        let before = source.get(self.line_start(first)..span.start)?.trim_ascii();
        // Fixed form ignores what lies past the line length.
        let last_end = self.line_start(last) + self.line(last).len().min(self.line_length());
        let after = source.get(span.end..last_end).unwrap_or_default().trim_ascii();
        let is_pragma_operator = source[span].starts_with(b"_Pragma");
        let is_alone = before.is_empty() && (after.is_empty() || self.is_one_comment(after));
        (is_alone && !is_pragma_operator).then_some(first..last + 1)
    }

    /// Whether the rest of a line is a comment that ends with the line.
    fn is_one_comment(self, rest: &[u8]) -> bool {
        if !self.is_c() {
            rest.starts_with(b"!")
        } else if rest.starts_with(b"/*") {
            memchr::memmem::find(rest, b"*/") == Some(rest.len() - 2)
        } else {
            rest.starts_with(b"//") && !rest.ends_with(b"\\")
        }
    }

    /// The blanks with which a statement beside this line would start.
    pub fn margin(self, number: usize) -> &'d [u8] {
        if self.is_fixed_form() { FIXED_MARGIN } else { indentation(self.line(number)) }
    }

    /// The margin of the statements within a construct that has this one.
    pub fn inner_margin(self, margin: &[u8]) -> Vec<u8> {
        [margin, if margin.ends_with(b"\t") { b"\t" } else { INDENT }].concat()
    }

    /// Moves a statement's lines to a margin, unless their columns matter or they would grow too long.
    pub fn reindented(self, lines: Vec<Line>, margin: &[u8]) -> Vec<Line> {
        let Some(first) = lines.first() else { return lines };
        let old_margin = indentation(first);
        let is_rigid = |line: &Line| {
            let splits_token = line.ends_with(b"\\") && !line.ends_with(b" \\");
            splits_token || !self.fits((line.len() + margin.len()).saturating_sub(old_margin.len()))
        };
        if self.is_fixed_form() || first.starts_with(b"#") || lines.iter().any(is_rigid) {
            return lines;
        }
        let shifted = |line: &Line| match line.strip_prefix(old_margin) {
            Some(rest) => [margin, rest].concat(),
            None => line.clone(),
        };
        lines.iter().map(shifted).collect()
    }

    /// A directive to stand beside a line, such as `!$acc wait` for the text `wait`, if it fits on one line.
    pub fn directive(self, beside: usize, family: Option<Family>, text: &[u8]) -> Option<Line> {
        let margin = if self.is_fixed_form() { &[] } else { self.margin(beside) };
        let sentinel: &[u8] = if self.is_c() { b"#pragma " } else { b"!$" };
        let line = [margin, sentinel, family_word(family), b" ", text].concat();
        self.fits(line.len()).then_some(line)
    }

    /// An IF construct. It gives up its margin if the line would be too long.
    pub fn if_construct(self, margin: &[u8], condition: &[u8]) -> Delimiters {
        let (then, end): (&[u8], &[u8]) = if self.is_c() { (b") {", b"}") } else { (b") then", b"end if") };
        let opening = [b"if (", condition, then].concat();
        let margin = if self.fits(margin.len() + opening.len()) { margin } else { FIXED_MARGIN };
        Delimiters { opening: [margin, &opening].concat(), closing: [margin, end].concat() }
    }

    /// The line that starts the ELSE arm of an IF construct, to go before its last line.
    pub fn else_line(self, margin: &[u8]) -> Line {
        [margin, if self.is_c() { b"} else {" } else { b"else" }].concat()
    }

    /// A compound statement of C.
    pub fn braces(self, margin: &[u8]) -> Delimiters {
        Delimiters { opening: [margin, b"{"].concat(), closing: [margin, b"}"].concat() }
    }
}
