//! A report as one HTML page that needs no network.

mod colours;
mod moves;
mod page;
mod payload;
mod picture;
mod source;

use colours::{Colour, colours};
use fortdiff_diff::{Phrasing, counted};
use fortdiff_results::{CodeDiff, Comparison, Content, Disclosure, FileDiff, Finding, Pattern, Verdict};
use fortdiff_tree::Lines;
use maud::{Markup, html};
use moves::MoveLinks;
use page::{Entry, Page, digest};
use payload::Payload;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use source::{Source, finding_id};

use crate::remarks::{chain, extent_lines, file_obstacle, promise, remarks, title, verdict_counts, warnings};
use crate::terminal::printable;
use crate::view::{View, ViewOptions};
use crate::{Checked, Tally, overview};

/// With more changed lines than this, a file that is not code starts closed.
const MAX_OPEN_TEXT_ROWS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub context: usize,
    pub phrasing: Phrasing,
}

fn file_id(index: usize) -> String {
    format!("file{}", index + 1)
}

/// The id of the view of a procedure that came from another file.
fn arrival_id(index: usize, number: usize) -> String {
    format!("{}-moved{number}", file_id(index))
}

fn badge(verdict: Verdict) -> Markup {
    html! { span.badge.(verdict.name()) title=(promise(verdict)) { (verdict.name()) } }
}

/// A sentence that quotes source in backticks.
fn sentence(text: &str) -> Markup {
    html! {
        @for (index, part) in printable(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// An error or a warning, with its file and the id of the view that shows it.
struct Alarm<'a> {
    index: usize,
    path: &'a str,
    view: String,
    finding: &'a Finding,
}

/// Errors first, so that they need not be looked for among the hunks.
fn alarm_list(mut all: Vec<Alarm>, disclosure: Disclosure) -> Markup {
    all.retain(|it| it.finding.is_alarm());
    all.sort_by_key(|it| std::cmp::Reverse(it.finding.severity));
    html! {
        ul.alarms aria-label="Errors and warnings" hidden[all.is_empty()] {
            @for Alarm { index, path, view, finding } in all {
                li.(finding.severity.name()) data-file=(file_id(index)) {
                    a href={"#" (finding_id(&view, finding))} {
                        strong { (finding.severity.name()) } " " span.rule { (finding.rule.name) }
                        " line " (finding.line) " of " (printable(path.rsplit('/').next().unwrap_or(path))) ": "
                        (sentence(finding.message(disclosure)))
                    }
                }
            }
        }
    }
}

fn alarms_of(index: usize, file: &FileDiff) -> Vec<Alarm<'_>> {
    let Some(code) = file.code() else { return Vec::new() };
    let arrived = code.arrivals.iter().enumerate().map(|(number, it)| (arrival_id(index, number), &it.code));
    let mut all = Vec::new();
    for (view, code) in [(file_id(index), code)].into_iter().chain(arrived) {
        let alarm = |finding| Alarm { index, path: file.path(), view: view.clone(), finding };
        all.extend(code.explanation.findings.iter().map(alarm));
    }
    all
}

fn pattern_list(patterns: &[Pattern], files: &[FileDiff], disclosure: Disclosure) -> Markup {
    let link = |it: &Pattern| {
        let index = files.iter().position(|file| file.path() == it.example.path)?;
        Some(format!("#{}-new{}", file_id(index), it.example.line))
    };
    html! {
        ul.changes.patterns {
            @for it in patterns {
                li {
                    span.kind { "pattern" } " " (sentence(&overview::rewrite(it, disclosure))) " "
                    (overview::extent(it)) " " (badge(it.verdict)) " " a href=[link(it)] { "example" }
                }
            }
        }
    }
}

fn entry(index: usize, file: &FileDiff, move_links: &MoveLinks, options: Options) -> Entry {
    let (tally, disclosure) = (Tally::of_files(std::slice::from_ref(file)), options.phrasing.disclosure);
    let (mut payload, mut texts): (_, [&[u8]; 2]) = (Payload::default(), [b"", b""]);
    match &file.content {
        Content::Code(code) => {
            texts = [&code.old.source, &code.new.source];
            add_code(&mut payload, move_links, index, code, options);
        }
        Content::Text { old, new } => {
            texts = [old, new];
            let (old_lines, new_lines) = (Lines::new(old), Lines::new(new));
            let view = View::of_text((old, &old_lines), (new, &new_lines), options.context);
            Source::new(&view, file_id(index), disclosure).add_to(&mut payload, [&[], &[]]);
        }
        Content::Failed(reason) => payload.add(html! { p.obstacle { (printable(reason)) } }),
        Content::Same(_) | Content::Opaque(_) => {}
    }
    let is_long_text = file.code().is_none() && payload.shown_rows > MAX_OPEN_TEXT_ROWS;
    let needs_reading = file.verdict > Verdict::Equivalent && file.new_path.is_some() && !file.is_folded();
    let mut remarks = remarks(file, disclosure);
    if file.is_folded() {
        remarks.push("only repeated edits".to_owned());
    }
    Entry {
        title: title(file),
        verdict: Some(file.verdict),
        tally,
        remarks,
        is_open: needs_reading && !is_long_text || tally.alarms() > 0,
        findings: payload.findings,
        shown_rows: payload.shown_rows,
        payload: payload.json(),
        digest: digest([file.path().as_bytes(), texts[0], texts[1]]),
    }
}

/// `files` are those of the comparison that are to be shown.
pub fn comparison(whole: &Comparison, files: &[FileDiff], patterns: &[Pattern], options: Options) -> String {
    let (verdict, disclosure) = (FileDiff::overall(&whole.files), options.phrasing.disclosure);
    let move_links = moves::links(files);
    let mut entries: Vec<Entry> =
        files.par_iter().enumerate().map(|(index, file)| entry(index, file, &move_links, options)).collect();
    if let [only] = &mut entries[..] {
        only.is_open = true;
    }
    let groups =
        [extent_lines(files, options.phrasing), overview::relocations(files, options.phrasing)].concat();
    let lead = html! {
        (alarm_list(files.iter().enumerate().flat_map(|(index, file)| alarms_of(index, file)).collect(), disclosure))
        @if !groups.is_empty() { ul.changes { @for group in &groups { li { (sentence(group)) } } } }
        @if !patterns.is_empty() { (pattern_list(patterns, files, disclosure)) }
        @if let Some(units) = &whole.affected {
            details.obstacle {
                summary { (counted(units.len(), "unit")) " affected" }
                ul { @for it in units { li { (it.kind()) " " code { (printable(&it.unit.reveal(disclosure))) } ": " (printable(&chain(it, disclosure))) } } }
            }
        }
    };
    let page = Page {
        name: verdict.name(),
        headline: html! { (badge(verdict)) " " (promise(verdict)) },
        versions: whole.versions.as_ref(),
        lead,
        verdicts: verdict_counts(files).collect(),
        tally: Tally::of_files(files),
        entries,
    };
    page.render()
}

pub fn analysis(files: &[Checked], options: Options) -> String {
    let disclosure = options.phrasing.disclosure;
    let flagged: Vec<&Checked> = files.iter().filter(|file| !file.findings.is_empty()).collect();
    let (mut entries, mut alarms) = (Vec::new(), Vec::new());
    for (index, file) in flagged.iter().enumerate() {
        let (view, mut payload) = (View::of_checked(file, options.context, disclosure), Payload::default());
        Source::new(&view, file_id(index), disclosure).add_to(&mut payload, [&[], &colours(file.document)]);
        alarms.extend(file.findings.iter().map(|finding| Alarm {
            index,
            path: file.path,
            view: file_id(index),
            finding,
        }));
        entries.push(Entry {
            title: file.path.to_owned(),
            verdict: None,
            tally: Tally::of(file.findings),
            remarks: Vec::new(),
            is_open: true,
            findings: payload.findings,
            shown_rows: payload.shown_rows,
            payload: payload.json(),
            digest: digest([file.path.as_bytes(), &file.document.source]),
        });
    }
    let page = Page {
        name: "analysis",
        headline: html! { (counted(files.len(), "file")) " analyzed, " (flagged.len()) " with findings." },
        versions: None,
        lead: alarm_list(alarms, disclosure),
        verdicts: Vec::new(),
        tally: Tally::of(files.iter().flat_map(|file| file.findings)),
        entries,
    };
    page.render()
}

fn add_code(payload: &mut Payload, move_links: &MoveLinks, index: usize, code: &CodeDiff, options: Options) {
    let (disclosure, new_colours) = (options.phrasing.disclosure, colours(&code.new));
    let add_view = |payload: &mut Payload, code: &CodeDiff, roots, old_colours: &[Colour], id: String| {
        let view =
            View::of_code(code, roots, ViewOptions { context: options.context, phrasing: options.phrasing });
        for found in code.explanation.findings.iter().filter(|_| view.hunks.is_empty()) {
            payload.add(source::finding(&id, found, disclosure));
            payload.findings += 1;
        }
        let source = Source { move_links: Some(move_links), ..Source::new(&view, id, disclosure) };
        source.add_to(payload, [old_colours, &new_colours]);
    };
    payload.add(html! {
        @for warning in warnings(code) { p.obstacle { (warning) } }
        @if let Some(obstacle) = file_obstacle(code, disclosure) { p.obstacle { "Not proved: " (sentence(obstacle)) } }
    });
    add_view(payload, code, (0, 0), &colours(&code.old), file_id(index));
    let mut origin_colours: FxHashMap<&str, Vec<Colour>> = FxHashMap::default();
    for (number, arrival) in code.arrivals.iter().enumerate() {
        let name = options.phrasing.unit_path(&code.new, code.new.tree.node(arrival.new));
        let fate = if arrival.is_edited() { "its edits since it was in" } else { "as it was in" };
        payload.add(html! { h3.arrival { (printable(&name)) ", " (fate) " " (printable(&arrival.from)) } });
        let old_colours = origin_colours.entry(&arrival.from).or_insert_with(|| colours(&arrival.code.old));
        add_view(payload, &arrival.code, (arrival.old, arrival.new), old_colours, arrival_id(index, number));
    }
}
