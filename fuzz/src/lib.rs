//! What the fuzz targets check, and how they mutate source.

pub mod checks;
mod mutation;

pub use mutation::mutate;
