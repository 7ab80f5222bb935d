//! What stops the proof of a refactoring, in a reviewer's words.

use fortdiff_results::{Obstacle, Relevance, quoted};

use super::versions::{Site, Versions};
use crate::Failure;
use crate::sides::Side;

/// A refactoring that went wrong in one place.
#[derive(Clone)]
pub struct NearMiss {
    pub name: String,
    /// In the new version of the file that it is reported on; `None` if it shows in another file.
    pub line: Option<usize>,
}

#[derive(Clone)]
pub struct Unproved {
    pub obstacle: Obstacle,
    pub near_miss: Option<NearMiss>,
}

pub type Checked<T = ()> = Result<T, Unproved>;

impl Unproved {
    pub fn because(text: String) -> Self {
        Self { obstacle: Obstacle { text, relevance: Relevance::Refactoring }, near_miss: None }
    }

    pub fn plainly(text: String) -> Self {
        Self { obstacle: Obstacle { text, relevance: Relevance::NewBehaviour }, near_miss: None }
    }
}

impl From<Failure> for Unproved {
    fn from(failure: Failure) -> Self {
        failure.into_obstacle().map_or_else(|| Self::plainly("the code differs".to_owned()), Self::because)
    }
}

pub fn code(name: &[u8]) -> String {
    format!("`{}`", name.escape_ascii())
}

impl Site<'_> {
    /// Its statement, as far as a message has room.
    pub fn quoted(self) -> String {
        quoted(self.unit.document, self.node().statement())
    }
}

impl Versions<'_, '_> {
    /// An obstacle is shown with its changed file, so only another file is named.
    pub fn place(&self, site: Site) -> String {
        match site.side {
            _ if self.is_unchanged(site) => {
                format!("`{}:{}`", self.index.path(site.file()).display(), site.line())
            }
            Side::Old => format!("old line {}", site.line()),
            Side::New => format!("line {}", site.line()),
        }
    }

    /// `describe` gets the place.
    pub fn stop<T>(&self, site: Site, describe: impl FnOnce(String) -> String) -> Checked<T> {
        Err(Unproved::because(describe(self.place(site))))
    }

    pub fn near_miss(&self, site: Site, name: &[u8], text: String) -> Unproved {
        let line = (!self.is_unchanged(site)).then(|| site.line());
        Unproved {
            near_miss: Some(NearMiss { name: name.escape_ascii().to_string(), line }),
            ..Unproved::because(text)
        }
    }
}
