//! One file's hunks, folds and findings. Rows are data, which the script draws when they come into view.

use std::collections::BTreeMap;
use std::ops::Range;

use fortdiff_diff::counted;
use fortdiff_results::{Disclosure, Finding, State};

use super::colours::{Colour, Palette};
use super::moves::MoveLinks;
use super::payload::{Columns, Payload};
use super::picture::picture;
use super::{badge, sentence};
use crate::terminal::printable;
use crate::view::{Hunk, Row, View};
use maud::{Markup, html};

/// The most rows that are drawn at once.
const CHUNK: usize = 150;

pub(super) struct Source<'a> {
    pub view: &'a View<'a>,
    pub disclosure: Disclosure,
    /// The start of the ids of its lines, notes and findings.
    pub id: String,
    pub move_links: Option<&'a MoveLinks>,
}

pub(super) fn note_id(source: &str, is_new: bool, line: u32) -> String {
    format!("{source}-{}{}", if is_new { "from" } else { "to" }, line + 1)
}

pub(super) fn finding_id(source: &str, finding: &Finding) -> String {
    format!("{source}-finding{}", finding.ordinal + 1)
}

pub(super) fn finding(source: &str, finding: &Finding, disclosure: Disclosure) -> Markup {
    let id = finding_id(source, finding);
    let is_fixed = finding.state == Some(State::Fixed);
    let level = if is_fixed { "fixed" } else { finding.severity.name() };
    html! {
        div.finding.(level) id=(id) tabindex="-1" {
            div {
                p {
                    strong { (level) } " " span.rule title=(finding.rule.summary) { (finding.rule.name) } " "
                    a.quiet href={"#" (id)} { @if is_fixed { "old " } "line " (finding.line) }
                }
                p { (sentence(finding.message(disclosure))) }
                @if !is_fixed {
                    @if let Some(witness) = finding.witness.reveal(disclosure) { p.quiet { (sentence(witness)) } }
                    @if let Some(listing) = finding.listing.reveal(disclosure) { (listing_of(listing)) }
                    @if let Some(help) = finding.help.reveal(disclosure) { p { span.quiet { "Help: " } (sentence(help)) } }
                    @if let Some(fix) = finding.fix.reveal(disclosure) {
                        p.quiet { "Line " (fix.line) " would read:" }
                        (listing_of(&fix.text))
                    }
                }
            }
            @if let Some(drawn) = finding.picture.reveal(disclosure).filter(|_| !is_fixed) { (picture(drawn)) }
        }
    }
}

fn listing_of(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (printable(&line.replace('\t', "  "))) "\n" } } }
}

impl<'a> Source<'a> {
    pub fn new(view: &'a View<'a>, id: String, disclosure: Disclosure) -> Self {
        Self { view, disclosure, id, move_links: None }
    }

    /// The colours are those of the old version and of the new.
    pub fn add_to(&self, payload: &mut Payload, [old, new]: [&[Colour]; 2]) {
        let palettes = [Palette::new(&self.view.old, old), Palette::new(&self.view.new, new)];
        payload.add(self.render());
        payload.sources.push(Columns::new(self.id.clone(), self.view, &palettes));
        for hunk in &self.view.hunks {
            payload.findings += hunk.findings.len();
            payload.shown_rows += hunk.rows.len();
        }
    }

    fn render(&self) -> Markup {
        let hunks = &self.view.hunks;
        let end_before = |index: usize| index.checked_sub(1).map_or(0, |before| hunks[before].rows.end);
        let is_one_sided = self.view.old.source.is_empty() || self.view.new.source.is_empty();
        html! {
            div.source.single[is_one_sided] data-id=(self.id) {
                @if !is_one_sided { p.columns { span { "old" } span { "new" } } }
                @for (index, hunk) in hunks.iter().enumerate() {
                    (self.fold(end_before(index)..hunk.rows.start))
                    (self.hunk(hunk, index.checked_sub(1).map(|before| &hunks[before])))
                }
                (self.fold(end_before(hunks.len())..self.view.rows.len()))
            }
        }
    }

    fn hunk(&self, hunk: &Hunk, previous: Option<&Hunk>) -> Markup {
        let is_new_place =
            previous.is_none_or(|it| (&it.headings, it.verdict) != (&hunk.headings, hunk.verdict));
        // A finding stands under the last line of its statement that the hunk has.
        let row_of = |&(row, _): &(usize, &Finding)| row.clamp(hunk.rows.start, hunk.rows.end - 1);
        let mut cuts: BTreeMap<usize, Vec<&Finding>> = BTreeMap::from([(hunk.rows.end, Vec::new())]);
        for placed in &hunk.findings {
            cuts.entry(row_of(placed) + 1).or_default().push(placed.1);
        }
        let starts = [hunk.rows.start].into_iter().chain(cuts.keys().copied());
        html! {
            div.hunk tabindex="-1" {
                @if !hunk.headings.is_empty() {
                    h3.quiet[!is_new_place] {
                        (printable(&hunk.headings.join(" · ")))
                        @if let Some(verdict) = hunk.verdict.filter(|_| is_new_place) { " " (badge(verdict)) }
                    }
                }
                @if is_new_place {
                    @if let Some(extent) = &hunk.extent { p.obstacle { "Differs: " (sentence(extent)) } }
                    @else if let Some(obstacle) = hunk.obstacle { p.obstacle { "Not proved: " (sentence(obstacle)) } }
                }
                @if !hunk.changes.is_empty() {
                    ul.changes { @for (kind, summary) in &hunk.changes { li { span.kind { (kind) } " " (sentence(summary)) } } }
                }
                @for (start, (&end, findings)) in starts.zip(&cuts) {
                    (self.rows(start..end))
                    @for found in findings { (finding(&self.id, found, self.disclosure)) }
                }
            }
        }
    }

    fn rows(&self, range: Range<usize>) -> Markup {
        let is_lines = |row: &Row| matches!(row, Row::Lines { .. });
        let runs = self.view.rows[range.clone()].chunk_by(|left, right| is_lines(left) && is_lines(right));
        let mut next = range.start;
        let chunks = runs.flat_map(|run| run.chunks(CHUNK)).map(|rows| {
            next += rows.len();
            (next - rows.len(), rows)
        });
        html! {
            @for (start, rows) in chunks {
                @if let Row::Note { old, new, text, other_end } = &rows[0] {
                    @let is_new = new.is_some();
                    @let id = note_id(&self.id, is_new, new.or(*old).unwrap_or(0));
                    @let target = other_end.map(|line| note_id(&self.id, !is_new, line)).or_else(|| self.move_links?.get(&id).cloned());
                    p.move.arrived[is_new] id=(id) tabindex="-1" {
                        a href=[target.map(|id| format!("#{id}"))] { (printable(text)) }
                    }
                } @else {
                    div.rows.pending data-start=(start) data-count=(rows.len()) {}
                }
            }
        }
    }

    fn fold(&self, range: Range<usize>) -> Markup {
        let rows = &self.view.rows[range.clone()];
        let label = match rows.iter().filter(|row| self.view.is_changed(row)).count() {
            0 => counted(rows.len(), "unchanged line"),
            folded => format!("{}, {folded} with a repeated edit", counted(rows.len(), "line")),
        };
        html! { @if !rows.is_empty() { details.fold { summary { (label) } (self.rows(range)) } } }
    }
}
