//! One file for each rule, with the text that `fortdiff explain` prints.

pub mod carried_dependence;
pub mod dead_store;
pub mod false_assertion;
pub mod invalid_directive;
pub mod private_undefined;
pub mod race;
pub mod stale_directive;
pub mod unknown_directive;
pub mod unreachable_code;
pub mod unscoped_variable;
pub mod use_before_set;
