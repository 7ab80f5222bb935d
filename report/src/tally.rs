//! Counts of findings, as every report words them.

use fortdiff_diff::counted;
use fortdiff_results::{FileDiff, Finding, Severity, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub errors: usize,
    pub warnings: usize,
    /// Errors and warnings that only the old version has.
    pub fixed: usize,
}

impl Tally {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut tally = Self::default();
        for finding in findings {
            match (finding.severity, finding.state) {
                (Severity::Note, _) => {}
                (_, Some(State::Fixed)) => tally.fixed += 1,
                (Severity::Error, _) => tally.errors += 1,
                (Severity::Warning, _) => tally.warnings += 1,
            }
        }
        tally
    }

    pub fn of_files(files: &[FileDiff]) -> Self {
        let codes = files.iter().filter_map(FileDiff::code);
        Self::of(codes.flat_map(|code| code.all_findings()).map(|(finding, _)| finding))
    }

    /// The errors and warnings that stand.
    pub fn alarms(self) -> usize {
        self.errors + self.warnings
    }

    /// Such as `1 error, 2 warnings`; `None` if there is nothing to count.
    pub fn phrase(self) -> Option<String> {
        let parts = [
            (self.errors > 0).then(|| counted(self.errors, "error")),
            (self.warnings > 0).then(|| counted(self.warnings, "warning")),
            (self.fixed > 0).then(|| format!("{} fixed", self.fixed)),
        ];
        parts.into_iter().flatten().reduce(|all, part| format!("{all}, {part}"))
    }
}
