//! Styled text in which nothing of the user's can act on the terminal.

use std::borrow::Cow;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use fortdiff_results::Verdict;
use unicode_width::UnicodeWidthStr;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const QUIET: Style = Style::new().dimmed();
pub(super) const REMOVED: Style = AnsiColor::Red.on_default().bold();
pub(super) const ADDED: Style = AnsiColor::Green.on_default().bold();
pub(super) const MOVED: Style = AnsiColor::Magenta.on_default();
pub(super) const NAMED: Style = AnsiColor::Cyan.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();

pub(super) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Identical | Verdict::Cosmetic | Verdict::Equivalent => AnsiColor::Green.on_default(),
        Verdict::Directives | Verdict::Rounding => WARNING,
        Verdict::Changed => AnsiColor::Red.on_default(),
    }
}

/// A visible stand-in for a character that would move the cursor or reorder the line.
pub(crate) fn visible(character: char) -> char {
    match character {
        '\0'..='\x1F' => char::from_u32(0x2400 + character as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7F'..='\u{9F}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => character,
    }
}

/// The text with every control character made visible.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.chars().all(|character| visible(character) == character) {
        text.into()
    } else {
        text.chars().map(visible).collect()
    }
}

#[derive(Default)]
pub(super) struct Canvas {
    pub out: Vec<u8>,
    pub color: bool,
}

impl Canvas {
    /// Text that is known to be printable.
    pub fn raw(&mut self, style: Style, text: &[u8]) {
        if self.color && style != PLAIN && !text.is_empty() {
            // Writing to a vector cannot fail.
            let _ = style.write_to(&mut self.out);
            self.out.extend_from_slice(text);
            let _ = style.write_reset_to(&mut self.out);
        } else {
            self.out.extend_from_slice(text);
        }
    }

    /// Writes any text, and returns its width.
    pub fn text(&mut self, style: Style, text: &str) -> usize {
        if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            self.raw(style, text.as_bytes());
            return text.len();
        }
        let text = printable(text);
        self.raw(style, text.as_bytes());
        text.width()
    }

    pub fn blanks(&mut self, count: usize) {
        self.out.resize(self.out.len() + count, b' ');
    }

    pub fn number(&mut self, style: Style, number: usize, width: usize) {
        let mut digits = [b' '; 24];
        let length = (number.max(1).ilog10() as usize + 1).min(digits.len());
        let _ = write!(&mut digits[..], "{number}");
        self.blanks(width.saturating_sub(length));
        self.raw(style, &digits[..length]);
    }

    pub fn end_line(&mut self) {
        let blanks = self.out.iter().rev().take_while(|&&byte| byte == b' ').count();
        self.out.truncate(self.out.len() - blanks);
        // A file's name may start a line, and the Actions runner would take `::` there for a command.
        let start = self.out.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        if self.out[start..].trim_ascii_start().starts_with(b"::") {
            self.out.splice(start..start, *b"./");
        }
        while let Some(at) = self.out[start..].windows(3).position(|it| it == b"##[") {
            self.out.insert(start + at + 2, b' ');
        }
        self.out.push(b'\n');
    }
}
