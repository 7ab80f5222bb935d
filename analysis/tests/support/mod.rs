//! Parses and compares text as the command line would.

use std::path::Path;
use std::sync::Arc;

use fortdiff_analysis::alone;
use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{Options, Style, Suffix, parse, print_head};
use fortdiff_results::CodeDiff;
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
    code.explanation = alone::explain(&code, PHRASING);
    code
}
