//! What opens a report of several files, the most important first.

use fortdiff_diff::counted;
use fortdiff_results::{FileDiff, Pattern, Severity, Verdict};

use super::Options;
use super::canvas::{ADDED, BOLD, Canvas, NAMED, PLAIN, QUIET, REMOVED, WARNING, verdict_style};
use super::findings::flow;
use crate::overview::{extent, relocations, rewrite};
use crate::remarks::{extent_lines, verdict_counts};
use crate::{Annotation, Tally};

/// The alarms that the overview lists. All are shown again with their lines.
const MAX_ALARMS: usize = 6;
/// With patterns to show, the groups of units that the overview lists.
const MAX_EXTENTS: usize = 4;
/// More cosmetic files than this are only counted.
const MAX_COSMETIC: usize = 10;
/// With fewer files, the alarms are found at a glance.
const MIN_FILES: usize = 4;

fn has_nothing_to_read(file: &FileDiff) -> bool {
    let is_plain = file.old_path == file.new_path && file.note.is_none();
    is_plain
        && file.verdict == Verdict::Cosmetic
        && file.code().is_some_and(|it| crate::remarks::warnings(it).is_empty())
}

/// The files that the report goes on to show. The overview counts the others.
pub fn files_to_show(files: Vec<&FileDiff>, options: Options) -> Vec<&FileDiff> {
    if options.stat || options.unfold {
        return files;
    }
    let counts_cosmetic =
        !options.expand_cosmetic && files.iter().filter(|it| has_nothing_to_read(it)).count() > MAX_COSMETIC;
    let is_counted = |file: &FileDiff| file.is_folded() || counts_cosmetic && has_nothing_to_read(file);
    files.into_iter().filter(|file| !is_counted(file) || file.has_alarm()).collect()
}

pub fn overview(files: &[FileDiff], patterns: &[Pattern], options: Options) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color: options.color };
    if files.len() >= MIN_FILES {
        alarms(&mut canvas, files, options);
    }
    let mut extents = extent_lines(files, options.phrasing);
    if !patterns.is_empty() && extents.len() > MAX_EXTENTS {
        let more = extents.split_off(MAX_EXTENTS).len();
        extents.push(format!("and {}; --stat lists each procedure", counted(more, "more group")));
    }
    for line in extents.into_iter().chain(relocations(files, options.phrasing)) {
        canvas.text(BOLD, &line);
        canvas.end_line();
    }
    end_section(&mut canvas);
    patterns.iter().for_each(|it| pattern(&mut canvas, it, options));
    end_section(&mut canvas);

    let shown = files_to_show(files.iter().collect(), options);
    let hidden =
        files.iter().filter(|file| shown.binary_search_by_key(&std::ptr::from_ref(*file), |it| *it).is_err());
    let (folded, cosmetic): (Vec<_>, Vec<_>) = hidden.partition(|it| it.is_folded());
    if !folded.is_empty() {
        let counts =
            verdict_counts(folded.iter().copied()).map(|(it, count)| format!("{count} {}", it.name()));
        let counts = Vec::from_iter(counts).join(", ");
        canvas.text(QUIET, &format!("{} with no other edit ({counts}); ", counted(folded.len(), "file")));
    }
    if !patterns.is_empty() {
        canvas.text(QUIET, "--unfold shows every place");
        canvas.end_line();
    }
    if !cosmetic.is_empty() {
        canvas.text(QUIET, &format!("{} cosmetic; --stat lists them", counted(cosmetic.len(), "file")));
        canvas.end_line();
    }
    end_section(&mut canvas);
    canvas.out
}

fn end_section(canvas: &mut Canvas) {
    if !canvas.out.is_empty() && !canvas.out.ends_with(b"\n\n") {
        canvas.end_line();
    }
}

fn alarms(canvas: &mut Canvas, files: &[FileDiff], options: Options) {
    let disclosure = options.phrasing.disclosure;
    let all = Annotation::of_comparison(files, disclosure);
    for Annotation { path, finding, .. } in all.iter().filter(|it| it.finding.is_alarm()).take(MAX_ALARMS) {
        let style = if finding.severity == Severity::Error { REMOVED } else { WARNING.bold() };
        let used = canvas.text(style, &format!("{}[{}]", finding.severity.name(), finding.rule.name));
        let text = format!("{path}:{}: {}", finding.line, finding.message(disclosure));
        flow(canvas, used, PLAIN, &text, options.width);
    }
    if let more @ 1.. = Tally::of_files(files).alarms().saturating_sub(MAX_ALARMS) {
        canvas.text(BOLD, &format!("and {more} more below"));
        canvas.end_line();
    }
    end_section(canvas);
}

fn pattern(canvas: &mut Canvas, pattern: &Pattern, options: Options) {
    let (disclosure, example) = (options.phrasing.disclosure, &pattern.example);
    canvas.text(NAMED, "pattern: ");
    canvas.text(BOLD, &rewrite(pattern, disclosure));
    canvas.text(PLAIN, &format!(" · {} · ", extent(pattern)));
    canvas.text(verdict_style(pattern.verdict), pattern.verdict.name());
    canvas.text(QUIET, &format!(" · as at {}:{}", example.path, example.line));
    canvas.end_line();
    // Without holes, the rewrite is its own example.
    if pattern.old.reveal(disclosure).contains("$1") {
        for (style, sign, statement) in [(REMOVED, "  -", &example.old), (ADDED, "  +", &example.new)] {
            let used = canvas.text(style, sign);
            flow(canvas, used, PLAIN, statement.reveal(disclosure), options.width);
        }
    }
}
