//! The Fortran parser, in three stages: `source` turns lines into normalized text, `statements`
//! gives each logical statement to the `grammar`, and `blocks` nests the results.

mod blocks;
mod form;
mod grammar;
mod source;
mod statements;

use fortdiff_tree::{Form, Kind, Language};

use crate::macros::Macros;
use crate::{LONG_LINE_LENGTH, Options, Reading, TooDeep, template};
pub(crate) use source::OVERFLOW_SENTINEL;

/// Reads the file in the likeliest form, and in another only if that one parses more of it.
pub(crate) fn read(source: &[u8], options: Options, header_macros: &[&[u8]]) -> Result<Reading, TooDeep> {
    let (likeliest, other_form) = form::likeliest(source, options);
    let mut best = read_as(source, likeliest, options, header_macros)?;
    best.other_form = best.other_form.or(other_form);
    let mut least_faults = faults(&best);
    if least_faults > 0 {
        for form in form::alternatives(source, options, best.form) {
            let reading = read_as(source, form, options, header_macros)?;
            let count = faults(&reading);
            if count < least_faults {
                (best, least_faults) = (reading, count);
            }
        }
    }
    Ok(best)
}

fn faults(reading: &Reading) -> usize {
    let is_fault = |kind| matches!(kind, Kind::Unparsed | Kind::DirectiveError);
    reading.misplaced.len() + reading.tree.root().of_kind(is_fault).count()
}

fn read_as(source: &[u8], form: Form, options: Options, header_macros: &[&[u8]]) -> Result<Reading, TooDeep> {
    let mut code = source::read(source, form, options);
    let mut macros = Macros::new(code.cpp_lines(), Language::Fortran, options).with(header_macros);
    macros.is_template = code.is_template;
    let may_have_long_lines = code.has_doubtful_sequence_numbers && options.fixed_line_length.is_none();
    let other_form = may_have_long_lines.then_some(Form::Fixed { line_length: LONG_LINE_LENGTH });
    let (mut draft, statements) = statements::parse(&code, form, &macros)?;
    if code.is_template {
        statements.iter().for_each(|statement| template::restore_subtree(&mut draft, statement.root));
    }
    let comments = std::mem::take(&mut code.comments);
    drop(code);
    let (tree, misplaced) = blocks::nest(draft, statements, &macros, source.len())?;
    Ok(Reading { tree, form: Some(form), other_form, comments, misplaced, is_template: macros.is_template })
}
