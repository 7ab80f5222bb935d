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
}

/// The difference between a review and what is already posted of it.
pub struct Plan<'a> {
    review: &'a Review<'a>,
    missing: Vec<Inline<'a>>,
    /// The fingerprints of the findings that have their comment.
    commented: Vec<String>,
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
        let own = service.map(Service::own_comments).transpose()?.unwrap_or_default();
        let is_commented = |alarm: &Annotation| {
            let mark = finding_mark(alarm);
            own.iter().any(|comment| comment.body.starts_with(&mark))
        };
        let (commented, missing): (Vec<_>, Vec<_>) = self.alarms().into_iter().partition(is_commented);
        // The summary lists the further places that one cause shows in.
        let mut causes: HashSet<_> = commented.iter().map(Annotation::cause).collect();
        let missing = missing
            .iter()
            .filter_map(|alarm| self.place(alarm, patches).filter(|_| causes.insert(alarm.cause())));
        Ok(Plan {
            review: self,
            missing: missing.take(self.max_comments.saturating_sub(commented.len())).collect(),
            commented: commented.into_iter().map(|alarm| alarm.fingerprint).collect(),
            old_summary: own.into_iter().find(|comment| comment.body.starts_with(SUMMARY_MARK)),
        })
    }

    /// Brings the request up to date, and says what that took.
    pub fn post(&self, service: &dyn Service) -> Result<String> {
        let (patches, mut attempt) = (self.patches(service)?, 0);
        loop {
            // Each attempt starts from what the service has, so a lost reply repeats nothing.
            match self.plan(&patches, Some(service))?.carry_out(service) {
                Err(Error::Unconfirmed(_)) if service.back_off(attempt) => attempt += 1,
                outcome => return outcome,
            }
        }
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
        let body = format!("{}\n\n{}", finding_mark(alarm), markdown::comment(alarm, suggestion));
        Some(Inline { file, line, body, fingerprint: alarm.fingerprint.clone() })
    }

    fn summary(&self, commented: &[String]) -> String {
        let options = markdown::Options {
            phrasing: self.phrasing,
            max_entries: MAX_SUMMARY_ENTRIES,
            max_bytes: MAX_SUMMARY_BYTES,
            source_url: self.source_url,
            commented,
            interface: self.interface,
            affected: self.affected,
            patterns: self.patterns,
        };
        let report = markdown::comparison(self.files, self.verdict, &options);
        format!("{SUMMARY_MARK}\n\n{report}\nAs of {}.", self.head)
    }
}

fn finding_mark(alarm: &Annotation) -> String {
    format!("{FINDING_MARK}{} -->", alarm.fingerprint)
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
        format!("{}{summary}\n", self.missing.iter().map(comment).collect::<String>())
    }

    fn carry_out(self, service: &dyn Service) -> Result<String> {
        let Self { review, missing, mut commented, old_summary } = self;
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
        let summary = review.summary(&commented);
        let fate = match old_summary {
            Some(old) if old.body == summary => "The summary is up to date",
            Some(old) => service.edit_summary(old.id, &summary).map(|()| "Edited the summary")?,
            None => service.post_summary(&summary).map(|()| "Posted the summary")?,
        };
        Ok(format!("{log}{fate}; {}.\n", counted(commented.len() - before, "new comment")))
    }
}
