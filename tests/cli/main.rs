//! End-to-end tests of the binary.

mod changes;
mod directories;
mod exports;
mod files;
mod findings;
mod git;
mod loop_changes;
mod manual;
mod patches;
mod support;
mod view;
