//! The two texts that a script of format 2 carries, as runs of lines that one of them has, or both.

use std::hash::BuildHasher;

use fortdiff_diff::sequence::align;
use fortdiff_tree::{Document, Form};
use rustc_hash::FxBuildHasher;

use crate::digest::text_digest;
use crate::markup::{Element, Markup};

pub(crate) const SOURCE: &str = "source";
pub(crate) const KEPT: &str = "kept";
pub(crate) const REMOVED: &str = "removed";
pub(crate) const ADDED: &str = "added";
/// One byte that XML cannot hold turns its whole element into hexadecimal, and readers limit an attribute's size.
const LINES_PER_ELEMENT: usize = 50;

pub(crate) fn write(markup: &mut Markup, old: &Document, new: &Document) {
    let mut element = Element::new(SOURCE);
    for (side, document) in [("old", old), ("new", new)] {
        element = element.text(&format!("{side}-digest"), &text_digest(&document.source));
        element = element.optional(&format!("{side}-form"), document.form.map(Form::name));
        if let Some(Form::Fixed { line_length }) = document.form {
            element = element.number(&format!("{side}-line-length"), line_length);
        }
    }
    markup.open(element);
    let [olds, news] =
        [old, new].map(|it| it.source.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let keys = |lines: &[&[u8]]| lines.iter().map(|line| FxBuildHasher.hash_one(line)).collect::<Vec<_>>();
    let mut pairs = align(&keys(&olds), &keys(&news));
    pairs.retain(|&(i, j)| olds[i] == news[j]);
    let mut next = (0, 0);
    for run in pairs.chunk_by(|left, right| (left.0 + 1, left.1 + 1) == *right) {
        let (i, j) = run[0];
        write_run(markup, REMOVED, &olds[next.0..i]);
        write_run(markup, ADDED, &news[next.1..j]);
        write_run(markup, KEPT, &olds[i..i + run.len()]);
        next = (i + run.len(), j + run.len());
    }
    write_run(markup, REMOVED, &olds[next.0..]);
    write_run(markup, ADDED, &news[next.1..]);
    markup.close(SOURCE);
}

fn write_run(markup: &mut Markup, name: &str, lines: &[&[u8]]) {
    for part in lines.chunks(LINES_PER_ELEMENT) {
        markup.empty(Element::new(name).exact_text(&part.concat()));
    }
}
