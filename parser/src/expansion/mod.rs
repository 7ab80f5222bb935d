//! Expands the macros of a file, as far as that comes to the same in every build.
//!
//! All cpp lines and all branches stay, and each line keeps its number. A macro that builds define
//! differently stays too, and is reported. Headers are read for their definitions, and not copied in.

pub(crate) mod comments;
pub(crate) mod replacement;
pub(crate) mod table;

use fortdiff_tree::{Document, Form, Language, Lines};
use replacement::{OutOfBudget, Replacer, token_length};
use table::Macro;

use crate::cpp::{self, Cpp, CppLine, Definition, comment_length, splice_length, split_word};
use crate::text::{Text, is_blank, is_name_start, run};
use crate::tokens::without_layout;

pub(crate) const MAX_INCLUDE_DEPTH: usize = 32;

/// Finds the header for the operand of an `#include`, which keeps its quotes or brackets.
pub type Headers<'h> = &'h dyn Fn(&[u8]) -> Option<&'h Document>;

#[derive(Debug, Default)]
pub struct Expansion {
    pub text: Vec<u8>,
    /// In the order of the text.
    pub uses: Vec<MacroUse>,
    /// The places where the layout, which no tree holds, decides what cpp makes of the text.
    pub fragile: Vec<FragileText>,
}

#[derive(Debug)]
pub struct MacroUse {
    /// From 1. For a use in a header, that of the `#include`.
    pub line: usize,
    pub is_in_header: bool,
    pub name: Vec<u8>,
    pub is_expanded: bool,
    /// What it expands to, or else all its definitions.
    pub meaning: Vec<u8>,
}

#[derive(Debug)]
pub struct FragileText {
    pub line: usize,
    pub is_in_header: bool,
    pub cause: Fragility,
    /// Equal texts mean the same.
    pub text: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fragility {
    /// A Fortran comment holds `/*` or ends in a backslash, and cpp takes code for a part of it.
    Comment,
    /// A macro stays whose arguments run over lines or become a string, or that may cross the margin.
    Macro,
}

/// `None` if it takes more work than a file of its size should.
pub fn expand(document: &Document, form: Option<Form>, headers: Headers) -> Option<Expansion> {
    let mut expander = Expander {
        replacer: Replacer::new(document),
        form,
        sentinels: document.sentinels,
        headers,
        includers: Vec::new(),
        line: 1,
        out: Expansion::default(),
    };
    let text = expander.file(document.parsed_text()).ok()?;
    let Expansion { mut uses, mut fragile, .. } = expander.out;
    if let Some(preprocessed) = document.preprocessed.as_ref().filter(|_| uses.len() + fragile.len() > 0) {
        let lines = Lines::new(&preprocessed.text);
        for line in uses.iter_mut().map(|it| &mut it.line).chain(fragile.iter_mut().map(|it| &mut it.line)) {
            *line = document.line_number(preprocessed.origin(lines.span(*line - 1)));
        }
    }
    Some(Expansion { text, uses, fragile })
}

struct Expander<'h> {
    replacer: Replacer,
    /// `None` for C.
    form: Option<Form>,
    sentinels: &'static [String],
    headers: Headers<'h>,
    /// The headers that are being read, the outermost first.
    includers: Vec<&'h Document>,
    /// In the file itself.
    line: usize,
    out: Expansion,
}

fn line_ends(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

pub(crate) fn rest_of_line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())]
}

/// Whether the text after an `#ifndef` goes on to define the name that it tests, as nothing.
pub(crate) fn opens_include_guard(name: &[u8], rest: &[u8]) -> bool {
    let next_line = rest_of_line(rest.trim_ascii_start()).strip_prefix(b"#").unwrap_or_default();
    next_line.trim_ascii().strip_prefix(b"define").map(<[u8]>::trim_ascii) == Some(name)
}

impl Expander<'_> {
    fn file(&mut self, source: &[u8]) -> Result<Vec<u8>, OutOfBudget> {
        let (mut text, mut at) = (Vec::with_capacity(source.len()), 0);
        let mut previous: &[u8] = b"";
        while at < source.len() {
            let (line, written) = (rest_of_line(&source[at..]), text.len());
            let indent = run(line, |byte| is_blank(byte) || at == 0 && !byte.is_ascii());
            let is_continuation_mark = indent == 5 && self.form.is_some_and(|it| it != Form::Free);
            let end = if line.get(indent) == Some(&b'#') && !is_continuation_mark {
                let end = self.cpp_line(source, at + indent)?;
                let end = end + rest_of_line(&source[end..]).len();
                text.extend(&source[at..end]);
                end
            } else if self.is_plain(&line[indent..]) {
                text.extend(line);
                at + line.len()
            } else {
                at + self.code_line(&source[at..], previous, &mut text)?
            };
            let line_count = if end == at + line.len() { 1 } else { 1 + line_ends(&source[at..end]) };
            let kept_count = if line_count == 1 { 0 } else { line_ends(&text[written..]) };
            text.resize(text.len() + line_count - kept_count - usize::from(end == source.len()), b'\n');
            self.line += if self.includers.is_empty() { line_count } else { 0 };
            previous = if indent < line.len() { line } else { previous };
            at = end + 1;
        }
        Ok(text)
    }

    /// Whether cpp is sure to leave a line as it is. Most are, and this is far quicker than finding their tokens.
    fn is_plain(&self, line: &[u8]) -> bool {
        let is_special = |at: usize| line[at] == b'\\' || line.get(at + 1) == Some(&b'*');
        let is_macro = |word: &[u8]| {
            // To traditional cpp, a name may follow a digit.
            self.replacer.is_macro(&word[run(word, |byte| byte.is_ascii_digit())..])
        };
        let is_comment = self.form == Some(Form::Free) && line.starts_with(b"! ");
        !memchr::memchr2_iter(b'\\', b'/', line).any(is_special)
            && (is_comment
                || self.replacer.table.is_empty()
                    && !memchr::memchr_iter(b'C', line).any(|at| line[..at].ends_with(b"__"))
                || !line.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').any(is_macro))
    }

    /// Follows the line whose `#` is at an offset, and gives its end.
    fn cpp_line(&mut self, source: &[u8], hash: usize) -> Result<usize, OutOfBudget> {
        let (language, mut text) = (self.replacer.language, Text::default());
        let end = cpp::scan_line(source, hash, language, &mut text, &mut Vec::new());
        let line = CppLine::of(text.whole());
        let (word, operand) = split_word(line.text);
        match (line.role, word) {
            (Cpp::If, _) => {
                let truth = self.truth(&line.condition(), &source[end..]);
                self.replacer.table.open(truth);
            }
            (Cpp::Elif, _) => self.replacer.table.next_branch(None),
            (Cpp::Else, _) => self.replacer.table.next_branch(Some(true)),
            (Cpp::Endif, _) => self.replacer.table.close(),
            (_, b"define") => {
                let definition = Definition::new(operand);
                self.replacer.table.define(definition.name, Some(Macro::new(&definition, language)));
            }
            (_, b"undef") => self.replacer.table.define(split_word(operand).0, None),
            (_, b"include") => self.include(operand.bytes.trim_ascii())?,
            _ => {}
        }
        Ok(end)
    }

    /// The truth of a condition, if no build can change it. `rest` is the text after its line.
    fn truth(&self, condition: &[u8], rest: &[u8]) -> Option<bool> {
        let (is_negated, test) = condition.strip_prefix(b"!").map_or((false, condition), |test| (true, test));
        let name = match test {
            b"0" | b"1" => return Some((test == b"1") != is_negated),
            _ => test.strip_prefix(b"defined(")?.strip_suffix(b")")?,
        };
        let table = &self.replacer.table;
        if table.is_always_defined(name) {
            return Some(!is_negated);
        }
        let is_include_guard = is_negated
            && !self.includers.is_empty()
            && table.candidates(name).is_none()
            && opens_include_guard(name, rest);
        is_include_guard.then_some(true)
    }

    fn include(&mut self, operand: &[u8]) -> Result<(), OutOfBudget> {
        let Some(header) = (self.headers)(operand).filter(|_| !self.replacer.table.is_dead()) else {
            return Ok(());
        };
        if self.includers.iter().any(|&open| std::ptr::eq(open, header)) {
            return Ok(());
        }
        self.replacer.spend(1 + header.source.len())?;
        if self.includers.len() == MAX_INCLUDE_DEPTH {
            return Err(OutOfBudget);
        }
        let depth = self.replacer.table.depth();
        self.includers.push(header);
        self.file(&header.source)?;
        self.includers.pop();
        while self.replacer.table.depth() > depth {
            self.replacer.table.close();
        }
        Ok(())
    }

    /// Expands the line that starts a text, with any that a comment or an argument list joins to it.
    /// Gives the offset of its line end.
    fn code_line(
        &mut self,
        source: &[u8],
        previous: &[u8],
        text: &mut Vec<u8>,
    ) -> Result<usize, OutOfBudget> {
        let (language, start, use_count) = (self.replacer.language, text.len(), self.out.uses.len());
        let (mut at, mut copied, mut has_names) = (0, 0, !self.replacer.table.is_empty());
        has_names = has_names || memchr::memmem::find(rest_of_line(source), b"__COUNTER__").is_some();
        while let Some(&first) = source.get(at).filter(|&&byte| byte != b'\n') {
            let rest = &source[at..];
            if first == b' ' {
                at += 1;
            } else if let Some(form) = self.form.filter(|&form| self.starts_comment(source, at, form)) {
                at += self.fortran_comment(rest, form)?;
            } else if let Some(length) = splice_length(rest).or_else(|| comment_length(rest, language)) {
                if language == Language::Fortran {
                    text.extend(&source[copied..at]);
                    copied = at + length;
                }
                at += length;
            } else {
                let token = &rest[..token_length(rest, language)];
                if has_names && is_name_start(first) && self.replacer.is_macro(token) {
                    text.extend(&source[copied..at]);
                    copied = at + self.macro_use(token, &rest[token.len()..], text)?;
                    at = copied;
                } else {
                    at += token.len();
                }
            }
        }
        text.extend(&source[copied..at]);
        if self.out.uses.len() > use_count {
            self.note_layout(&text[start..], previous, use_count);
        }
        Ok(at)
    }

    fn starts_comment(&self, line: &[u8], at: usize, form: Form) -> bool {
        comments::starts_comment(line, at, form, self.sentinels)
            && !comments::has_macro_as_sentinel(&line[at..], |word| self.replacer.is_macro(word))
    }

    /// Gives the length of the comment that starts a text.
    fn fortran_comment(&mut self, rest: &[u8], form: Form) -> Result<usize, OutOfBudget> {
        let comment = rest_of_line(rest);
        if let Some(code) = comments::swallowed_code(rest, comment.len(), form, self.sentinels) {
            let work = if code == b"/*" { rest.len() / 16 } else { code.len() };
            self.replacer.spend(work)?;
            self.note_fragile(Fragility::Comment, code);
        }
        Ok(comment.len())
    }

    /// Writes what a macro comes to, and gives the length of its name and arguments.
    fn macro_use(&mut self, name: &[u8], rest: &[u8], text: &mut Vec<u8>) -> Result<usize, OutOfBudget> {
        let (replacement, taken) = self.replacer.replace(name, rest)?;
        text.extend(&replacement);
        let mut uses = Vec::new();
        for name in std::mem::take(&mut self.replacer.unexpanded) {
            let definitions = self.replacer.table.candidates(&name).unwrap_or_default().to_vec();
            let mut meaning = Vec::new();
            for Macro { parameters, body, .. } in definitions.iter().flatten().map(AsRef::as_ref) {
                meaning.extend(parameters.iter().flatten().flat_map(|it| it.iter().chain(b",")));
                meaning.extend(body.iter().chain(b"\n"));
            }
            if definitions.iter().flatten().any(|it| it.parameters.is_some()) {
                let arguments = &rest[..self.replacer.arguments_length(rest)?];
                let is_continued = self.form.is_some() && arguments.contains(&b'\n');
                let may_stringify =
                    meaning.iter().any(|it| *it == b'#' || self.form.is_some() && b"'\"".contains(it));
                if is_continued || may_stringify {
                    self.note_fragile(Fragility::Macro, [&replacement, arguments].concat());
                }
            }
            uses.push((name, false, meaning));
        }
        if replacement != name {
            uses.push((name.to_vec(), true, without_layout(&replacement, self.replacer.language)));
        }
        let (line, is_in_header) = (self.line, !self.includers.is_empty());
        let placed =
            |(name, is_expanded, meaning)| MacroUse { line, is_in_header, name, is_expanded, meaning };
        self.out.uses.extend(uses.into_iter().map(placed));
        Ok(name.len() + taken)
    }

    /// Looks at an expanded Fortran line, whose uses are those from `first_use` on.
    fn note_layout(&mut self, line: &[u8], previous: &[u8], first_use: usize) {
        let (Some(form), uses) = (self.form, &self.out.uses[first_use..]) else { return };
        // The text of a header is not parsed again, so all its macros count.
        let uses = || uses.iter().filter(|it| !it.is_expanded || it.is_in_header);
        let growth = |it: &MacroUse| {
            let longest = it.meaning.split(|&byte| byte == b'\n').map(<[u8]>::len).max().unwrap_or(0);
            if it.is_expanded { 0 } else { longest.saturating_sub(it.name.len()) }
        };
        let code = line[..run(line, |byte| byte != b'!')].trim_ascii_end();
        let may_cross_margin = match form {
            Form::Fixed { line_length } => code.len() + uses().map(growth).sum::<usize>() > line_length,
            Form::Free => false,
        };
        let may_end_statement = uses().any(|it| it.meaning.iter().any(|byte| b";!&".contains(byte)));
        if may_cross_margin && uses().next().is_some() {
            self.note_fragile(Fragility::Macro, code.to_vec());
        } else if may_end_statement {
            let is_continued = previous.contains(&b'&');
            let tokens = without_layout(&code.to_ascii_lowercase(), Language::Fortran);
            self.note_fragile(Fragility::Macro, [&[u8::from(is_continued)], &tokens[..]].concat());
        }
    }

    fn note_fragile(&mut self, cause: Fragility, text: Vec<u8>) {
        let (line, is_in_header) = (self.line, !self.includers.is_empty());
        self.out.fragile.push(FragileText { line, is_in_header, cause, text });
    }
}
