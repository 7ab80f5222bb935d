//! The formats for browsers and CI services, which render all files at once.

use fortdiff_diff::Phrasing;
use fortdiff_report::{Annotation, Checked, github, gitlab, html, markdown, quickfix, sarif};
use fortdiff_results::{Commit, Comparison, FileDiff, Pattern};

use super::arguments::{Common, Format};

#[derive(Clone, Copy)]
pub struct Publication {
    target: Target,
    phrasing: Phrasing,
}

#[derive(Clone, Copy)]
enum Target {
    Html(html::Options),
    Markdown,
    Quickfix,
    Sarif,
    Github,
    Gitlab,
}

impl Publication {
    /// `None` if the chosen format is not one of these.
    pub fn chosen(common: &Common, phrasing: Phrasing) -> Option<Self> {
        let target = match common.format() {
            Format::Html => Target::Html(html::Options { context: common.context, phrasing }),
            Format::Markdown => Target::Markdown,
            Format::Quickfix => Target::Quickfix,
            Format::Sarif => Target::Sarif,
            Format::Github => Target::Github,
            Format::Gitlab => Target::Gitlab,
            Format::Text
            | Format::Patch
            | Format::Json
            | Format::Xml
            | Format::Source
            | Format::Dot
            | Format::Ntriples => {
                return None;
            }
        };
        Some(Self { target, phrasing })
    }

    /// Whether one output can hold a report for each of several commits.
    pub fn takes_commits(self) -> bool {
        matches!(self.target, Target::Markdown)
    }

    pub fn of_analysis(self, files: &[Checked], failures: &[String]) -> String {
        let annotations = Annotation::of_analysis(files, self.phrasing.disclosure);
        match self.target {
            Target::Html(options) => html::analysis(files, options),
            Target::Quickfix => quickfix::analysis(files, self.phrasing),
            Target::Markdown => markdown::analysis(files, &markdown::Options::whole(self.phrasing)),
            Target::Sarif => {
                sarif::log(&annotations, &failures.iter().map(String::as_str).collect::<Vec<_>>())
            }
            Target::Github => github::annotations(&annotations),
            Target::Gitlab => gitlab::code_quality(&annotations),
        }
    }

    /// `files` are those of the comparison that are to be shown.
    pub fn of_comparison(
        self,
        comparison: &Comparison,
        files: &[FileDiff],
        patterns: &[Pattern],
        commit: Option<&Commit>,
    ) -> String {
        let (verdict, affected) = (FileDiff::overall(&comparison.files), comparison.affected.as_deref());
        let annotations = Annotation::of_comparison(files, self.phrasing.disclosure);
        match self.target {
            Target::Html(options) => html::comparison(comparison, files, patterns, options),
            Target::Quickfix => quickfix::comparison(files, self.phrasing),
            Target::Markdown => {
                let heading = commit.map(|commit| markdown::commit_heading(commit, self.phrasing.disclosure));
                heading.unwrap_or_default()
                    + &markdown::comparison(
                        files,
                        verdict,
                        &markdown::Options { affected, patterns, ..markdown::Options::whole(self.phrasing) },
                    )
            }
            Target::Sarif => {
                sarif::log(&annotations, &files.iter().filter_map(FileDiff::failure).collect::<Vec<_>>())
            }
            Target::Github => github::annotations(&annotations),
            Target::Gitlab => gitlab::code_quality(&annotations),
        }
    }
}
