//! Trees, edit scripts and facts as XML and N-Triples, and reading a script back.
//!
//! A document is an opening, any number of independent pieces, and a closing, so that callers can
//! stream it. This crate opens no files. It is internal to fortdiff and has no stable interface.

mod digest;
pub mod facts;
mod markup;
pub mod reader;
pub mod schemas;
pub mod scripts;
mod texts;
pub mod trees;

pub use digest::tree_digest;
pub use markup::Root;
