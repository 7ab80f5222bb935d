//! `fortdiff explain`.

use anyhow::{Context, Result};
use fortdiff_analysis::rules;
use fortdiff_results::Rule;

use super::Status;
use super::arguments::{Common, Format};
use super::output::Output;

const WIDTH: usize = 100;

/// The heading, the summary and the explanation, with the prose in lines of a readable length.
fn page(rule: &Rule, heading: &str) -> String {
    let mut is_code = false;
    let lines = rule.explanation.lines().map(|line| {
        is_code ^= line.starts_with("```");
        if is_code {
            line.to_owned()
        } else {
            textwrap::fill(
                line,
                textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation),
            )
        }
    });
    format!("{heading}{}\n\n{}\n\n{}\n", rule.name, rule.summary, lines.collect::<Vec<_>>().join("\n"))
}

pub fn run(name: Option<&str>, common: &Common) -> Result<Status> {
    let heading = if common.format() == Format::Markdown { "## " } else { "" };
    let text: String = match name {
        Some(name) => {
            let rule = rules().find(|rule| rule.name == name);
            page(
                rule.with_context(|| format!("there is no rule `{name}`; `fortdiff explain` lists them"))?,
                heading,
            )
        }
        None if heading.is_empty() => {
            rules().map(|rule| format!("{:21}{}\n", rule.name, rule.summary)).collect()
        }
        None => rules().map(|rule| page(rule, heading)).collect::<Vec<_>>().join("\n"),
    };
    Output::deliver(common, text.as_bytes()).map(|()| Status::Within)
}
