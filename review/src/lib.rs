//! Posts the review of a comparison to a pull request on GitHub or a merge request on GitLab.
//!
//! It knows nothing of git or of the files of the request, so nothing in them can steer it. It keeps
//! no state: a hidden first line in each comment says what was posted. It is internal to fortdiff and
//! has no stable interface.

mod diff_lines;
mod github;
mod gitlab;
mod http;
mod posting;
mod service;
mod target;

pub use diff_lines::{DiffLines, PatchedFile};
pub use http::Limits;
pub use posting::{Plan, Review};
pub use service::{Commits, Service};
pub use target::{Flags, Platform, Target};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The flags and the environment do not name a request.
    #[error("{0}")]
    Setup(String),
    /// The token may not do this.
    #[error("{0}")]
    Forbidden(String),
    /// The service does not accept what was sent.
    #[error("{0}")]
    Refused(String),
    /// A comment may or may not have been made.
    #[error("{0}")]
    Unconfirmed(String),
    #[error("{0}")]
    Failed(String),
}

type Result<T> = std::result::Result<T, Error>;
