//! Findings as CI services take them: one flat list, each with a path and a lasting identity.

use fortdiff_results::{Disclosure, FileDiff, Finding, State};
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
    /// The same without the path, which outlasts a renaming of the file.
    pub fingerprint_in_file: String,
    pub(crate) disclosure: Disclosure,
}

impl<'a> Annotation<'a> {
    /// The most severe first, since services show only the first few.
    pub fn of_comparison(files: &'a [FileDiff], disclosure: Disclosure) -> Vec<Self> {
        let of_file = |file: &'a FileDiff| {
            let findings = file.code().into_iter().flat_map(|code| code.all_findings());
            findings.map(|(finding, _)| (file.path(), finding))
        };
        Self::list(files.iter().flat_map(of_file), disclosure)
    }

    pub fn of_analysis(files: &[Checked<'a>], disclosure: Disclosure) -> Vec<Self> {
        Self::list(
            files.iter().flat_map(|file| file.findings.iter().map(|finding| (file.path, finding))),
            disclosure,
        )
    }

    fn list(findings: impl Iterator<Item = (&'a str, &'a Finding)>, disclosure: Disclosure) -> Vec<Self> {
        let mut occurrences: FxHashMap<(&str, &str, String), u32> = FxHashMap::default();
        let annotate = |(path, finding): (&'a str, &'a Finding)| {
            let (path, rule) = (path.trim_start_matches("./"), finding.rule.name);
            let in_file = finding.fingerprint(disclosure);
            // Services merge findings with one fingerprint.
            let occurrence = occurrences.entry((path, rule, in_file.clone())).or_default();
            *occurrence += 1;
            let digest = |path: &str| {
                hex::encode(&Sha256::digest(format!("{path}\0{rule}\0{in_file}\0{occurrence}"))[..16])
            };
            Self { path, finding, fingerprint: digest(path), fingerprint_in_file: digest(""), disclosure }
        };
        let mut all: Vec<Self> =
            findings.filter(|(_, finding)| finding.state != Some(State::Fixed)).map(annotate).collect();
        all.sort_by_key(|annotation| std::cmp::Reverse(annotation.finding.severity));
        all
    }

    /// Equal for findings of one rule on one variable of a procedure, unless they have fixes of their own.
    pub fn cause(&self) -> String {
        let Self { path, finding, disclosure, .. } = *self;
        match finding.variable.reveal(disclosure).filter(|_| finding.fix.reveal(disclosure).is_none()) {
            Some(name) => {
                format!("{path}\0{}\0{}\0{name}", finding.unit.reveal(disclosure), finding.rule.name)
            }
            None => self.fingerprint.clone(),
        }
    }

    /// The message, the witness, the listing and the help.
    pub(crate) fn text(&self) -> String {
        let Self { finding, disclosure, .. } = *self;
        let help = finding.help.reveal(disclosure).map(|help| format!("help: {help}"));
        let details = [finding.witness.reveal(disclosure), finding.listing.reveal(disclosure), help.as_ref()];
        let mut parts = vec![finding.message(disclosure).trim_end()];
        parts.extend(details.into_iter().flatten().map(|part| part.trim_end()));
        parts.join("\n")
    }
}

/// A path as part of a URL.
pub(crate) fn url_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_PATH).to_string()
}
