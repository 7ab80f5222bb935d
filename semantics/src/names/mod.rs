//! What names mean: Fortran's scopes and their resolution, kinds and constants, macros, and who calls whom.

mod builds;
mod callers;
mod headers;
mod intrinsics;
mod macros;
mod procedures;
mod resolution;
mod scope;
mod types;

pub use callers::{Alias, actual_arguments, aliases, called_name};
pub use headers::Inclusion;
pub use intrinsics::{IntrinsicOrigin, intrinsic_origin};
pub(crate) use macros::MacroTable;
pub use macros::{Expansion, Macros};
pub use resolution::{Found, Resolution};
pub use resolution::{intrinsic_module_exports, is_intrinsic_module_name};
pub use scope::{
    Scope, Symbol, binding_label, declared_name, generic_name, interface_members,
    possible_statement_functions,
};

/// An owned name. Nearly all are short enough to need no allocation.
type Name = smallvec::SmallVec<[u8; 24]>;
