//! The variables of the integer sets: loop iterators, and symbols for values that are not affine.

use std::collections::hash_map::Entry;

use fortdiff_poly::{Affine, Piecewise, Var};
use fortdiff_tree::{Document, Label, Span};
use rustc_hash::FxHashMap;

use crate::index::UnitId;
use crate::ir::{Operator, Type};

/// Added to a variable's number to name it in a second instance of a statement.
const PRIME_BIT: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Iterator,
    /// Ranges over the elements of an array section.
    Element,
    /// A parameter: it depends only on the values that variables had at the start.
    Initial,
    /// Any other value, such as a load after a write, or the result of a call.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Lower,
    Upper,
}

/// Equal keys are equal values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key<'t> {
    Stored {
        variable: u64,
        version: u32,
        layout: u64,
        subscripts: Vec<Piecewise>,
    },
    Bound {
        variable: u64,
        version: u32,
        dimension: usize,
        bound: Bound,
    },
    Operation(Operator<'t>, Type, Vec<Piecewise>),
    Syntax(Label<'t>, Type, Vec<Piecewise>),
    /// A symbol of a callee's summary, for these values of what it is computed from.
    Callee(UnitId, Var, Vec<Piecewise>),
    /// A cpp condition.
    Build(&'t [u8]),
}

#[derive(Clone, Debug)]
struct Symbol<'t> {
    role: Role,
    level: usize,
    name: Name<'t>,
    /// `None` for a symbol that has no key.
    definition: Option<Definition>,
}

/// What a symbol is a function of.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The variable that it reads, or whose bound it is.
    pub variable: Option<u64>,
    /// The level of the last write to that variable.
    pub write_level: usize,
    pub operands: Vec<Var>,
}

#[derive(Clone, Debug)]
pub(crate) enum Name<'t> {
    Source(&'t Document, Span),
    Synthetic(String),
}

#[derive(Debug, Default)]
pub struct Symbols<'t> {
    all: Vec<Symbol<'t>>,
    keyed: FxHashMap<Key<'t>, Var>,
    versions: u32,
}

pub fn primed(var: Var) -> Var {
    Var(var.0 | PRIME_BIT)
}

pub fn unprimed(var: Var) -> Var {
    Var(var.0 & !PRIME_BIT)
}

pub fn is_primed(var: Var) -> bool {
    var.0 & PRIME_BIT != 0
}

/// A cpp condition without its negation, and the truth that the condition asks of that.
pub fn cpp_literal(condition: &[u8]) -> (&[u8], bool) {
    let (text, truth) = match condition.strip_prefix(b"!") {
        Some(rest) if rest != b"$" && !rest.iter().any(|byte| b"&|=<>".contains(byte)) => (rest, false),
        _ => (condition, true),
    };
    (if text == b"!$" { b"defined(_OPENMP)" } else { text }, truth)
}

impl<'t> Symbols<'t> {
    fn get(&self, var: Var) -> &Symbol<'t> {
        &self.all[(var.0 & !PRIME_BIT) as usize]
    }

    pub fn role(&self, var: Var) -> Role {
        self.get(var).role
    }

    /// The depth of the innermost loop in which it may vary; 0 for a constant of the whole procedure.
    pub fn level(&self, var: Var) -> usize {
        self.get(var).level
    }

    pub fn definition(&self, var: Var) -> Option<&Definition> {
        self.get(var).definition.as_ref()
    }

    /// The source text that it stands for.
    pub fn name(&self, var: Var) -> String {
        match &self.get(var).name {
            Name::Source(document, span) => {
                String::from_utf8_lossy(document.text(*span)).split_whitespace().collect()
            }
            Name::Synthetic(name) => name.clone(),
        }
    }

    pub(crate) fn add(&mut self, role: Role, level: usize, name: Name<'t>) -> Var {
        self.all.push(Symbol { role, level, name, definition: None });
        Var(self.all.len() as u32 - 1)
    }

    pub fn synthetic(&mut self, role: Role, level: usize, name: impl Into<String>) -> Var {
        self.add(role, level, Name::Synthetic(name.into()))
    }

    pub fn element(&mut self) -> Var {
        self.synthetic(Role::Element, usize::MAX, "")
    }

    /// The value that a key names. `write_level` is the loop depth of the last write to it, if there was one.
    pub(crate) fn keyed(
        &mut self,
        key: Key<'t>,
        write_level: Option<usize>,
        name: impl FnOnce() -> Name<'t>,
    ) -> Piecewise {
        Affine::var(self.intern(key, write_level, name)).into()
    }

    pub(super) fn intern(
        &mut self,
        key: Key<'t>,
        write_level: Option<usize>,
        name: impl FnOnce() -> Name<'t>,
    ) -> Var {
        let entry = match self.keyed.entry(key) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(entry) => entry,
        };
        let (variable, operands) = match entry.key() {
            Key::Stored { variable, subscripts, .. } => (Some(*variable), &subscripts[..]),
            Key::Bound { variable, .. } => (Some(*variable), &[][..]),
            Key::Callee(_, _, operands) | Key::Operation(_, _, operands) | Key::Syntax(_, _, operands) => {
                (None, &operands[..])
            }
            Key::Build(_) => (None, &[][..]),
        };
        let operands: Vec<Var> = operands.iter().flat_map(Piecewise::vars).collect();
        let symbols = operands.iter().map(|&var| &self.all[unprimed(var).0 as usize]);
        let level = symbols.clone().map(|it| it.level).chain(write_level).max().unwrap_or(0);
        let is_initial = write_level.is_none() && symbols.clone().all(|it| it.role == Role::Initial);
        let role = if is_initial { Role::Initial } else { Role::Opaque };
        let definition = Definition { variable, write_level: write_level.unwrap_or(0), operands };
        self.all.push(Symbol { role, level, name: name(), definition: Some(definition) });
        *entry.insert(Var(self.all.len() as u32 - 1))
    }

    /// The symbol for a cpp condition, and the truth that the condition as written asks of it.
    pub fn build_condition(&mut self, condition: &'t [u8]) -> (Var, bool) {
        let (text, truth) = cpp_literal(condition);
        let name = || Name::Synthetic(String::from_utf8_lossy(text).into_owned());
        (self.intern(Key::Build(text), None, name), truth)
    }

    pub fn known_build_condition(&self, condition: &'t [u8]) -> Option<Var> {
        self.keyed.get(&Key::Build(condition)).copied()
    }

    /// The symbol for the value that a scalar had at the start, if it was ever read.
    pub(crate) fn initial_value(&self, variable: u64) -> Option<Var> {
        self.keyed.get(&Key::Stored { variable, version: 0, layout: 0, subscripts: Vec::new() }).copied()
    }

    pub(crate) fn next_version(&mut self) -> u32 {
        self.versions += 1;
        self.versions
    }
}
