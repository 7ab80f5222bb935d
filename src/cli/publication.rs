//! The formats for browsers and CI services, which render all files at once.

use fortdiff_diff::Phrasing;
use fortdiff_report::{Annotation, Checked, github, gitlab, html, markdown, sarif};
use fortdiff_results::FileDiff;

use super::arguments::{Common, Format};

#[derive(Clone, Copy)]
pub enum Publication {
    Html(html::Options),
    Markdown(Phrasing),
    Sarif,
    Github,
    Gitlab,
}

impl Publication {
    /// `None` if the chosen format is not one of these.
    pub fn chosen(common: &Common, phrasing: Phrasing) -> Option<Self> {
        match common.format() {
            Format::Html => Some(Self::Html(html::Options { context: common.context, phrasing })),
            Format::Markdown => Some(Self::Markdown(phrasing)),
            Format::Sarif => Some(Self::Sarif),
            Format::Github => Some(Self::Github),
            Format::Gitlab => Some(Self::Gitlab),
            Format::Text | Format::Json | Format::Xml | Format::Source | Format::Dot | Format::Ntriples => {
                None
            }
        }
    }

    pub fn of_analysis(self, files: &[Checked], failures: &[String]) -> String {
        let annotations = Annotation::of_analysis(files);
        match self {
            Self::Html(options) => html::analysis(files, options),
            Self::Markdown(phrasing) => markdown::analysis(files, &markdown::Options::whole(phrasing)),
            Self::Sarif => sarif::log(&annotations, &failures.iter().map(String::as_str).collect::<Vec<_>>()),
            Self::Github => github::annotations(&annotations),
            Self::Gitlab => gitlab::code_quality(&annotations),
        }
    }

    pub fn of_comparison(self, files: &[FileDiff]) -> String {
        let annotations = Annotation::of_comparison(files);
        match self {
            Self::Html(options) => html::comparison(files, options),
            Self::Markdown(phrasing) => markdown::comparison(files, &markdown::Options::whole(phrasing)),
            Self::Sarif => {
                sarif::log(&annotations, &files.iter().filter_map(FileDiff::failure).collect::<Vec<_>>())
            }
            Self::Github => github::annotations(&annotations),
            Self::Gitlab => gitlab::code_quality(&annotations),
        }
    }
}
