//! The place of one answer. It is kept once if no changed file bears on it, and else for each version.

use std::sync::OnceLock;

use super::{Presence, Version};

pub struct Memo<T> {
    both: OnceLock<Box<T>>,
    old: OnceLock<Box<T>>,
    new: OnceLock<Box<T>>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { both: OnceLock::new(), old: OnceLock::new(), new: OnceLock::new() }
    }
}

impl<T> Memo<T> {
    fn slot(&self, presence: Presence) -> &OnceLock<Box<T>> {
        match presence {
            Presence::Both => &self.both,
            Presence::Only(Version::Old) => &self.old,
            Presence::Only(Version::New) => &self.new,
        }
    }

    /// The answer for a version, and the versions in which it holds.
    pub fn get(&self, version: Version) -> Option<(&T, Presence)> {
        [Presence::Both, Presence::Only(version)]
            .into_iter()
            .find_map(|presence| Some((&**self.slot(presence).get()?, presence)))
    }

    /// Two threads may compute one answer. They agree, so the first is kept and no thread waits for a query.
    pub fn insert(&self, presence: Presence, answer: T) -> &T {
        self.slot(presence).get_or_init(|| Box::new(answer))
    }
}
