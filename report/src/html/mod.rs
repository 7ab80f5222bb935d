//! A report as one HTML page that needs no network.

mod colours;
mod moves;
mod picture;
mod source;

use colours::{Colour, colours};
use fortdiff_diff::{Phrasing, counted};
use fortdiff_results::{Affected, CodeDiff, Content, FileDiff, Verdict};
use fortdiff_tree::Lines;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use moves::MoveLinks;
use rustc_hash::FxHashMap;
use source::Source;

use crate::remarks::{chain, file_obstacle, overview, promise, remarks, title, verdict_counts, warnings};
use crate::terminal::printable;
use crate::view::{View, ViewOptions};
use crate::{Checked, Tally};

/// Should text ever get past the escaping, it can still load and send nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'";
/// With more source than this, a fold keeps only [`SHORT_REACH`] lines at each end.
const WHOLE_SOURCE_BYTES: usize = 4 << 20;
const SHORT_REACH: usize = 40;
const KEYS: [(&str, &str); 5] =
    [("jk", "hunk"), ("np", "file"), ("fF", "finding"), ("/", "filter"), ("t", "theme")];

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub context: usize,
    pub phrasing: Phrasing,
}

/// A file as the list and its own heading show it.
struct Entry {
    title: String,
    verdict: Option<Verdict>,
    tally: Tally,
    remarks: Vec<String>,
    is_open: bool,
    body: Markup,
}

fn file_id(index: usize) -> String {
    format!("file{}", index + 1)
}

fn reach(source_bytes: usize) -> usize {
    if source_bytes > WHOLE_SOURCE_BYTES { SHORT_REACH } else { usize::MAX }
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

/// `verdict` also counts the files that are left out.
pub fn comparison(
    files: &[FileDiff],
    verdict: Verdict,
    affected: Option<&[Affected]>,
    options: Options,
) -> String {
    let bytes = |file: &FileDiff| match &file.content {
        Content::Code(code) => code.new.source.len(),
        Content::Text { new, .. } => new.len(),
        _ => 0,
    };
    let reach = reach(files.iter().map(bytes).sum());
    let move_links = moves::links(files);
    let entry = |(index, file): (usize, &FileDiff)| {
        let tally = Tally::of_files(std::slice::from_ref(file));
        let body = match &file.content {
            Content::Code(code) => code_body(&move_links, index, code, options, reach),
            Content::Text { old, new } => {
                let (old_lines, new_lines) = (Lines::new(old), Lines::new(new));
                let view = View::of_text((old, &old_lines), (new, &new_lines), options.context);
                Source::new(&view, [&[], &[]], file_id(index), reach, options.phrasing.disclosure).render()
            }
            Content::Failed(reason) => html! { p.obstacle { (printable(reason)) } },
            Content::Same(_) | Content::Opaque(_) => html! {},
        };
        let is_open = (file.verdict > Verdict::Equivalent && file.new_path.is_some())
            || tally.alarms() > 0
            || files.len() == 1;
        Entry {
            title: title(file),
            verdict: Some(file.verdict),
            tally,
            remarks: remarks(file, options.phrasing.disclosure),
            is_open,
            body,
        }
    };
    let headline = html! { (badge(verdict)) " " (promise(verdict)) };
    let entries: Vec<Entry> = files.iter().enumerate().map(entry).collect();
    let (groups, disclosure) = (overview(files, options.phrasing), options.phrasing.disclosure);
    let lead = html! {
        @if !groups.is_empty() { ul.changes { @for group in &groups { li { (sentence(group)) } } } }
        @if let Some(units) = affected {
            details.obstacle {
                summary { (counted(units.len(), "unit")) " affected" }
                ul { @for it in units { li { (it.kind()) " " code { (printable(&it.unit.reveal(disclosure))) } ": " (printable(&chain(it, disclosure))) } } }
            }
        }
    };
    page(
        verdict.name(),
        [&headline, &lead],
        &verdict_counts(files).collect::<Vec<_>>(),
        Tally::of_files(files),
        &entries,
    )
}

pub fn analysis(files: &[Checked], options: Options) -> String {
    let flagged = || files.iter().filter(|file| !file.findings.is_empty());
    let reach = reach(flagged().map(|file| file.document.source.len()).sum());
    let entry = |(index, file): (usize, &Checked)| {
        let view = View::of_checked(file, options.context, options.phrasing.disclosure);
        let body = Source::new(
            &view,
            [&[], &colours(file.document)],
            file_id(index),
            reach,
            options.phrasing.disclosure,
        )
        .render();
        let tally = Tally::of(file.findings);
        Entry { title: file.path.to_owned(), verdict: None, tally, remarks: Vec::new(), is_open: true, body }
    };
    let headline =
        html! { (counted(files.len(), "file")) " analyzed, " (flagged().count()) " with findings." };
    let entries: Vec<Entry> = flagged().enumerate().map(entry).collect();
    page(
        "analysis",
        [&headline, &html! {}],
        &[],
        Tally::of(files.iter().flat_map(|file| file.findings)),
        &entries,
    )
}

fn code_body(
    move_links: &MoveLinks,
    index: usize,
    code: &CodeDiff,
    options: Options,
    reach: usize,
) -> Markup {
    let disclosure = options.phrasing.disclosure;
    let new_colours = colours(&code.new);
    let mut origin_colours: FxHashMap<&str, Vec<Colour>> = FxHashMap::default();
    for arrival in &code.arrivals {
        origin_colours.entry(&arrival.from).or_insert_with(|| colours(&arrival.code.old));
    }
    let render = |code: &CodeDiff, roots, old_colours: &[Colour], id: String| {
        let view =
            View::of_code(code, roots, ViewOptions { context: options.context, phrasing: options.phrasing });
        let mut source = Source::new(&view, [old_colours, &new_colours], id, reach, disclosure);
        source.move_links = Some(move_links);
        html! {
            @if view.hunks.is_empty() { @for found in &code.explanation.findings { (source::finding(found, disclosure)) } }
            (source.render())
        }
    };
    let obstacle = file_obstacle(code, disclosure);
    html! {
        @for warning in warnings(code) { p.obstacle { (warning) } }
        @if let Some(obstacle) = obstacle { p.obstacle { "Not proved: " (sentence(obstacle)) } }
        (render(code, (0, 0), &colours(&code.old), file_id(index)))
        @for (number, arrival) in code.arrivals.iter().enumerate() {
            h3.arrival { (options.phrasing.unit_path(&code.new, code.new.tree.node(arrival.new))) ", against its version in " (printable(&arrival.from)) }
            (render(&arrival.code, (arrival.old, arrival.new), &origin_colours[arrival.from.as_str()], format!("{}-moved{number}", file_id(index))))
        }
    }
}

fn tally_badge(tally: Tally) -> Markup {
    let class = match tally {
        Tally { errors: 1.., .. } => "error",
        Tally { warnings: 1.., .. } => "warning",
        _ => "fixed",
    };
    html! { @if let Some(phrase) = tally.phrase() { span.tally.(class) { (phrase) } } }
}

fn file_list(verdicts: &[(Verdict, usize)], tally: Tally, entries: &[Entry]) -> Markup {
    let parts = |entry: &Entry| {
        let path = printable(entry.title.rsplit(" → ").next().unwrap_or_default()).into_owned();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        (folder.to_owned(), name.to_owned())
    };
    html! {
        nav aria-label="Files" {
            input #search type="search" placeholder="Filter by path" aria-label="Filter by path";
            div.filters {
                @for (verdict, count) in verdicts {
                    label { input type="checkbox" name="verdict" value=(verdict.name()) checked; (badge(*verdict)) " " (count) }
                }
                @if tally.alarms() > 0 && !verdicts.is_empty() { label { input #alarms type="checkbox"; "only with findings" } }
            }
            ul {
                @for (index, entry) in entries.iter().enumerate() {
                    @let (folder, name) = parts(entry);
                    li {
                        a href={"#" (file_id(index))} title=(printable(&entry.title)) {
                            span.name { (name) }
                            @if let Some(verdict) = entry.verdict { (badge(verdict)) }
                            span.folder { (folder) }
                            (tally_badge(entry.tally))
                        }
                    }
                }
            }
            p.keys {
                @for (keys, action) in KEYS { span { @for key in keys.chars() { kbd { (key) } } " " (action) } }
            }
        }
    }
}

fn page(
    name: &str,
    [headline, lead]: [&Markup; 2],
    verdicts: &[(Verdict, usize)],
    tally: Tally,
    entries: &[Entry],
) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "fortdiff: " (name) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { "fortdiff" }
                    p { (headline) " " (tally_badge(tally)) }
                    button #theme type="button" { "Light or dark" }
                }
                (file_list(verdicts, tally, entries))
                main {
                    noscript { p.obstacle { "The source lines need JavaScript." } }
                    (lead)
                    p #nothing hidden[!entries.is_empty()] { "No file to show." }
                    @for (index, entry) in entries.iter().enumerate() {
                        details.file id=(file_id(index)) open[entry.is_open] data-verdict=[entry.verdict.map(Verdict::name)]
                            data-alarms=(entry.tally.alarms()) {
                            summary {
                                h2 { (printable(&entry.title)) }
                                span.quiet { (printable(&entry.remarks.join("; "))) }
                                (tally_badge(entry.tally))
                                @if let Some(verdict) = entry.verdict { (badge(verdict)) }
                            }
                            (entry.body)
                        }
                    }
                }
                (picture::definitions())
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string() + "\n"
}
