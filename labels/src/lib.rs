//! Typed node labels: tag, attributes, names, source layout and anonymized form.
//!
//! Each label is one row in `table/`. This crate knows no trees and reads no source files.
//! It is internal to fortdiff and has no stable interface.

mod classes;
mod kinds;
mod label;
mod ocl;
mod spec;
mod table;

pub use classes::{Constructs, DataAttributes};
pub use label::Label;
pub use ocl::{OclArgument, OclArguments, Part};
pub use spec::{Arguments, Family, Governs, Role, Spec, Value};
pub use table::{DIRECTIVE_KEYWORDS, Kind};
