//! Lowering is total: a change to any one token of a procedure's statements changes its strict IR, unless
//! the tree stays the same.

use std::path::Path;
use std::sync::Arc;

use fortdiff_parser::{Options, Suffix, parse};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Index, Presence, Version, procedures};
use fortdiff_semantics::ir::Arena;
use fortdiff_tree::Document;

/// Each token that is listed is replaced by the next of its list.
const ALTERNATIVES: [&[&str]; 10] = [
    &["+", "-", "*", "/"],
    &["<", ">"],
    &["1", "2", "8", "4"],
    &["i", "n", "k"],
    &["x", "y"],
    &["a", "b"],
    &["real", "integer"],
    &["int", "long", "double"],
    &["exit", "cycle"],
    &["break", "continue"],
];

fn printed(document: Document) -> String {
    let (no_files, arena) = (Vec::new(), Arena::default());
    let mut index = Index::new(&no_files);
    let file = index.add(Default::default(), Presence::Both, Arc::new(document));
    let (program, root) = (Program::new(&index, Version::New, &arena), index.parsed(file));
    procedures(root.node)
        .into_iter()
        .map(|node| program.strict_procedure(root.at(node)).to_string())
        .collect()
}

/// The tokens after the line `marker` are changed.
fn check(name: &str, text: &str, marker: &str) {
    let options = Options { suffix: Suffix::of(Path::new(name)), ..Options::default() };
    let read = |text: &str| parse(text.into(), options).unwrap();
    let (original, ir) = (read(text), printed(read(text)));
    assert!(original.unparsed.is_empty());
    let (mut at, mut count) = (text.find(marker).unwrap() + marker.len(), 0);
    while at < text.len() {
        let length = text[at..].find(|it: char| !it.is_ascii_alphanumeric()).unwrap().max(1);
        let token = &text[at..at + length];
        if let Some(list) = ALTERNATIVES.iter().find(|list| list.contains(&token)) {
            let next = list[(list.iter().position(|it| *it == token).unwrap() + 1) % list.len()];
            let edited = read(&format!("{}{next}{}", &text[..at], &text[at + length..]));
            if !edited.tree.root().same_as(original.tree.root()) {
                let line = text[..at].lines().count();
                assert_ne!(printed(edited), ir, "{name}:{line}: `{token}` to `{next}`");
                count += 1;
            }
        }
        at += length;
    }
    assert!(count > 80, "only {count} tokens were changed");
}

#[test]
fn each_token_of_fortran_reaches_the_ir() {
    check("tokens.F90", include_str!("totality/tokens.F90"), "! statements");
}

#[test]
fn each_token_of_c_reaches_the_ir() {
    check("tokens.c", include_str!("totality/tokens.c"), "// statements");
}
