//! One version of the program, as one task sees it.
//!
//! Scopes and summaries own their data and live in the [`Index`], where all tasks share them. The IR is
//! large and mostly used once, so it lives in the task's [`Arena`] and ends with the task.
//!
//! Each query notes whether it met a file that changed. If it did not, its answer serves both versions.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use fortdiff_tree::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::effects::Summary;
use crate::index::{
    FileId, Index, Lookup, Memo, NodeRef, Presence, SymbolId, UnitId, Version, Wanted, included_path,
};
use crate::ir::{Arena, Precision, Procedure, Unit};
use crate::lowering::{self, FileScope, Purpose};
use crate::names::{Macros, Resolution};

/// A task's own answers, each with the versions in which it holds.
pub(crate) type Answers<K, V> = RefCell<FxHashMap<K, (V, Presence)>>;

/// What a program leaves unread, and so unknown. Those of one index must all be the same.
#[derive(Clone, Copy)]
pub struct Shortcuts<'t> {
    pub lookup: Lookup,
    /// The only subroutines that a callee is followed into other files for.
    pub callees: &'t FxHashSet<&'t [u8]>,
}

pub struct Program<'t> {
    pub index: &'t Index<'t>,
    pub version: Version,
    pub arena: &'t Arena,
    /// For an overlay, the same version of its base.
    pub(crate) base: Option<Box<Self>>,
    /// `None` if it reads whatever it needs.
    pub(crate) shortcuts: Option<Shortcuts<'t>>,
    /// The versions in which all that the current query has used is the same.
    holds_in: Cell<Presence>,
    files: Answers<(FileId, Wanted<'t>), Option<Unit<'t>>>,
    procedures: Answers<UnitId, Rc<Procedure<'t>>>,
    pub(crate) imports: Answers<(UnitId, &'t [u8]), Resolution<'t>>,
    pub(crate) kinds: Answers<(UnitId, &'t [u8]), Precision>,
    pub(crate) macros: Answers<FileId, Macros<'t>>,
    /// By the procedure, and the depth of calls that was searched.
    pub(crate) returning: Answers<(UnitId, usize), bool>,
    pub(crate) c_files: Answers<FileId, Rc<FileScope<'t>>>,
    /// For the procedures that are being summarized together, what the round before gave.
    pub(crate) provisional_summaries: RefCell<FxHashMap<UnitId, Option<Arc<Summary>>>>,
}

impl<'t> Program<'t> {
    pub fn new(index: &'t Index<'t>, version: Version, arena: &'t Arena) -> Self {
        Self {
            index,
            version,
            arena,
            base: index.base().map(|base| Box::new(Self::new(base, version, arena))),
            shortcuts: None,
            holds_in: Cell::new(Presence::Both),
            files: Answers::default(),
            procedures: Answers::default(),
            imports: Answers::default(),
            kinds: Answers::default(),
            macros: Answers::default(),
            returning: Answers::default(),
            c_files: Answers::default(),
            provisional_summaries: RefCell::default(),
        }
    }

    /// Before any query.
    pub fn with_shortcuts(self, shortcuts: Shortcuts<'t>) -> Self {
        Self { shortcuts: Some(shortcuts), ..self }
    }

    /// Notes that the current query uses something that holds only in these versions.
    pub(crate) fn depend_on(&self, presence: Presence) {
        if presence != Presence::Both {
            self.holds_in.set(presence);
        }
    }

    /// Runs a query, and gives the versions in which its answer holds.
    pub(crate) fn tracked<T>(&self, query: impl FnOnce() -> T) -> (T, Presence) {
        let outer = self.holds_in.replace(Presence::Both);
        let answer = query();
        let holds_in = self.holds_in.replace(outer);
        self.depend_on(holds_in);
        (answer, holds_in)
    }

    /// Answers a query once for this task.
    pub(crate) fn remembered<K: Hash + Eq, V: Clone>(
        &self,
        answers: &Answers<K, V>,
        key: K,
        query: impl FnOnce() -> V,
    ) -> V {
        if let Some((known, holds_in)) = answers.borrow().get(&key) {
            self.depend_on(*holds_in);
            return known.clone();
        }
        let (answer, holds_in) = self.tracked(query);
        answers.borrow_mut().insert(key, (answer.clone(), holds_in));
        answer
    }

    /// An answer that some task has given already.
    pub(crate) fn known<T>(&self, memo: &'t Memo<T>) -> Option<&'t T> {
        let (answer, holds_in) = memo.get(self.version)?;
        self.depend_on(holds_in);
        Some(answer)
    }

    /// Answers a query once for all tasks.
    pub(crate) fn shared<T>(&self, memo: &'t Memo<T>, query: impl FnOnce() -> T) -> &'t T {
        self.known(memo).unwrap_or_else(|| {
            let (answer, holds_in) = self.tracked(query);
            memo.insert(holds_in, answer)
        })
    }

    pub fn node(&self, at: NodeRef) -> Node<'t> {
        self.index.node(at)
    }

    pub fn symbol(&self, holder: SymbolId, name: &[u8]) -> SymbolId {
        self.index.symbols().intern(holder, name)
    }

    /// Equal for equal names, wherever they are declared.
    pub fn name_id(&self, name: &[u8]) -> SymbolId {
        self.symbol(SymbolId::GLOBAL, name)
    }

    /// A module, a submodule or an external procedure, in the same file or else in another; or a file's root.
    pub fn find(&self, wanted: Wanted<'t>, from: Unit<'t>) -> Option<Unit<'t>> {
        let definitions = |root: Unit<'t>| self.index.definitions(root, wanted);
        self.remembered(&self.files, (from.file, wanted), || {
            let mut found = definitions(from);
            if found.is_empty() {
                let lookup = self.shortcuts.map_or(Lookup::InAllFiles, |it| it.lookup);
                let (file, holds_in) = self.index.find(wanted, from.file, self.version, lookup);
                self.depend_on(holds_in);
                let root = self.index.root(file?)?;
                if let Wanted::File(_) = wanted {
                    return Some(root);
                }
                found = definitions(root);
            }
            if let [only] = found[..] { Some(only) } else { None }
        })
    }

    /// An external procedure of the same file.
    pub(crate) fn is_defined_beside(&self, name: &[u8], unit: Unit<'t>) -> bool {
        self.index.outline(unit).definitions(unit.document, Wanted::Procedure(name)).next().is_some()
    }

    /// The root of the file that an INCLUDE line or an `#include` names.
    pub fn included(&self, line: Node<'t>, from: Unit<'t>) -> Option<Unit<'t>> {
        self.find(Wanted::File(included_path(line)?), from)
    }

    /// The IR of a unit that has executable statements.
    pub fn procedure(&self, unit: Unit<'t>) -> Rc<Procedure<'t>> {
        let callees = self.shortcuts.map(|it| it.callees);
        self.remembered(&self.procedures, unit.id(), || {
            Rc::new(lowering::lower(self, unit, Purpose::Rules(callees)))
        })
    }

    /// The IR for a proof. It leaves nothing out, and assumes the worst of what is not known.
    pub fn strict_procedure(&self, unit: Unit<'t>) -> Procedure<'t> {
        lowering::lower(self, unit, Purpose::Proof)
    }

    /// The strict IR, with the statement functions and the real constants that are literals written out.
    pub fn strict_procedure_knowing(&self, unit: Unit<'t>, knowledge: lowering::Knowledge) -> Procedure<'t> {
        lowering::lower(self, unit, Purpose::Refactoring(knowledge))
    }

    /// The IR for which no other file is opened to find a subroutine, unless it has one of these names.
    pub fn procedure_calling(&self, unit: Unit<'t>, callees: &FxHashSet<&[u8]>) -> Procedure<'t> {
        lowering::lower(self, unit, Purpose::Rules(Some(callees)))
    }
}
