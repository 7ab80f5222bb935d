//! Decides what a request still lacks, and posts it.

use std::collections::HashSet;

use fortdiff_diff::{Phrasing, counted};
use fortdiff_report::{Annotation, markdown};
use fortdiff_results::{Affected, FileDiff, InterfaceChange, Pattern, Verdict};

use crate::service::{Comment, Inline};
use crate::{Error, PatchedFile, Platform, Result, Service};

/// Later releases must know these too, or they would post everything again.
const SUMMARY_MARK: &str = "<!-- fortdiff summary -->";
const FINDING_MARK: &str = "<!-- fortdiff finding ";
const IN_FILE_MARK: &str = "<!-- fortdiff in file ";
const FIXED_MARK: &str = "<!-- fortdiff fixed -->";
/// With its opening and its folded lists, the summary then fits one screen.
const MAX_OPEN_LINES: usize = 24;
/// GitHub takes 65,536 characters, and GitLab more.
const MAX_SUMMARY_BYTES: usize = 60_000;
const MAX_SUMMARY_ENTRIES: usize = 100;

pub struct Review<'a> {
    pub files: &'a [FileDiff],
    /// Of all files, with those that `files` leaves out.
    pub verdict: Verdict,
    pub interface: &'a [InterfaceChange],
    pub affected: Option<&'a [Affected]>,
    pub patterns: &'a [Pattern],
    pub phrasing: Phrasing,
    pub platform: Platform,
    pub head: &'a str,
    pub source_url: Option<&'a str>,
    /// The most findings that have a comment of their own.
    pub max_comments: usize,
    /// The verdict on each build of the settings; `None` if it could not be compared.
    pub builds: &'a [(String, Option<Verdict>)],
    /// The request has it while the results are sure to stay.
    pub label: Option<&'a str>,
    /// Every file was compared and analysed, so a finding that is gone was fixed.
    pub is_complete: bool,
}

/// The difference between a review and what is already posted of it.
pub struct Plan<'a> {
    review: &'a Review<'a>,
    missing: Vec<Inline<'a>>,
    /// The fingerprints of the findings that have their comment.
    commented: Vec<String>,
    /// The comments whose findings are gone.
    fixed: Vec<Comment>,
    old_summary: Option<Comment>,
}

impl<'a> Review<'a> {
    fn alarms(&self) -> Vec<Annotation<'a>> {
        Annotation::of_comparison(self.files, self.phrasing.disclosure)
            .into_iter()
            .filter(|it| it.finding.is_alarm())
            .collect()
    }

    /// The service's diff, unless there is nothing to place in it.
    pub fn patches(&self, service: &dyn Service) -> Result<Vec<PatchedFile>> {
        if self.alarms().is_empty() { Ok(Vec::new()) } else { service.files() }
    }

    /// Without a service, the plan for a request that has no comments yet.
    pub fn plan(&'a self, patches: &'a [PatchedFile], service: Option<&dyn Service>) -> Result<Plan<'a>> {
        let mut own = service.map(Service::own_comments).transpose()?.unwrap_or_default();
        let (mut commented, mut missing) = (Vec::new(), self.alarms());
        commented.extend(missing.extract_if(.., |alarm| {
            let mark = finding_mark(alarm);
            own.extract_if(.., |it| it.body.starts_with(&mark)).count() > 0
        }));
        // What is left may have been posted when its file had another name.
        commented.extend(missing.extract_if(.., |alarm| {
            let mark = in_file_mark(alarm);
            own.extract_if(.., |it| {
                it.body.starts_with(FINDING_MARK) && it.body.lines().nth(1) == Some(&mark)
            })
            .next()
            .is_some()
        }));
        let fixed = own.extract_if(.., |it| self.is_complete && it.body.starts_with(FINDING_MARK)).collect();
        // The summary lists the further places that one cause shows in.
        let mut causes: HashSet<_> = commented.iter().map(Annotation::cause).collect();
        let missing = missing
            .iter()
            .filter_map(|alarm| self.place(alarm, patches).filter(|_| causes.insert(alarm.cause())));
        Ok(Plan {
            review: self,
            missing: missing.take(self.max_comments.saturating_sub(commented.len())).collect(),
            commented: commented.into_iter().map(|alarm| alarm.fingerprint).collect(),
            fixed,
            old_summary: own.into_iter().find(|comment| comment.body.starts_with(SUMMARY_MARK)),
        })
    }

    /// Brings the request up to date, and says what that took.
    pub fn post(&self, service: &dyn Service) -> Result<String> {
        let (patches, mut attempt) = (self.patches(service)?, 0);
        loop {
            // Each attempt starts from what the service has, so a lost reply repeats nothing.
            // The label comes first, so that no later failure leaves an old promise standing.
            let labelled = self.label.map_or(Ok(()), |name| service.set_label(name, self.keeps_results()));
            match labelled.and_then(|()| self.plan(&patches, Some(service))?.carry_out(service)) {
                Err(Error::Unconfirmed(_)) if service.back_off(attempt) => attempt += 1,
                outcome => return outcome,
            }
        }
    }

    fn keeps_results(&self) -> bool {
        let mut verdicts = self.builds.iter().map(|it| it.1).chain([Some(self.verdict)]);
        self.is_complete && verdicts.all(|it| it.is_some_and(|it| it <= Verdict::Equivalent))
    }

    /// A suggestion replaces the line that it is on, so the line of the fix is the better place.
    fn place(&self, alarm: &Annotation, patches: &'a [PatchedFile]) -> Option<Inline<'a>> {
        let file = patches.iter().find(|file| file.new_path == alarm.path)?;
        let fix_line = alarm
            .finding
            .fix
            .reveal(self.phrasing.disclosure)
            .map(|fix| fix.line)
            .filter(|&it| file.lines.shows(it));
        let line = fix_line.or(Some(alarm.finding.line).filter(|&it| file.lines.shows(it)))?;
        let suggestion = fix_line.map(|_| match self.platform {
            Platform::Github => "suggestion",
            Platform::Gitlab => "suggestion:-0+0",
        });
        let body = format!(
            "{}\n{}\n\n{}",
            finding_mark(alarm),
            in_file_mark(alarm),
            markdown::comment(alarm, suggestion)
        );
        Some(Inline { file, line, body, fingerprint: alarm.fingerprint.clone() })
    }

    /// For the whole review as one report.
    pub fn markdown_options(&self) -> markdown::Options<'a> {
        markdown::Options {
            source_url: self.source_url,
            interface: self.interface,
            affected: self.affected,
            patterns: self.patterns,
            builds: self.builds,
            ..markdown::Options::whole(self.phrasing)
        }
    }

    fn summary(&self, commented: &[String]) -> String {
        let options = markdown::Options {
            max_entries: MAX_SUMMARY_ENTRIES,
            max_bytes: MAX_SUMMARY_BYTES,
            max_open_lines: MAX_OPEN_LINES,
            commented,
            ..self.markdown_options()
        };
        let report = markdown::comparison(self.files, self.verdict, &options);
        format!("{SUMMARY_MARK}\n\n{report}\nAs of {}.", self.head)
    }
}

fn finding_mark(alarm: &Annotation) -> String {
    format!("{FINDING_MARK}{} -->", alarm.fingerprint)
}

fn in_file_mark(alarm: &Annotation) -> String {
    format!("{IN_FILE_MARK}{} -->", alarm.fingerprint_in_file)
}

/// Without its old mark, so that a finding which returns gets a new comment, and without its suggestion.
fn as_fixed(comment: &Comment, head: &str) -> String {
    let headline =
        comment.body.lines().find(|it| !it.is_empty() && !it.starts_with("<!--")).unwrap_or_default();
    format!("{FIXED_MARK}\n\nNo longer found as of {head}: {headline}")
}

impl Plan<'_> {
    /// What carrying it out would post.
    pub fn describe(&self) -> String {
        let comment = |it: &Inline| format!("Comment on {}:{}\n\n{}\n", it.file.new_path, it.line, it.body);
        let fingerprints = self.missing.iter().map(|it| &it.fingerprint).chain(&self.commented);
        let summary = self.review.summary(&fingerprints.cloned().collect::<Vec<_>>());
        let summary = match &self.old_summary {
            Some(old) if old.body == summary => "The summary is up to date.".to_owned(),
            Some(_) => format!("Edit the summary\n\n{summary}"),
            None => format!("Post the summary\n\n{summary}"),
        };
        let mut steps: String = self.missing.iter().map(comment).collect();
        if !self.fixed.is_empty() {
            steps += &format!("Resolve {}.\n", counted(self.fixed.len(), "comment"));
        }
        if let Some(label) = self.review.label {
            steps += &format!(
                "{} the label {label}.\n",
                if self.review.keeps_results() { "Set" } else { "Remove" }
            );
        }
        format!("{steps}{summary}\n")
    }

    fn carry_out(self, service: &dyn Service) -> Result<String> {
        let Self { review, missing, mut commented, fixed, old_summary } = self;
        let (before, mut log) = (commented.len(), String::new());
        let is_posted = missing.is_empty() || service.post_together(review.head, &missing)?;
        for comment in missing {
            match if is_posted { Ok(()) } else { service.post_inline(review.head, &comment) } {
                Ok(()) => commented.push(comment.fingerprint),
                Err(Error::Refused(cause)) => {
                    let place = format!("{}:{}", comment.file.new_path, comment.line);
                    log += &format!("The comment on {place} went into the summary: {cause}\n");
                }
                Err(error) => return Err(error),
            }
        }
        // GitHub lets only a token that may write contents resolve a thread. The edit says it anyway.
        if !fixed.is_empty()
            && let Err(cause) = service.resolve(&fixed)
        {
            log += &format!("The threads of fixed findings stay open: {cause}\n");
        }
        for comment in &fixed {
            service.edit_inline(comment.id, &as_fixed(comment, review.head))?;
        }
        let summary = review.summary(&commented);
        let fate = match old_summary {
            Some(old) if old.body == summary => "The summary is up to date",
            Some(old) => service.edit_summary(old.id, &summary).map(|()| "Edited the summary")?,
            None => service.post_summary(&summary).map(|()| "Posted the summary")?,
        };
        Ok(format!("{log}{fate}; {}.\n", counted(commented.len() - before, "new comment")))
    }
}
