//! A merge request on GitLab.

use std::cell::OnceCell;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::http::Client;
use crate::service::{Comment, Inline};
use crate::{Commits, DiffLines, Error, PatchedFile, Result, Service};

const ESCAPED_IN_PROJECT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Some versions answer 500 to a larger page.
const DIFFS_PER_PAGE: usize = 30;

pub(crate) struct Gitlab {
    client: Client,
    request: String,
    version: OnceCell<Version>,
}

#[derive(Deserialize)]
struct Version {
    base_commit_sha: String,
    start_commit_sha: String,
    head_commit_sha: String,
}

#[derive(Deserialize)]
struct User {
    id: u64,
}

impl Gitlab {
    /// `project` is a number or a full path.
    pub fn new(client: Client, project: &str, number: u64) -> Self {
        let project = utf8_percent_encode(project, ESCAPED_IN_PROJECT);
        Self {
            client,
            request: format!("/projects/{project}/merge_requests/{number}"),
            version: OnceCell::new(),
        }
    }

    /// The newest version when first asked, so that a push meanwhile displaces no comment.
    fn version(&self) -> Result<&Version> {
        if let Some(version) = self.version.get() {
            return Ok(version);
        }
        let versions: Vec<Version> = self.client.get(&format!("{}/versions", self.request))?;
        let newest = versions.into_iter().next();
        let newest = newest.ok_or_else(|| {
            Error::Failed("the merge request has no diff yet; run the review again later".to_owned())
        })?;
        Ok(self.version.get_or_init(|| newest))
    }
}

impl Service for Gitlab {
    fn commits(&self) -> Result<Commits> {
        let version = self.version()?;
        Ok(Commits { base: version.base_commit_sha.clone(), head: version.head_commit_sha.clone() })
    }

    fn files(&self) -> Result<Vec<PatchedFile>> {
        #[derive(Deserialize)]
        struct File {
            old_path: String,
            new_path: String,
            diff: Option<String>,
        }
        let patched = |File { old_path, new_path, diff }| PatchedFile {
            old_path,
            new_path,
            lines: DiffLines::parse(&diff.unwrap_or_default()),
        };
        #[derive(Deserialize)]
        struct Changes {
            changes: Vec<File>,
        }
        // Versions before 15.7 have only `changes`. With neither, the summary carries every finding.
        let files = self
            .client
            .list_by(&format!("{}/diffs", self.request), DIFFS_PER_PAGE)
            .or_else(|_| self.client.get(&format!("{}/changes", self.request)).map(|it: Changes| it.changes));
        Ok(files.unwrap_or_default().into_iter().map(patched).collect())
    }

    fn own_comments(&self) -> Result<Vec<Comment>> {
        #[derive(Deserialize)]
        struct Note {
            id: u64,
            body: String,
            author: User,
        }
        let own: User = self.client.get("/user")?;
        let mut notes: Vec<Note> = self.client.list(&format!("{}/notes", self.request))?;
        notes.retain(|note| note.author.id == own.id);
        Ok(notes.into_iter().map(|Note { id, body, .. }| Comment { id, body }).collect())
    }

    fn post_inline(&self, head: &str, comment: &Inline) -> Result<()> {
        let version = self.version()?;
        let mut position = json!({
            "position_type": "text",
            "base_sha": version.base_commit_sha,
            "start_sha": version.start_commit_sha,
            "head_sha": head,
            "old_path": comment.file.old_path,
            "new_path": comment.file.new_path,
            "new_line": comment.line,
        });
        if let Some(line) = comment.file.lines.old_line(comment.line) {
            position["old_line"] = json!(line);
        }
        let discussion = json!({"body": comment.body, "position": position});
        self.client.send(Method::POST, &format!("{}/discussions", self.request), &discussion).map(drop)
    }

    fn post_summary(&self, body: &str) -> Result<()> {
        self.client.send(Method::POST, &format!("{}/notes", self.request), &json!({"body": body})).map(drop)
    }

    fn edit_summary(&self, id: u64, body: &str) -> Result<()> {
        self.client
            .send(Method::PUT, &format!("{}/notes/{id}", self.request), &json!({"body": body}))
            .map(drop)
    }

    fn edit_inline(&self, id: u64, body: &str) -> Result<()> {
        self.edit_summary(id, body)
    }

    fn resolve(&self, comments: &[Comment]) -> Result<()> {
        #[derive(Deserialize)]
        struct Discussion {
            id: String,
            notes: Vec<Value>,
        }
        let path = format!("{}/discussions", self.request);
        for Discussion { id, notes } in self.client.list(&path)? {
            if notes.first().is_some_and(|first| comments.iter().any(|it| first["id"] == it.id)) {
                let id = utf8_percent_encode(&id, NON_ALPHANUMERIC);
                self.client.send(Method::PUT, &format!("{path}/{id}"), &json!({"resolved": true}))?;
            }
        }
        Ok(())
    }

    fn set_label(&self, name: &str, is_wanted: bool) -> Result<()> {
        let action = if is_wanted { "add_labels" } else { "remove_labels" };
        self.client.send(Method::PUT, &self.request, &json!({action: name})).map(drop)
    }

    fn back_off(&self, attempt: u32) -> bool {
        self.client.back_off(attempt)
    }
}
