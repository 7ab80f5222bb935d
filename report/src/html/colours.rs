//! Source lines as runs of one colour, for the page's script to draw.

use fortdiff_tree::{Document, Kind, Language, Span};
use serde::Serialize;

use crate::terminal::visible;
use crate::view::{Mark, Side};

/// In the order of `COLOURS` in the script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Colour {
    Plain,
    Keyword,
    Number,
    String,
    Comment,
    Directive,
}

/// A style is a colour plus this times the mark, which is 0 for none.
const MARK_UNIT: u32 = 8;

const FORTRAN_WORDS: &str = "abstract allocatable allocate associate block call case character class close common \
    complex concurrent contains continue cycle data deallocate default dimension do double elemental else elseif \
    elsewhere end enddo endif entry equivalence exit extends external forall format function go goto if implicit \
    import in include inout integer intent interface intrinsic logical module namelist none nullify only open \
    optional out parameter pointer precision print private procedure program protected public pure read real \
    recursive result return save select stop submodule subroutine target then to type use where while write";
const C_WORDS: &str = "auto bool break case char const continue default do double else enum extern float for goto \
    if inline int long register restrict return short signed sizeof static struct switch typedef union unsigned \
    void volatile while";

/// A line's text, and in turn the length in characters and the style of each run.
#[derive(Default, Serialize, PartialEq)]
pub(super) struct Cell(pub String, pub Vec<u32>);

pub(super) struct Palette<'a> {
    side: &'a Side<'a>,
    /// One for each byte; none for a file that is not code.
    colours: &'a [Colour],
}

impl<'a> Palette<'a> {
    pub fn new(side: &'a Side<'a>, colours: &'a [Colour]) -> Self {
        Self { side, colours }
    }

    pub fn cell(&self, line: u32) -> Cell {
        let span = self.side.lines.span(line as usize);
        let mut marks =
            if self.side.marks.of_line(line).is_some() { self.side.marks.within(span) } else { &[] };
        let (mut cell, mut offset) = (Cell(String::new(), Vec::new()), span.start);
        for chunk in self.side.line(line as usize).utf8_chunks() {
            let valid = chunk.valid().chars().map(|character| (character, character.len_utf8()));
            for (character, width) in
                valid.chain(chunk.invalid().iter().map(|_| (char::REPLACEMENT_CHARACTER, 1)))
            {
                while marks.first().is_some_and(|(marked, _)| marked.end <= offset) {
                    marks = &marks[1..];
                }
                let mark = marks.first().filter(|(marked, _)| marked.start <= offset).map(|&(_, mark)| mark);
                let colour = self.colours.get(offset as usize).map_or(0, |&colour| colour as u32);
                let style = colour + MARK_UNIT * mark.map_or(0, |mark: Mark| mark as u32 + 1);
                match cell.1.as_mut_slice() {
                    [.., length, last] if *last == style => *length += 1,
                    _ => cell.1.extend([1, style]),
                }
                cell.0.push(if character == '\t' { character } else { visible(character) });
                offset += width as u32;
            }
        }
        if cell.1.last() == Some(&0) {
            cell.1.truncate(cell.1.len() - 2);
        }
        cell
    }
}

pub(super) fn colours(document: &Document) -> Vec<Colour> {
    let mut colours = vec![Colour::Plain; document.source.len()];
    let mut paint =
        |span: Span, colour| colours.get_mut(span.range()).into_iter().for_each(|it| it.fill(colour));
    let is_c = document.tree.language == Language::C;
    let keywords: Vec<&str> = if is_c { C_WORDS } else { FORTRAN_WORDS }.split(' ').collect();
    let (mut offset, mut lower) = (0, String::new());
    for word in document.source.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_') {
        lower.clear();
        lower
            .extend(word.iter().map(|&byte| char::from(if is_c { byte } else { byte.to_ascii_lowercase() })));
        if word.len() > 1 && keywords.binary_search(&lower.as_str()).is_ok() {
            paint(Span::new(offset, offset + word.len()), Colour::Keyword);
        }
        offset += word.len() + 1;
    }
    // The tree knows which words only look like keywords.
    for node in document.tree.root().subtree() {
        match node.kind() {
            Kind::Name => paint(node.span(), Colour::Plain),
            Kind::Integer | Kind::Real | Kind::Logical | Kind::Boz => paint(node.span(), Colour::Number),
            Kind::String | Kind::CText | Kind::Hollerith => paint(node.span(), Colour::String),
            _ => {}
        }
    }
    let is_fixed = matches!(document.form, Some(fortdiff_tree::Form::Fixed { .. }));
    for span in (0..document.lines().count()).map(|line| document.lines().span(line)) {
        let text = document.text(span);
        let has_sentinel = match text.trim_ascii_start().first() {
            Some(b'#') => true,
            Some(b'!') => !is_c,
            _ => is_fixed && text.first().is_some_and(|first| b"cC*".contains(first)),
        };
        if has_sentinel {
            paint(span, Colour::Directive);
        }
    }
    document.comments.iter().for_each(|&span| paint(span, Colour::Comment));
    colours
}

#[test]
fn the_keywords_are_sorted_for_the_search() {
    assert!(FORTRAN_WORDS.split(' ').is_sorted() && C_WORDS.split(' ').is_sorted());
}
