//! Shows tree-sitter plain C where the source has an idiom that needs cpp.
//!
//! No token is lost: a wrong guess gives a less apt tree or an unparsed region, nothing worse.

use fortdiff_tree::Span;

use super::lexer::{Feed, Lexed, Opaque, Token, bracket_step};
use crate::cpp::Cpp;
use crate::format1::Feature;
use crate::macros::Macros;
use crate::text::is_name_start;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    /// Not a word at all.
    Sign,
    Name,
    Type,
    /// `struct`, `union` or `enum`.
    Tag,
    Qualifier,
    /// A keyword that starts a statement or an expression.
    Control,
}

fn classify(token: &[u8]) -> Word {
    match token {
        b"void" | b"char" | b"short" | b"int" | b"long" | b"float" | b"double" | b"signed" | b"unsigned"
        | b"_Bool" => Word::Type,
        b"struct" | b"union" | b"enum" => Word::Tag,
        b"const" | b"volatile" | b"restrict" | b"__restrict" | b"__restrict__" | b"static" | b"extern"
        | b"inline" | b"__inline" | b"__inline__" | b"register" | b"auto" | b"typedef" | b"constexpr"
        | b"_Noreturn" | b"_Atomic" | b"__thread" | b"thread_local" | b"__extension__" => Word::Qualifier,
        b"if" | b"else" | b"for" | b"while" | b"do" | b"switch" | b"case" | b"default" | b"return"
        | b"goto" | b"break" | b"continue" | b"sizeof" | b"_Alignof" | b"alignof" | b"_Alignas"
        | b"alignas" | b"_Generic" | b"offsetof" | b"__attribute__" | b"__attribute" | b"__declspec"
        | b"asm" | b"__asm" | b"__asm__" => Word::Control,
        [first, ..] if is_name_start(*first) && !token.ends_with(b"\"") && !token.ends_with(b"'") => {
            Word::Name
        }
        _ => Word::Sign,
    }
}

pub(super) fn looks_like_macro(name: &[u8]) -> bool {
    name.starts_with(b"_")
        || matches!(name, b"complex")
        || (name.len() > 1 && !name.iter().any(u8::is_ascii_lowercase))
}

pub(super) fn disguise(lexed: &mut Lexed, macros: &Macros) {
    skip_rival_branches(lexed);
    let (skipped, tokens) = lexed.tokens.iter().partition(|token| token.feed == Feed::Skipped);
    let mut idioms =
        Idioms { lexed, macros, partners: Vec::new(), tokens, shown: Vec::new(), open: Vec::new() };
    idioms.pair_brackets();
    idioms.merge_built_names();
    let mut at = 0;
    while at < idioms.tokens.len() {
        at = idioms.step(at);
    }
    let mut tokens = [idioms.shown, skipped].concat();
    tokens.sort_by_key(|token| token.span.start);
    lexed.tokens = tokens;
}

/// After a branch that ends inside a statement, as with two headers for one body, the later
/// branches would only confuse the parse.
fn skip_rival_branches(lexed: &mut Lexed) {
    // For each open conditional: where its current branch starts, and whether to skip it.
    let mut open: Vec<(usize, bool)> = Vec::new();
    for aside in lexed.asides.iter().filter(|aside| aside.role != Cpp::Other) {
        let here = lexed.tokens.partition_point(|token| token.span.start < aside.span.start);
        let mut skips_next = false;
        if aside.role != Cpp::If
            && let Some((start, skips)) = open.pop()
        {
            let branch = &mut lexed.tokens[start..here];
            let live = || {
                branch
                    .iter()
                    .filter(|token| token.feed == Feed::Plain)
                    .map(|token| &lexed.text.bytes[token.text.range()])
            };
            let is_whole = live().map(bracket_step).sum::<isize>() == 0
                && live()
                    .next_back()
                    .is_none_or(|last| matches!(last, b";" | b"}" | b"," | b":") || last.ends_with(b"\""));
            skips_next = skips || !is_whole;
            if skips {
                branch.iter_mut().for_each(|token| token.feed = Feed::Skipped);
            }
        }
        if aside.role != Cpp::Endif {
            open.push((here, skips_next));
        }
    }
}

/// What an open bracket holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Statements,
    Declarations,
    /// An initializer, enumerators, parameters or an expression.
    List,
    Arguments,
}

struct Idioms<'a> {
    lexed: &'a Lexed,
    macros: &'a Macros,
    tokens: Vec<Token>,
    /// For each opening bracket, its closing one.
    partners: Vec<Option<usize>>,
    shown: Vec<Token>,
    /// What each open bracket holds, and tokens to supply after it closes.
    open: Vec<(Inside, &'static [&'static str])>,
}

impl<'a> Idioms<'a> {
    fn text(&self, at: usize) -> &'a [u8] {
        self.tokens.get(at).map_or(b"", |token| self.lexed.spelling(token))
    }

    fn word(&self, at: usize) -> Word {
        classify(self.text(at))
    }

    /// The text of the last token that tree-sitter has been shown, `back` tokens ago.
    fn previous(&self, back: usize) -> &'a [u8] {
        match self.shown.iter().rev().filter(|token| token.feed != Feed::Annotation).nth(back) {
            Some(Token { feed: Feed::Supplied(text), .. }) => text.as_bytes(),
            Some(token) => self.lexed.spelling(token),
            None => b";",
        }
    }

    fn pair_brackets(&mut self) {
        let mut open = Vec::new();
        self.partners = vec![None; self.tokens.len()];
        for at in 0..self.tokens.len() {
            match bracket_step(self.text(at)) {
                1 => open.push(at),
                -1 => open.pop().into_iter().for_each(|opener| self.partners[opener] = Some(at)),
                _ => {}
            }
        }
    }

    /// Makes one token of each macro call that stands where only a name or a type can.
    fn merge_built_names(&mut self) {
        let (mut at, mut braces) = (0, 0usize);
        while at < self.tokens.len() {
            braces = (braces + usize::from(self.text(at) == b"{"))
                .saturating_sub(usize::from(self.text(at) == b"}"));
            let is_macro = self.word(at) == Word::Name
                && looks_like_macro(self.text(at))
                && !self.text(at).starts_with(b"_");
            let builds_name = |&close: &usize| {
                let stars = (close + 1..).take_while(|&star| self.text(star) == b"*").count();
                let before = if at == 0 { b";" } else { self.text(at - 1) };
                let follows_specifier = !matches!(classify(before), Word::Sign | Word::Control);
                let is_pointer_type = stars > 0
                    && (follows_specifier
                        || matches!(before, b";" | b"{" | b"}")
                        || matches!(self.text(close + 1 + stars), b")" | b","));
                let is_callee = self.text(close + 1) == b"(" && self.text(close + 2) != b"*";
                let declares = self.word(close + 1 + stars) == Word::Name
                    && match self.text(close + 2 + stars) {
                        b"=" => {
                            follows_specifier
                                || matches!(before, b";" | b"{" | b"}") && self.is_type_call(at, close)
                        }
                        b"," | b")" if matches!(before, b"(" | b",") => braces == 0,
                        b"," | b";" | b"[" => {
                            self.macros.reads(Feature::MacroTypes)
                                && matches!(before, b";" | b"{" | b"}")
                                && self.text(at + 2).first().is_some_and(u8::is_ascii_digit)
                        }
                        _ => false,
                    };
                is_callee || is_pointer_type || declares
            };
            at = match self.closing(at + 1).filter(|close| is_macro && builds_name(close)) {
                Some(close) if !self.is_cut(at, close) => self.merge(at, close, Feed::Opaque(Opaque::Name)),
                _ => {
                    self.shown.push(self.tokens[at]);
                    at + 1
                }
            };
        }
        self.tokens = std::mem::take(&mut self.shown);
        self.pair_brackets();
    }

    /// Whether a macro's arguments are only words, as those of one that builds a type are.
    fn is_type_call(&self, name: usize, close: usize) -> bool {
        let is_word = |at| self.word(at) != Word::Sign || matches!(self.text(at), b"(" | b")" | b",");
        !self.macros.defines(self.text(name)) && (name + 2..close).all(is_word)
    }

    /// Whether a cpp line stands between two tokens.
    fn is_cut(&self, first: usize, last: usize) -> bool {
        let asides_before =
            |at: usize| self.lexed.asides.partition_point(|aside| aside.span < self.tokens[at].span);
        asides_before(first) != asides_before(last)
    }

    /// The `)` of a `(` at `at`.
    fn closing(&self, at: usize) -> Option<usize> {
        self.partners.get(at).copied().flatten().filter(|_| self.text(at) == b"(")
    }

    fn inside(&self) -> Inside {
        self.open.last().map_or(Inside::Declarations, |&(inside, _)| inside)
    }

    fn supply(&mut self, texts: &[&'static str], offset: u32) {
        let span = Span { start: offset, end: offset };
        self.shown.extend(texts.iter().map(|text| Token {
            text: Span::default(),
            span,
            feed: Feed::Supplied(text),
        }));
    }

    /// Shows tokens `first` to `last` as one.
    fn merge(&mut self, first: usize, last: usize, feed: Feed) -> usize {
        let (first_token, last_token) = (self.tokens[first], self.tokens[last]);
        if self.is_cut(first, last) {
            return self.show(first);
        }
        self.shown.push(Token {
            text: first_token.text.hull(last_token.text),
            span: first_token.span.hull(last_token.span),
            feed,
        });
        last + 1
    }

    /// Handles the token at `at`, and returns the next one to handle.
    fn step(&mut self, at: usize) -> usize {
        let previous = self.previous(0);
        if self.inside() == Inside::Arguments
            && matches!(previous, b"(" | b",")
            && let Some(last) = self.opaque_argument(at)
        {
            return self.merge(at, last, Feed::Opaque(Opaque::Tokens));
        }
        let starts_statement = matches!(self.inside(), Inside::Statements | Inside::Declarations)
            && (matches!(previous, b";" | b"{" | b"}" | b"else" | b"do")
                || previous == b")" && self.inside() == Inside::Statements);
        if starts_statement
            && self.word(at) == Word::Name
            && let Some(next) = self.macro_statement(at)
        {
            return next;
        }
        if self.word(at) == Word::Name
            && self.macros.stringifies(self.text(at))
            && let Some(close) = self.closing(at + 1).filter(|&close| close > at + 2)
        {
            self.show(at);
            self.show(at + 1);
            return self.merge(at + 2, close - 1, Feed::Opaque(Opaque::Stringified));
        }
        if matches!(self.word(at), Word::Sign | Word::Control) { self.show(at) } else { self.specifiers(at) }
    }

    fn show(&mut self, at: usize) -> usize {
        let (text, previous, before) = (self.text(at), self.previous(0), self.previous(1));
        self.shown.push(self.tokens[at]);
        let is_in_body = self.open.iter().rev().take(32).any(|&(inside, _)| inside == Inside::Statements);
        let opens = match text {
            b"{" if matches!(previous, b"=" | b"enum") || before == b"enum" => Inside::List,
            b"{" if classify(previous) == Word::Tag
                || classify(before) == Word::Tag
                || before == b"extern" =>
            {
                Inside::Declarations
            }
            b"{" if matches!(self.inside(), Inside::List | Inside::Arguments) && previous != b"(" => {
                Inside::List
            }
            b"{" => Inside::Statements,
            b"(" if classify(previous) == Word::Name => {
                let declares = matches!(classify(before), Word::Name | Word::Type)
                    || (before == b"*" && classify(self.previous(2)) == Word::Type);
                let is_call = (is_in_body && !declares)
                    || matches!(before, b"=" | b"{")
                    || self.inside() == Inside::Arguments;
                if is_call { Inside::Arguments } else { Inside::List }
            }
            b"(" | b"[" => Inside::List,
            b")" | b"]" | b"}" => {
                let (_, supplied) = self.open.pop().unwrap_or((Inside::List, &[]));
                self.supply(supplied, self.tokens[at].span.end);
                return at + 1;
            }
            _ => return at + 1,
        };
        self.open.push((opens, &[]));
        at + 1
    }

    /// The last token of the argument at `at`, if it is a type, an operator or a statement.
    fn opaque_argument(&self, at: usize) -> Option<usize> {
        let mut end = at;
        while !matches!(self.text(end), b"," | b")" | b"") {
            end = self.partners[end].unwrap_or(end) + 1;
        }
        let last = end.checked_sub(1).filter(|&last| last >= at)?;
        let starts_oddly = matches!(self.word(at), Word::Type | Word::Tag | Word::Qualifier)
            || matches!(self.text(at), b"return" | b"goto" | b"break" | b"continue" | b"{" | b"if" | b"for");
        let ends_in_sign = self.text(last).iter().all(|byte| b"*<>=!&|/;.".contains(byte))
            || matches!(self.text(last), b"+" | b"-" | b"->");
        (starts_oddly || ends_in_sign).then_some(last)
    }

    /// A macro that stands for a whole statement, or for the header of a loop or function.
    fn macro_statement(&mut self, at: usize) -> Option<usize> {
        let close = self.closing(at + 1);
        let next = close.unwrap_or(at) + 1;
        let follows = self.word(next);
        let precedes_macro = close.is_none()
            && looks_like_macro(self.text(at))
            && looks_like_macro(self.text(next))
            && self.closing(next + 1).is_some_and(|close| self.word(close + 1) != Word::Sign);
        let is_keyword =
            follows == Word::Control && !self.text(next).starts_with(b"_") && self.text(next) != b"asm";
        let start = self.tokens[at].span.start;
        let supplied: &'static [&'static str] = match (close, self.text(next), self.inside()) {
            (Some(_), b"{", Inside::Statements) => {
                self.supply(&["while", "("], start);
                &[")"]
            }
            (Some(_), b"{", _) => {
                self.supply(&["int"], start);
                return None;
            }
            (None, b"{", Inside::Statements) => &[";"],
            (_, b"}" | b"", _) if self.previous(0) != b"{" || close.is_some() => &[";"],
            _ if is_keyword || precedes_macro => &[";"],
            // A macro may also stand for a type, as in `VECTOR(int) v;` and `API(int) f(void) {`.
            (Some(_), _, _) if follows == Word::Name && matches!(self.text(next + 1), b";" | b",") => {
                return None;
            }
            (Some(_), _, Inside::Statements) if follows != Word::Sign => &[";"],
            (Some(close), _, Inside::Declarations)
                if follows == Word::Name && self.opaque_argument(at + 2).is_some() && close > at + 2 =>
            {
                &[";"]
            }
            (Some(close), _, _) if follows != Word::Sign && looks_like_macro(self.text(at)) => {
                let is_declarator = follows == Word::Name
                    && self.text(next + 1) == b"("
                    && !looks_like_macro(self.text(next));
                return (!is_declarator).then(|| self.merge(at, close, Feed::Annotation));
            }
            _ => return None,
        };
        self.show(at);
        if close.is_none() {
            self.supply(supplied, self.tokens[at].span.end);
            return Some(at + 1);
        }
        self.show(at + 1);
        self.open.pop();
        self.open.push((Inside::Arguments, supplied));
        let stringified = close.filter(|&close| close > at + 2 && self.macros.stringifies(self.text(at)));
        Some(
            stringified
                .map_or(at + 2, |close| self.merge(at + 2, close - 1, Feed::Opaque(Opaque::Stringified))),
        )
    }

    /// A run of words holds at most one type name and one declared name. Any more are annotations.
    fn specifiers(&mut self, start: usize) -> usize {
        let mut end = start;
        let (mut names, mut has_type) = (Vec::new(), false);
        while !matches!(self.word(end), Word::Sign | Word::Control) {
            match self.word(end) {
                Word::Name if end == start || self.word(end - 1) != Word::Tag => names.push(end),
                word => has_type |= word != Word::Qualifier,
            }
            end += 1;
        }
        let (previous, next) = (self.previous(0), self.text(end));
        let is_text = |token: &[u8]| token.ends_with(b"\"");
        let declares_later = next == b"*"
            || (next == b"("
                && self.text(end + 1) == b"*"
                && self.closing(end).is_some_and(|close| self.text(close + 1) == b"("));
        let room = match previous {
            _ if is_text(previous) || is_text(next) => names.len(),
            b"*" => usize::from(end - start == 1 || next != b"*"),
            b")" | b"]"
                if matches!(next, b";" | b"{" | b"=")
                    && self.inside() == Inside::Declarations
                    && !has_type
                    && names.len() == 1 =>
            {
                0
            }
            _ => usize::from(!has_type) + usize::from(!declares_later),
        };
        // tree-sitter knows no complex types, and a type name has no other word that could be an annotation.
        let is_complex = |at: &usize| matches!(self.text(*at), b"complex" | b"_Complex" | b"__complex__");
        let is_type_name = has_type && previous == b"(" && next == b")" && names.iter().all(is_complex);
        let room = if is_type_name && self.macros.reads(Feature::ComplexTypeNames) { 0 } else { room };
        // Macros go first, then the earlier words.
        let rank = |at: usize| (!self.text(at).starts_with(b"__"), !looks_like_macro(self.text(at)), at);
        names.sort_by_key(|&at| rank(at));
        names.truncate(names.len().saturating_sub(room));
        names.sort_unstable();
        for at in start..end {
            if names.binary_search(&at).is_ok() {
                self.merge(at, at, Feed::Annotation);
            } else {
                self.show(at);
            }
        }
        end
    }
}
