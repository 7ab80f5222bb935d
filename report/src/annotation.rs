//! Findings as CI services take them: one flat list, each with a path and a lasting identity.

use fortdiff_results::{FileDiff, Finding, State};
use fortdiff_tree::Document;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One version of a file, and what the analyses found in it.
#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub path: &'a str,
    pub document: &'a Document,
    pub findings: &'a [Finding],
}

/// A finding that stands in the new version.
#[derive(Clone)]
pub struct Annotation<'a> {
    pub path: &'a str,
    pub finding: &'a Finding,
    /// Names it among all files, whatever its line, in every release.
    pub fingerprint: String,
}

impl<'a> Annotation<'a> {
    /// The most severe first, since services show only the first few.
    pub fn of_comparison(files: &'a [FileDiff]) -> Vec<Self> {
        let of_file = |file: &'a FileDiff| {
            let findings = file.code().into_iter().flat_map(|code| code.all_findings());
            findings.map(|(finding, _)| (file.path(), finding))
        };
        Self::list(files.iter().flat_map(of_file))
    }

    pub fn of_analysis(files: &[Checked<'a>]) -> Vec<Self> {
        Self::list(files.iter().flat_map(|file| file.findings.iter().map(|finding| (file.path, finding))))
    }

    fn list(findings: impl Iterator<Item = (&'a str, &'a Finding)>) -> Vec<Self> {
        let mut occurrences: FxHashMap<(&str, &str, u64), u32> = FxHashMap::default();
        let annotate = |(path, finding): (&'a str, &'a Finding)| {
            let (path, rule) = (path.trim_start_matches("./"), finding.rule.name);
            // Services merge findings with one fingerprint.
            let occurrence = occurrences.entry((path, rule, finding.fingerprint)).or_default();
            *occurrence += 1;
            let digest =
                Sha256::digest(format!("{path}\0{rule}\0{:016x}\0{occurrence}", finding.fingerprint));
            Self { path, finding, fingerprint: hex::encode(&digest[..16]) }
        };
        let mut all: Vec<Self> =
            findings.filter(|(_, finding)| finding.state != Some(State::Fixed)).map(annotate).collect();
        all.sort_by_key(|annotation| std::cmp::Reverse(annotation.finding.severity));
        all
    }

    /// The message, the witness, the listing and the help.
    pub(crate) fn text(&self) -> String {
        let Finding { message, witness, listing, help, .. } = self.finding;
        let help = help.as_ref().map(|help| format!("help: {help}"));
        let parts = [Some(message), witness.as_ref(), listing.as_ref(), help.as_ref()];
        parts.into_iter().flatten().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n")
    }
}

/// A path as part of a URL.
pub(crate) fn url_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_PATH).to_string()
}
