//! What the cpp lines of a file, and of the files that it includes, say about a name.

use std::collections::VecDeque;

use fortdiff_parser::is_standard_header;
use fortdiff_tree::{Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Name;
use crate::Program;
use crate::ir::Unit;

const MAX_INCLUDE_DEPTH: usize = 4;
/// How many macros a macro's body is followed through.
const MAX_EXPANSION_DEPTH: usize = 8;

/// The macros of one file alone.
#[derive(Debug, Default)]
pub(crate) struct MacroTable {
    definitions: FxHashMap<Name, Vec<Definition>>,
    /// The words in their bodies, in lower case.
    words: FxHashSet<Name>,
    /// How often each name stands in the place of a directive's clause.
    clause_uses: FxHashMap<Name, usize>,
}

/// A `#define` or an `#undef`.
#[derive(Debug)]
struct Definition {
    is_undef: bool,
    is_conditional: bool,
    parameters: Vec<Name>,
    body: Vec<Name>,
}

/// The macros that a file sees.
#[derive(Clone, Copy, Debug)]
pub struct Macros<'t> {
    own: &'t MacroTable,
    included: &'t [&'t MacroTable],
    /// A header other than a standard one is not among the compared files, and may define further macros.
    pub lacks_header: bool,
}

impl MacroTable {
    pub fn add_clause(&mut self, clause: Node) {
        *self.clause_uses.entry(Name::from(clause.value())).or_default() += 1;
    }

    pub fn add(&mut self, line: Node) {
        let name = |node: Node| Name::from(node.value());
        let definition = Definition {
            is_undef: line.kind() == Kind::CppUndef,
            is_conditional: line.ancestors().any(|it| it.kind() == Kind::CppConditional),
            parameters: line
                .child(Kind::CppParameters)
                .into_iter()
                .flat_map(Node::children)
                .map(name)
                .collect(),
            body: line.children().filter(|it| it.kind() != Kind::CppParameters).map(name).collect(),
        };
        let free_words = definition.body.iter().filter(|word| !definition.parameters.contains(word));
        self.words.extend(free_words.map(|word| lower_case(word)));
        self.definitions.entry(name(line)).or_default().push(definition);
    }
}

fn lower_case(name: &[u8]) -> Name {
    let mut name = Name::from_slice(name);
    name.make_ascii_lowercase();
    name
}

impl<'t> Program<'t> {
    pub fn macros(&self, unit: Unit<'t>) -> Macros<'t> {
        self.remembered(&self.macros, unit.file, || {
            let (mut included, mut lacks_header) = (Vec::new(), false);
            let mut seen = FxHashSet::from_iter([unit.file]);
            let mut pending = VecDeque::from([(unit, 0)]);
            while let Some((file, depth)) = pending.pop_front() {
                for line in self.index.include_lines(file.at_id(0)).filter(|it| it.kind() == Kind::CppInclude)
                {
                    match self.included(line, unit).filter(|_| depth < MAX_INCLUDE_DEPTH) {
                        Some(header) if seen.insert(header.file) => {
                            included.push(&self.index.outline(header).macros);
                            pending.push_back((header, depth + 1));
                        }
                        Some(_) => {}
                        None => lacks_header |= !is_standard_header(line.value()),
                    }
                }
            }
            included.retain(|table| !table.definitions.is_empty());
            Macros {
                own: &self.index.outline(unit).macros,
                included: self.arena.list(&included),
                lacks_header,
            }
        })
    }
}

/// What a use of a macro comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    Integer(i64),
    /// A value that depends on the arguments alone, and binds as tightly as a name.
    Value,
    Minimum,
    Maximum,
    /// Any text.
    Text,
}
/// Whether the tokens are one token, or stand within one pair of parentheses.
fn is_enclosed(tokens: &[&[u8]]) -> bool {
    let mut depth = 0;
    let closed = tokens.iter().position(|token| {
        depth += i32::from(*token == b"(") - i32::from(*token == b")");
        depth == 0
    });
    closed.is_some_and(|closed| closed + 1 == tokens.len())
}

impl<'t> Macros<'t> {
    fn tables(self) -> impl Iterator<Item = &'t MacroTable> {
        std::iter::once(self.own).chain(self.included.iter().copied())
    }

    fn definitions(self, name: &[u8]) -> impl Iterator<Item = &'t Definition> {
        self.tables().filter_map(move |table| table.definitions.get(name)).flatten()
    }

    /// The names that the included files define.
    pub fn of_headers(self) -> Vec<&'t [u8]> {
        self.included.iter().flat_map(|table| table.definitions.keys()).map(|name| &name[..]).collect()
    }

    /// Whether some macro's body has this name, and so may use a variable that the code does not name.
    pub fn mentions(self, name: &[u8]) -> bool {
        self.tables().any(|table| !table.words.is_empty() && table.words.contains(&lower_case(name)))
    }

    /// The words of a macro's bodies; `None` if it is not known.
    pub fn words_of(self, name: &[u8]) -> Option<Vec<&'t [u8]>> {
        self.definitions(name).next()?;
        Some(self.definitions(name).flat_map(|it| &it.body).map(|word| &word[..]).collect())
    }

    /// Whether several directives of the file have this macro in the place of a clause.
    pub(crate) fn is_repeated_clause(&self, name: &[u8]) -> bool {
        self.own.clause_uses.get(name).is_some_and(|&count| count > 1)
    }

    /// Whether some build drops an argument of a macro.
    pub fn may_discard(self, name: &[u8], position: usize) -> bool {
        self.definitions(name).any(|it| it.parameters.get(position).is_some_and(|own| !it.body.contains(own)))
    }

    #[inline]
    pub fn expansion(self, name: &[u8]) -> Option<Expansion> {
        self.tables().find(|table| table.definitions.contains_key(name))?;
        self.expansion_within(name, MAX_EXPANSION_DEPTH)
    }

    fn expansion_within(self, name: &[u8], depth: usize) -> Option<Expansion> {
        let all = self.definitions(name).filter(|it| !it.is_undef).map(|it| self.classify(it, depth));
        let joint = all.reduce(|joint, next| match (joint, next) {
            _ if joint == next => joint,
            (Expansion::Text, _) | (_, Expansion::Text) => Expansion::Text,
            _ => Expansion::Value,
        })?;
        let holds_in_all_builds = || {
            let is_unconditional = self.own.definitions.get(name).is_some_and(|own| !own[0].is_conditional);
            is_unconditional && self.definitions(name).count() == 1
        };
        match joint {
            Expansion::Integer(_) if !holds_in_all_builds() => Some(Expansion::Value),
            _ => Some(joint),
        }
    }

    fn classify(self, definition: &Definition, depth: usize) -> Expansion {
        let tokens: Vec<&[u8]> = definition.body.iter().map(|it| &it[..]).collect();
        let parameters: Vec<&[u8]> = definition.parameters.iter().map(|it| &it[..]).collect();
        let bare: Vec<&[u8]> =
            tokens.iter().copied().filter(|token| !matches!(*token, b"(" | b")")).collect();
        if let ([digits], []) = (&bare[..], &parameters[..])
            && (digits.len() == 1 || digits[0] != b'0')
            && let Ok(value) = String::from_utf8_lossy(digits).parse()
        {
            return Expansion::Integer(value);
        }
        let is_inert = |token: &&[u8]| match token.first() {
            Some(b'0'..=b'9' | b'"' | b'\'') => true,
            Some(first) if first.is_ascii_alphabetic() || *first == b'_' => {
                parameters.contains(token)
                    || depth > 0
                        && self.expansion_within(token, depth - 1).is_some_and(|it| it != Expansion::Text)
            }
            _ => matches!(
                *token,
                b"+" | b"-" | b"*" | b"/" | b"%" | b"<" | b">" | b"<=" | b">=" | b"==" | b"?" | b":" | b","
            ),
        };
        if !is_enclosed(&tokens) || !bare.iter().all(is_inert) {
            return Expansion::Text;
        }
        match (&bare[..], &parameters[..]) {
            (&[left, sign, right, b"?", chosen, b":", other], &[first, second])
                if [left, right, chosen, other] == [first, second, first, second] =>
            {
                match sign {
                    b"<" | b"<=" => Expansion::Minimum,
                    b">" | b">=" => Expansion::Maximum,
                    _ => Expansion::Value,
                }
            }
            _ => Expansion::Value,
        }
    }
}
