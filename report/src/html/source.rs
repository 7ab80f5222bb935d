//! One file's hunks, folds and findings. Rows are data, which the script draws when they come into view.

use std::collections::BTreeMap;
use std::ops::Range;

use fortdiff_results::{Disclosure, Finding, State};

use maud::{Markup, html};
use serde::Serialize;

use super::colours::{Cell, Colour, Palette};
use super::moves::MoveLinks;
use super::picture::picture;
use super::{badge, sentence};
use crate::terminal::printable;
use crate::view::{Hunk, Mark, Row, View};

/// The most rows that are drawn at once.
const CHUNK: usize = 150;

/// The row's kind as in `KINDS` of the script, its line numbers or 0, its text, and the old text if that differs.
#[derive(Serialize)]
struct RowData(u8, u32, u32, Cell, Option<Cell>);

pub(super) struct Source<'a> {
    view: &'a View<'a>,
    palettes: [Palette<'a>; 2],
    disclosure: Disclosure,
    /// The start of the ids of this file's notes.
    pub id: String,
    /// The most unchanged rows that a fold keeps at each of its ends.
    pub reach: usize,
    pub move_links: Option<&'a MoveLinks>,
}

pub(super) fn note_id(file: &str, is_new: bool, line: u32) -> String {
    format!("{file}-{}{}", if is_new { "new" } else { "old" }, line + 1)
}

pub(super) fn finding(finding: &Finding, disclosure: Disclosure) -> Markup {
    let is_fixed = finding.state == Some(State::Fixed);
    let level = if is_fixed { "fixed" } else { finding.severity.name() };
    html! {
        div.finding.(level) tabindex="-1" {
            div {
                p {
                    strong { (level) } " " span.rule title=(finding.rule.summary) { (finding.rule.name) } " "
                    span.quiet { @if is_fixed { "old " } "line " (finding.line) }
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
    pub fn new(
        view: &'a View<'a>,
        [old, new]: [&'a [Colour]; 2],
        id: String,
        reach: usize,
        disclosure: Disclosure,
    ) -> Self {
        let palettes = [Palette::new(&view.old, old), Palette::new(&view.new, new)];
        Self { view, palettes, disclosure, id, reach, move_links: None }
    }

    pub fn render(&self) -> Markup {
        let hunks = &self.view.hunks;
        let end_before = |index: usize| index.checked_sub(1).map_or(0, |before| hunks[before].rows.end);
        let is_one_sided = self.view.old.source.is_empty() || self.view.new.source.is_empty();
        html! {
            div.source.single[is_one_sided] {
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
                @if is_new_place && !hunk.headings.is_empty() {
                    h3 {
                        (printable(&hunk.headings.join(" · ")))
                        @if let Some(verdict) = hunk.verdict { " " (badge(verdict)) }
                    }
                    @if let Some(extent) = &hunk.extent { p.obstacle { "Differs: " (sentence(extent)) } }
                    @else if let Some(obstacle) = hunk.obstacle { p.obstacle { "Not proved: " (sentence(obstacle)) } }
                }
                @if !hunk.changes.is_empty() {
                    ul.changes { @for (kind, summary) in &hunk.changes { li { span.kind { (kind) } " " (sentence(summary)) } } }
                }
                @for (start, (&end, findings)) in starts.zip(&cuts) {
                    (self.rows(start..end))
                    @for found in findings { (finding(found, self.disclosure)) }
                }
            }
        }
    }

    fn rows(&self, range: Range<usize>) -> Markup {
        let is_lines = |row: &Row| matches!(row, Row::Lines { .. });
        let runs = self.view.rows[range].chunk_by(|left, right| is_lines(left) && is_lines(right));
        html! {
            @for rows in runs.flat_map(|run| run.chunks(CHUNK)) {
                @if let Row::Note { old, new, text, other_end } = &rows[0] {
                    @let is_new = new.is_some();
                    @let id = note_id(&self.id, is_new, new.or(*old).unwrap_or(0));
                    @let target = other_end.map(|line| note_id(&self.id, !is_new, line)).or_else(|| self.move_links?.get(&id).cloned());
                    p.move.arrived[is_new] id=(id) tabindex="-1" {
                        a href=[target.map(|id| format!("#{id}"))] { (printable(text)) }
                    }
                } @else {
                    div.rows.pending data-count=(rows.len()) { (self.data(rows)) }
                }
            }
        }
    }

    fn fold(&self, range: Range<usize>) -> Markup {
        let rows = &self.view.rows[range];
        let left_out = rows.len().saturating_sub(self.reach.saturating_mul(2));
        html! {
            @if !rows.is_empty() {
                details.fold {
                    summary { (fortdiff_diff::counted(rows.len(), "unchanged line")) }
                    @if left_out > 0 {
                        div.rows { (self.data(&rows[..self.reach])) }
                        p.gap { (left_out) " lines are left out to keep this report small" }
                        div.rows { (self.data(&rows[rows.len() - self.reach..])) }
                    } @else {
                        div.rows { (self.data(rows)) }
                    }
                }
            }
        }
    }

    fn data(&self, rows: &[Row]) -> Markup {
        let row = |row: &Row| {
            let &Row::Lines { old, new, is_moved } = row else { return None };
            let kind = match self.view.mark(row) {
                Some(Mark::Changed) => 3,
                Some(Mark::Comment) => 1,
                mark => 2 * u8::from(is_moved || mark.is_some()),
            };
            let (before, after) =
                (old.map(|it| self.palettes[0].cell(it)), new.map(|it| self.palettes[1].cell(it)));
            let number = |line: Option<u32>| line.map_or(0, |line| line + 1);
            let (cell, other) = match (before, after) {
                (Some(before), Some(after)) if before != after => (after, Some(before)),
                (before, after) => (after.or(before)?, None),
            };
            Some(RowData(kind, number(old), number(new), cell, other))
        };
        let rows: Vec<RowData> = rows.iter().filter_map(row).collect();
        html! { template { (serde_json::to_string(&rows).expect("these types serialize without fail")) } }
    }
}
