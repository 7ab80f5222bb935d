//! Renders comparisons in the format that the user chose.

use anyhow::{Result, bail};
use fortdiff_diff::Phrasing;
use fortdiff_report::github::inert;
use fortdiff_report::{Tally, json, terminal};
use fortdiff_results::{Commit, Comparison, FileDiff, Pattern, Verdict, fold_patterns};
use fortdiff_xml::facts::Exporter;
use fortdiff_xml::scripts;
use rayon::prelude::*;

use super::arguments::{Common, Display, Format, Threshold};
use super::output::Output;
use super::publication::Publication;
use super::{Status, complain};
use crate::engine::Engine;

/// How many files are rendered before they are written.
const BATCH: usize = 64;
/// The text shows this many of the files that differ only by what they include, and counts the others.
const SHOWN_INCLUDERS: usize = 3;

pub struct Reporter {
    renderer: Renderer,
    min_verdict: Verdict,
    max_verdict: Verdict,
    fail_on: Vec<Threshold>,
    /// Set if repeated edits are to be folded.
    folding: Option<Phrasing>,
}

#[derive(Clone, Copy)]
enum Renderer {
    Text(terminal::Options),
    Json(Phrasing),
    Xml(Phrasing),
    Facts(Exporter),
    Whole(Publication),
    Patch,
    /// The lines of a `.git-blame-ignore-revs`.
    RevisionsToIgnore(Phrasing),
}

/// What a set of files is, which decides what surrounds it.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    OneFile,
    /// `ignored` counts the differing source files that ignore files hide.
    Files {
        ignored: usize,
    },
    Commit(&'a Commit),
    /// The commit stands for its files.
    CommitLine(&'a Commit),
}

pub fn text_options(common: &Common, phrasing: Phrasing) -> terminal::Options {
    let width = common.columns();
    let is_wide = width.is_some_and(|width| width >= terminal::SIDE_BY_SIDE_WIDTH);
    terminal::Options {
        width,
        side_by_side: common.display == Display::SideBySide || (common.display == Display::Auto && is_wide),
        color: common.uses_color(),
        context: common.context,
        stat: common.stat,
        expand_cosmetic: common.show_comments,
        expand_equivalent: common.show_equivalent,
        unfold: common.unfold,
        phrasing,
    }
}

impl Reporter {
    pub fn for_comparison(engine: &Engine, common: &Common) -> Result<Self> {
        let renderer = match (common.format(), Publication::chosen(common, engine.phrasing())) {
            (Format::Json, _) => Renderer::Json(engine.phrasing()),
            (Format::Xml, _) => Renderer::Xml(engine.phrasing()),
            _ if common.anonymize => {
                bail!("this format shows your source; use --anonymize with --format json or xml")
            }
            (Format::Text, _) => Renderer::Text(text_options(common, engine.phrasing())),
            (Format::Patch, _) if common.build.chooses_build() => {
                bail!("a patch is for all builds, and takes none")
            }
            (Format::Patch, _) => Renderer::Patch,
            (_, Some(publication)) => Renderer::Whole(publication),
            (_, None) => {
                bail!(
                    "a comparison takes --format text, json, xml, html, markdown, quickfix, patch, sarif, github or gitlab"
                )
            }
        };
        Ok(Self {
            renderer,
            min_verdict: common.min_verdict,
            max_verdict: common.max_verdict,
            fail_on: common.fail_on.clone(),
            folding: (!common.unfold && !common.stat && !common.anonymize).then(|| engine.phrasing()),
        })
    }

    /// An export succeeds whatever the verdict.
    pub fn for_facts(exporter: Exporter) -> Self {
        Self {
            renderer: Renderer::Facts(exporter),
            min_verdict: Verdict::Identical,
            max_verdict: Verdict::Changed,
            fail_on: Vec::new(),
            folding: None,
        }
    }

    pub fn listing_revisions_to_ignore(self) -> Result<Self> {
        let Renderer::Text(options) = self.renderer else { bail!("--ignore-revs takes --format text") };
        Ok(Self { renderer: Renderer::RevisionsToIgnore(options.phrasing), ..self })
    }

    /// Whether one output can hold a report for each of several commits.
    pub fn takes_commits(&self) -> bool {
        match self.renderer {
            Renderer::Whole(whole) => whole.takes_commits(),
            renderer => !matches!(renderer, Renderer::Patch),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.renderer, Renderer::Text(_))
    }

    pub fn shows_commit(&self, files: &[FileDiff]) -> bool {
        self.min_verdict == Verdict::Identical || files.iter().any(|file| file.reaches(self.min_verdict))
    }

    /// Moves the files that the report shows to the front, and counts them.
    pub fn select(&self, files: &mut [FileDiff]) -> usize {
        files.sort_by_cached_key(|file| !file.reaches(self.min_verdict));
        files.partition_point(|file| file.reaches(self.min_verdict))
    }

    /// The edits that these files have in many places.
    pub fn fold(&self, files: &mut [FileDiff]) -> Vec<Pattern> {
        self.folding.map(|phrasing| fold_patterns(files, phrasing)).unwrap_or_default()
    }

    /// What comes before the first of any number of comparisons.
    pub fn opening(&self) -> Vec<u8> {
        match self.renderer {
            Renderer::Xml(_) => scripts::ROOT.opening(),
            Renderer::Facts(exporter) => exporter.opening(),
            _ => Vec::new(),
        }
    }

    pub fn closing(&self) -> Vec<u8> {
        match self.renderer {
            Renderer::Xml(_) => scripts::ROOT.closing(),
            Renderer::Facts(exporter) => exporter.closing(),
            _ => Vec::new(),
        }
    }

    /// Writes a report that holds one comparison.
    pub fn deliver(&self, mut output: Output, comparison: &mut Comparison, frame: Frame) -> Result<()> {
        output.write(&self.opening())?;
        self.render(comparison, frame, &mut |bytes| output.write(bytes))?;
        output.write(&self.closing())?;
        output.finish()
    }

    /// Gives one comparison to `write`, piece by piece.
    pub fn render(
        &self,
        comparison: &mut Comparison,
        frame: Frame,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if let (Renderer::RevisionsToIgnore(phrasing), Frame::Commit(commit)) = (self.renderer, frame) {
            let files = &comparison.files;
            let edits_code = files.iter().any(|it| it.code().is_some() && it.verdict > Verdict::Identical);
            let is_listed =
                commit.parents.len() == 1 && edits_code && FileDiff::overall(files) <= self.max_verdict;
            let lines = format!("# {}\n{}\n", inert(commit.subject.reveal(phrasing.disclosure)), commit.id);
            return if is_listed { write(lines.as_bytes()) } else { Ok(()) };
        }
        let shown = self.select(&mut comparison.files);
        let has_patterns = !matches!(
            (self.renderer, frame),
            (Renderer::Xml(_) | Renderer::Patch, _) | (_, Frame::CommitLine(_))
        );
        let patterns = if has_patterns { self.fold(&mut comparison.files[..shown]) } else { Vec::new() };
        let (files, shown) = (&comparison.files[..], &comparison.files[..shown]);
        if let (Renderer::Text(options), Frame::CommitLine(commit)) = (self.renderer, frame) {
            return write(&terminal::commit_line(commit, files, options));
        }
        let commit = if let Frame::Commit(commit) = frame { Some(commit) } else { None };
        let affected = comparison.affected.as_deref();
        write(&match (self.renderer, commit) {
            (Renderer::Json(phrasing), _) => {
                json::opening(files, commit, affected, &patterns, phrasing.disclosure)
            }
            (Renderer::Xml(phrasing), _) => scripts::opening(files, commit, affected, phrasing.disclosure),
            (Renderer::Text(options), Some(commit)) => {
                terminal::commit_heading(commit, FileDiff::overall(files), options)
            }
            (Renderer::Facts(exporter), Some(commit)) => exporter.commit(commit, files),
            (Renderer::Whole(publication), _) => {
                return write(publication.of_comparison(comparison, shown, &patterns, commit).as_bytes());
            }
            _ => Vec::new(),
        })?;
        let (mut listed, folded) = self.fold_includers(shown);
        // A lone file is what the user asked to see.
        let is_alone = matches!(frame, Frame::OneFile);
        if let Renderer::Text(options) = self.renderer {
            write(&terminal::overview(shown, &patterns, options))?;
            listed = terminal::files_to_show(listed, options);
        }
        let render = |&file| match self.renderer {
            Renderer::Text(options) => {
                terminal::file(file, terminal::Options { unfold: options.unfold || is_alone, ..options })
            }
            Renderer::Json(phrasing) => json::file(file, phrasing),
            Renderer::Xml(phrasing) => scripts::file(file, phrasing),
            Renderer::Facts(exporter) => exporter.file_change(file, commit),
            Renderer::Patch => super::code_patch::file(file),
            Renderer::Whole(_) | Renderer::RevisionsToIgnore(_) => Vec::new(),
        };
        let mut ends_in_blank_line = true;
        let pieces = listed
            .chunks(BATCH)
            .flat_map(|files| files.par_iter().with_max_len(1).map(render).collect::<Vec<_>>());
        for (index, piece) in pieces.enumerate() {
            let has_hunks = piece.ends_with(b"\n\n");
            match self.renderer {
                Renderer::Json(_) if index > 0 => write(b",")?,
                Renderer::Text(_) if has_hunks && !ends_in_blank_line => write(b"\n")?,
                _ => {}
            }
            write(&piece)?;
            ends_in_blank_line = has_hunks;
        }
        let blank_line: &[u8] = if ends_in_blank_line { b"" } else { b"\n" };
        let left_out = |options| {
            let reached = affected.map(|units| terminal::affected(units, options));
            [terminal::left_out(&folded, comparison.outside_build, options), reached.unwrap_or_default()]
                .concat()
        };
        match (self.renderer, frame) {
            (Renderer::Json(_), _) => write(json::CLOSING),
            (Renderer::Xml(_), _) => write(scripts::CLOSING),
            (Renderer::Text(options), Frame::Files { ignored }) => {
                write(&[blank_line, &left_out(options), &terminal::totals(files, ignored, options)].concat())
            }
            (Renderer::Text(options), Frame::Commit(_)) => write(&[blank_line, &left_out(options)].concat()),
            (Renderer::Text(options), _) => write(&left_out(options)),
            (Renderer::Facts(exporter), _) => write(&exporter.affected(affected.unwrap_or_default(), commit)),
            (Renderer::Whole(_) | Renderer::Patch | Renderer::RevisionsToIgnore(_), _) => Ok(()),
        }
    }

    /// One edit to a header may change hundreds of files alike. Gives the files to show, and those to count.
    fn fold_includers<'f>(&self, files: &'f [FileDiff]) -> (Vec<&'f FileDiff>, Vec<&'f FileDiff>) {
        let folds = matches!(self.renderer, Renderer::Text(options) if !options.stat);
        let is_foldable = |file: &&FileDiff| folds && file.is_unchanged_includer() && !file.has_alarm();
        let highest = FileDiff::overall(files.iter().filter(is_foldable));
        let examples = files.iter().filter(is_foldable).filter(|it| it.verdict == highest);
        let examples: Vec<&str> = examples.take(SHOWN_INCLUDERS).map(FileDiff::path).collect();
        let is_few = files.iter().filter(is_foldable).count() <= SHOWN_INCLUDERS;
        files.iter().partition(|file| is_few || !is_foldable(file) || examples.contains(&file.path()))
    }

    /// The exit status for these files, and the message for each that could not be compared.
    pub fn outcome(&self, files: &[FileDiff]) -> Outcome {
        let failures = files.iter().filter_map(FileDiff::failure).map(str::to_owned).collect();
        let is_reached = self.fail_on.iter().any(|threshold| threshold.is_reached(files));
        let is_judged = !matches!(self.renderer, Renderer::RevisionsToIgnore(_));
        Outcome { is_above: is_reached || is_judged && FileDiff::overall(files) > self.max_verdict, failures }
    }
}

impl Threshold {
    pub fn is_reached(self, files: &[FileDiff]) -> bool {
        let (tally, verdict) = (Tally::of_files(files), FileDiff::overall(files));
        match self {
            Self::Never => false,
            Self::Error => tally.errors > 0,
            Self::Warning => tally.alarms() > 0,
            Self::Changed => verdict >= Verdict::Changed,
            Self::Rounding => verdict >= Verdict::Rounding,
            Self::Directives => verdict >= Verdict::Directives,
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    pub is_above: bool,
    pub failures: Vec<String>,
}

impl Outcome {
    /// Prints the failures.
    pub fn conclude(self) -> Status {
        let status = if self.is_above { Status::Above } else { Status::Within };
        self.failures.iter().map(|failure| complain(failure)).fold(status, Status::max)
    }
}
