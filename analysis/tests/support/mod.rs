//! Parses and compares text as the command line would.

use std::path::Path;
use std::sync::Arc;

use fortdiff_analysis::{Settings, Surroundings, changed_procedures, explain};
use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{Options, Style, Suffix, parse, print_head};
use fortdiff_results::CodeDiff;
use fortdiff_semantics::ir::NoLibrary;
use fortdiff_tree::Document;

pub const PHRASING: Phrasing =
    Phrasing { print: |node| print_head(node, Style { anonymize: false }), disclosure: Disclosure::Full };

pub fn parsed(path: &Path, text: &str) -> Document {
    let document = parse(text.into(), Options { suffix: Suffix::of(path), ..Options::default() }).unwrap();
    assert!(
        document.unparsed.is_empty() || text.contains("not parse"),
        "{} does not parse:\n{text}",
        path.display()
    );
    document
}

pub fn compare(old: Document, new: Document) -> CodeDiff {
    let mut code = CodeDiff::new(Arc::new(old), Arc::new(new), (0, 0), PHRASING);
    let (changed_procedures, settings) = (&changed_procedures(&code).collect(), &Settings::default());
    let around =
        Surroundings { old: &NoLibrary, new: &NoLibrary, changed_procedures, settings, phrasing: PHRASING };
    code.explanation = explain(&code, (0, 0), around);
    code
}
