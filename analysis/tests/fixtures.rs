//! Runs every rule on the fixtures. A finding that a fixture does not expect fails it, whatever its rule.
//!
//! Each file in `rules/` is named after a rule. A comment `expect: [RULE] SEVERITY [VARIABLE], ...` marks the
//! findings at its line; `RULE` is left out for the file's own.
//!
//! Each file in `changes/` holds cases. A case begins with `=== name: EXPECTATION, ...`, and its lines begin
//! with `-` or `+` if only one version has them. The text before the first case surrounds each, at `...`.
//! An expectation is a verdict, `RULE STATE [VARIABLE]`, `no RULE [STATE]`, or `because WORDS` for words that
//! the obstacle has.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fortdiff_analysis::{Context, Extras, Settings, alone, rules};
use fortdiff_results::{CodeDiff, Finding, Verdict};
use fortdiff_semantics::index::{Index, Presence};
use support::{PHRASING, compare, parsed};

fn files(folder: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn is_rule(name: &str) -> bool {
    rules().any(|rule| rule.name == name)
}

fn variable(finding: &Finding) -> &str {
    finding.variable.reveal(PHRASING.disclosure).map_or("", String::as_str)
}

/// What is wrong with a file of `rules/`.
fn rule_faults(path: &Path, text: &str) -> Vec<String> {
    let own = path.file_stem().unwrap().to_str().unwrap();
    if !is_rule(own) {
        return vec![format!("`{own}` is no rule")];
    }
    let mut expected = BTreeSet::new();
    for (line, text) in (1..).zip(text.lines()) {
        for mark in text.split_once("expect: ").into_iter().flat_map(|(_, marks)| marks.split(", ")) {
            let names_rule = !matches!(mark.split(' ').next(), Some("note" | "warning" | "error"));
            expected.insert((line, if names_rule { mark.to_owned() } else { format!("{own} {mark}") }));
        }
    }
    let findings = alone::survey(parsed(path, text).into(), PHRASING, Extras::default()).findings;
    let mark = |it: &Finding| {
        format!("{} {} {}", it.rule.name, it.severity.name(), variable(it)).trim_end().to_owned()
    };
    let found: BTreeSet<(usize, String)> = findings.iter().map(|it| (it.line, mark(it))).collect();

    let missed = expected.difference(&found).map(|(line, mark)| format!("{line}: `{mark}` was missed"));
    let unexpected =
        found.difference(&expected).map(|(line, mark)| format!("{line}: `{mark}` is not expected"));
    let mut faults: Vec<String> = missed.chain(unexpected).collect();
    if findings.iter().all(|it| it.rule.name != own) {
        faults.push(format!("nothing in it is a hit of `{own}`"));
    }
    faults
}

/// Whether a finding is of the rule, state and variable that some words name, as far as they go.
fn is_named(finding: &Finding, words: &[&str]) -> bool {
    [finding.rule.name, finding.state.unwrap().name(), variable(finding)].starts_with(words)
}

/// What is wrong with a case of `changes/`.
fn change_faults(code: &CodeDiff, expectations: &str) -> Vec<String> {
    let (findings, mut faults, mut expected) = (&code.explanation.findings, Vec::new(), Vec::new());
    let obstacles: Vec<&str> = code.explanation.proofs.obstacles(PHRASING.disclosure).collect();
    for expectation in expectations.split(", ") {
        let words: Vec<&str> = expectation.split(' ').collect();
        let holds = match &words[..] {
            [verdict] if Verdict::ALL.iter().any(|it| it.name() == *verdict) => {
                code.verdict().name() == *verdict
            }
            ["because", reason @ ..] => obstacles.iter().any(|it| it.contains(&reason.join(" "))),
            ["no", rule] | ["no", rule, "introduced" | "fixed"] if is_rule(rule) => {
                !findings.iter().any(|it| is_named(it, &words[1..]))
            }
            [rule, "introduced" | "fixed", ..] if is_rule(rule) => {
                expected.push(words.clone());
                findings.iter().any(|it| is_named(it, &words))
            }
            _ => {
                faults.push(format!("`{expectation}` names no verdict, rule or state"));
                continue;
            }
        };
        if !holds {
            faults.push(format!(
                "`{expectation}` does not hold; the verdict is {} {obstacles:?}",
                code.verdict().name()
            ));
        }
    }
    for finding in findings.iter().filter(|it| !expected.iter().any(|words| is_named(it, words))) {
        let words = format!("{} {} {}", finding.rule.name, finding.state.unwrap().name(), variable(finding));
        faults.push(format!("`{}` is not expected", words.trim_end()));
    }
    faults
}

/// Compares the two versions of a case within its frame.
fn compare_case(path: &Path, frame: &str, body: &str) -> CodeDiff {
    let without = |sign: char| {
        let lines = body.lines().filter(|line| !line.starts_with(sign));
        let code: String =
            lines.map(|line| format!("{}\n", line.strip_prefix(['-', '+']).unwrap_or(line))).collect();
        parsed(path, &if frame.contains("...\n") { frame.replace("...\n", &code) } else { code })
    };
    compare(without('+'), without('-'))
}

#[test]
fn each_rule_finds_its_hits_and_none_of_the_near_misses() {
    let mut faults = Vec::new();
    for path in files("rules") {
        let own = rule_faults(&path, &std::fs::read_to_string(&path).unwrap());
        faults.extend(own.iter().map(|fault| format!("{}:{fault}", path.display())));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_change_gets_its_verdict_and_findings() {
    let mut faults = Vec::new();
    for path in files("changes") {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut parts = text.split("=== ");
        let frame = parts.next().unwrap();
        for (title, body) in parts.map(|case| case.split_once('\n').unwrap()) {
            let (name, expectations) = title.split_once(": ").unwrap();
            let own = change_faults(&compare_case(&path, frame, body), expectations);
            faults.extend(own.iter().map(|fault| format!("{}: {name}: {fault}", path.display())));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_misspelt_rule_or_an_unexpected_finding_fails_a_fixture() {
    let code = compare_case(Path::new("x.f90"), "", "subroutine s(a)\n+return\na = 1\nend\n");
    assert!(change_faults(&code, "unreachable-code introduced, no race").is_empty());
    for wrong in
        ["changed", "unreachable-code introduced, no rase", "unreachable-code introduced, no race added"]
    {
        assert_eq!(change_faults(&code, wrong).len(), 1, "{wrong}");
    }

    let text =
        |mark: &str| format!("subroutine s(a)\na = t ! {mark}\nreturn\na = 1 ! expect: warning\nend\n");
    let count = |name: &str, mark: &str| rule_faults(Path::new(name), &text(mark)).len();
    assert_eq!(count("unreachable-code.f90", "expect: use-before-set warning t"), 0);
    assert_eq!(count("unreachable-code.f90", ""), 1);
    assert_eq!(count("unreachable-code.f90", "expect: use-before-sat warning t"), 2);
    assert_eq!(count("unreachable.f90", "expect: use-before-set warning t"), 1);
}

#[test]
fn a_rule_that_is_switched_off_reports_nothing() {
    for path in files("rules") {
        let document = parsed(&path, &std::fs::read_to_string(&path).unwrap());
        let own = path.file_stem().unwrap().to_str().unwrap();
        let settings = Settings { disabled: vec![own.to_owned()], ..Settings::default() };
        let extras = Extras { findings_only: true, ..Extras::default() };
        let no_files = Vec::new();
        let mut index = Index::new(&no_files);
        let file = index.add(Default::default(), Presence::Both, document.into());
        let findings = Context::new(&index, &settings, PHRASING).survey(index.added(file), extras).findings;
        assert!(findings.iter().all(|it| it.rule.name != own), "{own}");
    }
}

#[test]
fn every_rule_has_a_fixture() {
    let cases: String = files("changes").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    for rule in rules().map(|rule| rule.name) {
        let has_file = files("rules").iter().any(|path| path.file_stem().unwrap() == rule);
        let has_cases =
            cases.contains(&format!("{rule} introduced")) && cases.contains(&format!("no {rule}"));
        assert!(has_file || has_cases, "{rule}");
    }
}
