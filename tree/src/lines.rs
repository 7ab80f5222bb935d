//! Physical lines, and the line and column of a byte.

use crate::Span;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Each line without its terminator. A lone CR ends lines only in a file that has no LF.
pub fn physical_lines(source: &[u8]) -> impl Iterator<Item = Span> {
    let terminator = if memchr::memchr(b'\n', source).is_some() { b'\n' } else { b'\r' };
    let mut start = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let unterminated = (source.len() > start && source.last() != Some(&terminator)).then_some(source.len());
    memchr::memchr_iter(terminator, source).chain(unterminated).map(move |stop| {
        let mut end = stop;
        while end > start && source[end - 1] == b'\r' {
            end -= 1;
        }
        let line = Span::new(start, end);
        start = stop + 1;
        line
    })
}

/// A place in a file. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// An index of a file's lines. Lines are numbered from 0 here.
#[derive(Debug, Default)]
pub struct Lines(Vec<Span>);

impl Lines {
    pub fn new(source: &[u8]) -> Self {
        Self(physical_lines(source).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn span(&self, line: usize) -> Span {
        self.0.get(line).copied().unwrap_or_default()
    }

    pub fn line_of(&self, offset: u32) -> usize {
        self.0.partition_point(|line| line.start <= offset).saturating_sub(1)
    }

    /// The line of a span's last byte.
    pub fn last_line_of(&self, span: Span) -> usize {
        self.line_of(span.end.saturating_sub(1).max(span.start))
    }

    pub fn position(&self, source: &[u8], offset: u32) -> Position {
        let line = self.line_of(offset);
        let before = source.get(self.span(line).start as usize..offset as usize).unwrap_or_default();
        let characters =
            if before.is_ascii() { before.len() } else { String::from_utf8_lossy(before).chars().count() };
        Position { line: line + 1, column: characters + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(source: &[u8]) -> Vec<&[u8]> {
        physical_lines(source).map(|line| &source[line.range()]).collect()
    }

    #[test]
    fn every_kind_of_line_end_gives_the_same_lines() {
        for source in [b"a\n\nb\n".as_slice(), b"a\r\n\r\nb", b"a\r\rb\r", b"\xEF\xBB\xBFa\n\nb"] {
            assert_eq!(texts(source), [b"a".as_slice(), b"", b"b"]);
        }
        assert!(texts(b"").is_empty());
    }

    #[test]
    fn columns_count_characters() {
        let source = "x\n'é' + y".as_bytes();
        assert_eq!(Lines::new(source).position(source, 7), Position { line: 2, column: 5 });
    }
}
