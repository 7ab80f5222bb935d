//! Normalized text, with each byte mapped to its origin in the source.

use std::ops::Range;

use fortdiff_tree::Span;

#[derive(Debug, Default)]
pub(crate) struct Text {
    pub bytes: Vec<u8>,
    pub origins: Vec<u32>,
}

impl Text {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), origins: Vec::with_capacity(bytes) }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn copy(&mut self, source: &[u8], range: Range<usize>) {
        self.origins.extend(range.start as u32..range.end as u32);
        self.bytes.extend_from_slice(&source[range]);
    }

    #[inline]
    pub fn push(&mut self, byte: u8, origin: usize) {
        self.bytes.push(byte);
        self.origins.push(origin as u32);
    }

    pub fn append(&mut self, excerpt: Excerpt) {
        self.bytes.extend_from_slice(excerpt.bytes);
        self.origins.extend_from_slice(excerpt.origins);
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
        self.origins.truncate(length);
    }

    #[inline]
    pub fn excerpt(&self, range: Range<usize>) -> Excerpt<'_> {
        Excerpt { bytes: &self.bytes[range.clone()], origins: &self.origins[range] }
    }

    pub fn whole(&self) -> Excerpt<'_> {
        self.excerpt(0..self.len())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Excerpt<'a> {
    pub bytes: &'a [u8],
    pub origins: &'a [u32],
}

impl Excerpt<'_> {
    /// Where a range of this text came from. An empty range lies just after the byte before it.
    #[inline]
    pub fn span(self, range: Range<usize>) -> Span {
        match range.end.checked_sub(1) {
            Some(last) => {
                let end = self.origins[last] + 1;
                Span { start: if range.is_empty() { end } else { self.origins[range.start].min(end) }, end }
            }
            None => self.origins.first().map_or(Span::default(), |&start| Span { start, end: start }),
        }
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        Self { bytes: &self.bytes[range.clone()], origins: &self.origins[range] }
    }

    pub fn from(self, start: usize) -> Self {
        self.slice(start..self.bytes.len())
    }
}

/// Blanks, tabs, form feeds and the like. A line feed stands for a cpp line, and is not one.
#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0B | 0x0C | 0x1A)
}

#[inline]
pub(crate) fn is_name_start(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[byte as usize]
}

/// The length of the longest prefix whose bytes all pass the test.
#[inline]
pub(crate) fn run(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

#[inline]
pub(crate) fn starts_with_ignoring_case(bytes: &[u8], prefix: &str) -> bool {
    bytes.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// The name that starts a text; empty if none does.
#[inline]
pub(crate) fn leading_word(text: &[u8]) -> &[u8] {
    if text.first().is_some_and(|&first| is_name_start(first)) {
        &text[..run(text, is_name_byte)]
    } else {
        b""
    }
}

/// The length of the bracketed text that starts a text, brackets included.
pub(crate) fn bracketed_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut quote) = (0usize, 0);
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            _ if quote != 0 => quote = if byte == quote { 0 } else { quote },
            b'\'' | b'"' => quote = byte,
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth <= 1 => return Some(index + 1),
            b')' | b']' => depth -= 1,
            _ => {}
        }
    }
    None
}
