//! Edits to source text that keep its layout and comments.
//!
//! An [`Edit`] is a byte range with its replacement. An [`Editor`] collects edits to one document, and
//! writes new text as the document's [`Layout`] requires: free form, fixed form or C, with its line
//! length, continuation and line ends. Every byte outside the edits is copied, never printed from the tree.
//!
//! This crate does not know what a program means or why an edit is made, and does no input or output.
//! It is internal to fortdiff and has no stable interface.

mod alignment;
mod clauses;
mod conversion;
mod edit;
mod editor;
mod layout;
mod logical_lines;
pub mod merge;
mod tokens;
mod transplant;

pub use alignment::{equal_lines, moved_blocks};
pub use edit::{Edit, apply};
pub use editor::{EditedLine, Editor};
pub use layout::{Delimiters, Layout, Line};
pub use logical_lines::{Identity, LogicalLine, identities, logical_lines};
pub use transplant::transplant;
