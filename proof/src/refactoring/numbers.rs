//! Value numbering for meanings: equal things get one number, whichever version they are in.

use std::cell::RefCell;

use fortdiff_semantics::index::UnitId;
use fortdiff_tree::{Kind, Label};
use smallvec::SmallVec;

use super::cpp::Condition;
use crate::syntax::Interner;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub u32);

#[derive(PartialEq, Eq, Hash)]
enum Key<'t> {
    Text(&'t [u8]),
    Label(Kind, &'t [u8]),
    Count(usize),
    Unit(UnitId),
    Condition(Condition),
    List(&'static str, SmallVec<[Number; 4]>),
}

#[derive(Default)]
pub struct Numbers<'t>(RefCell<Interner<Key<'t>>>);

impl<'t> Numbers<'t> {
    fn of(&self, key: Key<'t>) -> Number {
        Number(self.0.borrow_mut().number(key) as u32)
    }

    pub fn text(&self, text: &'t [u8]) -> Number {
        self.of(Key::Text(text))
    }

    pub fn label(&self, label: Label<'t>) -> Number {
        self.of(Key::Label(label.kind, label.value))
    }

    pub fn count(&self, count: usize) -> Number {
        self.of(Key::Count(count))
    }

    pub fn unit(&self, unit: UnitId) -> Number {
        self.of(Key::Unit(unit))
    }

    pub fn condition(&self, condition: Condition) -> Number {
        self.of(Key::Condition(condition))
    }

    /// `what` keeps lists of different things apart.
    pub fn list(&self, what: &'static str, items: impl IntoIterator<Item = Number>) -> Number {
        let items = items.into_iter().collect();
        self.of(Key::List(what, items))
    }

    /// Neither order nor repetition counts.
    pub fn set(&self, what: &'static str, items: impl IntoIterator<Item = Number>) -> Number {
        let mut items: SmallVec<[Number; 4]> = items.into_iter().collect();
        items.sort_unstable();
        items.dedup();
        self.of(Key::List(what, items))
    }
}
