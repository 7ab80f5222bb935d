//! Compares every operation with enumeration of points, on seeded random problems.
//!
//! `POLY_TEST_SCALE=100` runs a hundred times as many.

mod codegen;
mod compiled;
mod examples;
mod expressions;
mod flow;
mod interpreter;
mod limits;
mod printing;
mod random;
mod sets;
