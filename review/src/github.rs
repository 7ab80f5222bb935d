//! A pull request on GitHub or GitHub Enterprise.

use std::cell::OnceCell;

use fortdiff_diff::counted;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::http::{Client, GRAPHQL, MAX_PAGES};
use crate::service::{Comment, Inline};
use crate::{Commits, DiffLines, Error, PatchedFile, Result, Service};

/// The account behind the token of a workflow.
const WORKFLOW_ACCOUNT: &str = "github-actions[bot]";

const THREADS: &str = "query($pull: ID!, $cursor: String) { node(id: $pull) { ... on PullRequest { \
    reviewThreads(first: 100, after: $cursor) { pageInfo { hasNextPage endCursor } \
    nodes { id comments(first: 1) { nodes { fullDatabaseId } } } } } } }";
const RESOLVE: &str =
    "mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { id } } }";

pub(crate) struct Github {
    client: Client,
    repository: String,
    pull: String,
    conversation: String,
    account: OnceCell<String>,
}

/// As the API and a workflow's event both give it.
#[derive(Deserialize)]
pub(crate) struct PullRequest {
    pub number: u64,
    base: Tip,
    head: Tip,
}

#[derive(Deserialize)]
struct Tip {
    sha: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

impl PullRequest {
    pub fn commits(self) -> Commits {
        Commits { base: self.base.sha, head: self.head.sha }
    }
}

impl Github {
    pub fn new(client: Client, repository: &str, number: u64, account: Option<String>) -> Result<Self> {
        let is_name = |name: &str| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
                && !name.trim_matches('.').is_empty()
        };
        if !repository.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
            return Err(Error::Setup(format!("the repository `{repository}` is not of the form OWNER/NAME")));
        }
        let repository = format!("/repos/{repository}");
        let pull = format!("{repository}/pulls/{number}");
        let conversation = format!("{repository}/issues/{number}/comments");
        Ok(Self {
            client,
            repository,
            pull,
            conversation,
            account: account.map(OnceCell::from).unwrap_or_default(),
        })
    }

    /// It reports a refusal with status 200.
    fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let mut reply =
            self.client.send(Method::POST, GRAPHQL, &json!({"query": query, "variables": variables}))?;
        match reply["errors"][0]["message"].as_str() {
            Some(message) => Err(Error::Refused(self.client.describe(&Method::POST, GRAPHQL, message))),
            None => Ok(reply.get_mut("data").map(Value::take).unwrap_or_default()),
        }
    }

    fn account(&self) -> Result<&str> {
        if let Some(account) = self.account.get() {
            return Ok(account);
        }
        let login = match self.client.get("/user") {
            Ok(User { login }) => login,
            // The token of a workflow or an app may not ask who it is.
            Err(Error::Forbidden(_)) => WORKFLOW_ACCOUNT.to_owned(),
            Err(error) => return Err(error),
        };
        Ok(self.account.get_or_init(|| login))
    }
}

fn placed(comment: &Inline) -> Value {
    json!({"path": comment.file.new_path, "line": comment.line, "side": "RIGHT", "body": comment.body})
}

impl Service for Github {
    fn commits(&self) -> Result<Commits> {
        self.client.get(&self.pull).map(PullRequest::commits)
    }

    fn files(&self) -> Result<Vec<PatchedFile>> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            previous_filename: Option<String>,
            patch: Option<String>,
        }
        let patched = |file: File| PatchedFile {
            old_path: file.previous_filename.unwrap_or_else(|| file.filename.clone()),
            new_path: file.filename,
            lines: DiffLines::parse(&file.patch.unwrap_or_default()),
        };
        Ok(self.client.list(&format!("{}/files", self.pull))?.into_iter().map(patched).collect())
    }

    fn own_comments(&self) -> Result<Vec<Comment>> {
        #[derive(Deserialize)]
        struct Listed {
            id: u64,
            body: Option<String>,
            user: Option<User>,
        }
        let account = self.account()?;
        let mut all: Vec<Listed> = self.client.list(&self.conversation)?;
        all.extend(self.client.list(&format!("{}/comments", self.pull))?);
        all.retain(|it| it.user.as_ref().is_some_and(|user| user.login.eq_ignore_ascii_case(account)));
        Ok(all.into_iter().map(|it| Comment { id: it.id, body: it.body.unwrap_or_default() }).collect())
    }

    fn post_together(&self, head: &str, comments: &[Inline]) -> Result<bool> {
        let review = json!({
            "commit_id": head,
            "event": "COMMENT",
            "body": format!("fortdiff has {}.", counted(comments.len(), "new finding")),
            "comments": comments.iter().map(placed).collect::<Value>(),
        });
        match self.client.send(Method::POST, &format!("{}/reviews", self.pull), &review) {
            Err(Error::Refused(_)) => Ok(false),
            sent => sent.map(|_| true),
        }
    }

    fn post_inline(&self, head: &str, comment: &Inline) -> Result<()> {
        let mut body = placed(comment);
        body["commit_id"] = json!(head);
        self.client.send(Method::POST, &format!("{}/comments", self.pull), &body).map(drop)
    }

    fn post_summary(&self, body: &str) -> Result<()> {
        let posted = self.client.send(Method::POST, &self.conversation, &json!({"body": body}))?;
        match posted["user"]["login"].as_str() {
            Some(login) if !login.eq_ignore_ascii_case(self.account()?) => Err(Error::Setup(format!(
                "the token posts as {login}; give `--account '{login}'`, or each run will post everything again"
            ))),
            _ => Ok(()),
        }
    }

    fn edit_summary(&self, id: u64, body: &str) -> Result<()> {
        let path = format!("{}/issues/comments/{id}", self.repository);
        self.client.send(Method::PATCH, &path, &json!({"body": body})).map(drop)
    }

    fn edit_inline(&self, id: u64, body: &str) -> Result<()> {
        let path = format!("{}/pulls/comments/{id}", self.repository);
        self.client.send(Method::PATCH, &path, &json!({"body": body})).map(drop)
    }

    /// The REST API knows no threads.
    fn resolve(&self, comments: &[Comment]) -> Result<()> {
        let pull: Value = self.client.get(&self.pull)?;
        let mut cursor = Value::Null;
        for _ in 0..MAX_PAGES {
            let reply = self.graphql(THREADS, json!({"pull": pull["node_id"], "cursor": cursor}))?;
            let threads = &reply["node"]["reviewThreads"];
            for thread in threads["nodes"].as_array().into_iter().flatten() {
                let first = &thread["comments"]["nodes"][0]["fullDatabaseId"];
                if comments.iter().any(|it| first.as_str() == Some(&it.id.to_string())) {
                    self.graphql(RESOLVE, json!({"thread": thread["id"]}))?;
                }
            }
            if threads["pageInfo"]["hasNextPage"] != true {
                break;
            }
            cursor = threads["pageInfo"]["endCursor"].clone();
        }
        Ok(())
    }

    fn set_label(&self, name: &str, is_wanted: bool) -> Result<()> {
        let labels = self.conversation.trim_end_matches("comments").to_owned() + "labels";
        let present: Vec<Value> = self.client.list(&labels)?;
        let is_present =
            present.iter().any(|it| it["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name)));
        match (is_wanted, is_present) {
            (true, false) => self.client.send(Method::POST, &labels, &json!({"labels": [name]})).map(drop),
            (false, true) => {
                self.client.delete(&format!("{labels}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC)))
            }
            _ => Ok(()),
        }
    }

    fn back_off(&self, attempt: u32) -> bool {
        self.client.back_off(attempt)
    }
}
