//! What names mean: Fortran's scopes and their resolution, kinds and constants, macros, and who calls whom.

mod builds;
mod callers;
mod headers;
mod macros;
mod procedures;
mod resolution;
mod scope;
mod types;

pub use callers::{Alias, aliases, called_name};
pub use headers::Inclusion;
pub(crate) use macros::MacroTable;
pub use macros::{Expansion, Macros};
pub use resolution::{Found, Resolution};
pub use scope::{Scope, Symbol, declared_name};

/// An owned name. Nearly all are short enough to need no allocation.
type Name = smallvec::SmallVec<[u8; 24]>;
