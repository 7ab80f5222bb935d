//! Findings as the workflow commands of GitHub Actions.

use fortdiff_results::Severity;

use crate::Annotation;
use crate::terminal::printable;

pub fn annotations(annotations: &[Annotation]) -> String {
    let command = |annotation: &Annotation| {
        let finding = annotation.finding;
        let level = match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let (file, title) = (property(annotation.path), property(&format!("fortdiff {}", finding.rule.name)));
        format!("::{level} file={file},line={},title={title}::{}\n", finding.line, data(&annotation.text()))
    };
    annotations.iter().map(command).collect()
}

fn data(text: &str) -> String {
    let lines: Vec<String> = text.split('\n').map(|line| printable(line).replace('%', "%25")).collect();
    lines.join("%0A").replace("##[", "## [")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Lines for a log, in which neither a terminal nor the Actions runner finds a command.
pub fn inert(text: &str) -> String {
    let line = |line: &str| {
        // The runner skips leading blanks, and finds its older syntax anywhere in a line.
        let line = printable(line).replace("##[", "## [");
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line }
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}
