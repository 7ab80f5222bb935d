//! The lines of code of one build. For Fortran this follows GNU's traditional mode.

use fortdiff_tree::{Form, Language, Span};

use super::{File, Inclusion, NotPreprocessed, Preprocessor, Step};
use crate::cpp::{comment_length, splice_length};
use crate::expansion::comments::{has_macro_as_sentinel, starts_comment, swallowed_code};
use crate::expansion::replacement::token_length;
use crate::expansion::rest_of_line;
use crate::text::{is_blank, is_name_byte, is_name_start, run, starts_with_ignoring_case};

impl Preprocessor<'_> {
    /// Reads the line at an offset, with any that a comment or an argument list joins to it. Gives its end.
    pub(super) fn code_line(&mut self, file: File, start: usize) -> Step<usize> {
        let (source, written) = (file.source, self.out.text.len());
        let line = rest_of_line(&source[start..]);
        let indent = run(line, is_blank);
        // Most of a header is comments, which the reader sees in the header itself.
        let is_blank_or_comment = indent == line.len() || self.is_plain_comment(&source[start..], indent);
        if self.include_line.is_some() && is_blank_or_comment {
            return Ok(start + line.len());
        }
        let end = if file.runs_cpp {
            self.expand_line(source, start)?
        } else {
            self.copy(source, start..start + line.len());
            start + line.len()
        };
        if !self.is_active() {
            self.out.truncate(written);
            return Ok(end);
        }
        if let Some(name) = self.form.and_then(|form| included_name(&self.out.text[written..], form)) {
            let name = name.to_vec();
            if let Some(header) =
                (self.compilation.find_header)(Inclusion { name: &name, beside: Some(file.path) })
            {
                self.out.truncate(written);
                // The compiler reads it after cpp has run.
                return self.include(header, Span::new(start + indent, end), false).map(|()| end);
            }
            self.name_as_missing(&name);
        }
        self.end_line(source, end);
        Ok(end)
    }

    /// Whether a Fortran comment starts at a column of the first line, and cpp changes no code because of it.
    fn is_plain_comment(&self, text: &[u8], column: usize) -> bool {
        let Some(form) = self.form else { return false };
        let is_macro = |word: &[u8]| self.replacer.is_macro(word);
        let comment = &text[column..];
        starts_comment(text, column, form, self.sentinels)
            && !has_macro_as_sentinel(comment, is_macro)
            && swallowed_code(comment, rest_of_line(comment).len(), form, self.sentinels).is_none()
    }

    fn expand_line(&mut self, source: &[u8], start: usize) -> Step<usize> {
        let (language, is_active) = (self.language(), self.is_active());
        let (mut at, mut copied) = (start, start);
        while let Some(&first) = source.get(at).filter(|&&byte| byte != b'\n') {
            let rest = &source[at..];
            if first == b' ' {
                at += 1;
            } else if self.is_plain_comment(&source[start..], at - start) {
                at += rest_of_line(rest).len();
            } else if let Some(length) = splice_length(rest).or_else(|| comment_length(rest, language)) {
                let is_name = |offset: usize| source.get(offset).is_some_and(|&it| is_name_byte(it));
                let splits_name = first == b'\\' && at > start && is_name(at - 1) && is_name(at + length);
                self.keeps_definitions |= is_active && splits_name;
                if language == Language::Fortran {
                    self.copy(source, copied..at);
                    copied = at + length;
                }
                at += length;
            } else if is_active && first == b'#' && language == Language::C {
                return Err(NotPreprocessed::MisplacedHash);
            } else {
                let token = &rest[..token_length(rest, language)];
                if is_active && is_name_start(first) && self.replacer.is_macro(token) {
                    self.copy(source, copied..at);
                    let (replacement, taken) = self.replacer.replace(token, &rest[token.len()..])?;
                    self.keeps_definitions |= !std::mem::take(&mut self.replacer.unexpanded).is_empty();
                    copied = at + token.len() + taken;
                    self.write(&replacement, at..copied);
                    at = copied;
                } else {
                    at += token.len();
                }
            }
        }
        self.copy(source, copied..at);
        Ok(at)
    }
}

/// The file that a line names, if it is Fortran's INCLUDE.
fn included_name(line: &[u8], form: Form) -> Option<&[u8]> {
    let indent = run(line, is_blank);
    let is_continuation = form != Form::Free && line.starts_with(b"     ") && indent == 5;
    if is_continuation || !starts_with_ignoring_case(&line[indent..], "include") {
        return None;
    }
    let (quote, rest) = line[indent + "include".len()..].trim_ascii_start().split_first()?;
    let (name, after) = rest.split_at(rest.iter().position(|it| it == quote && b"'\"".contains(it))?);
    matches!(after[1..].trim_ascii_start(), [] | [b'!', ..]).then_some(name)
}
