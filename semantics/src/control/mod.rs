//! The flow graph of a procedure, and what is live or set along it.

mod dataflow;
mod first_reads;
mod graph;
mod halting;

pub use first_reads::first_reads;

pub use dataflow::{Liveness, MaybeSet};
pub use graph::{Graph, Point, PointId};
