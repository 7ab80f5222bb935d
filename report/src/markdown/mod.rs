//! Reports in the Markdown of GitHub and GitLab: a summary, and a comment on one finding.

mod text;

use std::collections::BTreeMap;

use fortdiff_diff::{ChangeKind, Phrasing, counted};
use fortdiff_results::{
    Affected, Commit, Compatibility, Disclosure, FileDiff, Finding, InterfaceChange, Pattern, Severity,
    State, Verdict,
};
use text::{block, cell, code, sentence};

use crate::annotation::url_path;
use crate::remarks::{
    chain, extent_lines, long_line_note, promise, remarks, title, verdict_counts, warnings,
};
use crate::{Annotation, Checked, Tally, interfaces, overview};

const FINDINGS: &str = "Findings";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub phrasing: Phrasing,
    /// The most entries of one list. Lists get shorter until the whole has at most `max_bytes`.
    pub max_entries: usize,
    pub max_bytes: usize,
    /// The address that shows the new version of a file when its path is appended.
    pub source_url: Option<&'a str>,
    /// The fingerprints of the findings that have a comment of their own, and so need only one line.
    pub commented: &'a [String],
    /// Of these, a summary lists the breaking ones.
    pub interface: &'a [InterfaceChange],
    pub affected: Option<&'a [Affected]>,
    pub patterns: &'a [Pattern],
    /// The verdict on each build of the settings; `None` if it could not be compared.
    pub builds: &'a [(String, Option<Verdict>)],
    /// The findings always show. Any other list is folded if it would end beyond this many lines.
    pub max_open_lines: usize,
}

impl Options<'_> {
    /// For a report that stands alone. It fits a step summary of GitHub Actions.
    pub fn whole(phrasing: Phrasing) -> Self {
        Self {
            phrasing,
            max_entries: 1 << 16,
            max_bytes: 1_000_000,
            source_url: None,
            commented: &[],
            interface: &[],
            affected: None,
            patterns: &[],
            builds: &[],
            max_open_lines: usize::MAX,
        }
    }

    fn place(&self, path: &str, line: usize, is_new: bool) -> String {
        let place = |name: &str| code(&format!("{name}:{line}"));
        match self.source_url {
            Some(url) if is_new => {
                let name = path.rsplit('/').next().unwrap_or(path);
                format!("[{}]({url}{}#L{line})", place(name), url_path(path))
            }
            _ if is_new => place(path),
            _ => format!("old {}", place(path)),
        }
    }
}

/// A list under a heading.
struct Section {
    heading: &'static str,
    /// What stands before the entries.
    lead: &'static str,
    entries: Vec<String>,
    /// A longer list is folded.
    open_up_to: usize,
}

impl Section {
    fn list(heading: &'static str, entries: Vec<String>, open_up_to: usize) -> Self {
        Self { heading, lead: "", entries, open_up_to }
    }

    /// `lines_left` is how many more lines may stand open.
    fn render(&self, max_entries: usize, lines_left: &mut usize) -> String {
        const HEADING_LINES: usize = 2;
        let (heading, count) = (self.heading, self.entries.len());
        let mut body = format!("{}{}", self.lead, self.entries[..count.min(max_entries)].concat());
        if count > max_entries {
            body += &format!("\n… and {} more.\n", count - max_entries);
        }
        match count {
            0 => String::new(),
            _ if count <= self.open_up_to
                && (heading == FINDINGS || count + HEADING_LINES <= *lines_left) =>
            {
                *lines_left = lines_left.saturating_sub(count + HEADING_LINES);
                format!("\n#### {heading}\n\n{body}")
            }
            _ => format!("\n<details><summary>{heading} ({count})</summary>\n\n{body}\n</details>\n"),
        }
    }
}

fn assemble(opening: &str, sections: &[Section], options: &Options) -> String {
    let mut max_entries = options.max_entries;
    loop {
        let mut lines_left = options.max_open_lines;
        let rest: String =
            sections.iter().map(|section| section.render(max_entries, &mut lines_left)).collect();
        if opening.len() + rest.len() <= options.max_bytes || max_entries == 0 {
            return format!("{opening}{rest}");
        }
        max_entries = max_entries * 3 / 4;
    }
}

pub fn commit_heading(commit: &Commit, disclosure: Disclosure) -> String {
    format!(
        "\n## {} {}\n\n",
        code(commit.id.get(..12).unwrap_or(&commit.id)),
        code(commit.subject.reveal(disclosure))
    )
}

/// Such as "Results may differ in `gpu`; they stay the same in `cpu`."
fn promise_by_build(builds: &[(String, Option<Verdict>)]) -> String {
    let mut groups: BTreeMap<(u8, &str), Vec<String>> = BTreeMap::new();
    for (name, verdict) in builds {
        let outcome = match verdict {
            Some(Verdict::Changed) => (0, "may differ"),
            None => (1, "could not be compared"),
            Some(Verdict::Rounding) => (2, "may differ by rounding"),
            Some(Verdict::Directives) => (3, "depend only on the changed directives"),
            Some(Verdict::Identical | Verdict::Cosmetic | Verdict::Equivalent) => (4, "stay the same"),
        };
        groups.entry(outcome).or_default().push(code(name));
    }
    let clauses: Vec<String> =
        groups.iter().map(|((_, outcome), names)| format!("{outcome} in {}", names.join(", "))).collect();
    format!("Results {}.", clauses.join("; they "))
}

/// `verdict` also counts the files that are left out.
pub fn comparison(files: &[FileDiff], verdict: Verdict, options: &Options) -> String {
    let counts: Vec<String> =
        verdict_counts(files).map(|(it, count)| format!("{count} {}", it.name())).collect();
    let promised = if options.builds.is_empty() {
        promise(verdict).to_owned()
    } else {
        promise_by_build(options.builds)
    };
    let mut opening = format!("### fortdiff: {}\n\n{promised}", verdict.name());
    if !files.is_empty() {
        opening += &format!(" {}: {}.", counted(files.len(), "file"), counts.join(", "));
    }
    opening += &Tally::of_files(files).phrase().map_or("\n".to_owned(), |tally| format!(" **{tally}.**\n"));

    let bullets =
        |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", sentence(line))).collect::<Vec<_>>();
    let mut patterns = bullets(overview::relocations(files, options.phrasing));
    patterns.extend(options.patterns.iter().map(|it| pattern_entry(it, options)));
    let (folded, others): (Vec<&FileDiff>, Vec<&FileDiff>) = files.iter().partition(|file| file.is_folded());
    let (skipped, read): (Vec<&FileDiff>, Vec<&FileDiff>) =
        others.into_iter().partition(|file| file.verdict <= Verdict::Equivalent);
    let entries = |files: Vec<&FileDiff>| files.into_iter().map(|file| file_entry(file, options)).collect();
    let disclosure = options.phrasing.disclosure;
    let affected_entry = |it: &Affected| {
        format!(
            "- {} {}: {}\n",
            it.kind(),
            code(&it.unit.reveal(disclosure)),
            sentence(&chain(it, disclosure))
        )
    };
    let (directives, changes) = changes(files, options);
    let [alarms, notes] =
        finding_sections(&Annotation::of_comparison(files, options.phrasing.disclosure), options);
    let sections = [
        alarms,
        Section::list("What differs", bullets(extent_lines(files, options.phrasing)), usize::MAX),
        interface_section(options.interface, Compatibility::Breaking, 10, options),
        Section::list("Repeated edits", patterns, 10),
        Section::list("Fixed", fixed(files, options), 5),
        Section::list("To read", entries(read), 10),
        Section::list("Only repeated edits", entries(folded), 0),
        Section::list("No need to read", entries(skipped), 10),
        Section::list("Changes", changes, 10),
        Section {
            lead: "| Place | Unit | Change |\n|---|---|---|\n",
            ..Section::list("Directives", directives, 10)
        },
        Section::list("Affected", options.affected.into_iter().flatten().map(affected_entry).collect(), 10),
        notes,
    ];
    assemble(&opening, &sections, options)
}

fn pattern_entry(pattern: &Pattern, options: &Options) -> String {
    format!(
        "- {}: {}, **{}**, as at {}\n",
        sentence(&overview::rewrite(pattern, options.phrasing.disclosure)),
        overview::extent(pattern),
        pattern.verdict.name(),
        options.place(&pattern.example.path, pattern.example.line, true)
    )
}

fn interface_section(
    changes: &[InterfaceChange],
    compatibility: Compatibility,
    open_up_to: usize,
    options: &Options,
) -> Section {
    let disclosure = options.phrasing.disclosure;
    let entry = |it: &InterfaceChange| {
        format!(
            "- {}: {}\n",
            code(it.name.reveal(disclosure)),
            sentence(&interfaces::description(it, disclosure))
        )
    };
    Section::list(
        interfaces::heading(compatibility),
        interfaces::of(changes, compatibility).map(entry).collect(),
        open_up_to,
    )
}

/// For release notes.
pub fn interface_changes(changes: &[InterfaceChange], options: &Options) -> String {
    let opening = format!("### Public interface: {}\n", interfaces::totals(changes));
    assemble(
        &opening,
        &Compatibility::ALL.map(|it| interface_section(changes, it, usize::MAX, options)),
        options,
    )
}

pub fn analysis(files: &[Checked], options: &Options) -> String {
    let tally = Tally::of(files.iter().flat_map(|file| file.findings)).phrase();
    let tally = tally.as_deref().unwrap_or("no errors or warnings");
    let opening = format!("### fortdiff: {tally}\n\n{} analyzed.\n", counted(files.len(), "file"));
    assemble(
        &opening,
        &finding_sections(&Annotation::of_analysis(files, options.phrasing.disclosure), options),
        options,
    )
}

fn file_entry(file: &FileDiff, options: &Options) -> String {
    let disclosure = options.phrasing.disclosure;
    let mut remarks = remarks(file, disclosure);
    remarks.extend(file.failure().map(str::to_owned));
    if let Some(code) = file.code() {
        remarks.extend(warnings(code));
        let is_proved = |unit: &fortdiff_results::UnitDiff| unit.verdict == Verdict::Equivalent;
        let proved = code.units(disclosure).into_iter().filter(is_proved);
        let proved: Vec<String> =
            proved.map(|unit| format!("`{}`", unit.path(code, options.phrasing))).collect();
        if file.verdict > Verdict::Equivalent && !proved.is_empty() {
            remarks.push(format!("proved equivalent: {}", fortdiff_diff::listed(&proved)));
        }
        remarks.extend(long_line_note(code));
        remarks.extend(code.obstacle(disclosure).map(|obstacle| format!("not proved: {obstacle}")));
    }
    let remarks: String = remarks.iter().map(|remark| format!("; {}", sentence(remark))).collect();
    format!("- {} **{}**{remarks}\n", code(&title(file)), file.verdict.name())
}

/// The rows of the table of directives, and the other named changes.
fn changes(files: &[FileDiff], options: &Options) -> (Vec<String>, Vec<String>) {
    let (mut directives, mut others) = (Vec::new(), Vec::new());
    for (file, compared) in files.iter().filter_map(|file| Some((file, file.code()?))) {
        for (change, at) in compared.all_changes(options.phrasing.disclosure) {
            if compared.is_folded(at.node) && !at.node.kind().is_unit() {
                continue;
            }
            let is_new = change.new.is_some();
            let own = if is_new { file.path() } else { file.old_path.as_deref().unwrap_or(file.path()) };
            let place = options.place(at.path.unwrap_or(own), at.document.line_number(at.span), is_new);
            let summary = sentence(&change.summary);
            if change.kind == ChangeKind::Directive {
                let unit = at.node.units().next().map(|unit| options.phrasing.name(at.document, unit));
                let unit = code(&unit.unwrap_or_default());
                directives.push(format!("| {} | {} | {} |\n", cell(&place), cell(&unit), cell(&summary)));
            } else {
                // These are the most numerous and the least telling, so a cut takes them first.
                let is_minor = matches!(change.kind, ChangeKind::Declaration | ChangeKind::Move);
                others.push((is_minor, format!("- {place} {}: {summary}\n", change.kind.name())));
            }
        }
    }
    others.sort_by_key(|&(is_minor, _)| is_minor);
    (directives, others.into_iter().map(|(_, entry)| entry).collect())
}

fn fixed(files: &[FileDiff], options: &Options) -> Vec<String> {
    let mut entries = Vec::new();
    for (file, compared) in files.iter().filter_map(|file| Some((file, file.code()?))) {
        for (finding, at) in compared.all_findings() {
            if finding.state == Some(State::Fixed) && finding.severity > Severity::Note {
                let path = at.path.or(file.old_path.as_deref()).unwrap_or_default();
                let place = options.place(path, finding.line, false);
                entries.push(format!(
                    "- `{}` at {place}: {}\n",
                    finding.rule.name,
                    sentence(finding.message(options.phrasing.disclosure))
                ));
            }
        }
    }
    entries
}

/// The errors and warnings, and the notes.
fn finding_sections(annotations: &[Annotation], options: &Options) -> [Section; 2] {
    let entry = |annotation: &Annotation| {
        let Annotation { finding, disclosure, .. } = *annotation;
        let place = options.place(annotation.path, finding.line, true);
        let mut entry =
            format!("- {} at {place}: {}\n", label(finding), sentence(finding.message(disclosure)));
        if !options.commented.contains(&annotation.fingerprint) {
            entry.extend(
                details(annotation, None)
                    .iter()
                    .flat_map(|part| part.lines())
                    .map(|line| format!("  {line}\n")),
            );
        }
        entry
    };
    let (mut alarms, notes): (Vec<&Annotation>, Vec<_>) =
        annotations.iter().partition(|it| it.finding.is_alarm());
    // What is said nowhere else must survive a cut.
    alarms.sort_by_key(|annotation| options.commented.contains(&annotation.fingerprint));
    [
        Section::list(FINDINGS, alarms.into_iter().map(entry).collect(), usize::MAX),
        Section::list("Notes", notes.into_iter().map(entry).collect(), 3),
    ]
}

fn label(finding: &Finding) -> String {
    format!("**{}** `{}`", finding.severity.name(), finding.rule.name)
}

/// The lines that follow a finding's message. `suggestion` marks a block that replaces the commented line.
fn details(annotation: &Annotation, suggestion: Option<&str>) -> Vec<String> {
    let Annotation { finding, disclosure, .. } = *annotation;
    let fix = finding.fix.reveal(disclosure).and_then(|fix| match suggestion {
        Some(info) => block(info, &fix.text),
        None => Some(format!("- Line {} would read:\n{}", fix.line, block("", &fix.text)?)),
    });
    let parts = [
        finding.witness.reveal(disclosure).map(|witness| format!("- Witness: {}\n", sentence(witness))),
        finding.listing.reveal(disclosure).and_then(|listing| block("", listing)),
        finding.help.reveal(disclosure).map(|help| format!("- Help: {}\n", sentence(help))),
        fix,
    ];
    parts.into_iter().flatten().collect()
}

/// A comment on the line of a finding or, given the service's word for a `suggestion`, of its fix.
pub fn comment(annotation: &Annotation, suggestion: Option<&str>) -> String {
    let Annotation { finding, disclosure, .. } = *annotation;
    let is_elsewhere =
        suggestion.and(finding.fix.reveal(disclosure)).is_some_and(|fix| fix.line != finding.line);
    let place = if is_elsewhere { format!(" at line {}", finding.line) } else { String::new() };
    format!(
        "{}{place}: {}\n\n{}",
        label(finding),
        sentence(finding.message(disclosure)),
        details(annotation, suggestion).concat()
    )
}
