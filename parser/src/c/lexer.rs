//! Splits C into tokens, comments, and the cpp lines and pragmas that stand aside from them.

use fortdiff_tree::{Language, Span};

use crate::cpp::{self, Cpp, CppLine};
use crate::text::{Excerpt, Text, is_blank};
use crate::tokens::tokens;
use crate::{MAX_NESTING, TooDeep};

/// How a token is shown to tree-sitter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feed {
    Plain,
    /// It is not in the source, and only helps the parse.
    Supplied(&'static str),
    /// A macro argument that is not an expression, shown as one name.
    Opaque(Opaque),
    /// A macro among declaration specifiers, with any arguments, which is not shown.
    Annotation,
    /// It belongs to a cpp branch that cannot follow the branch before it, and is not shown.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opaque {
    Tokens,
    /// A macro call that builds a name or a type, such as `FN(PW, alloc)`.
    Name,
    /// Its layout becomes part of a string.
    Stringified,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    /// A range of [`Lexed::text`].
    pub text: Span,
    pub span: Span,
    pub feed: Feed,
}

/// A cpp line or a `_Pragma`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Aside {
    pub role: Cpp,
    /// A range of [`Lexed::aside_text`].
    pub text: Span,
    pub span: Span,
    /// Where the `#if` of its conditional starts.
    pub opener: Option<u32>,
    /// The next line of its conditional.
    pub following: Option<usize>,
}

impl Aside {
    fn new(role: Cpp, text: Span, span: Span) -> Self {
        Self { role, text, span, opener: None, following: None }
    }
}

#[derive(Default)]
pub(super) struct Lexed {
    pub text: Text,
    pub tokens: Vec<Token>,
    aside_text: Text,
    /// In source order.
    pub asides: Vec<Aside>,
    pub comments: Vec<Span>,
    pub has_attributes: bool,
    pub length: usize,
}

impl Lexed {
    pub fn of(source: &[u8]) -> Result<Self, TooDeep> {
        let mut lexed =
            Self { text: Text::with_capacity(source.len()), length: source.len(), ..Self::default() };
        lexed.separate(source);
        lexed.has_attributes = memchr::memmem::find(&lexed.text.bytes, b"[[").is_some();
        let whole = lexed.text.whole();
        let token = |range: std::ops::Range<usize>| Token {
            text: Span::new(range.start, range.end),
            span: whole.span(range),
            feed: Feed::Plain,
        };
        lexed.tokens = tokens(whole.bytes, Language::C).map(token).collect();
        lexed.extract_pragma_operators();
        lexed.check_depth()?;
        lexed.link_conditionals();
        Ok(lexed)
    }

    pub fn spelling(&self, token: &Token) -> &[u8] {
        &self.text.bytes[token.text.range()]
    }

    pub fn excerpt(&self, token: &Token) -> Excerpt<'_> {
        self.text.excerpt(token.text.range())
    }

    pub fn cpp_line(&self, aside: &Aside) -> CppLine<'_> {
        CppLine {
            role: aside.role,
            text: self.aside_text.excerpt(aside.text.range()),
            span: aside.span,
            is_template: false,
        }
    }

    /// Translation phases 2 and 3: splices lines, and sets comments and cpp lines aside.
    fn separate(&mut self, source: &[u8]) {
        let mut at = if source.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        let (mut quote, mut starts_line, mut may_comment) = (None, true, true);
        while let Some(&byte) = source.get(at) {
            let rest = &source[at..];
            let comment = (byte == b'/' && quote.is_none() && (may_comment || rest.starts_with(b"//")))
                .then(|| cpp::comment_length(rest, Language::C))
                .flatten();
            if let Some(length) = cpp::splice_length(rest) {
                at += length;
            } else if let Some(length) = comment {
                cpp::note_comment(source, at..at + length, &mut self.comments);
                self.text.push(b' ', at);
                at += length;
            } else if byte == b'#' && starts_line {
                at = self.cpp(source, at);
            } else {
                may_comment &= quote.is_some() || !rest.starts_with(b"/*");
                let escapes = byte == b'\\' && quote.is_some() && rest.len() > 1;
                let separates_digits = byte == b'\'' && quote.is_none() && self.ends_in_number();
                if byte == b'\n' {
                    quote = None;
                } else if matches!(byte, b'"' | b'\'')
                    && quote.is_none_or(|open| open == byte)
                    && !separates_digits
                {
                    quote = quote.xor(Some(byte));
                }
                starts_line = byte == b'\n' || (starts_line && is_blank(byte));
                self.text.copy(source, at..at + 1 + usize::from(escapes));
                at += 1 + usize::from(escapes);
            }
        }
    }

    fn ends_in_number(&self) -> bool {
        let word =
            self.text.bytes.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        word.last().is_some_and(u8::is_ascii_digit)
    }

    fn cpp(&mut self, source: &[u8], hash: usize) -> usize {
        let start = self.aside_text.len();
        let end = cpp::scan_line(source, hash, Language::C, &mut self.aside_text, &mut self.comments);
        let text = self.aside_text.excerpt(start..self.aside_text.len());
        if let Some(&last) = text.origins.last() {
            let span = Span::new(hash, last as usize + 1);
            self.asides.push(Aside::new(cpp::role(text), Span::new(start, self.aside_text.len()), span));
        }
        end
    }

    /// Turns each `_Pragma("...")` into the line that it stands for.
    fn extract_pragma_operators(&mut self) {
        let (all, mut at) = (std::mem::take(&mut self.tokens), 0);
        while at < all.len() {
            let spelled = |ahead: usize| {
                all.get(at + ahead).map_or(&[][..], |token| &self.text.bytes[token.text.range()])
            };
            if spelled(0) != b"_Pragma"
                || spelled(1) != b"("
                || spelled(3) != b")"
                || !spelled(2).starts_with(b"\"")
                || spelled(2).len() < 2
            {
                self.tokens.push(all[at]);
                at += 1;
                continue;
            }
            let (start, span) = (self.aside_text.len(), all[at].span.hull(all[at + 3].span));
            b"pragma ".iter().for_each(|&byte| self.aside_text.push(byte, span.start as usize));
            let mut inside = all[at + 2].text.start as usize + 1..all[at + 2].text.end as usize - 1;
            while let Some(mut index) = inside.next() {
                if matches!(self.text.bytes[index..], [b'\\', b'"' | b'\\', ..]) {
                    index = inside.next().unwrap_or(index);
                }
                self.aside_text.append(self.text.excerpt(index..index + 1));
            }
            self.asides.push(Aside::new(Cpp::Other, Span::new(start, self.aside_text.len()), span));
            at += 4;
        }
        self.asides.sort_by_key(|aside| aside.span);
    }

    fn link_conditionals(&mut self) {
        let mut latest: Vec<usize> = Vec::new();
        for index in 0..self.asides.len() {
            let Aside { role, span, .. } = self.asides[index];
            if role == Cpp::If {
                self.asides[index].opener = Some(span.start);
            } else if let Some(previous) = latest.pop_if(|_| role != Cpp::Other) {
                self.asides[previous].following = Some(index);
                self.asides[index].opener = self.asides[previous].opener;
            } else {
                continue;
            }
            latest.extend((role != Cpp::Endif).then_some(index));
        }
    }

    fn check_depth(&self) -> Result<(), TooDeep> {
        let brackets = self.tokens.iter().map(|token| (token.span, bracket_step(self.spelling(token))));
        let step = |role: Cpp| isize::from(role == Cpp::If) - isize::from(role == Cpp::Endif);
        let conditionals = self.asides.iter().map(|aside| (aside.span, step(aside.role)));
        let mut depth = 0usize;
        for (span, step) in brackets.chain(conditionals) {
            depth = depth.saturating_add_signed(step);
            if depth > MAX_NESTING {
                return Err(TooDeep(span.start));
            }
        }
        Ok(())
    }
}

pub(super) fn bracket_step(token: &[u8]) -> isize {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}
