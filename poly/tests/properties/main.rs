//! Compares every operation with enumeration of points, on seeded random problems.
//!
//! `POLY_TEST_SCALE=100` runs a hundred times as many.

mod examples;
mod expressions;
mod flow;
mod limits;
mod random;
mod sets;
