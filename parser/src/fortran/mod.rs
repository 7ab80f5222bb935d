//! The Fortran parser, in three stages: `source` turns lines into normalized text, `statements`
//! gives each logical statement to the `grammar`, and `blocks` nests the results.

mod blocks;
mod form;
mod grammar;
mod source;
mod statements;

use fortdiff_tree::{Form, Kind, Language};

use crate::macros::Macros;
use crate::{Options, Reading, TooDeep};
pub(crate) use source::OVERFLOW_SENTINEL;

/// Reads the file in the likeliest form, and in another only if that one parses more of it.
pub(crate) fn read(source: &[u8], options: Options) -> Result<Reading, TooDeep> {
    let mut best = read_as(source, form::likeliest(source, options), options)?;
    let mut least_faults = faults(&best);
    if least_faults > 0 {
        for form in form::alternatives(source, options, best.form) {
            let reading = read_as(source, form, options)?;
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
    reading.misplaced.len() + reading.tree.root().subtree().filter(|node| is_fault(node.kind())).count()
}

fn read_as(source: &[u8], form: Form, options: Options) -> Result<Reading, TooDeep> {
    let preprocessed = options.suffix.is_preprocessed();
    let mut code = source::read(source, form, preprocessed);
    let macros = Macros::new(code.cpp_lines(), Language::Fortran, preprocessed);
    let (draft, statements) = statements::parse(&code, form, &macros)?;
    let comments = std::mem::take(&mut code.comments);
    drop(code);
    let (tree, misplaced) = blocks::nest(draft, statements, &macros, source.len())?;
    Ok(Reading { tree, form: Some(form), comments, misplaced })
}
