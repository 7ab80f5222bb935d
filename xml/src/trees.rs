//! Syntax trees as XML: one element for each node, named by its tag.

use fortdiff_results::Disclosure;
use fortdiff_tree::{Document, Kind, Node};

use crate::Root;
use crate::markup::{Element, Markup};

pub const ROOT: Root = Root { name: "trees", version: 1 };

/// Whose names the elements have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tags {
    #[default]
    Fortdiff,
    /// Diff/AST's, for the OCL specifiers where they differ.
    DiffAst,
}

impl Tags {
    pub fn of(self, kind: Kind) -> &'static str {
        match kind.spec().diffast_tag {
            Some(tag) if self == Self::DiffAst => tag,
            _ => kind.tag(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub tags: Tags,
    pub with_tree: bool,
    pub disclosure: Disclosure,
}

pub fn file(path: &str, document: Result<&Document, &str>, options: Options) -> Vec<u8> {
    let mut markup = Markup::default();
    let element = Element::new("file").text("path", path);
    let document = match document {
        Ok(document) => document,
        Err(reason) => {
            markup.empty(element.text("error", reason));
            return markup.finish();
        }
    };
    markup.open(
        element
            .text("language", document.tree.language.name())
            .optional("form", document.form.map(|form| form.name())),
    );
    for &span in &document.unparsed {
        markup.empty(Element::new("unparsed").position(document, span));
    }
    let element = |node: Node| {
        let (tag, label) = (options.tags.of(node.kind()), options.disclosure.label(node.label()));
        (
            node.id(),
            node.parent().map_or(0, Node::id),
            tag,
            Element::new(tag).label(label).position(document, node.span()),
        )
    };
    if options.with_tree {
        markup.nested(document.tree.root().subtree().map(element));
    }
    markup.close("file");
    markup.finish()
}
