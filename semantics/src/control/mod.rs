//! The flow graph of a procedure, and what is live or set along it.

mod dataflow;
mod graph;

pub use dataflow::{Liveness, MaybeSet};
pub use graph::{Graph, Point, PointId};
