//! Undoes the renames of C functions, types, fields and file-scope variables.
//!
//! A spelling that the new version has nowhere, replaced everywhere by one that the old version has nowhere,
//! changes no binding. So no scope needs to be known.

use fortdiff_tree::{Builder, Document, Draft, Kind, Node, possible_names};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{declared_names, is_exported, is_prototype};
use crate::refactoring::alignment::{Alignment, Votes};
use crate::sides::{Both, Side};

pub struct Rename {
    pub new: Vec<u8>,
    /// Other files may have the name too.
    pub is_shared: bool,
}

/// By the old name.
pub type Renames = IndexMap<Vec<u8>, Rename>;

fn is_name(node: Node) -> bool {
    matches!(node.kind(), Kind::Name | Kind::CField | Kind::CTypeName)
}

fn outside_functions(parent: Node<'_>) -> Vec<Node<'_>> {
    parent
        .body()
        .flat_map(|it| if it.kind().is_cpp_frame() { outside_functions(it) } else { vec![it] })
        .collect()
}

/// Each name that the files define outside functions, and whether other files may have it too.
fn definitions<'t>(files: &[Both<&'t Document>], side: Side) -> IndexMap<&'t [u8], bool> {
    let mut all = IndexMap::new();
    for document in files.iter().map(|it| it[side]) {
        let shows_name = |it: &Node| {
            it.subtree().any(|it| {
                matches!(it.value(), b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__" | b"main")
            })
        };
        let is_definition =
            |it: &Node| !is_prototype(*it) && !super::has_keyword(*it, b"extern") && !shows_name(it);
        for statement in outside_functions(document.tree.root()).into_iter().filter(is_definition) {
            let fields = statement.subtree().filter(|it| {
                it.kind() == Kind::CField
                    && statement.kind() != Kind::CFunction
                    && it.parent().is_some_and(|it| it.kind() != Kind::CMember)
            });
            for name in declared_names(statement).into_iter().chain(fields.map(Node::value)) {
                *all.entry(name).or_default() |= document.is_included || is_exported(statement);
            }
        }
    }
    all
}

pub fn renames(files: &[Both<&Document>]) -> Renames {
    let mut votes = Votes::default();
    for file in files {
        let statements =
            file.map(|it| it.tree.root().subtree().filter(|it| it.kind().is_statement()).collect());
        votes.count(&Alignment::new(&statements).alike);
    }
    let words = Both::from_fn(|side| {
        let values = files
            .iter()
            .flat_map(|it| it[side].tree.root().subtree())
            .filter(|it| it.kind() != Kind::CText)
            .map(Node::value);
        values.flat_map(possible_names).collect::<FxHashSet<_>>()
    });
    let (defined, mut renames) = (Both::from_fn(|side| definitions(files, side)), Renames::new());
    for old in votes.old_names().filter(|it| defined.old.contains_key(it) && !words.new.contains(it)) {
        let is_free = |new: &[u8]| {
            defined.new.contains_key(new)
                && !words.old.contains(new)
                && renames.values().all(|it| it.new != new)
        };
        if let Some(new) = votes.best(old, is_free) {
            renames.insert(
                old.to_vec(),
                Rename { new: new.to_vec(), is_shared: defined.old[old] || defined.new[new] },
            );
        }
    }
    renames
}

/// The document with the new names in its tree. Its text stays.
pub fn renamed(document: &Document, renames: &Renames) -> Document {
    let (mut builder, mut ends) = (Builder::new(Draft::default()), Vec::new());
    for node in document.tree.root().subtree() {
        while ends.pop_if(|end| *end <= node.id()).is_some() {
            builder.close();
        }
        let rename = renames.get(node.value()).filter(|_| is_name(node));
        builder.open(node.kind(), rename.map_or(node.value(), |it| &it.new), node.span());
        ends.push(node.end());
    }
    ends.iter().for_each(|_| builder.close());
    document.with_tree(builder.finish(document.tree.language))
}
