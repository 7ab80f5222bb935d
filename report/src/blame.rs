//! Blame in git's layouts, and as JSON.

use std::fmt::Write;

use rustc_hash::FxHashSet;
use serde_json::json;

use crate::github::inert;

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub name: String,
    pub mail: String,
    /// Seconds since 1970.
    pub time: String,
    /// Such as `2024-05-01 12:00:00 +0900`.
    pub date: String,
}

#[derive(Clone, Debug, Default)]
pub struct CommitDetails {
    pub author: Signature,
    pub committer: Signature,
    pub summary: String,
}

pub struct BlamedLine<'a> {
    pub number: usize,
    pub text: &'a [u8],
    pub commit: &'a str,
    pub details: &'a CommitDetails,
    /// Where that commit has it.
    pub original_path: String,
    pub original_number: usize,
}

/// The paths show if one differs from `path`.
pub fn text(lines: &[BlamedLine], path: &str) -> String {
    let width = |of: fn(&BlamedLine) -> usize| lines.iter().map(of).max().unwrap_or(0);
    let authors = width(|it| it.details.author.name.chars().count());
    let (paths, numbers) =
        (width(|it| it.original_path.chars().count()), width(|it| it.number.to_string().len()));
    let has_paths = lines.iter().any(|it| it.original_path != path);
    let row = |BlamedLine { number, text, commit, details, original_path, .. }: &BlamedLine| {
        let path = if has_paths { format!(" {original_path:paths$}") } else { String::new() };
        let Signature { name, date, .. } = &details.author;
        let code = String::from_utf8_lossy(text).replace('\t', "        ");
        inert(&format!("{commit:.8}{path} ({name:authors$} {date:25} {number:numbers$}) {code}")) + "\n"
    };
    lines.iter().map(row).collect()
}

/// As `git blame --porcelain`, or with `repeats_details` as `--line-porcelain`.
pub fn porcelain(lines: &[BlamedLine], repeats_details: bool) -> Vec<u8> {
    let (mut out, mut described) = (Vec::new(), FxHashSet::default());
    let goes_on = |last: &BlamedLine, next: &BlamedLine| {
        (last.commit, &last.original_path, last.original_number + 1, last.number + 1)
            == (next.commit, &next.original_path, next.original_number, next.number)
    };
    for group in lines.chunk_by(goes_on) {
        for (at, line) in group.iter().enumerate() {
            let count = if at == 0 { format!(" {}", group.len()) } else { String::new() };
            let mut header = format!("{} {} {}{count}\n", line.commit, line.original_number, line.number);
            if described.insert(line.commit) || repeats_details {
                for (role, Signature { name, mail, time, date }) in
                    [("author", &line.details.author), ("committer", &line.details.committer)]
                {
                    let zone = date.rsplit_once(' ').map_or("+0000", |it| it.1);
                    let _ = writeln!(
                        header,
                        "{role} {name}\n{role}-mail <{mail}>\n{role}-time {time}\n{role}-tz {zone}"
                    );
                }
                let _ = writeln!(header, "summary {}", line.details.summary);
            }
            if at == 0 || repeats_details {
                let _ = writeln!(header, "filename {}", line.original_path);
            }
            out.extend([header.as_bytes(), b"\t", line.text, b"\n"].concat());
        }
    }
    out
}

pub fn json(lines: &[BlamedLine], path: &str) -> String {
    let line = |it: &BlamedLine| json!({"line": it.number, "commit": it.commit, "original_path": it.original_path, "original_line": it.original_number});
    let commit = |it: &BlamedLine| {
        let CommitDetails { author, summary, .. } = it.details;
        (it.commit.to_owned(), json!({"author": author.name, "date": author.date, "subject": summary}))
    };
    let (commits, lines): (serde_json::Map<_, _>, Vec<_>) =
        lines.iter().map(|it| (commit(it), line(it))).unzip();
    json!({"schema": crate::json::SCHEMA, "path": path, "lines": lines, "commits": commits}).to_string()
        + "\n"
}
