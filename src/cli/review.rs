//! `fortdiff review`: compares a pull request or merge request, and posts the result.

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use fortdiff_report::github::{annotations, inert};
use fortdiff_report::{Annotation, markdown};
use fortdiff_results::FileDiff;
use fortdiff_review::{DiffLines, Error, Flags, Limits, PatchedFile, Platform, Review, Service, Target};

use super::arguments::Common;
use super::output::Output;
use super::reporter::{Frame, Outcome, Reporter};
use super::{Status, compare, complain};
use crate::config::{self, BuildFlags, Config};
use crate::engine::Project;
use crate::inputs::git::{Fork, Repository};

#[derive(Debug, Args)]
pub struct Options {
    /// Print what would be posted, and post nothing
    #[arg(long)]
    dry_run: bool,
    /// Where the request is [default: gitlab in its CI, else github]
    #[arg(long)]
    service: Option<ServiceName>,
    /// The API's address, such as https://HOST/api/v3 [default: the CI job's, else the public one]
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// OWNER/NAME, or a GitLab project's path or number [default: the CI job's]
    #[arg(long, value_name = "NAME")]
    repository: Option<String>,
    /// The number of the request [default: the CI job's]
    #[arg(long, value_name = "N")]
    number: Option<u64>,
    /// The branch or commit that the request aims at [default: the request's]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The commit to review [default: the request's, else HEAD]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// With a GitHub App's token: its login, such as `my-app[bot]`
    #[arg(long, value_name = "LOGIN")]
    account: Option<String>,
    /// The most findings that get a comment of their own; the summary has the others
    #[arg(long, default_value_t = 50, value_name = "N")]
    max_comments: usize,
    /// Keep this label, such as `bit-for-bit`, on the request while its results are sure to stay
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// How long one request to the service may take
    #[arg(long, default_value_t = 30, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    /// How long to wait in all, for rate limits and between retries
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    max_wait: u16,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ServiceName {
    Github,
    Gitlab,
}

impl Options {
    fn flags(&self) -> Flags {
        Flags {
            platform: self.service.map(|name| match name {
                ServiceName::Github => Platform::Github,
                ServiceName::Gitlab => Platform::Gitlab,
            }),
            api_url: self.api_url.clone(),
            repository: self.repository.clone(),
            number: self.number,
            account: self.account.clone(),
        }
    }

    fn limits(&self) -> Limits {
        let seconds = |count: u16| Duration::from_secs(count.into());
        Limits { timeout: seconds(self.timeout), max_wait: seconds(self.max_wait) }
    }
}

pub fn run(options: &Options, common: &Common) -> Result<Status> {
    ensure!(!common.anonymize, "a review names files and variables, so it cannot take --anonymize");
    ensure!(common.format.is_none() || common.output.is_some(), "`review` takes --format only with --output");
    let (repository, target) = (Repository::discover()?, Target::from_environment(options.flags())?);
    let connection = target.service(options.limits()).and_then(|service| Ok((service.commits()?, service)));
    let commits = target.commits.as_ref().or(connection.as_ref().ok().map(|(commits, _)| commits));
    let base = options.base.as_ref().or(commits.map(|it| &it.base));
    let head = options.head.as_ref().or(commits.map(|it| &it.head));
    let is_local = options.dry_run && !target.names_a_request();
    let fork = match (base, &connection) {
        (None, _) if is_local => bail!("without a request, --dry-run needs --base"),
        (None, Err(error)) | (_, Err(error @ Error::Setup(_))) if !is_local => bail!("{error}"),
        _ => repository.fork(base.map_or("HEAD", String::as_str), head.map_or("HEAD", String::as_str))?,
    };

    // The working tree's settings are the request's own, and could hide its faults.
    let settings = repository.file_at(&fork.base, config::FILE_NAME)?.unwrap_or_default();
    let config = || Config::of_commit(&settings, common.reading(), &common.exclude);
    let engine = common.engine(config().with_context(|| format!("{}:{}", fork.base, config::FILE_NAME))?)?;
    let reporter = Reporter::for_comparison(&engine, common)?;
    let revisions = [&fork.merge_base, &fork.head].map(OsString::from);
    let project = Project::Git { repository: &repository, staged: false, revisions: &revisions, paths: &[] };
    let entries = repository.changes(false, &revisions, &[])?;
    let mut builds = Vec::new();
    for name in engine.config.build_names().into_iter().filter(|_| !common.build.chooses_build()) {
        let own = config().and_then(|it| common.engine_for(it, &BuildFlags::named(Some(name.clone()))));
        if let Err(error) = &own {
            print(&inert(&format!("The build {name} is not compared: {error:#}\n")));
        }
        builds.push((
            name,
            own.ok().map(|own| {
                FileDiff::overall(&compare::compare_entries(&own, entries.clone(), project).files)
            }),
        ));
    }
    let mut comparison = compare::compare_entries(&engine, entries, project);
    if common.output.is_some() {
        reporter.deliver(Output::open(common)?, &mut comparison, Frame::Files { ignored: 0 })?;
    }
    let shown = reporter.select(&mut comparison.files);
    let (patterns, files) = (reporter.fold(&mut comparison.files[..shown]), comparison.files);

    let mut interface = Vec::new();
    if files.iter().filter_map(FileDiff::code).any(|code| !code.diff.edits.is_empty()) {
        let (old, new) =
            (repository.files_of_commit(&fork.merge_base)?, repository.files_of_commit(&fork.head)?);
        (interface, _) = engine.compare_interfaces([&old, &new], &|_| true);
    }

    let source_url = target.source_url(&fork.head);
    let review = Review {
        files: &files[..shown],
        verdict: FileDiff::overall(&files),
        interface: &interface,
        affected: comparison.affected.as_deref(),
        patterns: &patterns,
        phrasing: engine.phrasing(),
        platform: target.platform,
        head: &fork.head,
        source_url: source_url.as_deref(),
        max_comments: options.max_comments,
        builds: &builds,
        label: options.label.as_deref(),
        is_complete: !common.no_analysis && files.iter().all(|it| it.failure().is_none()),
    };
    let log = match connection {
        Ok((now, _)) if now.head != fork.head => Ok(format!(
            "Nothing to post: the request is at {}, and this review is of {}.\n",
            now.head, fork.head
        )),
        Ok((_, service)) if options.dry_run => rehearse(&review, &*service),
        Ok((_, service)) => review.post(&*service),
        Err(Error::Setup(_) | Error::Forbidden(_)) if options.dry_run => {
            Ok(review.plan(&local_patches(&repository, &fork, &files)?, None)?.describe())
        }
        Err(error) => Err(error),
    };
    let status = match log {
        Ok(log) => print(&inert(&log)),
        Err(error) if options.dry_run => complain(&error.to_string()),
        Err(error) => fall_back(&review, &error)?,
    };
    let is_above = common.fail_on.iter().any(|threshold| threshold.is_reached(&files));
    Ok(status.max(Outcome { is_above, ..reporter.outcome(&files) }.conclude()))
}

fn rehearse(review: &Review, service: &dyn Service) -> Result<String, Error> {
    Ok(review.plan(&review.patches(service)?, Some(service))?.describe())
}

/// Stands in for the service's diff.
fn local_patches(repository: &Repository, fork: &Fork, files: &[FileDiff]) -> Result<Vec<PatchedFile>> {
    let patched = |file: &FileDiff| {
        let (old, new) = (file.old_path.as_deref().unwrap_or(file.path()), file.path());
        let lines = DiffLines::parse(&repository.patch(fork, [old, new])?);
        Ok(PatchedFile { old_path: old.to_owned(), new_path: new.to_owned(), lines })
    };
    let has_findings = |file: &&FileDiff| file.code().is_some_and(|code| !code.all_findings().is_empty());
    files.iter().filter(has_findings).map(patched).collect()
}

/// Shows the review in the job itself. Only a missing permission is to be expected.
fn fall_back(review: &Review, error: &Error) -> Result<Status> {
    let summary = markdown::comparison(review.files, review.verdict, &review.markdown_options());
    let step_summary = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
    match step_summary.filter(|_| review.platform == Platform::Github) {
        Some(path) => {
            print(&annotations(&Annotation::of_comparison(review.files, review.phrasing.disclosure)));
            let file = std::fs::File::options().append(true).create(true).open(&path);
            file.and_then(|mut file| file.write_all(summary.as_bytes()))
                .with_context(|| format!("cannot write GITHUB_STEP_SUMMARY {}", path.display()))?;
        }
        None => drop(print(&inert(&summary))),
    }
    Ok(match error {
        Error::Forbidden(_) => print(&inert(&format!("The review is in this job only: {error}\n"))),
        _ => complain(&error.to_string()),
    })
}

fn print(text: &str) -> Status {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            complain(&format!("cannot write the log: {error}"))
        }
        _ => Status::Within,
    }
}
