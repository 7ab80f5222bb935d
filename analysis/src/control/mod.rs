//! The flow graph of a procedure, what is live or set along it, and its control tree.

mod dataflow;
mod graph;
mod regions;

pub use dataflow::{Liveness, MaybeSet};
pub use graph::{Graph, PointId};
pub use regions::control_tree;
