//! Integer sets and maps, dataflow and loop generation.
//!
//! This crate knows no syntax tree and does no input or output. It is internal to fortdiff and has
//! no stable interface.
