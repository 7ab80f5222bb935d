//! What the bot needs from GitHub and from GitLab.

use crate::{PatchedFile, Result};

#[derive(Clone, Debug)]
pub struct Commits {
    /// A commit of the target branch.
    pub base: String,
    pub head: String,
}

pub struct Comment {
    pub id: u64,
    pub body: String,
}

/// A comment for one line of the new version.
pub struct Inline<'a> {
    pub file: &'a PatchedFile,
    pub line: usize,
    pub body: String,
    pub fingerprint: String,
}

/// One pull request or merge request.
pub trait Service {
    /// What it compares now.
    fn commits(&self) -> Result<Commits>;
    fn files(&self) -> Result<Vec<PatchedFile>>;
    /// The comments of the token's own account, on lines or not.
    fn own_comments(&self) -> Result<Vec<Comment>>;
    /// Posts all or none, with one notification. `false` means none.
    fn post_together(&self, _head: &str, _comments: &[Inline]) -> Result<bool> {
        Ok(false)
    }
    fn post_inline(&self, head: &str, comment: &Inline) -> Result<()>;
    fn post_summary(&self, body: &str) -> Result<()>;
    fn edit_summary(&self, id: u64, body: &str) -> Result<()>;
    fn edit_inline(&self, id: u64, body: &str) -> Result<()>;
    /// Marks as resolved the threads that these comments start.
    fn resolve(&self, comments: &[Comment]) -> Result<()>;
    fn set_label(&self, name: &str, is_wanted: bool) -> Result<()>;
    /// Pauses before another attempt, or says that the time for waiting is used up.
    fn back_off(&self, attempt: u32) -> bool;
}
