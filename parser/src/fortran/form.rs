//! Chooses the source form: the suffix suggests it and the content settles it.

use fortdiff_tree::{Form, physical_lines};

use crate::text::{is_name_byte, run};
use crate::{FormChoice, LONG_LINE_LENGTH, Options, Suffix};

const CARD_COLUMNS: usize = 72;

/// Also gives fixed form where free form is chosen, although the suffix says otherwise and no line does.
pub(super) fn likeliest(source: &[u8], options: Options) -> (Form, Option<Form>) {
    let fixed_form = Form::Fixed { line_length: options.fixed_line_length.unwrap_or(CARD_COLUMNS) };
    match (options.form, options.suffix) {
        (Some(FormChoice::Fixed), _) => (fixed_form, None),
        (Some(FormChoice::Free), _) => (Form::Free, None),
        (None, suffix) if suffix.is_free_form() => (Form::Free, None),
        (None, suffix) => {
            let Evidence { free, fixed, .. } = Evidence::of(source);
            let suffix_allows_fixed =
                matches!(suffix, Suffix::Fixed { .. } | Suffix::Configured { .. } | Suffix::Ambiguous { .. });
            // Free form drops no column and takes no CALL for a comment, so it wins a doubtful case.
            if free > fixed || (free == fixed && suffix != Suffix::Fixed { preprocessed: false }) {
                (Form::Free, (free == 0 && suffix_allows_fixed).then_some(fixed_form))
            } else {
                (fixed_form, None)
            }
        }
    }
}

/// The forms worth trying when some of the file does not parse in the one `tried`.
pub(super) fn alternatives(source: &[u8], options: Options, tried: Option<Form>) -> Vec<Form> {
    let evidence = Evidence::of(source);
    let (may_be_free, may_be_fixed) = match (options.form, options.suffix) {
        (Some(choice), _) => (false, choice == FormChoice::Fixed),
        (None, suffix) if suffix.is_free_form() => (false, evidence.fixed > evidence.free),
        (None, _) => (evidence.free > 0, evidence.fixed > 0 || evidence.free == 0),
    };
    let lengths = match options.fixed_line_length {
        Some(length) => vec![length],
        None if evidence.has_long_lines => vec![CARD_COLUMNS, LONG_LINE_LENGTH],
        None => vec![CARD_COLUMNS],
    };
    let fixed = lengths.into_iter().filter(|_| may_be_fixed).map(|line_length| Form::Fixed { line_length });
    fixed.chain(may_be_free.then_some(Form::Free)).filter(|&form| Some(form) != tried).collect()
}

/// Counts of the lines that only one form can read.
#[derive(Default)]
struct Evidence {
    free: usize,
    fixed: usize,
    has_long_lines: bool,
}

impl Evidence {
    fn of(source: &[u8]) -> Self {
        let mut evidence = Self::default();
        let (mut continued, mut in_cpp) = (false, false);
        for line in physical_lines(source) {
            let line = source[line.range()].trim_ascii_end();
            let indent = run(line, |byte| byte == b' ');
            let was_in_cpp = in_cpp || (line.get(indent) == Some(&b'#') && indent != 5);
            in_cpp = was_in_cpp && line.ends_with(b"\\");
            match line[indent..] {
                _ if was_in_cpp => continue,
                [] => continue,
                [b'!', ..] if indent != 5 => continue,
                [b'*', ..] | [b'c' | b'C'] if indent == 0 && !continued => evidence.fixed += 1,
                [b'c' | b'C', next, ..] if indent == 0 && !continued => {
                    evidence.fixed += usize::from(!is_name_byte(next) && !line.contains(&b'='));
                }
                [b'd' | b'D', ..] if indent == 0 => {}
                [first, ..] if indent < 5 && first.is_ascii_alphabetic() => evidence.free += 1,
                [mark, ..] if indent == 5 && !continued && !mark.is_ascii_alphabetic() && mark != b'!' => {
                    evidence.fixed += 1;
                }
                [b'\t', b'1'..=b'9', ..] if indent == 0 && !continued => evidence.fixed += 1,
                _ => {
                    let ends_early = (7..=CARD_COLUMNS).contains(&line.len());
                    evidence.free += usize::from(ends_early && line.ends_with(b"&") && !line.contains(&b'!'));
                }
            }
            evidence.has_long_lines |= line.len() + 5 > CARD_COLUMNS;
            continued =
                line[..memchr::memchr(b'!', line).unwrap_or(line.len())].trim_ascii_end().ends_with(b"&");
        }
        evidence
    }
}
