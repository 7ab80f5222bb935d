//! The cpp lines of one build.

use std::ops::Range;

use fortdiff_tree::{Language, Span};

use super::{File, Inclusion, NotPreprocessed, Preprocessor, Step, conditions};
use crate::cpp::{self, Cpp, CppLine, Definition, split_word};
use crate::expansion::replacement::token_length;
use crate::expansion::table::Macro;
use crate::expansion::{opens_include_guard, rest_of_line};
use crate::standard_headers::{self, is_standard_header};
use crate::text::{Text, is_name_byte, is_name_start, leading_word};

/// cpp defines these itself.
const BUILT_IN: [&str; 5] = ["__COUNTER__", "__DATE__", "__FILE__", "__LINE__", "__TIME__"];

/// A conditional whose `#endif` is still to come.
pub(super) struct Conditional {
    is_in_active_text: bool,
    /// The build may take the current branch.
    is_active: bool,
    /// It takes one of the branches so far.
    is_settled: bool,
    /// One of its tests could not be decided, so it stays in the text from there on.
    is_undecided: bool,
}

impl Preprocessor<'_> {
    pub(super) fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|it| it.is_active)
    }

    /// Obeys the line whose `#` is at an offset, in a file that started with `open` conditionals.
    /// Gives its end, and whether it stands in active text.
    pub(super) fn directive(&mut self, file: File, hash: usize, open: usize) -> Step<(usize, bool)> {
        let (source, mut text) = (file.source, Text::default());
        let last = cpp::scan_line(source, hash, self.language(), &mut text, &mut Vec::new());
        let (line, end) = (CppLine::of(text.whole()), last + rest_of_line(&source[last..]).len());
        let is_obeyed = match (line.role, self.conditionals[open..].last()) {
            (Cpp::If | Cpp::Other, _) => self.is_active(),
            (_, Some(conditional)) => conditional.is_in_active_text,
            (_, None) => return Err(NotPreprocessed::Unbalanced),
        };
        if is_obeyed && self.include_line.is_none() {
            self.out.cpp_lines.push(Span::new(hash, last));
        }
        match line.role {
            Cpp::If => {
                self.conditionals.push(Conditional {
                    is_in_active_text: is_obeyed,
                    is_active: false,
                    is_settled: !is_obeyed,
                    is_undecided: false,
                });
                self.branch(line, source, hash..end)?;
            }
            Cpp::Elif | Cpp::Else => self.branch(line, source, hash..end)?,
            Cpp::Endif => {
                let closed = self.conditionals.pop();
                if closed.is_some_and(|it| it.is_undecided) {
                    self.replacer.table.close();
                    self.keep(source, hash..end);
                }
            }
            _ if is_obeyed => self.command(file, line, hash..end)?,
            _ => {}
        }
        Ok((end, is_obeyed))
    }

    fn keep(&mut self, source: &[u8], line: Range<usize>) {
        self.copy(source, line.clone());
        self.end_line(source, line.end);
    }

    fn branch(&mut self, line: CppLine, source: &[u8], place: Range<usize>) -> Step {
        let Some(mut conditional) = self.conditionals.pop() else { return Ok(()) };
        let condition = line.condition();
        let truth = match line.role {
            _ if conditional.is_settled => Some(false),
            Cpp::Else => Some(true),
            _ => self.truth(&condition, &source[place.end..])?,
        };
        match (truth, conditional.is_undecided) {
            (Some(false), _) | (Some(true), false) => {}
            (None, false) => {
                self.replacer.table.open(None);
                self.write(&[b"#if ", &condition[..], b"\n"].concat(), place);
            }
            (None, true) => {
                self.replacer.table.next_branch(None);
                self.keep(source, place);
            }
            (Some(true), true) => {
                self.replacer.table.next_branch(truth);
                self.write(b"#else\n", place);
            }
        }
        conditional.is_active = truth != Some(false);
        conditional.is_settled |= truth == Some(true);
        conditional.is_undecided |= truth.is_none();
        self.keeps_definitions |= truth.is_none();
        self.conditionals.push(conditional);
        Ok(())
    }

    /// `rest` is the text after the condition's line.
    fn truth(&mut self, condition: &[u8], rest: &[u8]) -> Step<Option<bool>> {
        let tested = condition.strip_prefix(b"!defined(").and_then(|it| it.strip_suffix(b")"));
        if let Some(guard) = tested.filter(|name| self.depth > 0 && opens_include_guard(name, rest)) {
            return Ok(self.is_in_table(guard).map(|is_defined| !is_defined));
        }
        let (mut expanded, mut rest) = (Vec::new(), condition);
        while !rest.is_empty() {
            let (token, later) = rest.split_at(token_length(rest, Language::C));
            rest = later;
            if token == b"defined" {
                // The condition's one spelling has the parentheses.
                let name = leading_word(rest.get(1..).unwrap_or_default());
                rest = rest.get(name.len() + 2..).unwrap_or_default();
                expanded.extend(self.is_defined(name).map_or(b"X", |it| if it { b"1" } else { b"0" }));
            } else if is_name_start(token[0]) && self.is_defined(token) == Some(true) {
                let (replacement, taken) = self.replacer.replace(token, rest)?;
                self.replacer.unexpanded.clear();
                rest = &rest[taken..];
                expanded.extend(self.with_undefined_as_zero(&replacement));
            } else {
                expanded.extend(self.with_undefined_as_zero(token));
            }
            expanded.push(b' ');
        }
        Ok(conditions::evaluate(&expanded))
    }

    fn with_undefined_as_zero(&self, mut text: &[u8]) -> Vec<u8> {
        let mut replaced = Vec::new();
        while !text.is_empty() {
            let (token, later) = text.split_at(token_length(text, Language::C));
            // `true` is 1 since C23, and `defined` within a macro is not portable.
            let is_zero = is_name_start(token[0])
                && !matches!(token, b"true" | b"defined")
                && self.is_defined(token) == Some(false);
            replaced.extend(if is_zero { b"0" } else { token });
            text = later;
        }
        replaced
    }

    fn is_in_table(&self, name: &[u8]) -> Option<bool> {
        let table = &self.replacer.table;
        if table.candidates(name).is_none() {
            Some(false)
        } else {
            table.is_always_defined(name).then_some(true)
        }
    }

    /// `None` if text that is not at hand may decide it.
    fn is_defined(&self, name: &[u8]) -> Option<bool> {
        let (known, in_table) = (&self.known, self.is_in_table(name));
        if known.varying.contains(name) || BUILT_IN.iter().any(|it| it.as_bytes() == name) {
            return None;
        }
        if self.compilation.flags.iter().any(|it| it.name().as_bytes() == name) {
            return in_table;
        }
        let may_be_predefined = name.starts_with(b"_") && self.compilation.has_predefined_macros
            || name.starts_with(b"__STDC") && self.language() == Language::C
            || known.has_standard_header && standard_headers::may_concern(name);
        let may_be_overridden = known.since_missing_header.as_ref().is_some_and(|set| !set.contains(name));
        in_table.filter(|&is_defined| !may_be_overridden && (is_defined || !may_be_predefined))
    }

    /// Any line but those of a conditional.
    fn command(&mut self, file: File, line: CppLine, place: Range<usize>) -> Step {
        let (word, operand) = split_word(line.text);
        match (word, split_word(operand).0) {
            (b"", _) if operand.bytes.is_empty() => {}
            (b"define", name @ [_, ..]) => {
                let definition = Macro::new(&Definition::new(operand), self.language());
                self.define(name, Some(definition), file.source, place);
            }
            (b"undef", name) => self.define(name, None, file.source, place),
            (b"include", _) => self.include_line(file, operand.bytes.trim_ascii(), place)?,
            (b"pragma", b"push_macro" | b"pop_macro") => return Err(NotPreprocessed::MacroStack),
            (b"pragma", b"once") if !self.is_in_undecided_branch() => {
                self.read_once.insert(file.path.to_owned());
            }
            (b"include_next" | b"import" | b"embed", _) => {
                self.note_missing_text();
                self.keep(file.source, place);
            }
            _ => {
                // The clauses of a pragma may have macros.
                let mut words = operand.bytes.split(|&byte| !is_name_byte(byte));
                self.keeps_definitions |= words.any(|it| self.replacer.table.candidates(it).is_some());
                self.keep(file.source, place);
            }
        }
        Ok(())
    }

    fn is_in_undecided_branch(&self) -> bool {
        self.replacer.table.depth() > 0
    }

    fn define(&mut self, name: &[u8], definition: Option<Macro>, source: &[u8], place: Range<usize>) {
        self.replacer.table.define(name, definition);
        if !self.is_in_undecided_branch() {
            self.known.varying.remove(name);
            self.known.since_missing_header.iter_mut().for_each(|set| set.extend([name.to_vec()]));
        }
        let start = self.out.text.len();
        self.copy(source, place.clone());
        self.definitions.push((start..self.out.text.len(), standard_headers::may_concern(name)));
        self.end_line(source, place.end);
    }

    fn include_line(&mut self, file: File, written: &[u8], place: Range<usize>) -> Step {
        let macro_name = leading_word(written);
        let mut operand = written.to_vec();
        if !macro_name.is_empty() && self.is_defined(macro_name) == Some(true) {
            operand =
                self.replacer.replace(macro_name, &written[macro_name.len()..])?.0.trim_ascii().to_vec();
        }
        let inclusion = match &operand[..] {
            [b'"', name @ .., b'"'] | [b'\'', name @ .., b'\''] => {
                Some(Inclusion { name, beside: Some(file.path) })
            }
            [b'<', name @ .., b'>'] => Some(Inclusion { name, beside: None }),
            _ => None,
        };
        let is_standard = self.language() == Language::C && is_standard_header(&operand);
        // In brackets it is the compiler's own, whatever namesake the project has.
        let searched = inclusion.filter(|it| !is_standard || it.beside.is_some());
        if let Some(header) = searched.and_then(self.compilation.find_header) {
            return self.include(header, Span::new(place.start, place.end), true);
        } else if is_standard {
            self.known.has_standard_header = true;
        } else {
            self.name_as_missing(inclusion.map_or(written, |it| it.name));
            self.note_missing_text();
        }
        self.keep(file.source, place);
        Ok(())
    }
}
