//! The bytes and lines that the edits touch.

use fortdiff_diff::{Edit, Op};
use fortdiff_results::{CodeDiff, Disclosure};
use fortdiff_tree::{Document, Kind, Lines, Node, NodeId, Role, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// From the quietest to the loudest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Comment,
    Moved,
    Changed,
}

#[derive(Debug, Default)]
pub struct Marks {
    /// Sorted, each within one line, once [`Self::sort`] has run.
    spans: Vec<(Span, Mark)>,
    /// The loudest mark on each line.
    lines: Vec<Option<Mark>>,
}

impl Marks {
    pub fn new(lines: &Lines) -> Self {
        Self { spans: Vec::new(), lines: vec![None; lines.count()] }
    }

    pub fn of_line(&self, line: u32) -> Option<Mark> {
        self.lines.get(line as usize).copied().flatten()
    }

    pub fn within(&self, line: Span) -> &[(Span, Mark)] {
        let first = self.spans.partition_point(|(span, _)| span.start < line.start);
        let count = self.spans[first..].iter().take_while(|(span, _)| span.start < line.end).count();
        &self.spans[first..first + count]
    }

    pub fn touch(&mut self, line: usize, mark: Mark) {
        if let Some(loudest) = self.lines.get_mut(line) {
            *loudest = Some(mark).max(*loudest);
        }
    }

    pub fn clear(&mut self, line: u32) {
        self.lines[line as usize] = None;
    }

    /// Marks part of one line.
    pub fn push(&mut self, line: usize, span: Span, mark: Mark) {
        self.spans.push((span, mark));
        self.touch(line, mark);
    }

    /// Marks the code in a span, leaving out comments, indentation and continuation marks.
    /// Says whether there was any.
    pub fn add_code(&mut self, document: &Document, span: Span, mark: Mark) -> bool {
        let (lines, before) = (document.lines(), self.spans.len());
        let mut comments =
            &document.comments[document.comments.partition_point(|comment| comment.end <= span.start)..];
        let mut line = lines.line_of(span.start);
        while line < lines.count() && lines.span(line).start < span.end {
            let whole = lines.span(line);
            let (mut start, end) = (whole.start.max(span.start), whole.end.min(span.end));
            while start < end {
                let comment = comments.first().filter(|comment| comment.start < end);
                let code = Span { start, end: comment.map_or(end, |comment| comment.start.max(start)) };
                let text = document.text(code);
                let is_token =
                    |byte: &u8| !b" \t&".contains(byte) || (*byte == b'&' && document.form.is_none());
                if let (Some(first), Some(last)) =
                    (text.iter().position(is_token), text.iter().rposition(is_token))
                {
                    self.push(line, Span::new(start as usize + first, start as usize + last + 1), mark);
                }
                start = comment.map_or(end, |comment| comment.end.max(start));
                comments = &comments[usize::from(comment.is_some())..];
            }
            line += 1;
        }
        self.spans.len() > before
    }

    pub fn sort(&mut self) {
        self.spans.sort_unstable();
    }
}

struct Marker<'a> {
    document: &'a Document,
    marks: Marks,
}

impl Marker<'_> {
    /// Marks a node's own tokens, and those of the nodes below it as far as they are `included`.
    fn node(&mut self, root: Node, mark: Mark, included: &dyn Fn(NodeId) -> bool) {
        // The reader sees such an edit in the header, or in the `#define` that caused it.
        if self.document.is_from_header(root.span()) {
            return;
        }
        let mut is_visible = false;
        let mut id = root.id();
        while id < root.end() {
            let node = root.tree().node(id);
            if id != root.id() && !included(id) {
                id = node.end();
                continue;
            }
            // A joined clause lies in several places.
            let is_compact = !matches!(node.kind().role(), Role::Directive | Role::Clause);
            if is_compact && (id + 1..node.end()).all(included) {
                is_visible |= self.marks.add_code(self.document, node.span(), mark);
                id = node.end();
                continue;
            }
            let mut holes: Vec<Span> = node.children().map(Node::span).collect();
            holes.sort_unstable();
            let mut start = node.span().start;
            for hole in holes.into_iter().chain([node.span().after()]) {
                let own = Span { start, end: hole.start.min(node.span().end) };
                is_visible |= !own.is_empty() && self.marks.add_code(self.document, own, mark);
                start = start.max(hole.end);
            }
            id += 1;
        }
        if !is_visible {
            self.marks.touch(self.document.lines().line_of(root.span().start), mark);
        }
    }
}

/// The marks of the old and the new version, apart from moved statements, which depend on the rows.
pub(super) fn of(
    code: &CodeDiff,
    disclosure: Disclosure,
    is_marked: &dyn Fn(&Edit) -> bool,
) -> (Marks, Marks) {
    let mut old = Marker { document: &code.old, marks: Marks::new(code.old.lines()) };
    let mut new = Marker { document: &code.new, marks: Marks::new(code.new.lines()) };
    let mapping = &code.diff.mapping;
    for edit in code.diff.listed().filter(|edit| is_marked(edit)) {
        let nodes = (code.old.tree.node(edit.old.unwrap_or(0)), code.new.tree.node(edit.new.unwrap_or(0)));
        match edit.op {
            Op::Delete => old.node(nodes.0, Mark::Changed, &|id| mapping.new_of(id).is_none()),
            Op::Insert => new.node(nodes.1, Mark::Changed, &|id| mapping.old_of(id).is_none()),
            Op::Update
                if code.new.is_from_header(nodes.1.span()) && code.old.is_from_header(nodes.0.span()) => {}
            Op::Update
                if matches!(
                    nodes.0.kind(),
                    Kind::String | Kind::CText | Kind::CppInclude | Kind::CppOther
                ) =>
            {
                let spans = (nodes.0.span(), nodes.1.span());
                let (start, end) = common_ends(code.old.text(spans.0), code.new.text(spans.1));
                let is_told_apart = start + end < spans.0.range().len().max(spans.1.range().len());
                let (start, end) = if is_told_apart { (start, end) } else { (0, 0) };
                for (marker, span) in [(&mut old, spans.0), (&mut new, spans.1)] {
                    let differing = Span::new(span.range().start + start, span.range().end - end);
                    if !marker.marks.add_code(marker.document, differing, Mark::Changed) {
                        marker.marks.touch(marker.document.lines().line_of(differing.start), Mark::Changed);
                    }
                }
            }
            Op::Update => {
                old.node(nodes.0, Mark::Changed, &|_| false);
                new.node(nodes.1, Mark::Changed, &|_| false);
            }
            Op::Move if edit.is_rewrap || nodes.1.kind().is_statement() => {}
            Op::Move => {
                edit.run(nodes.0)
                    .for_each(|node| old.node(node, Mark::Moved, &|id| mapping.new_of(id).is_some()));
                edit.run(nodes.1)
                    .for_each(|node| new.node(node, Mark::Moved, &|id| mapping.old_of(id).is_some()));
            }
        }
    }

    if !code.diff.edits.is_empty() {
        mark_cpp_lines(&mut old, &code.new);
        mark_cpp_lines(&mut new, &code.old);
    }

    // A comment that only moved, most often with its code, is no news.
    let mut balance: FxHashMap<&[u8], isize> = FxHashMap::default();
    for edit in code.comments.reveal(disclosure) {
        edit.old.into_iter().for_each(|span| *balance.entry(code.old.text(span)).or_default() -= 1);
        edit.new.into_iter().for_each(|span| *balance.entry(code.new.text(span)).or_default() += 1);
    }
    for edit in code.comments.reveal(disclosure) {
        for (marker, span) in [(&mut old, edit.old), (&mut new, edit.new)] {
            if let Some(span) = span.filter(|&span| balance[marker.document.text(span)] != 0) {
                marker.marks.push(marker.document.lines().line_of(span.start), span, Mark::Comment);
            }
        }
    }
    (old.marks, new.marks)
}

/// A build's tree has no cpp lines, but the reader must see the `#define` that caused an edit.
fn mark_cpp_lines(marker: &mut Marker, other: &Document) {
    fn lines(document: &Document) -> impl Iterator<Item = (Vec<u8>, Span)> {
        let words =
            |span| document.text(span).iter().copied().filter(|it| !it.is_ascii_whitespace()).collect();
        document.preprocessed.iter().flat_map(|it| &it.cpp_lines).map(move |&span| (words(span), span))
    }
    let known: FxHashSet<Vec<u8>> = lines(other).map(|(text, _)| text).collect();
    let is_command =
        |text: &[u8]| [&b"#define"[..], b"#undef", b"#include"].iter().any(|it| text.starts_with(it));
    for (_, span) in lines(marker.document).filter(|(text, _)| is_command(text) && !known.contains(text)) {
        marker.marks.add_code(marker.document, span, Mark::Changed);
    }
}

/// The lengths of the whole words that two texts start and end with alike.
pub(super) fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let whole_words = |same: &mut dyn Iterator<Item = (&u8, &u8)>| {
        let same = same.take_while(|(left, right)| left == right).enumerate();
        same.filter(|(_, (byte, _))| byte.is_ascii() && !byte.is_ascii_alphanumeric())
            .last()
            .map_or(0, |(last, _)| last + 1)
    };
    let start = whole_words(&mut old.iter().zip(new));
    (start, whole_words(&mut old[start..].iter().rev().zip(new[start..].iter().rev())))
}
