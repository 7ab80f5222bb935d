//! What every report for people says beside a verdict.

use fortdiff_diff::{Disclosure, Op, Phrasing, counted, listed};
use fortdiff_results::{
    Affected, CodeDiff, Content, CosmeticDifference, ExtentGroup, FREE_FORM_COLUMNS, FileDiff, InBuild,
    Verdict, cosmetic_difference, extent_groups, newly_long_line,
};
use fortdiff_tree::{Kind, physical_lines};

pub(crate) fn title(diff: &FileDiff) -> String {
    match (&diff.old_path, &diff.new_path) {
        (Some(old), Some(new)) if old != new => format!("{old} → {new}"),
        _ => diff.path().to_owned(),
    }
}

/// Source in backticks, as a sentence has it.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

/// Such as "only when `limited`: 2 procedures (`a` and `b`)", for each group of changed units.
pub(crate) fn extent_lines(files: &[FileDiff], phrasing: Phrasing) -> Vec<String> {
    const MAX_GROUPS: usize = 16;
    const MAX_NAMED: usize = 3;
    let line = |ExtentGroup { phrase, noun, members }: &ExtentGroup| {
        let own_name = |path: &String| quoted(path.rsplit("::").next().unwrap_or(path));
        let names: Vec<String> = members.iter().take(MAX_NAMED).map(own_name).collect();
        let more = if members.len() > MAX_NAMED { ", …" } else { "" };
        format!("{phrase}: {} ({}{more})", counted(members.len(), noun), names.join(", "))
    };
    let groups = extent_groups(files, phrasing);
    let mut lines: Vec<String> = groups.iter().take(MAX_GROUPS).map(line).collect();
    if let rest @ 1.. = groups.iter().skip(MAX_GROUPS).map(|it| it.members.len()).sum() {
        lines.push(format!("only under other conditions, or in messages: {}", counted(rest, "procedure")));
    }
    lines
}

/// Why a unit is affected.
pub(crate) fn chain(unit: &Affected, disclosure: Disclosure) -> String {
    match unit.through.reveal(disclosure) {
        [] => "changed itself".to_owned(),
        steps => format!("through {}", steps.join(" → ")),
    }
}

/// What a verdict on a whole comparison means for the reader.
pub(crate) fn promise(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Identical => "No code differs.",
        Verdict::Cosmetic => "Only layout, comments and spelling differ.",
        Verdict::Equivalent => "Proved: the results stay the same.",
        Verdict::Directives => "Only directives differ; without them the results stay the same.",
        Verdict::Rounding => "The same in exact arithmetic; floating-point results may differ.",
        Verdict::Changed => "Results may differ.",
    }
}

/// How many files have each verdict, from the highest down.
pub(crate) fn verdict_counts<'f>(
    files: impl IntoIterator<Item = &'f FileDiff> + Clone,
) -> impl Iterator<Item = (Verdict, usize)> {
    let count =
        move |verdict| (verdict, files.clone().into_iter().filter(|file| file.verdict == verdict).count());
    Verdict::ALL.into_iter().rev().map(count).filter(|&(_, count)| count > 0)
}

pub(crate) fn remarks(diff: &FileDiff, disclosure: Disclosure) -> Vec<String> {
    let fate = match (&diff.old_path, &diff.new_path) {
        (None, _) => Some("added"),
        (_, None) => Some("deleted"),
        _ => None,
    };
    let size = |old: &[u8], new: &[u8]| {
        let lines = || physical_lines(if diff.old_path.is_none() { new } else { old }).count();
        fate.map(|fate| format!("{fate}, {}", counted(lines(), "line")))
    };
    let mut remarks: Vec<String> = diff.note.iter().cloned().collect();
    match &diff.content {
        Content::Same(_) => {}
        Content::Opaque(what) => {
            remarks.insert(0, fate.map_or((*what).to_owned(), |fate| format!("{what} {fate}")))
        }
        Content::Failed(_) => remarks = vec!["not compared".to_owned()],
        Content::Text { old, new } => {
            remarks.extend(size(old, new).into_iter().chain(line_end_changes(old, new)))
        }
        Content::Code(code) => {
            remarks.extend(size(&code.old.source, &code.new.source));
            remarks.extend(line_end_changes(&code.old.source, &code.new.source));
            if diff.verdict == Verdict::Cosmetic && fate.is_none() {
                remarks.extend(Some(cosmetic_remark(code, disclosure)).filter(|it| !it.is_empty()));
            }
            remarks.extend(code.build.iter().flat_map(|build| build_remarks(diff, build, disclosure)));
        }
    }
    remarks
}

/// The changes that no line shows.
pub(crate) fn line_end_changes(old: &[u8], new: &[u8]) -> Vec<String> {
    let style = |text: &[u8]| {
        let ends = memchr::memchr_iter(b'\n', text).count();
        match memchr::memmem::find_iter(text, b"\r\n").count() {
            _ if ends == 0 => None,
            0 => Some("LF"),
            count if count == ends => Some("CRLF"),
            _ => Some("mixed"),
        }
    };
    let mut changes = Vec::new();
    if let Some((from, to)) = style(old).zip(style(new)).filter(|(from, to)| from != to) {
        changes.push(format!("line ends {from} to {to}"));
    }
    match [old, new].map(|text| text.last().map(|last| b"\r\n".contains(last))) {
        [Some(true), Some(false)] => changes.push("final newline removed".to_owned()),
        [Some(false), Some(true)] => changes.push("final newline added".to_owned()),
        _ => {}
    }
    changes
}

fn build_remarks(diff: &FileDiff, build: &InBuild, disclosure: Disclosure) -> Vec<String> {
    let mut remarks = Vec::new();
    if build.is_judged_by_includers && diff.verdict > Verdict::Cosmetic {
        remarks.push("by the files that include it".to_owned());
    }
    if let through @ [_, ..] = build.through.reveal(disclosure) {
        let verb = if diff.is_unchanged_includer() { "only through" } else { "also through" };
        remarks.extend((diff.verdict > Verdict::Cosmetic).then(|| format!("{verb} {}", listed(through))));
    }
    if build.inactive_lines > 0 {
        remarks.push(format!("{} inactive in this build", counted(build.inactive_lines, "changed line")));
    }
    if let missing @ [_, ..] = build.missing_headers.reveal(disclosure) {
        remarks.push(format!("{} not found", listed(missing)));
    }
    remarks
}

fn cosmetic_remark(code: &CodeDiff, disclosure: Disclosure) -> String {
    let comments = code.comments.reveal(disclosure).len();
    let comments = (comments > 0).then(|| counted(comments, "comment line"));
    let has_inactive_lines = code.build.as_ref().is_some_and(|it| it.inactive_lines > 0);
    let difference = match cosmetic_difference(&code.old, &code.new) {
        CosmeticDifference::Form(from, to) => Some(format!(
            "{} to {} form, {}",
            from.name(),
            to.name(),
            counted(code.new.lines().count(), "line")
        )),
        CosmeticDifference::Same if comments.is_some() || has_inactive_lines => None,
        CosmeticDifference::Same => Some("comments or blank lines".to_owned()),
        CosmeticDifference::LineEnds if !line_end_changes(&code.old.source, &code.new.source).is_empty() => {
            None
        }
        CosmeticDifference::LineEnds => Some("line ends or byte order mark".to_owned()),
        CosmeticDifference::Layout => Some("layout".to_owned()),
        CosmeticDifference::LetterCase => Some("letter case".to_owned()),
        CosmeticDifference::Spelling if code.build.is_some() => Some("the same code after cpp".to_owned()),
        // One procedure is compared, and the rest of the files differ.
        CosmeticDifference::Spelling if code.old.tree != code.new.tree => {
            comments.is_none().then(|| "layout or spelling".to_owned())
        }
        CosmeticDifference::Spelling => Some("spelling of tokens or statements".to_owned()),
    };
    difference.into_iter().chain(comments).collect::<Vec<_>>().join(", ")
}

/// What stopped the proof for a file, unless it is shown with one of the file's units.
pub(crate) fn file_obstacle(code: &CodeDiff, disclosure: Disclosure) -> Option<&str> {
    code.obstacle(disclosure)
        .filter(|&own| code.units(disclosure).iter().all(|unit| unit.obstacle != Some(own)))
}

pub(crate) fn warnings(code: &CodeDiff) -> Vec<String> {
    let mut warnings = Vec::new();
    for (document, version) in [(&code.old, "old"), (&code.new, "new")] {
        if let Some(&first) = document.unparsed.first() {
            let (count, line) = (counted(document.unparsed.len(), "statement"), document.line_number(first));
            warnings.push(format!("{count} of the {version} version did not parse, from line {line} on"));
        }
    }
    let is_overflow = |edit: &fortdiff_diff::Edit| match edit.op {
        Op::Delete => edit.old.is_some_and(|id| code.old.tree.node(id).kind() == Kind::Overflow),
        _ => edit.new.is_some_and(|id| code.new.tree.node(id).kind() == Kind::Overflow),
    };
    if code.diff.listed().any(is_overflow) {
        warnings.push("text past the last fixed-form column differs; if your compiler reads it, set --fixed-line-length".to_owned());
    }
    warnings.extend(long_line_note(code));
    warnings
}

pub(crate) fn long_line_note(code: &CodeDiff) -> Option<String> {
    let line = newly_long_line(&code.old, &code.new)?;
    Some(format!("line {line} now passes column {FREE_FORM_COLUMNS}, where some compilers cut it or stop"))
}
