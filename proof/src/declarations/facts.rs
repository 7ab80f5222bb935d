//! What the declarations of a unit say of each name, whichever statements say it.
//!
//! `real, save :: a(n)` and `real a; dimension a(n); save a` give the same three facts.

use fortdiff_tree::{Aspect, Declaration, Kind, Node, UseStatement};
use rustc_hash::FxHashMap;

use super::contents::{CppState, Item};
use crate::syntax::Subtree;

/// What declarations commonly call, and cannot fail.
const SIZE_INTRINSICS: [&[u8]; 11] = [
    b"size",
    b"lbound",
    b"ubound",
    b"len",
    b"len_trim",
    b"max",
    b"min",
    b"kind",
    b"merge",
    b"selected_int_kind",
    b"selected_real_kind",
];

#[derive(Clone, Copy)]
pub struct Fact<'t> {
    /// The name in its declaration.
    pub name: Node<'t>,
    pub cpp: CppState,
    pub predicate: Predicate<'t>,
}

#[derive(Clone, Copy)]
pub enum Predicate<'t> {
    /// An attribute that is one word.
    Keyword(&'t [u8]),
    /// A type, a shape, an initializer or any other attribute.
    Syntax(Node<'t>),
    Import {
        statement: UseStatement<'t>,
        remote: Node<'t>,
    },
}

impl<'t> Fact<'t> {
    /// Puts the facts about a name in a canonical order.
    fn order(&self) -> (&'t [u8], u64) {
        match self.predicate {
            Predicate::Keyword(word) => (word, 0),
            Predicate::Syntax(node) => (b"", Subtree(node).digest()),
            Predicate::Import { statement, .. } => (b"use", statement.module.hash()),
        }
    }
}

impl PartialEq for Fact<'_> {
    fn eq(&self, other: &Self) -> bool {
        let is_same_predicate = match (self.predicate, other.predicate) {
            (Predicate::Keyword(own), Predicate::Keyword(other)) => own == other,
            (Predicate::Syntax(own), Predicate::Syntax(other)) => Subtree(own) == Subtree(other),
            (
                Predicate::Import { statement: own, remote },
                Predicate::Import { statement: other, remote: other_remote },
            ) => {
                own.module.value() == other.module.value()
                    && remote.value() == other_remote.value()
                    && own.nature().map(Subtree).eq(other.nature().map(Subtree))
            }
            _ => false,
        };
        self.cpp == other.cpp && is_same_predicate
    }
}

#[derive(Default, PartialEq)]
pub struct Facts<'t>(FxHashMap<&'t [u8], Vec<Fact<'t>>>);

impl<'t> Facts<'t> {
    pub fn new(declarations: &[Item<'t>]) -> Self {
        let mut facts = Self::default();
        for &Item { node, cpp } in declarations {
            let mut add = |name: Node<'t>, predicate| {
                facts.0.entry(name.value()).or_default().push(Fact { name, cpp, predicate });
            };
            if let Some(statement) = UseStatement::of(node) {
                for import in statement.imports() {
                    add(import.local, Predicate::Import { statement, remote: import.remote });
                }
            }
            for entity in Declaration::of(node).into_iter().flat_map(Declaration::entities) {
                if node.kind() == Kind::Parameter {
                    add(entity.node, Predicate::Keyword(b"parameter"));
                }
                for property in entity.properties() {
                    let said = property.node;
                    if property.aspect == Aspect::Attribute
                        && said.kind() == Kind::Attribute
                        && said.is_leaf()
                    {
                        add(entity.node, Predicate::Keyword(said.value()));
                    } else {
                        add(entity.node, Predicate::Syntax(said));
                    }
                }
            }
        }
        facts.0.values_mut().for_each(|own| own.sort_by_key(Fact::order));
        facts
    }

    pub fn names(&self) -> impl Iterator<Item = &'t [u8]> {
        self.0.keys().copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &Fact<'t>> {
        self.0.values().flatten()
    }

    pub fn of(&self, name: &[u8]) -> &[Fact<'t>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the unit gives a name a type or another property of its own, and not only an accessibility.
    pub fn declares(&self, name: &[u8]) -> bool {
        self.of(name).iter().any(|fact| matches!(fact.predicate, Predicate::Syntax(_)))
    }

    /// The modules from which a name is imported under another.
    pub fn renaming_modules(&self, name: &[u8]) -> impl Iterator<Item = &'t [u8]> {
        self.of(name).iter().filter_map(|fact| match fact.predicate {
            Predicate::Import { statement, remote } if remote.value() != fact.name.value() => {
                Some(statement.module.value())
            }
            _ => None,
        })
    }

    /// Whether the declaration does something even if nothing uses the name. A derived type may have a
    /// finalizer, and EXTERNAL may pull a BLOCK DATA into the link.
    pub fn has_effect(&self, name: &[u8]) -> bool {
        let predicates = || self.of(name).iter().map(|fact| fact.predicate);
        let has = |kinds: &[Kind]| {
            predicates().any(|it| matches!(it, Predicate::Syntax(node) if kinds.contains(&node.kind())))
        };
        let is_linked = predicates().any(|it| matches!(it, Predicate::Keyword(b"external")));
        let is_bound = predicates().any(|it| match it {
            Predicate::Keyword(word) => word == b"bind",
            Predicate::Syntax(node) => node.kind() == Kind::Attribute && node.value() == b"bind",
            Predicate::Import { .. } => false,
        });
        // A function in a bound or a length may stop the program.
        let is_call = |it: Node| {
            it.kind() == Kind::Apply
                && it.children().next().is_none_or(|name| !SIZE_INTRINSICS.contains(&name.value()))
        };
        let is_constant = predicates().any(|it| matches!(it, Predicate::Keyword(b"parameter")));
        let calls = !is_constant && predicates().any(|it| matches!(it, Predicate::Syntax(node) if node.kind() != Kind::Initializer && node.subtree().any(is_call)));
        is_bound
            || calls
            || has(&[Kind::DerivedType, Kind::Bind, Kind::MacroAttribute, Kind::MacroType])
            || is_linked && !has(&[Kind::IntrinsicType, Kind::SizedType])
    }
}
