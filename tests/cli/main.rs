//! End-to-end tests of the binary.

mod changes;
mod directories;
mod exports;
mod files;
mod findings;
mod git;
mod manual;
mod patches;
mod support;
mod view;
