//! Presence conditions: sets of builds, as reduced ordered binary decision diagrams (Bryant, 1986).
//! Equal sets are equal values, however their conditions are written.

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::refactoring::numbers::Number;

/// Past this many operations no answer is right any more, and [`Builds::is_exhausted`] says so.
const MAX_OPERATIONS: usize = 2_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition(u32);

impl Condition {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    atom: Number,
    /// If the atom is false, and if it is true.
    ways: [Condition; 2],
}

#[derive(Default)]
pub struct Builds {
    decisions: RefCell<IndexSet<Decision, FxBuildHasher>>,
    choices: RefCell<FxHashMap<[Condition; 3], Condition>>,
    is_exhausted: Cell<bool>,
}

impl Builds {
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.get()
    }

    /// A test about which nothing is known.
    pub fn atom(&self, atom: Number) -> Condition {
        self.decide(Decision { atom, ways: [Condition::NEVER, Condition::ALWAYS] })
    }

    pub fn not(&self, condition: Condition) -> Condition {
        self.choose([condition, Condition::NEVER, Condition::ALWAYS])
    }

    pub fn and(&self, left: Condition, right: Condition) -> Condition {
        self.choose([left, right, Condition::NEVER])
    }

    pub fn or(&self, left: Condition, right: Condition) -> Condition {
        self.choose([left, Condition::ALWAYS, right])
    }

    pub fn without(&self, whole: Condition, part: Condition) -> Condition {
        self.choose([part, Condition::NEVER, whole])
    }

    pub fn any(&self, conditions: impl IntoIterator<Item = Condition>) -> Condition {
        conditions.into_iter().fold(Condition::NEVER, |all, it| self.or(all, it))
    }

    /// A condition as the builds of `context` see it: `ALWAYS` if all of them meet it.
    pub fn within(&self, condition: Condition, context: Condition) -> Condition {
        match self.and(condition, context) {
            both if both == context && both != Condition::NEVER => Condition::ALWAYS,
            both => both,
        }
    }

    fn decide(&self, decision: Decision) -> Condition {
        match decision.ways {
            [low, high] if low == high => low,
            _ => Condition(self.decisions.borrow_mut().insert_full(decision).0 as u32 + 2),
        }
    }

    fn decision(&self, condition: Condition) -> Option<Decision> {
        Some(self.decisions.borrow()[(condition.0 as usize).checked_sub(2)?])
    }

    /// If the first, then the second, else the third.
    fn choose(&self, operands: [Condition; 3]) -> Condition {
        match operands {
            [Condition::ALWAYS, chosen, _] | [Condition::NEVER, _, chosen] => return chosen,
            [test, Condition::ALWAYS, Condition::NEVER] => return test,
            [_, then, otherwise] if then == otherwise => return then,
            _ => {}
        }
        if let Some(&known) = self.choices.borrow().get(&operands) {
            return known;
        }
        if self.choices.borrow().len() > MAX_OPERATIONS {
            self.is_exhausted.set(true);
            return Condition::ALWAYS;
        }
        // The newest atom is on top, so that a condition grows without being rebuilt.
        let decisions = operands.map(|it| self.decision(it));
        let atom = decisions.iter().flatten().map(|it| it.atom).max().expect("a test that is not constant");
        let way = |truth: usize| {
            let cofactor = |at: usize| {
                decisions[at].filter(|it| it.atom == atom).map_or(operands[at], |it| it.ways[truth])
            };
            self.choose([0, 1, 2].map(cofactor))
        };
        let chosen = self.decide(Decision { atom, ways: [0, 1].map(way) });
        self.choices.borrow_mut().insert(operands, chosen);
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sets_are_equal_values() {
        let builds = Builds::default();
        let [a, b, c] = [0, 1, 2].map(|it| builds.atom(Number(it)));
        assert_eq!(builds.not(builds.and(a, b)), builds.or(builds.not(b), builds.not(a)));
        assert_eq!(builds.and(a, builds.or(b, c)), builds.or(builds.and(c, a), builds.and(a, b)));
        assert_eq!(builds.or(a, builds.not(a)), Condition::ALWAYS);
        assert_eq!(builds.within(a, builds.and(a, b)), Condition::ALWAYS);
        assert_eq!(builds.within(a, builds.not(a)), Condition::NEVER);
        assert_ne!(builds.and(a, b), builds.and(a, c));
    }
}
