//! Cuts a file into *logical lines*: a statement with its continuation lines, a comment, or a blank line.
//!
//! They are what a merge copies and what blame follows. Each has a key that no reformatting changes.

use std::hash::BuildHasher;
use std::ops::Range;

use fortdiff_tree::{Document, Kind, Node, Role, Span};
use rustc_hash::FxBuildHasher;

use crate::Layout;
use crate::tokens::{Token, key_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Blank,
    Comment,
    Code,
}

#[derive(Clone)]
pub struct LogicalLine<'d> {
    pub(crate) layout: Layout<'d>,
    /// Its place among those of its file.
    pub index: usize,
    pub lines: Range<usize>,
    pub content: Content,
    /// Equal for the same code, or for the same words of a comment.
    pub key: u64,
    /// The outermost statement that starts in it. An END has none.
    pub(crate) statement: Option<Node<'d>>,
    /// The logical line that opens the construct which this one ends.
    pub(crate) opener: Option<usize>,
    /// The key, and for an END that of its opener too, so that equal ENDs are told apart.
    pub(crate) key_in_context: u64,
    /// It has a statement label, or refers to one.
    pub(crate) has_label: bool,
}

/// What pairs a logical line with another. It outlives its document.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub(crate) key: u64,
    pub(crate) key_in_context: u64,
    pub is_code: bool,
    pub is_commonplace: bool,
}

pub fn identities(lines: &[LogicalLine]) -> Vec<Identity> {
    let identity = |it: &LogicalLine| Identity {
        key: it.key,
        key_in_context: it.key_in_context,
        is_code: it.is_code(),
        is_commonplace: it.is_commonplace(),
    };
    lines.iter().map(identity).collect()
}

impl<'d> LogicalLine<'d> {
    pub fn is_code(&self) -> bool {
        self.content == Content::Code
    }

    pub(crate) fn span(&self) -> Span {
        let lines = self.layout.document.lines();
        Span { start: lines.span(self.lines.start).start, end: lines.span(self.lines.end - 1).end }
    }

    /// With its last line end.
    pub(crate) fn text(&self) -> &'d [u8] {
        &self.layout.document.source
            [self.layout.line_start(self.lines.start)..self.layout.line_start(self.lines.end)]
    }

    pub(crate) fn has_same_text(&self, other: &Self) -> bool {
        let lines = |it: &Self| {
            let layout = it.layout;
            it.lines.clone().map(move |line| layout.line(line))
        };
        lines(self).eq(lines(other))
    }

    pub(crate) fn tokens(&self) -> Vec<Token> {
        self.layout.tokens(self.lines.clone())
    }

    pub(crate) fn comments(&self) -> &'d [Span] {
        self.layout.comments_in(self.span())
    }

    /// The keys of its tokens, or of its comment's words.
    pub(crate) fn words(&self) -> Vec<u64> {
        match self.content {
            Content::Code => self.tokens().iter().map(|it| it.key).collect(),
            _ => self.comments().iter().flat_map(|&it| comment_words(self.layout, it)).map(key_of).collect(),
        }
    }

    /// Whether many places have such a line, so that finding it twice says nothing.
    pub fn is_commonplace(&self) -> bool {
        !self.is_code() || self.nodes().all(|it| it.kind().is_statement() && it.value().is_empty())
    }

    /// Those of its first statement that start in it.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'d>> + use<'d> {
        let end = self.span().end;
        self.statement.into_iter().flat_map(Node::subtree).take_while(move |it| it.span().start < end)
    }
}

/// Without the mark that starts it.
pub(crate) fn comment_words(layout: Layout<'_>, comment: Span) -> impl Iterator<Item = &[u8]> {
    let text = layout.document.text(comment);
    let text = if layout.is_c() { text } else { text.get(1..).unwrap_or_default() };
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(crate) fn comment_key(layout: Layout, comment: Span) -> u64 {
    FxBuildHasher.hash_one(comment_words(layout, comment).collect::<Vec<_>>())
}

/// The line after the logical line that starts at `first`.
fn end_of(layout: Layout, first: usize) -> usize {
    let count = layout.document.lines().count();
    let is_spliced = |line: usize| layout.line(line).trim_ascii_end().ends_with(b"\\");
    if layout.is_cpp_line(first) && (!layout.is_c() || is_spliced(first)) {
        return (first..count).find(|&line| !is_spliced(line)).map_or(count, |last| last + 1);
    }
    if layout.is_c() {
        return end_in_c(layout, first);
    }
    let mut last = first;
    let is_statement = |&line: &usize| !layout.code(line).is_empty() && !layout.is_cpp_line(line);
    while is_statement(&last)
        && let Some(next) = (last + 1..count).find(is_statement)
    {
        let goes_on = if layout.is_fixed_form() {
            layout.fields(next).has_leading_mark
        } else {
            layout.fields(last).has_trailing_mark
        };
        if !goes_on {
            break;
        }
        last = next;
    }
    last + 1
}

fn end_in_c(layout: Layout, first: usize) -> usize {
    /// An initializer or a macro without a semicolon is cut here.
    const MAX_LINES: usize = 40;
    let (count, mut depth, mut is_open, mut is_in_comment) =
        (layout.document.lines().count(), 0, false, false);
    for line in first..count {
        for &comment in layout.comments_in(layout.document.lines().span(line)) {
            let text = layout.document.text(comment);
            is_in_comment = (is_in_comment || text.starts_with(b"/*")) && !text.ends_with(b"*/");
        }
        for token in layout.tokens(line..line + 1).iter().filter(|_| !layout.is_cpp_line(line)) {
            let text = layout.document.text(token.span);
            depth += i32::from(text == b"(") - i32::from(text == b")");
            is_open = depth > 0 || !matches!(text, b";" | b"{" | b"}" | b":" | b",");
        }
        if !is_in_comment && (!is_open || line - first >= MAX_LINES) {
            return line + 1;
        }
    }
    count
}

pub fn logical_lines(document: &Document) -> Vec<LogicalLine<'_>> {
    let (layout, mut all, mut owners) = (Layout::of(document), Vec::<LogicalLine>::new(), Vec::new());
    while owners.len() < document.lines().count() {
        let lines = owners.len()..end_of(layout, owners.len());
        owners.resize(lines.end, all.len());
        let content = match () {
            () if lines.clone().any(|line| !layout.code(line).is_empty()) => Content::Code,
            () if layout.line(lines.start).trim_ascii().is_empty() => Content::Blank,
            () => Content::Comment,
        };
        let (statement, opener, key, key_in_context, has_label) = Default::default();
        all.push(LogicalLine {
            layout,
            index: all.len(),
            lines,
            content,
            key,
            statement,
            opener,
            key_in_context,
            has_label,
        });
    }
    let mut heads: Vec<Vec<u64>> = vec![Vec::new(); all.len()];
    for node in document.tree.root().subtree().skip(1) {
        let is_part =
            node.kind().is_renumbered() || node.kind().is_statement() && node.kind() != Kind::MainProgram;
        let Some(&first) = is_part.then(|| owners.get(layout.first_line_of(node))).flatten() else {
            continue;
        };
        all[first].has_label |= node.kind().is_renumbered();
        if node.kind().is_statement() {
            all[first].statement.get_or_insert(node);
            heads[first].push(node.head_hash());
            let has_end = !node.kind().spec().end.is_empty() && node.kind().role() != Role::Branch;
            if let Some(&last) =
                owners.get(layout.last_line_of(node)).filter(|&&last| has_end && last > first)
            {
                all[last].opener = Some(first);
            }
        }
    }
    for at in 0..all.len() {
        set_key(&mut all[at], &heads[at]);
        let opener = all[at].opener.map(|opener| all[opener].key);
        all[at].key_in_context = FxBuildHasher.hash_one((all[at].key, opener));
    }
    all
}

/// The tree knows more spellings than the tokens do, but its hashes leave out labels and what an END says.
fn set_key(line: &mut LogicalLine, heads: &[u64]) {
    let (layout, text) = (line.layout, line.text());
    if !line.is_code() {
        line.key = FxBuildHasher.hash_one((line.content == Content::Blank, line.words()));
        return;
    }
    let mut opening = layout.code(line.lines.start).iter().filter(|it| !it.is_ascii_whitespace());
    line.has_label |= !layout.is_c()
        && match [opening.next(), opening.next(), opening.next()] {
            [Some(first), ..] if first.is_ascii_digit() => true,
            [Some(b'd' | b'D'), Some(b'o' | b'O'), Some(third)] => {
                third.is_ascii_digit() && line.statement.is_some_and(|it| it.kind() == Kind::Do)
            }
            _ => false,
        };
    let is_plain = line.statement.is_some_and(|it| !it.kind().is_directive() && !it.kind().is_cpp_frame());
    let is_told_by_tree =
        is_plain && !layout.is_c() && !line.has_label && !text.contains(&b';') && !text.contains(&b'#');
    line.key = if is_told_by_tree {
        FxBuildHasher.hash_one(heads)
    } else if line.statement.is_none() && !layout.is_c() {
        // `end if` and `endif` are one.
        let letters = line
            .tokens()
            .iter()
            .flat_map(|it| layout.document.text(it.span).to_ascii_lowercase())
            .collect::<Vec<u8>>();
        key_of(&letters)
    } else {
        FxBuildHasher.hash_one(line.words())
    };
}
