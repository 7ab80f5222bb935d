//! Integer sets and maps, dataflow and loop generation.
//!
//! This crate knows no syntax tree and does no input or output. It is internal to fortdiff and has
//! no stable interface.
//!
//! Variables are named, so sets over different variables combine without alignment, and a parameter
//! is any variable that an operation does not eliminate. Every answer is exact over the integers.
//! Overflow or an exhausted [`Budget`] gives [`Unknown`] instead.
//!
//! ```
//! use fortdiff_poly::{Budget, Set};
//!
//! let budget = Budget::new(10_000);
//! let pairs: Set = "i = 2k and 0 <= k < n".parse()?;
//! let even = pairs.project_out(&["k".parse()?], &budget)?;
//! assert!(even.is_equal(&"0 <= i < 2n and i mod 2 = 0".parse()?, &budget)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod affine;
mod approximation;
mod budget;
pub mod codegen;
mod conjunction;
mod constraint;
mod elimination;
pub mod flow;
mod integer;
mod interval;
mod map;
mod parametric;
mod piecewise;
mod set;
mod solver;
mod text;
mod var_set;

pub use affine::{Affine, Point, Var};
pub use approximation::{Accuracy, Approximation};
pub use budget::{Budget, Result, Unknown};
pub use map::{Map, renaming};
pub use piecewise::Piecewise;
pub use set::Set;
pub use text::ParseError;
pub use var_set::VarSet;
