//! Findings as a SARIF 2.1.0 log, within the limits of GitHub's code scanning.

use fortdiff_diff::counted;
use fortdiff_results::Rule;
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::Annotation;
use crate::annotation::url_path;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub refuses a run with more results.
const MAX_RESULTS: usize = 25_000;
const MAX_DESCRIPTION: usize = 1024;

/// `failures` say which files could not be read, and why.
pub fn log(annotations: &[Annotation], failures: &[&str]) -> String {
    let (shown, dropped) = annotations.split_at(annotations.len().min(MAX_RESULTS));
    let mut rules: IndexMap<&str, &Rule> =
        shown.iter().map(|annotation| (annotation.finding.rule.name, annotation.finding.rule)).collect();
    rules.sort_keys();
    let results = shown.iter().map(|it| result(it, rules.get_index_of(it.finding.rule.name).unwrap_or(0)));
    let notification = |level: &str, text: &str| json!({"level": level, "message": message(text)});
    let mut notifications: Vec<Value> = failures.iter().map(|text| notification("error", text)).collect();
    if !dropped.is_empty() {
        notifications
            .push(notification("warning", &format!("{} left out", counted(dropped.len(), "finding"))));
    }
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "fortdiff",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.values().map(|it| rule(it)).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": failures.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
            "results": results.collect::<Value>(),
        }],
    });
    format!("{log}\n")
}

fn rule(rule: &Rule) -> Value {
    let description = |text: &str| json!({"text": text.chars().take(MAX_DESCRIPTION).collect::<String>()});
    let mut paragraphs = rule.explanation.split("\n\n").map(str::trim);
    let opening =
        paragraphs.find(|it| it.starts_with(|first: char| !"#|".contains(first)) && !it.contains("```"));
    json!({
        "id": rule.name,
        "shortDescription": description(rule.summary),
        "fullDescription": description(&opening.unwrap_or(rule.summary).replace('\n', " ")),
        "help": {"text": rule.explanation, "markdown": rule.explanation},
    })
}

/// Even in plain text, `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn result(annotation: &Annotation, rule_index: usize) -> Value {
    let (finding, disclosure, path) = (annotation.finding, annotation.disclosure, url_path(annotation.path));
    let artifact = json!({"uri": if path.starts_with('/') { format!("file://{path}") } else { path }});
    let mut result = json!({
        "ruleId": finding.rule.name,
        "ruleIndex": rule_index,
        "level": finding.severity.name(),
        "message": message(&annotation.text()),
        "locations": [{
            "physicalLocation": {"artifactLocation": artifact, "region": {"startLine": finding.line}},
            "logicalLocations": [{"fullyQualifiedName": finding.unit.reveal(disclosure)}],
        }],
        // `primaryLocationLineHash` is GitHub's own, which it computes and checks.
        "partialFingerprints": {"fortdiff/v1": annotation.fingerprint},
    });
    if finding.state.is_some() {
        result["baselineState"] = json!("new");
    }
    if let Some(fix) = finding.fix.reveal(disclosure) {
        let replacement =
            json!({"deletedRegion": {"startLine": fix.line}, "insertedContent": {"text": fix.text}});
        result["fixes"] = json!([{
            "description": message(finding.help.reveal(disclosure).map_or(finding.rule.summary, String::as_str)),
            "artifactChanges": [{"artifactLocation": artifact, "replacements": [replacement]}],
        }]);
    }
    result
}
