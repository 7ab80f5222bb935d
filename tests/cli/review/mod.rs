//! `fortdiff review` against a server of the test's own.

mod findings;
mod pushes;
mod server;
mod summary;
mod troubles;

use std::process::Command;

use serde_json::json;
use server::{Comment, File, Kind, Server, TOKEN};

use crate::support::{BINARY, Folder, Run};

const BOTH: [Kind; 2] = [Kind::Github, Kind::Gitlab];

/// A repository with the branches `main` and `topic`, and a request for them.
struct Request {
    folder: Folder,
    /// The CI job's own files.
    job: Folder,
    server: Server,
}

impl Request {
    fn open(kind: Kind, base: &[(&str, &str)], head: &[(&str, &str)]) -> Self {
        let request = Self { folder: Folder::repository(), job: Folder::new(), server: Server::start(kind) };
        request.folder.commit("Start", base);
        request.folder.git(&["checkout", "-qb", "topic"]);
        request.push(head);
        request
    }

    /// One changed statement, and no findings.
    fn plain(kind: Kind) -> Self {
        Self::open(kind, &[("a.f90", "x = 1\nend\n")], &[("a.f90", "x = 2\nend\n")])
    }

    fn id(&self, revision: &str) -> String {
        self.folder.git(&["rev-parse", revision]).trim().to_owned()
    }

    fn push(&self, files: &[(&str, &str)]) {
        self.folder.commit("Push", files);
        let listing = self.folder.git(&["diff", "--name-status", "-M", "-z", "main...topic"]);
        let (mut fields, mut files) = (listing.split('\0'), Vec::new());
        while let (Some(status), Some(old)) = (fields.next(), fields.next()) {
            let new = if status.starts_with('R') { fields.next().unwrap() } else { old };
            let diff =
                self.folder.git(&["--literal-pathspecs", "diff", "-M", "main...topic", "--", old, new]);
            let patch = diff.find("\n@@").map(|start| diff[start + 1..].to_owned());
            files.push(File { old_path: old.to_owned(), new_path: new.to_owned(), patch });
        }
        let mut state = self.server.state();
        (state.base, state.head, state.files) = (self.id("main"), self.id("topic"), files);
    }

    /// With the variables of the service's CI job.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(BINARY);
        command.arg("review").args(arguments.split_whitespace());
        let (base, head) = (self.id("main"), self.id("topic"));
        match self.server.kind {
            Kind::Github => {
                let event =
                    json!({"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head}}});
                self.job.write("event.json", event.to_string());
                command.env("GITHUB_EVENT_PATH", self.job.path("event.json"));
                command.env("GITHUB_STEP_SUMMARY", self.job.path("summary.md")).envs([
                    ("GITHUB_API_URL", self.server.api.as_str()),
                    ("GITHUB_SERVER_URL", "https://git.example"),
                    ("GITHUB_REPOSITORY", "lab/model"),
                    ("GITHUB_TOKEN", TOKEN),
                ])
            }
            Kind::Gitlab => command.envs([
                ("GITLAB_CI", "true"),
                ("CI_API_V4_URL", &self.server.api),
                ("CI_MERGE_REQUEST_PROJECT_ID", "42"),
                ("CI_MERGE_REQUEST_IID", "7"),
                ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &base),
                ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
                ("CI_COMMIT_SHA", &head),
                ("GITLAB_TOKEN", TOKEN),
            ]),
        };
        command
    }

    fn review(&self, arguments: &str) -> Run {
        let run = Run::of(&mut self.command(arguments));
        assert!(!run.out.contains(TOKEN) && !run.err.contains(TOKEN), "{}{}", run.out, run.err);
        run
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let run = self.review(arguments);
        assert_eq!((run.status, run.err.as_str()), (0, ""), "{}", run.out);
        run.out
    }

    /// The body of the bot's one summary.
    #[track_caller]
    fn summary(&self) -> String {
        let (comments, account) = (self.server.comments(), self.server.state().account.clone());
        let own: Vec<_> = comments.iter().filter(|it| it.place.is_none() && it.author == account).collect();
        assert_eq!(own.len(), 1, "{comments:#?}");
        own[0].body.clone()
    }

    fn inline(&self) -> Vec<Comment> {
        self.server.comments().into_iter().filter(|it| it.place.is_some()).collect()
    }

    fn step_summary(&self) -> String {
        std::fs::read_to_string(self.job.path("summary.md")).unwrap()
    }
}
