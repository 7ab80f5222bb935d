//! Value numbering for meanings: equal things get one number, whichever version they are in.

use std::cell::{Cell, RefCell};

use fortdiff_semantics::index::UnitId;
use fortdiff_tree::{Kind, Label};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cpp::Condition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub u32);

#[derive(PartialEq, Eq, Hash)]
enum Atom<'t> {
    Text(&'t [u8]),
    Label(Kind, &'t [u8]),
    Count(usize),
    Unit(UnitId),
    Condition(Condition),
}

type Items = SmallVec<[Number; 4]>;

/// One table for each kind of key, so that the few keys that are met again and again stay in the processor's cache.
#[derive(Default)]
pub struct Numbers<'t> {
    count: Cell<u32>,
    atoms: RefCell<FxHashMap<Atom<'t>, Number>>,
    lists: RefCell<FxHashMap<(&'static str, Items), Number>>,
}

impl<'t> Numbers<'t> {
    fn next(&self) -> Number {
        Number(self.count.replace(self.count.get() + 1))
    }

    fn of(&self, atom: Atom<'t>) -> Number {
        *self.atoms.borrow_mut().entry(atom).or_insert_with(|| self.next())
    }

    fn of_list(&self, what: &'static str, items: Items) -> Number {
        *self.lists.borrow_mut().entry((what, items)).or_insert_with(|| self.next())
    }

    pub fn text(&self, text: &'t [u8]) -> Number {
        self.of(Atom::Text(text))
    }

    pub fn label(&self, label: Label<'t>) -> Number {
        self.of(Atom::Label(label.kind, label.value))
    }

    pub fn count(&self, count: usize) -> Number {
        self.of(Atom::Count(count))
    }

    pub fn unit(&self, unit: UnitId) -> Number {
        self.of(Atom::Unit(unit))
    }

    pub fn condition(&self, condition: Condition) -> Number {
        self.of(Atom::Condition(condition))
    }

    /// `what` keeps lists of different things apart.
    pub fn list(&self, what: &'static str, items: impl IntoIterator<Item = Number>) -> Number {
        let items = items.into_iter().collect();
        self.of_list(what, items)
    }

    /// Neither order nor repetition counts.
    pub fn set(&self, what: &'static str, items: impl IntoIterator<Item = Number>) -> Number {
        let mut items: Items = items.into_iter().collect();
        items.sort_unstable();
        items.dedup();
        self.of_list(what, items)
    }
}
