//! Parses and compares text as the command line would.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fortdiff_analysis::{Compared, Context, Settings};
use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{Options, Style, Suffix, parse, print_head};
use fortdiff_results::{CodeDiff, Extent, Finding, Verdict};
use fortdiff_semantics::index::{Index, Presence, Version};
use fortdiff_tree::{Document, Kind};

pub const PHRASING: Phrasing =
    Phrasing { print: |node| print_head(node, Style { anonymize: false }), disclosure: Disclosure::Full };

/// A file in the old version of a program and in the new one.
#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    pub texts: [String; 2],
}

/// What a comparison says of all its files.
pub struct Outcome {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub obstacles: Vec<String>,
    /// Of the procedures, with their names.
    pub extents: Vec<(Vec<u8>, Extent)>,
}

fn parsed_anyhow(path: &Path, text: &str) -> Document {
    parse(text.into(), Options { suffix: Suffix::of(path), ..Options::default() }).unwrap()
}

pub fn parsed(path: &Path, text: &str) -> Document {
    let document = parsed_anyhow(path, text);
    assert!(
        document.unparsed.is_empty() || text.contains("not parse"),
        "{} does not parse:\n{text}",
        path.display()
    );
    document
}

/// Fails on a statement that does not parse.
pub fn compare(files: &[File]) -> Outcome {
    files.iter().for_each(|file| file.texts.iter().for_each(|text| drop(parsed(&file.path, text))));
    compare_any(files, &Settings::default())
}

pub fn compare_any(files: &[File], settings: &Settings) -> Outcome {
    let document = |file: &File, version: usize| Arc::new(parsed_anyhow(&file.path, &file.texts[version]));
    let (unchanged, changed): (Vec<&File>, Vec<&File>) =
        files.iter().partition(|it| it.texts[0] == it.texts[1]);
    let tree: Vec<_> = unchanged.into_iter().map(|file| (file.path.clone(), document(file, 0))).collect();
    let (mut index, mut diffs) = (Index::new(&tree), Vec::new());
    for file in changed {
        let code = CodeDiff::new(document(file, 0), document(file, 1), (0, 0), PHRASING);
        let old = index.add(file.path.clone(), Presence::Only(Version::Old), code.old.clone());
        let new = index.add(file.path.clone(), Presence::Only(Version::New), code.new.clone());
        diffs.push((code, old, new));
    }
    let context = Context::new(&index, settings, PHRASING);
    let changes: Vec<_> = diffs
        .iter()
        .map(|(code, old, new)| Compared { code, old: index.parsed(*old), new: index.parsed(*new) })
        .collect();
    let impact = context.impact(&changes);
    let explanations: Vec<_> = changes.iter().map(|&compared| context.explain(compared, &impact)).collect();
    let mut outcome = Outcome {
        verdict: Verdict::Identical,
        findings: Vec::new(),
        obstacles: Vec::new(),
        extents: Vec::new(),
    };
    for &file in &impact.unchanged_files {
        let (root, document) = (index.parsed(file), index.document(file).unwrap());
        let code = &CodeDiff::new(document.clone(), document.clone(), (0, 0), PHRASING);
        outcome.findings.extend(context.explain(Compared { code, old: root, new: root }, &impact).findings);
    }
    diffs.iter_mut().zip(explanations).for_each(|((code, ..), explanation)| code.explanation = explanation);
    let so_far = diffs.iter().map(|(code, old, new)| {
        (Compared { code, old: index.parsed(*old), new: index.parsed(*new) }, code.verdict())
    });
    let mut conclusions = context.prove_across_files(&so_far.collect::<Vec<_>>(), &|_| false).into_iter();
    for (mut code, old, new) in diffs {
        conclusions.next().flatten().into_iter().for_each(|it| it.add_to(&mut code.explanation));
        outcome.verdict = outcome.verdict.max(code.verdict());
        outcome
            .obstacles
            .extend(code.explanation.obstacle.reveal(PHRASING.disclosure).map(|it| it.text.clone()));
        outcome.obstacles.extend(code.explanation.proofs.obstacles(PHRASING.disclosure).map(str::to_owned));
        for (id, extent) in
            context.extents(Compared { code: &code, old: index.parsed(old), new: index.parsed(new) })
        {
            let name = code.new.tree.node(id).child(Kind::Name);
            outcome.extents.extend(name.map(|it| (it.value().to_vec(), extent)));
        }
        outcome.findings.extend(code.explanation.findings.iter().flat_map(Finding::by_variable).cloned());
    }
    outcome
}
