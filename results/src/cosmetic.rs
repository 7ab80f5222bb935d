//! How the text of two files differs when their trees do not.

use std::collections::HashSet;

use fortdiff_tree::{Document, Form, physical_lines};

/// The greatest difference between the code of two files that have the same tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CosmeticDifference {
    /// Only comments or blank lines differ.
    Same,
    LineEnds,
    Layout,
    LetterCase,
    /// Another way to write a token or a statement, such as `.eq.` or a labelled DO.
    Spelling,
    Form(Form, Form),
}

pub fn cosmetic_difference(old: &Document, new: &Document) -> CosmeticDifference {
    // A text that fits both forms is read in the one that its content suggests.
    if let (Some(from), Some(to)) = (old.form, new.form)
        && from.name() != to.name()
        && old.other_form != Some(to)
        && new.other_form != Some(from)
    {
        return CosmeticDifference::Form(from, to);
    }
    fn lines(document: &Document) -> impl Iterator<Item = &[u8]> {
        physical_lines(&document.source).map(|line| document.text(line))
    }
    let (old_lines, new_lines) = (code_lines(old), code_lines(new));
    let (old_characters, new_characters) = (characters(old, &old_lines), characters(new, &new_lines));
    if lines(old).eq(lines(new)) {
        CosmeticDifference::LineEnds
    } else if old_lines == new_lines {
        CosmeticDifference::Same
    } else if old_characters == new_characters {
        CosmeticDifference::Layout
    } else if old_characters.eq_ignore_ascii_case(&new_characters) {
        CosmeticDifference::LetterCase
    } else {
        CosmeticDifference::Spelling
    }
}

/// The longest line of free form that every compiler reads.
pub const FREE_FORM_COLUMNS: usize = 132;

/// If more lines of code than before pass [`FREE_FORM_COLUMNS`], the number of the first that is new.
pub fn newly_long_line(old: &Document, new: &Document) -> Option<usize> {
    fn long_lines(document: &Document) -> Vec<(usize, &[u8])> {
        let is_long = |line: &[u8]| line.len() > FREE_FORM_COLUMNS && !line.starts_with(b"#");
        (1..).zip(lines_without_comments(document)).filter(|(_, line)| is_long(line)).collect()
    }
    if new.form != Some(Form::Free) || old.source.is_empty() {
        return None;
    }
    let (before, after) = (long_lines(old), long_lines(new));
    let known: HashSet<&[u8]> = before.iter().map(|it| it.1).collect();
    after.iter().find(|it| after.len() > before.len() && !known.contains(it.1)).map(|it| it.0)
}

/// Each line up to its first comment. One that the build leaves out is empty.
fn lines_without_comments(document: &Document) -> impl Iterator<Item = &[u8]> {
    let mut comments = document.comments.iter().peekable();
    physical_lines(&document.source).map(move |mut line| {
        let end = line.end;
        while let Some(comment) = comments.next_if(|comment| comment.start < end) {
            line.end = line.end.min(comment.start).max(line.start);
        }
        if document.is_active(line) { document.text(line).trim_ascii_end() } else { b"" }
    })
}

fn code_lines(document: &Document) -> Vec<&[u8]> {
    lines_without_comments(document).filter(|line| !line.is_empty()).collect()
}

/// The characters of the code, without blanks and continuation marks.
fn characters(document: &Document, lines: &[&[u8]]) -> Vec<u8> {
    let is_fixed = matches!(document.form, Some(Form::Fixed { .. }));
    let is_mark = |line: &[u8], column: usize| is_fixed && column == 5 && line.starts_with(b"     ");
    let mut characters = Vec::with_capacity(document.source.len() / 2);
    for line in lines {
        let kept = line
            .iter()
            .enumerate()
            .filter(|&(column, byte)| !b" \t&;\\".contains(byte) && !is_mark(line, column));
        characters.extend(kept.map(|(_, byte)| byte));
    }
    characters
}
