//! The text report on one file, one commit, or all files together.

use anstyle::Style;
use fortdiff_diff::{counted, unit_word};
use fortdiff_results::{CodeDiff, Commit, Content, FileDiff, Finding, Verdict};
use fortdiff_tree::{Lines, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_width::UnicodeWidthStr;

use super::canvas::{BOLD, Canvas, NAMED, PLAIN, QUIET, WARNING, verdict_style};
use super::hunks::Painter;
use super::{Options, findings};
use crate::Tally;
use crate::remarks::{file_obstacle, remarks, title, verdict_counts, warnings};
use crate::view::{Hunk, Row, View, ViewOptions};

/// Verdicts line up at this column, or at the right edge of a narrower terminal.
const VERDICT_COLUMN: usize = 100;
/// The changed lines that are shown of a procedure that was proved equivalent.
const BRIEF_ROWS: usize = 4;

/// With more changed lines than this, a file that is not code gets only their count.
const MAX_TEXT_ROWS: usize = 60;

struct Writer {
    canvas: Canvas,
    options: Options,
}

pub fn file(diff: &FileDiff, options: Options) -> Vec<u8> {
    let mut writer = Writer { canvas: Canvas { out: Vec::new(), color: options.color }, options };
    writer.file(diff);
    writer.canvas.out
}

pub fn commit_heading(commit: &Commit, verdict: Verdict, options: Options) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color: options.color };
    canvas.text(WARNING, &format!("commit {}", commit.id.get(..12).unwrap_or(&commit.id)));
    canvas.text(
        PLAIN,
        &format!(
            " {} {} · ",
            commit.date.get(..10).unwrap_or_default(),
            commit.author.reveal(options.phrasing.disclosure)
        ),
    );
    canvas.text(verdict_style(verdict), verdict.name());
    canvas.text(QUIET, if commit.parents.len() > 1 { " · merge, against its first parent" } else { "" });
    canvas.end_line();
    canvas.text(BOLD, &format!("    {}", commit.subject.reveal(options.phrasing.disclosure)));
    canvas.end_line();
    canvas.end_line();
    canvas.out
}

pub fn commit_line(commit: &Commit, files: &[FileDiff], options: Options) -> Vec<u8> {
    let (mut canvas, verdict) = (Canvas { out: Vec::new(), color: options.color }, FileDiff::overall(files));
    canvas.text(WARNING, commit.id.get(..12).unwrap_or(&commit.id));
    canvas.text(verdict_style(verdict), &format!(" {:10} ", verdict.name()));
    canvas.text(PLAIN, commit.subject.reveal(options.phrasing.disclosure));
    if let Some(findings) = Tally::of_files(files).phrase() {
        canvas.text(BOLD, &format!(" · {findings}"));
    }
    canvas.end_line();
    canvas.out
}

/// Counts the unchanged includers that are not shown, and the differing files that are no part of the build.
pub fn left_out(includers: &[&FileDiff], outside_build: usize, options: Options) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color: options.color };
    if !includers.is_empty() {
        let counts =
            verdict_counts(includers.iter().copied()).map(|(it, count)| format!("{count} {}", it.name()));
        let (files, counts) = (counted(includers.len(), "more file"), Vec::from_iter(counts).join(", "));
        canvas.text(QUIET, &format!("{files} through a changed header: {counts}; --stat lists them"));
        canvas.end_line();
    }
    if outside_build > 0 {
        canvas.text(QUIET, &format!("{} outside this build", counted(outside_build, "differing file")));
        canvas.end_line();
    }
    if !canvas.out.is_empty() {
        canvas.end_line();
    }
    canvas.out
}

/// Such as `3 files: 2 changed, 1 cosmetic`. `ignored` counts the differing source files that ignore files hide.
pub fn totals(files: &[FileDiff], ignored: usize, options: Options) -> Vec<u8> {
    let mut canvas = Canvas { out: Vec::new(), color: options.color };
    canvas.text(
        BOLD,
        &if files.is_empty() { "no file differs".to_owned() } else { counted(files.len(), "file") },
    );
    let mut separator = ": ";
    for (verdict, count) in verdict_counts(files) {
        canvas.text(PLAIN, std::mem::replace(&mut separator, ", "));
        canvas.text(verdict_style(verdict), &format!("{count} {}", verdict.name()));
    }
    if let Some(findings) = Tally::of_files(files).phrase() {
        canvas.text(PLAIN, " · ");
        canvas.text(BOLD, &findings);
    }
    let failed = files.iter().filter(|file| file.failure().is_some()).count();
    if failed > 0 {
        canvas.text(WARNING, &format!(" · {failed} not compared"));
    }
    if ignored > 0 {
        let files = counted(ignored, "differing source file");
        canvas.text(WARNING, &format!(" · {files} ignored; see --no-ignore"));
    }
    canvas.end_line();
    canvas.out
}

impl Writer {
    fn file(&mut self, diff: &FileDiff) {
        let title = title(diff);
        let mut remarks = remarks(diff, self.options.phrasing.disclosure);
        let shows_hunks = !self.options.stat && diff.new_path.is_some();
        match &diff.content {
            Content::Same(_) | Content::Opaque(_) | Content::Failed(_) => {
                self.heading(&title, diff.verdict, &remarks)
            }
            Content::Text { old, new } => {
                let (old_lines, new_lines) = (Lines::new(old), Lines::new(new));
                let view = shows_hunks
                    .then(|| View::of_text((old, &old_lines), (new, &new_lines), self.options.context));
                let changed = view
                    .as_ref()
                    .map_or(0, |view| view.rows.iter().filter(|row| view.is_changed(row)).count());
                match view {
                    Some(_) if !self.options.unfold && changed > MAX_TEXT_ROWS => {
                        remarks.push(format!("{}; --unfold shows them", counted(changed, "changed line")));
                        self.heading(&title, diff.verdict, &remarks);
                    }
                    Some(view) if !view.hunks.is_empty() => self.hunks(&view, &title, diff.verdict, &remarks),
                    _ => {
                        remarks.extend(
                            (view.is_some() && diff.old_path.is_some() && remarks.is_empty())
                                .then(|| "line ends".to_owned()),
                        );
                        self.heading(&title, diff.verdict, &remarks);
                    }
                }
            }
            Content::Code(code) => {
                let is_quiet = diff.verdict <= Verdict::Cosmetic && !self.options.expand_cosmetic;
                self.code(code, &title, diff.verdict, remarks, shows_hunks && !is_quiet);
            }
        }
    }

    fn code(
        &mut self,
        code: &CodeDiff,
        title: &str,
        verdict: Verdict,
        mut remarks: Vec<String>,
        shows_hunks: bool,
    ) {
        let options = ViewOptions { context: self.options.context, phrasing: self.options.phrasing };
        let view =
            shows_hunks.then(|| View::of_code(code, (0, 0), options)).filter(|view| !view.hunks.is_empty());
        let (warnings, findings) = (warnings(code), code.all_findings());
        let obstacle = file_obstacle(code, options.phrasing.disclosure);
        let Some(view) = view else {
            let edits = if self.options.stat { code.edits().len() } else { 0 };
            remarks.extend((edits > 0 && remarks.is_empty()).then(|| counted(edits, "edit")));
            remarks.extend(warnings);
            remarks.extend(Tally::of(findings.iter().map(|&(finding, _)| finding)).phrase());
            self.heading(title, verdict, &remarks);
            if self.options.stat {
                self.units(code);
            } else {
                code.own_changes(options.phrasing.disclosure)
                    .filter(|_| code.folded.0.iter().all(|it| it.is_empty()))
                    .for_each(|change| self.named_change(change.kind.name(), &change.summary));
                obstacle.into_iter().for_each(|obstacle| self.obstacle(obstacle));
                findings
                    .iter()
                    .for_each(|(finding, _)| findings::paint(&mut self.canvas, finding, self.options));
            }
            return;
        };
        for warning in warnings.into_iter().chain(obstacle.map(|obstacle| format!("not proved: {obstacle}")))
        {
            self.canvas.text(WARNING, &format!("{title}: {warning}"));
            self.canvas.end_line();
        }
        self.hunks(&view, title, verdict, &remarks);
        let path = title.rsplit(" → ").next().unwrap_or(title);
        for arrival in &code.arrivals {
            if !arrival.is_edited() && arrival.code.explanation.findings.is_empty() {
                continue;
            }

            let view = View::of_code(&arrival.code, (arrival.old, arrival.new), options);
            self.hunks(&view, &format!("{} → {path}", arrival.from), Verdict::Changed, &[]);
            for finding in arrival.code.explanation.findings.iter().filter(|_| view.hunks.is_empty()) {
                findings::paint(&mut self.canvas, finding, self.options);
            }
        }
    }

    fn units(&mut self, code: &CodeDiff) {
        let disclosure = self.options.phrasing.disclosure;
        let mut findings: FxHashMap<String, Vec<&Finding>> = FxHashMap::default();
        for (finding, _) in code.all_findings() {
            findings.entry(finding.unit.reveal(disclosure).to_ascii_lowercase()).or_default().push(finding);
        }
        let arrived: FxHashSet<NodeId> = code.arrivals.iter().map(|it| it.new).collect();
        let departed: FxHashSet<NodeId> = code.departures.iter().map(|it| it.old).collect();
        for unit in code.units(disclosure) {
            let (document, node, remark) = match (unit.old, unit.new) {
                (Some(_), Some(new)) => (&code.new, new, counted(unit.edits, "edit")),
                (None, Some(new)) if arrived.contains(&new.id()) => (&code.new, new, "moved in".to_owned()),
                (None, Some(new)) => (&code.new, new, "added".to_owned()),
                (Some(old), None) if departed.contains(&old.id()) => (&code.old, old, "moved out".to_owned()),
                (Some(old), None) => (&code.old, old, "removed".to_owned()),
                (None, None) => continue,
            };
            let used = self.canvas.text(
                PLAIN,
                &format!("  {} {}", unit_word(node), self.options.phrasing.name(document, node)),
            );
            let path = unit.path(code, self.options.phrasing);
            let own = findings.get(&path.to_ascii_lowercase()).into_iter().flatten().copied();
            let extent = unit.extent.and_then(|it| it.phrase(disclosure));
            let remarks: Vec<String> =
                [remark].into_iter().chain(extent).chain(Tally::of(own).phrase()).collect();
            self.label(used, (verdict_style(unit.verdict), unit.verdict.name()), &remarks);
        }
    }

    fn hunks(&mut self, view: &View, title: &str, verdict: Verdict, mut remarks: &[String]) {
        let label_of = |hunk: &Hunk| {
            // A quiet hunk must not make its file look cosmetic.
            let is_aside = hunk.is_only_comments && hunk.verdict.is_none() && verdict > Verdict::Cosmetic;
            (!is_aside).then(|| hunk.verdict.unwrap_or(verdict))
        };
        let share_heading =
            |left: &Hunk, right: &Hunk| left.headings == right.headings && label_of(left) == label_of(right);
        for hunks in view.hunks.chunk_by(share_heading) {
            let (used, own) = (self.place(title, &hunks[0].headings), label_of(&hunks[0]));
            let label = own.map_or((QUIET, "comments"), |verdict| (verdict_style(verdict), verdict.name()));
            self.label(used, label, std::mem::take(&mut remarks));
            match hunks[0].extent.as_ref().filter(|_| own.is_some()) {
                Some(extent) => self.named_change("differs", extent),
                None => hunks[0].obstacle.into_iter().for_each(|obstacle| self.obstacle(obstacle)),
            }
            if own == Some(Verdict::Equivalent) && !self.options.expand_equivalent {
                self.briefly(view, hunks);
                continue;
            }
            for hunk in hunks {
                hunk.changes.iter().for_each(|(kind, summary)| self.named_change(kind, summary));
                Painter::new(&mut self.canvas, view, self.options).paint(&view.rows[hunk.rows.clone()]);
                self.canvas.end_line();
                self.findings(&hunk.findings);
            }
        }
    }

    /// What was proved needs no reading: its sentences, and the first few of its changed lines.
    fn briefly(&mut self, view: &View, hunks: &[Hunk]) {
        let changes = hunks.iter().flat_map(|hunk| &hunk.changes);
        changes.for_each(|(kind, summary)| self.named_change(kind, summary));
        let rows = hunks.iter().flat_map(|hunk| &view.rows[hunk.rows.clone()]);
        let mut rows = rows.filter(|row| view.has_code_change(row));
        let shown: Vec<Row> = rows.by_ref().take(BRIEF_ROWS).cloned().collect();
        Painter::new(&mut self.canvas, view, self.options).paint(&shown);
        if let hidden @ 1.. = rows.count() {
            let hidden = counted(hidden, "more changed line");
            self.canvas.text(QUIET, &format!("  … {hidden}; see --show-equivalent"));
            self.canvas.end_line();
        }
        self.canvas.end_line();
        hunks.iter().for_each(|hunk| self.findings(&hunk.findings));
    }

    fn findings(&mut self, found: &[(usize, &Finding)]) {
        found.iter().for_each(|(_, finding)| findings::paint(&mut self.canvas, finding, self.options));
        if !found.is_empty() {
            self.canvas.end_line();
        }
    }

    fn obstacle(&mut self, obstacle: &str) {
        let used = self.canvas.text(QUIET, "  not proved:");
        findings::flow(&mut self.canvas, used, QUIET, obstacle, self.options.width);
    }

    fn named_change(&mut self, kind: &str, summary: &str) {
        self.canvas.text(NAMED, &format!("  {kind}: "));
        self.canvas.text(PLAIN, summary);
        self.canvas.end_line();
    }

    fn heading(&mut self, title: &str, verdict: Verdict, remarks: &[String]) {
        let used = self.place(title, &[]);
        self.label(used, (verdict_style(verdict), verdict.name()), remarks);
    }

    /// Starts a line with a file and a place in it, and returns the columns used.
    fn place(&mut self, title: &str, headings: &[String]) -> usize {
        let mut used = self.canvas.text(BOLD, title);
        for heading in headings {
            used += self.canvas.text(QUIET, " · ") + self.canvas.text(BOLD, heading);
        }
        used
    }

    /// Ends a line that has `used` columns with a label on the right.
    fn label(&mut self, used: usize, (style, label): (Style, &str), remarks: &[String]) {
        let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
        let edge = self.options.width.map_or(VERDICT_COLUMN, |width| {
            if self.options.side_by_side { width } else { width.min(VERDICT_COLUMN) }
        });
        self.canvas.blanks(edge.saturating_sub(used + label.len() + remarks.width() + 1).max(2));
        self.canvas.text(style, label);
        self.canvas.text(PLAIN, &remarks);
        self.canvas.end_line();
    }
}
