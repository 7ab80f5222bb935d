//! Identities of declared things, which are the same in every procedure and in both versions.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// A name within the thing that holds it: a variable of a module, a component of a variable.
///
/// The number is a hash, so that it does not depend on which thread came first. The table confirms it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(u64);

impl SymbolId {
    /// Holds external procedures, C's file-scope names, and names that are not resolved.
    pub(crate) const GLOBAL: Self = Self(0);
    pub(crate) const MODULES: Self = Self(1);
    /// Holds procedures by their own names, so that one that moves keeps its arguments and automatic variables.
    pub(crate) const ACTIVATIONS: Self = Self(2);
    /// Holds the indices and associate names of constructs.
    pub(crate) const CONSTRUCTS: Self = Self(3);
    const RESERVED: u64 = 4;

    /// Equal only for equal symbols.
    pub fn number(self) -> u64 {
        self.0
    }
}

type Shard = FxHashMap<u64, (SymbolId, SmallVec<[u8; 24]>)>;

#[derive(Default)]
pub struct Symbols([Mutex<Shard>; 32]);

impl Symbols {
    pub fn intern(&self, holder: SymbolId, name: &[u8]) -> SymbolId {
        let mut number = FxBuildHasher.hash_one((holder, name));
        loop {
            number = number.max(SymbolId::RESERVED);
            let shard = &self.0[(number >> 40) as usize % self.0.len()];
            let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
            let known = shard.entry(number).or_insert_with(|| (holder, name.into()));
            if known.0 == holder && known.1[..] == *name {
                return SymbolId(number);
            }
            number = number.wrapping_add(1);
        }
    }
}
