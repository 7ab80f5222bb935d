//! A byte range with its replacement.

use fortdiff_tree::Span;

/// An empty span inserts, and an empty replacement deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub replacement: Vec<u8>,
}

/// The edited source, or `None` if two edits overlap or one lies outside it.
///
/// Insertions at one offset keep their order, and precede a replacement that starts there.
/// A replacement or a deletion that is given twice is made once.
pub fn apply(source: &[u8], mut edits: Vec<Edit>) -> Option<Vec<u8>> {
    edits.sort_by_key(|edit| edit.span);
    edits.dedup_by(|next, edit| next == edit && !edit.span.is_empty());
    let mut text = Vec::with_capacity(source.len());
    let mut copied = 0;
    for edit in edits {
        let range = edit.span.range();
        text.extend(source.get(copied..range.start)?);
        text.extend(edit.replacement);
        copied = range.end;
    }
    text.extend(source.get(copied..)?);
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(edits: &[(usize, usize, &str)]) -> Option<String> {
        let edit = |&(start, end, text): &(usize, usize, &str)| Edit {
            span: Span::new(start, end),
            replacement: text.into(),
        };
        apply(b"abcdef", edits.iter().map(edit).collect()).map(|text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn edits_apply_by_position_and_insertions_in_order() {
        let edits = [(6, 6, "!"), (1, 3, "X"), (1, 1, "2"), (1, 1, "2"), (1, 1, "1"), (4, 5, ""), (4, 5, "")];
        assert_eq!(applied(&edits).unwrap(), "a221Xdf!");
    }

    #[test]
    fn overlapping_and_stray_edits_are_refused() {
        assert_eq!(applied(&[(1, 4, ""), (2, 2, "x")]), None);
        assert_eq!(applied(&[(1, 2, "x"), (1, 2, "y")]), None);
        assert_eq!(applied(&[(5, 7, "")]), None);
    }
}
