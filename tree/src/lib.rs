//! The syntax tree: an arena of labelled nodes with spans and hashes.
//!
//! A tree holds meaning only; comments sit beside it. This crate knows no grammar and does no
//! input or output. It is internal to fortdiff and has no stable interface.

mod builder;
mod declarations;
mod draft;
mod lines;
mod names;
mod node;
mod preprocessed;
mod span;
mod tree;

pub use builder::Builder;
pub use declarations::{Aspect, Declaration, Entity, Heading, ImportedName, Property, UseStatement};
pub use draft::{Draft, DraftId, Mark};
pub use fortdiff_labels::*;
pub use lines::{Lines, Position, physical_lines};
pub use names::possible_names;
pub use node::{Children, Node, NodeId};
pub use preprocessed::Preprocessed;
pub use span::Span;
pub use tree::{Document, Form, Language, Tree};
