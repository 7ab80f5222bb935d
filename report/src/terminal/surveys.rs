//! What `analyze` prints for a person.

use std::borrow::Cow;
use std::collections::BTreeMap;

use fortdiff_diff::{Disclosure, counted};
use fortdiff_results::{Dependence, LoopSummary, Parallelism, Region, Survey, TransferSummary};

use super::Options;
use super::canvas::{ADDED, BOLD, Canvas, NAMED, PLAIN, QUIET, WARNING};
use super::findings::{flow, paint};
use crate::Tally;

/// The dependences of a loop that are printed. JSON has them all.
const SHOWN: usize = 6;

/// What a survey has on one unit.
#[derive(Default)]
struct UnitSurvey<'a> {
    loops: Vec<&'a LoopSummary>,
    transfers: Vec<&'a TransferSummary>,
    control_trees: Vec<&'a Region>,
}

impl UnitSurvey<'_> {
    fn first_line(&self) -> Option<usize> {
        let loops = self.loops.iter().map(|it| it.line);
        let transfers = self.transfers.iter().map(|it| it.line);
        loops.chain(transfers).chain(self.control_trees.iter().map(|it| it.first_line)).min()
    }
}

/// Each unit with its path, in the order of their lines.
fn by_unit(survey: &Survey, disclosure: Disclosure) -> Vec<(Cow<'_, str>, UnitSurvey<'_>)> {
    let mut units: BTreeMap<Cow<str>, UnitSurvey> = BTreeMap::new();
    for summary in &survey.loops {
        units.entry(summary.unit.reveal(disclosure)).or_default().loops.push(summary);
    }
    for transfer in &survey.transfers {
        units.entry(transfer.unit.reveal(disclosure)).or_default().transfers.push(transfer);
    }
    for (unit, tree) in survey.control_trees.reveal(disclosure) {
        units.entry(unit.into()).or_default().control_trees.push(tree);
    }
    let mut units: Vec<_> = units.into_iter().collect();
    units.sort_by_cached_key(|(_, unit)| unit.first_line());
    units
}

/// With `options.stat`, only the heading and the findings.
pub fn survey(path: &str, survey: &Survey, options: Options) -> Vec<u8> {
    let (mut canvas, disclosure) =
        (Canvas { out: Vec::new(), color: options.color }, options.phrasing.disclosure);
    let parallel = survey.loops.iter().filter(|it| it.parallelism == Parallelism::Parallel).count();
    let tally = Tally::of(&survey.findings).phrase().map(|it| format!(" · {it}")).unwrap_or_default();
    canvas.text(BOLD, path);
    canvas.text(PLAIN, &format!(": {}, {parallel} parallel{tally}", counted(survey.loops.len(), "loop")));
    canvas.end_line();
    survey.findings.iter().for_each(|finding| paint(&mut canvas, finding, options));
    if options.stat {
        return canvas.out;
    }
    for (path, unit) in by_unit(survey, disclosure) {
        canvas.end_line();
        canvas.blanks(2);
        canvas.text(NAMED, &path);
        canvas.end_line();
        unit.loops.iter().for_each(|it| paint_loop(&mut canvas, it, options));
        unit.transfers.iter().for_each(|it| paint_transfer(&mut canvas, it, disclosure));
        unit.control_trees.iter().for_each(|it| paint_region(&mut canvas, it, 0));
    }
    canvas.end_line();
    canvas.out
}

fn paint_loop(canvas: &mut Canvas, summary: &LoopSummary, options: Options) {
    let (width, disclosure) = (options.width, options.phrasing.disclosure);
    let margin = 8 + 2 * (summary.depth.min(20) - 1);
    canvas.number(QUIET, summary.line, 6);
    canvas.blanks(margin - 6);
    let name = summary.index.reveal(disclosure).map_or("loop:".to_owned(), |index| format!("{index} loop:"));
    let style = [ADDED, WARNING, QUIET][summary.parallelism as usize];
    let used =
        margin + canvas.text(PLAIN, &name) + canvas.text(style, &format!(" {}", summary.parallelism.name()));
    let mut clauses: Vec<String> = summary
        .reductions
        .iter()
        .map(|(sign, name)| format!("reduction({sign}:{})", name.reveal(disclosure)))
        .collect();
    if !summary.private.is_empty() {
        let names: Vec<&str> = summary.private.iter().map(|name| name.reveal(disclosure)).collect();
        clauses.insert(0, format!("private({})", names.join(", ")));
    }
    match summary.obstacle.reveal(disclosure) {
        Some(obstacle) => flow(canvas, used, PLAIN, &format!("({obstacle})"), width),
        None if clauses.is_empty() => canvas.end_line(),
        None => flow(canvas, used, PLAIN, &format!("with {}", clauses.join(" ")), width),
    }
    let mut details: Vec<String> =
        summary.dependences.iter().take(SHOWN).map(|it| describe(it, disclosure)).collect();
    details.extend(
        summary.dependences.len().checked_sub(SHOWN + 1).map(|more| format!("and {} more", more + 1)),
    );
    details.extend(
        summary
            .expansion
            .reveal(disclosure)
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| format!("| {line}")),
    );
    for detail in details {
        canvas.blanks(margin + 4);
        canvas.text(QUIET, &detail);
        canvas.end_line();
    }
}

fn describe(
    Dependence { kind, variable, source_line, sink_line, vector, is_certain }: &Dependence,
    disclosure: Disclosure,
) -> String {
    let (variable, vector) = (variable.reveal(disclosure), vector.reveal(disclosure).join(", "));
    let doubt = if *is_certain { "" } else { "possible " };
    format!("{doubt}{kind} on {variable}, line {source_line} to {sink_line}, distance ({vector})")
}

fn paint_transfer(canvas: &mut Canvas, transfer: &TransferSummary, disclosure: Disclosure) {
    canvas.number(QUIET, transfer.line, 6);
    let way = if transfer.direction == "load" { "to" } else { "from" };
    let bytes = transfer.bytes.reveal(disclosure).map(|bytes| format!(", {bytes} bytes")).unwrap_or_default();
    let count = match transfer.count.reveal(disclosure).map(String::as_str) {
        Some("1") => ", once".to_owned(),
        count => count.map(|count| format!(", {count} times")).unwrap_or_default(),
    };
    canvas.text(
        PLAIN,
        &format!("  {} moves {way} the device{bytes}{count}", transfer.variable.reveal(disclosure)),
    );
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
