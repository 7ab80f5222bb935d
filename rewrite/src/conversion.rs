//! Writes a statement of one document in the source form of another.

use fortdiff_parser::print_statement;
use fortdiff_tree::{Form, Node, physical_lines};

use crate::{Layout, Line};

const MARK_COLUMN: usize = 5;

/// The statement and all under it in canonical spelling, after its comments.
pub(crate) fn statement_lines(from: Layout, statement: Node, to: Layout) -> Vec<Line> {
    let comment = |&span| match from.document.text(span) {
        [b'c' | b'C' | b'*', text @ ..] if from.is_fixed_form() => [b"!", text].concat(),
        text => text.to_vec(),
    };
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
        _ if code.starts_with(b"!$omp ") || code.starts_with(b"!$acc ") => {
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
