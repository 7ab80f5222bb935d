//! Whole lines to remove from a file and to add to it, laid out as the file is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fortdiff_tree::Document;

use super::source::{is_c, is_fixed, line_length};

pub type Line = Vec<u8>;

const INDENT: &[u8] = b"  ";
const FIXED_MARGIN: &[u8] = b"      ";

pub struct Draft<'d> {
    pub document: &'d Document,
    removed: BTreeSet<usize>,
    /// By the line that they go before.
    added: BTreeMap<usize, Vec<Line>>,
}

impl<'d> Draft<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, removed: BTreeSet::new(), added: BTreeMap::new() }
    }

    pub fn line(&self, number: usize) -> &'d [u8] {
        self.document.text(self.document.lines().span(number))
    }

    pub fn remove(&mut self, lines: Range<usize>) {
        self.removed.extend(lines);
    }

    pub fn add(&mut self, before: usize, lines: impl IntoIterator<Item = Line>) {
        self.added.entry(before).or_default().extend(lines);
    }

    /// The blanks with which a statement beside this line would start.
    pub fn margin(&self, number: usize) -> Line {
        let text = self.line(number);
        if is_fixed(self.document) {
            FIXED_MARGIN
        } else {
            &text[..text.len() - text.trim_ascii_start().len()]
        }
        .to_vec()
    }

    pub fn deeper(&self, margin: &[u8]) -> Line {
        [margin, if margin.ends_with(b"\t") { b"\t" } else { INDENT }].concat()
    }

    /// Moves a statement's lines to a margin, unless their columns matter or they would grow too long.
    pub fn indented(&self, lines: &[Line], margin: &[u8]) -> Vec<Line> {
        let Some(first) = lines.first() else { return Vec::new() };
        let old = &first[..first.len() - first.trim_ascii_start().len()];
        let is_split_token = |line: &Line| line.ends_with(b"\\") && !line.ends_with(b" \\");
        let is_rigid = is_fixed(self.document)
            || first.starts_with(b"#")
            || lines.iter().any(|it| {
                is_split_token(it)
                    || it.len() + margin.len() > line_length(self.document).saturating_add(old.len())
            });
        let shifted = |line: &Line| match line.strip_prefix(old).filter(|_| !is_rigid) {
            Some(rest) => [margin, rest].concat(),
            None => line.clone(),
        };
        lines.iter().map(shifted).collect()
    }

    /// The first and the last line of an IF construct.
    pub fn guard(&self, margin: &[u8], condition: &[u8]) -> [Line; 2] {
        let (then, end): (&[u8], &[u8]) =
            if is_c(self.document) { (b") {", b"}") } else { (b") then", b"end if") };
        let opening = [b"if (", condition, then].concat();
        let margin =
            if margin.len() + opening.len() > line_length(self.document) { FIXED_MARGIN } else { margin };
        [[margin, &opening].concat(), [margin, end].concat()]
    }

    /// The new text, if anything changed. Every other line keeps its bytes.
    pub fn finish(self) -> Option<Vec<u8>> {
        let (source, lines) = (&self.document.source, self.document.lines());
        if self.removed.is_empty() && self.added.values().all(Vec::is_empty) {
            return None;
        }
        let start =
            |line: usize| if line < lines.count() { lines.span(line).start as usize } else { source.len() };
        let ending = |line: usize| &source[lines.span(line).end as usize..start(line + 1)];
        let mut text = source[..start(0)].to_vec();
        for line in 0..lines.count() {
            for added in self.added.get(&line).into_iter().flatten() {
                text.extend([added, ending(line.saturating_sub(1))].concat());
            }
            if !self.removed.contains(&line) {
                text.extend(&source[start(line)..start(line + 1)]);
            }
        }
        Some(text)
    }
}
