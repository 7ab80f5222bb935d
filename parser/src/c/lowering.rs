//! The walk over tree-sitter's nodes. It is driven by our own tokens, so each one reaches the tree.

use fortdiff_tree::{Draft, Kind, Language, Mark, Span};
use tree_sitter::Node;

use super::lexer::{Aside, Feed, Lexed, Token};
use crate::cursor::{Cursor, Dialect};
use crate::macros::Macros;
use crate::tokens::tokens;
use crate::{MAX_HEIGHT, TooDeep};

/// How many tokens are tried in turn before all are searched.
const NEARBY_TOKENS: usize = 8;

pub(super) type Lowered = Result<(), TooDeep>;

pub(super) struct Lowering<'a> {
    pub lexed: &'a Lexed,
    /// Where each token starts in the text that tree-sitter read.
    offsets: &'a [u32],
    pub macros: &'a Macros,
    pub draft: Draft,
    /// The first token and the first aside that the draft lacks.
    pub next: usize,
    pub next_aside: usize,
    /// Where the last token or aside that was taken ends.
    pub end: u32,
    depth: usize,
}

/// The start of a node under construction.
#[derive(Clone, Copy)]
pub(super) struct Opened {
    pub mark: Mark,
    pub start: u32,
}

pub(super) fn lower(
    syntax: Option<&tree_sitter::Tree>,
    lexed: &Lexed,
    offsets: &[u32],
    macros: &Macros,
) -> Result<Draft, TooDeep> {
    let draft = Draft::for_code(lexed.text.len());
    let mut lowering = Lowering { lexed, offsets, macros, draft, next: 0, next_aside: 0, end: 0, depth: 0 };
    let mark = lowering.draft.mark();
    match syntax.map(tree_sitter::Tree::root_node) {
        Some(root) if root.is_error() => lowering.statements(&[root], true)?,
        Some(root) => lowering.statements(&children(root), true)?,
        None => {}
    }
    lowering.unparsed_until(lexed.tokens.len())?;
    lowering.statements(&[], true)?;
    lowering.draft.wrap(mark, Kind::File, b"", Span::new(0, lexed.length));
    Ok(lowering.draft)
}

pub(super) fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

impl<'a> Lowering<'a> {
    /// The index of the first token that tree-sitter saw in a node.
    pub fn first_token(&self, node: Node) -> usize {
        self.tokens_before(node.start_byte())
    }

    /// The index after a node's last token.
    pub fn end_token(&self, node: Node) -> usize {
        self.tokens_before(node.end_byte())
    }

    fn tokens_before(&self, byte: usize) -> usize {
        let is_before = |offset: &u32| (*offset as usize) < byte;
        // Most nodes are short, and start at the next token.
        let near = self.next.saturating_sub(1)..self.offsets.len().min(self.next + NEARBY_TOKENS);
        match self.offsets[near.clone()].iter().position(|offset| !is_before(offset)) {
            Some(at @ 1..) => near.start + at,
            _ => self.offsets.partition_point(is_before),
        }
    }

    pub fn token(&self) -> Option<&'a Token> {
        self.lexed.tokens.get(self.next)
    }

    pub fn take_token(&mut self) -> &'a Token {
        let token = &self.lexed.tokens[self.next];
        (self.next, self.end) = (self.next + 1, self.end.max(token.span.end));
        token
    }

    /// The aside that comes before the next token.
    pub fn aside(&self) -> Option<&'a Aside> {
        let aside = self.lexed.asides.get(self.next_aside)?;
        self.token().is_none_or(|token| aside.span.start < token.span.start).then_some(aside)
    }

    pub fn take_aside(&mut self) -> &'a Aside {
        let aside = &self.lexed.asides[self.next_aside];
        (self.next_aside, self.end) = (self.next_aside + 1, aside.span.end);
        aside
    }

    /// Whether tokens `index - 1` and `index` are both plain neighbours, with nothing set aside between.
    pub fn is_seamless(&self, index: usize) -> bool {
        let tokens = &self.lexed.tokens;
        let (Some(before), Some(after)) =
            (index.checked_sub(1).map(|index| &tokens[index]), tokens.get(index))
        else {
            return true;
        };
        let asides_before =
            |token: &Token| self.lexed.asides.partition_point(|aside| aside.span.start < token.span.start);
        !matches!(before.feed, Feed::Annotation | Feed::Skipped)
            && asides_before(before) == asides_before(after)
    }

    pub fn open(&self) -> Opened {
        let start = self.aside().map(|aside| aside.span).or(self.token().map(|token| token.span));
        Opened { mark: self.draft.mark(), start: start.map_or(self.end, |span| span.start) }
    }

    pub fn close(&mut self, opened: Opened, kind: Kind, value: &[u8]) {
        self.draft.wrap(opened.mark, kind, value, Span { start: opened.start.min(self.end), end: self.end });
    }

    pub fn nested(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        if self.depth == MAX_HEIGHT {
            return Err(TooDeep(self.end));
        }
        self.depth += 1;
        lower(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Drafts the next token as leaves; a merged token gives several.
    pub fn token_leaves(&mut self) {
        let token = self.take_token();
        Cursor::new(self.lexed.excerpt(token), Dialect::C, self.macros, &mut self.draft).remaining_tokens();
    }

    /// Drafts an aside in the middle of a statement.
    pub fn inline_aside(&mut self) -> Lowered {
        let aside = self.take_aside();
        if self.pragma(aside)?.is_none() {
            self.draft.leaf(Kind::InlineCpp, &self.lexed.cpp_line(aside).canonical(), aside.span);
        }
        Ok(())
    }

    pub fn annotation(&mut self) {
        let (opened, token) = (self.open(), self.take_token());
        let text = self.lexed.excerpt(token);
        let name = tokens(text.bytes, Language::C).next().map_or(0, |name| name.end);
        Cursor::new(text.from(name), Dialect::C, self.macros, &mut self.draft).remaining_tokens();
        self.close(opened, Kind::CAnnotation, &text.bytes[..name]);
    }

    /// Drafts the tokens before `end` as unparsed regions, each ending at a cpp line or a statement's end.
    pub fn unparsed_until(&mut self, end: usize) -> Lowered {
        while self.next < end {
            while self.aside().is_some() {
                self.loose_aside()?;
            }
            let opened = self.open();
            while self.next < end && self.aside().is_none() {
                let ends_statement =
                    matches!(self.lexed.spelling(&self.lexed.tokens[self.next]), b";" | b"{" | b"}");
                self.token_leaves();
                if ends_statement {
                    break;
                }
            }
            if self.draft.mark() != opened.mark {
                self.close(opened, Kind::Unparsed, b"");
            }
        }
        Ok(())
    }
}
