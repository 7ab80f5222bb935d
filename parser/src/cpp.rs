//! Preprocessor lines, for both languages. Nothing is expanded and every branch is kept.

use fortdiff_tree::{Draft, DraftId, Kind, Language, Span};

use crate::template;
use crate::text::{Excerpt, Text, is_blank, is_name_byte, run};
use crate::tokens::{tokens, without_layout};

/// What a line does to the nesting of conditionals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cpp {
    If,
    Elif,
    Else,
    Endif,
    Other,
    /// The start of a run of lines behind a sentinel. An [`Self::Endif`] ends it.
    Guard(Guard),
}

impl Cpp {
    pub fn opens(self) -> bool {
        matches!(self, Self::If | Self::Guard(_))
    }
}

/// A sentinel that makes its line code in some builds and a comment in the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    OpenMp,
    Cuda,
    OpenAcc,
    /// `D` in column 1 of fixed form.
    Debug,
}

impl Guard {
    pub const ALL: [Self; 4] = [Self::OpenMp, Self::Cuda, Self::OpenAcc, Self::Debug];

    /// The free-form spelling. Debug lines have no standard one.
    pub fn sentinel(self) -> &'static str {
        ["!$", "!@cuf", "!@acc", "!@debug"][self as usize]
    }

    /// The cpp condition that means the same.
    pub fn condition(self) -> &'static str {
        ["defined(_OPENMP)", "defined(_CUDA)", "defined(_OPENACC)", "defined(_DEBUG_LINES)"][self as usize]
    }
}

/// A logical line for cpp, or for a template engine.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CppLine<'a> {
    pub role: Cpp,
    /// What follows cpp's `#`, spliced and without comments; or all of a template's line.
    pub text: Excerpt<'a>,
    pub span: Span,
    pub is_template: bool,
}

/// Copies the logical line whose `#` is at `hash`, notes its comments, and returns where it ends.
pub(crate) fn scan_line(
    source: &[u8],
    hash: usize,
    language: Language,
    text: &mut Text,
    comments: &mut Vec<Span>,
) -> usize {
    let start = text.len();
    let (mut at, mut quote) = (hash + 1, None);
    while let Some(&byte) = source.get(at).filter(|byte| !b"\r\n".contains(byte)) {
        let rest = &source[at..];
        if let Some(length) = splice_length(rest) {
            at += length;
        } else if quote.is_none() && language == Language::Fortran && rest.starts_with(b"/**/") {
            text.copy(source, at..at + 4);
            at += 4;
        } else if let Some(length) = comment_length(rest, language).filter(|_| quote.is_none()) {
            note_comment(source, at..at + length, comments);
            text.push(b' ', at);
            at += length;
        } else {
            let escapes =
                byte == b'\\' && quote.is_some() && rest.get(1).is_some_and(|it| b"\\'\"".contains(it));
            let length = if escapes && language == Language::C { 2 } else { 1 };
            if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
                quote = quote.xor(Some(byte));
            }
            text.copy(source, at..at + length);
            at += length;
        }
    }
    text.truncate(start + text.bytes[start..].trim_ascii_end().len());
    at
}

/// The length of a backslash and the line end after it.
pub(crate) fn splice_length(rest: &[u8]) -> Option<usize> {
    let blanks = run(rest.strip_prefix(b"\\")?, is_blank);
    (rest.get(1 + blanks) == Some(&b'\n')).then_some(blanks + 2)
}

/// The length of the C comment that `rest` starts with. One that is never closed is not a comment.
pub(crate) fn comment_length(rest: &[u8], language: Language) -> Option<usize> {
    if let Some(inside) = rest.strip_prefix(b"/*") {
        return Some(memchr::memmem::find(inside, b"*/")? + 4);
    }
    if language != Language::C || !rest.starts_with(b"//") {
        return None;
    }
    let is_spliced = |end: usize| match rest[..end].trim_ascii_end() {
        // In Shift-JIS this backslash is half of a character. Reading on as code loses nothing.
        [.., before, b'\\'] => before.is_ascii() && !rest[..end].ends_with(b"\n"),
        _ => false,
    };
    Some(memchr::memchr_iter(b'\n', rest).find(|&end| !is_spliced(end)).unwrap_or(rest.len()))
}

/// Records a comment line by line.
pub(crate) fn note_comment(source: &[u8], range: std::ops::Range<usize>, comments: &mut Vec<Span>) {
    let mut start = range.start;
    for line in source[range].split(|&byte| byte == b'\n') {
        let indent = run(line, is_blank);
        if indent < line.len() {
            comments.push(Span::new(start + indent, start + line.trim_ascii_end().len().max(indent)));
        }
        start += line.len() + 1;
    }
}

/// A line's first word and what follows it.
pub(crate) fn split_word(text: Excerpt<'_>) -> (&[u8], Excerpt<'_>) {
    let text = text.from(run(text.bytes, is_blank));
    let length = run(text.bytes, is_name_byte);
    (&text.bytes[..length], text.from(length))
}

pub(crate) fn role(text: Excerpt) -> Cpp {
    match split_word(text).0 {
        b"if" | b"ifdef" | b"ifndef" => Cpp::If,
        b"elif" | b"elifdef" | b"elifndef" => Cpp::Elif,
        b"else" => Cpp::Else,
        b"endif" => Cpp::Endif,
        _ => Cpp::Other,
    }
}

impl<'a> CppLine<'a> {
    /// A line of cpp whose place is not needed.
    pub fn of(text: Excerpt<'a>) -> Self {
        Self { role: role(text), text, span: Span::default(), is_template: false }
    }

    /// Drafts the line as a leaf within a statement.
    pub fn draft_inline(self, draft: &mut Draft) -> DraftId {
        if self.is_template {
            draft.leaf(Kind::InlineTemplateLine, &template::canonical_line(self.text.bytes), self.span)
        } else {
            draft.leaf(Kind::InlineCpp, &self.canonical(), self.span)
        }
    }
    /// The condition of an `#if` or `#elif`, in one spelling.
    pub fn condition(self) -> Vec<u8> {
        let (word, rest) = split_word(self.text);
        let prefix: &[u8] = match word {
            b"ifdef" | b"elifdef" => b"defined ",
            b"ifndef" | b"elifndef" => b"!defined ",
            _ => b"",
        };
        let written = [prefix, rest.bytes].concat();
        let mut spelled = Vec::new();
        let mut after_defined = false;
        for token in tokens(&written, Language::C).map(|token| &written[token]) {
            let needs_parentheses = after_defined && token != b"(";
            spelled
                .extend(if needs_parentheses { [b"(", token, b") "] } else { [b"", token, b" "] }.concat());
            after_defined = token == b"defined";
        }
        let condition = without_layout(&spelled, Language::C);
        let mut depths = condition.iter().scan(0, |depth, &byte| {
            *depth += i32::from(byte == b'(') - i32::from(byte == b')');
            Some(*depth)
        });
        let is_enclosed = condition.len() > 2
            && condition[0] == b'('
            && depths.position(|depth| depth == 0) == Some(condition.len() - 1);
        if is_enclosed { condition[1..condition.len() - 1].to_vec() } else { condition }
    }

    /// The whole line after its `#`, in one spelling.
    pub fn canonical(self) -> Vec<u8> {
        let (word, rest) = split_word(self.text);
        let operands = match word {
            b"error" | b"warning" | b"include" | b"define" => rest.bytes.trim_ascii().to_vec(),
            _ => without_layout(rest.bytes, Language::C),
        };
        [word, if word.is_empty() || operands.is_empty() { b"" } else { b" " }, &operands].concat()
    }

    /// Drafts the line as a statement. An `#endif` gives the node that it closes.
    pub fn draft(self, language: Language, draft: &mut Draft) -> DraftId {
        if self.is_template {
            let kind = match self.role {
                Cpp::Other => Kind::TemplateLine,
                Cpp::Endif => Kind::TemplateBlock,
                _ => Kind::TemplateBranch,
            };
            return draft.leaf(kind, &template::canonical_line(self.text.bytes), self.span);
        }
        let (word, rest) = split_word(self.text);
        match (self.role, word) {
            (Cpp::If | Cpp::Elif, _) => draft.leaf(Kind::CppBranch, &self.condition(), self.span),
            (Cpp::Else, _) => draft.leaf(Kind::CppElse, b"", self.span),
            (Cpp::Endif, _) => draft.leaf(Kind::CppConditional, b"", self.span),
            (Cpp::Guard(guard), _) => {
                draft.leaf(Kind::SentinelBranch, guard.sentinel().as_bytes(), self.span)
            }
            (_, b"define") if !split_word(rest).0.is_empty() => self.draft_definition(rest, language, draft),
            (_, b"undef") => draft.leaf(Kind::CppUndef, rest.bytes.trim_ascii(), self.span),
            (_, b"include") => draft.leaf(Kind::CppInclude, rest.bytes.trim_ascii(), self.span),
            _ => draft.leaf(Kind::CppOther, &self.canonical(), self.span),
        }
    }

    fn draft_definition(self, text: Excerpt, language: Language, draft: &mut Draft) -> DraftId {
        let start = draft.mark();
        let Definition { name, parameters, body } = Definition::new(text);
        if let Some(parameters) = parameters {
            let mut at = 1;
            for parameter in parameters.bytes[1..parameters.bytes.len() - 1].split(|&byte| byte == b',') {
                let indent = run(parameter, is_blank);
                let (first, name) = (at + indent, parameter[indent..].trim_ascii_end());
                if !name.is_empty() {
                    draft.leaf(Kind::Token, name, parameters.span(first..first + name.len()));
                }
                at += parameter.len() + 1;
            }
            draft.wrap(start, Kind::CppParameters, b"", parameters.span(0..parameters.bytes.len()));
        }
        for token in tokens(body.bytes, language) {
            draft.leaf(Kind::Token, &body.bytes[token.clone()], body.span(token));
        }
        draft.wrap(start, Kind::CppDefine, name, self.span)
    }
}

/// The parts of a `#define`.
pub(crate) struct Definition<'a> {
    pub name: &'a [u8],
    /// With their parentheses.
    pub parameters: Option<Excerpt<'a>>,
    pub body: Excerpt<'a>,
}

impl<'a> Definition<'a> {
    pub fn new(after_define: Excerpt<'a>) -> Self {
        let (name, rest) = split_word(after_define);
        match memchr::memchr(b')', rest.bytes).filter(|_| rest.bytes.starts_with(b"(")) {
            Some(close) => {
                Self { name, parameters: Some(rest.slice(0..close + 1)), body: rest.from(close + 1) }
            }
            None => Self { name, parameters: None, body: rest },
        }
    }
}
