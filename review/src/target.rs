//! Which request to review, from the flags and the variables of the CI service.

use std::fmt::Display;

use serde::Deserialize;

use crate::github::{Github, PullRequest};
use crate::gitlab::Gitlab;
use crate::http::Client;
use crate::{Commits, Error, Limits, Result, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Github,
    Gitlab,
}

/// Each wins over the environment.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub platform: Option<Platform>,
    pub api_url: Option<String>,
    pub repository: Option<String>,
    pub number: Option<u64>,
    /// The login of a GitHub App.
    pub account: Option<String>,
}

/// Not `Debug`, since it holds the token.
pub struct Target {
    pub platform: Platform,
    /// What the CI job was started for.
    pub commits: Option<Commits>,
    /// The repository's page.
    web_url: Option<String>,
    flags: Flags,
    token: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// What the environment says. Its number and its commits belong together.
struct Job {
    api_url: Option<String>,
    repository: Option<String>,
    web_url: Option<String>,
    number: Option<u64>,
    commits: Option<Commits>,
    token: Option<String>,
}

impl Job {
    fn on_github() -> Result<Self> {
        #[derive(Deserialize)]
        struct Event {
            pull_request: Option<PullRequest>,
        }
        let read = |path: String| {
            let failed = |cause: &dyn Display| Error::Setup(format!("GITHUB_EVENT_PATH {path}: {cause}"));
            let bytes = std::fs::read(&path).map_err(|error| failed(&error))?;
            serde_json::from_slice::<Event>(&bytes).map_err(|error| failed(&error))
        };
        let request = variable("GITHUB_EVENT_PATH").map(read).transpose()?.and_then(|it| it.pull_request);
        let repository = variable("GITHUB_REPOSITORY");
        let web_url = variable("GITHUB_SERVER_URL").zip(repository.as_ref());
        Ok(Self {
            api_url: variable("GITHUB_API_URL"),
            web_url: web_url.map(|(server, repository)| format!("{server}/{repository}")),
            repository,
            number: request.as_ref().map(|request| request.number),
            commits: request.map(PullRequest::commits),
            token: variable("GITHUB_TOKEN"),
        })
    }

    fn on_gitlab() -> Self {
        // In a pipeline for merged results, CI_COMMIT_SHA is a trial merge.
        let head = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or_else(|| variable("CI_COMMIT_SHA"));
        let commits = variable("CI_MERGE_REQUEST_DIFF_BASE_SHA").zip(head);
        Self {
            api_url: variable("CI_API_V4_URL"),
            repository: variable("CI_MERGE_REQUEST_PROJECT_ID").or_else(|| variable("CI_PROJECT_ID")),
            web_url: variable("CI_MERGE_REQUEST_PROJECT_URL"),
            number: variable("CI_MERGE_REQUEST_IID").and_then(|number| number.parse().ok()),
            commits: commits.map(|(base, head)| Commits { base, head }),
            token: variable("GITLAB_TOKEN"),
        }
    }
}

impl Target {
    pub fn from_environment(flags: Flags) -> Result<Self> {
        let of_job = if variable("GITLAB_CI").is_some() { Platform::Gitlab } else { Platform::Github };
        let platform = flags.platform.unwrap_or(of_job);
        let job = match platform {
            Platform::Github => Job::on_github()?,
            Platform::Gitlab => Job::on_gitlab(),
        };
        let is_own_repository = flags.repository.is_none() || flags.repository == job.repository;
        let is_own_request = is_own_repository && (flags.number.is_none() || flags.number == job.number);
        Ok(Self {
            platform,
            commits: job.commits.filter(|_| is_own_request),
            web_url: job.web_url.filter(|_| is_own_repository),
            token: variable("FORTDIFF_TOKEN").or(job.token),
            flags: Flags {
                api_url: flags.api_url.or(job.api_url),
                repository: flags.repository.or(job.repository),
                number: flags.number.or(job.number.filter(|_| is_own_repository)),
                ..flags
            },
        })
    }

    pub fn names_a_request(&self) -> bool {
        self.flags.number.is_some()
    }

    /// The address that shows a file of this commit when its path is appended.
    pub fn source_url(&self, commit: &str) -> Option<String> {
        let separator = if self.platform == Platform::Gitlab { "/-" } else { "" };
        self.web_url.as_ref().map(|page| format!("{page}{separator}/blob/{commit}/"))
    }

    /// Sends nothing yet.
    pub fn service(&self, limits: Limits) -> Result<Box<dyn Service>> {
        let Flags { api_url, repository: Some(repository), number: Some(number), account, .. } = &self.flags
        else {
            let advice = "run in the CI job of one, or give --repository and --number";
            return Err(Error::Setup(format!("found no pull request or merge request; {advice}")));
        };
        let (public_api, token_name) = match self.platform {
            Platform::Github => ("https://api.github.com", "GITHUB_TOKEN"),
            Platform::Gitlab => ("https://gitlab.com/api/v4", "GITLAB_TOKEN"),
        };
        let Some(token) = &self.token else {
            return Err(Error::Forbidden(format!("there is no token in FORTDIFF_TOKEN or {token_name}")));
        };
        let client = Client::new(api_url.as_deref().unwrap_or(public_api), token, limits)?;
        Ok(match self.platform {
            Platform::Github => Box::new(Github::new(client, repository, *number, account.clone())?),
            Platform::Gitlab => Box::new(Gitlab::new(client, repository, *number)),
        })
    }
}
