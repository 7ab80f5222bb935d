//! The C parser: `tree-sitter-c` on a token stream, lowered to the same tree as Fortran.
//!
//! tree-sitter sees neither layout, comments, cpp lines nor pragmas. So no layout can change its
//! error recovery, and a pragma cannot be misplaced; both kinds of line are put back by offset.

mod blocks;
mod lexer;
mod lowering;
mod macro_idioms;
mod pieces;

use fortdiff_tree::{Builder, Language};
use tree_sitter::{ParseOptions, Parser};

use crate::macros::Macros;
use crate::{Error, Options, Reading};
use lexer::{Feed, Lexed};

/// Error recovery takes quadratic time on text with nothing to recover at, which is no C anyway.
const MAX_UNPUNCTUATED_BYTES: usize = 80_000;

pub(crate) fn read(source: &[u8], options: Options, header_macros: &[&[u8]]) -> Result<Reading, Error> {
    let mut lexed = Lexed::of(source).map_err(|too_deep| too_deep.located(source))?;
    let macros = Macros::new(lexed.asides.iter().map(|aside| lexed.cpp_line(aside)), Language::C, options)
        .with(header_macros);
    macro_idioms::disguise(&mut lexed, &macros);
    let (stream, offsets) = stream(&lexed);
    let draft = lowering::lower(syntax_of(&stream, lexed.tokens.len()).as_ref(), &lexed, &offsets, &macros)
        .map_err(|_| Error::TooTall)?;
    let root = draft.last();
    let mut builder = Builder::new(draft);
    builder.graft(root);
    Ok(Reading {
        tree: builder.finish(Language::C),
        form: None,
        other_form: None,
        comments: lexed.comments,
        misplaced: Vec::new(),
        is_template: false,
    })
}

/// The text that tree-sitter reads, and where each token starts in it. One that it does not see
/// starts where the last one ended.
fn stream(lexed: &Lexed) -> (Vec<u8>, Vec<u32>) {
    let (mut stream, mut offsets) =
        (Vec::with_capacity(lexed.text.len()), Vec::with_capacity(lexed.tokens.len()));
    for token in &lexed.tokens {
        let fed: &[u8] = match token.feed {
            Feed::Plain => lexed.spelling(token),
            Feed::Supplied(text) => text.as_bytes(),
            Feed::Opaque(_) => b"_",
            Feed::Annotation | Feed::Skipped => b"",
        };
        // `[[` opens an attribute only without a blank.
        let is_doubled_bracket = lexed.has_attributes && matches!(fed, b"[" | b"]") && stream.ends_with(fed);
        if !fed.is_empty() && !is_doubled_bracket {
            stream.push(b' ');
        }
        offsets.push(stream.len() as u32);
        stream.extend(fed.iter().map(|&byte| if byte.is_ascii() { byte } else { b'_' }));
    }
    (stream, offsets)
}

/// `None` if error recovery takes more work than a file of this many tokens should.
fn syntax_of(stream: &[u8], tokens: usize) -> Option<tree_sitter::Tree> {
    if stream.split(|byte| b";,}".contains(byte)).any(|run| run.len() > MAX_UNPUNCTUATED_BYTES) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).ok()?;
    let mut reports_left = tokens / 8 + 1000;
    let mut is_exhausted = |_: &tree_sitter::ParseState| {
        reports_left = reports_left.saturating_sub(1);
        reports_left == 0
    };
    let options = ParseOptions::new().progress_callback(&mut is_exhausted);
    parser.parse_with_options(&mut |offset, _| stream.get(offset..).unwrap_or_default(), None, Some(options))
}
