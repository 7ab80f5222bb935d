//! Merges the comments within one statement's lines.

use memchr::memmem;

use super::Text;
use super::style::Style;
use crate::LogicalLine;
use crate::conversion::comment_in_free_form;
use crate::logical_lines::comment_key;

pub fn keys(line: &LogicalLine) -> Vec<u64> {
    line.comments().iter().map(|&it| comment_key(line.layout, it)).collect()
}

/// Repeats in `text`, which has the comments of `own`, what `other` did to those of the base.
/// `None` if both reworded one.
pub fn with_comments_of(
    mut text: Text,
    base: &LogicalLine,
    own: &LogicalLine,
    other: &LogicalLine,
    style: &Style,
) -> Option<Text> {
    let [base_keys, own_keys, other_keys] = [base, own, other].map(keys);
    let is_there = |text: &Text, comment: &[u8]| memmem::find(&text.bytes, comment).is_some();
    let new = other
        .comments()
        .iter()
        .zip(&other_keys)
        .filter(|(_, key)| !base_keys.contains(key) && !own_keys.contains(key));
    let mut added: Vec<Vec<u8>> = new.map(|(&span, _)| comment_in_free_form(other.layout, span)).collect();
    added.retain(|it| !is_there(&text, it));
    let both_removed = base_keys.iter().any(|key| !own_keys.contains(key) && !other_keys.contains(key));
    if both_removed
        && !added.is_empty()
        && own_keys.iter().any(|key| !base_keys.contains(key) && !other_keys.contains(key))
    {
        return None;
    }
    let mut added = added.into_iter();
    for (&span, _) in own
        .comments()
        .iter()
        .zip(&own_keys)
        .filter(|(_, key)| base_keys.contains(key) && !other_keys.contains(key))
    {
        let written = [own.layout.document.text(span).to_vec(), comment_in_free_form(own.layout, span)];
        if let Some((start, old)) = written.iter().find_map(|it| Some((memmem::rfind(&text.bytes, it)?, it)))
        {
            let new = added.next();
            let blanks =
                text.bytes[..start].iter().rev().take_while(|&&it| it == b' ' && new.is_none()).count();
            text.bytes.splice(start - blanks..start + old.len(), new.unwrap_or_default());
        }
    }
    for comment in added.rev() {
        let end = text.bytes.trim_ascii_end().len();
        let is_free_line =
            own.lines.len() == 1 && own_keys.is_empty() && other_keys.len() == 1 && !style.is_fixed_form();
        if is_free_line && !own.layout.is_cpp_line(own.lines.start) {
            text.bytes.splice(end..end, [b" ", &comment[..]].concat());
        } else {
            text.bytes.splice(0..0, style.terminated([style.comment_margin(own), &comment].concat()));
        }
    }
    Some(text)
}
