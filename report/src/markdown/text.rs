//! The user's text in Markdown, where it can only be text.
//!
//! Escapes are not enough: GitHub and GitLab look for mentions, references and addresses after
//! rendering. They leave code alone, so all that is not a plain word is set as code.

use crate::terminal::printable;

/// The most characters of one sentence, and the most lines of one listing.
const LONGEST: usize = 600;
const MOST_LINES: usize = 40;

fn shortened(text: &str) -> String {
    let text = printable(text);
    text.char_indices().nth(LONGEST).map_or_else(|| text.to_string(), |(end, _)| format!("{}…", &text[..end]))
}

pub(super) fn code(text: &str) -> String {
    let text = shortened(text);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    if text.trim().is_empty() { text } else { format!("{fence}{padding}{text}{padding}{fence}") }
}

/// A word between its opening and its closing punctuation, if that is all it is.
fn is_plain(word: &str) -> bool {
    let core = word.trim_start_matches('(').trim_end_matches([',', '.', ';', ':', ')']);
    let is_reference = core.contains('-') && core.contains(|character: char| character.is_ascii_digit());
    core.chars().all(|character| character.is_alphanumeric() || "-'…→".contains(character)) && !is_reference
}

/// A sentence that quotes source in backticks. The quotations may hold backticks themselves.
pub(super) fn sentence(text: &str) -> String {
    let (mut out, mut pending) = (String::new(), String::new());
    let mut flush = |pending: &mut String, plain: &str| {
        if !plain.is_empty() {
            out += &code(&std::mem::take(pending));
            out += plain;
        }
    };
    for (index, part) in shortened(text).split('`').enumerate() {
        if index % 2 == 1 {
            pending += part;
            continue;
        }
        for (index, word) in part.split(' ').enumerate() {
            flush(&mut pending, if index > 0 { " " } else { "" });
            let closes_own = word.contains('(');
            let is_punctuation = |it: char| ",;:".contains(it) || (it == ')' && !closes_own);
            let core = if is_plain(word) { "" } else { word.trim_end_matches(is_punctuation) };
            pending += core;
            flush(&mut pending, &word[core.len()..]);
        }
    }
    out + &code(&pending)
}

/// Markdown for a table cell, where a bar ends even a code span.
pub(super) fn cell(markdown: &str) -> String {
    markdown.replace("\\|", "\\ |").replace('|', "\\|")
}

/// A fenced block, or nothing if the text could end it. GitLab knows no longer fence when it looks
/// for quick actions.
pub(super) fn block(info: &str, text: &str) -> Option<String> {
    let is_intact =
        |line: &str| line.split('\t').all(|part| printable(part) == part && !part.contains('\u{FFFD}'));
    let fits = text.lines().count() <= MOST_LINES && text.len() <= MOST_LINES * LONGEST;
    (fits && !text.contains("```") && text.lines().all(is_intact))
        .then(|| format!("```{info}\n{}\n```\n", text.trim_end_matches('\n')))
}

#[test]
fn punctuation_stays_outside_the_code() {
    assert_eq!(
        sentence("add `t` to private(...) (with n=1, m=6)"),
        "add `t` to `private(...)` (with `n=1`, `m=6`)"
    );
}
