//! The few variables that an expression or a set mentions.

use std::ops::Deref;

use smallvec::SmallVec;

use crate::Var;

/// Ascending and distinct. Most have a handful of members, and then need no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VarSet(SmallVec<[Var; 12]>);

impl VarSet {
    pub fn insert(&mut self, var: Var) {
        if let Err(index) = self.0.binary_search(&var) {
            self.0.insert(index, var);
        }
    }
}

impl Deref for VarSet {
    type Target = [Var];

    fn deref(&self) -> &[Var] {
        &self.0
    }
}

impl IntoIterator for VarSet {
    type Item = Var;
    type IntoIter = smallvec::IntoIter<[Var; 12]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
