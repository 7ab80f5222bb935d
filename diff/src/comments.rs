//! Compares the comments that sit beside two trees.

use std::hash::Hasher;

use fortdiff_tree::{Document, Span};
use rustc_hash::FxHasher;

use crate::Op;
use crate::sequence::{align, gaps};

/// One line of comment that was inserted, deleted or reworded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommentEdit {
    pub old: Option<Span>,
    pub new: Option<Span>,
}

impl CommentEdit {
    pub fn op(self) -> Op {
        match (self.old, self.new) {
            (Some(_), Some(_)) => Op::Update,
            (Some(_), None) => Op::Delete,
            (None, _) => Op::Insert,
        }
    }
}

/// The edits to the comments within two spans. A comment's mark and its outer blanks do not count.
pub fn comment_edits(old: (&Document, Span), new: (&Document, Span)) -> Vec<CommentEdit> {
    let ((olds, old_keys), (news, new_keys)) = (worded(old), worded(new));
    let mut edits = Vec::new();
    for ((old_gap, new_gap), _) in gaps(&align(&old_keys, &new_keys), 0..olds.len(), 0..news.len()) {
        let (olds, news) = (&olds[old_gap], &news[new_gap]);
        if olds.len() == news.len() {
            edits.extend(
                olds.iter().zip(news).map(|(&old, &new)| CommentEdit { old: Some(old), new: Some(new) }),
            );
        } else {
            edits.extend(olds.iter().map(|&old| CommentEdit { old: Some(old), new: None }));
            edits.extend(news.iter().map(|&new| CommentEdit { old: None, new: Some(new) }));
        }
    }
    edits
}

/// The comments that have any text, and a hash of each one's.
fn worded((document, within): (&Document, Span)) -> (Vec<Span>, Vec<u64>) {
    let first = document.comments.partition_point(|comment| comment.start < within.start);
    let key = |&span: &Span| {
        let text = document.text(span);
        let starts_line = span.start == 0 || document.source[span.start as usize - 1] == b'\n';
        let text = match text {
            [b'/', b'/' | b'*', rest @ ..] | [b'!' | b'*', rest @ ..] => rest,
            [b'c' | b'C', rest @ ..] if starts_line && document.form.is_some() => rest,
            _ => text,
        };
        let text = text.strip_suffix(b"*/").unwrap_or(text).trim_ascii();
        let mut hasher = FxHasher::default();
        hasher.write(text);
        (!text.is_empty() && text != b"/").then(|| (span, hasher.finish()))
    };
    document.comments[first..].iter().take_while(|comment| comment.start < within.end).filter_map(key).unzip()
}
