//! One finding as text.

use anstyle::Style;
use fortdiff_results::{Finding, Severity, State};
use unicode_width::UnicodeWidthStr;

use super::Options;
use super::canvas::{ADDED, Canvas, PLAIN, QUIET, REMOVED, WARNING};

/// The margin of what follows a finding's first line.
const MARGIN: usize = 5;

pub fn finding(finding: &Finding, options: Options) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color: options.color };
    paint(&mut canvas, finding, options);
    canvas.out
}

pub(super) fn paint(canvas: &mut Canvas, finding: &Finding, options: Options) {
    let (width, disclosure) = (options.width, options.phrasing.disclosure);
    let (rule, line) = (finding.rule.name, finding.line);
    if finding.state == Some(State::Fixed) {
        let used = canvas.text(ADDED, "  fixed") + canvas.text(QUIET, &format!("[{rule}]"));
        return flow(
            canvas,
            used,
            QUIET,
            &format!("old line {line}: {}", finding.message(disclosure)),
            width,
        );
    }
    let style = match finding.severity {
        Severity::Error => REMOVED,
        Severity::Warning => WARNING.bold(),
        Severity::Note => QUIET,
    };
    let used = canvas.text(style, &format!("  {}[{rule}]", finding.severity.name()));
    flow(canvas, used, PLAIN, &format!("line {line}: {}", finding.message(disclosure)), width);
    if let Some(witness) = finding.witness.reveal(disclosure) {
        canvas.blanks(MARGIN - 1);
        flow(canvas, MARGIN - 1, PLAIN, witness, width);
    }
    for line in finding.listing.reveal(disclosure).iter().flat_map(|listing| listing.lines()) {
        canvas.blanks(MARGIN);
        canvas.text(QUIET, "| ");
        canvas.text(PLAIN, line);
        canvas.end_line();
    }
    if let Some(help) = finding.help.reveal(disclosure) {
        canvas.blanks(MARGIN);
        let used = MARGIN + canvas.text(QUIET, "help:");
        flow(canvas, used, PLAIN, help, width);
    }
}

/// Ends a line that has `used` columns with a blank and a sentence, which breaks between words.
pub(super) fn flow(canvas: &mut Canvas, mut used: usize, style: Style, text: &str, width: Option<usize>) {
    let mut line = String::new();
    for word in text.split(' ') {
        if used > MARGIN && width.is_some_and(|width| used + 1 + word.width() > width) {
            canvas.text(style, &std::mem::take(&mut line));
            canvas.end_line();
            used = MARGIN - 1;
            canvas.blanks(used);
        }
        line.extend([" ", word]);
        used += 1 + word.width();
    }
    canvas.text(style, &line);
    canvas.end_line();
}
