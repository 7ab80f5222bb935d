//! Findings as a GitLab Code Quality report.

use fortdiff_results::Severity;
use serde_json::{Value, json};

use crate::Annotation;

pub fn code_quality(annotations: &[Annotation]) -> String {
    let entry = |annotation: &Annotation| {
        let Annotation { finding, disclosure, .. } = *annotation;
        let help = finding.help.reveal(disclosure).map_or(String::new(), |help| format!("; {help}"));
        json!({
            "description": format!("{}{help}", finding.message(disclosure)),
            "check_name": finding.rule.name,
            "fingerprint": annotation.fingerprint,
            "severity": match finding.severity {
                Severity::Error => "critical",
                Severity::Warning => "major",
                Severity::Note => "info",
            },
            "location": {"path": annotation.path, "lines": {"begin": finding.line}},
        })
    };
    format!("{}\n", annotations.iter().map(entry).collect::<Value>())
}
