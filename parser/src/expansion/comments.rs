//! What cpp, which knows no Fortran comments, does to the code after one.

use fortdiff_tree::Form;
use memchr::memmem;

use crate::directive::{Sentinel, Tool};
use crate::text::{is_blank, leading_word, run};

/// Whether a comment starts at an offset of a line, outside any string. What follows a sentinel is code.
pub(crate) fn starts_comment(line: &[u8], at: usize, form: Form, sentinels: &[String]) -> bool {
    let is_fixed = form != Form::Free;
    let is_marked = match line[at] {
        b'!' => !is_fixed || at != 5 || !line.starts_with(b"     "),
        b'c' | b'C' | b'*' => is_fixed && at == 0,
        _ => false,
    };
    is_marked && !(at == run(line, is_blank) && has_sentinel(&line[at..], sentinels))
}

fn has_sentinel(comment: &[u8], declared: &[String]) -> bool {
    matches!(comment, [_, b'$' | b'@', ..])
        || Sentinel::find(comment).is_some()
        || Tool::find(comment, declared).is_some()
}

/// Whether a macro touches a comment's mark, as in `!ICON_OMP`. It may make the line a directive.
pub(crate) fn has_macro_as_sentinel(comment: &[u8], is_macro: impl Fn(&[u8]) -> bool) -> bool {
    is_macro(leading_word(comment.strip_prefix(b"!").unwrap_or(comment)))
}

/// The code that cpp joins to a comment or takes for one, without its blanks. `text` runs from the comment,
/// which has this length, to the end of the file. `None` if no code is lost.
pub(crate) fn swallowed_code(
    text: &[u8],
    length: usize,
    form: Form,
    sentinels: &[String],
) -> Option<Vec<u8>> {
    let comment = &text[..length];
    let end = if let Some(opening) = unclosed_c_comment(comment) {
        let Some(closing) = memmem::find(&text[opening + 2..], b"*/") else { return Some(b"/*".into()) };
        opening + 2 + closing
    } else if comment.trim_ascii_end().ends_with(b"\\") {
        length + 1
    } else {
        return None;
    };
    let end = end + run(text.get(end..)?, |byte| byte != b'\n');
    let is_code = |line: &&[u8]| {
        let indent = run(line, is_blank);
        indent < line.len() && !starts_comment(line, indent, form, sentinels)
    };
    let lines = text[length..end].split(|&byte| byte == b'\n').filter(is_code);
    let code: Vec<u8> = lines.flatten().copied().filter(|&byte| !is_blank(byte)).collect();
    (!code.is_empty()).then_some(code)
}

/// Where a `/*` stands that its line does not close. To cpp, an apostrophe opens a string.
fn unclosed_c_comment(comment: &[u8]) -> Option<usize> {
    memchr::memchr(b'/', comment)?;
    let (mut at, mut quote) = (0, None);
    while let Some(&byte) = comment.get(at) {
        if quote.is_none() && comment[at..].starts_with(b"/*") {
            let Some(length) = memmem::find(&comment[at + 2..], b"*/") else { return Some(at) };
            at += length + 3;
        } else if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
            quote = quote.xor(Some(byte));
        }
        at += 1;
    }
    None
}
