//! Parses the free-form files under each directory with both parsers, on one thread.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use fortdiff_parser::{Options, STACK_BYTES, Suffix, parse};
use fortdiff_tree::Form;

const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let directories: Vec<String> = std::env::args().skip(1).collect();
    ensure!(!directories.is_empty(), "usage: cargo run --release -p fortdiff-bench -- DIRECTORY...");
    let run = move || directories.iter().try_for_each(|directory| measure(Path::new(directory)));
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run)?.join().expect("the parsers do not panic")
}

fn measure(directory: &Path) -> Result<()> {
    let mut files = Vec::new();
    for entry in ignore::Walk::new(directory) {
        let path = entry?.into_path();
        let options = Options { suffix: Suffix::of(&path), ..Options::default() };
        if matches!(options.suffix, Suffix::Free { .. } | Suffix::Fixed { .. }) && path.is_file() {
            let document = parse(std::fs::read(&path)?, options)?;
            files.extend((document.form == Some(Form::Free)).then_some((document.source, options)));
        }
    }
    let megabytes = files.iter().map(|(source, _)| source.len()).sum::<usize>() as f64 / 1e6;
    let mut peer = tree_sitter::Parser::new();
    peer.set_language(&tree_sitter_fortran::LANGUAGE.into())?;
    let ours = megabytes
        / best_seconds(|| files.iter().for_each(|(source, options)| drop(parse(source.clone(), *options))));
    let theirs =
        megabytes / best_seconds(|| files.iter().for_each(|(source, _)| drop(peer.parse(source, None))));
    println!(
        "{}: {} files, {megabytes:.1} MB: fortdiff {ours:.0} MB/s, tree-sitter-fortran {theirs:.1} MB/s, {:.0} times",
        directory.display(),
        files.len(),
        ours / theirs
    );
    Ok(())
}

fn best_seconds(mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..ROUNDS).map(time).fold(f64::INFINITY, f64::min)
}
