//! Each file in `rules/` is named after a rule, and a comment `expect: SEVERITY [VARIABLE]` marks each hit.
//! Everything else in it is a near miss.
//!
//! Each file in `changes/` holds cases. A case begins with `=== name: expectations`, and its lines begin
//! with `-` or `+` if only one version has them. The text before the first case surrounds each, at `...`.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fortdiff_analysis::{Extras, alone, rules};
use support::{PHRASING, compare, parsed};

fn files(folder: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn each_rule_finds_its_hits_and_none_of_the_near_misses() {
    let mut faults = Vec::new();
    for path in files("rules") {
        let (rule, text) =
            (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let marks =
            (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("expect: ")?.1)));
        let expected: BTreeSet<String> =
            marks.flat_map(|(line, all)| all.split(", ").map(move |it| format!("{line}: {it}"))).collect();
        let findings = alone::survey(parsed(&path, &text).into(), PHRASING, Extras::default()).findings;
        let own = findings.iter().filter(|it| it.rule.name == rule);
        let found: BTreeSet<String> = own
            .map(|it| {
                format!(
                    "{}: {} {}",
                    it.line,
                    it.severity.name(),
                    it.variable.reveal(PHRASING.disclosure).map_or("", String::as_str)
                )
                .trim_end()
                .to_owned()
            })
            .collect();
        assert!(!expected.is_empty(), "{} marks no hit", path.display());
        faults.extend(expected.difference(&found).map(|it| format!("{}:{it} was missed", path.display())));
        faults.extend(
            found.difference(&expected).map(|it| format!("{}:{it} is a false alarm", path.display())),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// An expectation is a verdict, `RULE STATE [VARIABLE]`, `no RULE`, or words that the obstacle has after `because`.
#[test]
fn each_change_gets_its_verdict_and_findings() {
    let mut faults = Vec::new();
    for path in files("changes") {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut parts = text.split("=== ");
        let frame = parts.next().unwrap();
        for (title, body) in parts.map(|case| case.split_once('\n').unwrap()) {
            let version = |other: char| {
                let lines = body.lines().filter(|line| !line.starts_with(other));
                let code: String = lines
                    .map(|line| format!("{}\n", line.strip_prefix(['-', '+']).unwrap_or(line)))
                    .collect();
                parsed(&path, &if frame.contains("...\n") { frame.replace("...\n", &code) } else { code })
            };
            let code = compare(version('+'), version('-'));
            let findings = code.explanation.findings.iter();
            let said: Vec<String> = findings
                .map(|it| {
                    format!(
                        "{} {} {} ",
                        it.rule.name,
                        it.state.unwrap().name(),
                        it.variable.reveal(PHRASING.disclosure).map_or("", String::as_str)
                    )
                })
                .collect();
            let obstacles: Vec<&str> = code.explanation.proofs.obstacles(PHRASING.disclosure).collect();
            let has = |words: &str| said.iter().any(|it| it.starts_with(&format!("{words} ")));
            let holds = |expected: &str| match expected.split_once(' ') {
                None => code.verdict().name() == expected,
                Some(("no", rule)) => !has(rule),
                Some(("because", words)) => obstacles.iter().any(|it| it.contains(words)),
                Some(_) => has(expected),
            };
            if !title.split_once(": ").unwrap().1.split(", ").all(holds) {
                faults.push(format!("{title}\n    got {} {said:?} {obstacles:?}", code.verdict().name()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_rule_has_a_fixture() {
    let cases: String = files("changes").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    for rule in rules().map(|rule| rule.name) {
        let has_file = files("rules").iter().any(|path| path.file_stem().unwrap() == rule);
        assert!(
            has_file
                || cases.contains(&format!("{rule} introduced")) && cases.contains(&format!("no {rule}")),
            "{rule}"
        );
    }
}
