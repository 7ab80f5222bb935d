//! `--anonymize`. Every name, string and comment of these inputs has `qz`, and every long number `7777`.

use crate::support::{Folder, read};

fn has_secret(text: &str) -> bool {
    let is_secret_number = |word: &str| word.starts_with("7777") && word.len() < 12;
    text.to_lowercase().contains("qz") || text.split(|it: char| !it.is_alphanumeric()).any(is_secret_number)
}

/// The output of a command that shows secrets unless it is anonymized.
fn anonymized(folder: &Folder, command: &str) -> String {
    assert!(has_secret(&folder.run(command).out), "{command}");
    let run = folder.run(&format!("{command} --anonymize"));
    let pieces = run.out.lines().chain(run.err.lines()).flat_map(|line| line.split("},"));
    assert_eq!(pieces.filter(|text| has_secret(text)).collect::<Vec<_>>(), [""; 0], "{command}");
    run.out
}

#[test]
fn trees_and_edits_have_no_word_of_the_source() {
    let folder = Folder::repository();
    let [old, new] = ["old", "new"]
        .map(|side| ["F90", "c"].map(|suffix| read(&format!("tests/data/secrets/{side}.{suffix}"))));
    folder.commit("qzsubject", &[("qzdir/qzfile.F90", &old[0]), ("qzfile.c", &old[1]), ("qznotes", "qzone")]);
    folder.commit(
        "qzsubject",
        &[("qzdir/qzfile.F90", &new[0]), ("qzfile.c", &new[1]), ("qznotes", "qztwo"), ("qzbad.f90", "\0")],
    );
    let commands = [
        "parse .",
        "parse . --format xml",
        "parse . --format text",
        "parse . --format source",
        "log",
        "log --format xml",
        "git HEAD~1",
        "facts .",
        "facts log --all --format ntriples",
    ];
    for command in commands {
        assert!(anonymized(&folder, command).to_lowercase().contains("unroll"), "{command}");
    }
}

#[test]
fn the_results_of_the_analyses_have_no_word_of_the_source() {
    let (folder, both) = (Folder::repository(), read("tests/data/secrets/analysed.diff"));
    for other_side in ['+', '-'] {
        let lines = both.lines().filter(|line| !line.starts_with(other_side));
        let version: String = lines.map(|line| format!("{}\n", &line[1..])).collect();
        folder.commit("qzsubject", &[("qzfile.f90", &version)]);
    }
    let in_one_version = [
        "race",
        "unscoped-variable",
        "private-undefined",
        "false-assertion",
        "use-before-set",
        "unreachable-code",
        "stale-data",
        "transfer-in-loop",
    ];
    let assert_has = |command: &str, words: &[&str]| {
        let out = anonymized(&folder, command);
        for word in in_one_version.iter().chain(words) {
            assert!(out.contains(&format!("\"{word}\"")), "{command} lacks {word}");
        }
    };
    for command in
        ["analyze . --expand --control-tree --format json", "analyze . --format ntriples", "facts ."]
    {
        assert_has(command, &["stride", "sequential", "flow", "load", "store"]);
    }
    for command in
        ["git HEAD~1 --format json", "log --format xml", "facts log", "facts git HEAD~1 --format ntriples"]
    {
        assert_has(command, &["dependence-reversed", "iterations-changed", "rounding"]);
    }
}
