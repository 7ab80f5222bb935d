//! Replaces one use of a macro, and rescans the result (C23, 6.10.5).
//!
//! For Fortran it follows GNU's traditional mode instead: arguments are pasted in as they are, even within
//! strings, nothing keeps neighbouring tokens apart, and a comment is replaced by nothing.

use fortdiff_tree::{Document, Language};

use super::table::{Macro, Table};
use crate::cpp::{comment_length, splice_length};
use crate::text::{is_name_start, run};
use crate::tokens::tokens;

const MAX_NESTING: usize = 200;
/// In bytes that are read or written: a base, and more for each byte of the file.
const BUDGET: usize = 32 << 20;
const BUDGET_PER_BYTE: usize = 32;

/// The work for a file has run out, as it does for macros that name each other.
#[derive(Debug)]
pub(crate) struct OutOfBudget;

/// What all replacements in a file share.
pub(crate) struct Replacer {
    pub language: Language,
    pub table: Table,
    /// In bytes that are written.
    budget: usize,
    /// The next value of `__COUNTER__`.
    counter: usize,
    /// The macros that the latest replacement has left as they are.
    pub unexpanded: Vec<Vec<u8>>,
}

/// Text to rescan, and the source that an argument list may run on into.
struct Input<'s> {
    text: Vec<u8>,
    rest: &'s [u8],
    /// How many bytes the last search for an argument list read in vain.
    wasted: usize,
}

/// The length of the token that starts a text. Blanks are tokens too.
pub(crate) fn token_length(text: &[u8], language: Language) -> usize {
    let is_name_part = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    match (text[0], language) {
        (first, _) if first.is_ascii_whitespace() => 1,
        (_, Language::C) => tokens(text, language).next().map_or(1, |token| token.end),
        (first, _) if is_name_start(first) => run(text, is_name_part),
        // A string that is not closed ends with its line.
        (quote @ (b'"' | b'\''), _) => {
            let length = 1 + run(&text[1..], |byte| byte != quote && byte != b'\n');
            length + usize::from(text.get(length) == Some(&quote))
        }
        _ => 1,
    }
}

fn split(text: &[u8], language: Language) -> Vec<&[u8]> {
    let (mut all, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (token, later) = rest.split_at(token_length(rest, language));
        all.push(token);
        rest = later;
    }
    all
}

fn is_blank(token: &[u8]) -> bool {
    token.trim_ascii().is_empty()
}

impl Input<'_> {
    /// The token at an offset of the text, which grows from the source if it must.
    fn token(&mut self, at: usize, language: Language) -> Option<&[u8]> {
        while at == self.text.len() && !self.rest.is_empty() {
            // A cpp line within an argument list is undefined behaviour.
            if self.rest[0] == b'\n' && self.rest.trim_ascii_start().starts_with(b"#") {
                return None;
            }
            let length = if let Some(length) = splice_length(self.rest) {
                length
            } else if let Some(length) = comment_length(self.rest, language) {
                self.text.extend((language == Language::C).then_some(b' '));
                length
            } else {
                let token = &self.rest[..token_length(self.rest, language)];
                self.text.extend(if is_blank(token) { b" " } else { token });
                token.len()
            };
            self.rest = &self.rest[length..];
        }
        let rest = self.text.get(at..).filter(|rest| !rest.is_empty())?;
        Some(&rest[..token_length(rest, language)])
    }

    /// The arguments that follow an offset, and where they end. Without them, nothing is taken from the source.
    fn arguments(&mut self, start: usize, language: Language) -> Option<(Vec<Vec<u8>>, usize)> {
        let (length, rest) = (self.text.len(), self.rest);
        let (mut arguments, mut at, mut depth) = (Vec::<Vec<u8>>::new(), start, 0);
        while let Some(token) = self.token(at, language) {
            at += token.len();
            match (token, depth) {
                (b"(", 0) | (b",", 1) => arguments.push(Vec::new()),
                (b")", 1) => return Some((arguments, at)),
                (_, 0) if !is_blank(token) => break,
                _ => arguments.last_mut().into_iter().for_each(|last| last.extend(token)),
            }
            depth += i32::from(token == b"(") - i32::from(token == b")");
        }
        self.wasted = rest.len() - self.rest.len();
        self.text.truncate(length);
        self.rest = rest;
        None
    }
}

impl Replacer {
    pub fn new(document: &Document) -> Self {
        Self {
            language: document.tree.language,
            table: Table::default(),
            budget: BUDGET + BUDGET_PER_BYTE * document.parsed_text().len(),
            counter: 0,
            unexpanded: Vec::new(),
        }
    }

    pub fn is_macro(&self, name: &[u8]) -> bool {
        self.table.candidates(name).is_some() || name == b"__COUNTER__"
    }

    /// What a name comes to, and how many bytes of the source after it that takes.
    pub fn replace(&mut self, name: &[u8], rest: &[u8]) -> Result<(Vec<u8>, usize), OutOfBudget> {
        let mut input = Input { text: name.to_vec(), rest, wasted: 0 };
        self.rescan(&mut input, 0)?;
        Ok((input.text, rest.len() - input.rest.len()))
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), OutOfBudget> {
        self.budget = self.budget.checked_sub(bytes).ok_or(OutOfBudget)?;
        Ok(())
    }

    fn rescan(&mut self, input: &mut Input, nesting: usize) -> Result<(), OutOfBudget> {
        let mut at = 0;
        while at < input.text.len() {
            let end = at + token_length(&input.text[at..], self.language);
            let name = input.text[at..end].to_vec();
            let Some((replacement, end)) = self.replacement(&name, input, end, nesting)? else {
                at = end;
                continue;
            };
            self.spend(1 + replacement.len() + input.text.len() - at)?;
            // In C, a replacement never joins a neighbouring token.
            let margin: &[u8] = if self.language == Language::C && nesting == 0 { b" " } else { b"" };
            input.text.splice(at..end, [margin, &replacement, margin].concat());
        }
        Ok(())
    }

    /// What replaces a name that ends at an offset, and where the text that it replaces ends.
    fn replacement(
        &mut self,
        name: &[u8],
        input: &mut Input,
        end: usize,
        nesting: usize,
    ) -> Result<Option<(Vec<u8>, usize)>, OutOfBudget> {
        if name == b"__COUNTER__" {
            self.counter += 1;
            return Ok(Some(((self.counter - 1).to_string().into(), end)));
        }
        let Some(definition) = self.table.expandable(name) else {
            self.unexpanded.extend(self.table.candidates(name).map(|_| name.to_vec()));
            return Ok(None);
        };
        if definition.parameters.is_none() {
            return Ok(Some((self.substitute(&definition, &[], nesting)?, end)));
        }
        let is_called =
            input.text[end..].iter().chain(input.rest).find(|it| !it.is_ascii_whitespace()) == Some(&b'(');
        match input.arguments(end, self.language) {
            Some((arguments, end)) => Ok(Some((self.substitute(&definition, &arguments, nesting)?, end))),
            None if is_called => {
                self.spend(input.wasted)?;
                self.unexpanded.push(name.to_vec());
                Ok(None)
            }
            None => Ok(None),
        }
    }

    /// The length of the argument list that starts a text; 0 if none does.
    pub fn arguments_length(&mut self, rest: &[u8]) -> Result<usize, OutOfBudget> {
        let mut input = Input { text: Vec::new(), rest, wasted: 0 };
        if rest.trim_ascii_start().starts_with(b"(") && input.arguments(0, self.language).is_none() {
            self.spend(input.wasted)?;
        }
        self.spend(input.text.len())?;
        Ok(rest.len() - input.rest.len())
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<u8>],
        nesting: usize,
    ) -> Result<Vec<u8>, OutOfBudget> {
        if nesting > MAX_NESTING {
            return Err(OutOfBudget);
        }
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let argument = |word: &[u8]| {
            let name = if word == b"__VA_ARGS__" { b"" } else { word };
            let at = parameters
                .iter()
                .position(|it| it.strip_suffix(b"...").unwrap_or(it).trim_ascii() == name)?;
            // Surplus arguments are an error, and must not vanish.
            let count = if at + 1 == parameters.len() { usize::MAX } else { 1 };
            Some(arguments.iter().skip(at).take(count).cloned().collect::<Vec<_>>().join(&b','))
        };
        match self.language {
            Language::Fortran => Ok(substitute_traditionally(&definition.body, argument)),
            Language::C => self.substitute_tokens(&definition.body, argument, nesting),
        }
    }

    fn substitute_tokens(
        &mut self,
        body: &[u8],
        argument: impl Fn(&[u8]) -> Option<Vec<u8>>,
        nesting: usize,
    ) -> Result<Vec<u8>, OutOfBudget> {
        let (tokens, mut text) = (split(body, Language::C), Vec::new());
        for (at, &token) in tokens.iter().enumerate() {
            let before = tokens[..at].iter().copied().rfind(|it| !is_blank(it));
            let after = tokens[at + 1..].iter().copied().find(|it| !is_blank(it));
            let is_pasted = [before, after].contains(&Some(b"##"));
            match argument(token).map(|it| it.trim_ascii().to_vec()) {
                Some(value) if before == Some(b"#") => text.extend(stringified(&value)),
                // GNU's `, ## __VA_ARGS__` drops the comma before no arguments.
                Some(value)
                    if is_pasted && value.is_empty() && text.ends_with(b",") && token == b"__VA_ARGS__" =>
                {
                    text.pop();
                }
                Some(value) if is_pasted => text.extend(value),
                Some(value) => {
                    let mut input = Input { text: value, rest: b"", wasted: 0 };
                    self.rescan(&mut input, nesting + 1)?;
                    self.spend(input.text.len())?;
                    append_apart(&mut text, &input.text);
                }
                None if token == b"##" || is_blank(token) && (is_pasted || before == Some(b"#")) => {}
                None if token == b"#" && after.and_then(&argument).is_some() => {}
                None if before == Some(b"##") => text.extend(token),
                None => append_apart(&mut text, token),
            }
        }
        Ok(text)
    }
}

/// Keeps `-` and `-x` from becoming `--x`.
fn append_apart(text: &mut Vec<u8>, more: &[u8]) {
    let is_sign = |byte: &u8| b"+-&|<>=/*!^%".contains(byte);
    if text.last().is_some_and(is_sign) && more.first().is_some_and(is_sign) {
        text.push(b' ');
    }
    text.extend(more);
}

fn substitute_traditionally(body: &[u8], argument: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
    let (mut text, mut rest) = (Vec::new(), body);
    while let Some(&first) = rest.first() {
        if let Some(later) = rest.strip_prefix(b"/**/") {
            rest = later;
            continue;
        }
        let length = if is_name_start(first) { token_length(rest, Language::Fortran) } else { 1 };
        let (word, later) = rest.split_at(length);
        text.extend(argument(word).as_deref().unwrap_or(word));
        rest = later;
    }
    text
}

fn stringified(argument: &[u8]) -> Vec<u8> {
    let mut text = vec![b'"'];
    for token in split(argument, Language::C) {
        if is_blank(token) {
            text.extend((!text.ends_with(b" ")).then_some(b' '));
            continue;
        }
        for &byte in token {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
    }
    text.push(b'"');
    text
}
