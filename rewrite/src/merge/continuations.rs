//! Keeps our continuation lines in a statement that we only reformatted and the other side edited.

use fortdiff_diff::sequence::align;
use fortdiff_tree::physical_lines;

use super::style::{Style, indentation, shifted};
use super::{Text, Versions};
use crate::LogicalLine;
use crate::tokens::key_of;

/// Their statement, with our version of each line that they left alone.
pub fn with_our_lines(line: Versions<&LogicalLine>, style: &Style) -> Text {
    let text = style.of_theirs(line.theirs);
    Text { bytes: mixed(line, &text.bytes, style).unwrap_or(text.bytes), ..text }
}

fn mixed(line: Versions<&LogicalLine>, adapted: &[u8], style: &Style) -> Option<Vec<u8>> {
    let incoming: Vec<&[u8]> = physical_lines(adapted).map(|it| &adapted[it.range()]).collect();
    let tokens = |own: &LogicalLine, at: usize| -> Vec<u64> {
        let number = own.lines.start + at;
        own.layout.tokens(number..number + 1).iter().map(|it| it.key).collect()
    };
    let count = line.base.lines.len();
    let has_same_breaks =
        line.ours.lines.len() == count && (0..count).all(|at| tokens(line.base, at) == tokens(line.ours, at));
    if count < 2 || !has_same_breaks || incoming.len() != line.theirs.lines.len() {
        return None;
    }
    // Whether a line goes on shows at its end in one form, and at its start in the other.
    let keys = |own: &LogicalLine| -> Vec<u64> {
        let key = |at: usize| {
            let place = [u8::from(at == own.lines.start), u8::from(at + 1 == own.lines.end)];
            key_of(&[&place, own.layout.line(at)].concat())
        };
        own.lines.clone().map(key).collect()
    };
    let kept = align(&keys(line.base), &keys(line.theirs));
    let ours = |at: usize| line.ours.layout.line(line.ours.lines.start + at);
    let mut out = Vec::new();
    for (at, &own) in incoming.iter().enumerate() {
        let nearest = kept.iter().filter(|it| (it.1 == 0) == (at == 0)).min_by_key(|it| it.1.abs_diff(at));
        let written = match nearest {
            Some(&(old, new)) if new == at => ours(old).to_vec(),
            Some(&(old, new)) if !style.is_fixed_form() => {
                let moved =
                    shifted(own, indentation(ours(old)) as isize - indentation(incoming[new]) as isize);
                if line.ours.layout.fits(moved.len()) { moved } else { own.to_vec() }
            }
            _ => own.to_vec(),
        };
        out.extend(style.terminated(written));
    }
    Some(out)
}
