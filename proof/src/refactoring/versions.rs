//! Both versions of a program, with all that the proof of a refactoring has worked out about them.

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use fortdiff_semantics::Program;
use fortdiff_semantics::index::{FileId, Index, Presence, UnitId};
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Language, Node, NodeId};
use rustc_hash::FxHashMap;

use super::cpp::{self, Builds, Condition};
use super::fortran;
use super::numbers::{Number, Numbers};
use crate::sides::{Both, Side};

/// How many modules a name is followed through, and how many constants a value.
const MAX_DEPTH: usize = 400;

/// A node as one version has it. A name in an unchanged file may mean something else in each.
#[derive(Clone, Copy)]
pub struct Site<'t> {
    pub side: Side,
    pub unit: Unit<'t>,
}

impl<'t> Site<'t> {
    pub fn node(self) -> Node<'t> {
        self.unit.node
    }

    pub fn at(self, node: Node<'t>) -> Self {
        Self { unit: self.unit.at(node), ..self }
    }

    pub fn root(self) -> Self {
        Self { unit: self.unit.at_id(0), ..self }
    }

    pub fn file(self) -> FileId {
        self.unit.file
    }

    pub fn key(self) -> SiteKey {
        (self.side, self.unit.id())
    }

    pub fn line(self) -> usize {
        self.unit.document.line_number(self.node().span())
    }

    pub fn is_c(self) -> bool {
        self.node().tree().language == Language::C
    }
}

pub type SiteKey = (Side, UnitId);

/// Answers that are worked out when they are first asked for.
pub struct Memo<K, V> {
    answers: RefCell<FxHashMap<K, V>>,
    /// The queries under way. It stays at its limit once it gets there.
    depth: Cell<usize>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { answers: RefCell::default(), depth: Cell::new(0) }
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, query: impl FnOnce() -> V) -> V {
        if let Some(known) = self.answers.borrow().get(&key) {
            return known.clone();
        }
        let answer = query();
        self.answers.borrow_mut().insert(key, answer.clone());
        answer
    }

    /// For a query that may come back to its own key, where it then gets `meanwhile`.
    pub fn get_cyclic(&self, key: K, meanwhile: impl FnOnce() -> V, query: impl FnOnce() -> V) -> V {
        self.get(key, || {
            if self.is_exhausted() {
                return meanwhile();
            }
            self.answers.borrow_mut().insert(key, meanwhile());
            self.depth.update(|it| it + 1);
            let answer = query();
            self.depth.update(|it| if it < MAX_DEPTH { it - 1 } else { it });
            answer
        })
    }

    /// If so, its answers are not to be trusted.
    pub fn is_exhausted(&self) -> bool {
        self.depth.get() >= MAX_DEPTH
    }
}

pub struct Versions<'p, 't> {
    pub programs: Both<&'p Program<'t>>,
    pub index: &'t Index<'t>,
    pub numbers: Numbers<'t>,
    /// The numbers of a scope's statements, without those under them.
    pub heads: Memo<(SiteKey, NodeId, Condition), Number>,
    pub builds: Builds,
    pub cpp: cpp::Tables<'t>,
    pub fortran: fortran::Tables<'t>,
    pub c: super::c::Tables<'t>,
    pub is_excluded: &'p dyn Fn(&std::path::Path) -> bool,
}

impl<'p, 't> Versions<'p, 't> {
    pub fn new(programs: Both<&'p Program<'t>>, is_excluded: &'p dyn Fn(&std::path::Path) -> bool) -> Self {
        let (numbers, heads, builds, cpp, fortran, c) = Default::default();
        Self { programs, index: programs.old.index, numbers, heads, builds, cpp, fortran, c, is_excluded }
    }

    /// Whether some answer was given up on, so that no proof stands.
    pub fn is_exhausted(&self) -> bool {
        self.builds.is_exhausted() || self.fortran.is_exhausted()
    }

    pub fn is_unchanged(&self, site: Site) -> bool {
        self.index.presence(site.file()) == Presence::Both
    }

    pub fn text(&self, text: impl AsRef<[u8]>) -> &'t [u8] {
        self.programs.old.arena.text(text.as_ref())
    }

    /// A Fortran tree keeps the letter case of a name that a cpp line mentions.
    pub fn folded(&self, site: Site, word: &'t [u8]) -> &'t [u8] {
        let is_kept = site.is_c() || !word.iter().any(u8::is_ascii_uppercase);
        if is_kept { word } else { self.text(word.to_ascii_lowercase()) }
    }
}
