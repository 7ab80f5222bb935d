//! The formats for browsers and CI services, which render all files at once.

use fortdiff_diff::Phrasing;
use fortdiff_report::{Annotation, Checked, github, gitlab, html, markdown, sarif};
use fortdiff_results::{Affected, Commit, FileDiff, Verdict};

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
            Format::Sarif => Target::Sarif,
            Format::Github => Target::Github,
            Format::Gitlab => Target::Gitlab,
            Format::Text | Format::Json | Format::Xml | Format::Source | Format::Dot | Format::Ntriples => {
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
            Target::Markdown => markdown::analysis(files, &markdown::Options::whole(self.phrasing)),
            Target::Sarif => {
                sarif::log(&annotations, &failures.iter().map(String::as_str).collect::<Vec<_>>())
            }
            Target::Github => github::annotations(&annotations),
            Target::Gitlab => gitlab::code_quality(&annotations),
        }
    }

    pub fn of_comparison(
        self,
        files: &[FileDiff],
        verdict: Verdict,
        affected: Option<&[Affected]>,
        commit: Option<&Commit>,
    ) -> String {
        let annotations = Annotation::of_comparison(files, self.phrasing.disclosure);
        match self.target {
            Target::Html(options) => html::comparison(files, verdict, affected, options),
            Target::Markdown => {
                let heading = commit.map(|commit| markdown::commit_heading(commit, self.phrasing.disclosure));
                heading.unwrap_or_default()
                    + &markdown::comparison(
                        files,
                        verdict,
                        &markdown::Options { affected, ..markdown::Options::whole(self.phrasing) },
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
