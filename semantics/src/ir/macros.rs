//! What the cpp lines of a file, and of the files that it includes, say about a name.

use fortdiff_tree::{Document, Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Library, Wanted};

const INCLUDE_DEPTH: usize = 4;

#[derive(Debug, Default)]
pub struct Macros<'t> {
    /// Each `#define` and `#undef`, and whether it is under a condition.
    definitions: FxHashMap<&'t [u8], Vec<(Node<'t>, bool)>>,
    /// The words in their bodies, in lower case.
    words: FxHashSet<Vec<u8>>,
    /// An included file is not among the compared files, and may define further macros.
    pub lacks_header: bool,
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

impl<'t> Macros<'t> {
    pub(super) fn new(document: &'t Document, library: &'t dyn Library) -> Self {
        let mut macros = Self::default();
        macros.read(document, document, library, 0, &mut FxHashSet::default());
        macros
    }

    fn read(
        &mut self,
        top: &'t Document,
        document: &'t Document,
        library: &'t dyn Library,
        depth: usize,
        seen: &mut FxHashSet<&'t [u8]>,
    ) {
        for node in document.tree.root().subtree() {
            match node.kind() {
                Kind::CppDefine | Kind::CppUndef => {
                    let is_conditional =
                        depth > 0 || node.ancestors().any(|it| it.kind() == Kind::CppConditional);
                    self.definitions.entry(node.value()).or_default().push((node, is_conditional));
                    let is_free =
                        |token: &Node| !parameters(node).any(|parameter| parameter == token.value());
                    self.words
                        .extend(body(node).filter(is_free).map(|token| token.value().to_ascii_lowercase()));
                }
                Kind::CppInclude if depth < INCLUDE_DEPTH && seen.insert(node.value()) => {
                    match library.find(Wanted::File(included_path(node)), top) {
                        Some(included) => self.read(top, included, library, depth + 1, seen),
                        // A system header defines nothing about the program's variables.
                        None => self.lacks_header |= !node.value().starts_with(b"<"),
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether some macro's body has this name, and so may use a variable unseen.
    pub fn mentions(&self, name: &[u8]) -> bool {
        !self.words.is_empty() && self.words.contains(&name.to_ascii_lowercase())
    }

    /// The words of a macro's bodies; `None` if it is not known.
    pub fn words_of(&self, name: &[u8]) -> Option<Vec<&'t [u8]>> {
        Some(self.definitions.get(name)?.iter().flat_map(|&(node, _)| body(node)).map(Node::value).collect())
    }

    /// Whether some build drops an argument of a macro.
    pub fn may_discard(&self, name: &[u8], position: usize) -> bool {
        self.definitions.get(name).into_iter().flatten().any(|&(node, _)| {
            parameters(node).nth(position).is_some_and(|own| body(node).all(|token| token.value() != own))
        })
    }

    pub fn expansion(&self, name: &[u8]) -> Option<Expansion> {
        self.expansion_within(name, 8)
    }

    fn expansion_within(&self, name: &[u8], depth: usize) -> Option<Expansion> {
        let definitions = self.definitions.get(name)?;
        let mut all = definitions
            .iter()
            .filter(|(node, _)| node.kind() == Kind::CppDefine)
            .map(|&(node, _)| self.classify(node, depth));
        let first = all.next()?;
        let is_settled = matches!(definitions[..], [(_, false)]);
        Some(
            match all.fold(first, |joint, next| match (joint, next) {
                _ if joint == next => joint,
                (Expansion::Text, _) | (_, Expansion::Text) => Expansion::Text,
                _ => Expansion::Value,
            }) {
                Expansion::Integer(_) if !is_settled => Expansion::Value,
                expansion => expansion,
            },
        )
    }

    fn classify(&self, definition: Node<'t>, depth: usize) -> Expansion {
        let tokens: Vec<&[u8]> = body(definition).map(Node::value).collect();
        let parameters: Vec<&[u8]> = parameters(definition).collect();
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

fn body(definition: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    definition.children().filter(|child| child.kind() != Kind::CppParameters)
}

fn parameters(definition: Node<'_>) -> impl Iterator<Item = &[u8]> {
    definition.child(Kind::CppParameters).into_iter().flat_map(Node::children).map(Node::value)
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

/// The path in an INCLUDE line or an `#include`.
pub(super) fn included_path(node: Node<'_>) -> &[u8] {
    match node.kind() {
        Kind::CppInclude => node.value().get(1..node.value().len().saturating_sub(1)).unwrap_or_default(),
        _ => node.children().next().map_or(b"", Node::value),
    }
}
