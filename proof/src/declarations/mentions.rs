//! Finds, in one pass, where a unit mentions some names apart from their own declarations.

use fortdiff_tree::{Kind, Node, NodeId, possible_names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::{Facts, Predicate};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    #[default]
    None,
    /// Only as a name in the unit's own executable statements, which a proof accounts for.
    InStatements,
    /// In a heading, a specification, a contained procedure, a kind suffix or unparsed text.
    Elsewhere,
}

struct Entry<'t> {
    spelling: &'t [u8],
    mention: Mention,
}

pub struct Mentions<'t> {
    /// By the name in lower case, since only a name that may be a macro keeps its case.
    entries: FxHashMap<Vec<u8>, Entry<'t>>,
    longest: usize,
    scratch: Vec<u8>,
}

impl<'t> Mentions<'t> {
    pub fn new(unit: Node<'t>, facts: &Facts<'t>, names: &[&'t [u8]]) -> Self {
        let longest = names.iter().map(|name| name.len()).max().unwrap_or(0);
        let mut mentions = Self { entries: FxHashMap::default(), longest, scratch: Vec::new() };
        for &spelling in names {
            let entry = mentions.entries.entry(spelling.to_ascii_lowercase());
            entry
                .and_modify(|other| other.mention = Mention::Elsewhere)
                .or_insert(Entry { spelling, mention: Mention::None });
        }
        let mut declaring: FxHashSet<NodeId> = FxHashSet::default();
        for fact in facts.all() {
            declaring.insert(fact.name.id());
            if let Predicate::Import { remote, .. } = fact.predicate {
                declaring.insert(remote.id());
            }
        }
        mentions.words(unit);
        // The end of the last heading piece or specification that began.
        let mut specification_end = 0;
        for child in unit.children() {
            if !child.kind().is_statement() {
                specification_end = child.end();
            }
            for node in child.subtree() {
                if node.kind().is_specification() {
                    specification_end = specification_end.max(node.end());
                }
                match node.kind() {
                    Kind::Member | Kind::KeywordArgument => {}
                    Kind::Name | Kind::Entity if node.id() >= specification_end => {
                        mentions.note(node.value(), Mention::InStatements);
                    }
                    Kind::Name | Kind::Entity if declaring.contains(&node.id()) => {
                        mentions.note(node.value(), Mention::None)
                    }
                    Kind::Name | Kind::Entity => mentions.note(node.value(), Mention::Elsewhere),
                    _ => mentions.words(node),
                }
            }
        }
        mentions
    }

    pub fn of(&self, name: &[u8]) -> Mention {
        self.entries.get(&name.to_ascii_lowercase()).map_or(Mention::Elsewhere, |entry| entry.mention)
    }

    fn note(&mut self, word: &[u8], mention: Mention) {
        if word.is_empty() || word.len() > self.longest {
            return;
        }
        self.scratch.clear();
        self.scratch.extend(word.iter().map(u8::to_ascii_lowercase));
        if let Some(entry) = self.entries.get_mut(&self.scratch) {
            entry.mention =
                if entry.spelling == word { entry.mention.max(mention) } else { Mention::Elsewhere };
        }
    }

    /// The names within a node's text: a token, or a kind as in `1.0_wp` and `ucs_"text"`.
    fn words(&mut self, node: Node) {
        let is_prose = node.kind() == Kind::String || node.kind().is_statement();
        for word in possible_names(node.value()) {
            if !is_prose {
                self.note(word, Mention::Elsewhere);
            }
            if let Some(prefix) = word.strip_suffix(b"_") {
                self.note(prefix, Mention::Elsewhere);
            }
            for underscore in (0..word.len()).filter(|&at| word[at] == b'_') {
                self.note(&word[underscore + 1..], Mention::Elsewhere);
            }
        }
    }
}
