//! Writes the result, with git's markers around each conflict.

use super::Piece;
use super::style::Style;

/// The values of git's `merge.conflictStyle`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ConflictStyle {
    #[default]
    Merge,
    /// With the base too. What both sides have at the ends of a conflict stays outside it, as in `zdiff3`.
    WithBase,
}

#[derive(Clone, Debug)]
pub struct Markers {
    pub size: usize,
    pub style: ConflictStyle,
    pub labels: super::Versions<String>,
    /// The version that is merged as ours is theirs to the user.
    pub is_swapped: bool,
}

impl Markers {
    pub(super) fn write(&self, pieces: &[Piece], style: &Style) -> Vec<u8> {
        let mut out = style.preamble().to_vec();
        let mut add = |text: &[u8]| {
            if out.len() > style.preamble().len() && !text.is_empty() {
                out = style.terminated(std::mem::take(&mut out));
            }
            out.extend(text);
        };
        let marker = |sign: &str, label: &str| {
            style.terminated(format!("{} {label}", sign.repeat(self.size)).trim_end().into())
        };
        for piece in pieces {
            match piece {
                Piece::Text(text) => add(&text.bytes),
                Piece::Conflict(sides) => {
                    let (ours, theirs) = if self.is_swapped {
                        (&sides.theirs, &sides.ours)
                    } else {
                        (&sides.ours, &sides.theirs)
                    };
                    add(&marker("<", &self.labels.ours));
                    add(ours);
                    if self.style == ConflictStyle::WithBase {
                        add(&marker("|", &self.labels.base));
                        add(&sides.base);
                    }
                    add(&marker("=", ""));
                    add(theirs);
                    add(&marker(">", &self.labels.theirs));
                }
            }
        }
        if style.converts_line_ends { style.with_our_line_ends(&out) } else { out }
    }
}
