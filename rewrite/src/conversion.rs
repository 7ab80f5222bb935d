//! Writes a statement of one document in the source form of another.

use fortdiff_parser::print_statement;
use fortdiff_tree::{Form, Node, Span, physical_lines};

use crate::tokens::{Fields, MARK_COLUMN};
use crate::{Layout, Line, LogicalLine};

/// With a mark that both forms take.
pub(crate) fn comment_in_free_form(from: Layout, comment: Span) -> Line {
    match from.document.text(comment) {
        [b'c' | b'C' | b'*', text @ ..] if from.is_fixed_form() => [b"!", text].concat(),
        text => text.to_vec(),
    }
}

/// A logical line of Fortran in the other source form, line by line.
pub(crate) fn in_form_of(to: Layout, line: &LogicalLine) -> Vec<Line> {
    let (from, mut out, mut quote) = (line.layout, Vec::new(), None);
    let last = line.lines.clone().rfind(|&it| !from.code(it).is_empty() && !from.is_cpp_line(it));
    for number in line.lines.clone() {
        let comment = from.comments_in(from.document.lines().span(number)).first();
        let comment = comment.map(|&it| comment_in_free_form(from, it)).unwrap_or_default();
        if from.is_cpp_line(number) {
            out.push(from.line(number).to_vec());
            continue;
        }
        if from.code(number).is_empty() {
            out.push(comment);
            continue;
        }
        let (Fields { prefix_end, statement, has_leading_mark, .. }, code) =
            (from.fields(number), from.code(number));
        let (mut prefix, mut text) = (code[..prefix_end].to_vec(), code[statement].to_vec());
        let (is_first, goes_on, starts_in_string) =
            (number == line.lines.start, Some(number) != last, quote.is_some());
        for byte in text.iter().filter(|it| matches!(it, b'\'' | b'"')) {
            quote = if quote == Some(byte.to_owned()) { None } else { quote.or(Some(*byte)) };
        }
        if let Some(mark @ (b'c' | b'C' | b'*')) = prefix.first_mut() {
            *mark = b'!';
        }
        match (from.document.form, to.document.form) {
            (Some(Form::Fixed { line_length }), _) => {
                // A string goes on to the last column.
                if quote.is_some() && goes_on {
                    text.resize(line_length - MARK_COLUMN - 1, b' ');
                }
                prefix.resize(MARK_COLUMN, b' ');
                let mark: &[u8] = if has_leading_mark { b"&" } else { b" " };
                let next_starts_blank = from.line(number + 1).get(MARK_COLUMN + 1) == Some(&b' ');
                let ending: &[u8] = if !goes_on {
                    b""
                } else if quote.is_none() && next_starts_blank {
                    b" &"
                } else {
                    b"&"
                };
                out.push([&prefix, mark, &text, ending].concat());
            }
            (_, Some(Form::Fixed { line_length })) => {
                let text =
                    if starts_in_string || has_leading_mark { &text[..] } else { text.trim_ascii_start() };
                let mut cards = fixed_form(
                    &[prefix.trim_ascii(), b" ", text].concat()[usize::from(prefix.is_empty())..],
                    line_length,
                );
                if let Some(mark) =
                    cards.first_mut().and_then(|it| it.get_mut(MARK_COLUMN)).filter(|_| !is_first)
                {
                    *mark = b'&';
                }
                out.append(&mut cards);
            }
            _ => out.push(code.to_vec()),
        }
        if let Some(own) = out.last_mut().filter(|_| !comment.is_empty()) {
            own.extend([b" ", &comment[..]].concat());
        }
    }
    out
}

/// The statement and all under it in canonical spelling, after its comments.
pub(crate) fn statement_lines(from: Layout, statement: Node, to: Layout) -> Vec<Line> {
    let comment = |&span| comment_in_free_form(from, span);
    // The lines of a C comment are none by themselves.
    let comments = from.comments_in(statement.span()).iter().map(comment).filter(|it| it.starts_with(b"!"));
    let printed = print_statement(statement);
    let lines = physical_lines(&printed).map(|line| &printed[line.range()]);
    match to.document.form {
        Some(Form::Fixed { line_length }) => {
            comments.chain(lines.flat_map(|it| fixed_form(it, line_length))).collect()
        }
        _ => comments.chain(lines.map(<[u8]>::to_vec)).collect(),
    }
}

/// Fixed form may break a line anywhere, and within a string only at the last column.
fn fixed_form(line: &[u8], line_length: usize) -> Vec<Line> {
    let code = line.trim_ascii_start();
    let label = code.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (field, text) = match code {
        _ if code
            .get(..MARK_COLUMN + 1)
            .is_some_and(|it| [b"!$omp ", b"!$acc "].iter().any(|own| it.eq_ignore_ascii_case(*own))) =>
        {
            (&code[..MARK_COLUMN], &code[MARK_COLUMN + 1..])
        }
        [b'!', b'$', b' ', text @ ..] => (&code[..2], text),
        [b'!' | b'#', ..] => return vec![code.to_vec()],
        _ if label > 0 => (&code[..label], code[label..].trim_ascii_start()),
        _ => (&code[..0], line),
    };
    let card = |(number, part): (usize, &[u8])| {
        let mut card = if number > 0 && label > 0 { Vec::new() } else { field.to_vec() };
        card.resize(MARK_COLUMN, b' ');
        card.push(if number == 0 { b' ' } else { b'&' });
        [&card, part].concat()
    };
    text.chunks(line_length - MARK_COLUMN - 1).enumerate().map(card).collect()
}
