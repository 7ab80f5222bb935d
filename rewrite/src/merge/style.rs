//! Writes lines from the other side as ours would have: source form, indentation, letter case and line ends.

use fortdiff_tree::{Document, Span, physical_lines};
use rustc_hash::FxHashMap;

use super::regions::Alignment;
use super::{Text, Versions};
use crate::conversion::{comment_in_free_form, in_form_of};
use crate::logical_lines::comment_key;
use crate::tokens::is_word_byte;
use crate::{Layout, Line, LogicalLine};

pub struct Style<'d> {
    ours: Layout<'d>,
    theirs: Layout<'d>,
    line_end: &'d [u8],
    /// Theirs changed every line end, and ours did not.
    pub converts_line_ends: bool,
    /// How ours writes the words whose case it changed, by their spelling in lower case.
    spellings: FxHashMap<Vec<u8>, &'d [u8]>,
    /// For each logical line of theirs, how many columns ours has moved the code around it.
    shifts: Vec<isize>,
}

pub fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|&&byte| byte == b' ' || byte.is_ascii_digit()).count()
}

fn margin(line: &LogicalLine) -> Option<isize> {
    let text = line.layout.line(line.lines.start);
    let is_ordinary = line.is_code()
        && !line.has_label
        && !matches!(text.get(indentation(text)), Some(b'#' | b'!' | b'\t'));
    (is_ordinary && line.statement.is_none_or(|it| !it.kind().is_directive()))
        .then(|| indentation(text) as isize)
}

fn spellings<'d>(
    lines: &Versions<Vec<LogicalLine<'d>>>,
    pairs: &[(usize, usize)],
) -> FxHashMap<Vec<u8>, &'d [u8]> {
    let words = |line: &LogicalLine<'d>| -> Vec<&'d [u8]> {
        let all = line.tokens().into_iter().map(|it| line.layout.document.text(it.span));
        all.filter(|it| !matches!(it[0], b'\'' | b'"'))
            .flat_map(|it| it.split(|byte| !is_word_byte(byte)))
            .collect()
    };
    let mut spellings = FxHashMap::default();
    for (base, ours) in pairs.iter().map(|&(i, j)| (&lines.base[i], &lines.ours[j])) {
        if base.is_code() && base.key == ours.key && !ours.layout.is_c() && !base.has_same_text(ours) {
            let changed = words(base)
                .into_iter()
                .zip(words(ours))
                .filter(|(old, new)| old != new && old.eq_ignore_ascii_case(new));
            spellings.extend(changed.map(|(_, new)| (new.to_ascii_lowercase(), new)));
        }
    }
    spellings
}

fn shifts(lines: &Versions<Vec<LogicalLine>>, Alignment([ours, theirs]): &Alignment) -> Vec<isize> {
    // Each line of theirs that all three have, with its margin in theirs and the shift from the base to ours.
    let mut anchors = Vec::new();
    for &(at, position) in theirs {
        if let Ok(found) = ours.binary_search_by_key(&at, |it| it.0)
            && let [Some(base), Some(own), Some(other)] =
                [&lines.base[at], &lines.ours[ours[found].1], &lines.theirs[position]].map(margin)
        {
            anchors.push((position, other, own - base));
        }
    }
    let mut shifts = vec![0; lines.theirs.len()];
    for (position, line) in lines.theirs.iter().enumerate() {
        let after = anchors.partition_point(|it| it.0 < position);
        let neighbours = anchors[after.saturating_sub(1)..].iter().take(2);
        let distance = |it: &&(usize, isize, isize)| {
            (it.0 != position, margin(line).map_or(0, |own| own.abs_diff(it.1)))
        };
        shifts[line.index] = neighbours.min_by_key(distance).map_or(0, |it| it.2);
    }
    shifts
}

impl<'d> Style<'d> {
    pub fn new(
        documents: Versions<&'d Document>,
        lines: &Versions<Vec<LogicalLine<'d>>>,
        alignment: &Alignment,
    ) -> Self {
        let Versions { base, ours, theirs } = documents.map(Layout::of);
        let converts_line_ends =
            base.line_end(0) == ours.line_end(0) && theirs.line_end(0) != ours.line_end(0);
        let line_end = if converts_line_ends { theirs.line_end(0) } else { ours.line_end(0) };
        let (spellings, shifts) = (spellings(lines, &alignment.0[0]), shifts(lines, alignment));
        Self { ours, theirs, line_end, converts_line_ends, spellings, shifts }
    }

    pub fn is_fixed_form(&self) -> bool {
        self.ours.is_fixed_form()
    }

    /// What stands before the first line of ours: nothing, or a byte order mark.
    pub fn preamble(&self) -> &'d [u8] {
        &self.ours.document.source[..self.ours.line_start(0)]
    }

    pub fn terminated(&self, mut text: Vec<u8>) -> Vec<u8> {
        if !text.ends_with(b"\n") && !text.ends_with(b"\r") {
            text.extend(self.line_end);
        }
        text
    }

    pub fn with_our_line_ends(&self, text: &[u8]) -> Vec<u8> {
        let lines = text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        lines.collect::<Vec<_>>().join(self.line_end)
    }

    /// Code with our letter case, outside its strings and comments.
    pub fn recased(&self, text: &[u8]) -> Vec<u8> {
        self.recased_from(text, &mut None)
    }

    /// `quote` is that of a string which is open at the start, and then at the end.
    fn recased_from(&self, text: &[u8], quote: &mut Option<u8>) -> Vec<u8> {
        let (mut out, mut is_comment) = (Vec::with_capacity(text.len()), false);
        for piece in text.chunk_by(|left, right| is_word_byte(left) && is_word_byte(right)) {
            match (piece[0], *quote) {
                _ if is_comment => {}
                (b'!', None) => is_comment = true,
                (b'\'' | b'"', None) => *quote = Some(piece[0]),
                (byte, Some(open)) if byte == open => *quote = None,
                _ => {}
            }
            let is_code = quote.is_none() && !is_comment;
            out.extend(
                self.spellings.get(&piece.to_ascii_lowercase()).filter(|_| is_code).unwrap_or(&piece).iter(),
            );
        }
        out
    }

    pub fn comment_margin<'l>(&self, beside: &LogicalLine<'l>) -> &'l [u8] {
        if self.is_fixed_form() || beside.layout.is_fixed_form() {
            b""
        } else {
            beside.layout.margin(beside.lines.start)
        }
    }

    /// The comments of some lines that are not known, each on a line of its own.
    pub fn new_comments(&self, lines: &[LogicalLine], known: &[u64]) -> Vec<Text> {
        let mut texts = Vec::new();
        for line in lines {
            let is_new = |&&span: &&Span| !known.contains(&comment_key(line.layout, span));
            let written = |&span: &Span| {
                self.terminated(
                    [self.comment_margin(line), &comment_in_free_form(line.layout, span)].concat(),
                )
            };
            let new: Vec<u8> = line.comments().iter().filter(is_new).flat_map(written).collect();
            // The lines of a C comment are none by themselves.
            let bytes = if line.is_code() || !line.layout.is_c() {
                new.clone()
            } else {
                self.terminated(line.text().to_vec())
            };
            texts.extend((!new.is_empty()).then(|| Text { bytes, origins: [None; 2], keys: Vec::new() }));
        }
        texts
    }

    /// A logical line of theirs, or of the base.
    pub fn of_theirs(&self, line: &LogicalLine) -> Text {
        let keys = if line.is_code() { vec![line.key] } else { Vec::new() };
        Text { bytes: self.adapted(line, line.text()), origins: [None, Some(line.index)], keys }
    }

    /// The same for an edited text of one.
    pub fn adapted(&self, line: &LogicalLine, text: &[u8]) -> Vec<u8> {
        let mut lines: Vec<Line> = physical_lines(text).map(|it| text[it.range()].to_vec()).collect();
        let is_cpp = line.layout.is_cpp_line(line.lines.start);
        if line.layout.is_fixed_form() != self.is_fixed_form() && !is_cpp && text == line.text() {
            lines = in_form_of(self.ours, line);
        }
        let is_of_theirs = std::ptr::eq(line.layout.document, self.theirs.document);
        let shift =
            if is_of_theirs && !self.is_fixed_form() && !is_cpp { self.shifts[line.index] } else { 0 };
        let shifted: Vec<Line> = lines.iter().map(|it| shifted(it, shift)).collect();
        if shifted
            .iter()
            .zip(&lines)
            .all(|(new, old)| self.ours.fits(new.len()) || !self.ours.fits(old.len()))
        {
            lines = shifted;
        }
        let (mut out, mut quote) = (Vec::new(), None);
        for own in &lines {
            let is_comment = self.is_fixed_form() && own.first().is_some_and(|it| b"cC*".contains(it));
            let keeps_case = self.spellings.is_empty()
                || !line.is_code()
                || is_comment
                || own.trim_ascii_start().starts_with(b"#");
            out.extend(if keeps_case { own.clone() } else { self.recased_from(own, &mut quote) });
            out.extend(self.line_end);
        }
        if !text.ends_with(b"\n") && !text.ends_with(b"\r") {
            out.truncate(out.len().saturating_sub(self.line_end.len()));
        }
        out
    }

    /// Breaks the lines of an edited statement that have grown too long. `None` if there is no place for that.
    pub fn within_margin(&self, text: Vec<u8>, original: &LogicalLine) -> Option<Vec<u8>> {
        let layout = original.layout;
        let was_too_long = original.lines.clone().any(|line| !layout.fits(layout.code(line).len()));
        let is_directive = original.statement.is_some_and(|it| it.kind().is_directive());
        let first = layout.line(original.lines.start);
        let prefix = &first[..layout.fields(original.lines.start).prefix_end];
        let mut out = Vec::new();
        for mut rest in text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec) {
            while !was_too_long && !layout.fits(code_length(&rest, is_directive)) {
                let mut places = (0..rest.len()).filter(|&at| rest[at] == b',' && layout.fits(at + 3));
                let is_outside_strings = |at: &usize| {
                    [b'\'', b'"']
                        .iter()
                        .all(|quote| rest[..*at].iter().filter(|it| *it == quote).count() % 2 == 0)
                };
                let cut = places.rfind(is_outside_strings)? + 1;
                let (ending, opening): (&[u8], Vec<u8>) = match (self.is_fixed_form(), is_directive) {
                    (true, true) => (b"", [prefix, b"&"].concat()),
                    (true, false) => (b"", b"     &".to_vec()),
                    (false, true) => (b" &", prefix.to_vec()),
                    (false, false) => (b" &", [layout.margin(original.lines.start), b"   "].concat()),
                };
                if cut <= opening.len() + 1 {
                    return None;
                }
                out.extend([&rest[..cut], ending, self.line_end].concat());
                rest = [&opening, &b" "[..], rest[cut..].trim_ascii_start()].concat();
            }
            out.extend(rest);
        }
        Some(out)
    }
}

/// Up to a comment, which may pass the margin.
fn code_length(line: &[u8], is_directive: bool) -> usize {
    let (mut quote, skipped) = (None, if is_directive { indentation(line) + 1 } else { 0 });
    let starts_comment = |&(at, &byte): &(usize, &u8)| {
        match quote {
            None if matches!(byte, b'\'' | b'"') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        byte == b'!' && quote.is_none() && at >= skipped
    };
    let end = line.iter().enumerate().find(starts_comment).map_or(line.len(), |it| it.0);
    line[..end].trim_ascii_end().len()
}

/// A line that starts in the first column, as comments and directives may, stays there.
pub fn shifted(line: &[u8], shift: isize) -> Line {
    let width = indentation(line);
    let blanks = line[..width].iter().rev().take_while(|&&byte| byte == b' ').count();
    let stays = line.trim_ascii().is_empty() || width == 0 && matches!(line[0], b'!' | b'#' | b'\t');
    if stays || shift == 0 || blanks == 0 && width > 0 {
        return line.to_vec();
    }
    let wanted = blanks.saturating_add_signed(shift).max(usize::from(width > blanks));
    [&line[..width - blanks], &b" ".repeat(wanted), &line[width..]].concat()
}
