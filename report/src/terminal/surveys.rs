//! What `analyze` prints for a person.

use fortdiff_diff::counted;
use fortdiff_results::{Dependence, LoopSummary, Parallelism, Region, Survey, TransferSummary};

use super::canvas::{ADDED, BOLD, Canvas, NAMED, PLAIN, QUIET, WARNING};
use super::findings::{flow, paint};
use crate::Tally;

/// The dependences of a loop that are printed. JSON has them all.
const SHOWN: usize = 6;

/// With `is_brief`, only the heading and the findings.
pub fn survey(path: &str, survey: &Survey, color: bool, width: Option<usize>, is_brief: bool) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color };
    let parallel = survey.loops.iter().filter(|it| it.parallelism == Parallelism::Parallel).count();
    let tally = Tally::of(&survey.findings).phrase().map(|it| format!(" · {it}")).unwrap_or_default();
    canvas.text(BOLD, path);
    canvas.text(PLAIN, &format!(": {}, {parallel} parallel{tally}", counted(survey.loops.len(), "loop")));
    canvas.end_line();
    survey.findings.iter().for_each(|finding| paint(&mut canvas, finding, width));
    if is_brief {
        return canvas.out;
    }
    let mut units: Vec<(usize, &String)> = survey.loops.iter().map(|it| (it.line, &it.unit)).collect();
    units.extend(survey.transfers.iter().map(|it| (it.line, &it.unit)));
    units.extend(survey.control_trees.iter().map(|(unit, tree)| (tree.first_line, unit)));
    units.sort();
    let mut seen = rustc_hash::FxHashSet::default();
    for (_, unit) in units.into_iter().filter(|(_, unit)| seen.insert(*unit)) {
        canvas.end_line();
        canvas.blanks(2);
        canvas.text(NAMED, unit);
        canvas.end_line();
        survey.loops.iter().filter(|it| it.unit == *unit).for_each(|it| paint_loop(&mut canvas, it, width));
        survey.transfers.iter().filter(|it| it.unit == *unit).for_each(|it| paint_transfer(&mut canvas, it));
        survey
            .control_trees
            .iter()
            .filter(|it| it.0 == *unit)
            .for_each(|it| paint_region(&mut canvas, &it.1, 0));
    }
    canvas.end_line();
    canvas.out
}

fn paint_loop(canvas: &mut Canvas, summary: &LoopSummary, width: Option<usize>) {
    let margin = 8 + 2 * (summary.depth.min(20) - 1);
    canvas.number(QUIET, summary.line, 6);
    canvas.blanks(margin - 6);
    let name = summary.index.as_ref().map_or("loop:".to_owned(), |index| format!("{index} loop:"));
    let style = [ADDED, WARNING, QUIET][summary.parallelism as usize];
    let used =
        margin + canvas.text(PLAIN, &name) + canvas.text(style, &format!(" {}", summary.parallelism.name()));
    let mut clauses: Vec<String> =
        summary.reductions.iter().map(|(sign, name)| format!("reduction({sign}:{name})")).collect();
    if !summary.private.is_empty() {
        clauses.insert(0, format!("private({})", summary.private.join(", ")));
    }
    match &summary.obstacle {
        Some(obstacle) => flow(canvas, used, PLAIN, &format!("({obstacle})"), width),
        None if clauses.is_empty() => canvas.end_line(),
        None => flow(canvas, used, PLAIN, &format!("with {}", clauses.join(" ")), width),
    }
    let mut details: Vec<String> = summary.dependences.iter().take(SHOWN).map(describe).collect();
    details.extend(
        summary.dependences.len().checked_sub(SHOWN + 1).map(|more| format!("and {} more", more + 1)),
    );
    details.extend(summary.expansion.iter().flat_map(|text| text.lines()).map(|line| format!("| {line}")));
    for detail in details {
        canvas.blanks(margin + 4);
        canvas.text(QUIET, &detail);
        canvas.end_line();
    }
}

fn describe(
    Dependence { kind, variable, source_line, sink_line, vector, is_certain }: &Dependence,
) -> String {
    let doubt = if *is_certain { "" } else { "possible " };
    format!(
        "{doubt}{kind} on {variable}, line {source_line} to {sink_line}, distance ({})",
        vector.join(", ")
    )
}

fn paint_transfer(canvas: &mut Canvas, transfer: &TransferSummary) {
    canvas.number(QUIET, transfer.line, 6);
    let way = if transfer.direction == "load" { "to" } else { "from" };
    let bytes = transfer.bytes.as_ref().map(|bytes| format!(", {bytes} bytes")).unwrap_or_default();
    let count = match transfer.count.as_deref() {
        Some("1") => ", once".to_owned(),
        count => count.map(|count| format!(", {count} times")).unwrap_or_default(),
    };
    canvas.text(PLAIN, &format!("  {} moves {way} the device{bytes}{count}", transfer.variable));
    canvas.end_line();
}

fn paint_region(canvas: &mut Canvas, region: &Region, depth: usize) {
    canvas.number(QUIET, region.first_line, 6);
    canvas.blanks(2 + 2 * depth.min(40));
    canvas.text(PLAIN, region.kind);
    if region.last_line > region.first_line {
        canvas.text(PLAIN, &format!(" to line {}", region.last_line));
    }
    if region.has_barrier {
        canvas.text(WARNING, " barrier");
    }
    for (label, names) in [("live in", &region.live_in), ("live out", &region.live_out)] {
        if !names.is_empty() {
            canvas.text(QUIET, &format!("  {label}: {}", names.join(", ")));
        }
    }
    canvas.end_line();
    region.parts.iter().for_each(|part| paint_region(canvas, part, depth + 1));
}
