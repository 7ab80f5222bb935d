//! One file for each rule, with the text that `fortdiff explain` prints.

pub mod dependence_reversed;
pub mod iterations_changed;
pub mod precision_loss;
pub mod rounding;
pub mod stride;
