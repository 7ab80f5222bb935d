//! The page around the files: its header, its list of files and its script.

use fortdiff_results::Verdict;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::{badge, file_id, payload, picture};
use crate::Tally;
use crate::remarks::promise;
use crate::terminal::printable;

/// Should text ever get past the escaping, it can still load and send nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'";
/// The parts share one scope.
const SCRIPT: [&str; 8] = [
    include_str!("script/page.js"),
    include_str!("script/rows.js"),
    include_str!("script/memory.js"),
    include_str!("script/filters.js"),
    include_str!("script/navigation.js"),
    include_str!("script/find.js"),
    include_str!("script/copying.js"),
    include_str!("script/start.js"),
];
const KEYS: [(&str, &str); 7] = [
    ("jk", "hunk"),
    ("np", "file"),
    ("fF", "finding"),
    ("r", "reviewed"),
    ("/", "filter"),
    ("s", "find"),
    ("t", "theme"),
];

/// A file as the list and its own heading show it.
pub(super) struct Entry {
    pub title: String,
    pub verdict: Option<Verdict>,
    pub tally: Tally,
    pub remarks: Vec<String>,
    pub is_open: bool,
    pub findings: usize,
    pub shown_rows: usize,
    pub payload: Vec<u8>,
    /// Changes with the path and with either version, so that a mark as reviewed does not outlive them.
    pub digest: String,
}

pub(super) struct Page<'a> {
    pub name: &'a str,
    pub headline: Markup,
    pub versions: Option<&'a [String; 2]>,
    /// What stands above the files.
    pub lead: Markup,
    pub verdicts: Vec<(Verdict, usize)>,
    pub tally: Tally,
    pub entries: Vec<Entry>,
}

pub(super) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let hasher = parts
        .into_iter()
        .fold(Sha256::new(), |all, it| all.chain_update(it.len().to_string()).chain_update(it));
    hex::encode(&hasher.finalize()[..12])
}

fn tally_badge(tally: Tally) -> Markup {
    let class = match tally {
        Tally { errors: 1.., .. } => "error",
        Tally { warnings: 1.., .. } => "warning",
        _ => "fixed",
    };
    html! { @if let Some(phrase) = tally.phrase() { span.tally.(class) { (phrase) } } }
}

fn link(index: usize, entry: &Entry) -> Markup {
    let path = printable(entry.title.rsplit(" → ").next().unwrap_or_default());
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    html! {
        a href={"#" (file_id(index))} title=(printable(&entry.title)) {
            span.name { (name) }
            @if let Some(verdict) = entry.verdict { (badge(verdict)) }
            span.folder { (folder) }
            (tally_badge(entry.tally))
        }
    }
}

fn file(index: usize, entry: &Entry) -> Markup {
    html! {
        details.file id=(file_id(index)) tabindex="-1" open[entry.is_open] data-verdict=[entry.verdict.map(Verdict::name)]
            data-alarms=(entry.tally.alarms()) data-findings=(entry.findings) data-digest=(entry.digest) {
            summary {
                h2 { (printable(&entry.title)) }
                span.quiet { (printable(&entry.remarks.join("; "))) }
                (tally_badge(entry.tally))
                @if let Some(verdict) = entry.verdict { (badge(verdict)) }
                label.reviewed { input type="checkbox"; "Reviewed" }
            }
            div.body.packed style={"--count:" (entry.shown_rows)} data-count=(entry.shown_rows) {}
        }
    }
}

impl Page<'_> {
    fn navigation(&self) -> Markup {
        html! {
            nav aria-label="Files" {
                input #search type="search" placeholder="Filter by path" aria-label="Filter by path" autocomplete="off";
                input #find type="search" placeholder="Find in the sources" aria-label="Find in the sources" autocomplete="off";
                div.filters {
                    @for (verdict, count) in &self.verdicts {
                        label { input type="checkbox" name="verdict" value=(verdict.name()) checked autocomplete="off"; (badge(*verdict)) " " (count) }
                    }
                    @if self.tally.alarms() > 0 && !self.verdicts.is_empty() {
                        label { input #alarms type="checkbox" autocomplete="off"; "only with findings" }
                    }
                    label { input #unreviewed type="checkbox" autocomplete="off"; "only not reviewed" }
                }
                p #counts .quiet {}
                ul { @for (index, entry) in self.entries.iter().enumerate() { li { (link(index, entry)) } } }
                p.keys {
                    @for (keys, action) in KEYS { span { @for key in keys.chars() { kbd { (key) } } " " (action) } }
                }
            }
        }
    }

    fn header(&self) -> Markup {
        html! {
            header {
                h1 { "fortdiff" }
                p { (self.headline) " " (tally_badge(self.tally)) }
                button #print type="button" { "Print" }
                button #theme type="button" { "Light or dark" }
                @if let Some([old, new]) = self.versions {
                    p.versions { "Old, on the left: " code { (printable(old)) } ". New, on the right: " code { (printable(new)) } "." }
                }
                @if !self.verdicts.is_empty() {
                    details.legend {
                        summary { "What the verdicts mean" }
                        ul { @for verdict in Verdict::ALL { li { (badge(verdict)) " " (promise(verdict)) } } }
                    }
                }
            }
        }
    }

    pub fn render(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "fortdiff: " (self.name) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body data-digest=(digest(self.entries.iter().map(|it| it.digest.as_bytes()))) {
                    (self.header())
                    (self.navigation())
                    main {
                        noscript { p.obstacle { "The source lines need JavaScript." } }
                        (self.lead)
                        p #nothing hidden[!self.entries.is_empty()] { "No file to show." }
                        @for (index, entry) in self.entries.iter().enumerate() { (file(index, entry)) }
                    }
                    @for (count, pack) in payload::packs(&Vec::from_iter(self.entries.iter().map(|it| &it.payload[..]))) {
                        template data-files=(count) { (pack) }
                    }
                    p #status role="status" hidden {}
                    (picture::definitions())
                    script { (PreEscaped(SCRIPT.join("\n"))) }
                }
            }
        };
        page.into_string() + "\n"
    }
}
