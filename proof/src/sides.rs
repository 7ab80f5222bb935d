//! The two versions that a proof compares.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];

    pub fn name(self) -> &'static str {
        match self {
            Self::Old => "old",
            Self::New => "new",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

/// One value for each version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> Both<T> {
    /// Computes the old value first.
    pub fn from_fn(mut value: impl FnMut(Side) -> T) -> Self {
        Self { old: value(Side::Old), new: value(Side::New) }
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Both<U> {
        Both { old: change(self.old), new: change(self.new) }
    }

    pub fn each_ref(&self) -> Both<&T> {
        Both { old: &self.old, new: &self.new }
    }

    pub fn any(&self, mut test: impl FnMut(&T) -> bool) -> bool {
        test(&self.old) || test(&self.new)
    }

    pub fn all(&self, mut test: impl FnMut(&T) -> bool) -> bool {
        test(&self.old) && test(&self.new)
    }

    pub fn are_equal(&self) -> bool
    where
        T: PartialEq,
    {
        self.old == self.new
    }
}

impl<T> From<[T; 2]> for Both<T> {
    fn from([old, new]: [T; 2]) -> Self {
        Self { old, new }
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }
}
